"""A Dask DataFrame as a source of rows. Tasks carry all they need: workers share no settings."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from itertools import accumulate, pairwise
from typing import Any, Self

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import compute, tokenize
from dask.delayed import delayed
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats
from pdcluster.core.blocks import Combine, rows_per_batch
from pdcluster.core.statistics.scaling import apply_scaling
from pdcluster.frames.base import Frame
from pdcluster.frames.pandas_frame import Adapter as Eager
from pdcluster.frames.per_row import read_weights
from pdcluster.frames.source import Labeller, Source, Summary

_SUMMARIES_PER_TASK = 16
_NULLABLE = {"i": "Int64", "b": "boolean", "f": "float64"}


class Adapter(Source):
    adapter = Eager
    column_type = dd.Series
    collecting = ".compute()"
    is_local = False

    @cached_property
    def empty(self) -> Frame:
        return Eager(self.native._meta)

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

    def head(self, count: int, having: Sequence[Hashable] = ()) -> Frame:
        parts = [self.native, *(self.native.dropna(subset=[name]) for name in having)]
        heads = [head for part in parts for head in _first_rows(part, count) if len(head)]
        return Eager(pd.concat(heads)) if heads else self.empty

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
        rows = Eager(pd.DataFrame(index=range(self.height)))
        rows.index = None  # each partition checks its own
        numbers, _ = read_weights(rows, weights)
        values: Any = weights.iloc if isinstance(weights, pd.Series) else numbers
        add = delayed(partial(_add_weights, name))
        partitions = [add(part, values[start:stop]) for part, start, stop in self._partitions]
        meta = self.native._meta.assign(**{name: 0.0})
        return type(self)(dd.from_delayed(partitions, meta, verify_meta=False))

    def collect(self) -> Frame:
        return Eager(self.native.compute())

    def fold(self, work: Callable[[int, Frame], Summary], combine: Combine[Summary]) -> Summary:
        summarise = delayed(partial(_summarise, work), traverse=False)
        merge = delayed(partial(reduce, combine), traverse=False)
        tasks = [summarise(start, part) for part, start, stop in self._partitions if stop > start]
        while len(tasks) > 1:
            groups = range(0, len(tasks), _SUMMARIES_PER_TASK)
            tasks = [merge(tasks[first : first + _SUMMARIES_PER_TASK]) for first in groups]
        summary: Summary = tasks[0].compute()
        return summary

    def scaled(self, names: Sequence[Hashable], offset: Floats, divisor: Floats) -> Any:
        scale = partial(_scale, names, offset, divisor)
        return self.native.map_partitions(scale, meta=scale(self.native._meta))

    def labelled(
        self,
        names: Sequence[Hashable],
        label: Labeller,
        types: Mapping[Any, NDArray[Any]],
        nullable: bool,
    ) -> Any:
        none = Eager.table(types, self.empty.index)
        if nullable:  # in every partition alike, whether it has a gap or not
            none = none.astype(
                {name: _NULLABLE[values.dtype.kind] for name, values in types.items()}
            )
        work = partial(_label, label, none, rows_per_batch(len(names)))
        table = self.native[list(names)].map_partitions(work, meta=none)
        return table["cluster"] if list(types) == ["cluster"] else table


def _first_rows(frame: Any, count: int) -> Iterator[pd.DataFrame]:
    for partition in frame.to_delayed():
        if count:
            yield (head := partition.head(count).compute())
            count -= len(head)


def _summarise(work: Callable[[int, Frame], Summary], start: int, partition: Any) -> Summary:
    return work(start, Eager(partition))


def _add_weights(name: str, partition: Any, weights: Any) -> Any:
    return partition.assign(**{name: read_weights(Eager(partition), weights)[0]})


def _scale(names: Sequence[Hashable], offset: Floats, divisor: Floats, partition: Any) -> Any:
    frame = Eager(partition)
    positions = frame.positions(names, "Scaling uses")
    columns = np.array([frame.reader(at)(0, frame.height) for at in positions], np.float64)
    apply_scaling(columns.T, offset, divisor)
    return frame.replace(positions, columns)


def _label(label: Labeller, none: Any, size: int, partition: Any) -> Any:
    batches = (partition.iloc[start : start + size] for start in range(0, len(partition), size))
    tables = [label(Eager(batch), None).astype(none.dtypes) for batch in batches]
    return pd.concat(tables) if tables else none
