"""Clusters in the slots of a k-d tree, which holds their centres as nearly as floats can."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kdtree.tree import KdTree, build
from pdcluster.core.linkage.subtrees.summaries import Subtrees, absorb
from pdcluster.core.runtime.jit import subroutine

# A column whose values differ by less than this share of them is so coarse that moving it pays.
_COARSE_RANGE = 2.0**-20
_SAMPLED_ROWS = 64


def near_zero(points: Floats) -> Floats:
    """The rows less any large offset, so that the tree's centres have bits to tell them apart.

    Subtracting within a factor of two is exact (Sterbenz, 1974), so no distance changes.
    """
    sample = points[:: len(points) // _SAMPLED_ROWS + 1]
    origin = np.zeros(points.shape[1])
    for column in np.flatnonzero(np.ptp(sample, axis=0) < _COARSE_RANGE * np.abs(sample[0])):
        first = points[0, column]
        if np.ptp(points[:, column]) < abs(first) / 2:
            origin[column] = first
    return points - origin if origin.any() else points


def plant(subtrees: Subtrees, kept: Ints) -> tuple[KdTree, Subtrees, Ints]:
    """A tree over the `kept` slots; their clusters in its order; and where each one was.

    The tree's points are the clusters' anchors.
    """
    tree = build(subtrees.anchors.take(kept, axis=0))
    origins = kept[tree.rows]
    rest = (field.take(origins, axis=0) for field in subtrees[1:])
    return tree, Subtrees._make((tree.points, *rest)), origins


@subroutine
def merge_planted(subtrees: Subtrees, formula: int, keep: int, gone: int, height: float) -> float:
    """As `absorb`, and move the anchor to the float nearest the new centre (Dekker, 1971)."""
    height = absorb(subtrees, formula, keep, gone, height)
    for column in range(subtrees.anchors.shape[1]):
        old = subtrees.anchors[keep, column]
        subtrees.anchors[keep, column] = old + subtrees.residuals[keep, column]
        subtrees.residuals[keep, column] -= subtrees.anchors[keep, column] - old
    return height
