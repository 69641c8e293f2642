"""Telling type checkers that new rows get an answer in their own library."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, Protocol, cast, overload

from pdcluster.frames.typed import DaskData, PandasData, PolarsQuery, PolarsTable
from pdcluster.prepare.options import Missing

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

Arguments = ParamSpec("Arguments")


class Predict(Protocol):
    @overload
    def __call__(
        self, new: DaskData, *, details: bool = ..., missing: Missing | None = ...
    ) -> Any: ...
    @overload
    def __call__(
        self, new: PandasData, *, details: Literal[False] = ..., missing: Missing | None = ...
    ) -> "pd.Series[Any]": ...
    @overload
    def __call__(
        self, new: PandasData, *, details: Literal[True], missing: Missing | None = ...
    ) -> "pd.DataFrame": ...
    @overload
    def __call__(
        self, new: PolarsTable, *, details: Literal[False] = ..., missing: Missing | None = ...
    ) -> "pl.Series": ...
    @overload
    def __call__(
        self, new: PolarsTable, *, details: Literal[True], missing: Missing | None = ...
    ) -> "pl.DataFrame": ...
    @overload
    def __call__(
        self, new: PolarsQuery, *, details: bool = ..., missing: Missing | None = ...
    ) -> "pl.LazyFrame": ...
    @overload
    def __call__(self, new: Any, *, details: bool = ..., missing: Missing | None = ...) -> Any: ...


class Summarise(Protocol[Arguments]):
    @overload
    def __call__(
        self, new: DaskData | PandasData, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> "pd.DataFrame": ...
    @overload
    def __call__(
        self, new: PolarsTable | PolarsQuery, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> "pl.DataFrame": ...
    @overload
    def __call__(self, new: Any, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Any: ...


def returns_prediction(method: Callable[..., Any]) -> Predict:
    return cast(Predict, method)


def returns_summary(
    method: Callable[Concatenate[Any, Any, Arguments], Any],
) -> Summarise[Arguments]:
    return cast(Summarise[Arguments], method)
