"""Agglomeration on a condensed matrix: the textbook's merges for every method.

The closest pair merges first. A slot whose neighbour has merged waits with its search until its
bound is the lowest of all (Müllner, 2011, arXiv:1109.2378). Where hubs outdate most bounds merge
after merge, `chain` takes over.
"""

import math

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.matrix.chain import finish_along_chain
from pdcluster.core.linkage.matrix.minima import NO_SLOT, STRETCH, first_minimum
from pdcluster.core.linkage.matrix.slots import (
    Matrix,
    Merge,
    Neighbors,
    Slots,
    record,
    search_row,
    starting_state,
    update_column,
    update_row,
)
from pdcluster.core.linkage.matrix.uncompiled import merge_with_numpy
from pdcluster.core.linkage.methods import METHODS, Method
from pdcluster.core.runtime.jit import bare_kernel, with_stand_in
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.ties import ROWS_WITH_R_TIES

# About a tenth of a second, after which Ctrl-C is heard.
_VALUES_PER_CALL = 50_000_000
# Usual data takes two or three. So many cost as much as a merge along the chain.
_MOST_SEARCHES_PER_MERGE = 50
_OVERFLOW = -1
# NumPy merges so many in a twentieth of a second, or in under a second if all are tied.
_MOST_SLOTS_UNCOMPILED = 1000


def agglomerate(values: Floats, method: str, weights: Floats | None = None) -> Dendrogram:
    """Merge clusters whose condensed dissimilarities are `values`, which are used up.

    They are what the method's formula applies to, and so are the heights: squares for the ".D2"
    methods, and for Ward's already scaled by `weights`, the sizes of the clusters.
    """
    count = leaf_count(values)
    merges = np.empty((count - 1, 2), np.int64)
    tree = Dendrogram(merges, np.empty(count - 1), np.empty(count - 1, np.int64))
    sizes = np.ones(count) if weights is None else weights.astype(np.float64)
    merge_all = _merge_few if count <= _MOST_SLOTS_UNCOMPILED else _merge_all
    if not merge_all(METHODS[method].formula, values, sizes, tree):
        raise ValueError(
            f"The distances are too large for {method} linkage: its heights overflow. "
            "Divide the data or the distances by a constant."
        )
    if METHODS[method].is_monotone:
        # Rounding can leave a height one bit below its predecessor, which would bar a cut there.
        np.maximum.accumulate(tree.heights, out=tree.heights)
    return tree


def _merge_all(formula: int, values: Floats, weights: Floats, tree: Dendrogram) -> bool:
    """Fill `tree`. False if a height overflows."""
    count = len(weights)
    matrix, slots, neighbors = starting_state(values, weights, count <= ROWS_WITH_R_TIES)
    searches = _VALUES_PER_CALL // count + 1
    step, waiting = 0, count
    may_chain = Method(formula).is_monotone and not neighbors.is_eager
    with Progress("Merging", count - 1, "merge") as progress:
        while step < count - 1:
            start, was_waiting = step, waiting
            step, waiting = _merge(formula, matrix, slots, neighbors, tree, step, waiting, searches)
            if waiting == _OVERFLOW:
                return False
            progress.advance(step - start)
            is_stalled = not was_waiting and (step - start) * _MOST_SEARCHES_PER_MERGE < searches
            if may_chain and is_stalled and step < count - 1:
                return finish_along_chain(formula, matrix, slots, neighbors, tree, step, progress)
    return True


_merge_few = with_stand_in(_merge_all, merge_with_numpy)


def leaf_count(values: Floats) -> int:
    """The number of rows whose condensed distances these are."""
    return math.isqrt(2 * len(values)) + 1


def bookkeeping_bytes(count: int) -> int:
    """What `agglomerate` needs beside the matrix: the floors, and 16 numbers a slot."""
    return 8 * count * (count // STRETCH + 16)


@bare_kernel
def _merge(
    formula: int,
    matrix: Matrix,
    slots: Slots,
    neighbors: Neighbors,
    tree: Dendrogram,
    step: int,
    waiting: int,  # slots in the pending stack
    searches: int,
) -> tuple[int, int]:
    """Merge on until the `searches` are spent, and give the `step` and `waiting` to go on with."""
    count = len(slots.nodes)
    while step < count - 1 and searches > 0:
        searches -= 1
        if waiting:
            waiting -= 1
            low = neighbors.pending[waiting]
        else:
            low, height = first_minimum(
                neighbors.bounds, 0, 0, slots.penalties, neighbors.floors, count
            )
            if not -np.inf < height < np.inf:
                return step, _OVERFLOW
            if neighbors.slots[low] != NO_SLOT:
                merge = Merge(formula, low, neighbors.slots[low], height)
                waiting = update_column(matrix, slots, neighbors, merge, count - step)
                update_row(matrix, slots, neighbors, merge)
                record(tree, slots, merge, step)
                step += 1
                continue
        search_row(matrix, slots, neighbors, low)
    return step, waiting
