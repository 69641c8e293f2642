"""Single linkage on a condensed matrix, as its minimum spanning tree by Borůvka's (1926) rounds.

A round reads the matrix from end to end, on all threads, and at least halves the groups. That
beats Prim's method, which reads it only once but misses the cache at every other value.
"""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.edges import Edges, by_height, find_root, to_dendrogram
from pdcluster.core.linkage.matrix.agglomeration import leaf_count
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_blocks

_PAIRS_PER_TASK = 400_000  # fewer are not worth a thread
_MOST_TASKS = 32  # each has an answer for every row, and all are combined on one thread


def single_linkage(distances: Floats, allow_ties: bool) -> Dendrogram | None:
    """The tree of more than `LANES` rows; None if two heights are equal and that is not allowed."""
    count = leaf_count(distances)
    parents, groups = np.arange(count), np.arange(float(count))
    edges, found = Edges(np.empty((count - 1, 2), np.int64), np.empty(count - 1)), 0
    with Progress("Merging", count - 1, "merge") as progress:
        while found < count - 1:
            lengths, partners = nearest_in_other_groups(distances, groups)
            before = found
            shortest = np.full(count, -1)
            found = _join(lengths, partners, shortest, parents, groups, *edges, found)
            if found == before:
                raise ValueError("Some distances overflow. Divide the data by a constant.")
            if not allow_ties and len(np.unique(edges.heights[:found])) < found:
                return None
            progress.advance(found - before)
    return to_dendrogram(by_height(edges))


def nearest_in_other_groups(distances: Floats, groups: Floats) -> Floats:
    """Distances and rows, (2, tasks * n): what each task found for each row, or infinity."""
    count, origins = len(groups), row_origins(len(groups))

    def search(start: int, stop: int) -> Floats:
        nearest = np.full((2, count), np.inf)
        _search(distances, origins, groups.copy(), start, stop, *nearest)
        return nearest

    tasks = min(len(distances) // _PAIRS_PER_TASK + 1, _MOST_TASKS)
    return np.concatenate(run_blocks(search, count - 1, count // tasks + 1), axis=1)


@bare_kernel
def _search(
    distances: Floats,
    origins: Ints,
    groups: Floats,  # (n,) a copy, to be used up
    start: int,
    stop: int,
    lengths: Floats,  # (n,) at first infinite
    partners: Floats,  # (n,)
) -> None:
    """Find each row's nearest in another group, among the pairs in matrix rows start..stop."""
    count, zero, infinity = len(groups), simd.splat(0.0), simd.splat(np.inf)
    for row in range(max(start - LANES, 0), start):
        groups[row] = np.nan
    for row in range(start, stop):
        group, here = simd.splat(groups[row]), simd.splat(float(row))
        # The last vector of a short row reaches back before it. NaN is foreign to no group.
        groups[row] = np.nan
        lows, places = infinity, zero
        for unclipped in range(row + 1, count, LANES):
            other = min(unclipped, count - LANES)
            is_foreign = zero < simd.absolute(simd.load(groups, other) - group)
            values = simd.where(is_foreign, simd.load(distances, origins[row] + other), infinity)
            places = simd.where(values < lows, simd.splat(float(other)), places)
            lows = simd.minimum(values, lows)
            known = simd.load(lengths, other)
            if simd.bits(values < known):
                nearest = simd.where(values < known, here, simd.load(partners, other))
                simd.store(partners, other, nearest)
                simd.store(lengths, other, simd.minimum(values, known))
        lowest = simd.lowest(lows)
        if lowest < lengths[row]:
            lane = simd.first_bit(simd.bits(lows == simd.splat(lowest)))
            lengths[row], partners[row] = lowest, simd.lane(places, lane) + lane


@bare_kernel
def _join(
    lengths: Floats,  # (tasks * n,) what each search found for each row
    partners: Floats,
    shortest: Ints,  # (n,) each group's best offer; at first -1
    parents: Ints,  # (n,) union-find
    groups: Floats,  # (n,) each row's root
    pairs: Ints,
    heights: Floats,
    found: int,
) -> int:
    """Add each group's shortest edge, unless a tie has closed a cycle; count the edges so far."""
    count = len(parents)
    for first in range(0, len(lengths), count):
        for row in range(count):
            group = int(groups[row])
            to_beat = np.inf if shortest[group] < 0 else lengths[shortest[group]]
            if lengths[first + row] < to_beat:
                shortest[group] = first + row
    for offer in shortest:
        if offer < 0:
            continue
        row, partner = offer % count, int(partners[offer])
        own, other = find_root(parents, row), find_root(parents, partner)
        if own != other:
            parents[own] = other
            pairs[found, 0], pairs[found, 1], heights[found] = row, partner, lengths[offer]
            found += 1
    for row in range(count):
        groups[row] = find_root(parents, row)
    return found
