"""Rows grouped by cluster, and the steps from their distances to those of the clusters.

Distances come in strips: a few rows against a run of other rows, the lanes. A cluster's rows are
folded into one row of lanes first, with vectors, and only then the lanes of each other cluster.
Folding takes the maximum under complete linkage, and else the weighted mean.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage.methods import COMPLETE
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import LANES

# Four vectors of sums take 8 of AVX2's 16 registers, and hide the latency of addition.
TILE_ROWS = 4


class Grouping(NamedTuple):
    """Cluster c holds the places `starts[c]` to `starts[c + 1]`."""

    rows: Ints  # (places,) the row at each place
    owners: Ints  # (places,) its cluster
    shares: Floats  # (places,) its part of the cluster's weight
    starts: Ints  # (m + 1,)


class Target(NamedTuple):
    """The entries of a condensed matrix with the places start..stop as their lanes."""

    start: int
    stop: int
    folded: Floats  # (lanes,) room for the rows of one cluster
    origins: Ints
    matrix: Floats


def grouped(rows: Ints, counts: Ints, weights: Floats, sizes: Floats) -> Grouping:
    """`rows` lists the clusters in turn. `weights` go by row; `counts` and `sizes` by cluster."""
    owners = np.arange(len(counts)).repeat(counts)
    starts = np.append(0, counts.cumsum())
    return Grouping(rows, owners, weights[rows] / sizes[owners], starts)


def largest_first(slots: Ints, row_counts: Ints) -> Ints:
    """The order in which folding is quickest: it takes the earlier of two clusters by vectors."""
    return slots[np.argsort(-row_counts[slots], kind="stable")]


def blocks_of(grouping: Grouping, places: int) -> list[tuple[int, int]]:
    """Runs of whole clusters, each with about that many places or with one large cluster."""
    wanted = np.arange(0, grouping.starts[-1], places)
    edges = np.union1d(grouping.starts.searchsorted(wanted), len(grouping.starts) - 1).tolist()
    return list(pairwise(edges))


@subroutine
def fold_row(
    formula: int, strip: Floats, line: int, share: float, is_first: bool, folded: Floats
) -> None:
    """Fold `strip[line]` into `folded`, which starts afresh at a cluster's first row."""
    lanes = strip.shape[1]
    for lane in range(0, min(lanes, len(folded)), LANES):
        values = simd.load(strip, line * lanes + lane)
        so_far = simd.splat(0.0) if is_first else simd.load(folded, lane)
        if formula == COMPLETE:
            simd.store(folded, lane, simd.maximum(so_far, values))
        else:
            simd.store(folded, lane, so_far + simd.splat(share) * values)


@subroutine
def fold_lanes(
    formula: int, folded: Floats, first_place: int, shares: Floats, start: int, stop: int
) -> float:
    """Fold the places start..stop of `folded`, whose lanes begin at `first_place`."""
    total = 0.0
    for place in range(start, stop):
        value = folded[np.uint64(place - first_place)]
        if formula == COMPLETE:
            total = value if value > total else total
        else:
            total += shares[np.uint64(place)] * value
    return total
