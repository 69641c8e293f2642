"""The minimum spanning tree of wide rows, by Borůvka's algorithm (1926) on shortlists.

A scan lists each row's nearest rows in other components. An edge that is on no list is at least as
long as the floors of both its rows. So a component's shortest listed edge is its shortest of all if
no row of it has a lower floor. Rounds go on while any component knows its shortest edge, which
right after a scan they all do.
"""

from itertools import compress

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage.criterion import CLOSEST_ROWS
from pdcluster.core.linkage.edges import Edges, find_root
from pdcluster.core.linkage.wide.forest import unmerged
from pdcluster.core.linkage.wide.shortlists import VACANT, Shortlists, scan
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress

# Enough to join all but well separated groups in one scan; every entry is measured in float64.
LIST_LENGTH = 8


def spanning_edges(
    points: Floats,
    progress: Progress,
    cores: Floats | None = None,
    nearest: Shortlists | None = None,
) -> Edges:
    """The edges in no order, with their squared Euclidean lengths. `cores` are squares too.

    Exact lists of every row's `nearest`, whatever the cores, save the first scan.
    """
    count = len(points)
    forest = unmerged(points, np.ones(count), CLOSEST_ROWS)
    edges = Edges(np.empty((count - 1, 2), np.int64), np.empty(count - 1))
    cores = np.zeros(count) if cores is None else cores
    floors = cores.copy() if nearest is None else np.maximum(cores, nearest.floors[:count])
    scans = [] if nearest is None else [(nearest, np.arange(count))]
    components, found = np.arange(count), 0
    while found < count - 1:
        exits, lengths = np.full((count, 2), VACANT), np.full(count, np.inf)
        has_exits = [_find_exits(*each, cores, components, exits, lengths) for each in scans]
        scans = list(compress(scans, has_exits))
        is_certain = lengths < np.inf
        is_certain[components[floors < lengths[components]]] = False
        if is_certain.any():
            before = found
            found = _join(exits[is_certain], lengths[is_certain], components, edges, found)
            progress.advance(found - before)
            continue
        # Only rows with a floor below some component's exit can have a shorter one between them.
        is_scanned = floors < lengths[components].max()
        # With its rows side by side, the scan can skip the pairs within a component.
        rows = np.flatnonzero(is_scanned)
        rows = rows[np.argsort(components[rows], kind="stable")]
        lists = scan(forest, rows, components[rows], LIST_LENGTH, True, progress, cores)
        scans.append((lists, rows))
        lowest_left_out = floors[~is_scanned].min(initial=np.inf)
        floors[rows] = np.clip(lists.floors[: len(rows)], floors[rows], lowest_left_out)
    return edges


@bare_kernel
def _find_exits(
    lists: Shortlists,
    rows: Ints,  # by position in the lists
    cores: Floats,  # by row
    components: Ints,  # by row
    exits: Ints,  # (n, 2) by component, the rows of its shortest listed edge
    lengths: Floats,  # (n,) by component; at first infinite
) -> bool:
    """Say whether any of the listed edges still joins two components."""
    has_exits = False
    for position, row in enumerate(rows):
        for entry in range(lists.others.shape[1]):
            if lists.others[position, entry] == VACANT:
                continue
            other = rows[lists.others[position, entry]]
            if components[row] == components[other]:
                continue
            has_exits = True
            length = max(lists.bounds[position, entry], cores[row], cores[other])
            for component in (components[row], components[other]):
                if length < lengths[component]:
                    exits[component, 0], exits[component, 1] = row, other
                    lengths[component] = length
    return has_exits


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
