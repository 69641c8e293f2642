"""Finding the adapter for a user's frame or column."""

import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from pdcluster.frames import pandas_frame, polars_version
from pdcluster.frames.base import Frame
from pdcluster.frames.lazy.source import Source

_FRAME_TYPES = {"pandas": ("DataFrame",), "polars": ("DataFrame",), "pyarrow": ("Table",)}
_COLUMN_TYPES = {
    "pandas": ("Series",),
    "polars": ("Series",),
    "pyarrow": ("Array", "ChunkedArray"),
}
LIBRARIES = tuple(_FRAME_TYPES)


@cache
def library_named(name: str) -> type[Frame]:
    """Only pandas is sure to be installed, so the other adapters load when they are needed."""
    if name == "polars":
        polars_version.require()
        from pdcluster.frames import polars_frame

        return polars_frame.PolarsFrame
    if name == "pyarrow":
        from pdcluster.frames import pyarrow_frame

        return pyarrow_frame.ArrowFrame
    return pandas_frame.PandasFrame


def _is_instance(value: object, module: str, type_name: str) -> bool:
    # A library that nobody has imported cannot have made the value.
    return isinstance(value, getattr(sys.modules.get(module), type_name, ()))


def _library_of(value: object, types: Mapping[str, tuple[str, ...]]) -> type[Frame] | None:
    for name, type_names in types.items():
        for type_name in type_names:
            if _is_instance(value, name, type_name):
                return library_named(name)
    return None


def is_frame(value: object) -> bool:
    return _library_of(value, _FRAME_TYPES) is not None


def is_series(value: object) -> bool:
    return _library_of(value, _COLUMN_TYPES) is not None


def lazy_source(native: Any) -> Source | None:
    """A LazyFrame or a Dask DataFrame behind the interface that the verbs use; else None."""
    if _is_instance(native, "polars", "LazyFrame"):
        polars_version.require()
        from pdcluster.frames.lazy.polars_source import PolarsSource

        return PolarsSource(native)
    if _is_instance(native, "dask.dataframe", "DataFrame"):
        from pdcluster.frames.lazy.dask_source import DaskSource

        return DaskSource(native)
    return None


def wrap(native: Any) -> Frame:
    """The user's frame behind the one interface that the verbs use."""
    library = _library_of(native, _FRAME_TYPES)
    if library is not None:
        return library(native)
    if isinstance(native, Frame):
        return native
    if (source := lazy_source(native)) is not None:
        raise TypeError(
            f"This needs all rows in memory, but the frame is lazy: call {source.collecting} "
            "first, on a sample of the rows if they are too many. Only scale, elbow, predict and "
            "the methods that cluster take lazy frames."
        )
    if hasattr(native, "condensed"):
        fix = (
            "This needs the rows' values. On distances alone there are hclust, cutree, elbow, "
            "silhouette, stability and exemplars."
        )
    elif is_series(native):
        fix = "For one column call .to_frame() first; for one row, select it as df.iloc[[0]]."
    else:
        fix = "Wrap it first, as in pd.DataFrame(data)."
    raise TypeError(
        "Expected a pandas or polars DataFrame or a pyarrow Table; "
        f"got {type(native).__name__}. {fix}"
    )


def wrap_column(name: str, values: Any) -> Frame:
    """A Series, array or list, given as the argument `name`, as a frame of one column."""
    library = _library_of(values, _COLUMN_TYPES)
    if library is not None:
        return library.of_column(values)
    dimensions = 2 if is_frame(values) else np.ndim(values)
    if dimensions != 1:
        raise TypeError(
            f"{name} must hold one value for each row, as a Series, array or list does; "
            f"got {type(values).__name__} with {dimensions} dimensions."
        )
    column = pandas_frame.PandasFrame.of_column(pd.Series(values, copy=False))
    column.index = None  # matched to rows by position
    return column
