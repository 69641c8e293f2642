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

_STARTS = 3  # columns, for each lean
# A first condition that keeps most of the cluster leaves the later ones something to trim, and
# one that keeps little else leaves room for an alternative.
_EVEN, _WIDE, _NARROW = 1.0, 6.0, 0.25
_LEAST_GAIN = 1e-9  # above rounding, so that the search cannot circle

_Scored = list[tuple[float, Condition]]


class _ClauseSearch:
    """For one clause of a rule whose `others` stay as they are."""

    def __init__(self, target: Target, histograms: Histograms, depth: int, others: Rule) -> None:
        self._target, self._histograms, self._depth = target, histograms, depth
        is_taken = any_holds(others, target.columns)
        self._is_open, self._tally = ~is_taken, target.tally(is_taken)
        self._counts: dict[frozenset[Condition], Counts] = {}
        self._best: dict[tuple[frozenset[Condition], float], _Scored] = {}

    def _takes(self, clause: Clause) -> Bools:
        return self._is_open & all_hold(clause, self._target.columns)

    def _next(self, clause: Clause, lean: float) -> _Scored:
        key = frozenset(clause)
        if key not in self._counts:
            checkpoint()
            self._counts[key] = self._histograms.count(np.flatnonzero(self._takes(clause)))
        if (key, lean) not in self._best:
            counts, most = self._counts[key], 1 if clause else _STARTS
            self._best[key, lean] = self._histograms.best(counts, self._tally, lean, most)
        return self._best[key, lean]

    def _merit(self, clause: Clause, lean: float) -> float:
        hits, taken, _ = self._target.tally(self._takes(clause))
        return self._tally.score(hits, taken, lean) - self._target.price((clause,))

    def improved(self, clause: Clause, lean: float = _EVEN) -> Clause:
        """Adds, replaces and drops conditions for as long as that pays."""
        merit = self._merit(clause, lean)
        while True:
            kept = [without(clause, place) for place in range(len(clause))]
            moves = [(self._merit(rest, lean), rest) for rest in kept if rest]
            for rest in [*kept, clause] if len(clause) < self._depth else kept:
                for score, new in self._next(rest, lean)[:1]:
                    moves.append((score - self._target.price((rest,)), (*rest, new)))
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


class RuleSearch:
    """For clauses of at most `depth` conditions."""

    def __init__(self, target: Target, is_unordered: Bools, depth: int) -> None:
        self._target, self._depth = target, depth
        self._histograms = Histograms(target, is_unordered)
        self._searches: dict[frozenset[frozenset[Condition]], _ClauseSearch] = {}

    def short_rule(self) -> Rule:
        """The best of one clause or two; none if no column varies."""
        merit = self._target.merit
        single = self._with_another((), (_EVEN, _WIDE, _NARROW))
        if not single or self._depth == 1:
            return single
        narrow = max(((each,) for each in self._beside(()).from_scratch(_NARROW)), key=merit)
        return max([single, *map(self.extended, dict.fromkeys([single, narrow]))], key=merit)

    def extended(self, rule: Rule) -> Rule:
        """With one more clause, if any row is left to take."""
        return self.settled(self._with_another(rule, (_EVEN,)))

    def settled(self, rule: Rule) -> Rule:
        """Each clause in turn is improved beside the others, for as long as that pays."""
        while True:
            before = self._target.merit(rule)
            for _ in rule:
                rule = (*rule[1:], self._beside(rule[1:]).improved(rule[0]))
            if self._target.merit(rule) <= before + _LEAST_GAIN:
                return rule

    def _with_another(self, rule: Rule, leans: tuple[float, ...]) -> Rule:
        search = self._beside(rule)
        clauses = [search.improved(each) for lean in leans for each in search.from_scratch(lean)]
        return max(((*rule, clause) for clause in clauses), key=self._target.merit, default=rule)

    def _beside(self, others: Rule) -> _ClauseSearch:
        key = frozenset(map(frozenset, others))
        if key not in self._searches:
            self._searches[key] = _ClauseSearch(self._target, self._histograms, self._depth, others)
        return self._searches[key]
