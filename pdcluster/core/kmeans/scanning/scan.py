"""One pass over the rows: which filter it takes, which rows it may skip, and on which threads."""

import math
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans.clusters import WorkingClusters
from pdcluster.core.kmeans.pacing import LEAST_SHARED_WORK, is_small, scan_work, tick
from pdcluster.core.kmeans.rows import (
    SCALED_RANGE_EXPONENT,
    ZERO,
    Singles,
    WorkingRows,
    ceil_div,
    distance,
    padded,
)
from pdcluster.core.kmeans.scanning import elkan
from pdcluster.core.kmeans.scanning.codes import Codes, codes_of
from pdcluster.core.kmeans.scanning.ledger import blank_ledger, clear_ledger
from pdcluster.core.kmeans.scanning.margins import ROUNDED_UP, TILES_PER_BATCH, scan_due_tiles
from pdcluster.core.kmeans.scanning.tiles import NO_MARGINS, coarsen, scan_tiles
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, when_compiled
from pdcluster.core.runtime.threads import run_blocks, thread_count

_LIKELY_FACTOR = 4.0
_MOST_LIKELY_SHARE = 0.5
_WORK_PER_TASK = 250e6  # in units of `scan_work`: about 3 ms
_MOST_WORK_PER_TASK = 8e9  # about 0.1 s, should every row be due after all


class Dataset(NamedTuple):
    """Rows, and what all runs on them share."""

    rows: WorkingRows
    codes: Codes | None  # unless they have tiles


def dataset_of(rows: WorkingRows) -> Dataset:
    return Dataset(rows, None if len(rows.tiles) else codes_of(rows))


class Bounds:
    """What a large run knows from earlier scans, and how far its centres have moved since."""

    def __init__(self, dataset: Dataset, capacity: int) -> None:
        rows, self.codes = dataset
        self.ledger = None if self.codes is None else blank_ledger(len(rows.places), capacity)
        self.centers = (
            None if self.codes is None else elkan.blank_centers(capacity, len(rows.middle))
        )
        self.travel = np.zeros(capacity, np.float32) if self.ledger is None else self.ledger.travel
        self.earlier_centers = np.zeros((capacity, len(rows.origin)))
        self.spent = 0.0  # see `margins`
        self.last_work = math.inf
        # Hardly any centre moves straight at a row. In d dimensions a move in a random direction
        # changes a distance by 1/√d of its length; moves are not random, hence the factor.
        self.likely_share = min(_LIKELY_FACTOR / math.sqrt(len(rows.middle)), _MOST_LIKELY_SHARE)

    def follow(self, rows: WorkingRows, centers: Floats, share: float) -> None:
        """Take that share of the centres' moves since the last call off every bound."""
        largest_two = _follow(centers, self.earlier_centers, rows.scale * share, self.travel)
        self.spent += largest_two
        # Beside a leap from outside the data, float32 could not hold the later steps.
        diameter = 2.0**SCALED_RANGE_EXPONENT * math.sqrt(len(rows.middle))
        if not largest_two <= 2 * diameter:
            self.forget()

    def forget(self) -> None:
        self.spent = 0.0
        self.last_work = math.inf
        self.travel.fill(0)
        if self.ledger is not None:
            clear_ledger(self.ledger)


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
    bounds.follow(rows, clusters.centers, bounds.likely_share if transfers else 1.0)
    _scan_due_rows(rows, clusters, bounds, k, transfers)


def scan_every_row(
    rows: WorkingRows, clusters: WorkingClusters, bounds: Bounds | None, k: int, transfers: bool
) -> None:
    """As `scan`, whatever became of the labels, the notes and `k`. Every row gets a proposal."""
    if bounds is None:
        return _scan_serially(rows, clusters, bounds, k, transfers)
    bounds.follow(rows, clusters.centers, 1.0)
    bounds.spent = 0.0
    bounds.last_work = math.inf
    _scan_due_rows(rows, clusters, bounds, k, transfers)


def _scan_serially(
    rows: WorkingRows, clusters: WorkingClusters, bounds: None, k: int, transfers: bool
) -> None:
    tick()
    coarsen(rows, clusters, k, transfers)
    scan_tiles(rows, clusters, k, transfers, NO_MARGINS, ZERO, len(rows.tiles))


when_compiled(scan, _scan_serially)
when_compiled(scan_every_row, _scan_serially)


def _scan_due_rows(
    rows: WorkingRows, clusters: WorkingClusters, bounds: Bounds, k: int, transfers: bool
) -> None:
    tick()
    codes, ledger, width = bounds.codes, bounds.ledger, len(rows.middle)

    def scan_block(start: int, stop: int) -> int:
        """Returns the work that it took."""
        task = rows, clusters, k, transfers, bounds.spent, start, stop
        if codes is None or ledger is None:
            return scan_work(scan_due_tiles(*task), width, k)
        space = elkan.workspace_for(bounds.centers, codes, width)
        scanned, distances = elkan.scan_due_codes(*task, bounds.centers, ledger, space)
        return distances * width + scanned * 4000

    if ledger is None:
        coarsen(rows, clusters, k, transfers)
    else:
        elkan.encode_centers(rows, clusters, k, transfers, bounds.centers)
    full_work = scan_work(len(rows.places), width, k)
    tasks = _task_count(min(bounds.last_work, full_work), full_work)
    block = ceil_div(len(clusters.flags), tasks)
    if ledger is None:  # which rows are scanned depends on the batches, so no task may split one
        block = padded(block, TILES_PER_BATCH)
    bounds.last_work = sum(run_blocks(scan_block, len(clusters.flags), block))


def _task_count(likely_work: float, full_work: float) -> int:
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
