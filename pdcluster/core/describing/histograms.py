"""The best next condition on every column at once, from histograms of a sample's rows."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.describing.conditions import (
    PRICE_OF_A_CONDITION,
    PRICE_OF_A_LISTED_VALUE,
    Condition,
    Operator,
    Tally,
    Target,
)

# Thresholds are tuned on the values afterwards, so the bins need only find the right columns.
_QUANTILES = 24
_BINS = 3 * _QUANTILES + 2
_GAP, _UNLISTED = _BINS - 1, _BINS - 2
_EVEN_SHARES = np.linspace(0, 1, _QUANTILES)
# A cluster is cut off near its ends, so its own quantiles crowd there.
_SHARES_NEAR_THE_ENDS = _EVEN_SHARES**2 * (3 - 2 * _EVEN_SHARES)
_MOST_LISTED = 4  # levels in one condition, which a reader can still keep in mind
_FORMS: tuple[tuple[Operator, bool], ...] = (("<", False), (">=", False), ("<", True), (">=", True))


def _quantiles(values: Floats, shares: Floats) -> Floats:
    present = np.sort(values[~np.isnan(values)])
    return present[np.rint(shares * (len(present) - 1)).astype(int)] if len(present) else present


def _edges(values: Floats, is_member: Bools) -> Floats:
    own = _quantiles(values[is_member], _SHARES_NEAR_THE_ENDS)
    just_above = np.nextafter(own, np.inf)
    return np.unique(np.concatenate([own, just_above, _quantiles(values, _EVEN_SHARES)]))


def _common_levels(values: Floats, target: Target) -> Floats:
    """The commonest inside the cluster, which a rule may ask for, and those outside it."""
    common = []
    for side in (target.is_member, ~target.is_member):
        rows = side & ~np.isnan(values)
        levels, places = np.unique(values[rows], return_inverse=True)
        masses = np.bincount(places, target.weights[rows])
        common.append(levels[np.argsort(-masses, kind="stable")[: _UNLISTED // 2]])
    return np.unique(np.concatenate(common))


class Counts(NamedTuple):
    """Weights by column and bin."""

    hits: Floats
    taken: Floats


class Histograms:
    def __init__(self, target: Target, is_unordered: Bools) -> None:
        self._weights, self._is_unordered = target.weights, is_unordered
        self._thrift = target.thrift
        self._marks: list[Floats] = []  # for each column its bins' edges, or their levels
        width, height = target.columns.shape
        bins = np.empty((width, height), np.int64)
        for column, values in enumerate(target.columns):
            if is_unordered[column]:
                marks = _common_levels(values, target)
                bins[column] = np.where(
                    np.isin(values, marks), marks.searchsorted(values), _UNLISTED
                )
            else:
                marks = _edges(values, target.is_member)
                bins[column] = marks.searchsorted(values, "right")
            self._marks.append(marks)
        is_gap = np.isnan(target.columns)
        bins[is_gap] = _GAP
        self._forms = _FORMS if is_gap.any() else _FORMS[:2]
        cells = bins + _BINS * (np.arange(width)[:, None] + width * target.is_member)
        self._cells = np.ascontiguousarray(cells.T)
        self._has_edge = np.arange(_GAP) < np.array(list(map(len, self._marks)))[:, None]

    def count(self, rows: Ints) -> Counts:
        width = self._cells.shape[1]
        cells, weights = self._cells.take(rows, axis=0).ravel(), self._weights[rows].repeat(width)
        masses = np.asarray(np.bincount(cells, weights, 2 * width * _BINS), np.float64)
        others, hits = masses.reshape(2, width, _BINS)
        return Counts(hits, hits + others)

    def best(
        self, counts: Counts, tally: Tally, lean: float, most: int
    ) -> list[tuple[float, Condition]]:
        """The best condition on each of the `most` best columns, with its score less its price."""
        both = np.array(counts)
        of_cuts = self._score_cuts(both, tally, lean)
        of_gaps = _score_gaps(both, tally, lean) - self._thrift * PRICE_OF_A_CONDITION
        of_lists, listed = self._score_lists(both, tally, lean)
        scores = np.hstack([of_cuts, of_gaps, of_lists])
        picks = scores.argmax(axis=1)
        best = scores[np.arange(len(scores)), picks]
        found = []
        for column in np.argsort(-best, kind="stable")[:most].tolist():
            if best[column] == -np.inf:
                break
            pick, marks = int(picks[column]), self._marks[column]
            if pick < of_cuts.shape[1]:
                form, edge = divmod(pick, _GAP)
                operator, takes_gaps = self._forms[form]
                condition = Condition(column, operator, float(marks[edge]), (), takes_gaps)
            elif (pick := pick - of_cuts.shape[1]) < 2:
                condition = Condition(column, "not in" if pick else "in", takes_gaps=not pick)
            else:
                is_negated, last = divmod(pick - 2, _MOST_LISTED)
                levels = np.sort(marks[listed[column, is_negated, : last + 1]]).astype(int)
                operator = "not in" if is_negated else "in"
                condition = Condition(column, operator, 0, tuple(levels.tolist()), bool(is_negated))
            found.append((float(best[column]), condition))
        return found

    def _score_cuts(self, both: Floats, tally: Tally, lean: float) -> Floats:
        """(columns, forms × edges)"""
        below = np.cumsum(both[..., :_GAP], axis=2)
        sides, gaps = {"<": below, ">=": below[..., -1:] - below}, both[..., _GAP:]
        is_cut = (
            self._has_edge & ~self._is_unordered[:, None] & (below[1] > 0) & (sides[">="][1] > 0)
        )
        scores = []
        for operator, takes_gaps in self._forms:
            hits, taken = sides[operator] + gaps if takes_gaps else sides[operator]
            price = self._thrift * (PRICE_OF_A_CONDITION + takes_gaps * PRICE_OF_A_LISTED_VALUE)
            scores.append(np.where(is_cut, tally.score(hits, taken, lean) - price, -np.inf))
        return np.hstack(scores)

    def _score_lists(self, both: Floats, tally: Tally, lean: float) -> tuple[Floats, Ints]:
        """Scores (columns, 2 × lengths) of taking the first few bins of a list, or all but the
        first few of another; and those lists (columns, 2, lengths)."""
        shape = (both.shape[1], 2, _MOST_LISTED)
        scores, listed = np.full(shape, -np.inf), np.zeros(shape, np.int64)
        columns = np.flatnonzero(self._is_unordered)
        if len(columns):
            total, levels = (
                both[:, columns].sum(axis=2, keepdims=True),
                both[:, columns, :_UNLISTED],
            )
            prices = PRICE_OF_A_CONDITION + PRICE_OF_A_LISTED_VALUE * np.arange(_MOST_LISTED)
            # A level raises the score if its precision is above this share of the score.
            reached = tally.score(levels[0], levels[1], lean).max(axis=1, keepdims=True)
            reached = np.maximum(reached, tally.score(total[0], total[1], lean))
            gains = levels[0] - reached / (1 + lean) * levels[1]
            for is_negated, order in enumerate((-gains, gains)):
                first = np.argsort(np.where(levels[1] > 0, order, np.inf), kind="stable")
                first = first[:, :_MOST_LISTED]
                chosen = np.take_along_axis(levels, first[None], axis=2)
                summed = np.cumsum(chosen, axis=2)
                hits, taken = total - summed if is_negated else summed
                score = tally.score(hits, taken, lean) - self._thrift * prices
                scores[columns, is_negated] = np.where(chosen[1] > 0, score, -np.inf)
                listed[columns, is_negated] = first
        return scores.reshape(len(scores), -1), listed


def _score_gaps(both: Floats, tally: Tally, lean: float) -> Floats:
    """(columns, 2): of asking for a gap, and for a value."""
    hits, taken = np.stack([both[..., _GAP], both[..., :_GAP].sum(axis=2)], axis=2)
    scores = tally.score(hits, taken, lean)
    return np.where((taken > 0).all(axis=1, keepdims=True), scores, -np.inf)
