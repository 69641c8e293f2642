"""The working state of one k-means run, and its bookkeeping.

The arrays may have room for more clusters than are in use, so functions take the number, `k`.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats, Ints, aligned_empty, ceil_div
from pdcluster.core.kmeans.pacing import is_small
from pdcluster.core.kmeans.rows import (
    TILE,
    ZERO,
    Points,
    Singles,
    WorkingRows,
    distance,
    fetch_row,
    load_row,
    padded,
    place_of,
    rows_ahead,
    rows_per_block,
    weight_of,
)
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine, when_compiled
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_blocks

Assignments: TypeAlias = NDArray[np.int32]

SLOTS = 8  # the filter's arrays hold a multiple of this many centres: the candidates of a seeding
EXTRA_COLUMNS = 4  # of `coarse`: see `tiles`
WITHINSS, FARTHEST, OUTLIER = range(3)
# If less than this share of a cluster's mass would stay, the rest is lost to rounding.
LEAST_MASS_LEFT = 1e-9

_MOST_PARTIAL_SUMS = 16  # enough for the cores that memory can feed
_ROWS_PER_PARTIAL_SUM = 16  # for each cluster, so that partial sums are small beside their rows


class WorkingClusters(NamedTuple):
    centers: Floats  # (k, d padded with zeros)
    sums: Floats  # as centers: the members' weighted sum about `rows.origin`
    mass: Floats  # (k,) the members' weight
    sizes: Ints  # (k,)
    spread: Floats  # (3, k) from `measure`: WITHINSS, FARTHEST and the place of that row
    coarse: Singles  # (k padded, d + EXTRA_COLUMNS) the centres as the filter reads them
    costs: Singles  # (k padded * TILE,) the filter's scratch space
    labels: Assignments  # (n padded,)
    proposals: Assignments  # (n padded,) where the last scan would put each row
    flags: NDArray[np.uint32]  # (tiles,) a bit for each row whose proposal is not its label
    notes: Singles  # (n padded,) scaled: squared distances from `measure`, or a scan's margins


def allocate(rows: WorkingRows, capacity: int) -> WorkingClusters:
    tile_count = ceil_div(len(rows.places), TILE)
    slots = padded(capacity, SLOTS)
    return WorkingClusters(
        centers=np.zeros((capacity, len(rows.origin))),
        sums=np.empty((capacity, len(rows.origin))),
        mass=np.empty(capacity),
        sizes=np.empty(capacity, np.int64),
        spread=np.empty((3, capacity)),
        coarse=np.zeros((slots, len(rows.middle) + EXTRA_COLUMNS), np.float32),
        costs=aligned_empty(slots * TILE, np.float32),
        labels=np.zeros(tile_count * TILE, np.int32),
        proposals=np.empty(tile_count * TILE, np.int32),
        flags=np.empty(tile_count, np.uint32),
        notes=np.zeros(tile_count * TILE, np.float32),
    )


def starting_at(rows: WorkingRows, centers: Points) -> WorkingClusters:
    clusters = allocate(rows, len(centers))
    clusters.centers[:, : centers.shape[1]] = centers
    return clusters


@subroutine
def add_row(
    rows: WorkingRows, clusters: WorkingClusters, row: int, cluster: int, sign: int
) -> None:
    """Count a row into a cluster (`sign` 1) or out of it (-1)."""
    weight = sign * weight_of(rows.weights, row)
    place, width = place_of(rows, row), len(rows.origin)
    clusters.sizes[np.uint64(cluster)] += sign
    clusters.mass[np.uint64(cluster)] += weight
    for start in range(0, width, LANES):
        values = load_row(rows.points, place, start) - simd.load(rows.origin, start)
        at = cluster * width + start
        simd.store(clusters.sums, at, simd.load(clusters.sums, at) + values * simd.splat(weight))


def _rows_per_part(rows: WorkingRows, k: int) -> int:
    """The rows in each partial sum. The thread count has no say, so it cannot change a bit."""
    count = len(rows.places)
    least = max(rows_per_block(len(rows.origin)), _ROWS_PER_PARTIAL_SUM * k)
    parts = min(max(count // least, 1), _MOST_PARTIAL_SUMS)
    return ceil_div(count, parts)


def recount(rows: WorkingRows, clusters: WorkingClusters, k: int) -> bool:
    """Sum the clusters afresh from the labels. True if none is empty."""
    if is_small(rows, 1):
        return _recount_serially(rows, clusters, k)

    def sum_part(start: int, stop: int) -> WorkingClusters:
        part = clusters
        if start > 0:
            sums = np.empty((k, len(rows.origin)))
            part = clusters._replace(sums=sums, mass=np.empty(k), sizes=np.empty(k, np.int64))
        _sum_rows(rows, part, k, start, stop)
        return part

    for part in run_blocks(sum_part, len(rows.places), _rows_per_part(rows, k))[1:]:
        clusters.sums[:k] += part.sums
        clusters.mass[:k] += part.mass
        clusters.sizes[:k] += part.sizes
    return bool(clusters.sizes[:k].all())


def _recount_serially(rows: WorkingRows, clusters: WorkingClusters, k: int) -> bool:
    return _sum_rows(rows, clusters, k, ZERO, len(rows.places))


when_compiled(recount, _recount_serially)


@bare_kernel
def _sum_rows(rows: WorkingRows, clusters: WorkingClusters, k: int, start: int, stop: int) -> bool:
    width = len(rows.origin)
    for cluster in range(k):
        clusters.sizes[cluster] = 0
        clusters.mass[cluster] = 0.0
    for at in range(0, k * width, LANES):
        simd.store(clusters.sums, at, simd.splat(0.0))
    ahead = rows_ahead(rows)
    for row in range(start, stop):
        fetch_row(rows, row + ahead)
        add_row(rows, clusters, row, clusters.labels[np.uint64(row)], 1)
    filled = 0
    for cluster in range(k):
        filled += clusters.sizes[cluster] > 0
    return filled == k


@bare_kernel
def move_centers(centers: Floats, sums: Floats, mass: Floats, origin: Floats, k: int) -> Any:
    """Put the centres at their members' means, and return their summed squared shift."""
    shift = simd.splat(0.0)
    for cluster in range(k):
        for start in range(0, len(origin), LANES):
            at = cluster * len(origin) + start
            mean = simd.load(origin, start) + simd.load(sums, at) / simd.splat(mass[cluster])
            step = mean - simd.load(centers, at)
            shift += step * step
            simd.store(centers, at, mean)
    return simd.total(shift)


@subroutine
def recenter(rows: WorkingRows, clusters: WorkingClusters, k: int) -> Any:
    return move_centers(clusters.centers, clusters.sums, clusters.mass, rows.origin, k)


def measure(rows: WorkingRows, clusters: WorkingClusters, k: int, takes_notes: bool) -> float:
    """The sum of squares about the centres. Fills `spread`, and if asked `notes` with squares."""
    if is_small(rows, 1):
        return _measure_serially(rows, clusters, k, takes_notes)

    def measure_part(start: int, stop: int) -> tuple[float, Floats]:
        part = clusters._replace(spread=np.empty((3, k))) if start > 0 else clusters
        return _measure_rows(rows, part, k, takes_notes, start, stop), part.spread[:, :k]

    (total, spread), *others = run_blocks(measure_part, len(rows.places), _rows_per_part(rows, k))
    for other_total, other in others:
        total += other_total
        spread[WITHINSS] += other[WITHINSS]
        np.copyto(spread[FARTHEST:], other[FARTHEST:], where=other[FARTHEST] > spread[FARTHEST])
    return total


def _measure_serially(
    rows: WorkingRows, clusters: WorkingClusters, k: int, takes_notes: bool
) -> float:
    return _measure_rows(rows, clusters, k, bool(takes_notes), ZERO, len(rows.places))


when_compiled(measure, _measure_serially)


@bare_kernel
def _measure_rows(
    rows: WorkingRows, clusters: WorkingClusters, k: int, takes_notes: bool, start: int, stop: int
) -> float:
    spread, total = clusters.spread, 0.0
    for cluster in range(k):
        spread[WITHINSS, cluster] = spread[FARTHEST, cluster] = spread[OUTLIER, cluster] = 0.0
    ahead = rows_ahead(rows)
    for row in range(start, stop):
        fetch_row(rows, row + ahead)
        own, place = clusters.labels[np.uint64(row)], place_of(rows, row)
        square = distance(rows.points, place, clusters.centers, own)
        if takes_notes:
            clusters.notes[np.uint64(row)] = square * rows.scale * rows.scale
        weighted = square * weight_of(rows.weights, row)
        spread[WITHINSS, np.uint64(own)] += weighted
        total += weighted
        if square > spread[FARTHEST, np.uint64(own)]:
            spread[FARTHEST, own] = square
            spread[OUTLIER, own] = place
    if takes_notes and stop == len(rows.places):
        for row in range(stop, len(clusters.notes)):
            clusters.notes[row] = 0.0
    return total


@subroutine
def score(rows: WorkingRows, clusters: WorkingClusters) -> float:
    """Put the centres at the means of fresh sums, and return the sum of squares."""
    k = len(clusters.centers)
    recenter(rows, clusters, k)
    return measure(rows, clusters, k, False)


@subroutine
def place_center(points: Points, place: int, centers: Floats, cluster: int) -> None:
    width = centers.shape[1]
    for start in range(0, width, LANES):
        simd.store(centers, cluster * width + start, load_row(points, place, start))


def copy(target: NDArray[Any], to: int, source: NDArray[Any], start: int, count: int) -> None:
    target.ravel()[to : to + count] = source.ravel()[start : start + count]


def _copy_when_compiled(target: Any, to: int, source: Any, start: int, count: int) -> None:
    simd.copy(target, to, source, start, count)


when_compiled(copy, _copy_when_compiled)
