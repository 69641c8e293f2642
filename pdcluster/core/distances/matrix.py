"""Distances in bulk: every pair, or a rectangle of pairs."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.formulas import EUCLIDEAN
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.rules import MinkowskiWithGaps
from pdcluster.core.distances.space import (
    Space,
    nothing_in_common,
    prepared_bytes,
    skips_columns,
    space_between,
    space_for,
)
from pdcluster.core.distances.tiles import TILE_ROWS, tile
from pdcluster.core.runtime import memory, simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine, with_stand_in
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES, Vector
from pdcluster.core.runtime.threads import run_blocks

# So many values of the panels stay in the second-level cache while a block of rows passes by.
_CACHED_VALUES = 24_000
# In units of `pair_cost`: less is not worth a thread, and more would keep Ctrl-C waiting.
_LEAST_WORK, _MOST_WORK = 8_000_000, 1_000_000_000
# NumPy does so much in a few hundredths of a second.
_MOST_WORK_UNCOMPILED = 30_000_000
# A task reads all the panels once, so it needs enough rows to be worth that.
_USUAL_ROWS_PER_TASK = 64
# Early rows have more pairs than late ones, so the threads need several tasks to come out level.
# Many more would make short stretches of output, and two threads would fault on the same page.
_LEAST_TASKS, _USUAL_TASKS = 4, 64
# Finishing and storing a distance takes as long as so many columns do.
_COLUMNS_PER_RESULT = 12
# The time for a column under Minkowski's powers, and under any other rule, against a plain one.
_COST_OF_POWERS, _COST_OF_A_RULE = 40, 3


def condensed(points: Floats, metric: Metric) -> Floats:
    """The distances of all pairs `i < j`, in row-major order."""
    count = len(points)
    memory.require(
        condensed_bytes(count) + prepared_bytes(points, metric),
        f"The distance matrix of {count:,} rows",
        "Use fewer rows, or call hclust or silhouette on the frame itself: silhouette, single "
        "linkage and most methods under the Euclidean metric need no matrix.",
    )
    distances = np.empty(count * (count - 1) // 2)
    fill_condensed(space_for(points, metric), distances)
    return distances


def fill_condensed(space: Space, distances: Floats) -> None:
    """As `condensed`, into an array that exists already."""
    is_small = len(distances) * pair_cost(space) <= _MOST_WORK_UNCOMPILED
    fill = _fill_few_euclidean if is_small and space.formula == EUCLIDEAN else _fill_condensed
    fill(space, distances)


def _fill_condensed(space: Space, distances: Floats) -> None:
    count = len(space.points)
    origins = row_origins(count)

    def fill_rows(start: int, stop: int) -> int:
        _fill(space, start, stop, 0, count, True, origins[start:stop], distances)
        first, end = origins[start] + start + 1, origins[stop - 1] + count
        if skips_columns(space) and np.isnan(distances[first:end].sum()):
            position = first + np.isnan(distances[first:end]).argmax()
            row = int(np.searchsorted(origins + count, position, side="right"))
            raise nothing_in_common(row, int(position - origins[row]), space)
        return int(end - first)

    row_cost = count * pair_cost(space)
    if count * row_cost <= _LEAST_WORK:
        fill_rows(0, count)
        return
    with Progress("Distances", len(distances), "pair") as progress:
        run_blocks(
            lambda start, stop: progress.advance(fill_rows(start, stop)),
            count,
            _rows_per_task(count, row_cost),
        )


def _fill_euclidean_with_numpy(space: Space, distances: Floats) -> None:
    """The kernel's bits, so that a first small table compiles nothing."""
    columns = np.ascontiguousarray(space.points.T)
    count = len(space.points)
    for row, origin in enumerate(row_origins(count)[:-1]):
        # NumPy adds these in column order if there are two sums or more, so the row's own stays.
        gaps = np.subtract(columns[:, row:], columns[:, row, None], order="C")
        squares = np.square(gaps, out=gaps).sum(axis=0)
        np.sqrt(squares[1:], out=distances[origin + row + 1 : origin + count])


_fill_few_euclidean = with_stand_in(_fill_condensed, _fill_euclidean_with_numpy)


def _rows_per_task(count: int, row_cost: int) -> int:
    rows = min(_USUAL_ROWS_PER_TASK, count // _LEAST_TASKS)
    rows = max(rows, count // _USUAL_TASKS, _LEAST_WORK // row_cost)
    rows = min(rows, _MOST_WORK // row_cost)
    return max(rows // TILE_ROWS, 1) * TILE_ROWS


def between(points: Floats, others: Floats, metric: Metric) -> Floats:
    """The (len(points), len(others)) distances, with NaN for a pair that has none."""
    memory.require(
        8 * len(points) * len(others)
        + prepared_bytes(points, metric)
        + prepared_bytes(others, metric),
        f"Measuring {len(points):,} rows against {len(others):,}",
        "Use fewer rows at a time.",
    )
    space = space_between(points, others, metric)
    return rectangle(space, range(len(points)), range(len(others)))


def rectangle(space: Space, rows: range, others: range) -> Floats:
    """The (len(rows), len(others)) distances between two runs of rows, on this thread."""
    out = np.empty(len(rows) * len(others))
    origins = np.arange(len(rows)) * len(others) - others.start
    _fill(space, rows.start, rows.stop, others.start, others.stop, False, origins, out)
    return out.reshape(len(rows), len(others))


def condensed_bytes(count: int) -> int:
    return 8 * (count * (count - 1) // 2)


def row_origins(count: int) -> Ints:
    """The pair `i < j` lies at `row_origins(count)[i] + j` of a condensed matrix."""
    steps = np.arange(count - 1, -1, -1)
    steps[0] = -1
    return steps.cumsum()


def pair_cost(space: Space) -> int:
    """The time for one distance, in units of one column of a Euclidean one."""
    cost = int(space.points.shape[1]) + _COLUMNS_PER_RESULT
    if space.exponent is not None or isinstance(space.rule, MinkowskiWithGaps):
        return cost * _COST_OF_POWERS
    return cost if space.rule is None else cost * _COST_OF_A_RULE


@bare_kernel
def _fill(
    space: Space,
    first_row: int,
    end_row: int,
    start: int,
    stop: int,
    later_only: bool,
    origins: Ints,  # (end_row - first_row,)
    out: Floats,
) -> None:
    """Set `out[origins[i - first_row] + j]` to the distance of i and j, for j in start..stop."""
    step = _CACHED_VALUES // (LANES * space.points.shape[1]) + 1
    end_panel = (stop + LANES - 1) // LANES
    last = end_row - 1  # it fills the spare rows of a tile
    for first_panel in range(start // LANES, end_panel, step):
        for row in range(first_row, end_row, TILE_ROWS):
            rows = (row, min(row + 1, last), min(row + 2, last), min(row + 3, last))
            from_panel = max(first_panel, row // LANES if later_only else 0)
            for panel in range(from_panel, min(first_panel + step, end_panel)):
                distances = tile(space, rows, (panel, panel, panel, panel))
                for index in range(TILE_ROWS):
                    begin = rows[index] + 1 if later_only else start
                    origin = origins[rows[index] - first_row]
                    _store_within(out, origin, panel * LANES, begin, stop, distances[index])


@subroutine
def _store_within(
    out: Floats, origin: int, first: int, start: int, stop: int, distances: Vector
) -> None:
    """Store those of the lanes, which stand for rows `first` onward, that lie in start..stop."""
    if start <= first and first + LANES <= stop:
        simd.store(out, origin + first, distances)
    else:
        for other in range(max(start, first), min(stop, first + LANES)):
            out[origin + other] = simd.lane(distances, other - first)
