"""Scanning only the rows whose margin the centres' moves may have used up (Hamerly, 2010).

A row's margin shrinks by at most the two largest moves of an iteration. `spent` is the running sum
of those, and a row's note is its margin plus what had been spent at its last scan. The row is due
once `spent` reaches the note, so a row that is skipped costs one comparison and no write.
"""

import numpy as np

from pdcluster.core.arrays import Ints, ceil_div
from pdcluster.core.kmeans.clusters import WorkingClusters
from pdcluster.core.kmeans.rows import TILE, ZERO, Singles, WorkingRows
from pdcluster.core.kmeans.scanning.tiles import present_rows, repeated, scan_tiles
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, kernel, subroutine
from pdcluster.core.runtime.simd import LANES_FLOAT32

# Due rows are gathered from so many tiles at once: enough to fill a tile when few are due, and few
# enough that the gathered ones stay in the cache.
TILES_PER_BATCH = 64
ROUNDED_UP = 1 + 2.0**-21  # covers the rounding of a few sums in float32

_ROWS_AHEAD = 24  # time for a row to arrive from memory
_GATHERING_COST = 36  # to gather a row costs about as much as to scan it against so many centres


@subroutine
def due_rows(notes: Singles, count: int, tile: int, spent: float) -> int:
    """A bit for each row of a tile that must be scanned. While nothing is spent, all are."""
    limit = repeated(spent * ROUNDED_UP if spent else np.inf)
    safe = simd.bits(limit < simd.load(notes, tile * TILE))
    safe |= simd.bits(limit < simd.load(notes, tile * TILE + LANES_FLOAT32)) << LANES_FLOAT32
    due: int = present_rows(count, tile) & ~safe
    return due


@kernel
def scan_due_tiles(
    rows: WorkingRows,
    clusters: WorkingClusters,
    k: int,
    transfers: bool,
    spent: float,
    start: int,
    stop: int,
) -> int:
    """As `scan_tiles`, for the due rows among those flagged. Returns how many it scanned."""
    # A batch is a small problem of its own, which shares the centres.
    size, width = TILES_PER_BATCH * TILE, len(rows.middle)
    members, places = np.empty(size, np.int64), np.empty(size, rows.places.dtype)
    weights = np.empty(size if len(rows.weights) else 0)
    shares = np.zeros(len(weights), np.float32)
    tiles = np.empty((min(TILES_PER_BATCH, stop - start), width, TILE), np.float32)
    frame = rows.origin, rows.middle, rows.scale, rows.tie
    shared = clusters.centers, clusters.sums, clusters.mass, clusters.sizes, clusters.spread
    costs = np.empty(len(clusters.costs), np.float32)
    in_place = WorkingClusters(
        *shared,
        clusters.coarse,
        costs,
        clusters.labels,
        clusters.proposals,
        clusters.flags,
        clusters.notes,
    )
    labels, proposals = np.zeros(size, np.int32), np.empty(size, np.int32)
    flags, notes = np.empty(TILES_PER_BATCH, np.uint32), np.empty(size, np.float32)
    gathered = WorkingClusters(*shared, clusters.coarse, costs, labels, proposals, flags, notes)
    scanned = 0
    for first in range(start, stop, TILES_PER_BATCH):
        last = min(first + TILES_PER_BATCH, stop)
        count = _list_due(len(rows.places), clusters, spent, first, last, members)
        if count * (k + _GATHERING_COST) > (last - first) * TILE * k:
            scan_tiles(rows, in_place, k, transfers, spent, first, last)
            scanned += (last - first) * TILE
        elif count:
            batch = WorkingRows(rows.points, places[:count], weights, shares, tiles, *frame)
            _gather(rows, clusters, members, batch, gathered)
            scan_tiles(batch, gathered, k, transfers, spent, ZERO, ceil_div(count, TILE))
            _scatter(gathered, members, count, clusters)
            scanned += count
    return scanned


@bare_kernel
def _list_due(
    count: int, clusters: WorkingClusters, spent: float, start: int, stop: int, members: Ints
) -> int:
    listed = 0
    for tile in range(start, stop):
        due = due_rows(clusters.notes, count, tile, spent) & clusters.flags[np.uint64(tile)]
        clusters.flags[np.uint64(tile)] = 0
        while due:
            members[np.uint64(listed)] = tile * TILE + simd.first_bit(due)
            due &= due - 1
            listed += 1
    return listed


@bare_kernel
def _gather(
    rows: WorkingRows,
    clusters: WorkingClusters,
    members: Ints,
    batch: WorkingRows,
    gathered: WorkingClusters,
) -> None:
    tile, width = np.uint64(TILE), np.uint64(len(rows.middle))
    # Only the last tile has spare lanes. To clear all would cost wide rows more than their scan.
    last = np.uint64((len(batch.places) - 1) // TILE)
    for column in range(width):
        for lane in range(tile):
            batch.tiles[last, column, lane] = 0
    for slot in range(np.uint64(len(batch.places))):
        row = np.uint64(members[slot])
        batch.places[slot] = rows.places[row]
        gathered.labels[slot] = clusters.labels[row]
        coming = members[min(slot + np.uint64(_ROWS_AHEAD), np.uint64(len(batch.places) - 1))]
        at = coming // TILE * TILE * len(rows.middle) + coming % TILE
        for column in range(width):
            simd.prefetch(rows.tiles, at)
            at += TILE
            value = rows.tiles[row // tile, column, row % tile]
            batch.tiles[slot // tile, column, slot % tile] = value
        if len(rows.weights):
            batch.weights[slot] = rows.weights[row]
            batch.shares[slot] = rows.shares[row]


@bare_kernel
def _scatter(
    gathered: WorkingClusters, members: Ints, count: int, clusters: WorkingClusters
) -> None:
    for slot in range(np.uint64(count)):
        row = members[slot]
        clusters.notes[np.uint64(row)] = gathered.notes[slot]
        if gathered.proposals[slot] != gathered.labels[slot]:
            clusters.proposals[row] = gathered.proposals[slot]
            clusters.flags[row // TILE] |= 1 << (row % TILE)
