"""From the labels of a run to its result."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.jit import bare_kernel
from pdcluster.core.kmeans.clusters import (
    FARTHEST,
    OUTLIER,
    WITHINSS,
    Clusters,
    Labels,
    center,
    measure,
    recount,
)
from pdcluster.core.kmeans.rows import Rows


class Clustering(NamedTuple):
    """A k-means result. Centres and sums of squares are weighted if the rows are."""

    labels: Ints  # (n,) from 0
    centers: Floats  # (k, d)
    sizes: Ints  # (k,) in rows
    withinss: Floats  # (k,)
    totss: float
    iterations: int
    converged: bool
    farthest: Floats  # (k,) the largest squared distance of a member to its centre


def summarise(
    rows: Rows, clusters: Clusters, iterations: int, converged: bool, renumber: bool
) -> Clustering:
    """The result, with sums in the unit of `rows.weights` and with labels still in int32."""
    k, width = len(clusters.centers), len(rows.middle)
    if renumber:
        clusters.sizes[:] = -1
        _renumber(clusters.labels[: len(rows.points)], clusters.sizes)
    recount(rows, clusters, k)
    center(rows, clusters, k)
    measure(rows, clusters, k)
    spread, centers = clusters.spread, clusters.centers[:, :width]
    # The mean of equal rows can miss them by a few bits; their sum of squares must be 0.
    noise = 1e-20 * np.einsum("ij,ij->i", centers - rows.origin[:width], centers)
    suspects = (spread[FARTHEST] > 0) & (spread[FARTHEST] < np.abs(noise))
    for cluster in suspects.nonzero()[0]:
        outlier = rows.points[int(spread[OUTLIER, cluster])]
        if (rows.points[clusters.labels[: len(rows.points)] == cluster] == outlier).all():
            centers[cluster], spread[:, cluster] = outlier, 0.0
    means = clusters.sums / clusters.mass[:, None]
    means -= clusters.sums.sum(axis=0) / clusters.mass.sum()
    between = np.einsum("i,ij,ij->", clusters.mass, means, means)
    return Clustering(
        clusters.labels[: len(rows.points)],  # type: ignore[arg-type]
        centers.copy(),
        clusters.sizes,
        spread[WITHINSS],
        float(spread[WITHINSS].sum() + between),
        iterations,
        converged,
        spread[FARTHEST],
    )


@bare_kernel
def _renumber(labels: Labels, numbers: Ints) -> None:
    """Number the labels by first appearance, in place. `numbers` (k,) starts at -1."""
    seen = 0
    for row in range(len(labels)):
        old = np.uint64(labels[row])
        if numbers[old] < 0:
            numbers[old] = seen
            seen += 1
        labels[row] = numbers[old]
