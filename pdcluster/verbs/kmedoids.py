"""`kmedoids`."""

from dataclasses import replace
from typing import Any, Unpack

from pdcluster import arguments
from pdcluster.core.arrays import Ints
from pdcluster.frames.libraries import lazy_source, wrap
from pdcluster.methods.kmedoids import KMedoids
from pdcluster.prepare.options import Preparation
from pdcluster.results.carriers.carrying import labels_for
from pdcluster.results.distances import Distances
from pdcluster.results.fit import build_model
from pdcluster.results.models.medoids import MedoidRows
from pdcluster.results.models.partition import Numbering, Partition, checked_numbering
from pdcluster.verbs.reading.grouped import Grouped
from pdcluster.verbs.reading.inputs import Input, read_for
from pdcluster.verbs.reading.signatures import returns_medoids


@returns_medoids
def kmedoids(
    frame: Any,
    k: int,
    metric: str | None = None,
    *,
    p: float | None = None,
    nstart: int = 10,
    weights: Any = None,
    numbering: Numbering = "appearance",
    seed: arguments.Seed = 0,
    **options: Unpack[Preparation],
) -> Any:
    """Choose `k` rows of a frame or of `Distances` with the least total distance from all rows.

    These medoids stand for their clusters where a mean cannot: under any metric, with categories
    and with gaps. No swap of a medoid for another row lowers the total, as after R's ``pam``, and
    up to 2,000 distinct rows one start is that algorithm. The same rows in any order give the same
    partition. Time grows with the square of the rows, and memory only with the rows; but
    `Distances` are copied to a square matrix if there is room. A polars LazyFrame or a Dask
    DataFrame is collected.

    The model saves without ``with_rows=True``, because the medoids' features are its centres. A
    file or a pickle thus holds the features of these `k` rows, but none of their other columns.

    Parameters
    ----------
    k
        The number of clusters. None is ever empty.
    metric, p
        As in `dist`; by default Euclidean. ``"gower"`` takes mixed columns with gaps. Every two
        rows must have a distance. As in R, a row with many gaps is near to many others, and so is
        a likely medoid; to prevent that, give it weight 0.
    nstart
        The number of random starts, whose best medoids are combined.
    weights
        A column's name, a Series or an array, by which each row's distance is multiplied. A row
        of weight 0 is labelled, but is never a medoid.
    numbering, seed
        As in `kmeans`.

    Returns
    -------
    KMedoidsResult
        The labels, as a Series named ``cluster`` that also carries the fit, with ``medoids`` and
        ``total_distance``. From a lazy frame, only the `KMedoidsModel`.

    Examples
    --------
    >>> fit = pdcluster.datasets.usarrests().cluster.kmedoids(4, scale=True)
    >>> fit.medoids.index.tolist(), round(fit.total_distance, 2)
    (['Alabama', 'Michigan', 'Oklahoma', 'New Hampshire'], 51.36)
    """
    k, seed = arguments.whole_number("k", k), arguments.seed_or_entropy(seed)
    method = KMedoids(arguments.whole_number("nstart", nstart))
    ordering = checked_numbering(numbering)

    def fit(data: Input) -> tuple[Partition, Ints]:
        measured = None if data.fitted is None else data.fitted.rows
        with data.naming_faults():
            return method.fit_with_medoids(data.rowset, k, seed, measured)

    if isinstance(frame, Grouped):
        groups = frame.read_for(method, options, metric, p, weights=weights)
        return frame.labels(method, lambda group: fit(group)[0], groups, ordering)
    data = read_for(method, frame, options, metric, p, weights=weights, k=k, seed=seed)
    partition, medoids = fit(data)
    partition = partition.numbered(ordering, data.rowset)
    rows = data.held_rows
    positions = rows.in_frame(medoids)
    if isinstance(frame, Distances):
        chosen = MedoidRows(positions, all_rows=replace(rows, kept=None))
    elif lazy_source(frame) is None:
        chosen = MedoidRows(positions, table=wrap(frame).take(positions, {}))
    else:
        return build_model(data.library, data.fitted, partition)
    return labels_for(rows, data.fitted, partition, medoids=chosen)
