"""Starts: k-means++ on rows of any size, random rows, and random partitions."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints, ceil_div
from pdcluster.core.kmeans.clusters import (
    WorkingClusters,
    allocate,
    measure,
    recenter,
    recount,
    starting_at,
)
from pdcluster.core.kmeans.distinct import first_distinct
from pdcluster.core.kmeans.rows import Points, WorkingRows, tiled_subset
from pdcluster.core.kmeans.scanning.assigning import assign
from pdcluster.core.kmeans.scanning.scan import Bounds
from pdcluster.core.kmeans.starts.plus_plus import add_greedily, allocate_odds
from pdcluster.core.kmeans.starts.randomness import substream, uniform
from pdcluster.core.kmeans.starts.sampling import draw_rows
from pdcluster.core.runtime.jit import subroutine, when_compiled

# Enough rows for a fair choice of each centre, which the descent then moves anyway.
_LEAST_POOL = 2048
_POOL_PER_CLUSTER = 16


def add_centers(
    rows: WorkingRows,
    clusters: WorkingClusters,
    bounds: Bounds | None,
    odds: Floats,
    have: int,
    want: int,
    stream: int,
) -> None:
    """Choose centres `have` to `want` by k-means++.

    That takes a pass for each centre, so a large run chooses them within a pool of sampled rows.
    """
    pool_size = max(_LEAST_POOL, _POOL_PER_CLUSTER * want)
    if bounds is None or (len(rows.tiles) and len(rows.places) < 2 * pool_size):
        return _add_from_all_rows(rows, clusters, bounds, odds, have, want, stream)
    if len(rows.places) <= pool_size and have < want:
        _note_squares(rows, clusters, bounds, have)
        tiled = bounds.tiled_rows
        return add_greedily(tiled, clusters, allocate_odds(tiled), have, want, stream)
    if have == 0:
        # A first pool may miss small, distant groups. A quarter of the centres is kept for them.
        have = max(want - ceil_div(want, 4), 1)
        _add_from_pool(rows, clusters, pool_size, 0, have, stream)
    if have < want:
        _note_squares(rows, clusters, bounds, have)
        _add_from_pool(rows, clusters, pool_size, have, want, stream)


def _add_from_all_rows(
    rows: WorkingRows,
    clusters: WorkingClusters,
    bounds: Bounds | None,
    odds: Floats,
    have: int,
    want: int,
    stream: int,
) -> None:
    if have < want:
        _note_squares(rows, clusters, bounds, have)
    add_greedily(rows, clusters, odds, have, want, stream)


when_compiled(add_centers, _add_from_all_rows)


@subroutine
def _note_squares(
    rows: WorkingRows, clusters: WorkingClusters, bounds: Bounds | None, have: int
) -> None:
    """Fill `notes` with the squared distances to the centres so far, if there are any."""
    if have:
        assign(rows, clusters, bounds, have)
        measure(rows, clusters, have, True)


def _add_from_pool(
    rows: WorkingRows, clusters: WorkingClusters, size: int, have: int, want: int, stream: int
) -> None:
    squares = clusters.notes if have else None
    chosen, weights = draw_rows(rows, size, squares, substream(stream, have))
    pool = tiled_subset(rows, chosen, weights)
    seeded = starting_at(pool, clusters.centers[:want])
    seeded.notes[: len(chosen)] = clusters.notes[chosen]
    add_greedily(pool, seeded, allocate_odds(pool), have, want, stream)
    clusters.centers[:want] = seeded.centers


def random_rows(rows: WorkingRows, k: int, stream: int) -> Points:
    """`k` rows that differ, drawn by weight; some are repeated if fewer differ."""
    count = len(rows.places)

    def distinct(order: Ints) -> list[int]:
        return first_distinct(rows.points, k, rows.places[order].astype(np.int64))

    if len(rows.weights):  # Efraimidis and Spirakis (2006)
        keys = np.log(rows.weights) + np.random.default_rng(stream).gumbel(size=count)
        chosen = distinct(np.argsort(keys)[::-1])
    else:
        # Twice as many draws nearly always suffice, and cost far less than a permutation.
        chosen = distinct(np.array([int(uniform(stream, draw) * count) for draw in range(2 * k)]))
        if len(chosen) < k:
            chosen = distinct(np.random.default_rng(stream).permutation(count))
    return rows.points.take(chosen + chosen[:1] * (k - len(chosen)), axis=0)


def random_partition(rows: WorkingRows, k: int, stream: int) -> Floats:
    """The means of `k` clusters to which the rows were dealt at random."""
    return means_of(rows, np.random.default_rng(stream).permutation(len(rows.places)) % k, k)


def means_of(rows: WorkingRows, labels: Ints, k: int) -> Floats:
    clusters = allocate(rows, k)
    clusters.labels[: len(labels)] = labels
    recount(rows, clusters, k)
    recenter(rows, clusters, k)
    return clusters.centers


RANDOM_SEEDINGS = {"random": random_rows, "partition": random_partition}
