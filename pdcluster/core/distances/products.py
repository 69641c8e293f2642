"""Euclidean distances between wide rows from their dot products, for sums that no tie rests on.

|x − y|² = |x|² + |y|² − 2 x·y takes one operation a column instead of three, but cancels where
two rows are close to each other and far from the origin. So the origin moves into the midst of
the rows at hand, and a pair that would still lose over six bits is measured directly.

These products are the results, not a filter, so they cannot go to BLAS: its last bits change with
the number of its threads and with the processor.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned_empty
from pdcluster.core.distances.pairs import finish
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES, Vector, multiply_add
from pdcluster.core.runtime.threads import run_blocks

_Sums: TypeAlias = tuple[Vector, Vector, Vector, Vector, Vector, Vector]

# Six rows by one panel take 12 of AVX2's 16 registers, which leaves room for the operands.
_TILE_ROWS = 6
# AVX-512 has registers for two panels, and needs the extra sums to keep busy. No bit changes.
_TILE_PANELS = simd.STRIP // simd.LANES_FLOAT32
# So many columns of a tile's rows and of one panel stay in a first-level cache of 32 kB.
_COLUMNS_AT_ONCE = 240
# A square that is this much smaller than the two norms has lost six bits.
_MOST_CANCELLATION = 64.0
# Any point in the midst of a band will do as its origin.
_ROWS_FOR_ORIGIN = 16
# Laying out fewer values takes less time than waking a thread.
_VALUES_PER_TASK = 100_000


class _Band(NamedTuple):
    """Some rows, laid out for many others to be measured against."""

    rows: Ints
    origin: Floats  # (d,)
    panels: Floats  # (panels, d, LANES) less the origin; the last row fills the spare lanes
    norms: Floats  # (panels * LANES,) the squared distances from the origin


def distances_to(points: Floats, rows: Ints, formula: int) -> Callable[[Ints, int], Floats]:
    """A function from other rows to their distances from `rows`, under a sum of squares.

    It takes the `others` and a number `lead`. Row i of its result starts with the distances from
    `others[i]` to `rows[: lead + i]`; the rest is not set, so that no pair is measured twice.
    """
    width = points.shape[1]
    panel_count = math.ceil(len(rows) / (_TILE_PANELS * LANES)) * _TILE_PANELS
    lanes = panel_count * LANES
    origin = points[rows[:: len(rows) // _ROWS_FOR_ORIGIN + 1]].mean(axis=0)
    panels = aligned_empty(lanes * width, np.float64).reshape(panel_count, width, LANES)
    band = _Band(rows, origin, panels, np.empty(lanes))
    panels_per_task = _VALUES_PER_TASK // (LANES * width) + 1
    run_blocks(lambda *run: _lay_out(points, band, *run), panel_count, panels_per_task)

    def measure(others: Ints, lead: int) -> Floats:
        height = math.ceil(len(others) / _TILE_ROWS) * _TILE_ROWS
        out = aligned_empty(height * lanes, np.float64).reshape(height, lanes)
        norms = np.zeros(height)
        scratch = aligned_empty(_TILE_ROWS * _COLUMNS_AT_ONCE, np.float64)
        _multiply(points, band, others, lead, scratch, norms, out)
        _to_distances(points, band, others, lead, formula, norms, out)
        return out[: len(others)]

    return measure


@bare_kernel
def _lay_out(points: Floats, band: _Band, start: int, stop: int) -> None:
    """Fill a run of the band's panels and their norms."""
    width = points.shape[1]
    for panel in range(start, stop):
        squares = simd.splat(0.0)
        for first in range(0, width, _COLUMNS_AT_ONCE):
            end = min(first + _COLUMNS_AT_ONCE, width)
            for lane in range(LANES):
                row = points[band.rows[min(panel * LANES + lane, len(band.rows) - 1)]]
                for column in range(np.uint64(first), np.uint64(end)):
                    band.panels[panel, column, lane] = row[column] - band.origin[column]
            for column in range(first, end):
                moved = simd.load(band.panels, (panel * width + column) * LANES)
                squares = multiply_add(moved, moved, squares)
        simd.store(band.norms, panel * LANES, squares)


@bare_kernel
def _multiply(
    points: Floats,
    band: _Band,
    others: Ints,
    lead: int,
    scratch: Floats,  # room for some columns of one tile's rows
    norms: Floats,  # (height,) at first 0; the others' squared distances from the origin
    products: Floats,  # (height, lanes), where the height is `len(others)` in whole tiles
) -> None:
    width, last = points.shape[1], len(others) - 1
    for first in range(0, width, _COLUMNS_AT_ONCE):
        columns = min(_COLUMNS_AT_ONCE, width - first)
        for top in range(0, len(products), _TILE_ROWS):
            for index in range(_TILE_ROWS):
                row = points[others[min(top + index, last)]]
                norms[top + index] += _move(row, band.origin, first, columns, scratch, index)
            needed = min((lead + top + _TILE_ROWS) // LANES + 1, len(band.panels))
            for panel in range(0, needed, _TILE_PANELS):
                # The next tile's rows come from memory while this one is at work.
                for index in range(_TILE_ROWS):
                    coming = others[min(top + _TILE_ROWS + index, last)] * width + first
                    for side in range(_TILE_PANELS):
                        simd.prefetch(points, coming + (panel + side) * LANES)
                tiles = _tile(scratch, band.panels, panel, first, columns)
                for side in range(_TILE_PANELS):
                    lane = (panel + side) * LANES
                    for index in range(_TILE_ROWS):
                        offset = (top + index) * products.shape[1] + lane
                        earlier = simd.load(products, offset) if first else simd.splat(0.0)
                        simd.store(products, offset, earlier + tiles[side][index])


@subroutine
def _move(
    row: Floats, origin: Floats, first: int, columns: int, scratch: Floats, place: int
) -> float:
    """Put some columns of a row, less the origin, in `scratch`, and give their sum of squares."""
    squares = simd.splat(0.0)
    for column in range(0, columns, LANES):
        moved = _difference(row, origin, first + column)
        simd.store(scratch, place * _COLUMNS_AT_ONCE + column, moved)
        squares = multiply_add(moved, moved, squares)
    total: float = simd.total(squares)
    return total


@subroutine
def _tile(
    rows: Floats, panels: Floats, panel: int, first: int, columns: int
) -> tuple[_Sums, _Sums]:
    """The products of six rows with a panel, and with the next one where the registers allow."""
    width, zero = panels.shape[1], simd.splat(0.0)
    left = right = (zero, zero, zero, zero, zero, zero)
    for column in range(columns):
        offset = (panel * width + first + column) * LANES
        left = _add_column(left, rows, column, simd.load(panels, offset))
        if _TILE_PANELS == 2:
            right = _add_column(right, rows, column, simd.load(panels, offset + width * LANES))
    return left, right


@subroutine
def _add_column(sums: _Sums, rows: Floats, column: int, lanes: Vector) -> _Sums:
    return (
        multiply_add(simd.broadcast(rows, column), lanes, sums[0]),
        multiply_add(simd.broadcast(rows, column + _COLUMNS_AT_ONCE), lanes, sums[1]),
        multiply_add(simd.broadcast(rows, column + 2 * _COLUMNS_AT_ONCE), lanes, sums[2]),
        multiply_add(simd.broadcast(rows, column + 3 * _COLUMNS_AT_ONCE), lanes, sums[3]),
        multiply_add(simd.broadcast(rows, column + 4 * _COLUMNS_AT_ONCE), lanes, sums[4]),
        multiply_add(simd.broadcast(rows, column + 5 * _COLUMNS_AT_ONCE), lanes, sums[5]),
    )


@bare_kernel
def _to_distances(
    points: Floats,
    band: _Band,
    others: Ints,
    lead: int,
    formula: int,
    norms: Floats,
    out: Floats,  # at first the products
) -> None:
    for index in range(len(others)):
        for first in range(0, min(lead + index, out.shape[1]), LANES):
            offset = index * out.shape[1] + first
            both = simd.load(band.norms, first) + simd.splat(norms[index])
            squares = both - simd.splat(2.0) * simd.load(out, offset)
            doubtful = simd.bits(simd.splat(_MOST_CANCELLATION) * squares < both)
            while doubtful:
                lane = simd.first_bit(doubtful)
                doubtful ^= 1 << lane
                row = band.rows[min(first + lane, len(band.rows) - 1)]
                square = _square_directly(points[row], points[others[index]])
                squares = simd.with_lane(squares, lane, square)
            simd.store(out, offset, finish(formula, squares))


@subroutine
def _square_directly(row: Floats, other: Floats) -> float:
    squares = simd.splat(0.0)
    for column in range(0, len(row), LANES):
        gaps = _difference(row, other, column)
        squares = multiply_add(gaps, gaps, squares)
    total: float = simd.total(squares)
    return total


@subroutine
def _difference(row: Floats, other: Floats, column: int) -> Vector:
    """`row - other` from a column on, with zeros past the end."""
    left = len(row) - column
    return simd.load_doubles(row, column, left) - simd.load_doubles(other, column, left)
