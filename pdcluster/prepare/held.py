"""The matrix of a frame whose rows are in memory."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.runtime import memory
from pdcluster.core.statistics.fingerprint import Fingerprint, order_by_hash
from pdcluster.core.statistics.scaling import fit_scaling, quantiles
from pdcluster.frames.base import Frame
from pdcluster.frames.rows import Rows
from pdcluster.messages import MOST_LISTED, counted
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.matrix import FoundRows, Matrix, RowTest, Transform
from pdcluster.prepare.slabs import (
    LARGEST_EXACT_INTEGER,
    Extremes,
    map_slabs,
    refuse_rounded_integers,
)

# Turning a wide slab over a few columns at a time keeps the lines that are read in the cache.
_LEAST_COLUMNS_TO_SPLIT, _COLUMNS_AT_ONCE = 1024, 64
_BYTES_PER_ROW = 16  # whatever is done with a row gives it a code, and then a label
_INSTEAD = "Use fewer rows or columns, or a polars LazyFrame, which k-means reads in batches."


def _copy(source: Floats, target: Floats) -> None:
    width = source.shape[1]
    if width < _LEAST_COLUMNS_TO_SPLIT or source.flags.c_contiguous == target.flags.c_contiguous:
        target[:] = source
        return
    for start in range(0, width, _COLUMNS_AT_ONCE):
        target[:, start : start + _COLUMNS_AT_ONCE] = source[:, start : start + _COLUMNS_AT_ONCE]


class HeldMatrix(Matrix):
    """One owned copy of the features, NaN where missing. It keeps no hold on the frame.

    Infinity and rounded integers are errors. With `keeps_float32`, features that are all float32
    stay so, until a step changes them.
    """

    def __init__(
        self,
        frame: Frame,
        positions: Sequence[int],
        layout: Layout,
        names_position: int | None = None,
        order: Literal["C", "F"] = "C",
        keeps_float32: bool = False,
    ) -> None:
        self.layout, self.library, self.height = layout, type(frame), frame.height
        self.rows = Rows.of(frame, names_position)
        self.float_bits = frame.float_bits(positions)
        self._has_row_order = frame.has_row_order
        self.has_steps = self._is_remembering = False
        self._remembered: Fingerprint | None = None
        self.remembered_with_gaps: Fingerprint | None = None  # if there were any
        dtype = np.float32 if keeps_float32 and set(self.float_bits) == {32} else np.float64
        needed = np.dtype(dtype).itemsize * frame.height * layout.width
        if not memory.fits(needed):
            memory.require(
                needed,
                f"Copying {counted(frame.height, 'row')} of {counted(layout.width, 'column')}",
                _INSTEAD,
            )
        held = needed + _BYTES_PER_ROW * frame.height
        memory.expect(held + memory.buffer_bytes(needed), "Copying", frame.height, _INSTEAD)
        self.points: Floats = np.empty((frame.height, layout.width), dtype, order)
        memory.hold(self.points, _BYTES_PER_ROW * frame.height)

        def copy_slab(start: int, slab: Floats) -> Extremes:
            block = self.points[start : start + len(slab)]
            _copy(slab, block)
            # NumPy reduces quickly only where the contiguous axis is the long one.
            extremes = Extremes.of(slab if len(slab) > layout.width else block)
            if extremes.magnitude >= LARGEST_EXACT_INTEGER:
                refuse_rounded_integers(frame, positions, layout, start, slab)
            return extremes

        if frame.height:
            parts = map_slabs(frame, positions, layout, copy_slab, dtype)
            self._extremes = reduce(Extremes.merged, parts)
        else:
            self._extremes = Extremes.of(self.points)
        self.refuse_infinity()

    @property
    def count(self) -> int:
        return len(self.points)

    @property
    def extremes(self) -> Extremes:
        return self._extremes

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint.of(self.points, *self.extremes)

    def remember(self) -> None:
        self._is_remembering = self._has_row_order

    def remember_with_gaps(self) -> None:
        if self._has_row_order and self.extremes.has_any_gap:
            self.remembered_with_gaps = self.fingerprint

    @property
    def remembered(self) -> Fingerprint | None:
        """Of the rows as they were at `remember`. It is only taken once that is needed."""
        return self.fingerprint if self._is_remembering else self._remembered

    def _before_change(self) -> None:
        self._remembered, self._is_remembering = self.remembered, False

    def find(self, test: RowTest) -> FoundRows:
        found = np.flatnonzero(test(self.points))
        return FoundRows(len(found), self.rows.labels(found[:MOST_LISTED]))

    def drop(self, test: RowTest) -> None:
        self.keep(~test(self.points))

    def keep(self, chosen: Bools) -> None:
        if not chosen.all():
            self._before_change()
            self._expect_copies(1)
            self.rows = self.rows.keeping(chosen)
            points = self.points[chosen]
            self._replace(points, Extremes.of(points))

    def sort(self, weights: Floats | None) -> None:
        """Into an order that follows from the rows' values alone, and their weights."""
        self._expect_copies(2)
        values = self.points.astype(np.float64, copy=False)
        if weights is not None:
            values = np.column_stack([values, self.rows.select(weights)])
        self.reorder(order_by_hash(values))

    def reorder(self, order: Ints) -> None:
        self._expect_copies(1)
        self.rows = self.rows.subset(order)
        self._replace(self.points.take(order, axis=0), self.extremes)

    def change_by_group(self, sizes: Ints, change: Callable[["HeldMatrix"], None]) -> None:
        """Let `change` treat each column of each of the consecutive groups of rows on its own.

        It gets the groups of one size side by side, under a plain layout, and may drop no row.
        """
        self._expect_copies(2)  # the groups side by side, and a step's statistics of them
        starts, width = np.cumsum(sizes) - sizes, self.layout.width
        for size in np.unique(sizes[sizes > 0]).tolist():
            rows = starts[sizes == size] + np.arange(size)[:, None]
            groups, count = copy(self), rows.shape[1]
            groups.layout = Layout.plain(self.layout.features * count)
            groups.float_bits = self.float_bits * count
            points = self.points.take(rows, axis=0).reshape(size, count * width)
            groups._replace(points, Extremes.of(points))
            change(groups)
            if groups.has_steps:
                self.points[rows] = groups.points.reshape(size, count, width)
                self.has_steps = True
        if self.has_steps:
            self._replace(self.points, Extremes.of(self.points))

    def keep_features(self, layout: Layout) -> None:
        chosen = self.layout.columns_of(layout.features, "columns")
        low, high, has_gaps = self.extremes
        self.layout = layout
        self._expect_copies(1)
        points = self.points.compress(chosen, axis=1)
        self._replace(points, Extremes(low[chosen], high[chosen], has_gaps[chosen]))

    def _transform(self, transform: Transform, extremes: Extremes) -> None:
        self._before_change()
        if self.points.dtype != np.float64:
            self._expect_copies(2)
        points = self.points.astype(np.float64, copy=False)
        transform(points)
        self.has_steps = True
        self._replace(points, extremes)

    def _expect_copies(self, copies: int) -> None:
        needed = copies * self.points.nbytes + _BYTES_PER_ROW * self.count
        memory.expect(needed, "Preparing", self.count)

    def _replace(self, points: Floats, extremes: Extremes) -> None:
        if points is not self.points:
            memory.hold(points, _BYTES_PER_ROW * len(points))
        self.points, self._extremes = points, extremes
        vars(self).pop("fingerprint", None)

    def sample(self) -> Floats:
        return self.points

    def last_row(self) -> tuple[Floats, Callable[[], Any]]:
        return self.points[-1], lambda: self.rows.labels(np.array([self.count - 1]))[0]

    def gap_counts(self) -> Ints:
        return np.asarray(np.isnan(self.points).sum(axis=0))

    def means(self) -> Floats:
        return self.fingerprint.means

    def variances(self) -> Floats:
        return self.fingerprint.variances

    def medians(self) -> Floats:
        medians: Floats = quantiles(self.points.T.astype(np.float64, copy=False), (0.5,))[0]
        return medians

    def scaling(self, method: str | None, center: bool) -> tuple[Floats, Floats]:
        low, high, _ = self.extremes
        columns = self.points.T.astype(np.float64, copy=False)
        return fit_scaling(columns, low, high, method, center, self.precision)
