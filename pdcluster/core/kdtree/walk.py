"""Walking a k-d tree outward from one of its own points, to the candidates that a caller wants.

The caller takes one candidate at a time and narrows its `Reach` as it learns more. A gap to a box
is summed as a distance is, so that even in floating point it never exceeds one to a point inside.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned
from pdcluster.core.distances.pairs import include
from pdcluster.core.distances.space import Space
from pdcluster.core.distances.tiles import tile
from pdcluster.core.kdtree.pruning import MOST_COLUMNS_THAT_PRUNE
from pdcluster.core.kdtree.tree import LEAF, KdTree
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import LANES, Vector
from pdcluster.core.runtime.threads import run_blocks

NOBODY = -1
# Beyond every real distance, yet nearer than an empty slot.
FAR = 1e300

# A region's panels stay in the second-level cache.
_CACHED_VALUES = 70_000
# Under a second even if nothing is pruned, after which Ctrl-C is heard.
_MOST_VALUES_PER_TASK = 2_000_000_000
# Enough tasks to keep the threads level, and enough queries in each to be worth a call.
_TASKS, _USUAL_BLOCK, _LEAST_BLOCK = 16, 64, 4
# No tree that fits in memory is as deep.
_MOST_LEVELS = 16


class Tags(NamedTuple):
    """A number for each slot and node, which `Reach` refers to."""

    slots: Floats  # (slots,)
    nodes: Floats  # (nodes - 1,) as `over_nodes` arranges them


class Reach(NamedTuple):
    """Admits what lies within `base + slope * tag`, unless its tag is `barred`."""

    base: float
    slope: float
    barred: float


class Walk(NamedTuple):
    node: int
    depth: int  # below the node where the walk began; -1 before the first step
    tiles: int  # the leaves and branches measured so far


class Regions(NamedTuple):
    """Sibling subtrees that cover a tree."""

    first: int  # node
    number: int
    slots: int  # in each


def new_scratch() -> Floats:
    """Working space for walks, one at a time: a vector for each level of any tree, and a leaf."""
    return aligned((_MOST_LEVELS * LANES + LEAF,), 0.0)


def search_blocks(
    tree: KdTree, queries: Ints, search: Callable[[Ints, Regions], int], rows_each: int = 1
) -> int:
    """Call `search` for blocks of `queries` (slots, ascending) on all threads, and sum the results.

    With many columns little is pruned, and each query alone would read the whole tree from memory.
    So a block goes through it together, one cached region at a time, by way of `region_root`.
    `rows_each` is the number of rows that a slot stands for.
    """
    slots, width = tree.points.shape
    first, region_slots = len(tree.lows), LEAF
    while first and (
        region_slots == LEAF
        or width <= MOST_COLUMNS_THAT_PRUNE
        or region_slots * LANES * width <= _CACHED_VALUES
    ):
        first, region_slots = first // LANES, region_slots * LANES
    regions = Regions(first, math.ceil(slots / region_slots), region_slots)
    most = _MOST_VALUES_PER_TASK // (tree.points.size * rows_each**2)
    wanted = max(len(queries) // _TASKS, _USUAL_BLOCK)
    block = max(min(wanted, most), _LEAST_BLOCK)
    return sum(
        run_blocks(lambda start, stop: search(queries[start:stop], regions), len(queries), block)
    )


@subroutine
def region_root(regions: Regions, home: int, turn: int) -> int:
    """The regions in turn, from the one that holds the slot `home`."""
    return regions.first + (home // regions.slots + turn) % regions.number


@subroutine
def next_candidate(
    tree: KdTree, tags: Tags, formula: int, query: int, reach: Reach, walk: Walk, scratch: Floats
) -> tuple[int, float, Walk]:
    """A slot within reach of `query` that this walk has not yet given, or NOBODY; and its distance.

    Nearer children and slots come first. `formula` is SQUARES, MANHATTAN or MAXIMUM. For each
    level, `scratch` holds the distances to the children, or infinity for those already visited.
    """
    node, depth, tiles = walk
    first_leaf, far = len(tree.lows), simd.splat(np.inf)
    is_new = depth < 0
    depth = max(depth, 0)
    while depth >= 0:
        level, first_child = depth * LANES, node * LANES + 1
        if node >= first_leaf:
            first_slot = (node - first_leaf) * LEAF
            lane, distance = _take_nearest_slot(scratch, level, tags.slots, first_slot, reach)
            if lane != NOBODY:
                return first_slot + lane, distance, Walk(node, depth, tiles)
        else:
            if is_new:
                simd.store(scratch, level, gaps_to_children(tree, formula, query, node))
                tiles += 1
            gaps = _admitted(scratch, level, tags.nodes, first_child - 1, reach)
            waiting = simd.bits(gaps < far)
            lane = simd.first_bit(simd.bits(gaps == simd.splat(simd.lowest(gaps))))
            # Most leaves hold no candidate. In any order they overlap better in the processor.
            while waiting and first_child >= first_leaf:
                leaf = first_child + lane - first_leaf
                tiles += 1
                nearest = measure_leaf(tree, formula, query, leaf, scratch, level + LANES)
                tag = tags.nodes[np.uint64(first_child + lane - 1)]
                if simd.bits(nearest <= simd.splat(reach.base + reach.slope * tag)):
                    break
                gaps = simd.with_lane(gaps, lane, np.inf)
                waiting ^= 1 << lane
                lane = simd.first_bit(waiting)
            if waiting:
                # The next load would stall on a store of the one lane alone.
                simd.store(scratch, level, simd.with_lane(gaps, lane, np.inf))
                node, depth, is_new = first_child + lane, depth + 1, True
                continue
        node, depth, is_new = (node - 1) // LANES, depth - 1, False
    return NOBODY, np.inf, Walk(node, depth, tiles)


@subroutine
def _take_nearest_slot(
    scratch: Floats, level: int, tags: Floats, first_slot: int, reach: Reach
) -> tuple[int, float]:
    """Strike the nearest slot within reach off a measured leaf; give its place there, or NOBODY."""
    a = _admitted(scratch, level, tags, first_slot, reach)
    b = _admitted(scratch, level + LANES, tags, first_slot + LANES, reach)
    c = _admitted(scratch, level + 2 * LANES, tags, first_slot + 2 * LANES, reach)
    d = _admitted(scratch, level + 3 * LANES, tags, first_slot + 3 * LANES, reach)
    nearest = simd.minimum(simd.minimum(a, b), simd.minimum(c, d))
    if not simd.bits(nearest < simd.splat(np.inf)):
        return NOBODY, np.inf
    distance = simd.lowest(nearest)
    matches = 0
    for part, distances in enumerate((a, b, c, d)):
        matches |= simd.bits(distances == simd.splat(distance)) << part * LANES
    lane = simd.first_bit(matches)
    for part, distances in enumerate((a, b, c, d)):
        rest = simd.with_lane(distances, lane - part * LANES, np.inf)
        simd.store(scratch, level + part * LANES, rest)
    return lane, distance


@subroutine
def _admitted(scratch: Floats, level: int, tags: Floats, first: int, reach: Reach) -> Vector:
    """A vector of `scratch`, with infinity in the lanes that are out of reach."""
    distances, own_tags, far = simd.load(scratch, level), simd.load(tags, first), simd.splat(np.inf)
    limits = simd.splat(reach.base) + simd.splat(reach.slope) * own_tags
    distances = simd.where(own_tags == simd.splat(reach.barred), far, distances)
    return simd.where(distances <= limits, distances, far)


@subroutine
def measure_leaf(
    tree: KdTree, formula: int, query: int, leaf: int, scratch: Floats, level: int
) -> Vector:
    """Store the distances to a leaf's slots, and give the least in each lane."""
    space, panel = Space(tree.points, tree.panels, formula, None, None), leaf * LEAF // LANES
    a, b, c, d = tile(space, (query, query, query, query), (panel, panel + 1, panel + 2, panel + 3))
    simd.store(scratch, level, a)
    simd.store(scratch, level + LANES, b)
    simd.store(scratch, level + 2 * LANES, c)
    simd.store(scratch, level + 3 * LANES, d)
    return simd.minimum(simd.minimum(a, b), simd.minimum(c, d))


@subroutine
def gaps_to_children(tree: KdTree, formula: int, query: int, branch: int) -> Vector:
    width, total = tree.points.shape[1], simd.splat(0.0)
    for column in range(width):
        own, offset = simd.splat(tree.points[query, column]), (branch * width + column) * LANES
        inside = simd.minimum(own, simd.load(tree.highs, offset))
        total = include(formula, total, own - simd.maximum(inside, simd.load(tree.lows, offset)))
    return total
