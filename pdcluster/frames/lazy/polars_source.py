"""A polars LazyFrame as a source of rows."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, reduce
from typing import Any, Self

import polars as pl

from pdcluster.core.blocks import Combine, rows_per_batch
from pdcluster.core.runtime.progress import Progress
from pdcluster.frames.base import Frame
from pdcluster.frames.lazy.source import Labeller, Source, Summary
from pdcluster.frames.polars_frame import PolarsFrame

_ROW, _RESULT = "__pdcluster_row", "__pdcluster_result"
# How a query plan spells the steps that promise no order. A sort leaves that of ties open.
_UNORDERED_STEP = re.compile(
    r"\bJOIN\b|maintain_order: false|SORT BY(?!.*maintain_order: true)|\.unique\(\)"
)


class PolarsSource(Source):
    adapter = PolarsFrame
    column_type = pl.Expr
    collecting = ".collect()"
    is_local = True

    @cached_property
    def empty(self) -> Frame:
        return PolarsFrame(pl.DataFrame(schema=self.native.collect_schema()))

    @cached_property
    def height(self) -> int:
        return int(self.native.select(pl.len()).collect(engine="streaming").item())

    def _columns(self, names: Sequence[Hashable]) -> list[pl.Expr]:
        # By position, because polars would read a name such as "*" as a pattern.
        return [pl.nth(position) for position in self.empty.positions(names, "The verb uses")]

    @property
    def keeps_row_order(self) -> bool:
        return not _UNORDERED_STEP.search(self.native.explain(optimized=False))

    def every(self, step: int) -> Frame:
        chosen = self.native.with_row_index(_ROW).filter(pl.col(_ROW) % step == 0).drop(_ROW)
        return type(self)(chosen).collect()

    def head(self, count: int, having: Hashable = None) -> Frame:
        rows = self.native
        if having is not None:
            rows = rows.filter(self._columns([having])[0].is_not_null())
        return type(self)(rows.head(count)).collect()

    def stacked(self, batches: Sequence[Frame]) -> Frame:
        return PolarsFrame(pl.concat(batch.native for batch in batches))

    def only(self, names: Sequence[Hashable]) -> Self:
        return type(self)(self.native.select(self._columns(names)))

    def name_of(self, column: Any) -> Hashable:
        return column.meta.output_name() if column.meta.is_column() else None

    def with_weights(self, name: str, weights: Any) -> Self:
        if weights in self.empty:
            (weights,) = self._columns([weights])
        elif not isinstance(weights, pl.Expr):
            weights = pl.Series(weights.numbers)
        return type(self)(self.native.with_columns(weights.alias(name)))

    def collect(self) -> Frame:
        return PolarsFrame(self.native.collect(engine="streaming"))

    def fold(self, work: Callable[[int, Frame], Summary], combine: Combine[Summary]) -> Summary:
        with Progress("reading", self.height, "row") as progress:
            return reduce(combine, (work(*batch) for batch in self._batches(progress)))

    def _batches(self, progress: Progress) -> Iterator[tuple[int, Frame]]:
        # Batches of a fixed size, so that sums depend neither on the files nor on the threads.
        start, size = 0, rows_per_batch(len(self.empty.names))
        for batch in self.native.collect_batches(chunk_size=size, engine="streaming"):
            if len(batch):
                yield start, PolarsFrame(batch)
            start += len(batch)
            progress.advance(len(batch))
        if start != self.height:
            raise ValueError(
                f"The LazyFrame gave {start:,} rows after counting {self.height:,}, so its query "
                "failed or its input changed. It is read several times: write it to a file with "
                ".sink_parquet() and scan that."
            )

    def transformed(self, names: Sequence[Hashable], transform: Callable[[Frame], Any]) -> Any:
        none, size = transform(self.only(names).empty), rows_per_batch(len(names))

        def transform_morsel(rows: pl.Series) -> pl.Series:
            batches = map(PolarsFrame, rows.struct.unnest().iter_slices(size))
            table: pl.DataFrame = pl.concat([none, *map(transform, batches)])
            return table.to_struct()

        return self._with_fields(self._mapped(names, transform_morsel, none.schema), none.columns)

    def labelled(self, names: Sequence[Hashable], label: Labeller, nullable: bool) -> Any:
        none = label(self.only(names).empty, None)
        size = rows_per_batch(len(names))

        def label_morsel(rows: pl.Series) -> pl.Series:
            batches = rows.struct.unnest().iter_slices(size)
            table: pl.DataFrame = pl.concat(
                [none, *(label(PolarsFrame(batch), 0) for batch in batches)]
            )
            return table.to_struct()

        numbered = type(self)(self.native.with_row_index(_ROW))
        labels = numbered._mapped([_ROW, *names], label_morsel, none.schema)
        # Old labels give way to the new, but a column such as `distance` may be data.
        fields = [own if own == "cluster" else self.empty.unused_name(own) for own in none.columns]
        return numbered._with_fields(labels, fields).drop(_ROW)

    def _mapped(
        self, names: Sequence[Hashable], work: Callable[[pl.Series], pl.Series], schema: pl.Schema
    ) -> pl.Expr:
        rows = pl.struct(self._columns(names))
        return rows.map_batches(work, return_dtype=pl.Struct(schema), is_elementwise=True)

    def _with_fields(self, struct: pl.Expr, names: list[str]) -> Any:
        """The frame with the struct's fields as columns of those names."""
        numbers = [str(number) for number in range(len(names))]  # as a name may be a pattern
        with_struct = self.native.with_columns(struct.struct.rename_fields(numbers).alias(_RESULT))
        fields = zip(numbers, names, strict=True)
        columns = (pl.col(_RESULT).struct.field(number).alias(name) for number, name in fields)
        return with_struct.with_columns(columns).drop(_RESULT)
