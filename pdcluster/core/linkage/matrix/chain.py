"""Merging on a matrix by the chain of nearest neighbours (Murtagh, 1983), in n² on any data.

The chain steps from a cluster to its nearest until two are each other's, and merges those. Under a
monotone method that is a true merge, whenever it is made. Each step reads a column of the matrix,
so this is slower than merging the closest pair first, unless there are hubs.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.edges import by_height, from_dendrogram, to_dendrogram
from pdcluster.core.linkage.matrix.minima import NO_SLOT
from pdcluster.core.linkage.matrix.slots import (
    PREFETCH_AHEAD,
    Matrix,
    Merge,
    Neighbors,
    Slots,
    record,
    search_row,
    update_column,
    update_row,
)
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress

# About a tenth of a second, after which Ctrl-C is heard.
_VALUES_PER_CALL = 20_000_000
_OVERFLOW = -1


class _Chain(NamedTuple):
    stack: Ints  # (n,) slots
    links: Floats  # (n,) the dissimilarity of each to the one before
    holds: Bools  # (n,) by slot


def finish_along_chain(
    formula: int,
    matrix: Matrix,
    slots: Slots,
    neighbors: Neighbors,
    tree: Dendrogram,
    step: int,
    progress: Progress,
) -> bool:
    """Fill `tree` from that step on, and sort it. False if a height overflows."""
    count, depth = len(slots.nodes), 0
    chain = _Chain(np.zeros(count, np.int64), np.zeros(count), np.zeros(count, np.bool_))
    np.maximum.accumulate(tree.heights[:step], out=tree.heights[:step])
    moves = _VALUES_PER_CALL // count + 1
    while step < count - 1:
        start = step
        step, depth = _follow(formula, matrix, slots, neighbors, tree, chain, step, depth, moves)
        if depth == _OVERFLOW:
            return False
        progress.advance(step - start)
    in_order = to_dendrogram(by_height(from_dendrogram(tree)))
    tree.merges[:], tree.heights[:], tree.sizes[:] = in_order
    return True


@bare_kernel
def _follow(
    formula: int,
    matrix: Matrix,
    slots: Slots,
    neighbors: Neighbors,
    tree: Dendrogram,
    chain: _Chain,
    step: int,
    depth: int,
    moves: int,
) -> tuple[int, int]:
    """Go on until the `moves` are spent, and give the `step` and `depth` to go on with."""
    count, (stack, links, holds) = len(slots.nodes), chain
    while step < count - 1 and moves > 0:
        moves -= 1
        if depth == 0:  # a union takes the lower slot, so the first is always in use
            stack[0], links[0], holds[0] = 0, np.inf, True
            depth = 1
        top, link = stack[depth - 1], links[depth - 1]
        nearest, height = _nearest_below(matrix, slots, neighbors, top, link)
        if not -np.inf < height < np.inf:
            return step, _OVERFLOW
        # Only rounding can lead back into the chain, so that counts as a tie.
        if nearest != NO_SLOT and not holds[nearest]:
            stack[depth], links[depth], holds[nearest] = nearest, height, True
            depth += 1
            continue
        merge = Merge(formula, min(top, stack[depth - 2]), max(top, stack[depth - 2]), link)
        update_column(matrix, slots, neighbors, merge, count - step)
        update_row(matrix, slots, neighbors, merge)
        record(tree, slots, merge, step)
        # Rounding must not sort a merge before those that formed its parts.
        for side in range(2):
            if tree.merges[step, side] >= count:
                formed = tree.heights[tree.merges[step, side] - count]
                tree.heights[step] = max(tree.heights[step], formed)
        neighbors.slots[merge.low], neighbors.bounds[merge.low] = NO_SLOT, -np.inf
        holds[merge.low] = False
        step += 1
        depth -= 2
    return step, depth


@subroutine
def _nearest_below(
    matrix: Matrix, slots: Slots, neighbors: Neighbors, own: int, height: float
) -> tuple[int, float]:
    """The nearest slot below `height` and the dissimilarity to it, or NO_SLOT and `height`."""
    values, origins, live = matrix.values, matrix.origins, slots.live
    nearest, position = NO_SLOT, 0
    if neighbors.slots[own] == NO_SLOT and neighbors.bounds[own] < height:
        search_row(matrix, slots, neighbors, own)
    if neighbors.bounds[own] < height:
        nearest, height = neighbors.slots[own], neighbors.bounds[own]
    while live[np.uint64(position)] < own:
        other = live[np.uint64(position)]
        simd.prefetch(values, origins[live[np.uint64(position + PREFETCH_AHEAD)]] + own)
        value = values[np.uint64(origins[other] + own)]
        if value < height:
            nearest, height = int(np.int64(other)), value
        position += 1
    return nearest, height
