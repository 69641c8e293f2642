"""Comparing two labellings of the same rows. Labels count from 0."""

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.runtime import memory


def pair_counts(a: Ints, b: Ints, count_a: int, count_b: int) -> tuple[Ints, Ints]:
    """The occupied cells `a * count_b + b` of the cross table, ascending, and their counts."""
    cells = a * count_b + b
    if count_a * count_b > 4 * len(cells):
        return np.unique(cells, return_counts=True)
    counts = np.bincount(cells)
    occupied = np.flatnonzero(counts)
    return occupied, counts[occupied]


def adjusted_rand(a: Ints, b: Ints, count_a: int, count_b: int) -> float:
    """Hubert and Arabie (1985), in Python integers, whose products do not overflow."""
    _, cells = pair_counts(a, b, count_a, count_b)
    in_both, in_a, in_b = (
        int((sizes * (sizes - 1) // 2).sum()) for sizes in (cells, np.bincount(a), np.bincount(b))
    )
    pairs = len(a) * (len(a) - 1) // 2
    best = pairs * (in_a + in_b) - 2 * in_a * in_b
    return 2 * (pairs * in_both - in_a * in_b) / best if best else 1.0


def best_partners(a: Ints, b: Ints, count_a: int, count_b: int) -> Ints:
    """For each label of `a` a different one of `b`, so that most rows agree; -1 if none is left."""
    from scipy.optimize import linear_sum_assignment

    memory.require(
        24 * count_a * count_b,
        f"Matching {count_a:,} labels with {count_b:,}",
        "Check that both are cluster labels, not identifiers.",
    )
    table = np.bincount(a * count_b + b, minlength=count_a * count_b).reshape(count_a, count_b)
    own, partner = linear_sum_assignment(table, maximize=True)
    partners = np.full(count_a, -1)
    partners[own] = partner
    return partners
