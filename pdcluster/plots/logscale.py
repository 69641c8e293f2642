"""The scale of a column in `log=`: sign(x) log(1 + |x|), with ticks in the column's own units."""

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.prepare.steps import signed_logarithms

_MOST_TICKS = 9
_SUFFIXES = ("", "k", "M", "B", "T")


def undo_log(logarithms: Floats) -> Floats:
    with np.errstate(over="ignore"):
        values: Floats = np.copysign(np.expm1(np.abs(logarithms)), logarithms)
    return values


def log_ticks(low: float, high: float, spacing: float) -> dict[float, str]:
    """Round numbers that lie at least that share of the scale apart; none if those are too few."""
    powers = 10.0 ** np.arange(np.log10(max(-low, high, 1)) + 1)
    least_gap = spacing * np.ptp(signed_logarithms(np.array([low, high])))
    choices = [np.outer(powers, steps).ravel() for steps in ((1, 2, 5), (1, 3))]
    for sizes in [*choices, *(powers[step - 1 :: step] for step in range(1, len(powers) + 1))]:
        ticks = np.concatenate([-sizes[::-1], [0], sizes])
        ticks = ticks[(low <= ticks) & (ticks <= high)]
        if len(ticks) <= _MOST_TICKS and np.all(np.diff(signed_logarithms(ticks)) >= least_gap):
            break
    return {tick: _short_number(tick) for tick in ticks.tolist()} if len(ticks) > 2 else {}


def _short_number(value: float) -> str:
    thousands = int(np.log10(abs(value) or 1) + 1e-9) // 3
    if thousands >= len(_SUFFIXES):
        return f"{value:.0e}".replace("-", "−")
    return f"{value / 1000**thousands:.0f}{_SUFFIXES[thousands]}".replace("-", "−")
