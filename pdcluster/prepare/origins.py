"""Where the rows come from: a frame in memory, or a lazy one that is collected or streamed."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import partial
from typing import Any, Literal

from pdcluster.arguments import is_several
from pdcluster.core.arrays import Bools, Floats
from pdcluster.core.blocks import sample_size, sampling_bytes
from pdcluster.core.runtime import memory
from pdcluster.frames.base import Frame, Kind
from pdcluster.frames.lazy.source import GivenWeights, Source
from pdcluster.frames.libraries import wrap_column
from pdcluster.frames.per_row import (
    Column,
    Roles,
    column_for,
    require_one_for_each,
    weights_in,
)
from pdcluster.prepare.columns.identifiers import suspicious_names
from pdcluster.prepare.columns.misread import unnamed_columns
from pdcluster.prepare.columns.selection import ADDED, Selection, positions_of
from pdcluster.prepare.encodings import MOST_LEVELS, level_text
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.lazy.reading import Reading
from pdcluster.prepare.lazy.streamed import StreamedMatrix
from pdcluster.prepare.matrix import Matrix
from pdcluster.prepare.options import Options

# Enough to tell what a column holds, and few enough to cost nothing beside a pass.
_ROWS_PREVIEWED = 2000
_ADDED_WEIGHTS = "__pdcluster_weights"
# Beside the collected columns and their matrix, k-means keeps this much for each row.
_WORKING_BYTES_PER_ROW = 48
# At worst it holds the matrix, a copy on the sphere, tiles, and a sample of half of the rows.
_MOST_BYTES_PER_VALUE, _MOST_BYTES_PER_ROW = 26, 80


class Origin(ABC):
    preview: Frame  # every column, with enough rows to tell what each one is
    height: int
    roles: Roles
    is_weighted = False
    weights_name: Hashable = None  # if the weights are a column of the frame
    weights: Floats | None = None  # of all rows, once they are in memory

    @abstractmethod
    def read(self, selection: Selection, mixed: bool) -> Matrix: ...

    def _note_weights(self, column: Column) -> None:
        self.is_weighted, self.roles = True, self.roles | column.roles
        for position in column.roles:
            self.weights_name = self.preview.names[position]


class EagerOrigin(Origin):
    """`keep` chooses among the rows. `order` and `keeps_float32` are as for `HeldMatrix`."""

    def __init__(
        self,
        frame: Frame,
        weights: Any = None,
        *,
        roles: Roles | None = None,
        keep: Bools | None = None,
        order: Literal["C", "F"] = "C",
        keeps_float32: bool = False,
    ) -> None:
        self.preview, self.height, self.roles = frame, frame.height, roles or {}
        self._keep = keep
        self._copy = partial(HeldMatrix, order=order, keeps_float32=keeps_float32)
        if weights is not None:
            column = column_for(frame, "weights", weights)
            self.weights = weights_in(column)
            memory.set_aside(2 * self.weights.nbytes)  # with those of the rows that are kept
            self._note_weights(column)

    def read(self, selection: Selection, mixed: bool) -> HeldMatrix:
        layout = Layout.of(self.preview, selection.positions, mixed)
        matrix = self._copy(self.preview, selection.positions, layout, selection.names_position)
        if self._keep is not None:
            matrix.keep(self._keep)
        if not self.preview.has_row_order:
            matrix.sort(self.weights)
        return matrix


class LazyOrigin(Origin):
    """A lazy frame in which to look for `k` centres.

    It is collected if it has no more rows than a sample would, and otherwise as `collects` says.
    `advice` is a sentence on what else the verb offers if it does not fit.
    """

    def __init__(
        self,
        source: Source,
        options: Options,
        collects: Literal["always", "if it fits", "never"],
        weights: Any = None,
        k: int = 1,
        seed: int = 0,
        advice: str = "",
    ) -> None:
        self._collects, self._k, self._seed, self._advice = collects, k, seed, advice
        self._source, self._weights = _with_weights(source, weights)
        self.height, self.roles = self._source.height, {}
        self.preview = _preview(self._source, options)
        if self._weights is not None:
            column = column_for(self.preview, "weights", self._weights)
            weights_in(column)
            self._note_weights(column)
            if self._weights == _ADDED_WEIGHTS:
                self.weights_name, self.roles = None, dict.fromkeys(column.roles, ADDED)

    def read(self, selection: Selection, mixed: bool) -> Matrix:
        source, weights, features = self._source, self._weights, list(selection.names)
        if weights in features:
            source, weights = source.with_weights(_ADDED_WEIGHTS, weights), _ADDED_WEIGHTS
        names = features + [weights] * (weights is not None)
        names_position = None
        if selection.names_position is not None:
            row_names = self.preview.names[selection.names_position]
            names += [row_names] * (row_names not in names)
            names_position = names.index(row_names)
        source = source.only(names)
        layout = Layout.of(self.preview, selection.positions, mixed)
        if self._is_collected(source, layout):
            frame = source.collect()
            if weights is not None:
                self.weights = weights_in(column_for(frame, "weights", weights))
            positions = list(range(len(features)))
            return HeldMatrix(frame, positions, Layout.of(frame, positions, mixed), names_position)
        layout = Layout.of(self.preview, selection.positions, mixed, self._levels)
        reading = Reading(source, layout, weights, names_position)
        size = sample_size(layout.width, self._k)
        memory.reserve(sampling_bytes(size, layout.width), "A sample of", size)
        return StreamedMatrix(reading, self.preview, selection.positions, size, self._seed)

    def _is_collected(self, source: Source, layout: Layout) -> bool:
        others = len(source.empty.names) - len(layout.features)
        needed = self.height * (16 * (layout.width + others) + _WORKING_BYTES_PER_ROW)
        if self._collects == "always":
            memory.require(
                needed,
                f"Collecting the lazy frame's {self.height:,} rows, which this method needs,",
                f"Fit a sample and predict the rest. {self._advice}".strip(),
            )
            return True
        if self.height <= sample_size(layout.width, self._k):
            return True
        if self._collects != "if it fits" or not source.is_local:
            return False
        # Rows that are collected must not be refused later, when they could have been streamed.
        most = self.height * (_MOST_BYTES_PER_VALUE * (layout.width + others) + _MOST_BYTES_PER_ROW)
        return most + memory.buffer_bytes(most) <= memory.room() and memory.fits(needed)

    def _levels(self, position: int) -> list[Any]:
        """By a pass, since the preview may have missed the rare ones."""
        return self._source.only([self.preview.names[position]]).fold(_levels_in, _joined_levels)


def _levels_in(first_row: int, batch: Frame) -> list[Any]:
    if batch.kinds[0] is Kind.ORDERED:
        return batch.levels(0)[1]
    return [] if batch.is_blank(0) else batch.levels(0)[1][: MOST_LEVELS + 1]


def _joined_levels(earlier: list[Any], later: list[Any]) -> list[Any]:
    known = set(map(level_text, earlier))
    new = [level for level in later if level_text(level) not in known]
    return earlier + new[: max(MOST_LEVELS + 1 - len(earlier), 0)] if earlier else later


def _with_weights(source: Source, weights: Any) -> tuple[Source, Hashable]:
    """The source with its weights as a column, and that column's name."""
    if isinstance(weights, source.column_type):
        own_name = source.name_of(weights)
        if own_name is not None:
            return source, own_name
        return source.with_weights(_ADDED_WEIGHTS, weights), _ADDED_WEIGHTS
    if not is_several(weights) or (isinstance(weights, tuple) and weights in source.empty):
        return source, weights
    if not source.keeps_row_order:
        raise ValueError(
            "weights has a value for each row, but this lazy query has a step such as a join, "
            "a sort or unique, which may give the rows in another order each time. Make the "
            "weights a column of the query, and pass its name."
        )
    given = wrap_column("weights", weights)
    require_one_for_each(source.height, "weights", given)
    numbers = weights_in(Column(given, 0, None, {}))
    return source.with_weights(_ADDED_WEIGHTS, GivenWeights(numbers, given.index)), _ADDED_WEIGHTS


def _preview(source: Source, options: Options) -> Frame:
    """No rows if names and types tell it all, and rows from all over if there is text to judge."""
    empty = source.empty
    if empty.is_plain and not suspicious_names(empty) and not unnamed_columns(empty):
        return empty
    candidates = set(
        positions_of(empty, options.get("columns"), "columns") or range(len(empty.names))
    )
    candidates.difference_update(positions_of(empty, options.get("exclude"), "exclude"))
    # The first rows of a column that is named like an identifier may be whole numbers by chance.
    doubtful = {at for at in suspicious_names(empty) if empty.kinds[at] is Kind.FLOAT}
    if any(at in doubtful or empty.kinds[at] in (Kind.TEXT, Kind.OTHER) for at in candidates):
        rows = source.every(source.height // _ROWS_PREVIEWED + 1)
    else:
        rows = source.head(_ROWS_PREVIEWED)
    if rows.height == source.height:
        return rows
    blank = [empty.names[position] for position in sorted(candidates) if rows.is_blank(position)]
    return source.stacked([rows, *(source.head(_ROWS_PREVIEWED, name) for name in blank)])
