"""All the merges that shortlists can prove, by the chain of nearest neighbours (Murtagh, 1983).

The chain steps from a cluster to its nearest until two are each other's, and merges those. Under a
reducible method that is a true merge, whenever it is made. A listed cluster is the nearest for
certain if its height, measured in float64, is not above the list's floor. Where none is, the chain
is stuck, and its clusters wait for the next scan.

Lance and Williams' update carries the lower bounds through the merges, with the floor standing in
for any cluster that is off a list. Compare Loewenstein, Portugaly, Fromer and Linial (2008),
Bioinformatics 24.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.linkage.edges import Edges
from pdcluster.core.linkage.methods import updated
from pdcluster.core.linkage.wide.forest import Forest, height_between, join
from pdcluster.core.linkage.wide.shortlists import VACANT, Shortlists, offer
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress

_NO_PARENT = -1
# Some hundredths of a second, after which Ctrl-C is heard.
_CHAINS_PER_CALL = 1024


class _Nodes(NamedTuple):
    """The m clusters that were scanned, and then a node for each merge. Lists name nodes."""

    parents: Ints  # (2m,) or _NO_PARENT
    siblings: Ints  # (2m,)
    heights: Floats  # (2m,) of the merges
    sizes: Floats  # (2m,)
    homes: Ints  # (2m,) the position whose list and slot a node has
    tenants: Ints  # (m,) by position, the latest node that was at home there
    slots: Ints  # (m,) by position


class _Notes(NamedTuple):
    """Bounds by node, for one list at a time. A note holds while it bears the latest stamp."""

    bounds: Floats  # (2m,)
    stamps: Ints  # (2m,)
    latest: Ints  # (1,)
    spare_others: Ints  # (2 length,) room for two lists
    spare_bounds: Floats


class _Chain(NamedTuple):
    positions: Ints  # (m,) a stack
    links: Floats  # (m,) the height of each with the one before
    is_visited: Bools  # (m,) by position: on the chain, or left behind by one that got stuck


def merge_along_chains(
    forest: Forest, slots: Ints, lists: Shortlists, most_pairs: int, progress: Progress
) -> tuple[Edges, Floats]:
    """Make the merges. Gives them, and by position a bound below which a cluster will not merge.

    No height is measured that takes over `most_pairs` pairs of rows.
    """
    count, length = lists.others.shape
    nodes = _Nodes(
        parents=np.full(2 * count, _NO_PARENT),
        siblings=np.zeros(2 * count, np.int64),
        heights=np.zeros(2 * count),
        sizes=np.append(forest.subtrees.sizes[slots], np.zeros(count)),
        homes=np.arange(2 * count),
        tenants=np.arange(count),
        slots=slots,
    )
    notes = _Notes(
        bounds=np.zeros(2 * count),
        stamps=np.zeros(2 * count, np.int64),
        latest=np.zeros(1, np.int64),
        spare_others=np.zeros(2 * length, np.int64),
        spare_bounds=np.zeros(2 * length),
    )
    chain = _Chain(np.zeros(count, np.int64), np.zeros(count), np.zeros(count, np.bool_))
    edges, done = Edges(np.empty((count - 1, 2), np.int64), np.empty(count - 1)), 0
    for start in range(0, count, _CHAINS_PER_CALL):
        stop, before = min(start + _CHAINS_PER_CALL, count), done
        done = _follow(forest, lists, nodes, notes, chain, most_pairs, start, stop, edges, done)
        progress.advance(done - before)
    return edges.first(done), np.minimum(lists.bounds.min(axis=1), lists.floors[:count])


@bare_kernel
def _follow(
    forest: Forest,
    lists: Shortlists,
    nodes: _Nodes,
    notes: _Notes,
    chain: _Chain,
    most_pairs: int,
    start: int,
    stop: int,
    edges: Edges,
    done: int,
) -> int:
    """Start chains at the positions start..stop, and give the number of merges made so far."""
    formula, (positions, links, is_visited) = forest.criterion.formula, chain
    depth = 0
    while start < stop:
        if depth == 0:
            if is_visited[start]:
                start += 1
                continue
            positions[0], links[0], is_visited[start] = start, np.inf, True
            depth = 1
        top, link = positions[depth - 1], links[depth - 1]
        _catch_up(formula, lists, nodes, notes, top)
        if depth > 1:
            _raise_bound(lists, top, nodes.tenants[positions[depth - 2]], link)
        nearest, height = _nearest_below(forest, lists, nodes, top, link, most_pairs)
        if not height <= lists.floors[top]:
            depth = 0
        elif nearest != VACANT:
            if is_visited[nearest]:
                depth = 0
            else:
                positions[depth], links[depth], is_visited[nearest] = nearest, height, True
                depth += 1
        elif depth == 1:  # no other cluster is left
            depth = 0
        else:
            keep = positions[depth - 2]
            _catch_up(formula, lists, nodes, notes, keep)
            _merge_lists(formula, lists, nodes, notes, keep, top, link)
            _add_node(nodes, keep, top, link, len(positions) + done)
            edges.pairs[done, 0], edges.pairs[done, 1] = nodes.slots[keep], nodes.slots[top]
            edges.heights[done] = join(forest, nodes.slots[keep], nodes.slots[top], link)
            is_visited[keep] = False
            done += 1
            depth -= 2
    return done


@subroutine
def _raise_bound(lists: Shortlists, own: int, node: int, height: float) -> None:
    """Let a list know a height that was measured from the other side."""
    for entry in range(lists.others.shape[1]):
        if lists.others[own, entry] == node:
            lists.bounds[own, entry] = height


@subroutine
def _nearest_below(
    forest: Forest, lists: Shortlists, nodes: _Nodes, own: int, height: float, most_pairs: int
) -> tuple[int, float]:
    """The position of the nearest listed cluster below `height`, and its height.

    Gives VACANT and `height` if there is none, and NaN for a height if it costs too much to know.
    """
    others, bounds, slot = lists.others[own], lists.bounds[own], nodes.slots[own]
    nearest = VACANT
    while True:
        lowest = 0
        for entry in range(1, len(bounds)):
            if bounds[entry] < bounds[lowest]:
                lowest = entry
        if bounds[lowest] >= height or bounds[lowest] > lists.floors[own]:
            return nearest, height
        position = nodes.homes[others[lowest]]
        other_slot = nodes.slots[position]
        if forest.row_counts[slot] * forest.row_counts[other_slot] > most_pairs:
            return VACANT, np.nan
        bounds[lowest] = height_between(forest, slot, other_slot)
        if bounds[lowest] < height:
            nearest, height = position, bounds[lowest]


@subroutine
def _catch_up(formula: int, lists: Shortlists, nodes: _Nodes, notes: _Notes, own: int) -> None:
    """Replace each listed node by the cluster that holds it, unless that is up at the floor."""
    others, bounds, floor = lists.others[own], lists.bounds[own], lists.floors[own]
    size, kept = nodes.sizes[nodes.tenants[own]], 0
    notes.latest[0] += 1
    for entry in range(len(others)):
        node, bound = others[entry], bounds[entry]
        # A node's bound is right once the last of its listed parts has passed through.
        while node != VACANT:
            parent, sibling = nodes.parents[node], nodes.siblings[node]
            if parent == _NO_PARENT and notes.stamps[node] != notes.latest[0]:
                others[kept] = node
                kept += 1
            notes.bounds[node], notes.stamps[node] = bound, notes.latest[0]
            if parent == _NO_PARENT:
                break
            p, q = nodes.sizes[node], nodes.sizes[sibling]
            to_sibling = _noted(notes, sibling, floor)
            bound = updated(formula, bound, to_sibling, nodes.heights[parent], p, q, size)
            node = parent if bound < _noted(notes, parent, floor) else VACANT
    for entry in range(len(others)):
        if entry < kept:
            bounds[entry] = notes.bounds[others[entry]]
        else:
            others[entry], bounds[entry] = VACANT, np.inf


@subroutine
def _noted(notes: _Notes, node: int, otherwise: float) -> float:
    return float(notes.bounds[node]) if notes.stamps[node] == notes.latest[0] else otherwise


@subroutine
def _merge_lists(
    formula: int,
    lists: Shortlists,
    nodes: _Nodes,
    notes: _Notes,
    keep: int,
    gone: int,
    height: float,
) -> None:
    """Make the list at `keep` that of the union. Its catching up must be the last thing noted."""
    kept_node, gone_node = nodes.tenants[keep], nodes.tenants[gone]
    p, q = nodes.sizes[kept_node], nodes.sizes[gone_node]
    length, count = lists.others.shape[1], 0
    for entry in range(2 * length):
        home = gone if entry < length else keep
        node = lists.others[home, entry % length]
        if node in (VACANT, kept_node, gone_node):
            continue
        if home == keep and notes.stamps[node] != notes.latest[0]:  # it was on both lists
            continue
        a = _noted(notes, node, lists.floors[keep])
        b = lists.bounds[gone, entry] if home == gone else lists.floors[gone]
        notes.stamps[node] = 0
        notes.spare_others[count] = node
        notes.spare_bounds[count] = updated(formula, a, b, height, p, q, nodes.sizes[node])
        count += 1
    # Ward's update grows with the size of the third cluster, so the floor takes that to be 0.
    floor = updated(formula, lists.floors[keep], lists.floors[gone], height, p, q, 0.0)
    lists.floors[keep] = floor
    for entry in range(length):
        lists.others[keep, entry], lists.bounds[keep, entry] = VACANT, floor
    for entry in range(count):
        offer(lists, keep, notes.spare_others[entry], notes.spare_bounds[entry])


@subroutine
def _add_node(nodes: _Nodes, keep: int, gone: int, height: float, union: int) -> None:
    a, b = nodes.tenants[keep], nodes.tenants[gone]
    nodes.parents[a] = nodes.parents[b] = union
    nodes.siblings[a], nodes.siblings[b] = b, a
    nodes.heights[union] = height
    nodes.sizes[union] = nodes.sizes[a] + nodes.sizes[b]
    nodes.homes[union] = keep
    nodes.tenants[keep] = union
