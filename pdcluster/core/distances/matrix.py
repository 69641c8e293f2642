"""Distances in bulk: every pair, or a rectangle of pairs."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.space import (
    Space,
    nothing_in_common,
    prepared_bytes,
    skips_columns,
    space_between,
    space_for,
)
from pdcluster.core.distances.tiles import tile
from pdcluster.core.runtime import memory, simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES, Vector
from pdcluster.core.runtime.threads import run_blocks

# So many values of the panels stay in the second-level cache while a block of rows passes by.
_CACHED_VALUES = 24_000
# In units of `pair_cost`: less is not worth a thread, and more would keep Ctrl-C waiting.
_LEAST_WORK, _MOST_WORK = 8_000_000, 1_000_000_000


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
    count = len(space.points)
    origins = row_origins(count)

    def fill_rows(start: int, stop: int) -> None:
        _fill(space, start, stop, 0, count, True, origins[start:stop], distances)
        filled = distances[origins[start] + start + 1 : origins[stop - 1] + count]
        if skips_columns(space) and np.isnan(filled.sum()):
            position = origins[start] + start + 1 + np.isnan(filled).argmax()
            row = int(np.searchsorted(origins + count, position, side="right"))
            raise nothing_in_common(row, int(position - origins[row]), space)
        progress.advance(len(filled))

    # A task reads all the panels once, so it needs enough rows to be worth that. Long stretches
    # of output also keep two threads from faulting on the same page.
    row_cost = count * pair_cost(space)
    wanted = max(_LEAST_WORK // row_cost, count // 64, min(count // 4, 64))
    rows = min(wanted, _MOST_WORK // row_cost)
    with Progress("Distances", len(distances), "pair") as progress:
        run_blocks(fill_rows, count, max(rows // 4, 1) * 4)


def between(points: Floats, others: Floats, metric: Metric) -> Floats:
    """The (len(points), len(others)) distances, with NaN for a pair that has none."""
    space = space_between(points, others, metric)
    return rectangle(space, range(len(points)), range(len(others)))


def rectangle(space: Space, rows: range, others: range) -> Floats:
    """The (len(rows), len(others)) distances between two runs of rows, on this thread."""
    out = np.empty(len(rows) * len(others))
    origins = np.arange(len(rows)) * len(others) - others.start
    _fill(space, rows.start, rows.stop, others.start, others.stop, False, origins, out)
    return out.reshape(len(rows), len(others))


def condensed_bytes(count: int) -> int:
    return 4 * count * (count - 1)


def row_origins(count: int) -> Ints:
    """The pair `i < j` lies at `row_origins(count)[i] + j` of a condensed matrix."""
    steps = np.arange(count - 1, -1, -1)
    steps[0] = -1
    return steps.cumsum()


def pair_cost(space: Space) -> int:
    """The time for one distance, in units of one column of a Euclidean one."""
    return (int(space.points.shape[1]) + 12) * (1 if space.exponent is None else 40)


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
    end_panel, last = (stop + LANES - 1) // LANES, end_row - 1
    for first_panel in range(start // LANES, end_panel, step):
        for row in range(first_row, end_row, 4):
            rows = (row, min(row + 1, last), min(row + 2, last), min(row + 3, last))
            from_panel = max(first_panel, row // LANES if later_only else 0)
            for panel in range(from_panel, min(first_panel + step, end_panel)):
                distances = tile(space, rows, (panel, panel, panel, panel))
                for index in range(4):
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
