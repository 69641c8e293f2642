"""A rule for each cluster: searched on a sample, then shortened, rounded and measured on all rows.

A rule is as short as its prices ask, unless a decision tree's leaves for the cluster score better.
Then it grows until it scores as well.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.describing.conditions import Clause, Rule, Target, any_holds, without
from pdcluster.core.describing.rounding import Ladder, rounded
from pdcluster.core.describing.sampling import (
    MOST_COLUMNS_SEARCHED,
    drawn_rows,
    promising_columns,
    sampled,
)
from pdcluster.core.describing.search import RuleSearch
from pdcluster.core.describing.tree import tree_rules
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.threads import run_large_tasks

_ROWS_SAMPLED = 3000  # so many know a share to within 0.01
_ROWS_FOR_THE_TREE = 20_000
_DEEPEST_TREE = 4  # beyond this, nobody would read the leaves of a cluster
# A sample can miss the few rows that spoil a rule. If all rows score so much lower than the sample
# did, the search is repeated with those that the rule got wrong.
_MOST_DISAPPOINTMENT, _MOST_SEARCHES = 0.02, 4
_THRIFT_BEHIND_THE_TREE = 0.1  # the prices then only choose among rules that score alike
_ROOM_FOR_FULL_PRICES = 0.2  # of F1, which a cluster of two rows in three has
_LEAST_GAIN = 0.02  # of what taking every row leaves to gain; chance gives nearly as much
_ROUNDING = 1e-12
# As measured: a search's tables of scores, its masks and running sums over all rows, and each
# sampled value with its rank and its bin.
_BYTES_OF_A_SEARCH, _BYTES_PER_ROW, _BYTES_PER_SAMPLED_VALUE = 8_000_000, 32, 32
_EVERY_ROW: Rule = ((),)


class FoundRule(NamedTuple):
    rule: Rule = ()  # without a clause if nothing is clearly better than taking every row
    precision: float = np.nan
    recall: float = np.nan


def find_rules(
    columns: Floats,
    is_unordered: Bools,
    ladders: Sequence[Ladder],
    codes: Ints,
    count: int,
    weights: Floats,
    depth: int,
) -> list[FoundRule]:
    """For each code below `count`. `columns` is (d, n), and every weight is positive."""
    bytes_each, tree_bytes = _bytes_needed(len(columns), len(codes), count)
    memory.expect(max(bytes_each, tree_bytes), "Finding rules for", len(codes))
    sizes = np.bincount(codes, minlength=count)
    wanted = [code for code in range(count) if 0 < sizes[code] < len(codes)]
    # Taking every row already scores well for a large cluster, which leaves less to pay with.
    shares = np.bincount(codes, weights, count) / weights.sum()
    thrifts = np.minimum((1 - shares) / (1 + shares) / _ROOM_FOR_FULL_PRICES, 1).tolist()
    is_unweighted = bool((weights == 1).all())

    def target_of(code: int) -> Target:
        return Target(columns, codes == code, weights, thrifts[code], is_unweighted)

    def of_cluster(code: int) -> FoundRule:
        finder = _Finder(target_of(code), searched[code], is_unordered, ladders, depth)
        found = finder.find(rivals[code])
        progress.advance()
        return found

    with Progress("Finding rules", len(wanted)) as progress:
        promising = run_large_tasks(
            lambda code: promising_columns(target_of(code), is_unordered), wanted, bytes_each
        )
        searched = dict(zip(wanted, promising, strict=True))
        rivals: list[Rule] = [()] * count
        # With more clusters than leaves, a tree is no rival.
        if wanted and count <= 2 ** (tree_depth := min(depth, _DEEPEST_TREE)):
            used = np.unique(np.concatenate(promising))
            rows, masses = drawn_rows(np.arange(len(codes)), weights, _ROWS_FOR_THE_TREE)
            values = columns[np.ix_(used, rows)]
            leaves = tree_rules(values, is_unordered[used], codes[rows], masses, count, tree_depth)
            rivals = [_on_columns(rule, used) for rule in leaves]
        found = dict(zip(wanted, run_large_tasks(of_cluster, wanted, bytes_each), strict=True))
    return [found.get(code, FoundRule()) for code in range(count)]


def _bytes_needed(width: int, height: int, cluster_count: int) -> tuple[int, int]:
    """The peaks of one cluster's search and of the tree."""
    searched = min(width, 2 * MOST_COLUMNS_SEARCHED) * min(height, 3 * _ROWS_SAMPLED)
    in_tree = min(width, cluster_count * MOST_COLUMNS_SEARCHED) * min(height, _ROWS_FOR_THE_TREE)
    search = _BYTES_OF_A_SEARCH + _BYTES_PER_ROW * height + _BYTES_PER_SAMPLED_VALUE * searched
    return search, _BYTES_PER_ROW * height + _BYTES_PER_SAMPLED_VALUE * in_tree


def _on_columns(rule: Rule, columns: Ints | dict[int, int]) -> Rule:
    """With each column's number looked up."""
    return tuple(
        tuple(each._replace(column=int(columns[each.column])) for each in clause) for clause in rule
    )


@dataclass(frozen=True, eq=False)
class _Finder:
    """For one cluster."""

    target: Target
    searched: Ints  # the columns
    is_unordered: Bools
    ladders: Sequence[Ladder]
    depth: int

    def find(self, rival: Rule) -> FoundRule:
        target = self.target
        floor = target.score(rival) - _ROUNDING
        rule = self._short_rule(floor)
        if self.depth > 1 and target.thrift < 1:
            rule = max([rule, *self._by_exclusion(floor)], key=target.merit)
        if rival and target.score(rule) < floor:
            finished = [self._finished(each, floor) for each in self._longer_rules(rule, rival)]
            rule = max(finished, key=lambda each: (target.score(each) >= floor, target.merit(each)))
        trivial = target.score(_EVERY_ROW)
        if target.score(rule) - trivial <= _LEAST_GAIN * (1 - trivial):
            return FoundRule()
        hits, taken, members = target.tally(any_holds(rule, target.columns))
        return FoundRule(_in_reading_order(rule, target), hits / taken, hits / members)

    def _short_rule(self, floor: float) -> Rule:
        target, is_suspect = self.target, None
        rules: list[Rule] = []
        for _ in range(_MOST_SEARCHES):
            sample = sampled(target, self.searched, _ROWS_SAMPLED, is_suspect)
            found = RuleSearch(sample, self.is_unordered[self.searched], self.depth).short_rule()
            rules.append(self._finished(_on_columns(found, self.searched), floor))
            is_whole = len(sample.weights) == len(target.weights)
            disappointment = sample.merit(found) - target.merit(rules[-1])
            if is_whole or disappointment <= target.thrift * _MOST_DISAPPOINTMENT:
                break
            is_wrong = any_holds(rules[-1], target.columns) != target.is_member
            is_suspect = is_wrong if is_suspect is None else is_suspect | is_wrong
        return max(rules, key=target.merit) if len(rules) > 1 else rules[0]

    def _by_exclusion(self, floor: float) -> Iterator[Rule]:
        """Rules that turn down a clause for the other rows. For a cluster of nearly all rows the
        search would not reach them, since each of their alternatives alone is worse than none."""
        others = self.target._replace(is_member=~self.target.is_member, thrift=1.0)
        for clause in replace(self, target=others)._short_rule(0):
            yield self._finished(tuple((each.negated(),) for each in clause), floor)

    def _longer_rules(self, short: Rule, rival: Rule) -> Iterator[Rule]:
        """The tree's leaves, those improved, and the short rule with the clauses that it lacks."""
        yield rival
        of_rival = [each.column for clause in rival for each in clause]
        columns = np.array(list(dict.fromkeys([*self.searched.tolist(), *of_rival])))
        places = {column: place for place, column in enumerate(columns.tolist())}
        sample = sampled(self.target, columns, _ROWS_SAMPLED)
        sample = sample._replace(thrift=sample.thrift * _THRIFT_BEHIND_THE_TREE)
        search = RuleSearch(sample, self.is_unordered[columns], self.depth)
        rival = _on_columns(rival, places)
        yield _on_columns(search.settled(rival), columns)
        rule = search.settled(_on_columns(short, places))
        for _ in range(len(rule), len(rival) + 1) if self.depth > 1 else ():
            if sample.score(rule) > sample.score(rival):
                break
            rule = search.extended(rule)
        yield _on_columns(rule, columns)

    def _finished(self, rule: Rule, floor: float) -> Rule:
        """Short and round, as far as that keeps a score that has reached the floor above it."""
        target = self.target
        rule = rounded(_pruned(rule, target, floor), target, self.ladders, floor)
        return _pruned(rule, target, floor)


def _shorter_rules(rule: Rule) -> Iterator[Rule]:
    for number, clause in enumerate(rule):
        if len(rule) > 1:
            yield without(rule, number)
        simpler: list[Clause] = []
        for place, condition in enumerate(clause):
            rest = without(clause, place)
            if rest:
                simpler.append(rest)
            if condition.is_comparison and condition.takes_gaps:
                simpler.append((*rest, condition._replace(takes_gaps=False)))
        for each in simpler:
            yield (*rule[:number], each, *rule[number + 1 :])


def _pruned(rule: Rule, target: Target, floor: float) -> Rule:
    """Without the parts that neither earn their price nor keep the score above the floor."""
    score = target.score(rule)
    while True:
        least, merit = min(floor, score - _ROUNDING), score - target.price(rule)
        scored = [(each, target.score(each)) for each in _shorter_rules(rule)]
        merits = [own - target.price(each) if own >= least else -np.inf for each, own in scored]
        if not merits or max(merits) < merit:
            return rule
        rule, score = scored[int(np.argmax(merits))]


def _in_reading_order(rule: Rule, target: Target) -> Rule:
    """The clause that says most comes first, and so does the condition in each."""

    def ordered(clause: Clause) -> Clause:
        return tuple(sorted(clause, key=lambda condition: -target.score(((condition,),))))

    return tuple(sorted(map(ordered, rule), key=lambda clause: -target.score((clause,))))
