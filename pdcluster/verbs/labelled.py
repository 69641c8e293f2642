"""Reading a frame together with a labelling of its rows."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.scaling import apply_scaling, fit_scaling
from pdcluster.frames.base import Frame
from pdcluster.frames.features import Features, Recipe
from pdcluster.frames.per_row import Labelling, read_labels
from pdcluster.frames.selection import Names, select
from pdcluster.results.fit import KMeansResult
from pdcluster.verbs.distances import prepare_for, usable_kinds

if TYPE_CHECKING:
    from pdcluster.core.distances import Metric


class Labelled(NamedTuple):
    features: Features  # of the rows that have a label
    codes: Ints  # for those rows, from 0; each code occurs
    values: list[Hashable]  # the label that each code stands for
    metric: "Metric"


def labelling_of(frame: Frame, labels: Any) -> tuple[Labelling, Recipe | None]:
    """The labels, and how the frame was prepared if they are a k-means result."""
    if labels is None and "cluster" not in frame:
        raise KeyError(
            "No labels were given, and the frame has no column 'cluster'. Pass labels=, or add "
            "them first, as with frame.assign(cluster=fit)."
        )
    labelling = read_labels(frame, "labels", "cluster" if labels is None else labels)
    if frame.height and not labelling.values:
        raise ValueError("Every one of the labels is missing.")
    return labelling, labels.model._recipe if isinstance(labels, KMeansResult) else None


def read_labelled(
    frame: Frame,
    labels: Any,
    metric: "Metric",
    columns: Names,
    exclude: Names,
    row_names: Hashable,
    scale: object,
    missing: object,
) -> Labelled:
    """`columns`, `scale` and `missing` that are None follow a k-means result."""
    labelling, fitted = labelling_of(frame, labels)
    follows_fit = fitted is not None and scale is None
    if fitted is not None:
        if columns is None:
            frame.positions(fitted.columns, "The k-means result uses")
            columns = list(fitted.columns)
        if scale is None:
            scale = True if fitted.scaling == "standard" else fitted.scaling
        if missing is None and metric.name != "gower":
            missing = fitted.missing
    selection = select(
        frame, columns, exclude, row_names, roles=labelling.roles, kinds=usable_kinds(metric)
    )
    features, metric = prepare_for(
        metric,
        frame,
        selection,
        False if scale is None else scale,
        "raise" if missing is None else missing,
        keep=labelling.codes >= 0,
    )
    if fitted is not None and follows_fit and metric.name != "gower":
        features = _scaled_as_fitted(features, fitted)
    codes, values = without_absent(features.rows.select(labelling.codes), labelling.values)
    return Labelled(features, codes, values, metric)


def without_absent(codes: Ints, values: Sequence[Hashable]) -> tuple[Ints, list[Hashable]]:
    occurs = np.bincount(codes, minlength=len(values)) > 0
    if occurs.all():
        return codes, list(values)
    return (np.cumsum(occurs) - 1)[codes], [
        values[code] for code in np.flatnonzero(occurs).tolist()
    ]


def _scaled_as_fitted(features: Features, fitted: Recipe) -> Features:
    """Recognise the raw frame behind `frame.cluster.scale().cluster.kmeans(k)`, and scale it too.

    Such a fit remembers no scaling, but its columns' extremes are those of the scaled frame.
    """
    points, rows, recipe = features
    if fitted.scaling is not None or not set(recipe.columns) <= set(fitted.columns):
        return features
    position_of = {name: position for position, name in enumerate(fitted.columns)}
    expected = np.array([fitted.low, fitted.high])[
        :, [position_of[name] for name in recipe.columns]
    ]
    extremes = np.array([recipe.low, recipe.high])
    if np.array_equal(extremes, expected):
        return features
    for method in ("standard", "robust", "range"):
        offset, divisor = fit_scaling(points.T, recipe.low, recipe.high, method)
        if np.allclose((extremes - offset) / divisor, expected, rtol=1e-6, atol=1e-9):
            apply_scaling(points, offset, divisor)
            return Features(
                points, rows, replace(recipe, scaling=method, offset=offset, divisor=divisor)
            )
    return features
