"""k-means on a lazy frame that is not collected: search on a sample, then iterate on all rows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block
from pdcluster.frames.source import Source
from pdcluster.frames.streamed import Stream

if TYPE_CHECKING:
    from pdcluster.core.kmeans import Clustering
    from pdcluster.verbs.kmeans import Search


def require_streaming_algorithm(source: Source, algorithm: str) -> None:
    """Even a source that fits is refused, so that a call does not start to fail as data grows."""
    if algorithm not in ("auto", "lloyd"):
        raise ValueError(
            f"algorithm={algorithm!r} moves one row at a time, which a lazy frame does not allow. "
            f"Use 'auto' or 'lloyd', or call {source.collecting} first."
        )


def fit_stream(stream: Stream, k: int, start: str | Floats, search: "Search") -> "Clustering":
    from pdcluster.core.kmeans import count_distinct, fit
    from pdcluster.core.kmeans.distinct import too_few_rows
    from pdcluster.core.kmeans.streaming import census, descend, sample_for

    sample = sample_for(stream.fitted, k)
    points = sample.points
    if (distinct := count_distinct(points, k)) < k:
        raise too_few_rows(k, distinct)
    if isinstance(centers := start, str):
        centers = fit(points, k, init=start, weights=sample.weights, **search).centers
    limits, is_seeded = (search["iter_max"], search["tol"]), isinstance(start, str)
    ((run, first_rows),) = descend(stream.fitted, [centers], *limits, is_free=is_seeded)
    if stream.with_weightless is not None:
        sizes, _, first_rows = census(stream.with_weightless, run.centers)
        run = run._replace(sizes=sizes)
    return reordered(run, np.argsort(first_rows)) if is_seeded else run


def sweep_stream(
    stream: Stream, sample: Block, ks: Sequence[int], init: str, search: "Search"
) -> list["Clustering"]:
    from pdcluster.core.kmeans import sweep
    from pdcluster.core.kmeans.streaming import descend

    on_sample = sweep(sample.points, ks, init=init, weights=sample.weights, **search)
    starts = [run.centers for run in on_sample]
    runs = descend(stream.fitted, starts, search["iter_max"], search["tol"], is_free=True)
    return [reordered(run, np.argsort(first_rows)) for run, first_rows in runs]


def reordered(clustering: "Clustering", order: Ints) -> "Clustering":
    """With cluster `order[0]` first, and so on."""
    return clustering._replace(
        labels=np.argsort(order)[clustering.labels],
        centers=clustering.centers[order],
        sizes=clustering.sizes[order],
        withinss=clustering.withinss[order],
        farthest=clustering.farthest[order],
    )
