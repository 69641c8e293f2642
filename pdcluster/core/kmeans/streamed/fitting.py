"""k-means on rows that are not collected: search on a sample, then iterate on all rows."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block, BlockedRows
from pdcluster.core.kmeans.distinct import count_distinct, too_few_rows
from pdcluster.core.kmeans.fitting import fit, sweep
from pdcluster.core.kmeans.streamed.passes import census, descend, sample_for
from pdcluster.core.kmeans.streamed.resampling import is_misjudged, resampled
from pdcluster.core.kmeans.summary import Clustering


def fit_blocks(
    rows: BlockedRows,
    k: int,
    *,
    init: str | Floats,
    nstart: int,
    algorithm: str,
    iter_max: int,
    tol: float,
    seed: int,
    with_weightless: BlockedRows | None,
) -> Clustering:
    """`fit` without labels. Clusters are numbered by first appearance, unless `init` has centres.

    `with_weightless` also holds the rows of weight 0, which count in the sizes and the numbering.
    """
    sample = sample_for(rows, k)
    if (distinct := count_distinct(sample.points, k)) < k:
        raise too_few_rows(k, distinct)
    # One cluster ends after a single pass, whose sum of squares is accurate only from a near start.
    if isinstance(init, str) or k == 1:
        fit_sample = partial(
            fit,
            init=init,
            nstart=nstart,
            algorithm=algorithm,
            iter_max=iter_max,
            tol=tol,
            seed=seed,
        )

        def fits_on(block: Block, ks: Sequence[int]) -> list[Clustering]:
            return [fit_sample(block.points, k, weights=block.weights) for k in ks]

        ((run, first_rows),) = _searched(rows, sample, [k], fits_on, iter_max, tol, seed)
    else:
        ((run, first_rows),) = descend(rows, [init], iter_max, tol, is_free=False)
    if with_weightless is not None:
        sizes, _, first_rows = census(with_weightless, run.centers)
        run = run._replace(sizes=sizes)
    return run.reordered(np.argsort(first_rows)) if isinstance(init, str) else run


def sweep_blocks(
    rows: BlockedRows,
    sample: Block,
    ks: Sequence[int],
    *,
    init: str,
    nstart: int,
    algorithm: str,
    iter_max: int,
    tol: float,
    seed: int,
) -> list[Clustering]:
    """`fit_blocks` for each of the ascending `ks`. `sample` is `sample_for(rows, ks[-1])`."""
    sweep_sample = partial(
        sweep, init=init, nstart=nstart, algorithm=algorithm, iter_max=iter_max, tol=tol, seed=seed
    )

    def fits_on(block: Block, ks: Sequence[int]) -> list[Clustering]:
        return sweep_sample(block.points, ks, weights=block.weights)

    runs = _searched(rows, sample, ks, fits_on, iter_max, tol, seed)
    for at in range(1, len(ks) if algorithm == "auto" else 0):
        (fewer, _), (more, _) = runs[at - 1 : at + 1]
        if more.withinss.sum() > fewer.withinss.sum():
            # The repeated centres get no rows, and so move to far ones; from there the sum falls.
            start = np.resize(fewer.centers, more.centers.shape)
            (runs[at],) = descend(rows, [start], iter_max, tol, is_free=False)
    return [run.reordered(np.argsort(first_rows)) for run, first_rows in runs]


def _searched(
    rows: BlockedRows,
    sample: Block,
    ks: Sequence[int],
    fits_on: Callable[[Block, Sequence[int]], list[Clustering]],
    iter_max: int,
    tol: float,
    seed: int,
) -> list[tuple[Clustering, Ints]]:
    """Descend from the fits on the sample, and again from a better sample where that misled."""

    def descents(block: Block, ks: Sequence[int]) -> dict[int, tuple[Clustering, Ints]]:
        starts = [run.centers for run in fits_on(block, ks)]
        return dict(zip(ks, descend(rows, starts, iter_max, tol, is_free=True), strict=True))

    runs = descents(sample, ks)
    if doubtful := [k for k in ks if k > 1 and is_misjudged(rows, runs[k][0])]:
        sample = resampled(rows, runs[doubtful[-1]][0], seed)
        distinct = count_distinct(sample.points, doubtful[-1])
        if doubtful := [k for k in doubtful if k <= distinct]:
            for k, rival in descents(sample, doubtful).items():
                runs[k] = min(runs[k], rival, key=lambda found: found[0].withinss.sum())
    return list(runs.values())
