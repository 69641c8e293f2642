"""The few things that the verbs ask of a frame library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from decimal import Decimal
from enum import Enum
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pandas.api.types import is_hashable

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.messages import did_you_mean, listed, named


class Kind(Enum):
    """What a column holds. The values are the words that messages use."""

    FLOAT = "numbers"
    EXACT = "whole or decimal numbers"
    BOOLEAN = "boolean"
    TEXT = "text"
    CATEGORY = "categorical"
    ORDERED = "ordered categories"
    DATE = "dates"
    DURATION = "durations"
    VECTOR = "vectors"
    COMPLEX = "complex numbers"
    OTHER = "not numbers"


NUMERIC = (Kind.FLOAT, Kind.EXACT)
ARITHMETIC = (*NUMERIC, Kind.BOOLEAN)  # what can be summed as it is
CATEGORICAL = (Kind.TEXT, Kind.CATEGORY, Kind.ORDERED)
TIMES = (Kind.DATE, Kind.DURATION)

TICKS_PER_DAY = {"D": 1, "s": 86_400} | {
    unit: 86_400 * 1000**power for power, unit in enumerate(("ms", "us", "ns"), 1)
}
# Few labels or levels first turn up later than this, so the rest is seldom searched.
_ROWS_WITH_MOST_VALUES = 4096

Numbers: TypeAlias = NDArray[Any]
# From `start, stop` to those rows of a column, as numbers with NaN where one is missing.
Reader: TypeAlias = Callable[[int, int], Numbers]


class Ticks(NamedTuple):
    """Durations, or the time since 1970 began in UTC, in whole units."""

    counts: Ints
    is_missing: Bools
    per_day: int
    zone: str | None = None  # in which the column shows its times


def example_rows(codes: Ints) -> Ints:
    """A row for each of the codes from 0, all of which occur."""
    # Whichever row is written last stands for its code; the slot at the end takes the -1s.
    examples = np.full(codes.max(initial=-1) + 2, -1)
    for searched in (codes[:_ROWS_WITH_MOST_VALUES], codes):
        if (examples[:-1] < 0).any():
            examples[searched] = np.arange(len(searched))
    return examples[:-1]


def are_number_types(types: set[type]) -> bool:
    return bool not in types and all(issubclass(each, Real | Decimal) for each in types)


class Frame(ABC):
    """A read-only view of the user's frame, whose columns are addressed by position.

    The class methods build results in the same library. They take NumPy arrays, lists or the
    library's own columns, and write NaN as the library's missing value.
    """

    library: ClassVar[str]
    index: Any = None  # pandas only
    has_row_order = True  # False where the same rows may come in another order on the next run
    # Types of dtype of which any mix converts to one NumPy array in one call, without loss.
    _PLAIN_KINDS: ClassVar[Mapping[type, Kind]] = {}

    def __init__(self, native: Any) -> None:
        self.native = native
        self._all_names: tuple[Hashable, ...] | None = None  # the last that were found to be so
        self.height = len(native)

    @property
    @abstractmethod
    def names(self) -> list[Hashable]: ...

    @cached_property
    def joined_names(self) -> str:
        """All the names, each between two NUL characters, to be searched at once."""
        try:
            return "\0" + "\0".join(self.names) + "\0"  # type: ignore[arg-type]
        except TypeError:
            # `str` would spell the member of an enum of strings by its class.
            texts = [name if isinstance(name, str) else str(name) for name in self.names]
            return "\0" + "\0".join(texts) + "\0"

    @cached_property
    def every_position(self) -> list[int]:
        """Not to be changed. Passing on this very list spares a wide frame many a comparison."""
        return list(range(len(self.names)))

    @cached_property
    def _positions_by_name(self) -> dict[Hashable, int]:
        return dict(zip(self.names, self.every_position, strict=True))

    def __contains__(self, name: object) -> bool:
        if isinstance(name, str) and "\0" + name + "\0" not in self.joined_names:
            return False  # without a table of all the names
        return is_hashable(name) and name in self._positions_by_name

    def has_all(self, names: Sequence[Hashable]) -> bool:
        return self._are_all_names(names) or all(map(self.__contains__, names))

    def positions(self, names: Sequence[Hashable], asked_by: str) -> list[int]:
        """Where the named columns are. `asked_by` starts the error for those that are absent."""
        if self._are_all_names(names):
            return self.every_position
        if odd := [name for name in names if not is_hashable(name)]:
            raise TypeError(f"{asked_by} columns by their names; got {type(odd[0]).__name__}.")
        if absent := [name for name in names if name not in self]:
            raise KeyError(
                f"{asked_by} {named('column', absent)}, which the frame lacks. It has "
                f"{listed(self.names, most=12)}.{did_you_mean(absent[0], self.names)}"
            )
        self.refuse_duplicates(names)
        return [self._positions_by_name[name] for name in names]

    def _are_all_names(self, names: Sequence[Hashable]) -> bool:
        """The usual case, answered without a call for each name."""
        if names is self._all_names:  # a fit's features are asked about several times
            return True
        # Comparing anything else with a name may raise, as a polars expression does.
        are_plain = set(map(type, names)) <= {str, int}
        are_all = are_plain and list(names) == self.names and not self.has_duplicate_names
        if are_all and isinstance(names, tuple):
            self._all_names = names
        return are_all

    def cluster_columns(self) -> list[int]:
        """Where labels are kept: under `cluster`, which pandas pads if columns have levels."""
        if "cluster" not in self.joined_names:
            return []
        depth = len(self.names[0]) if self.names and isinstance(self.names[0], tuple) else 0
        name = ("cluster", *[""] * (depth - 1)) if depth else "cluster"
        if name not in self.names:
            return []
        return [position for position, own in enumerate(self.names) if own == name]

    def index_columns(self) -> list[int]:
        """The columns that the frame itself marks as a pandas index."""
        return []

    def unused_name(self, name: str) -> str:
        return self.unused_name(f"{name}_") if name in self else name

    @cached_property
    def has_duplicate_names(self) -> bool:
        return len(set(self.names)) < len(self.names)

    def refuse_duplicates(self, names: Sequence[Hashable]) -> None:
        if not self.has_duplicate_names:
            return
        repeats = {
            name for at, name in enumerate(self.names) if self._positions_by_name[name] != at
        }
        if repeated := [name for name in dict.fromkeys(names) if name in repeats]:
            raise ValueError(
                f"The frame has duplicate column names: {listed(repeated)}. "
                "Rename or drop the copies."
            )

    @classmethod
    @abstractmethod
    def of_column(cls, column: Any) -> Self: ...

    @property
    @abstractmethod
    def _dtypes(self) -> list[Any]: ...

    @abstractmethod
    def _kind(self, position: int) -> Kind: ...

    @cached_property
    def kinds(self) -> list[Kind]:
        # Looked up without a Python call for each column, which a wide frame would feel.
        known = map(self._PLAIN_KINDS.get, map(type, self._dtypes))
        return [kind or self._kind(position) for position, kind in enumerate(known)]

    @cached_property
    def is_plain(self) -> bool:
        """Whether every column is of a plain numeric type, which spares most questions."""
        return self._dtype_types <= self._PLAIN_KINDS.keys()

    @cached_property
    def _dtype_types(self) -> set[type]:
        return set(map(type, self._dtypes))

    def _are_plain(self, positions: Sequence[int]) -> bool:
        if self.is_plain:
            return True
        return set(map(type, map(self._dtypes.__getitem__, positions))) <= self._PLAIN_KINDS.keys()

    def _are_all(self, positions: Sequence[int]) -> bool:
        return positions is self.every_position or list(positions) == self.every_position

    def header(self, positions: Sequence[int]) -> Any:
        """`names_at`, in the form from which `keyed_matrix` builds a wide table soonest."""
        return self.names_at(positions)

    def names_at(self, positions: Sequence[int]) -> tuple[Hashable, ...]:
        is_whole = positions is self.every_position
        return tuple(self.names if is_whole else map(self.names.__getitem__, positions))

    @abstractmethod
    def _float_bits(self, position: int) -> int:
        """The size of a column's floats, or of those in its vectors; 64 for anything else."""

    def float_bits(self, positions: Sequence[int]) -> list[int]:
        if self.is_plain and len(self._dtype_types) == 1:
            return [self._float_bits(0)] * len(positions)
        return list(map(self._float_bits, positions))

    @abstractmethod
    def reader(self, position: int) -> Reader:
        """For a column of numbers or booleans."""

    def reader_of_all(self, positions: Sequence[int]) -> Reader | None:
        """For (rows, columns) at once, not to be written to, if the library has a quick way."""
        return None

    @abstractmethod
    def ticks(self, position: int) -> Ticks:
        """For a column of dates or durations."""

    @abstractmethod
    def vector_lengths(self, position: int) -> Ints:
        """For a column of vectors; 0 where one is missing."""

    @abstractmethod
    def vector_elements(self, position: int) -> Reader:
        """For a column of vectors: the elements of those rows' vectors, end to end."""

    def has_numbers_for_levels(self, position: int) -> bool:
        """For a categorical column."""
        return False

    @abstractmethod
    def is_blank(self, position: int) -> bool:
        """Whether every value of a column is missing."""

    @abstractmethod
    def codes(self, position: int) -> Ints:
        """Each value's rank among the column's distinct values, from 0; -1 where missing."""

    @abstractmethod
    def _ordered_levels(self, position: int) -> tuple[Ints, list[Any]]: ...

    def levels(self, position: int) -> tuple[Ints, list[Any]]:
        """`codes`, and the values that they stand for. Unused ordered categories count too."""
        if self.kinds[position] is Kind.ORDERED:
            return self._ordered_levels(position)
        codes = self.codes(position)
        return codes, self.values(position, example_rows(codes))

    @abstractmethod
    def column(self, position: int, rows: Ints | None = None) -> Any:
        """The library's own column, or those rows of it; row -1 gives a missing value."""

    @abstractmethod
    def values(self, position: int, rows: Ints) -> list[Any]:
        """Those rows of a column as Python objects; None where missing."""

    @abstractmethod
    def take(self, rows: Ints, added: Mapping[str, Any]) -> Any:
        """Those rows of the frame, with columns added or replaced."""

    @abstractmethod
    def replace(self, positions: Sequence[int], columns: Floats | list[Any]) -> Any:
        """The frame with a matrix (d, n), or a list of columns, at those positions."""

    @classmethod
    @abstractmethod
    def categories(cls, codes: Ints, levels: Sequence[str]) -> Any:
        """Ordered categories, as values for `series` or `table`. Code -1 is missing."""

    @classmethod
    @abstractmethod
    def zoned(cls, times: NDArray[np.datetime64], zone: str) -> Any:
        """Microseconds in UTC, shown in that zone, as values for `series` or `table`."""

    @classmethod
    @abstractmethod
    def vectors(cls, matrix: Floats) -> Any:
        """Each row as one vector, as values for `series` or `table`. A row of NaN is missing."""

    @classmethod
    @abstractmethod
    def series(cls, name: str, values: Any, index: Any = None, null: Bools | None = None) -> Any:
        """A column. Only pandas uses `index`."""

    @classmethod
    @abstractmethod
    def table(cls, columns: Mapping[Any, Any], index: Any = None) -> Any:
        """A frame. Only pandas uses `index`."""

    @classmethod
    def key_index(cls, name: Hashable, keys: Any) -> Any:
        """The index that holds those keys, in a library that has indexes."""
        return None

    @classmethod
    def keyed_table(cls, name: Hashable, keys: Any, columns: Mapping[Any, Any]) -> Any:
        """A frame whose key is its index in pandas, and its first column elsewhere."""
        cls._refuse_taken(name, columns)
        return cls.table({name: keys, **columns})

    @classmethod
    def keyed_matrix(
        cls, name: Hashable, keys: Any, names: Any, matrix: Floats, sizes: Ints | None = None
    ) -> Any:
        """As `keyed_table`, for a column `size` if given, and a matrix that the result may keep."""
        key_columns = {name: keys} if sizes is None else {name: keys, "size": sizes}
        texts = list(map(str, names))
        if len(set(texts)) < len(texts):
            raise ValueError(f"{cls.library} needs distinct column names; got {listed(texts)}.")
        cls._refuse_taken(name, texts)
        return cls._matrix_table(key_columns, texts, matrix)

    @classmethod
    def _matrix_table(cls, keys: Mapping[Any, Any], names: list[str], matrix: Floats) -> Any:
        return cls.table({**keys, **dict(zip(names, np.ascontiguousarray(matrix.T), strict=True))})

    @staticmethod
    def _refuse_taken(name: Hashable, names: Collection[Hashable]) -> None:
        if name in names:
            raise ValueError(f"The result needs the column name {name!r}. Rename that column.")
