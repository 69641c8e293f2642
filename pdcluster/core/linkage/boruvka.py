"""Single linkage as a minimum spanning tree, by Borůvka's algorithm (1926) on the k-d tree.

In each round every component takes its shortest edge to another. A row keeps its neighbour until
the two are joined, and the old distance is a lower bound after that, so most rows need no search.

Threads share each component's best distance so far, without a lock: whatever a race leaves there
is the length of a real edge, so it only changes how much is pruned. Edges are ranked by length and
then by their slots, and under a strict order the spanning tree is unique.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.space import EUCLIDEAN, HALF_SQUARES, SQUARES, Space
from pdcluster.core.jit import bare_kernel, subroutine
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
from pdcluster.core.progress import Progress

_MIXED = -1.0


class _Forest(NamedTuple):
    """A component goes by the slot of one of its rows."""

    components: Ints  # (n,)
    neighbors: Ints  # (n,) the nearest slot in another component, or NOBODY if it is unknown
    distances: Floats  # (n,) the distance to it, or a lower bound
    shortest: Floats  # (n,) by component, the length of some edge that leaves it
    sizes: Ints  # (n,) by component


def spanning_tree(space: Space, progress: Progress) -> Edges:
    """The edges in no order, under a formula that `tiles.include` knows."""
    formula = SQUARES if space.formula in (EUCLIDEAN, HALF_SQUARES) else space.formula
    tree, count = build(space.points), len(space.points)
    forest = _Forest(
        np.arange(count),
        np.full(count, NOBODY),
        np.zeros(count),
        np.full(count, FAR),
        np.ones(count, np.int64),
    )
    pairs, lengths = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    joined = 0
    while joined < count - 1:
        # The largest component has the most rows to search from, and the others will reach it.
        passive = int(forest.sizes.argmax())
        _find_neighbors(tree, formula, forest, passive, progress)
        added = _join(forest, passive, np.full(count, NOBODY), pairs[joined:], lengths[joined:])
        joined += added
        progress.advance(added)
    if space.formula == EUCLIDEAN:
        lengths = np.sqrt(lengths)
    elif space.formula == HALF_SQUARES:
        lengths /= 2
    return Edges(tree.rows[pairs], lengths)


def _find_neighbors(
    tree: KdTree, formula: int, forest: _Forest, passive: int, progress: Progress
) -> None:
    """Search from every row that might hold its component's shortest edge."""
    components, neighbors, distances, shortest, _ = forest
    labels = np.zeros(len(tree.points))
    labels[: len(components)] = components
    highest = over_nodes(tree, np.maximum, labels[: len(components)])
    lowest = over_nodes(tree, np.minimum, labels[: len(components)])
    tags = Tags(labels, np.where(highest == lowest, highest, _MIXED))
    is_open = (neighbors == NOBODY) & (distances <= shortest[components]) & (components != passive)

    def search(queries: Ints, regions: Regions) -> int:
        progress.advance(0)
        limits = np.full(len(queries), FAR)
        return _search(tree, tags, formula, forest, queries, regions, limits, new_scratch())

    search_blocks(tree, np.flatnonzero(is_open), search)


@bare_kernel
def _search(
    tree: KdTree,
    tags: Tags,
    formula: int,
    forest: _Forest,
    queries: Ints,
    regions: Regions,
    limits: Floats,  # for each query, the distance to beat
    scratch: Floats,
) -> int:
    components, neighbors, distances, shortest, _ = forest
    tiles = 0
    for turn in range(regions.number):
        root = region_root(regions, queries[0], turn)
        for index in range(len(queries)):
            query = queries[index]
            component, neighbor = components[query], neighbors[query]
            limit = limits[index]
            if shortest[component] < limit:
                limit, neighbor = shortest[component], NOBODY
            walk = Walk(root, -1, tiles)
            while distances[query] <= limit:
                reach = Reach(limit, 0.0, float(component))
                other, distance, walk = next_candidate(
                    tree, tags, formula, query, reach, walk, scratch
                )
                if other == NOBODY:
                    break
                if distance < limit or neighbor == NOBODY or other < neighbor:
                    limit, neighbor = distance, other
            limits[index], neighbors[query], tiles = limit, neighbor, walk.tiles
            if limit < shortest[component]:
                shortest[component] = limit
    for index in range(len(queries)):
        distances[queries[index]] = max(distances[queries[index]], limits[index])
    return tiles


@bare_kernel
def _join(
    forest: _Forest,
    passive: int,
    exits: Ints,  # (n,) by component, the slot where its shortest edge begins; at first NOBODY
    pairs: Ints,
    lengths: Floats,
) -> int:
    """Add each component's shortest edge, prepare the next round, and count the new edges."""
    components, neighbors, distances, shortest, sizes = forest
    for slot in range(len(components)):
        if neighbors[slot] == NOBODY or components[slot] == passive:
            continue
        rival = exits[components[slot]]
        if (
            rival == NOBODY
            or distances[slot] < distances[rival]
            or (
                distances[slot] == distances[rival]
                and _rank(slot, neighbors[slot]) < _rank(rival, neighbors[rival])
            )
        ):
            exits[components[slot]] = slot
    added = 0
    for slot in exits:
        if slot == NOBODY:
            continue
        a, b = find_root(components, slot), find_root(components, neighbors[slot])
        if a != b:
            components[max(a, b)] = min(a, b)
            sizes[min(a, b)] += sizes[max(a, b)]
            pairs[added, 0] = min(slot, neighbors[slot])
            pairs[added, 1] = max(slot, neighbors[slot])
            lengths[added] = distances[slot]
            added += 1
    for slot in range(len(components)):
        components[slot] = components[components[slot]]  # parents come before their children
        shortest[slot] = FAR
    for slot in range(len(components)):
        if neighbors[slot] == NOBODY:
            continue
        own, other = components[slot], components[neighbors[slot]]
        if own == other:
            neighbors[slot] = NOBODY
        else:
            shortest[own] = min(shortest[own], distances[slot])
            shortest[other] = min(shortest[other], distances[slot])
    return added


@subroutine
def _rank(slot: int, other: int) -> int:
    return min(slot, other) << 32 | max(slot, other)
