"""An order of the rows in which a matrix agglomerates faster.

A merge misses the cache once for each live slot before the two that merge. With the rows that
have close neighbours in front, the early merges find few slots before them, and the late ones
find most of those gone. The tree is the same but for ties.
"""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import rectangle, row_origins
from pdcluster.core.distances.space import Space, to_panels
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.matrix.agglomeration import leaf_count
from pdcluster.core.linkage.matrix.single import nearest_in_other_groups
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.threads import run_blocks

_ROWS_AT_ONCE = 16  # their columns share cache lines
_ROWS_AHEAD = 8  # three lines of each: as many misses as a core can have under way
_ROWS_PER_TASK = 128  # a few milliseconds
_SAMPLED_ROWS = 32  # about 1% of the work of the matrix, at the fewest rows that are reordered
# The distances to a few rows tell how central a row is. They only break near ties.
_LANDMARKS, _WEIGHT_OF_A_LANDMARK = 16, 0.001


def crowded_first(distances: Floats) -> Ints:
    """The rows by the distance to their nearest neighbour; where that is alike, central first.

    Central rows are the neighbours of many. In front, they are in nobody's search of later slots.
    """
    count = leaf_count(distances)
    lengths, _ = nearest_in_other_groups(distances, np.arange(float(count)))
    keys = lengths.reshape(-1, count).min(axis=0)
    rows, origins = np.arange(count), row_origins(count)
    for landmark in range(0, count, count // _LANDMARKS + 1):
        pairs = origins[np.minimum(rows, landmark)] + np.maximum(rows, landmark)
        keys += np.where(rows == landmark, 0.0, distances[pairs]) * _WEIGHT_OF_A_LANDMARK
    return np.argsort(keys, kind="stable")


def crowded_first_roughly(space: Space) -> Ints:
    """The rows by the distance to the nearest of a few others, before any matrix exists."""
    count = len(space.points)
    sample = space.points[:: count // _SAMPLED_ROWS + 1].copy()
    distances = rectangle(space._replace(points=sample), range(len(sample)), range(count))
    return np.argsort(distances.min(axis=0), kind="stable")


def rows_of(space: Space, order: Ints) -> Space:
    points = space.points[order]
    return space._replace(points=points, panels=to_panels(points))


def reordered(distances: Floats, order: Ints) -> Floats:
    """The condensed matrix of the rows `order`."""
    count, out = len(order), np.empty(len(distances))
    origins, ranks = row_origins(count), np.argsort(order)

    def move(start: int, stop: int) -> None:
        whole_rows = np.empty((_ROWS_AT_ONCE, count))
        for first in range(start, stop, _ROWS_AT_ONCE):
            _move(distances, origins, order, ranks, first, whole_rows[: stop - first], out)

    run_blocks(move, count, _ROWS_PER_TASK)
    return out


def restored(dendrogram: Dendrogram, order: Ints) -> Dendrogram:
    """The tree of the rows `order`, with its leaves numbered as the rows were."""
    nodes = np.append(order, np.arange(len(order), 2 * len(order)))
    return dendrogram._replace(merges=np.sort(nodes[dendrogram.merges], axis=1))


@bare_kernel
def _move(
    distances: Floats,
    origins: Ints,
    order: Ints,
    ranks: Ints,  # the inverse of `order`
    first: int,
    whole_rows: Floats,  # (rows, n) room for rows `first` onward of the square matrix
    out: Floats,
) -> None:
    count, stop = len(order), first + len(whole_rows)
    for other in range(stop):
        ahead = origins[min(other + _ROWS_AHEAD, stop - 1)]
        for column in range(first, stop + simd.LANES, simd.LANES):
            simd.prefetch(distances, ahead + min(column, stop))
        for row in range(max(first, other + 1), stop):
            whole_rows[np.uint64(row - first), other] = distances[np.uint64(origins[other] + row)]
    for row in range(first, stop):
        whole, origin = whole_rows[row - first], origins[ranks[row]]
        simd.copy(whole, row + 1, distances, origins[row] + row + 1, count - row - 1)
        for rank in range(ranks[row] + 1, count):
            out[np.uint64(origin + rank)] = whole[np.uint64(order[np.uint64(rank)])]
