"""Means by group and overall spreads, from one reading of each slab of rows."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from pdcluster.core.arrays import Floats, Ints, read_only
from pdcluster.core.runtime.jit import light_kernel


@light_kernel
def _add_moments(
    columns: Floats,  # (d, n)
    codes: Ints,  # (n,); rows with -1 are skipped
    weights: Floats,  # (n,)
    sums: Floats,  # (d, groups): of the differences from the origin
    gaps: Floats,  # (d, groups): the weight of NaN
    spans: Floats,  # (d, 4): the origin, the squares of the differences, and the extremes
) -> None:
    for column in range(columns.shape[0]):
        values, own_sums = columns[column], sums[column]
        # Measured from one of the values, so that a large offset costs the squares no digits.
        origin = 0.0
        for row in range(len(values)):
            if codes[row] >= 0 and values[row] == values[row]:
                origin = values[row]
                break
        squares, low, high = 0.0, np.inf, -np.inf
        for row in range(len(values)):
            code, value = codes[row], values[row]
            if code < 0:
                continue
            if value != value:
                gaps[column, code] += weights[row]
                continue
            weighted = weights[row] * (value - origin)
            own_sums[code] += weighted
            squares += weighted * (value - origin)
            low = value if value < low else low
            high = value if value > high else high
        spans[column, 0], spans[column, 1] = origin, squares
        spans[column, 2], spans[column, 3] = low, high


class Moments(NamedTuple):
    """Of d columns, skipping NaN. A column without values has an infinite `low`."""

    masses: Floats  # (d, groups): the weight of the rows that have a value
    gaps: Floats  # (d, groups): that of the others
    sums: Floats  # (d, groups): of the differences from `origin`
    origin: Floats
    squares: Floats  # of the differences from `origin`
    low: Floats
    high: Floats

    @classmethod
    def of(cls, columns: Floats, codes: Ints, weights: Floats, count: int) -> Self:
        """`columns` is (d, n). Rows with code -1 are skipped."""
        sums, gaps = np.zeros((2, len(columns), count))
        spans = np.empty((len(columns), 4))
        _add_moments(read_only(columns), codes, weights, sums, gaps, spans)
        masses = np.bincount(codes + 1, weights, count + 1)[1:] - gaps
        return cls(masses, gaps, sums, *spans.T)

    def merged(self, other: "Moments") -> "Moments":
        origin = np.where(self.low <= self.high, self.origin, other.origin)
        with np.errstate(all="ignore"):  # the extremes show what overflows
            step = np.where(other.low <= other.high, other.origin - origin, 0)
            sums = other.sums + step[:, None] * other.masses
            squares = other.squares + step * (other.sums.sum(axis=1) + sums.sum(axis=1))
            return Moments(
                self.masses + other.masses,
                self.gaps + other.gaps,
                self.sums + sums,
                origin,
                self.squares + squares,
                np.minimum(self.low, other.low),
                np.maximum(self.high, other.high),
            )

    def only(self, columns: Ints | Sequence[int]) -> "Moments":
        return Moments(*(each[columns] for each in self))

    @property
    def means(self) -> Floats:
        """(d, groups); NaN for a group without values."""
        return self.origin[:, None] + self.sums / np.where(self.masses > 0, self.masses, np.nan)

    @property
    def overall(self) -> Floats:
        return self.origin + self._rise

    @property
    def deviations(self) -> Floats:
        """Standard deviations over all groups, with the total weight as the divisor."""
        variances = self.squares / self._total - self._rise**2
        return np.where(self.low < self.high, np.sqrt(np.maximum(variances, 0)), 0)

    @property
    def _total(self) -> Floats:
        total = self.masses.sum(axis=1)
        return np.where(total > 0, total, np.nan)

    @property
    def _rise(self) -> Floats:
        rise: Floats = self.sums.sum(axis=1) / self._total
        return rise
