"""From the labels of a run to its result."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.kmeans.clusters import (
    FARTHEST,
    OUTLIER,
    WITHINSS,
    Clusters,
    Labels,
    place_center,
)
from pdcluster.core.kmeans.rows import Rows
from pdcluster.core.labels import appearance_order
from pdcluster.core.runtime.jit import bare_kernel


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

    def reordered(self, order: Ints) -> "Clustering":
        """With cluster `order[0]` first, and so on."""
        return self._replace(
            labels=order.argsort()[self.labels],
            centers=np.ascontiguousarray(self.centers[order]),
            sizes=self.sizes[order],
            withinss=self.withinss[order],
            farthest=self.farthest[order],
        )


def summarise(rows: Rows, clusters: Clusters, iterations: int, converged: bool) -> Clustering:
    """The result of scored clusters, still in working form: see `finish`."""
    k, labels = len(clusters.centers), clusters.labels[: len(rows.points)]
    spread, mass = clusters.spread, clusters.mass[:, None]
    _snap_to_equal_rows(rows.points, labels, clusters.centers, spread, np.ones(k, np.bool_))
    means = clusters.sums / mass - clusters.sums.sum(axis=0) / mass.sum()
    return Clustering(
        labels,  # type: ignore[arg-type]
        clusters.centers[:, : len(rows.middle)],
        clusters.sizes,
        spread[WITHINSS],
        float(spread[WITHINSS].sum() + (means * means * mass).sum()),
        iterations,
        converged,
        spread[FARTHEST],
    )


def finish(
    run: Clustering, weight_unit: float, renumber: bool, keep_labels: bool = True
) -> Clustering:
    """Widen the labels, number them by first appearance, and restore the unit of the weights."""
    k = len(run.sizes)
    order = appearance_order(run.labels, k) if renumber else np.arange(k)
    return run._replace(
        labels=run.labels if keep_labels else run.labels[:0],
        withinss=run.withinss * weight_unit,
        totss=run.totss * weight_unit,
    ).reordered(order)


@bare_kernel
def _snap_to_equal_rows(
    points: Floats, labels: Labels, centers: Floats, spread: Floats, is_flat: Bools
) -> None:
    """The mean of equal rows can miss them by a few bits, but their sum of squares must be 0."""
    for row in range(len(points)):
        own = np.uint64(labels[row])
        if is_flat[own] and spread[FARTHEST, own] > 0:
            for column in range(points.shape[1]):
                is_flat[own] &= points[row, column] == points[int(spread[OUTLIER, own]), column]
    for cluster in range(len(centers)):
        if is_flat[cluster] and spread[FARTHEST, cluster] > 0:
            place_center(points, int(spread[OUTLIER, cluster]), centers, cluster)
            spread[WITHINSS, cluster] = spread[FARTHEST, cluster] = 0.0
