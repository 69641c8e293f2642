"""Rows made ready for the kernels under a metric."""

import math
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, aligned
from pdcluster.core.distances import rules, sphere
from pdcluster.core.distances.formulas import (
    BRAY_CURTIS,
    CANBERRA,
    EUCLIDEAN,
    GOWER,
    GREAT_CIRCLE,
    HALF_SQUARES,
    JACCARD,
    MANHATTAN,
    MAXIMUM,
    MINKOWSKI,
    PLAIN,
    SUMS_OF_SQUARES,
)
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.errors import RowError
from pdcluster.core.runtime.simd import LANES

# The formula of a space whose rule handles gaps, so that nothing takes it for a plain one.
_WITH_GAPS = -1
_NO_PANELS = np.empty((0, 0, LANES))
_MINKOWSKI_SHORTCUTS = {1.0: MANHATTAN, 2.0: EUCLIDEAN, np.inf: MAXIMUM}
# A factor of 2**500 leaves room for values up to 1e150 within float64's 2**1024.
_MOST_OCTAVES = 500


class Space(NamedTuple):
    """What the kernels read. A `None` keeps its arithmetic out of the compiled code."""

    points: Floats  # (n, d)
    panels: Floats  # (⌈n / LANES⌉, d, LANES): row i is panels[i // LANES, :, i % LANES]
    formula: int
    exponent: float | None  # Minkowski's, on rows without gaps
    rule: rules.Rule | None  # any other formula that is not plain


def space_for(points: Floats, metric: Metric) -> Space:
    """Transform the rows as the metric asks, and lay them out for vector loads."""
    return space_between(points, points, metric)


def space_between(points: Floats, others: Floats, metric: Metric) -> Space:
    """As `space_for`, but the panels hold `others`."""
    space, others = space_and_others(points, others, metric)
    return Space(space.points, to_panels(others), space.formula, space.exponent, space.rule)


def space_and_others(points: Floats, others: Floats, metric: Metric) -> tuple[Space, Floats]:
    """A space without panels, and the transformed `others`, for the caller to lay out."""
    width = points.shape[1]
    row_sets = [points] if others is points else [points, others]
    if metric.definition.mixed and metric.ranges is None:
        metric = metric.fitted(np.concatenate(row_sets), metric.kinds or ("interval",) * width)
    has_gaps = any(metric.finds_gaps(rows) for rows in row_sets)
    formula = formula_of(metric)
    if formula == MINKOWSKI:
        _require_finite_powers(metric, width)
    prepared = [_transformed(rows, metric, has_gaps) for rows in row_sets]
    rule = _rule_for(metric, width, has_gaps)
    if rule is not None and formula in (*PLAIN, MINKOWSKI):
        formula = _WITH_GAPS
    exponent = float(metric.p) if formula == MINKOWSKI else None
    return Space(prepared[0], _NO_PANELS, formula, exponent, rule), prepared[-1]


def suits_kd_tree(space: Space) -> bool:
    """Whether the gaps to a box bound the distance to every row in it."""
    return space.formula in PLAIN


def skips_columns(space: Space) -> bool:
    """Whether a pair counts only some columns, so that even equal rows may have no distance."""
    if isinstance(space.rule, rules.Canberra | rules.Overlap):
        return space.rule.has_gaps
    return space.formula in (GOWER, _WITH_GAPS)


def prepared_bytes(points: Floats, metric: Metric) -> int:
    """What `space_for` allocates: the panels, and the rows again if the metric transforms them."""
    transformed = transformed_bytes(points, metric)
    return transformed + max(transformed, 8 * points.size)


def transformed_bytes(points: Floats, metric: Metric) -> int:
    """The size of the rows as the formula reads them, or 0 if it reads them as they are."""
    definition = metric.definition
    if definition.on_sphere:
        return 8 * len(points) * (definition.sphere_columns or int(points.shape[1]))
    is_changed = definition.formula in (GOWER, JACCARD) or metric.weights is not None
    return 8 * points.size if is_changed or points.dtype != np.float64 else 0


def to_panels(points: Floats) -> Floats:
    """Transpose each run of `LANES` rows; zeros fill the last."""
    count, width = points.shape
    whole, left = divmod(count, LANES)
    panels = aligned((whole + (left > 0), width, LANES), 0.0)
    by_row = panels.transpose(0, 2, 1)
    by_row[:whole] = points[: count - left].reshape(whole, LANES, width)
    by_row[whole:, :left] = points[count - left :]
    return panels


def nothing_in_common(row: int, other: int, space: Space) -> RowError:
    """The error for a pair whose distance came out as NaN."""
    name, reason = "distance", "in every column one of them is missing"
    fix = "Fill in the missing values, or drop one of the rows."
    if isinstance(space.rule, rules.Gower):
        name, reason = "Gower distance", f"{reason}, or both are False"
        fix = (
            "Fill in the missing values, drop one of the rows, or make the boolean columns "
            "categorical so that two False values count as agreeing."
        )
    elif isinstance(space.rule, rules.AngleWithGaps):
        flaw = "does not vary" if space.rule.centers_rows else "is all zero"
        reason = f"they have no column in common, or one of them {flaw} in the columns they share"
    template = f"The {name} between rows {{}} and {{}} is undefined: {reason}. {fix}"
    return RowError(template, min(row, other), max(row, other))


def formula_of(metric: Metric) -> int:
    """The quickest formula that gives the metric's distances between rows without gaps."""
    formula = metric.definition.formula
    return _MINKOWSKI_SHORTCUTS.get(metric.p, formula) if formula == MINKOWSKI else formula


def _require_finite_powers(metric: Metric, width: int) -> None:
    """A distance can be as much as the widest gap times (d × weight) ** (1 / p)."""
    octaves = math.log2(width)
    if metric.weights is not None:
        octaves += np.abs(np.log2(metric.weights)).max()
    if octaves > _MOST_OCTAVES * metric.p:
        raise ValueError(f"The distances overflow with p={metric.p:g}. Choose a larger p.")


def _transformed(points: Floats, metric: Metric, has_gaps: bool) -> Floats:
    """The rows as the formula reads them, with the weights inside wherever they can be."""
    formula = formula_of(metric)
    points = np.ascontiguousarray(points, np.float64)
    if formula == HALF_SQUARES and has_gaps:
        metric.require_defined(points)
        return sphere.near_one(points)
    if formula in (*SUMS_OF_SQUARES, GREAT_CIRCLE):
        return metric.embed(points)
    if formula == GOWER:
        return _in_fitted_ranges(points, metric)
    if formula == JACCARD:
        points = np.sign(points)
        np.abs(points, out=points)
    if metric.weights is None or formula == CANBERRA:
        return points
    root = 1 / metric.p if formula == MINKOWSKI else 1.0
    # Python's power, since the last bit of NumPy's depends on the processor.
    factors: Floats = np.array([weight**root for weight in metric.weights.tolist()])
    return points * factors


def _in_fitted_ranges(points: Floats, metric: Metric) -> Floats:
    """Gower's columns, in which a difference of 1 or more is a full one."""
    assert metric.low is not None
    assert metric.ranges is not None
    is_interval = _is_kind(metric, "interval")
    has_range = is_interval & (metric.ranges > 0)
    scaled = points - np.where(is_interval, metric.low, 0.0)
    scaled /= np.where(has_range, metric.ranges, 1.0)
    # Any step away from a column that was constant in the fit is beyond its range.
    for column in (is_interval & ~has_range).nonzero()[0]:
        scaled[:, column] = np.sign(scaled[:, column])
    if "nominal" in metric.kinds:
        # An infinity differs in full from every code, and from another infinity too.
        scaled[(scaled == -1) & _is_kind(metric, "nominal")] = np.inf
    return scaled


def _is_kind(metric: Metric, kind: str) -> Bools:
    return np.array([each == kind for each in metric.kinds])


def _rule_for(metric: Metric, width: int, has_gaps: bool) -> rules.Rule | None:
    formula = formula_of(metric)
    if formula in (*PLAIN, MINKOWSKI) and not has_gaps:
        return None
    weights = np.ones(width) if metric.weights is None else np.array(metric.weights, np.float64)
    # Summed in column order as the kernels do, so that a pair without gaps has exactly all of it.
    total_weight = float(weights.cumsum()[-1])
    if formula == GOWER:
        return rules.Gower(weights, np.where(_is_kind(metric, "asymmetric"), 0.0, -np.inf))
    if formula == CANBERRA:
        return rules.Canberra(weights, total_weight, has_gaps)
    if formula in (BRAY_CURTIS, JACCARD):
        return rules.Overlap(formula == JACCARD, has_gaps)
    if formula == GREAT_CIRCLE:
        return rules.GreatCircle(sphere.EARTH_RADIUS)
    if formula == HALF_SQUARES:
        return rules.AngleWithGaps(weights / total_weight, metric.definition.centers_rows)
    if formula == MINKOWSKI:
        return rules.MinkowskiWithGaps(weights, total_weight, float(metric.p))
    return rules.PlainWithGaps(weights, total_weight, formula)
