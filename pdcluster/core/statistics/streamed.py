"""Means, deviations and exact quantiles of columns that are seen a block at a time."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block, Fold, rows_per_batch
from pdcluster.core.statistics.scaling import InMemory, interpolated_quantiles, safe_unit

# Under any limit on memory, a pass then narrows a bracket at least eightfold.
_LEAST_VALUES_KEPT = 1024


class Moments(NamedTuple):
    """Of each column's values other than NaN. No field is a square, so none overflows."""

    counts: Ints
    means: Floats
    spreads: Floats  # the root mean square about the mean

    @classmethod
    def of(cls, columns: Floats, low: Floats, high: Floats, counts: Ints) -> Self:
        if not columns.shape[1]:
            return cls(counts, np.zeros_like(low), np.zeros_like(low))
        unit = safe_unit(low, high)
        values = InMemory(columns, follows_r=False).divided(unit)
        means = np.where(low == high, low / unit, values.mean())
        spreads = values.deviation(means) * np.sqrt(1 - 1 / np.maximum(counts, 1))
        return cls(counts, means * unit, spreads * unit)

    def merged(self, other: "Moments") -> "Moments":
        """Chan, Golub and LeVeque (1983), The American Statistician 37."""
        counts = self.counts + other.counts
        own = self.counts / np.maximum(counts, 1)
        others = other.counts / np.maximum(counts, 1)
        # Halved, because the whole difference of two means may overflow.
        half_step = other.means / 2 - self.means / 2
        within = np.hypot(self.spreads * np.sqrt(own), other.spreads * np.sqrt(others))
        spreads = np.hypot(within, half_step * (2 * np.sqrt(own * others)))
        return Moments(counts, self.means + half_step * others + half_step * others, spreads)


@dataclass(frozen=True)
class Streamed:
    """The `Statistics` of columns whose moments are known, and which `fold` can read again."""

    moments: Moments
    low: Floats
    high: Floats
    fold: Fold
    sample: Block
    unit: Floats | float = 1.0

    def divided(self, unit: Floats) -> "Streamed":
        return Streamed(self.moments, self.low, self.high, self.fold, self.sample, unit)

    def mean(self) -> Floats:
        return self.moments.means / self.unit

    def deviation(self, about: Floats) -> Floats:
        counts, _, spreads = self.moments
        root_mean_square: Floats = np.hypot(spreads / self.unit, self.mean() - about)
        return root_mean_square * np.sqrt(counts / np.maximum(counts - 1, 1))

    def quantiles(self, shares: tuple[float, ...]) -> Floats:
        counts = self.moments.counts
        return interpolated_quantiles(counts, shares, lambda at: self._ranked(at) / self.unit)

    def _ranked(self, ranks: Ints) -> Floats:
        """The values of those `ranks` (..., d), from 0, in each column.

        Floyd and Rivest (1975), Communications of the ACM 18: a sample suggests a narrow bracket
        around each; a pass counts what lies outside it and samples what lies inside.
        """
        most = max(_LEAST_VALUES_KEPT, rows_per_batch(ranks.size // 2))
        ordered = np.sort(self.sample.columns, axis=1)
        found = np.full(ranks.shape, np.nan)
        searches: dict[tuple[int, ...], _RankSearch] = {}
        for place, rank in np.ndenumerate(ranks):
            column = int(place[-1])
            if count := int(self.moments.counts[column]):
                search = _RankSearch(
                    column, int(rank), self.low[column], self.high[column], 0, count
                )
                searches[place] = search.guessing(ordered[column], most)
        while True:
            for place, search in list(searches.items()):
                if search.low == search.high:
                    found[place] = searches.pop(place).low
            if not searches:
                return found
            brackets = {search.guess for search in searches.values()}
            findings = self.fold(partial(_look_into, brackets), _merge_findings)
            searches = {
                place: search.narrowed(findings[search.guess], most)
                for place, search in searches.items()
            }


class _Bracket(NamedTuple):
    column: int
    low: float
    high: float
    stride: int  # of the values strictly inside, one in this many is kept


class _Findings(NamedTuple):
    counts: Ints  # the values below `low`, up to `low`, below `high`, and up to `high`
    inside: list[Floats]


class _RankSearch(NamedTuple):
    """The value of `rank` lies from `low` to `high`; ranks `start` to `stop` are still in play."""

    column: int
    rank: int
    low: float
    high: float
    start: int
    stop: int
    guess: _Bracket = _Bracket(0, 0, 0, 0)

    def guessing(self, sample: Floats, most: int) -> "_RankSearch":
        """With the bracket that an ordered `sample` of the ranks in play suggests."""
        sample = sample[~np.isnan(sample)]
        count = self.stop - self.start
        if len(sample) == count:
            return self._at(sample[self.rank - self.start])
        middle = (self.rank - self.start) * len(sample) // count
        reach = 2 * math.isqrt(len(sample))  # four standard deviations of a rank in the sample
        first, last = middle - reach - 1, middle + reach + 1
        low = sample[first] if first >= 0 else self.low
        high = sample[last] if last < len(sample) else self.high
        expected = count * min(1, (last - first) / max(len(sample), 1))
        return self._replace(guess=_Bracket(self.column, low, high, math.ceil(expected / most)))

    def narrowed(self, findings: _Findings, most: int) -> "_RankSearch":
        low, high = self.guess.low, self.guess.high
        nothing = np.empty(0)
        below_low, to_low, below_high, to_high = findings.counts.tolist()
        if self.rank < below_low:
            return self._replace(high=low, stop=below_low).guessing(nothing, most)
        if self.rank >= to_high:
            return self._replace(low=high, start=to_high).guessing(nothing, most)
        if not to_low <= self.rank < below_high:
            return self._at(low if self.rank < to_low else high)
        inner = self._replace(low=low, high=high, start=to_low, stop=below_high)
        return inner.guessing(np.sort(np.concatenate(findings.inside)), most)

    def _at(self, value: float) -> "_RankSearch":
        return self._replace(low=value, high=value)


def _look_into(brackets: set[_Bracket], block: Block) -> dict[_Bracket, _Findings]:
    ordered = np.sort(block.columns, axis=1)
    findings = {}
    for bracket in brackets:
        values, ends = ordered[bracket.column], [bracket.low, bracket.high]
        counts = np.ravel([values.searchsorted(ends), values.searchsorted(ends, "right")], "F")
        inside = values[counts[1] : counts[2]]
        # A random first value, or blocks with few values inside would all give their lowest.
        first = np.random.default_rng(block.rows[:1]).integers(bracket.stride)
        findings[bracket] = _Findings(counts, [inside[first :: bracket.stride].copy()])
    return findings


def _merge_findings(
    first: dict[_Bracket, _Findings], second: dict[_Bracket, _Findings]
) -> dict[_Bracket, _Findings]:
    return {
        bracket: _Findings(counts + second[bracket].counts, inside + second[bracket].inside)
        for bracket, (counts, inside) in first.items()
    }
