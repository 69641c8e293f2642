"""Reading and writing eager polars."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.frames.base import Frame, Kind, are_number_types

_KIND_BY_TYPE: dict[type, Kind] = {
    pl.Boolean: Kind.BOOLEAN,
    pl.String: Kind.TEXT,
    pl.Categorical: Kind.CATEGORY,
    pl.Enum: Kind.ORDERED,
}


def kind_of(dtype: pl.DataType) -> Kind:
    if kind := _KIND_BY_TYPE.get(type(dtype)):
        return kind
    if dtype.is_numeric():
        return Kind.FLOAT if dtype.is_float() else Kind.EXACT
    return Kind.TIME if dtype.is_temporal() else Kind.OTHER


class Adapter(Frame):
    library = "polars"
    _PLAIN_KINDS: ClassVar = {
        **dict.fromkeys((pl.Float64, pl.Float32), Kind.FLOAT),
        **dict.fromkeys((pl.Int64, pl.Int32), Kind.EXACT),
    }

    @cached_property
    def names(self) -> list[Hashable]:
        return list(self.native.columns)

    @classmethod
    def of_column(cls, column: Any) -> Self:
        return cls(column.to_frame())

    @cached_property
    def _dtypes(self) -> list[pl.DataType]:
        return list(self.native.dtypes)

    def _kind(self, position: int) -> Kind:
        if self._dtypes[position] == pl.Object:
            types = set(map(type, self.column(position))) - {type(None)}
            return Kind.EXACT if types and are_number_types(types) else Kind.OTHER
        return kind_of(self._dtypes[position])

    def reader(self, position: int) -> Callable[[int, int], NDArray[Any]]:
        column: pl.Series = self.column(position)
        if column.dtype == pl.Object:
            column = pl.Series(np.array(column.to_list(), np.float64))
        if type(column.dtype) in self._PLAIN_KINDS:
            return lambda start, stop: column.slice(start, stop - start).to_numpy()
        return lambda start, stop: column.slice(start, stop - start).cast(pl.Float64).to_numpy()

    def read_at_once(self, positions: Sequence[int]) -> Floats | None:
        if not self._are_plain(positions):
            return None
        chosen = self.native if self._are_all(positions) else self.native[:, positions]
        return np.asarray(chosen.to_numpy(), np.float64).T

    def _present(self, position: int) -> pl.Series:
        column: pl.Series = self.column(position)
        return column.fill_nan(None) if column.dtype.is_float() else column

    def is_blank(self, position: int) -> bool:
        return bool(self.column(position).null_count() == self.height)

    def codes(self, position: int) -> Ints:
        column = self._present(position)
        distinct = column.drop_nulls().unique().sort()
        if distinct.is_empty():
            return np.full(self.height, -1)
        ranks = np.arange(len(distinct))
        return column.replace_strict(distinct, ranks, default=-1, return_dtype=pl.Int64).to_numpy()

    def levels(self, position: int) -> Ints:
        column: pl.Series = self.column(position)
        return column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()

    def column(self, position: int, rows: Ints | None = None) -> Any:
        column = self.native.to_series(position)
        return column if rows is None else column.gather(self.series("", rows, null=rows < 0))

    def values(self, position: int, rows: Ints) -> list[Any]:
        return self._present(position).gather(rows).to_list()

    def take(self, rows: Ints, added: Mapping[str, Any]) -> Any:
        return self.native[rows].with_columns(self.table(added))

    def replace(self, positions: Sequence[int], columns: Floats) -> Any:
        replaced = self.native.get_columns()
        for position, values in zip(positions, columns, strict=True):
            old = replaced[position]
            new = pl.Series(old.name, values)
            replaced[position] = new.set(old.is_null(), None) if old.null_count() else new
        return pl.DataFrame(replaced)

    @classmethod
    def series(cls, name: str, values: Any, index: Any = None, null: Bools | None = None) -> Any:
        column = pl.Series(name, values, nan_to_null=True)
        if null is not None and null.any():
            column = column.zip_with(pl.Series(~null), column.clear(len(column)))
        return column

    @classmethod
    def table(cls, columns: Mapping[Any, Any], index: Any = None) -> Any:
        return pl.DataFrame([cls.series(str(name), column) for name, column in columns.items()])
