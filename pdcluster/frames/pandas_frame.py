"""Reading and writing pandas."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from numbers import Real
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.frames.base import (
    CATEGORICAL,
    TICKS_PER_DAY,
    Frame,
    Kind,
    Numbers,
    Reader,
    Ticks,
    are_number_types,
)

_KIND_BY_LETTER = {
    "f": Kind.FLOAT,
    "b": Kind.BOOLEAN,
    "c": Kind.COMPLEX,
    "i": Kind.EXACT,
    "u": Kind.EXACT,
    "m": Kind.DURATION,
    "M": Kind.DATE,
}
_KIND_OF_OBJECTS = {
    "floating": Kind.FLOAT,
    "boolean": Kind.BOOLEAN,
    "complex": Kind.COMPLEX,
    "empty": Kind.OTHER,
    **dict.fromkeys(("integer", "integer-na", "mixed-integer-float", "decimal"), Kind.EXACT),
    **dict.fromkeys(("string", "bytes"), Kind.TEXT),
    **dict.fromkeys(("date", "datetime", "datetime64", "period"), Kind.DATE),
    **dict.fromkeys(("timedelta", "timedelta64", "time"), Kind.DURATION),
}


def _kind_of_objects(column: "pd.Series[Any]") -> Kind:
    if isinstance(column.dtype, pd.StringDtype):
        return Kind.TEXT
    if kind := _KIND_OF_OBJECTS.get(pd.api.types.infer_dtype(column, skipna=True)):
        return kind
    if (vector := _first_vector(column)) is not None:
        holds_numbers = vector.ndim == 1 and vector.dtype.kind in "biuf"
        return Kind.VECTOR if holds_numbers else Kind.OTHER
    types = set(map(type, column.dropna()))
    if are_number_types(types):
        return Kind.EXACT
    return Kind.TEXT if all(issubclass(each, Hashable) for each in types) else Kind.OTHER


def _first_vector(column: "pd.Series[Any]") -> Numbers | None:
    """The first list or array that has elements, unless another kind of value comes before it."""
    for cell in column.to_numpy():
        if isinstance(cell, np.ndarray) and cell.size:
            return cell
        if isinstance(cell, list | tuple) and cell:
            elements = [np.nan if element is None else element for element in cell]
            is_flat = all(isinstance(element, Real | np.bool_) for element in elements)
            # Tuples of anything else may well be categories.
            return np.array(elements) if is_flat else None
        if pd.api.types.is_scalar(cell) and not pd.isna(cell):
            return None
    return None


def _zone_name(zone: object) -> str | None:
    """One that can be saved. UTC stands in for a zone without a name, as dateutil's are."""
    try:
        return None if zone is None else str(pd.DatetimeTZDtype(tz=str(zone)).tz)
    except (KeyError, ValueError):
        return "UTC"


def _own(index: Any) -> Any:
    """A view, so that renaming one result's index renames no other."""
    return None if index is None else index.view()


class PandasFrame(Frame):
    library = "pandas"
    _PLAIN_KINDS: ClassVar = {
        type(dtype): _KIND_BY_LETTER[dtype.kind] for dtype in map(np.dtype, "?bhilqBHILQefd")
    }

    def __init__(self, native: Any) -> None:
        super().__init__(native)
        self.index = native.index

    @cached_property
    def names(self) -> list[Hashable]:
        names: list[Hashable] = self.native.columns.to_numpy(object).tolist()
        return names

    @cached_property
    def has_duplicate_names(self) -> bool:
        return len(self.names) > 1 and not self.native.columns.is_unique  # which pandas remembers

    def header(self, positions: Sequence[int]) -> Any:
        columns = self.native.columns
        is_text = isinstance(columns.dtype, pd.StringDtype) and columns.name is None
        return columns if is_text and self._are_all(positions) else self.names_at(positions)

    @classmethod
    def of_column(cls, column: Any) -> Self:
        # Making a real frame of it would take longer than reading a few thousand labels.
        frame = cls(column)
        frame.names = ["" if column.name is None else column.name]
        frame._extracted[0], frame._dtypes = column, [column.dtype]
        return frame

    @cached_property
    def _dtypes(self) -> list[Any]:
        # `.dtypes` builds a Series, which takes a quarter as long as a whole small fit.
        return list(self.native._mgr.get_dtypes())

    @cached_property
    def _dtype_types(self) -> set[type]:
        return {type(block.dtype) for block in self.native._mgr.blocks}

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

    def _as_arrow(self, position: int) -> Frame | None:
        """A column that Arrow backs, as a frame of its own."""
        if not isinstance(self._dtypes[position], pd.ArrowDtype):
            return None
        from pdcluster.frames.pyarrow_frame import ArrowFrame

        array: Any = self._series(position).array
        return ArrowFrame.of_column(array.__arrow_array__())

    def _float_bits(self, position: int) -> int:
        if (arrow := self._as_arrow(position)) is not None:
            return arrow.float_bits([0])[0]
        dtype = self._dtypes[position]
        if dtype.kind == "O" and self.kinds[position] is Kind.VECTOR:
            cells = self._series(position).to_numpy()[self.vector_lengths(position) > 0]
            try:
                dtype = np.result_type(*set(map(attrgetter("dtype"), cells)))
            except AttributeError:  # a list
                return 64
        return 8 * np.dtype(dtype.type).itemsize if dtype.kind == "f" else 64

    def reader(self, position: int) -> Reader:
        if (arrow := self._as_arrow(position)) is not None:
            return arrow.reader(0)
        column = self._series(position)
        if isinstance(column.dtype, np.dtype | pd.SparseDtype):
            plain = np.asarray(column.values)
            if plain.dtype == object:
                plain = np.where(pd.isna(plain), np.nan, plain)
            return lambda start, stop: plain[start:stop]
        array = column.array
        return lambda start, stop: array[start:stop].to_numpy(np.float64, na_value=np.nan)

    def reader_of_all(self, positions: Sequence[int]) -> Reader | None:
        if not self._are_plain(positions):
            return None
        are_all, dtype = self._are_all(positions), None if len(self._dtype_types) == 1 else float

        def read(start: int, stop: int) -> Numbers:
            rows = self.native if stop - start == self.height else self.native.iloc[start:stop]
            return np.asarray((rows if are_all else rows.take(positions, axis=1)).to_numpy(dtype))

        return read

    def ticks(self, position: int) -> Ticks:
        if (arrow := self._as_arrow(position)) is not None:
            return arrow.ticks(0)
        column: Any = self._series(position)
        zone = _zone_name(getattr(column.dtype, "tz", None))
        if self.kinds[position] is Kind.DURATION:
            # A time of day converts only by way of its text.
            is_clock = pd.api.types.infer_dtype(column, skipna=True) == "time"
            times = pd.to_timedelta(column.map(str, na_action="ignore") if is_clock else column)
        else:
            if isinstance(column.dtype, pd.PeriodDtype):
                column = column.dt.start_time
            times = pd.to_datetime(column, utc=True).dt.tz_localize(None)
        values = times.to_numpy()
        unit, _ = np.datetime_data(values.dtype)
        return Ticks(values.view(np.int64), np.isnat(values), TICKS_PER_DAY[unit], zone)

    @cached_property
    def _lengths(self) -> dict[int, Ints]:
        return {}

    def vector_lengths(self, position: int) -> Ints:
        if (arrow := self._as_arrow(position)) is not None:
            return arrow.vector_lengths(0)
        if position not in self._lengths:
            cells = self._series(position).to_numpy()
            try:
                lengths = np.fromiter(map(len, cells), np.int64, len(cells))
            except TypeError:  # a gap, or else a lone value, which counts as a vector of one
                lengths = np.where(pd.isna(cells), 0, [np.size(cell) for cell in cells])
            self._lengths[position] = lengths
        return self._lengths[position]

    def vector_elements(self, position: int) -> Reader:
        if (arrow := self._as_arrow(position)) is not None:
            return arrow.vector_elements(0)
        cells = self._series(position).to_numpy()
        has_vector = self.vector_lengths(position) > 0

        def read(start: int, stop: int) -> Numbers:
            vectors = cells[start:stop][has_vector[start:stop]].tolist()
            return np.concatenate(vectors) if vectors else np.empty(0)

        return read

    def has_numbers_for_levels(self, position: int) -> bool:
        if (arrow := self._as_arrow(position)) is not None:
            return arrow.has_numbers_for_levels(0)
        return bool(self._dtypes[position].categories.dtype.kind in "iuf")

    def is_blank(self, position: int) -> bool:
        return bool(self._series(position).isna().all())

    def codes(self, position: int) -> Ints:
        # pandas would count the unused entries of an Arrow dictionary.
        if self.kinds[position] in CATEGORICAL and (arrow := self._as_arrow(position)) is not None:
            return arrow.codes(0)
        column = self._series(position)
        try:
            codes, _ = pd.factorize(column, sort=True)
        except TypeError:  # objects without an order, such as numbers among dates
            codes, _ = pd.factorize(column.map(repr, na_action="ignore"), sort=True)
        return codes.astype(np.int64, copy=False)

    def _ordered_levels(self, position: int) -> tuple[Ints, list[Any]]:
        if (arrow := self._as_arrow(position)) is not None:
            return arrow.levels(0)
        categories = self._series(position).cat
        return np.asarray(categories.codes, np.int64), categories.categories.tolist()

    def column(self, position: int, rows: Ints | None = None) -> Any:
        array = self._series(position).array
        return array.copy() if rows is None else array.take(rows, allow_fill=True)

    def values(self, position: int, rows: Ints) -> list[Any]:
        if type(self._dtypes[position]) in self._PLAIN_KINDS:
            numbers = np.asarray(self._series(position).values)[rows].tolist()
            return [None if number != number else number for number in numbers]
        chosen = self._series(position).take(rows)
        pairs = zip(chosen.tolist(), chosen.isna().tolist(), strict=True)
        return [None if is_missing else value for value, is_missing in pairs]

    def take(self, rows: Ints, added: Mapping[str, Any]) -> Any:
        taken = self.native.take(rows)
        names = taken.columns
        if added and names.nlevels == 1 and not any(map(self.__contains__, added)):
            # Setting a column would first build a table of all the names, each time.
            joined = pd.concat([taken, self.table(added, taken.index)], axis=1)
            joined.columns.name, joined.attrs = names.name, taken.attrs
            return self._of_own_class(joined)
        padding = ("",) * (names.nlevels - 1)
        for name, values in added.items():
            taken[(name, *padding) if padding else name] = values
        return taken

    def replace(self, positions: Sequence[int], columns: Floats | list[Any]) -> Any:
        names, index, are_all = self.native.columns, _own(self.index), self._are_all(positions)
        own_names = _own(names) if are_all else names.take(positions)
        if isinstance(columns, list):
            result = self.table(dict(enumerate(columns)), index)
            result.columns = own_names
        else:
            result = pd.DataFrame(columns.T, index, own_names, copy=False)
        if not are_all:
            others = sorted(set(self.every_position).difference(positions))
            joined = pd.concat([result, self.native.take(others, axis=1)], axis=1)
            result = joined.iloc[:, np.argsort([*positions, *others])]
            result.columns, result.index = _own(names), index
        result.attrs = self.native.attrs
        return self._of_own_class(result)

    def _of_own_class(self, rows: pd.DataFrame) -> Any:
        """By pandas' protocol for subclasses, so that a GeoDataFrame keeps its geometry."""
        if type(self.native) is pd.DataFrame:
            return rows
        return self.native._constructor(rows).__finalize__(self.native)

    @classmethod
    def categories(cls, codes: Ints, levels: Sequence[str]) -> Any:
        return pd.Categorical.from_codes(codes, pd.Index(levels), ordered=True)

    @classmethod
    def zoned(cls, times: Numbers, zone: str) -> Any:
        return pd.DatetimeIndex(times, tz="UTC").tz_convert(zone).array

    @classmethod
    def vectors(cls, matrix: Floats) -> Any:
        cells = np.fromiter(matrix, object, len(matrix))
        cells[np.isnan(matrix).all(axis=1)] = None
        return cells

    @classmethod
    def series(cls, name: str, values: Any, index: Any = None, null: Bools | None = None) -> Any:
        if null is not None and null.any():
            if isinstance(values, np.ndarray) and values.dtype.kind == "i":
                values = pd.arrays.IntegerArray(values, null, copy=True)  # `mask` takes 0.1 ms
            else:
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
        index = cls.key_index(name, keys)
        if sizes is None:
            return pd.DataFrame(matrix, index, pd.Index(names), copy=False)
        if isinstance(names, pd.Index):
            columns = names.insert(0, "size")
        else:  # beside "size", tuples are plain names and not levels
            columns = pd.Index(["size", *names], tupleize_cols=False)
        # Replacing a column takes half as long as inserting or joining one.
        table = pd.DataFrame(np.vstack([sizes, matrix.T]).T, index, columns, copy=False)
        table.isetitem(0, sizes)
        return table
