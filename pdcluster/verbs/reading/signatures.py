"""Telling type checkers that pandas in gives pandas out, without repeating each signature."""

from collections.abc import Callable, Iterable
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

from pdcluster.frames.typed import DaskData, PandasData, PolarsQuery, PolarsTable
from pdcluster.verbs.reading.options import with_options

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from pdcluster.results.carriers import on_pandas, on_polars
    from pdcluster.results.models.kinds import KMeansModel, KMedoidsModel
    from pdcluster.results.models.model import Model
    from pdcluster.results.trees.tree import Tree
    from pdcluster.verbs.reading.typed_results import (
        PandasDistances,
        PandasTree,
        PolarsDistances,
        PolarsTree,
    )

Arguments = ParamSpec("Arguments")
ForPandas = TypeVar("ForPandas", covariant=True)
ForPolars = TypeVar("ForPolars", covariant=True)
ForLazy = TypeVar("ForLazy", covariant=True)


class Verb(Protocol[Arguments, ForPandas, ForPolars, ForLazy]):
    @overload
    def __call__(
        self, frame: DaskData, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Any: ...
    @overload
    def __call__(
        self, frame: PandasData, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> ForPandas: ...
    @overload
    def __call__(
        self, frame: PolarsTable, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> ForPolars: ...
    @overload
    def __call__(
        self, frame: PolarsQuery, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> ForLazy: ...
    @overload
    def __call__(self, frame: Any, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Any: ...


class Returns(Generic[ForPandas, ForPolars, ForLazy]):
    """`with_options`, and the types that a verb returns for each kind of frame."""

    def __call__(
        self, function: Callable[Concatenate[Any, Arguments], Any]
    ) -> Verb[Arguments, ForPandas, ForPolars, ForLazy]:
        verb: Any = with_options(function)
        return verb  # type: ignore[no-any-return]


class CuttingVerb(Protocol[Arguments]):
    """One k or h gives labels, and several give a frame. What a lazy frame gives is left open."""

    @overload
    def __call__(
        self,
        frame: DaskData,
        k: Any = None,
        h: Any = None,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Any: ...
    @overload
    def __call__(
        self,
        frame: PandasData,
        k: int | None = None,
        h: float | None = None,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> "on_pandas.Labels": ...
    @overload
    def __call__(
        self,
        frame: PandasData,
        k: Iterable[int] | None = None,
        h: Iterable[float] | None = None,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> "pd.DataFrame": ...
    @overload
    def __call__(
        self,
        frame: PolarsTable,
        k: int | None = None,
        h: float | None = None,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> "on_polars.Labels": ...
    @overload
    def __call__(
        self,
        frame: PolarsTable,
        k: Iterable[int] | None = None,
        h: Iterable[float] | None = None,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> "pl.DataFrame": ...
    @overload
    def __call__(
        self,
        frame: Any,
        k: Any = None,
        h: Any = None,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Any: ...


def returns_cut(
    function: Callable[Concatenate[Any, Any, Any, Arguments], Any],
) -> CuttingVerb[Arguments]:
    verb: Any = with_options(function)
    return verb  # type: ignore[no-any-return]


if TYPE_CHECKING:
    PolarsModel = KMeansModel[pl.Series, pl.DataFrame]
    PolarsMedoidsModel = KMedoidsModel[pl.Series, pl.DataFrame]

returns_frame: "Returns[pd.DataFrame, pl.DataFrame, pl.LazyFrame]" = Returns()
returns_distances: "Returns[PandasDistances, PolarsDistances, Never]" = Returns()
returns_tree: "Returns[PandasTree, PolarsTree, Tree[Any, Any]]" = Returns()
returns_fit: "Returns[on_pandas.KMeansResult, on_polars.KMeansResult, PolarsModel]" = Returns()
returns_labels: "Returns[on_pandas.Labels, on_polars.Labels, Model[pl.Series, pl.DataFrame]]"
returns_labels = Returns()
returns_medoids: "Returns[on_pandas.KMedoidsResult, on_polars.KMedoidsResult, PolarsMedoidsModel]"
returns_medoids = Returns()
returns_elbow: "Returns[on_pandas.ElbowTable, on_polars.ElbowTable, on_polars.ElbowTable]"
returns_elbow = Returns()
returns_gap: "Returns[on_pandas.GapTable, on_polars.GapTable, Never]" = Returns()
returns_description: "Returns[on_pandas.DescriptionTable, on_polars.DescriptionTable, Never]"
returns_description = Returns()
