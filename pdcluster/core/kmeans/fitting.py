"""k-means for one k or for many: the starts, the choice of algorithm, and the best run."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans import seeding
from pdcluster.core.kmeans.clusters import Clusters, allocate, score, starting_at
from pdcluster.core.kmeans.distinct import count_distinct, too_few_rows
from pdcluster.core.kmeans.hartigan_wong import hartigan_wong
from pdcluster.core.kmeans.lloyd import assign, lloyd
from pdcluster.core.kmeans.macqueen import macqueen
from pdcluster.core.kmeans.pacing import paced, tick
from pdcluster.core.kmeans.rows import Rows, prepare
from pdcluster.core.kmeans.scan import is_small, scan
from pdcluster.core.kmeans.search import DESCENT, Found, best_of, improve, search
from pdcluster.core.kmeans.seeding import add_centers, allocate_odds, substream
from pdcluster.core.kmeans.summary import Clustering, finish, summarise
from pdcluster.core.kmeans.transfers import settle
from pdcluster.core.labels import appearance_order
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.jit import compiled_when_hot, kernel
from pdcluster.core.runtime.threads import run_large_tasks

_ALGORITHMS = {"auto": settle, "lloyd": lloyd, "hartigan-wong": hartigan_wong, "macqueen": macqueen}
_SEEDINGS = {"random": seeding.random_rows, "partition": seeding.random_partition}
_MOST_UNINTERRUPTED_ITERATIONS = 3000

_WholeRun: TypeAlias = Callable[..., tuple[float, int, bool]]


class _Job(NamedTuple):
    rows: Rows
    algorithm: str
    iter_max: int
    shift_limit: float
    run_bytes: int  # what each run allocates


def fit(
    points: Floats,
    k: int,
    *,
    nstart: int,
    init: str | Floats | Ints,
    algorithm: str,
    iter_max: int,
    tol: float,
    weights: Floats | None,
    seed: int,
) -> Clustering:
    """Cluster finite, C-order `points` (n, d) with positive `weights`.

    `init` names a seeding, or holds centres (k, d) or labels (n,), whose order is then kept.
    A `tol` above 0 stops once the summed squared shift of the centres is at most that share of the
    mean column variance.
    """
    job, unit = _prepare(points, k, algorithm, iter_max, tol, weights)
    with paced():
        if not isinstance(init, str):
            start = seeding.means_of(job.rows, init, k) if init.ndim == 1 else init  # type: ignore[arg-type]
            run = _run(job, start)  # type: ignore[arg-type]
        elif algorithm == "auto":
            found = _search(job.rows, k, nstart, init, seed)
            run = _run(job, found.centers)
        else:
            run = _best_run(job, k, nstart, init, seed)
    del job  # the tiles make room for the wider labels
    return finish(run, unit, renumber=isinstance(init, str))


def sweep(
    points: Floats,
    ks: Sequence[int],
    *,
    nstart: int,
    init: str,
    algorithm: str,
    iter_max: int,
    tol: float,
    weights: Floats | None,
    seed: int,
    keep_labels: bool = False,
) -> list[Clustering]:
    """`fit` for each of the ascending `ks`. No result depends on the larger ones.

    Under `"auto"` one start for each k is the result before it with centres added, so the sum of
    squares never rises.
    """
    job, unit = _prepare(points, ks[-1], algorithm, iter_max, tol, weights)

    finished = partial(finish, weight_unit=unit, renumber=True, keep_labels=keep_labels)
    with paced():
        if algorithm != "auto":
            return run_large_tasks(
                lambda k: finished(_best_run(job, k, nstart, init, seed)), ks, job.run_bytes
            )
        searched = ks if nstart > 1 else ks[:1]
        rivals = run_large_tasks(
            lambda k: _search(job.rows, k, nstart, init, seed), searched[::-1], job.run_bytes
        )
        results: list[Clustering] = []
        for k in ks:
            found = [rivals.pop()] if rivals else []
            if results:
                found.append(improve(job.rows, k, results[-1].centers, DESCENT, substream(seed, k)))
            results.append(finished(_run(job, best_of(*found).centers)))
        return results


def _prepare(
    points: Floats, k: int, algorithm: str, iter_max: int, tol: float, weights: Floats | None
) -> tuple[_Job, float]:
    points = np.asarray(points, np.float64)
    count, width = points.shape
    if (distinct := count_distinct(points, min(k, count))) < k:
        raise too_few_rows(k, distinct)
    memory.require(
        count * (4 * width + 16) + 64 * k * (width + 8),
        f"k-means on {count:,} rows of {width:,} columns",
        "Cluster a sample and predict the rest, or stream the rows from a lazy frame.",
    )
    rows, unit = prepare(points, weights)
    shift_limit = 0.0
    if tol > 0:
        whole = allocate(rows, 1)
        shift_limit = float(tol * score(rows, whole) / whole.mass[0] / width)
    # A run's own labels and those of the best so far; `go_online` copies rows that have an offset.
    is_copied = algorithm in ("hartigan-wong", "macqueen") and rows.origin.any()
    run_bytes = count * (28 + (8 * width if is_copied else 0))
    return _Job(rows, algorithm, iter_max, shift_limit, run_bytes), unit


def _search(rows: Rows, k: int, nstart: int, init: str, seed: int) -> Found:
    if k == 1:
        return Found(0.0, rows.points[:1])
    stream = substream(seed, k)
    if init not in _SEEDINGS:
        return search(rows, k, nstart, stream, None)
    return search(rows, k, nstart, stream, lambda n: _SEEDINGS[init](rows, k, substream(stream, n)))


def _best_run(job: _Job, k: int, nstart: int, init: str, seed: int) -> Clustering:
    """The first of the runs with the lowest sum of squares. Only one is kept at a time."""
    rows, best, lock = job.rows, list[tuple[float, int, int, bool, Clusters]](), threading.Lock()

    def run_start(number: int) -> None:
        stream = substream(substream(seed, k), number)
        is_seeded = init in _SEEDINGS
        clusters = (
            starting_at(rows, _SEEDINGS[init](rows, k, stream)) if is_seeded else allocate(rows, k)
        )
        total, iterations, converged = _iterate(job, clusters, k if is_seeded else 0, stream)
        with lock:
            best[:] = [min([*best, (total, number, iterations, converged, clusters)])]

    run_large_tasks(run_start, range(nstart if k > 1 else 1), job.run_bytes)
    *_, iterations, converged, clusters = best[0]
    return _untied(job, summarise(rows, clusters, iterations, converged))


def _untied(job: _Job, run: Clustering) -> Clustering:
    """Carry on while numbering the clusters by first appearance would hand a tied row to another.

    `predict` gives such a row to the lower number. Moving it there lowers the sum of squares.
    """
    k = len(run.sizes)
    while run.converged and not job.shift_limit:
        order = appearance_order(run.labels, k)
        renumbered = starting_at(job.rows, run.centers[order])
        renumbered.labels[: len(run.labels)] = order.argsort().astype(np.int32)[run.labels]
        scan(job.rows, renumbered, k, False)
        if not renumbered.flags.any():
            break
        further = _run(job, run.centers[order])
        if further.withinss.sum() >= run.withinss.sum():
            break
        run = further._replace(iterations=run.iterations + further.iterations)
    return run


def _run(job: _Job, centers: Floats) -> Clustering:
    clusters = starting_at(job.rows, centers)
    _, iterations, converged = _iterate(job, clusters, len(centers), 0)
    return summarise(job.rows, clusters, iterations, converged)


def _iterate(job: _Job, clusters: Clusters, have: int, stream: int) -> tuple[float, int, bool]:
    rows, k = job.rows, len(clusters.centers)
    is_brief = is_small(rows, k) and job.iter_max <= _MOST_UNINTERRUPTED_ITERATIONS
    run = _whole_run(_ALGORITHMS[job.algorithm], is_brief and job.algorithm != "auto")
    outcome = run(rows, clusters, have, stream, job.iter_max, job.shift_limit)
    tick()
    if outcome[0] == np.inf:
        raise too_few_rows(k, count_distinct(rows.points, k))
    return outcome


@cache
def _whole_run(iterate: Callable[..., tuple[int, bool]], is_compiled: bool) -> _WholeRun:
    """Seeding, iterating and scoring as one function, so that small runs never wait for the GIL."""

    def run(
        rows: Rows, clusters: Clusters, have: int, stream: int, iter_max: int, shift_limit: float
    ) -> tuple[float, int, bool]:
        k, iterations, converged = len(clusters.centers), 1, True
        if have < k:
            add_centers(rows, clusters, allocate_odds(rows), have, k, stream)
        if not assign(rows, clusters, k):
            return np.inf, 0, False
        if k > 1:
            iterations, converged = iterate(rows, clusters, iter_max, shift_limit)
        return score(rows, clusters), iterations, converged

    return compiled_when_hot(run, kernel) if is_compiled else run
