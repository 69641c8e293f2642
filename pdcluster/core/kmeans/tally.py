"""Passes that keep no state: the nearest centres of rows, and a block's share of a Lloyd step.

The rows may be in C or Fortran order.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints, ceil_div
from pdcluster.core.kmeans.classical.lloyd import step
from pdcluster.core.kmeans.clusters import Assignments, starting_at
from pdcluster.core.kmeans.distinct import too_few_rows
from pdcluster.core.kmeans.pacing import scan_work
from pdcluster.core.kmeans.rows import (
    NO_WEIGHTS,
    TILE,
    Points,
    coarse_frame,
    every_place,
    fill_tiles,
    ordered_distance,
    padded,
    untiled,
    weight_of,
)
from pdcluster.core.kmeans.scanning.assigning import relocate
from pdcluster.core.kmeans.scanning.tiles import NO_MARGINS, coarsen, scan_tiles
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import checkpoint, run_blocks

_VALUES_IN_CACHE = 2**16  # a piece and its tiles take 768 kB, and stay in the second-level cache
_WORK_PER_TASK = 10**8  # in units of `scan_work`: a few milliseconds, which hide a task's set-up
_LEAST_ROWS_PER_TASK = 1024  # a task reads every centre first, at the cost of some 30 rows


class Tally(NamedTuple):
    """What some rows contribute to each cluster. Distances are to the centres that chose them."""

    sizes: Ints  # (k,)
    mass: Floats  # (k,)
    sums: Floats  # (k, d) weighted, about the origin
    withinss: Floats  # (k,)
    farthest: Floats  # (k,) the largest squared distance
    outliers: Floats  # (k, d) the first row at that distance
    fingerprint: Ints  # (k,) a hash of the members, which ignores their order


def nearest(points: Points, centers: Points, with_squares: bool = True) -> tuple[Ints, Floats]:
    """Each row's nearest centre, the first of equals, and if wanted its squared distance."""
    labels, squares = np.empty(len(points), np.int64), np.empty(len(points) * with_squares)
    centers = np.array(centers, np.float64, order="C")

    def label_block(start: int, stop: int) -> None:
        for first, piece, found in _labelled_pieces(points[start:stop], centers):
            labels[start + first :][: len(piece)] = found[: len(piece)]
            if with_squares:
                _measure(piece, found, centers, squares[start + first :])

    # Tiling and measuring a row cost about as much as 28 more centres.
    work_per_row = scan_work(1, points.shape[1], len(centers) + 28)
    block = max(_WORK_PER_TASK // work_per_row, _LEAST_ROWS_PER_TASK)
    run_blocks(label_block, len(points), padded(block, TILE))
    return labels, squares


def tally(block: Floats, weights: Floats | None, centers: Floats, origin: Floats) -> Tally:
    k, centers = len(centers), np.array(centers, np.float64, order="C")
    total = Tally(
        *(np.zeros(k, np.int64), np.zeros(k), np.zeros(centers.shape), np.zeros(k), np.zeros(k)),
        *(np.zeros(centers.shape), np.zeros(k, np.int64)),
    )
    for first, piece, labels in _labelled_pieces(block, centers):
        own = NO_WEIGHTS if weights is None else np.array(weights[first : first + len(piece)])
        _accumulate(piece, own, labels, centers, origin, total)
    return total


def combine(earlier: Tally, later: Tally) -> Tally:
    is_farther = later.farthest > earlier.farthest
    return Tally._make(map(np.add, earlier, later))._replace(
        farthest=np.maximum(earlier.farthest, later.farthest),
        outliers=np.where(is_farther[:, None], later.outliers, earlier.outliers),
    )


def advance(
    centers: Floats, total: Tally, previous: Tally | None, origin: Floats, shift_limit: float
) -> tuple[Floats, bool, bool]:
    """The next centres, whether the pass counts as an iteration, and whether it converged.

    A pass that left a cluster empty does not count, and is not the `previous` of the next.
    """
    k, width = centers.shape
    moved = _widened(centers)
    if not total.sizes.all():
        spread = np.array([total.withinss, total.farthest, np.arange(k)])
        if not relocate(moved, total.sizes, spread, total.outliers, k):
            raise too_few_rows(k, int(np.count_nonzero(total.sizes)))
        return moved[:, :width].copy(), False, False
    changed = k > 1 and (previous is None or (previous.fingerprint != total.fingerprint).any())
    sums = _widened(total.sums)
    converged = step(moved, sums, total.mass, _widened(origin), bool(changed), shift_limit)
    return moved[:, :width].copy(), True, bool(converged)


def _widened(array: Floats) -> Floats:
    wide = np.zeros((*array.shape[:-1], padded(array.shape[-1], LANES)))
    wide[..., : array.shape[-1]] = array
    return wide


def _labelled_pieces(points: Points, centers: Floats) -> Iterator[tuple[int, Floats, Assignments]]:
    """Each piece's first row, its rows and their labels, which the next piece overwrites."""
    k, width = centers.shape
    size = padded(1 + _VALUES_IN_CACHE // width, TILE)
    middle, scale = coarse_frame(centers, np.ptp(centers, axis=0).max())
    places = every_place(min(size, len(points)))
    rows = untiled(points, places, NO_WEIGHTS, np.zeros(padded(width, LANES)), middle, scale, 0.0)
    clusters = starting_at(rows, centers)
    for first in range(0, len(points), size):
        checkpoint()
        piece = np.asarray(points[first : first + size], np.float64)
        rows = rows._replace(points=piece, places=places[: len(piece)])
        fill_tiles(rows, 0, len(piece))
        if first == 0:
            coarsen(rows, clusters, k, False)
        scan_tiles(rows, clusters, k, False, NO_MARGINS, 0, ceil_div(len(piece), TILE))
        yield first, piece, clusters.proposals


@bare_kernel
def _measure(points: Floats, labels: Assignments, centers: Floats, squares: Floats) -> None:
    for row in range(len(points)):
        squares[row] = ordered_distance(points, row, centers, labels[row])


@bare_kernel
def _accumulate(
    points: Floats,
    weights: Floats,
    labels: Assignments,
    centers: Floats,
    origin: Floats,
    total: Tally,
) -> None:
    for row in range(np.uint64(len(points))):
        own, weight = np.uint64(labels[row]), weight_of(weights, row)
        square, code = 0.0, np.uint64(0)
        for column in range(np.uint64(points.shape[1])):
            value = points[row, column]
            total.sums[own, column] += (value - origin[column]) * weight
            square += (value - centers[own, column]) ** 2
            code = (code ^ code >> np.uint64(29)) + np.float64(value).view(np.uint64)
            code *= np.uint64(0x9E3779B97F4A7C15)
        code = (code ^ code >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1)
        total.fingerprint[own] += np.int64(code ^ code >> np.uint64(29))
        total.sizes[own] += 1
        total.mass[own] += weight
        total.withinss[own] += weight * square
        if square > total.farthest[own]:
            total.farthest[own] = square
            for column in range(points.shape[1]):
                total.outliers[own, column] = points[row, column]
