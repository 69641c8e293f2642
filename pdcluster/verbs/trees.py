"""`hclust` and `cutree`."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Unpack

from pdcluster import arguments
from pdcluster.frames.libraries import lazy_source, wrap
from pdcluster.methods.hclust import Linkage, check_preclustering, preclustered_tree
from pdcluster.prepare.fitting import Prepared, prepare
from pdcluster.prepare.matrix import Matrix
from pdcluster.prepare.options import Options, Preparation, missing_policy
from pdcluster.prepare.origins import EagerOrigin, LazyOrigin
from pdcluster.results.distances import Distances
from pdcluster.results.models.facts import CutFacts
from pdcluster.results.models.partition import Numbering, Partition, checked_numbering, cut_of
from pdcluster.results.trees.cuts import Cut, check_cuts, expect_cuts
from pdcluster.results.trees.linkages import linkage_method
from pdcluster.results.trees.tree import Tree
from pdcluster.verbs.reading.grouped import Grouped
from pdcluster.verbs.reading.inputs import Input, metric_or_default, read_for
from pdcluster.verbs.reading.signatures import returns_cut, returns_tree

_PRECLUSTER = "Or pass precluster=2000 for an approximate tree on that many k-means centres."


@returns_tree
def hclust(
    frame: Any,
    method: str = "complete",
    metric: str | None = None,
    *,
    p: float | None = None,
    precluster: int | None = None,
    seed: arguments.Seed = 0,
    **options: Unpack[Preparation],
) -> Any:
    """Exact agglomerative clustering of the rows of a frame or of `Distances`, as a `Tree`.

    Up to 2,000 rows the tree is R's even where distances tie. A polars LazyFrame or a Dask
    DataFrame is collected, unless `precluster` is given.

    Parameters
    ----------
    method
        ``complete``, ``single``, ``average``, ``mcquitty`` (``weighted``), ``ward.D2`` (``ward``),
        R's ``ward.D``, ``centroid`` and ``median``, or ``centroid.D2`` and ``median.D2``, which
        are SciPy's centroid and median.
    metric, p
        As in `dist`; by default Euclidean.
    precluster
        Make the tree approximate: reduce the rows to this many k-means centres, and join those,
        weighted by their sizes. Its cut still labels every row, lazily if the frame is lazy.
        Eager and lazy frames give the same tree, to rounding. If there are no more distinct rows
        than this, they are the leaves.
    seed
        As in `kmeans`. Only `precluster` uses it.

    Examples
    --------
    >>> tree = pdcluster.datasets.usarrests().cluster.hclust("average")
    >>> tree.order[:2].tolist()
    ['Florida', 'North Carolina']
    """
    return _tree(frame, method, metric, p, precluster, seed, options)


def _tree(
    frame: Any,
    method: str,
    metric: object,
    p: object,
    precluster: int | None,
    seed: arguments.Seed,
    options: Options,
    cut_count: int = 0,
) -> Tree[Any, Any]:
    """It is refused if there would be no room for that many cuts of it."""
    linkage, seed = linkage_method(method), arguments.seed_or_entropy(seed)
    if precluster is not None:
        most = arguments.whole_number("precluster", precluster, least=2)
        prepared = _read_for_preclusters(frame, metric, p, most, seed, options)
        lazy_frame = None if lazy_source(frame) is None else frame
        if lazy_frame is None:
            expect_cuts(cut_count, prepared.matrix.height, prepared.matrix.library.library)
        return preclustered_tree(prepared, linkage, most, seed, lazy_frame)
    data = read_for(Linkage(linkage), frame, options, metric, p, k=1, advice=_PRECLUSTER)
    expect_cuts(cut_count, data.held_rows.height, data.library.library)
    title = frame.metric if isinstance(frame, Distances) else metric_or_default(metric, p).title
    return exact_tree(data, linkage, title)


def exact_tree(data: Input, linkage: str, metric_title: str) -> Tree[Any, Any]:
    data.require_two_rows("A tree")
    with data.held_rows.naming_faults():
        dendrogram = data.rowset.tree(linkage)
    return Tree(dendrogram, data.held_rows, linkage, metric_title, data.fitted)


def _read_for_preclusters(
    frame: Any, metric: object, p: object, most: int, seed: int, options: Options
) -> Prepared[Matrix]:
    measure, source = metric_or_default(metric, p), lazy_source(frame)
    check_preclustering(measure, missing_policy(options.get("missing")))
    if source is None:
        return prepare(EagerOrigin(wrap(frame)), options, measure)
    return prepare(LazyOrigin(source, options, "never", k=most, seed=seed), options, measure)


@returns_cut
def cutree(
    frame: Any,
    k: int | Iterable[int] | None = None,
    h: float | Iterable[float] | None = None,
    method: str = "complete",
    metric: str | None = None,
    *,
    p: float | None = None,
    precluster: int | None = None,
    min_size: int = 1,
    numbering: Numbering = "appearance",
    seed: arguments.Seed = 0,
    **options: Unpack[Preparation],
) -> Any:
    """Short for ``hclust(frame, ...).cutree(k, h)``.

    With `precluster`, a lazy frame gives lazy labels.

    Parameters
    ----------
    k, h, min_size, numbering
        As in `Tree.cutree`.
    method, metric, p, precluster, seed
        As in `hclust`.

    Examples
    --------
    >>> pdcluster.datasets.usarrests().cluster.cutree(5).sizes.tolist()
    [14, 14, 10, 2, 10]
    """
    # Before the work, not after it.
    cuts, ordering = check_cuts(k, h, min_size), checked_numbering(numbering)
    if isinstance(frame, Grouped):
        linkage = Linkage(linkage_method(method))
        fit = partial(_cut_group, linkage.name, cuts["cluster"])
        return frame.labels(linkage, fit, frame.read_for(linkage, options, metric, p), ordering)
    tree = _tree(frame, method, metric, p, precluster, seed, options, len(cuts))
    return tree._labels(cuts, ordering)


def _cut_group(linkage: str, cut: Cut, group: Input) -> Partition:
    codes = cut.codes(exact_tree(group, linkage, "")._dendrogram, linkage)
    return cut_of(codes, CutFacts(linkage), None)
