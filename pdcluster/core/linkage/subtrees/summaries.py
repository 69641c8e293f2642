"""What is kept about each cluster in place of its distances."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage.methods import AVERAGE, CENTROID, MEDIAN, WARD
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import LANES


class Subtrees(NamedTuple):
    """The clusters so far, each in a slot.

    A centre is `anchors + residuals`: at an offset like 1.7e9, one float would round it.
    """

    anchors: Floats  # (m, d), or longer
    residuals: Floats  # (m, d), or (0, d) if no centres are kept
    sizes: Floats  # (m,) sums of weights
    # Half the mean over all pairs of a cluster's rows: of their squared distance if centres are
    # kept, which is the mean square about the centre, and else of the criterion's power.
    spreads: Floats  # (m,)
    heights: Floats  # (m,) at which each was formed
    names: Ints  # (m,) one row of each


def singletons(points: Floats, weights: Floats, keeps_centers: bool = True) -> Subtrees:
    count, width = points.shape
    return Subtrees(
        anchors=points,
        residuals=np.full((count if keeps_centers else 0, width), 0.0),
        sizes=weights.copy(),
        spreads=np.zeros(count),
        heights=np.zeros(count),
        names=np.arange(count),
    )


def subset(subtrees: Subtrees, slots: Ints) -> Subtrees:
    return Subtrees._make(field.take(slots, axis=0) for field in subtrees)


@subroutine
def height_by_centers(subtrees: Subtrees, formula: int, a: int, b: int) -> float:
    """The height at which two clusters would merge, under a formula on squared distances."""
    return height_at_gap(subtrees, formula, a, b, _squared_gap(subtrees, a, b))


@subroutine
def height_at_gap(subtrees: Subtrees, formula: int, a: int, b: int, gap: float) -> float:
    """As `height_by_centers`, given the squared distance between them."""
    if formula == WARD:
        return gap * ward_factor(subtrees, a, b)
    if formula == AVERAGE:
        return float(gap + (subtrees.spreads[a] + subtrees.spreads[b]))
    return gap


@subroutine
def ward_factor(subtrees: Subtrees, a: int, b: int) -> float:
    """Ward's height over the squared distance between the centres."""
    p, q = subtrees.sizes[a], subtrees.sizes[b]
    return float(2 * p * q / (p + q))


@subroutine
def absorb(subtrees: Subtrees, formula: int, keep: int, gone: int, height: float) -> float:
    """Make cluster `keep` the union of the two, and give the height to record."""
    sizes, spreads, heights = subtrees.sizes, subtrees.spreads, subtrees.heights
    share = 0.5 if formula == MEDIAN else sizes[gone] / (sizes[keep] + sizes[gone])
    if len(subtrees.residuals):
        gap = _move_center(subtrees, keep, gone, share)
    else:
        gap = height / ward_factor(subtrees, keep, gone)  # only Ward's method reads such spreads
    spreads[keep] = (1 - share) * spreads[keep] + share * spreads[gone] + share * (1 - share) * gap
    sizes[keep] += sizes[gone]
    if formula != CENTROID and formula != MEDIAN:
        # Rounding must not sort a merge before those that formed its parts.
        height = max(height, max(heights[keep], heights[gone]))
    heights[keep] = height
    return height


@subroutine
def _move_center(subtrees: Subtrees, keep: int, gone: int, share: float) -> float:
    """Move `keep` by that share of the way to `gone`, and give the square of the whole way."""
    total = 0.0
    for column in range(subtrees.anchors.shape[1]):
        gap = _gap(subtrees, keep, gone, column)
        subtrees.residuals[keep, column] += share * gap
        total += gap * gap
    return total


@subroutine
def squared_distance(points: Floats, a: int, b: int) -> float:
    width, totals = points.shape[1], simd.splat(0.0)
    in_vectors = width // LANES * LANES
    for column in range(0, in_vectors, LANES):
        gaps = simd.load(points, a * width + column) - simd.load(points, b * width + column)
        totals += gaps * gaps
    total: float = simd.total(totals)
    for column in range(in_vectors, width):
        gap = points[a, column] - points[b, column]
        total += gap * gap
    return total


@subroutine
def _squared_gap(subtrees: Subtrees, a: int, b: int) -> float:
    """The squared distance between two centres."""
    anchors, residuals, width = subtrees.anchors, subtrees.residuals, subtrees.anchors.shape[1]
    total, in_vectors = 0.0, width // LANES * LANES
    if in_vectors:
        totals = simd.splat(0.0)
        for column in range(0, in_vectors, LANES):
            of_a, of_b = a * width + column, b * width + column
            gaps = simd.load(anchors, of_b) - simd.load(anchors, of_a)
            gaps += simd.load(residuals, of_b) - simd.load(residuals, of_a)
            totals += gaps * gaps
        total = simd.total(totals)
    for column in range(in_vectors, width):
        gap = _gap(subtrees, a, b, column)
        total += gap * gap
    return total


@subroutine
def _gap(subtrees: Subtrees, a: int, b: int, column: int) -> float:
    between_anchors = subtrees.anchors[b, column] - subtrees.anchors[a, column]
    return float(between_anchors + (subtrees.residuals[b, column] - subtrees.residuals[a, column]))
