"""What the algorithms that visit one row at a time share. Their arithmetic has R's bits."""

from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.clusters import Clusters, Labels
from pdcluster.core.kmeans.rows import Rows
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, kernel, subroutine
from pdcluster.core.runtime.simd import LANES

_WORK_BETWEEN_TICKS = 10**8


class Online(NamedTuple):
    points: Floats  # (n, d) less the origin, so that small steps of a centre are not lost
    weights: Floats
    centers: Floats  # (d, k padded) less the origin: a cluster in each vector lane
    earlier: Floats  # as centers
    mass: Floats
    sizes: Ints
    labels: Labels
    squares: Floats  # (k padded,) scratch space


@kernel
def go_online(rows: Rows, clusters: Clusters) -> Online:
    """A view of the clusters, still with the centres that they were assigned to."""
    (count, width), k = rows.points.shape, len(clusters.centers)
    centers, has_origin = np.zeros((width, -(-k // LANES) * LANES)), False
    for column in range(width):
        has_origin |= rows.origin[column] != 0
        for cluster in range(k):
            centers[column, cluster] = clusters.centers[cluster, column] - rows.origin[column]
    points = rows.points
    if has_origin:
        points = np.empty((count, width))
        for row in range(count):
            for column in range(width):
                points[row, column] = rows.points[row, column] - rows.origin[column]
    earlier, squares = np.zeros(centers.shape), np.empty(centers.shape[1])
    mass, sizes, labels = clusters.mass, clusters.sizes, clusters.labels
    return Online(points, rows.weights, centers, earlier, mass, sizes, labels, squares)


@bare_kernel
def start_at_means(state: Online, sums: Floats) -> None:
    for column in range(len(state.centers)):
        for cluster in range(len(state.mass)):
            mean = sums[cluster, column] / state.mass[cluster]
            state.centers[column, cluster] = state.earlier[column, cluster] = mean


@bare_kernel
def shift_since_last_call(state: Online) -> Any:
    shift = simd.splat(0.0)
    for start in range(0, state.centers.size, LANES):
        now = simd.load(state.centers, start)
        step = now - simd.load(state.earlier, start)
        shift += step * step
        simd.store(state.earlier, start, now)
    return simd.total(shift)


@subroutine
def rows_between_ticks(state: Online) -> int:
    return 1 + _WORK_BETWEEN_TICKS // (len(state.squares) * (len(state.centers) + 4))


@subroutine
def can_leave(state: Online, cluster: int, weight: float) -> Any:
    """Not the last row, nor one so heavy that the rest would be lost to rounding."""
    mass = state.mass[cluster]
    return state.sizes[cluster] > 1 and mass - weight > 1e-9 * mass


@subroutine
def squares_to_all(state: Online, row: int) -> None:
    """Fill `squares` with a row's squared distances, each summed in column order."""
    width, stride = state.centers.shape
    for start in range(0, stride, LANES):
        squares = simd.splat(0.0)
        for column in range(width):
            value = simd.broadcast(state.points, row * width + column)
            gaps = value - simd.load(state.centers, column * stride + start)
            squares += gaps * gaps
        simd.store(state.squares, start, squares)
