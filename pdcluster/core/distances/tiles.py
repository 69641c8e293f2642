"""The distance formulas, from single rows to panels of `LANES` rows.

Each lane sums its own pair in column order, without fused multiply-add. A distance thus has R's
bits, is the same in both directions, and does not depend on the tile that it was computed in.
"""

from typing import TypeAlias

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.powers import power
from pdcluster.core.distances.space import (
    EUCLIDEAN,
    HALF_SQUARES,
    MANHATTAN,
    MAXIMUM,
    Space,
)
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import LANES, Vector
from pdcluster.core.ties import ROWS_WITH_R_TIES

Four: TypeAlias = tuple[int, int, int, int]
Tile: TypeAlias = tuple[Vector, Vector, Vector, Vector]


@subroutine
def tile(space: Space, rows: Four, panels: Four) -> Tile:
    """For each i, the distances from `space.points[rows[i]]` to `space.panels[panels[i]]`.

    Four sums at once hide the latency of addition. Repeat one row or one panel: the compiler
    then loads it once.
    """
    return _tile(space, rows, panels, space.exponent, space.thresholds)


@subroutine
def _tile(
    space: Space, rows: Four, panels: Four, exponent: float | None, thresholds: Floats | None
) -> Tile:
    # Numba drops a branch on `None` only where the value is an argument.
    if exponent is not None:
        return (
            _minkowski(space, rows[0], panels[0], exponent),
            _minkowski(space, rows[1], panels[1], exponent),
            _minkowski(space, rows[2], panels[2], exponent),
            _minkowski(space, rows[3], panels[3], exponent),
        )
    if thresholds is not None:
        return (
            _gower(space, rows[0], panels[0], thresholds),
            _gower(space, rows[1], panels[1], thresholds),
            _gower(space, rows[2], panels[2], thresholds),
            _gower(space, rows[3], panels[3], thresholds),
        )
    formula = space.formula
    a = b = c = d = simd.splat(0.0)
    for column in range(space.points.shape[1]):
        a = include(formula, a, _gaps(space, rows[0], panels[0], column))
        b = include(formula, b, _gaps(space, rows[1], panels[1], column))
        c = include(formula, c, _gaps(space, rows[2], panels[2], column))
        d = include(formula, d, _gaps(space, rows[3], panels[3], column))
    return finish(formula, a), finish(formula, b), finish(formula, c), finish(formula, d)


@subroutine
def _values(space: Space, row: int, panel: int, column: int) -> tuple[Vector, Vector]:
    others = simd.load(space.panels, (panel * space.points.shape[1] + column) * LANES)
    return simd.splat(space.points[row, column]), others


@subroutine
def _gaps(space: Space, row: int, panel: int, column: int) -> Vector:
    own, others = _values(space, row, panel, column)
    return own - others


@subroutine
def include(formula: int, total: Vector, gaps: Vector) -> Vector:
    if formula == MANHATTAN:
        return total + simd.absolute(gaps)
    if formula == MAXIMUM:
        return simd.maximum(total, simd.absolute(gaps))
    return total + gaps * gaps


@subroutine
def finish(formula: int, total: Vector) -> Vector:
    if formula == EUCLIDEAN:
        return simd.sqrt(total)
    return total * simd.splat(0.5 if formula == HALF_SQUARES else 1.0)


@subroutine
def _minkowski(space: Space, row: int, panel: int, exponent: float) -> Vector:
    zero, one = simd.splat(0.0), simd.splat(1.0)
    widest = zero
    for column in range(space.points.shape[1]):
        widest = simd.maximum(widest, simd.absolute(_gaps(space, row, panel, column)))
    # In units of the pair's widest gap, no power overflows and those that vanish do not matter.
    unit = simd.where(zero < widest, widest, one)
    like_r = len(space.points) <= ROWS_WITH_R_TIES
    if like_r:
        limit = simd.splat(2.0 ** (900.0 / max(exponent, 1.0)))
        unit = simd.where(simd.maximum(unit, one / unit) < limit, one, unit)
    total = zero
    for column in range(space.points.shape[1]):
        gaps = simd.absolute(_gaps(space, row, panel, column))
        total += power(gaps / unit, exponent, like_r)
    return power(total, 1.0 / exponent, like_r) * unit


@subroutine
def _gower(space: Space, row: int, panel: int, thresholds: Floats) -> Vector:
    """Gower (1971), Biometrics 27. NaN where no column counts."""
    zero, one = simd.splat(0.0), simd.splat(1.0)
    total = counted = zero
    for column in range(space.points.shape[1]):
        own, others = _values(space, row, panel, column)
        counts = simd.splat(thresholds[column]) < own + others  # false if either is missing
        # Scaled numbers differ by 1 at most and unequal codes by 1 at least.
        total += simd.where(counts, simd.minimum(simd.absolute(own - others), one), zero)
        counted += simd.where(counts, one, zero)
    return total / counted
