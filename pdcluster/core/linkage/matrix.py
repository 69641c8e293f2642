"""Agglomeration on a condensed matrix: the textbook's merges for every method.

Each cluster lives in the slot of its first leaf and remembers its nearest neighbour among the
later slots (Anderberg, 1973). When that neighbour merges, the old dissimilarity remains as a lower
bound, and the search waits until the bound is the lowest of all (Müllner, 2011, arXiv:1109.2378).
A search reads only the stretches of the row whose own lower bounds allow: a few hundred values
rather than the whole row, which matters where hubs outdate every row at every merge.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.methods import METHODS, updated
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.ties import ROWS_WITH_R_TIES

_UNKNOWN = -1
_STRETCH = 128
_PREFETCH_AHEAD = 24
_VALUES_PER_CALL = 50_000_000  # about a tenth of a second


class _State(NamedTuple):
    matrix: Floats  # condensed
    origins: Ints  # (n,) the pair i < j is at matrix[origins[i] + j]
    live: NDArray[np.uint32]  # begins with the slots in use, ascending
    nodes: Ints  # (n,) the node of the tree in each slot
    neighbors: Ints  # (n,) the nearest later slot, or _UNKNOWN
    pending: Ints  # a stack of the slots to search before the next merge
    # These five have a vector's worth of padding.
    weights: Floats
    bounds: Floats  # the dissimilarity to the neighbour, or a lower bound if that is unknown
    penalties: Floats  # 0 for a slot in use, else infinity
    from_low: Floats  # room for the rows of the two slots that merge
    from_high: Floats
    floors: Floats  # (stretches, n + 1) lower bounds on a stretch of each row, then of `bounds`


def agglomerate(matrix: Floats, method: str, weights: Floats | None = None) -> Dendrogram:
    """Merge clusters whose dissimilarities are `matrix`, which is used up as working space.

    `matrix` holds the values that the method's formula applies to: squares for the ".D2" methods,
    and for Ward's already scaled by `weights`, the sizes of the clusters.
    """
    formula, on_squares = chosen = METHODS[method]
    count = leaf_count(matrix)
    state = _initial_state(matrix, count, weights)
    merges = np.empty((count - 1, 2), np.int64)
    tree = Dendrogram(merges, np.empty(count - 1), np.empty(count - 1, np.int64))
    # Among ties, R's choice depends on when a row was searched: it searches at once.
    eager = count <= ROWS_WITH_R_TIES
    searches, done, waiting = _VALUES_PER_CALL // count + 1, 0, count
    with Progress("Merging", count - 1, "merge") as progress:
        while (start := done) < count - 1:
            done, waiting = _merge(state, formula, eager, start, waiting, searches, *tree)
            if waiting < 0:
                raise ValueError(
                    f"The distances are too large for {method} linkage: its heights overflow. "
                    "Divide the data or the distances by a constant."
                )
            progress.advance(done - start)
    if chosen.is_monotone:
        # Rounding can leave a height one bit below its predecessor, which would bar a cut there.
        np.maximum.accumulate(tree.heights, out=tree.heights)
    if on_squares:
        np.sqrt(tree.heights, out=tree.heights)
    return tree


def leaf_count(matrix: Floats) -> int:
    return math.isqrt(2 * len(matrix)) + 1


def bookkeeping_bytes(count: int) -> int:
    """What `agglomerate` needs beside the matrix."""
    return 8 * count * (count // _STRETCH + 16)


def _initial_state(matrix: Floats, count: int, weights: Floats | None) -> _State:
    padded = np.zeros((5, count + LANES))
    padded[0, :count] = 1.0 if weights is None else weights
    slots = np.arange(count)
    live = np.zeros(count + _PREFETCH_AHEAD, np.uint32)
    live[:count] = slots
    floors = np.empty((count // _STRETCH + 1, count + 1))
    floors.fill(-np.inf)
    origins, neighbors, pending = row_origins(count), slots.copy(), slots.copy()
    return _State._make((matrix, origins, live, slots, neighbors, pending, *padded, floors))


@bare_kernel
def _merge(
    state: _State,
    formula: int,
    eager: bool,
    start: int,
    waiting: int,  # slots in the `pending` stack
    searches: int,
    merges: Ints,  # (n - 1, 2)
    heights: Floats,  # (n - 1,)
    sizes: Ints,  # (n - 1,)
) -> tuple[int, int]:
    """Merge on from step `start` until the `searches` are spent.

    Returns the `start` and `waiting` to go on with; the latter is -1 if the heights overflowed.
    Indices are unsigned in the inner loops, which spares Numba's test for negative ones.
    """
    matrix, origins, live, nodes, neighbors, pending, weights, bounds = state[:8]
    penalties, from_low, from_high, floors = state[8:]
    count = len(nodes)
    for step in range(start, count - 1):
        while True:
            if searches == 0:
                return step, waiting
            searches -= 1
            if waiting:
                waiting -= 1
                low = pending[waiting]
            else:
                low, height = _first_minimum(bounds, 0, 0, penalties, floors, count)
                if not -np.inf < height < np.inf:
                    return step, -1
                if neighbors[low] != _UNKNOWN:
                    break
            found = _first_minimum(matrix, origins[low], low + 1, penalties, floors, low)
            neighbors[low], bounds[low] = found
            _lower(floors, low, count, bounds[low])
        high = neighbors[low]

        left, right = min(nodes[low], nodes[high]), max(nodes[low], nodes[high])
        merges[step, 0], merges[step, 1], heights[step] = left, right, height
        sizes[step] = 1 if left < count else sizes[left - count]
        sizes[step] += 1 if right < count else sizes[right - count]
        nodes[low], penalties[high] = count + step, np.inf
        p, q = weights[low], weights[high]
        weights[low] = p + q

        # An earlier slot holds its dissimilarities to the pair in its own row: a cache miss each.
        index = 0
        while live[np.uint64(index)] < low:
            other = live[np.uint64(index)]
            ahead = origins[live[np.uint64(index + _PREFETCH_AHEAD)]]
            simd.prefetch(matrix, ahead + low)
            simd.prefetch(matrix, ahead + high)
            to_low, to_high = np.uint64(origins[other] + low), np.uint64(origins[other] + high)
            value = updated(formula, matrix[to_low], matrix[to_high], height, p, q, weights[other])
            matrix[to_low] = value
            _lower(floors, low, other, value)
            if value < bounds[other]:
                neighbors[other], bounds[other] = low, value
                _lower(floors, other, count, value)
            elif neighbors[other] == low or neighbors[other] == high:
                neighbors[other], pending[waiting] = _UNKNOWN, other
                waiting += eager
            index += 1
        while live[np.uint64(index)] < high:
            other = live[np.uint64(index)]
            simd.prefetch(matrix, origins[live[np.uint64(index + _PREFETCH_AHEAD)]] + high)
            from_high[other] = matrix[np.uint64(origins[other] + high)]
            if neighbors[other] == high:
                neighbors[other], pending[waiting] = _UNKNOWN, other
                waiting += eager or other == low
            index += 1
        simd.copy(live, index, live, index + 1, count - step - index - 1)

        # The later slots are contiguous. Those out of use get values that nothing will read.
        simd.copy(from_high, high + 1, matrix, origins[high] + high + 1, count - high - 1)
        simd.copy(from_low, low + 1, matrix, origins[low] + low + 1, count - low - 1)
        for slot in range(low + 1, count, LANES):
            a, b = simd.load(from_low, slot), simd.load(from_high, slot)
            r = simd.load(weights, slot)
            row = updated(formula, a, b, simd.splat(height), simd.splat(p), simd.splat(q), r)
            simd.store(from_low, slot, row)
        simd.copy(matrix, origins[low] + low + 1, from_low, low + 1, count - low - 1)
        for stretch in range(len(floors)):
            floors[stretch, low] = -np.inf
    return count - 1, waiting


@subroutine
def _lower(floors: Floats, slot: int, row: int, value: float) -> None:
    """Keep the floor valid now that `row` holds `value` at `slot`."""
    stretch = np.uint64(slot) // np.uint64(_STRETCH)
    floor = floors[stretch, row]
    floors[stretch, row] = value if value < floor else floor


@subroutine
def _first_minimum(
    values: Floats, origin: int, start: int, penalties: Floats, floors: Floats, row: int
) -> tuple[int, float]:
    """The first live slot j from `start` on with the lowest finite `values[origin + j]`, and that.

    `floors[:, row]` bounds each stretch of these values, and is tightened on the way.
    """
    stretch = first = start // _STRETCH
    best, least = _UNKNOWN, np.inf
    while True:
        # Stretches of which nothing is known are read in turn; else the most promising is.
        if stretch == len(floors) or floors[stretch, row] > -np.inf:
            floor = np.inf
            for candidate in range(first, len(floors)):
                value = floors[np.uint64(candidate), np.uint64(row)]
                if value < floor:
                    stretch, floor = candidate, value
            if floor == np.inf or stretch == best // _STRETCH:
                return best, least
        end = min((stretch + 1) * _STRETCH, floors.shape[1] - 1)
        slot, lowest = _scan(values, origin, penalties, max(stretch * _STRETCH, start), end)
        if lowest < least or (lowest == least and slot < best):
            best, least = slot, lowest
        if lowest == -np.inf:  # an overflow, which would pass for an unknown floor
            return best, least
        floors[stretch, row] = lowest
        stretch += 1


@subroutine
def _scan(values: Floats, origin: int, penalties: Floats, slot: int, end: int) -> tuple[int, float]:
    """As `_first_minimum`, by looking at every slot from `slot` to `end`."""
    lows = places = infinity = simd.splat(np.inf)
    while slot + LANES <= end:
        vector = simd.load(values, origin + slot) + simd.load(penalties, slot)
        places = simd.where(vector < lows, simd.splat(float(slot)), places)
        lows = simd.minimum(vector, lows)
        slot += LANES
    first, lowest = _UNKNOWN, simd.lowest(lows)
    if lowest < np.inf:
        places = simd.where(lows == simd.splat(lowest), places, infinity)
        place = simd.lowest(places)
        first = int(place) + simd.first_bit(simd.bits(places == simd.splat(place)))
    while slot < end:
        value = values[np.uint64(origin + slot)] + penalties[np.uint64(slot)]
        if value < lowest:
            first, lowest = slot, value
        slot += 1
    return first, lowest
