"""The linkage methods, and how each measures from a merged cluster to a third.

Lance and Williams (1967), The Computer Journal 9. The order of the operations is the one that
gives R's bits, on which its ties depend.
"""

from typing import NamedTuple

from pdcluster.core.jit import subroutine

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
def updated(formula: int, a: float, b: float, height: float, p: float, q: float, r: float) -> float:
    """The dissimilarity from a cluster of size `r` to the union of two of sizes `p` and `q`.

    They lie at `a` and `b` from it, and `height` from each other.
    """
    if formula == COMPLETE:
        return a if a > b else b
    if formula == AVERAGE:
        return (p * a + q * b) / (p + q)
    if formula == WARD:
        return ((p + r) * a + (q + r) * b - r * height) / (p + q + r)
    if formula == SINGLE:
        return a if a < b else b
    if formula == MCQUITTY:
        return (a + b) / 2
    if formula == CENTROID:
        return (p * a + q * b - p * q * height / (p + q)) / (p + q)
    return ((a + b) - height / 2) / 2
