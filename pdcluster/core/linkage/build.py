"""The two ways to ask for a tree: from rows, and from ready-made distances."""

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.space import prepared_bytes, space_for
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.matrix.stored import by_matrix, from_distances, require_matrix
from pdcluster.core.ties import ROWS_WITH_R_TIES


def from_points(
    points: Floats, method: str, metric: Metric, weights: Floats | None = None
) -> Dendrogram:
    """The tree of (n, d) `points`; `weights` are the sizes of clusters already formed at them."""
    if len(points) <= ROWS_WITH_R_TIES:
        require_matrix(len(points), method, metric.name, prepared_bytes(points, metric))
        return by_matrix(space_for(points, metric), method, weights)
    from pdcluster.core.linkage.large import large_tree  # small trees need not load all that

    return large_tree(points, method, metric, weights)


def from_condensed(distances: Floats, method: str, weights: Floats | None = None) -> Dendrogram:
    """The tree of ready-made distances, which are left unchanged."""
    return from_distances(distances, method, weights)
