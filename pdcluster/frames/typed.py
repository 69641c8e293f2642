"""Each library's frames and Series, as a type checker can tell them apart.

The classes themselves will not do: to a checker, one from a library that is missing or has no
stubs matches everything. So each is known by methods that only it has.
"""

from typing import Any, Protocol


class PandasData(Protocol):
    """A frame or a Series."""

    def to_pickle(self, path: Any) -> Any: ...


class PolarsTable(Protocol):
    def get_columns(self) -> Any: ...


class PolarsColumn(Protocol):
    def chunk_lengths(self) -> Any: ...


class PolarsQuery(Protocol):
    def collect_async(self) -> Any: ...


class DaskData(Protocol):
    """Dask answers to every name, and so must be ruled out first."""

    def __dask_graph__(self) -> Any: ...
