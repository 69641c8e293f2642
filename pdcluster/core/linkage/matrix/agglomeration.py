"""Agglomeration on a condensed matrix: the textbook's merges for every method.

Each cluster lives in the slot of its first leaf and remembers its nearest neighbour among the
later slots (Anderberg, 1973). When that neighbour merges, the old dissimilarity remains as a lower
bound, and the search waits until the bound is the lowest of all (Müllner, 2011, arXiv:1109.2378).

Indices are unsigned in the inner loops, which spares Numba's test for negative ones.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.matrix.minima import (
    NO_SLOT,
    STRETCH,
    first_minimum,
    lower_floor,
    unknown_floors,
)
from pdcluster.core.linkage.matrix.uncompiled import merge_with_numpy
from pdcluster.core.linkage.methods import METHODS, updated
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine, with_stand_in
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.ties import ROWS_WITH_R_TIES

# About as many cache misses as a core can have under way.
_PREFETCH_AHEAD = 24
# About a tenth of a second, after which Ctrl-C is heard.
_VALUES_PER_CALL = 50_000_000
_OVERFLOW = -1
# NumPy merges so many in a twentieth of a second, or in under a second if all are tied.
_MOST_SLOTS_UNCOMPILED = 1000


class _Matrix(NamedTuple):
    values: Floats  # condensed
    origins: Ints  # (n,) the pair i < j is at values[origins[i] + j]
    low_row: Floats  # (n + LANES,) room for the rows of the two slots that merge
    high_row: Floats


class _Slots(NamedTuple):
    live: NDArray[np.uint32]  # begins with the slots in use, ascending
    penalties: Floats  # (n + LANES,) 0 for a slot in use, else infinity
    weights: Floats  # (n + LANES,)
    nodes: Ints  # (n,) the node of the tree in each slot


class _Neighbors(NamedTuple):
    slots: Ints  # (n,) the nearest later slot, or NO_SLOT if that is unknown
    bounds: Floats  # (n + LANES,) the dissimilarity to it, or else a lower bound
    floors: Floats  # for the n rows of the matrix, and for `bounds` as one more row
    pending: Ints  # (n,) a stack of the slots to search before the next merge
    # Among ties, R's choice depends on when a row was searched: it searches at once.
    is_eager: bool


class _Merge(NamedTuple):
    """The union takes the lower slot."""

    formula: int
    low: int
    high: int
    height: float


def agglomerate(values: Floats, method: str, weights: Floats | None = None) -> Dendrogram:
    """Merge clusters whose condensed dissimilarities are `values`, which are used up.

    They are what the method's formula applies to, and so are the heights: squares for the ".D2"
    methods, and for Ward's already scaled by `weights`, the sizes of the clusters.
    """
    count = leaf_count(values)
    merges = np.empty((count - 1, 2), np.int64)
    tree = Dendrogram(merges, np.empty(count - 1), np.empty(count - 1, np.int64))
    sizes = np.ones(count) if weights is None else weights.astype(np.float64)
    merge_all = _merge_few if count <= _MOST_SLOTS_UNCOMPILED else _merge_all
    if not merge_all(METHODS[method].formula, values, sizes, tree):
        raise ValueError(
            f"The distances are too large for {method} linkage: its heights overflow. "
            "Divide the data or the distances by a constant."
        )
    if METHODS[method].is_monotone:
        # Rounding can leave a height one bit below its predecessor, which would bar a cut there.
        np.maximum.accumulate(tree.heights, out=tree.heights)
    return tree


def _merge_all(formula: int, values: Floats, weights: Floats, tree: Dendrogram) -> bool:
    """Fill `tree`. False if a height overflows."""
    count = len(weights)
    matrix, slots, neighbors = _starting_state(values, count, weights)
    searches = _VALUES_PER_CALL // count + 1
    step, waiting = 0, count
    with Progress("Merging", count - 1, "merge") as progress:
        while step < count - 1:
            start = step
            step, waiting = _merge(formula, matrix, slots, neighbors, tree, step, waiting, searches)
            if waiting == _OVERFLOW:
                return False
            progress.advance(step - start)
    return True


_merge_few = with_stand_in(_merge_all, merge_with_numpy)


def leaf_count(values: Floats) -> int:
    """The number of rows whose condensed distances these are."""
    return math.isqrt(2 * len(values)) + 1


def bookkeeping_bytes(count: int) -> int:
    """What `agglomerate` needs beside the matrix: the floors, and 16 numbers a slot."""
    return 8 * count * (count // STRETCH + 16)


def _starting_state(
    values: Floats, count: int, weights: Floats
) -> tuple[_Matrix, _Slots, _Neighbors]:
    """Every leaf in its own slot, and every slot waiting for its first search."""
    leaves = np.arange(count)
    live = np.zeros(count + _PREFETCH_AHEAD, np.uint32)
    live[:count] = leaves
    low_row, high_row, penalties, padded_weights, bounds = np.zeros((5, count + LANES))
    padded_weights[:count] = weights
    floors = unknown_floors(count + 1, count)
    return (
        _Matrix(values, row_origins(count), low_row, high_row),
        _Slots(live, penalties, padded_weights, leaves),
        _Neighbors(leaves.copy(), bounds, floors, leaves.copy(), count <= ROWS_WITH_R_TIES),
    )


@bare_kernel
def _merge(
    formula: int,
    matrix: _Matrix,
    slots: _Slots,
    neighbors: _Neighbors,
    tree: Dendrogram,
    step: int,
    waiting: int,  # slots in the pending stack
    searches: int,
) -> tuple[int, int]:
    """Merge on until the `searches` are spent, and give the `step` and `waiting` to go on with."""
    count = len(slots.nodes)
    while step < count - 1 and searches > 0:
        searches -= 1
        if waiting:
            waiting -= 1
            low = neighbors.pending[waiting]
        else:
            low, height = first_minimum(
                neighbors.bounds, 0, 0, slots.penalties, neighbors.floors, count
            )
            if not -np.inf < height < np.inf:
                return step, _OVERFLOW
            if neighbors.slots[low] != NO_SLOT:
                merge = _Merge(formula, low, neighbors.slots[low], height)
                waiting = _update_column(matrix, slots, neighbors, merge, count - step)
                _update_row(matrix, slots, neighbors, merge)
                _record(tree, slots, merge, step)
                step += 1
                continue
        nearest, bound = first_minimum(
            matrix.values, matrix.origins[low], low + 1, slots.penalties, neighbors.floors, low
        )
        _set_neighbor(neighbors, low, nearest, bound)
    return step, waiting


@subroutine
def _set_neighbor(neighbors: _Neighbors, slot: int, nearest: int, bound: float) -> None:
    neighbors.slots[slot] = nearest
    neighbors.bounds[slot] = bound
    lower_floor(neighbors.floors, len(neighbors.slots), slot, bound)


@subroutine
def _update_column(
    matrix: _Matrix, slots: _Slots, neighbors: _Neighbors, merge: _Merge, live_count: int
) -> int:
    """Visit the slots before `high`, which hold their dissimilarities to the pair in their own
    rows, at a cache miss each. Gives the number of slots that must search at once."""
    values, origins, live = matrix.values, matrix.origins, slots.live
    formula, low, high, height = merge
    p, q = slots.weights[low], slots.weights[high]
    position = waiting = 0
    while live[np.uint64(position)] < low:
        other = int(np.int64(live[np.uint64(position)]))
        ahead = origins[live[np.uint64(position + _PREFETCH_AHEAD)]]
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
        simd.prefetch(values, origins[live[np.uint64(position + _PREFETCH_AHEAD)]] + high)
        matrix.high_row[other] = values[np.uint64(origins[other] + high)]
        if neighbors.slots[other] == high:
            neighbors.slots[other] = NO_SLOT
            neighbors.pending[waiting] = other
            waiting += neighbors.is_eager or other == low
        position += 1
    simd.copy(live, position, live, position + 1, live_count - position - 1)
    return waiting


@subroutine
def _update_row(matrix: _Matrix, slots: _Slots, neighbors: _Neighbors, merge: _Merge) -> None:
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
def _record(tree: Dendrogram, slots: _Slots, merge: _Merge, step: int) -> None:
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
