"""Having polars hand over all the groups of a query in one call, and hearing Ctrl-C meanwhile."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import polars as pl

from pdcluster.core.arrays import Ints
from pdcluster.core.runtime.threads import listening

# From the rows of groups that follow one another, and their sizes, to a value for each row.
Work: TypeAlias = Callable[[pl.Series, Ints], pl.Series]

_ONE_VALUE = pl.Series([0])


def on_groups(expression: pl.Expr, work: Work, dtype: pl.DataType) -> pl.Expr:
    """Outside `over` and `agg`, the whole column is one group."""

    def on_lists(lists: pl.Series) -> pl.Series:
        sizes = lists.list.len().fill_null(0).cast(pl.Int64).to_numpy()
        values = pl.Series(dtype=dtype)
        if sizes.any():
            with listening(_raise_if_interrupted):
                values = work(lists.filter(sizes > 0).explode(), sizes[sizes > 0])
        return _as_lists(values, sizes)

    # A list holds a whole group, so polars may pass as many of them at a time as it likes.
    lists = expression.implode().map_batches(on_lists, pl.List(dtype), is_elementwise=True)
    return lists.explode(empty_as_null=False)


def _as_lists(values: pl.Series, sizes: Ints) -> pl.Series:
    if len(sizes) == 1:
        return values.implode()
    numbers = pl.Series("group", np.arange(len(sizes)).repeat(sizes)).set_sorted()
    rows = pl.DataFrame([numbers, values.alias("values")])
    lists = rows.group_by("group", maintain_order=True).agg("values")["values"]
    if sizes.all():
        return lists
    places = np.where(sizes > 0, np.cumsum(sizes > 0) - 1, len(lists))
    return lists.append(values.clear().implode()).gather(places)


def _raise_if_interrupted() -> None:
    """Python tells only its main thread of Ctrl-C. polars tells any that asks it to compute."""
    _ONE_VALUE.sum()
