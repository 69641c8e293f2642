"""The k slots that are nearest to each of many queries.

Whole leaves are gathered into a pool, which is cut back to its k nearest whenever it fills up. For
a large k that is several times as fast as keeping a heap. Ties with the k-th are never looked at,
so masses of equal rows cost nothing.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kdtree.tree import LEAF, KdTree, select
from pdcluster.core.kdtree.walk import gaps_to_children, measure_leaf, new_scratch
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES


class Closest(NamedTuple):
    """Which of several slots at a list's greatest distance it names is left open."""

    radii: Floats  # (queries,) the distance to the k-th nearest
    slots: Ints  # (queries, k or fewer) the nearest, in no order
    distances: Floats  # the same shape


class _Pool(NamedTuple):
    distances: Floats
    slots: Ints


def find_closest(tree: KdTree, formula: int, queries: Floats, k: int, out: Closest) -> None:
    """Fill `out`. The tree has k rows at least, and `formula` is SQUARES, MANHATTAN or MAXIMUM."""
    pool = _Pool(np.full(2 * k + LEAF, np.inf), np.zeros(2 * k + LEAF, np.int64))
    # The queries take the place of the tree's own rows, which the search does not read.
    _search(tree._replace(points=queries), formula, k, pool, new_scratch(), out)


@bare_kernel
def _search(tree: KdTree, formula: int, k: int, pool: _Pool, scratch: Floats, out: Closest) -> None:
    length = out.slots.shape[1]
    for query in range(len(tree.points)):
        count = _gather(tree, formula, query, k, pool, scratch)
        out.radii[query] = _cut_back(pool, count, k)
        select(pool.distances, pool.slots, 0, k, length)
        for entry in range(length):
            out.slots[query, entry] = pool.slots[entry]
            out.distances[query, entry] = pool.distances[entry]


@subroutine
def _gather(tree: KdTree, formula: int, query: int, k: int, pool: _Pool, scratch: Floats) -> int:
    """Pool the k nearest slots, and perhaps some more; count them.

    For each level, `scratch` holds the gaps to the children, or infinity for those visited.
    """
    first_leaf, count, limit = len(tree.lows), 0, np.inf
    node, depth, is_new = 0, 0, True
    while depth >= 0:
        level = depth * LANES
        gaps = gaps_to_children(tree, formula, query, node) if is_new else simd.load(scratch, level)
        gap, is_new = simd.lowest(gaps), False
        if gap >= limit:
            node, depth = (node - 1) // LANES, depth - 1
            continue
        lane = simd.first_bit(simd.bits(gaps == simd.splat(gap)))
        first_child = node * LANES + 1
        if first_child < first_leaf:
            simd.store(scratch, level, simd.with_lane(gaps, lane, np.inf))
            node, depth, is_new = first_child + lane, depth + 1, True
            continue
        # After the nearest, the leaves come in any order: so they overlap better in the processor.
        waiting = simd.bits(gaps < simd.splat(limit))
        while waiting:
            leaf = first_child + lane - first_leaf
            nearest = measure_leaf(tree, formula, query, leaf, scratch, level + LANES)
            if simd.bits(nearest < simd.splat(limit)):
                count = _add_leaf(scratch, level + LANES, leaf, limit, pool, count)
                if count >= (k if limit == np.inf else 2 * k):
                    limit, count = _cut_back(pool, count, k), k
            waiting &= simd.bits(gaps < simd.splat(limit)) & ~(1 << lane)
            lane = simd.first_bit(waiting)
        node, depth = (node - 1) // LANES, depth - 1
    return count


@subroutine
def _add_leaf(scratch: Floats, start: int, leaf: int, limit: float, pool: _Pool, count: int) -> int:
    """Pool those slots of a measured leaf that lie below `limit`, and give the new count."""
    below = 0
    for part in range(0, LEAF, LANES):
        below |= simd.bits(simd.load(scratch, start + part) < simd.splat(limit)) << part
    while below:
        place = simd.first_bit(below)
        below &= below - 1
        pool.distances[np.uint64(count)] = scratch[np.uint64(start + place)]
        pool.slots[np.uint64(count)] = leaf * LEAF + place
        count += 1
    return count


@subroutine
def _cut_back(pool: _Pool, count: int, k: int) -> float:
    """Move the k nearest to the front, and give the distance of the farthest of them."""
    select(pool.distances, pool.slots, 0, count, k)
    radius = 0.0
    for entry in range(k):
        radius = max(radius, pool.distances[entry])
    return radius
