"""The metric that a verb was asked for, and what it means for the preparation."""

from dataclasses import replace

import numpy as np

from pdcluster import arguments
from pdcluster.core.distances.metrics import METRICS, SPELLINGS, Metric
from pdcluster.core.statistics.scaling import varies_by_noise
from pdcluster.messages import counted, listed, named
from pdcluster.prepare.encodings import Indicators
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.matrix import Matrix
from pdcluster.prepare.options import (
    Options,
    checked_column_weights,
    missing_policy,
    scaling_method,
)
from pdcluster.prepare.recipe import LARGEST_VALUE

EUCLIDEAN = Metric("euclidean")


def checked_metric(metric: object, p: object = None) -> Metric:
    spelling = arguments.choice("metric", metric, (*METRICS, *SPELLINGS))
    name = SPELLINGS.get(spelling, spelling)
    if p is None:
        return Metric(name)
    if not METRICS[name].takes_power:
        raise ValueError(f"p={p!r} applies to metric='minkowski' only; got metric={metric!r}.")
    power = arguments.real_number("p", p)
    if power <= 0:
        raise ValueError(f"p must be above 0; got {p!r}.")
    return Metric(name, power)


def options_under(metric: Metric, options: Options) -> Options:
    """The options, with `missing` spelt out, or an error for one that the metric cannot follow."""
    definition = metric.definition
    policy = missing_policy(options.get("missing"))
    is_scaled = scaling_method(options.get("scale")) is not None
    if definition.mixed:
        if policy == "median":
            raise ValueError(
                f"missing='median' does not apply to metric={metric.name!r}, which compares two "
                "rows on the columns that both have. Leave missing= out."
            )
        # It divides by the range, which would undo any scaling.
        return {**options, "scale": False, "missing": "drop" if policy == "drop" else "pairwise"}
    if is_scaled and not definition.scalable:
        raise ValueError(
            f"metric={metric.name!r} reads the values as they are, so scale={options['scale']!r} "
            "does not apply. Leave it out."
        )
    if options.get("log") not in (None, False) and definition.column_count is not None:
        raise ValueError(f"metric={metric.name!r} reads degrees, so log= does not apply.")
    if policy == "pairwise" and not definition.allows_pairwise:
        raise ValueError(
            f"metric={metric.name!r} cannot skip missing values. Pass missing='drop' or 'median'."
        )
    return {**options, "missing": policy}


def require_suitable_features(metric: Metric, layout: Layout, policy: str) -> None:
    needed = metric.definition.column_count
    if needed is not None and layout.width != needed:
        raise ValueError(
            f"metric={metric.name!r} takes latitude and longitude in degrees, but the features "
            f"fill {counted(layout.width, 'column')}: {listed(layout.features)}. Name the two in "
            "columns=."
        )
    if policy == "pairwise" and layout.spans_of(Indicators):
        raise ValueError(
            "missing='pairwise' would count every level of a category as a column. For "
            "categories with gaps, use metric='gower'."
        )


def require_suitable_values(metric: Metric, matrix: Matrix) -> None:
    low, high, _ = matrix.extremes
    if (fault := metric.column_faults(low, high)) is not None:
        column, why = fault
        name = matrix.layout.features[matrix.layout.feature_of_column[column]]
        raise ValueError(f"metric={metric.name!r} cannot take column {name!r}, because {why}.")


def with_gaps_of(metric: Metric, matrix: Matrix) -> Metric:
    """Skipping gaps rules out the faster algorithms, so only rows that have gaps pay for it."""
    if metric.pairwise or metric.definition.mixed or not matrix.extremes.has_any_gap:
        return metric
    return replace(metric, pairwise=True)


def with_column_weights(metric: Metric, layout: Layout, column_weights: object) -> Metric:
    weights = {name: w for name, w in checked_column_weights(column_weights).items() if w > 0}
    if not weights:
        return metric
    layout.columns_of(list(weights), "column_weights")
    by_feature = np.array([weights.get(name, 1.0) for name in layout.features])
    return replace(metric, weights=by_feature[layout.feature_of_column])


def fitted_metric(metric: Metric, matrix: Matrix, column_weights: object) -> Metric:
    layout = matrix.layout
    metric = with_column_weights(metric, layout, column_weights)
    if metric.weights is not None:
        is_large = matrix.extremes.magnitudes > LARGEST_VALUE / np.sqrt(metric.weights)
        if too_heavy := layout.features_in(is_large):
            raise ValueError(
                f"With column_weights=, the distances in {named('column', too_heavy)} overflow. "
                "Divide all the weights by a constant."
            )
    if metric.definition.mixed:
        kinds = ["interval" if each is None else each.gower_kind for each in layout.encodings]
        low, high, _ = matrix.extremes
        # Dividing by a range that is only rounding would turn it into a whole column's worth.
        is_noise = varies_by_noise(low, high, matrix.precision)
        ends = np.array([low, np.where(is_noise, low + np.abs(low), high)])
        metric = metric.fitted(ends, [kinds[at] for at in layout.feature_of_column])
    return with_gaps_of(metric, matrix)


def column_weights_of(metric: Metric, layout: Layout) -> dict[object, float]:
    """The argument that would give a fitted metric its weights again."""
    if metric.weights is None:
        return {}
    return {name: float(metric.weights[span.start]) for name, _, span in layout.spans()}
