"""Telling in advance whether a k-d tree would spare a search most of the rows."""

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kdtree.tree import LEAF, KdTree, build, leaf_boxes

# With so few columns a tree prunes on any data. With more, a search may read much of it.
MOST_COLUMNS_THAT_PRUNE = 11
# Real data with more columns than this hardly ever lies flat enough to be worth a trial.
_MOST_COLUMNS_TO_TRY = 64
# A scan of all pairs in 16-bit integers costs as much as reading this share of the leaves.
_MOST_LEAVES_READ = 0.04
# Enough to tell that share from twice or half of it.
_TRIALS = 32
# The nearest row in so many of the nearest leaves is about as near as the nearest of all.
_LEAVES_TO_MEASURE = 8


def prunes_well(points: Floats) -> bool:
    """Whether a search for a row's nearest neighbour would skip nearly all leaves."""
    count, width = points.shape
    if width <= MOST_COLUMNS_THAT_PRUNE:
        return True
    if width > _MOST_COLUMNS_TO_TRY:
        return False
    tree = build(points)
    lows, highs = leaf_boxes(tree)
    slots = range(0, count, count // _TRIALS + 1)
    reached = sum(_leaves_in_reach(tree, lows, highs, slot) for slot in slots)
    return reached <= _MOST_LEAVES_READ * len(lows) * len(slots)


def _leaves_in_reach(tree: KdTree, lows: Floats, highs: Floats, slot: int) -> int:
    """How many leaves have a box that is no farther from a slot than its nearest neighbour."""
    point = tree.points[slot]
    to_boxes = np.square(point - point.clip(lows, highs)).sum(axis=1)
    nearest_leaves = np.argsort(to_boxes, kind="stable")[:_LEAVES_TO_MEASURE]
    nearby = tree.points.reshape(len(lows), LEAF, -1)[nearest_leaves]
    to_rows = np.square(nearby - point).sum(axis=2)
    radius = to_rows[to_rows > 0].min(initial=np.inf)
    return int(np.count_nonzero(to_boxes <= radius))
