"""A decision tree by Gini's impurity, whose leaves are the rules that ours must at least equal."""

from collections.abc import Iterator

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.describing.conditions import Clause, Condition, Rule
from pdcluster.core.runtime.threads import checkpoint

_Leaves = list[tuple[Clause, int]]  # each with the class that most of its weight is in


def tree_rules(
    columns: Floats, is_unordered: Bools, codes: Ints, weights: Floats, count: int, depth: int
) -> list[Rule]:
    """For each code below `count`, the paths to the leaves that vote for it."""
    masses = np.zeros((codes.max() + 1, len(codes)))
    masses[codes, np.arange(len(codes))] = weights

    def leaves(path: Clause, rows: Ints) -> _Leaves:
        checkpoint()
        totals = masses[:, rows].sum(axis=1)
        leaf = [(path, int(totals.argmax()))]
        if len(path) == depth or np.count_nonzero(totals) == 1:
            return leaf
        own_columns, own_masses = columns.take(rows, axis=1), masses.take(rows, axis=1)
        splits = [
            split
            for column, values in enumerate(own_columns)
            for split in _splits(column, values, is_unordered[column], own_masses, totals)
        ]
        if not splits:
            return leaf
        _, condition = max(splits, key=lambda split: split[0])
        holds = condition.holds(own_columns)
        below = leaves((*path, condition), rows[holds])
        below += leaves((*path, condition.negated()), rows[~holds])
        return leaf if len({vote for _, vote in below}) == 1 else below

    found = leaves((), np.arange(len(codes)))
    return [tuple(path for path, vote in found if vote == code and path) for code in range(count)]


def _purities(taken: Floats, totals: Floats) -> Floats:
    """Of splits that take those weights (classes, splits). The highest has the least impurity."""
    sides = np.array([taken, totals[:, None] - taken])
    masses = np.maximum(sides.sum(axis=1), np.finfo(np.float64).tiny)
    purities: Floats = ((sides**2).sum(axis=1) / masses).sum(axis=0)
    return purities


def _splits(
    column: int, values: Floats, is_unordered: bool, masses: Floats, totals: Floats
) -> Iterator[tuple[float, Condition]]:
    """The best split of each form on one column, with its purity."""
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) == 1:
        return
    by_value: Floats = np.array([np.bincount(places, each) for each in masses], np.float64)
    of_gaps = None
    if np.isnan(distinct[-1]):
        distinct, by_value, of_gaps = distinct[:-1], by_value[:, :-1], by_value[:, -1:]
        yield _purities(of_gaps, totals)[0], Condition(column, "in", takes_gaps=True)
    if is_unordered:
        purities = _purities(by_value, totals)
        yield purities.max(), Condition(column, "in", levels=(int(distinct[purities.argmax()]),))
    elif len(distinct) > 1:
        below = np.cumsum(by_value[:, :-1], axis=1)
        for takes_gaps, taken in enumerate(
            [below] if of_gaps is None else [below, below + of_gaps]
        ):
            purities = _purities(taken, totals)
            threshold = float(distinct[purities.argmax() + 1])
            yield purities.max(), Condition(column, "<", threshold, takes_gaps=bool(takes_gaps))
