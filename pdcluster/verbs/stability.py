"""`stability`."""

from typing import Any, NamedTuple, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.rowsets import PointSet, RowSet
from pdcluster.core.runtime import memory
from pdcluster.core.scores.stability import mean_jaccard
from pdcluster.frames.naming import Naming
from pdcluster.frames.per_row import Labelling
from pdcluster.frames.rows import Rows
from pdcluster.messages import listed
from pdcluster.methods.base import Method
from pdcluster.methods.choosing import method_behind, method_named
from pdcluster.methods.kmeans import KMeans
from pdcluster.prepare.options import Preparation
from pdcluster.results.distances import Distances
from pdcluster.results.labels import fit_of
from pdcluster.results.models.partition import Numbering, checked_numbering
from pdcluster.verbs.reading.inputs import read_for
from pdcluster.verbs.reading.labelled import read_as_fitted
from pdcluster.verbs.reading.signatures import returns_frame

_SHARE_DRAWN = 0.65  # a bootstrap sample has about 1 - 1/e of the rows
_BYTES_PER_ROW = 16  # the draws, and how often each row was drawn


class _Clustered(NamedTuple):
    method: Method
    rows: Rows
    rowset: RowSet
    labelling: Labelling  # of those rows


@returns_frame
def stability(
    frame: Any,
    k: Any,
    method: str | None = None,
    b: int = 100,
    *,
    nstart: int | None = None,
    algorithm: str | None = None,
    metric: str | None = None,
    p: float | None = None,
    weights: Any = None,
    numbering: Numbering | None = None,
    seed: arguments.Seed = 0,
    **options: Unpack[Preparation],
) -> Any:
    """How well each cluster survives when the rows are resampled and clustered again.

    It follows Hennig (2007), with each drawn row clustered once. As in R's ``fpc``, a sample that
    misses a cluster counts as 0, so a single row scores about 0.63 at most. Rows in no cluster are
    resampled too, and options that count rows, such as `min_size`, shrink with the sample. A cut at
    a height is repeated as a cut into that many clusters, and a ``precluster=`` cut on the exact
    tree.

    Parameters
    ----------
    k
        A fit, whose own method, arguments, preparation and weights are used again; or a number of
        clusters, which are then numbered as `kmeans` or `cutree` number them.
    method, metric, p
        As in `elbow`.
    b
        The number of bootstrap samples.
    weights
        As in `kmeans`. They count in the fits and in the overlaps.
    nstart, algorithm, numbering, seed
        As in `kmeans`, and with its defaults.

    Returns
    -------
    A frame by cluster of ``jaccard``: the mean similarity to the most similar cluster of a sample.
    Below 0.5 a cluster has dissolved; above 0.75 it is stable.

    Examples
    --------
    >>> arrests = pdcluster.datasets.usarrests()
    >>> fit = arrests.cluster.kmeans(2, scale=True).relabel(["high", "low"])
    >>> (arrests.cluster.stability(fit)["jaccard"] > 0.9).to_dict()
    {'high': True, 'low': True}
    """
    resamples, seed = arguments.whole_number("b", b), arguments.seed_or_entropy(seed)
    if arguments.is_several(k):
        search = {"method": method, "nstart": nstart, "algorithm": algorithm}
        others = {"metric": metric, "p": p, "numbering": numbering}
        clustered = _of_fit(frame, k, weights, {**search, **others, **options})
    else:
        count = arguments.whole_number("k", k, least=2)
        kmeans = KMeans.checked(
            KMeans.nstart if nstart is None else nstart,
            KMeans.algorithm if algorithm is None else algorithm,
        )
        chosen = method_named(method, kmeans, isinstance(frame, Distances))
        ordering = checked_numbering("appearance" if numbering is None else numbering)
        data = read_for(chosen, frame, options, metric, p, weights=weights)
        data.require_two_rows("stability")
        _set_aside_sample(data.rowset)
        clustered = _fitted_here(chosen, data.held_rows, data.rowset, count, ordering, seed)
    library, naming = clustered.rows.library, clustered.labelling.naming
    jaccard = _resampled(clustered, resamples, seed)
    return library.keyed_table("cluster", naming.keys(library), {"jaccard": jaccard})


def _of_fit(frame: Any, labels: Any, weights: Any, others: dict[str, object]) -> _Clustered:
    if (fit := fit_of(labels)) is None:
        raise TypeError(
            "These labels carry no fit, so there is no method to repeat. Pass the result of a "
            "verb such as kmeans or cutree as it came, or a number of clusters."
        )
    if given := [name for name, value in others.items() if value is not None]:
        raise TypeError(
            f"A fit brings its own method and preparation, so leave out {listed(given)}, or pass "
            "a number of clusters instead of the fit."
        )
    method = method_behind(fit.model._parts.groups.facts)
    if isinstance(frame, Distances) and not method.takes_distances:
        raise ValueError(
            "This fit's method needs the rows' values, and distances alone have none. Call "
            "stability on the frame that was fitted."
        )
    rows, rowset, labelling = read_as_fitted(frame, labels, weights)
    if rowset.weights is not None and not method.takes_weights:
        raise ValueError("This fit's method takes no weights. Leave out weights=.")
    _set_aside_sample(rowset)
    return _Clustered(method, rows, rowset, labelling)


def _set_aside_sample(rowset: RowSet) -> None:
    """Before any fit, so that the first is refused if a later one would be."""
    needed = _sample_bytes(rowset)
    if rowset.weights is not None and not rowset.weights.all():
        needed += rowset.subset_bytes(int(np.count_nonzero(rowset.weights)))
    memory.reserve(needed, "Resampling", len(rowset))


def _sample_bytes(rowset: RowSet) -> int:
    return rowset.subset_bytes(int(_SHARE_DRAWN * len(rowset))) + _BYTES_PER_ROW * len(rowset)


def _fitted_here(
    method: Method, rows: Rows, rowset: RowSet, k: int, numbering: str, seed: int
) -> _Clustered:
    count = len(rowset) if rowset.weights is None else np.count_nonzero(rowset.weights)
    if k > count:
        raise ValueError(f"k must be at most the number of rows, {count}; got {k}.")
    with rows.naming_faults():
        codes, _ = method.fit(rowset, k, seed).numbered(numbering, rowset)
    return _Clustered(method, rows, rowset, Labelling(codes, Naming.numbers(k)))


def _resampled(clustered: _Clustered, resamples: int, seed: int) -> Floats:
    method, _, everyone, (codes, naming) = clustered
    if everyone.weights is not None and not everyone.weights.all():
        counting = np.flatnonzero(everyone.weights)
        everyone, codes = everyone.subset(counting), codes[counting]

    def cluster(rows: Ints, seed: int) -> Ints:
        if len(rows) == 1:
            return np.zeros(1, np.int64)
        sample, scaled = everyone.subset(rows), method.for_sample(len(rows) / len(everyone))
        return scaled.fit(sample, scaled.most_clusters(sample, len(naming)), seed).codes

    weights, least_rows = everyone.weights, method.least_rows_for_threads
    width = everyone.points.shape[1] if isinstance(everyone, PointSet) else 0
    each = _sample_bytes(everyone) + method.working_bytes(len(everyone), width)
    return mean_jaccard(cluster, codes, len(naming), weights, resamples, seed, least_rows, each)
