"""Finding each row's best cluster exactly, at the speed of float32.

A filter computes |x|² - 2x·c + |c|² in float32, with a row in each vector lane. Its rounding
error has a known bound, and a row whose best centres lie within that bound of each other is settled
in float64. The answer therefore depends neither on the filter nor on the processor.
"""

from typing import Any

import numpy as np

from pdcluster.core.arrays import Floats, aligned_empty
from pdcluster.core.kmeans.clusters import Clusters
from pdcluster.core.kmeans.pacing import tick
from pdcluster.core.kmeans.rows import (
    LIGHTEST,
    TILE,
    Rows,
    Singles,
    ordered_distance,
    weight_of,
)
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine, when_compiled
from pdcluster.core.runtime.simd import LANES_FLOAT32, Vector
from pdcluster.core.runtime.threads import run_blocks, thread_count

# After its d coordinates times -2, a row of `coarse` holds these.
_NORM, _MASS, _JOIN, _LEAVE = range(4)
_FAR = 2.0**120
_UNDERFLOW = 1e-30

# In units of `scan_work`: about 0.15 ms, which is worth waking a thread for, and about 3 ms.
_LEAST_SHARED_WORK = 12e6
_WORK_PER_TASK = 250e6


def scan_work(rows: Rows, k: int) -> int:
    """The lane operations of one scan; a core does some 8e10 a second."""
    return len(rows.points) * (k + 4) * (len(rows.middle) + 8)


def is_small(rows: Rows, k: int) -> bool:
    """Whether thousands of scans fit into one call of compiled code, which cannot hear Ctrl-C."""
    return scan_work(rows, k) < _LEAST_SHARED_WORK


def scan(rows: Rows, clusters: Clusters, k: int, transfers: bool) -> None:
    """Fill `proposals` and `flags`, and `notes` with the margin by which each proposal won.

    The proposal is the nearest centre, the first of equals; or with `transfers` the cluster in
    which the row would add least to the sum of squares, given that the centres follow it.
    """
    tick()
    coarsen(rows, clusters, k, transfers)
    tile_count, work = len(rows.tiles), scan_work(rows, k)
    if is_small(rows, k):
        return scan_tiles(rows, clusters, k, transfers, 0, tile_count)

    def scan_block(start: int, stop: int) -> None:
        own_scratch = clusters._replace(costs=aligned_empty(len(clusters.costs), np.float32))
        scan_tiles(rows, own_scratch, k, transfers, start, stop)

    threads = min(thread_count(), 2 * int(work / _LEAST_SHARED_WORK))
    tasks = threads * (1 + int(work / _WORK_PER_TASK / threads))
    run_blocks(scan_block, tile_count, -(-tile_count // tasks))


def _scan_serially(rows: Rows, clusters: Clusters, k: int, transfers: bool) -> None:
    coarsen(rows, clusters, k, transfers)
    scan_tiles(rows, clusters, k, transfers, np.int64(0), len(rows.tiles))  # type: ignore[arg-type]


# Small fits run wholly in compiled code. Large ones run the same functions in the interpreter,
# where each scan is shared among threads and Ctrl-C is heard.
when_compiled(scan, _scan_serially)


@subroutine
def coarsen_center(rows: Rows, coarse: Singles, slot: int, source: Floats, index: int) -> None:
    """Write `source[index]` to a row of `coarse`."""
    width, norm = len(rows.middle), 0.0
    for column in range(np.uint64(width)):
        value = (source[np.uint64(index), column] - rows.middle[column]) * rows.scale
        norm += value * value
        coarse[np.uint64(slot), column] = -2 * value
    if norm > _FAR:  # would overflow; it wins only where all are as far, and is then unsure
        norm = _FAR
        for column in range(np.uint64(width)):
            coarse[np.uint64(slot), column] = 0
    coarse[slot, width + _NORM] = norm


@bare_kernel
def coarsen(rows: Rows, clusters: Clusters, k: int, transfers: bool) -> None:
    coarse, width = clusters.coarse, len(rows.middle)
    for cluster in range(k):
        coarsen_center(rows, coarse, cluster, clusters.centers, cluster)
        if transfers:
            mass = clusters.mass[cluster]
            coarse[cluster, width + _MASS] = mass + LIGHTEST
            coarse[cluster, width + _JOIN] = mass / (mass + 1)
            coarse[cluster, width + _LEAVE] = mass / (mass - 1) if mass > 1 else 0.0


@subroutine
def repeated(value: float) -> Vector:
    return simd.splat(np.float32(value))


@subroutine
def rounding_error(width: int, norms: Vector, squares: Vector) -> Vector:
    """A bound on the error of the filter's `squares`, for rows of squared length `norms`.

    Each of about d + 8 roundings errs by at most 2⁻²⁴(|x| + |c|)², and |c| ≤ |x| + |x - c|.
    """
    size = repeated(9.0) * norms + repeated(2.0) * simd.absolute(squares)
    return repeated((width + 8) * 2.0**-24) * size + repeated(_UNDERFLOW)


@subroutine
def filter_tile(tiles: Singles, tile: int, coarse: Singles, k: int, costs: Singles) -> Any:
    """Fill `costs` (k, TILE) with squared distances. Returns the two vectors of squared lengths."""
    width, stride = tiles.shape[1], coarse.shape[1]
    first = tile * width * TILE
    left_norms = right_norms = repeated(0.0)
    for column in range(width):
        left = simd.load(tiles, first + column * TILE)
        right = simd.load(tiles, first + column * TILE + LANES_FLOAT32)
        left_norms = simd.multiply_add(left, left, left_norms)
        right_norms = simd.multiply_add(right, right, right_norms)
    # Four centres by two vectors of rows: eight independent sums keep the multipliers busy.
    for group in range(0, k, 4):
        at = group * stride
        a = simd.broadcast(coarse, at + width)
        b = simd.broadcast(coarse, at + width + stride)
        c = simd.broadcast(coarse, at + width + 2 * stride)
        d = simd.broadcast(coarse, at + width + 3 * stride)
        a0, b0, c0, d0 = a + left_norms, b + left_norms, c + left_norms, d + left_norms
        a1, b1, c1, d1 = a + right_norms, b + right_norms, c + right_norms, d + right_norms
        for column in range(width):
            left = simd.load(tiles, first + column * TILE)
            right = simd.load(tiles, first + column * TILE + LANES_FLOAT32)
            a = simd.broadcast(coarse, at + column)
            a0, a1 = simd.multiply_add(a, left, a0), simd.multiply_add(a, right, a1)
            b = simd.broadcast(coarse, at + column + stride)
            b0, b1 = simd.multiply_add(b, left, b0), simd.multiply_add(b, right, b1)
            c = simd.broadcast(coarse, at + column + 2 * stride)
            c0, c1 = simd.multiply_add(c, left, c0), simd.multiply_add(c, right, c1)
            d = simd.broadcast(coarse, at + column + 3 * stride)
            d0, d1 = simd.multiply_add(d, left, d0), simd.multiply_add(d, right, d1)
        for index, squares in enumerate((a0, a1, b0, b1, c0, c1, d0, d1)):
            simd.store(costs, group * TILE + index * LANES_FLOAT32, squares)
    return left_norms, right_norms


@bare_kernel
def scan_tiles(
    rows: Rows, clusters: Clusters, k: int, transfers: bool, start: int, stop: int
) -> None:
    coarse, costs, width = clusters.coarse, clusters.costs, len(rows.middle)
    for tile in range(start, stop):
        left_norms, right_norms = filter_tile(rows.tiles, tile, coarse, k, costs)
        left = len(rows.points) - tile * TILE
        present, settled = (1 << (left if left < TILE else TILE)) - 1, 0
        for half in range(0, TILE, LANES_FLOAT32):
            first = tile * TILE + half
            labels = best = simd.load(clusters.labels, first)
            least = second = repeated(np.inf)
            magnifier = repeated(2.0 if transfers else 1.0)
            for cluster in range(k):
                cost = simd.load(costs, cluster * TILE + half)
                number = simd.splat(np.int32(cluster))
                if transfers:
                    at, is_own = cluster * coarse.shape[1] + width, labels == number
                    if len(rows.shares):
                        mass, shares = (
                            simd.broadcast(coarse, at + _MASS),
                            simd.load(rows.shares, first),
                        )
                        rest = simd.maximum(mass - shares, mass * repeated(1e-9))
                        factor = mass / simd.where(is_own, rest, mass + shares)
                        magnifier = simd.maximum(magnifier, factor)
                    else:
                        leave = simd.broadcast(coarse, at + _LEAVE)
                        factor = simd.where(is_own, leave, simd.broadcast(coarse, at + _JOIN))
                    cost *= factor
                    simd.store(costs, cluster * TILE + half, cost)
                best = simd.where(cost < least, number, best)
                second = simd.minimum(simd.maximum(least, cost), second)
                least = simd.minimum(cost, least)
            error = rounding_error(width, right_norms if half else left_norms, least) * magnifier
            reach = least + error + error
            simd.store(clusters.proposals, first, best)
            simd.store(clusters.notes, first, second - least)
            # A row so far out that the filter overflowed has NaN or infinity here, and is unsure.
            unsure = ~simd.bits(reach < second) & (present >> half) & 0xFFFF
            agrees = simd.bits(best == labels)
            while unsure:
                lane = simd.first_bit(unsure)
                unsure &= unsure - 1
                limit = simd.lane(reach, lane)
                choice = _settle(rows, clusters, k, transfers, first + lane, limit)
                clusters.proposals[first + lane] = choice
                agrees = agrees & ~(1 << lane) | (choice == simd.lane(labels, lane)) << lane
            settled |= agrees << half
        clusters.flags[tile] = present & ~settled


@subroutine
def _settle(rows: Rows, clusters: Clusters, k: int, transfers: bool, row: int, limit: float) -> int:
    """The best cluster for a row in float64, among those whose cost is not above `limit`."""
    best, least, own = 0, np.inf, clusters.labels[row]
    if transfers and clusters.sizes[own] == 1:
        return int(own)
    for cluster in range(k):
        if clusters.costs[np.uint64(cluster * TILE + row % TILE)] > limit:
            continue
        cost = ordered_distance(rows.points, row, clusters.centers, cluster)
        if transfers:
            mass, weight = clusters.mass[cluster], weight_of(rows.weights, row)
            cost *= mass / (mass - weight if cluster == own else mass + weight)
        if cost < least:
            best, least = cluster, cost
    return best
