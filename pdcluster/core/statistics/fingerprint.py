"""A few numbers for each column, by which the same rows are known again without keeping them."""

import math
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.blocks import hashed
from pdcluster.core.runtime.threads import run_blocks

# It stays in a core's cache, and BLAS does not wake its own threads for so small a product.
_VALUES_PER_BLOCK = 1 << 16
# NumPy is quick only along long runs of memory, so short rows are laid end to end, up to this.
_VALUES_PER_RUN = 256
_MOST_RUNS_PER_BLOCK = 2 * _VALUES_PER_BLOCK // _VALUES_PER_RUN
# For each place: 1, and a mark, which no order that rows are sorted into resembles.
_ONES_AND_MARKS = np.cos(np.outer([0, 1], np.arange(_MOST_RUNS_PER_BLOCK) ** 2.0))
_LARGEST_SQUARED = 1e140
# In standard deviations: above the rounding of a long sum, and far below what two rows that
# changed places leave.
_ROUNDING_OF_MARKED_SUMS = 1e-6


class Fingerprint:
    """Sums over the rows of each column, measured from its lowest value. NaN is skipped."""

    def __init__(self, count: int, low: Floats, high: Floats, sums: Floats) -> None:
        self.count, self._low, self._high = count, low, high
        self._unit: Floats | float = 1.0  # of all these numbers
        # Over the rows that have a value: of ones and of marks, then both times the values, and
        # of the values' squares.
        self._present, self._marks, self._totals, self._marked, self._squares = sums

    @classmethod
    def of(cls, points: Floats, low: Floats, high: Floats, has_gaps: Bools) -> Self:
        """Of `points` (n, d) with those extremes."""
        magnitudes = np.fmax(-low, high)
        if np.fmax.reduce(magnitudes) > _LARGEST_SQUARED:
            unit = np.fmax(magnitudes, 1)
            fingerprint = cls.of(points / unit, low / unit, high / unit, has_gaps)
            fingerprint._unit = unit
            return fingerprint
        count, width = points.shape
        skips_gaps = bool(np.count_nonzero(has_gaps))
        rows_per_run, runs_per_block = _blocking(count, width)
        whole = count - count % rows_per_run
        lows = low if rows_per_run == 1 else np.tile(low, rows_per_run)

        def sum_block(start: int, stop: int) -> Floats:
            sums = _sum_runs(points[start:stop].reshape(-1, len(lows)) - lows, skips_gaps)
            # Marks of their own for each block and each place in a run, or those could be swapped.
            if rows_per_run > 1:
                by_place = sums.reshape(len(sums), rows_per_run, width)
                by_place[1::2] *= _marks_in_a_run(rows_per_run)[:, None]
                sums = np.einsum("ijk->ik", by_place)
            if start:
                sums[1::2] *= _mark_of_block(start)
            return sums

        first, *others = run_blocks(sum_block, whole, runs_per_block * rows_per_run)
        if whole < count:
            others.append(_sum_runs(points[whole:] - low, skips_gaps))
        return cls(count, low, high, sum(others, first))

    @property
    def has_gaps(self) -> bool:
        return bool((self._present < self.count).any())

    def marked_sums(self, start: int, rows: Floats) -> Floats:
        """What `rows` (n, d), in any layout, would add to the marked sums from row `start` on."""
        rows_per_run, runs_per_block = _blocking(self.count, len(self._low))
        in_a_block = np.outer(_ONES_AND_MARKS[1, :runs_per_block], _marks_in_a_run(rows_per_run))
        whole, size = self.count - self.count % rows_per_run, in_a_block.size
        first = min(start, whole) // size * size
        stop = min(start + len(rows), whole)
        of_blocks = list(map(_mark_of_block, range(first, stop, size)))
        in_runs = np.outer(of_blocks, in_a_block).ravel()[: stop - first]
        marks = np.append(in_runs, _ONES_AND_MARKS[1, :rows_per_run])[start - first :]
        with np.errstate(all="ignore"):
            sums: Floats = np.einsum("i,ij->j", marks[: len(rows)], rows)
        return sums

    def has_marked_sums(self, sums: Floats) -> bool:
        """Whether those of all rows, which are measured from 0, are its own."""
        expected = (self._marked + self._low * self._marks) * self._unit
        is_same = np.abs(sums - expected) <= _ROUNDING_OF_MARKED_SUMS * self.spreads
        # A constant column cannot show an order, and one that is no longer constant tells nothing.
        return bool((is_same | (self._low == self._high)).all())

    @property
    def _rise(self) -> Floats:
        """From the lowest value to the mean."""
        rise: Floats = self._totals / np.maximum(self._present, 1)
        return rise

    @property
    def means(self) -> Floats:
        return (self._low + self._rise) * self._unit

    @cached_property
    def _variances(self) -> Floats:
        present = np.maximum(self._present, 1)
        variances: Floats = np.maximum(self._squares - self._totals**2 / present, 0) / present
        return variances

    @property
    def variances(self) -> Floats:
        return self._variances * self._unit**2

    @cached_property
    def spreads(self) -> Floats:
        return np.sqrt(self._variances) * self._unit

    @cached_property
    def standardised(self) -> Floats:
        """In spreads from the mean, and so the same in any unit: the lowest and the highest value,
        which no order of the rows changes, and the marked sum, which every other order does."""
        rise, spreads = self._rise, np.sqrt(self._variances)
        marked = self._marked - rise * self._marks
        reach = np.fmax(self._high - self._low, 0)  # NaN for a column without values
        unit = np.where(spreads > 0, spreads, np.inf)
        standardised: Floats = np.array([-rise, reach - rise, marked]) / unit
        return standardised


def _blocking(count: int, width: int) -> tuple[int, int]:
    """The rows in a run, and the runs in a block."""
    rows_per_run = 1 if count <= _MOST_RUNS_PER_BLOCK else max(_VALUES_PER_RUN // width, 1)
    return rows_per_run, min(_VALUES_PER_BLOCK // (rows_per_run * width) + 1, _MOST_RUNS_PER_BLOCK)


def _marks_in_a_run(rows_per_run: int) -> Floats:
    return 1.5 + _ONES_AND_MARKS[1, :rows_per_run] if rows_per_run > 1 else np.ones(1)


def _mark_of_block(start: int) -> float:
    return 1.5 + math.cos(start) / 2 if start else 1.0


def _sum_runs(values: Floats, skips_gaps: bool) -> Floats:
    factors, sums = _ONES_AND_MARKS[:, : len(values)], np.empty((5, values.shape[1]))
    if skips_gaps:
        is_gap = np.isnan(values)
        values[is_gap] = 0
        sums[:2] = factors @ ~is_gap
    else:
        sums[0], sums[1] = len(values), np.add.reduce(factors[1])
    np.matmul(factors, values, out=sums[2:4])
    np.einsum("ij,ij->j", values, values, out=sums[4])
    return sums


def order_by_hash(points: Floats) -> Ints:
    """An order of the rows that does not depend on the one they come in. It needs only one sort."""
    bits = points.view(np.uint64)
    # Round numbers differ in their top bits alone, which a product would push out.
    mixed = (bits ^ (bits >> np.uint64(32))) * _odd_factors(points.shape[1])
    mixed ^= mixed >> np.uint64(32)
    return np.argsort(np.add.reduce(mixed, axis=1))


@lru_cache(maxsize=8)
def _odd_factors(count: int) -> NDArray[np.uint64]:
    return hashed(np.arange(count)) | np.uint64(1)
