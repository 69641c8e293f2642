"""What several pictures ask of a fit."""

from collections.abc import Hashable
from dataclasses import replace

from pdcluster.core.distances.metrics import Metric
from pdcluster.frames.base import Frame
from pdcluster.prepare.columns.selection import ROW_NAMES
from pdcluster.prepare.fitting import Prepared, finish
from pdcluster.prepare.held import HeldMatrix
from pdcluster.verbs.reading.labelled import GivenLabels


def has_shape_metric(metric: Metric) -> bool:
    """Whether it ignores each row's level and scale."""
    return metric.name in ("correlation", "spearman")


def fitted_row_names(frame: Frame, given: GivenLabels) -> Hashable:
    """The column that was the fit's `row_names`, if the frame has it."""
    left_out = {} if given.fitted is None else given.fitted.recipe.left_out
    return next(
        (name for name, why in left_out.items() if why == ROW_NAMES and name in frame), None
    )


def with_unlabelled(
    frame: Frame, prepared: Prepared[HeldMatrix], row_names: Hashable = None
) -> Prepared[HeldMatrix]:
    """Rows without a label are drawn too, as far as they can be measured."""
    if prepared.matrix.count == frame.height:
        return prepared
    recipe = prepared.recipe
    policy = "drop" if recipe.missing == "raise" else recipe.missing
    matrix = recipe.read(frame, policy, None if row_names is None else frame.names.index(row_names))
    return replace(prepared, matrix=matrix, metric=finish(recipe, prepared.metric, matrix, "drop"))
