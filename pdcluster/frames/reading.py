"""Choosing the columns of a lazy frame, and passing over them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from pdcluster.arguments import is_several
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block, Combine
from pdcluster.frames import misread
from pdcluster.frames.base import NUMERIC, Frame, Kind
from pdcluster.frames.matrix import map_slabs
from pdcluster.frames.per_row import read_weights
from pdcluster.frames.rows import Rows
from pdcluster.frames.selection import Names, Selection, require_kinds, select
from pdcluster.frames.source import Source, Summary

_ROWS_PREVIEWED = 1000
_WEIGHTS = "__pdcluster_weights"


class Slab(NamedTuple):
    """A block as it was read, and where in which batch it lies."""

    block: Block
    batch: Frame
    start: int
    names_position: int | None

    def labels(self, positions: Ints) -> list[Any]:
        """What users call those rows of the block."""
        if self.batch.index is None and self.names_position is None:
            return list(self.block.rows[positions].tolist())
        return Rows.of(self.batch, self.names_position).labels(self.start + positions)


@dataclass(frozen=True)
class Reading:
    """A source cut down to its features, followed by its weights and row names if it has any."""

    source: Source
    selection: Selection
    weights: Hashable  # the name of their column, or None

    @property
    def names(self) -> tuple[Hashable, ...]:
        return tuple(self.source.empty.names[: len(self.selection.positions)])

    def selection_in(self, whole: Frame) -> Selection:
        """The same choice among all the columns of the source that this was cut from."""
        positions = whole.positions(self.source.empty.names, "The verb uses")
        has_names = self.selection.names_position is not None
        return self.selection._replace(
            positions=positions[: len(self.names)],
            names_position=positions[-1] if has_names else None,
        )

    def fold(self, work: Callable[[Slab], Summary], combine: Combine[Summary]) -> Summary:
        read = partial(_read, self.selection, self.weights, self.source.is_local, work, combine)
        return self.source.fold(read, combine)


def choose_columns(
    source: Source,
    columns: Names,
    exclude: Names,
    row_names: Hashable,
    weights: Any = None,
    kinds: Sequence[Kind] = NUMERIC,
) -> Reading:
    """As `select`, judging the contents of columns by their first values."""
    if isinstance(weights, source.column_type) and (own := source.name_of(weights)) is not None:
        weights = own
    is_name = isinstance(weights, tuple) and weights in source.empty
    if isinstance(weights, source.column_type) or (is_several(weights) and not is_name):
        source, weights = source.with_weights(_WEIGHTS, weights), _WEIGHTS
    preview = _preview(source)
    _, roles = read_weights(preview, weights)
    chosen = select(preview, columns, exclude, row_names, roles=roles, kinds=kinds)
    chosen.left_out.pop(_WEIGHTS, None)
    features = [preview.names[position] for position in chosen.positions]
    if weights in features:
        source, weights = source.with_weights(_WEIGHTS, weights), _WEIGHTS
    names = features + [name for name in dict.fromkeys([weights, row_names]) if name is not None]
    selection = chosen._replace(
        positions=list(range(len(features))),
        names_position=None if row_names is None else len(names) - 1,
    )
    return Reading(source.only(names), selection, weights)


def _preview(source: Source) -> Frame:
    """Enough rows to tell what each column is; none if the types tell it all."""
    empty = source.empty
    unclear = [at for at, kind in enumerate(empty.kinds) if kind in (Kind.TEXT, Kind.OTHER)]
    unnamed = [at for at, reason in misread.leftovers(empty).items() if reason == "empty"]
    if not unclear and not unnamed:
        return empty
    head = source.head(_ROWS_PREVIEWED)
    blank = [head.names[at] for at in {*unclear, *unnamed} if head.is_blank(at)]
    return source.head(_ROWS_PREVIEWED, having=blank) if blank else head


def _read(
    selection: Selection,
    weights: Hashable,
    threaded: bool,
    work: Callable[[Slab], Summary],
    combine: Combine[Summary],
    first_row: int,
    batch: Frame,
) -> Summary:
    width = len(selection.positions)
    positions = range(width + (weights is not None))
    # A column of objects may hold numbers in one partition, nothing in the next, and then text.
    require_kinds(batch, (at for at in positions if batch.kinds[at] is not Kind.OTHER))

    def on_slab(start: int, slab: Floats) -> Summary:
        slab = np.require(slab, requirements=["C", "W", "O"])  # `work` may write to it
        rows = np.arange(first_row + start, first_row + start + slab.shape[1])
        block = Block(rows, slab[:width], None if weights is None else slab[width])
        return work(Slab(block, batch, start, selection.names_position))

    return reduce(combine, map_slabs(batch, positions, on_slab, threaded))
