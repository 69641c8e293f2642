"""Lloyd's algorithm (1982): every row to its nearest centre, every centre to its members' mean."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.clusters import (
    FARTHEST,
    OUTLIER,
    Clusters,
    add_row,
    center,
    copy,
    measure,
    move_centers,
    place_center,
    recount,
)
from pdcluster.core.kmeans.rows import TILE, Rows
from pdcluster.core.kmeans.scan import scan
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.ties import ROWS_WITH_R_TIES


@subroutine
def step(
    centers: Floats, sums: Floats, mass: Floats, origin: Floats, changed: bool, shift_limit: float
) -> bool:
    """Move the centres to the means. True if the run has converged."""
    shift = move_centers(centers, sums, mass, origin, len(centers))
    return not changed or shift < shift_limit


@bare_kernel
def relocate(centers: Floats, sizes: Ints, spread: Floats, points: Floats, k: int) -> bool:
    """Move the centres of empty clusters to the farthest members of others, one from each.

    This lowers the sum of squares, so assigning and relocating in turn must end. False if every row
    already lies on a centre: there are fewer distinct rows than clusters.
    """
    moved = False
    for empty in range(k):
        if sizes[empty] == 0:
            donor = 0
            for cluster in range(k):
                if spread[FARTHEST, cluster] > spread[FARTHEST, donor]:
                    donor = cluster
            if spread[FARTHEST, donor] > 0:
                place_center(points, int(spread[OUTLIER, donor]), centers, empty)
                spread[FARTHEST, donor], moved = 0.0, True
    return moved


@subroutine
def assign(rows: Rows, clusters: Clusters, k: int) -> bool:
    """Give each row to its nearest centre, leaving no cluster empty. False if that cannot be."""
    while True:
        scan(rows, clusters, k, False)
        copy(clusters.labels, 0, clusters.proposals, 0, len(clusters.labels))
        if recount(rows, clusters, k):
            return True
        measure(rows, clusters, k)
        if not relocate(clusters.centers, clusters.sizes, clusters.spread, rows.points, k):
            return False


@subroutine
def lloyd(rows: Rows, clusters: Clusters, iter_max: int, shift_limit: float) -> tuple[int, bool]:
    """Iterate from a first assignment. Returns the iterations and whether they converged."""
    k, sums, mass = len(clusters.centers), clusters.sums, clusters.mass
    iteration, changed, is_fresh = 1, True, True
    while True:
        converged = step(clusters.centers, sums, mass, rows.origin, changed, shift_limit)
        if converged or iteration == iter_max:
            return iteration, converged
        while True:
            scan(rows, clusters, k, False)
            changed, is_worn = _move_rows(rows, clusters)
            if changed or is_fresh:
                break
            # Running sums gather rounding errors, so only fresh ones may show a fixed point.
            is_fresh = recount(rows, clusters, k)
            center(rows, clusters, k)
        iteration += 1
        # Few rows are summed afresh in every iteration, as R sums them.
        is_fresh = is_worn or len(rows.points) <= ROWS_WITH_R_TIES
        if changed and is_fresh and not recount(rows, clusters, k):
            assign(rows, clusters, k)


@bare_kernel
def _move_rows(rows: Rows, clusters: Clusters) -> tuple[bool, bool]:
    """Carry out the proposals. Were there any, and did a cluster lose nearly all its weight?"""
    moved = is_worn = False
    for tile in range(len(clusters.flags)):
        flags = np.int64(clusters.flags[tile])
        while flags:
            row = tile * TILE + simd.first_bit(flags)
            flags &= flags - 1
            source, target = clusters.labels[row], clusters.proposals[row]
            mass = clusters.mass[source]
            add_row(rows, clusters, row, source, -1)
            add_row(rows, clusters, row, target, 1)
            clusters.labels[row] = target
            is_worn |= clusters.sizes[source] == 0 or clusters.mass[source] < 1e-3 * mass
            moved = True
    return moved, is_worn
