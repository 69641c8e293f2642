"""Signs that a file was read with the wrong options, or holds more than its rows."""

import re
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.frames.base import NUMERIC, Frame, Kind
from pdcluster.prepare.columns.identifiers import IDENTIFIER, whole_values
from pdcluster.prepare.columns.text import is_plain_number

SAVED_INDEX, UNNAMED_AND_EMPTY = "saved index", "unnamed and empty"

_LEAST_ROWS_WITH_A_TOTAL = 8  # among fewer small numbers, one may be the others' sum by chance
_ROUNDING_OF_A_TOTAL = 1e-9
_LEAST_COLUMNS_WITHOUT_HEADER = 3  # two names cannot show that they fail to rise
_MOST_FALLS_IN_AN_INDEX = 0.1  # a share of its steps: concatenating frames starts it again
_ARROW_INDEX = re.compile(r"__index_level_\d+__")
_PANDAS_INDEX = re.compile(r"Unnamed: 0(\.\d+|_level_\d+)?")
# What pandas and polars make of an empty header cell.
_UNNAMED = re.compile(
    rf"\s*|Unnamed: \d+|_duplicated_\d+|{_PANDAS_INDEX.pattern}|{_ARROW_INDEX.pattern}"
)
_START_OF_NO_NAME = re.compile(r"\0(?:[\0\s(_]|Unnamed)")
# What they add to a name that is there already.
_REPEAT_MARK = re.compile(r"_duplicated_\d+$|(?<=\.\d)(\d*)\.\d+$")


def unnamed_columns(frame: Frame) -> dict[int, str]:
    """The header of each column that had none in its file."""
    found: dict[int, str] = {}
    if not _START_OF_NO_NAME.search(frame.joined_names):  # spares a wide frame a call for each
        return found
    for position, name in enumerate(frame.names):
        header = name[0] if isinstance(name, tuple) else name
        if isinstance(header, str) and _UNNAMED.fullmatch(header):
            found[position] = header
    return found


def leftovers(frame: Frame, height: int) -> dict[int, str]:
    """The unnamed columns that saving a file added, and what each is. Others hold data.

    `frame` may be evenly spaced rows of one that has `height` rows.
    """
    found: dict[int, str] = {}
    for position, header in unnamed_columns(frame).items():
        is_leading = len(found) == position
        is_index_name = _PANDAS_INDEX.fullmatch(header) or not header.strip()
        if _ARROW_INDEX.fullmatch(header):
            found[position] = SAVED_INDEX
        elif frame.is_blank(position):
            found[position] = UNNAMED_AND_EMPTY
        elif frame.kinds[position] not in NUMERIC:
            if is_leading:
                found[position] = SAVED_INDEX
        elif (is_leading or is_index_name) and (reason := _index_like(frame, position, height)):
            found[position] = reason
    return found


def _index_like(frame: Frame, position: int, height: int) -> str | None:
    """A saved index beyond doubt, or only a likely identifier, which is worth a warning."""
    steps = np.diff(np.asarray(frame.reader(position)(0, frame.height), np.float64))
    if len(steps) > 1 and np.allclose(steps, steps[0], atol=0):
        return SAVED_INDEX
    values = whole_values(frame, position)
    if values is None:
        return None
    is_distinct = len(np.unique(values)) == frame.height
    rises = np.count_nonzero(steps < 0) <= _MOST_FALLS_IN_AN_INDEX * len(steps)
    if not is_distinct and not rises:
        return None
    counts_rows = values.min() >= 0 and values.max() < 2 * height
    return SAVED_INDEX if counts_rows and (is_distinct or values.min() <= 1) else IDENTIFIER


def refuse_unsplit(frame: Frame) -> None:
    """Raise if the header was not split into columns."""
    name = frame.names[0] if len(frame.names) == 1 else None
    if not isinstance(name, str):
        return
    # A column of numbers may well be called "Income, USD".
    if separator := re.search(r"[;\t|,]" if frame.kinds[0] is Kind.TEXT else r"[;\t|]", name):
        raise ValueError(
            f"The frame's only column is named {name[:60]!r}, so the file was probably read with "
            f"the wrong separator. Read it with {separator[0]!r} (sep= in pandas, separator= in "
            "polars), or name the column in columns= if it is right."
        )


def is_headerless(names: Sequence[Hashable], low: Floats, high: Floats) -> bool:
    """Whether the names of columns with those extremes are one more row of their values."""
    if len(names) < _LEAST_COLUMNS_WITHOUT_HEADER or len(names) != len(low):
        return False
    values = []
    for name in names:
        if not isinstance(name, str) or name[:1].isalpha():
            return False
        text = _REPEAT_MARK.sub(r"\1", name)
        if not is_plain_number(text):
            return False
        values.append(float(text))
    row, reach = np.array(values), high - low
    # Years, wavelengths and counted columns rise from name to name. pandas turns a second "1"
    # into "1.1", which rises too, but not for long.
    rises = (np.diff(row) > 0).all()
    return bool(not rises and ((low - reach <= row) & (row <= high + reach)).all())


def ends_in_totals(height: int, last: Floats, high: Floats, sums: Callable[[], Floats]) -> bool:
    """Whether in most columns the last value is the largest, and half of the column's sum."""
    is_largest = last == high
    if height < _LEAST_ROWS_WITH_A_TOTAL or 2 * np.count_nonzero(is_largest) <= len(last):
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        is_total = np.abs(sums() - 2 * last) < _ROUNDING_OF_A_TOTAL * last
    return 2 * int(np.count_nonzero(is_total & is_largest)) > max(len(last), 2)
