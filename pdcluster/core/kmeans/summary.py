"""From the labels of a run to its result."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.kmeans.clusters import (
    FARTHEST,
    OUTLIER,
    WITHINSS,
    Assignments,
    WorkingClusters,
)
from pdcluster.core.kmeans.rows import Places, Points, WorkingRows
from pdcluster.core.labels import appearance_order
from pdcluster.core.runtime.jit import light_kernel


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
    masses: Floats | None = None  # (k,) of rows in blocks, which have no labels to sum them by

    def reordered(self, order: Ints) -> "Clustering":
        """With cluster `order[0]` first, and so on."""
        return self._replace(
            labels=order.argsort()[self.labels],
            centers=np.ascontiguousarray(self.centers[order]),
            sizes=self.sizes[order],
            withinss=self.withinss[order],
            farthest=self.farthest[order],
            masses=None if self.masses is None else self.masses[order],
        )


def summarise(
    rows: WorkingRows, clusters: WorkingClusters, iterations: int, converged: bool
) -> Clustering:
    """The result of scored clusters, still in working form: see `finish`."""
    k, labels = len(clusters.centers), clusters.labels[: len(rows.places)]
    spread, mass = clusters.spread, clusters.mass[:, None]
    _snap_to_equal_rows(
        rows.points, rows.places, labels, clusters.centers, spread, np.ones(k, np.bool_)
    )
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
    run: Clustering,
    weight_unit: float,
    places: Places | None,
    *,
    renumber: bool,
    keep_labels: bool = True,
) -> Clustering:
    """Widen the labels, number them by first appearance, and restore the unit of the weights.

    `places` says which row each label belongs to, if they are not in the rows' own order.
    """
    k, labels = len(run.sizes), run.labels
    if places is not None:
        labels = np.empty_like(labels)
        labels[places] = run.labels
    order = appearance_order(labels, k) if renumber else np.arange(k)
    return run._replace(
        labels=labels if keep_labels else labels[:0],
        withinss=run.withinss * weight_unit,
        totss=run.totss * weight_unit,
    ).reordered(order)


@light_kernel
def _snap_to_equal_rows(
    points: Points,
    places: Places,
    labels: Assignments,
    centers: Floats,
    spread: Floats,
    is_flat: Bools,
) -> None:
    """The mean of equal rows can miss them by a few bits, but their sum of squares must be 0."""
    for row in range(len(places)):
        own = np.uint64(labels[row])
        if is_flat[own] and spread[FARTHEST, own] > 0:
            outlier = int(spread[OUTLIER, own])
            for column in range(points.shape[1]):
                is_flat[own] &= points[places[row], column] == points[outlier, column]
    for cluster in range(len(centers)):
        if is_flat[cluster] and spread[FARTHEST, cluster] > 0:
            for column in range(points.shape[1]):
                centers[cluster, column] = points[int(spread[OUTLIER, cluster]), column]
            spread[WITHINSS, cluster] = spread[FARTHEST, cluster] = 0.0
