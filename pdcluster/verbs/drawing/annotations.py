"""`row_colors` and `column_colors` of a heat map."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdcluster.arguments import is_several
from pdcluster.core.arrays import Ints
from pdcluster.frames.base import Frame, Kind
from pdcluster.frames.libraries import is_frame, wrap, wrap_column
from pdcluster.frames.per_row import Column, Roles, column_for
from pdcluster.messages import counted, did_you_mean, named
from pdcluster.plots.strips import Strip
from pdcluster.results.strips import require_few, strip_of, titled
from pdcluster.verbs.reading.labelled import given_labels


def row_strips(frame: Frame, given: Any) -> tuple[list[Strip], Roles]:
    """With a value for each row of the frame; and the columns that are therefore no features."""
    if given is None:
        return [], {}
    if not is_several(given) or (isinstance(given, tuple) and given in frame):
        sources = {given: given}
    elif (
        isinstance(given, list | tuple | pd.Index)
        and len(given) != frame.height
        and _name_columns(frame, given)
    ):
        require_few(len(given), "row_colors")
        sources = {name: name for name in given}
    else:
        sources = titled(given, "row_colors")
    strips: list[Strip] = []
    roles: Roles = {}
    for title, source in sources.items():
        column = column_for(frame, "row_colors", source)
        strips.append(strip_of(title, source, column, "row_colors"))
        if strips[-1].kind == "clusters":
            given_labels(frame, source, "row_colors").check_order(frame)
        roles |= column.roles
    return strips, roles


def _name_columns(frame: Frame, names: Any) -> bool:
    """One is enough, so that a misspelt name is told as such."""
    return not len(names) or any(name in frame for name in names)


def column_strips(frame: Frame, titles: Sequence[Hashable], given: Any) -> list[Strip]:
    """With a value for each of the `titles`, which name the cells' columns."""
    if given is None:
        return []
    if isinstance(given, str) or (
        isinstance(given, list) and len(given) != len(titles) and _levels_in(frame, given)
    ):
        given = _column_levels(frame, [given] if isinstance(given, str) else given)
    elif isinstance(given, Mapping) and not any(map(is_several, given.values())):
        given = pd.Series(given)
    keys = _key_column(wrap(given), titles) if is_frame(given) else None
    strips = []
    for title, values in titled(given, "column_colors").items():
        if keys is not None and title == keys[0]:
            continue
        values = pd.Series(values) if isinstance(values, Mapping) else values
        source = wrap_column("column_colors", values)
        order = _order(frame, titles, source, None if keys is None else keys[1])
        strips.append(strip_of(title, values, Column(source, 0, order, {}), "column_colors"))
    return strips


def _level_names(frame: Frame) -> list[Hashable]:
    columns = getattr(frame.native, "columns", None)
    return list(columns.names) if isinstance(columns, pd.MultiIndex) else []


def _levels_in(frame: Frame, names: list[Any]) -> bool:
    return any(name in _level_names(frame) for name in names)


def _column_levels(frame: Frame, names: list[Hashable]) -> pd.DataFrame:
    levels = _level_names(frame)
    if absent := [name for name in names if name not in levels]:
        raise KeyError(
            f"column_colors= names {named('level', absent)}, which the frame's columns lack."
            f"{did_you_mean(absent[0], levels)} Pass a Series, a dict or a frame that has a value "
            "for each column's name."
        )
    table: pd.DataFrame = frame.native.columns.to_frame()[names]
    return table


def _key_column(table: Frame, titles: Sequence[Hashable]) -> tuple[Hashable, list[Any]] | None:
    """The title and the values of a column that holds the names, unless an index does."""
    if table.index is not None and not isinstance(table.index, pd.RangeIndex):
        return None
    for position, kind in enumerate(table.kinds):
        if kind in (Kind.TEXT, Kind.CATEGORY):
            values = table.values(position, np.arange(table.height))
            if not set(titles).isdisjoint(values):
                return table.names[position], values
    return None


def _order(frame: Frame, titles: Sequence[Hashable], source: Frame, keys: list[Any] | None) -> Ints:
    """The row of `source` for each title: by name if it has names, and otherwise by position."""
    if keys is None and source.index is not None:
        keys = source.index.tolist()
        if isinstance(source.index, pd.RangeIndex) and not set(titles) <= set(keys):
            keys = None
    if keys is None:
        if source.height not in (len(titles), len(frame.names)):
            raise ValueError(
                f"column_colors has {counted(source.height, 'value')}, which does not match the "
                f"{counted(len(titles), 'column')} that it is for. Give one for each column."
            )
        keys = list(titles) if source.height == len(titles) else frame.names
    row_of = {key: row for row, key in enumerate(keys)}
    if len(row_of) < len(keys):
        repeated = [key for row, key in enumerate(keys) if row_of[key] != row]
        raise ValueError(f"column_colors= has {named('name', repeated)} twice. Keep one of each.")
    if lacking := [title for title in titles if title not in row_of]:
        raise ValueError(
            f"column_colors= is matched by name, and lacks {named('column', lacking)}. Add those, "
            "or pass .to_numpy() to match by position."
        )
    return np.array([row_of[title] for title in titles])
