"""Centres and spreads of columns. NaN is skipped."""

import math

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.threads import run_blocks

# R sums in extended precision. Up to the size at which trees follow R's ties, its last bit matters.
_MOST_ROWS_IN_EXTENDED_PRECISION = 2000
_VALUES_PER_TASK = 1 << 17
_SAFE_EXPONENT = 400


def fit_scaling(
    columns: Floats, low: Floats, high: Floats, method: str | None, center: bool = True
) -> tuple[Floats, Floats]:
    """What to subtract from each of `columns` (d, n), and what to divide it by.

    `method` is "standard", "robust", "range", or None to centre only. `low` and `high` are the
    columns' extremes. A column's result does not depend on the others, nor on the layout.
    """

    def fit_group(start: int, stop: int) -> Floats:
        group = np.ascontiguousarray(columns[start:stop])
        return _fit_group(group, low[start:stop], high[start:stop], method, center)

    width, height = columns.shape
    offset, divisor = np.hstack(run_blocks(fit_group, width, math.ceil(_VALUES_PER_TASK / height)))
    return offset, divisor


def _fit_group(
    columns: Floats, low: Floats, high: Floats, method: str | None, center: bool
) -> Floats:
    # A power of two rescales exactly, and keeps squares near 1e200 or 1e-200 in range.
    _, exponent = np.frexp(np.maximum(np.abs(low), np.abs(high)))
    unit = np.where(np.abs(exponent) > _SAFE_EXPONENT, np.ldexp(1.0, exponent - 1), 1.0)
    if (unit != 1).any():
        columns, low, high = columns / unit[:, None], low / unit, high / unit

    if method == "range":
        offset, divisor = low, high - low
    elif method == "robust":
        lower, offset, upper = quantiles(columns, (0.25, 0.5, 0.75))
        divisor = upper - lower
        # Where the middle half is one value, dividing by 1 would leave the column in its units.
        if (flat := (divisor == 0) & (low < high)).any():
            divisor[flat] = _deviation(columns[flat], _mean(columns[flat]))
    else:
        # The mean of a constant column may round away from it, and scaling would blow that up.
        offset = np.where(low == high, low, _mean(columns)) if center else np.zeros_like(low)
        divisor = _deviation(columns, offset) if method else np.zeros_like(low)
    return np.array([offset * unit * center, np.where(divisor > 0, divisor * unit, 1.0)])


def quantiles(columns: Floats, shares: tuple[float, ...]) -> Floats:
    """R's default quantiles of `columns` (d, n), shaped (shares, d); NaN for an empty column."""
    ordered = np.sort(columns, axis=1)  # vectorised, and so faster than selecting
    last = np.maximum(columns.shape[1] - np.count_nonzero(np.isnan(ordered), axis=1) - 1, 0)
    position = np.outer(shares, last)
    below, above = (
        ordered[np.arange(len(ordered)), rounded(position).astype(np.int64)]
        for rounded in (np.floor, np.ceil)
    )
    share = position - np.floor(position)
    return np.where(below == above, below, (1 - share) * below + share * above)


def _sum_and_count(columns: Floats) -> tuple[Floats, Floats]:
    if columns.shape[1] <= _MOST_ROWS_IN_EXTENDED_PRECISION:
        columns = columns.astype(np.longdouble)
    sums, counts = columns.sum(axis=1), np.full(len(columns), float(columns.shape[1]))
    if np.isnan(sums).any():
        present = ~np.isnan(columns)
        sums, counts = np.where(present, columns, 0).sum(axis=1), present.sum(axis=1)
    return sums, counts


def _mean(columns: Floats) -> Floats:
    sums, counts = _sum_and_count(columns)
    return (sums / np.maximum(counts, 1)).astype(np.float64)


def _deviation(columns: Floats, about: Floats) -> Floats:
    squares = columns - about[:, None]
    sums, counts = _sum_and_count(np.square(squares, out=squares))
    return np.sqrt(sums.astype(np.float64) / np.maximum(counts - 1, 1))


def apply_scaling(points: Floats, offset: Floats, divisor: Floats) -> None:
    """Scale `points` (n, d) in place."""

    def scale_block(start: int, stop: int) -> None:
        block = points[start:stop]
        block -= offset
        block /= divisor

    run_blocks(scale_block, len(points), max(1024, _VALUES_PER_TASK // points.shape[1]))
