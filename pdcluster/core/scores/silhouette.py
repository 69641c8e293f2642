"""Silhouette widths in linear memory. Rousseeuw (1987), J. Comput. Appl. Math. 20.

With the rows sorted by cluster, each meets the clusters one after another, and needs only a
running sum and the best mean so far. Each distance is computed once and serves both of its rows:
each row of a band is measured against all later rows, which finishes the band and brings those
rows one band further.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances import products
from pdcluster.core.distances.formulas import SUMS_OF_SQUARES
from pdcluster.core.distances.matrix import pair_cost, rectangle, row_origins
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.space import (
    Space,
    formula_of,
    nothing_in_common,
    skips_columns,
    space_for,
    transformed_bytes,
)
from pdcluster.core.errors import RowError
from pdcluster.core.runtime import memory, simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_blocks, run_tasks, thread_count

# For each row in a piece of the sorted rows, its distances from the earlier rows of a band.
_Measure: TypeAlias = Callable[[range], Floats]

# A band holds whole tiles. A longer one reads the later rows less often, but outgrows the caches.
_BAND_STEP, _LONGEST_BAND = 48, 240
_MOST_VALUES_PER_BAND = 750_000
# A piece holds whole tiles of either kernel, and at most 2 MB of distances, to stay in cache.
_PIECE_STEP, _LONGEST_PIECE = 24, 1008
# In units of `pair_cost`: a few milliseconds, since all threads wait at the end of each band.
_WORK_PER_PIECE = 40_000_000
# From so many columns on, dot products save more than their checks cost.
_COLUMNS_FOR_PRODUCTS = 24
# The tally, the order, the results and their temporary copies: some twenty numbers.
_BYTES_PER_ROW = 160
# Rows of a ready-made matrix that are read together. Their columns share four cache lines.
_STORED_ROWS_AT_ONCE = 32
# Reading so many takes about a millisecond.
_STORED_PAIRS_PER_TASK = 2_000_000


class _Tally(NamedTuple):
    labels: Ints  # (n,)
    weights: Floats  # (n,)
    sizes: Floats  # (clusters,) the sums of their weights
    within: Floats  # (n,) the weighted sum of distances to a row's own cluster
    between: Floats  # (n,) the lowest mean distance to another cluster
    neighbors: Ints  # (n,) that cluster


class _Sweep(NamedTuple):
    """Where rows that are sorted by cluster stand on their way through the clusters."""

    ends: Ints  # (clusters,) the row after each one's last
    running: Floats  # (n,) the weighted sum of distances to the cluster that a row has met in part


def widths(
    points: Floats, labels: Ints, count: int, metric: Metric, weights: Floats | None = None
) -> tuple[Ints, Floats]:
    """Each row's nearest other cluster and its width. Every label in `0..count-1` occurs.

    `weights`, from 0, weigh the rows in every mean distance. If all are whole numbers they are
    counts: the widths are those of the repeated rows, whose own copies lie at distance 0.
    Otherwise they are shares, as in a survey: a row is left out of its own mean altogether, so
    that their unit does not matter. A row with no company in its cluster has width 0.
    """
    total, width = points.shape
    by_products = _suits_products(points, metric)
    memory.require(
        _bytes_needed(points, count, metric, by_products),
        f"The silhouette of {total:,} rows in {count:,} clusters",
        "Use fewer rows or columns.",
    )
    order = np.argsort(labels, kind="stable")
    tally = _new_tally(labels[order], count, None if weights is None else weights[order])
    if by_products:
        embedded = np.ascontiguousarray(metric.embed(points), np.float64)
        measure_for = partial(_by_products, embedded, order, formula_of(metric))
        _meet_all(tally, measure_for, width, cost=width)
    else:
        try:
            space = space_for(points[order], metric)
            _meet_all(tally, lambda band: partial(_by_tiles, space, band), width, pair_cost(space))
        except RowError as error:
            raise error.renumbered(order) from None
    neighbors, row_widths = np.empty(total, np.int64), np.empty(total)
    neighbors[order] = tally.neighbors
    row_widths[order] = _widths_of(tally)
    return neighbors, row_widths


def widths_from_condensed(
    distances: Floats, labels: Ints, count: int, weights: Floats | None = None
) -> tuple[Ints, Floats]:
    """As `widths`, from the distances of all pairs `i < j` in row-major order."""
    total = len(labels)
    tally, origins = _new_tally(labels, count, weights), row_origins(total)

    def read_rows(start: int, stop: int) -> None:
        sums = np.empty((count, _STORED_ROWS_AT_ONCE))
        _meet_stored(tally, distances, origins, start, stop, sums)
        progress.advance(stop - start)

    groups_per_task = _STORED_PAIRS_PER_TASK // (total * _STORED_ROWS_AT_ONCE) + 1
    with Progress("Silhouette", total, "row") as progress:
        run_blocks(read_rows, total, groups_per_task * _STORED_ROWS_AT_ONCE)
    return tally.neighbors, _widths_of(tally)


def _bytes_needed(points: Floats, count: int, metric: Metric, by_products: bool) -> int:
    total, width = points.shape
    # Tiles read a sorted copy and its panels. Products read the rows where they lie.
    copies = transformed_bytes(points, metric) + (0 if by_products else 2 * 8 * points.size)
    # Each row of a band has its values, its sums to every cluster and each thread's distances.
    band = (
        8
        * min(_LONGEST_BAND, total)
        * (width + count + min(_LONGEST_PIECE * thread_count(), total))
    )
    return int(copies + band + _BYTES_PER_ROW * total)


def _new_tally(labels: Ints, count: int, weights: Floats | None) -> _Tally:
    total = len(labels)
    weights = np.ones(total) if weights is None else np.array(weights, np.float64)
    return _Tally(
        labels=labels.astype(np.int64),
        weights=weights,
        sizes=np.bincount(labels, weights, count).astype(np.float64),
        within=np.zeros(total),
        between=np.full(total, np.inf),
        neighbors=np.zeros(total, np.int64),
    )


def _widths_of(tally: _Tally) -> Floats:
    company, between = _weight_of_company(tally), tally.between
    with np.errstate(invalid="ignore", divide="ignore"):
        within = tally.within / company
        ratios = (between - within) / np.maximum(within, between)
    is_defined = (company > 0) & (within != between) & (between < np.inf)
    return np.where(is_defined, ratios, 0.0)


def _weight_of_company(tally: _Tally) -> Floats:
    """For each row, the weight of the rest of its cluster."""
    labels, weights, sizes = tally.labels, tally.weights, tally.sizes[tally.labels]
    if (weights == np.rint(weights)).all():
        return sizes - np.minimum(weights, 1.0)
    # The difference would cancel for a row that holds nearly all of its cluster's weight.
    is_dominant = weights > sizes / 2
    rests = np.bincount(labels, np.where(is_dominant, 0.0, weights))
    return np.where(is_dominant, rests[labels], sizes - weights)


def _suits_products(points: Floats, metric: Metric) -> bool:
    if points.shape[1] < _COLUMNS_FOR_PRODUCTS or formula_of(metric) not in SUMS_OF_SQUARES:
        return False
    return not metric.finds_gaps(points)


def _by_products(points: Floats, order: Ints, formula: int, band: range) -> _Measure:
    distances_from = products.distances_to(points, order[band.start : band.stop], formula)
    return lambda piece: distances_from(order[piece.start : piece.stop], piece.start - band.start)


def _by_tiles(space: Space, band: range, piece: range) -> Floats:
    distances = rectangle(space, piece, band)
    if skips_columns(space):
        # Even a row's distance to itself can be undefined, and is not needed.
        np.fill_diagonal(distances[:, piece.start - band.start :], 0.0)
        if np.isnan(distances.sum()):
            row, other = np.argwhere(np.isnan(distances))[0]
            raise nothing_in_common(piece[row], band[other], space)
    return distances


def _meet_all(
    tally: _Tally, measure_for: Callable[[range], _Measure], width: int, cost: int
) -> None:
    """Fill the tally of rows that are sorted by cluster; `cost` is that of a pair `width` wide."""
    total = len(tally.labels)
    sweep = _Sweep(np.bincount(tally.labels).cumsum(), np.zeros(total))
    length = max(_MOST_VALUES_PER_BAND // (width * _BAND_STEP), 1) * _BAND_STEP
    length = min(length, _LONGEST_BAND)
    step = (_WORK_PER_PIECE // (length * cost * _PIECE_STEP) + 1) * _PIECE_STEP
    step = min(step, _LONGEST_PIECE)

    def meet(measure: _Measure, band: range, piece: range) -> Floats:
        clusters = tally.labels[piece.stop - 1] - tally.labels[piece.start] + 1
        sums = np.zeros((clusters, len(band)))
        _meet_band(tally, sweep, measure(piece), piece.start, band.start, sums)
        progress.advance(len(band) * len(piece))
        return sums

    def finish_band(band: range) -> None:
        starts = range(band.start, total, step)
        pieces = [range(start, min(start + step, total)) for start in starts]
        all_sums = run_tasks(partial(meet, measure_for(band), band), pieces)
        for piece, sums in zip(pieces, all_sums, strict=True):
            _meet_piece(tally, sweep, sums, band.start, piece.start, piece.stop)

    with Progress("Silhouette", total * (total + length) // 2, "pair") as progress:
        for first in range(0, total, length):
            finish_band(range(first, min(first + length, total)))


@bare_kernel
def _meet_band(
    tally: _Tally,
    sweep: _Sweep,
    distances: Floats,  # (the piece's rows, the band's rows or more)
    piece_start: int,
    band_start: int,
    sums: Floats,  # (the piece's clusters, the band's rows) at first 0
) -> None:
    """Let a piece meet the band, and leave the reverse in `sums`, since it must wait its turn."""
    labels, band_stop = tally.labels, band_start + sums.shape[1]
    for index in range(len(distances)):
        row, to_band = piece_start + index, distances[index]
        totals, weight = sums[labels[row] - labels[piece_start]], tally.weights[row]
        end = min(row, band_stop)
        for other in range(end - band_start):
            totals[other] += weight * to_band[other]
        start = band_start
        while start < end:
            cluster = labels[start]
            stop = min(sweep.ends[cluster], end)
            total = _dot(tally.weights, start, to_band, start - band_start, stop - start)
            _add(tally, sweep, row, cluster, stop, total)
            start = stop


@bare_kernel
def _meet_piece(
    tally: _Tally, sweep: _Sweep, sums: Floats, band_start: int, piece_start: int, piece_stop: int
) -> None:
    """Let the band meet a piece, by the `sums` that `_meet_band` left."""
    for run in range(len(sums)):
        cluster = tally.labels[piece_start] + run
        for index in range(sums.shape[1]):
            row = band_start + index
            if cluster >= tally.labels[row]:  # it has met the others as a later row
                _add(tally, sweep, row, cluster, piece_stop, sums[run, index])


@bare_kernel
def _meet_stored(
    tally: _Tally,
    distances: Floats,
    origins: Ints,
    start: int,
    stop: int,
    sums: Floats,  # (clusters, rows at once) working space
) -> None:
    """Let the rows `start..stop` meet all others in a condensed matrix."""
    for first in range(start, stop, sums.shape[1]):
        end = min(first + sums.shape[1], stop)
        sums.fill(0.0)
        for other in range(len(origins)):
            totals, weight = sums[tally.labels[other]], tally.weights[other]
            for row in range(first, min(end, other)):
                position = np.uint64(origins[np.uint64(row)] + other)
                totals[np.uint64(row - first)] += weight * distances[position]
            for row in range(max(first, other + 1), end):
                position = np.uint64(origins[other] + row)
                totals[np.uint64(row - first)] += weight * distances[position]
        for cluster in range(len(sums)):
            for row in range(first, end):
                _conclude(tally, row, cluster, sums[cluster, row - first])


@subroutine
def _add(tally: _Tally, sweep: _Sweep, row: int, cluster: int, reached: int, total: float) -> None:
    """Add a row's distances to those members of a cluster that come last before `reached`."""
    sweep.running[row] += total
    if reached >= sweep.ends[cluster]:
        _conclude(tally, row, cluster, sweep.running[row])
        sweep.running[row] = 0.0


@subroutine
def _conclude(tally: _Tally, row: int, cluster: int, total: float) -> None:
    """Take note of the weighted sum of a row's distances to a whole cluster."""
    mean = total / tally.sizes[cluster]  # NaN if it has no weight, so that it is nobody's neighbour
    if tally.labels[row] == cluster:
        tally.within[row] = total
    elif mean < tally.between[row]:
        tally.between[row] = mean
        tally.neighbors[row] = cluster


@subroutine
def _dot(left: Floats, left_start: int, right: Floats, right_start: int, count: int) -> float:
    sums, whole = simd.splat(0.0), count - count % LANES
    for index in range(0, whole, LANES):
        sums += simd.load(left, left_start + index) * simd.load(right, right_start + index)
    total: float = simd.total(sums)
    for index in range(whole, count):
        total += left[left_start + index] * right[right_start + index]
    return total
