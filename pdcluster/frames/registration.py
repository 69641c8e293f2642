"""Making `frame.cluster` work."""

import warnings
from importlib.util import find_spec
from typing import Any

import pandas as pd

from pdcluster.verbs.accessor import VERBS, Accessor


class _AccessorOrColumn:
    """`df.cluster` in pandas, where users also keep their labels in a column of that name.

    With such a column it gives that column, as pandas alone would, with the verbs bound on it.
    """

    def __get__(self, frame: pd.DataFrame | None, owner: type) -> Any:
        if frame is None:
            return Accessor
        if "cluster" in vars(frame):
            return vars(frame)["cluster"]
        accessor = Accessor(frame)
        if "cluster" not in frame.columns:
            return accessor
        column = frame["cluster"].copy(deep=False)
        # A repeated name or a MultiIndex gives a frame, whose own columns come first.
        taken = column.columns if isinstance(column, pd.DataFrame) else ()
        vars(column).update({name: getattr(accessor, name) for name in VERBS if name not in taken})
        return column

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


class _FreshAccessor:
    """`df.cluster` in polars.

    polars' own registration stores the accessor on the frame, and that cycle would keep every
    intermediate frame of a chain in memory until the garbage collector next runs.
    """

    def __get__(self, frame: Any, owner: type) -> Any:
        return Accessor if frame is None else Accessor(frame)


def register() -> None:
    pd.DataFrame.cluster = _AccessorOrColumn()  # type: ignore[attr-defined]
    if find_spec("polars") is not None:
        import polars as pl

        pl.DataFrame.cluster = _FreshAccessor()  # type: ignore[attr-defined]
