"""What the algorithms that visit one row at a time share. Their arithmetic has R's bits."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pdcluster.core import simd
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.jit import subroutine
from pdcluster.core.kmeans.clusters import Clusters, Labels
from pdcluster.core.kmeans.rows import Rows, padded
from pdcluster.core.simd import LANES
from pdcluster.core.threads import checkpoint

_WORK_BETWEEN_CHECKPOINTS = 10**8


class Online(NamedTuple):
    points: Floats  # (n, d) less the origin, so that small steps of a centre are not lost
    weights: Floats
    centers: Floats  # (d, k padded) less the origin: a cluster in each vector lane
    mass: Floats
    sizes: Ints
    labels: Labels
    squares: Floats  # (k padded,) scratch space


def go_online(rows: Rows, clusters: Clusters, centers: Floats | None = None) -> Online:
    """A view of the clusters, with their means as centres unless others are given."""
    k, width = len(clusters.centers), len(rows.middle)
    relative = clusters.sums / clusters.mass[:, None] if centers is None else centers - rows.origin
    lanes = np.zeros((width, padded(k, LANES)))
    lanes[:, :k] = relative.T[:width]
    points = rows.points - rows.origin[:width] if rows.origin.any() else rows.points
    scratch = np.empty(lanes.shape[1])
    return Online(
        points, rows.weights, lanes, clusters.mass, clusters.sizes, clusters.labels, scratch
    )


def spans(rows: Rows, k: int) -> Callable[[], Iterator[tuple[int, int]]]:
    """Each call yields the ranges of rows of one pass, short enough that Ctrl-C is heard."""
    count = len(rows.points)
    size = 1 + _WORK_BETWEEN_CHECKPOINTS // ((k + 8) * (len(rows.middle) + 4))

    def one_pass() -> Iterator[tuple[int, int]]:
        for start in range(0, count, size):
            checkpoint()
            yield start, min(start + size, count)

    return one_pass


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
