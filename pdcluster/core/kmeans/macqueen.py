"""MacQueen's algorithm (1967): each row joins its nearest centre, and the centres follow it."""

import numpy as np

from pdcluster.core import simd
from pdcluster.core.jit import bare_kernel
from pdcluster.core.kmeans.clusters import Clusters
from pdcluster.core.kmeans.online import Online, go_online, spans, squares_to_all
from pdcluster.core.kmeans.rows import Rows, weight_of
from pdcluster.core.simd import LANES


def macqueen(rows: Rows, clusters: Clusters, iter_max: int, shift_limit: float) -> tuple[int, bool]:
    """Iterate from a first assignment. Returns the iterations and whether they converged."""
    k = len(clusters.centers)
    state, pass_spans = go_online(rows, clusters), spans(rows, k)
    state.centers[:, k:] = np.inf
    for iteration in range(1, iter_max + 1):
        before = state.centers[:, :k].copy()
        if not sum(_visit(state, start, stop) for start, stop in pass_spans()):
            return iteration, True
        if shift_limit and ((state.centers[:, :k] - before) ** 2).sum() <= shift_limit:
            return iteration, True
    return iter_max, False


@bare_kernel
def _visit(state: Online, start: int, stop: int) -> int:
    """Give some rows their turn, and count the moves. A cluster's last row stays."""
    moves, centers, mass = 0, state.centers, state.mass
    for row in range(start, stop):
        squares_to_all(state, row)
        source = target = np.int64(state.labels[row])
        least = state.squares[np.uint64(source)]
        for first in range(0, len(state.squares), LANES):
            contenders = simd.bits(simd.load(state.squares, first) <= simd.splat(least))
            while contenders:
                other = first + simd.first_bit(contenders)
                contenders &= contenders - 1
                square = state.squares[np.uint64(other)]
                if square < least or (square == least and other < target):
                    least, target = square, other
        weight = weight_of(state.weights, row)
        if (
            target != source
            and state.sizes[source] > 1
            and mass[source] - weight > 1e-9 * mass[source]
        ):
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
