"""Starts: greedy k-means++ (Arthur and Vassilvitskii, 2007), random rows or partitions."""

from typing import Any

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.clusters import SLOTS, Clusters, allocate, place_center, score
from pdcluster.core.kmeans.distinct import first_distinct
from pdcluster.core.kmeans.pacing import tick
from pdcluster.core.kmeans.rows import TILE, Rows, Singles, ordered_distance, weight_of
from pdcluster.core.kmeans.scan import coarsen_center, filter_tile, repeated, rounding_error
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES_FLOAT32

_SHARPNESS = 16.0  # a distance below this many rounding errors is worked out in float64


@subroutine
def allocate_odds(rows: Rows) -> Floats:
    """Room for `add_centers`: for each slot, its sum of squares in each tile and then its row."""
    return np.empty((SLOTS, len(rows.tiles) + 1))


@bare_kernel
def uniform(stream: int, position: int) -> Any:
    """A number in [0, 1) by SplitMix64 (Steele, Lea and Flood, 2014).

    It needs no state, whereas handing a NumPy generator to a kernel costs more than a small fit.
    """
    bits = np.uint64(stream) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@subroutine
def add_centers(
    rows: Rows, clusters: Clusters, odds: Floats, have: int, want: int, stream: int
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
        have += 1 if slots > 1 else 0
        slots = np.int64(SLOTS if have > 8 else SLOTS // 2)


@bare_kernel
def _draw_first(rows: Rows, centers: Floats, notes: Singles, stream: int) -> None:
    count = len(rows.points)
    for draw in range(-2, -(2**62), -2):
        row = int(uniform(stream, draw) * count)
        if uniform(stream, draw + 1) < weight_of(rows.weights, row):
            break
    place_center(rows.points, row, centers, 0)
    for first in range(0, len(notes), LANES_FLOAT32):
        simd.store(notes, first, repeated(np.inf))
    for row in range(count, len(notes)):
        notes[row] = 0.0


@bare_kernel
def _try_candidates(
    rows: Rows, clusters: Clusters, odds: Floats, slots: int, latest: int, stream: int
) -> None:
    """In one pass, take centre `latest` into `notes` and try a drawn row in each slot from 1.

    The row that would leave the lowest sum of squares becomes the next centre, and its parts of
    that sum go to `odds[0]`, for the next call to draw by.
    """
    for slot in range(slots):
        source, index = clusters.centers, latest
        if slot:
            chance = uniform(stream, latest * SLOTS + slot)
            source, index = rows.points, _draw(rows, clusters, odds, latest, chance)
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
            blurred |= simd.bits(simd.load(costs, at + LANES_FLOAT32) < right_noise) << 16
            while blurred:
                lane = simd.first_bit(blurred)
                blurred &= blurred - 1
                if first + lane < len(rows.points):
                    source, index = rows.points if slot else clusters.centers, int(odds[slot, -1])
                    square = ordered_distance(rows.points, first + lane, source, index)
                    costs[at + lane] = square * rows.scale**2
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
def _draw(rows: Rows, clusters: Clusters, odds: Floats, latest: int, chance: float) -> int:
    """The row at the fraction `chance` of the sum of squares, of which `odds[0]` has parts."""
    left, tile = chance * _total_odds(odds, 0), 0
    while tile < len(rows.tiles) - 1 and left >= odds[0, tile]:
        left -= odds[0, tile]
        tile += 1
    chosen = row = tile * TILE
    while left >= 0 and row < len(rows.points) and row < (tile + 1) * TILE:
        square = ordered_distance(rows.points, row, clusters.centers, latest) * rows.scale**2
        square = square if square < clusters.notes[row] else clusters.notes[row]
        left -= square * weight_of(rows.weights, row)
        chosen, row = row if square > 0 else chosen, row + 1
    return chosen


def substream(stream: int, number: int) -> int:
    """A stream of random numbers of its own for each `number`, from any non-negative seed."""
    return ((stream + 1) * 0x2545F4914F6CDD1D + number * 0x5851F42D4C957F2D) % (2**61 - 1)


def random_rows(rows: Rows, k: int, stream: int) -> Floats:
    """`k` rows that differ, drawn by weight; some are repeated if fewer differ."""
    count = len(rows.points)
    if len(rows.weights):  # Efraimidis and Spirakis (2006)
        keys = np.log(rows.weights) + np.random.default_rng(stream).gumbel(size=count)
        chosen = first_distinct(rows.points, k, np.argsort(keys)[::-1])
    else:
        draws = np.array([int(uniform(stream, draw) * count) for draw in range(2 * k)])
        chosen = first_distinct(rows.points, k, draws)
        if len(chosen) < k:
            chosen = first_distinct(
                rows.points, k, np.random.default_rng(stream).permutation(count)
            )
    return rows.points.take(chosen + chosen[:1] * (k - len(chosen)), axis=0)


def random_partition(rows: Rows, k: int, stream: int) -> Floats:
    """The means of `k` clusters to which the rows were dealt at random."""
    return means_of(rows, np.random.default_rng(stream).permutation(len(rows.points)) % k, k)


def means_of(rows: Rows, labels: Ints, k: int) -> Floats:
    clusters = allocate(rows, k)
    clusters.labels[: len(labels)] = labels
    score(rows, clusters)
    return clusters.centers
