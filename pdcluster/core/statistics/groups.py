"""Statistics of the rows that share a label."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime.jit import kernel
from pdcluster.core.runtime.threads import run_tasks
from pdcluster.core.scores.agreement import pair_counts
from pdcluster.core.statistics.scaling import quantiles


@kernel
def add_by_group(
    columns: Floats,  # (d, n)
    codes: Ints,  # (n,); rows with -1 are skipped
    sums: Floats,  # (d, groups)
    gaps: Floats,  # (d, groups): counts of NaN
) -> None:
    for row in range(columns.shape[1]):
        code = codes[row]
        if code < 0:
            continue
        for column in range(columns.shape[0]):
            value = columns[column, row]
            if value == value:
                sums[column, code] += value
            else:
                gaps[column, code] += 1


def grouped_rows(codes: Ints, count: int) -> tuple[Ints, Ints]:
    """The rows with codes from 0, sorted stably by code, and the bounds of each code's rows."""
    # NumPy sorts the narrow integer types by radix, in linear time.
    order = np.argsort(codes.astype(np.min_scalar_type(-count - 1)), kind="stable")
    bounds = np.cumsum(np.bincount(codes + 1, minlength=count + 1))
    return order[bounds[0] :], bounds - bounds[0]


def centers_of(points: Floats, codes: Ints, count: int) -> Floats:
    """The mean (count, d) of each group of `points` (n, d)."""
    from scipy.sparse import csc_array

    size = len(codes)
    membership = csc_array((np.ones(size), codes, np.arange(size + 1)), (count, size))
    centers: Floats = np.asarray(membership @ points) / np.bincount(codes, minlength=count)[:, None]
    return centers


def summarise(columns: Floats, codes: Ints, count: int, stat: str) -> Floats:
    """The mean, median, min, max or std (d, count) of each group of `columns` (d, n), sans NaN."""
    order, bounds = grouped_rows(codes, count)
    starts = bounds[:-1]

    def of_column(column: Floats) -> Floats:
        values = column[order]
        if stat == "median":
            groups = np.split(values, starts[1:])
            return np.array([quantiles(group[None], (0.5,)).item() for group in groups])
        if stat in ("min", "max"):
            return (np.fmin if stat == "min" else np.fmax).reduceat(values, starts)
        present = ~np.isnan(values)
        sizes = np.add.reduceat(present, starts, dtype=np.int64)
        means = np.add.reduceat(np.where(present, values, 0), starts) / np.maximum(sizes, 1)
        if stat == "mean":
            return np.where(sizes > 0, means, np.nan)
        deviations = np.abs(np.where(present, values - np.repeat(means, np.diff(bounds)), 0))
        unit = deviations.max() or 1.0  # keeps the squares in range
        squares = np.add.reduceat((deviations / unit) ** 2, starts)
        return np.where(sizes > 1, unit * np.sqrt(squares / np.maximum(sizes - 1, 1)), np.nan)

    return np.array(run_tasks(of_column, list(columns)))


def typical_rows(values: Ints, codes: Ints, count: int, middle: bool) -> Ints:
    """For each group a row with its commonest value (the lowest on ties), or its middle value.

    `values` are ranks; -1 is missing there, in `codes` and in the result.
    """
    typical = np.full(count, -1)
    rows = np.flatnonzero((values >= 0) & (codes >= 0))
    if not len(rows):
        return typical
    width = int(values.max()) + 1
    example_of = np.empty(width, np.int64)
    example_of[values[rows]] = rows
    pairs, counts = pair_counts(codes[rows], values[rows], count, width)
    groups, chosen = np.divmod(pairs, width)
    _, starts = np.unique(groups, return_index=True)
    if middle:
        before = np.cumsum(counts) - counts
        half = (np.add.reduceat(counts, starts) - 1) // 2
        picks = np.searchsorted(before, before[starts] + half, side="right") - 1
    else:
        picks = np.lexsort((-counts, groups))[starts]
    typical[groups[picks]] = example_of[chosen[picks]]
    return typical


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
