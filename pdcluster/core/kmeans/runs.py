"""Single runs of an algorithm to its end, and the best of several."""

import threading
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from pdcluster.core.kmeans.classical.hartigan_wong import hartigan_wong
from pdcluster.core.kmeans.classical.lloyd import lloyd
from pdcluster.core.kmeans.classical.macqueen import macqueen
from pdcluster.core.kmeans.clusters import WorkingClusters, allocate, score, starting_at
from pdcluster.core.kmeans.distinct import count_distinct, too_few_rows
from pdcluster.core.kmeans.pacing import tick
from pdcluster.core.kmeans.rows import Points, WorkingRows
from pdcluster.core.kmeans.scanning.assigning import assign
from pdcluster.core.kmeans.scanning.scan import Bounds, Dataset, bounds_for, scan
from pdcluster.core.kmeans.searching.transfers import may_creep, settle
from pdcluster.core.kmeans.starts.plus_plus import allocate_odds
from pdcluster.core.kmeans.starts.randomness import substream
from pdcluster.core.kmeans.starts.seeding import RANDOM_SEEDINGS, add_centers
from pdcluster.core.kmeans.summary import Clustering, summarise
from pdcluster.core.labels import appearance_order
from pdcluster.core.runtime.jit import compiled_when_hot, kernel
from pdcluster.core.runtime.threads import run_large_tasks

# Each iterates from a first assignment, and leaves fresh sums.
_ALGORITHMS = {"auto": settle, "lloyd": lloyd, "hartigan-wong": hartigan_wong, "macqueen": macqueen}
_MOST_UNINTERRUPTED_ITERATIONS = 3000  # of a small fit: half a second, deaf to Ctrl-C


class Job(NamedTuple):
    dataset: Dataset
    algorithm: str
    iter_max: int
    shift_limit: float
    run_bytes: int  # what each run allocates


class _Outcome(NamedTuple):
    total: float
    number: int
    iterations: int
    converged: bool
    clusters: WorkingClusters


def run_from(job: Job, centers: Points) -> Clustering:
    clusters = starting_at(job.dataset.rows, centers)
    _, iterations, converged = _iterate(job, clusters, len(centers), 0)
    return summarise(job.dataset.rows, clusters, iterations, converged)


def best_run(job: Job, k: int, nstart: int, init: str, seed: int) -> Clustering:
    """The first of the runs with the lowest sum of squares. Only one is kept at a time."""
    rows, lock = job.dataset.rows, threading.Lock()
    kept: list[_Outcome] = []

    def run_start(number: int) -> None:
        stream = substream(substream(seed, k), number)
        if init in RANDOM_SEEDINGS:
            clusters, have = starting_at(rows, RANDOM_SEEDINGS[init](rows, k, stream)), k
        else:
            clusters, have = allocate(rows, k), 0
        total, iterations, converged = _iterate(job, clusters, have, stream)
        outcome = _Outcome(total, number, iterations, converged, clusters)
        with lock:
            kept[:] = [min([*kept, outcome])]

    run_large_tasks(run_start, range(nstart if k > 1 else 1), job.run_bytes)
    best = kept[0]
    return _untied(job, summarise(rows, best.clusters, best.iterations, best.converged))


def _untied(job: Job, run: Clustering) -> Clustering:
    """Carry on while numbering the clusters by first appearance would hand a tied row to another.

    `predict` gives such a row to the lower number. Moving it there lowers the sum of squares.
    """
    rows, k = job.dataset.rows, len(run.sizes)
    while run.converged and not job.shift_limit:
        order = appearance_order(run.labels, k)
        renumbered = starting_at(rows, run.centers[order])
        renumbered.labels[: len(run.labels)] = order.argsort().astype(np.int32)[run.labels]
        scan(rows, renumbered, bounds_for(job.dataset, k, k), k, False)
        if not renumbered.flags.any():
            break
        further = run_from(job, run.centers[order])
        if further.withinss.sum() >= run.withinss.sum():
            break
        run = further._replace(iterations=run.iterations + further.iterations)
    return run


def _iterate(
    job: Job, clusters: WorkingClusters, have: int, stream: int
) -> tuple[float, int, bool]:
    """Seed all but `have` centres and iterate. Returns the total, iterations and convergence."""
    rows, k = job.dataset.rows, len(clusters.centers)
    bounds = bounds_for(job.dataset, k, k)
    is_brief = bounds is None and job.iter_max <= _MOST_UNINTERRUPTED_ITERATIONS
    if job.algorithm == "auto" and may_creep(rows, bounds):
        is_brief = False
    run = _whole_run(_ALGORITHMS[job.algorithm], is_brief)
    outcome = run(rows, clusters, bounds, have, stream, job.iter_max, job.shift_limit)
    tick()
    if outcome[0] == np.inf:
        raise too_few_rows(k, count_distinct(rows.points, k))
    return outcome


@cache
def _whole_run(
    iterate: Callable[..., tuple[int, bool]], is_compiled: bool
) -> Callable[..., tuple[float, int, bool]]:
    """Seeding, iterating and scoring as one function, so that small runs never wait for the GIL."""

    def run(
        rows: WorkingRows,
        clusters: WorkingClusters,
        bounds: Bounds | None,
        have: int,
        stream: int,
        iter_max: int,
        shift_limit: float,
    ) -> tuple[float, int, bool]:
        k, iterations, converged = len(clusters.centers), 1, True
        if have < k:
            add_centers(rows, clusters, bounds, allocate_odds(rows), have, k, stream)
        if not assign(rows, clusters, bounds, k):
            return np.inf, 0, False
        if k > 1:
            iterations, converged = iterate(rows, clusters, bounds, iter_max, shift_limit)
        return score(rows, clusters), iterations, converged

    return compiled_when_hot(run, kernel) if is_compiled else run
