"""The nearest of many wide rows under a sum of squares.

|x − y|² = |x|² + |y|² − 2 x·y in float32, by BLAS, rules out nearly every pair. Those within its
rounding error of the best are measured directly, so no bit of the result comes from BLAS.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.distances.nearest.scan import NOBODY, scan
from pdcluster.core.distances.pairs import finish, include
from pdcluster.core.distances.space import Space
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES_FLOAT32

Singles: TypeAlias = NDArray[np.float32]

# Large enough for BLAS to reach its full rate; the 4 MB of products stay in cache.
_BLOCK = 1024
# Any point in the midst of the rows will do as the origin.
_ROWS_FOR_ORIGIN = 64
# A pair that is settled alone costs about as much as so many in a scan.
_COST_OF_SETTLING = 16
# Below this, squares vanish even in float64, and only a scan knows which of them tie.
_LEAST_EXTENT = 1e-100
_FLOAT32_ROUNDING = 2.0**-24
# Above all that underflow can take from one column's term, even where it is flushed to zero.
_FLOAT32_UNDERFLOW = 2.0**-120


class _Contest(NamedTuple):
    """How the search stands for each new row. A score is |y|² − 2 x·y, for scaled rows."""

    margins: Floats  # the row's own part in the errors of two scores
    ceilings: Floats  # the best score is no higher
    nearest: Ints
    distances: Floats
    is_unclear: Bools  # float32 cannot tell its candidates apart, so it is left to a scan


def search_by_products(space: Space, others: Floats) -> tuple[Ints, Floats]:
    """As `scan`."""
    points = space.points
    count, width = points.shape
    origin = others[:: len(others) // _ROWS_FOR_ORIGIN + 1].mean(axis=0)
    extent = max(_extent(points, origin), _extent(others, origin), _LEAST_EXTENT)
    # As a share of |x|² + |y|². A product and a norm each round once for every column; the rest
    # covers the conversion, the last few steps and the terms of second order.
    error = 3 * (width + 16) * _FLOAT32_ROUNDING

    coarse_points, norms = _coarse(points, origin, extent, count)
    coarse_points *= -2
    contest = _Contest(
        margins=2 * (error * norms.astype(np.float64) + width * _FLOAT32_UNDERFLOW),
        ceilings=np.full(count, np.inf),
        nearest=np.full(count, NOBODY),
        distances=np.full(count, np.inf),
        is_unclear=np.zeros(count, np.bool_),
    )
    room = np.empty(_BLOCK * _BLOCK, np.float32)
    with Progress("Nearest rows", count * len(others), "pair") as progress:
        for first in range(0, len(others), _BLOCK):
            block = others[first : first + _BLOCK]
            lanes = math.ceil(len(block) / LANES_FLOAT32) * LANES_FLOAT32
            coarse_block, norms = _coarse(block, origin, extent, lanes)
            lows, highs = norms * np.float32(1 - error), norms * np.float32(1 + error)
            lows[len(block) :] = highs[len(block) :] = np.inf
            for start in range(0, count, _BLOCK):
                rows = coarse_points[start : start + _BLOCK]
                products = room[: len(rows) * lanes].reshape(len(rows), lanes)
                np.matmul(rows, coarse_block.T, out=products)
                _settle(space, others, products, lows, highs, start, first, contest)
                progress.advance(len(rows) * len(block))
    unclear = contest.is_unclear
    if unclear.any():
        found = scan(space._replace(points=points[unclear]), others)
        contest.nearest[unclear], contest.distances[unclear] = found
    return contest.nearest, contest.distances


def _extent(points: Floats, origin: Floats) -> float:
    return float(max((points.max(axis=0) - origin).max(), (origin - points.min(axis=0)).max()))


def _coarse(points: Floats, origin: Floats, extent: float, height: int) -> tuple[Singles, Singles]:
    """The rows within ±1 of the origin, with rows of zeros up to `height`; and their squares."""
    coarse = np.zeros((height, points.shape[1]), np.float32)
    _shrink(points, origin, 1 / extent, coarse)
    return coarse, np.einsum("ij,ij->i", coarse, coarse)


@bare_kernel
def _shrink(points: Floats, origin: Floats, factor: float, out: Singles) -> None:
    for row in range(len(points)):
        for column in range(len(origin)):
            out[row, column] = (points[row, column] - origin[column]) * factor


@bare_kernel
def _settle(
    space: Space,
    others: Floats,
    products: Singles,  # (rows, lanes) −2 x·y, for the rows from `start` and others from `first`
    lows: Singles,  # (lanes,) |y|² less its part in the error
    highs: Singles,  # (lanes,) and plus it
    start: int,
    first: int,
    contest: _Contest,
) -> None:
    for index in range(len(products)):
        row, terms = start + index, products[index]
        if contest.is_unclear[row]:
            continue
        lowest = ceiling = simd.splat(np.float32(np.inf))
        for lane in range(0, len(terms), LANES_FLOAT32):
            lowest = simd.minimum(simd.load(terms, lane) + simd.load(lows, lane), lowest)
            ceiling = simd.minimum(simd.load(terms, lane) + simd.load(highs, lane), ceiling)
        contest.ceilings[row] = min(contest.ceilings[row], simd.lowest(ceiling))
        limit = np.float32(contest.ceilings[row] + contest.margins[row])
        if simd.lowest(lowest) > limit:
            continue
        allowance = _BLOCK // _COST_OF_SETTLING
        for lane in range(0, len(terms), LANES_FLOAT32):
            close = simd.bits(simd.load(terms, lane) + simd.load(lows, lane) <= simd.splat(limit))
            while close and allowance:
                other = first + lane + simd.first_bit(close)
                close &= close - 1
                allowance -= 1
                distance = _distance(space.formula, space.points[row], others[other])
                if distance < contest.distances[row]:
                    contest.nearest[row], contest.distances[row] = other, distance
        contest.is_unclear[row] = allowance == 0


@subroutine
def _distance(formula: int, row: Floats, other: Floats) -> float:
    """One pair's distance, with the bits that a tile gives it."""
    total = simd.splat(0.0)
    for column in range(len(row)):
        total = include(formula, total, simd.splat(row[column] - other[column]))
    distance: float = simd.lane(finish(formula, total), 0)
    return distance
