"""The merges of `agglomeration` in NumPy, to the bit, so that a first small tree compiles nothing.

It is the plain form of the same algorithm, without the floors and the deferred searches.
"""

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.methods import COMPLETE, SINGLE, updated


def merge_with_numpy(formula: int, values: Floats, weights: Floats, tree: Dendrogram) -> bool:
    """Fill `tree`, using up the condensed `values` and `weights`. False if a height overflows."""
    count = len(weights)
    origins = row_origins(count)
    nodes = np.arange(count)
    node_sizes = np.ones(2 * count - 1, np.int64)
    is_live = np.ones(count, np.bool_)
    # Each slot's nearest later slot, and the dissimilarity to it.
    neighbors = np.full(count, -1)
    bounds = np.full(count, np.inf)

    def search(slot: int) -> None:
        later = values[origins[slot] + slot + 1 : origins[slot] + count]
        nearest = later.argmin()
        neighbors[slot], bounds[slot] = slot + 1 + nearest, later[nearest]

    for slot in range(count - 1):
        search(slot)
    for step in range(count - 1):
        low = int(bounds.argmin())
        high, height = neighbors[low], bounds[low]
        if not np.isfinite(height):
            return False
        tree.merges[step] = sorted((nodes[low], nodes[high]))
        tree.heights[step] = height
        tree.sizes[step] = node_sizes[count + step] = node_sizes[tree.merges[step]].sum()
        nodes[low] = count + step

        is_live[low] = is_live[high] = False
        others = np.flatnonzero(is_live)
        is_live[low] = True
        to_low = origins[np.minimum(others, low)] + np.maximum(others, low)
        to_high = origins[np.minimum(others, high)] + np.maximum(others, high)
        sizes = weights[low], weights[high], weights[others]
        to_union = _updated(formula, values[to_low], values[to_high], height, *sizes)
        values[to_low] = to_union
        values[to_high] = values[origins[low] + high] = bounds[high] = np.inf
        weights[low] += weights[high]

        is_nearer = (others < low) & (to_union < bounds[others])
        is_outdated = ~is_nearer & ((neighbors[others] == low) | (neighbors[others] == high))
        neighbors[others[is_nearer]] = low
        bounds[others[is_nearer]] = to_union[is_nearer]
        for slot in [low, *others[is_outdated].tolist()]:
            search(slot)
    return True


def _updated(formula: int, from_low: Floats, from_high: Floats, *rest: Floats | float) -> Floats:
    """`updated`, whose minimum and maximum exist only in compiled code."""
    if formula == SINGLE:
        return np.minimum(from_low, from_high)
    if formula == COMPLETE:
        return np.maximum(from_low, from_high)
    to_union: Floats = updated(formula, from_low, from_high, *rest)
    return to_union
