"""Lloyd's algorithm (1982): every row to its nearest centre, every centre to its members' mean."""

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans.clusters import (
    WorkingClusters,
    add_row,
    move_centers,
    recenter,
    recount,
)
from pdcluster.core.kmeans.rows import TILE, WorkingRows, fetch_flagged
from pdcluster.core.kmeans.scanning.assigning import assign
from pdcluster.core.kmeans.scanning.scan import Bounds, scan
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.ties import ROWS_WITH_R_TIES

_WORN = 1e-3  # a running sum that falls to this share of its mass at once has lost three digits


@subroutine
def step(
    centers: Floats, sums: Floats, mass: Floats, origin: Floats, changed: bool, shift_limit: float
) -> bool:
    """Move the centres to the means. True if the run has converged."""
    shift = move_centers(centers, sums, mass, origin, len(centers))
    return not changed or shift < shift_limit


@subroutine
def lloyd(
    rows: WorkingRows,
    clusters: WorkingClusters,
    bounds: Bounds | None,
    iter_max: int,
    shift_limit: float,
) -> tuple[int, bool]:
    """Iterate from a first assignment. Returns the iterations and whether they converged."""
    k, sums, mass = len(clusters.centers), clusters.sums, clusters.mass
    iteration, changed, is_fresh = 1, True, True
    while True:
        converged = step(clusters.centers, sums, mass, rows.origin, changed, shift_limit)
        if converged or iteration == iter_max:
            break
        while True:
            scan(rows, clusters, bounds, k, False)
            changed, is_worn = _move_rows(rows, clusters)
            if changed or is_fresh:
                break
            # Running sums gather rounding errors, so only fresh ones may show a fixed point.
            is_fresh = recount(rows, clusters, k)
            recenter(rows, clusters, k)
        iteration += 1
        if changed:
            # Few rows are summed afresh in every iteration, as R sums them.
            is_fresh = is_worn or len(rows.places) <= ROWS_WITH_R_TIES
            if is_fresh and not recount(rows, clusters, k):
                assign(rows, clusters, bounds, k)
    if not is_fresh:
        recount(rows, clusters, k)
    return iteration, converged


@bare_kernel
def _move_rows(rows: WorkingRows, clusters: WorkingClusters) -> tuple[bool, bool]:
    """Carry out the proposals. Were there any, and did a cluster lose nearly all its weight?"""
    moved = is_worn = False
    for tile in range(len(clusters.flags)):
        fetch_flagged(rows, clusters.flags, tile)
        flags = np.int64(clusters.flags[tile])
        while flags:
            row = tile * TILE + simd.first_bit(flags)
            flags &= flags - 1
            source, target = clusters.labels[row], clusters.proposals[row]
            mass = clusters.mass[source]
            add_row(rows, clusters, row, source, -1)
            add_row(rows, clusters, row, target, 1)
            clusters.labels[row] = target
            is_worn |= clusters.sizes[source] == 0 or clusters.mass[source] < _WORN * mass
            moved = True
    return moved, is_worn
