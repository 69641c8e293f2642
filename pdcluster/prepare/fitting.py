"""Preparing a frame for the first time, and preparing other rows in the same way."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.metrics import Metric
from pdcluster.frames.per_row import checked_weights
from pdcluster.messages import named, warn
from pdcluster.prepare import measuring
from pdcluster.prepare.columns import identifiers, misread
from pdcluster.prepare.columns.selection import EMPTY, Selection, positions_of, select
from pdcluster.prepare.columns.square import refuse_square_as_data
from pdcluster.prepare.gaps import resolve_fitted_gaps, resolve_undefined
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.lazy.streamed import StreamedMatrix
from pdcluster.prepare.matrix import Matrix
from pdcluster.prepare.options import Options
from pdcluster.prepare.origins import Origin
from pdcluster.prepare.recipe import (
    LargestShare,
    Recipe,
    refuse_large_values,
    require_workable_range,
)
from pdcluster.prepare.steps import STEPS, Step

AnyMatrix = TypeVar("AnyMatrix", bound=Matrix, covariant=True)

# Beyond this share of the variance, the other columns hardly move a single label.
_SWAMPING_SHARE = 0.99


@dataclass(frozen=True, eq=False)
class Prepared(Generic[AnyMatrix]):
    """Rows that are ready for a method."""

    matrix: AnyMatrix
    recipe: Recipe
    metric: Metric
    weights: Floats | None = None  # of the matrix's rows, if those are in memory
    weights_name: Hashable = None  # if the weights are a column of the frame
    is_weighted: bool = False


def prepare(origin: Origin, options: Options, metric: Metric) -> Prepared[Matrix]:
    """Choose the features, fit the recipe and the metric, and warn once of all surprises."""
    options = measuring.options_under(metric, options)
    selection, matrix, notes = read_features(origin, options, metric)
    measuring.require_suitable_features(metric, matrix.layout, options["missing"])
    matrix.remember_with_gaps()
    notes.append(resolve_fitted_gaps(matrix, options["missing"]))
    measuring.require_suitable_values(metric, matrix)
    low, high, _ = matrix.extremes
    matrix.remember()
    steps = fit_steps(matrix, options)
    require_workable_range(matrix, matrix.layout.width)
    metric = measuring.fitted_metric(metric, matrix, options.get("column_weights"))
    resolve_undefined(matrix, metric, options["missing"])
    if not matrix.count:
        raise ValueError(f"No row has a {metric.name} distance. Choose another metric.")
    largest = _largest_share(matrix, metric) if options.get("scale") is None else None
    if largest is not None and largest.share > _SWAMPING_SHARE:
        notes.append(_swamping_note(largest.feature))
    recipe = Recipe(
        matrix.layout, selection.left_out, options["missing"], low, high, steps, largest
    )
    weights = _weights(origin, matrix)
    warn_of(notes)
    return Prepared(matrix, recipe, metric, weights, origin.weights_name, origin.is_weighted)


def prepare_held(origin: Origin, options: Options, metric: Metric) -> Prepared[HeldMatrix]:
    """`prepare`, for an origin that is sure to bring its rows into memory."""
    return prepare(origin, options, metric)  # type: ignore[return-value]


def warn_of(notes: list[str | None]) -> None:
    if any(notes):
        warn(" ".join(filter(None, notes)))


def read_features(
    origin: Origin, options: Options, metric: Metric
) -> tuple[Selection, Matrix, list[str | None]]:
    """The features as they are, and what a warning should say about them."""
    definition, frame = metric.definition, origin.preview
    require_rows(origin.height)
    selection = select(frame, options, origin.roles, definition.mixed, origin.height)
    if not isinstance(options.get("log"), bool):
        positions_of(frame, options.get("log"), "log")  # so that a slip costs no reading

    def read(selection: Selection) -> Matrix:
        if definition.column_count == len(selection.positions) == 2:
            selection = selection.with_latitude_first()
        return origin.read(selection, definition.mixed)

    matrix = read(selection)
    if selection.is_explicit:
        refuse_empty_features(matrix)
        return selection, matrix, []
    if matrix.count == len(matrix.sample()):
        refuse_square_as_data(matrix.sample())
    narrowed = selection.without(_unwanted(selection, matrix))
    if narrowed is not selection and narrowed.positions != selection.positions:
        del matrix  # before the next copy is made
        selection, matrix = narrowed, read(narrowed)
    return selection, matrix, [selection.note(), *_signs_of_misreading(matrix)]


def require_rows(height: int) -> None:
    if not height:
        raise ValueError("The frame has no rows. Check the step that made or filtered it.")


def refuse_empty_features(matrix: Matrix) -> None:
    if not matrix.extremes.has_any_gap:
        return
    if empty := matrix.layout.features_in(np.isnan(matrix.extremes.low)):
        raise ValueError(
            f"Every value is missing in {named('column', empty)}. Take what is empty out of "
            "columns=."
        )


def _unwanted(selection: Selection, matrix: Matrix) -> dict[int, str]:
    """The features that turn out to be empty, or to count the rows."""
    layout, (low, high, _) = matrix.layout, matrix.extremes
    reasons = {}
    if matrix.extremes.has_any_gap:
        reasons = dict.fromkeys(layout.features_in(np.isnan(low)), EMPTY)
    for column in identifiers.counters(matrix.count, matrix.sample(), low, high):
        feature = layout.feature_of_column[column]
        name = layout.features[feature]
        if layout.encodings[feature] is None and not identifiers.is_ranking(name):
            reasons[name] = identifiers.ROW_COUNTER
    if not reasons:
        return {}
    positions = selection.frame.positions(list(reasons), "The features are")
    return dict(zip(positions, reasons.values(), strict=True))


def _signs_of_misreading(matrix: Matrix) -> list[str]:
    (low, high, _), features, notes = matrix.extremes, matrix.layout.features, []
    last, label_of_last = matrix.last_row()

    def sums() -> Floats:
        return matrix.means() * (matrix.count - matrix.gap_counts())

    if misread.ends_in_totals(matrix.count, last, high, sums):
        notes.append(
            f"The last row, {label_of_last()!r}, is the sum of the others, as a spreadsheet's "
            "total is. Drop it with .head(-1), or name the features in columns= to keep it."
        )
    if misread.is_headerless(features, low, high):
        notes.append(
            f"The names of {named('column', features)} look like a first row of data. If the file "
            "has no header, read it with header=None (has_header=False in polars)."
        )
    return notes


def fit_steps(matrix: Matrix, options: Options) -> tuple[Step, ...]:
    """Fit each step that the options ask for, and apply it to the matrix."""
    steps = []
    for kind in STEPS:
        step = kind.fit(matrix, options)
        if step is not None:
            matrix.apply(step.apply)
            steps.append(step)
    return tuple(steps)


def _can_be_swamped(layout: Layout, metric: Metric) -> bool:
    definition = metric.definition
    return definition.scalable and not definition.on_sphere and len(layout.features) > 1


def _largest_share(matrix: Matrix, metric: Metric) -> LargestShare | None:
    layout = matrix.layout
    if not _can_be_swamped(layout, metric):
        return None
    variances = matrix.variances()
    if metric.weights is not None:
        variances = variances * metric.weights
    # Scaling would not help a column that is alone in varying.
    if np.count_nonzero(variances) < 2:
        return None
    column = variances.argmax()
    feature = layout.features[layout.feature_of_column[column]]
    return LargestShare(feature, float(variances[column] / np.add.reduce(variances)))


def swamping_notes(groups: Matrix, layout: Layout, metric: Metric) -> list[str]:
    """What `prepare` would say of groups that stand side by side, each with that `layout`."""
    if not _can_be_swamped(layout, metric):
        return []
    variances = groups.variances().reshape(-1, layout.width)
    if metric.weights is not None:
        variances = variances * metric.weights
    variances = variances[np.count_nonzero(variances, axis=1) > 1]
    swamps = variances > _SWAMPING_SHARE * variances.sum(axis=1, keepdims=True)
    return list(map(_swamping_note, layout.features_in(swamps.any(axis=0))))


def _swamping_note(feature: Hashable) -> str:
    return (
        f"Column {feature!r} holds over {_SWAMPING_SHARE:.0%} of the variance, so the others "
        "hardly count. Pass scale=True to standardise the columns, or scale=False to keep their "
        "units."
    )


def _weights(origin: Origin, matrix: Matrix) -> Floats | None:
    if isinstance(matrix, StreamedMatrix):
        matrix.check_weights()
    elif isinstance(matrix, HeldMatrix) and origin.weights is not None:
        return checked_weights(origin.weights, matrix.rows)
    return None


def finish(recipe: Recipe, metric: Metric, matrix: HeldMatrix, policy: str) -> Metric:
    """Take rows from `Recipe.read` through the fitted steps. It returns the metric for them."""
    measuring.require_suitable_values(metric, matrix)
    recipe.apply_to(matrix)
    refuse_large_values(matrix.layout, matrix.extremes)
    metric = measuring.with_gaps_of(metric, matrix)
    resolve_undefined(matrix, metric, policy)
    return metric
