"""`precompile`: small generated calls that between them reach every kernel."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import add
from typing import Any

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.blocks import BlockedRows, fold_of, joined, sampled
from pdcluster.core.distances.metrics import METRICS, Metric
from pdcluster.core.runtime import hot
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.settings import config
from pdcluster.core.ties import ROWS_WITH_R_TIES

_Step = Callable[[], object]

_SMALL = 400  # rows: enough for single linkage to take a spanning tree
_LARGE = ROWS_WITH_R_TIES + 100
_ONE_START: dict[str, Any] = {"nstart": 1, "iter_max": 30, "tol": 0.0, "seed": 0}


def precompile() -> None:
    """Compile every algorithm now, so that no later call waits for that.

    It takes a minute or two, and seconds once it has been done. Call it when building a container
    image, with ``RUN python -c "import pdcluster; pdcluster.precompile()"``. The machine code is
    for this kind of processor. If the image will run on another, set ``NUMBA_CPU_NAME`` and
    ``NUMBA_CPU_FEATURES`` to the same values for the build and for the runs.

    Examples
    --------
    >>> pdcluster.precompile()  # doctest: +SKIP
    """
    steps = [*_kmeans_steps(), *_metric_steps(), *_large_tree_steps(), *_other_steps()]
    with (
        config(max_memory="auto"),  # a small limit would refuse some steps, or reroute them
        hot.forced(True),
        Progress("Compiling", len(steps)) as progress,
    ):
        for step in steps:
            step()
            progress.advance()


def _rows(count: int, width: int) -> Floats:
    return np.random.default_rng(0).random((count, width))


def _kmeans_steps() -> Iterator[_Step]:
    from pdcluster.core.kmeans import fit, nearest

    wide = _rows(9000, 64)
    # One column, few rows, enough to skip settled ones, and wide rows, which keep their type.
    tables: list[Any] = [_rows(_SMALL, 1), _rows(_SMALL, 3), _rows(60_000, 8), wide]
    for points in (*tables, wide.astype(np.float32)):
        run = partial(fit, points, 12, weights=None, **_ONE_START)
        for algorithm in ("auto", "lloyd", "hartigan-wong", "macqueen"):
            yield partial(run, init="k-means++", algorithm=algorithm)
        for init in ("random", "partition", np.zeros((12, points.shape[1]))):
            yield partial(run, init=init, algorithm="lloyd")
        for laid_out in (points, np.asfortranarray(points)):
            yield partial(nearest, laid_out, points[:12].astype(np.float64))
    for width in (1, 3, 64):
        yield partial(_fit_in_blocks, _rows(20_000, width))


def _fit_in_blocks(points: Floats) -> None:
    from pdcluster.core.kmeans.streamed.fitting import fit_blocks

    fold = fold_of(points, np.arange(len(points)))
    sample = joined(fold(partial(sampled, 0.1, 0), add))
    rows = BlockedRows(fold, len(points), sample, points.min(axis=0), points.max(axis=0))
    for init in ("k-means++", points[:3]):
        fit_blocks(rows, 3, init=init, algorithm="auto", with_weightless=None, **_ONE_START)


def _metric_steps() -> Iterator[_Step]:
    for name, definition in METRICS.items():
        points = _rows(_LARGE, definition.column_count or 6)
        yield partial(_use_metric, points, Metric(name, p=3.0))
        if definition.allows_pairwise:
            with_a_gap = points.copy()
            with_a_gap[0, 0] = np.nan
            yield partial(_use_metric, with_a_gap, Metric(name, p=3.0, pairwise=True))


def _use_metric(points: Floats, metric: Metric) -> None:
    from pdcluster.core.density.reachability import peaks_of_points
    from pdcluster.core.kmedoids.fitting import medoids_of_points
    from pdcluster.core.linkage import from_points
    from pdcluster.core.scores.silhouette import widths

    for method in ("single", "complete", "average"):
        from_points(points, method, metric)
    for rows in (points, points[:_SMALL]):  # few rows are scanned, whatever the metric
        peaks_of_points(rows, metric, 5, 5)
    widths(points[:_SMALL], np.arange(_SMALL) % 3, 3, metric)
    medoids_of_points(points, metric, None, [2], 1, 0)


def _large_tree_steps() -> Iterator[_Step]:
    from pdcluster.core.linkage import from_points

    for points in (_rows(6000, 2), _rows(6000, 64)):
        for method in ("single", "complete", "average", "ward.D2", "centroid.D2"):
            yield partial(from_points, points, method, Metric("euclidean"))
        yield partial(from_points, points, "average", Metric("cosine"))
    # Tight groups merge in the first scan, so that the next one meets clusters of several rows.
    in_groups = np.repeat(_rows(4000, 96), 3, axis=0) + _rows(12_000, 96) / 100
    yield partial(from_points, in_groups, "complete", Metric("euclidean"))
    yield _merge_round_hubs


def _merge_round_hubs() -> None:
    """The last row is the nearest of all others, then the last but one, and so on."""
    from pdcluster.core.linkage.matrix.agglomeration import agglomerate

    _, later = np.triu_indices(_LARGE, 1)
    agglomerate(2 - later / _LARGE, "complete")


def _other_steps() -> Iterator[_Step]:
    from pdcluster.core.density.reachability import peaks_of_points
    from pdcluster.core.distances.matrix import condensed
    from pdcluster.core.distances.nearest import nearest_rows
    from pdcluster.core.kmedoids.fitting import medoids_of_distances
    from pdcluster.core.linkage import from_condensed
    from pdcluster.core.scores.silhouette import widths, widths_from_condensed

    euclidean, labels = Metric("euclidean"), np.arange(_LARGE) % 3
    distances = condensed(_rows(_LARGE, 2), euclidean)
    for method in ("single", "average"):
        yield partial(from_condensed, distances, method)
    yield partial(medoids_of_distances, distances, _LARGE, None, [2], 1, 0)
    yield partial(widths_from_condensed, distances, labels, 3)
    yield partial(widths, _rows(_LARGE, 200), labels, 3, euclidean)
    for points in (_rows(4000, 2), _rows(4000, 64)):
        yield partial(nearest_rows, points, points, euclidean)
        yield partial(peaks_of_points, points, euclidean, 5, 5)
    yield _use_verbs


def _use_verbs() -> None:
    """For the few kernels that the verbs call themselves."""
    from pdcluster.datasets import usarrests

    verbs = usarrests().cluster
    tree = verbs.hclust(scale=True)
    verbs.profile(tree.cutree(3))
    verbs.kmeans(4, size="equal").drift(usarrests())
    verbs.explain(tree.cutree(3))
    str(verbs.elbow(5, scale=True).best_k)
    tree.to_newick()
    len(tree.order)
