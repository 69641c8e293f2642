"""Centres and spreads of columns. NaN is skipped."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.core.statistics.extended import extended_means, extended_sums
from pdcluster.core.ties import ROWS_WITH_R_TIES

FLOAT64_PRECISION = float(np.finfo(np.float64).eps)

_VALUES_PER_TASK = 1 << 17  # a megabyte, which stays in a core's cache between steps
# NumPy's loops reach their full speed on runs of about this many values.
_VALUES_PER_RUN = 1 << 14
_SAFE_EXPONENT = 400  # sums of squares of such values are far from float64's limit of 2**1024
# Rounding noise, in steps of the column's type: a sum of a hundred shares strays by up to 6.
_STEPS_OF_NOISE = 8
# float64 has digits to spare for differences too: (gross - net) / net at 1% strays by 100 steps.
_LEAST_SHARE_OF_NOISE = 256 * FLOAT64_PRECISION


class Statistics(Protocol):
    """What scaling asks about d columns. Each answer ends in an axis of d values."""

    def divided(self, unit: Floats) -> "Statistics": ...
    def mean(self) -> Floats: ...
    def deviation(self, about: Floats) -> Floats: ...
    def quantiles(self, shares: tuple[float, ...]) -> Floats: ...


class InMemory:
    """The `Statistics` of `columns` (d, n), in any layout.

    Up to the size at which trees follow R's ties the last bit matters, and is R's, unless
    `follows_r` is off.
    """

    def __init__(self, columns: Floats, follows_r: bool = True) -> None:
        self.columns = columns
        self._follows_r = follows_r and columns.shape[1] <= ROWS_WITH_R_TIES

    def divided(self, unit: Floats) -> "InMemory":
        if (unit == 1).all():
            return self
        return InMemory(self.columns / unit[:, None], self._follows_r)

    def mean(self) -> Floats:
        if self._follows_r:
            points, counts = _without_gaps(self.columns.T)
            return extended_means(points, np.maximum(counts, 1))
        counts, means, _, _ = self._runs
        overall: Floats = (counts * means).sum(axis=1) / np.maximum(counts.sum(axis=1), 1)
        return overall

    def deviation(self, about: Floats) -> Floats:
        if self._follows_r:
            differences = np.subtract(self.columns.T, about, order="C")
            squares, counts = _without_gaps(np.square(differences, out=differences))
            return np.sqrt(extended_sums(squares) / np.maximum(counts - 1, 1))
        counts, means, residuals, squares = self._runs
        steps = means - about[:, None]
        squares = (squares + steps * (2 * residuals + counts * steps)).sum(axis=1)
        variances: Floats = np.maximum(squares, 0) / np.maximum(counts.sum(axis=1) - 1, 1)
        return np.sqrt(variances)

    def quantiles(self, shares: tuple[float, ...]) -> Floats:
        return quantiles(self.columns, shares)

    @cached_property
    def _runs(self) -> Floats:
        """`_describe` for each run of rows, (4, d, runs), from one reading of the values."""
        width, height = self.columns.shape
        group_size = _VALUES_PER_TASK // min(height, _VALUES_PER_RUN)
        if height <= _VALUES_PER_RUN and width <= group_size:
            return _describe(self.columns)[..., None]

        def describe_run(start: int, stop: int) -> Floats:
            run = self.columns[:, start:stop]
            groups = range(0, width, group_size)
            return np.hstack([_describe(run[first : first + group_size]) for first in groups])

        return np.stack(run_blocks(describe_run, height, _VALUES_PER_RUN), axis=-1)


def _describe(columns: Floats) -> Floats:
    """Counts, means, and the sums of the differences from those and of their squares: (4, d)."""
    # NumPy's order of adding follows the layout.
    is_in_runs = columns.strides[1] == columns.itemsize
    values = columns if is_in_runs else np.array(columns, order="C")
    counts = np.full(len(values), values.shape[1])
    sums = values.sum(axis=1)
    gaps = np.isnan(values) if np.isnan(sums).any() else None
    if gaps is not None:
        counts -= gaps.sum(axis=1)
        sums = np.where(gaps, 0, values).sum(axis=1)
    means = sums / np.maximum(counts, 1)
    differences = np.subtract(values, means[:, None], out=None if is_in_runs else values)
    if gaps is not None:
        np.copyto(differences, 0, where=gaps)
    residuals = differences.sum(axis=1)
    squares = np.square(differences, out=differences).sum(axis=1)
    return np.array([counts, means, residuals, squares])


def _without_gaps(points: Floats) -> tuple[Floats, Floats]:
    """`points` (n, d) with 0 for NaN, and how many other values each column has."""
    counts = np.full(points.shape[1], float(len(points)))
    gaps = np.isnan(points)
    if not np.count_nonzero(gaps):
        return points, counts
    return np.where(gaps, 0, points), counts - gaps.sum(axis=0)


def fit_scaling(
    columns: Floats,
    low: Floats,
    high: Floats,
    method: str | None,
    center: bool = True,
    precision: Floats | float = FLOAT64_PRECISION,
) -> tuple[Floats, Floats]:
    """What to subtract from each of `columns` (d, n), and what to divide it by.

    `method` is "standard", "robust", "range", or None to centre only. `low` and `high` are the
    columns' extremes, and `precision` the machine epsilon of the types that they came in. A
    column's result does not depend on the others, nor on the layout.
    """
    width, height = columns.shape
    # The threads share the rows of a long table, and the columns of a short one.
    if height > _VALUES_PER_RUN or columns.size <= _VALUES_PER_TASK:
        offset, divisor = scaling_from(InMemory(columns), low, high, method, center, precision)
        return offset, divisor

    def fit_group(start: int, stop: int) -> Floats:
        group = slice(start, stop)
        own_precision = precision if isinstance(precision, float) else precision[group]
        statistics = InMemory(columns[group])
        return scaling_from(statistics, low[group], high[group], method, center, own_precision)

    groups = 2 * math.ceil(columns.size / _VALUES_PER_TASK / 4)  # equal shares for two threads
    parts = run_blocks(fit_group, width, math.ceil(width / groups))
    offset, divisor = np.concatenate(parts, axis=1)
    return offset, divisor


def safe_unit(low: Floats, high: Floats) -> Floats:
    """A power of two, which rescales exactly and keeps squares near 1e200 or 1e-200 in range."""
    _, exponent = np.frexp(np.maximum(np.abs(low), np.abs(high)))
    return np.where(np.abs(exponent) > _SAFE_EXPONENT, np.ldexp(1.0, exponent - 1), 1.0)


def scaling_from(
    columns: Statistics,
    low: Floats,
    high: Floats,
    method: str | None,
    center: bool = True,
    precision: Floats | float = FLOAT64_PRECISION,
) -> Floats:
    """The offsets and divisors (2, d) of `fit_scaling`, wherever the columns are kept."""
    is_noise = varies_by_noise(low, high, precision)
    if has_noise := np.count_nonzero(is_noise):
        high = np.where(is_noise, low, high)
    unit = safe_unit(low, high)
    if np.count_nonzero(unit != 1):
        columns, low, high = columns.divided(unit), low / unit, high / unit
    found = np.zeros((2, len(low)))
    offset, divisor = found[0], found[1]
    if method == "range":
        found[:] = low, high - low
    elif method == "robust":
        found[:] = _median_and_spread(columns, low, high, unit, precision)
    else:
        if center:
            offset[:] = columns.mean()
            # The mean of a constant column may round away from it, and scaling would blow that up.
            np.copyto(offset, low, where=low == high)
        if method:
            divisor[:] = columns.deviation(offset)
    found *= unit
    divisor[~(divisor > 0)] = 1
    if not center:
        offset[:] = 0
    elif method and has_noise:
        # Dividing by the column's size leaves the noise at a few steps of its type at 1.
        divisor[is_noise] = np.maximum(np.abs(low * unit), 1)[is_noise]
    return found


def varies_by_noise(low: Floats, high: Floats, precision: Floats | float) -> Bools:
    """A column computed to be constant, such as a sum of shares, may differ in its last bits."""
    return (low < high) & (high - low < _noise_at(low, precision))


def _noise_at(values: Floats, precision: Floats | float) -> Floats:
    """How far rounding may scatter results of that size. Whole numbers that differ are no noise."""
    share = np.maximum(_STEPS_OF_NOISE * precision, _LEAST_SHARE_OF_NOISE)
    noise: Floats = np.minimum(share * np.abs(values), 1)
    return noise


def _median_and_spread(
    columns: Statistics, low: Floats, high: Floats, unit: Floats, precision: Floats | float
) -> tuple[Floats, Floats]:
    """The spread is the interquartile range, unless the middle half is one value but for noise."""
    lower, median, upper = columns.quantiles((0.25, 0.5, 0.75))
    spread = upper - lower
    # A difference that should be 0 has the noise of the column's other values. The cap keeps one
    # wild value, such as a code of 1e20 for "missing", from making all the rest look like noise.
    largest = np.maximum(np.abs(low), np.abs(high)) * unit
    cancellation = np.minimum(_noise_at(largest, precision), np.sqrt(precision))
    noise = np.maximum(_noise_at(median * unit, precision), cancellation)
    is_flat = ((spread == 0) | (spread * unit < noise)) & (low < high)
    if is_flat.any():
        spread[is_flat] = columns.deviation(columns.mean())[is_flat]
    return median, spread


def quantiles(columns: Floats, shares: tuple[float, ...]) -> Floats:
    """R's default quantiles of `columns` (d, n), shaped (shares, d); NaN for an empty column."""
    width, height = columns.shape

    def of_group(start: int, stop: int) -> Floats:
        ordered = np.array(columns[start:stop], order="C")
        ordered.sort(axis=1)  # vectorised, and so faster than selecting
        counts = height - np.count_nonzero(np.isnan(ordered), axis=1)
        each = np.arange(len(ordered))
        return interpolated_quantiles(counts, shares, lambda ranks: ordered[each, ranks])

    if not width:
        return np.empty((len(shares), 0))
    group_size = math.ceil(_VALUES_PER_TASK / height)
    return np.concatenate(run_blocks(of_group, width, group_size), axis=1)


def interpolated_quantiles(
    counts: Ints, shares: tuple[float, ...], ranked: Callable[[Ints], Floats]
) -> Floats:
    """As `quantiles`, where `ranked` looks up ranks (..., d) among the columns' `counts` values."""
    position = np.outer(shares, np.maximum(counts - 1, 0))
    below, above = ranked(np.array([np.floor(position), np.ceil(position)], np.int64))
    share = position - np.floor(position)
    between: Floats = (1 - share) * below + share * above
    return np.where(below == above, below, between)


def apply_scaling(points: Floats, offset: Floats, divisor: Floats) -> None:
    """Scale `points` (n, d) in place."""
    if points.size <= _VALUES_PER_TASK:
        points -= offset
        points /= divisor
        return
    height, width = points.shape
    rows_per_run = _VALUES_PER_RUN // width
    if points.flags.c_contiguous and rows_per_run > 1:
        # Short rows are laid end to end, with the offsets and divisors repeated to match.
        whole = height - height % rows_per_run
        runs = points[:whole].reshape(-1, rows_per_run * width)
        apply_scaling(runs, np.tile(offset, rows_per_run), np.tile(divisor, rows_per_run))
        points = points[whole:]

    def scale_rows(start: int, stop: int) -> None:
        points[start:stop] -= offset
        points[start:stop] /= divisor

    def scale_columns(start: int, stop: int) -> None:
        points[:, start:stop] -= offset[start:stop]
        points[:, start:stop] /= divisor[start:stop]

    # Each task gets a part whose values lie together in long runs.
    if points.flags.c_contiguous:
        run_blocks(scale_rows, len(points), math.ceil(_VALUES_PER_TASK / width))
    elif height > _VALUES_PER_RUN:
        run_blocks(scale_rows, height, max(_VALUES_PER_RUN, _VALUES_PER_TASK // width))
    else:
        run_blocks(scale_columns, width, _VALUES_PER_TASK // height)
