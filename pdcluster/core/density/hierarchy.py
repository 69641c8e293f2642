"""From the spanning tree of mutual reachability to the most stable clusters.

As in the paper, all edges of one length are cut at once, save that a row leaves its anchor last.
So the result depends neither on the order of the rows nor on which minimum spanning tree was found.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.kdtree.walk import NOBODY
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.edges import Edges, by_height, concatenate, find_root, to_dendrogram
from pdcluster.core.runtime.jit import bare_kernel

_ROOT = 0
# Stabilities that agree this closely differ by rounding alone, and the parent wins a tie.
_ROOM_FOR_ROUNDING = 1 - 1e-12


class Peaks(NamedTuple):
    codes: Ints  # each row's cluster from 0, or -1 for noise
    separations: Floats  # by cluster, the mutual reachability at which it meets another


class _Candidates(NamedTuple):
    """The clusters of the condensed tree. A parent comes before its children."""

    parents: Ints
    births: Floats  # the level at which each splits from its parent
    stabilities: Floats  # its size, integrated over 1 / level


def stable_peaks(tree: Edges, cores: Floats, anchors: Ints, min_size: int) -> Peaks:
    """The clusters of the greatest total stability, in no order. All rows are never one cluster."""
    count = len(cores)
    edges = by_height(_through_anchors(tree, cores, anchors))
    dendrogram = to_dendrogram(edges)
    is_anchoring = anchors[edges.pairs[:, 0]] == edges.pairs[:, 1]

    most = 2 * (count // min_size) + 1  # the leaves are disjoint, and no parent has a single child
    candidates = _Candidates(np.zeros(most, np.int64), np.full(most, np.inf), np.zeros(most))
    large_parts, owners = np.zeros(count - 1, np.int64), np.zeros(2 * count - 1, np.int64)
    _count_large_parts(dendrogram, is_anchoring, min_size, large_parts)
    found = _condense(dendrogram, is_anchoring, min_size, large_parts, owners, candidates)

    chosen = np.arange(found)
    _choose(candidates.parents, candidates.stabilities, np.zeros(found), chosen)
    is_kept = chosen == np.arange(found)
    code_of_candidate = np.where(chosen == NOBODY, -1, (np.cumsum(is_kept) - 1)[chosen])
    return Peaks(code_of_candidate[owners[:count]], candidates.births[:found][is_kept])


def _through_anchors(tree: Edges, cores: Floats, anchors: Ints) -> Edges:
    """A spanning tree as short as `tree`, whose first edges lead from the rows to their anchors.

    Those edges form a forest, and none of a row's edges is shorter, so there always is one.
    """
    anchored = np.flatnonzero(anchors != NOBODY)
    forest = Edges(np.column_stack([anchored, anchors[anchored]]), cores[anchored])
    first, second = tree.pairs.T
    is_other = (anchors[first] != second) & (anchors[second] != first)
    others = by_height(Edges(tree.pairs[is_other], tree.heights[is_other]))
    parents = np.arange(len(cores))
    parents[anchored] = anchors[anchored]
    is_needed = np.zeros(len(others.pairs), np.bool_)
    _mark_joins(others.pairs, parents, is_needed)
    return concatenate([forest, Edges(others.pairs[is_needed], others.heights[is_needed])])


@bare_kernel
def _mark_joins(pairs: Ints, parents: Ints, is_needed: Bools) -> None:
    """Kruskal's (1956) step: an edge is needed unless earlier ones connect its ends."""
    for edge in range(len(pairs)):
        own, other = find_root(parents, pairs[edge, 0]), find_root(parents, pairs[edge, 1])
        parents[own] = other
        is_needed[edge] = own != other


@bare_kernel
def _count_large_parts(
    dendrogram: Dendrogram, is_anchoring: Bools, min_size: int, large_parts: Ints
) -> None:
    """For each merge, into how many parts of `min_size` rows it falls below its height."""
    merges, heights, sizes = dendrogram
    count = len(merges) + 1
    for merge in range(len(merges)):
        for side in range(2):
            child = merges[merge, side] - count
            if child < 0:
                continue
            if heights[child] == heights[merge] and not is_anchoring[child]:
                large_parts[merge] += large_parts[child]
            else:
                large_parts[merge] += sizes[child] >= min_size


@bare_kernel
def _condense(
    dendrogram: Dendrogram,
    is_anchoring: Bools,
    min_size: int,
    large_parts: Ints,
    owners: Ints,  # by node, the last candidate that it was part of; at first the root
    candidates: _Candidates,
) -> int:
    """Descend the tree, begin candidates where one splits into large parts, and count them."""
    merges, heights, sizes = dendrogram
    count, found = len(merges) + 1, _ROOT + 1
    for merge in range(len(merges) - 1, -1, -1):
        level = heights[merge]
        for side in range(2):
            node, owner = merges[merge, side], owners[count + merge]
            child = node - count
            if child >= 0 and heights[child] == level and not is_anchoring[child]:
                large_parts[child] = large_parts[merge]  # it is a piece of the same split
            elif child >= 0 and sizes[child] >= min_size:
                if large_parts[merge] > 1:
                    candidates.parents[found], candidates.births[found] = owner, level
                    owner = found
                    found += 1
                # Equal rows never part: their height is 0, and they are infinitely stable.
                if heights[child] < level:
                    candidates.stabilities[owner] += sizes[child] * (1 / heights[child] - 1 / level)
            owners[node] = owner
    return found


@bare_kernel
def _choose(
    parents: Ints,
    stabilities: Floats,
    best_below: Floats,  # the greatest total stability of each one's descendants; at first 0
    chosen: Ints,  # the kept candidate that each lies in, or NOBODY; at first itself
) -> None:
    """The excess of mass: keep a candidate unless its descendants together are more stable."""
    for candidate in range(len(chosen) - 1, _ROOT, -1):
        if stabilities[candidate] < _ROOM_FOR_ROUNDING * best_below[candidate]:
            chosen[candidate] = NOBODY
        best_below[parents[candidate]] += max(stabilities[candidate], best_below[candidate])
    chosen[_ROOT] = NOBODY
    for candidate in range(_ROOT + 1, len(chosen)):
        if chosen[parents[candidate]] != NOBODY:
            chosen[candidate] = chosen[parents[candidate]]
