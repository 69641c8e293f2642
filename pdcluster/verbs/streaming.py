"""k-means on a lazy frame that is not collected: search on a sample, then iterate on all rows."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block, BlockedRows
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
    from pdcluster.core.kmeans.streamed.passes import census, descend, sample_for

    sample = sample_for(stream.fitted, k)
    if (distinct := count_distinct(sample.points, k)) < k:
        raise too_few_rows(k, distinct)
    # One cluster ends after a single pass, whose sum of squares is accurate only from a near start.
    if isinstance(start, str) or k == 1:

        def fits_on(block: Block, ks: Sequence[int]) -> list["Clustering"]:
            return [fit(block.points, k, init=start, weights=block.weights, **search) for k in ks]

        ((run, first_rows),) = _searched(stream.fitted, sample, [k], fits_on, search)
    else:
        limits = search["iter_max"], search["tol"]
        ((run, first_rows),) = descend(stream.fitted, [start], *limits, is_free=False)
    if stream.with_weightless is not None:
        sizes, _, first_rows = census(stream.with_weightless, run.centers)
        run = run._replace(sizes=sizes)
    return run.reordered(np.argsort(first_rows)) if isinstance(start, str) else run


def sweep_stream(
    stream: Stream, sample: Block, ks: Sequence[int], init: str, search: "Search"
) -> list["Clustering"]:
    from pdcluster.core.kmeans import sweep
    from pdcluster.core.kmeans.streamed.passes import descend

    def fits_on(block: Block, ks: Sequence[int]) -> list["Clustering"]:
        return sweep(block.points, ks, init=init, weights=block.weights, **search)

    runs = _searched(stream.fitted, sample, ks, fits_on, search)
    for at in range(1, len(ks) if search["algorithm"] == "auto" else 0):
        (fewer, _), (more, _) = runs[at - 1 : at + 1]
        if more.withinss.sum() > fewer.withinss.sum():
            # The repeated centres get no rows, and so move to far ones; from there the sum falls.
            start = np.resize(fewer.centers, more.centers.shape)
            limits = search["iter_max"], search["tol"]
            (runs[at],) = descend(stream.fitted, [start], *limits, is_free=False)
    return [run.reordered(np.argsort(first_rows)) for run, first_rows in runs]


def _searched(
    rows: BlockedRows,
    sample: Block,
    ks: Sequence[int],
    fits_on: Callable[[Block, Sequence[int]], list["Clustering"]],
    search: "Search",
) -> list[tuple["Clustering", Ints]]:
    """Descend from the fits on the sample, and again from a better sample where that misled."""
    from pdcluster.core.kmeans import count_distinct
    from pdcluster.core.kmeans.streamed.passes import descend
    from pdcluster.core.kmeans.streamed.resampling import is_misjudged, resampled

    def descents(block: Block, ks: Sequence[int]) -> dict[int, tuple["Clustering", Ints]]:
        starts = [run.centers for run in fits_on(block, ks)]
        found = descend(rows, starts, search["iter_max"], search["tol"], is_free=True)
        return dict(zip(ks, found, strict=True))

    runs = descents(sample, ks)
    if doubtful := [k for k in ks if k > 1 and is_misjudged(rows, runs[k][0])]:
        sample = resampled(rows, runs[doubtful[-1]][0], search["seed"])
        distinct = count_distinct(sample.points, doubtful[-1])
        if doubtful := [k for k in doubtful if k <= distinct]:
            for k, rival in descents(sample, doubtful).items():
                runs[k] = min(runs[k], rival, key=lambda found: found[0].withinss.sum())
    return list(runs.values())
