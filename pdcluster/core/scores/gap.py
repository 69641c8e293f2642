"""The gap statistic: Tibshirani, Walther and Hastie (2001)."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pdcluster.core.arrays import Bools, Floats
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.rowsets import PointSet
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.threads import run_large_tasks

Noise = Callable[[np.random.Generator], Floats]

RULES = ("auto", "globalSEmax", "firstSEmax", "Tibs2001SEmax", "firstmax", "globalmax")
# The highest of many gaps often lies one or two errors above the first by chance.
_ERRORS_ABOVE_ONE_CLUSTER = 3.0


def gap_statistic(
    rows: PointSet,
    within: Callable[[PointSet, int], Floats],
    *,
    references: int,
    is_turned: bool,
    seed: int,
    method_bytes: int = 0,
    least_rows_for_threads: int = 0,
) -> tuple[Floats, Floats, Floats]:
    """For each k: the log within sum of squares, its mean on uniform data, and that mean's error.

    `within(rows, seed)` clusters rows for each k, in `method_bytes`. The uniform data fill the box
    of the columns, or if it `is_turned` that of the principal axes.
    """
    count, width = rows.points.shape
    rows_bytes = 8 * rows.points.size
    bytes_each = 2 * rows_bytes + method_bytes
    memory.require(
        # Finding the axes holds the centred rows, their left singular vectors and their scores.
        max(bytes_each, 3 * rows_bytes if is_turned else 0),
        f"The gap statistic of {count:,} rows of {width:,} columns",
        "Use a sample of the rows.",
    )
    memory.set_aside(2 * rows_bytes)  # so that the fit on the data is refused if a reference's is
    rows = replace(rows, points=rows.points.astype(np.float64, copy=False))
    if rows.has_means and not rows.metric.definition.on_sphere:
        # Column weights stretch the rows, and so must come before the principal axes.
        rows = PointSet(rows.metric.embed(rows.points), Metric(rows.metric.name), rows.weights)
    noise = _turned_noise(rows) if is_turned else _upright_noise(rows)

    def log_curve(sample: PointSet, seed: int) -> Floats:
        totals = within(sample, seed)
        progress.advance()
        with np.errstate(divide="ignore"):  # as many clusters as distinct rows leave nothing
            return np.log(totals)

    def reference_curve(number: int) -> Floats:
        rng = np.random.default_rng([seed, number])
        return log_curve(replace(rows, points=noise(rng)), int(rng.integers(2**63)))

    with Progress("gap", references + 1, "data set") as progress:
        observed = log_curve(rows, seed)
        if count < least_rows_for_threads:
            curves = np.array([reference_curve(number) for number in range(references)])
        else:
            curves = np.array(run_large_tasks(reference_curve, range(references), bytes_each))
    return observed, curves.mean(axis=0), curves.std(axis=0, ddof=1) * np.sqrt(1 + 1 / references)


def _upright_noise(rows: PointSet) -> Noise:
    """Amounts are uniform over their range and keep their gaps; categories are shuffled."""
    points = rows.points
    low = np.fmin.reduce(points)
    sides = np.fmax.reduce(points) - low
    categories = [column for column, kind in enumerate(rows.metric.kinds) if kind != "interval"]
    is_gap = np.isnan(points)

    def draw(rng: np.random.Generator) -> Floats:
        sample: Floats = rng.random(points.shape) * sides + low
        sample[is_gap] = np.nan
        for column in categories:
            has_value = ~is_gap[:, column]
            sample[has_value, column] = rng.permutation(points[has_value, column])
        return sample

    return draw


def _turned_noise(rows: PointSet) -> Noise:
    mean = np.average(rows.points, axis=0, weights=rows.weights)
    centered = rows.points - mean
    weighted = centered if rows.weights is None else centered * np.sqrt(rows.weights)[:, None]
    axes = np.linalg.svd(weighted, full_matrices=False).Vh
    scores = centered @ axes.T
    low, sides = scores.min(axis=0), np.ptp(scores, axis=0)
    # Euclidean distances do not depend on where the box lies or how it is turned.
    is_euclidean = rows.has_means and not rows.metric.definition.on_sphere

    def draw(rng: np.random.Generator) -> Floats:
        sample: Floats = rng.random((len(rows), len(sides))) * sides
        return sample if is_euclidean else (sample + low) @ axes + mean

    return draw


def chosen_k(ks: Sequence[int], gaps: Floats, errors: Floats, rule: str) -> int | None:
    """None where the rule runs into the end of `ks`, since the gap may go on rising."""
    last = len(ks) - 1
    if rule == "auto":
        highest = int(gaps.argmax())
        error = np.hypot(errors[0], errors[highest])
        if ks[0] == 1 and last and gaps[highest] - gaps[0] <= _ERRORS_ABOVE_ONE_CLUSTER * error:
            return 1
        position = max_se(gaps, errors, "globalSEmax")
        # One last step that is smaller than its error does not show that the rise is over.
        if highest == last and position == last - 1:
            return None
    else:
        position = max_se(gaps, errors, rule)
    return None if position == last else ks[position]


def max_se(gaps: Floats, errors: Floats, rule: str) -> int:
    """The position that R's `maxSE` chooses."""
    if rule == "Tibs2001SEmax":
        return _first_or_end(gaps[:-1] >= gaps[1:] - errors[1:])
    is_global = rule.startswith("global")
    peak = int(gaps.argmax()) if is_global else _first_or_end(gaps[:-1] >= gaps[1:])
    return _first_or_end(gaps[:peak] >= gaps[peak] - errors[peak]) if "SE" in rule else peak


def _first_or_end(holds: Bools) -> int:
    return int(np.append(holds, True).argmax())
