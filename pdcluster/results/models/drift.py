"""Comparing new rows with the fitted ones, cluster by cluster."""

from collections.abc import Hashable
from functools import partial
from operator import add
from typing import Any

import numpy as np

from pdcluster.arguments import is_several
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.rowsets import PointSet
from pdcluster.core.runtime import memory
from pdcluster.frames.base import Frame
from pdcluster.frames.libraries import lazy_source, wrap
from pdcluster.frames.naming import Naming
from pdcluster.frames.per_row import column_for, selected_weights, weights_in
from pdcluster.prepare.encodings import Indicators
from pdcluster.prepare.fitting import require_rows
from pdcluster.prepare.layout import Layout
from pdcluster.results.models.census import Census, CensusTaker, Count, coded_levels
from pdcluster.results.models.prediction import Predictor

# Sums in another order differ by less than this share of the values. That is no move.
_ROUNDING = 1e-12


def drift_table(
    predictor: Predictor, naming: Naming, fitted: Census, new: Any, weights: Any
) -> Any:
    """`weights` are None if every row counts once."""
    recipe, centers = predictor.recipe, np.asarray(predictor.groups.centers)
    taker = CensusTaker(recipe.layout, predictor.metric, centers, predictor.assigner)
    library, count = _count_all(predictor, taker, new, weights)
    if not count.masses.any():
        raise ValueError(
            "None of the new rows counts: each has missing values, or a weight of 0. Pass other "
            "rows, or another policy as missing=."
        )
    now = taker.census(count)
    titles, shifts = _shifts(predictor, fitted, now, count)
    largest = np.nan_to_num(np.abs(shifts), nan=-1).argmax(axis=1)
    shift = shifts[np.arange(len(centers)), largest]
    columns = {
        "fitted_share": _shares(fitted),
        "new_share": _shares(now),
        "distance_ratio": np.append(_ratios(_spreads(now), _spreads(fitted), centers), np.nan),
        "column": np.append(np.where(np.abs(shift) > 0, largest, -1), -1),
        "shift": np.append(shift, np.nan),
    }
    has_outsiders = predictor.assigner.refuses_rows or fitted.outside > 0
    codes = np.arange(len(centers))
    if has_outsiders:
        codes = np.append(codes, -1)
    columns = {name: values[codes] for name, values in columns.items()}
    columns["column"] = _titles_column(library, titles, columns["column"])
    return library.keyed_table("cluster", naming.keys_of(library, codes), columns)


def _count_all(
    predictor: Predictor, taker: CensusTaker, new: Any, weights: Any
) -> tuple[type[Frame], Count]:
    count_batch = partial(_count, predictor, taker, weights)
    source = lazy_source(new)
    if source is None:
        frame = wrap(new)
        require_rows(frame.height)
        return type(frame), count_batch(None, frame)
    if is_several(weights) or isinstance(weights, source.column_type):
        raise TypeError("On a lazy frame, weights= must be the name of one of its columns.")
    names = predictor.columns_read_from(source.empty)
    if weights is not None and weights not in names:
        source.empty.positions([weights], "weights= names")
        names.append(weights)
    require_rows(source.height)
    return source.adapter, source.only(names).fold(count_batch, add)


@memory.accounted
def _count(
    predictor: Predictor, taker: CensusTaker, weights: Any, first_row: int | None, frame: Frame
) -> Count:
    """`first_row` is None unless the rows are one batch of a lazy frame."""
    all_weights = None if weights is None else weights_in(column_for(frame, "weights", weights))
    placed = predictor.place(frame, None, is_batch=first_row is not None)
    rows = PointSet(placed.matrix.points, placed.metric)
    if all_weights is not None:
        rows = PointSet(rows.points, rows.metric, selected_weights(all_weights, placed.matrix.rows))
    return taker.count(rows, placed.codes_of["cluster"], placed.distances)


def _shares(census: Census) -> Floats:
    masses = np.append(census.masses, census.outside)
    return np.asarray(masses / masses.sum())


def _spreads(census: Census) -> Floats:
    return np.sqrt(census.squares / np.where(census.masses > 0, census.masses, np.nan))


def _ratios(now: Floats, fitted: Floats, centers: Floats) -> Floats:
    """A cluster of equal rows has no spread: 1 if it still has none, and infinity if it does."""
    noise = _ROUNDING * np.abs(np.nan_to_num(centers)).max(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where((now <= noise) & (fitted <= noise), 1.0, now / fitted)


def _shifts(
    predictor: Predictor, fitted: Census, now: Census, count: Count
) -> tuple[list[Hashable], Floats]:
    """Every column and level, and how far each cluster's mean has moved in it (k, titles)."""
    layout = predictor.recipe.layout
    before = np.asarray(predictor.groups.centers if fitted.means is None else fitted.means)
    after = np.asarray(now.means)
    moves = after - before
    if predictor.metric.definition.from_sphere is not None:  # the short way round the globe
        moves -= 360 * np.round(moves / 360)
    deviations = predictor.baseline.deviations
    if deviations is None:
        deviations = _deviations_of(count, after)
    deviations = deviations.copy()
    for span in layout.spans_of(Indicators):
        deviations[span] = 1  # of a category as a whole: see `Balance`
    moves[np.abs(moves) <= _ROUNDING * np.fmax(np.abs(before), deviations)] = 0
    shifts = _in_deviations(moves, deviations)
    if fitted.shares is None or now.shares is None:
        return layout.titles, shifts
    shifts[:, list(coded_levels(layout))] = np.nan
    titles, level_shifts = _level_shifts(layout, fitted.shares, now.shares, fitted.masses)
    return layout.titles + titles, np.hstack([shifts, level_shifts])


def _level_shifts(
    layout: Layout, before: Floats, after: Floats, masses: Floats
) -> tuple[list[Hashable], Floats]:
    """As for indicators, a level is measured by the deviation of its whole category."""
    titles: list[Hashable] = []
    deviations = np.empty(before.shape[1])
    for column, encoding in coded_levels(layout).items():
        span = slice(len(titles), len(titles) + len(encoding.levels))
        level_masses = np.nansum(before[:, span] * masses[:, None], axis=0)
        overall = level_masses / (level_masses.sum() or 1)
        deviations[span] = np.sqrt((overall * (1 - overall)).sum())
        name = layout.features[layout.feature_of_column[column]]
        titles += Indicators(encoding.levels).titles(name)
    moves = after - before
    moves[np.abs(moves) <= _ROUNDING] = 0
    return titles, _in_deviations(moves, deviations)


def _in_deviations(moves: Floats, deviations: Floats) -> Floats:
    """Any move in a column that was constant is infinitely many."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(moves == 0, 0.0, moves / deviations)


def _deviations_of(count: Count, means: Floats) -> Floats:
    """The new rows' own, for a file of version 1, which holds no others."""
    totals, means = count.columns, np.nan_to_num(means)
    present = totals.present.sum(axis=0)
    overall = (totals.present * means).sum(axis=0) / present
    within = totals.squares - totals.differences**2 / np.maximum(totals.present, 1e-300)
    squares = (within + totals.present * (means - overall) ** 2).sum(axis=0)
    return np.asarray(np.sqrt(np.maximum(squares, 0) / present))


def _titles_column(library: type[Frame], titles: list[Hashable], chosen: Ints) -> Any:
    """Text, with a missing value for -1."""
    names = library(library.table({"column": [str(title) for title in titles]}))
    return names.column(0, chosen)
