"""The places and the names of the rows of a scatter plot."""

from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.runtime import memory
from pdcluster.core.statistics.components import coordinates, leading_components
from pdcluster.frames.base import CATEGORICAL, TIMES, Frame, Kind
from pdcluster.frames.libraries import wrap
from pdcluster.frames.per_row import column_for
from pdcluster.frames.rows import Rows
from pdcluster.messages import did_you_mean, named
from pdcluster.plots.scatter.directions import Direction
from pdcluster.plots.scatter.scene import Scene
from pdcluster.prepare.columns.selection import as_list, positions_of, require_kinds
from pdcluster.prepare.encodings import Codes, level_text
from pdcluster.prepare.fitting import Prepared
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.options import Options
from pdcluster.prepare.steps import Log
from pdcluster.verbs.drawing.rows import fitted_row_names, with_unlabelled
from pdcluster.verbs.reading.labelled import GivenLabels, given_labels, given_weights, read_labelled

_MOST_NAMED_UNASKED, _MOST_NAMED = 60, 500
_MOST_LEVELS = 30  # along an axis
_MOST_SEARCHED = 10_000  # for a name that was misspelt
_BYTES_PER_DOT = 88  # as measured: its place in units and in pixels, its spot, and their sorting

Placed = tuple[Floats, list[Direction]]  # a place for each row of the frame, or NaN


def read_scene(
    frame: Any, labels: Any, axes: list[Hashable], names: Any, weights: Any, options: Options
) -> Scene:
    """`axes` are the columns that the call names, if any."""
    table = wrap(frame)
    given = given_labels(table, labels)
    all_weights, _ = given_weights(table, given, weights)
    expect_dots(table.height)
    row_names = _names_to_write(table, given, names, options)
    if axes:
        given.check_order(table)
        points, directions = _columns(table, axes, _logged(table, given, axes, options))
    else:
        prepared = read_labelled(frame, labels, options, None, None, weights).prepared
        assert prepared is not None
        points, directions = placed_features(table, prepared, all_weights)
    return Scene(points, directions, *given.labelling, all_weights, row_names)


def expect_dots(count: int) -> None:
    memory.expect(_BYTES_PER_DOT * count, "A scatter plot of", count)


def _logged(
    frame: Frame, given: GivenLabels, axes: list[Hashable], options: Options
) -> Collection[Hashable]:
    asked = options.get("log")
    if asked is None:
        return () if given.fitted is None else given.fitted.recipe.arguments().get("log", ())
    if isinstance(asked, bool):
        return axes if asked else ()
    positions_of(frame, asked, "log")
    return as_list(asked, frame)


def _columns(frame: Frame, names: list[Hashable], logged: Collection[Hashable]) -> Placed:
    positions = [
        frame.positions([name], f"{axis}= names")[0]
        for axis, name in zip("xy", names, strict=False)
    ]
    values, directions = zip(*(_column(frame, at, logged) for at in positions), strict=True)
    points = np.array(values).T
    if np.isnan(sum(values)).all():
        raise ValueError(f"Every row has a missing value in {named('column', names)}. Draw others.")
    return points, list(directions)


def _column(frame: Frame, position: int, logged: Collection[Hashable]) -> tuple[Floats, Direction]:
    name, kind = frame.names[position], frame.kinds[position]
    scale: Any = "log" if name in logged else "linear"
    if kind in TIMES:
        counts, is_missing, per_day, _ = frame.ticks(position)
        days = np.where(is_missing, np.nan, counts / per_day)
        if kind is Kind.DATE:
            return days, Direction(name, "dates")
        return days, Direction(f"{name} (days)", scale)
    if kind in (*CATEGORICAL, Kind.BOOLEAN):
        codes, levels = frame.levels(position)
        if len(levels) > _MOST_LEVELS:
            raise ValueError(
                f"Column {name!r} has {len(levels):,} levels, and an axis has room for "
                f"{_MOST_LEVELS}. Group the rare ones, or convert it if it holds numbers."
            )
        return np.where(codes < 0, np.nan, codes), Direction(name, levels=levels)
    require_kinds(frame, [position])
    return HeldMatrix(frame, [position], Layout.plain([name])).points[:, 0], Direction(name, scale)


def placed_features(frame: Frame, prepared: Prepared[HeldMatrix], weights: Floats | None) -> Placed:
    """One or two features as they are, and more by their principal components."""
    recipe = prepared.recipe
    features = list(recipe.features)
    if len(features) <= 2 and all(_fits_an_axis(frame, name) for name in features):
        if prepared.metric.name == "haversine":
            features.reverse()  # a map has the latitude upward
        return _columns(frame, features, recipe.arguments().get("log", ()))
    matrix = with_unlabelled(frame, prepared).matrix
    placed = coordinates(matrix.points, prepared.metric, bool(matrix.extremes.has_any_gap))
    if recipe.layout.width <= 2 and not prepared.metric.definition.mixed:
        scale: Any = "linear" if recipe.step(Log) is None else "log"
        shown = recipe.undone(matrix.points)
        directions = [Direction(title, scale) for title in recipe.layout.titles]
    else:
        # A row without a label may lack a weight.
        own_weights = None if weights is None else np.nan_to_num(matrix.rows.select(weights))
        shown, loadings, shares = leading_components(placed.points, own_weights)
        titles = _titles(recipe.layout, placed.columns.tolist(), placed.levels.tolist())
        directions = [
            Direction(f"PC{at + 1} ({shares[at]:.0%} of variance)", loadings=list(pairs))
            for at, pairs in enumerate(zip(titles, each.tolist(), strict=True) for each in loadings)
        ]
    if matrix.rows.kept is None:
        return shown, directions
    points = np.full((frame.height, len(directions)), np.nan)
    points[matrix.rows.kept] = shown
    return points, directions


def _fits_an_axis(frame: Frame, name: Hashable) -> bool:
    (position,) = frame.positions([name], "The features are")
    if frame.kinds[position] in CATEGORICAL:
        return len(frame.levels(position)[1]) <= _MOST_LEVELS
    return frame.kinds[position] is not Kind.VECTOR


def _titles(layout: Layout, columns: list[int], levels: list[int]) -> list[Hashable]:
    titles = layout.titles
    shown: list[Hashable] = []
    for column, level in zip(columns, levels, strict=True):
        encoding = layout.encodings[layout.feature_of_column[column]]
        if isinstance(encoding, Codes):
            shown.append(f"{titles[column]}={level_text(encoding.levels[level])}")
        else:
            shown.append(titles[column])
    return shown


def _names_to_write(
    frame: Frame, given: GivenLabels, names: Any, options: Options
) -> dict[int, object]:
    """By the frame's row."""
    is_flag = names is None or isinstance(names, bool | np.bool_)
    if is_flag and not (frame.height <= _MOST_NAMED_UNASKED if names is None else names):
        return {}
    if is_flag:
        rows = _named_rows(frame, given, options)
        if names is None and not rows.have_names:
            return {}
        found = dict(enumerate(rows.labels(np.arange(frame.height))))
    elif isinstance(names, list | set | frozenset) and len(names) != frame.height:
        found = _picked(_named_rows(frame, given, options), names)
    else:
        column = column_for(frame, "names", names)
        present = np.flatnonzero(column.codes() >= 0)
        in_source = present if column.order is None else column.order[present]
        values = column.source.values(column.position, in_source)
        found = dict(zip(present.tolist(), values, strict=True))
    found = {row: name for row, name in found.items() if name is not None}
    if len(found) > _MOST_NAMED:
        raise ValueError(
            f"names= asks for {len(found):,} names, and a picture has room for {_MOST_NAMED} at "
            "most. Pass a list of the rows to name, or a Series that is missing for the others."
        )
    return found


def declared_names(frame: Frame, given: GivenLabels, options: Options) -> Rows | None:
    """The rows, if `row_names`, that of the fit, or the index names them."""
    if options.get("row_names") is not None:
        return Rows.of(frame, positions_of(frame, [options.get("row_names")], "row_names")[0])
    if (fitted := fitted_row_names(frame, given)) is not None:
        return Rows.of(frame, frame.names.index(fitted))
    rows = Rows.of(frame)
    return rows if rows.have_names else None


def _named_rows(frame: Frame, given: GivenLabels, options: Options) -> Rows:
    """Named as declared, or else by text that differs in each."""
    if (declared := declared_names(frame, given, options)) is not None:
        return declared
    for position, kind in enumerate(frame.kinds):
        is_text = kind is Kind.TEXT and position not in given.roles
        if is_text and frame.codes(position).max() + 1 == frame.height:
            return Rows.of(frame, position)
    return Rows.of(frame)


def _picked(rows: Rows, names: Collection[Hashable]) -> dict[int, object]:
    wanted, labels = set(names), rows.labels(np.arange(rows.height))
    found: dict[int, object] = {row: name for row, name in enumerate(labels) if name in wanted}
    if absent := [name for name in names if name not in found.values()]:
        raise KeyError(
            f"names= lists {named('row', absent)}, which the frame lacks."
            f"{did_you_mean(absent[0], labels[:_MOST_SEARCHED])} List some of the rows' names, or "
            "give one name for each row."
        )
    return found
