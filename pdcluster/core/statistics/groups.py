"""Statistics of the rows that share a label."""

from typing import Any

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.jit import light_kernel
from pdcluster.core.runtime.threads import run_blocks, run_large_tasks
from pdcluster.core.scores.agreement import pair_counts
from pdcluster.core.statistics.scaling import quantiles

_VALUES_PER_BLOCK = 1 << 16  # its few temporary copies stay in a core's cache
_ROWS_PER_GROUP_IN_A_BLOCK = 16
# One sum would wait for its last addition, and thousands would not stay in the cache.
_COLUMNS_AT_ONCE = 6

# The arrays as long as a column that each statistic of it takes at once.
_TEMPORARIES = {"min": 1, "max": 1, "median": 3, "sum": 4, "mean": 4, "std": 6}


@light_kernel
def add_by_group(
    columns: Floats,  # (d, n)
    codes: Ints,  # (n,); rows with -1 are skipped
    sums: Floats,  # (d, groups)
    gaps: Floats,  # (d, groups): counts of NaN
) -> None:
    for first in range(0, len(columns), _COLUMNS_AT_ONCE):
        tile = slice(first, first + _COLUMNS_AT_ONCE)
        values, own_sums, own_gaps = columns[tile], sums[tile], gaps[tile]
        for row in range(columns.shape[1]):
            code = codes[row]
            if code < 0:
                continue
            for column in range(_COLUMNS_AT_ONCE):  # a fixed count, which the compiler unrolls
                if column < len(values):
                    value = values[column, row]
                    if value == value:
                        own_sums[column, code] += value
                    else:
                        own_gaps[column, code] += 1


def grouped_rows(codes: Ints, count: int) -> tuple[Ints, Ints]:
    """The rows with codes from 0, sorted stably by code, and the bounds of each code's rows."""
    # NumPy sorts the narrow integer types by radix, in linear time.
    order = np.argsort(codes.astype(np.min_scalar_type(-count - 1)), kind="stable")
    bounds = np.cumsum(np.bincount(codes + 1, minlength=count + 1))
    return order[bounds[0] :], bounds - bounds[0]


def centers_of(points: Floats, codes: Ints, count: int, weights: Floats | None = None) -> Floats:
    """The mean (count, d) of each group of `points` (n, d). NaN is skipped."""
    width = points.shape[1]
    # Measured from a row, so that a large offset costs the means no digits.
    origin = np.where(np.isnan(points[0]), 0.0, points[0]).astype(np.float64)
    columns = np.arange(width)

    def sum_block(start: int, stop: int) -> Floats:
        values, own_codes = points[start:stop] - origin, codes[start:stop]
        own_weights = None if weights is None else weights[start:stop]
        cells = (own_codes[:, None] * width + columns).ravel()
        totals = np.empty((2, count, width))
        totals[1] = np.bincount(own_codes, own_weights, count)[:, None]
        is_gap = np.isnan(values)
        if np.count_nonzero(is_gap):
            values[is_gap] = 0
            present = ~is_gap if own_weights is None else ~is_gap * own_weights[:, None]
            totals[1].flat = np.bincount(cells, present.ravel(), count * width)
        if own_weights is not None:
            values *= own_weights[:, None]
        totals[0] = np.bincount(cells, values.ravel(), count * width).reshape(count, width)
        return totals

    # Each block returns a sum for every group, which must stay small beside the block itself.
    block_size = _VALUES_PER_BLOCK // width + _ROWS_PER_GROUP_IN_A_BLOCK * count
    first, *others = run_blocks(sum_block, len(codes), block_size)
    sums, masses = sum(others, first)
    centers: Floats = origin + sums / np.where(masses > 0, masses, np.nan)
    return centers


@memory.accounted
def summarise(
    columns: Floats, codes: Ints, count: int, stat: str, weights: Floats | None = None
) -> Floats:
    """The sum, mean, median, min, max or std (d, count) of each group of `columns` (d, n).

    NaN is skipped. Whole `weights` count rows; any others are shares, whose unit does not matter.
    """
    bytes_each = 8 * len(codes) * _TEMPORARIES[stat]
    if stat == "median" and weights is not None:
        bytes_each *= 2
    memory.reserve(16 * len(codes), "Summarising", len(codes))  # their order and their weights
    memory.expect(bytes_each, "Summarising", len(codes))
    order, bounds = grouped_rows(codes, count)
    starts = bounds[:-1]
    row_weights = np.ones(len(order)) if weights is None else weights[order]
    are_counts = (row_weights == np.floor(row_weights)).all()

    def of_column(column: Floats) -> Floats:
        values = column[order]
        if weights is not None:
            values[row_weights == 0] = np.nan
        if stat == "median":
            groups = zip(
                np.split(values, starts[1:]), np.split(row_weights, starts[1:]), strict=True
            )
            return np.array(
                [_median(group, None if weights is None else own) for group, own in groups]
            )
        if stat in ("min", "max"):
            return (np.fmin if stat == "min" else np.fmax).reduceat(values, starts)
        is_gap = np.isnan(values)
        values[is_gap] = 0
        own = np.where(is_gap, 0, row_weights)
        sums: Floats = np.add.reduceat(values * own, starts)
        if stat == "sum":
            return sums
        masses = np.add.reduceat(own, starts)
        masses[masses == 0] = np.nan
        means: Floats = sums / masses
        if stat == "mean":
            return means
        deviations = np.abs(np.where(is_gap, 0, values - np.repeat(means, np.diff(bounds))))
        unit = deviations.max() or 1.0  # keeps the squares in range
        squares = np.add.reduceat(own * (deviations / unit) ** 2, starts)
        one_row = 1 if are_counts else np.add.reduceat(own * own, starts) / masses
        has_spread = np.add.reduceat(~is_gap, starts, dtype=np.int64) > 1
        freedom = np.where(masses > 1 if are_counts else has_spread, masses - one_row, np.nan)
        spreads: Floats = unit * np.sqrt(squares / freedom)
        return spreads

    return np.array(run_large_tasks(of_column, list(columns), bytes_each))


def _median(values: Floats, weights: Floats | None) -> float:
    if weights is None:
        return float(quantiles(values[None], (0.5,)).item())
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return np.nan
    reached = np.cumsum(weights[order])
    # Where the weight splits evenly, the median lies between two values, as that of repeated rows.
    lower, upper = (reached.searchsorted(reached[-1] / 2, side) for side in ("left", "right"))
    return float(values[order[lower]] / 2 + values[order[upper]] / 2)


def typical_rows(
    values: Ints, codes: Ints, count: int, middle: bool, weights: Floats | None = None
) -> Ints:
    """For each group a row with its commonest value (the lowest on ties), or its middle value.

    `values` are ranks; -1 is missing there, in `codes` and in the result.
    """
    typical = np.full(count, -1)
    is_usable = (values >= 0) & (codes >= 0)
    rows = np.flatnonzero(is_usable if weights is None else is_usable & (weights > 0))
    if not len(rows):
        return typical
    width = int(values.max()) + 1
    example_of = np.empty(width, np.int64)
    example_of[values[rows]] = rows
    pairs, sizes = pair_counts(codes[rows], values[rows], count, width)
    masses: Any = sizes
    if weights is not None:
        masses = np.bincount(pairs.searchsorted(codes[rows] * width + values[rows]), weights[rows])
    groups, chosen = np.divmod(pairs, width)
    _, starts = np.unique(groups, return_index=True)
    if middle:
        reached = np.cumsum(masses)
        before = reached[starts] - masses[starts]
        picks = reached.searchsorted(before + np.add.reduceat(masses, starts) / 2)
    else:
        picks = np.lexsort((-masses, groups))[starts]
    typical[groups[picks]] = example_of[chosen[picks]]
    return typical


def shares_like(values: Ints, typical: Ints, codes: Ints, weights: Floats | None = None) -> Floats:
    """Of each group's rows that have a value, the share that have that of its `typical` row."""
    rows = np.flatnonzero((values >= 0) & (codes >= 0))
    own_codes, own_weights = codes[rows], np.ones(len(rows)) if weights is None else weights[rows]
    is_like = values[rows] == values[typical][own_codes]
    hits, masses = (
        np.bincount(own_codes, each, len(typical)) for each in (own_weights * is_like, own_weights)
    )
    return hits / np.where(masses > 0, masses, np.nan)


def nearest_in_each(distances: Floats, codes: Ints, count: int, most: int) -> Ints:
    """The `most` rows of each group with the least distance, by group and then by distance."""
    order, bounds = grouped_rows(codes, count)
    nearest = []
    for rows in np.split(order, bounds[1:-1]):
        own = distances[rows]
        if len(rows) > most:
            rows = rows[own <= np.partition(own, most - 1)[most - 1]]
        nearest.append(rows[np.argsort(distances[rows], kind="stable")[:most]])
    return np.concatenate(nearest)


def sample_each(codes: Ints, count: int, size: int, rng: np.random.Generator) -> Ints:
    """About `size` rows, ascending: two from each group that has two, the rest in proportion."""
    order, bounds = grouped_rows(codes, count)
    sizes = np.diff(bounds)
    quotas = np.minimum(sizes, 2)
    spare = np.cumsum(sizes - quotas)
    # Rounding the running total shares out exactly the rows that remain.
    quotas += np.diff(spare * max(size - quotas.sum(), 0) // max(spare[-1], 1), prepend=0)
    groups = zip(np.split(order, bounds[1:-1]), quotas, strict=True)
    drawn = [rng.choice(rows, quota, replace=False) for rows, quota in groups]
    return np.sort(np.concatenate(drawn))
