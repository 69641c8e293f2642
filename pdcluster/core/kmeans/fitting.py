"""k-means for one k or for many: checks, the choice of algorithm, and the result."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.clusters import allocate, recount, score
from pdcluster.core.kmeans.distinct import count_distinct, too_few_rows
from pdcluster.core.kmeans.one_column.fitting import exact_fits
from pdcluster.core.kmeans.ordering import canonical_order, in_order
from pdcluster.core.kmeans.pacing import paced
from pdcluster.core.kmeans.rows import (
    Places,
    Points,
    WorkingRows,
    column_frame,
    every_place,
    is_coded,
    relative_weights,
    working_rows,
)
from pdcluster.core.kmeans.runs import Job, best_run, run_from
from pdcluster.core.kmeans.scanning.codes import code_bytes
from pdcluster.core.kmeans.scanning.ledger import ledger_bytes
from pdcluster.core.kmeans.scanning.scan import dataset_of
from pdcluster.core.kmeans.searching.chain import Effort, Found, best_of, improve
from pdcluster.core.kmeans.searching.search import sample_bytes, search
from pdcluster.core.kmeans.searching.transfers import TIE
from pdcluster.core.kmeans.starts.randomness import substream
from pdcluster.core.kmeans.starts.seeding import RANDOM_SEEDINGS, means_of
from pdcluster.core.kmeans.summary import Clustering, finish
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.threads import run_large_tasks

_BYTES_PER_ROW_IN_A_RUN = 12  # its label, its proposal and its note
_BYTES_PER_CENTER_VALUE = 64  # centres, sums and their coarse, earlier and best copies
# Narrow rows are read far faster in sequence, which is worth a copy unless that is large.
_LEAST_BYTES_REORDERED = 2**18  # fewer stay in the cache
_MOST_BYTES_REORDERED = 2**25
_BYTES_PER_WEIGHT = 20  # relative, in the order of the search, and as a share in float32
_INSTEAD = "Cluster a sample and predict the rest, or stream the rows from a lazy frame."


class _Restoring(NamedTuple):
    """What leads from a job's rows back to the caller's."""

    weight_unit: float
    order: Places | None


@memory.accounted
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
    job, restoring = _job_for(points, [k], algorithm, iter_max, tol, weights, is_searched)
    with paced():
        if not isinstance(init, str):
            run = run_from(job, _given_centers(job, init, k))
        elif is_searched:
            run = run_from(job, _search(job, k, nstart, init, seed).centers)
        else:
            run = best_run(job, k, nstart, init, seed)
    del job  # the tiles make room for the wider labels
    return finish(run, *restoring, renumber=isinstance(init, str))


@memory.accounted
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
    job, restoring = _job_for(points, ks, algorithm, iter_max, tol, weights, is_searched)

    def finished(run: Clustering) -> Clustering:
        return finish(run, *restoring, renumber=True, keep_labels=keep_labels)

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
    ks: Sequence[int],
    algorithm: str,
    iter_max: int,
    tol: float,
    weights: Floats | None,
    is_searched: bool,
) -> tuple[Job, _Restoring]:
    (count, width), k = points.shape, ks[-1]
    if (distinct := count_distinct(points, min(k, count))) < k:
        raise too_few_rows(k, distinct)
    shared_bytes, run_bytes = _bytes_needed(points, k)
    memory.require(
        shared_bytes + run_bytes, f"k-means on {count:,} rows of {width:,} columns", _INSTEAD
    )
    if weights is not None:
        shared_bytes += count * _BYTES_PER_WEIGHT
    if is_searched:
        run_bytes += max(sample_bytes(points, each) for each in ks)
    memory.expect(shared_bytes + run_bytes, "k-means on", count, _INSTEAD)
    is_reordered = (
        is_searched
        and _is_worth_reordering(points)
        and memory.fits(shared_bytes + run_bytes + points.size * 8)
    )
    memory.set_aside(shared_bytes + points.size * 8 * is_reordered)
    if not is_coded(count, width):  # spares a second set of kernels
        points = np.asarray(points, np.float64)
    relative, unit = relative_weights(weights)
    ranges, origin = column_frame(points)
    order = canonical_order(points, relative, ranges, origin) if is_searched else None
    places = every_place(count) if order is None else order
    if order is not None and is_reordered:
        points, places = in_order(points, order), every_place(count)
        if len(relative):
            relative = relative.take(order)
    rows = working_rows(points, places, relative, ranges, origin, TIE if is_searched else 0.0)
    shift_limit = tol * _mean_variance(rows) if tol > 0 else 0.0
    # The labels of the best run so far are kept; `go_online` copies rows that have an offset.
    run_bytes += count * _BYTES_PER_ROW_IN_A_RUN
    if algorithm in ("hartigan-wong", "macqueen") and rows.origin.any():
        run_bytes += points.nbytes
    return Job(dataset_of(rows), algorithm, iter_max, shift_limit, run_bytes), _Restoring(
        unit, order
    )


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


def _is_worth_reordering(points: Points) -> bool:
    has_the_size = _LEAST_BYTES_REORDERED < 8 * points.size <= _MOST_BYTES_REORDERED
    return has_the_size and not is_coded(*points.shape)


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
