"""Complete, average and Ward linkage in linear memory, by rounds of merges.

These methods are reducible (Bruynooghe, 1977): a union is never nearer to a third cluster than the
nearer of its parts was. So all pairs of mutual nearest neighbours can merge at once, a cluster
keeps a neighbour that did not merge, and sorting the merges by height gives the textbook's order.

On a chain of widening gaps, or round a hub, hardly any pair is mutual. Such a round takes a window
instead. Where searches by centres are cheap, it does better still to go on one merge at a time.
"""

import math

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.kdtree.pruning import MOST_COLUMNS_THAT_PRUNE
from pdcluster.core.kdtree.walk import FAR, NOBODY
from pdcluster.core.linkage.criterion import Criterion
from pdcluster.core.linkage.edges import Edges, by_height, concatenate
from pdcluster.core.linkage.methods import AVERAGE, COMPLETE, WARD
from pdcluster.core.linkage.narrow.closest_first import merge_closest_first
from pdcluster.core.linkage.narrow.members import (
    Members,
    grouping_of,
    one_row_each,
    regroup,
    room_for,
)
from pdcluster.core.linkage.narrow.neighbors import (
    Search,
    find_neighbors,
    skips_pairs,
    start_search,
)
from pdcluster.core.linkage.narrow.planting import after_merges, apply_merges, plant
from pdcluster.core.linkage.subtrees.grouping import largest_first
from pdcluster.core.linkage.subtrees.summaries import Subtrees
from pdcluster.core.linkage.subtrees.window import (
    MERGING_COST,
    WINDOW_YIELD,
    count_up_to,
    merge_by_centers,
    merge_by_rows,
)
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress

# A round that merges less than this share of the clusters is slower than single merges.
_STALLED = 1 / 32
# The rounds to come cost about so many times the present one.
_ROUNDS_AHEAD = 6
# Going over the rows gets no cheaper as the clusters get fewer, and comes to so many rounds.
_ROUNDS_OVER_ROWS = 60
# Nanoseconds for each round. Several times what Python takes, since a stall lasts many rounds.
_FIXED_COST = 3_000_000


def suits_rounds(criterion: Criterion) -> bool:
    """Whether the method is reducible, and the distance between centres bounds its heights."""
    if criterion.formula == WARD:
        return criterion.by_centers
    return criterion.formula == COMPLETE or (criterion.formula == AVERAGE and criterion.power <= 2)


def merge_in_rounds(
    points: Floats,
    weights: Floats,
    made: Edges,
    criterion: Criterion,
    largest_window: int,
    progress: Progress,
) -> Edges:
    """All merges in order, of which the lowest are already `made`.

    No matrix holds more than `largest_window` clusters, at least 2.
    """
    subtrees, destinations = after_merges(points, weights, criterion.formula, made)
    neighbors, bounds = np.full(len(points), NOBODY), np.zeros(len(points))
    members = room = None
    if not criterion.by_centers:
        members, room = one_row_each(points, weights), room_for(points)
    parts, count, width = [made], len(points) - len(made.pairs), points.shape[1]
    while count > 1:
        search, slots = _next_search(criterion, subtrees, destinations, neighbors, bounds)
        subtrees, neighbors, bounds = search.subtrees, search.neighbors, search.bounds
        if members is not None and room is not None:
            members, room = regroup(members, slots, count, room), members
        tiles = find_neighbors(search, members, progress)
        last_size, size = _window_sizes(search, members, tiles)
        last_size, size = min(last_size, largest_window), min(size, largest_window)
        merges = _mutual_pairs(search)
        if count <= last_size:
            merges = _merge_window(search, members, np.arange(count), progress)
        elif criterion.by_centers and width <= MOST_COLUMNS_THAT_PRUNE:
            if len(merges.pairs) < _STALLED * count:
                parts.append(merge_closest_first(subtrees, criterion, progress))
                break
        elif len(merges.pairs) < WINDOW_YIELD * size:
            merges = _merge_lowest(search, members, size, progress)
        parts.append(Edges(subtrees.names[merges.pairs], merges.heights))
        destinations = apply_merges(subtrees, criterion.formula, merges)
        has_merged = np.zeros(count, np.bool_)
        has_merged[merges.pairs] = True
        neighbors[has_merged | has_merged[neighbors]] = NOBODY
        count -= len(merges.pairs)
        progress.advance(len(merges.pairs))
    return by_height(concatenate(parts))


def _next_search(
    criterion: Criterion, subtrees: Subtrees, destinations: Ints, neighbors: Ints, bounds: Floats
) -> tuple[Search, Ints]:
    """A search of the clusters that are their own destinations, and the new slot of every old."""
    kept = np.flatnonzero(destinations == np.arange(len(destinations)))
    tree, subtrees, origins = plant(subtrees, kept)
    slots = np.full(len(destinations) + 1, NOBODY)  # the last entry maps NOBODY to itself
    slots[origins] = np.arange(len(kept))
    neighbors, births = slots[neighbors[origins]], np.zeros(len(kept), np.int64)
    search = start_search(criterion, tree, subtrees, neighbors, bounds[origins], births)
    return search, slots[destinations]


def _window_sizes(search: Search, members: Members | None, tiles: int) -> tuple[int, int]:
    """How many clusters are worth a last window, and how many cost as much as this round did.

    The costs are rough nanoseconds, counted and not timed so that every run decides alike.
    """
    count, width = search.subtrees.residuals.shape
    rows = 0 if members is None else int(members.starts[-1])
    planting_cost, tile_cost, row_pair_cost = 100 + 8 * width, 15 + 2 * width, 1 + width / 12
    cost = _FIXED_COST + count * planting_cost + (rows + tiles) * tile_cost
    per_entry = MERGING_COST + (width / 3 if members is None else 0)
    for_rows = (rows / count) ** 2 * row_pair_cost
    per_last_entry = per_entry / _ROUNDS_AHEAD
    # Unless searches skip pairs of rows, each is measured sooner or later, in a window or not.
    if skips_pairs(search.criterion, members):
        per_last_entry += for_rows / _ROUNDS_OVER_ROWS
    last_size = math.sqrt(2 * cost / per_last_entry)
    return int(last_size), int(math.sqrt(2 * cost / (per_entry + for_rows))) + 2


def _mutual_pairs(search: Search) -> Edges:
    count = len(search.bounds)
    pairs = np.empty((count // 2, 2), np.int64)
    found = _match(search.neighbors, search.bounds, np.zeros(count, np.bool_), pairs)
    return Edges(pairs[:found], search.bounds[pairs[:found, 0]])


@bare_kernel
def _match(neighbors: Ints, bounds: Floats, is_taken: Bools, pairs: Ints) -> int:
    found = 0
    for own in range(len(neighbors)):
        other = neighbors[own]
        # On a grid, the neighbour may have named another cluster that is just as near.
        is_mutual = neighbors[other] == own or bounds[own] <= bounds[other]
        if is_mutual and not is_taken[own] and not is_taken[other]:
            is_taken[own] = is_taken[other] = True
            pairs[found, 0], pairs[found, 1] = own, other
            found += 1
    return found


def _merge_lowest(search: Search, members: Members | None, size: int, progress: Progress) -> Edges:
    """The certain merges in a window of the lowest bounds and their neighbours, `size` at most."""
    lowest = np.argsort(search.bounds, kind="stable")[:size]
    wanted = np.column_stack([lowest, search.neighbors[lowest]]).ravel()
    _, arrivals = np.unique(wanted, return_index=True)
    window = wanted[np.sort(arrivals)[:size]]
    ceiling = np.delete(search.bounds, window).min(initial=FAR)
    merges = _merge_window(search, members, window, progress)
    # The window holds the closest pair of all, whatever rounding says.
    return merges.first(max(count_up_to(merges, ceiling), 1))


def _merge_window(
    search: Search, members: Members | None, window: Ints, progress: Progress
) -> Edges:
    criterion, subtrees = search.criterion, search.subtrees
    if members is None:
        return merge_by_centers(subtrees, criterion.formula, window, progress)
    window = largest_first(window, np.diff(members.starts))
    grouping = grouping_of(members, window, subtrees.sizes)
    return merge_by_rows(subtrees, criterion, window, members.points, grouping, progress)
