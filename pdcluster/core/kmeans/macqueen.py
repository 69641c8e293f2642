"""MacQueen's algorithm (1967): each row joins its nearest centre, and the centres follow it."""

import numpy as np

from pdcluster.core.kmeans.clusters import Clusters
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
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES


@subroutine
def macqueen(rows: Rows, clusters: Clusters, iter_max: int, shift_limit: float) -> tuple[int, bool]:
    """Iterate from a first assignment. Returns the iterations and whether they converged."""
    state = go_online(rows, clusters)
    start_at_means(state, clusters.sums)
    count, span = len(rows.points), rows_between_ticks(state)
    for iteration in range(1, iter_max + 1):
        moves = 0
        for start in range(0, count, span):
            tick()
            moves += _visit(state, start, min(start + span, count))
        if moves == 0 or shift_since_last_call(state) < shift_limit:
            return iteration, True
    return iter_max, False


@bare_kernel
def _visit(state: Online, start: int, stop: int) -> int:
    """Give some rows their turn, and count the moves. A cluster's last row stays."""
    moves, centers, mass = 0, state.centers, state.mass
    for row in range(max(start, 0), stop):  # tells the compiler that no index is negative
        squares_to_all(state, row)
        source = target = np.int64(state.labels[row])
        least = state.squares[np.uint64(source)]
        for first in range(0, len(state.squares), LANES):
            contenders = simd.bits(simd.load(state.squares, first) <= simd.splat(least))
            contenders &= (1 << min(len(mass) - first, LANES)) - 1
            while contenders:
                other = first + simd.first_bit(contenders)
                contenders &= contenders - 1
                square = state.squares[np.uint64(other)]
                if square < least or (square == least and other < target):
                    least, target = square, other
        weight = weight_of(state.weights, row)
        if target != source and can_leave(state, source, weight):  # type: ignore[arg-type]
            mass[source] -= weight
            mass[target] += weight
            state.sizes[source] -= 1
            state.sizes[target] += 1
            for column in range(len(centers)):
                value = state.points[row, column]
                centers[column, source] += (centers[column, source] - value) * weight / mass[source]
                centers[column, target] += (value - centers[column, target]) * weight / mass[target]
            state.labels[row] = target
            moves += 1
    return moves
