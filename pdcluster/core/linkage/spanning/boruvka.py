"""Single linkage as a minimum spanning tree, by Borůvka's algorithm (1926) on the k-d tree.

In each round every component takes its shortest edge to another. A row keeps its neighbour until
the two are joined, and the old distance is a lower bound after that, so most rows need no search.

Threads share each component's best distance so far, without a lock: whatever a race leaves there
is the length of a real edge, so it only changes how much is pruned. Edges are ranked by length and
then by their slots, and under a strict order the spanning tree is unique.

Core distances make ties too common to rank. The tree is then any one of the minimum spanning trees,
which all join the same rows at each height.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kdtree.tree import KdTree, build, over_nodes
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
from pdcluster.core.linkage.edges import Edges, find_root
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress

_MIXED = -1.0  # the tag of a node that holds several components
# A search covers this many times the volume that the round needs, so that it serves the next too.
_EXCESS_VOLUME = 4.0


class _Components(NamedTuple):
    """A component goes by the lowest of its slots."""

    components: Ints  # (n,)
    labels: Floats  # (slots,) the same as floats, for the tree's tags
    neighbors: Ints  # (n,) the nearest slot in another component, or NOBODY if it is unknown
    distances: Floats  # (n,) the distance to it, or a lower bound
    shortest: Floats  # (n,) by component, the length of some edge that leaves it
    sizes: Ints  # (n,) by component
    exits: Ints  # (n,) by component, where its shortest edge begins; NOBODY between rounds


def spanning_edges(points: Floats, formula: int, progress: Progress) -> Edges:
    """The edges in no order. `formula` is SQUARES, MANHATTAN or MAXIMUM."""
    tree = build(points)
    pairs, lengths = edges_between_slots(tree, formula, progress)
    return Edges(tree.rows[pairs], lengths)


def edges_between_slots(
    tree: KdTree,
    formula: int,
    progress: Progress,
    cores: Floats | None = None,
    known: Ints | None = None,  # for each slot, another at just its core distance, or NOBODY
) -> Edges:
    """As `spanning_edges`, for a tree that exists already. Everything goes by slot."""
    count = len(tree.rows)
    state = _Components(
        components=np.arange(count),
        labels=np.arange(len(tree.points), dtype=np.float64),
        neighbors=np.full(count, NOBODY) if known is None else known.copy(),
        distances=np.zeros(count) if cores is None else cores.copy(),
        shortest=np.full(count, FAR),
        sizes=np.ones(count, np.int64),
        exits=np.full(count, NOBODY),
    )
    pairs, lengths = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    waiting, joined = np.arange(count), 0
    waiting_count = int(np.count_nonzero(state.neighbors == NOBODY))
    waiting[:waiting_count] = np.flatnonzero(state.neighbors == NOBODY)
    while joined < count - 1:
        _find_neighbors(tree, formula, cores, state, waiting[:waiting_count], progress)
        added = _join(state, pairs[joined:], lengths[joined:])
        waiting_count = _start_round(state, waiting)
        joined += added
        progress.advance(added)
    return Edges(pairs, lengths)


def _find_neighbors(
    tree: KdTree,
    formula: int,
    cores: Floats | None,
    state: _Components,
    queries: Ints,
    progress: Progress,
) -> None:
    labels = state.labels[: len(state.components)]
    highest, lowest = over_nodes(tree, np.maximum, labels), over_nodes(tree, np.minimum, labels)
    tags = Tags(state.labels, np.where(highest == lowest, highest, _MIXED))

    def search(block: Ints, regions: Regions) -> int:
        progress.advance(0)
        limits = np.full(len(block), FAR)
        return _search(tree, tags, formula, cores, state, block, regions, limits, new_scratch())

    search_blocks(tree, queries, search)


@bare_kernel
def _search(
    tree: KdTree,
    tags: Tags,
    formula: int,
    cores: Floats | None,
    state: _Components,
    queries: Ints,
    regions: Regions,
    limits: Floats,  # for each query, the distance to beat
    scratch: Floats,
) -> int:
    """Find each query's neighbour, or a lower bound above its component's shortest edge."""
    components, _, neighbors, distances, shortest, _, _ = state
    excess, tiles = _EXCESS_VOLUME ** (2 / tree.points.shape[1]), 0
    for turn in range(regions.number):
        root = region_root(regions, queries[0], turn)
        for index, query in enumerate(queries):
            component = components[query]
            neighbor, limit = neighbors[query], limits[index]
            to_beat = shortest[component]
            if distances[query] > to_beat:
                limit, neighbor = 0.0, NOBODY
            elif limit > excess * to_beat:
                limit, neighbor = excess * to_beat, NOBODY
            walk = Walk(root, -1, tiles)
            while True:
                reach = Reach(limit, 0.0, float(component))
                if cores is not None and neighbor != NOBODY:  # a tie would be no better
                    reach = Reach(np.nextafter(limit, -np.inf), 0.0, float(component))
                if distances[query] > reach.base:
                    break
                other, distance, walk = next_candidate(
                    tree, tags, formula, query, reach, walk, scratch
                )
                if other == NOBODY:
                    break
                if cores is not None:
                    distance = max(distance, cores[query], cores[other])
                    if distance > reach.base:
                        continue
                if distance < limit or neighbor == NOBODY or other < neighbor:
                    limit, neighbor = distance, other
            limits[index], neighbors[query] = limit, neighbor
            tiles = walk.tiles
            if neighbor != NOBODY and limit < shortest[component]:
                shortest[component] = limit
    for index, query in enumerate(queries):
        distances[query] = max(distances[query], limits[index])
    return tiles


@bare_kernel
def _join(state: _Components, pairs: Ints, lengths: Floats) -> int:
    """Add the shortest edge of each component that has searched, and count the new edges."""
    components, _, neighbors, distances, shortest, sizes, exits = state
    for slot, component in enumerate(components):
        if (neighbors[slot] == NOBODY) | (distances[slot] > shortest[component]):
            continue
        if exits[component] == NOBODY or _has_shorter_edge(state, slot, exits[component]):
            exits[component] = slot
    added = 0
    for component, slot in enumerate(exits):
        if slot == NOBODY:
            continue
        exits[component] = NOBODY
        a, b = find_root(components, slot), find_root(components, neighbors[slot])
        if a != b:
            components[max(a, b)] = min(a, b)
            sizes[min(a, b)] += sizes[max(a, b)]
            pairs[added, 0], pairs[added, 1] = slot, neighbors[slot]
            lengths[added] = distances[slot]
            added += 1
    return added


@subroutine
def _has_shorter_edge(state: _Components, slot: int, rival: int) -> bool:
    if state.distances[slot] != state.distances[rival]:
        return bool(state.distances[slot] < state.distances[rival])
    return _rank(slot, state.neighbors[slot]) < _rank(rival, state.neighbors[rival])


@subroutine
def _rank(slot: int, other: int) -> int:
    """Orders the edges of one length by their two slots."""
    return min(slot, other) << 32 | max(slot, other)


@bare_kernel
def _start_round(state: _Components, waiting: Ints) -> int:
    """List in `waiting` the rows that might hold their component's shortest edge; count them."""
    components, labels, neighbors, distances, shortest, sizes, _ = state
    largest = 0
    for slot in range(len(components)):
        components[slot] = components[components[slot]]  # parents come first
        labels[slot] = components[slot]
        shortest[slot] = FAR
        if sizes[slot] > sizes[largest]:
            largest = slot
    for slot, own in enumerate(components):
        if neighbors[slot] == NOBODY:
            continue
        other = components[neighbors[slot]]
        if own == other:
            neighbors[slot] = NOBODY
        else:
            shortest[own] = min(shortest[own], distances[slot])
            shortest[other] = min(shortest[other], distances[slot])
    # The largest component sits the round out: it has the most rows, and the others will reach it.
    shortest[largest] = -1.0
    count = 0
    for slot, own in enumerate(components):
        waiting[count] = slot
        count += (neighbors[slot] == NOBODY) & (distances[slot] <= shortest[own])
    return count
