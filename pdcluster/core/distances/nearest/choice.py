"""Choosing the search that suits the rows and the metric."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.formulas import SUMS_OF_SQUARES
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.nearest.by_products import search_by_products
from pdcluster.core.distances.nearest.by_tree import bound_for, search_by_tree
from pdcluster.core.distances.nearest.scan import NOBODY, scan
from pdcluster.core.distances.space import prepared_bytes, space_and_others
from pdcluster.core.kdtree.pruning import MOST_COLUMNS_THAT_PRUNE, prunes_well
from pdcluster.core.runtime import memory

# A scan of so many pairs takes milliseconds, which is not worth compiling another search for.
_FEW_PAIRS = 10_000_000
# Building a tree takes about as long as scanning for so many rows.
_LEAST_ROWS_FOR_TREE = 300
# With so many, trying a tree on wider rows wastes little if it turns out not to prune.
_LEAST_ROWS_FOR_TRIAL = 5000
# With fewer others, a scan is over before a cleverer search has found its way.
_LEAST_OTHERS = 200
# The results, row numbers and masks, or a tree's slots: some eight numbers.
_BYTES_PER_ROW = 64


def nearest_rows(points: Floats, others: Floats, metric: Metric) -> tuple[Ints, Floats]:
    """For each of `points`, its nearest among `others` (the first, on a tie) and the distance.

    A row that has a distance to none of them gets -1 and NaN.
    """
    # A search may copy either set once more: in the order of a tree, or as a subset.
    copies = sum(prepared_bytes(rows, metric) + 8 * rows.size for rows in (points, others))
    memory.require(
        copies + _BYTES_PER_ROW * (len(points) + len(others)),
        f"Finding the nearest of {len(others):,} rows for {len(points):,} new ones",
        "Allow more memory, or use fewer rows.",
    )
    nearest, distances = np.full(len(points), NOBODY), np.full(len(points), np.nan)
    if not len(others):
        return nearest, distances
    for rows in _groups_to_search(points, metric):
        if len(rows):
            group = points if len(rows) == len(points) else points[rows]
            nearest[rows], distances[rows] = _search(group, others, metric)
    return nearest, distances


def _groups_to_search(points: Floats, metric: Metric) -> list[Ints]:
    """Rows with gaps go apart, so that they change neither the speed nor the bits of the rest."""
    if metric.definition.mixed:
        return [np.arange(len(points))]
    is_defined, has_gaps = ~metric.undefined_rows(points), np.isnan(points).any(axis=1)
    groups = [np.flatnonzero(is_defined & ~has_gaps)]
    if metric.pairwise:
        groups.append(np.flatnonzero(is_defined & has_gaps))
    return groups


def _search(points: Floats, others: Floats, metric: Metric) -> tuple[Ints, Floats]:
    space, others = space_and_others(points, others, metric)
    if len(points) * len(others) <= _FEW_PAIRS or len(others) < _LEAST_OTHERS:
        return scan(space, others)
    bound = bound_for(space, len(others))
    if bound is not None and _is_worth_a_tree(len(points), others):
        return search_by_tree(space, others, bound)
    if space.formula in SUMS_OF_SQUARES and others.shape[1] > MOST_COLUMNS_THAT_PRUNE:
        return search_by_products(space, others)
    return scan(space, others)


def _is_worth_a_tree(count: int, others: Floats) -> bool:
    if others.shape[1] <= MOST_COLUMNS_THAT_PRUNE:
        return count >= _LEAST_ROWS_FOR_TREE
    return count >= _LEAST_ROWS_FOR_TRIAL and prunes_well(others)
