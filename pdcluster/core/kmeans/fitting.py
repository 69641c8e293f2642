"""k-means for one k or for many: checks, the choice of algorithm, and the result."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.clusters import allocate, recount, score
from pdcluster.core.kmeans.distinct import count_distinct, too_few_rows
from pdcluster.core.kmeans.one_column.fitting import exact_fits
from pdcluster.core.kmeans.ordering import canonical_order
from pdcluster.core.kmeans.pacing import paced
from pdcluster.core.kmeans.rows import (
    Points,
    WorkingRows,
    every_place,
    extent_of,
    is_coded,
    relative_weights,
    working_rows,
)
from pdcluster.core.kmeans.runs import Job, best_run, run_from
from pdcluster.core.kmeans.scanning.codes import code_bytes
from pdcluster.core.kmeans.scanning.ledger import ledger_bytes
from pdcluster.core.kmeans.scanning.scan import dataset_of
from pdcluster.core.kmeans.searching.chain import Effort, Found, best_of, improve
from pdcluster.core.kmeans.searching.search import search
from pdcluster.core.kmeans.searching.transfers import TIE
from pdcluster.core.kmeans.starts.randomness import substream
from pdcluster.core.kmeans.starts.seeding import RANDOM_SEEDINGS, means_of
from pdcluster.core.kmeans.summary import Clustering, finish
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.threads import run_large_tasks

_BYTES_PER_ROW_IN_A_RUN = 12  # its label, its proposal and its note
_BYTES_PER_CENTER_VALUE = 64  # centres, sums and their coarse, earlier and best copies


def fit(
    points: Points,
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

    Points of float32 give the bits that the same values give in float64, and large, wide ones are
    not copied. Under `"auto"` with a named seeding, the order of the rows does not matter: the
    partition is the same, also after standardising has changed their last bits.

    `init` names a seeding, or holds centres (k, d) or labels (n,), whose order is then kept.
    A `tol` above 0 stops once the summed squared shift of the centres is at most that share of the
    mean column variance.
    """
    is_searched = algorithm == "auto" and isinstance(init, str)
    if is_searched and points.shape[1] == 1:
        return exact_fits(points[:, 0], [k], weights, keep_labels=True)[0]
    job, unit = _job_for(points, k, algorithm, iter_max, tol, weights, is_searched)
    with paced():
        if not isinstance(init, str):
            run = run_from(job, _given_centers(job, init, k))
        elif is_searched:
            run = run_from(job, _search(job, k, nstart, init, seed).centers)
        else:
            run = best_run(job, k, nstart, init, seed)
    places = job.dataset.rows.places if is_searched else None
    del job  # the tiles make room for the wider labels
    return finish(run, unit, renumber=isinstance(init, str), places=places)


def sweep(
    points: Points,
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
    is_searched = algorithm == "auto"
    if is_searched and points.shape[1] == 1:
        return exact_fits(points[:, 0], ks, weights, keep_labels)
    job, unit = _job_for(points, ks[-1], algorithm, iter_max, tol, weights, is_searched)
    places = job.dataset.rows.places if is_searched else None

    def finished(run: Clustering) -> Clustering:
        return finish(run, unit, renumber=True, keep_labels=keep_labels, places=places)

    with paced():
        if not is_searched:
            return run_large_tasks(
                lambda k: finished(best_run(job, k, nstart, init, seed)), ks, job.run_bytes
            )
        searched = ks if nstart > 1 else ks[:1]
        # The slowest first, so that the threads finish together.
        rivals = run_large_tasks(
            lambda k: _search(job, k, nstart, init, seed), searched[::-1], job.run_bytes
        )
        results: list[Clustering] = []
        earlier: Floats | None = None
        for k in ks:
            found = [rivals.pop()] if rivals else []
            if earlier is not None:
                found.append(improve(job.dataset, k, earlier, Effort(), substream(seed, k)))
            run = run_from(job, best_of(*found).centers)
            earlier = run.centers  # not yet renumbered, which depends on the order of the rows
            results.append(finished(run))
        return results


def _job_for(
    points: Points,
    k: int,
    algorithm: str,
    iter_max: int,
    tol: float,
    weights: Floats | None,
    is_searched: bool,
) -> tuple[Job, float]:
    """The job, and the power of two by which the weights were divided."""
    count, width = points.shape
    if (distinct := count_distinct(points, min(k, count))) < k:
        raise too_few_rows(k, distinct)
    shared_bytes, run_bytes = _bytes_needed(points, k)
    memory.require(
        shared_bytes + run_bytes,
        f"k-means on {count:,} rows of {width:,} columns",
        "Cluster a sample and predict the rest, or stream the rows from a lazy frame.",
    )
    if not is_coded(count, width):  # spares a second set of kernels
        points = np.asarray(points, np.float64)
    relative, unit = relative_weights(weights)
    extent = extent_of(points)
    places = canonical_order(points, relative, extent) if is_searched else every_place(count)
    rows = working_rows(points, places, relative, extent, TIE if is_searched else 0.0)
    shift_limit = tol * _mean_variance(rows) if tol > 0 else 0.0
    # The labels of the best run so far are kept; `go_online` copies rows that have an offset.
    run_bytes += count * _BYTES_PER_ROW_IN_A_RUN
    if algorithm in ("hartigan-wong", "macqueen") and rows.origin.any():
        run_bytes += points.nbytes
    return Job(dataset_of(rows), algorithm, iter_max, shift_limit, run_bytes), unit


def _bytes_needed(points: Points, k: int) -> tuple[int, int]:
    """What all runs share, and what each allocates."""
    count, width = points.shape
    places = 4 * count
    run_bytes = count * _BYTES_PER_ROW_IN_A_RUN + _BYTES_PER_CENTER_VALUE * k * (width + 8)
    if is_coded(count, width):
        return places + code_bytes(points, count), run_bytes + ledger_bytes(count, k)
    tiles = 4 * points.size
    widened = 0 if points.dtype == np.float64 else 8 * points.size
    return places + tiles + widened, run_bytes


def _mean_variance(rows: WorkingRows) -> float:
    whole = allocate(rows, 1)
    recount(rows, whole, 1)
    return float(score(rows, whole) / whole.mass[0] / len(rows.middle))


def _given_centers(job: Job, init: Floats | Ints, k: int) -> Floats:
    if init.ndim == 1:
        return means_of(job.dataset.rows, cast(Ints, init), k)
    return cast(Floats, init)


def _search(job: Job, k: int, nstart: int, init: str, seed: int) -> Found:
    rows, stream = job.dataset.rows, substream(seed, k)
    if k == 1:
        return Found(0.0, rows.middle[None])
    if init not in RANDOM_SEEDINGS:
        return search(job.dataset, k, nstart, stream, None)

    def seeding(number: int) -> Points:
        return RANDOM_SEEDINGS[init](rows, k, substream(stream, number))

    return search(job.dataset, k, nstart, stream, seeding)
