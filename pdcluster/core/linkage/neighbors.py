"""Each cluster's nearest cluster under a linkage, found through a k-d tree of the centres.

With g the distance between two centres, a squared height is

    g²                     under centroid and median linkage,
    2 g² / (1/p + 1/q)     under Ward's, for sizes p and q,
    at least g²            under average linkage, by Jensen's inequality,
    at least g² + u + v    under complete linkage, for spreads u and v: that is the mean square.

So a cluster can beat the best so far only if g² is below a linear function of one number of its
own, its tag. The tree filters by that, and what passes is measured in full. Compare ParChain
(Yu, Wang, Gu, Dhulipala and Shun, 2021, arXiv:2106.04727).
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.space import SQUARES, Space
from pdcluster.core.distances.tiles import tile
from pdcluster.core.kdtree.tree import KdTree, over_nodes
from pdcluster.core.kdtree.walk import (
    FAR,
    NOBODY,
    Reach,
    Regions,
    Tags,
    Walk,
    new_scratch,
    next_candidate,
    region_root,
    search_blocks,
)
from pdcluster.core.linkage.clusters import Clusters, Members, squared_gap, ward_factor
from pdcluster.core.linkage.methods import COMPLETE, WARD
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES

# The tree holds rounded centres. If they are off by e, (g + e)² <= (1 + t) g² + (1 + 1/t) e² for
# any t > 0; this t also covers all relative rounding.
_MARGIN = 2.0**-14
# Without a limit, the oldest cluster on a chain would pass over all the others.
_MOST_OVERLOOKED = 2


class Search(NamedTuple):
    """Clusters, numbered by their slots in the tree, and what is known of their neighbours."""

    formula: int
    tree: KdTree
    tags: Tags
    clusters: Clusters
    rounding: Floats  # (d,) the largest residual of each column
    neighbors: Ints  # (m,) or NOBODY
    bounds: Floats  # (m,) the squared height with the neighbour, else a lower bound on it
    births: Ints  # (m,) a cluster may overlook those born after it, which know of it


def start_search(
    formula: int, tree: KdTree, clusters: Clusters, neighbors: Ints, bounds: Floats, births: Ints
) -> Search:
    count, tags = len(neighbors), np.zeros(len(tree.points))
    if formula == WARD:
        tags[:count] = 1 / clusters.sizes
    elif formula == COMPLETE:
        tags[:count] = -clusters.spreads
    all_tags = Tags(tags, over_nodes(tree, np.maximum, tags[:count]))
    rounding = np.zeros(tree.points.shape[1])
    _note_all_rounding(clusters.residuals, rounding)
    return Search(formula, tree, all_tags, clusters, rounding, neighbors, bounds, births)


def find_neighbors(search: Search, members: Members | None, progress: Progress) -> int:
    """Find each neighbour that is unknown, and count the tiles of distances that this took.

    Complete and average linkage need `members`.
    """
    queries = np.flatnonzero(search.neighbors == NOBODY)
    search.bounds[queries] = FAR
    rows_each = 1 if members is None else int(members.starts[-1]) // len(search.bounds)

    def find_block(block: Ints, regions: Regions) -> int:
        progress.advance(0)
        return _find_block(search, members, block, regions, new_scratch())

    return search_blocks(search.tree, queries, find_block, rows_each)


@bare_kernel
def _note_all_rounding(residuals: Floats, rounding: Floats) -> None:
    for slot in range(len(residuals)):
        note_rounding(residuals, slot, rounding)


@subroutine
def note_rounding(residuals: Floats, slot: int, rounding: Floats) -> None:
    for column in range(len(rounding)):
        rounding[column] = max(rounding[column], abs(residuals[slot, column]))


@bare_kernel
def _find_block(
    search: Search, members: Members | None, queries: Ints, regions: Regions, scratch: Floats
) -> int:
    tiles = 0
    for turn in range(regions.number):
        root = region_root(regions, queries[0], turn)
        for query in queries:
            tiles += improve_neighbor(search, members, query, root, scratch)
    return tiles


@subroutine
def improve_neighbor(
    search: Search, members: Members | None, query: int, root: int, scratch: Floats
) -> int:
    """Look under the node `root` for a height below `bounds[query]`, and count the tiles."""
    formula, tree, tags, clusters, rounding, neighbors, bounds, births = search
    error = 0.0  # e² of the margin; a nearby centre is rounded as coarsely as this one
    for column in range(len(rounding)):
        error += (2 * min(rounding[column], 2.0**-52 * abs(tree.points[query, column]))) ** 2
    slack = error * (1 + 1 / _MARGIN)
    best, neighbor, walk = bounds[query], neighbors[query], Walk(root, -1, 0)
    tiles = overlooked = 0
    while best > 0:
        limit, own_tag = best * (1 + _MARGIN), tags.slots[query]
        if formula == WARD:
            reach = Reach(slack + limit / 2 * own_tag, limit / 2, np.nan)
        else:
            reach = Reach(slack + limit + own_tag, 1.0, np.nan)
        other, value, walk = next_candidate(tree, tags, SQUARES, query, reach, walk, scratch)
        if other == NOBODY:
            break
        if other == query:
            continue
        if births[other] > births[query] and overlooked < _MOST_OVERLOOKED:
            overlooked += 1
            continue
        if members is None:
            value = squared_gap(clusters, query, other)
            value *= ward_factor(clusters, query, other) if formula == WARD else 1.0
        elif _row_count(members, query) + _row_count(members, other) > 2:
            value, measured = _over_members(members, clusters.sizes, formula, query, other, best)
            tiles += measured
        if value < best:
            best, neighbor = value, other
    bounds[query], neighbors[query] = best, neighbor
    return tiles + walk.tiles


@subroutine
def _row_count(members: Members, cluster: int) -> int:
    return int(members.starts[cluster + 1] - members.starts[cluster])


@subroutine
def _over_members(
    members: Members, sizes: Floats, formula: int, own: int, other: int, enough: float
) -> tuple[float, int]:
    """The squared complete or average linkage, or anything from `enough` up; and the tiles."""
    points, panels, weights, owners, starts = members
    space, zero = Space(points, panels, SQUARES, None, None), simd.splat(0.0)
    total, tiles, last = zero, 0, starts[own + 1] - 1
    for row in range(starts[own], last + 1, 4):
        rows = (row, min(row + 1, last), min(row + 2, last), min(row + 3, last))
        for panel in range(starts[other] // LANES, (starts[other + 1] + LANES - 1) // LANES):
            a, b, c, d = tile(space, rows, (panel, panel, panel, panel))
            is_member = simd.load(owners, panel * LANES) == simd.splat(float(other))
            tiles += 1
            if formula == COMPLETE:
                farthest = simd.maximum(simd.maximum(a, b), simd.maximum(c, d))
                total = simd.maximum(total, simd.where(is_member, farthest, zero))
                if simd.bits(simd.splat(enough) <= total):
                    return enough, tiles
            else:
                sums = simd.splat(weights[row]) * simd.sqrt(a)
                if row + 1 <= last:
                    sums += simd.splat(weights[row + 1]) * simd.sqrt(b)
                if row + 2 <= last:
                    sums += simd.splat(weights[row + 2]) * simd.sqrt(c)
                if row + 3 <= last:
                    sums += simd.splat(weights[row + 3]) * simd.sqrt(d)
                total += simd.where(is_member, sums * simd.load(weights, panel * LANES), zero)
    if formula == COMPLETE:
        return simd.highest(total), tiles
    return (simd.total(total) / (sizes[own] * sizes[other])) ** 2, tiles
