"""Scanning wide rows, with a bound on the distance to each centre (Elkan, 2003).

Only the centres that a row's bounds do not rule out are measured: through their codes, and if that
leaves a close call, in float64. A `floor` is the least that a cluster can cost a row, and the
`ceiling` is the most that its best cluster can.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import aligned_empty
from pdcluster.core.kmeans.clusters import LEAST_MASS_LEFT, WorkingClusters
from pdcluster.core.kmeans.rows import (
    LIGHTEST,
    TILE,
    Singles,
    WorkingRows,
    distance,
    fetch_row,
    padded,
    place_of,
    weight_of,
)
from pdcluster.core.kmeans.scanning.codes import (
    FIGURES,
    Codes,
    blank_codes,
    encode,
    estimate,
    multiply,
)
from pdcluster.core.kmeans.scanning.ledger import Ledger, claim_entry, home_entry
from pdcluster.core.kmeans.scanning.margins import ROUNDED_UP, due_rows
from pdcluster.core.kmeans.scanning.tiles import FAR, UNDERFLOW, best_in_float64, repeated
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES_FLOAT32, LANES_INT16

_FEW_CLUSTERS = 128  # with no more, skipping vectors saves less than mispredicting it costs
_WORD = 64  # bits
_LISTED_AT_ONCE = 8
_ROUNDED_DOWN = 1 / ROUNDED_UP
_ZEROS_THEN_INFINITIES = np.repeat(np.array([0, np.inf], np.float32), LANES_FLOAT32)


class CodedCenters(NamedTuple):
    codes: Codes
    figures: Singles  # (FIGURES, k padded): those of the codes, a centre in each lane
    mass: Singles  # (k padded,)


class Workspace(NamedTuple):
    """What each task needs for itself."""

    codes: Codes  # of all the rows, or else room for one
    rivals: NDArray[np.uint32]  # the clusters to measure, and room for `multiply` to read on
    measures: Singles  # (k padded,) for the rivals: products of codes, or squared distances
    floors: Singles  # (k padded,)


def blank_centers(capacity: int, width: int) -> CodedCenters:
    stride = padded(capacity, LANES_FLOAT32)
    figures, mass = np.zeros((FIGURES, stride), np.float32), np.ones(stride, np.float32)
    return CodedCenters(blank_codes(capacity, width), figures, mass)


def workspace_for(centers: CodedCenters, codes: Codes, width: int) -> Workspace:
    stride = len(centers.mass)
    return Workspace(
        codes=codes if len(codes.figures) else blank_codes(1, width),
        rivals=np.zeros(stride + _LISTED_AT_ONCE, np.uint32),
        measures=np.zeros(stride, np.float32),
        floors=aligned_empty(stride, np.float32),
    )


@bare_kernel
def encode_centers(
    rows: WorkingRows, clusters: WorkingClusters, k: int, transfers: bool, coded: CodedCenters
) -> None:
    for cluster in range(k):
        encode(clusters.centers, cluster, rows.middle, rows.scale, coded.codes, cluster)
        for figure in range(FIGURES):
            coded.figures[figure, cluster] = coded.codes.figures[cluster, figure]
        if transfers:
            coded.mass[cluster] = clusters.mass[cluster] + LIGHTEST


@bare_kernel
def scan_due_codes(
    rows: WorkingRows,
    clusters: WorkingClusters,
    k: int,
    transfers: bool,
    spent: float,
    start: int,
    stop: int,
    centers: CodedCenters,
    ledger: Ledger,
    space: Workspace,
) -> tuple[int, int]:
    """As `scan_tiles`, for the due rows. Returns their number, and the distances measured."""
    per_tile = len(ledger.owners) // len(clusters.flags)
    scanned = measured = 0
    next_due = due_rows(clusters.notes, len(rows.places), start, spent)
    for tile in range(start, stop):
        left = due = next_due
        next_due = flags = 0
        if tile + 1 < stop:
            next_due = due_rows(clusters.notes, len(rows.places), tile + 1, spent)
        while left:
            lane = simd.first_bit(left)
            left &= left - 1
            row = tile * TILE + lane
            coming = left | next_due << TILE
            coming &= coming - 1  # the row after the next has time to arrive from memory
            if coming:
                _fetch(rows, ledger, space.codes, per_tile, tile * TILE + simd.first_bit(coming))
            entry = claim_entry(ledger, per_tile, tile, lane, due)
            best, margin, count = _scan_row(
                rows, clusters, k, transfers, row, centers, ledger, entry, space
            )
            scanned += 1
            measured += count
            clusters.proposals[np.uint64(row)] = best
            clusters.notes[np.uint64(row)] = spent + margin
            flags |= (best != clusters.labels[np.uint64(row)]) << lane
        clusters.flags[tile] = flags
    return scanned, measured


@subroutine
def _fetch(rows: WorkingRows, ledger: Ledger, codes: Codes, per_tile: int, row: int) -> None:
    if len(codes.integers) == 1:
        fetch_row(rows, row)
    else:
        stride = codes.integers.shape[1]
        for at in range(row * stride, (row + 1) * stride, LANES_INT16):
            simd.prefetch(codes.integers, at)
    entry, stride = home_entry(per_tile, row // TILE, row % TILE), len(ledger.travel)
    for at in range(entry * stride, (entry + 1) * stride, LANES_FLOAT32):
        simd.prefetch(ledger.lower, at)


@subroutine
def _scan_row(
    rows: WorkingRows,
    clusters: WorkingClusters,
    k: int,
    transfers: bool,
    row: int,
    centers: CodedCenters,
    ledger: Ledger,
    entry: int,
    space: Workspace,
) -> tuple[int, float, int]:
    """A row's best cluster, its margin, and the number of distances measured."""
    own: Any = np.int64(clusters.labels[np.uint64(row)])
    if transfers and clusters.sizes[own] == 1:
        return own, 0.0, 0
    weight = weight_of(rows.weights, row) if transfers else 0.0
    place, at = place_of(rows, row), np.uint64(entry)
    has_codes = len(space.codes.figures) > 1
    slot = row if has_codes else 0
    best: Any = np.int64(ledger.anchors[at])
    ceiling, measured = np.inf, 0
    if best < k:
        upper = ledger.upper[at] + ledger.travel[np.uint64(best)] * ROUNDED_UP
        ceiling = upper * upper * _factor(clusters, best, own, weight) * ROUNDED_UP
    leaving = _factor(clusters, own, own, weight)
    for in_float64 in range(2):
        count = _list_rivals(centers, ledger, entry, k, weight, ceiling, space)
        if count > 1 or ceiling == np.inf:
            if in_float64:
                for position in range(count):
                    rival = space.rivals[position]
                    square = distance(rows.points, place, clusters.centers, rival)
                    space.measures[rival] = square * rows.scale * rows.scale
            else:
                if not has_codes:
                    encode(rows.points, place, rows.middle, rows.scale, space.codes, slot)
                multiply(space.codes, slot, centers.codes, space.rivals, count, space.measures)
            measured += count
            transfer = weight, own, leaving
            best, ceiling = _record(
                centers, ledger, entry, k, transfer, ceiling, space, slot, in_float64
            )
            upper = math.sqrt(ceiling / _factor(clusters, best, own, weight)) * ROUNDED_UP
            ledger.upper[at] = upper - ledger.travel[np.uint64(best)] * _ROUNDED_DOWN
            ledger.anchors[at] = best
        second = _lowest_but(space.floors, k, best)
        if second > ceiling:
            return best, math.sqrt(second) - math.sqrt(ceiling), measured
    best = best_in_float64(rows, clusters, k, transfers, row, space.floors, 1, ceiling)
    return best, 0.0, measured


@subroutine
def _factor(clusters: WorkingClusters, cluster: int, own: int, weight: float) -> Any:
    """What the transfer of a row with that weight makes of its squared distance to a cluster."""
    if weight == 0:
        return 1.0
    mass = clusters.mass[np.uint64(cluster)] + LIGHTEST
    if cluster == own:
        return mass / max(mass - weight, mass * LEAST_MASS_LEFT)
    return mass / (mass + weight)


@subroutine
def _joining_factors(centers: CodedCenters, first: int, weight: float) -> Any:
    if weight == 0:
        return repeated(1.0)
    mass = simd.load(centers.mass, first)
    return mass / (mass + repeated(weight))


@subroutine
def _list_rivals(
    centers: CodedCenters,
    ledger: Ledger,
    entry: int,
    k: int,
    weight: float,
    ceiling: float,
    space: Workspace,
) -> int:
    """Fill `floors` from the bounds, and list the clusters that may cost `ceiling` or less."""
    count, rivals, stride = 0, 0, len(ledger.travel)
    for first in range(0, k, LANES_FLOAT32):
        bounds = simd.load(ledger.lower, entry * stride + first) - simd.load(ledger.travel, first)
        bounds = simd.maximum(bounds, repeated(0.0))
        floors = bounds * bounds * _joining_factors(centers, first, weight)
        if k - first < LANES_FLOAT32:
            floors += simd.load(_ZEROS_THEN_INFINITIES, LANES_FLOAT32 - (k - first))
        simd.store(space.floors, first, floors)
        rivals |= simd.bits(floors <= _capped(ceiling)) << (first % _WORD)
        if (first + LANES_FLOAT32) % _WORD == 0 or first + LANES_FLOAT32 >= k:
            count = _append_bits(space.rivals, count, rivals, first - first % _WORD)
            rivals = 0
    for spare in range(3):  # `multiply` reads on to a multiple of four
        space.rivals[np.uint64(count + spare)] = 0
    return count


@subroutine
def _append_bits(listed: NDArray[np.uint32], count: int, bits: int, first: int) -> int:
    """List the positions of the set bits, several at a time, to spare mispredictions."""
    end: int = count + simd.count_bits(bits)
    while True:
        for position in range(_LISTED_AT_ONCE):
            listed[np.uint64(count + position)] = first + simd.first_bit(bits)
            bits &= bits - 1
        count += _LISTED_AT_ONCE
        if count >= end:
            return end


@subroutine
def _capped(ceiling: float) -> Any:
    """Finite, so that the infinite floors of lanes without a cluster always lie above it."""
    return repeated(ceiling if ceiling < 2 * FAR else 2 * FAR)


@subroutine
def _record(
    centers: CodedCenters,
    ledger: Ledger,
    entry: int,
    k: int,
    transfer: tuple[float, int, float],  # the row's weight, its cluster, and that one's factor
    ceiling: float,
    space: Workspace,
    slot: int,
    in_float64: int,
) -> tuple[int, float]:
    """Turn the rivals' `measures` into bounds and floors. Returns the best, and its ceiling."""
    weight, own, leaving = transfer
    least, firsts = repeated(np.inf), simd.splat(np.int32(0))
    for first in range(0, k, LANES_FLOAT32):
        floors = simd.load(space.floors, first)
        is_rival = floors <= _capped(ceiling)
        if k > _FEW_CLUSTERS and not simd.bits(is_rival):
            continue
        squares, errors = simd.load(space.measures, first), repeated(UNDERFLOW)
        if not in_float64:
            squares, errors = estimate(space.codes, slot, centers.figures, first, squares)
        lows = simd.maximum(squares * repeated(_ROUNDED_DOWN) - errors, repeated(0.0))
        lows = simd.minimum(lows, repeated(FAR))
        highs = squares * repeated(ROUNDED_UP) + errors
        at = entry * len(ledger.travel) + first
        bounds = (simd.sqrt(lows) + simd.load(ledger.travel, first)) * repeated(_ROUNDED_DOWN)
        simd.store(ledger.lower, at, simd.where(is_rival, bounds, simd.load(ledger.lower, at)))
        if weight:
            factors = _joining_factors(centers, first, weight)
            factors = simd.with_lane(factors, own - first, np.float32(leaving))
            lows *= factors
            highs *= factors
        simd.store(space.floors, first, simd.where(is_rival, lows, floors))
        highs = simd.where(is_rival, highs, repeated(np.inf))
        firsts = simd.where(highs < least, simd.splat(np.int32(first)), firsts)
        least = simd.minimum(highs, least)
    lowest = simd.lowest(least)
    lane = simd.first_bit(simd.bits(least == simd.splat(lowest)))
    return simd.lane(firsts, lane) + lane, np.float64(lowest)


@subroutine
def _lowest_but(floors: Singles, k: int, cluster: int) -> Any:
    lowest = repeated(np.inf)
    for first in range(0, k, LANES_FLOAT32):
        values = simd.with_lane(simd.load(floors, first), cluster - first, np.float32(np.inf))
        lowest = simd.minimum(values, lowest)
    return simd.lowest(lowest)
