"""The condensed matrix between clusters, from one pass over the pairs of their rows.

Between wide rows, |x − y|² = |x|² + |y|² − 2 x·y saves a third of the work. It cancels where two
rows are close to each other and far from the origin, so the origin moves into the midst of the
rows at hand, and a pair that would still lose too much is measured directly. The products are not
left to BLAS, whose last bits depend on the processor.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.linkage.methods import COMPLETE
from pdcluster.core.linkage.subtrees.criterion import Criterion, raised
from pdcluster.core.linkage.subtrees.grouping import (
    STRIP,
    Grouping,
    blocks_of,
    fold_lanes,
    fold_row,
    squared_distance,
)
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES, Vector
from pdcluster.core.runtime.threads import run_tasks

# With fewer columns, checking a product for cancellation costs more than the product saves.
_LEAST_COLUMNS_FOR_PRODUCTS = 32
# A product may cancel six of float64's 53 bits.
_MOST_CANCELLATION = 64.0
# The panels stay in the second-level cache, and a strip in the first.
_CACHED_VALUES, _MOST_LANES = 64_000, 512
# About a tenth of a second, after which Ctrl-C is heard.
_VALUES_PER_CALL = 1_000_000_000


class _Lanes(NamedTuple):
    """The rows at the places start..stop, less an origin, and room to work on them."""

    start: int
    stop: int
    origin: Floats  # (d,) zero unless products are used
    panels: Floats  # (lanes / LANES, d, LANES)
    norms: Floats  # (lanes,) squared distances from the origin
    moved: Floats  # (STRIP, d) the rows of a strip, less the origin
    strip: Floats  # (STRIP, lanes)
    folded: Floats  # (lanes,)


def over_pairs_of_rows(
    points: Floats, grouping: Grouping, criterion: Criterion, progress: Progress
) -> Floats:
    """For each pair of clusters, the largest or the mean power of the distances of their rows."""
    count, width = len(grouping.starts) - 1, points.shape[1]
    matrix, origins = np.zeros(count * (count - 1) // 2), row_origins(count)
    most_lanes = min(_CACHED_VALUES // (width * LANES) * LANES + LANES, _MOST_LANES)
    rows_per_call = _VALUES_PER_CALL // (most_lanes * (width + LANES)) + STRIP

    def fill_columns(block: tuple[int, int]) -> None:
        first, end = block
        start, stop, earlier_rows = grouping.starts[[first, end, end - 1]].tolist()
        # A block ends with a whole cluster, so it may be a little longer than was asked.
        parts = max(round((stop - start) / most_lanes), 1)
        step = -(-(stop - start) // parts)
        for place in range(start, stop, step):
            lanes = _lanes_of(points, grouping, place, min(place + step, stop))
            for row in range(0, earlier_rows, rows_per_call):
                progress.advance(0)
                end_row = min(row + rows_per_call, earlier_rows)
                _include(points, grouping, criterion, lanes, row, end_row, origins, matrix)

    # The last blocks take longest, so they go first.
    run_tasks(fill_columns, blocks_of(grouping, most_lanes)[::-1])
    return matrix


def _lanes_of(points: Floats, grouping: Grouping, start: int, stop: int) -> _Lanes:
    width, lanes = points.shape[1], -(-(stop - start) // LANES) * LANES
    rows = points[grouping.rows[np.arange(start, start + lanes).clip(max=stop - 1)]]
    origin = rows.mean(axis=0) if width >= _LEAST_COLUMNS_FOR_PRODUCTS else np.zeros(width)
    rows -= origin
    panels = aligned((lanes // LANES, width, LANES), 0.0)
    panels[:] = rows.reshape(-1, LANES, width).transpose(0, 2, 1)
    norms = np.square(rows, out=rows).sum(axis=1)
    moved, strip = aligned((STRIP, width), 0.0), aligned((STRIP, lanes), 0.0)
    return _Lanes(start, stop, origin, panels, norms, moved, strip, aligned((lanes,), 0.0))


@bare_kernel
def _include(
    points: Floats,
    grouping: Grouping,
    criterion: Criterion,
    lanes: _Lanes,
    start: int,
    stop: int,
    origins: Ints,
    matrix: Floats,
) -> None:
    """Fold the distances from the places start..stop to the lanes into the matrix."""
    formula, starts = criterion.formula, grouping.starts
    for place in range(start, stop):
        line, own = (place - start) % STRIP, grouping.owners[place]
        if line == 0:
            _measure_strip(points, grouping.rows, criterion, lanes, place)
        is_first = place == max(start, starts[own])
        fold_row(formula, lanes.strip, line, grouping.shares[place], is_first, lanes.folded)
        if place + 1 < min(stop, starts[own + 1]):
            continue
        first_other = max(own + 1, grouping.owners[lanes.start])
        for other in range(first_other, grouping.owners[lanes.stop - 1] + 1):
            begin = max(starts[np.uint64(other)], lanes.start)
            end = min(starts[np.uint64(other + 1)], lanes.stop)
            value = fold_lanes(formula, lanes.folded, lanes.start, grouping.shares, begin, end)
            entry = np.uint64(origins[own] + other)
            if formula == COMPLETE:
                matrix[entry] = value if value > matrix[entry] else matrix[entry]
            else:
                matrix[entry] += value


@subroutine
def _measure_strip(
    points: Floats, rows: Ints, criterion: Criterion, lanes: _Lanes, first_place: int
) -> None:
    """Fill the strip with the powers of the distances from `first_place` and the next places."""
    moved, strip, last = lanes.moved, lanes.strip, len(rows) - 1
    width, lane_count = points.shape[1], strip.shape[1]
    for line in range(STRIP):
        row = rows[min(first_place + line, last)]
        for column in range(width):
            moved[line, column] = points[np.uint64(row), column] - lanes.origin[column]
    by_products = width >= _LEAST_COLUMNS_FOR_PRODUCTS
    for lane in range(0, lane_count, LANES):
        a = b = c = d = simd.splat(0.0)
        for column in range(width):
            others = simd.load(lanes.panels, lane * width + column * LANES)
            a += _term(by_products, simd.broadcast(moved, column), others)
            b += _term(by_products, simd.broadcast(moved, width + column), others)
            c += _term(by_products, simd.broadcast(moved, 2 * width + column), others)
            d += _term(by_products, simd.broadcast(moved, 3 * width + column), others)
        if not by_products:
            a, b = raised(criterion, a), raised(criterion, b)
            c, d = raised(criterion, c), raised(criterion, d)
        simd.store(strip, lane, a)
        simd.store(strip, lane_count + lane, b)
        simd.store(strip, 2 * lane_count + lane, c)
        simd.store(strip, 3 * lane_count + lane, d)
    if by_products:
        for line in range(STRIP):
            row = rows[min(first_place + line, last)]
            _products_to_powers(points, rows, criterion, lanes, line, row)


@subroutine
def _term(by_products: bool, own: Vector, others: Vector) -> Vector:
    if by_products:
        return own * others
    gaps = own - others
    return gaps * gaps


@subroutine
def _products_to_powers(
    points: Floats, rows: Ints, criterion: Criterion, lanes: _Lanes, line: int, row: int
) -> None:
    width, lane_count = points.shape[1], lanes.strip.shape[1]
    norms = simd.splat(0.0)
    for column in range(0, width, LANES):
        values = simd.load_first(lanes.moved, line * width + column, min(width - column, LANES))
        norms += values * values
    norm = simd.splat(simd.total(norms))
    for lane in range(0, lane_count, LANES):
        both = norm + simd.load(lanes.norms, lane)
        squares = both - simd.splat(2.0) * simd.load(lanes.strip, line * lane_count + lane)
        cancelled = simd.bits(simd.splat(_MOST_CANCELLATION) * squares < both)
        while cancelled:
            index = simd.first_bit(cancelled)
            other = rows[min(lanes.start + lane + index, lanes.stop - 1)]
            squares = simd.with_lane(squares, index, squared_distance(points, row, other))
            cancelled &= cancelled - 1
        simd.store(lanes.strip, line * lane_count + lane, raised(criterion, squares))
