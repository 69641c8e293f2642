"""Greedy k-means++ (Arthur and Vassilvitskii, 2007) on tiled rows."""

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans.clusters import SLOTS, WorkingClusters, place_center
from pdcluster.core.kmeans.pacing import tick
from pdcluster.core.kmeans.rows import (
    TILE,
    Points,
    Singles,
    WorkingRows,
    ordered_distance,
    place_of,
    weight_of,
)
from pdcluster.core.kmeans.scanning.tiles import (
    coarsen_center,
    filter_tile,
    repeated,
    rounding_error,
)
from pdcluster.core.kmeans.starts.randomness import uniform
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES_FLOAT32

_SHARPNESS = 16.0  # a distance below this many rounding errors is worked out in float64


@subroutine
def allocate_odds(rows: WorkingRows) -> Floats:
    """Room for `add_centers`: for each slot, its sum of squares in each tile and then its place."""
    return np.empty((SLOTS, len(rows.tiles) + 1))


@subroutine
def add_greedily(
    rows: WorkingRows, clusters: WorkingClusters, odds: Floats, have: int, want: int, stream: int
) -> None:
    """Choose centres `have` to `want`, each the best of several rows drawn by squared distance.

    Unless `have` is 0, `notes` must hold the rows' squared distances to the centres so far.
    Where no row is left that differs from the centres, one is repeated.
    """
    if have == 0:
        _draw_first(rows, clusters.centers, clusters.notes, stream)
        have = 1
    slots = np.int64(1)  # the first pass has no candidates, and only finds the odds
    while have < want:
        tick()
        _try_candidates(rows, clusters, odds, slots, have - 1, stream)  # type: ignore[arg-type]
        if slots > 1:
            have += 1
        # 3 or 7 candidates: near the customary 2 + log k, and whole groups for the filter.
        slots = np.int64(SLOTS if have > SLOTS else SLOTS // 2)


@bare_kernel
def _draw_first(rows: WorkingRows, centers: Floats, notes: Singles, stream: int) -> None:
    count = len(rows.places)
    # By rejection. Negative positions of the stream are left free by the later draws.
    for draw in range(-2, -(2**62), -2):
        row = int(uniform(stream, draw) * count)
        if uniform(stream, draw + 1) < weight_of(rows.weights, row):
            break
    place_center(rows.points, place_of(rows, row), centers, 0)
    for first in range(0, len(notes), LANES_FLOAT32):
        simd.store(notes, first, repeated(np.inf))
    for row in range(count, len(notes)):
        notes[row] = 0.0


@bare_kernel
def _try_candidates(
    rows: WorkingRows, clusters: WorkingClusters, odds: Floats, slots: int, latest: int, stream: int
) -> None:
    """In one pass, take centre `latest` into `notes` and try a drawn row in each slot from 1.

    The row that would leave the lowest sum of squares becomes the next centre, and its parts of
    that sum go to `odds[0]`, for the next call to draw by.
    """
    for slot in range(slots):
        source: Points = clusters.centers
        index = latest
        if slot:
            chance = uniform(stream, latest * SLOTS + slot)
            source = rows.points
            index = place_of(rows, _draw(rows, clusters, odds, latest, chance))
        odds[slot, -1] = index
        coarsen_center(rows, clusters.coarse, slot, source, index)
    costs, notes, width = clusters.costs, clusters.notes, len(rows.middle)
    for tile in range(len(rows.tiles)):
        first = tile * TILE
        left_norms, right_norms = filter_tile(rows.tiles, tile, clusters.coarse, slots, costs)
        left_noise = rounding_error(width, left_norms, left_norms) * repeated(_SHARPNESS)
        right_noise = rounding_error(width, right_norms, right_norms) * repeated(_SHARPNESS)
        for slot in range(slots):
            at = slot * TILE
            blurred = simd.bits(simd.load(costs, at) < left_noise)
            blurred |= (
                simd.bits(simd.load(costs, at + LANES_FLOAT32) < right_noise) << LANES_FLOAT32
            )
            while blurred:
                lane = simd.first_bit(blurred)
                blurred &= blurred - 1
                if first + lane < len(rows.places):
                    source = rows.points if slot else clusters.centers
                    place = place_of(rows, first + lane)
                    square = ordered_distance(rows.points, place, source, int(odds[slot, -1]))
                    costs[at + lane] = square * rows.scale * rows.scale
            sums = repeated(0.0)
            for half in range(0, TILE, LANES_FLOAT32):
                squares = simd.minimum(simd.load(costs, at + half), simd.load(notes, first + half))
                if slot == 0:
                    simd.store(notes, first + half, squares)
                if len(rows.shares):
                    squares *= simd.load(rows.shares, first + half)
                sums += squares
            odds[np.uint64(slot), np.uint64(tile)] = simd.total(sums)
    winner, least = 0, np.inf
    for slot in range(1, slots):
        total = _total_odds(odds, slot)
        if total < least:
            winner, least = slot, total
    if winner:
        place_center(rows.points, int(odds[winner, -1]), clusters.centers, latest + 1)
        simd.copy(odds, 0, odds, winner * odds.shape[1], odds.shape[1])


@subroutine
def _total_odds(odds: Floats, slot: int) -> float:
    total = 0.0
    for tile in range(odds.shape[1] - 1):
        total += odds[slot, tile]
    return total


@subroutine
def _draw(
    rows: WorkingRows, clusters: WorkingClusters, odds: Floats, latest: int, chance: float
) -> int:
    """The row at the fraction `chance` of the sum of squares, of which `odds[0]` has parts."""
    left, tile = chance * _total_odds(odds, 0), 0
    while tile < len(rows.tiles) - 1 and left >= odds[0, tile]:
        left -= odds[0, tile]
        tile += 1
    chosen = row = tile * TILE
    while left >= 0 and row < len(rows.places) and row < (tile + 1) * TILE:
        square = ordered_distance(rows.points, place_of(rows, row), clusters.centers, latest)
        square *= rows.scale * rows.scale
        if clusters.notes[row] < square:
            square = clusters.notes[row]
        left -= square * weight_of(rows.weights, row)
        if square > 0:
            chosen = row
        row += 1
    return chosen
