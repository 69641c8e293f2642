"""Passing over the features of a lazy frame, a block of rows at a time."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block, Combine
from pdcluster.frames.base import Frame
from pdcluster.frames.lazy.source import Source, Summary
from pdcluster.frames.rows import Rows
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.slabs import map_slabs


class Slab(NamedTuple):
    """A block, and the batch that it was read from."""

    block: Block
    batch: Frame
    first_row: int  # of the batch, in the whole source
    names_position: int | None

    def labels(self, rows: Ints) -> list[Any]:
        """What users call the rows that have those numbers in the whole source."""
        if self.batch.index is None and self.names_position is None:
            return list(rows.tolist())
        return Rows.of(self.batch, self.names_position).labels(rows - self.first_row)


@dataclass(frozen=True)
class Reading:
    """A source cut down to its features, followed by its weights and row names if it has any."""

    source: Source
    layout: Layout
    weights: Hashable  # the name of their column, or None
    names_position: int | None

    def fold(self, work: Callable[[Slab], Summary], combine: Combine[Summary]) -> Summary:
        has_weights, is_threaded = self.weights is not None, self.source.is_local
        reader = _BatchReader(self.layout, has_weights, self.names_position, is_threaded)
        return self.source.fold(partial(reader.fold, work, combine), combine)


class _BatchReader(NamedTuple):
    """All that a worker needs to know. The source itself stays behind."""

    layout: Layout
    has_weights: bool
    names_position: int | None
    is_threaded: bool

    def fold(
        self,
        work: Callable[[Slab], Summary],
        combine: Combine[Summary],
        first_row: int,
        batch: Frame,
    ) -> Summary:
        features = range(len(self.layout.features))
        read_weights = batch.reader(len(features)) if self.has_weights else None

        def on_slab(start: int, slab: Floats) -> Summary:
            stop = start + len(slab)
            # `work` may write to it, so it must not be a view of the batch.
            columns = slab.T if slab.flags.owndata and slab.T.flags.c_contiguous else slab.T.copy()
            weights = None if read_weights is None else np.array(read_weights(start, stop), float)
            block = Block(np.arange(first_row + start, first_row + stop), columns, weights)
            return work(Slab(block, batch, first_row, self.names_position))

        return reduce(
            combine, map_slabs(batch, features, self.layout, on_slab, threaded=self.is_threaded)
        )
