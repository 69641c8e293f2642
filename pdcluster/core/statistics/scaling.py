"""Centres and spreads of columns. NaN is skipped."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime.threads import run_blocks

# R sums in extended precision. Up to the size at which trees follow R's ties, its last bit matters.
_MOST_ROWS_IN_EXTENDED_PRECISION = 2000
_VALUES_PER_TASK = 1 << 17
_ROWS_PER_STRETCH = 1 << 15  # their squares stay in the cache
_SAFE_EXPONENT = 400
_NOISE = 8 * np.finfo(np.float64).eps


class Statistics(Protocol):
    """What scaling asks about d columns. Each answer ends in an axis of d values."""

    def divided(self, unit: Floats) -> "Statistics": ...
    def mean(self) -> Floats: ...
    def deviation(self, about: Floats) -> Floats: ...
    def quantiles(self, shares: tuple[float, ...]) -> Floats: ...


class InMemory(NamedTuple):
    columns: Floats  # (d, n)

    def divided(self, unit: Floats) -> "InMemory":
        return InMemory(self.columns / unit[:, None]) if (unit != 1).any() else self

    def mean(self) -> Floats:
        sums, counts = _sum_and_count(self.columns)
        return (sums / np.maximum(counts, 1)).astype(np.float64)

    def deviation(self, about: Floats) -> Floats:
        def of_stretch(start: int) -> tuple[Floats, Floats]:
            squares = self.columns[:, start : start + _ROWS_PER_STRETCH] - about[:, None]
            return _sum_and_count(np.square(squares, out=squares))

        stretches = map(of_stretch, range(0, self.columns.shape[1], _ROWS_PER_STRETCH))
        sums, counts = map(sum, zip(*stretches, strict=True))
        variances: Floats = np.asarray(sums, np.float64) / np.maximum(counts - 1, 1)
        return np.sqrt(variances)

    def quantiles(self, shares: tuple[float, ...]) -> Floats:
        return quantiles(self.columns, shares)


def fit_scaling(
    columns: Floats, low: Floats, high: Floats, method: str | None, center: bool = True
) -> tuple[Floats, Floats]:
    """What to subtract from each of `columns` (d, n), and what to divide it by.

    `method` is "standard", "robust", "range", or None to centre only. `low` and `high` are the
    columns' extremes. A column's result does not depend on the others, nor on the layout.
    """

    def fit_group(start: int, stop: int) -> Floats:
        group = InMemory(np.ascontiguousarray(columns[start:stop]))
        return scaling_from(group, low[start:stop], high[start:stop], method, center)

    width, height = columns.shape
    offset, divisor = np.hstack(run_blocks(fit_group, width, math.ceil(_VALUES_PER_TASK / height)))
    return offset, divisor


def safe_unit(low: Floats, high: Floats) -> Floats:
    """A power of two, which rescales exactly and keeps squares near 1e200 or 1e-200 in range."""
    _, exponent = np.frexp(np.maximum(np.abs(low), np.abs(high)))
    return np.where(np.abs(exponent) > _SAFE_EXPONENT, np.ldexp(1.0, exponent - 1), 1.0)


def scaling_from(
    columns: Statistics, low: Floats, high: Floats, method: str | None, center: bool = True
) -> Floats:
    """The offsets and divisors (2, d) of `fit_scaling`, wherever the columns are kept."""
    # A column computed to be constant, such as a sum of shares, may differ in its last bits.
    is_noise = high - low < np.minimum(_NOISE * np.abs(low), 1)
    high = np.where(is_noise, low, high)
    unit = safe_unit(low, high)
    columns, low, high = columns.divided(unit), low / unit, high / unit
    if method == "range":
        offset, divisor = low, high - low
    elif method == "robust":
        lower, offset, upper = columns.quantiles((0.25, 0.5, 0.75))
        divisor = upper - lower
        # Where the middle half is one value, dividing by 1 would leave the column in its units.
        if (flat := (divisor == 0) & (low < high)).any():
            divisor[flat] = columns.deviation(columns.mean())[flat]
    else:
        # The mean of a constant column may round away from it, and scaling would blow that up.
        offset = np.where(low == high, low, columns.mean()) if center else np.zeros_like(low)
        divisor = columns.deviation(offset) if method else np.zeros_like(low)
    divisor = np.where(is_noise & center, 0, divisor)
    return np.array([offset * unit * center, np.where(divisor > 0, divisor * unit, 1.0)])


def quantiles(columns: Floats, shares: tuple[float, ...]) -> Floats:
    """R's default quantiles of `columns` (d, n), shaped (shares, d); NaN for an empty column."""
    ordered = np.sort(columns, axis=1)  # vectorised, and so faster than selecting
    counts = columns.shape[1] - np.count_nonzero(np.isnan(ordered), axis=1)
    return interpolated_quantiles(counts, shares, lambda at: ordered[np.arange(len(ordered)), at])


def interpolated_quantiles(
    counts: Ints, shares: tuple[float, ...], ranked: Callable[[Ints], Floats]
) -> Floats:
    """As `quantiles`, where `ranked` looks up ranks (..., d) among the columns' `counts` values."""
    position = np.outer(shares, np.maximum(counts - 1, 0))
    below, above = ranked(np.array([np.floor(position), np.ceil(position)], np.int64))
    share = position - np.floor(position)
    between: Floats = (1 - share) * below + share * above
    return np.where(below == above, below, between)


def _sum_and_count(columns: Floats) -> tuple[Floats, Floats]:
    if columns.shape[1] <= _MOST_ROWS_IN_EXTENDED_PRECISION:
        columns = columns.astype(np.longdouble)
    sums, counts = columns.sum(axis=1), np.full(len(columns), float(columns.shape[1]))
    if np.isnan(sums).any():
        present = ~np.isnan(columns)
        sums, counts = np.where(present, columns, 0).sum(axis=1), present.sum(axis=1)
    return sums, counts


def apply_scaling(points: Floats, offset: Floats, divisor: Floats) -> None:
    """Scale `points` (n, d) in place."""

    def scale_block(start: int, stop: int) -> None:
        block = points[start:stop]
        block -= offset
        block /= divisor

    run_blocks(scale_block, len(points), max(1024, _VALUES_PER_TASK // points.shape[1]))
