"""Finding each row's best cluster exactly, at the speed of float32.

A filter computes |x|² - 2x·c + |c|² in float32, with a row in each vector lane. Its rounding
error has a known bound, and a row whose best centres lie within that bound of each other is settled
in float64. The answer therefore depends neither on the filter nor on the processor.
"""

from typing import Any

import numpy as np

from pdcluster.core.kmeans.clusters import EXTRA_COLUMNS, LEAST_MASS_LEFT, WorkingClusters
from pdcluster.core.kmeans.rows import (
    LIGHTEST,
    TILE,
    Points,
    Singles,
    WorkingRows,
    ordered_distance,
    place_of,
    weight_of,
)
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES_FLOAT32, STRIP, Vector

FAR = 2.0**120  # a scaled square; sums of a few larger ones would overflow float32
UNDERFLOW = 1e-30  # more than float32 can lose in a sum of squares near its smallest numbers
NO_MARGINS = np.inf  # as `spent`

# After its d coordinates times -2, a row of `coarse` holds these.
_NORM, _MASS, _JOIN, _LEAVE = range(EXTRA_COLUMNS)
_ALL_LANES = 2**LANES_FLOAT32 - 1


@subroutine
def coarsen_center(
    rows: WorkingRows, coarse: Singles, slot: int, source: Points, index: int
) -> None:
    """Write `source[index]` to a row of `coarse`."""
    width, norm = len(rows.middle), 0.0
    for column in range(np.uint64(width)):
        value = (source[np.uint64(index), column] - rows.middle[column]) * rows.scale
        norm += value * value
        coarse[np.uint64(slot), column] = -2 * value
    if norm > FAR:  # it wins only where all are as far, and is then unsure
        norm = FAR
        for column in range(np.uint64(width)):
            coarse[np.uint64(slot), column] = 0
    coarse[slot, width + _NORM] = norm


@bare_kernel
def coarsen(rows: WorkingRows, clusters: WorkingClusters, k: int, transfers: bool) -> None:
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
    return repeated((width + 8) * 2.0**-24) * size + repeated(UNDERFLOW)


@subroutine
def filter_tile(tiles: Singles, tile: int, coarse: Singles, k: int, costs: Singles) -> Any:
    """Fill `costs` (k, TILE) with squared distances. Returns the two vectors of squared lengths."""
    width, stride = tiles.shape[1], coarse.shape[1]
    first = tile * width * TILE
    left_norms = right_norms = repeated(0.0)
    for column in range(width):
        left = simd.load(tiles, first + column * TILE)
        right = simd.load(tiles, first + column * TILE + LANES_FLOAT32)
        two_tiles_on = first + (column + 2 * width) * TILE
        simd.prefetch(tiles, two_tiles_on)
        simd.prefetch(tiles, two_tiles_on + LANES_FLOAT32)
        left_norms = simd.multiply_add(left, left, left_norms)
        right_norms = simd.multiply_add(right, right, right_norms)
    # The lengths pass through `costs`, to be read back as strips.
    simd.store(costs, 0, left_norms)
    simd.store(costs, LANES_FLOAT32, right_norms)
    for lane in range(0, TILE, STRIP):
        norms = simd.load_strip(costs, lane)
        # Four centres by a strip of rows: eight registers of sums keep the multipliers busy.
        for group in range(0, k, 4):
            at = group * stride
            a = norms + simd.broadcast_strip(coarse, at + width)
            b = norms + simd.broadcast_strip(coarse, at + width + stride)
            c = norms + simd.broadcast_strip(coarse, at + width + 2 * stride)
            d = norms + simd.broadcast_strip(coarse, at + width + 3 * stride)
            for column in range(width):
                values = simd.load_strip(tiles, first + column * TILE + lane)
                a = simd.multiply_add(simd.broadcast_strip(coarse, at), values, a)
                b = simd.multiply_add(simd.broadcast_strip(coarse, at + stride), values, b)
                c = simd.multiply_add(simd.broadcast_strip(coarse, at + 2 * stride), values, c)
                d = simd.multiply_add(simd.broadcast_strip(coarse, at + 3 * stride), values, d)
                at += 1
            simd.store(costs, group * TILE + lane, a)
            simd.store(costs, (group + 1) * TILE + lane, b)
            simd.store(costs, (group + 2) * TILE + lane, c)
            simd.store(costs, (group + 3) * TILE + lane, d)
    return left_norms, right_norms


@bare_kernel
def scan_tiles(
    rows: WorkingRows,
    clusters: WorkingClusters,
    k: int,
    transfers: bool,
    spent: float,
    start: int,
    stop: int,
) -> None:
    """Fill `proposals` and `flags` for some tiles; and `notes` with `spent` plus each row's margin.

    The margin is at most the amount by which the second best cluster is farther than the best.
    """
    coarse, costs, width = clusters.coarse, clusters.costs, len(rows.middle)
    for tile in range(start, stop):
        left_norms, right_norms = filter_tile(rows.tiles, tile, coarse, k, costs)
        present, settled = present_rows(len(rows.places), tile), 0
        for half in range(0, TILE, LANES_FLOAT32):
            first = tile * TILE + half
            labels = best = simd.load(clusters.labels, first)
            least = second = repeated(np.inf)
            # A transfer's factor magnifies the error too. Without weights it is at most 2.
            magnifier = repeated(2.0 if transfers else 1.0)
            for cluster in range(k):
                cost = simd.load(costs, cluster * TILE + half)
                number = simd.splat(np.int32(cluster))
                if transfers:
                    at, is_own = cluster * coarse.shape[1] + width, labels == number
                    if len(rows.shares):
                        mass = simd.broadcast(coarse, at + _MASS)
                        shares = simd.load(rows.shares, first)
                        rest = simd.maximum(mass - shares, mass * repeated(LEAST_MASS_LEFT))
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
            norms = right_norms if half else left_norms
            error = rounding_error(width, norms, least) * magnifier
            reach = least + error + error
            simd.store(clusters.proposals, first, best)
            if spent < NO_MARGINS:
                floor = second - rounding_error(width, norms, second)
                margins = simd.sqrt(floor) - simd.sqrt(least + error)  # NaN counts as none
                simd.store(clusters.notes, first, margins + repeated(spent))
            # A row so far out that the filter overflowed has NaN or infinity here, and is unsure.
            unsure = ~simd.bits(reach < second) & (present >> half) & _ALL_LANES
            agrees = simd.bits(best == labels)
            while unsure:
                lane = simd.first_bit(unsure)
                unsure &= unsure - 1
                limit, row = simd.lane(reach, lane), first + lane
                choice = best_in_float64(rows, clusters, k, transfers, row, costs, TILE, limit)
                clusters.proposals[row] = choice
                agrees &= ~(1 << lane)
                agrees |= (choice == simd.lane(labels, lane)) << lane
            settled |= agrees << half
        clusters.flags[tile] = present & ~settled


@subroutine
def present_rows(count: int, tile: int) -> int:
    """A bit for each lane of a tile that holds a row."""
    left = count - tile * TILE
    return (1 << (left if left < TILE else TILE)) - 1


@subroutine
def best_in_float64(
    rows: WorkingRows,
    clusters: WorkingClusters,
    k: int,
    transfers: bool,
    row: int,
    costs: Singles,  # (k, lanes), in which the row has the lane `row % lanes`
    lanes: int,
    limit: float,
) -> int:
    """The best cluster for a row, the first of equals, among those that cost at most `limit`."""
    best, least, own = 0, np.inf, clusters.labels[row]
    if transfers and clusters.sizes[own] == 1:
        return int(own)
    for cluster in range(k):
        if costs[np.uint64(cluster * lanes + row % lanes)] > limit:
            continue
        cost = ordered_distance(rows.points, place_of(rows, row), clusters.centers, cluster)
        if transfers:
            mass, weight = clusters.mass[cluster], weight_of(rows.weights, row)
            cost *= mass / (mass - weight if cluster == own else mass + weight)
        if cost < least * (1 - rows.tie):
            best, least = cluster, cost
    return best
