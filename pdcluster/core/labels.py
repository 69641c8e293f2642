"""Numbering clusters so that equal partitions get equal labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Ints


def appearance_order(labels: Ints, count: int) -> Ints:
    """The labels `0..count-1` in the order in which they first appear; absent ones last."""
    first_row = np.full(count, len(labels))
    start, step = 0, 4 * count + 256
    # Nearly always every label turns up in the first few rows.
    while start < len(labels) and first_row.max() == len(labels):
        chunk = labels[start : start + step]
        np.minimum.at(first_row, chunk, np.arange(start, start + len(chunk)))
        start, step = start + step, 4 * step
    return np.argsort(first_row, kind="stable")


def by_first_appearance(labels: Ints, count: int) -> Ints:
    """Renumber labels in `0..count-1` so that they first appear as 0, 1, 2, ..."""
    return np.argsort(appearance_order(labels, count))[labels]


def ranks_of_integers(values: NDArray[Any]) -> Ints | None:
    """Each value's rank among the distinct values, or None unless they are small integers.

    Cluster labels nearly always are, and counting them is several times faster than hashing.
    """
    if values.dtype.kind != "i" or not len(values):
        return None
    if values.min() < 0 or values.max() > len(values):
        return None
    ranks: Ints = np.cumsum(np.bincount(values) > 0) - 1
    return ranks.take(values)
