"""The working state of one k-means run, and its bookkeeping.

The arrays may have room for more clusters than are in use, so functions take the number, `k`.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats, Ints, aligned_empty
from pdcluster.core.kmeans.rows import (
    TILE,
    Rows,
    Singles,
    distance,
    load_row,
    padded,
    weight_of,
)
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine, when_compiled
from pdcluster.core.runtime.simd import LANES

Labels: TypeAlias = NDArray[np.int32]

SLOTS = 8  # the filter's arrays hold a multiple of this many centres
WITHINSS, FARTHEST, OUTLIER = range(3)


class Clusters(NamedTuple):
    centers: Floats  # (k, d padded with zeros)
    sums: Floats  # as centers: the members' weighted sum about `rows.origin`
    mass: Floats  # (k,) the members' weight
    sizes: Ints  # (k,)
    spread: Floats  # (3, k) from `measure`: WITHINSS, FARTHEST and the row at that distance
    coarse: Singles  # (k padded, d + 4) the centres as the filter reads them
    costs: Singles  # (k padded * TILE,) the filter's scratch space
    labels: Labels  # (n padded,)
    proposals: Labels  # (n padded,) where the last scan would put each row
    flags: NDArray[np.uint32]  # (tiles,) a bit for each row whose proposal is not its label
    notes: Singles  # (n padded,) in the tiles' units: squared distances, or the scan's margins


def allocate(rows: Rows, capacity: int) -> Clusters:
    tile_count, width, _ = rows.tiles.shape
    slots = padded(capacity, SLOTS)
    return Clusters(
        np.zeros((capacity, len(rows.origin))),
        np.empty((capacity, len(rows.origin))),
        np.empty(capacity),
        np.empty(capacity, np.int64),
        np.empty((3, capacity)),
        np.zeros((slots, width + 4), np.float32),
        aligned_empty(slots * TILE, np.float32),
        np.zeros(tile_count * TILE, np.int32),
        np.empty(tile_count * TILE, np.int32),
        np.empty(tile_count, np.uint32),
        np.zeros(tile_count * TILE, np.float32),
    )


def starting_at(rows: Rows, centers: Floats) -> Clusters:
    clusters = allocate(rows, len(centers))
    clusters.centers[:, : centers.shape[1]] = centers
    return clusters


@subroutine
def add_row(rows: Rows, clusters: Clusters, row: int, cluster: int, sign: int) -> None:
    """Count a row into a cluster (`sign` 1) or out of it (-1)."""
    weight, width = sign * weight_of(rows.weights, row), len(rows.origin)
    clusters.sizes[np.uint64(cluster)] += sign
    clusters.mass[np.uint64(cluster)] += weight
    for start in range(0, width, LANES):
        share = (load_row(rows.points, row, start) - simd.load(rows.origin, start)) * simd.splat(
            weight
        )
        place = cluster * width + start
        simd.store(clusters.sums, place, simd.load(clusters.sums, place) + share)


@bare_kernel
def recount(rows: Rows, clusters: Clusters, k: int) -> bool:
    """Sum the clusters afresh from the labels, in row order. True if none is empty."""
    for cluster in range(k):
        clusters.sizes[cluster], clusters.mass[cluster] = 0, 0.0
        for start in range(0, len(rows.origin), LANES):
            simd.store(clusters.sums, cluster * len(rows.origin) + start, simd.splat(0.0))
    filled = 0
    for row in range(len(rows.points)):
        own = clusters.labels[row]
        filled += clusters.sizes[np.uint64(own)] == 0
        add_row(rows, clusters, row, own, 1)
    return filled == k


@bare_kernel
def move_centers(centers: Floats, sums: Floats, mass: Floats, origin: Floats, k: int) -> Any:
    """Put the centres at their members' means, and return their summed squared shift."""
    shift = simd.splat(0.0)
    for cluster in range(k):
        for start in range(0, len(origin), LANES):
            place = cluster * len(origin) + start
            mean = simd.load(origin, start) + simd.load(sums, place) / simd.splat(mass[cluster])
            step = mean - simd.load(centers, place)
            shift += step * step
            simd.store(centers, place, mean)
    return simd.total(shift)


@subroutine
def center(rows: Rows, clusters: Clusters, k: int) -> Any:
    return move_centers(clusters.centers, clusters.sums, clusters.mass, rows.origin, k)


@bare_kernel
def measure(rows: Rows, clusters: Clusters, k: int) -> float:
    """The sum of squares about the centres. Fills `spread`, and `notes` with each row's square."""
    spread, total = clusters.spread, 0.0
    for cluster in range(k):
        spread[WITHINSS, cluster] = spread[FARTHEST, cluster] = spread[OUTLIER, cluster] = 0.0
    for row in range(len(rows.points)):
        own = clusters.labels[row]
        square = distance(rows.points, row, clusters.centers, own)
        clusters.notes[row] = square * rows.scale**2
        weighted = square * weight_of(rows.weights, row)
        spread[WITHINSS, np.uint64(own)] += weighted
        total += weighted
        if square > spread[FARTHEST, np.uint64(own)]:
            spread[FARTHEST, own], spread[OUTLIER, own] = square, row
    for row in range(len(rows.points), len(clusters.notes)):
        clusters.notes[row] = 0.0
    return total


@subroutine
def score(rows: Rows, clusters: Clusters) -> float:
    """Work out everything afresh from the labels, and return the sum of squares."""
    k = len(clusters.centers)
    recount(rows, clusters, k)
    center(rows, clusters, k)
    return measure(rows, clusters, k)


@subroutine
def place_center(points: Floats, row: int, centers: Floats, cluster: int) -> None:
    width = points.shape[1]
    simd.copy(centers, cluster * centers.shape[1], points, row * width, width)


def copy(target: NDArray[Any], to: int, source: NDArray[Any], start: int, count: int) -> None:
    target.ravel()[to : to + count] = source.ravel()[start : start + count]


def _copy_when_compiled(target: Any, to: int, source: Any, start: int, count: int) -> None:
    simd.copy(target, to, source, start, count)


when_compiled(copy, _copy_when_compiled)
