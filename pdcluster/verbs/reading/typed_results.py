"""Trees and distances that know their library's labels. Only type checkers import this."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, Protocol, TypeAlias, overload

import pandas as pd
import polars as pl
from typing_extensions import TypeVar

from pdcluster.results.base import Series, Table
from pdcluster.results.carriers import on_pandas, on_polars
from pdcluster.results.distances import Distances
from pdcluster.results.models.partition import Numbering
from pdcluster.results.trees.tree import Tree

Cut = TypeVar("Cut", covariant=True, default=Any)
Cuts = TypeVar("Cuts", covariant=True, default=Any)
Curve = TypeVar("Curve", default=Any)


class Cutting(Protocol[Cut, Cuts]):
    @overload
    def __call__(
        self,
        k: int | None = None,
        h: float | None = None,
        *,
        min_size: int = ...,
        numbering: Numbering = ...,
    ) -> Cut: ...
    @overload
    def __call__(
        self,
        k: Iterable[int] | None = None,
        h: Iterable[float] | None = None,
        *,
        min_size: int = ...,
        numbering: Numbering = ...,
    ) -> Cuts: ...


class TreeOf(Tree[Series, Table], Generic[Series, Table, Cut]):
    cutree: Cutting[Cut, Table]  # type: ignore[assignment]


class DistancesOf(Distances[Series, Table], Generic[Series, Table, Cut, Curve]):
    hclust: Callable[..., TreeOf[Series, Table, Cut]]
    hdbscan: Callable[..., Cut]
    elbow: Callable[..., Curve]  # type: ignore[assignment]


PandasTree: TypeAlias = TreeOf["pd.Series[Any]", pd.DataFrame, on_pandas.Labels]
PolarsTree: TypeAlias = TreeOf[pl.Series, pl.DataFrame, on_polars.Labels]
PandasDistances: TypeAlias = DistancesOf[
    "pd.Series[Any]", pd.DataFrame, on_pandas.Labels, on_pandas.ElbowTable
]
PolarsDistances: TypeAlias = DistancesOf[
    pl.Series, pl.DataFrame, on_polars.Labels, on_polars.ElbowTable
]
