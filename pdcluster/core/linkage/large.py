"""Trees of many rows: the choice of algorithm.

It rests on the data and on `max_memory`, if the user has set that. Free memory and threads play no
part, so they cannot change a last bit or how a tie resolves.
"""

import math

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.space import EUCLIDEAN, Space, skips_columns, space_for, suits_kd_tree
from pdcluster.core.linkage import boruvka, prim
from pdcluster.core.linkage.closest_first import merge_closest_first
from pdcluster.core.linkage.clusters import singletons
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.duplicates import first_equal_rows
from pdcluster.core.linkage.edges import (
    Edges,
    by_height,
    concatenate,
    from_dendrogram,
    to_dendrogram,
)
from pdcluster.core.linkage.methods import METHODS
from pdcluster.core.linkage.ordering import crowded_first_roughly, restored
from pdcluster.core.linkage.rounds import merge_in_rounds
from pdcluster.core.linkage.stored import by_matrix, require_optional_matrix
from pdcluster.core.runtime import memory, settings
from pdcluster.core.runtime.progress import Progress

_IN_ROUNDS = ("complete", "average", "ward.D2")
_CLOSEST_FIRST = ("centroid.D2", "median.D2")
# From so many columns on, a k-d tree may prune too little to beat a matrix.
_WIDE, _WIDE_FOR_SINGLE = 32, 80
_MATRIX_BYTES, _SMALL_MATRIX_BYTES = 1_000_000_000, 16_000_000
# With a smaller window, a chain would take a round for every few merges.
_LEAST_WINDOW = 100
# Peak memory beside any matrix: copies of the points, and bytes for each row.
_COPIES_TO_PREPARE, _BYTES_PER_ROW = 5, 300
_COPIES_WITHOUT_MATRIX = {
    "single": 6,
    "complete": 13,
    "average": 13,
    "ward.D2": 9,
    "centroid.D2": 8,
    "median.D2": 8,
}


def large_tree(points: Floats, method: str, metric: Metric, weights: Floats | None) -> Dendrogram:
    """Merge equal rows, and then the distinct ones with their numbers as weights."""
    _require_rows(points, method, _COPIES_TO_PREPARE)
    space, rows = space_for(points, metric), np.arange(len(points))
    # Two equal rows may have nothing in common by Gower's rules, which must come to light.
    firsts = rows if skips_columns(space) else first_equal_rows(space.points)
    distinct, copies = rows[firsts == rows], rows[firsts != rows]
    parts = [Edges(np.column_stack([firsts[copies], copies]), np.zeros(len(copies)))]
    if len(copies):
        weights = np.bincount(firsts, weights)[distinct].astype(np.float64)
        points = points.take(distinct, axis=0)
        space = space_for(points, metric)
    if len(distinct) > 1:
        pairs, heights = _merge_distinct(points, space, method, metric, weights)
        parts.append(Edges(distinct[pairs], heights))
    return to_dendrogram(concatenate(parts))


def largest_matrix(points: Floats, copies: int) -> int:
    """The most clusters in a matrix that only saves time: 1 GB, or less for narrow data."""
    count, width = points.shape
    spare = (settings.current().max_memory or 2**63) - _linear_bytes(points, copies)
    allowed = min(_MATRIX_BYTES, max(spare, 0) // 2)
    if width < _WIDE:
        allowed = min(allowed, max(32 * 8 * count * width, _SMALL_MATRIX_BYTES))
    return max(math.isqrt(allowed // 4), _LEAST_WINDOW)


def _linear_bytes(points: Floats, copies: int) -> int:
    return copies * points.nbytes + _BYTES_PER_ROW * len(points)


def _require_rows(points: Floats, method: str, copies: int) -> None:
    count, width = points.shape
    memory.require(
        _linear_bytes(points, copies),
        f"Even without a matrix, {method} linkage on {count:,} × {width:,} values",
        "Use fewer rows or columns, or pass precluster=2000 for an approximate tree on that many "
        "k-means centres.",
    )


def _merge_distinct(
    points: Floats, space: Space, method: str, metric: Metric, weights: Floats | None
) -> Edges:
    count, width = points.shape
    has_centers = space.formula == EUCLIDEAN and method in _IN_ROUNDS + _CLOSEST_FIRST
    is_wide = width >= (_WIDE_FOR_SINGLE if method == "single" else _WIDE)
    if not has_centers and method != "single":
        return from_dendrogram(by_matrix(points, method, metric, weights))
    if is_wide and count <= largest_matrix(points, _COPIES_TO_PREPARE):
        require_optional_matrix(count, method)
        if method == "single":
            return from_dendrogram(by_matrix(points, method, metric, weights))
        order = crowded_first_roughly(space)
        tree = by_matrix(points[order], method, metric, None if weights is None else weights[order])
        return from_dendrogram(restored(tree, order))
    copies = _COPIES_WITHOUT_MATRIX[method]
    _require_rows(points, method, copies)
    weights = np.ones(count) if weights is None else weights.astype(np.float64)
    with Progress("Merging", count - 1, "merge") as progress:
        if method in _IN_ROUNDS:
            return merge_in_rounds(
                points, weights, method, largest_matrix(points, copies), progress
            )
        if method in _CLOSEST_FIRST:
            formula = METHODS[method].formula
            return merge_closest_first(singletons(points, weights), formula, progress)
        algorithm = boruvka if suits_kd_tree(space) else prim
        return by_height(algorithm.spanning_tree(space, progress))
