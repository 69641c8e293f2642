"""`hdbscan`."""

from typing import Any, Unpack

from pdcluster.core.rowsets import RowSet
from pdcluster.frames.libraries import lazy_source
from pdcluster.methods.hdbscan import Hdbscan
from pdcluster.prepare.options import Preparation
from pdcluster.results.carriers.carrying import labels_for
from pdcluster.results.fit import build_model
from pdcluster.results.models.partition import Numbering, Partition, checked_numbering
from pdcluster.verbs.reading.grouped import Grouped
from pdcluster.verbs.reading.inputs import Input, read_for
from pdcluster.verbs.reading.signatures import returns_labels


@returns_labels
def hdbscan(
    frame: Any,
    min_size: int = 5,
    *,
    min_samples: int | None = None,
    metric: str | None = None,
    p: float | None = None,
    numbering: Numbering = "appearance",
    **options: Unpack[Preparation],
) -> Any:
    """Find dense clusters of any shape in a frame or in `Distances`. Noise gets a null label.

    The number of clusters follows from the data. It is never one: rows that do not fall into two
    dense groups are all noise. The labels are those of scikit-learn's ``HDBSCAN`` but for ties
    in mutual reachability, and do not depend on the order of the rows. Memory is linear. A
    polars LazyFrame or a Dask DataFrame is collected.

    Parameters
    ----------
    min_size
        The fewest rows that make a cluster; scikit-learn's ``min_cluster_size``.
    min_samples
        A row's density is judged by the distance to so many rows, itself and its copies included.
        More of them smooth the density and make more noise. By default `min_size`.
    metric, p
        As in `dist`; by default Euclidean.
    numbering
        As in `kmeans`.

    Returns
    -------
    Labels
        A Series named ``cluster`` that also carries the fit. Its ``predict`` gives a new row the
        label of the nearest fitted one, but null if their distance, or that from the new row to
        its `min_samples` nearest, exceeds the cluster's ``separation`` in the summary. From a
        lazy frame, only the `Model`.

    Examples
    --------
    >>> frame = pd.DataFrame({"x": [0, 1, 2, 10, 11, 12, 40]})
    >>> fit = frame.cluster.hdbscan(3)
    >>> fit.tolist()
    [1, 1, 1, 2, 2, 2, <NA>]
    >>> fit.predict(pd.DataFrame({"x": [3, 25]})).tolist()
    [1, <NA>]
    """
    method, ordering = Hdbscan.checked(min_size, min_samples), checked_numbering(numbering)

    def fit(data: Input, values: RowSet | None = None) -> Partition:
        if min_samples is not None and method.min_samples > len(data.rowset):
            raise ValueError(
                f"min_samples must be at most the number of rows, {len(data.rowset):,}; got "
                f"{method.min_samples:,}."
            )
        with data.naming_faults():
            return method.partition(data.rowset, values)

    if isinstance(frame, Grouped):
        groups = frame.read_for(method, options, metric, p)
        return frame.labels(method, fit, groups, ordering, threads_for_small=1)  # mostly Python
    data = read_for(method, frame, options, metric, p, k=1)
    values = None if data.fitted is None else data.fitted.rows  # `dist` remembers them too
    partition = fit(data, values).numbered(ordering, values)
    if lazy_source(frame) is not None:
        return build_model(data.library, data.fitted, partition)
    return labels_for(data.held_rows, data.fitted, partition)
