"""What the matrix-free Euclidean methods keep about each cluster in place of its distances."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned
from pdcluster.core.kdtree.tree import LEAF, KdTree, build
from pdcluster.core.linkage.methods import CENTROID, MEDIAN
from pdcluster.core.runtime.jit import kernel, subroutine
from pdcluster.core.runtime.simd import LANES


class Clusters(NamedTuple):
    """A centre is `centers + residuals`: at an offset like 1.7e9, one float would round it."""

    centers: Floats  # (m, d), or longer
    residuals: Floats  # (m, d)
    sizes: Floats  # (m,) sums of weights
    spreads: Floats  # (m,) mean squared distances to the centre
    heights: Floats  # (m,) at which each was formed
    names: Ints  # (m,) one row of each


class Members(NamedTuple):
    """The rows, grouped by cluster. Zeros that no cluster owns pad them to whole leaves."""

    points: Floats  # (rows, d)
    panels: Floats  # (rows / LANES, d, LANES)
    weights: Floats  # (rows,)
    owners: Floats  # (rows,) each row's cluster, as a float for the sake of vector comparisons
    starts: Ints  # (m + 1,)


def singletons(points: Floats, weights: Floats) -> Clusters:
    count = len(points)
    residuals = np.zeros(points.shape)
    return Clusters(points, residuals, weights, np.zeros(count), np.zeros(count), np.arange(count))


def subset(clusters: Clusters, chosen: Ints) -> Clusters:
    return Clusters._make(field.take(chosen, axis=0) for field in clusters)


def plant(clusters: Clusters, kept: Ints) -> tuple[KdTree, Clusters, Ints]:
    """A tree over the `kept` clusters; those clusters in its order; and where each one was.

    The tree and the clusters share one array of centres.
    """
    tree = build(clusters.centers.take(kept, axis=0))
    origins = kept[tree.rows]
    rest = (field.take(origins, axis=0) for field in clusters[1:])
    return tree, Clusters._make((tree.points, *rest)), origins


@subroutine
def squared_gap(clusters: Clusters, a: int, b: int) -> float:
    """The squared distance between two centres."""
    total = 0.0
    for column in range(clusters.centers.shape[1]):
        gap = _gap(clusters, a, b, column)
        total += gap * gap
    return total


@subroutine
def _gap(clusters: Clusters, a: int, b: int, column: int) -> float:
    centers, residuals = clusters.centers, clusters.residuals
    return float(
        (centers[b, column] - centers[a, column]) + (residuals[b, column] - residuals[a, column])
    )


@subroutine
def ward_factor(clusters: Clusters, a: int, b: int) -> float:
    """Ward's squared height over the squared distance between the centres."""
    p, q = clusters.sizes[a], clusters.sizes[b]
    return float(2 * p * q / (p + q))


@subroutine
def absorb(clusters: Clusters, formula: int, keep: int, gone: int, height: float) -> float:
    """Make cluster `keep` the union of the two, and give the height to record."""
    centers, residuals, sizes, spreads, heights, _ = clusters
    size = sizes[keep] + sizes[gone]
    share = 0.5 if formula == MEDIAN else sizes[gone] / size
    between = share * (1 - share) * squared_gap(clusters, keep, gone)
    spreads[keep] = (1 - share) * spreads[keep] + share * spreads[gone] + between
    sizes[keep] = size
    for column in range(centers.shape[1]):
        old = centers[keep, column]
        shift = residuals[keep, column] + share * _gap(clusters, keep, gone, column)
        centers[keep, column] = old + shift
        residuals[keep, column] = shift - (centers[keep, column] - old)  # Dekker (1971)
    if formula != CENTROID and formula != MEDIAN:
        # Rounding must not sort a merge before those that formed its parts.
        height = max(height, max(heights[keep], heights[gone]))
    heights[keep] = height
    return height


def group(points: Floats, weights: Floats, owners: Ints, count: int) -> Members:
    """Sort rows by their `owners` in `0..count-1`, and leave out those with a negative one."""
    starts = np.bincount(owners + 1, minlength=count + 1)
    starts[0] = 0
    starts = starts.cumsum()
    rows, width = -(-starts[-1] // LEAF) * LEAF, points.shape[1]
    members = Members(
        np.zeros((rows, width)),
        aligned((rows // LANES, width, LANES), 0.0),
        np.zeros(rows),
        np.full(rows, -1.0),
        starts,
    )
    _scatter(points, weights, owners, starts.copy(), members)
    return members


def regroup(members: Members, destinations: Ints, count: int) -> Members:
    """Hand each cluster's rows to its destination, or drop them if that is negative."""
    owners = destinations.repeat(np.diff(members.starts))
    return group(members.points, members.weights, owners, count)


@kernel
def _scatter(points: Floats, weights: Floats, owners: Ints, cursors: Ints, out: Members) -> None:
    for row in range(len(owners)):
        owner = owners[row]
        if owner < 0:
            continue
        place = cursors[owner]
        cursors[owner] += 1
        out.weights[place], out.owners[place] = weights[row], owner
        for column in range(points.shape[1]):
            out.points[place, column] = points[row, column]
            out.panels[place // LANES, column, place % LANES] = points[row, column]
