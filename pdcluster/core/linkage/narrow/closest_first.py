"""Linkage that goes by centres, in linear memory, the closest pair first.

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
from pdcluster.core.linkage.criterion import Criterion
from pdcluster.core.linkage.edges import Edges, concatenate
from pdcluster.core.linkage.methods import AVERAGE, WARD
from pdcluster.core.linkage.narrow.neighbors import (
    Search,
    find_neighbors,
    improve_neighbor,
    note_rounding,
    start_search,
)
from pdcluster.core.linkage.narrow.planting import after_merges, merge_planted, plant
from pdcluster.core.linkage.subtrees.summaries import Subtrees, subset
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES

# Tiles times their columns: about a tenth of a second, after which Ctrl-C is heard.
_WORK_PER_CALL = 30_000_000
_GONE = 2**62  # a birth later than any


class _Queue(NamedTuple):
    winners: Ints  # (2m,) a tournament for the lowest bound: node k plays 2k against 2k + 1
    searched: Ints  # (m,) the number of merges made when each neighbour was found
    scratch: Floats


def merge_rows_closest_first(
    points: Floats, weights: Floats, made: Edges, criterion: Criterion, progress: Progress
) -> Edges:
    """All merges in order, of which the first are already `made`."""
    subtrees, destinations = after_merges(points, weights, criterion.formula, made)
    if len(made.pairs):
        subtrees = subset(subtrees, np.unique(destinations))
    return concatenate([made, merge_closest_first(subtrees, criterion, progress)])


def merge_closest_first(subtrees: Subtrees, criterion: Criterion, progress: Progress) -> Edges:
    """The merges in order."""
    count, width = subtrees.residuals.shape
    edges = Edges(np.empty((count - 1, 2), np.int64), np.empty(count - 1))
    births, done = np.zeros(count, np.int64), 0
    tiles = _WORK_PER_CALL // (width + LANES)
    while done < count - 1:
        # A new tree whenever half of the slots have emptied.
        tree, subtrees, origins = plant(subtrees, np.flatnonzero(births != _GONE))
        births, left = births[origins], len(origins)
        neighbors, bounds = np.full(left, NOBODY), np.empty(left)
        search = start_search(criterion, tree, subtrees, neighbors, bounds, births)
        find_neighbors(search, None, progress)
        if criterion.formula == AVERAGE:
            search.tags.nodes[:] = 0.0  # a union may be less spread out than a part of it
        queue = _Queue(np.arange(-left, left), np.full(left, done), new_scratch())
        stop = done + left // 2
        while done < stop:
            made = _merge(search, queue, done, stop, tiles, edges)
            done += made
            progress.advance(made)
    return edges


@bare_kernel
def _merge(search: Search, queue: _Queue, start: int, stop: int, tiles: int, edges: Edges) -> int:
    """Make merges start..stop, or as many as that number of `tiles` allows, and count them."""
    neighbors, bounds, sizes = search.neighbors, search.bounds, search.subtrees.sizes
    for node in range(len(bounds) - 1, 0, -1):
        _play(queue.winners, bounds, node)
    step = start
    while step < stop and tiles > 0:
        own = queue.winners[1]
        other = neighbors[own]
        if other == NOBODY or search.births[other] > queue.searched[own]:
            neighbors[own], bounds[own], queue.searched[own] = NOBODY, FAR, step
            tiles -= improve_neighbor(search, None, None, own, 0, queue.scratch)
            _replay(queue.winners, bounds, own)
            continue
        # The larger cluster moves less, which keeps the boxes tight.
        keep, gone = (own, other) if sizes[own] >= sizes[other] else (other, own)
        edges.pairs[step, 0] = search.subtrees.names[keep]
        edges.pairs[step, 1] = search.subtrees.names[gone]
        edges.heights[step] = _unite(search, keep, gone, bounds[own], step + 1)
        step += 1
        for slot in (keep, gone):
            refresh(search.tree, slot)
            _replay(queue.winners, bounds, slot)
    return step - start


@subroutine
def _unite(search: Search, keep: int, gone: int, height: float, birth: int) -> float:
    """Merge two clusters, so that the union searches next. Gives the height to record."""
    subtrees, formula = search.subtrees, search.criterion.formula
    height = merge_planted(subtrees, formula, keep, gone, height)
    note_rounding(subtrees.residuals, keep, search.rounding)
    if formula == WARD:
        search.tags.slots[keep] = 1 / subtrees.sizes[keep]  # it falls, so the nodes' tags hold
    elif formula == AVERAGE:
        search.tags.slots[keep] = -subtrees.spreads[keep]
    for column in range(subtrees.anchors.shape[1]):
        subtrees.anchors[gone, column] = np.inf
    search.neighbors[keep], search.bounds[keep], search.births[keep] = NOBODY, 0.0, birth
    search.bounds[gone], search.births[gone] = np.inf, _GONE
    return height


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
