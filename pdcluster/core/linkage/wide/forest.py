"""Clusters that leave the rows where they are, so that wide data is never copied.

A cluster's slot is its first row, and each row points to the next of the same cluster.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage.criterion import Criterion, raised
from pdcluster.core.linkage.methods import COMPLETE, WARD
from pdcluster.core.linkage.subtrees.grouping import Grouping, grouped
from pdcluster.core.linkage.subtrees.summaries import (
    Subtrees,
    absorb,
    height_by_centers,
    singletons,
    squared_distance,
    ward_factor,
)
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine

_END = -1


class Forest(NamedTuple):
    criterion: Criterion
    subtrees: Subtrees  # its anchors are the rows
    weights: Floats  # (n,) by row
    next_rows: Ints  # (n,) by row, or _END
    last_rows: Ints  # (n,) by slot
    row_counts: Ints  # (n,) by slot; 0 if the slot is out of use


def unmerged(points: Floats, weights: Floats, criterion: Criterion) -> Forest:
    count = len(points)
    return Forest(
        criterion,
        singletons(points, weights, keeps_centers=criterion.by_centers),
        weights,
        next_rows=np.full(count, _END),
        last_rows=np.arange(count),
        row_counts=np.ones(count, np.int64),
    )


def grouping_of(forest: Forest, slots: Ints) -> Grouping:
    """What stands for each of these clusters: its centre if that will do, else its rows."""
    sizes = forest.subtrees.sizes
    if forest.criterion.by_centers or forest.row_counts[slots].max() == 1:
        return grouped(slots, np.ones(len(slots), np.int64), sizes, sizes[slots])
    return rows_of(forest, slots)


def rows_of(forest: Forest, slots: Ints) -> Grouping:
    counts = forest.row_counts[slots]
    rows = np.empty(counts.sum(), np.int64)
    _list_rows(forest.next_rows, slots, rows)
    return grouped(rows, counts, forest.weights, forest.subtrees.sizes[slots])


@bare_kernel
def _list_rows(next_rows: Ints, slots: Ints, rows: Ints) -> None:
    place = 0
    for row in slots:
        while row != _END:
            rows[place] = row
            place += 1
            row = next_rows[row]


@subroutine
def height_between(forest: Forest, a: int, b: int) -> float:
    """The height at which the clusters in two slots would merge, the same in both directions."""
    criterion, subtrees, weights = forest.criterion, forest.subtrees, forest.weights
    if criterion.by_centers:
        return height_by_centers(subtrees, criterion.formula, a, b)
    total, row = 0.0, min(a, b)
    while row != _END:
        other = max(a, b)
        while other != _END:
            square = squared_distance(subtrees.anchors, row, other)
            value = simd.lane(raised(criterion, simd.splat(square)), 0)
            if criterion.formula == COMPLETE:
                total = max(total, value)
            else:
                total += (
                    weights[row] * weights[other] / (subtrees.sizes[a] * subtrees.sizes[b]) * value
                )
            other = forest.next_rows[other]
        row = forest.next_rows[row]
    if criterion.formula == WARD:
        return float(
            ward_factor(subtrees, a, b) * (total - (subtrees.spreads[a] + subtrees.spreads[b]))
        )
    return total


@subroutine
def join(forest: Forest, keep: int, gone: int, height: float) -> float:
    """Make the cluster in slot `keep` the union of the two, and give the height to record."""
    forest.next_rows[forest.last_rows[keep]] = gone
    forest.last_rows[keep] = forest.last_rows[gone]
    forest.row_counts[keep] += forest.row_counts[gone]
    forest.row_counts[gone] = 0
    return absorb(forest.subtrees, forest.criterion.formula, keep, gone, height)


@bare_kernel
def join_all(forest: Forest, pairs: Ints, heights: Floats) -> None:
    for step in range(len(pairs)):
        heights[step] = join(forest, pairs[step, 0], pairs[step, 1], heights[step])
