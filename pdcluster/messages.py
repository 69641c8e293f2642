"""Phrasing for errors and warnings."""

import inspect
import warnings
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from itertools import islice

MOST_LISTED = 5  # enough to see a pattern, and few enough for one line

ALL_NOISE = "Every row is noise. Fit again with a lower min_size or min_samples."


def joined(texts: Sequence[str], most: int, total: int | None = None) -> str:
    """The first few texts, and how many of `total` are not shown."""
    shown = texts[:most]
    hidden = (len(texts) if total is None else total) - len(shown)
    return ", ".join(shown) + (f" and {hidden:,} more" if hidden > 0 else "")


def listed(items: Collection[object], total: int | None = None, most: int = MOST_LISTED) -> str:
    """As `joined`, for values, which are quoted."""
    shown = [repr(item) for item in islice(items, most)]
    return joined(shown, most, len(items) if total is None else total)


def named(noun: str, items: Collection[object], total: int | None = None) -> str:
    """`column 'a'`, or `columns 'a', 'b'`."""
    return f"{noun}{'' if (total or len(items)) == 1 else 's'} {listed(items, total)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def did_you_mean(given: object, choices: Iterable[object]) -> str:
    by_spelling = {str(choice).lower(): choice for choice in choices}
    close = get_close_matches(str(given).lower(), by_spelling, n=1)
    return f" Did you mean {by_spelling[close[0]]!r}?" if close else ""


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in the package the cause was found."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("pdcluster."):
        level += 1
        frame = frame.f_back
    warnings.warn(message, UserWarning, stacklevel=level)


def may_be_years(values: Iterable[float]) -> bool:
    """Those are written without a comma."""
    return all(1800 <= value <= 2200 for value in values)
