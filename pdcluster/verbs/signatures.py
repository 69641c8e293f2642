"""Telling type checkers that pandas in gives pandas out, without repeating each signature."""

from collections.abc import Callable
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    Never,
    ParamSpec,
    Protocol,
    TypeVar,
    overload,
)

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from pdcluster.results import on_pandas, on_polars
    from pdcluster.results.distances import Distances
    from pdcluster.results.model import KMeansModel
    from pdcluster.results.on_pandas import Series
    from pdcluster.results.tree import Tree

Options = ParamSpec("Options")
ForPandas = TypeVar("ForPandas", covariant=True)
ForPolars = TypeVar("ForPolars", covariant=True)
ForLazy = TypeVar("ForLazy", covariant=True)


class Verb(Protocol[Options, ForPandas, ForPolars, ForLazy]):
    @overload
    def __call__(
        self, frame: "pd.DataFrame", *args: Options.args, **kwargs: Options.kwargs
    ) -> ForPandas: ...
    @overload
    def __call__(
        self, frame: "pl.DataFrame", *args: Options.args, **kwargs: Options.kwargs
    ) -> ForPolars: ...
    @overload
    def __call__(
        self, frame: "pl.LazyFrame", *args: Options.args, **kwargs: Options.kwargs
    ) -> ForLazy: ...
    @overload
    def __call__(self, frame: Any, *args: Options.args, **kwargs: Options.kwargs) -> Any: ...


class Returns(Generic[ForPandas, ForPolars, ForLazy]):
    """A decorator that changes nothing at run time."""

    def __call__(
        self, function: Callable[Concatenate[Any, Options], Any]
    ) -> Verb[Options, ForPandas, ForPolars, ForLazy]:
        return function  # type: ignore[return-value]


class Cut(Protocol[Options]):
    """One k gives a Series; what several values or a lazy frame give is left open."""

    @overload
    def __call__(
        self, frame: "pd.DataFrame", k: int, *args: Options.args, **kwargs: Options.kwargs
    ) -> "Series": ...
    @overload
    def __call__(
        self, frame: "pl.DataFrame", k: int, *args: Options.args, **kwargs: Options.kwargs
    ) -> "pl.Series": ...
    @overload
    def __call__(
        self, frame: Any, k: Any = None, *args: Options.args, **kwargs: Options.kwargs
    ) -> Any: ...


def returns_cut(function: Callable[Concatenate[Any, Any, Options], Any]) -> Cut[Options]:
    return function  # type: ignore[return-value]


if TYPE_CHECKING:
    PandasDistances = Distances[Series, pd.DataFrame]
    PolarsDistances = Distances[pl.Series, pl.DataFrame]
    PolarsModel = KMeansModel[pl.Series, pl.DataFrame]

returns_frame: "Returns[pd.DataFrame, pl.DataFrame, pl.LazyFrame]" = Returns()
returns_distances: "Returns[PandasDistances, PolarsDistances, Never]" = Returns()
returns_tree: "Returns[Tree[Series, pd.DataFrame], Tree[pl.Series, pl.DataFrame], Tree[Any, Any]]"
returns_tree = Returns()
returns_fit: "Returns[on_pandas.KMeansResult, on_polars.KMeansResult, PolarsModel]" = Returns()
returns_elbow: "Returns[on_pandas.ElbowTable, on_polars.ElbowTable, on_polars.ElbowTable]"
returns_elbow = Returns()
returns_gap: "Returns[on_pandas.GapTable, on_polars.GapTable, Never]" = Returns()
