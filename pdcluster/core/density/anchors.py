"""The one kind of tie that is broken: a row that reaches several groups at its core distance.

Such a row is in no group below that level, and at that level it joins them all into one. A tree of
pairs, such as scikit-learn's, first gives it to whichever the order of the rows favours. Here it
goes first to its *anchor*: the nearest of its listed neighbours that are denser than itself.
"""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.density.neighbors import Neighbors
from pdcluster.core.kdtree.walk import NOBODY
from pdcluster.core.runtime.jit import bare_kernel


def anchors_of(neighbors: Neighbors) -> Ints:
    """NOBODY where there is none, or where two are as near and as dense as each other."""
    anchors = np.empty(len(neighbors.cores), np.int64)
    _choose(*neighbors, anchors)
    return anchors


@bare_kernel
def _choose(cores: Floats, others: Ints, distances: Floats, anchors: Ints) -> None:
    for row in range(len(cores)):
        # Rows at the list's greatest distance may have been left off it, so none of them counts.
        farthest = 0.0
        for distance in distances[row]:
            farthest = max(farthest, distance)
        anchor, nearest, densest = NOBODY, farthest, cores[row]
        for entry in range(others.shape[1]):
            other, distance = others[row, entry], distances[row, entry]
            if distance == farthest or distance > nearest or cores[other] >= cores[row]:
                continue
            if distance < nearest or cores[other] < densest:
                anchor, nearest, densest = other, distance, cores[other]
            elif cores[other] == densest:
                anchor = NOBODY
        anchors[row] = anchor
