"""The nearest of many narrow rows, by a k-d tree."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.formulas import EUCLIDEAN, MAXIMUM
from pdcluster.core.distances.matrix import pair_cost
from pdcluster.core.distances.nearest.scan import NOBODY
from pdcluster.core.distances.pairs import finish
from pdcluster.core.distances.rules import GreatCircle
from pdcluster.core.distances.space import Space, suits_kd_tree
from pdcluster.core.distances.tiles import tile
from pdcluster.core.kdtree.tree import LEAF, KdTree, build, over_nodes
from pdcluster.core.kdtree.walk import gaps_to_children, new_scratch
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.core.ties import ROWS_WITH_R_TIES

# Far more than rounding can add to a bound that is not computed as the distance is.
_ROOM_FOR_ROUNDING = 1 - 1e-9
# In units of `pair_cost`: about a second even if nothing is pruned, after which Ctrl-C is heard.
_MOST_WORK_PER_TASK = 10_000_000_000
# Enough to be worth a call, and few enough to keep the threads level.
_USUAL_ROWS_PER_TASK = 1000


class Bound(NamedTuple):
    """A plain formula whose distances, times `factor`, are never above the real ones."""

    formula: int
    factor: float


def bound_for(space: Space, count: int) -> Bound | None:
    """What the gaps to a box say about the rows in it, if anything, in a tree of `count` rows."""
    if suits_kd_tree(space):
        return Bound(space.formula, 1.0)
    # In a smaller tree, the spare slots could change the way in which `minkowski` takes powers.
    if space.exponent is not None and count > ROWS_WITH_R_TIES:
        return Bound(MAXIMUM, _ROOM_FOR_ROUNDING)
    if isinstance(space.rule, GreatCircle):  # a chord is shorter than its arc
        return Bound(EUCLIDEAN, space.rule.radius * _ROOM_FOR_ROUNDING)
    return None


def search_by_tree(space: Space, others: Floats, bound: Bound) -> tuple[Ints, Floats]:
    """As `scan`."""
    count, tree = len(space.points), build(others)
    first_rows = over_nodes(tree, np.minimum, tree.rows.astype(np.float64))
    # The new rows take the place of the tree's own, which the search does not read.
    space, tree = space._replace(panels=tree.panels), tree._replace(points=space.points)
    nearest, distances = np.empty(count, np.int64), np.empty(count)

    def search_rows(start: int, stop: int) -> None:
        _search(space, tree, first_rows, bound, start, stop, new_scratch(), nearest, distances)
        progress.advance(stop - start)

    affordable = _MOST_WORK_PER_TASK // (len(others) * pair_cost(space)) + 1
    with Progress("Nearest rows", count, "row") as progress:
        run_blocks(search_rows, count, min(affordable, _USUAL_ROWS_PER_TASK))
    return nearest, distances


@bare_kernel
def _search(
    space: Space,
    tree: KdTree,
    first_rows: Floats,  # the lowest row number under each node
    bound: Bound,
    start: int,
    stop: int,
    waiting: Floats,  # for each level, the bounds of the children; infinity for those visited
    nearest: Ints,
    distances: Floats,
) -> None:
    for query in range(start, stop):
        winner, least = NOBODY, np.inf
        node, depth, is_new = 0, 0, True
        while depth >= 0:
            if is_new:
                gaps = finish(bound.formula, gaps_to_children(tree, bound.formula, query, node))
                simd.store(waiting, depth * LANES, gaps * simd.splat(bound.factor))
            child = _take_child(waiting, depth, first_rows, node, winner, least)
            is_new = False
            if child == NOBODY:
                node, depth = (node - 1) // LANES, depth - 1
            elif child < len(tree.lows):
                node, depth, is_new = child, depth + 1, True
            else:
                leaf = child - len(tree.lows)
                winner, least = _improve_in_leaf(space, tree.rows, query, leaf, winner, least)
        nearest[query] = winner
        distances[query] = least if winner != NOBODY else np.nan


@subroutine
def _take_child(
    waiting: Floats, depth: int, first_rows: Floats, node: int, winner: int, least: float
) -> int:
    """Strike off the nearest child that may hold a better row, and give its node, or NOBODY."""
    far, bounds = simd.splat(np.inf), simd.load(waiting, depth * LANES)
    gap = simd.lowest(bounds)
    if gap > least or gap == np.inf:
        return NOBODY
    # Among equal rows the first wins, so its copies are skipped without being measured.
    rows = simd.where(bounds == simd.splat(gap), simd.load(first_rows, node * LANES), far)
    first_row = simd.lowest(rows)
    if gap == least and first_row > winner:
        return NOBODY
    lane: int = simd.first_bit(simd.bits(rows == simd.splat(first_row)))
    simd.store(waiting, depth * LANES, simd.with_lane(bounds, lane, np.inf))
    return node * LANES + 1 + lane


@subroutine
def _improve_in_leaf(
    space: Space, rows: Ints, query: int, leaf: int, winner: int, least: float
) -> tuple[int, float]:
    panel = leaf * LEAF // LANES
    parts = tile(space, (query, query, query, query), (panel, panel + 1, panel + 2, panel + 3))
    # The spare slots have infinity or NaN.
    lows = simd.splat(np.inf)
    for part in parts:
        lows = simd.minimum(part, lows)
    distance = simd.lowest(lows)
    if distance > least or distance == np.inf:
        return winner, least
    ties = 0
    for index, part in enumerate(parts):
        ties |= simd.bits(part == simd.splat(distance)) << index * LANES
    while ties:
        row = rows[leaf * LEAF + simd.first_bit(ties)]
        ties &= ties - 1
        if distance < least or row < winner:
            winner, least = row, distance
    return winner, least
