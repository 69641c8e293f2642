"""The two ways to ask for a tree: from rows, and from ready-made distances."""

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.distances import Metric
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.matrix import ROWS_WITH_R_TIES, leaf_count
from pdcluster.core.linkage.stored import by_matrix, from_distances, require_matrix


def from_points(
    points: Floats, method: str, metric: Metric, weights: Floats | None = None
) -> Dendrogram:
    """The tree of (n, d) `points`; `weights` are the sizes of clusters already formed at them."""
    if len(points) <= ROWS_WITH_R_TIES:
        return by_matrix(points, method, metric, weights)
    from pdcluster.core.linkage.large import large_tree  # small trees need not load all that

    return large_tree(points, method, metric, weights)


def from_condensed(distances: Floats, method: str) -> Dendrogram:
    """The tree of ready-made distances, which are left unchanged."""
    require_matrix(leaf_count(distances), method, "ready-made")
    return from_distances(distances, np.empty(len(distances)), method)
