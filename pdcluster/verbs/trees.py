"""`hclust` and `cutree`."""

from collections.abc import Hashable, Iterable
from typing import Any

from pdcluster import arguments
from pdcluster.core.runtime import memory
from pdcluster.frames import lazy_source, wrap
from pdcluster.frames.base import Frame
from pdcluster.frames.features import Missing, Scale
from pdcluster.frames.reading import Reading, choose_columns
from pdcluster.frames.selection import Names, Selection, select
from pdcluster.frames.source import Source
from pdcluster.frames.square import refuse_distances_as_data
from pdcluster.frames.streamed import collected_bytes, prepare_stream
from pdcluster.results.methods import linkage_method
from pdcluster.results.tree import Tree, check_cut
from pdcluster.verbs.distances import (
    checked_metric,
    prepare_for,
    require_two_rows,
    title_of,
    usable_kinds,
)
from pdcluster.verbs.preclustering import (
    lazy_leaves,
    leaves_in_memory,
    require_compatible_metric,
    tree_on,
)
from pdcluster.verbs.signatures import returns_cut, returns_tree


@returns_tree
def hclust(
    frame: Any,
    method: str = "complete",
    metric: str = "euclidean",
    *,
    p: float | None = None,
    precluster: int | None = None,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale = False,
    missing: Missing = "raise",
    seed: int | None = 0,
) -> Any:
    """Exact agglomerative clustering of the rows, as a `Tree`.

    Up to 2,000 rows the tree is R's even where distances tie. A polars LazyFrame or a Dask
    DataFrame is collected, unless `precluster` is given.

    Parameters
    ----------
    method
        ``complete``, ``single``, ``average``, ``mcquitty`` (``weighted``), ``ward.D2`` (``ward``),
        R's ``ward.D``, ``centroid`` and ``median``, or ``centroid.D2`` and ``median.D2``, which
        are SciPy's centroid and median.
    metric, p
        As in `dist`.
    precluster
        Make the tree approximate: reduce the rows to this many k-means centres, and join those,
        weighted by their sizes. Its cut still labels every row, lazily if the frame is lazy.
    columns, exclude, row_names, scale, missing, seed
        As in `kmeans`. Only `precluster` uses the seed.

    Examples
    --------
    >>> tree = pdcluster.datasets.usarrests().cluster.hclust("average")
    >>> tree.order[:2].tolist()
    ['Florida', 'North Carolina']
    """
    from pdcluster.core import linkage

    method, measure = linkage_method(method), checked_metric(metric, p)
    seed, kinds = arguments.seed_or_entropy(seed), usable_kinds(measure)
    if precluster is not None:
        precluster = arguments.whole_number("precluster", precluster, least=2)
        require_compatible_metric(measure)
    if (source := lazy_source(frame)) is None:
        table = wrap(frame)
        selection = select(table, columns, exclude, row_names, kinds=kinds)
    else:
        reading = choose_columns(source, columns, exclude, row_names, kinds=kinds)
        if precluster is not None:
            stream = prepare_stream(reading, scale, missing, precluster, seed)
            leaves = lazy_leaves(source, stream, precluster, seed)
            return tree_on(leaves, source.adapter, method, measure)
        table, selection = _collected(source, reading)
    features, measure = prepare_for(measure, table, selection, scale, missing)
    require_two_rows(features, "A tree")
    if columns is None:
        refuse_distances_as_data(table, features)
    if precluster is not None:
        return tree_on(leaves_in_memory(features, precluster, seed), type(table), method, measure)
    with features.rows.naming_faults():
        dendrogram = linkage.from_points(features.points, method, measure)
    return Tree(dendrogram, features.rows, method, title_of(measure), features.recipe)


def _collected(source: Source, reading: Reading) -> tuple[Frame, Selection]:
    memory.require(
        collected_bytes(reading),
        f"Collecting the lazy frame's {reading.source.height:,} rows for an exact tree",
        "Pass precluster=2000 for an approximate tree on that many k-means centres.",
    )
    if reading.source.height > len(source.empty.names):
        return reading.source.collect(), reading.selection
    # So few rows may be a matrix of distances, which is known by the columns left out.
    whole = source.collect()
    return whole, reading.selection_in(whole)


@returns_cut
def cutree(
    frame: Any,
    k: int | Iterable[int] | None = None,
    h: float | Iterable[float] | None = None,
    method: str = "complete",
    metric: str = "euclidean",
    *,
    p: float | None = None,
    precluster: int | None = None,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale = False,
    missing: Missing = "raise",
    seed: int | None = 0,
) -> Any:
    """Short for ``hclust(frame, ...).cutree(k, h)``.

    With `precluster`, a lazy frame gives lazy labels.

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
        precluster=precluster,
        columns=columns,
        exclude=exclude,
        row_names=row_names,
        scale=scale,
        missing=missing,
        seed=seed,
    )
    return tree.cutree(
        **{name: values if arguments.is_several(k if h is None else h) else values[0]}
    )
