"""`hclust` and `cutree`."""

from collections.abc import Hashable, Iterable
from typing import Any

from pdcluster.arguments import is_several
from pdcluster.frames import wrap
from pdcluster.frames.features import Missing, Scale
from pdcluster.frames.selection import Names, select
from pdcluster.frames.square import refuse_distances_as_data
from pdcluster.results.methods import linkage_method
from pdcluster.results.tree import Tree, check_cut
from pdcluster.verbs.distances import (
    checked_metric,
    prepare_for,
    require_two_rows,
    title_of,
    usable_kinds,
)
from pdcluster.verbs.signatures import returns_tree


@returns_tree
def hclust(
    frame: Any,
    method: str = "complete",
    metric: str = "euclidean",
    *,
    p: float | None = None,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale = False,
    missing: Missing = "raise",
) -> Any:
    """Exact agglomerative clustering of the rows, as a `Tree`.

    Up to 2,000 rows the tree is R's even where distances tie.

    Parameters
    ----------
    method
        ``complete``, ``single``, ``average``, ``mcquitty`` (``weighted``), ``ward.D2`` (``ward``),
        R's ``ward.D``, ``centroid`` and ``median``, or ``centroid.D2`` and ``median.D2``, which
        are SciPy's centroid and median.
    metric, p
        As in `dist`.
    columns, exclude, row_names, scale, missing
        As in `kmeans`.

    Examples
    --------
    >>> tree = pdcluster.datasets.usarrests().cluster.hclust("average")
    >>> tree.order[:2].tolist()
    ['Florida', 'North Carolina']
    """
    from pdcluster.core import linkage

    method, measure, table = linkage_method(method), checked_metric(metric, p), wrap(frame)
    selection = select(table, columns, exclude, row_names, kinds=usable_kinds(measure))
    features, measure = prepare_for(measure, table, selection, scale, missing)
    require_two_rows(features, "A tree")
    if columns is None:
        refuse_distances_as_data(table, features)
    with features.rows.naming_faults():
        dendrogram = linkage.from_points(features.points, method, measure)
    return Tree(dendrogram, features.rows, method, title_of(measure), features.recipe)


def cutree(
    frame: Any,
    k: int | Iterable[int] | None = None,
    h: float | Iterable[float] | None = None,
    method: str = "complete",
    metric: str = "euclidean",
    *,
    p: float | None = None,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale = False,
    missing: Missing = "raise",
) -> Any:
    """Short for ``hclust(frame, ...).cutree(k, h)``.

    Examples
    --------
    >>> pdcluster.datasets.usarrests().cluster.cutree(5).value_counts(sort=False).tolist()
    [14, 14, 10, 2, 10]
    """
    name, values = check_cut(k, h)  # before the work, not after it
    tree = hclust(
        frame,
        method,
        metric,
        p=p,
        columns=columns,
        exclude=exclude,
        row_names=row_names,
        scale=scale,
        missing=missing,
    )
    return tree.cutree(**{name: values if is_several(k if h is None else h) else values[0]})
