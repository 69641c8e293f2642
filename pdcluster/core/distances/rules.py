"""The formulas that need more than the gap in each column: each is a tuple and a function.

The type of the tuple picks the function while a kernel compiles, so a kernel holds only the rule
that it runs. A pair that has no distance gets NaN.
"""

import math
import sys
from typing import NamedTuple, TypeAlias

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.formulas import MAXIMUM
from pdcluster.core.distances.pairs import Pairs, finish, include, minkowski, values
from pdcluster.core.distances.series import angle
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import case_of, subroutine
from pdcluster.core.runtime.simd import Vector

_SMALLEST_NORMAL = sys.float_info.min


class Gower(NamedTuple):
    weights: Floats  # (d,)
    thresholds: Floats  # (d,) a column counts where its two values sum to more


class Canberra(NamedTuple):
    weights: Floats
    total_weight: float
    has_gaps: bool


class Overlap(NamedTuple):
    """Bray and Curtis's distance between amounts, or Jaccard's between zeros and ones."""

    is_jaccard: bool
    has_gaps: bool


class GreatCircle(NamedTuple):
    radius: float


class PlainWithGaps(NamedTuple):
    weights: Floats  # only for the share that is present: the rows are weighted already
    total_weight: float
    formula: int


class MinkowskiWithGaps(NamedTuple):
    weights: Floats  # as above
    total_weight: float
    exponent: float


class AngleWithGaps(NamedTuple):
    weights: Floats
    centers_rows: bool


Rule: TypeAlias = (
    Gower | Canberra | Overlap | GreatCircle | PlainWithGaps | MinkowskiWithGaps | AngleWithGaps
)


def measure(rule: Rule, pairs: Pairs) -> Vector:
    """The distances of the pairs under a rule."""
    raise NotImplementedError("Only compiled code can call this.")


@case_of(measure, Gower)
def _gower(rule: Gower, pairs: Pairs) -> Vector:
    """Gower (1971), Biometrics 27."""
    zero, one = simd.splat(0.0), simd.splat(1.0)
    total = counted = zero
    for column in range(pairs.points.shape[1]):
        own, others = values(pairs, column)
        counts = simd.splat(rule.thresholds[column]) < own + others  # false if either is missing
        weight = simd.where(counts, simd.splat(rule.weights[column]), zero)
        # Unequal codes differ by 1 at least, and so may new rows beyond the fitted range.
        total += weight * simd.minimum(simd.absolute(own - others), one)
        counted += weight
    return total / counted


@case_of(measure, Canberra)
def _canberra(rule: Canberra, pairs: Pairs) -> Vector:
    """As in R's `dist`, a column where both are zero counts as missing."""
    zero = simd.splat(0.0)
    total = counted = zero
    for column in range(pairs.points.shape[1]):
        own, others = values(pairs, column)
        sizes = simd.absolute(own) + simd.absolute(others)
        weight = simd.splat(rule.weights[column])
        counts = simd.splat(_SMALLEST_NORMAL) < sizes  # false if either is missing
        total += simd.where(counts, weight * (simd.absolute(own - others) / sizes), zero)
        counted += simd.where(counts, weight, zero)
    if not simd.bits(counted < simd.splat(rule.total_weight)):
        return total  # dividing by one changes nothing, and the divider sets the pace here
    return _ratio(total, counted / simd.splat(rule.total_weight), pairs, rule.has_gaps)


@case_of(measure, Overlap)
def _overlap(rule: Overlap, pairs: Pairs) -> Vector:
    zero = simd.splat(0.0)
    unshared = amount = zero
    for column in range(pairs.points.shape[1]):
        own, others = values(pairs, column)
        gaps, sums = simd.absolute(own - others), own + others
        if rule.has_gaps:
            gaps, sums = simd.maximum(gaps, zero), simd.maximum(sums, zero)  # 0 for NaN
        unshared += gaps
        amount += sums
    if rule.is_jaccard:
        amount = (amount + unshared) * simd.splat(0.5)  # the union: what both have counts once
    return _ratio(unshared, amount, pairs, rule.has_gaps)


@subroutine
def _ratio(part: Vector, whole: Vector, pairs: Pairs, has_gaps: bool) -> Vector:
    """`part / whole`, where rows that share nothing but zeros are equal, and so at distance 0."""
    zero = simd.splat(0.0)
    otherwise = zero
    if has_gaps and simd.bits(whole == zero):
        otherwise = simd.splat(math.nan)
        for column in range(pairs.points.shape[1]):
            own, others = values(pairs, column)
            otherwise = simd.where(own == others, zero, otherwise)
    return simd.where(zero < whole, part / whole, otherwise)


@case_of(measure, GreatCircle)
def _great_circle(rule: GreatCircle, pairs: Pairs) -> Vector:
    """2 atan2(|u − v|, |u + v|) keeps its precision for neighbours and antipodes alike."""
    apart = together = simd.splat(0.0)
    for column in range(3):
        own, others = values(pairs, column)
        apart += (own - others) * (own - others)
        together += (own + others) * (own + others)
    return simd.splat(2 * rule.radius) * angle(simd.sqrt(apart), simd.sqrt(together))


@case_of(measure, PlainWithGaps)
def _plain_with_gaps(rule: PlainWithGaps, pairs: Pairs) -> Vector:
    """As in R's `dist`, a sum is scaled up to all the columns, and a maximum is not."""
    zero = simd.splat(0.0)
    total = counted = zero
    for column in range(pairs.points.shape[1]):
        own, others = values(pairs, column)
        gaps = own - others
        is_present = gaps == gaps
        total = include(rule.formula, total, simd.where(is_present, gaps, zero))
        counted += simd.where(is_present, simd.splat(rule.weights[column]), zero)
    if rule.formula == MAXIMUM:
        return simd.where(zero < counted, total, simd.splat(math.nan))
    return finish(rule.formula, total / (counted / simd.splat(rule.total_weight)))


@case_of(measure, MinkowskiWithGaps)
def _minkowski_with_gaps(rule: MinkowskiWithGaps, pairs: Pairs) -> Vector:
    counted = simd.splat(0.0)
    for column in range(pairs.points.shape[1]):
        counted += _shared(pairs, rule.weights, column)[2]
    distances = minkowski(pairs, rule.exponent, counted / simd.splat(rule.total_weight))
    return simd.where(simd.splat(0.0) < counted, distances, simd.splat(math.nan))


@case_of(measure, AngleWithGaps)
def _angle_with_gaps(rule: AngleWithGaps, pairs: Pairs) -> Vector:
    """One minus the cosine or correlation in the shared columns, as in R's pairwise `cor`."""
    zero, one = simd.splat(0.0), simd.splat(1.0)
    own_mean = other_mean = zero
    if rule.centers_rows:
        own_mean, other_mean = _shared_means(pairs, rule.weights)
    products = own_squares = other_squares = zero
    for column in range(pairs.points.shape[1]):
        own, others, weight = _shared(pairs, rule.weights, column)
        own, others = own - own_mean, others - other_mean
        products += weight * (own * others)
        own_squares += weight * (own * own)
        other_squares += weight * (others * others)
    squares = own_squares * other_squares
    cosines = simd.maximum(zero - one, simd.minimum(one, products / simd.sqrt(squares)))
    return simd.where(zero < squares, one - cosines, simd.splat(math.nan))


@subroutine
def _shared_means(pairs: Pairs, weights: Floats) -> tuple[Vector, Vector]:
    """Summed from the first shared value, so that the mean of equal values is exactly theirs."""
    zero = simd.splat(0.0)
    own_first = other_first = own_total = other_total = counted = zero
    for column in range(pairs.points.shape[1]):
        own, others, weight = _shared(pairs, weights, column)
        own_first = simd.where(counted == zero, own, own_first)
        other_first = simd.where(counted == zero, others, other_first)
        own_total += weight * (own - own_first)
        other_total += weight * (others - other_first)
        counted += weight
    return own_first + own_total / counted, other_first + other_total / counted


@subroutine
def _shared(pairs: Pairs, weights: Floats, column: int) -> tuple[Vector, Vector, Vector]:
    """Both values and the column's weight; three zeros where either value is missing."""
    own, others = values(pairs, column)
    zero, gaps = simd.splat(0.0), own - others
    is_present = gaps == gaps
    weight = simd.where(is_present, simd.splat(weights[column]), zero)
    return simd.where(is_present, own, zero), simd.where(is_present, others, zero), weight
