"""One pass over the rows: which filter it takes, which rows it may skip, and on which threads."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints, ceil_div
from pdcluster.core.kmeans.clusters import WorkingClusters
from pdcluster.core.kmeans.pacing import LEAST_SHARED_WORK, is_small, scan_work, tick
from pdcluster.core.kmeans.rows import (
    SCALED_RANGE_EXPONENT,
    TILE,
    ZERO,
    Singles,
    WorkingRows,
    distance,
    padded,
    tiled_subset,
)
from pdcluster.core.kmeans.scanning import elkan
from pdcluster.core.kmeans.scanning.codes import Codes, codes_of
from pdcluster.core.kmeans.scanning.ledger import Ledger, blank_ledger, clear_ledger
from pdcluster.core.kmeans.scanning.margins import ROUNDED_UP, TILES_PER_BATCH, scan_due_tiles
from pdcluster.core.kmeans.scanning.screening import SCREENING_COST, screen
from pdcluster.core.kmeans.scanning.tiles import NO_MARGINS, coarsen, scan_tiles
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, when_compiled
from pdcluster.core.runtime.threads import run_blocks, thread_count

# Hardly any centre moves straight at a row. A move in a random direction changes a distance by
# 1/√d of its length. Moves are not random: with less than 4/√d, descents on embeddings missed so
# many rows that they took longer.
_LIKELY_SHARE_TIMES_ROOT = 4.0
_MOST_LIKELY_SHARE = 0.5  # the two largest moves seldom both concern one row
_WORK_PER_TASK = 250e6  # in units of `scan_work`: about 3 ms
_WORK_PER_CODED_ROW = 4000  # 50 ns to read its bounds and fetch its code
_MOST_WORK_PER_TASK = 8e9  # about 0.1 s, should every row be due after all


class Dataset(NamedTuple):
    """Rows, and what all runs on them share."""

    rows: WorkingRows
    codes: Codes | None  # unless they have tiles


def dataset_of(rows: WorkingRows) -> Dataset:
    return Dataset(rows, None if len(rows.tiles) else codes_of(rows))


class _Coded(NamedTuple):
    codes: Codes
    centers: elkan.CodedCenters
    ledger: Ledger


class Bounds:
    """What a large run knows from earlier scans, and how far its centres have moved since."""

    def __init__(self, dataset: Dataset, capacity: int) -> None:
        rows, codes = dataset
        width = len(rows.middle)
        self._rows = rows
        self.coded: _Coded | None = None
        self.travel = np.zeros(capacity, np.float32)
        if codes is not None:
            ledger = blank_ledger(len(rows.places), capacity)
            self.coded = _Coded(codes, elkan.blank_centers(capacity, width), ledger)
            self.travel = ledger.travel
        self.earlier_centers = np.zeros((capacity, len(rows.origin)))
        self.is_restarted = True
        self.spent = 0.0  # see `margins`
        self.last_work = math.inf  # decides only how the next scan is shared among threads
        self.unscreened_work = 0.0  # of the last scan that margins alone have spared
        self.likely_share = min(_LIKELY_SHARE_TIMES_ROOT / math.sqrt(width), _MOST_LIKELY_SHARE)

    @cached_property
    def tiled_rows(self) -> WorkingRows:
        """A tiled copy of coded rows, from which a search seeds again and again."""
        return tiled_subset(self._rows, np.arange(len(self._rows.places)), self._rows.weights)

    def few_that_moved(self, rows: WorkingRows, centers: Floats) -> Ints | None:
        """The centres that moved since the last scan, if to screen by them beats the margins."""
        count, width = len(rows.places), len(rows.middle)
        least_work = scan_work(count, width, SCREENING_COST)
        if self.coded is not None or self.unscreened_work <= least_work:
            return None
        (moved,) = (centers != self.earlier_centers).any(axis=1).nonzero()
        # Their own rows are then scanned in full, which costs as much again.
        work = scan_work(count, width, SCREENING_COST + 2 * len(moved))
        return moved if work < self.unscreened_work else None

    def follow(self, rows: WorkingRows, centers: Floats, share: float) -> None:
        """Take that share of the centres' moves since the last call off every bound."""
        largest_two = _follow(centers, self.earlier_centers, rows.scale * share, self.travel)
        self.spent += largest_two
        # Beside a leap from outside the data, float32 could not hold the later steps.
        diameter = 2.0**SCALED_RANGE_EXPONENT * math.sqrt(len(rows.middle))
        if not largest_two <= 2 * diameter:
            self.forget()

    def forget(self) -> None:
        self.is_restarted = True
        self.travel.fill(0)
        if self.coded is not None:
            clear_ledger(self.coded.ledger)


def bounds_for(dataset: Dataset, k: int, capacity: int) -> Bounds | None:
    return None if is_small(dataset.rows, k) else Bounds(dataset, capacity)


def scan(
    rows: WorkingRows, clusters: WorkingClusters, bounds: Bounds | None, k: int, transfers: bool
) -> None:
    """Flag the rows that have a better cluster than their own, and fill in their `proposals`.

    The best is that of the nearest centre, the first of equals. With `transfers` it is the cluster
    in which the row would add least to the sum of squares, given that the centres follow it; such
    a scan trusts its bounds further than is sure, and may miss a row unless they were forgotten.
    """
    if bounds is None:
        return _scan_serially(rows, clusters, bounds, k, transfers)
    is_sure = bounds.is_restarted or not transfers
    may_screen = not bounds.is_restarted and not transfers
    moved = bounds.few_that_moved(rows, clusters.centers) if may_screen else None
    bounds.follow(rows, clusters.centers, 1.0 if is_sure else bounds.likely_share)
    if bounds.is_restarted:
        bounds.is_restarted = False
        bounds.spent = 0.0
        bounds.last_work = math.inf
        moved = None
    _scan_due_rows(rows, clusters, bounds, k, transfers, moved)


def restart(bounds: Bounds | None) -> None:
    """Let the next scan propose for every row, whatever became of the labels, notes and `k`."""
    if bounds is not None:
        bounds.is_restarted = True


def distrust(bounds: Bounds | None) -> None:
    """Let the next scan trust no bound, and later ones take twice as much off theirs.

    A descent that went on missing rows would stall again and again.
    """
    if bounds is not None:
        bounds.forget()
        bounds.likely_share = min(2 * bounds.likely_share, 1.0)


def _scan_serially(
    rows: WorkingRows, clusters: WorkingClusters, bounds: None, k: int, transfers: bool
) -> None:
    tick()
    coarsen(rows, clusters, k, transfers)
    scan_tiles(rows, clusters, k, transfers, NO_MARGINS, ZERO, len(rows.tiles))


when_compiled(scan, _scan_serially)
when_compiled(restart, lambda bounds: None)
when_compiled(distrust, lambda bounds: None)


def _scan_due_rows(
    rows: WorkingRows,
    clusters: WorkingClusters,
    bounds: Bounds,
    k: int,
    transfers: bool,
    moved: Ints | None,
) -> None:
    tick()
    coded, width, tile_count = bounds.coded, len(rows.middle), len(clusters.flags)

    def scan_block(start: int, stop: int) -> int:
        """Returns the work that it took."""
        task = rows, clusters, k, transfers, bounds.spent, start, stop
        if moved is not None:
            screen(rows, clusters, moved, start, stop)
            screening = scan_work((stop - start) * TILE, width, SCREENING_COST + len(moved))
            return screening + scan_work(scan_due_tiles(*task), width, k)
        if coded is None:
            clusters.flags[start:stop] = 2**TILE - 1
            return scan_work(scan_due_tiles(*task), width, k)
        space = elkan.workspace_for(coded.centers, coded.codes, width)
        scanned, distances = elkan.scan_due_codes(*task, coded.centers, coded.ledger, space)
        return scanned * _WORK_PER_CODED_ROW + distances * width

    full_work = scan_work(len(rows.places), width, k)
    block = ceil_div(tile_count, _task_count(min(bounds.last_work, full_work), full_work))
    if coded is None:
        coarsen(rows, clusters, k, transfers)
        # Which rows are scanned depends on the batches, so no task may split one.
        block = padded(block, TILES_PER_BATCH)
    else:
        elkan.encode_centers(rows, clusters, k, transfers, coded.centers)
    bounds.last_work = sum(run_blocks(scan_block, tile_count, block))
    if moved is None:
        bounds.unscreened_work = bounds.last_work


def _task_count(likely_work: float, full_work: float) -> int:
    """A multiple of the threads that are worth waking, so that they finish together."""
    threads = min(thread_count(), max(1, 2 * int(likely_work / LEAST_SHARED_WORK)))
    tasks = max(likely_work / _WORK_PER_TASK, full_work / _MOST_WORK_PER_TASK)
    return threads * (1 + int(tasks / threads))


@bare_kernel
def _follow(centers: Floats, earlier: Floats, scale: float, travel: Singles) -> float:
    """Add each centre's scaled move to its travel, and return the sum of the two largest."""
    largest = second = 0.0
    for cluster in range(len(centers)):
        move = math.sqrt(distance(centers, cluster, earlier, cluster)) * scale * ROUNDED_UP
        if move > 0:
            travel[cluster] = (travel[cluster] + move) * ROUNDED_UP
            second = max(second, min(move, largest))
            largest = max(largest, move)
    simd.copy(earlier, 0, centers, 0, centers.size)
    return largest + second
