"""The clusters on a condensed matrix, and what one merge does to them.

Each cluster lives in the slot of its first leaf and remembers its nearest neighbour among the
later slots (Anderberg, 1973). When that neighbour merges, the old dissimilarity remains as a lower
bound.

Indices are unsigned in the inner loops, which spares Numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.matrix.minima import NO_SLOT, first_minimum, lower_floor, unknown_floors
from pdcluster.core.linkage.methods import updated
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import LANES

# About as many cache misses as a core can have under way.
PREFETCH_AHEAD = 24


class Matrix(NamedTuple):
    values: Floats  # condensed
    origins: Ints  # (n,) the pair i < j is at values[origins[i] + j]
    low_row: Floats  # (n + LANES,) room for the rows of the two slots that merge
    high_row: Floats


class Slots(NamedTuple):
    live: NDArray[np.uint32]  # begins with the slots in use, ascending
    penalties: Floats  # (n + LANES,) 0 for a slot in use, else infinity
    weights: Floats  # (n + LANES,)
    nodes: Ints  # (n,) the node of the tree in each slot


class Neighbors(NamedTuple):
    slots: Ints  # (n,) the nearest later slot, or NO_SLOT if that is unknown
    bounds: Floats  # (n + LANES,) the dissimilarity to it, or else a lower bound
    floors: Floats  # for the n rows of the matrix, and for `bounds` as one more row
    pending: Ints  # (n,) a stack of the slots to search before the next merge
    # Among ties, R's choice depends on when a row was searched: it searches at once.
    is_eager: bool


class Merge(NamedTuple):
    """The union takes the lower slot."""

    formula: int
    low: int
    high: int
    height: float


def starting_state(
    values: Floats, weights: Floats, is_eager: bool
) -> tuple[Matrix, Slots, Neighbors]:
    """Every leaf in its own slot, and every slot waiting for its first search."""
    count = len(weights)
    leaves = np.arange(count)
    live = np.zeros(count + PREFETCH_AHEAD, np.uint32)
    live[:count] = leaves
    low_row, high_row, penalties, padded_weights, bounds = np.zeros((5, count + LANES))
    padded_weights[:count] = weights
    floors = unknown_floors(count + 1, count)
    return (
        Matrix(values, row_origins(count), low_row, high_row),
        Slots(live, penalties, padded_weights, leaves),
        Neighbors(leaves.copy(), bounds, floors, leaves.copy(), is_eager),
    )


@subroutine
def search_row(matrix: Matrix, slots: Slots, neighbors: Neighbors, slot: int) -> None:
    """Find the nearest of the later slots."""
    nearest, bound = first_minimum(
        matrix.values, matrix.origins[slot], slot + 1, slots.penalties, neighbors.floors, slot
    )
    _set_neighbor(neighbors, slot, nearest, bound)


@subroutine
def _set_neighbor(neighbors: Neighbors, slot: int, nearest: int, bound: float) -> None:
    neighbors.slots[slot] = nearest
    neighbors.bounds[slot] = bound
    lower_floor(neighbors.floors, len(neighbors.slots), slot, bound)


@subroutine
def update_column(
    matrix: Matrix, slots: Slots, neighbors: Neighbors, merge: Merge, live_count: int
) -> int:
    """Visit the slots before `high`, which hold their dissimilarities to the pair in their own
    rows, at a cache miss each. Gives the number of slots that must search at once."""
    values, origins, live = matrix.values, matrix.origins, slots.live
    formula, low, high, height = merge
    p, q = slots.weights[low], slots.weights[high]
    position = waiting = 0
    while live[np.uint64(position)] < low:
        other = int(np.int64(live[np.uint64(position)]))
        ahead = origins[live[np.uint64(position + PREFETCH_AHEAD)]]
        simd.prefetch(values, ahead + low)
        simd.prefetch(values, ahead + high)
        to_low, to_high = np.uint64(origins[other] + low), np.uint64(origins[other] + high)
        value = updated(
            formula, values[to_low], values[to_high], height, p, q, slots.weights[other]
        )
        values[to_low] = value
        lower_floor(neighbors.floors, other, low, value)
        if value < neighbors.bounds[other]:
            _set_neighbor(neighbors, other, low, value)
        elif neighbors.slots[other] == low or neighbors.slots[other] == high:
            neighbors.slots[other] = NO_SLOT
            neighbors.pending[waiting] = other
            waiting += neighbors.is_eager
        position += 1
    while live[np.uint64(position)] < high:
        other = live[np.uint64(position)]
        simd.prefetch(values, origins[live[np.uint64(position + PREFETCH_AHEAD)]] + high)
        matrix.high_row[other] = values[np.uint64(origins[other] + high)]
        if neighbors.slots[other] == high:
            neighbors.slots[other] = NO_SLOT
            neighbors.pending[waiting] = other
            waiting += neighbors.is_eager or other == low
        position += 1
    simd.copy(live, position, live, position + 1, live_count - position - 1)
    return waiting


@subroutine
def update_row(matrix: Matrix, slots: Slots, neighbors: Neighbors, merge: Merge) -> None:
    """Measure from the union to the later slots. Those out of use get values that nobody reads."""
    values, origins, low_row, high_row = matrix
    formula, low, high, height = merge
    count = len(origins)
    p, q = simd.splat(slots.weights[low]), simd.splat(slots.weights[high])
    simd.copy(high_row, high + 1, values, origins[high] + high + 1, count - high - 1)
    simd.copy(low_row, low + 1, values, origins[low] + low + 1, count - low - 1)
    for slot in range(low + 1, count, LANES):
        a, b = simd.load(low_row, slot), simd.load(high_row, slot)
        r = simd.load(slots.weights, slot)
        simd.store(low_row, slot, updated(formula, a, b, simd.splat(height), p, q, r))
    simd.copy(values, origins[low] + low + 1, low_row, low + 1, count - low - 1)
    for stretch in range(len(neighbors.floors)):
        neighbors.floors[stretch, low] = -np.inf


@subroutine
def record(tree: Dendrogram, slots: Slots, merge: Merge, step: int) -> None:
    """Add the merge to the tree, and put the new node in the place of its two parts."""
    count, low, high = len(slots.nodes), merge.low, merge.high
    left = min(slots.nodes[low], slots.nodes[high])
    right = max(slots.nodes[low], slots.nodes[high])
    tree.merges[step, 0], tree.merges[step, 1] = left, right
    tree.heights[step] = merge.height
    tree.sizes[step] = 1 if left < count else tree.sizes[left - count]
    tree.sizes[step] += 1 if right < count else tree.sizes[right - count]
    slots.nodes[low] = count + step
    slots.weights[low] += slots.weights[high]
    slots.penalties[high] = np.inf
