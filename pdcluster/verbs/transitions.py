"""`transitions`."""

from collections.abc import Hashable
from numbers import Real
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd

from pdcluster import arguments
from pdcluster.core.arrays import Ints
from pdcluster.core.runtime import memory
from pdcluster.core.scores.agreement import best_partners
from pdcluster.frames.base import Frame
from pdcluster.frames.libraries import is_frame, library_named, wrap, wrap_column
from pdcluster.frames.naming import Naming
from pdcluster.frames.typed import PandasData, PolarsColumn, PolarsTable
from pdcluster.messages import joined, listed, warn
from pdcluster.results.base import Table
from pdcluster.results.labels import Labels, fit_of
from pdcluster.verbs.reading.labelled import given_labels
from pdcluster.verbs.reading.pairs import Pair, matched_naming, read_pair

if TYPE_CHECKING:
    import polars as pl


@overload
def transitions(
    before: Labels[Any, Table], after: Any, *, on: Hashable = ..., match: bool | None = ...
) -> Table: ...
@overload
def transitions(
    before: PolarsColumn | PolarsTable, after: Any, *, on: Hashable = ..., match: bool | None = ...
) -> "pl.DataFrame": ...
@overload
def transitions(
    before: PandasData, after: Any, *, on: Hashable = ..., match: bool | None = ...
) -> pd.DataFrame: ...
@overload
def transitions(
    before: Any, after: Any, *, on: Hashable = ..., match: bool | None = ...
) -> Any: ...
@memory.accounted
def transitions(before: Any, after: Any, *, on: Hashable = None, match: bool | None = None) -> Any:
    """Who moved? Count the rows by their cluster `before` (rows) and `after` (columns).

    Parameters
    ----------
    before, after
        Labels. pandas Series are paired on their index, and anything else by position.
    on
        The column that identifies a row. `before` and `after` are then frames that have it and
        a column ``cluster``.
    match
        First renumber `after` to agree with `before` as far as it can, as `match` does, because
        two fits number their clusters independently. Pass ``False`` if one model gave both.
        Names and booleans are never changed. Left unset it is true, with a warning if it renumbers
        labels that may come from the `predict` of `before`.

    Returns
    -------
    A frame of counts. Its last row, ``new``, has the rows that had no label before, and its last
    column, ``gone``, those that have none after.

    Examples
    --------
    >>> january = pd.Series({"a": 1, "b": 1, "c": 2, "d": 2})
    >>> february = pd.Series({"b": 2, "c": 1, "d": 1, "e": 1})
    >>> pdcluster.transitions(january, february)
    after   1  2  gone
    before
    1       1  0     1
    2       0  2     0
    new     0  1     0
    """
    may_renumber = match is None or arguments.flag("match", match)
    library = None
    if on is not None:
        library = type(wrap(before))
        before, after = _labels_by_key("before", before, on), _labels_by_key("after", after, on)
    elif is_frame(before) or is_frame(after):
        raise TypeError(
            "Pass the labels as Series; or pass two frames with a column 'cluster', and name the "
            "column that identifies a row as on=."
        )
    else:
        _require_paired(wrap_column("before", before), wrap_column("after", after))
    pair = read_pair("before", before, "after", after)
    order, after_naming = _columns(pair, may_renumber)
    if match is None and fit_of(before) is not None and fit_of(after) is None:
        _warn_if_renumbered(pair, order, after_naming)
    counts = _cross_table(pair)[:, np.append(order, -1)]
    return _table(library or type(pair.frame), pair.first.naming, after_naming, counts)


def _require_paired(before: Frame, after: Frame) -> None:
    if before.height != after.height and (before.index is None or after.index is None):
        raise ValueError(
            f"before has {before.height:,} labels and after {after.height:,}, and without an index "
            "nothing says which rows are the same. Pass two frames with a column 'cluster', and "
            "name the column that identifies a row as on=."
        )


def _labels_by_key(argument: str, native: Any, key: Hashable) -> "pd.Series[Any]":
    frame = wrap(native)
    (position,) = frame.positions([key], "on= names")
    keys = pd.Index(np.asarray(frame.column(position)), name=key)
    if keys.hasnans:
        raise ValueError(f"Column {key!r} of {argument} has missing values. Drop those rows.")
    if not keys.is_unique:
        repeated = keys[keys.duplicated()].unique().tolist()
        raise ValueError(
            f"Column {key!r} of {argument} must identify a row, but repeats {listed(repeated)}."
        )
    if not frame.cluster_columns():
        raise KeyError(f"The frame {argument} has no column 'cluster'. Add its labels as that.")
    codes, naming = given_labels(frame, None).labelling
    pandas = library_named("pandas")
    labels: pd.Series[Any] = naming.series(pandas, "cluster", codes, keys)
    return labels


def _columns(pair: Pair, match: bool) -> tuple[Ints, Naming]:
    """The order of the later clusters, and their labels."""
    before, after = pair.first.naming, pair.second.naming
    are_numbers = all(
        isinstance(each, Real) and not isinstance(each, bool) for each in after.labels
    )
    if match and are_numbers:
        earlier, later = pair.shared
        return matched_naming(before, best_partners(later, earlier, len(after), len(before)))
    place_of = {label: place for place, label in enumerate(before.labels)}
    order = np.argsort([place_of.get(label, len(before)) for label in after.labels], kind="stable")
    return order, after.subset(order)


def _warn_if_renumbered(pair: Pair, order: Ints, naming: Naming) -> None:
    """Under one model, that would show a cluster which moved as a whole as one that stayed."""
    given = pair.second.naming.subset(order).labels
    changes = [
        f"{old} as {new}" for old, new in zip(given, naming.labels, strict=True) if old != new
    ]
    if changes and set(given) <= set(pair.first.naming.labels):
        warn(
            f"The clusters of after were renumbered to agree with before: {joined(changes, 5)}. If "
            "they come from its predict, that hides rows that moved: pass match=False. If they "
            "come from another fit, pass match=True."
        )


def _cross_table(pair: Pair) -> Ints:
    """With a last row for those that are new, and a last column for those that are gone."""
    rows, columns = pair.counts
    memory.require(
        24 * rows * columns,
        f"A table of {rows:,} labels by {columns:,}",
        "Check that both are cluster labels, not identifiers.",
    )
    earlier, later = pair.shared
    moved = np.bincount(earlier * columns + later, minlength=rows * columns).reshape(rows, columns)
    counts = np.pad(moved, (0, 1))
    counts[:-1, -1] = np.bincount(pair.first.codes + 1, minlength=rows + 1)[1:] - moved.sum(axis=1)
    totals = np.bincount(pair.second.codes + 1, minlength=columns + 1)[1:]
    counts[-1, :-1] = totals - moved.sum(axis=0)
    return counts


def _table(library: type[Frame], before: Naming, after: Naming, counts: Ints) -> Any:
    rows = [*before.labels, _unused("new", before.labels)]
    columns = [*after.labels, _unused("gone", after.labels)]
    if library.library == "pandas":
        return pd.DataFrame(counts, pd.Index(rows, name="before"), pd.Index(columns, name="after"))
    names = list(map(str, columns))
    by_name = dict(zip(names, counts.T.copy(), strict=True))
    return library.keyed_table(_unused("before", tuple(names)), list(map(str, rows)), by_name)


def _unused(name: str, taken: tuple[Hashable, ...]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
