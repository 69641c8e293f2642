"""Clusters in the slots of a k-d tree, which holds their centres as nearly as floats can."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kdtree.tree import KdTree, build
from pdcluster.core.linkage.edges import Edges
from pdcluster.core.linkage.subtrees.summaries import Subtrees, absorb, singletons
from pdcluster.core.runtime.jit import bare_kernel, subroutine


def plant(subtrees: Subtrees, kept: Ints) -> tuple[KdTree, Subtrees, Ints]:
    """A tree over the `kept` slots; their clusters in its order; and where each one was.

    The tree's points are the clusters' anchors.
    """
    tree = build(subtrees.anchors.take(kept, axis=0))
    origins = kept[tree.rows]
    rest = (field.take(origins, axis=0) for field in subtrees[1:])
    return tree, Subtrees._make((tree.points, *rest)), origins


def after_merges(
    points: Floats, weights: Floats, formula: int, merges: Edges
) -> tuple[Subtrees, Ints]:
    """The clusters that these merges make of the rows, and the slot that each row ends up in."""
    if not len(merges.pairs):
        return singletons(points, weights), np.arange(len(points))
    subtrees = singletons(points.copy(), weights)  # merging moves the anchors
    return subtrees, apply_merges(subtrees, formula, merges)


def apply_merges(subtrees: Subtrees, formula: int, merges: Edges) -> Ints:
    """Make the merges, and give the slot that each cluster ends up in."""
    destinations = np.arange(len(subtrees.sizes))
    _apply(subtrees, formula, merges, destinations)
    return destinations


@bare_kernel
def _apply(subtrees: Subtrees, formula: int, merges: Edges, destinations: Ints) -> None:
    pairs, heights = merges
    for step in range(len(pairs)):
        keep, gone = pairs[step, 0], pairs[step, 1]
        heights[step] = merge_planted(subtrees, formula, keep, gone, heights[step])
    for step in range(len(pairs) - 1, -1, -1):
        destinations[pairs[step, 1]] = destinations[pairs[step, 0]]


@subroutine
def merge_planted(subtrees: Subtrees, formula: int, keep: int, gone: int, height: float) -> float:
    """As `absorb`, and move the anchor to the float nearest the new centre (Dekker, 1971)."""
    height = absorb(subtrees, formula, keep, gone, height)
    for column in range(subtrees.anchors.shape[1]):
        old = subtrees.anchors[keep, column]
        subtrees.anchors[keep, column] = old + subtrees.residuals[keep, column]
        subtrees.residuals[keep, column] -= subtrees.anchors[keep, column] - old
    return height
