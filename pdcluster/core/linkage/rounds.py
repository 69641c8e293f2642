"""Euclidean complete, average and Ward linkage in linear memory, by rounds of merges.

These methods are reducible (Bruynooghe, 1977): a union is never nearer to a third cluster than the
nearer of its parts was. So all pairs of mutual nearest neighbours can merge at once, a cluster
keeps a neighbour that did not merge, and sorting the merges by height gives the textbook's order.

On a chain of widening gaps, or round a hub, hardly any pair is mutual. Such a round takes a
*window* instead: the clusters whose neighbours are nearest. No other cluster can merge below the
highest of those heights, so up to there the window's own small matrix gives the true merges. The
last window holds every cluster that is left. Where Ward's searches are cheap, it does better still
to go on one merge at a time.
"""

import math

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.kdtree.walk import FAR, MOST_COLUMNS_THAT_PRUNE, NOBODY
from pdcluster.core.linkage import cluster_matrix
from pdcluster.core.linkage.closest_first import merge_closest_first
from pdcluster.core.linkage.clusters import (
    Clusters,
    Members,
    absorb,
    group,
    plant,
    regroup,
    singletons,
    subset,
)
from pdcluster.core.linkage.edges import Edges, by_height, concatenate, from_dendrogram
from pdcluster.core.linkage.matrix import agglomerate
from pdcluster.core.linkage.methods import METHODS, WARD
from pdcluster.core.linkage.neighbors import Search, find_neighbors, start_search
from pdcluster.core.linkage.stored import require_optional_matrix
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress

# A round that merges less than this share of the clusters is slower than single merges.
_STALLED = 1 / 32
# A window is worth its cost where a round merges less than this share of the window's size.
_WINDOW_YIELD = 1 / 6
# The rounds to come cost about so many times the present one.
_ROUNDS_AHEAD = 6
# Nanoseconds for each round. Several times what Python takes, since a stall lasts many rounds.
_FIXED_COST = 3_000_000
# A search and a matrix sum in different orders, so they may disagree on a tie by this factor.
_ROUNDING = 1 + 1e-14


def merge_in_rounds(
    points: Floats, weights: Floats, method: str, largest_matrix: int, progress: Progress
) -> Edges:
    """The merges in order. No matrix holds more than `largest_matrix` clusters, at least 2."""
    formula, count = METHODS[method].formula, len(points)
    clusters, destinations = singletons(points, weights), np.arange(count)
    members = None if formula == WARD else group(points, weights, destinations, count)
    neighbors, bounds = np.full(count, NOBODY), np.zeros(count)
    parts = []
    while count > 1:
        search, members = _next_search(formula, clusters, members, destinations, neighbors, bounds)
        clusters, neighbors, bounds = search.clusters, search.neighbors, search.bounds
        tiles = find_neighbors(search, members, progress)
        last_size, size = (
            min(size, largest_matrix) for size in _window_sizes(search, members, tiles)
        )
        merges = _mutual_pairs(search)
        if count <= last_size:
            merges = _merge_window(clusters, members, method, np.arange(count), progress)
        elif formula == WARD and points.shape[1] <= MOST_COLUMNS_THAT_PRUNE:
            if len(merges.pairs) < _STALLED * count:
                parts.append(merge_closest_first(clusters, formula, progress))
                break
        elif len(merges.pairs) < _WINDOW_YIELD * size:
            merges = _merges_below_the_rest(search, members, method, size, progress)
        parts.append(Edges(clusters.names[merges.pairs], merges.heights))
        destinations = np.arange(count)
        _apply(clusters, formula, merges, destinations, np.zeros(count, np.bool_), neighbors)
        count -= len(merges.pairs)
        progress.advance(len(merges.pairs))
    return by_height(concatenate(parts))


def _next_search(
    formula: int,
    clusters: Clusters,
    members: Members | None,
    destinations: Ints,
    neighbors: Ints,
    bounds: Floats,
) -> tuple[Search, Members | None]:
    """Renumber everything by a new tree over the clusters that are their own destinations."""
    tree, clusters, origins = plant(
        clusters, np.flatnonzero(destinations == np.arange(len(destinations)))
    )
    count = len(origins)
    slots = np.full(len(destinations) + 1, NOBODY)  # the last entry maps NOBODY to itself
    slots[origins] = np.arange(count)
    if members is not None:
        members = regroup(members, slots[destinations], count)
    births = np.zeros(count, np.int64)
    neighbors = slots[neighbors[origins]]
    return start_search(formula, tree, clusters, neighbors, bounds[origins], births), members


def _window_sizes(search: Search, members: Members | None, tiles: int) -> tuple[int, int]:
    """How many clusters are worth a last window, and how many cost as much as this round did.

    The costs are rough nanoseconds, counted and not timed so that every run decides alike.
    """
    count, width = search.clusters.residuals.shape
    rows = 0 if members is None else int(members.starts[-1])
    cost = _FIXED_COST + count * (100 + 8 * width) + (rows + tiles) * (15 + 2 * width)
    per_entry = 24 + (width / 3 if members is None else 0)
    # Sooner or later each pair of rows is measured, so that weighs only against other windows.
    for_rows = (rows / count) ** 2 * (width + 12) / 12
    last_size = math.sqrt(2 * _ROUNDS_AHEAD * cost / per_entry)
    return int(last_size), int(math.sqrt(2 * cost / (per_entry + for_rows))) + 2


def _mutual_pairs(search: Search) -> Edges:
    count = len(search.bounds)
    pairs = np.empty((count // 2, 2), np.int64)
    pairs = pairs[: _match(search.neighbors, search.bounds, np.zeros(count, np.bool_), pairs)]
    return Edges(pairs, np.sqrt(search.bounds[pairs[:, 0]]))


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


def _merges_below_the_rest(
    search: Search, members: Members | None, method: str, size: int, progress: Progress
) -> Edges:
    """The certain merges in a window of the lowest bounds and their neighbours, `size` at most."""
    ranked = np.argsort(search.bounds, kind="stable")
    wanted = np.column_stack([ranked[:size], search.neighbors[ranked[:size]]]).ravel()
    arrivals = np.sort(np.unique(wanted, return_index=True)[1])[:size]
    window = wanted[arrivals]
    is_outside = np.ones(len(ranked), np.bool_)
    is_outside[window] = False
    ceiling = math.sqrt(search.bounds[is_outside].min(initial=FAR)) * _ROUNDING
    pairs, heights = _merge_window(search.clusters, members, method, window, progress)
    certain = max(int(heights.searchsorted(ceiling, side="right")), 1)
    return Edges(pairs[:certain], heights[:certain])


def _merge_window(
    clusters: Clusters, members: Members | None, method: str, window: Ints, progress: Progress
) -> Edges:
    """The whole tree of the clusters in `window`, as if there were no others."""
    require_optional_matrix(len(window), method)
    if members is None:
        matrix = cluster_matrix.from_centers(subset(clusters, window), progress)
    else:
        # The pass is quickest with the clusters of many rows first.
        window = window[np.argsort(-np.diff(members.starts)[window], kind="stable")]
        destinations = np.full(len(clusters.sizes), NOBODY)
        destinations[window] = np.arange(len(window))
        members = regroup(members, destinations, len(window))
        formula = METHODS[method].formula
        matrix = cluster_matrix.from_members(members, clusters.sizes[window], formula, progress)
    pairs, heights = from_dendrogram(agglomerate(matrix, method, clusters.sizes[window]))
    return Edges(window[pairs], heights)


@bare_kernel
def _apply(
    clusters: Clusters,
    formula: int,
    merges: Edges,
    destinations: Ints,  # (m,) the cluster that each ends up in; at first itself
    has_merged: Bools,  # (m,) at first False
    neighbors: Ints,
) -> None:
    """Make the merges, and forget the neighbours that they outdate."""
    pairs, heights = merges
    for step in range(len(pairs)):
        heights[step] = absorb(clusters, formula, pairs[step, 0], pairs[step, 1], heights[step])
    for step in range(len(pairs) - 1, -1, -1):
        keep, gone = pairs[step, 0], pairs[step, 1]
        destinations[gone] = destinations[keep]
        has_merged[keep] = has_merged[gone] = True
    for own in range(len(neighbors)):
        if has_merged[own] or has_merged[neighbors[own]]:
            neighbors[own] = NOBODY
