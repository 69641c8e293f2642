"""MacQueen's algorithm (1967): each row joins its nearest centre, and the centres follow it."""

import numpy as np

from pdcluster.core.kmeans.classical.online import (
    Online,
    can_leave,
    go_online,
    rows_between_ticks,
    shift_since_last_call,
    squares_to_all,
    start_at_means,
)
from pdcluster.core.kmeans.clusters import WorkingClusters, recount
from pdcluster.core.kmeans.pacing import tick
from pdcluster.core.kmeans.rows import WorkingRows, weight_of
from pdcluster.core.kmeans.scanning.scan import Bounds
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES


@subroutine
def macqueen(
    rows: WorkingRows,
    clusters: WorkingClusters,
    bounds: Bounds | None,
    iter_max: int,
    shift_limit: float,
) -> tuple[int, bool]:
    """Iterate from a first assignment. Returns the iterations and whether they converged."""
    online = go_online(rows, clusters)
    start_at_means(online, clusters.sums)
    count, span = len(rows.points), rows_between_ticks(online)
    iteration, converged = 0, False
    while iteration < iter_max and not converged:
        iteration += 1
        moves = 0
        for start in range(0, count, span):
            tick()
            moves += _visit(online, start, min(start + span, count))
        converged = moves == 0 or shift_since_last_call(online) < shift_limit
    recount(rows, clusters, len(clusters.centers))
    return iteration, converged


@bare_kernel
def _visit(online: Online, start: int, stop: int) -> int:
    """Give some rows their turn, and count the moves. A cluster's last row stays."""
    moves, centers, mass = 0, online.centers, online.mass
    for row in range(max(start, 0), stop):  # tells the compiler that no index is negative
        squares_to_all(online, row)
        source = target = np.int64(online.labels[row])
        least = online.squares[np.uint64(source)]
        for first in range(0, len(online.squares), LANES):
            contenders = simd.bits(simd.load(online.squares, first) <= simd.splat(least))
            contenders &= (1 << min(len(mass) - first, LANES)) - 1
            while contenders:
                other = first + simd.first_bit(contenders)
                contenders &= contenders - 1
                square = online.squares[np.uint64(other)]
                if square < least or (square == least and other < target):
                    least, target = square, other
        weight = weight_of(online.weights, row)
        if target != source and can_leave(online, source, weight):  # type: ignore[arg-type]
            mass[source] -= weight
            mass[target] += weight
            online.sizes[source] -= 1
            online.sizes[target] += 1
            for column in range(len(centers)):
                value = online.points[row, column]
                centers[column, source] += (centers[column, source] - value) * weight / mass[source]
                centers[column, target] += (value - centers[column, target]) * weight / mass[target]
            online.labels[row] = target
            moves += 1
    return moves
