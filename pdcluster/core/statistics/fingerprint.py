"""A few numbers for each column, by which the same rows are known again without keeping them."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from pdcluster.core.arrays import Bools, Floats
from pdcluster.core.runtime.threads import run_blocks

_VALUES_PER_BLOCK = 1 << 16  # stays in a core's cache for the three sums
_MOST_ROWS_PER_BLOCK = 1 << 13
# A number for each place in a block, which no order that rows are sorted into resembles.
_MARKS = np.cos(np.arange(_MOST_ROWS_PER_BLOCK) ** 2.0)
# In standard deviations. Values that passed through float32 or a CSV file of six digits are the
# same values, while two rows that changed places show among a hundred million.
_ROUNDING = 1e-4


@dataclass(frozen=True, eq=False)
class Fingerprint:
    count: int
    means: Floats
    spreads: Floats  # the root mean square about the mean
    # The rest is in spreads from the mean, and so does not change with a column's unit.
    ends: Floats  # (2, d) the lowest and highest value, which no order of the rows changes
    marked: Floats  # the sum of the values times their rows' marks, which every other order does

    @classmethod
    def of(cls, points: Floats, low: Floats, high: Floats, has_gaps: Bools) -> Self:
        """Of `points` (n, d) with those extremes. NaN is skipped."""
        count, width = points.shape
        block_size = min(_VALUES_PER_BLOCK // width + 1, _MOST_ROWS_PER_BLOCK)
        skips_gaps = has_gaps.any()

        def sum_block(start: int, stop: int) -> Floats:
            # NumPy is quick only along a long axis that is contiguous.
            block = points[start:stop].T
            values = np.subtract(block, low[:, None], order="C" if stop - start > width else "F")
            # A factor of its own for each block, or whole blocks could change places unseen.
            marks = _MARKS[: stop - start] * (1.5 + math.cos(start) / 2)
            sums = np.empty((5, width))
            if skips_gaps:
                is_present = ~np.isnan(values)
                values[~is_present] = 0
                sums[0] = is_present.sum(axis=1)
                np.einsum("ij,j->i", is_present, marks, out=sums[1])
            else:
                sums[0], sums[1] = stop - start, marks.sum()
            values.sum(axis=1, out=sums[2])
            np.einsum("ij,ij->i", values, values, out=sums[3])
            np.einsum("ij,j->i", values, marks, out=sums[4])
            return sums

        present, marks, totals, squares, marked = sum(run_blocks(sum_block, count, block_size))  # type: ignore[misc]
        present = np.maximum(present, 1)
        rise = totals / present  # from the lowest value to the mean
        spreads = np.sqrt(np.maximum(squares / present - rise**2, 0))
        unit = np.where(spreads > 0, spreads, np.inf)
        ends = np.array([-rise, high - low - rise]) / unit
        return cls(count, low + rise, spreads, ends, (marked - rise * marks) / unit)

    def has_values_of(self, other: "Fingerprint") -> bool:
        """Whether the rows are the same, in any order and any units."""
        if self.count != other.count:
            return False
        return np.allclose(self.ends, other.ends, _ROUNDING, _ROUNDING, equal_nan=True)

    def has_order_of(self, other: "Fingerprint") -> bool:
        """Of rows that have the same values."""
        return bool((np.abs(self.marked - other.marked) <= _ROUNDING * math.sqrt(self.count)).all())

    def has_units_of(self, other: "Fingerprint") -> bool:
        """Of rows that have the same values."""
        misses = np.abs([self.means - other.means, self.spreads - other.spreads])
        return not (misses > _ROUNDING * other.spreads).any()

    def scaling_to(self, other: "Fingerprint") -> tuple[Floats, Floats]:
        """What to subtract from these rows, and to divide them by, to give the other's units."""
        varies = (self.spreads > 0) & (other.spreads > 0)
        divisor = np.divide(self.spreads, other.spreads, np.ones(len(varies)), where=varies)
        return self.means - other.means * divisor, divisor
