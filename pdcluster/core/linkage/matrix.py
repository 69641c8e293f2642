"""Agglomeration on a condensed matrix: the textbook's merges for every method.

Each cluster lives in the slot of its first leaf and remembers its nearest neighbour among the
later slots (Anderberg, 1973). When that neighbour merges, the old dissimilarity remains as a lower
bound, and the search waits until the bound is the lowest of all (Müllner, 2011, arXiv:1109.2378).
A search reads only the stretches of the row whose own lower bounds allow, so that even a hub,
which outdates every row at every merge, does not make the work cubic.
"""

import math
from typing import NamedTuple

import numpy as np

from pdcluster.core import simd
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances import row_origins
from pdcluster.core.jit import kernel, subroutine
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.methods import METHODS, updated
from pdcluster.core.progress import Progress
from pdcluster.core.simd import LANES

# Up to this many rows, ties resolve as in R.
ROWS_WITH_R_TIES = 2000

_UNKNOWN = -1
_UPDATES_PER_CALL = 4_000_000
_PREFETCH_AHEAD = 16


class _State(NamedTuple):
    matrix: Floats  # condensed
    origins: Ints  # (n,) the pair i < j is at matrix[origins[i] + j]
    live: Ints  # (n,) begins with the slots in use, ascending
    nodes: Ints  # (n,) the node of the tree in each slot
    neighbors: Ints  # (n,) the nearest later slot, or _UNKNOWN
    bounds: Floats  # (n,) the dissimilarity to it, or a lower bound if it is unknown
    weights: Floats  # (n,)
    penalties: Floats  # (n,) 0 for a slot in use, else infinity
    floors: Floats  # (stretches, n + 1) lower bounds on a stretch of each row, then of `bounds`
    shift: int  # a stretch is 2**shift slots


def agglomerate(matrix: Floats, method: str, weights: Floats | None = None) -> Dendrogram:
    """Merge clusters whose dissimilarities are `matrix`, which is used up as working space.

    `matrix` holds the values that the method's formula applies to: squares for the ".D2" methods,
    and for Ward's already scaled by `weights`, the sizes of the clusters.
    """
    formula, on_squares = chosen = METHODS[method]
    count = leaf_count(matrix)
    shift = max(4, count.bit_length() // 2)
    state = _State(
        matrix,
        row_origins(count),
        np.arange(count),
        np.arange(count),
        np.full(count, _UNKNOWN),
        np.full(count, -np.inf),
        np.ones(count) if weights is None else weights.astype(np.float64),
        np.zeros(count),
        np.full(((count - 1 >> shift) + 1, count + 1), -np.inf),
        shift,
    )
    merges, heights = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    sizes = np.ones(2 * count - 1, np.int64)
    steps = _UPDATES_PER_CALL // count + 1
    with Progress("Merging", count - 1, "merge") as progress:
        for start in range(0, count - 1, steps):
            stop = min(start + steps, count - 1)
            eager = count <= ROWS_WITH_R_TIES
            if not _merge(state, formula, eager, start, stop, merges, heights, sizes):
                raise ValueError(
                    f"The distances are too large for {method} linkage: its heights overflow. "
                    "Divide the data or the distances by a constant."
                )
            progress.advance(stop - start)
    if chosen.is_monotone:
        # Rounding can leave a height one bit below its predecessor, which would bar a cut there.
        np.maximum.accumulate(heights, out=heights)
    return Dendrogram(merges, np.sqrt(heights) if on_squares else heights, sizes[count:])


def leaf_count(matrix: Floats) -> int:
    return math.isqrt(2 * len(matrix)) + 1


@kernel
def _merge(
    state: _State,
    formula: int,
    eager: bool,
    start: int,
    stop: int,
    merges: Ints,  # (n - 1, 2)
    heights: Floats,  # (n - 1,)
    sizes: Ints,  # (2n - 1,) leaves under each node
) -> bool:
    """Make merges start..stop, and say whether their heights were finite."""
    matrix, origins, live, nodes, neighbors, bounds, weights, penalties, floors, shift = state
    count = len(live)
    for step in range(start, stop):
        while True:
            low, height = _first_minimum(state, bounds, 0, 0, count)
            if low == _UNKNOWN:
                return False
            if neighbors[low] != _UNKNOWN:
                break
            neighbors[low], bounds[low] = _first_minimum(state, matrix, origins[low], low + 1, low)
        high = neighbors[low]
        merges[step, 0] = min(nodes[low], nodes[high])
        merges[step, 1] = max(nodes[low], nodes[high])
        heights[step] = height
        sizes[count + step] = sizes[nodes[low]] + sizes[nodes[high]]
        nodes[low] = count + step
        penalties[high] = np.inf

        remaining = count - step - 1
        p, q = weights[low], weights[high]
        for index in range(remaining):
            if live[index] >= high:
                live[index] = live[index + 1]
            other = live[index]
            ahead = live[min(index + _PREFETCH_AHEAD, remaining)]
            if ahead < high:
                simd.prefetch(matrix, origins[ahead] + high)
                if ahead < low:
                    simd.prefetch(matrix, origins[ahead] + low)
            if other == low:
                continue
            to_low = origins[min(other, low)] + max(other, low)
            to_high = origins[min(other, high)] + max(other, high)
            value = updated(formula, matrix[to_low], matrix[to_high], height, p, q, weights[other])
            matrix[to_low] = value
            if other < low:
                floors[low >> shift, other] = min(floors[low >> shift, other], value)
                if value < bounds[other]:
                    neighbors[other], bounds[other] = low, value
                    floors[other >> shift, count] = min(floors[other >> shift, count], value)
                    continue
            if neighbors[other] == low or neighbors[other] == high:
                neighbors[other] = _UNKNOWN
                if eager:
                    bounds[other] = floors[other >> shift, count] = -np.inf
        weights[low] = p + q
        neighbors[low] = _UNKNOWN
        bounds[low] = floors[low >> shift, count] = -np.inf
        for stretch in range(len(floors)):
            floors[stretch, low] = -np.inf
    return True


@subroutine
def _first_minimum(
    state: _State, values: Floats, origin: int, start: int, row: int
) -> tuple[int, float]:
    """The first live slot j from `start` on with the lowest finite `values[origin + j]`, and that.

    `state.floors[:, row]` bounds each stretch of these values, and is tightened on the way.
    """
    floors, penalties, shift = state.floors, state.penalties, state.shift
    while True:
        best, floor = 0, np.inf
        for stretch in range(start >> shift, len(floors)):
            if floors[stretch, row] < floor:
                best, floor = stretch, floors[stretch, row]
        if floor == np.inf:
            return _UNKNOWN, floor
        begin, end = max(best << shift, start), min(best + 1 << shift, len(penalties))
        slot, lowest = begin, simd.splat(np.inf)
        while slot + LANES <= end:
            lowest = simd.minimum(
                simd.load(values, origin + slot) + simd.load(penalties, slot), lowest
            )
            slot += LANES
        found = simd.lowest(lowest)
        while slot < end:
            value = values[origin + slot] + penalties[slot]
            found = value if value < found else found
            slot += 1
        if found == floor:
            while values[origin + begin] + penalties[begin] != found:
                begin += 1
            return begin, found
        floors[best, row] = found
