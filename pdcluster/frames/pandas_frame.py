"""Reading and writing pandas."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.frames import wrap_column
from pdcluster.frames.base import Frame, Kind, are_number_types

_KIND_BY_LETTER = {
    "f": Kind.FLOAT,
    "b": Kind.BOOLEAN,
    "c": Kind.COMPLEX,
    **dict.fromkeys("iu", Kind.EXACT),
    **dict.fromkeys("mM", Kind.TIME),
}
_KIND_OF_OBJECTS = {
    "floating": Kind.FLOAT,
    "boolean": Kind.BOOLEAN,
    "complex": Kind.COMPLEX,
    "empty": Kind.OTHER,
    **dict.fromkeys(("integer", "integer-na", "mixed-integer-float", "decimal"), Kind.EXACT),
    **dict.fromkeys(("string", "bytes"), Kind.TEXT),
    **dict.fromkeys(("date", "datetime", "datetime64", "time", "period"), Kind.TIME),
    **dict.fromkeys(("timedelta", "timedelta64"), Kind.TIME),
}


def _kind_of_objects(column: "pd.Series[Any]") -> Kind:
    if isinstance(column.dtype, pd.StringDtype):
        return Kind.TEXT
    if kind := _KIND_OF_OBJECTS.get(pd.api.types.infer_dtype(column, skipna=True)):
        return kind
    types = set(map(type, column.dropna()))
    if are_number_types(types):
        return Kind.EXACT
    return Kind.TEXT if all(issubclass(each, Hashable) for each in types) else Kind.OTHER


def _own(index: Any) -> Any:
    """A view, so that renaming one result's index renames no other."""
    return None if index is None else index.view()


class Adapter(Frame):
    library = "pandas"
    _PLAIN_KINDS: ClassVar = {
        type(dtype): _KIND_BY_LETTER[dtype.kind] for dtype in map(np.dtype, "?bhilqBHILQefd")
    }

    @cached_property
    def names(self) -> list[Hashable]:
        return list(self.native.columns.to_numpy(object))

    @classmethod
    def of_column(cls, column: Any) -> Self:
        frame = cls(column.to_frame("" if column.name is None else column.name))
        frame._extracted[0], frame._dtypes = column, [column.dtype]
        return frame

    @cached_property
    def _dtypes(self) -> list[Any]:
        return list(self.native.dtypes.values)

    def _kind(self, position: int) -> Kind:
        dtype = self._dtypes[position]
        if isinstance(dtype, pd.CategoricalDtype):
            return Kind.ORDERED if dtype.ordered else Kind.CATEGORY
        if isinstance(dtype, pd.ArrowDtype):
            from pdcluster.frames.pyarrow_frame import kind_of

            return kind_of(dtype.pyarrow_dtype)
        return _KIND_BY_LETTER.get(dtype.kind) or _kind_of_objects(self._series(position))

    @cached_property
    def _extracted(self) -> dict[int, "pd.Series[Any]"]:
        """pandas takes longer to hand out a column than we take to read a short one."""
        return {}

    def _series(self, position: int) -> "pd.Series[Any]":
        if position not in self._extracted:
            self._extracted[position] = self.native.iloc[:, position]
        return self._extracted[position]

    def _as_arrow(self, position: int) -> Frame:
        return wrap_column("", self.native.iloc[:, position].array.__arrow_array__())

    def reader(self, position: int) -> Callable[[int, int], NDArray[Any]]:
        column = self._series(position)
        if isinstance(column.dtype, np.dtype | pd.SparseDtype):
            plain = np.asarray(column)
            if plain.dtype == object:
                plain = np.where(pd.isna(plain), np.nan, plain)
            return lambda start, stop: plain[start:stop]
        if isinstance(column.dtype, pd.ArrowDtype):
            return self._as_arrow(position).reader(0)
        array = column.array
        return lambda start, stop: array[start:stop].to_numpy(np.float64, na_value=np.nan)

    def read_at_once(self, positions: Sequence[int]) -> Floats | None:
        if not self._are_plain(positions):
            return None
        chosen = self.native if self._are_all(positions) else self.native.take(positions, axis=1)
        matrix: Floats = chosen.to_numpy(np.float64)
        return matrix.T

    def is_blank(self, position: int) -> bool:
        return bool(self._series(position).isna().all())

    def codes(self, position: int) -> Ints:
        column = self._series(position)
        try:
            codes, _ = pd.factorize(column, sort=True)
        except TypeError:  # objects without an order, such as numbers among dates
            codes, _ = pd.factorize(column.map(repr, na_action="ignore"), sort=True)
        return codes.astype(np.int64, copy=False)

    def levels(self, position: int) -> Ints:
        column = self._series(position)
        if isinstance(column.dtype, pd.ArrowDtype):
            return self._as_arrow(position).levels(0)
        return np.asarray(column.cat.codes, np.int64)

    def column(self, position: int, rows: Ints | None = None) -> Any:
        array = self._series(position).array
        return array.copy() if rows is None else array.take(rows, allow_fill=True)

    def values(self, position: int, rows: Ints) -> list[Any]:
        chosen = self._series(position).take(rows)
        pairs = zip(chosen.tolist(), chosen.isna().tolist(), strict=True)
        return [None if is_missing else value for value, is_missing in pairs]

    def take(self, rows: Ints, added: Mapping[str, Any]) -> Any:
        taken = self.native.take(rows)
        padding = ("",) * (taken.columns.nlevels - 1)
        for name, values in added.items():
            taken[(name, *padding) if padding else name] = values
        return taken

    def replace(self, positions: Sequence[int], columns: Floats) -> Any:
        names = self.native.columns
        result = pd.DataFrame(columns.T, self.index, names.take(positions), copy=False)
        others = sorted(set(range(len(names))).difference(positions))
        if others or list(positions) != sorted(positions):
            joined = pd.concat([result, self.native.take(others, axis=1)], axis=1)
            result = joined.iloc[:, np.argsort([*positions, *others])]
            result.columns = _own(names)
        result.index = _own(self.index)
        result.attrs = self.native.attrs
        return result

    @classmethod
    def series(cls, name: str, values: Any, index: Any = None, null: Bools | None = None) -> Any:
        if null is not None and null.any():
            nullable = values if values.dtype.kind == "f" else pd.array(values)
            values = pd.Series(nullable).mask(null).array
        return pd.Series(values, _own(index), name=name, copy=False)

    @classmethod
    def table(cls, columns: Mapping[Any, Any], index: Any = None) -> Any:
        # As arrays, so that nothing is aligned on an index that may have duplicates.
        arrays = {name: getattr(column, "array", column) for name, column in columns.items()}
        return pd.DataFrame(arrays, _own(index))

    @classmethod
    def key_index(cls, name: Hashable, keys: Any) -> Any:
        return keys if isinstance(keys, pd.Index) else pd.Index(keys, name=name)

    @classmethod
    def keyed_table(cls, name: Hashable, keys: Any, columns: Mapping[Any, Any]) -> Any:
        return cls.table(columns, cls.key_index(name, keys))

    @classmethod
    def keyed_matrix(
        cls, name: Hashable, keys: Any, names: Any, matrix: Floats, sizes: Ints | None = None
    ) -> Any:
        # Beside "size", tuples are plain names rather than levels.
        columns = pd.Index(names, tupleize_cols=sizes is None)
        table = pd.DataFrame(matrix, cls.key_index(name, keys), columns, copy=False)
        if sizes is not None:
            table.insert(0, "size", sizes)
        return table
