"""What the algorithms that visit one row at a time share. Their arithmetic has R's bits."""

from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints, ceil_div
from pdcluster.core.kmeans.clusters import LEAST_MASS_LEFT, Assignments, WorkingClusters
from pdcluster.core.kmeans.rows import Points, WorkingRows
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, kernel, subroutine
from pdcluster.core.runtime.simd import LANES

_WORK_BETWEEN_TICKS = 10**8  # products of a column and a cluster: some 20 ms


class Online(NamedTuple):
    points: Points  # (n, d) less the origin, so that small steps of a centre are not lost
    weights: Floats
    centers: Floats  # (d, k padded) less the origin: a cluster in each vector lane
    earlier: Floats  # as centers
    mass: Floats
    sizes: Ints
    labels: Assignments
    squares: Floats  # (k padded,) scratch space


@kernel
def go_online(rows: WorkingRows, clusters: WorkingClusters) -> Online:
    """A view of the clusters, still with the centres that they were assigned to.

    The rows must be all of `points`, in their own order.
    """
    count, width = rows.points.shape
    k = len(clusters.centers)
    centers = np.zeros((width, ceil_div(k, LANES) * LANES))
    has_origin = False
    for column in range(width):
        has_origin |= rows.origin[column] != 0
        for cluster in range(k):
            centers[column, cluster] = clusters.centers[cluster, column] - rows.origin[column]
    points = rows.points
    if has_origin:
        points = np.empty((count, width), rows.points.dtype)
        for row in range(count):
            for column in range(width):
                points[row, column] = rows.points[row, column] - rows.origin[column]
    earlier, squares = np.zeros(centers.shape), np.empty(centers.shape[1])
    mass, sizes, labels = clusters.mass, clusters.sizes, clusters.labels
    return Online(points, rows.weights, centers, earlier, mass, sizes, labels, squares)


@bare_kernel
def start_at_means(online: Online, sums: Floats) -> None:
    for column in range(len(online.centers)):
        for cluster in range(len(online.mass)):
            mean = sums[cluster, column] / online.mass[cluster]
            online.centers[column, cluster] = online.earlier[column, cluster] = mean


@bare_kernel
def shift_since_last_call(online: Online) -> Any:
    shift = simd.splat(0.0)
    for start in range(0, online.centers.size, LANES):
        now = simd.load(online.centers, start)
        step = now - simd.load(online.earlier, start)
        shift += step * step
        simd.store(online.earlier, start, now)
    return simd.total(shift)


@subroutine
def rows_between_ticks(online: Online) -> int:
    return 1 + _WORK_BETWEEN_TICKS // (len(online.squares) * (len(online.centers) + 4))  # 4: upkeep


@subroutine
def can_leave(online: Online, cluster: int, weight: float) -> Any:
    """Not the last row, nor one so heavy that the rest would be lost to rounding."""
    mass = online.mass[cluster]
    return online.sizes[cluster] > 1 and mass - weight > LEAST_MASS_LEFT * mass


@subroutine
def squares_to_all(online: Online, row: int) -> None:
    """Fill `squares` with a row's squared distances, each summed in column order."""
    width, stride = online.centers.shape
    for start in range(0, stride, LANES):
        squares = simd.splat(0.0)
        for column in range(width):
            value = simd.splat(np.float64(online.points[np.uint64(row), np.uint64(column)]))
            gaps = value - simd.load(online.centers, column * stride + start)
            squares += gaps * gaps
        simd.store(online.squares, start, squares)
