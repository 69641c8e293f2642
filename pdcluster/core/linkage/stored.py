"""From distances to the dissimilarities that a method starts with, and on to its tree."""

import math

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.matrix import condensed, condensed_bytes, fill_condensed, row_origins
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.space import space_for
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.matrix import agglomerate, bookkeeping_bytes, leaf_count
from pdcluster.core.linkage.methods import METHODS, WARD
from pdcluster.core.linkage.ordering import crowded_first, reordered, restored
from pdcluster.core.linkage.spanning import single_linkage
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.core.ties import ROWS_WITH_R_TIES

_BLOCK = 1 << 19
_ROWS_FOR_SPANNING_TREE = 300
_NARROW = 48


def require_matrix(count: int, method: str, metric_name: str) -> None:
    """Refuse a tree whose working matrix would not fit."""
    instead = (
        "On a frame, these need no matrix: single, complete, average, ward.D2, centroid.D2 and "
        "median.D2 with the Euclidean metric, and single with any metric. Or pass precluster=2000 "
        "for an approximate tree on that many k-means centres."
    )
    memory.require(
        condensed_bytes(count) + bookkeeping_bytes(count),
        f"The matrix for {method} linkage on the {metric_name} distances of {count:,} rows",
        instead if count > ROWS_WITH_R_TIES else "Allow more memory, or use fewer rows.",
    )


def require_optional_matrix(count: int, method: str) -> None:
    """Refuse a matrix that only saves time. Choosing by free memory could change the tree."""
    memory.require(
        condensed_bytes(count) + bookkeeping_bytes(count),
        f"The matrix of {count:,} clusters within {method} linkage",
        "Set pdcluster.config(max_memory=...) to what is free, and it will use less.",
    )


def by_matrix(points: Floats, method: str, metric: Metric, weights: Floats | None) -> Dendrogram:
    """The tree of (n, d) `points` by way of all their distances."""
    count, width = points.shape
    require_matrix(count, method, metric.name)
    distances = condensed(points, metric)
    if tree := _as_spanning_tree(distances, method):
        return tree
    # There is no room to reorder the matrix, so its distances must be cheap to compute again.
    if count <= ROWS_WITH_R_TIES or width > _NARROW or metric.name == "minkowski":
        return _agglomerate(distances, method, weights)
    order = crowded_first(distances)
    fill_condensed(space_for(points[order], metric), distances)
    weights = None if weights is None else weights[order]
    return restored(_agglomerate(distances, method, weights), order)


def from_distances(distances: Floats, method: str) -> Dendrogram:
    """The tree of condensed `distances`, which are left unchanged."""
    if tree := _as_spanning_tree(distances, method):
        return tree
    count = leaf_count(distances)
    require_matrix(count, method, "ready-made")
    if count <= ROWS_WITH_R_TIES:
        return _agglomerate(distances.copy(), method, None)
    order = crowded_first(distances)
    return restored(_agglomerate(reordered(distances, order), method, None), order)


def _as_spanning_tree(distances: Floats, method: str) -> Dendrogram | None:
    if method != "single" or (count := leaf_count(distances)) < _ROWS_FOR_SPANNING_TREE:
        return None
    # Without ties there is only one tree, so it is R's.
    return single_linkage(distances, allow_ties=count > ROWS_WITH_R_TIES)


def _agglomerate(distances: Floats, method: str, weights: Floats | None) -> Dendrogram:
    """Turn `distances`, in place, into what the method's formula applies to, and merge."""
    formula, on_squares = METHODS[method]
    count = leaf_count(distances)
    unit = _square(distances, count) if on_squares else 1.0
    if formula == WARD and weights is not None:
        for row, origin in enumerate(row_origins(count)):
            own, others = weights[row], weights[row + 1 :]
            distances[origin + row + 1 : origin + count] *= 2 * own * others / (own + others)
    tree = agglomerate(distances, method, weights)
    return tree if unit == 1 else tree._replace(heights=tree.heights * unit)


def _square(distances: Floats, count: int) -> float:
    """Square in place, in a unit that keeps the squares in range, and return that unit."""
    # The first row shows the scale of the rest. A power of two changes no other bit.
    magnitude = math.frexp(distances[: count - 1].max())[1]
    # Shrinking by no more than is needed keeps the squares of the short distances from vanishing.
    unit = 2.0 ** (magnitude if magnitude < -100 else max(magnitude - 460, 0))

    def square(start: int, stop: int) -> None:
        block = distances[start:stop]
        with np.errstate(over="ignore"):  # refused if it reaches a height
            np.square(block if unit == 1 else block / unit, out=block)

    run_blocks(square, len(distances), _BLOCK)
    return unit
