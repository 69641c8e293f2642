"""Merging some of the clusters, a *window*, on a small matrix of their own.

The last window holds every cluster that is left. An earlier one helps where searches lead to few
merges, as on a chain of widening gaps or round a hub. It holds the clusters whose neighbours are
nearest. No other cluster can merge below the height of its own neighbour, so up to the lowest such
height the window's merges are the true ones.
"""

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage.criterion import Criterion
from pdcluster.core.linkage.edges import Edges, from_dendrogram
from pdcluster.core.linkage.matrix.agglomeration import agglomerate
from pdcluster.core.linkage.matrix.stored import require_optional_matrix, scale_for_ward
from pdcluster.core.linkage.methods import AVERAGE, COMPLETE, WARD
from pdcluster.core.linkage.subtrees.center_matrix import between_centers
from pdcluster.core.linkage.subtrees.grouping import Grouping
from pdcluster.core.linkage.subtrees.member_matrix import over_pairs_of_rows
from pdcluster.core.linkage.subtrees.summaries import Subtrees, subset
from pdcluster.core.runtime.progress import Progress

# Nanoseconds that merging on a matrix takes for each of its entries, mostly in cache misses.
MERGING_COST = 24
# A window is worth its cost where a search merges less than this share of the window's size.
WINDOW_YIELD = 1 / 6

_METHODS = {COMPLETE: "complete", AVERAGE: "average", WARD: "ward.D2"}
# A search and a matrix sum in different orders, so they may disagree on a tie by this factor.
_ROUNDING = 1 + 1e-13


def merge_by_centers(subtrees: Subtrees, formula: int, window: Ints, progress: Progress) -> Edges:
    """The whole tree of the slots in `window`, as if there were no others."""
    require_optional_matrix(len(window), _METHODS[formula])
    matrix = between_centers(subset(subtrees, window), formula, progress)
    return _merge(matrix, subtrees, formula, window)


def merge_by_rows(
    subtrees: Subtrees,
    criterion: Criterion,
    window: Ints,
    points: Floats,
    grouping: Grouping,  # of the clusters in `window`
    progress: Progress,
) -> Edges:
    """As `merge_by_centers`, by way of every pair of rows."""
    require_optional_matrix(len(window), _METHODS[criterion.formula])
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
