"""Reading and writing Arrow tables."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.frames.base import ARITHMETIC, NUMERIC, TICKS_PER_DAY, Frame, Kind, Reader, Ticks

_KIND_BY_TEST = {
    pa.types.is_floating: Kind.FLOAT,
    pa.types.is_integer: Kind.EXACT,
    pa.types.is_decimal: Kind.EXACT,
    pa.types.is_boolean: Kind.BOOLEAN,
    pa.types.is_string: Kind.TEXT,
    pa.types.is_large_string: Kind.TEXT,
    pa.types.is_string_view: Kind.TEXT,
    pa.types.is_timestamp: Kind.DATE,
    pa.types.is_date: Kind.DATE,
    pa.types.is_duration: Kind.DURATION,
    pa.types.is_time: Kind.DURATION,
}
_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def _decoded_type(dtype: Any) -> Any:
    """The type behind an encoding that only saves space, as a dictionary of floats does."""
    if pa.types.is_run_end_encoded(dtype):
        return dtype.value_type
    if pa.types.is_dictionary(dtype) and pa.types.is_floating(dtype.value_type):
        return dtype if dtype.ordered else dtype.value_type
    return dtype


def kind_of(dtype: Any) -> Kind:
    dtype = _decoded_type(dtype)
    if pa.types.is_dictionary(dtype):
        return Kind.ORDERED if dtype.ordered else Kind.CATEGORY
    if isinstance(dtype, _LIST_TYPES):
        return Kind.VECTOR if kind_of(dtype.value_type) in ARITHMETIC else Kind.OTHER
    return next((kind for test, kind in _KIND_BY_TEST.items() if test(dtype)), Kind.OTHER)


def _decoded(column: Any) -> Any:
    """The column in a type that Arrow's functions take."""
    if pa.types.is_run_end_encoded(column.type):
        return pc.run_end_decode(column)
    if pa.types.is_string_view(column.type):  # which is how polars hands over its text
        return column.cast(pa.large_string())
    return column.cast(_decoded_type(column.type))


def _as_numbers(column: Any) -> NDArray[Any]:
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.string())  # the direct cast does not round to the nearest
    if not pa.types.is_float32(column.type):
        column = column.cast(pa.float64(), safe=False)
    return np.asarray(column)


class ArrowFrame(Frame):
    library = "pyarrow"

    @cached_property
    def names(self) -> list[Hashable]:
        return list(self.native.column_names)

    @classmethod
    def of_column(cls, column: Any) -> Self:
        return cls(pa.table({getattr(column, "_name", None) or "": column}))

    @cached_property
    def _dtypes(self) -> list[Any]:
        return list(self.native.schema.types)

    def _kind(self, position: int) -> Kind:
        return kind_of(self._dtypes[position])

    def _float_bits(self, position: int) -> int:
        dtype = _decoded_type(self._dtypes[position])
        if isinstance(dtype, _LIST_TYPES):
            dtype = dtype.value_type
        return dtype.bit_width if pa.types.is_floating(dtype) else 64

    def reader(self, position: int) -> Reader:
        column = self.column(position)
        return lambda start, stop: _as_numbers(column[start:stop])

    def ticks(self, position: int) -> Ticks:
        column = self.column(position)
        if pa.types.is_date(column.type):
            column = column.cast(pa.timestamp("ms"))
        if pa.types.is_time(column.type):
            column = column.cast(pa.time64("ns"))
        counts = np.asarray(column.cast(pa.int64()).fill_null(0))
        per_day, zone = TICKS_PER_DAY[column.type.unit], getattr(column.type, "tz", None)
        return Ticks(counts, np.asarray(column.is_null()), per_day, zone)

    def vector_lengths(self, position: int) -> Ints:
        return np.asarray(pc.list_value_length(self.column(position)).fill_null(0), np.int64)

    def vector_elements(self, position: int) -> Reader:
        column = self.column(position)
        return lambda start, stop: _as_numbers(pc.list_flatten(column[start:stop]))

    def has_numbers_for_levels(self, position: int) -> bool:
        return kind_of(self._dtypes[position].value_type) in NUMERIC

    def index_columns(self) -> list[int]:
        marked = (self.native.schema.pandas_metadata or {}).get("index_columns", [])
        return [position for position, name in enumerate(self.names) if name in marked]

    def is_blank(self, position: int) -> bool:
        return not pc.any(pc.invert(self.column(position).is_null(nan_is_null=True))).as_py()

    def codes(self, position: int) -> Ints:
        column = self.column(position).combine_chunks()
        if pa.types.is_dictionary(column.type):
            column = column.indices if column.type.ordered else column.dictionary_decode()
        distinct = pc.unique(column)
        distinct = distinct.filter(pc.invert(distinct.is_null(nan_is_null=True))).sort()
        return np.asarray(pc.index_in(column, distinct).fill_null(-1), np.int64)

    def _ordered_levels(self, position: int) -> tuple[Ints, list[Any]]:
        column = self.column(position).combine_chunks()
        codes = column.indices.cast(pa.int64()).fill_null(-1)
        return np.asarray(codes), column.dictionary.to_pylist()

    def column(self, position: int, rows: Ints | None = None) -> Any:
        column = _decoded(self.native.column(position))
        return column if rows is None else column.take(pa.array(rows, mask=rows < 0))

    def values(self, position: int, rows: Ints) -> list[Any]:
        chosen = self.column(position, rows).to_pylist()
        return [None if value != value else value for value in chosen]

    def take(self, rows: Ints, added: Mapping[str, Any]) -> Any:
        taken = {name: self.column(position, rows) for position, name in enumerate(self.names)}
        return self.table({**taken, **added})

    def replace(self, positions: Sequence[int], columns: Floats | list[Any]) -> Any:
        replaced = self.native.columns
        for position, values in zip(positions, columns, strict=True):
            if isinstance(values, np.ndarray):
                values = pa.array(values, mask=self.column(position).is_null().to_numpy())
            replaced[position] = values
        return pa.Table.from_arrays(replaced, self.names, metadata=self.native.schema.metadata)

    @classmethod
    def categories(cls, codes: Ints, levels: Sequence[str]) -> Any:
        indices = pa.array(codes, pa.int32(), mask=codes < 0)
        return pa.DictionaryArray.from_arrays(indices, list(levels), ordered=True)

    @classmethod
    def zoned(cls, times: NDArray[np.datetime64], zone: str) -> Any:
        return pa.array(times).cast(pa.timestamp("us", zone))

    @classmethod
    def vectors(cls, matrix: Floats) -> Any:
        is_missing = pa.array(np.isnan(matrix).all(axis=1))
        return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1], mask=is_missing)

    @classmethod
    def series(cls, name: str, values: Any, index: Any = None, null: Bools | None = None) -> Any:
        if isinstance(values, pa.Array | pa.ChunkedArray):
            return values
        return pa.array(values, mask=null, from_pandas=True)

    @classmethod
    def table(cls, columns: Mapping[Any, Any], index: Any = None) -> Any:
        return pa.table({str(name): cls.series("", column) for name, column in columns.items()})
