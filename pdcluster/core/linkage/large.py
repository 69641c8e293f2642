"""Trees of many rows: the choice of algorithm.

It rests on the data and on `max_memory`, if the user has set that. Free memory and threads play no
part, so they cannot change a last bit or how a tie resolves.
"""

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.space import Space, skips_columns, space_between, to_panels
from pdcluster.core.kdtree.pruning import prunes_well
from pdcluster.core.linkage import footprints
from pdcluster.core.linkage.criterion import (
    Criterion,
    criterion_for,
    needs_matrix,
    reported_heights,
)
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.duplicates import first_equal_rows
from pdcluster.core.linkage.edges import (
    Edges,
    by_height,
    concatenate,
    from_dendrogram,
    no_edges,
    to_dendrogram,
)
from pdcluster.core.linkage.matrix.stored import by_matrix, require_matrix, require_optional_matrix
from pdcluster.core.linkage.methods import METHODS
from pdcluster.core.linkage.narrow.closest_first import merge_rows_closest_first
from pdcluster.core.linkage.narrow.clumps import find_clumps, merges_within
from pdcluster.core.linkage.narrow.rounds import merge_in_rounds, suits_rounds
from pdcluster.core.linkage.spanning.choice import spanning_tree
from pdcluster.core.linkage.wide.scans import merge_in_scans, would_stall
from pdcluster.core.runtime.progress import Progress

# From so many columns on, a search of a k-d tree is usually slower than a matrix.
_LEAST_COLUMNS_FOR_MATRIX = 32
# The matrix of so many rows takes a tenth of a second, and its kernels compile much sooner.
_FEW_ROWS = 4000
# Scans that end by measuring every pair of rows all the same only gain from so many rows on.
_FEW_ROWS_FOR_ALL_PAIRS = 8000
# The rows and their panels, before and after they are reordered.
_COPIES_BESIDE_MATRIX = 4


def large_tree(points: Floats, method: str, metric: Metric, weights: Floats | None) -> Dendrogram:
    """Merge equal rows, and then the distinct ones with their numbers as weights."""
    footprints.require(footprints.PREPARING, points, method)
    # The panels hold a single row. The few algorithms that read them lay out their own.
    space, rows = space_between(points, points[:1], metric), np.arange(len(points))
    # Two equal rows may have no column in common, which must come to light.
    firsts = rows if skips_columns(space) else first_equal_rows(space.points)
    distinct, copies = rows[firsts == rows], rows[firsts != rows]
    parts = [Edges(np.column_stack([firsts[copies], copies]), np.zeros(len(copies)))]
    if len(copies):
        weights = np.bincount(firsts, weights)[distinct].astype(np.float64)
        space = space._replace(points=space.points.take(distinct, axis=0))
    if len(distinct) > 1:
        pairs, heights = _merge_distinct(space, method, metric.name, weights)
        parts.append(Edges(distinct[pairs], heights))
    return to_dendrogram(concatenate(parts))


def _merge_distinct(space: Space, method: str, metric_name: str, weights: Floats | None) -> Edges:
    points, criterion = space.points, criterion_for(method, space.formula)
    count, beside_matrix = len(points), _COPIES_BESIDE_MATRIX * points.nbytes
    if needs_matrix(method, space.formula):
        require_matrix(count, method, metric_name, beside_matrix)
        return _by_matrix(space, method, weights)
    if _is_quicker_by_matrix(points, method, criterion):
        require_optional_matrix(count, method, beside_matrix)
        return _by_matrix(space, method, weights)
    with Progress("Merging", count - 1, "merge") as progress:
        if criterion is None or method == "single":
            footprints.require(footprints.SPANNING, points, method)
            return by_height(spanning_tree(space, progress))
        weights = np.ones(count) if weights is None else weights.astype(np.float64)
        pairs, heights = _by_subtrees(points, weights, method, criterion, progress)
    return Edges(pairs, reported_heights(heights, criterion, space.formula))


def _is_quicker_by_matrix(points: Floats, method: str, criterion: Criterion | None) -> bool:
    count, width = len(points), points.shape[1]
    if width < _LEAST_COLUMNS_FOR_MATRIX or count > footprints.most_rows_in_matrix(points):
        return False
    if criterion is None or not METHODS[method].is_monotone:  # neither can scan
        return True
    if method == "single":
        return count <= _FEW_ROWS
    few_rows = _FEW_ROWS if criterion.by_centers else _FEW_ROWS_FOR_ALL_PAIRS
    return count <= few_rows or would_stall(points, criterion)


def _by_matrix(space: Space, method: str, weights: Floats | None) -> Edges:
    space = space._replace(panels=to_panels(space.points))
    return from_dendrogram(by_matrix(space, method, weights))


def _by_subtrees(
    points: Floats, weights: Floats, method: str, criterion: Criterion, progress: Progress
) -> Edges:
    if not METHODS[method].is_monotone or (suits_rounds(criterion) and prunes_well(points)):
        made = _within_clumps(points, weights, method, criterion)
        progress.advance(len(made.pairs))
        return _by_kd_tree(points, weights, made, method, criterion, progress)
    footprints.require(footprints.SCANNING, points, method)
    window = footprints.largest_window(footprints.SCANNING, points)
    return merge_in_scans(points, weights, criterion, window, progress)


def _within_clumps(points: Floats, weights: Floats, method: str, criterion: Criterion) -> Edges:
    """The first merges, if there are clumps of rows too close for a k-d tree; else none."""
    clumps = find_clumps(points)
    if clumps is None:
        return no_edges()
    with Progress("Merging") as unseen:  # the last few of these merges will not count
        merges = _by_kd_tree(
            clumps.points, weights[clumps.rows], no_edges(), method, criterion, unseen
        )
    return merges_within(clumps, merges, criterion.power, weights)


def _by_kd_tree(
    points: Floats,
    weights: Floats,
    made: Edges,
    method: str,
    criterion: Criterion,
    progress: Progress,
) -> Edges:
    footprint = footprints.PLANTED_CENTERS if criterion.by_centers else footprints.PLANTED_ROWS
    footprints.require(footprint, points, method)
    if not METHODS[method].is_monotone:
        return merge_rows_closest_first(points, weights, made, criterion, progress)
    window = footprints.largest_window(footprint, points)
    return merge_in_rounds(points, weights, made, criterion, window, progress)
