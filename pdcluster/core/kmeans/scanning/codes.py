"""Wide rows as 16-bit integers, which take half the memory of float32 and multiply twice as fast.

A row, less the middle and scaled, is a whole number of steps in each column plus a residual. The
product of two codes is exact, and the lengths of the residuals bound its error.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats, aligned_empty
from pdcluster.core.kmeans.rows import (
    Points,
    Singles,
    WorkingRows,
    fetch_row,
    load_row,
    padded,
    place_of,
    rows_ahead,
    rows_per_block,
)
from pdcluster.core.kmeans.scanning.tiles import FAR, UNDERFLOW, repeated
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES, LANES_INT16, Vector
from pdcluster.core.runtime.threads import run_blocks

FIGURES = 4
_STEP, _SQUARE, _LENGTH, _RESIDUAL = range(FIGURES)

# The length of a code. No column then overflows int16, and no product int32.
_STEPS = 32_000
_ROUNDER = 1.5 * 2.0**52  # a sum with it has no bits left for a fraction
_ROUNDING = 2.0**-19  # of the two squared lengths: more than float32 loses in `estimate`
# Rows of float32 keep their codes only up to this size, so that large ones need no second matrix.
_MOST_BYTES_FOR_FLOAT32 = 2**26


class Codes(NamedTuple):
    integers: NDArray[np.int16]  # (n, d padded with zeros)
    figures: Singles  # (n, FIGURES): the step, the squared length, the length, the residual's


def blank_codes(count: int, width: int) -> Codes:
    stride = padded(width, LANES_INT16)
    integers = aligned_empty(count * stride, np.int16).reshape(count, stride)
    integers[:, width:] = 0
    return Codes(integers, np.empty((count, FIGURES), np.float32))


def code_bytes(points: Points, count: int) -> int:
    """What `codes_of` takes for so many rows."""
    needed = count * 2 * padded(points.shape[1], LANES_INT16)
    return 0 if points.itemsize == 4 and needed > _MOST_BYTES_FOR_FLOAT32 else needed


def codes_of(rows: WorkingRows) -> Codes:
    """The codes of all the rows, or of none if scans are to encode each row as they come to it."""
    count, width = len(rows.places), len(rows.middle)
    if not code_bytes(rows.points, count):
        return blank_codes(0, width)
    codes = blank_codes(count, width)
    run_blocks(lambda *span: _encode_rows(rows, codes, *span), count, rows_per_block(width))
    return codes


@bare_kernel
def _encode_rows(rows: WorkingRows, codes: Codes, start: int, stop: int) -> None:
    for row in range(start, stop):
        fetch_row(rows, row + rows_ahead(rows))
        encode(rows.points, place_of(rows, row), rows.middle, rows.scale, codes, row)


@bare_kernel
def encode(
    points: Points, place: int, middle: Floats, scale: float, codes: Codes, slot: int
) -> None:
    width, squares = len(middle), simd.splat(0.0)
    for start in range(0, width, LANES):
        values = _scaled(points, place, middle, scale, start)
        squares += values * values
    square = simd.total(squares)
    is_far = square > FAR  # only a given centre can be; its code is 0 and its residual everything
    square = min(square, FAR)
    length = math.sqrt(square + UNDERFLOW)
    per_step = simd.splat(_STEPS / length)
    residuals = simd.splat(0.0)
    for start in range(0, width, LANES):
        steps = _scaled(points, place, middle, scale, start) * per_step
        if is_far:
            steps = simd.splat(0.0)
        whole = (steps + simd.splat(_ROUNDER)) - simd.splat(_ROUNDER)
        simd.store_integers(codes.integers, slot * codes.integers.shape[1] + start, whole)
        residuals += (steps - whole) * (steps - whole)
    step = length / _STEPS
    residual = step * math.sqrt(simd.total(residuals))
    codes.figures[slot, _STEP] = step
    codes.figures[slot, _SQUARE] = square
    codes.figures[slot, _LENGTH] = length + residual  # of the row and of its code alike
    codes.figures[slot, _RESIDUAL] = np.inf if is_far else residual + UNDERFLOW


@subroutine
def _scaled(points: Points, place: int, middle: Floats, scale: float, start: int) -> Any:
    middles = simd.load_doubles(middle, start, len(middle) - start)
    return (load_row(points, place, start) - middles) * simd.splat(scale)


@subroutine
def multiply(
    row_codes: Codes,
    slot: int,
    center_codes: Codes,
    listed: NDArray[np.uint32],
    count: int,
    products: Singles,
) -> None:
    """Put a row's products with `count` listed centres at their numbers. It reads on to a four."""
    row, centers = row_codes.integers, center_codes.integers
    stride = row.shape[1]
    for first in range(0, count, 4):
        at_a = listed[np.uint64(first)] * stride
        at_b = listed[np.uint64(first + 1)] * stride
        at_c = listed[np.uint64(first + 2)] * stride
        at_d = listed[np.uint64(first + 3)] * stride
        a = b = c = d = simd.splat(np.int32(0))
        for start in range(0, stride, LANES_INT16):
            values = simd.load(row, slot * stride + start)
            a = simd.add_products(values, simd.load(centers, at_a + start), a)
            b = simd.add_products(values, simd.load(centers, at_b + start), b)
            c = simd.add_products(values, simd.load(centers, at_c + start), c)
            d = simd.add_products(values, simd.load(centers, at_d + start), d)
        totals = simd.four_totals(a, b, c, d)
        for lane in range(4):
            products[listed[np.uint64(first + lane)]] = simd.lane(totals, lane)


@subroutine
def estimate(
    row_codes: Codes, slot: int, center_figures: Singles, first: int, products: Vector
) -> tuple[Vector, Vector]:
    """A row's squared distances to the centres from `first` on, and bounds on their errors."""
    stride, at = center_figures.shape[1], slot * FIGURES
    row_step = simd.broadcast(row_codes.figures, at + _STEP)
    row_square = simd.broadcast(row_codes.figures, at + _SQUARE)
    row_length = simd.broadcast(row_codes.figures, at + _LENGTH)
    row_residual = simd.broadcast(row_codes.figures, at + _RESIDUAL)
    steps = simd.load(center_figures, _STEP * stride + first)
    squares = simd.load(center_figures, _SQUARE * stride + first) + row_square
    blur = row_residual * simd.load(center_figures, _LENGTH * stride + first)
    blur += row_length * simd.load(center_figures, _RESIDUAL * stride + first)
    errors = blur + blur + squares * repeated(_ROUNDING) + repeated(UNDERFLOW)
    return squares - products * steps * (row_step + row_step), errors
