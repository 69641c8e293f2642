"""Descent by Hartigan's rule (1975): move a row whenever that lowers the sum of squares.

It stops only where Lloyd's algorithm would, and passes many places where Lloyd's stops. A scan
proposes the moves; each is then checked against the clusters as earlier moves have left them.
"""

import numpy as np

from pdcluster.core.kmeans.clusters import Clusters, add_row, allocate, center, measure, recount
from pdcluster.core.kmeans.lloyd import assign
from pdcluster.core.kmeans.rows import TILE, Rows, load_row, subset, weight_of
from pdcluster.core.kmeans.scan import scan
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES

_TIE = 1e-11  # a smaller gain may be rounding, and could move a row to and fro for ever
_PASSES_OF_HOPE = 15
_ROWS_FOR_QUICK_PASSES = 8192
_QUICK_PASSES = 60


@bare_kernel
def _transfer(rows: Rows, clusters: Clusters, k: int) -> tuple[float, bool]:
    """Make the proposed moves that still pay. Returns the gain, and whether any did."""
    gain, moved, width = 0.0, False, len(rows.origin)
    for tile in range(len(clusters.flags)):
        flags = np.int64(clusters.flags[tile])
        while flags:
            row = tile * TILE + simd.first_bit(flags)
            flags &= flags - 1
            source, target = clusters.labels[row], clusters.proposals[row]
            weight = weight_of(rows.weights, row)
            source_mass, target_mass = clusters.mass[source], clusters.mass[target]
            leaving = joining = simd.splat(0.0)
            to_source, to_target = simd.splat(1 / source_mass), simd.splat(1 / target_mass)
            for start in range(0, width, LANES):
                values = load_row(rows.points, row, start) - simd.load(rows.origin, start)
                gaps = values - simd.load(clusters.sums, source * width + start) * to_source
                leaving += gaps * gaps
                gaps = values - simd.load(clusters.sums, target * width + start) * to_target
                joining += gaps * gaps
            saved = simd.total(leaving) * (source_mass / (source_mass - weight))
            added = simd.total(joining) * (target_mass / (target_mass + weight))
            can_leave = clusters.sizes[source] > 1 and source_mass - weight > 1e-9 * source_mass
            if can_leave and added < saved * (1 - _TIE):
                add_row(rows, clusters, row, source, -1)
                add_row(rows, clusters, row, target, 1)
                clusters.labels[row] = target
                gain, moved = gain + weight * (saved - added), True
    center(rows, clusters, k)
    return gain, moved


@subroutine
def descend(
    rows: Rows, clusters: Clusters, k: int, passes: int, slack: float, rival: float
) -> float:
    """Descend from the centres, and return the sum of squares: infinite if rows are too few.

    It stops when a pass gains less than the share `slack`, or too little to catch up with `rival`.
    """
    if not assign(rows, clusters, k):
        return np.inf
    center(rows, clusters, k)
    total = first = measure(rows, clusters, k)
    for _ in range(passes):
        scan(rows, clusters, k, True)
        gain, _moved = _transfer(rows, clusters, k)
        total -= gain
        if gain <= slack * total or total - _PASSES_OF_HOPE * gain > rival:
            break
    return total if total > 1e-3 * first else measure(rows, clusters, k)


def settle(rows: Rows, clusters: Clusters, iter_max: int, shift_limit: float) -> tuple[int, bool]:
    """Descend from a first assignment until no move pays. Returns iterations and convergence."""
    k, is_fresh = len(clusters.centers), True
    center(rows, clusters, k)
    for iteration in range(1, iter_max + 1):
        before = clusters.centers.copy()
        moved = _pass(rows, clusters)
        if not moved and not is_fresh:  # only fresh sums may show a fixed point
            recount(rows, clusters, k)
            center(rows, clusters, k)
            moved = _pass(rows, clusters)
        if not moved or (shift_limit and ((clusters.centers - before) ** 2).sum() <= shift_limit):
            return iteration, True
        is_fresh = False
        if len(rows.points) >= _ROWS_FOR_QUICK_PASSES:
            _settle_the_borders(rows, clusters)
    return iter_max, False


def _pass(rows: Rows, clusters: Clusters) -> bool:
    scan(rows, clusters, len(clusters.centers), True)
    return _transfer(rows, clusters, len(clusters.centers))[1]


def _settle_the_borders(rows: Rows, clusters: Clusters) -> None:
    """Quick passes over the rows that the last scan found nearest to a border.

    Large clusters creep for hundreds of passes, in which the same few rows do all the moving.
    """
    count = len(rows.points)
    wanted = min(count // 12, max(2**17, count // 128))
    sample = clusters.notes[: count : 1 + count // 4096]
    rank = len(sample) * wanted // count
    near = np.flatnonzero(clusters.notes[:count] < np.partition(sample, rank)[rank])[: 2 * wanted]
    border = subset(rows, near)
    part = allocate(border, len(clusters.centers))._replace(
        centers=clusters.centers, sums=clusters.sums, mass=clusters.mass, sizes=clusters.sizes
    )
    part.labels[: len(near)] = clusters.labels[near]
    for _ in range(_QUICK_PASSES):
        if not _pass(border, part):
            break
    clusters.labels[near] = part.labels[: len(near)]
