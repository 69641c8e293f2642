"""`exemplars`."""

from typing import Any, Unpack

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.rowsets import RowSet
from pdcluster.core.runtime import memory
from pdcluster.frames.libraries import wrap
from pdcluster.prepare.options import Preparation
from pdcluster.results.distances import Distances
from pdcluster.verbs.reading.labelled import read_labelled
from pdcluster.verbs.reading.signatures import returns_frame


@returns_frame
def exemplars(
    frame: Any,
    labels: Any = None,
    n: int = 3,
    *,
    metric: str | None = None,
    p: float | None = None,
    weights: Any = None,
    **options: Unpack[Preparation],
) -> Any:
    """The `n` rows of each cluster that lie nearest its centre.

    Where a mean is unlike any row (Gower's, Jaccard's and Bray-Curtis' distances, skipped gaps,
    or `Distances`), they are those with the least mean distance to the cluster's rows. That takes
    time in the square of a cluster's size. Under labels from `kmedoids`, they are the medoid and
    the rows nearest to it.

    Parameters
    ----------
    labels, metric, p, weights
        As in `silhouette`.

    Returns
    -------
    Those rows of the frame, by cluster and then by ``distance`` (in scaled units), with that and
    ``cluster`` as columns. If the frame has a ``distance`` of its own, ours is ``distance_``.

    Examples
    --------
    >>> arrests = pdcluster.datasets.usarrests()
    >>> arrests.cluster.exemplars(arrests.cluster.cutree(3), n=1).index.tolist()
    ['New Mexico', 'Missouri', 'Maine']
    """
    most = arguments.whole_number("n", n)
    table: Any = frame if isinstance(frame, Distances) else wrap(frame)
    labelled = read_labelled(table, labels, options, metric, p, weights)
    rows, rowset, (codes, naming), prepared = labelled[:4]
    nearest, distances = most_typical(rowset, codes, len(naming), labelled.medoids, most)
    clusters = naming.values(rows.library, codes[nearest])
    if prepared is None:
        columns = {"cluster": clusters, "distance": distances}
        return rows.library.keyed_table(rows.title, rows.native_labels(nearest), columns)
    added = {"cluster": clusters, table.unused_name("distance"): distances}
    return table.take(rows.in_frame(nearest), added)


def most_typical(
    rowset: RowSet, codes: Ints, count: int, medoids: Ints | None, most: int
) -> tuple[Ints, Floats]:
    """Up to `most` rows of each cluster, in order, and their distances."""
    from pdcluster.core.statistics.groups import nearest_in_each

    memory.expect(16 * len(codes), "Ranking", len(codes))  # their distances, joined from blocks
    if medoids is None:
        distances = ranks = rowset.remoteness(codes, count)
    else:
        distances = rowset.distances_to_rows(medoids, codes)
        ranks = distances.copy()
        ranks[medoids] = -1  # ahead of any row at distance 0
    nearest = nearest_in_each(ranks, codes, count, most)
    return nearest, distances[nearest]
