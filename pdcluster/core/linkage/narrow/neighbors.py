"""Each cluster's nearest cluster under a linkage, found through a k-d tree of the centres.

With g the distance between two centres, p and q their sizes and u and v their spreads, a height is

    g²                     under centroid and median linkage,
    2 g² / (1/p + 1/q)     under Ward's,
    g² + u + v             under average linkage of squares: that is the mean square,
    at least g² + u + v    under complete linkage of squares,
    at least g             under average linkage of distances, by Jensen's inequality.

So a cluster can beat the best so far only if g² is below a linear function of one number of its
own, its tag. The tree filters by that, and what passes is measured in full. Compare ParChain
(Yu, Wang, Gu, Dhulipala and Shun, 2021, arXiv:2106.04727).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.formulas import SQUARES
from pdcluster.core.kdtree.tree import LEAF, KdTree, over_nodes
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
from pdcluster.core.linkage.criterion import Criterion
from pdcluster.core.linkage.methods import AVERAGE, COMPLETE, WARD
from pdcluster.core.linkage.narrow.farthest import Room, farthest_square, room_for
from pdcluster.core.linkage.narrow.members import Members, grouping_of, over_all_pairs, row_count
from pdcluster.core.linkage.subtrees.member_matrix import over_pairs_of_rows
from pdcluster.core.linkage.subtrees.summaries import Subtrees, height_by_centers
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.threads import run_tasks

# The tree holds rounded centres. If they are off by e, (g + e)² <= (1 + t) g² + (1 + 1/t) e² for
# any t > 0, and most tightly for t = e / g. The least t also covers all relative rounding.
_LEAST_MARGIN = 2.0**-14
# Without a limit, the oldest cluster on a chain would pass over all the others.
_MOST_OVERLOOKED = 2
# All pairs of fewer rows take a tenth of a second, and skipping them takes seconds to compile.
_LEAST_ROWS_TO_SKIP_PAIRS = 30_000
# Some hundredths of a second, and a kernel may measure dozens of those before Ctrl-C is heard.
_MOST_PAIRS_AT_ONCE = 1 << 24


class Search(NamedTuple):
    """Clusters, numbered by their slots in the tree, and what is known of their neighbours."""

    criterion: Criterion
    tree: KdTree
    tags: Tags
    subtrees: Subtrees
    rounding: Floats  # (d,) the largest residual of each column
    neighbors: Ints  # (m,) or NOBODY
    bounds: Floats  # (m,) the height with the neighbour, else a lower bound on it
    births: Ints  # (m,) a cluster may overlook those born after it, which know of it
    most_pairs: int  # of rows, for an average that a kernel measures in one go


def start_search(
    criterion: Criterion,
    tree: KdTree,
    subtrees: Subtrees,
    neighbors: Ints,
    bounds: Floats,
    births: Ints,
) -> Search:
    count, tags = len(neighbors), np.zeros(len(tree.points))
    if criterion.formula == WARD:
        tags[:count] = 1 / subtrees.sizes
    elif criterion.formula in (AVERAGE, COMPLETE) and criterion.power == 2:
        tags[:count] = -subtrees.spreads
    all_tags = Tags(tags, over_nodes(tree, np.maximum, tags[:count]))
    rounding = np.zeros(tree.points.shape[1])
    _note_all_rounding(subtrees.residuals, rounding)
    return Search(
        criterion,
        tree,
        all_tags,
        subtrees,
        rounding,
        neighbors,
        bounds,
        births,
        _MOST_PAIRS_AT_ONCE,
    )


def skips_pairs(criterion: Criterion, members: Members | None) -> bool:
    """Whether a height is found without measuring every pair of rows that it rests on."""
    has_many_rows = members is not None and len(members.points) >= _LEAST_ROWS_TO_SKIP_PAIRS
    return criterion.formula == COMPLETE and has_many_rows


def find_neighbors(search: Search, members: Members | None, progress: Progress) -> int:
    """Find each neighbour that is unknown, and count the tiles of distances that this took.

    `members` are needed unless the criterion goes by centres.
    """
    queries = np.flatnonzero(search.neighbors == NOBODY)
    search.bounds[queries] = FAR
    rows_each = 1 if members is None else int(members.starts[-1]) // len(search.bounds)
    most_rows = 0 if members is None else int(np.diff(members.starts).max())
    width = search.tree.points.shape[1]

    def find_block(block: Ints, regions: Regions) -> int:
        progress.advance(0)
        room = room_for(most_rows, width) if skips_pairs(search.criterion, members) else None
        return _find_block(search, members, room, block, regions, new_scratch())

    tiles = search_blocks(search.tree, queries, find_block, rows_each)
    if members is None or search.criterion.formula != AVERAGE:
        return tiles
    large = queries[np.diff(members.starts)[queries] * most_rows > search.most_pairs].tolist()
    return tiles + sum(run_tasks(partial(_try_large_ones, search, members, progress), large))


def _try_large_ones(search: Search, members: Members, progress: Progress, query: int) -> int:
    """Measure the averages that `improve_neighbor` leaves out, in steps, and count the tiles."""
    rows, subtrees = np.diff(members.starts), search.subtrees
    others = np.setdiff1d(np.flatnonzero(rows * rows[query] > search.most_pairs), query)
    gaps = subtrees.anchors[others] - subtrees.anchors[query]
    gaps += subtrees.residuals[others] - subtrees.residuals[query]
    floors = np.sqrt(np.square(gaps).sum(axis=1)) * (1 - _LEAST_MARGIN)
    tiles = 0
    for floor, other in sorted(zip(floors.tolist(), others.tolist(), strict=True)):
        if floor >= search.bounds[query]:
            break
        grouping = grouping_of(members, np.sort([query, other]), subtrees.sizes)
        (height,) = over_pairs_of_rows(members.points, grouping, search.criterion, progress)
        tiles += int(rows[query] * rows[other]) // LEAF
        if height < search.bounds[query]:
            search.bounds[query], search.neighbors[query] = height, other
    return tiles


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
    search: Search,
    members: Members | None,
    room: Room | None,
    queries: Ints,
    regions: Regions,
    scratch: Floats,
) -> int:
    tiles = 0
    for turn in range(regions.number):
        root = region_root(regions, queries[0], turn)
        for query in queries:
            tiles += improve_neighbor(search, members, room, query, root, scratch)
    return tiles


@subroutine
def improve_neighbor(
    search: Search,
    members: Members | None,
    room: Room | None,  # to skip pairs of rows
    query: int,
    root: int,
    scratch: Floats,
) -> int:
    """Look under the node `root` for a height below `bounds[query]`, and count the tiles."""
    criterion, tree, tags, subtrees, rounding, neighbors, bounds, births, _ = search
    squared_error = 0.0  # a nearby centre is rounded as coarsely as this one
    for column in range(len(rounding)):
        error = 2 * min(rounding[column], 2.0**-52 * abs(tree.points[query, column]))
        squared_error += error * error
    best, neighbor, walk = bounds[query], neighbors[query], Walk(root, -1, 0)
    tiles = overlooked = 0
    while best > 0:
        reach = _reach_for(criterion, best, tags.slots[query], squared_error)
        other, square, walk = next_candidate(tree, tags, SQUARES, query, reach, walk, scratch)
        if other == NOBODY:
            break
        if other == query:
            continue
        if births[other] > births[query] and overlooked < _MOST_OVERLOOKED:
            overlooked += 1
            continue
        measured = 0
        if members is None:
            height = height_by_centers(subtrees, criterion.formula, query, other)
        elif row_count(members, query) + row_count(members, other) == 2:
            height = square if criterion.power == 2 else np.sqrt(square)
        elif room is None:
            pairs = row_count(members, query) * row_count(members, other)
            if criterion.formula == AVERAGE and pairs > search.most_pairs:
                continue
            height, measured = over_all_pairs(members, criterion.formula, query, other, best)
            if criterion.formula == AVERAGE:
                height /= subtrees.sizes[query] * subtrees.sizes[other]
        else:
            height, measured = farthest_square(members, query, other, best, room)
        tiles += measured
        if height < best:
            best, neighbor = height, other
    bounds[query], neighbors[query] = best, neighbor
    return tiles + walk.tiles


@subroutine
def _reach_for(criterion: Criterion, height: float, own_tag: float, squared_error: float) -> Reach:
    """The squared distances between rounded centres at which a height can be below `height`."""
    if criterion.power == 1:
        height = min(height * height, FAR)
    base = height / 2 * own_tag if criterion.formula == WARD else height
    margin, slack = _LEAST_MARGIN, squared_error * (1 + 1 / _LEAST_MARGIN)
    if squared_error > base * _LEAST_MARGIN**2:
        margin = min(np.sqrt(squared_error / base), 1.0)
        slack = squared_error * (1 + 1 / margin)
    if criterion.formula == WARD:
        return Reach(base * (1 + margin) + slack, height / 2 * (1 + margin), np.nan)
    return Reach(base * (1 + margin) + slack + own_tag, 1.0, np.nan)
