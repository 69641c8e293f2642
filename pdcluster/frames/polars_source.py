"""A polars LazyFrame as a source of rows."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any, Self

import polars as pl
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats
from pdcluster.core.blocks import Combine, rows_per_batch
from pdcluster.core.runtime.progress import Progress
from pdcluster.frames.base import Frame
from pdcluster.frames.per_row import read_weights
from pdcluster.frames.polars_frame import Adapter as Eager
from pdcluster.frames.source import Labeller, Source, Summary

_ROW, _LABELS = "__pdcluster_row", "__pdcluster_labels"


class Adapter(Source):
    adapter = Eager
    column_type = pl.Expr
    collecting = ".collect()"
    is_local = True

    @cached_property
    def empty(self) -> Frame:
        return Eager(pl.DataFrame(schema=self.native.collect_schema()))

    @cached_property
    def height(self) -> int:
        return int(self.native.select(pl.len()).collect(engine="streaming").item())

    def _columns(self, names: Sequence[Hashable]) -> list[pl.Expr]:
        # By position, because polars would read a name such as "*" as a pattern.
        return [pl.nth(position) for position in self.empty.positions(names, "The verb uses")]

    def head(self, count: int, having: Sequence[Hashable] = ()) -> Frame:
        filtered = (self.native.filter(column.is_not_null()) for column in self._columns(having))
        parts = [self.native, *filtered]
        return Eager(pl.concat(part.head(count) for part in parts).collect(engine="streaming"))

    def only(self, names: Sequence[Hashable]) -> Self:
        return type(self)(self.native.select(self._columns(names)))

    def name_of(self, column: Any) -> Hashable:
        return column.meta.output_name() if column.meta.is_column() else None

    def with_weights(self, name: str, weights: Any) -> Self:
        if weights in self.empty:
            weights = pl.col(weights)
        elif not isinstance(weights, pl.Expr):
            rows = Eager(pl.Series(dtype=pl.Null).clear(self.height).to_frame())
            weights = pl.Series(read_weights(rows, weights)[0])
        return type(self)(self.native.with_columns(weights.alias(name)))

    def collect(self) -> Frame:
        return Eager(self.native.collect(engine="streaming"))

    def fold(self, work: Callable[[int, Frame], Summary], combine: Combine[Summary]) -> Summary:
        with Progress("reading", self.height, "row") as progress:
            return reduce(combine, (work(*batch) for batch in self._batches(progress)))

    def _batches(self, progress: Progress) -> Iterator[tuple[int, Frame]]:
        # Batches of a fixed size, so that sums depend neither on the files nor on the threads.
        start, size = 0, rows_per_batch(len(self.empty.names))
        for batch in self.native.collect_batches(chunk_size=size, engine="streaming"):
            if len(batch):
                yield start, Eager(batch)
            start += len(batch)
            progress.advance(len(batch))
        if start != self.height:
            raise ValueError(
                f"The LazyFrame gave {start:,} rows after counting {self.height:,}, so its query "
                "failed or its input changed. It is read several times: write it to a file with "
                ".sink_parquet() and scan that."
            )

    def scaled(self, names: Sequence[Hashable], offset: Floats, divisor: Floats) -> Any:
        steps = zip(self._columns(names), offset.tolist(), divisor.tolist(), strict=True)
        return self.native.with_columns(
            (column.cast(pl.Float64) - subtracted) / spread for column, subtracted, spread in steps
        )

    def labelled(
        self,
        names: Sequence[Hashable],
        label: Labeller,
        types: Mapping[Any, NDArray[Any]],
        nullable: bool,
    ) -> Any:
        none, size = Eager.table(types), rows_per_batch(len(names))

        def label_morsel(rows: pl.Series) -> pl.Series:
            batches = rows.struct.unnest().iter_slices(size)
            table: pl.DataFrame = pl.concat([none, *(label(Eager(batch), 0) for batch in batches)])
            return table.to_struct()

        numbered = type(self)(self.native.with_row_index(_ROW))
        labels = pl.struct(numbered._columns([_ROW, *names])).map_batches(
            label_morsel, return_dtype=pl.Struct(none.schema), is_elementwise=True
        )
        # Old labels give way to the new, but a column such as `distance` may be data.
        fields = [own if own == "cluster" else self.empty.unused_name(own) for own in none.columns]
        return (
            numbered.native.with_columns(labels.struct.rename_fields(fields).alias(_LABELS))
            .with_columns(pl.col(_LABELS).struct.unnest())
            .drop(_ROW, _LABELS)
        )
