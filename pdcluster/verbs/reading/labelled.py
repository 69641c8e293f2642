"""Reading a frame together with a labelling of its rows, as the labels' own fit read it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.rowsets import RowSet
from pdcluster.core.runtime import memory
from pdcluster.core.scores.units import fits_standardised_better
from pdcluster.frames.base import Frame
from pdcluster.frames.libraries import wrap, wrap_column
from pdcluster.frames.per_row import (
    Column,
    Labelling,
    Roles,
    checked_weights,
    column_for,
    labels_in,
    matched,
    weights_in,
)
from pdcluster.frames.rows import Rows
from pdcluster.messages import ALL_NOISE
from pdcluster.prepare import measuring
from pdcluster.prepare.columns.selection import positions_of
from pdcluster.prepare.fitting import Prepared, prepare_held
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.options import Options
from pdcluster.prepare.origins import EagerOrigin
from pdcluster.results.distances import Distances
from pdcluster.results.fit import FittedRows, rows_of
from pdcluster.results.labels import fit_of
from pdcluster.results.recognising import (
    check_same_order,
    check_weights_order,
    has_fitted_weights,
    has_rows_as_fitted,
    recognised_rows,
)
from pdcluster.verbs.reading.inputs import from_distances, metric_or_default, with_weights

_BYTES_PER_LABEL_BEING_READ = 32  # its value, a code before and after sorting, and its place


class GivenLabels(NamedTuple):
    """A verb's argument `labels`, matched to the rows of its frame."""

    labelling: Labelling
    roles: Roles
    fitted: FittedRows | None  # if the labels carry a fit on a frame
    order: Ints | None  # the labels' own row for each of the frame's, if they differ
    is_medoid: Bools | None = None  # for each of the frame's rows, if the fit has medoids

    def medoids_among(self, rows: Rows, labelling: Labelling) -> Ints | None:
        """The position in `rows` of each cluster's medoid; None unless all are there."""
        if self.is_medoid is None:
            return None
        medoids = np.flatnonzero(rows.select(self.is_medoid))
        if len(medoids) < len(labelling.naming):
            return None
        return medoids[labelling.codes[medoids].argsort()]

    def recognised_in(
        self, frame: Frame, names_position: int | None = None, keeps_unlabelled: bool = False
    ) -> Prepared[HeldMatrix] | None:
        """The fitted rows, prepared as they were; None if the frame has other values or lacks a
        feature. It raises if they are there in another order than the labels."""
        if self.fitted is None or not frame.has_all(self.fitted.recipe.features):
            return None
        has_label = self.labelling.codes >= 0
        return recognised_rows(
            self.fitted, frame, has_label, self.order, names_position, keeps_unlabelled
        )

    def check_order(self, frame: Frame) -> None:
        """Raise as `recognised_in` does, for a caller that does not need the rows."""
        if self.fitted is None or not frame.has_all(self.fitted.recipe.features):
            return
        if self.order is not None or not has_rows_as_fitted(self.fitted, frame):
            self.recognised_in(frame)


def given_labels(frame: Frame, labels: Any, argument: str = "labels") -> GivenLabels:
    if labels is None:
        if not (positions := frame.cluster_columns()):
            raise KeyError(
                "No labels were given, and the frame has no column 'cluster'. Pass labels=, or add "
                "them first, as with frame.assign(cluster=fit)."
            )
        labels = frame.names[positions[0]]
    return _read_labels(labels, column_for(frame, argument, labels), argument)


def labelling_in(labels: Any, column: Column, argument: str) -> Labelling:
    """`column` holds the `labels`."""
    height = column.source.height
    memory.expect(_BYTES_PER_LABEL_BEING_READ * height, "Reading the labels of", height)
    if (fit := fit_of(labels)) is None:
        labelling = labels_in(column, argument)
    elif len(fit.naming):
        labelling = Labelling(column.aligned(fit.codes.astype(np.int64)), fit.naming)
    else:
        raise ValueError(f"The fit in {argument}= has no cluster. {ALL_NOISE}")
    memory.hold(labelling.codes)
    return labelling


def _read_labels(labels: Any, column: Column, argument: str) -> GivenLabels:
    labelling = labelling_in(labels, column, argument)
    if column.source.height and not len(labelling.naming):
        raise ValueError(f"Every one of the {argument} is missing.")
    if (fit := fit_of(labels)) is None:
        return GivenLabels(labelling, column.roles, None, column.order)
    is_medoid = None
    if fit.medoids is not None:
        is_medoid = column.aligned(np.isin(np.arange(len(fit.codes)), fit.medoids.positions))
    return GivenLabels(labelling, column.roles, fit.fitted, column.order, is_medoid)


def given_weights(frame: Frame, given: GivenLabels, weights: Any) -> tuple[Floats | None, Roles]:
    """The weight of each of the frame's rows: the call's, or else the fit's. False means none."""
    fitted, has_label = given.fitted, given.labelling.codes >= 0
    if weights is False or (weights is None and (fitted is None or not fitted.is_weighted)):
        return None, {}
    memory.set_aside(16 * frame.height)  # those of all rows, and of the rows that count
    if weights is not None:
        column = column_for(frame, "weights", weights)
        values = weights_in(column)
        if fitted is not None:
            check_weights_order(fitted, values, has_label, given.order)
        return values, column.roles
    assert fitted is not None
    if fitted.weights_column is not None and fitted.weights_column in frame:
        column = column_for(frame, "weights", fitted.weights_column)
        if has_fitted_weights(fitted, values := weights_in(column), has_label, given.order):
            return values, column.roles
    given.check_order(frame)  # rows that slipped are the likelier cause
    raise ValueError(
        "These labels were fitted with weights, which are not a column of this frame. Pass them "
        "as weights=, or weights=False to count every row once."
    )


class Labelled(NamedTuple):
    rows: Rows  # those that have a label and can be measured
    rowset: RowSet
    labelling: Labelling  # of those rows
    prepared: Prepared[HeldMatrix] | None  # None for distances
    whole: Labelling  # of every row of the frame
    medoids: Ints | None  # each cluster's, among `rows`, if the labels' fit has them


def read_labelled(
    frame: Any, labels: Any, options: Options, metric: object, p: object, weights: Any
) -> Labelled:
    if isinstance(frame, Distances):
        others: dict[str, Any] = {"metric": metric, "p": p, **options}
        return _labelled(*_on_distances(frame, labels, weights, **others), None)
    table = wrap(frame)
    given = given_labels(table, labels)
    all_weights, weight_roles = given_weights(table, given, weights)
    asked = {name: value for name, value in options.items() if value is not None}
    measure = None if metric is None and p is None else metric_or_default(metric, p)
    origin = EagerOrigin(table, roles=given.roles | weight_roles, keep=given.labelling.codes >= 0)
    if given.fitted is None:
        prepared = _for_plain_labels(origin, given.labelling, asked, measure or measuring.EUCLIDEAN)
    else:
        prepared = _for_fit(origin, given, given.fitted, asked, measure)
    rows = prepared.matrix.rows
    if all_weights is not None:
        prepared = replace(prepared, weights=checked_weights(all_weights, rows))
    return _labelled(rows, rows_of(prepared), given, prepared)


def _labelled(
    rows: Rows, rowset: RowSet, given: GivenLabels, prepared: Prepared[HeldMatrix] | None
) -> Labelled:
    labelling = given.labelling.of_rows(rows)
    medoids = given.medoids_among(rows, labelling)
    return Labelled(rows, rowset, labelling, prepared, given.labelling, medoids)


def read_as_fitted(frame: Any, labels: Any, weights: Any) -> tuple[Rows, RowSet, Labelling]:
    """All the rows that the fit in `labels` was made on: those in no cluster too, with code -1."""
    if isinstance(frame, Distances):
        rows, rowset, given = _on_distances(frame, labels, weights, keeps_unlabelled=True)
    else:
        table = wrap(frame)
        given = given_labels(table, labels)
        all_weights, _ = given_weights(table, given, weights)
        prepared = given.recognised_in(table, keeps_unlabelled=True)
        if prepared is None:
            raise ValueError(
                "These are not the values that the labels were fitted on. Pass the frame or the "
                "distances that were fitted."
            )
        rows = prepared.matrix.rows
        if all_weights is not None:
            prepared = replace(prepared, weights=checked_weights(all_weights, rows))
        rowset = rows_of(prepared)
    return rows, rowset, Labelling(rows.select(given.labelling.codes), given.labelling.naming)


def _for_plain_labels(
    origin: EagerOrigin, labelling: Labelling, asked: dict[str, Any], metric: Metric
) -> Prepared[HeldMatrix]:
    prepared = prepare_held(origin, {"scale": False} | asked, metric)
    matrix, definition = prepared.matrix, metric.definition
    if "scale" in asked or not definition.scalable or definition.on_sphere:
        return prepared
    if fits_standardised_better(matrix.points, matrix.rows.select(labelling.codes)):
        raise ValueError(
            "These labels carry no fit, and they agree clearly better with the standardised "
            "columns than with the columns as they are. Say how to measure them: pass scale=True "
            "or scale=False. Labels straight from kmeans, cutree or relabel need neither."
        )
    return prepared


def _for_fit(
    origin: EagerOrigin,
    given: GivenLabels,
    fitted: FittedRows,
    asked: dict[str, Any],
    metric: Metric | None,
) -> Prepared[HeldMatrix]:
    """The fit's own preparation as far as the call leaves it, and fitted anew beyond that."""
    frame, recipe, own_metric = origin.preview, fitted.recipe, fitted.metric
    if "columns" not in asked:
        frame.positions(recipe.features, "Unless columns= names others, the labels' fit uses")
    (names_position,) = (
        positions_of(frame, [asked["row_names"]], "row_names") if "row_names" in asked else (None,)
    )
    stored = given.recognised_in(frame, names_position)
    excluded = {names_position, *positions_of(frame, asked.get("exclude"), "exclude")}
    chosen = positions_of(frame, asked.get("columns", list(recipe.features)), "columns")
    features = [frame.names[position] for position in chosen if position not in excluded]
    weights = measuring.column_weights_of(own_metric, recipe.layout)
    weights = {name: weights[name] for name in features if name in weights}
    is_same_family = metric is None or _family(metric) == _family(own_metric)
    follows_fit = is_same_family and asked.keys() <= {"columns", "exclude", "row_names"}
    if follows_fit and features and set(features) <= set(recipe.features):
        if stored is None:
            raise ValueError(
                "These are not the values that the labels were fitted on, so the fit cannot say "
                "how to measure them. Pass the frame that was fitted, or say how with scale= and "
                "log=. A fit with those arguments on the raw frame repeats the steps itself."
            )
        if metric is None and len(features) == len(recipe.features):
            return stored
        return _narrowed(stored, features, metric or Metric(own_metric.name, own_metric.p), weights)
    inherited = recipe.arguments() | {"column_weights": weights, "columns": features}
    inherited["log"] = [name for name in inherited.get("log", ()) if name in features] or None
    if not is_same_family:
        inherited = {"columns": features, "missing": "drop" if recipe.missing == "drop" else None}
    measure = metric or Metric(own_metric.name, own_metric.p)
    return prepare_held(origin, {"scale": False} | inherited | asked, measure)


def _family(metric: Metric) -> object:
    """Metrics of one family read the same matrix."""
    return "scalable" if metric.definition.scalable else metric.name


def _narrowed(
    stored: Prepared[HeldMatrix],
    features: list[Any],
    metric: Metric,
    column_weights: dict[Any, float],
) -> Prepared[HeldMatrix]:
    recipe, matrix = stored.recipe, stored.matrix
    if len(features) < len(recipe.features):
        recipe = recipe.only(features)
        matrix.keep_features(recipe.layout)
    measuring.require_suitable_features(metric, recipe.layout, recipe.missing)
    return Prepared(matrix, recipe, measuring.fitted_metric(metric, matrix, column_weights))


def _on_distances(
    distances: Distances[Any, Any],
    labels: Any,
    weights: Any,
    keeps_unlabelled: bool = False,
    **others: Any,
) -> tuple[Rows, RowSet, GivenLabels]:
    _, rowset, rows, _ = from_distances(distances, **others)
    assert rows is not None
    if labels is None:
        raise TypeError("Distances have no column of labels. Pass labels=, one for each row.")
    given = _read_labels(labels, matched(rows, "labels", wrap_column("labels", labels)), "labels")
    if given.fitted is not None and given.fitted.is_weighted and weights is None:
        raise ValueError(
            "These labels were fitted with weights. Pass them as weights=, or weights=False to "
            "count every row once."
        )
    check_same_order(given.fitted, distances._fitted, given.order)
    has_label = rows.select(given.labelling.codes) >= 0
    if not has_label.all() and not keeps_unlabelled:
        rows, rowset = rows.keeping(has_label), rowset.subset(np.flatnonzero(has_label))
    if weights is not None and weights is not False:
        rowset = with_weights(rowset, rows, weights)
    return rows, rowset, given
