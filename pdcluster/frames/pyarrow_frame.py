"""Reading and writing Arrow tables."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.frames.base import Frame, Kind

_KIND_BY_TEST = {
    pa.types.is_floating: Kind.FLOAT,
    pa.types.is_integer: Kind.EXACT,
    pa.types.is_decimal: Kind.EXACT,
    pa.types.is_boolean: Kind.BOOLEAN,
    pa.types.is_string: Kind.TEXT,
    pa.types.is_large_string: Kind.TEXT,
    pa.types.is_string_view: Kind.TEXT,
    pa.types.is_temporal: Kind.TIME,
}


def kind_of(dtype: Any) -> Kind:
    if pa.types.is_dictionary(dtype):
        return Kind.ORDERED if dtype.ordered else Kind.CATEGORY
    return next((kind for test, kind in _KIND_BY_TEST.items() if test(dtype)), Kind.OTHER)


def _gatherable(column: Any) -> Any:
    """Arrow has no `take` for string views, which is how polars hands over its text."""
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


class Adapter(Frame):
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

    def reader(self, position: int) -> Callable[[int, int], NDArray[Any]]:
        column = self.native.column(position)
        if pa.types.is_decimal(column.type):
            column = column.cast(pa.string())  # the direct cast does not round to the nearest
        return lambda start, stop: column[start:stop].cast(pa.float64(), safe=False).to_numpy()

    def index_columns(self) -> list[int]:
        marked = (self.native.schema.pandas_metadata or {}).get("index_columns", [])
        return [position for position, name in enumerate(self.names) if name in marked]

    def is_blank(self, position: int) -> bool:
        return bool(self.native.column(position).null_count == self.height)

    def codes(self, position: int) -> Ints:
        column = self.column(position).combine_chunks()
        if pa.types.is_dictionary(column.type):
            column = column.indices if column.type.ordered else column.dictionary_decode()
        distinct = pc.unique(column)
        distinct = distinct.filter(pc.invert(distinct.is_null(nan_is_null=True))).sort()
        return np.asarray(pc.index_in(column, distinct).fill_null(-1), np.int64)

    def levels(self, position: int) -> Ints:
        indices = self.column(position).combine_chunks().indices
        return np.asarray(indices.cast(pa.int64()).fill_null(-1))

    def column(self, position: int, rows: Ints | None = None) -> Any:
        column = _gatherable(self.native.column(position))
        return column if rows is None else column.take(pa.array(rows, mask=rows < 0))

    def values(self, position: int, rows: Ints) -> list[Any]:
        chosen = self.column(position, rows).to_pylist()
        return [None if value != value else value for value in chosen]

    def take(self, rows: Ints, added: Mapping[str, Any]) -> Any:
        taken = {name: self.column(position, rows) for position, name in enumerate(self.names)}
        return self.table({**taken, **added})

    def replace(self, positions: Sequence[int], columns: Floats) -> Any:
        replaced = self.native.columns
        for position, values in zip(positions, columns, strict=True):
            replaced[position] = pa.array(values, mask=replaced[position].is_null().to_numpy())
        return pa.Table.from_arrays(replaced, self.names, metadata=self.native.schema.metadata)

    @classmethod
    def series(cls, name: str, values: Any, index: Any = None, null: Bools | None = None) -> Any:
        if isinstance(values, pa.Array | pa.ChunkedArray):
            return values
        return pa.array(values, mask=null, from_pandas=True)

    @classmethod
    def table(cls, columns: Mapping[Any, Any], index: Any = None) -> Any:
        return pa.table({str(name): cls.series("", column) for name, column in columns.items()})
