"""Making `frame.cluster` work."""

import warnings
from contextlib import suppress
from typing import Any

import pandas as pd

from pdcluster.accessors.accessor import VERBS, Accessor
from pdcluster.frames import polars_version
from pdcluster.results.distances import Distances

_VERBS_OF_DISTANCES = (
    "hclust",
    "cutree",
    "kmedoids",
    "hdbscan",
    "elbow",
    "silhouette",
    "stability",
    "exemplars",
)


def _with_verbs(column: Any, frame: Any) -> Any:
    # A repeated name or a MultiIndex gives a frame, whose own columns come first.
    taken, accessor = column.columns if column.ndim == 2 else (), Accessor(frame)
    vars(column).update({name: getattr(accessor, name) for name in VERBS if name not in taken})
    return column


class _AccessorOrColumn:
    """`df.cluster` in pandas, where users also keep their labels in a column of that name.

    With such a column it gives that column, as pandas alone would, with the verbs bound on it.
    """

    def __get__(self, frame: pd.DataFrame | None, owner: type) -> Any:
        if frame is None:
            return Accessor
        if "cluster" in vars(frame):
            return vars(frame)["cluster"]
        if "cluster" not in frame.columns:
            return Accessor(frame)
        return _with_verbs(frame["cluster"].copy(deep=False), frame)

    def __set__(self, frame: pd.DataFrame, value: Any) -> None:
        if "cluster" not in vars(frame):
            if "cluster" in frame.columns:
                frame["cluster"] = value
                return
            if pd.api.types.is_list_like(value):
                warnings.warn(
                    "Pandas doesn't allow columns to be created via a new attribute name. "
                    "Write df['cluster'] = ... instead.",
                    stacklevel=3,
                )
        vars(frame)["cluster"] = value

    def __delete__(self, frame: pd.DataFrame) -> None:
        if "cluster" not in vars(frame):
            raise AttributeError("cluster")
        del vars(frame)["cluster"]


class DaskAccessorOrColumn:
    """As in pandas. Without `__set__`, Dask handles `ddf.cluster = x` as it always does."""

    def __get__(self, frame: Any, owner: type) -> Any:
        if frame is None:
            return Accessor
        if "cluster" not in frame.columns:
            return Accessor(frame)
        return _with_verbs(frame["cluster"], frame)


class _FreshAccessor:
    """`df.cluster` in polars.

    polars' own registration stores the accessor on the frame, and that cycle would keep every
    intermediate frame of a chain in memory until the garbage collector next runs.
    """

    def __init__(self, accessor: type) -> None:
        self._accessor = accessor

    def __get__(self, frame: Any, owner: type) -> Any:
        return self._accessor if frame is None else self._accessor(frame)


def register() -> None:
    for name in _VERBS_OF_DISTANCES:
        setattr(Distances, name, VERBS[name])
    pd.DataFrame.cluster = _AccessorOrColumn()  # type: ignore[attr-defined]
    with suppress(ImportError):
        _register_on_polars()


def _register_on_polars() -> None:
    # These names are missing from a folder or a script of the user's that is called polars.
    from polars import DataFrame, Expr, LazyFrame

    DataFrame.cluster = _FreshAccessor(Accessor)  # type: ignore[attr-defined]
    LazyFrame.cluster = _FreshAccessor(Accessor)  # type: ignore[attr-defined]
    if polars_version.is_supported():
        from pdcluster.accessors.expressions import ExpressionAccessor

        Expr.cluster = _FreshAccessor(ExpressionAccessor)  # type: ignore[attr-defined]
    else:  # which must not trouble those who use only pandas
        Expr.cluster = property(lambda _: polars_version.require())  # type: ignore[attr-defined]
