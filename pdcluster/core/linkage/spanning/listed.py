"""The minimum spanning tree of wide rows, by Borůvka's algorithm (1926) on shortlists.

A scan lists each row's nearest rows in other components. A component's shortest listed edge is its
shortest of all if no row of it has a lower floor. Rounds go on while any component knows its
shortest edge, which right after a scan they all do.
"""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage.criterion import CLOSEST_ROWS
from pdcluster.core.linkage.edges import Edges, find_root
from pdcluster.core.linkage.wide.forest import unmerged
from pdcluster.core.linkage.wide.shortlists import VACANT, Shortlists, scan
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress

# Enough to join all but well separated groups in one scan; every entry is measured in float64.
_LIST_LENGTH = 8


def spanning_edges(points: Floats, progress: Progress, cores: Floats | None = None) -> Edges:
    """The edges in no order, with their squared Euclidean lengths. `cores` are squares too."""
    count = len(points)
    forest = unmerged(points, np.ones(count), CLOSEST_ROWS)
    edges = Edges(np.empty((count - 1, 2), np.int64), np.empty(count - 1))
    components, found = np.arange(count), 0
    while found < count - 1:
        # With its rows side by side, the scan can skip the pairs within a component.
        rows = np.argsort(components, kind="stable")
        lists = scan(forest, rows, components[rows], _LIST_LENGTH, True, progress, cores)
        while found < count - 1:
            exits, lengths = np.full((count, 2), VACANT), np.full(count, np.inf)
            floors = np.full(count, np.inf)
            _find_exits(lists, rows, components, exits, lengths, floors)
            certain = np.flatnonzero((lengths <= floors) & (lengths < np.inf))
            if not len(certain):
                break
            before = found
            found = _join(exits[certain], lengths[certain], components, edges, found)
            progress.advance(found - before)
    return edges


@bare_kernel
def _find_exits(
    lists: Shortlists,
    rows: Ints,  # by position in the lists
    components: Ints,  # by row
    exits: Ints,  # (n, 2) by component, the rows of its shortest listed edge
    lengths: Floats,  # (n,) by component; at first infinite
    floors: Floats,  # (n,) by component, the lowest of its rows'; at first infinite
) -> None:
    for position in range(len(rows)):
        own = components[rows[position]]
        floors[own] = min(floors[own], lists.floors[position])
        for entry in range(lists.others.shape[1]):
            other, length = lists.others[position, entry], lists.bounds[position, entry]
            if length < lengths[own] and components[rows[other]] != own:
                exits[own, 0], exits[own, 1] = rows[position], rows[other]
                lengths[own] = length


@bare_kernel
def _join(exits: Ints, lengths: Floats, components: Ints, edges: Edges, found: int) -> int:
    """Add these edges, unless a tie has closed a cycle, and count the edges so far."""
    for index in range(len(exits)):
        own, other = find_root(components, exits[index, 0]), find_root(components, exits[index, 1])
        if own != other:
            components[own] = other
            edges.pairs[found, 0], edges.pairs[found, 1] = exits[index, 0], exits[index, 1]
            edges.heights[found] = lengths[index]
            found += 1
    for row in range(len(components)):
        components[row] = find_root(components, row)
    return found
