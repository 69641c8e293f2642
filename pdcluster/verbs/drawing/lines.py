"""The middle and the spread of each cluster along the numeric columns."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime import memory
from pdcluster.core.statistics.components import standardised
from pdcluster.core.statistics.groups import grouped_rows, sample_each, summarise
from pdcluster.frames.base import NUMERIC, Frame, Kind
from pdcluster.plots.lines import Lines
from pdcluster.prepare.columns.selection import positions_of
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.options import Options
from pdcluster.verbs.drawing.rows import has_shape_metric
from pdcluster.verbs.profiling import describe_clusters
from pdcluster.verbs.reading.labelled import given_labels

_ROWS_FOR_BANDS = 50_000  # their quartiles are off by less than a line's width
_MOST_RATIO_OF_RANGES = 4.0  # between columns that seem to share a unit
_UNITS = {"neither": "", "columns": " z-score", "rows": " z-score within each row"}


def read_lines(
    frame: Frame,
    labels: Any,
    stat: str,
    side: str | None,
    weights: Any,
    missing: object,
    options: Options,
) -> Lines:
    """`side` is what to standardise: "columns", "rows" or "neither"; None to choose."""
    fitted = given_labels(frame, labels).fitted
    asked = options.get("columns")
    if asked is None and fitted is not None:
        asked = [name for name in fitted.recipe.features if name in frame]
    vectors = [at for at in positions_of(frame, asked, "columns") if frame.kinds[at] is Kind.VECTOR]
    if vectors:
        options = {**options, "columns": []}
    found = describe_clusters(frame, labels, "mean", weights, missing, options)
    positions = vectors or [at for at in found.numeric if frame.kinds[at] in NUMERIC]
    layout = Layout.of(frame, positions, mixed=False)
    if layout.width < 2:
        raise ValueError(
            f"kind='lines' needs at least 2 numeric columns to run along; got {layout.width}. Name "
            "them in columns=, with a row for each series, or use kind='table'."
        )
    values = HeldMatrix(frame, positions, layout, order="F").points
    codes, naming = found.labelling
    masses = None if found.weights is None else np.nan_to_num(found.weights)
    size = min(_ROWS_FOR_BANDS, int(found.sizes.sum()))
    # The sample is copied, and then sorted a cluster at a time, with five arrays of that size.
    sorted_at_once = size * found.sizes.max() // found.sizes.sum()
    bands = 8 * layout.width * (size + 5 * int(sorted_at_once))
    memory.reserve(bands + 16 * len(codes), "The bands of", len(codes))
    sample = sample_each(codes, len(naming), size, np.random.default_rng(0))
    if side is None and fitted is not None and has_shape_metric(fitted.metric):
        side = "rows"
    elif side is None:
        side = "neither" if _share_a_unit(layout.titles, values[sample]) else "columns"
    if side != "neither":
        values = standardised(values, side)
    own_masses = np.ones(len(sample)) if masses is None else masses[sample]
    return Lines(
        range(layout.width) if len(vectors) == 1 else layout.titles,
        summarise(values.T, codes, len(naming), stat, masses),
        _quartiles(values[sample], codes[sample], len(naming), own_masses),
        summarise(values.T, np.zeros_like(codes), 1, stat, masses)[:, 0],
        naming,
        found.sizes,
        stat.capitalize() + _UNITS[side],
    )


def _share_a_unit(names: Sequence[Hashable], values: Floats) -> bool:
    """They do if their names differ only in digits, or their values have about one range."""
    if len({re.sub(r"\d+", "", str(name)) for name in names}) == 1:
        return True
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    ranges = (high - low)[high > low]
    if not len(ranges):
        return True
    overlap = np.fmin.reduce(high) >= np.fmax.reduce(low)
    return bool(overlap and ranges.max() <= _MOST_RATIO_OF_RANGES * ranges.min())


def _quartiles(values: Floats, codes: Ints, count: int, weights: Floats) -> Floats:
    """(2, columns, clusters): the values at which a quarter and three quarters are reached."""
    quartiles = np.full((2, values.shape[1], count), np.nan)
    rows, bounds = grouped_rows(codes, count)
    for code, own in enumerate(np.split(rows, bounds[1:-1])):
        order = np.argsort(values[own], axis=0)
        ordered = np.take_along_axis(values[own], order, axis=0)
        reached = np.cumsum(np.where(np.isnan(ordered), 0, weights[own][order]), axis=0)
        for at, share in enumerate((0.25, 0.75)):
            first = (reached >= share * reached[-1]).argmax(axis=0)
            quartiles[at, :, code] = ordered[first, np.arange(len(first))]
    return quartiles
