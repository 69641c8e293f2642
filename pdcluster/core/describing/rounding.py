"""Moving each threshold to the roundest value that serves nearly as well as the best one."""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal, TypeAlias

import numpy as np

from pdcluster.core.arrays import Bools, Floats
from pdcluster.core.describing.conditions import (
    Condition,
    Operator,
    Rule,
    Tally,
    Target,
    all_hold,
    any_holds,
    without,
)

# From a value, pairs of round ones on either side of it, the roundest first.
Ladder: TypeAlias = Callable[[float], Iterator[tuple[float, float]]]

# Of the F1 score: what each rung of a ladder must add, and the most that a threshold gives up.
_PRICE_OF_A_RUNG, _MOST_LOST = 0.004, 0.015
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
_DIGITS = 17  # of float64
_SECONDS_PER_DAY = 86_400
_STEPS_WITHIN_A_DAY = (21_600, 3600, 900, 300, 60, 15, 5)  # in seconds
_STEPS_IN_MONTHS = (120, 12, 6, 3, 1)


def _multiples_around(value: float, step: Decimal) -> tuple[float, float]:
    below = math.floor(Decimal(value) / step)
    return float(below * step), float((below + 1) * step)


def decimal_ladder(value: float) -> Iterator[tuple[float, float]]:
    """For 372: 0 and 1000, 0 and 500, 300 and 400, 350 and 400, 370 and 380, ..."""
    top = Decimal(value).adjusted() + 1
    for exponent in range(top, top - _DIGITS, -1):
        yield _multiples_around(value, Decimal(1).scaleb(exponent))
        yield _multiples_around(value, Decimal(5).scaleb(exponent - 1))


def ladder_in_type(dtype: np.dtype[Any], value: float) -> Iterator[tuple[float, float]]:
    """A column of float32 is compared with the float32 that is nearest to a printed number."""
    largest = float(np.finfo(dtype).max)
    for pair in decimal_ladder(value):
        below, above = np.clip(pair, -largest, largest).astype(dtype).tolist()
        yield below, above


def rank_ladder(value: float) -> Iterator[tuple[float, float]]:
    """No rank is rounder than another."""
    yield value, value


def duration_ladder(seconds: float) -> Iterator[tuple[float, float]]:
    for below, above in decimal_ladder(seconds / _SECONDS_PER_DAY):
        if above - below < 1:
            break
        yield below * _SECONDS_PER_DAY, above * _SECONDS_PER_DAY
    yield from _within_a_day(seconds)


def date_ladder(seconds: float) -> Iterator[tuple[float, float]]:
    """For seconds since 1970 began."""
    month = int(np.datetime64(math.floor(seconds), "s").astype("datetime64[M]").astype(np.int64))
    for step in _STEPS_IN_MONTHS:
        months = (month - month % step + np.array([0, step])).astype("datetime64[M]")
        below, above = months.astype("datetime64[s]").astype(np.int64).tolist()
        yield float(below), float(above)
    yield from _within_a_day(seconds)


def _within_a_day(seconds: float) -> Iterator[tuple[float, float]]:
    for step in (_SECONDS_PER_DAY, *_STEPS_WITHIN_A_DAY):
        yield _multiples_around(seconds, Decimal(step))
    for exponent in range(0, -10, -1):  # down to nanoseconds
        yield _multiples_around(seconds, Decimal(1).scaleb(exponent))


def rounded(rule: Rule, target: Target, ladders: Sequence[Ladder], floor: float) -> Rule:
    """Each threshold in turn is tuned on all rows, given the other conditions as they then are.

    Roundness never takes the score below `floor`.
    """
    clauses = list(rule)
    for number, clause in enumerate(rule):
        is_taken = any_holds(without(tuple(clauses), number), target.columns)
        for place, condition in enumerate(clause):
            if condition.is_comparison:
                own = clauses[number]
                is_open = ~is_taken & all_hold(without(own, place), target.columns)
                tuned = _tuned(
                    condition, target, is_taken, is_open, ladders[condition.column], floor
                )
                clauses[number] = (*own[:place], tuned, *own[place + 1 :])
    return tuple(clauses)


def _scores_of_cuts(
    values: Floats, is_member: Bools, weights: Floats, tally: Tally, takes_upper: bool
) -> tuple[Floats, Floats]:
    """The distinct values, and the score of a cut before each of them and after the last."""
    distinct, places = np.unique(values, return_inverse=True)
    below = np.zeros((2, len(distinct) + 1))
    below[0, 1:] = np.cumsum(np.bincount(places, weights * is_member))
    below[1, 1:] = np.cumsum(np.bincount(places, weights))
    hits, taken = below[:, -1:] - below if takes_upper else below
    return distinct, tally.score(hits, taken)


def _tuned(
    condition: Condition,
    target: Target,
    is_taken: Bools,
    is_open: Bools,
    ladder: Ladder,
    floor: float,
) -> Condition:
    """`is_open` marks the rows whose fate the condition decides."""
    values, is_lower_bound = target.columns[condition.column], condition.is_lower_bound
    is_gap = np.isnan(values)
    tally = target.tally(is_taken | (is_open & is_gap) if condition.takes_gaps else is_taken)
    rows = np.flatnonzero(is_open & ~is_gap)
    if not len(rows):
        return condition
    distinct, scores = _scores_of_cuts(
        values[rows], target.is_member[rows], target.weights[rows], tally, is_lower_bound
    )
    cut = int(scores.argmax())
    before, after = distinct[max(cut - 1, 0)], distinct[min(cut, len(distinct) - 1)]
    middle = float(before / 2 + after / 2)
    # The first operator cuts before its threshold, and the second after it.
    operators: tuple[Operator, Operator] = (">=", ">") if is_lower_bound else ("<", "<=")
    least = max(scores[cut] - target.thrift * _MOST_LOST, min(floor, scores[cut]))
    tuned = condition._replace(operator=operators[cut == len(distinct)], threshold=float(after))
    merit = -np.inf
    for rung, pair in enumerate(ladder(middle)):
        price = rung * target.thrift * _PRICE_OF_A_RUNG
        if merit >= scores[cut] - price:
            break
        nearest_first = sorted(pair, key=lambda threshold: abs(threshold - middle))
        cuts = [distinct.searchsorted(nearest_first, side) for side in _SIDES]
        reached = scores[np.array(cuts).T]
        if reached.max() >= least and reached.max() - price > merit:
            which, side = divmod(int(reached.argmax()), 2)
            tuned = condition._replace(operator=operators[side], threshold=nearest_first[which])
            merit = reached.max() - price
    return tuned
