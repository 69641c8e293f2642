"""`silhouette` and `stability`."""

from typing import Any, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.scores.stability import mean_jaccard
from pdcluster.methods.choosing import method_named
from pdcluster.methods.kmeans import KMeans
from pdcluster.prepare.options import Preparation
from pdcluster.results.distances import Distances
from pdcluster.results.partition import Numbering, checked_numbering
from pdcluster.verbs.inputs import read_for
from pdcluster.verbs.labelled import Labelled, read_labelled
from pdcluster.verbs.signatures import returns_frame


@returns_frame
def silhouette(
    frame: Any,
    labels: Any = None,
    metric: str | None = None,
    *,
    p: float | None = None,
    sample: int | None = None,
    weights: Any = None,
    seed: int | None = 0,
    **options: Unpack[Preparation],
) -> Any:
    """How well each row of a frame or of `Distances` sits in its cluster, from -1 to 1.

    Labels that carry a fit bring their own columns, preparation, metric and weights, unless the
    call names others. Memory is linear in the rows, and time quadratic.

    Parameters
    ----------
    labels
        The result of `kmeans` or `cutree`, a Series (aligned on the index), an array or a column's
        name; by default the ``cluster`` column. Rows with a null label are left out.
    metric, p
        As in `dist`; by default the fit's, or else Euclidean.
    sample
        Use only this many rows, drawn in proportion, and more if that is needed to keep two of
        every cluster. The other rows get a null ``neighbor`` and ``width``.
    weights
        As in `kmeans`, for the mean distances. ``False`` ignores those of the fit.
    seed
        For the sample.

    Returns
    -------
    A frame by row of ``cluster``, ``neighbor`` (the next best cluster) and ``width``.

    Examples
    --------
    >>> pd.DataFrame({"x": [0, 1, 10, 11]}).cluster.silhouette([1, 1, 2, 2]).round(2)
       cluster  neighbor  width
    0        1         2   0.90
    1        1         2   0.89
    2        2         1   0.89
    3        2         1   0.90
    """
    labelled = read_labelled(frame, labels, options, metric, p, weights)
    chosen, neighbors, widths = measure_widths(labelled, sample, seed)
    rows, (codes, naming) = labelled.rows, labelled.labelling
    measured = rows if len(chosen) == len(rows) else rows.subset(chosen)
    results = {
        "cluster": rows.label_series("cluster", codes, naming),
        "neighbor": measured.label_series("neighbor", neighbors, naming),
        "width": measured.series("width", widths),
    }
    return rows.library.table(results, rows.index)


def measure_widths(labelled: Labelled, sample: object, seed: object) -> tuple[Ints, Ints, Floats]:
    """The rows that were measured, the code of each one's neighbour, and its width."""
    from pdcluster.core.statistics.groups import sample_each

    rows, rowset, (codes, naming) = labelled.rows, labelled.rowset, labelled.labelling
    if len(naming) < 2:
        raise ValueError(
            "A silhouette needs at least 2 clusters, but every row has the label "
            f"{naming.labels[0]!r}. Cluster with k of 2 or more."
        )
    chosen, seed = np.arange(len(rows)), arguments.seed_or_entropy(seed)
    if sample is not None and (size := arguments.whole_number("sample", sample)) < len(rows):
        chosen = sample_each(codes, len(naming), size, np.random.default_rng(seed))
        rows, rowset, codes = rows.subset(chosen), rowset.subset(chosen), codes[chosen]
    with rows.naming_faults():
        return chosen, *rowset.widths(codes, len(naming))


@returns_frame
def stability(
    frame: Any,
    k: int,
    method: str | None = None,
    b: int = 100,
    *,
    nstart: int = 10,
    algorithm: str = "auto",
    metric: str | None = None,
    p: float | None = None,
    numbering: Numbering = "appearance",
    seed: int | None = 0,
    **options: Unpack[Preparation],
) -> Any:
    """How well each cluster survives when the rows are resampled and clustered again.

    Parameters
    ----------
    k
        The number of clusters. They are numbered as `kmeans` or `cutree` number them.
    method
        ``"kmeans"``, or a linkage of `hclust`. By default k-means, and on `Distances` complete
        linkage.
    b
        The number of bootstrap samples.
    metric, p
        As in `dist`; by default Euclidean.
    nstart, algorithm, numbering, seed
        As in `kmeans`.

    Returns
    -------
    A frame by cluster of ``jaccard``: the mean similarity to the most similar cluster of a sample.
    Below 0.5 a cluster has dissolved; above 0.75 it is stable.

    Examples
    --------
    >>> arrests = pdcluster.datasets.usarrests()
    >>> (arrests.cluster.stability(2, scale=True)["jaccard"] > 0.9).tolist()
    [True, True]
    """
    k, resamples = arguments.whole_number("k", k, least=2), arguments.whole_number("b", b)
    chosen = method_named(method, KMeans.checked(nstart, algorithm), isinstance(frame, Distances))
    ordering, seed = checked_numbering(numbering), arguments.seed_or_entropy(seed)
    data = read_for(chosen, frame, options, metric, p)
    data.require_two_rows("stability")
    everyone = data.rowset
    if k > len(everyone):
        raise ValueError(f"k must be at most the number of rows, {len(everyone)}; got {k}.")

    def cluster(rows: Ints, seed: int) -> Ints:
        if len(rows) == 1:
            return np.zeros(1, np.int64)
        sample = everyone.subset(rows)
        return chosen.fit(sample, chosen.most_clusters(sample, k), seed).codes

    with data.naming_faults():
        codes, _ = chosen.fit(everyone, k, seed).numbered(ordering, everyone)
    jaccard = mean_jaccard(cluster, codes, k, resamples, seed)
    return data.library.keyed_table("cluster", np.arange(1, k + 1), {"jaccard": jaccard})
