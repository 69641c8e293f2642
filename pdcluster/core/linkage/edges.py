"""A tree as a list of merges that name each cluster by any one of its rows."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import kernel, subroutine

# Enough merges to hide a cache miss behind.
_PREFETCH_AHEAD = 16


class Edges(NamedTuple):
    pairs: Ints  # (merges, 2)
    heights: Floats  # (merges,)

    def first(self, count: int) -> "Edges":
        return Edges(self.pairs[:count], self.heights[:count])


def no_edges() -> Edges:
    return Edges(np.empty((0, 2), np.int64), np.empty(0))


def concatenate(parts: list[Edges]) -> Edges:
    pairs, heights = zip(*parts, strict=True)
    return Edges(np.concatenate(pairs), np.concatenate(heights))


def by_height(edges: Edges) -> Edges:
    """Sorted stably, so that a cluster still forms before it merges again at the same height."""
    # Two vectorised sorts, the second to put ties in order, take a third of one stable sort's time.
    order, count = np.argsort(edges.heights), len(edges.heights)
    heights = edges.heights[order]
    offsets = count * np.cumsum(np.diff(heights, prepend=0.0) > 0)
    return Edges(edges.pairs.take(np.sort(offsets + order) - offsets, axis=0), heights)


def from_dendrogram(dendrogram: Dendrogram) -> Edges:
    """The first row of each pair goes on to name the merged cluster."""
    rows = list(range(len(dendrogram.merges) + 1))
    for node in dendrogram.merges[:, 0].tolist():
        rows.append(rows[node])
    return Edges(np.array(rows)[dendrogram.merges], dendrogram.heights)


def to_dendrogram(edges: Edges) -> Dendrogram:
    """The tree of all n - 1 edges, which are in merge order."""
    count = len(edges.pairs) + 1
    merges, sizes = np.empty((count - 1, 2), np.int64), np.ones(2 * count - 1, np.int64)
    _number(edges.pairs, np.arange(2 * count - 1), merges, sizes)
    return Dendrogram(merges, edges.heights, sizes[count:])


@subroutine
def find_root(parents: Ints, node: int) -> int:
    """Union-find with path halving (Tarjan and van Leeuwen, 1984)."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _number(
    pairs: Ints,  # (n - 1, 2)
    parents: Ints,  # (2n - 1,) at first each node itself
    merges: Ints,  # (n - 1, 2)
    sizes: Ints,  # (2n - 1,) at first 1
) -> None:
    for step in range(len(pairs)):
        ahead = min(step + _PREFETCH_AHEAD, len(pairs) - 1)
        simd.prefetch(parents, pairs[ahead, 0])
        simd.prefetch(parents, pairs[ahead, 1])
        a, b = find_root(parents, pairs[step, 0]), find_root(parents, pairs[step, 1])
        node = len(pairs) + 1 + step
        parents[a] = parents[b] = node
        merges[step, 0], merges[step, 1] = min(a, b), max(a, b)
        sizes[node] = sizes[a] + sizes[b]
