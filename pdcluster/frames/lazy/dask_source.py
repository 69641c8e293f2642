"""A Dask DataFrame as a source of rows. Tasks carry all they need: workers share no settings."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial, reduce
from itertools import accumulate, pairwise
from typing import Any, Self

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import compute, tokenize
from dask.delayed import delayed

from pdcluster.core.blocks import Combine, rows_per_batch
from pdcluster.frames.base import Frame
from pdcluster.frames.lazy.source import GivenWeights, Labeller, Source, Summary
from pdcluster.frames.pandas_frame import PandasFrame
from pdcluster.frames.rows import alignment

# Merging in a tree keeps any one task from holding the summaries of all partitions.
_SUMMARIES_PER_TASK = 16
_NULLABLE = {np.dtype(np.int64): "Int64", np.dtype(np.bool_): "boolean"}
# The steps of a query that move rows between partitions, in whatever order they arrive.
_UNORDERED_STEPS = ("Merge", "Join", "Shuffle", "DropDuplicates", "SortValues", "SetIndex")


class DaskSource(Source):
    adapter = PandasFrame
    column_type = dd.Series
    collecting = ".compute()"
    is_local = False

    @cached_property
    def empty(self) -> Frame:
        return PandasFrame(self.native._meta)

    @cached_property
    def _partitions(self) -> list[tuple[Any, int, int]]:
        """Each partition, with the row at which it starts and that at which it stops."""
        # Optimising may regroup the partitions, so the very ones that are read must be counted.
        partitions = self.native.to_delayed()
        lengths = compute(*map(delayed(len), partitions))  # type: ignore[no-untyped-call]
        bounds = accumulate(lengths, initial=0)
        return [(part, *rows) for part, rows in zip(partitions, pairwise(bounds), strict=True)]

    @property
    def height(self) -> int:
        return self._partitions[-1][2]

    @property
    def keeps_row_order(self) -> bool:
        steps = (type(step).__name__ for step in self.native.expr.walk())
        return not any(kind in step for step in steps for kind in _UNORDERED_STEPS)

    def every(self, step: int) -> Frame:
        choose = delayed(_every)
        chosen = [choose(part, -start % step, step) for part, start, _ in self._partitions]
        return self.stacked(list(map(PandasFrame, compute(*chosen))))  # type: ignore[no-untyped-call]

    def head(self, count: int, having: Hashable = None) -> Frame:
        rows = self.native if having is None else self.native.dropna(subset=[having])
        return self.stacked(list(_first_rows(rows, count)))

    def stacked(self, batches: Sequence[Frame]) -> Frame:
        filled = [batch.native for batch in batches if batch.height]
        return PandasFrame(pd.concat(filled)) if filled else self.empty

    def only(self, names: Sequence[Hashable]) -> Self:
        return type(self)(self.native[list(names)])

    def name_of(self, column: Any) -> Hashable:
        name: Hashable = column.name
        is_own = name in self.empty and tokenize(self.native[name]) == tokenize(column)
        return name if is_own else None

    def with_weights(self, name: str, weights: Any) -> Self:
        if not isinstance(weights, dd.Series) and weights in self.empty:
            weights = self.native[weights]
        if isinstance(weights, dd.Series):
            return type(self)(self.native.assign(**{name: weights}))
        add = delayed(partial(_add_weights, name))
        partitions = [
            add(part, weights.part(start, stop)) for part, start, stop in self._partitions
        ]
        meta = self.native._meta.assign(**{name: 0.0})
        return type(self)(dd.from_delayed(partitions, meta, verify_meta=False))

    def collect(self) -> Frame:
        return PandasFrame(self.native.compute())

    def fold(self, work: Callable[[int, Frame], Summary], combine: Combine[Summary]) -> Summary:
        summarise = delayed(partial(_summarise, work), traverse=False)
        merge = delayed(partial(reduce, combine), traverse=False)
        tasks = [summarise(start, part) for part, start, stop in self._partitions if stop > start]
        while len(tasks) > 1:
            groups = range(0, len(tasks), _SUMMARIES_PER_TASK)
            tasks = [merge(tasks[first : first + _SUMMARIES_PER_TASK]) for first in groups]
        summary: Summary = tasks[0].compute()
        return summary

    def transformed(self, names: Sequence[Hashable], transform: Callable[[Frame], Any]) -> Any:
        work = partial(_transform, transform, rows_per_batch(len(names)))
        return self.native.map_partitions(work, meta=transform(self.empty))

    def labelled(self, names: Sequence[Hashable], label: Labeller, nullable: bool) -> Any:
        none = label(self.only(names).empty, None)
        if nullable:  # in every partition alike, whether it has a gap or not
            none = none.astype(
                {name: _NULLABLE.get(kind, kind) for name, kind in none.dtypes.items()}
            )
        work = partial(_label, label, none, rows_per_batch(len(names)))
        table = self.native[list(names)].map_partitions(work, meta=none)
        return table["cluster"] if list(none) == ["cluster"] else table


def _every(partition: Any, first: int, step: int) -> Any:
    return partition.iloc[first::step]


def _first_rows(frame: Any, count: int) -> Iterator[Frame]:
    for partition in frame.to_delayed():
        if count:
            head = partition.head(count).compute()
            count -= len(head)
            yield PandasFrame(head)


def _summarise(work: Callable[[int, Frame], Summary], start: int, partition: Any) -> Summary:
    return work(start, PandasFrame(partition))


def _add_weights(name: str, partition: Any, weights: GivenWeights) -> Any:
    order = alignment(partition.index, weights.index, "weights")
    return partition.assign(**{name: weights.numbers if order is None else weights.numbers[order]})


def _batches(partition: Any, size: int) -> list[Frame]:
    starts = range(0, len(partition), size)
    return [PandasFrame(partition.iloc[start : start + size]) for start in starts]


def _transform(transform: Callable[[Frame], Any], size: int, partition: Any) -> Any:
    if len(partition) <= size:
        return transform(PandasFrame(partition))
    return pd.concat(map(transform, _batches(partition, size)))


def _label(label: Labeller, none: Any, size: int, partition: Any) -> Any:
    tables = [label(batch, None) for batch in _batches(partition, size)]
    if not tables:
        return none
    table = pd.concat(tables)
    # A row without any value has no label under any policy, and only a nullable type can say so.
    return table if table.isna().any(axis=None) else table.astype(none.dtypes)
