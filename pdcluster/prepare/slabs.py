"""Reading a frame's features as numbers, a slab of rows at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from pdcluster.core.arrays import Bools, Floats
from pdcluster.core.runtime.threads import run_tasks
from pdcluster.frames.base import Frame, Kind, Numbers, Reader
from pdcluster.prepare.encodings import Vectors, reader_for
from pdcluster.prepare.layout import Layout

Result = TypeVar("Result")

LARGEST_EXACT_INTEGER = 2.0**53
_VALUES_PER_SLAB = 1 << 17  # stays in a core's cache while it is checked and transposed
# Asking a library for a piece of a column costs as much as copying a thousand values. The number
# is no power of two, or all columns of a slab would compete for the same lines of the cache.
_LEAST_VALUES_PER_READ = 4000
# From so many columns on, the library is asked for whole slabs, which may then be shorter.
_MANY_COLUMNS, _ROWS_PER_WIDE_SLAB = 128, 1000


class Extremes:
    """Of each column of a matrix. It unpacks into `low, high, has_gaps`.

    Nearly every check asks about all columns at once first, so those answers are kept too.
    """

    __slots__ = ("has_any_gap", "has_gaps", "high", "low", "magnitude")

    def __init__(self, low: Floats, high: Floats, has_gaps: Bools) -> None:
        self.low, self.high, self.has_gaps = low, high, has_gaps  # NaN for a column without values
        self.has_any_gap = np.count_nonzero(has_gaps) > 0
        self.magnitude = float(np.fmax.reduce(np.fmax(-low, high)))

    @classmethod
    def of(cls, points: Numbers) -> Self:
        if not len(points):
            low, high = np.full((2, points.shape[1]), np.nan)
            return cls(low, high, np.zeros(len(low), np.bool_))
        low = np.minimum.reduce(points)
        has_gaps = np.isnan(low)
        if np.count_nonzero(has_gaps):
            low = np.fmin.reduce(points)
        high = np.fmax.reduce(points)
        return cls(
            low.astype(np.float64, copy=False), high.astype(np.float64, copy=False), has_gaps
        )

    def __iter__(self) -> Iterator[Any]:
        return iter((self.low, self.high, self.has_gaps))

    def merged(self, other: "Extremes") -> "Extremes":
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Extremes(low, high, self.has_gaps | other.has_gaps)

    @property
    def ends(self) -> Floats:
        return np.array([self.low, self.high])

    @property
    def magnitudes(self) -> Floats:
        return np.fmax(-self.low, self.high)


def map_slabs(
    frame: Frame,
    positions: Sequence[int],
    layout: Layout,
    work: Callable[[int, Numbers], Result],
    dtype: type[np.floating[Any]] = np.float64,
    threaded: bool = True,
) -> list[Result]:
    """`work(start, slab)` for consecutive read-only slabs (rows, width) of a frame with rows."""
    rows_per_slab = (
        max(_VALUES_PER_SLAB, _LEAST_VALUES_PER_READ * len(positions)) // layout.width + 1
    )
    read = None
    if layout.is_plain and (frame.height <= rows_per_slab or len(positions) >= _MANY_COLUMNS):
        read = frame.reader_of_all(positions)
    if read is None:
        read = _reader_by_feature(frame, positions, layout, dtype)
    elif len(positions) >= _MANY_COLUMNS:
        rows_per_slab = _ROWS_PER_WIDE_SLAB

    def on_slab(start: int) -> Result:
        slab = read(start, min(start + rows_per_slab, frame.height))
        return work(start, slab.astype(dtype, copy=False))

    starts = range(0, frame.height, rows_per_slab)
    return run_tasks(on_slab, starts) if threaded else list(map(on_slab, starts))


def _reader_by_feature(
    frame: Frame, positions: Sequence[int], layout: Layout, dtype: Any
) -> Reader:
    readers = [
        (span, reader_for(encoding, frame, position))
        for position, (_, encoding, span) in zip(positions, layout.spans(), strict=True)
    ]
    # A slab lies in memory as most of its values arrive: by row from vectors, else by column.
    order: Any = "C" if layout.spans_of(Vectors) else "F"
    if len(readers) == 1 and order == "C":
        return readers[0][1]

    def read(start: int, stop: int) -> Numbers:
        slab = np.empty((stop - start, layout.width), dtype, order)
        for span, read_feature in readers:
            slab[:, span] = read_feature(start, stop).reshape(len(slab), -1)
        return slab

    return read


def refuse_rounded_integers(
    frame: Frame, positions: Sequence[int], layout: Layout, start: int, slab: Floats
) -> None:
    """`slab` holds the frame's rows from `start`."""
    sizes = np.abs(slab)
    is_rounded = (sizes >= LARGEST_EXACT_INTEGER) & np.isfinite(sizes)
    for column in np.flatnonzero(is_rounded.any(axis=0)).tolist():
        position = positions[layout.feature_of_column[column]]
        if frame.kinds[position] is Kind.EXACT:
            row = start + np.nanargmax(sizes[:, column])
            (value,) = frame.values(position, np.array([row]))
            raise ValueError(
                f"Column {frame.names[position]!r} holds {value}. From 2**53 on, float64 rounds "
                "distinct integers to the same number. Subtract the column's minimum first, cast "
                "it to float if its last digits do not matter, or leave it out with exclude=."
            )
