"""Centroid and median linkage on squared distances in linear memory, the closest pair first.

A merged centre may come nearer to a third, so the merges must be made one at a time. Each pair
belongs to the cluster that was born later, which remembers its nearest; once that one has merged,
the old distance is a lower bound, and the search waits until the bound is the lowest of all
(Müllner, 2011, arXiv:1109.2378). Since a growing cluster is always the youngest, it outdates
nobody's neighbour.
"""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.jit import bare_kernel, subroutine
from pdcluster.core.kdtree.tree import refresh
from pdcluster.core.kdtree.walk import FAR, NOBODY, new_scratch
from pdcluster.core.linkage.clusters import absorb, plant, singletons
from pdcluster.core.linkage.edges import Edges
from pdcluster.core.linkage.methods import METHODS
from pdcluster.core.linkage.neighbors import (
    Search,
    find_neighbors,
    improve_neighbor,
    note_rounding,
    start_search,
)
from pdcluster.core.progress import Progress

_COLUMN_TILES_PER_CALL = 30_000_000
_GONE = 2**62  # a birth later than any


def merge_closest_first(points: Floats, weights: Floats, method: str, progress: Progress) -> Edges:
    """The merges in order."""
    formula, (count, width) = METHODS[method].formula, points.shape
    clusters, births = singletons(points, weights), np.zeros(count, np.int64)
    edges = Edges(np.empty((count - 1, 2), np.int64), np.empty(count - 1))
    done, tiles, scratch = 0, _COLUMN_TILES_PER_CALL // (width + 8), new_scratch()
    while done < count - 1:
        # A new tree whenever half of the slots have emptied.
        tree, clusters, origins = plant(clusters, np.flatnonzero(births != _GONE))
        births, left = births[origins], len(origins)
        search = start_search(
            formula, tree, clusters, np.full(left, NOBODY), np.empty(left), births
        )
        find_neighbors(search, None, progress)
        winners, stop = np.arange(-left, left), done + left // 2
        while done < stop:
            made = _merge(search, winners, done, stop, tiles, edges, scratch)
            done += made
            progress.advance(made)
    return edges


@bare_kernel
def _merge(
    search: Search, winners: Ints, start: int, stop: int, tiles: int, edges: Edges, scratch: Floats
) -> int:
    """Make merges start..stop, or as many as that number of `tiles` allows, and count them.

    `winners` is a tournament for the lowest bound: the children of node k are 2k and 2k + 1, the
    root is 1, and the second half holds the slots.
    """
    formula, tree, _, clusters, rounding, neighbors, bounds, births = search
    for node in range(len(bounds) - 1, 0, -1):
        _play(winners, bounds, node)
    step = start
    while step < stop and tiles > 0:
        own = winners[1]
        other = neighbors[own]
        if other == NOBODY or births[other] > births[own]:
            neighbors[own], bounds[own] = NOBODY, FAR
            tiles -= improve_neighbor(search, None, own, 0, scratch)
            _replay(winners, bounds, own)
            continue
        edges.pairs[step, 0], edges.pairs[step, 1] = clusters.names[own], clusters.names[other]
        edges.heights[step] = np.sqrt(bounds[own])
        step += 1
        # The larger cluster moves less, which keeps the boxes tight.
        keep, gone = (own, other) if clusters.sizes[own] >= clusters.sizes[other] else (other, own)
        absorb(clusters, formula, keep, gone)
        note_rounding(clusters.residuals, keep, rounding)
        for column in range(tree.points.shape[1]):
            tree.points[gone, column] = np.inf
        neighbors[keep], bounds[keep], births[keep] = NOBODY, 0.0, step
        bounds[gone], births[gone] = np.inf, _GONE
        for slot in (keep, gone):
            refresh(tree, slot)
            _replay(winners, bounds, slot)
    return step - start


@subroutine
def _replay(winners: Ints, bounds: Floats, slot: int) -> None:
    node = (len(bounds) + slot) // 2
    while node:
        _play(winners, bounds, node)
        node //= 2


@subroutine
def _play(winners: Ints, bounds: Floats, node: int) -> None:
    a, b = winners[2 * node], winners[2 * node + 1]
    winners[node] = a if bounds[a] <= bounds[b] else b
