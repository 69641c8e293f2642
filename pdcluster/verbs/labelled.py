"""Reading a frame together with a labelling of its rows."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.statistics.scaling import apply_scaling
from pdcluster.frames.base import Frame
from pdcluster.frames.features import Features
from pdcluster.frames.per_row import Labelling, read_labels
from pdcluster.frames.selection import Names, select
from pdcluster.messages import warn
from pdcluster.results.fit import KMeansResult
from pdcluster.results.model import KMeansModel
from pdcluster.verbs.distances import prepare_for, usable_kinds

if TYPE_CHECKING:
    from pdcluster.core.distances.metrics import Metric

_ROUNDING = 1e-6  # of a column's range; a fit on float32 values must pass
_OTHER_UNITS = 4  # how unevenly the columns may have been stretched without a word


class Labelled(NamedTuple):
    features: Features  # of the rows that have a label
    codes: Ints  # for those rows, from 0; each code occurs
    values: list[Hashable]  # the label that each code stands for
    metric: "Metric"


def labelling_of(frame: Frame, labels: Any) -> tuple[Labelling, KMeansModel[Any, Any] | None]:
    """The labels, and their model if they are a k-means result."""
    if labels is None:
        if not (positions := frame.cluster_columns()):
            raise KeyError(
                "No labels were given, and the frame has no column 'cluster'. Pass labels=, or add "
                "them first, as with frame.assign(cluster=fit)."
            )
        labels = frame.names[positions[0]]
    labelling = read_labels(frame, "labels", labels)
    if frame.height and not labelling.values:
        raise ValueError("Every one of the labels is missing.")
    return labelling, labels.model if isinstance(labels, KMeansResult) else None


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
    labelling, model = labelling_of(frame, labels)
    follows_fit = scale is None and metric.name != "gower"
    if model is not None:
        fitted = model._recipe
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
    codes, values = without_absent(features.rows.select(labelling.codes), labelling.values)
    if model is not None and follows_fit and model._recipe.scaling is None:
        features = _in_units_of(model, features, codes, values)
    return Labelled(features, codes, values, metric)


def without_absent(codes: Ints, values: Sequence[Hashable]) -> tuple[Ints, list[Hashable]]:
    occurs = np.bincount(codes, minlength=len(values)) > 0
    if occurs.all():
        return codes, list(values)
    return (np.cumsum(occurs) - 1)[codes], [
        values[code] for code in np.flatnonzero(occurs).tolist()
    ]


def _in_units_of(
    model: KMeansModel[Any, Any], features: Features, codes: Ints, values: list[Hashable]
) -> Features:
    """Recognise the raw frame behind `frame.cluster.scale().cluster.kmeans(k)`, and scale it too.

    Such a fit remembers no scaling. But the map that takes this frame's extremes to the fitted
    ones must then take its clusters' means to the fit's centres.
    """
    from pdcluster.core.statistics.groups import centers_of

    (points, rows, recipe), fitted = features, model._recipe
    position_of = {name: position for position, name in enumerate(fitted.columns)}
    if not position_of.keys() >= set(recipe.columns) or values != list(range(1, model.k + 1)):
        return features
    shared = [position_of[name] for name in recipe.columns]
    low, high = fitted.low[shared], fitted.high[shared]
    if np.array_equal([low, high], [recipe.low, recipe.high]):
        return features
    varies = (high > low) & (recipe.high > recipe.low)
    divisor = np.divide(recipe.high - recipe.low, high - low, np.ones(len(low)), where=varies)
    scaled = replace(recipe, scaling="range", offset=recipe.low - low * divisor, divisor=divisor)
    misses = scaled.scaled(centers_of(points, codes, model.k)) - model._centers[:, shared]
    if (np.abs(misses) <= _ROUNDING * np.where(varies, high - low, 1)).all():
        apply_scaling(points, scaled.offset, divisor)
        return Features(points, rows, scaled)
    if divisor.max() > _OTHER_UNITS * divisor.min():
        name = recipe.columns[np.abs(np.log(divisor)).argmax()]
        warn(
            f"The k-means result was fitted on other units than this frame has, as in column "
            f"{name!r}. Pass the frame that was fitted, or say how to measure with scale=."
        )
    return features
