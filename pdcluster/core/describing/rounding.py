"""Moving each threshold to the roundest value that serves nearly as well as the best one."""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple, TypeAlias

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
_Side: TypeAlias = Literal["left", "right"]
_SIDES: tuple[_Side, ...] = ("left", "right")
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


class _Sorted(NamedTuple):
    """Some rows' values, ascending."""

    values: Floats
    reached: Floats | None  # the weight before each, and after the last; None if rows are counted

    @classmethod
    def of(cls, target: Target, column: int, chosen: Bools) -> "_Sorted":
        values = target.columns[column].compress(chosen)
        if target.is_unweighted:  # sorting the values themselves is far quicker than ranking them
            values.sort()
            return cls(values, None)
        order = values.argsort(kind="stable")
        return cls(values[order], np.append(0, target.weights[chosen][order].cumsum()))

    def weight_taken(self, thresholds: Any, side: _Side, takes_upper: bool) -> Any:
        """By cuts on that side of the thresholds."""
        below, total = self.values.searchsorted(thresholds, side), len(self.values)
        if self.reached is not None:
            below, total = self.reached[below], self.reached[-1]
        return total - below if takes_upper else below


class _Cuts(NamedTuple):
    """Of the rows whose fate a condition decides."""

    rows: _Sorted
    members: _Sorted
    tally: Tally  # of the rows that are taken anyway
    takes_upper: bool

    def scores(self, thresholds: Any, side: _Side) -> Floats:
        hits = self.members.weight_taken(thresholds, side, self.takes_upper)
        taken = self.rows.weight_taken(thresholds, side, self.takes_upper)
        return np.asarray(self.tally.score(hits, taken))

    def best(self) -> tuple[int, float]:
        """The number of rows before the best cut, and its score.

        The outermost row that it takes is a member, unless it takes none.
        """
        side: _Side = "left" if self.takes_upper else "right"
        members = self.members.values
        thresholds = np.append(members, np.inf) if self.takes_upper else np.append(-np.inf, members)
        scores = self.scores(thresholds, side)
        best = scores.argmax()
        return int(self.rows.values.searchsorted(thresholds[best], side)), float(scores[best])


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
    is_decided = is_open & ~is_gap
    if not is_decided.any():
        return condition
    rows = _Sorted.of(target, condition.column, is_decided)
    members = _Sorted.of(target, condition.column, is_decided & target.is_member)
    cuts = _Cuts(rows, members, tally, is_lower_bound)
    (cut, best), count = cuts.best(), len(rows.values)
    before, after = rows.values[max(cut - 1, 0)], rows.values[min(cut, count - 1)]
    middle = float(before / 2 + after / 2)
    # The first operator cuts before its threshold, and the second after it.
    operators: tuple[Operator, Operator] = (">=", ">") if is_lower_bound else ("<", "<=")
    least = max(best - target.thrift * _MOST_LOST, min(floor, best))
    tuned = condition._replace(operator=operators[cut == count], threshold=float(after))
    merit = -np.inf
    for rung, pair in enumerate(ladder(middle)):
        price = rung * target.thrift * _PRICE_OF_A_RUNG
        if merit >= best - price:
            break
        nearest_first = sorted(pair, key=lambda threshold: abs(threshold - middle))
        reached = np.array([cuts.scores(nearest_first, side) for side in _SIDES]).T
        if reached.max() >= least and reached.max() - price > merit:
            which, side = divmod(int(reached.argmax()), 2)
            tuned = condition._replace(operator=operators[side], threshold=nearest_first[which])
            merit = reached.max() - price
    return tuned
