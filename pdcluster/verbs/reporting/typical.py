"""The typical rows of a report.

A page travels, so it shows only the columns that made the clusters or that the call names, and
never an address or a note that happens to stand beside them.
"""

from collections.abc import Collection, Hashable
from datetime import datetime, time
from typing import Any

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.rowsets import PointSet
from pdcluster.frames.base import NUMERIC, Frame, Kind
from pdcluster.frames.rows import Rows
from pdcluster.plots import canvas
from pdcluster.prepare.columns.selection import positions_of
from pdcluster.prepare.options import Options
from pdcluster.results.reports.content import Cell, Grid
from pdcluster.verbs.exemplars import most_typical
from pdcluster.verbs.reading.labelled import Labelled
from pdcluster.verbs.reporting.separation import Sample

_MOST_COLUMNS = 6  # as many as fit across the page
_LONGEST_TEXT = 80


def typical_rows(
    frame: Frame,
    positions: list[int],
    named_rows: Rows | None,
    labelled: Labelled,
    sample: Sample,
    most: int,
) -> dict[Hashable, Grid]:
    """By the cluster's label."""
    if not most or (not positions and named_rows is None):
        return {}
    chosen = _chosen(labelled, sample, most)
    rows, (codes, naming) = labelled.rows.in_frame(chosen), labelled.labelling
    columns = [_as_text(frame, position, rows) for position in positions]
    headings = [canvas.as_text(frame.names[position]) for position in positions]
    grids = {}
    for code, label in enumerate(naming.labels):
        own = np.flatnonzero(codes[chosen] == code)
        cells = [[Cell(texts[at]) for texts in columns] for at in own]
        grids[label] = Grid(headings, _names(named_rows, rows[own]), cells)
    return grids


def _chosen(labelled: Labelled, sample: Sample, most: int) -> Ints:
    rowset, (codes, naming) = labelled.rowset, labelled.labelling
    assert isinstance(rowset, PointSet)
    if labelled.medoids is not None or rowset.has_typical_centers:
        return most_typical(rowset, codes, len(naming), labelled.medoids, most)[0]
    return sample.rows[most_typical(sample.rowset, sample.codes, len(naming), None, most)[0]]


def showable_columns(frame: Frame, labelled: Labelled, choice: Options) -> list[int]:
    assert labelled.prepared is not None
    names = choice.get("columns")
    names = list(labelled.prepared.recipe.features) if names is None else names
    excluded = set(positions_of(frame, choice.get("exclude"), "exclude"))
    positions = positions_of(frame, names, "columns")
    return [at for at in positions if at not in excluded and frame.kinds[at] is not Kind.VECTOR]


def shown_columns(frame: Frame, showable: list[int], telling: Collection[str]) -> list[int]:
    """If there is no room for all, those that are `telling` come first."""
    shown = sorted(showable, key=lambda at: str(frame.names[at]) not in telling)
    return sorted(shown[:_MOST_COLUMNS])


def _names(named_rows: Rows | None, rows: Ints) -> list[str] | None:
    if named_rows is None:
        return None
    return [canvas.as_text(name, _LONGEST_TEXT) for name in named_rows.labels(rows)]


def _as_text(frame: Frame, position: int, rows: Ints) -> list[str]:
    values = frame.values(position, rows)
    if frame.kinds[position] in NUMERIC:
        numbers = np.array(values, np.float64)
        return canvas.numbers_as_text(numbers, float(np.nan_to_num(numbers).std()))
    return list(map(_value_as_text, values))


def _value_as_text(value: Any) -> str:
    if value is None:
        return "–"
    is_date = isinstance(value, datetime) and value.time() == time()
    return canvas.as_text(value.date() if is_date else value, _LONGEST_TEXT)
