"""Preparing many small groups of rows in one go, with the result that each would have alone.

What concerns single rows or values is done once for all. For the steps, groups of one size stand
side by side, as the columns of one wide matrix. Only plain numbers are taken, and no fault is
explained: the caller then prepares each group alone, which says what is wrong and where.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.rowsets import PointSet
from pdcluster.frames.base import ARITHMETIC
from pdcluster.frames.per_row import checked_weights, require_top_weight
from pdcluster.frames.rows import Rows
from pdcluster.prepare import measuring
from pdcluster.prepare.fitting import (
    fit_steps,
    read_features,
    refuse_empty_features,
    swamping_notes,
    warn_of,
)
from pdcluster.prepare.gaps import resolve_gaps, resolve_undefined
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.options import Options
from pdcluster.prepare.origins import EagerOrigin
from pdcluster.prepare.recipe import require_workable_range

# Beyond this, preparing a group alone takes little of its time, and spares it two copies.
_MOST_ROWS_ON_AVERAGE = 4000


class Group(NamedTuple):
    rows: Rows  # counted from the group's first
    points: PointSet


def are_small_and_plain(origin: EagerOrigin, sizes: Ints) -> bool:
    """Levels, dates and Gower's ranges would have to be found for each group."""
    is_plain = all(kind in ARITHMETIC for kind in origin.preview.kinds)
    return is_plain and len(sizes) > 1 and origin.height <= _MOST_ROWS_ON_AVERAGE * len(sizes)


def scaled_groups(origin: EagerOrigin, sizes: Ints, options: Options) -> HeldMatrix:
    """As `scale` leaves each of the consecutive groups that have those `sizes`."""
    matrix = _read(origin, options, measuring.EUCLIDEAN)

    def take_steps(groups: HeldMatrix) -> None:
        refuse_empty_features(groups)
        fit_steps(groups, options)

    matrix.change_by_group(sizes, take_steps)
    return matrix


def prepared_groups(
    origin: EagerOrigin, sizes: Ints, options: Options, metric: Metric
) -> list[Group | None]:
    """`prepare` for each of the consecutive groups. None for one that it must take alone."""
    options = measuring.options_under(metric, options)
    matrix = _read(origin, options, metric)
    if metric.definition.mixed or matrix.rows.names is not None:
        return [None] * len(sizes)
    measuring.require_suitable_features(metric, matrix.layout, options["missing"])
    resolve_gaps(matrix, options["missing"])
    measuring.require_suitable_values(metric, matrix)
    counts = _gathered_by_group(matrix, sizes)
    weighted = measuring.with_column_weights(metric, matrix.layout, options.get("column_weights"))
    width, notes = matrix.layout.width, set()

    def take_steps(groups: HeldMatrix) -> None:
        refuse_empty_features(groups)
        fit_steps(groups, options)
        require_workable_range(groups, width)
        if options.get("scale") is None:
            notes.update(swamping_notes(groups, matrix.layout, weighted))

    matrix.change_by_group(counts, take_steps)
    if matrix.extremes.has_any_gap:  # only the groups that have some may skip gaps
        return [None] * len(sizes)
    metric = measuring.fitted_metric(metric, matrix, options.get("column_weights"))
    resolve_undefined(matrix, metric, "raise")
    groups = _split(origin, matrix, metric, sizes, counts, is_wanted=2 * counts >= sizes)
    for note in sorted(notes):
        warn_of([note])
    return groups


def _read(origin: EagerOrigin, options: Options, metric: Metric) -> HeldMatrix:
    _, matrix, _ = read_features(origin, options, metric)
    assert isinstance(matrix, HeldMatrix)
    return matrix


def _gathered_by_group(matrix: HeldMatrix, sizes: Ints) -> Ints:
    """Bring each group's rows together again, if they were sorted. It returns how many are left."""
    if matrix.rows.kept is None:
        return sizes
    # NumPy sorts integers of up to 16 bits in linear time.
    numbers = np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes)))
    group_of_row = matrix.rows.select(numbers.repeat(sizes))
    matrix.reorder(group_of_row.argsort(kind="stable"))
    return np.bincount(group_of_row, minlength=len(sizes))


def _split(
    origin: EagerOrigin,
    matrix: HeldMatrix,
    metric: Metric,
    sizes: Ints,
    counts: Ints,
    is_wanted: Bools,
) -> list[Group | None]:
    weights, kept, starts = origin.weights, matrix.rows.kept, np.cumsum(counts) - counts
    if weights is not None:
        weights = checked_weights(weights, matrix.rows)
        require_top_weight(np.maximum.reduceat(weights, starts[counts > 0]).min())
    if kept is not None:
        kept = kept - (np.cumsum(sizes) - sizes).repeat(counts)

    def group(size: int, span: slice) -> Group:
        rows = Rows(matrix.library, size, kept=None if kept is None else kept[span])
        own_weights = None if weights is None else weights[span]
        return Group(rows, PointSet(matrix.points[span], metric, own_weights))

    spans = map(slice, starts.tolist(), (starts + counts).tolist())
    return [
        group(size, span) if wanted else None
        for size, span, wanted in zip(sizes.tolist(), spans, is_wanted.tolist(), strict=True)
    ]
