"""The condensed matrix between clusters that have already formed, as `agglomerate` takes it."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.distances.space import SQUARES, Space
from pdcluster.core.distances.tiles import tile
from pdcluster.core.kdtree.tree import LEAF
from pdcluster.core.linkage.clusters import Clusters, Members, ward_factor
from pdcluster.core.linkage.methods import COMPLETE
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_blocks, run_tasks

_VALUES_PER_CALL = 400_000_000
_CLUSTERS_PER_TASK = 64
_ROWS_PER_TASK = 256


def from_centers(clusters: Clusters, progress: Progress) -> Floats:
    """Ward's squared heights."""
    count = len(clusters.sizes)
    matrix, origins = np.empty(count * (count - 1) // 2), row_origins(count)
    centers, residuals = clusters.centers.T.copy(), clusters.residuals.T.copy()

    def fill(start: int, stop: int) -> None:
        progress.advance(0)
        _fill_ward(clusters, centers, residuals, start, stop, origins, matrix)

    run_blocks(fill, count, _CLUSTERS_PER_TASK)
    return matrix


def from_members(members: Members, sizes: Floats, formula: int, progress: Progress) -> Floats:
    """Complete or average linkage, in one pass over the pairs of rows in different clusters."""
    count, starts = len(sizes), members.starts
    matrix, origins = np.empty(count * (count - 1) // 2), row_origins(count)
    rows, width = members.points.shape

    def fill(task: tuple[int, int]) -> None:
        first, end = task
        entries = matrix[origins[first] + first + 1 : origins[end - 1] + count]
        entries[:] = 0.0
        scratch = (np.empty(LEAF), np.empty(LEAF), np.empty(LEAF, np.int64))
        leaves = _VALUES_PER_CALL // ((starts[end] - starts[first]) * (width + 12) * LEAF) + 1
        for leaf in range(starts[first + 1] // LEAF, rows // LEAF, leaves):
            progress.advance(0)
            end_leaf = min(leaf + leaves, rows // LEAF)
            _include_leaves(
                members, sizes, formula, first, end, leaf, end_leaf, origins, matrix, scratch
            )
        if formula == COMPLETE:
            np.sqrt(entries, out=entries)

    firsts = np.unique(starts.searchsorted(np.arange(0, starts[-2], _ROWS_PER_TASK))).tolist()
    run_tasks(fill, list(zip(firsts, [*firsts[1:], count], strict=True)))
    return matrix


@bare_kernel
def _fill_ward(
    clusters: Clusters,
    centers: Floats,  # (d, m)
    residuals: Floats,  # (d, m)
    start: int,
    stop: int,
    origins: Ints,
    matrix: Floats,
) -> None:
    width, count = centers.shape
    for own in range(start, stop):
        row = matrix[origins[own] + own + 1 : origins[own] + count]
        for index in range(len(row)):
            row[index] = 0.0
        for column in range(width):
            center, later_centers = centers[column, own], centers[column, own + 1 :]
            residual, later_residuals = residuals[column, own], residuals[column, own + 1 :]
            for index in range(len(row)):
                gap = (later_centers[index] - center) + (later_residuals[index] - residual)
                row[index] += gap * gap
        for index in range(len(row)):
            row[index] *= ward_factor(clusters, own, own + 1 + index)


@bare_kernel
def _include_leaves(
    members: Members,
    sizes: Floats,
    formula: int,
    first: int,
    end: int,
    first_leaf: int,
    end_leaf: int,
    origins: Ints,
    matrix: Floats,
    scratch: tuple[Floats, Floats, Ints],  # (LEAF,) each
) -> None:
    """Fold some runs of `LEAF` rows into the entries of the clusters first..end."""
    points, panels, weights, owners, starts = members
    space = Space(points, panels, SQUARES, None, None)
    totals, shares, others = scratch
    for leaf in range(first_leaf, end_leaf):
        panel, lanes = leaf * LEAF // LANES, min(LEAF, starts[-1] - leaf * LEAF)
        for lane in range(lanes):
            others[lane] = int(owners[leaf * LEAF + lane])
            shares[lane] = weights[leaf * LEAF + lane] / sizes[others[lane]]
        for own in range(first, min(end, others[lanes - 1])):
            a = b = c = d = simd.splat(0.0)
            for row in range(starts[own], starts[own + 1]):
                e, f, g, h = tile(
                    space, (row, row, row, row), (panel, panel + 1, panel + 2, panel + 3)
                )
                if formula == COMPLETE:
                    a, b = simd.maximum(a, e), simd.maximum(b, f)
                    c, d = simd.maximum(c, g), simd.maximum(d, h)
                else:
                    weight = simd.splat(weights[row])
                    a, b = a + weight * simd.sqrt(e), b + weight * simd.sqrt(f)
                    c, d = c + weight * simd.sqrt(g), d + weight * simd.sqrt(h)
            simd.store(totals, 0, a)
            simd.store(totals, LANES, b)
            simd.store(totals, 2 * LANES, c)
            simd.store(totals, 3 * LANES, d)
            origin, share = origins[own], 1 / sizes[own]
            for lane in range(max(starts[own + 1] - leaf * LEAF, 0), lanes):
                place, entry = np.uint64(lane), np.uint64(origin + others[np.uint64(lane)])
                if formula == COMPLETE:
                    matrix[entry] = max(matrix[entry], totals[place])
                else:
                    matrix[entry] += totals[place] * shares[place] * share
