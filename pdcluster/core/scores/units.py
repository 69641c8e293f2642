"""Guessing whether labels were made on standardised columns."""

import math

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints

# Enough to tell rates of misplaced rows that differ by a few percent.
_MOST_ROWS, _MOST_VALUES = 2000, 2_000_000
_STANDARD_ERRORS = 2
_LEAST_SHARE_GAINED = 0.02  # with many rows, a trifling gain would be beyond chance too


def fits_standardised_better(points: Floats, codes: Ints) -> bool:
    """Whether clearly more rows lie nearest their own cluster's mean once columns are standardised.

    It is McNemar's test, on the rows that only one of the two views places right.
    """
    if points.shape[1] < 2:
        return False
    rows = min(_MOST_ROWS, _MOST_VALUES // max(points.shape[1], int(codes.max()) + 1) + 1)
    if len(points) > rows:
        chosen = np.random.default_rng(0).choice(len(points), rows, replace=False)
        points, codes = points[chosen], codes[chosen]
    _, codes = np.unique(codes, return_inverse=True)
    sample = points - points.mean(axis=0)
    if np.isnan(sample[0]).any():
        sample = np.nan_to_num(points - np.nanmean(points, axis=0))
    membership = codes == np.arange(codes.max() + 1)[:, None]
    means = (membership / membership.sum(axis=1, keepdims=True)) @ sample
    as_they_are = _is_nearest_own_mean(sample, means, codes, np.ones(sample.shape[1]))
    least_gain = max(_STANDARD_ERRORS**2, _LEAST_SHARE_GAINED * len(sample))
    if np.count_nonzero(~as_they_are) <= least_gain:
        return False
    squares = np.einsum("ij,ij->j", sample, sample)
    standardised = _is_nearest_own_mean(
        sample, means, codes, 1 / np.where(squares, squares, np.inf)
    )
    # Labels that were made on standardised columns place most rows right there.
    if 2 * np.count_nonzero(standardised) < len(sample):
        return False
    gained = np.count_nonzero(standardised & ~as_they_are)
    lost = np.count_nonzero(as_they_are & ~standardised)
    return bool(gained - lost > max(_STANDARD_ERRORS * math.sqrt(gained + lost), least_gain))


def _is_nearest_own_mean(points: Floats, means: Floats, codes: Ints, weights: Floats) -> Bools:
    weighted, rows = means * weights, np.arange(len(points))
    squares = (weighted * means).sum(axis=1) - points @ (2 * weighted.T)
    squares += (points**2 @ weights)[:, None]
    # A row draws its own mean toward itself, the more so the more columns count. So it is measured
    # to the mean of the others, or even random labels would fit standardised columns better.
    sizes = np.bincount(codes)[codes]
    squares[rows, codes] *= (sizes / np.maximum(sizes - 1, 1)) ** 2
    is_nearest: Bools = squares.argmin(axis=1) == codes
    return is_nearest
