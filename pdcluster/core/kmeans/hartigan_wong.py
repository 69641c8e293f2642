"""Hartigan and Wong's (1979) Algorithm AS 136.

An iteration is an optimal-transfer stage, which offers each row every cluster that has changed
since its last turn, and a quick-transfer stage, which offers only its rival until nothing moves.
"""

from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.kmeans.clusters import Clusters, Labels
from pdcluster.core.kmeans.online import (
    Online,
    can_leave,
    go_online,
    rows_between_ticks,
    shift_since_last_call,
    squares_to_all,
    start_at_means,
)
from pdcluster.core.kmeans.pacing import tick
from pdcluster.core.kmeans.rows import Rows, weight_of
from pdcluster.core.runtime.jit import bare_kernel, subroutine

_QUICK_PASSES = 50


class _Rivalry(NamedTuple):
    rivals: Labels  # (n,) the cluster that each row would join next
    live_until: Ints  # (k,) rows before this one have not had a turn since the cluster changed
    changed_at: Ints  # (k,) the quick-transfer step at which the cluster last changed


@subroutine
def hartigan_wong(
    rows: Rows, clusters: Clusters, iter_max: int, shift_limit: float
) -> tuple[int, bool]:
    """Iterate from a first assignment. Returns the iterations and whether they converged."""
    state, count, k = go_online(rows, clusters), len(rows.points), len(clusters.centers)
    live_until, changed_at = np.full(k, count), np.full(k, 0)
    rivalry = _Rivalry(clusters.proposals, live_until, changed_at)
    span = rows_between_ticks(state)
    for start in range(0, count, span):
        tick()
        _find_rivals(state, rivalry, start, min(start + span, count))
    start_at_means(state, clusters.sums)
    # A bare number would make Numba compile the kernels again for that one value.
    calm: Any = np.int64(0)  # turns since the last transfer
    for iteration in range(1, iter_max + 1):
        for start in range(0, count, span):
            tick()
            calm = _optimal_transfers(state, rivalry, start, min(start + span, count), calm)
            if calm == count:
                return iteration, True
        for cluster in range(k):
            changed_at[cluster] = max(live_until[cluster] - 2 * count, -count)
        last_transfer: Any = np.int64(-1)
        is_quiet = False
        for step in range(0, _QUICK_PASSES * count, count):
            for start in range(0, count, span):
                tick()
                stop = min(start + span, count)
                last_transfer = _quick_transfers(state, rivalry, step, start, stop, last_transfer)
            is_quiet = last_transfer < step
            if is_quiet:
                break
        if last_transfer >= 0:
            calm = np.int64(0)
        for cluster in range(k):
            live_until[cluster] -= count
            if changed_at[cluster] >= 0:
                live_until[cluster] = count
        # With two clusters the quick stage has tried every move there is.
        if (k == 2 and is_quiet) or shift_since_last_call(state) < shift_limit:
            return iteration, True
    return iter_max, False


@bare_kernel
def _find_rivals(state: Online, rivalry: _Rivalry, start: int, stop: int) -> None:
    for row in range(start, stop):
        squares_to_all(state, row)
        least, rivalry.rivals[row] = np.inf, state.labels[row] == 0
        for cluster in range(len(state.mass)):
            if cluster != state.labels[row] and state.squares[cluster] < least:
                least, rivalry.rivals[row] = state.squares[cluster], cluster


@bare_kernel
def _optimal_transfers(state: Online, rivalry: _Rivalry, start: int, stop: int, calm: int) -> int:
    count, live_until, mass = len(state.points), rivalry.live_until, state.mass
    for row in range(start, stop):
        calm += 1
        own, weight = state.labels[row], weight_of(state.weights, row)
        if can_leave(state, own, weight):
            squares_to_all(state, row)
            rival = former = rivalry.rivals[row]
            added = state.squares[rival] * (mass[rival] / (mass[rival] + weight))
            for other in range(len(mass)):
                square = state.squares[other]
                if square * mass[other] > 1.001 * added * (mass[other] + weight):
                    continue  # spares nearly all of the divisions
                is_live = row < live_until[own] or row < live_until[other]
                factor = mass[other] / (mass[other] + weight)
                if is_live and other != own and other != former and square < added / factor:
                    added, rival = square * factor, other
            rivalry.rivals[row] = rival
            if added < state.squares[own] * (mass[own] / (mass[own] - weight)):
                _transfer(state, rivalry, row)
                live_until[own] = live_until[rival] = count + row
                calm = 0
        if calm == count:
            break
    return calm


@bare_kernel
def _quick_transfers(
    state: Online, rivalry: _Rivalry, step: int, start: int, stop: int, last_transfer: int
) -> int:
    """Row 0 has its turn at `step`. Returns the step of the last transfer."""
    count, changed_at, mass = len(state.points), rivalry.changed_at, state.mass
    for row in range(max(start, 0), stop):  # tells the compiler that no index is negative
        now = step + row
        if now - last_transfer > count:
            break
        own, rival = np.uint64(state.labels[row]), np.uint64(rivalry.rivals[row])
        weight = weight_of(state.weights, row)
        is_stale = (now - changed_at[own] < count) | (now - changed_at[rival] < count)
        if is_stale and can_leave(state, own, weight):  # type: ignore[arg-type]
            to_own = to_rival = 0.0
            for column in range(np.uint64(state.points.shape[1])):
                to_own += (state.points[row, column] - state.centers[column, own]) ** 2
                to_rival += (state.points[row, column] - state.centers[column, rival]) ** 2
            saved = to_own * (mass[own] / (mass[own] - weight))
            if to_rival < saved / (mass[rival] / (mass[rival] + weight)):
                _transfer(state, rivalry, row)
                changed_at[own] = changed_at[rival] = last_transfer = now
    return last_transfer


@subroutine
def _transfer(state: Online, rivalry: _Rivalry, row: int) -> None:
    """Swap a row's cluster and its rival."""
    source, target = np.uint64(state.labels[row]), np.uint64(rivalry.rivals[row])
    weight, centers, mass = weight_of(state.weights, row), state.centers, state.mass
    left, joined = mass[source] - weight, mass[target] + weight
    for column in range(len(centers)):
        share = weight * state.points[row, column]
        centers[column, source] = (centers[column, source] * mass[source] - share) / left
        centers[column, target] = (centers[column, target] * mass[target] + share) / joined
    mass[source], mass[target] = left, joined
    state.sizes[source] -= 1
    state.sizes[target] += 1
    state.labels[row], rivalry.rivals[row] = target, source
