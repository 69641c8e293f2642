"""Rows that were copied, as by a join. They are no more evidence than the row they repeat."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints

# Fewer distinct rows cannot tell whether they were copied or measured again.
_LEAST_ORIGINALS = 20
# With so many possible rows for each that occurs, few would occur twice by rounding alone.
_ROOM_PER_ROW = 10
# A join repeats some rows more often than others. If the counts are geometric, one in a thousand
# is this many times the median.
_MOST_COPIES_OVER_USUAL = 10


def without_copies(points: Floats, weights: Floats | None) -> tuple[Ints, Floats] | None:
    """Rows to keep and the weights that they then stand for, or None if there are no copies.

    A row that is far commoner than the usual one, such as that of all zeros, stays many rows.
    """
    keys = (points * np.random.default_rng(0).uniform(1, 2, points.shape[1])).sum(axis=1)
    if not _LEAST_ORIGINALS <= len(np.unique(keys)) <= len(points) / 2:
        return None
    _, firsts, originals, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    remaining = _independent_counts(points[firsts], counts)
    if (remaining == counts).all():
        return None
    shares = np.bincount(originals, weights) / remaining
    return firsts.repeat(remaining), shares.repeat(remaining)


def _independent_counts(distinct: Floats, counts: Ints) -> Ints:
    """Equal rows are natural among counts or answers, unless all repeat by a common factor."""
    usual = int(np.median(counts))
    if usual > 1 and _log_room(distinct) > np.log(_ROOM_PER_ROW * len(distinct)):
        return np.where(counts > _MOST_COPIES_OVER_USUAL * usual, counts // usual, 1)
    return counts // int(np.gcd.reduce(counts))


def _log_room(points: Floats) -> float:
    """The logarithm of the number of possible rows, going by each column's smallest step."""
    steps = (np.diff(np.unique(column)) for column in points.T)
    return float(sum(np.log1p(each.sum() / each.min()) for each in steps if len(each)))
