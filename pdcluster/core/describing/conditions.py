"""Conditions on columns, and how well a rule made of them picks out a cluster.

Every column is numbers with NaN for a gap; unordered levels are numbered from 0.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from pdcluster.core.arrays import Bools, Floats

Operator: TypeAlias = Literal[">=", ">", "<=", "<", "in", "not in"]
Amount = TypeVar("Amount", float, Floats)

_COMPARISONS = {">=": np.greater_equal, ">": np.greater, "<=": np.less_equal, "<": np.less}
_OPPOSITES: dict[Operator, Operator] = {">=": "<", ">": "<=", "in": "not in"}
_OPPOSITES |= {opposite: operator for operator, opposite in _OPPOSITES.items()}

# What each part of a rule must add to the F1 score to be worth reading.
PRICE_OF_A_CONDITION = 0.005
PRICE_OF_A_LISTED_VALUE = 0.002  # each after the first, and "or missing"
PRICE_OF_AN_ALTERNATIVE = 0.015


class Condition(NamedTuple):
    """With no levels, "in" asks for a gap and "not in" for a value."""

    column: int
    operator: Operator
    threshold: float = 0.0
    levels: tuple[int, ...] = ()
    takes_gaps: bool = False

    @property
    def is_comparison(self) -> bool:
        return self.operator in _COMPARISONS

    @property
    def is_lower_bound(self) -> bool:
        return self.operator in (">=", ">")

    @property
    def price(self) -> float:
        extras = self.takes_gaps if self.is_comparison else max(len(self.levels) - 1, 0)
        return PRICE_OF_A_CONDITION + extras * PRICE_OF_A_LISTED_VALUE

    def negated(self) -> "Condition":
        return self._replace(operator=_OPPOSITES[self.operator], takes_gaps=not self.takes_gaps)

    def holds(self, columns: Floats) -> Bools:
        values = columns[self.column]
        if self.is_comparison:
            holds: Bools = _COMPARISONS[self.operator](values, self.threshold)
            return holds | np.isnan(values) if self.takes_gaps else holds
        holds = np.isin(values, self.levels, invert=self.operator == "not in")
        holds[np.isnan(values)] = self.takes_gaps
        return holds


Clause: TypeAlias = tuple[Condition, ...]  # all must hold
Rule: TypeAlias = tuple[Clause, ...]  # any must hold


def all_hold(clause: Iterable[Condition], columns: Floats) -> Bools:
    holds = np.ones(columns.shape[1], np.bool_)
    for condition in clause:
        holds &= condition.holds(columns)
    return holds


def any_holds(rule: Iterable[Clause], columns: Floats) -> Bools:
    holds = np.zeros(columns.shape[1], np.bool_)
    for clause in rule:
        holds |= all_hold(clause, columns)
    return holds


Part = TypeVar("Part")


def without(parts: tuple[Part, ...], place: int) -> tuple[Part, ...]:
    return parts[:place] + parts[place + 1 :]


class Tally(NamedTuple):
    """Weights of rows: those that a rule has taken so far, and the whole cluster's."""

    hits: float  # taken, and in the cluster
    taken: float
    members: float

    def score(self, hits: Amount, taken: Amount, lean: float = 1) -> Amount:
        """The F1 score once more rows are taken. A `lean` above 1 favours recall, as β² does."""
        return (1 + lean) * (self.hits + hits) / (lean * self.members + self.taken + taken)


class Target(NamedTuple):
    """Rows, and which of them a rule is to pick out."""

    columns: Floats  # (d, n)
    is_member: Bools
    weights: Floats
    thrift: float = 1.0  # a factor on every price
    is_unweighted: bool = False  # if every weight is 1, rows are counted, ten times as fast

    def tally(self, is_taken: Bools) -> Tally:
        hits = self._weight_of(is_taken & self.is_member)
        return Tally(hits, self._weight_of(is_taken), self._weight_of(self.is_member))

    def _weight_of(self, chosen: Bools) -> float:
        return float(
            np.count_nonzero(chosen) if self.is_unweighted else (self.weights * chosen).sum()
        )

    def score(self, rule: Rule) -> float:
        """F1: the harmonic mean of precision and recall."""
        return self.tally(any_holds(rule, self.columns)).score(0.0, 0.0)

    def price(self, rule: Rule) -> float:
        of_conditions = sum(condition.price for clause in rule for condition in clause)
        return self.thrift * (of_conditions + PRICE_OF_AN_ALTERNATIVE * len(rule[1:]))

    def merit(self, rule: Rule) -> float:
        return self.score(rule) - self.price(rule)
