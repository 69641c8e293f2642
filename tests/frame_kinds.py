"""Every kind of eager frame, and plain views of what comes back from each."""

import pandas as pd
import polars as pl
import pyarrow as pa

KINDS = ("pandas", "pandas-nullable", "pandas-arrow", "polars", "pyarrow")


class FrameKind:
    """Call it with a pandas frame, a dict, or rows (a flat list is one column)."""

    def __init__(self, name):
        self.name = name
        self.is_pandas = name.startswith("pandas")
        self.frame_type, self.series_type = {
            "polars": (pl.DataFrame, pl.Series),
            "pyarrow": (pa.Table, pa.Array | pa.ChunkedArray),
        }.get(name, (pd.DataFrame, pd.Series))

    def __call__(self, data):
        frame = pd.DataFrame(data)
        if isinstance(frame.columns, pd.RangeIndex):
            frame.columns = list("xyzuvw"[: frame.shape[1]])
        if self.name == "pandas":
            return frame
        if self.name == "pandas-nullable":
            floats = frame.select_dtypes("floating").columns
            return frame.astype(dict.fromkeys(floats, "Float64")).convert_dtypes()
        table = pa.Table.from_pandas(frame, preserve_index=False)
        if self.name == "pandas-arrow":
            return table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(frame.index)
        return pl.from_arrow(table) if self.name == "polars" else table


def values(series):
    """A list, with None for every missing value."""
    items = series.to_pylist() if hasattr(series, "to_pylist") else series.to_list()
    return [None if pd.isna(item) is True else item for item in items]


def columns(table):
    """A dict of lists, in which a pandas frame's `k` or `cluster` index is the first column."""
    if isinstance(table, pd.DataFrame) and table.index.name in ("k", "cluster"):
        table = table.reset_index()
    names = table.column_names if hasattr(table, "column_names") else table.columns
    return {name: values(table[name]) for name in names}


def keeping_order(make, data):
    """`make(data)`, with ordered categories as polars' Enum, which Arrow does not give."""
    data, frame = pd.DataFrame(data), make(data)
    if make.name != "polars":
        return frame
    categories = data.select_dtypes("category").items()
    return frame.cast(
        {name: pl.Enum(list(each.cat.categories)) for name, each in categories if each.cat.ordered}
    )
