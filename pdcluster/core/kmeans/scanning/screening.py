"""Ruling out rows by the centres that moved alone (compare Kaukoranta et al., 2000).

With many small clusters, margins are soon spent, but most centres come to rest early. A row can
only leave a centre at rest for one that moved.
"""

import numpy as np

from pdcluster.core.arrays import Ints, aligned_empty
from pdcluster.core.kmeans.clusters import SLOTS, WorkingClusters
from pdcluster.core.kmeans.rows import TILE, Singles, WorkingRows, distance, padded, place_of
from pdcluster.core.kmeans.scanning.tiles import filter_tile, repeated, rounding_error
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.simd import LANES_FLOAT32

SCREENING_COST = 40  # to measure a row in float64 costs about as much as to filter so many centres


def screen(
    rows: WorkingRows, clusters: WorkingClusters, moved: Ints, start: int, stop: int
) -> None:
    """In some tiles, flag the rows to which one of the `moved` centres may be nearest."""
    slots = padded(len(moved) + 1, SLOTS)
    coarse = np.zeros((slots, clusters.coarse.shape[1]), np.float32)
    coarse[: len(moved)] = clusters.coarse[moved]
    costs = aligned_empty(slots * TILE, np.float32)
    squares = np.zeros(TILE, np.float32)
    _screen(rows, clusters, coarse, len(moved), costs, squares, start, stop)


@bare_kernel
def _screen(
    rows: WorkingRows,
    clusters: WorkingClusters,
    coarse: Singles,  # of the `count` centres that moved
    count: int,
    costs: Singles,
    squares: Singles,  # room for a tile's squared distances to their own centres
    start: int,
    stop: int,
) -> None:
    for tile in range(start, stop):
        first = tile * TILE
        for row in range(first, min(first + TILE, len(rows.places))):
            own = clusters.labels[np.uint64(row)]
            square = distance(rows.points, place_of(rows, row), clusters.centers, own)
            squares[np.uint64(row - first)] = square * rows.scale * rows.scale
        left_norms, right_norms = filter_tile(rows.tiles, tile, coarse, count, costs)
        safe = 0
        for half in range(0, TILE, LANES_FLOAT32):
            least = repeated(np.inf)
            for slot in range(count):
                least = simd.minimum(simd.load(costs, slot * TILE + half), least)
            own_squares = simd.load(squares, half)
            norms = right_norms if half else left_norms
            error = rounding_error(len(rows.middle), norms, own_squares)
            safe |= simd.bits(own_squares + error + error < least) << half
        clusters.flags[tile] = ~safe
