"""Hartigan and Wong's (1979) Algorithm AS 136.

An iteration is an optimal-transfer stage, which offers each row every cluster that has changed
since its last turn, and a quick-transfer stage, which offers only its rival until nothing moves.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.kmeans.classical.online import (
    Online,
    can_leave,
    go_online,
    rows_between_ticks,
    shift_since_last_call,
    squares_to_all,
    start_at_means,
)
from pdcluster.core.kmeans.clusters import Assignments, WorkingClusters, recount
from pdcluster.core.kmeans.pacing import tick
from pdcluster.core.kmeans.rows import ZERO, WorkingRows, weight_of
from pdcluster.core.kmeans.scanning.scan import Bounds
from pdcluster.core.runtime.jit import bare_kernel, subroutine

_QUICK_PASSES = 50  # R's limit
_SURELY_MORE = 1.001  # far beyond the rounding of a product


class _Rivalry(NamedTuple):
    rivals: Assignments  # (n,) the cluster that each row would join next
    live_until: Ints  # (k,) rows before this one have not had a turn since the cluster changed
    changed_at: Ints  # (k,) the quick-transfer step at which the cluster last changed


@subroutine
def hartigan_wong(
    rows: WorkingRows,
    clusters: WorkingClusters,
    bounds: Bounds | None,
    iter_max: int,
    shift_limit: float,
) -> tuple[int, bool]:
    """Iterate from a first assignment. Returns the iterations and whether they converged."""
    online, count, k = go_online(rows, clusters), len(rows.points), len(clusters.centers)
    live_until, changed_at = np.full(k, count), np.full(k, 0)
    rivalry = _Rivalry(clusters.proposals, live_until, changed_at)
    span = rows_between_ticks(online)
    for start in range(0, count, span):
        tick()
        _find_rivals(online, rivalry, start, min(start + span, count))
    start_at_means(online, clusters.sums)
    calm = ZERO  # turns since the last transfer
    iteration, converged = 0, False
    while iteration < iter_max and not converged:
        iteration += 1
        for start in range(0, count, span):
            tick()
            calm = _optimal_transfers(online, rivalry, start, min(start + span, count), calm)
            converged = calm == count
            if converged:
                break
        if converged:
            break
        for cluster in range(k):
            changed_at[cluster] = max(live_until[cluster] - 2 * count, -count)
        last_transfer = ZERO - 1
        is_quiet = False
        for step in range(0, _QUICK_PASSES * count, count):
            for start in range(0, count, span):
                tick()
                stop = min(start + span, count)
                last_transfer = _quick_transfers(online, rivalry, step, start, stop, last_transfer)
            is_quiet = last_transfer < step
            if is_quiet:
                break
        if last_transfer >= 0:
            calm = ZERO
        for cluster in range(k):
            live_until[cluster] -= count
            if changed_at[cluster] >= 0:
                live_until[cluster] = count
        # With two clusters the quick stage has tried every move there is.
        converged = (k == 2 and is_quiet) or shift_since_last_call(online) < shift_limit
    recount(rows, clusters, k)
    return iteration, converged


@bare_kernel
def _find_rivals(online: Online, rivalry: _Rivalry, start: int, stop: int) -> None:
    for row in range(start, stop):
        squares_to_all(online, row)
        least = np.inf
        rivalry.rivals[row] = 1 if online.labels[row] == 0 else 0
        for cluster in range(len(online.mass)):
            if cluster != online.labels[row] and online.squares[cluster] < least:
                least = online.squares[cluster]
                rivalry.rivals[row] = cluster


@bare_kernel
def _optimal_transfers(online: Online, rivalry: _Rivalry, start: int, stop: int, calm: int) -> int:
    count, live_until, mass = len(online.points), rivalry.live_until, online.mass
    for row in range(start, stop):
        calm += 1
        own, weight = online.labels[row], weight_of(online.weights, row)
        if can_leave(online, own, weight):
            squares_to_all(online, row)
            rival = former = rivalry.rivals[row]
            added = online.squares[rival] * (mass[rival] / (mass[rival] + weight))
            for other in range(len(mass)):
                square = online.squares[other]
                if square * mass[other] > _SURELY_MORE * added * (mass[other] + weight):
                    continue  # spares nearly all of the divisions
                is_live = row < live_until[own] or row < live_until[other]
                factor = mass[other] / (mass[other] + weight)
                if is_live and other != own and other != former and square < added / factor:
                    added, rival = square * factor, other
            rivalry.rivals[row] = rival
            if added < online.squares[own] * (mass[own] / (mass[own] - weight)):
                _transfer(online, rivalry, row)
                live_until[own] = live_until[rival] = count + row
                calm = 0
        if calm == count:
            break
    return calm


@bare_kernel
def _quick_transfers(
    online: Online, rivalry: _Rivalry, step: int, start: int, stop: int, last_transfer: int
) -> int:
    """Row 0 has its turn at `step`. Returns the step of the last transfer."""
    count, changed_at, mass = len(online.points), rivalry.changed_at, online.mass
    for row in range(max(start, 0), stop):  # tells the compiler that no index is negative
        now = step + row
        if now - last_transfer > count:
            break
        own, rival = np.uint64(online.labels[row]), np.uint64(rivalry.rivals[row])
        weight = weight_of(online.weights, row)
        is_stale = (now - changed_at[own] < count) | (now - changed_at[rival] < count)
        if is_stale and can_leave(online, own, weight):  # type: ignore[arg-type]
            to_own = to_rival = 0.0
            for column in range(np.uint64(online.points.shape[1])):
                to_own += (online.points[row, column] - online.centers[column, own]) ** 2
                to_rival += (online.points[row, column] - online.centers[column, rival]) ** 2
            saved = to_own * (mass[own] / (mass[own] - weight))
            if to_rival < saved / (mass[rival] / (mass[rival] + weight)):
                _transfer(online, rivalry, row)
                changed_at[own] = changed_at[rival] = last_transfer = now
    return last_transfer


@subroutine
def _transfer(online: Online, rivalry: _Rivalry, row: int) -> None:
    """Swap a row's cluster and its rival."""
    source, target = np.uint64(online.labels[row]), np.uint64(rivalry.rivals[row])
    weight, centers, mass = weight_of(online.weights, row), online.centers, online.mass
    left, joined = mass[source] - weight, mass[target] + weight
    for column in range(len(centers)):
        share = weight * online.points[row, column]
        centers[column, source] = (centers[column, source] * mass[source] - share) / left
        centers[column, target] = (centers[column, target] * mass[target] + share) / joined
    mass[source], mass[target] = left, joined
    online.sizes[source] -= 1
    online.sizes[target] += 1
    online.labels[row], rivalry.rivals[row] = target, source
