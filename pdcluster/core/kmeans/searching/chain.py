"""One chain of the search: a series of trials, each kept if it lowers the sum of squares.

A chain descends from a few fresh seedings and then improves the best by breathing (Fritzke, 2020):
it adds centres where the error is large, descends, merges as many of the pairs that cost least to
merge, and descends again. That moves centres across the data, which no descent can. Very
small data have many close optima that breathing cannot tell apart, and time to spare: there the
chain also swaps a centre for a random row, many times (Fränti, 2018).
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans.clusters import WITHINSS, WorkingClusters, allocate, copy, measure
from pdcluster.core.kmeans.pacing import tick
from pdcluster.core.kmeans.rows import ZERO, Points, WorkingRows, distance
from pdcluster.core.kmeans.scanning.scan import Bounds, Dataset, bounds_for
from pdcluster.core.kmeans.searching.transfers import TIE, improve_by_transfers
from pdcluster.core.kmeans.starts.plus_plus import allocate_odds
from pdcluster.core.kmeans.starts.randomness import uniform
from pdcluster.core.kmeans.starts.seeding import add_centers
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, compiled_when_hot
from pdcluster.core.runtime.simd import LANES

_ROWS_FOR_FORECASTS = 500  # with fewer, the gain of one pass says nothing about the next
_SLACK_AFTER_INHALING = 1e-3  # the centres are merged next, so they need only be roughly in place


class Effort(NamedTuple):
    starts: int = 1
    swaps: int = 0
    breaths: int = 0  # at most
    depth: int = 0  # the centres that the first breath adds; each failure takes a quarter off
    patience: int = 0  # how many breaths of a single centre may fail
    # Shares of the sum of squares, both well below the 0.1% that anybody would notice:
    slack: float = 2e-5  # a pass that gains less ends a descent
    success: float = 2e-4  # a breath that gains less has failed


class Found(NamedTuple):
    total: float  # infinite if there are too few distinct rows
    centers: Floats  # (k, d padded)


def best_of(*rivals: Found) -> Found:
    """The first of those that tie for the lowest sum of squares."""
    lowest = min(rival.total for rival in rivals)
    return next(rival for rival in rivals if rival.total <= lowest * (1 + TIE))


def improve(dataset: Dataset, k: int, start: Points | None, effort: Effort, stream: int) -> Found:
    """One chain, whose first start keeps the centres `start`, which may be fewer than k."""
    rows, capacity = dataset.rows, k + effort.depth
    clusters, bounds = allocate(rows, capacity), bounds_for(dataset, k, capacity)
    best, given = np.zeros((k, len(rows.origin))), 0
    if start is not None:
        given = len(start)
        best[:given, : start.shape[1]] = start
    tick()
    chain = _compiled_chain if bounds is None else _chain
    total = chain(rows, clusters, bounds, allocate_odds(rows), best, given, *effort, stream)
    return Found(total, best)


def _chain(
    rows: WorkingRows,
    clusters: WorkingClusters,
    bounds: Bounds | None,
    odds: Floats,
    best: Floats,  # (k, d padded) in: `given` centres to start from; out: the best centres
    given: int,
    starts: int,
    swaps: int,
    breaths: int,
    depth: int,
    patience: int,
    slack: float,
    success: float,
    stream: int,
) -> float:
    k, width, lowest = len(best), len(rows.middle), np.inf
    copy(clusters.centers, 0, rows.middle, 0, width)
    whole = measure(rows, clusters, ZERO + 1, False)  # all rows begin in the first cluster
    has_forecasts = len(rows.places) >= _ROWS_FOR_FORECASTS
    for trial in range(starts + swaps + breaths):
        is_breath = trial >= starts + swaps
        is_hopeless = trial > 0 and not 0 < lowest < np.inf
        if is_hopeless or (is_breath and patience == 0):
            break
        copy(clusters.centers, 0, best, 0, best.size)
        have = want = k
        if is_breath:
            want = k + depth
            if trial == 0:
                have = given
        elif trial >= starts:
            row = int(uniform(stream, trial) * len(rows.places))
            place = int(rows.places[row])
            copy(clusters.centers, trial % k * best.shape[1], rows.points, place * width, width)
        else:
            have = given if trial == 0 else 0
        add_centers(rows, clusters, bounds, odds, have, want, stream + ((trial + 1) << 32))
        while True:  # twice for a breath; one call in a loop compiles faster than two
            is_inhaled = want > k
            enough = _SLACK_AFTER_INHALING if is_inhaled else slack
            rival = lowest if has_forecasts and not is_inhaled else np.inf
            total = improve_by_transfers(rows, clusters, bounds, want, whole, enough, rival)
            if not is_inhaled or total == np.inf:
                break
            _merge_cheapest(clusters, want, k)
            want = k
        if is_breath and not total < lowest * (1 - success):
            if depth == 1:
                patience -= 1
            depth -= (depth + 2) // 4
        if total < lowest * (1 - TIE):
            lowest = total
            copy(best, 0, clusters.centers, 0, best.size)
    return lowest


_compiled_chain = compiled_when_hot(_chain, bare_kernel)


@bare_kernel
def _merge_cheapest(clusters: WorkingClusters, count: int, k: int) -> None:
    """Go from `count` centres to `k` by Ward's (1963) merges. Only the centres stay valid."""
    centers, mass, width = clusters.centers, clusters.mass, clusters.centers.shape[1]
    # Merging never makes another merge cheaper, so an old cost is a lower bound until checked.
    floors = clusters.spread[WITHINSS]
    for cluster in range(count):
        floors[cluster] = 0.0
    while count > k:
        kept = 0
        for cluster in range(count):
            if floors[cluster] < floors[kept] * (1 - TIE):
                kept = cluster
        least, dropped = np.inf, 0
        for other in range(count):
            share = mass[other] / (mass[kept] + mass[other])
            cost = distance(centers, kept, centers, other) * mass[kept] * share
            if cost < least * (1 - TIE) and other != kept:
                least, dropped = cost, other
        if least > floors[kept]:
            floors[kept] = least
            continue
        count -= 1
        share_dropped = simd.splat(mass[dropped] / (mass[kept] + mass[dropped]))
        for start in range(0, width, LANES):
            old = simd.load(centers, kept * width + start)
            step = (simd.load(centers, dropped * width + start) - old) * share_dropped
            simd.store(centers, kept * width + start, old + step)
            simd.store(centers, dropped * width + start, simd.load(centers, count * width + start))
        mass[kept] += mass[dropped]
        mass[dropped] = mass[count]
        floors[dropped] = floors[count]
