"""Euclidean distances between wide rows from their dot products, for sums that no tie rests on.

|x − y|² = |x|² + |y|² − 2 x·y takes one operation a column instead of three, but cancels where
two rows are close to each other and far from the origin. So the origin moves into the midst of
the rows at hand, and a pair that would still lose over six bits is measured directly.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from pdcluster.core.arrays import Floats, aligned
from pdcluster.core.distances.matrix import rectangle
from pdcluster.core.distances.space import EUCLIDEAN, HALF_SQUARES, SQUARES, Space
from pdcluster.core.distances.tiles import finish, tile
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.simd import LANES, multiply_add, splat

_WIDE = 48
_TILE_ROWS = 3  # by two panels: as many sums as AVX2 and NEON have registers for
_COLUMNS_AT_ONCE = 192  # so many of two panels stay in the first-level cache


def distances_from(space: Space, rows: range) -> Callable[[range], Floats]:
    """As `partial(rectangle, space, rows)` but for rounding; the others must start a panel."""
    width = space.points.shape[1]
    if width < _WIDE or space.formula not in (EUCLIDEAN, SQUARES, HALF_SQUARES):
        return partial(rectangle, space, rows)
    points = space.points[rows.start : rows.stop]
    origin = points[:: len(rows) // 16 + 1].mean(axis=0)
    moved = np.empty((-(-len(rows) // _TILE_ROWS) * _TILE_ROWS, width))
    np.subtract(points, origin, out=moved[: len(rows)])
    moved[len(rows) :] = 0.0
    norms = np.einsum("ij,ij->i", moved, moved)

    def distances_to(others: range) -> Floats:
        first_panel, lanes = others.start // LANES, -(-len(others) // LANES) * LANES
        out, their_norms = np.zeros((len(moved), lanes)), np.zeros(lanes)
        scratch = aligned((_COLUMNS_AT_ONCE * 2 * LANES,), 0.0)
        _multiply(moved, space.panels[first_panel:], origin, scratch, out, their_norms)
        _to_distances(space, rows.start, first_panel, norms[: len(rows)], their_norms, out)
        return np.ascontiguousarray(out[: len(rows), : len(others)])

    return distances_to


@bare_kernel
def _multiply(
    moved: Floats,  # (rows, d) less the origin, in whole tiles
    panels: Floats,
    origin: Floats,  # (d,)
    scratch: Floats,  # room for those columns of two panels, interleaved
    products: Floats,  # (rows, lanes) at first 0
    norms: Floats,  # (lanes,) at first 0; the squared distances from the origin
) -> None:
    width, lanes = len(origin), len(norms)
    for first in range(0, width, _COLUMNS_AT_ONCE):
        columns = min(_COLUMNS_AT_ONCE, width - first)
        for lane in range(0, lanes, 2 * LANES):
            # An odd last panel pairs with itself, and its second copy adds zeros.
            second = min(lane + LANES, lanes - LANES)
            scratch[:] = 0.0
            for start in range(lane, second + 1, LANES):
                squares = simd.load(norms, start)
                for index in range(columns):
                    others = simd.load(panels, start * width + (first + index) * LANES)
                    others -= splat(origin[first + index])
                    squares = multiply_add(others, others, squares)
                    simd.store(scratch, 2 * index * LANES + start - lane, others)
                simd.store(norms, start, squares)
            for top in range(0, len(moved), _TILE_ROWS):
                a = b = c = d = e = f = splat(0.0)
                for index in range(columns):
                    left = simd.load(scratch, 2 * index * LANES)
                    right = simd.load(scratch, (2 * index + 1) * LANES)
                    column = np.uint64(first + index)
                    value = splat(moved[top, column])
                    a, b = multiply_add(value, left, a), multiply_add(value, right, b)
                    value = splat(moved[top + 1, column])
                    c, d = multiply_add(value, left, c), multiply_add(value, right, d)
                    value = splat(moved[top + 2, column])
                    e, f = multiply_add(value, left, e), multiply_add(value, right, f)
                sums = (a, b, c, d, e, f)
                for index in range(2 * _TILE_ROWS):
                    offset = (top + index // 2) * lanes + (second if index % 2 else lane)
                    simd.store(products, offset, simd.load(products, offset) + sums[index])


@bare_kernel
def _to_distances(
    space: Space,
    first_row: int,
    first_panel: int,
    norms: Floats,  # (rows,)
    their_norms: Floats,  # (lanes,)
    out: Floats,  # (rows or more, lanes) at first the products
) -> None:
    for index in range(len(norms)):
        for lane in range(0, len(their_norms), LANES):
            offset = index * len(their_norms) + lane
            both = simd.load(their_norms, lane) + splat(norms[index])
            squares = both - splat(2.0) * simd.load(out, offset)
            distances = finish(space.formula, squares)
            if simd.bits(splat(64.0) * squares < both):
                row, panel = first_row + index, first_panel + lane // LANES
                distances = tile(space, (row, row, row, row), (panel, panel, panel, panel))[0]
            simd.store(out, offset, distances)
