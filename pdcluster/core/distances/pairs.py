"""The steps that the formulas share, from one row to a panel of `LANES` rows.

Each lane sums its own pair in column order, without fused multiply-add. A distance thus has R's
bits, is the same in both directions, and does not depend on the tile that it was computed in.
"""

from typing import NamedTuple

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.formulas import EUCLIDEAN, HALF_SQUARES, MANHATTAN, MAXIMUM
from pdcluster.core.distances.series import power
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import LANES, Vector
from pdcluster.core.ties import ROWS_WITH_R_TIES

# Powers within 2**±900 can be summed without leaving the range of float64.
_SAFE_OCTAVES = 900.0


class Pairs(NamedTuple):
    """`points[row]` with each of the rows in `panels[panel]`."""

    points: Floats
    panels: Floats
    row: int
    panel: int


@subroutine
def values(pairs: Pairs, column: int) -> tuple[Vector, Vector]:
    """The row's own value in every lane, and those of the panel."""
    others = simd.load(pairs.panels, (pairs.panel * pairs.points.shape[1] + column) * LANES)
    return simd.splat(pairs.points[pairs.row, column]), others


@subroutine
def minkowski(pairs: Pairs, exponent: float, share: Vector) -> Vector:
    """Minkowski's distance over the columns that are present, which are that `share` of all."""
    zero, one = simd.splat(0.0), simd.splat(1.0)
    widest = zero
    for column in range(pairs.points.shape[1]):
        own, others = values(pairs, column)
        widest = simd.maximum(simd.absolute(own - others), widest)
    # In units of the pair's widest gap, no power overflows and those that vanish do not matter.
    unit = simd.where(zero < widest, widest, one)
    like_r = len(pairs.panels) * LANES <= ROWS_WITH_R_TIES
    if like_r:
        limit = simd.splat(2.0 ** (_SAFE_OCTAVES / max(exponent, 1.0)))
        unit = simd.where(simd.maximum(unit, one / unit) < limit, one, unit)
    total = zero
    for column in range(pairs.points.shape[1]):
        own, others = values(pairs, column)
        gaps = simd.maximum(simd.absolute(own - others), zero)  # 0 if either is missing
        total += power(gaps / unit, exponent, like_r)
    return power(total / share, 1.0 / exponent, like_r) * unit


@subroutine
def include(formula: int, total: Vector, gaps: Vector) -> Vector:
    """Add one column to the running total of a plain formula."""
    if formula == MANHATTAN:
        return total + simd.absolute(gaps)
    if formula == MAXIMUM:
        return simd.maximum(total, simd.absolute(gaps))
    return total + gaps * gaps


@subroutine
def finish(formula: int, total: Vector) -> Vector:
    """The distances under a plain formula, from its total over all columns."""
    if formula == EUCLIDEAN:
        return simd.sqrt(total)
    return total * simd.splat(0.5 if formula == HALF_SQUARES else 1.0)
