"""`silhouette` and `stability`."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames import wrap
from pdcluster.frames.features import Missing, Scale
from pdcluster.frames.selection import Names, select
from pdcluster.results.methods import METHODS, linkage_method
from pdcluster.verbs.distances import checked_metric, prepare_for, require_two_rows, usable_kinds
from pdcluster.verbs.kmeans import checked_search
from pdcluster.verbs.labelled import Labelled, read_labelled
from pdcluster.verbs.signatures import returns_frame


@returns_frame
def silhouette(
    frame: Any,
    labels: Any = None,
    metric: str = "euclidean",
    *,
    p: float | None = None,
    sample: int | None = None,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale | None = None,
    missing: Missing | None = None,
    seed: int | None = 0,
) -> Any:
    """How well each row sits in its cluster, from -1 (misplaced) to 1.

    Memory is linear in the rows, and time quadratic.

    Parameters
    ----------
    labels
        A k-means result, a Series (aligned on the index), an array or a column's name; by default
        the ``cluster`` column. Rows with a null label are left out.
    metric, p
        As in `dist`.
    sample
        Use only this many rows, drawn in proportion, and more if that is needed to keep two of
        every cluster. The other rows get a null ``neighbor`` and ``width``.
    columns, exclude, row_names, scale, missing, seed
        As in `kmeans`. By default `columns`, `scale` and `missing` follow a k-means result.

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
    table = wrap(frame)
    labelled = read_labelled(
        table, labels, checked_metric(metric, p), columns, exclude, row_names, scale, missing
    )
    chosen, neighbor, width = measure_widths(labelled, sample, seed)
    rows, values = labelled.features.rows, labelled.values
    measured = replace(rows, kept=rows.in_frame(chosen))
    results = {
        "cluster": rows.label_series("cluster", labelled.codes, values),
        "neighbor": measured.label_series("neighbor", neighbor, values),
        "width": measured.series("width", width),
    }
    return table.table(results, rows.index)


def measure_widths(labelled: Labelled, sample: object, seed: object) -> tuple[Ints, Ints, Floats]:
    """The rows that were measured, the code of each one's neighbour, and its width."""
    from pdcluster.core.scores.silhouette import widths
    from pdcluster.core.statistics.groups import sample_each

    (points, rows, _), codes, values, metric = labelled
    if len(values) < 2:
        raise ValueError(
            f"A silhouette needs at least 2 clusters, but every row has the label {values[0]!r}. "
            "Cluster with k of 2 or more."
        )
    chosen, rng = np.arange(len(points)), np.random.default_rng(arguments.seed_or_entropy(seed))
    if sample is not None and (size := arguments.whole_number("sample", sample)) < len(points):
        chosen = sample_each(codes, len(values), size, rng)
        points, codes, rows = (
            points[chosen],
            codes[chosen],
            replace(rows, kept=rows.in_frame(chosen)),
        )
    with rows.naming_faults():
        return chosen, *widths(points, codes, len(values), metric)


@returns_frame
def stability(
    frame: Any,
    k: int,
    method: str = "kmeans",
    b: int = 100,
    *,
    nstart: int = 10,
    algorithm: str = "auto",
    metric: str = "euclidean",
    p: float | None = None,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale = False,
    missing: Missing = "raise",
    seed: int | None = 0,
) -> Any:
    """How well each cluster survives when the rows are resampled and clustered again.

    Parameters
    ----------
    k
        The number of clusters. They are numbered as `kmeans` or `cutree` number them.
    method
        ``"kmeans"``, or a linkage method of `hclust`.
    b
        The number of bootstrap samples.
    nstart, algorithm
        For k-means.
    metric, p
        For a linkage.
    columns, exclude, row_names, scale, missing, seed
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
    from pdcluster.core import kmeans, linkage
    from pdcluster.core.scores.stability import mean_jaccard

    k, resamples = arguments.whole_number("k", k, least=2), arguments.whole_number("b", b)
    method = arguments.choice("method", method, ("kmeans", *METHODS))
    measure, search = checked_metric(metric, p), checked_search(nstart, algorithm, 300, 0, seed)
    if method == "kmeans" and measure.name != "euclidean":
        raise ValueError(f"k-means is Euclidean. For metric={metric!r}, pass a linkage as method=.")
    table = wrap(frame)
    selection = select(table, columns, exclude, row_names, kinds=usable_kinds(measure))
    features, measure = prepare_for(measure, table, selection, scale, missing)
    require_two_rows(features, "stability")
    if k > len(features.rows):
        raise ValueError(f"k must be at most the number of rows, {len(features.rows)}; got {k}.")

    def cluster(rows: Ints, seed: int) -> Ints:
        points = features.points[rows]
        if len(rows) == 1:
            return np.zeros(1, np.int64)
        if method != "kmeans":
            return linkage.cut(
                linkage.from_points(points, linkage_method(method), measure), min(k, len(rows))
            )
        # A sample may lack the distinct rows that the whole has.
        count = k if rows is everyone else kmeans.count_distinct(points, k)
        return kmeans.fit(
            points, count, init="k-means++", weights=None, **(search | {"seed": seed})
        ).labels

    everyone = np.arange(len(features.rows))
    with features.rows.naming_faults():
        labels = cluster(everyone, search["seed"])
    jaccard = mean_jaccard(cluster, labels, k, resamples, search["seed"])
    return table.keyed_table("cluster", np.arange(1, k + 1), {"jaccard": jaccard})
