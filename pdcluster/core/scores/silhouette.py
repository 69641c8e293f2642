"""Silhouette widths in linear memory. Rousseeuw (1987), J. Comput. Appl. Math. 20.

With the rows sorted by cluster, each meets the clusters one after another, and needs only a
running sum and the best mean so far. Each distance is computed once and serves both of its rows:
a band of rows is measured against itself and all later ones, which finishes the band and brings
the later rows one band further.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import pair_cost
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.products import distances_from
from pdcluster.core.distances.space import Space, nothing_in_common, prepared_bytes, space_for
from pdcluster.core.errors import RowError
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_tasks

_BAND = 240  # whole panels, and whole tiles of three or four rows
_MOST_COLUMNS = 1000
_BYTES_PER_ROW = 160
_WORK_PER_TASK = 80_000_000  # in units of `pair_cost`


class _Tally(NamedTuple):
    labels: Ints  # (n,) ascending
    ends: Ints  # (clusters + 1,) cluster c is rows ends[c]..ends[c + 1]
    running: Floats  # (n,) the sum of distances to the cluster that a row has met only in part
    within: Floats  # (n,) the mean distance to the rest of its own cluster
    between: Floats  # (n,) the lowest mean distance to another cluster
    neighbors: Ints  # (n,) that cluster


def widths(points: Floats, labels: Ints, count: int, metric: Metric) -> tuple[Ints, Floats]:
    """Each row's nearest other cluster and its width. Every label in `0..count-1` occurs."""
    total = len(points)
    # The rows are sorted and prepared, and a band holds its sums to every cluster at once.
    copies = points.nbytes + prepared_bytes(points, metric)
    memory.require(
        copies + _BYTES_PER_ROW * total + 8 * _BAND * count,
        f"The silhouette of {total:,} rows in {count:,} clusters",
        "Use fewer rows or columns.",
    )
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels, minlength=count)
    running, within, between = np.zeros(total), np.zeros(total), np.full(total, np.inf)
    ends = np.append(0, sizes.cumsum())
    tally = _Tally(labels[order].astype(np.int64), ends, running, within, between, order * 0)
    try:
        _meet_all(space_for(points[order], metric), tally)
    except RowError as error:
        raise RowError(error.template, *sorted(order[list(error.rows)].tolist())) from None
    neighbors, width = np.empty(total, np.int64), np.zeros(total)
    neighbors[order] = tally.neighbors
    defined = (sizes[tally.labels] > 1) & (within != between)
    width[order[defined]] = (between - within)[defined] / np.maximum(within, between)[defined]
    return neighbors, width


def _meet_all(space: Space, tally: _Tally) -> None:
    total = len(space.points)
    step = min(_WORK_PER_TASK // (_BAND * pair_cost(space)), _MOST_COLUMNS)
    step = (step // (4 * LANES) + 1) * 4 * LANES
    with Progress("Silhouette", total * (total + 1) // 2, "pair") as progress:
        for first in range(0, total, _BAND):
            band = range(first, min(first + _BAND, total))
            pieces = [range(start, min(start + step, total)) for start in range(first, total, step)]
            measure = partial(_measure, space, distances_from(space, band), tally, band)
            for sums, reached in run_tasks(measure, pieces):
                _absorb(tally, sums, reached, band.start, 0)
            progress.advance(len(band) * (2 * total - band.start - band.stop + 1) // 2)


def _measure(
    space: Space, distances_to: Callable[[range], Floats], tally: _Tally, band: range, piece: range
) -> tuple[Floats, Ints]:
    """Let a piece of the later rows meet the band; return the reverse, which must wait its turn."""
    distances = distances_to(piece)
    if piece.start < band.stop:
        # Under Gower, even a row's distance to itself can be undefined.
        np.fill_diagonal(distances[piece.start - band.start :], 0.0)
    band_rows = np.arange(band.start, band.stop)
    _absorb(tally, distances, band_rows, piece.start, max(band.stop - piece.start, 0))
    ends = tally.ends[tally.labels[piece.start] : tally.labels[piece.stop - 1] + 2].copy()
    ends[0], ends[-1] = piece.start, piece.stop
    sums = np.add.reduceat(distances, ends[:-1] - piece.start, axis=1)
    if np.isnan(sums).any():
        row, other = np.argwhere(np.isnan(distances))[0]
        raise nothing_in_common(band[row], piece[other], space)
    return sums.T.copy(), ends[1:] - 1


@bare_kernel
def _absorb(
    tally: _Tally,
    sums: Floats,  # (runs, rows) distances from rows `first` onward, summed over runs of rows
    last_rows: Ints,  # (runs,) where each run ends; none spans two clusters
    first: int,
    skipped: int,  # leading columns of `sums` to ignore
) -> None:
    labels, ends, running, within, between, neighbors = tally
    start, stop = first + skipped, first + sums.shape[1]
    for run in range(len(sums)):
        totals, added = running[start:stop], sums[run, skipped:]
        for index in range(len(totals)):
            totals[index] += added[index]
        cluster = labels[last_rows[run]]
        if last_rows[run] + 1 < ends[cluster + 1]:
            continue
        size = ends[cluster + 1] - ends[cluster]
        for row in range(start, stop):
            if labels[row] == cluster:
                within[row] = running[row] / max(size - 1, 1)
            elif running[row] / size < between[row]:
                between[row], neighbors[row] = running[row] / size, cluster
            running[row] = 0.0
