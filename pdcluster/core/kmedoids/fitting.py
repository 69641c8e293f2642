"""From rows or their distances to the medoids, for one k or for several."""

from collections.abc import Sequence

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import rectangle
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.space import (
    Space,
    nothing_in_common,
    skips_columns,
    space_and_others,
    to_panels,
)
from pdcluster.core.errors import RowError
from pdcluster.core.kmeans.distinct import too_few_rows
from pdcluster.core.kmedoids import sources
from pdcluster.core.kmedoids.cells import in_cells, obeys_triangle_inequality
from pdcluster.core.kmedoids.distinct import distinct_rows, order_by_distances
from pdcluster.core.kmedoids.footprint import MOST_ROWS_IN_A_TABLE, bytes_without_table
from pdcluster.core.kmedoids.search import LargeSearch, Search, SmallSearch
from pdcluster.core.kmedoids.solution import Problem
from pdcluster.core.runtime import memory

# Only the diagonal of such a square is wanted, so it is just large enough to be worth a call.
_TWINS_AT_ONCE = 64


def medoids_of_points(
    points: Floats,
    metric: Metric,
    weights: Floats | None,
    ks: Sequence[int],
    nstart: int,
    seed: int,
) -> list[Ints]:
    """For each of the ascending `ks`, the rows that are its medoids, sorted by their values.

    Equal rows count as the first of them, with all their weight. A weightless row is no medoid.
    """
    count, width = points.shape
    _require_memory(count, width, count)
    weights = np.ones(len(points)) if weights is None else weights
    counted = np.flatnonzero(weights)
    firsts, set_of_row = distinct_rows(points[counted])
    rows = counted[firsts]
    _require_memory(count, width, len(rows))
    distinct = points[rows]
    space, _ = space_and_others(distinct, distinct, metric)
    if skips_columns(space):
        _require_distance_between_twins(space, set_of_row, counted)
    problem = Problem(space, np.bincount(set_of_row, weights[counted]).astype(np.float64))
    return _medoids(problem, rows, ks, nstart, seed)


def medoids_of_distances(
    condensed: Floats,
    count: int,
    weights: Floats | None,
    ks: Sequence[int],
    nstart: int,
    seed: int,
) -> list[Ints]:
    """As `medoids_of_points`, from the distances of all pairs of `count` rows."""
    _require_memory(count, 0, count)
    weights = np.ones(count) if weights is None else weights
    rows = order_by_distances(condensed, weights)
    rows = rows[weights[rows] > 0]
    _require_memory(count, 0, len(rows))
    source = sources.from_condensed(condensed, count, rows)
    # Only the speed depends on this: the search reads the same numbers in the same order.
    if len(rows) > MOST_ROWS_IN_A_TABLE and memory.fits(
        8 * count**2 + bytes_without_table(count, 0)
    ):
        source = sources.squared(source)
    return _medoids(Problem(source, weights[rows]), rows, ks, nstart, seed)


def _medoids(problem: Problem, rows: Ints, ks: Sequence[int], nstart: int, seed: int) -> list[Ints]:
    """`rows` are the caller's numbers for those of the problem."""
    if ks[-1] > problem.size:
        raise too_few_rows(ks[-1], problem.size)
    source, order = problem.source, np.arange(problem.size)
    search: Search
    try:
        if problem.size <= MOST_ROWS_IN_A_TABLE:
            search = SmallSearch(problem._replace(source=sources.tabulated(source)), seed)
        else:
            if isinstance(source, Space) and obeys_triangle_inequality(source):
                problem, order = in_cells(source, problem.weights, np.random.default_rng(seed))
            search = LargeSearch(problem, seed)
        return [rows[np.sort(order[medoids])] for medoids in search.sweep(ks, nstart)]
    except RowError as error:
        raise error.renumbered(rows[order]) from None


def _require_memory(count: int, width: int, searched: int) -> None:
    table = 8 * searched**2 if searched <= MOST_ROWS_IN_A_TABLE else 0
    memory.require(
        table + bytes_without_table(count, width),
        f"k-medoids on {count:,} rows",
        "Allow more memory, or fit on a sample of the rows and predict the rest.",
    )
    filling = memory.buffer_bytes(table // 4)
    memory.expect(table + filling + bytes_without_table(count, width), "k-medoids on", count)


def _require_distance_between_twins(space: Space, set_of_row: Ints, rows: Ints) -> None:
    """Equal rows have none if they have no column that counts, and merging would hide that."""
    shared = np.flatnonzero(np.bincount(set_of_row) > 1)
    for start in range(0, len(shared), _TWINS_AT_ONCE):
        sets = shared[start : start + _TWINS_AT_ONCE]
        points, run = space.points[sets], range(len(sets))
        block = rectangle(space._replace(points=points, panels=to_panels(points)), run, run)
        is_undefined = np.isnan(block.diagonal())
        if is_undefined.any():
            first, second, *_ = rows[set_of_row == sets[is_undefined.argmax()]].tolist()
            raise nothing_in_common(first, second, space)
