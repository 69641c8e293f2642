"""k-medoids by definition, from a square matrix of distances."""

from itertools import combinations

import numpy as np


def total(square, medoids, weights=1.0):
    return (square[list(medoids)].min(axis=0) * weights).sum()


def totals_after_swaps(square, medoids, weights=1.0):
    """(k, n): the total with each medoid replaced by each row."""
    totals = []
    for slot in range(len(medoids)):
        to_others = square[np.delete(medoids, slot)].min(axis=0, initial=np.inf)
        totals.append((np.minimum(square, to_others) * weights).sum(axis=1))
    return np.array(totals)


def is_local_optimum(square, medoids, weights=1.0):
    best = totals_after_swaps(square, medoids, weights).min()
    return best >= total(square, medoids, weights) * (1 - 1e-10)


def least_total(square, k, weights=1.0):
    return min(total(square, rows, weights) for rows in combinations(range(len(square)), k))
