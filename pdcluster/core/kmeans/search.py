"""The search of `algorithm="auto"` for the centres with the lowest sum of squares.

A chain descends from a few fresh seedings and then improves the best by breathing (Fritzke, 2020):
it adds centres where the error is large, descends, merges as many of the pairs that cost least to
merge, and descends again. That moves centres across the data, which no descent can. Very
small data have many close optima that breathing cannot tell apart, and time to spare: there the
chain also swaps a centre for a random row, many times (Fränti, 2018).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans.clusters import WITHINSS, Clusters, allocate, copy, measure
from pdcluster.core.kmeans.lloyd import assign
from pdcluster.core.kmeans.pacing import tick
from pdcluster.core.kmeans.rows import Rows, distance, subset
from pdcluster.core.kmeans.scan import is_small, scan_work
from pdcluster.core.kmeans.seeding import add_centers, allocate_odds, substream, uniform
from pdcluster.core.kmeans.transfers import descend
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, compiled_when_hot
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_tasks

_STARTS_PER_CHAIN = 5
_DEEPEST_BREATH = 16
_MOST_BREATHS = 100
_PASSES = 100
_ROWS_FOR_FORECASTS = 500  # with fewer, the gain of one pass says nothing about the next
_SWAP_WORK_PER_START = 4e5  # in units of `scan_work`

# Shares of the sum of squares: the gain of a pass that ends a descent, and a breath's success.
_SLACK_AFTER_INHALING = 1e-3
_SLACK = 2e-5
_SUCCESS = 2e-4

_LEAST_SAMPLE = 2**16
_SAMPLE_PER_CLUSTER = 400
_TINY_WORK = 1e5  # below this, a short chain takes little longer than setting it up


class Effort(NamedTuple):
    starts: int
    swaps: int
    patience: int  # how many breaths of a single centre may fail


DESCENT = Effort(1, 0, 0)


class Found(NamedTuple):
    total: float  # infinite if there are too few distinct rows
    centers: Floats  # (k, d padded)


def search(
    rows: Rows, k: int, nstart: int, stream: int, seedings: Callable[[int], Floats] | None
) -> Found:
    """The best of `nstart` starts, improved. They are k-means++, or else `seedings(number)`."""
    size = max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * k)
    sample = _sample(rows, size, stream) if len(rows.points) > 2 * size else rows
    work = scan_work(sample, k)
    swaps_per_start = min(k * k / 9, _SWAP_WORK_PER_START // work) if k > 3 else 0
    is_tiny = work < _TINY_WORK
    chains = -(-nstart // _STARTS_PER_CHAIN) if not is_tiny else 1 if nstart * k <= 40 else 2

    def run_chain(chain: int) -> Found:
        numbers, own = range(chain, nstart, chains), substream(stream, chain)
        swaps, patience = int(swaps_per_start * len(numbers)), min(len(numbers), _STARTS_PER_CHAIN)
        if seedings is None:
            # With many clusters the seedings differ little, and other trials gain far more.
            starts = min(len(numbers), 1 + 100 // k)
            return improve(sample, k, None, Effort(starts, swaps, patience), own)
        best = best_of(*(improve(sample, k, seedings(number), DESCENT, own) for number in numbers))
        return improve(sample, k, best.centers, Effort(1, swaps, patience), own)

    found = run_tasks(run_chain, range(min(chains, nstart)))
    if sample is rows:
        return best_of(*found)
    # A sample cannot rank close rivals, and may have missed a few rows far from the rest.
    best = best_of(*(improve(rows, k, chain.centers, DESCENT, stream) for chain in found))
    return improve(rows, k, best.centers, Effort(1, 0, min(nstart, 3)), stream)


def _sample(rows: Rows, size: int, stream: int) -> Rows:
    """About `size` rows that stand for all. Half are drawn by weight, so no heavy row is missed."""
    rng, count = np.random.default_rng(stream), len(rows.points)
    if not len(rows.weights):
        return subset(rows, np.sort(rng.choice(count, size, replace=False)))
    chances = rows.weights * (size / 2 / rows.weights.sum())
    chances += size / 2 / count
    chosen = np.flatnonzero(rng.random(count) < chances)
    weights = rows.weights[chosen] / np.minimum(chances[chosen], 1)
    # Seeding draws by rejection, which needs the heaviest row to weigh about 1.
    return subset(rows, chosen, weights / weights.max())


def best_of(*rivals: Found) -> Found:
    return min(rivals, key=lambda found: found.total)


def improve(rows: Rows, k: int, start: Floats | None, effort: Effort, stream: int) -> Found:
    """One chain, whose first start keeps the centres `start`, which may be fewer than k."""
    depth = min(_DEEPEST_BREATH, 1 + k // 5) if effort.patience else 0
    clusters, best = allocate(rows, k + depth), np.zeros((k, len(rows.origin)))
    have = 0 if start is None else len(start)
    if start is not None:
        best[:have, : start.shape[1]] = start
    tick()
    chain = _compiled_chain if is_small(rows, k) else _chain
    return Found(chain(rows, clusters, allocate_odds(rows), best, have, *effort, stream), best)


def _chain(
    rows: Rows,
    clusters: Clusters,
    odds: Floats,
    best: Floats,  # (k, d padded) in: `given` centres to start from; out: the best centres
    given: int,
    starts: int,
    swaps: int,
    patience: int,
    stream: int,
) -> float:
    (k, width), columns, lowest = best.shape, len(rows.middle), np.inf
    depth = len(clusters.centers) - k
    for trial in range(starts + swaps + _MOST_BREATHS):
        is_breath = trial >= starts + swaps
        if (is_breath and patience == 0) or (trial > 0 and not 0 < lowest < np.inf):
            break
        copy(clusters.centers, 0, best, 0, k * width)
        have, want = (0 if trial else given), k
        if is_breath:
            have, want = k, k + depth
        elif trial >= starts:
            have, row = k, int(uniform(stream, trial) * len(rows.points))
            copy(clusters.centers, trial % k * width, rows.points, row * columns, columns)
        if 0 < have < want:
            assign(rows, clusters, have)
            measure(rows, clusters, have)
        add_centers(rows, clusters, odds, have, want, stream + ((trial + 1) << 32))
        while True:
            slack = _SLACK_AFTER_INHALING if want > k else _SLACK
            rival = np.inf if want > k or len(rows.points) < _ROWS_FOR_FORECASTS else lowest
            total = descend(rows, clusters, want, _PASSES, slack, rival)
            if want == k or total == np.inf:
                break
            _merge_cheapest(clusters, want, k)
            want = k
        if is_breath and not total < lowest * (1 - _SUCCESS):
            patience -= depth == 1
            depth -= (depth + 2) // 4
        if total < lowest:
            lowest = total
            copy(best, 0, clusters.centers, 0, k * width)
    return lowest


_compiled_chain = compiled_when_hot(_chain, bare_kernel)


@bare_kernel
def _merge_cheapest(clusters: Clusters, count: int, k: int) -> None:
    """Go from `count` centres to `k` by Ward's (1963) merges. Only the centres stay valid."""
    centers, mass, width = clusters.centers, clusters.mass, clusters.centers.shape[1]
    # Merging never makes another merge cheaper, so an old cost is a lower bound until checked.
    bounds = clusters.spread[WITHINSS]
    for cluster in range(count):
        bounds[cluster] = 0.0
    while count > k:
        kept = 0
        for cluster in range(count):
            kept = cluster if bounds[cluster] < bounds[kept] else kept
        least, dropped = np.inf, 0
        for other in range(count):
            share = mass[other] / (mass[kept] + mass[other])
            cost = distance(centers, kept, centers, other) * mass[kept] * share
            if cost < least and other != kept:
                least, dropped = cost, other
        if least > bounds[kept]:
            bounds[kept] = least
            continue
        count -= 1
        share_dropped = simd.splat(mass[dropped] / (mass[kept] + mass[dropped]))
        for start in range(0, width, LANES):
            old = simd.load(centers, kept * width + start)
            step = (simd.load(centers, dropped * width + start) - old) * share_dropped
            simd.store(centers, kept * width + start, old + step)
            simd.store(centers, dropped * width + start, simd.load(centers, count * width + start))
        mass[kept] += mass[dropped]
        mass[dropped], bounds[dropped] = mass[count], bounds[count]
