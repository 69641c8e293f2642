"""The rows as k-means reads them: the caller's matrix, a list of its rows, and float32 tiles."""

import math
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats, aligned_empty, ceil_div
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES, LANES_FLOAT32, Vector
from pdcluster.core.runtime.threads import run_blocks

Singles: TypeAlias = NDArray[np.float32]
Points: TypeAlias = NDArray[np.floating[Any]]  # float64 or float32
Places: TypeAlias = NDArray[np.unsignedinteger[Any]]

TILE = 2 * LANES_FLOAT32  # rows; a bit for each fills a uint32
LIGHTEST = 1e-30  # float32 sees no weight below this share of the heaviest, lest it underflow
NO_WEIGHTS = np.empty(0)
ZERO: Any = np.int64(0)  # given a bare 0, Numba would compile a kernel again for that one value
SCALED_RANGE_EXPONENT = 30  # leaves room in float32 both above and below for squares

_NO_SHARES = np.empty(0, np.float32)
_VALUES_PER_BLOCK = 2**18  # a task of some 0.2 ms, which is worth waking a thread for
_VALUES_IN_CACHE = 2**17  # 1 MB, a second-level cache
_VALUES_AHEAD = 384  # to sum so many takes as long as a trip to memory
_TILES_AHEAD = 8  # while many rows move, time enough for a trip to memory
_MIDDLE_SAMPLE = 32  # a median of so many lies within a quarter of a deviation of the true one
_LARGEST_SCALE_EXPONENT = 500  # the square of the scale must be finite
_LEAST_WEIGHT = 1e-300  # no weight may round to 0, or a cluster could have members but no mass
_SWAMPING_OFFSET = 1024  # times the range: ten bits of every sum would go to the offset

# From this width, one product of two rows is long enough to pay for its own bookkeeping.
_LEAST_CODED_WIDTH = 64
# With fewer values a fit takes milliseconds, and is not worth compiling more kernels for.
_LEAST_CODED_VALUES = 2**19


class WorkingRows(NamedTuple):
    """Some rows of `points`, in some order. A `row` counts these, a `place` those of `points`."""

    points: Points  # (any, d), never copied or changed
    places: Places  # (n,)
    weights: Floats  # (n,), at most 1; empty if all are 1
    shares: Singles  # the weights again, padded to whole tiles
    tiles: Singles  # (n / TILE, d, TILE): (points - middle) * scale; empty for coded rows
    origin: Floats  # (d padded to whole vectors,) what sums of rows are measured from
    middle: Floats  # (d,)
    scale: float
    tie: float  # costs that differ by at most this share count as equal


def is_coded(count: int, width: int) -> bool:
    """Whether so many rows are scanned through 16-bit codes, and have no tiles."""
    return width >= _LEAST_CODED_WIDTH and count * width >= _LEAST_CODED_VALUES


def working_rows(
    points: Points, places: Places, weights: Floats, ranges: Floats, origin: Floats, tie: float
) -> WorkingRows:
    """The rows at `places`. `weights` are relative, and in the order of `points`."""
    sample = points.take(places[:: 1 + len(places) // _MIDDLE_SAMPLE], axis=0)
    middle, scale = coarse_frame(sample, ranges.max())
    own_weights = weights.take(places) if len(weights) else NO_WEIGHTS
    if is_coded(len(places), points.shape[1]):
        no_tiles = np.empty((0, points.shape[1], TILE), np.float32)
        return WorkingRows(
            points, places, own_weights, _NO_SHARES, no_tiles, origin, middle, scale, tie
        )
    return _tiled(untiled(points, places, own_weights, origin, middle, scale, tie))


def tiled_subset(rows: WorkingRows, chosen: NDArray[np.intp], weights: Floats) -> WorkingRows:
    """The chosen rows with new weights, in a matrix of their own, where they lie close together."""
    points = np.asarray(rows.points.take(rows.places[chosen], axis=0), np.float64)
    frame = rows.origin, rows.middle, rows.scale, rows.tie
    return _tiled(untiled(points, every_place(len(chosen)), weights, *frame))


def subset(rows: WorkingRows, chosen: NDArray[np.intp], weights: Floats) -> WorkingRows:
    """The chosen rows, with new weights."""
    if is_coded(len(chosen), len(rows.middle)):
        return rows._replace(places=rows.places[chosen], weights=weights)
    return tiled_subset(rows, chosen, weights)


def untiled(
    points: Points,
    places: Places,
    weights: Floats,
    origin: Floats,
    middle: Floats,
    scale: float,
    tie: float,
) -> WorkingRows:
    """Rows that await `fill_tiles`."""
    count, width = padded(len(places), TILE), points.shape[1]
    shares = _NO_SHARES
    if len(weights):
        shares = np.zeros(count, np.float32)
        np.maximum(weights, LIGHTEST, out=shares[: len(weights)])
    tiles = aligned_empty(count * width, np.float32).reshape(-1, width, TILE)
    return WorkingRows(points, places, weights, shares, tiles, origin, middle, scale, tie)


def _tiled(rows: WorkingRows) -> WorkingRows:
    block = rows_per_block(len(rows.middle))
    run_blocks(partial(fill_tiles, rows), len(rows.places), block)
    return rows


def every_place(count: int) -> Places:
    return np.arange(count, dtype=place_type(count))


def place_type(count: int) -> type[np.unsignedinteger[Any]]:
    return np.uint32 if count < 2**32 else np.uint64


def relative_weights(weights: Floats | None) -> tuple[Floats, float]:
    """The weights divided by a power of two so that none exceeds 1, and that power."""
    if weights is None:
        return NO_WEIGHTS, 1.0
    half_unit = math.ldexp(0.5, math.frexp(weights.max())[1])  # the whole might overflow
    return np.maximum(weights / half_unit / 2, _LEAST_WEIGHT), 2 * half_unit


def column_frame(points: Points) -> tuple[Floats, Floats]:
    """The columns' ranges and their `summing_origin`, padded to whole vectors."""
    count, width = points.shape

    def block_extent(start: int, stop: int) -> Floats:
        ends = np.empty((2, padded(width, LANES)))
        _find_extent(points[start:stop], ends)
        return ends

    extent, *others = run_blocks(block_extent, count, rows_per_block(width))
    for lows, highs in others:
        np.minimum(extent[0], lows, out=extent[0])
        np.maximum(extent[1], highs, out=extent[1])
    return extent[1] - extent[0], summing_origin(extent[0], extent[1])


def summing_origin(lows: Floats, highs: Floats) -> Floats:
    """Zero, so that means have R's bits, but for columns whose offset would swamp their range.

    All values of such a column lie so close together that subtracting one from another is exact.
    """
    origin: Floats = lows * (np.abs(lows) > _SWAMPING_OFFSET * (highs - lows))
    return origin


def coarse_frame(points: Points, widest_range: float) -> tuple[Floats, float]:
    """The `middle` and `scale`. Coarse arithmetic is sharpest near the middle, so a median."""
    sample = np.sort(points[:: 1 + len(points) // (_MIDDLE_SAMPLE + 1)], axis=0)
    exponent = SCALED_RANGE_EXPONENT - math.frexp(widest_range)[1]
    scale = math.ldexp(1.0, min(exponent, _LARGEST_SCALE_EXPONENT))
    return sample[len(sample) // 2].astype(np.float64), scale


def rows_per_block(width: int) -> int:
    """The rows in one task of a pass that does little with each value: whole tiles."""
    return TILE * max(1, _VALUES_PER_BLOCK // (TILE * width))


subroutine(ceil_div)  # lets kernels call it


def padded(count: int, multiple: int) -> int:
    return ceil_div(count, multiple) * multiple


@bare_kernel
def _find_extent(points: Points, ends: Floats) -> None:
    width = ends.shape[1]
    for start in range(0, width, LANES):
        low = high = load_row(points, len(points) - 1, start)
        for place in range(len(points)):
            values = load_row(points, place, start)
            low = simd.minimum(low, values)
            high = simd.maximum(high, values)
        simd.store(ends, start, low)
        simd.store(ends, width + start, high)


@bare_kernel
def fill_tiles(rows: WorkingRows, start: int, stop: int) -> None:
    """Tile the rows from `start`, a multiple of `TILE`, to `stop`, and pad with zeros."""
    for first in range(start, stop, TILE):
        # Unsigned indices spare Numba's test for negative ones.
        tile = np.uint64(first // TILE)
        present = np.uint64(stop - first if stop - first < TILE else TILE)
        for row in range(first + TILE, first + 2 * TILE):
            fetch_row(rows, row)
        for column in range(np.uint64(len(rows.middle))):
            middle = rows.middle[column]
            for lane in range(present):
                value = rows.points[rows.places[np.uint64(first) + lane], column]
                rows.tiles[tile, column, lane] = (value - middle) * rows.scale
            for lane in range(present, np.uint64(TILE)):
                rows.tiles[tile, column, lane] = 0.0


@subroutine
def place_of(rows: WorkingRows, row: int) -> Any:
    return np.int64(rows.places[np.uint64(row)])


@subroutine
def exceeds_cache(rows: WorkingRows) -> bool:
    return rows.points.size > _VALUES_IN_CACHE


@subroutine
def fetch_row(rows: WorkingRows, row: int) -> None:
    """Start to bring a row from memory, if there is such a row and it is not in the cache anyway.

    The processor cannot foresee an order of places, and would wait for each row in turn.
    """
    if exceeds_cache(rows) and row < len(rows.places):
        width = len(rows.middle)
        first = place_of(rows, row) * width
        for at in range(first, first + width, LANES):
            simd.prefetch(rows.points, at)
        simd.prefetch(rows.points, first + width - 1)


@subroutine
def fetch_flagged(rows: WorkingRows, flags: NDArray[np.uint32], tile: int) -> None:
    """Start to fetch the rows that a walk over the flags will come to soon after `tile`."""
    coming = tile + _TILES_AHEAD
    if exceeds_cache(rows) and coming < len(flags):
        left = np.int64(flags[np.uint64(coming)])
        while left:
            fetch_row(rows, coming * TILE + simd.first_bit(left))
            left &= left - 1


@subroutine
def rows_ahead(rows: WorkingRows) -> int:
    """How many rows to fetch ahead, so that they arrive in time."""
    return 1 + _VALUES_AHEAD // len(rows.origin)


@subroutine
def weight_of(weights: Floats, row: int) -> Any:
    return weights[np.uint64(row)] if len(weights) else 1.0


@subroutine
def load_row(points: Points, place: int, start: int) -> Vector:
    """A row's columns from `start` in float64, with zeros past its end."""
    width = points.shape[1]
    return simd.load_doubles(points, place * width + start, width - start)


@subroutine
def distance(points: Points, place: int, centers: Floats, cluster: int) -> Any:
    """The squared distance to one of `centers` (k, d padded with zeros), to rounding."""
    width, squares = centers.shape[1], simd.splat(0.0)
    for start in range(0, width, LANES):
        gaps = load_row(points, place, start) - simd.load(centers, cluster * width + start)
        squares += gaps * gaps
    return simd.total(squares)


@subroutine
def ordered_distance(points: Points, place: int, centers: Points, cluster: int) -> float:
    """The squared distance that decides ties: summed in column order, it has R's bits."""
    total = 0.0
    for column in range(np.uint64(points.shape[1])):
        gap = points[np.uint64(place), column] - centers[np.uint64(cluster), column]
        total += gap * gap
    return total
