"""Merging some of the clusters, a *window*, on a small matrix of their own.

The last window holds every cluster that is left. An earlier one helps where searches lead to few
merges, as on a chain of widening gaps or round a hub. It holds the clusters whose neighbours are
nearest. No other cluster can merge below the height of its own neighbour, so up to the lowest such
height the window's merges are the true ones.
"""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.linkage.edges import Edges, from_dendrogram
from pdcluster.core.linkage.matrix.agglomeration import agglomerate
from pdcluster.core.linkage.matrix.stored import require_optional_matrix, scale_for_ward
from pdcluster.core.linkage.methods import AVERAGE, COMPLETE, WARD
from pdcluster.core.linkage.subtrees.criterion import Criterion
from pdcluster.core.linkage.subtrees.grouping import Grouping
from pdcluster.core.linkage.subtrees.member_matrix import over_pairs_of_rows
from pdcluster.core.linkage.subtrees.summaries import Subtrees, height_by_centers
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.threads import run_blocks

# Nanoseconds that merging on a matrix takes for each of its entries, mostly in cache misses.
MERGING_COST = 24
# A window is worth its cost where a search merges less than this share of the window's size.
WINDOW_YIELD = 1 / 6

_METHODS = {COMPLETE: "complete", AVERAGE: "average", WARD: "ward.D2"}
# A search and a matrix sum in different orders, so they may disagree on a tie by this factor.
_ROUNDING = 1 + 1e-13
# Two such runs of wide centres fit in the second-level cache.
_CENTERS_AT_ONCE = 64


def merge_by_centers(subtrees: Subtrees, formula: int, window: Ints, progress: Progress) -> Edges:
    """The whole tree of the slots in `window`, as if there were no others."""
    count = len(window)
    require_optional_matrix(count, _METHODS[formula])
    matrix, origins = np.empty(count * (count - 1) // 2), row_origins(count)

    def fill(start: int, stop: int) -> None:
        progress.advance(0)
        _fill_rows(subtrees, formula, window, start, stop, origins, matrix)

    run_blocks(fill, count, _CENTERS_AT_ONCE)
    return _merge(matrix, subtrees, formula, window)


def merge_by_rows(
    subtrees: Subtrees,
    criterion: Criterion,
    window: Ints,
    points: Floats,
    grouping: Grouping,  # of the clusters in `window`
    progress: Progress,
) -> Edges:
    """As `merge_by_centers`, for a criterion that takes every pair of rows."""
    count = len(window)
    require_optional_matrix(count, _METHODS[criterion.formula])
    matrix = over_pairs_of_rows(points, grouping, criterion, progress)
    if criterion.formula == WARD:
        scale_for_ward(matrix, subtrees.sizes[window], subtrees.spreads[window])
    return _merge(matrix, subtrees, criterion.formula, window)


def count_up_to(merges: Edges, ceiling: float) -> int:
    """How many of a window's merges are true, if no cluster outside merges below `ceiling`."""
    return int(merges.heights.searchsorted(ceiling * _ROUNDING, side="right"))


def _merge(matrix: Floats, subtrees: Subtrees, formula: int, window: Ints) -> Edges:
    tree = agglomerate(matrix, _METHODS[formula], subtrees.sizes[window])
    pairs, heights = from_dendrogram(tree)
    return Edges(window[pairs], heights)


@bare_kernel
def _fill_rows(
    subtrees: Subtrees,
    formula: int,
    window: Ints,
    start: int,
    stop: int,
    origins: Ints,
    matrix: Floats,
) -> None:
    for first in range(start, len(window), _CENTERS_AT_ONCE):
        end = min(first + _CENTERS_AT_ONCE, len(window))
        for own in range(start, stop):
            for other in range(max(first, own + 1), end):
                height = height_by_centers(subtrees, formula, window[own], window[other])
                matrix[np.uint64(origins[own] + other)] = height
