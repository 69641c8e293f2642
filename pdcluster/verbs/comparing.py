"""`match` and `agreement`."""

from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from pdcluster.core.runtime import memory
from pdcluster.core.scores.agreement import adjusted_rand, best_partners
from pdcluster.frames.libraries import is_series
from pdcluster.frames.typed import PandasData, PolarsColumn
from pdcluster.results.labels import Labels, fit_of
from pdcluster.results.models.partition import recoded
from pdcluster.verbs.reading.pairs import matched_naming, read_pair

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

Fitted = TypeVar("Fitted", bound=Labels[Any, Any])


@memory.accounted
def agreement(a: Any, b: Any) -> float:
    """The adjusted Rand index of two labellings: 1 for equal partitions, about 0 for unrelated.

    Each is a Series or an array. pandas Series are matched on the index. Only the rows that have
    a label in both count.

    Examples
    --------
    >>> pdcluster.agreement([1, 1, 2, 2], ["b", "b", "a", "a"])
    1.0
    """
    pair = read_pair("a", a, "b", b)
    return adjusted_rand(*pair.shared, *pair.counts)


@overload
def match(labels: Fitted, reference: Any) -> Fitted: ...
@overload
def match(labels: PolarsColumn, reference: Any) -> "pl.Series": ...
@overload
def match(labels: PandasData, reference: Any) -> "pd.Series[Any]": ...
@overload
def match(labels: Any, reference: Any) -> Any: ...
@memory.accounted
def match(labels: Any, reference: Any) -> Any:
    """Rename the clusters of `labels` so that as many rows as possible agree with `reference`.

    The partition stays as it is. Clusters beyond the reference's get the next free numbers. The
    arguments are read as in `agreement`.

    Returns
    -------
    A Series named ``cluster`` on the rows of `labels`, with their model if they carry one; for an
    array or list, an array.

    Examples
    --------
    >>> pdcluster.match([1, 1, 2, 2, 3], reference=[2, 2, 1, 1, 1]).tolist()
    [2, 2, 1, 1, 3]
    """
    pair = read_pair("labels", labels, "reference", reference)
    order, naming = matched_naming(pair.second.naming, best_partners(*pair.shared, *pair.counts))
    if fit_of(labels) is not None:
        return labels._renamed(order, naming)
    codes = recoded(pair.first.codes, order)
    renamed = naming.series(type(pair.frame), "cluster", codes, pair.frame.index)
    return renamed if is_series(labels) else np.asarray(renamed)
