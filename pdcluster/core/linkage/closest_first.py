"""Linkage between centres (centroid, median, Ward) in linear memory, the closest pair first.

A merged centroid may come nearer to a third, so the merges are made one at a time. Each cluster
remembers its nearest; once that one has merged, the old height is a lower bound, and the search
waits until the bound is the lowest of all (Müllner, 2011, arXiv:1109.2378). Only the younger of two
clusters has to know of the other, so a hub that keeps growing outdates few neighbours.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kdtree.tree import refresh
from pdcluster.core.kdtree.walk import FAR, NOBODY, new_scratch
from pdcluster.core.linkage.clusters import Clusters, absorb, plant
from pdcluster.core.linkage.edges import Edges
from pdcluster.core.linkage.methods import WARD
from pdcluster.core.linkage.neighbors import (
    Search,
    find_neighbors,
    improve_neighbor,
    note_rounding,
    start_search,
)
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress

_COLUMN_TILES_PER_CALL = 30_000_000
_GONE = 2**62  # a birth later than any


class _Queue(NamedTuple):
    winners: Ints  # (2m,) a tournament for the lowest bound: node k plays 2k against 2k + 1
    searched: Ints  # (m,) the number of merges made when each neighbour was found
    scratch: Floats


def merge_closest_first(clusters: Clusters, formula: int, progress: Progress) -> Edges:
    """The merges in order."""
    count, width = clusters.residuals.shape
    edges = Edges(np.empty((count - 1, 2), np.int64), np.empty(count - 1))
    births, done = np.zeros(count, np.int64), 0
    while done < count - 1:
        # A new tree whenever half of the slots have emptied.
        tree, clusters, origins = plant(clusters, np.flatnonzero(births != _GONE))
        births, left = births[origins], len(origins)
        neighbors, bounds = np.full(left, NOBODY), np.empty(left)
        search = start_search(formula, tree, clusters, neighbors, bounds, births)
        find_neighbors(search, None, progress)
        queue = _Queue(np.arange(-left, left), np.full(left, done), new_scratch())
        stop = done + left // 2
        while done < stop:
            made = _merge(search, queue, done, stop, _COLUMN_TILES_PER_CALL // (width + 8), edges)
            done += made
            progress.advance(made)
    return edges


@bare_kernel
def _merge(search: Search, queue: _Queue, start: int, stop: int, tiles: int, edges: Edges) -> int:
    """Make merges start..stop, or as many as that number of `tiles` allows, and count them."""
    formula, tree, tags, clusters, rounding, neighbors, bounds, births = search
    winners, searched, scratch = queue
    for node in range(len(bounds) - 1, 0, -1):
        _play(winners, bounds, node)
    step = start
    while step < stop and tiles > 0:
        own = winners[1]
        other = neighbors[own]
        if other == NOBODY or births[other] > searched[own]:
            neighbors[own], bounds[own], searched[own] = NOBODY, FAR, step
            tiles -= improve_neighbor(search, None, own, 0, scratch)
            _replay(winners, bounds, own)
            continue
        # The larger cluster moves less, which keeps the boxes tight.
        keep, gone = (own, other) if clusters.sizes[own] >= clusters.sizes[other] else (other, own)
        edges.pairs[step, 0], edges.pairs[step, 1] = clusters.names[keep], clusters.names[gone]
        edges.heights[step] = absorb(clusters, formula, keep, gone, np.sqrt(bounds[own]))
        step += 1
        note_rounding(clusters.residuals, keep, rounding)
        if formula == WARD:
            tags.slots[keep] = 1 / clusters.sizes[keep]  # it falls, so the nodes' tags still hold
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
