"""The choice of algorithm for a method, a metric and a size."""

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.distances import Metric, condensed
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.matrix import leaf_count
from pdcluster.core.linkage.stored import from_distances, require_matrix


def from_points(
    points: Floats, method: str, metric: Metric, weights: Floats | None = None
) -> Dendrogram:
    """The tree of (n, d) `points`; `weights` are the sizes of clusters already formed at them."""
    require_matrix(len(points), method, metric.name)
    distances = condensed(points, metric)
    return from_distances(distances, distances, method, weights)


def from_condensed(distances: Floats, method: str) -> Dendrogram:
    """The tree of ready-made distances, which are left unchanged."""
    require_matrix(leaf_count(distances), method, "ready-made")
    return from_distances(distances, np.empty(len(distances)), method)
