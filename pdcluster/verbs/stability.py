"""`stability`."""

from typing import Any, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Ints
from pdcluster.core.scores.stability import mean_jaccard
from pdcluster.methods.choosing import method_named
from pdcluster.methods.kmeans import KMeans
from pdcluster.prepare.options import Preparation
from pdcluster.results.distances import Distances
from pdcluster.results.partition import Numbering, checked_numbering
from pdcluster.verbs.inputs import read_for
from pdcluster.verbs.signatures import returns_frame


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
        ``"kmeans"``, ``"kmedoids"``, or a linkage of `hclust`. By default k-means, and on
        `Distances` k-medoids.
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
