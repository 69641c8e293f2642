"""A local search for the short rule with the best F1 score on a sample.

A tree never revisits a split, and shares its first ones among all clusters. Here each cluster has
conditions of its own, and each is chosen again, given the others, until none can be bettered.
"""

import numpy as np

from pdcluster.core.arrays import Bools
from pdcluster.core.describing.conditions import (
    Clause,
    Condition,
    Rule,
    Target,
    all_hold,
    any_holds,
    without,
)
from pdcluster.core.describing.histograms import Counts, Histograms
from pdcluster.core.runtime.threads import checkpoint

MOST_ALTERNATIVES = 2
_STARTS = 3  # columns, for each lean
# A first condition that keeps most of the cluster leaves the later ones something to trim, and
# one that keeps little else leaves room for an alternative.
_LEANS = (1.0, 6.0, 0.25)
_LEAST_GAIN = 1e-9  # above rounding, so that the search cannot circle


class _ClauseSearch:
    """For one clause of a rule whose `others` stay as they are."""

    def __init__(self, target: Target, histograms: Histograms, depth: int, others: Rule) -> None:
        self._columns, self._histograms, self._depth = target.columns, histograms, depth
        self._target, is_taken = target, any_holds(others, target.columns)
        self._is_open, self._tally = ~is_taken, target.tally(is_taken)
        self._counts: dict[frozenset[Condition], Counts] = {}
        self._best: dict[tuple[frozenset[Condition], float], list[tuple[float, Condition]]] = {}

    def _next(self, clause: Clause, lean: float) -> list[tuple[float, Condition]]:
        key = frozenset(clause)
        if key not in self._counts:
            checkpoint()
            rows = np.flatnonzero(self._is_open & all_hold(clause, self._columns))
            self._counts[key] = self._histograms.count(rows)
        if (key, lean) not in self._best:
            most = 1 if clause else _STARTS
            self._best[key, lean] = self._histograms.best(
                self._counts[key], self._tally, lean, most
            )
        return self._best[key, lean]

    def _merit(self, clause: Clause, lean: float) -> float:
        hits, taken, _ = self._target.tally(self._is_open & all_hold(clause, self._columns))
        return self._tally.score(hits, taken, lean) - sum(each.price for each in clause)

    def improved(self, clause: Clause, lean: float = 1.0) -> Clause:
        """Adds, replaces and drops conditions for as long as that pays."""
        merit = self._merit(clause, lean)
        while True:
            kept = [without(clause, place) for place in range(len(clause))]
            moves = [(self._merit(rest, lean), rest) for rest in kept if rest]
            for rest in [*kept, clause] if len(clause) < self._depth else kept:
                price = sum(each.price for each in rest)
                moves += [
                    (score - price, (*rest, new)) for score, new in self._next(rest, lean)[:1]
                ]
            best, moved = max(moves, key=lambda move: move[0], default=(merit, clause))
            if best <= merit + _LEAST_GAIN:
                return clause
            merit, clause = best, moved

    def from_scratch(self, lean: float) -> list[Clause]:
        """A local best for that lean from each of a few first conditions."""
        clauses = []
        for _, first in self._next((), lean):
            clause: Clause = (first,)
            if self._depth > 1:  # or the first move would be back to the best column
                clause += tuple(second for _, second in self._next(clause, lean))
            clauses.append(self.improved(clause, lean))
        return clauses


def search_rule(target: Target, is_unordered: Bools, depth: int) -> Rule:
    """Clauses of at most `depth` conditions; none if no column varies."""
    histograms = Histograms(target, is_unordered)
    searches: dict[frozenset[frozenset[Condition]], _ClauseSearch] = {}

    def beside(others: Rule) -> _ClauseSearch:
        key = frozenset(map(frozenset, others))
        if key not in searches:
            searches[key] = _ClauseSearch(target, histograms, depth, others)
        return searches[key]

    def extended(rule: Rule, leans: tuple[float, ...]) -> Rule:
        search = beside(rule)
        clauses = [search.improved(each) for lean in leans for each in search.from_scratch(lean)]
        return max(((*rule, clause) for clause in clauses), key=target.merit, default=rule)

    def settled(rule: Rule) -> Rule:
        """Each clause in turn is improved beside the others, for as long as that pays."""
        while True:
            before = target.merit(rule)
            for _ in rule:
                rule = (*rule[1:], beside(rule[1:]).improved(rule[0]))
            if target.merit(rule) <= before + _LEAST_GAIN:
                return rule

    best = extended((), _LEANS)
    if not best or depth == 1:
        return best
    narrow = max(((each,) for each in beside(()).from_scratch(_LEANS[-1])), key=target.merit)
    rules = list(dict.fromkeys([best, narrow]))
    for _ in range(1, MOST_ALTERNATIVES):
        rules = [settled(extended(rule, _LEANS[:1])) for rule in rules]
        best = max([best, *rules], key=target.merit)
    return best
