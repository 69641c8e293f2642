"""Descent by Hartigan's rule (1975): move a row whenever that lowers the sum of squares.

It stops only where Lloyd's algorithm would, and passes many places where Lloyd's stops. A scan
proposes the moves; each is then checked against the clusters as earlier moves have left them.
"""

from typing import Any

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans.clusters import (
    LEAST_MASS_LEFT,
    WorkingClusters,
    add_row,
    copy,
    measure,
    recenter,
    recount,
)
from pdcluster.core.kmeans.rows import (
    TILE,
    WorkingRows,
    distance,
    fetch_flagged,
    load_row,
    place_of,
    weight_of,
)
from pdcluster.core.kmeans.scanning.assigning import assign
from pdcluster.core.kmeans.scanning.scan import Bounds, distrust, restart, scan
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine, when_compiled
from pdcluster.core.runtime.simd import LANES

# Costs this close count as equal. A smaller gain may be rounding: it could move a row to and fro
# for ever, and it would let the last bits of standardised values choose between equal partitions.
TIE = 1e-11

_PASSES_OF_HOPE = 15  # gains shrink, so the rest of a descent seldom adds up to more passes' worth
_MOST_PASSES = 100  # only a safeguard: the slack ends a descent
_TRUSTED_REMAINDER = 1e-3  # a difference below this share of its terms has lost three digits
# Large clusters creep for hundreds of passes, which must not use up `iter_max`.
_ROWS_FOR_QUICK_PASSES = 8192
_QUICK_PASSES = 200
_CREEPING = 0.7  # of the gain before: a descent whose gains fall faster ends soon without help
_PASSES_TO_HALF_LEAD = 3  # as in Nesterov's method
_MOST_LEAD = 0.97  # of the last step; with all of it, nothing would damp a swing
_MOST_OVERSHOOTS = 3  # by then single rows decide, which have no direction
_UNFORCED: Any = np.False_  # as `ZERO`, it spares a second compilation


@bare_kernel
def _transfer(
    rows: WorkingRows, clusters: WorkingClusters, k: int, is_forced: bool
) -> tuple[bool, float, float]:
    """Make the proposed moves that still pay, or if forced all that leave no cluster empty.

    Returns whether any did, their gain, and the centres' own sum of squares about the middle.
    """
    gain, moved, width = 0.0, False, len(rows.origin)
    for tile in range(len(clusters.flags)):
        fetch_flagged(rows, clusters.flags, tile)
        flags = np.int64(clusters.flags[tile])
        while flags:
            row = tile * TILE + simd.first_bit(flags)
            flags &= flags - 1
            source, target = clusters.labels[row], clusters.proposals[row]
            place, weight = place_of(rows, row), weight_of(rows.weights, row)
            source_mass, target_mass = clusters.mass[source], clusters.mass[target]
            leaving = joining = simd.splat(0.0)
            to_source, to_target = simd.splat(1 / source_mass), simd.splat(1 / target_mass)
            for start in range(0, width, LANES):
                values = load_row(rows.points, place, start) - simd.load(rows.origin, start)
                gaps = values - simd.load(clusters.sums, source * width + start) * to_source
                leaving += gaps * gaps
                gaps = values - simd.load(clusters.sums, target * width + start) * to_target
                joining += gaps * gaps
            mass_left = source_mass - weight
            saved = simd.total(leaving) * (source_mass / mass_left)
            added = simd.total(joining) * (target_mass / (target_mass + weight))
            can_leave = clusters.sizes[source] > 1 and mass_left > LEAST_MASS_LEFT * source_mass
            if can_leave and (is_forced or added < saved * (1 - TIE)):
                add_row(rows, clusters, row, source, -1)
                add_row(rows, clusters, row, target, 1)
                clusters.labels[row] = target
                gain += weight * (saved - added)
                moved = True
            else:
                clusters.notes[row] = 0.0  # its margin was that of the cluster it did not join
    recenter(rows, clusters, k)
    between = simd.splat(0.0)
    for start in range(0, width, LANES):
        middle = simd.load_doubles(rows.middle, start, len(rows.middle) - start)
        for cluster in range(k):
            gaps = simd.load(clusters.centers, cluster * width + start) - middle
            between += gaps * gaps * simd.splat(clusters.mass[cluster])
    return moved, gain, simd.total(between)


@subroutine
def improve_by_transfers(
    rows: WorkingRows,
    clusters: WorkingClusters,
    bounds: Bounds | None,
    k: int,
    whole: float,
    slack: float,
    rival: float,
) -> float:
    """Descend from the centres, and return the sum of squares: infinite if rows are too few.

    It stops when a pass gains less than the share `slack`, or too little to catch up with `rival`.
    `whole` is the rows' sum of squares about the middle, which spares a pass to measure them.
    """
    if not assign(rows, clusters, bounds, k):
        return np.inf
    recenter(rows, clusters, k)
    total = 0.0
    restart(bounds)  # this first move is large, and straight at the rows
    for _ in range(_MOST_PASSES):
        scan(rows, clusters, bounds, k, True)
        _moved, gain, between = _transfer(rows, clusters, k, _UNFORCED)
        if whole - between > _TRUSTED_REMAINDER * whole:
            total = whole - between
        elif total > 2 * gain:  # which loses at most a bit
            total -= gain
        else:
            total = measure(rows, clusters, k, False)
        if gain <= slack * total or total - _PASSES_OF_HOPE * gain > rival:
            break
    return total


@subroutine
def settle(
    rows: WorkingRows,
    clusters: WorkingClusters,
    bounds: Bounds | None,
    iter_max: int,
    shift_limit: float,
) -> tuple[int, bool]:
    """Descend from a first assignment until no move pays. Returns iterations and convergence."""
    k, iteration, overshoots_left = len(clusters.centers), 1, _MOST_OVERSHOOTS
    is_fresh, is_sure = True, bounds is None
    recenter(rows, clusters, k)
    before = np.empty(clusters.centers.shape)
    while iteration <= iter_max:
        copy(before, 0, clusters.centers, 0, before.size)
        scan(rows, clusters, bounds, k, True)
        if not _transfer(rows, clusters, k, _UNFORCED)[0]:
            if is_sure:
                return iteration, True
            # Only fresh sums and a scan of every row may show a fixed point.
            if not is_fresh:
                recount(rows, clusters, k)
                recenter(rows, clusters, k)
            distrust(bounds)
            is_sure = True
            continue
        is_fresh = is_sure = False
        if shift_limit and _squared_shift(before, clusters.centers) <= shift_limit:
            recount(rows, clusters, k)
            return iteration, True
        overshoots_left = _hurry(rows, clusters, bounds, overshoots_left)
        iteration += 1
    recount(rows, clusters, k)
    return iter_max, False


@bare_kernel
def _squared_shift(before: Floats, after: Floats) -> float:
    shift = 0.0
    for cluster in range(len(before)):
        shift += distance(before, cluster, after, cluster)
    return shift


def may_creep(rows: WorkingRows, bounds: Bounds | None) -> bool:
    """Whether `settle` makes quick passes between iterations, which only the interpreter can."""
    return bounds is not None or len(rows.places) >= _ROWS_FOR_QUICK_PASSES


def _hurry(
    rows: WorkingRows, clusters: WorkingClusters, bounds: Bounds | None, overshoots_left: int
) -> int:
    """Pass over the rows until none moves, or for a while. Returns the overshoots still allowed.

    Centres that creep go the same way pass after pass, so the rows are given to where the centres
    are heading (Nesterov, 1983). That may overshoot, and after a few times it stops.
    """
    if not may_creep(rows, bounds):
        return overshoots_left
    k, centers = len(clusters.centers), clusters.centers
    means, last_gain = centers.copy(), np.inf
    streak, is_ahead = 0, False
    for _ in range(_QUICK_PASSES):
        scan(rows, clusters, bounds, k, True)
        moved, gain, _between = _transfer(rows, clusters, k, is_ahead)
        if not moved and not is_ahead:
            break
        earlier, means = means, centers.copy()
        if gain < 0:
            overshoots_left -= 1
        if gain <= 0:
            streak = 0
        elif gain > _CREEPING * last_gain and overshoots_left:
            streak += 1
        else:
            streak //= 2
        is_ahead, last_gain = streak > 0, gain
        if is_ahead:
            centers += (means - earlier) * min(streak / (streak + _PASSES_TO_HALF_LEAD), _MOST_LEAD)
    recenter(rows, clusters, k)
    return overshoots_left


when_compiled(_hurry, lambda rows, clusters, bounds, overshoots_left: overshoots_left)
