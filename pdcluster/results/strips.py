"""Reading the arguments that give a picture its strips of colours."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from pdcluster.arguments import is_several
from pdcluster.core.arrays import Ints
from pdcluster.frames.base import NUMERIC, TIMES, Kind
from pdcluster.frames.libraries import is_frame, wrap, wrap_column
from pdcluster.frames.per_row import Column, labels_in, matched
from pdcluster.frames.rows import Rows
from pdcluster.plots.strips import Strip
from pdcluster.results.fit import FittedRows
from pdcluster.results.labels import fit_of
from pdcluster.results.recognising import check_same_order
from pdcluster.results.trees.preclusters import Preclusters

_MOST_STRIPS = 20
_MOST_NUMBERED_LEVELS = 12  # whole numbers with more values are amounts, and not codes


def titled(given: Any, argument: str) -> dict[Hashable, Any]:
    """The values of each strip by its title, from a frame, a dict, or the values of one."""
    if is_frame(given):
        table = wrap(given)
        found = {
            name: table.series("", table.column(at), table.index)
            for at, name in enumerate(table.names)
        }
    elif isinstance(given, Mapping):
        found = dict(given)
    else:
        name = getattr(given, "name", None)
        found = {"" if name is None else name: given}
    require_few(len(found), argument)
    return found


def require_few(count: int, argument: str) -> None:
    if count > _MOST_STRIPS:
        raise ValueError(
            f"{argument}= would draw {count:,} strips, and there is room for {_MOST_STRIPS}. Pass "
            "only the columns to show."
        )


def strips_of_leaves(
    rows: Rows, fitted: FittedRows | None, preclusters: Preclusters | None, given: Any
) -> tuple[list[Strip], Ints | None]:
    """A tree's `colors`, by row; and each row's leaf, unless the rows are the leaves."""
    if given is None:
        return [], None
    if not is_several(given):
        raise TypeError(
            f"A tree does not hold its frame, so colors= needs the values and not {given!r}. "
            f"Pass colors=frame[{given!r}]."
        )
    leaf_of_row = None
    if preclusters is not None:
        if preclusters.placed is None:
            raise ValueError("The tree of a lazy frame does not know its rows. Leave out colors=.")
        rows, leaf_of_row = preclusters.placed
    strips = []
    for title, values in titled(given, "colors").items():
        column = matched(rows, "colors", wrap_column("colors", values))
        if (fit := fit_of(values)) is not None:
            check_same_order(fit.fitted, fitted, column.order)
        strip = strip_of(title, values, column, "colors")
        strips.append(strip._replace(values=rows.select(strip.values)))
    return strips, leaf_of_row


def strip_of(title: Hashable, given: Any, column: Column, argument: str) -> Strip:
    """`column` holds what was `given`."""
    if (fit := fit_of(given)) is not None:
        return Strip(title, "clusters", _with_gaps(column.aligned(fit.codes)), fit.naming)
    if column.source.is_blank(column.position):
        return Strip(title, "levels", np.full(len(column.codes()), np.nan))
    if column.kind in NUMERIC:
        values = np.array(column.numbers(), np.float64)
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) > _MOST_NUMBERED_LEVELS or (distinct != np.floor(distinct)).any():
            return Strip(title, "amounts", values)
    codes, naming = labels_in(column, argument)
    is_ordered = column.kind in (Kind.ORDERED, *TIMES)
    return Strip(title, "ordered" if is_ordered else "levels", _with_gaps(codes), naming)


def _with_gaps(codes: Any) -> Any:
    return np.where(codes < 0, np.nan, codes)
