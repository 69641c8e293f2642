"""The tile of distances from which every kernel is built: four rows against panels of `LANES`."""

from typing import TypeAlias

from pdcluster.core.distances.pairs import Pairs, finish, include, minkowski, values
from pdcluster.core.distances.rules import Rule, measure
from pdcluster.core.distances.space import Space
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import Vector

TILE_ROWS = 4

Four: TypeAlias = tuple[int, int, int, int]
Tile: TypeAlias = tuple[Vector, Vector, Vector, Vector]


@subroutine
def tile(space: Space, rows: Four, panels: Four) -> Tile:
    """For each i, the distances from `space.points[rows[i]]` to `space.panels[panels[i]]`.

    Four sums at once hide the latency of addition. Repeat one row or one panel: the compiler
    then loads it once.
    """
    return _tile(space, rows, panels, space.exponent, space.rule)


@subroutine
def _tile(
    space: Space, rows: Four, panels: Four, exponent: float | None, rule: Rule | None
) -> Tile:
    first = Pairs(space.points, space.panels, rows[0], panels[0])
    second = Pairs(space.points, space.panels, rows[1], panels[1])
    third = Pairs(space.points, space.panels, rows[2], panels[2])
    fourth = Pairs(space.points, space.panels, rows[3], panels[3])
    # Numba drops a branch on `None` only where the value is an argument.
    if exponent is not None:
        whole = simd.splat(1.0)
        return (
            minkowski(first, exponent, whole),
            minkowski(second, exponent, whole),
            minkowski(third, exponent, whole),
            minkowski(fourth, exponent, whole),
        )
    if rule is not None:
        return (
            measure(rule, first),
            measure(rule, second),
            measure(rule, third),
            measure(rule, fourth),
        )
    formula = space.formula
    a = b = c = d = simd.splat(0.0)
    for column in range(space.points.shape[1]):
        a = include(formula, a, _gaps(first, column))
        b = include(formula, b, _gaps(second, column))
        c = include(formula, c, _gaps(third, column))
        d = include(formula, d, _gaps(fourth, column))
    return finish(formula, a), finish(formula, b), finish(formula, c), finish(formula, d)


@subroutine
def _gaps(pairs: Pairs, column: int) -> Vector:
    own, others = values(pairs, column)
    return own - others
