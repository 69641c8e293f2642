"""Numbers, shares and times as a reader wants them."""

import math

import numpy as np

from pdcluster.messages import may_be_years
from pdcluster.prepare.traits import SECONDS_PER_DAY, Trait, Unit

_DIGITS, _MOST_DIGITS = 3, 15
# Beyond these, the zeros are harder to count than an exponent is to read.
_SMALLEST_IN_FULL, _LARGEST_IN_FULL = 1e-5, 1e15
_SECONDS_IN = {"days": SECONDS_PER_DAY, "hours": 3600, "minutes": 60, "seconds": 1}
_STEPS_SHOWN = 3  # two times differ by at least so many of the last unit that is shown
_ROUNDING = 1e-12


def percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if _ROUNDING < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1 - _ROUNDING:
        return "over 99.9%"
    is_near_an_end = _ROUNDING < min(share, 1 - share) < 0.0095
    return f"{abs(share):.{int(is_near_an_end)}%}"


def _number(value: float, digits: int) -> str:
    if value == 0:
        return "0"
    if not _SMALLEST_IN_FULL <= abs(value) < _LARGEST_IN_FULL:
        return f"{value:.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def _without_commas(texts: tuple[str, str]) -> tuple[str, str]:
    return texts[0].replace(",", ""), texts[1].replace(",", "")


def _numbers(value: float, overall: float) -> tuple[str, str]:
    """With enough digits to show two of their difference."""
    step, size = abs(value - overall), max(abs(value), abs(overall))
    needed = 2 + math.floor(math.log10(size / step)) if 0 < step < math.inf else 0
    digits = min(max(needed, _DIGITS), _MOST_DIGITS)
    # What is left of a mean of 0, as after scaling, is rounding.
    first, second = (each if abs(each) > _ROUNDING * size else 0 for each in (value, overall))
    return _number(first, digits), _number(second, digits)


def two_amounts(value: float, overall: float, trait: Trait) -> tuple[str, str]:
    """Two means that are to be compared. Times are given in days."""
    if trait.unit is Unit.NUMBER:
        texts = _numbers(value, overall)
        return _without_commas(texts) if may_be_years([value, overall]) else texts
    seconds = np.array([value, overall]) * SECONDS_PER_DAY
    if trait.unit is Unit.DURATION:
        size = np.abs(seconds).max()
        name = next((name for name, each in _SECONDS_IN.items() if size >= 2 * each), "seconds")
        first, second = _numbers(*(seconds / _SECONDS_IN[name]).tolist())
        return f"{first} {name}", f"{second} {name}"
    step = abs(seconds[0] - seconds[1])
    if trait.unit is Unit.DATE and step >= _STEPS_SHOWN * SECONDS_PER_DAY:
        form = "%Y-%m-%d"
    else:
        form = "%H:%M" if step >= _STEPS_SHOWN * 60 else "%H:%M:%S"
        form = f"%Y-%m-%d {form}" if trait.unit is Unit.DATE else form
    first, second = (trait.moment(round(each)).strftime(form) for each in seconds)
    return first, second
