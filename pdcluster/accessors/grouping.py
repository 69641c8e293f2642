"""Having polars hand over all the groups of a query in one call, and hearing Ctrl-C meanwhile."""

import reprlib
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import polars as pl

from pdcluster.core.arrays import Ints
from pdcluster.core.runtime.threads import listening
from pdcluster.messages import MOST_LISTED, counted, joined, named
from pdcluster.verbs.reading.grouped import GroupError

# From the rows of groups that follow one another, and their sizes, to a value for each row.
Work: TypeAlias = Callable[[pl.Series, Ints], pl.Series]

_ONE_VALUE = pl.Series([0])


class Features:
    """An expression that must be one column or one struct, which shows only when its query runs.

    polars would repeat a verb for each column of `pl.col("a", "b")`, and blame the equal names of
    the results. Packed into a struct, they arrive together, and can be refused by name.
    """

    def __init__(self, expression: pl.Expr) -> None:
        self._may_be_several = expression.meta.has_multiple_outputs()
        self.packed = pl.struct(expression) if self._may_be_several else expression

    def unpacked(self, rows: pl.Series) -> pl.Series:
        if not self._may_be_several:
            return rows
        columns = rows.struct.unnest()
        if columns.width != 1:
            raise TypeError(
                f"This expression stands for {named('column', columns.columns)}, each on its own. "
                "To cluster the rows on all of them, write pl.struct(...) in place of pl.col(...)."
            )
        return columns.to_series()


def on_groups(expression: pl.Expr, work: Work, dtype: pl.DataType) -> pl.Expr:
    """Outside `over` and `agg`, the whole column is one group."""

    def on_lists(lists: pl.Series) -> pl.Series:
        sizes = lists.list.len().fill_null(0).cast(pl.Int64).to_numpy()
        values = pl.Series(dtype=dtype)
        if sizes.any():
            values = _work_on(lists.filter(sizes > 0), sizes[sizes > 0], work)
        return _as_lists(values, sizes)

    # polars cannot always tell `self_dtype` of computed values, which are hardly ever objects.
    if expression.meta.is_column_selection(allow_aliasing=True):
        expression = expression.map_batches(_refuse_objects, pl.self_dtype(), is_elementwise=True)
    # A list holds a whole group, so polars may pass as many of them at a time as it likes.
    lists = expression.implode().map_batches(on_lists, pl.List(dtype), is_elementwise=True)
    return lists.explode(empty_as_null=False)


def _refuse_objects(column: pl.Series) -> pl.Series:
    """A list of them makes polars 1.36 abort the process. Newer ones refuse them sooner."""
    if column.dtype == pl.Object:
        raise TypeError(
            f"Column {column.name!r} has the type Object, which an expression cannot take. Make a "
            f"column of numbers first: pl.Series(df[{column.name!r}].to_list(), dtype=pl.Float64)."
        )
    return column


def _work_on(groups: pl.Series, sizes: Ints, work: Work) -> pl.Series:
    # polars makes an error anew from its text, which a subclass with more arguments does not allow.
    try:
        with listening(_raise_if_interrupted):
            return work(groups.explode(), sizes)
    except GroupError as error:
        where = "" if len(groups) == 1 else _heading_of(groups.slice(error.number, 1).explode())
        raise ValueError(f"{where}{error.__cause__}") from error.__cause__
    except ValueError as error:
        raise ValueError(str(error)) from error


def _heading_of(group: pl.Series) -> str:
    """polars does not pass on the keys of its groups, so the first row must tell which it is."""
    first = group.slice(0, 1).to_frame(group.name or "values")
    while first.width == 1 and first.dtypes[0] == pl.Struct:
        first = first.to_series().struct.unnest()
    values = [f"{name}={reprlib.repr(value)}" for name, value in first.row(0, named=True).items()]
    start = joined(values, MOST_LISTED)
    return f"In the group of {counted(len(group), 'row')} that starts with {start}: "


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
