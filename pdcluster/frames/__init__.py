"""All that knows pandas, polars, Arrow or Dask: reading frames, and writing results back."""

import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from pdcluster.frames.base import Frame
from pdcluster.frames.source import Source

_FRAME_TYPES = {"pandas": ("DataFrame",), "polars": ("DataFrame",), "pyarrow": ("Table",)}
_COLUMN_TYPES = {
    "pandas": ("Series",),
    "polars": ("Series",),
    "pyarrow": ("Array", "ChunkedArray"),
}
_LAZY_TYPES = {"polars": ("polars", "LazyFrame"), "dask": ("dask.dataframe", "DataFrame")}


@cache
def library_named(name: str) -> type[Frame]:
    library: type[Frame] = import_module(f"pdcluster.frames.{name}_frame").Adapter
    return library


def _library_of(value: object, types: Mapping[str, tuple[str, ...]]) -> type[Frame] | None:
    for name, type_names in types.items():
        # A library that nobody has imported cannot have made the value.
        module = sys.modules.get(name)
        if any(isinstance(value, getattr(module, type_name, ())) for type_name in type_names):
            return library_named(name)
    return None


def is_frame(value: object) -> bool:
    return _library_of(value, _FRAME_TYPES) is not None


def is_series(value: object) -> bool:
    return _library_of(value, _COLUMN_TYPES) is not None


def lazy_source(native: Any) -> Source | None:
    """A LazyFrame or a Dask DataFrame behind the interface that the verbs use; else None."""
    for name, (module, type_name) in _LAZY_TYPES.items():
        if isinstance(native, getattr(sys.modules.get(module), type_name, ())):
            source: Source = import_module(f"pdcluster.frames.{name}_source").Adapter(native)
            return source
    return None


def wrap(native: Any) -> Frame:
    """The user's frame behind the one interface that the verbs use."""
    library = _library_of(native, _FRAME_TYPES)
    if library is not None:
        return library(native)
    if (source := lazy_source(native)) is not None:
        raise TypeError(
            f"This needs all rows in memory, but the frame is lazy: call {source.collecting} "
            "first, on a sample of the rows if they are too many. Only scale, kmeans, elbow, "
            "hclust, cutree and predict take lazy frames."
        )
    if hasattr(native, "condensed"):
        fix = "For a tree, call .hclust() on the distances themselves."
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
    column = library_named("pandas").of_column(pd.Series(values, copy=False))
    column.index = None  # matched to rows by position
    return column
