"""The linkage methods, and how each measures from a merged cluster to a third.

Lance and Williams (1967), The Computer Journal 9. The order of the operations is the one that
gives R's bits, on which its ties depend.
"""

from typing import NamedTuple

from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import Vector

SINGLE, COMPLETE, AVERAGE, MCQUITTY, WARD, CENTROID, MEDIAN = range(7)


class Method(NamedTuple):
    formula: int
    on_squares: bool = False  # the formula applies to squared distances; heights are their roots

    @property
    def is_monotone(self) -> bool:
        return self.formula not in (CENTROID, MEDIAN)


METHODS = {
    "single": Method(SINGLE),
    "complete": Method(COMPLETE),
    "average": Method(AVERAGE),
    "mcquitty": Method(MCQUITTY),
    "ward.D": Method(WARD),
    "ward.D2": Method(WARD, on_squares=True),
    "centroid": Method(CENTROID),
    "centroid.D2": Method(CENTROID, on_squares=True),
    "median": Method(MEDIAN),
    "median.D2": Method(MEDIAN, on_squares=True),
}


@subroutine
def updated(
    formula: int, a: Vector, b: Vector, height: Vector, p: Vector, q: Vector, r: Vector
) -> Vector:
    """The dissimilarities from clusters of sizes `r` to the union of two of sizes `p` and `q`.

    Those two lie at `a` and `b` from them, and at `height` from each other. The arguments are all
    vectors or all scalars.
    """
    half = p / (p + p)  # of the arguments' type
    if formula == SINGLE:
        return simd.minimum(a, b)
    if formula == COMPLETE:
        return simd.maximum(a, b)
    if formula == AVERAGE:
        return (p * a + q * b) / (p + q)
    if formula == MCQUITTY:
        return (a + b) * half
    if formula == WARD:
        return ((p + r) * a + (q + r) * b - r * height) / (p + q + r)
    if formula == CENTROID:
        return (p * a + q * b - p * q * height / (p + q)) / (p + q)
    return ((a + b) - height * half) * half
