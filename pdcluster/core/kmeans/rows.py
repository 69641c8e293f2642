"""The rows in the two forms that k-means reads: as given, and as float32 tiles for the filter."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats, aligned_empty
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES, LANES_FLOAT32, Vector
from pdcluster.core.runtime.threads import run_blocks

Singles: TypeAlias = NDArray[np.float32]

TILE = 2 * LANES_FLOAT32
LIGHTEST = 1e-30  # the filter sees no weight below this share of the heaviest
NO_WEIGHTS = np.empty(0)

_NO_SHARES = np.empty(0, np.float32)
_VALUES_PER_BLOCK = 2**18
_TILE_RANGE_EXPONENT = 30  # leaves room in float32 both above and below for squares


class Rows(NamedTuple):
    points: Floats  # (n, d)
    weights: Floats  # (n,), at most 1; empty if all are 1
    shares: Singles  # the weights again, padded to whole tiles
    tiles: Singles  # (ceil(n / TILE), d, TILE): (points - middle) * scale, padded with zeros
    origin: Floats  # (d padded to whole vectors,) what sums of rows are measured from
    middle: Floats  # (d,)
    scale: float


def prepare(points: Floats, weights: Floats | None) -> tuple[Rows, float]:
    """The rows of a fit, and the power of two by which their weights were divided."""
    count, width = points.shape
    block = TILE * max(1, _VALUES_PER_BLOCK // (TILE * width))

    def extent(start: int, stop: int) -> Floats:
        ends = np.empty((2, padded(width, LANES)))
        _find_extent(points[start:stop], ends)
        return ends

    (lows, highs), *others = run_blocks(extent, count, block)
    for other_lows, other_highs in others:
        lows, highs = np.minimum(lows, other_lows), np.maximum(highs, other_highs)
    unit = 1.0 if weights is None else math.ldexp(0.5, math.frexp(weights.max())[1])
    relative = NO_WEIGHTS if weights is None else np.maximum(weights / unit / 2, 1e-300)
    frame = summing_origin(lows, highs), *filter_frame(points, (highs - lows).max())
    rows = untiled(points, relative, *frame)
    run_blocks(lambda start, stop: fill_tiles(rows, start, stop), count, block)
    return rows, 1.0 if weights is None else 2 * unit


def subset(rows: Rows, chosen: NDArray[np.intp], weights: Floats | None = None) -> Rows:
    """The chosen rows, with their own weights unless others are given."""
    if weights is None:
        weights = rows.weights[chosen] if len(rows.weights) else NO_WEIGHTS
    part = untiled(rows.points.take(chosen, axis=0), weights, rows.origin, rows.middle, rows.scale)
    fill_tiles(part, 0, len(chosen))
    return part


def untiled(points: Floats, weights: Floats, origin: Floats, middle: Floats, scale: float) -> Rows:
    """Rows that await `fill_tiles`."""
    count, width = padded(len(points), TILE), points.shape[1]
    shares = _NO_SHARES
    if len(weights):
        shares = np.zeros(count, np.float32)
        np.maximum(weights, LIGHTEST, out=shares[: len(weights)])
    tiles = aligned_empty(count * width, np.float32).reshape(-1, width, TILE)
    return Rows(points, weights, shares, tiles, origin, middle, scale)


def summing_origin(lows: Floats, highs: Floats) -> Floats:
    """Zero, so that means have R's bits, but for columns whose offset would swamp their range.

    All values of such a column lie so close together that subtracting one from another is exact.
    """
    origin: Floats = lows * (np.abs(lows) > 1024 * (highs - lows))
    return origin


def filter_frame(points: Floats, widest_range: float) -> tuple[Floats, float]:
    """The `middle` and `scale` for tiles. The filter is sharpest near the middle, so a median."""
    sample = np.sort(points[:: 1 + len(points) // 32], axis=0)
    exponent = _TILE_RANGE_EXPONENT - math.frexp(widest_range)[1]
    return sample[len(sample) // 2].copy(), math.ldexp(1.0, min(exponent, 500))


def padded(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@bare_kernel
def _find_extent(points: Floats, ends: Floats) -> None:
    """Put the columns' minima and maxima in `ends` (2, d padded)."""
    for start in range(0, points.shape[1], LANES):
        low = high = load_row(points, 0, start)
        for row in range(len(points)):
            values = load_row(points, row, start)
            low, high = simd.minimum(low, values), simd.maximum(high, values)
        simd.store(ends, start, low)
        simd.store(ends, ends.shape[1] + start, high)


@bare_kernel
def fill_tiles(rows: Rows, start: int, stop: int) -> None:
    """Tile the rows from `start`, a multiple of `TILE`, to `stop`."""
    for first in range(start, stop, TILE):
        tile = np.uint64(first // TILE)
        for column in range(np.uint64(rows.points.shape[1])):
            middle = rows.middle[column]
            for lane in range(np.uint64(TILE)):
                row = np.uint64(first) + lane
                value = rows.points[row, column] if row < np.uint64(stop) else middle
                rows.tiles[tile, column, lane] = (value - middle) * rows.scale


@subroutine
def weight_of(weights: Floats, row: int) -> Any:
    return weights[row] if len(weights) else 1.0


@subroutine
def load_row(points: Floats, row: int, start: int) -> Vector:
    """A row's columns from `start`, with zeros past its end."""
    width = points.shape[1]
    left = width - start
    return simd.load_first(points, row * width + start, left if left < LANES else LANES)


@subroutine
def distance(points: Floats, row: int, centers: Floats, cluster: int) -> Any:
    """The squared distance to one of `centers` (k, d padded with zeros), to rounding."""
    width, squares = centers.shape[1], simd.splat(0.0)
    for start in range(0, width, LANES):
        gaps = load_row(points, row, start) - simd.load(centers, cluster * width + start)
        squares += gaps * gaps
    return simd.total(squares)


@subroutine
def ordered_distance(points: Floats, row: int, centers: Floats, cluster: int) -> float:
    """The squared distance that decides ties: summed in column order, it has R's bits."""
    total = 0.0
    for column in range(np.uint64(points.shape[1])):
        gap = points[np.uint64(row), column] - centers[np.uint64(cluster), column]
        total += gap * gap
    return total
