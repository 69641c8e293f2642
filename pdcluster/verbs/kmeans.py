"""`kmeans`."""

from dataclasses import replace
from typing import Any, Literal, Unpack

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.libraries import lazy_source, wrap
from pdcluster.frames.naming import Naming
from pdcluster.messages import counted, warn
from pdcluster.methods import starts
from pdcluster.methods.kmeans import KMeans
from pdcluster.methods.sized_kmeans import SizedKMeans
from pdcluster.prepare.options import Preparation
from pdcluster.results.carriers.carrying import labels_for
from pdcluster.results.fit import build_model
from pdcluster.results.labels import fit_of
from pdcluster.results.models.assigners import CheapestCenter
from pdcluster.results.models.facts import KMeansFacts
from pdcluster.results.models.partition import Groups, Numbering, Partition, checked_numbering
from pdcluster.verbs.reading.grouped import Grouped
from pdcluster.verbs.reading.inputs import Input, read_for
from pdcluster.verbs.reading.labelled import given_labels
from pdcluster.verbs.reading.signatures import returns_fit


@returns_fit
def kmeans(
    frame: Any,
    k: int,
    nstart: int = 10,
    init: Any = "k-means++",
    *,
    size: tuple[int | None, int | None] | Literal["equal"] | None = None,
    metric: str = "euclidean",
    algorithm: str = "auto",
    iter_max: int = 300,
    tol: float = 0,
    weights: Any = None,
    numbering: Numbering = "appearance",
    seed: arguments.Seed = 0,
    **options: Unpack[Preparation],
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
        frame's units, or a Series of labels (not on a lazy frame). A fit passes on its names.
    size
        ``(least, most)`` rows in each cluster, of which either may be ``None``; or ``"equal"``,
        for sizes that differ by at most 1. Rows count whatever they weigh. The labels are the
        exact optimum for the centres within these limits, so a row may not be at its nearest
        centre. Limits that the fit without them meets give that fit. A lazy frame is collected.

        ``predict`` keeps the boundaries, not the sizes: it adds a price for each cluster to the
        squared distance. So the fitted rows get their own labels, except for equal rows that had
        to be split between clusters. With `weights`, light rows are the first to be sent to a
        farther centre, and ``predict`` reads the weights' column too. Without that column it
        warns, and gives every row the median weight.
    metric
        ``"cosine"``, ``"correlation"``, ``"spearman"`` and ``"haversine"`` (for latitude and
        longitude) put the rows on the unit sphere first.
    algorithm
        ``"auto"`` searches for the lowest sum of squares, and ends where no single row's move
        would lower it. ``"lloyd"``, ``"hartigan-wong"`` and ``"macqueen"`` give R's result from
        the same centres. A lazy frame takes ``"auto"`` and ``"lloyd"``. `size` takes only
        ``"auto"``, which then ends where no other labels within the limits suit the centres better.
    iter_max
        The most iterations of a run. Not converging is a warning.
    tol
        Stop once the centres' summed squared moves are at most this share of the mean variance
        of the columns. At 0, stop when no row moves.
    weights
        A column's name, a Series or an array. A row of weight 0 is labelled but moves no centre.
    numbering
        Clusters count from 1 by first ``"appearance"``, by ``"size"`` from the largest, or by
        their ``"center"`` in the first feature, and then the next.
    seed
        The same seed gives the same bits at any thread count. ``None`` draws a fresh one, and a
        NumPy generator its next.

    Returns
    -------
    KMeansResult
        The labels, as a Series named ``cluster`` that also carries the fit. From a lazy frame,
        only the `KMeansModel`, whose ``predict`` labels the rows lazily.

    Examples
    --------
    >>> fit = pdcluster.datasets.college().cluster.kmeans(4, scale=True)
    >>> round(fit.tot_withinss, 1), fit.centers.shape
    (7433.7, (4, 17))
    >>> pdcluster.datasets.usarrests().cluster.kmeans(5, size="equal").sizes.tolist()
    [10, 10, 10, 10, 10]
    """
    k, seed = arguments.whole_number("k", k), arguments.seed_or_entropy(seed)
    method, ordering = (
        KMeans.checked(nstart, algorithm, iter_max, tol),
        checked_numbering(numbering),
    )
    if size is not None:
        method = SizedKMeans.limiting(method, size)
    if is_seeded := starts.is_seeding(init):
        method = replace(method, init=starts.seeding(init))
    source = lazy_source(frame)
    if source is not None:
        starts.refuse_lazy_labels(init, source)
        method.check_lazy(source)
    eager_frame = frame if source is None and not isinstance(frame, Grouped) else None

    def fit(data: Input) -> Partition:
        own = method if is_seeded else replace(method, init=_start(init, k, data, eager_frame))
        partition = own.fit(data.rowset, k, seed)
        _warn_unless_converged(partition.groups)
        return partition

    if isinstance(frame, Grouped):
        groups = frame.read_for(
            method, options, metric, weights=weights, with_recipes=not is_seeded
        )
        return frame.labels(method, fit, groups, ordering)
    data = read_for(method, frame, options, metric, weights=weights, k=k, seed=seed)
    partition = fit(data).numbered(ordering, data.rowset)
    if source is not None:
        return build_model(data.library, data.fitted, partition)
    naming = _names_in(init, k) if ordering == "appearance" else None
    return labels_for(data.held_rows, data.fitted, partition, naming=naming)


def _names_in(init: Any, k: int) -> Naming | None:
    """Those of a fit that gave the start, if each of its clusters lives on."""
    fit = fit_of(init)
    return fit.naming if fit is not None and len(fit.naming) == k else None


def _warn_unless_converged(groups: Groups) -> None:
    facts = groups.facts
    if not isinstance(facts, KMeansFacts) or facts.converged:
        return
    if isinstance(groups.assigner, CheapestCenter):
        outcome = "The labels are the best for the centres, but those are not yet their means."
    else:
        outcome = (
            "As in R, the labels and sizes are those of the last step, from which the centres "
            "have since moved, so predict may give some of these rows other labels."
        )
    iterations = counted(facts.iter_max, "iteration")
    warn(f"k-means did not converge in {iterations}. {outcome} Raise iter_max.")


def _start(init: Any, k: int, data: Input, eager_frame: Any) -> Floats | Ints:
    assert data.fitted is not None
    recipe = data.fitted.recipe
    if eager_frame is None or not starts.are_labels(
        init, k, wrap(eager_frame).height, recipe.layout.width
    ):
        return starts.given_centers(init, k, recipe)
    table = wrap(eager_frame)
    given = given_labels(table, init, "init")
    given.check_order(table)
    return starts.given_codes(given.labelling, k, data.held_rows, data.rowset.weights)
