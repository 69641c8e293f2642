"""`kmeans`."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats
from pdcluster.core.labels import appearance_order
from pdcluster.frames import lazy_source, wrap
from pdcluster.frames.base import Frame
from pdcluster.frames.features import Features, Missing, Recipe, Scale, prepare
from pdcluster.frames.per_row import checked_weights, read_weights
from pdcluster.frames.reading import choose_columns
from pdcluster.frames.selection import Names, Selection, select
from pdcluster.frames.source import Source
from pdcluster.frames.streamed import Stream, is_worth_collecting, prepare_stream
from pdcluster.messages import counted, warn
from pdcluster.results import carrying
from pdcluster.results.fit import KMeansResult
from pdcluster.results.model import KMeansModel
from pdcluster.verbs.signatures import returns_fit
from pdcluster.verbs.starts import lazy_starting_point, refuse_lazy_labels, starting_point

if TYPE_CHECKING:
    from pdcluster.core.kmeans import Clustering

_ALGORITHMS = ("auto", "lloyd", "hartigan-wong", "macqueen")


class Search(TypedDict):
    """The checked arguments that say how hard the core searches."""

    nstart: int
    algorithm: str
    iter_max: int
    tol: float
    seed: int


def checked_search(
    nstart: object, algorithm: object, iter_max: object, tol: object, seed: object
) -> Search:
    return Search(
        nstart=arguments.whole_number("nstart", nstart),
        algorithm=arguments.choice("algorithm", algorithm, _ALGORITHMS),
        iter_max=arguments.whole_number("iter_max", iter_max),
        tol=arguments.real_number("tol", tol, least=0),
        seed=arguments.seed_or_entropy(seed),
    )


class Weighted(NamedTuple):
    """A frame's features, and those of its rows that carry weight, which are what is fitted."""

    frame: Frame
    features: Features
    points: Floats
    weights: Floats | None
    counts: Any  # indexes the fitted rows among `features.points`

    @property
    def library(self) -> str:
        return self.frame.library

    @property
    def recipe(self) -> Recipe:
        return self.features.recipe


def require_streaming_algorithm(source: Source, algorithm: str) -> None:
    """Even a source that fits is refused, so that a call does not start to fail as data grows."""
    if algorithm not in ("auto", "lloyd"):
        raise ValueError(
            f"algorithm={algorithm!r} moves one row at a time, which a lazy frame does not allow. "
            f"Use 'auto' or 'lloyd', or call {source.collecting} first."
        )


def prepare_rows(
    frame: Any,
    source: Source | None,
    k: int,
    search: Search,
    weights: Any,
    columns: Names,
    exclude: Names,
    row_names: Hashable,
    scale: object,
    missing: object,
) -> Weighted | Stream:
    """The rows to fit with up to `k` centres: in memory, unless a lazy `source` has too many."""
    if source is None:
        table = wrap(frame)
        values, roles = read_weights(table, weights)
        selection = select(table, columns, exclude, row_names, roles=roles)
        return _weighted(table, selection, values, scale, missing)
    require_streaming_algorithm(source, search["algorithm"])
    reading = choose_columns(source, columns, exclude, row_names, weights)
    if not is_worth_collecting(reading, k):
        return prepare_stream(reading, scale, missing, k, search["seed"])
    table = reading.source.collect()
    values, _ = read_weights(table, reading.weights)
    return _weighted(table, reading.selection, values, scale, missing)


def _weighted(
    frame: Frame, selection: Selection, weights: Floats | None, scale: object, missing: object
) -> Weighted:
    features = prepare(frame, selection, scale, missing)
    if weights is None:
        return Weighted(frame, features, features.points, None, slice(None))
    weights = checked_weights(weights, features.rows)
    counts = slice(None) if weights.all() else weights > 0
    return Weighted(frame, features, features.points[counts], weights[counts], counts)


def warn_unconverged(what: str, iter_max: int) -> None:
    warn(f"{what} did not converge in {counted(iter_max, 'iteration')}. Raise iter_max.")


@returns_fit
def kmeans(
    frame: Any,
    k: int,
    nstart: int = 10,
    init: Any = "k-means++",
    *,
    algorithm: str = "auto",
    iter_max: int = 300,
    tol: float = 0,
    weights: Any = None,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale = False,
    missing: Missing = "raise",
    seed: int | None = 0,
) -> Any:
    """Split the rows into `k` clusters with the least sum of squared distances to their centres.

    A polars LazyFrame or a Dask DataFrame may be larger than memory. The search then runs on a
    sample, and Lloyd's iteration over all rows finishes it.

    Parameters
    ----------
    k
        The number of clusters. None is ever empty.
    nstart
        The number of random starts, of which the best is kept.
    init
        ``"k-means++"``, ``"random"`` (distinct rows) or ``"partition"`` (rows dealt at random);
        or, for one start whose cluster numbers are kept, a frame or array of centres in the
        frame's units, or a Series of labels (not on a lazy frame).
    algorithm
        ``"auto"`` searches for the lowest sum of squares, and ends where no single row's move
        would lower it. ``"lloyd"``, ``"hartigan-wong"`` and ``"macqueen"`` give R's result from
        the same centres. A lazy frame takes ``"auto"`` and ``"lloyd"``.
    iter_max
        The most iterations of a run. Not converging is a warning.
    tol
        Stop once the centres' summed squared moves are at most this share of the mean variance
        of the columns. At 0, stop when no row moves.
    weights
        A column's name, a Series or an array. A row of weight 0 is labelled but moves no centre.
    columns, exclude
        The features, and columns that are none. By default, every real-numeric column except
        ``cluster`` and a saved index. A boolean named in `columns` counts as 0 and 1.
    row_names
        A column that names the rows in trees, pictures and errors. It is not a feature.
    scale
        ``True``, ``"robust"`` or ``"range"`` first scale as `scale` does; the result remembers how.
    missing
        ``"raise"``; ``"drop"`` gives incomplete rows a null label; ``"median"`` fills the gaps.
    seed
        The same seed gives the same bits at any thread count. ``None`` draws a fresh one.

    Returns
    -------
    KMeansResult
        The labels from 1, as a Series named ``cluster`` that also carries the fit. From a lazy
        frame, only the `KMeansModel`, whose ``predict`` labels the rows lazily.

    Examples
    --------
    >>> fit = pdcluster.datasets.college().cluster.kmeans(4, scale=True)
    >>> round(fit.tot_withinss, 1), fit.centers.shape
    (7433.7, (4, 17))
    """
    k, source = arguments.whole_number("k", k), lazy_source(frame)
    search = checked_search(nstart, algorithm, iter_max, tol, seed)
    if source is not None:
        refuse_lazy_labels(init, source)
    data = prepare_rows(
        frame, source, k, search, weights, columns, exclude, row_names, scale, missing
    )
    if isinstance(data, Stream):
        from pdcluster.core.kmeans.streamed.fitting import fit_blocks

        start = lazy_starting_point(init, k, data.recipe)
        clustering = fit_blocks(
            data.fitted, k, init=start, with_weightless=data.with_weightless, **search
        )
    else:
        clustering = _fit_in_memory(data, k, init, search)
    if not clustering.converged:
        warn_unconverged("k-means", search["iter_max"])
    model = KMeansModel._of(clustering, search["algorithm"], data.library, data.recipe)
    if source is not None or isinstance(data, Stream):
        return model
    labels = data.features.rows.series("cluster", np.add(clustering.labels, 1, clustering.labels))
    return carrying(type(data.frame), KMeansResult, labels, model)


def _fit_in_memory(data: Weighted, k: int, init: Any, search: Search) -> "Clustering":
    from pdcluster.core.kmeans import fit

    start = starting_point(init, k, data.frame, data.features, data.counts)
    clustering = fit(data.points, k, init=start, weights=data.weights, **search)
    if len(data.points) < len(data.features.points):
        return _label_weightless(clustering, data, renumber=isinstance(start, str))
    return clustering


def _label_weightless(clustering: "Clustering", data: Weighted, renumber: bool) -> "Clustering":
    from pdcluster.core.kmeans import nearest

    k = len(clustering.centers)
    labels, _ = nearest(data.features.points, clustering.centers, with_squares=False)
    labels[data.counts] = clustering.labels
    clustering = clustering._replace(labels=labels, sizes=np.bincount(labels, minlength=k))
    return clustering.reordered(appearance_order(labels, k)) if renumber else clustering
