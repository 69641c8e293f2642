"""A rule for each cluster: searched on a sample, then rounded and measured on all rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.describing.conditions import Rule, Target, any_holds, without
from pdcluster.core.describing.rounding import Ladder, rounded
from pdcluster.core.describing.search import search_rule
from pdcluster.core.runtime.threads import run_tasks

# So many rows from inside a cluster, and twice as many from outside, know a share to within 0.01.
_ROWS_SAMPLED = 3000
_MOST_COLUMNS_SEARCHED = 60
_ROWS_FOR_SCREENING = 300
_COLUMNS_SCREENED_AT_ONCE = 256  # which bounds the memory that sorting takes
# A sample can miss the few strangers that spoil a small cluster's rule. If all rows score so much
# lower than the sample did, the search is repeated with those strangers in it.
_MOST_DISAPPOINTMENT, _MOST_SEARCHES = 0.02, 4


class FoundRule(NamedTuple):
    rule: Rule  # without a clause if nothing is better than taking every row
    precision: float
    recall: float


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

    def of_cluster(code: int) -> FoundRule:
        target = Target(columns, codes == code, weights)
        if target.is_member.all() or not target.is_member.any():
            return FoundRule((), np.nan, np.nan)
        rule = _find_rule(target, is_unordered, ladders, depth)
        hits, taken, members = target.tally(any_holds(rule, columns))
        return (
            FoundRule(rule, hits / taken, hits / members) if hits else FoundRule((), np.nan, np.nan)
        )

    return run_tasks(of_cluster, range(count))


def _find_rule(target: Target, is_unordered: Bools, ladders: Sequence[Ladder], depth: int) -> Rule:
    searched = _promising_columns(target, is_unordered)
    is_suspect = np.zeros(len(target.weights), np.bool_)
    best: Rule = ()
    best_merit = target.merit(((),))
    for _ in range(_MOST_SEARCHES):
        sample = _sample(target, searched, is_suspect, _ROWS_SAMPLED)
        found = search_rule(sample, is_unordered[searched], depth)
        if not found:
            break
        rule = tuple(
            tuple(each._replace(column=int(searched[each.column])) for each in clause)
            for clause in found
        )
        rule, merit = _pruned(rounded(rule, target, ladders), target)
        if merit > best_merit:
            best, best_merit = rule, merit
        is_whole = len(sample.weights) == len(target.weights)
        if is_whole or merit >= sample.merit(found) - _MOST_DISAPPOINTMENT:
            break
        is_suspect |= any_holds(rule, target.columns)
    return best


def _pruned(rule: Rule, target: Target) -> tuple[Rule, float]:
    """Without the parts that do not earn their price on all rows; and its merit."""
    merit = target.merit(rule)
    shorter = [without(rule, number) for number in range(len(rule)) if len(rule) > 1]
    for number, clause in enumerate(rule):
        for place in range(len(clause)) if len(clause) > 1 else ():
            shorter.append((*rule[:number], without(clause, place), *rule[number + 1 :]))
    merits = list(map(target.merit, shorter))
    if merits and max(merits) >= merit:
        return _pruned(shorter[int(np.argmax(merits))], target)
    return rule, merit


def _sample(target: Target, columns: Ints, is_suspect: Bools, size: int) -> Target:
    """Members, suspects and other rows, each weighted to stand for all of their kind."""
    rng, is_other = np.random.default_rng(0), ~target.is_member
    strata = (target.is_member, is_other & is_suspect, is_other & ~is_suspect)
    drawn, masses = [], []
    for is_in, most in zip(strata, (size, size, 2 * size), strict=True):
        rows = np.flatnonzero(is_in)
        weights = target.weights[rows]
        if len(rows) > most:
            # One draw from each equal slice of the weight, so that no heavy row is passed over.
            reached = np.cumsum(weights)
            step = reached[-1] / most
            places = reached[:-1].searchsorted((np.arange(most) + rng.random(most)) * step)
            places, draws = np.unique(places, return_counts=True)
            rows, weights = rows[places], draws * step
        drawn.append(rows)
        masses.append(weights)
    rows = np.concatenate(drawn)
    values = target.columns[np.ix_(columns, rows)]
    return Target(values, target.is_member[rows], np.concatenate(masses))


def _promising_columns(target: Target, is_unordered: Bools) -> Ints:
    """The columns to search. Of two equal conditions the earlier wins, so the clearest lead."""
    everyone = np.arange(len(is_unordered))
    nobody = np.zeros(len(target.weights), np.bool_)
    sample = _sample(target, everyone, nobody, _ROWS_FOR_SCREENING)
    starts = range(0, len(everyone), _COLUMNS_SCREENED_AT_ONCE)
    blocks = (sample.columns[start : start + _COLUMNS_SCREENED_AT_ONCE] for start in starts)
    scores, margins = np.hstack([_best_cuts(block, sample) for block in blocks])
    order = np.lexsort((-margins, -scores))
    ordered = order[~is_unordered[order]][:_MOST_COLUMNS_SEARCHED]
    return np.concatenate([np.flatnonzero(is_unordered), ordered])


def _best_cuts(columns: Floats, sample: Target) -> Floats:
    """(2, d): how much more of the cluster than of the others the best cut of each column takes,
    and the width of that cut as a share of the column's range."""
    order = np.argsort(columns, axis=1, kind="stable")
    values = np.take_along_axis(columns, order, axis=1)
    inside, outside = sample.weights * sample.is_member, sample.weights * ~sample.is_member
    leads = np.abs(np.cumsum((inside / inside.sum() - outside / outside.sum())[order], axis=1))
    is_cut = (values[:, 1:] != values[:, :-1]) & ~np.isnan(values[:, :-1])
    leads = np.where(is_cut, leads[:, :-1], 0)
    rows, cuts = np.arange(len(columns)), leads.argmax(axis=1)
    with np.errstate(all="ignore"):
        widths = values[rows, cuts + 1] - values[rows, cuts]
        margins = widths / (np.fmax.reduce(values, axis=1) - values[:, 0])
    # Rounded, so that cuts that take the same weight are told apart by their margins.
    return np.array([leads[rows, cuts].round(9), np.nan_to_num(margins)])
