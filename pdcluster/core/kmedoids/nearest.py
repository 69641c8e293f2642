"""Each row's nearest medoid."""

from collections.abc import Callable

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmedoids.state import TOLERANCE
from pdcluster.core.runtime.threads import run_blocks

# A megabyte of distances is still in cache when its minima are taken.
_PAIRS_AT_ONCE = 1 << 17
# And so many rows stay there while they are laid out and measured.
_MOST_ROWS_AT_ONCE = 4096


def nearest_medoids(
    distances_to: Callable[[int, int], Floats], count: int, k: int
) -> tuple[Ints, Floats]:
    """From `distances_to(start, stop)`, the (k, stop - start) distances of a run of rows.

    Of medoids that are equally near but for rounding, the first is taken. A row that has a distance
    to none gets -1 and NaN.
    """
    nearest, distances = np.empty(count, np.int64), np.empty(count)

    def find(start: int, stop: int) -> None:
        block = distances_to(start, stop)
        least = np.fmin.reduce(block, axis=0)
        winners = (block <= least * (1 + TOLERANCE)).argmax(axis=0)
        nearest[start:stop] = np.where(np.isnan(least), -1, winners)
        distances[start:stop] = block[winners, np.arange(stop - start)]

    run_blocks(find, count, min(_PAIRS_AT_ONCE // k + 1, _MOST_ROWS_AT_ONCE))
    return nearest, distances
