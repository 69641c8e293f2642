"""Numbering clusters so that equal partitions get equal labels."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Ints

_ROWS_AT_ONCE = 1 << 16


def appearance_order(labels: Ints, count: int) -> Ints:
    """The labels `0..count-1` in the order in which they first appear; absent ones last."""
    order = dict.fromkeys(labels[: 4 * count + 32].tolist())
    if len(order) < count:  # nearly always every label turns up in the first few rows
        is_new = np.ones(count, np.bool_)
        for start in range(0, len(labels), _ROWS_AT_ONCE):
            is_new[list(order)] = False
            chunk = labels[start : start + _ROWS_AT_ONCE]
            order |= dict.fromkeys(chunk[is_new[chunk]].tolist())
            if len(order) == count:
                break
        order |= dict.fromkeys(range(count))
    return np.fromiter(order, np.int64, count)


def ranks_of_integers(values: NDArray[Any]) -> Ints | None:
    """Each value's rank among the distinct values, or None unless they are small integers.

    Cluster labels nearly always are, and counting them is several times faster than hashing.
    """
    if values.dtype.kind != "i" or not len(values):
        return None
    if (low := int(values.min())) < 0 or values.max() > len(values):
        return None
    occurs = np.bincount(values) > 0
    if occurs[low:].all():
        return values.astype(np.int64, copy=False) - low
    ranks: Ints = np.cumsum(occurs) - 1
    return ranks.take(values)


def common_refinements(
    labellings: Sequence[Ints], most_groups: int
) -> Iterator[tuple[list[Ints], Ints]]:
    """Runs of labellings, each with the groups of rows that none of its labellings parts."""
    run, finest = [labellings[0]], labellings[0]
    for codes in labellings[1:]:
        pairs, finer = np.unique(finest * len(codes) + codes, return_inverse=True)
        if len(pairs) > most_groups:
            yield run, finest
            run, finer = [], codes
        run.append(codes)
        finest = finer
    yield run, finest
