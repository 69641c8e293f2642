"""The arrays that the kernels of the swap search work on."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned_empty
from pdcluster.core.runtime.simd import LANES

# The distances of so many rows to a panel take 8 kB, and stay in the first-level cache.
ROWS_AT_ONCE = 128
# Totals that differ by less than this share count as equal. It is well above the rounding of their
# sums, so no swap undoes another, and the last bits of the rows decide nothing.
TOLERANCE = 1e-11


class Cells(NamedTuple):
    """Runs of rows that lie near a pivot. There are none without the triangle inequality."""

    pivots: Ints
    bounds: Ints  # (cells + 1,) of each cell's rows
    offsets: Floats  # (n,) from each row to its pivot, in the units that obey the inequality
    takes_roots: bool  # whether those units are the square roots of the distances


NO_CELLS = Cells(np.empty(0, np.int64), np.zeros(1, np.int64), np.empty(0), False)


class Assignment(NamedTuple):
    """Medoids, and each row's two nearest. A slot is a position in `medoids`."""

    medoids: Ints
    weights: Floats  # (n,)
    slots: Ints  # (n, 2)
    distances: Floats  # (n, 2); the second is infinite if there is one medoid
    stakes: Floats  # (n,) what a row adds to the total if it falls back on its second medoid
    removal_costs: Floats  # (k,) the stakes of each medoid's rows
    total: Floats  # (1,)
    reaches: Floats  # (n,) a candidate farther than this from a row's pivot is nothing to the row
    cell_reaches: Floats  # the farthest in each cell

    @classmethod
    def blank(cls, medoids: Ints, weights: Floats, cells: Cells) -> "Assignment":
        count = len(weights)
        return cls(
            medoids.copy(),
            weights,
            np.empty((count, 2), np.int64),
            np.empty((count, 2)),
            np.empty(count),
            np.empty(len(medoids)),
            np.empty(1),
            np.empty(len(cells.offsets)),
            np.empty(len(cells.pivots)),
        )


class Scratch(NamedTuple):
    """What one thread writes while it judges candidates."""

    chosen: Ints  # (LANES,) the rows of the panel
    rows: Ints  # (n,) a list of the rows to visit
    distances: Floats  # (ROWS_AT_ONCE * LANES,)
    losses: Floats  # (k * LANES,) of each medoid's visited rows, if a candidate takes its place
    visited_stakes: Floats  # (k,)

    @classmethod
    def blank(cls, count: int, k: int) -> "Scratch":
        vectors = aligned_empty((ROWS_AT_ONCE + k) * LANES, np.float64)
        split = ROWS_AT_ONCE * LANES
        chosen, rows = np.empty(LANES, np.int64), np.empty(count, np.int64)
        return cls(chosen, rows, vectors[:split], vectors[split:], np.empty(k))
