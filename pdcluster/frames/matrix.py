"""Copying a frame's columns into one checked float64 matrix."""

from collections.abc import Callable, Hashable, Sequence
from datetime import date, timedelta
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.threads import run_tasks
from pdcluster.frames.base import NUMERIC, Frame, Kind
from pdcluster.frames.rows import Rows
from pdcluster.messages import counted, named

Result = TypeVar("Result")

_VALUES_PER_SLAB = 1 << 17  # stays in a core's cache while it is checked and transposed
_LEAST_ROWS_PER_SLAB = 4096
_LARGEST_EXACT_INTEGER = 2.0**53


class Matrix(NamedTuple):
    points: Floats  # (n, d), owned
    low: Floats  # (d,), NaN for a column without values
    high: Floats
    has_gaps: Bools  # (d,)


def _reader(frame: Frame, position: int) -> Callable[[int, int], Floats]:
    kind = frame.kinds[position]
    if kind in (*NUMERIC, Kind.BOOLEAN):
        return frame.reader(position)
    if frame.is_blank(position):
        return lambda start, stop: np.full(stop - start, np.nan)
    codes = frame.levels(position) if kind is Kind.ORDERED else frame.codes(position)
    numbers = np.where(codes < 0, np.nan, codes)
    if kind is Kind.TIME:
        numbers[codes >= 0] = _seconds(frame, position, np.flatnonzero(codes >= 0))
    return lambda start, stop: numbers[start:stop]


def _seconds(frame: Frame, position: int, rows: Ints) -> list[float]:
    times = frame.values(position, rows)
    if not all(isinstance(time, date | timedelta) for time in times):
        raise TypeError(
            f"Column {frame.names[position]!r} holds times that cannot be subtracted, such as "
            f"{times[0]!r}. Convert it to dates or numbers, or leave it out with exclude=."
        )
    return [(time - times[0]).total_seconds() for time in times]


def map_slabs(
    frame: Frame,
    positions: Sequence[int],
    work: Callable[[int, Floats], Result],
    threaded: bool = True,
) -> list[Result]:
    """`work(start, slab)` for consecutive read-only slabs (d, rows) of those columns, in threads.

    Categories give their codes, and times seconds.
    """
    rows_per_slab = max(_LEAST_ROWS_PER_SLAB, _VALUES_PER_SLAB // len(positions))
    if frame.height <= rows_per_slab and (whole := frame.read_at_once(positions)) is not None:
        return [work(0, whole)]
    readers = [_reader(frame, position) for position in positions]

    def read_slab(start: int) -> Result:
        stop = min(start + rows_per_slab, frame.height)
        slab = np.empty((len(readers), stop - start))
        for column, read in zip(slab, readers, strict=True):
            column[:] = read(start, stop)
        return work(start, slab)

    starts = range(0, frame.height, rows_per_slab)
    return run_tasks(read_slab, starts) if threaded else list(map(read_slab, starts))


def extremes(columns: Floats) -> tuple[Floats, Floats, Bools]:
    """The lowest and highest value of each of `columns` (d, n), and whether it has NaN."""
    low = columns.min(axis=1)
    has_gaps = np.isnan(low)
    if has_gaps.any():
        low = np.fmin.reduce(columns, axis=1)
    return low, np.fmax.reduce(columns, axis=1), has_gaps


def read_matrix(
    frame: Frame, positions: Sequence[int], rows: Rows, order: Literal["C", "F"] = "C"
) -> Matrix:
    """Those columns as numbers, NaN where missing. Infinity and rounded integers are errors."""
    shape = frame.height, len(positions)
    memory.require(
        8 * shape[0] * shape[1],
        f"Copying {counted(shape[0], 'row')} of {counted(shape[1], 'column')}",
        "Use fewer rows or columns, or a polars LazyFrame, which k-means reads in batches.",
    )
    points = np.empty(shape, order=order)
    if not frame.height:
        low, high = np.full((2, shape[1]), np.nan)
        return Matrix(points, low, high, np.zeros(shape[1], np.bool_))

    def copy_slab(start: int, slab: Floats) -> tuple[Floats, Floats, Bools]:
        block = points[start : start + slab.shape[1]]
        block[:] = slab.T
        # NumPy reduces quickly only where the contiguous axis is the long one.
        return extremes(slab if len(block) > shape[1] else block.T)

    (low, high, has_gaps), *others = map_slabs(frame, positions, copy_slab)
    for other_low, other_high, other_gaps in others:
        low, high = np.fmin(low, other_low), np.fmax(high, other_high)
        has_gaps = has_gaps | other_gaps
    magnitude = np.fmax(-low, high)
    if (magnitude >= _LARGEST_EXACT_INTEGER).any():
        if (is_infinite := np.isinf(magnitude)).any():
            names = chosen_names([frame.names[position] for position in positions], is_infinite)
            raise infinite_values(names, rows.describe(np.asarray(np.isinf(points).any(axis=1))))
        refuse_rounded_integers(frame, positions, 0, points.T, magnitude)
    return Matrix(points, low, high, has_gaps)


def chosen_names(names: Sequence[Hashable], chosen: Bools) -> list[Hashable]:
    return [names[column] for column in np.flatnonzero(chosen).tolist()]


def infinite_values(names: Sequence[Hashable], rows: str) -> ValueError:
    return ValueError(
        f"There are infinite values in {named('column', names)}, at {rows}. Replace them with "
        "numbers or with missing values; the logarithm of 0 and division by 0 are the usual causes."
    )


def refuse_rounded_integers(
    frame: Frame, positions: Sequence[int], start: int, columns: Floats, magnitude: Floats
) -> None:
    """`columns` (d, n) are the frame's rows from `start`, and `magnitude` their largest values."""
    for column in np.flatnonzero(magnitude >= _LARGEST_EXACT_INTEGER).tolist():
        position = positions[column]
        if frame.kinds[position] is Kind.EXACT:
            row = start + np.nanargmax(np.abs(columns[column]))
            (value,) = frame.values(position, np.array([row]))
            raise ValueError(
                f"Column {frame.names[position]!r} holds {value}. From 2**53 on, float64 rounds "
                "distinct integers to the same number. Subtract the column's minimum first, cast "
                "it to float if its last digits do not matter, or leave it out with exclude=."
            )
