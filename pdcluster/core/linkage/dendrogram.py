"""A finished tree, and what is read from it."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime.jit import light_kernel


class Dendrogram(NamedTuple):
    """The merges of n leaves in order. Leaves are nodes 0..n-1, and merge i makes node n + i."""

    merges: Ints  # (n - 1, 2), the smaller node first
    heights: Floats  # (n - 1,)
    sizes: Ints  # (n - 1,) leaves under each merge


def cut(dendrogram: Dendrogram, k: int) -> Ints:
    """Each leaf's group once the last k - 1 merges are undone, from 0 by first appearance."""
    count = len(dendrogram.merges) + 1
    labels = np.empty(count, np.int64)
    _label(dendrogram.merges, count - k, np.arange(2 * count - k), np.full(2 * count, -1), labels)
    return labels


def leaf_order(dendrogram: Dendrogram) -> Ints:
    """The leaves from left to right, with the smaller node of each merge on the left, as in R."""
    count = len(dendrogram.merges) + 1
    order = np.zeros(count, np.int64)
    _place(dendrogram.merges, dendrogram.sizes, np.zeros(count - 1, np.int64), order)
    return order


@light_kernel
def _label(
    merges: Ints,
    kept: int,
    tops: Ints,  # (n + kept,) each node's highest ancestor; at first the node itself
    numbers: Ints,  # the label of each top; at first -1
    labels: Ints,  # (n,)
) -> None:
    count = len(labels)
    for step in range(kept - 1, -1, -1):
        tops[merges[step, 0]] = tops[merges[step, 1]] = tops[count + step]
    seen = 0
    for leaf in range(count):
        if numbers[tops[leaf]] < 0:
            numbers[tops[leaf]] = seen
            seen += 1
        labels[leaf] = numbers[tops[leaf]]


@light_kernel
def _place(
    merges: Ints,
    sizes: Ints,
    starts: Ints,  # (n - 1,) the position of each merge's leftmost leaf; at first 0
    order: Ints,  # (n,)
) -> None:
    count = len(order)
    for step in range(count - 2, -1, -1):
        position = starts[step]
        for side in range(2):
            node = merges[step, side]
            if node < count:
                order[position] = node
                position += 1
            else:
                starts[node - count] = position
                position += sizes[node - count]
