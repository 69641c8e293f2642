"""Scanning wide rows, with a lower bound on the distance to each centre (Elkan, 2003).

A centre's `travel` is the length of its path so far. A bound is stored with the travel of the
moment added, so it stays valid without being rewritten. Only centres whose bound does not rule them
out are measured: through their codes, and if that leaves a close call, in float64.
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
    ZERO,
    Singles,
    WorkingRows,
    ceil_div,
    distance,
    padded,
    place_of,
    weight_of,
)
from pdcluster.core.kmeans.scanning.codes import (
    LENGTH,
    RESIDUAL,
    SQUARE,
    STEP,
    Codes,
    blank_codes,
    encode,
    multiply,
)
from pdcluster.core.kmeans.scanning.margins import ROUNDED_UP, due_rows
from pdcluster.core.kmeans.scanning.tiles import FAR, UNDERFLOW, best_in_float64, repeated
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES_FLOAT32

_MOST_BYTES = 2**27  # of bounds in a run: all that 30,000 rows and 1,024 centres need
_NOBODY = 255  # as an owner
_ROUNDED_DOWN = 1 / ROUNDED_UP
_ZEROS_THEN_INFINITIES = np.repeat(np.array([0, np.inf], np.float32), LANES_FLOAT32)


class Ledger(NamedTuple):
    """The bounds of a run. If there is no room for all, the rows of a tile share a few entries."""

    lower: Singles  # (entries, k padded) plus the centre's travel
    upper: Singles  # (entries,) on the distance to the anchor, less its travel
    anchors: NDArray[np.uint32]  # (entries,) the row's best cluster at its last scan
    owners: NDArray[np.uint8]  # (entries,) the lane of the row that an entry describes
    travel: Singles  # (k padded,)
    mass: Singles  # (k padded,)
    center_codes: Codes


class Workspace(NamedTuple):
    """What each task needs for itself."""

    spare: Ledger  # one entry, for a row that finds its own taken
    code: Codes  # one row
    listed: NDArray[np.uint32]  # (k padded + 4,) the centres to measure
    products: NDArray[np.int32]  # as listed
    floors: Singles  # (k padded,) the least that each cluster can cost


def ledger_bytes(count: int, capacity: int) -> int:
    return 4 * math.prod(_ledger_shape(count, capacity))


def _ledger_shape(count: int, capacity: int) -> tuple[int, int]:
    tile_count, stride = ceil_div(count, TILE), padded(capacity, LANES_FLOAT32)
    per_tile = TILE
    while per_tile > 1 and 4 * tile_count * per_tile * stride > _MOST_BYTES:
        per_tile //= 2
    return tile_count * per_tile, stride


def blank_ledger(rows: WorkingRows, capacity: int) -> Ledger:
    entries, stride = _ledger_shape(len(rows.places), capacity)
    travel, mass = np.zeros(stride, np.float32), np.ones(stride, np.float32)
    return Ledger(*_entries(entries, stride), travel, mass, blank_codes(capacity, len(rows.middle)))


def _entries(count: int, stride: int) -> tuple[Any, Any, Any, Any]:
    lower = aligned_empty(count * stride, np.float32).reshape(count, stride)
    owners = np.full(count, _NOBODY, np.uint8)
    return lower, np.empty(count, np.float32), np.empty(count, np.uint32), owners


def forget_bounds(ledger: Ledger) -> None:
    ledger.owners.fill(_NOBODY)
    ledger.travel.fill(0)


def workspace_for(ledger: Ledger, width: int) -> Workspace:
    stride = len(ledger.travel)
    return Workspace(
        spare=Ledger(*_entries(1, stride), ledger.travel, ledger.mass, ledger.center_codes),
        code=blank_codes(1, width),
        listed=np.zeros(stride + 4, np.uint32),
        products=np.empty(stride + 4, np.int32),
        floors=aligned_empty(stride, np.float32),
    )


@bare_kernel
def encode_centers(
    rows: WorkingRows, clusters: WorkingClusters, k: int, transfers: bool, ledger: Ledger
) -> None:
    for cluster in range(k):
        encode(clusters.centers, cluster, rows.middle, rows.scale, ledger.center_codes, cluster)
        ledger.mass[cluster] = clusters.mass[cluster] + LIGHTEST if transfers else 1.0


@bare_kernel
def scan_due_codes(
    rows: WorkingRows,
    clusters: WorkingClusters,
    k: int,
    transfers: bool,
    spent: float,
    start: int,
    stop: int,
    codes: Codes,
    ledger: Ledger,
    space: Workspace,
) -> int:
    """As `scan_tiles`, for the due rows. Returns how many distances it measured."""
    per_tile, measured = len(ledger.owners) // len(clusters.flags), 0
    for tile in range(start, stop):
        flags = 0
        left = due = due_rows(clusters.notes, len(rows.places), tile, spent)
        while left:
            lane = simd.first_bit(left)
            left &= left - 1
            row = tile * TILE + lane
            book, entry = ledger, tile * per_tile + (lane & (per_tile - 1))
            owner = ledger.owners[np.uint64(entry)]
            if owner != lane:
                # Two rows that are always due must not evict each other in turn.
                if owner != _NOBODY and due >> owner & 1:
                    book, entry = space.spare, 0
                _open_entry(book, entry, lane)
            best, margin, count = _scan_row(
                rows, clusters, k, transfers, row, codes, book, entry, space
            )
            measured += count
            clusters.proposals[np.uint64(row)] = best
            clusters.notes[np.uint64(row)] = spent + margin
            flags |= (best != clusters.labels[np.uint64(row)]) << lane
        clusters.flags[tile] = flags
    return measured


@subroutine
def _open_entry(ledger: Ledger, entry: int, lane: int) -> None:
    stride = len(ledger.travel)
    for at in range(entry * stride, (entry + 1) * stride, LANES_FLOAT32):
        simd.store(ledger.lower, at, repeated(0.0))
    ledger.upper[entry] = np.inf
    ledger.anchors[entry] = 0
    ledger.owners[entry] = lane


@subroutine
def _scan_row(
    rows: WorkingRows,
    clusters: WorkingClusters,
    k: int,
    transfers: bool,
    row: int,
    codes: Codes,
    ledger: Ledger,
    entry: int,
    space: Workspace,
) -> tuple[int, float, int]:
    """A row's best cluster, its margin, and the number of distances measured."""
    own, place = int(clusters.labels[np.uint64(row)]), place_of(rows, row)
    weight = weight_of(rows.weights, row) if transfers else 0.0
    if transfers and clusters.sizes[own] == 1:
        return own, 0.0, 0
    best, ceiling, measured = int(ledger.anchors[np.uint64(entry)]), np.inf, 0
    if best < k:
        upper = ledger.upper[np.uint64(entry)] + ledger.travel[np.uint64(best)] * ROUNDED_UP
        ceiling = upper * upper * _factor(clusters, best, own, weight) * ROUNDED_UP
    for in_float64 in range(2):
        count = _list_rivals(ledger, entry, k, weight, ceiling, space)
        if count <= 1 and ceiling < np.inf:
            break
        source, slot = codes, row
        if not in_float64:
            if not len(codes.figures):
                source, slot = space.code, 0
                encode(rows.points, place, rows.middle, rows.scale, source, ZERO)
            multiply(source, slot, ledger.center_codes, space.listed, count, space.products)
        measured += count
        ceiling, best_high = np.inf, np.inf
        for position in range(np.uint64(count)):
            cluster = space.listed[position]
            if in_float64:
                square = distance(rows.points, place, clusters.centers, cluster)
                square *= rows.scale * rows.scale
                error = UNDERFLOW
            else:
                product = space.products[position]
                square, error = _estimate(source, slot, ledger.center_codes, cluster, product)
            low = min(max(square - error, 0.0), FAR) * _ROUNDED_DOWN
            high = (square + error) * ROUNDED_UP
            bound = math.sqrt(np.float32(low)) + ledger.travel[cluster]
            ledger.lower[np.uint64(entry), cluster] = bound * _ROUNDED_DOWN
            factor = _factor(clusters, cluster, own, weight)
            space.floors[cluster] = low * factor
            if high * factor <= ceiling:
                best, ceiling, best_high = int(cluster), high * factor, high
        ledger.anchors[np.uint64(entry)] = best
        upper = math.sqrt(best_high) * ROUNDED_UP
        ledger.upper[np.uint64(entry)] = upper - ledger.travel[np.uint64(best)] * _ROUNDED_DOWN
        second = _lowest_but(space.floors, k, best)
        if second > ceiling:
            return best, math.sqrt(second) - math.sqrt(ceiling), measured
        if in_float64:
            choice = best_in_float64(rows, clusters, k, transfers, row, space.floors, 1, ceiling)
            return choice, 0.0, measured
    second = _lowest_but(space.floors, k, best)
    return best, math.sqrt(second) - math.sqrt(ceiling), measured


@subroutine
def _factor(clusters: WorkingClusters, cluster: int, own: int, weight: float) -> Any:
    """What a transfer of `weight` makes of a squared distance."""
    if weight == 0:
        return 1.0
    mass = clusters.mass[np.uint64(cluster)]
    return mass / (max(mass - weight, mass * LEAST_MASS_LEFT) if cluster == own else mass + weight)


@subroutine
def _list_rivals(
    ledger: Ledger, entry: int, k: int, weight: float, ceiling: float, space: Workspace
) -> int:
    """Fill `floors` from the bounds, and list the clusters that may cost `ceiling` or less."""
    count, stride = 0, len(ledger.travel)
    for first in range(0, k, LANES_FLOAT32):
        bounds = simd.load(ledger.lower, entry * stride + first) - simd.load(ledger.travel, first)
        bounds = simd.maximum(bounds, repeated(0.0))
        floors = bounds * bounds
        if weight:
            mass = simd.load(ledger.mass, first)
            floors *= mass / (mass + repeated(weight))
        rivals = simd.bits(floors <= repeated(ceiling))
        if k - first < LANES_FLOAT32:
            rivals &= (1 << (k - first)) - 1
            floors += simd.load(_ZEROS_THEN_INFINITIES, LANES_FLOAT32 - (k - first))
        simd.store(space.floors, first, floors)
        while rivals:
            space.listed[np.uint64(count)] = first + simd.first_bit(rivals)
            rivals &= rivals - 1
            count += 1
    return count


@subroutine
def _estimate(row_codes: Codes, slot: int, center_codes: Codes, cluster: int, product: int) -> Any:
    """A squared distance from the product of two codes, and a bound on its error."""
    row, center = row_codes.figures, center_codes.figures
    at = np.uint64(slot)
    square = row[at, SQUARE] + center[cluster, SQUARE]
    square -= 2 * row[at, STEP] * center[cluster, STEP] * product
    error = (
        row[at, RESIDUAL] * center[cluster, LENGTH] + row[at, LENGTH] * center[cluster, RESIDUAL]
    )
    return square, 2 * error + UNDERFLOW


@subroutine
def _lowest_but(floors: Singles, k: int, cluster: int) -> Any:
    lowest = repeated(np.inf)
    for first in range(0, k, LANES_FLOAT32):
        values = simd.with_lane(simd.load(floors, first), cluster - first, np.float32(np.inf))
        lowest = simd.minimum(values, lowest)
    return simd.lowest(lowest)
