"""What a method measures between clusters of rows in Euclidean space.

The Euclidean distance, its square, and the cosine and correlation distances, which are half the
square between unit rows, are all powers of one distance. So are their squares, to which the ".D2"
methods apply. Merging goes by that power alone; `reported_heights` restores the metric's units.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.formulas import EUCLIDEAN, HALF_SQUARES, SQUARES
from pdcluster.core.linkage.methods import AVERAGE, COMPLETE, METHODS, SINGLE, WARD
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import Vector

_POWERS = {EUCLIDEAN: 1, SQUARES: 2, HALF_SQUARES: 2}


class Criterion(NamedTuple):
    formula: int  # the method's
    power: int  # of the Euclidean distance, to which the formula applies: 1, 2 or 4
    by_centers: bool  # a height follows from two centres; else it takes every pair of rows


CLOSEST_ROWS = Criterion(SINGLE, 2, by_centers=False)


def criterion_for(method: str, metric_formula: int) -> Criterion | None:
    """None unless the tree can be built from clusters in Euclidean space."""
    if metric_formula not in _POWERS or method == "mcquitty":
        return None
    formula, on_squares = METHODS[method]
    if formula in (SINGLE, COMPLETE):  # any power ranks the pairs alike
        return Criterion(formula, 2, by_centers=False)
    power = _POWERS[metric_formula] * (2 if on_squares else 1)
    if power == 2:
        return Criterion(formula, power, by_centers=True)
    # Only between unit rows is a fourth power safe from overflow.
    if formula in (AVERAGE, WARD) and metric_formula != SQUARES:
        return Criterion(formula, power, by_centers=False)
    return None


def needs_matrix(method: str, metric_formula: int) -> bool:
    return method != "single" and criterion_for(method, metric_formula) is None


def reported_heights(heights: Floats, criterion: Criterion, metric_formula: int) -> Floats:
    if criterion.power > _POWERS[metric_formula]:
        heights = np.sqrt(heights)
    return heights / 2 if metric_formula == HALF_SQUARES else heights


@subroutine
def raised(criterion: Criterion, squares: Vector) -> Vector:
    """The criterion's power of the distances that have these squares."""
    if criterion.power == 1:
        return simd.sqrt(squares)
    return squares * squares if criterion.power == 4 else squares
