"""What the rows of each cluster add up to, in a form that batches of rows can be added in."""

from dataclasses import dataclass

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime.jit import light_kernel
from pdcluster.core.runtime.threads import run_blocks

_VALUES_PER_BLOCK = 1 << 19  # about half a millisecond of work
_ROWS_PER_CLUSTER_IN_A_BLOCK = 16  # each block returns totals, which must stay small beside it


@dataclass(frozen=True, eq=False)
class Totals:
    """Weighted sums (k, d) of the rows' differences from their own centres. NaN is skipped."""

    present: Floats  # the weight of the rows that have a value
    differences: Floats
    squares: Floats

    @classmethod
    def of(cls, points: Floats, codes: Ints, centers: Floats, weights: Floats | None) -> "Totals":
        """Rows with code -1 are skipped."""
        centers = np.nan_to_num(centers, copy=True).astype(np.float64, order="C")

        def of_block(start: int, stop: int) -> "Totals":
            values = np.ascontiguousarray(points[start:stop], np.float64)
            own_weights = np.ones(stop - start) if weights is None else weights[start:stop].copy()
            own_codes = codes[start:stop].astype(np.int64)
            present, differences, squares = np.zeros((3, *centers.shape))
            _add_rows(values, own_codes, own_weights, centers, present, differences, squares)
            return cls(present, differences, squares)

        rows = _VALUES_PER_BLOCK // points.shape[1] + _ROWS_PER_CLUSTER_IN_A_BLOCK * len(centers)
        return sum(run_blocks(of_block, len(points), rows), of_block(0, 0))

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.present + other.present,
            self.differences + other.differences,
            self.squares + other.squares,
        )

    def means(self, centers: Floats) -> Floats:
        """NaN where a cluster has no value."""
        present = np.where(self.present > 0, self.present, np.nan)
        return np.asarray(np.nan_to_num(centers) + self.differences / present)


@light_kernel
def _add_rows(
    points: Floats,
    codes: Ints,
    weights: Floats,
    centers: Floats,
    present: Floats,
    differences: Floats,
    squares: Floats,
) -> None:
    for row in range(len(points)):
        if codes[row] < 0:
            continue
        code = np.uint64(codes[row])
        for column in range(points.shape[1]):
            difference = points[row, column] - centers[code, column]
            is_present = difference == difference
            # Selections, not branches, so that the loop runs in vectors.
            weight = weights[row] if is_present else 0.0
            difference = difference if is_present else 0.0
            present[code, column] += weight
            differences[code, column] += weight * difference
            squares[code, column] += weight * difference * difference
