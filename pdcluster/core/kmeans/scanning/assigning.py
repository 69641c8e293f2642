"""Giving every row to its nearest centre, so that no cluster is left empty."""

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.clusters import (
    FARTHEST,
    OUTLIER,
    WorkingClusters,
    copy,
    measure,
    place_center,
    recount,
)
from pdcluster.core.kmeans.rows import Points, WorkingRows
from pdcluster.core.kmeans.scanning.scan import Bounds, restart, scan
from pdcluster.core.runtime.jit import bare_kernel, subroutine


@subroutine
def assign(rows: WorkingRows, clusters: WorkingClusters, bounds: Bounds | None, k: int) -> bool:
    """Label the rows and sum the clusters. False if too few rows differ to fill them all."""
    while True:
        restart(bounds)
        scan(rows, clusters, bounds, k, False)
        copy(clusters.labels, 0, clusters.proposals, 0, len(rows.places))
        if recount(rows, clusters, k):
            return True
        measure(rows, clusters, k, False)
        if not relocate(clusters.centers, clusters.sizes, clusters.spread, rows.points, k):
            return False


@bare_kernel
def relocate(centers: Floats, sizes: Ints, spread: Floats, points: Points, k: int) -> bool:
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
                spread[FARTHEST, donor] = 0.0
                moved = True
    return moved
