"""The rows and the columns on which rules are searched."""

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.describing.conditions import Target

MOST_COLUMNS_SEARCHED = 100  # of each kind; the others hardly part the cluster from the rest
_ROWS_FOR_SCREENING = 300
_COLUMNS_SCREENED_AT_ONCE = 256  # which bounds the memory that sorting takes


def drawn_rows(rows: Ints, weights: Floats, most: int) -> tuple[Ints, Floats]:
    """At most so many of those rows, with weights by which they stand for all of them."""
    if len(rows) <= most:
        return rows, weights[rows]
    # One draw from each equal slice of the weight, so that no heavy row is passed over.
    reached = np.cumsum(weights[rows])
    step = reached[-1] / most
    marks = (np.arange(most) + np.random.default_rng(0).random(most)) * step
    places, draws = np.unique(reached[:-1].searchsorted(marks), return_counts=True)
    return rows[places], draws * step


def sampled(target: Target, columns: Ints, size: int, is_suspect: Bools | None = None) -> Target:
    """So many members and twice as many other rows, and as many again of the suspect ones."""
    strata = [(target.is_member, size), (~target.is_member, 2 * size)]
    if is_suspect is not None:
        strata = [
            (is_in & kind, most) for is_in, most in strata for kind in (is_suspect, ~is_suspect)
        ]
    draws = [drawn_rows(np.flatnonzero(is_in), target.weights, most) for is_in, most in strata]
    rows, weights = map(np.concatenate, zip(*draws, strict=True))
    values = target.columns[np.ix_(columns, rows)]
    return Target(values, target.is_member[rows], weights, target.thrift)


def promising_columns(target: Target, is_unordered: Bools) -> Ints:
    """The columns to search. Of two equal conditions the earlier wins, so the clearest lead."""
    sample = sampled(target, np.arange(len(is_unordered)), _ROWS_FOR_SCREENING)
    inside, outside = sample.weights * sample.is_member, sample.weights * ~sample.is_member
    leads = inside / inside.sum() - outside / outside.sum()
    for column in np.flatnonzero(is_unordered):
        # With its levels in the order of their leads, a cut parts them as a list would.
        _, places = np.unique(sample.columns[column], return_inverse=True)
        sample.columns[column] = np.bincount(places, leads)[places]
    starts = range(0, len(is_unordered), _COLUMNS_SCREENED_AT_ONCE)
    blocks = (sample.columns[start : start + _COLUMNS_SCREENED_AT_ONCE] for start in starts)
    scores, margins = np.hstack([_best_cuts(block, leads) for block in blocks])
    order = np.lexsort((-margins, -scores))
    ranks = np.where(
        is_unordered[order], *np.cumsum([is_unordered[order], ~is_unordered[order]], 1)
    )
    kept: Ints = order[ranks <= MOST_COLUMNS_SEARCHED]
    return kept


def _best_cuts(columns: Floats, leads: Floats) -> Floats:
    """(2, d): how much more of the cluster than of the others the best cut of each column takes,
    and the width of that cut as a share of the column's range."""
    order = np.argsort(columns, axis=1, kind="stable")
    values = np.take_along_axis(columns, order, axis=1)
    is_cut = (values[:, 1:] != values[:, :-1]) & ~np.isnan(values[:, :-1])
    reached = np.where(is_cut, np.abs(np.cumsum(leads[order[:, :-1]], axis=1)), 0)
    rows, cuts = np.arange(len(columns)), reached.argmax(axis=1)
    with np.errstate(all="ignore"):
        widths = values[rows, cuts + 1] - values[rows, cuts]
        margins = widths / (np.fmax.reduce(values, axis=1) - values[:, 0])
    # Rounded, so that cuts that take the same weight are told apart by their margins.
    return np.array([reached[rows, cuts].round(9), np.nan_to_num(margins)])
