"""Reading and writing eager polars."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.frames.base import (
    ARITHMETIC,
    TICKS_PER_DAY,
    Frame,
    Kind,
    Numbers,
    Reader,
    Ticks,
    are_number_types,
)

_KIND_BY_TYPE: dict[type, Kind] = {
    pl.Boolean: Kind.BOOLEAN,
    pl.String: Kind.TEXT,
    pl.Categorical: Kind.CATEGORY,
    pl.Enum: Kind.ORDERED,
    pl.Date: Kind.DATE,
    pl.Datetime: Kind.DATE,
    pl.Duration: Kind.DURATION,
    pl.Time: Kind.DURATION,
}

# Up to so many, or with long columns, a Series for each column is the quicker way to a frame.
_MANY_COLUMNS, _MANY_ROWS = 50, 200
_FEW_ROWS = 30  # so many are fetched one by one in the time that a gather takes to start


def kind_of(dtype: pl.DataType) -> Kind:
    if kind := _KIND_BY_TYPE.get(type(dtype)):
        return kind
    if dtype.is_numeric():
        return Kind.FLOAT if dtype.is_float() else Kind.EXACT
    is_list = isinstance(dtype, pl.List | pl.Array)
    return Kind.VECTOR if is_list and kind_of(_element_type(dtype)) in ARITHMETIC else Kind.OTHER


def _element_type(dtype: Any) -> Any:
    return getattr(dtype, "inner", dtype)


class PolarsFrame(Frame):
    library = "polars"
    has_duplicate_names = False
    _PLAIN_KINDS: ClassVar = {
        **dict.fromkeys((pl.Float64, pl.Float32), Kind.FLOAT),
        **dict.fromkeys((pl.Int64, pl.Int32), Kind.EXACT),
    }

    @cached_property
    def names(self) -> list[Hashable]:
        names: list[Hashable] = self.native.columns
        return names

    @classmethod
    def of_column(cls, column: Any) -> Self:
        return cls(column.to_frame())

    @cached_property
    def _dtypes(self) -> list[pl.DataType]:
        dtypes: list[pl.DataType] = self.native.dtypes
        return dtypes

    def _kind(self, position: int) -> Kind:
        if self._dtypes[position] == pl.Object:
            types = set(map(type, self.column(position))) - {type(None)}
            return Kind.EXACT if types and are_number_types(types) else Kind.OTHER
        return kind_of(self._dtypes[position])

    def _float_bits(self, position: int) -> int:
        return {"Float32": 32, "Float16": 16}.get(str(_element_type(self._dtypes[position])), 64)

    def reader(self, position: int) -> Reader:
        column: pl.Series = self.column(position)
        if column.dtype == pl.Object:
            column = pl.Series(np.array(column.to_list(), np.float64))
        if type(column.dtype) in self._PLAIN_KINDS:
            if column.n_chunks() == 1 and not column.has_nulls():
                view = column.to_numpy()
                return lambda start, stop: view[start:stop]
            return lambda start, stop: column.slice(start, stop - start).to_numpy()
        return lambda start, stop: column.slice(start, stop - start).cast(pl.Float64).to_numpy()

    def reader_of_all(self, positions: Sequence[int]) -> Reader | None:
        if not self._are_plain(positions):
            return None
        chosen = self.native if self._are_all(positions) else self.native[:, positions]

        def read(start: int, stop: int) -> Numbers:
            rows = chosen if stop - start == self.height else chosen.slice(start, stop - start)
            return np.asarray(rows.to_numpy())

        return read

    def ticks(self, position: int) -> Ticks:
        column: pl.Series = self.column(position)
        unit = getattr(column.dtype, "time_unit", "D" if column.dtype == pl.Date else "ns")
        counts = column.to_physical().cast(pl.Int64).fill_null(0)
        zone = getattr(column.dtype, "time_zone", None)
        return Ticks(counts.to_numpy(), column.is_null().to_numpy(), TICKS_PER_DAY[unit], zone)

    def vector_lengths(self, position: int) -> Ints:
        column: pl.Series = self.column(position)
        if isinstance(column.dtype, pl.Array):
            return column.dtype.size * column.is_not_null().to_numpy().astype(np.int64)
        return column.list.len().fill_null(0).cast(pl.Int64).to_numpy()

    def vector_elements(self, position: int) -> Reader:
        column: pl.Series = self.column(position)
        has_vector = self.vector_lengths(position) > 0

        def read(start: int, stop: int) -> Numbers:
            vectors = column.slice(start, stop - start)
            if not has_vector[start:stop].all():
                vectors = vectors.filter(has_vector[start:stop])
            if vectors.is_empty():
                return np.empty(0)
            elements = PolarsFrame.of_column(vectors.explode())
            return elements.reader(0)(0, elements.height)

        return read

    def _present(self, position: int) -> pl.Series:
        column: pl.Series = self.column(position)
        return column.fill_nan(None) if column.dtype.is_float() else column

    def is_blank(self, position: int) -> bool:
        return self._present(position).null_count() == self.height

    def codes(self, position: int) -> Ints:
        column = self._present(position)
        distinct = column.drop_nulls().unique().sort()
        if distinct.is_empty():
            return np.full(self.height, -1)
        ranks = np.arange(len(distinct))
        return column.replace_strict(distinct, ranks, default=-1, return_dtype=pl.Int64).to_numpy()

    def _ordered_levels(self, position: int) -> tuple[Ints, list[Any]]:
        column = self.column(position)
        codes = column.to_physical().cast(pl.Int64).fill_null(-1)
        return codes.to_numpy(), column.dtype.categories.to_list()

    def column(self, position: int, rows: Ints | None = None) -> Any:
        # Without its name, which polars would read as a pattern if it were one such as "*".
        column = self.native.to_series(position).alias("")
        return column if rows is None else column.gather(self.series("", rows, null=rows < 0))

    def values(self, position: int, rows: Ints) -> list[Any]:
        if type(self._dtypes[position]) in self._PLAIN_KINDS and len(rows) <= _FEW_ROWS:
            numbers = map(self.native.to_series(position).item, rows.tolist())
            return [None if number != number else number for number in numbers]
        return self._present(position).gather(rows).to_list()

    def take(self, rows: Ints, added: Mapping[str, Any]) -> Any:
        taken, new = self.native[rows], self.table(added)
        if any(map(self.__contains__, added)):
            return taken.with_columns(new)
        return taken.hstack(new, in_place=True)  # without a query's walk over every column

    def replace(self, positions: Sequence[int], columns: Floats | list[Any]) -> Any:
        is_whole = isinstance(columns, np.ndarray) and self._are_all(positions)
        if is_whole and _is_wide(np.transpose(columns)) and not np.isnan(columns).any():
            return _from_matrix(self.names, np.transpose(columns))
        replaced = self.native.get_columns()
        new_columns = _as_series(columns) if isinstance(columns, np.ndarray) else columns
        for position, values in zip(positions, new_columns, strict=True):
            old = replaced[position]
            new = (values if isinstance(values, pl.Series) else pl.Series(values)).alias(old.name)
            has_nulls = old.has_nulls() and not new.has_nulls()
            replaced[position] = new.set(old.is_null(), None) if has_nulls else new
        return pl.DataFrame(replaced)

    @classmethod
    def categories(cls, codes: Ints, levels: Sequence[str]) -> Any:
        return pl.Series(levels, dtype=pl.Enum(levels)).gather(
            cls.series("", codes, null=codes < 0)
        )

    @classmethod
    def zoned(cls, times: Numbers, zone: str) -> Any:
        return pl.Series(times).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)

    @classmethod
    def vectors(cls, matrix: Floats) -> Any:
        rows = np.arange(len(matrix))
        vectors = pl.Series(
            np.ascontiguousarray(matrix), dtype=pl.Array(pl.Float64, matrix.shape[1])
        )
        is_missing = np.asarray(np.isnan(matrix).all(axis=1))
        return (
            vectors.gather(cls.series("", rows, null=is_missing)) if is_missing.any() else vectors
        )

    @classmethod
    def series(cls, name: str, values: Any, index: Any = None, null: Bools | None = None) -> Any:
        column = pl.Series(name, values, nan_to_null=True)
        if null is not None and null.any():
            column = column.zip_with(pl.Series(~null), column.clear(len(column)))
        return column

    @classmethod
    def table(cls, columns: Mapping[Any, Any], index: Any = None) -> Any:
        return pl.DataFrame([cls.series(str(name), column) for name, column in columns.items()])

    @classmethod
    def _matrix_table(cls, keys: Mapping[Any, Any], names: list[str], matrix: Floats) -> Any:
        if not _is_wide(matrix):
            return super()._matrix_table(keys, names, matrix)
        table: pl.DataFrame = cls.table(keys)
        return pl.concat([table, _from_matrix(names, matrix)], how="horizontal")


def _is_wide(matrix: Floats) -> bool:
    rows, columns = matrix.shape
    return bool(columns > _MANY_COLUMNS and 0 < rows <= min(_MANY_ROWS, columns))


def _from_matrix(names: Sequence[Any], matrix: Floats) -> pl.DataFrame:
    """With NaN as null. A Python call for each column would take ten times as long as its copy."""
    rows = _as_series(matrix, nan_to_null=True)
    turned = pl.DataFrame([row.alias(str(number)) for number, row in enumerate(rows)])
    return turned.transpose(column_names=names)


def _as_series(vectors: Floats, nan_to_null: bool = False) -> list[pl.Series]:
    """A slice of one long Series is made in a third of the time of a new one."""
    whole, (count, length) = pl.Series(vectors.ravel(), nan_to_null=nan_to_null), vectors.shape
    return [whole.slice(number * length, length) for number in range(count)]
