"""From distances to the dissimilarities that a method starts with, and on to its tree."""

import math

import numpy as np

from pdcluster.core import memory
from pdcluster.core.arrays import Floats
from pdcluster.core.distances import ROWS_WITH_R_TIES, Metric, condensed, row_origins
from pdcluster.core.distances.matrix import condensed_bytes
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.matrix import agglomerate, bookkeeping_bytes, leaf_count
from pdcluster.core.linkage.methods import METHODS, WARD
from pdcluster.core.linkage.spanning import single_linkage
from pdcluster.core.threads import run_blocks

_BLOCK = 1 << 19
_ROWS_FOR_SPANNING_TREE = 300


def require_matrix(count: int, method: str, metric_name: str) -> None:
    """Refuse a tree whose working matrix would not fit."""
    memory.require(
        condensed_bytes(count) + bookkeeping_bytes(count),
        f"The matrix for {method} linkage on the {metric_name} distances of {count:,} rows",
        "On a frame, these need no matrix: single, complete, average, ward.D2, centroid.D2 and "
        "median.D2 with the Euclidean metric, and single with any metric. Or pass precluster=2000 "
        "for an approximate tree on that many k-means centres.",
    )


def by_matrix(points: Floats, method: str, metric: Metric, weights: Floats | None) -> Dendrogram:
    """The tree of (n, d) `points` by way of all their distances."""
    require_matrix(len(points), method, metric.name)
    return from_distances(condensed(points, metric), method, weights, overwrite=True)


def from_distances(
    distances: Floats, method: str, weights: Floats | None = None, overwrite: bool = False
) -> Dendrogram:
    """The tree of condensed `distances`, which serve as working space if `overwrite` allows."""
    count = leaf_count(distances)
    if method == "single" and count >= _ROWS_FOR_SPANNING_TREE:
        # Without ties there is only one tree, so it is R's.
        tree = single_linkage(distances, allow_ties=count > ROWS_WITH_R_TIES)
        if tree is not None:
            return tree
    if not overwrite:
        require_matrix(count, method, "ready-made")
    workspace = distances if overwrite else np.empty(len(distances))
    formula, on_squares = METHODS[method]
    # The first row shows the scale of the rest. A power of two changes no other bit.
    magnitude = math.frexp(distances[: count - 1].max())[1] if on_squares else 0
    unit = 2.0 ** (magnitude - 1) if abs(magnitude) > 100 else 1.0

    def load(start: int, stop: int) -> None:
        block = distances[start:stop] if unit == 1 else distances[start:stop] / unit
        if on_squares:
            with np.errstate(over="ignore"):  # refused if it reaches a height
                np.square(block, out=workspace[start:stop])
        else:
            workspace[start:stop] = block

    if on_squares or not overwrite:
        run_blocks(load, len(distances), _BLOCK)
    if formula == WARD and weights is not None:
        for row, origin in enumerate(row_origins(count)):
            own, others = weights[row], weights[row + 1 :]
            workspace[origin + row + 1 : origin + count] *= 2 * own * others / (own + others)
    merges, heights, sizes = agglomerate(workspace, method, weights)
    return Dendrogram(merges, heights * unit, sizes)
