"""`elbow` and `gap`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats
from pdcluster.core.rowsets import PointSet, RowSet
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.scores.gap import gap_statistic
from pdcluster.frames.libraries import lazy_source, wrap
from pdcluster.messages import counted, listed, warn
from pdcluster.methods.base import Sweep
from pdcluster.methods.choosing import method_named
from pdcluster.methods.kmeans import KMeans
from pdcluster.methods.starts import seeding
from pdcluster.prepare.measuring import EUCLIDEAN
from pdcluster.prepare.options import Preparation
from pdcluster.results.carriers.carrying import carrying
from pdcluster.results.curves import ElbowCurve, ElbowTable, GapCurve, GapTable
from pdcluster.results.distances import Distances
from pdcluster.verbs.inputs import Input, read_for
from pdcluster.verbs.signatures import returns_elbow, returns_gap


def _checked_ks(k: object) -> int | list[int]:
    """A largest k, or the given ones in ascending order."""
    if not arguments.is_several(k):
        return arguments.whole_number("k", k)
    ks = sorted({arguments.whole_number("k", value) for value in k})
    if not ks:
        raise ValueError("k is empty. Give a largest number of clusters, or several to try.")
    return ks


def _largest(k: int | list[int]) -> int:
    return k if isinstance(k, int) else k[-1]


def _ks_to_try(k: int | list[int], data: Input, rows: RowSet, spare: int = 0) -> list[int]:
    """The values of k, each of which leaves `spare` more distinct rows than clusters."""
    distinct = rows.count_distinct(_largest(k) + spare)
    ks = list(range(1, min(k, distinct - spare) + 1)) if isinstance(k, int) else k
    if not ks or ks[-1] > distinct - spare:
        raise ValueError(
            f"k={_largest(k)} is too large: there are only {counted(distinct, 'distinct row')}"
            + (", and k must stay below that." if spare else ".")
        )
    width = 0 if data.fitted is None else data.fitted.recipe.layout.width
    memory.require(
        8 * sum(ks) * (width + 3),  # each centre has its size, its sum of squares and its radius
        f"Keeping the centres for {counted(len(ks), 'value')} of k up to {ks[-1]:,}",
        "Try fewer values, such as range(1, 1000, 50).",
    )
    return ks


@returns_elbow
def elbow(
    frame: Any,
    k: int | Iterable[int] = 10,
    nstart: int = 10,
    init: str = "k-means++",
    *,
    method: str | None = None,
    metric: str | None = None,
    p: float | None = None,
    silhouette: bool = False,
    algorithm: str = "auto",
    iter_max: int = 300,
    tol: float = 0,
    weights: Any = None,
    seed: int | None = 0,
    **options: Unpack[Preparation],
) -> Any:
    """Cluster the rows for each number of clusters, and tabulate how much each explains.

    A lazy frame is read as by `kmeans`, and all values of k share each pass over its rows.

    Parameters
    ----------
    k
        A largest value (from 1, capped at the number of distinct rows), or the values to try.
    method
        ``"kmeans"``, or a linkage of `hclust`, whose one tree serves every k. By default k-means,
        and on `Distances` complete linkage.
    metric, p
        As in `dist`; by default Euclidean.
    silhouette
        Add the mean silhouette width, whose time grows with the square of the rows. It needs
        them in memory.
    nstart, init, algorithm, iter_max, tol, weights, seed
        As in `kmeans`; `init` must name a seeding.

    Returns
    -------
    ElbowTable
        A frame by ``k`` of ``tot_withinss``, ``betweenss``, ``r2`` and ``calinski_harabasz``,
        with ``best_k``, ``centers(k)`` and ``plot()``.

    Examples
    --------
    >>> pdcluster.datasets.usarrests().cluster.elbow(4, scale=True)["r2"].round(2).tolist()
    [0.0, 0.48, 0.6, 0.71]
    """
    wanted, seed = _checked_ks(k), arguments.seed_or_entropy(seed)
    kmeans = replace(KMeans.checked(nstart, algorithm, iter_max, tol), init=seeding(init))
    chosen = method_named(method, kmeans, isinstance(frame, Distances))
    silhouette = arguments.flag("silhouette", silhouette)
    if chosen is kmeans and (source := lazy_source(frame)) is not None:
        kmeans.check_lazy(source)
    data = read_for(
        chosen, frame, options, metric, p, weights=weights, k=_largest(wanted), seed=seed
    )
    rows = data.rowset
    if silhouette and data.rows is None:
        raise ValueError(
            f"silhouette=True compares every two rows, and this lazy frame's {len(rows):,} stay "
            "where they are. Leave it out, or collect a sample and call elbow on that."
        )
    if rows.weights is not None and not rows.weights.all():
        rows = rows.subset(np.flatnonzero(rows.weights))
    ks = _ks_to_try(wanted, data, rows)
    with data.naming_faults():
        sweep = chosen.sweep(rows, ks, seed, keep_codes=silhouette)
    if sweep.unconverged:
        warn(
            f"k-means for k = {listed(sweep.unconverged)} did not converge in "
            f"{counted(kmeans.iter_max, 'iteration')}. Raise iter_max."
        )
    columns = _explained(np.array(ks), sweep, len(rows))
    if silhouette:
        columns["silhouette"] = _mean_widths(rows, ks, sweep)
    centers = dict(zip(ks, sweep.centers, strict=True))
    recipe = None if data.fitted is None or isinstance(frame, Distances) else data.fitted.recipe
    curve = ElbowCurve(
        np.array(ks), columns, sweep.total, centers, data.library, recipe, rows.cloud()
    )
    return carrying(
        data.library, ElbowTable, data.library.keyed_table("k", curve.ks, columns), curve
    )


def _explained(ks: Any, sweep: Sweep, row_count: int) -> dict[str, Floats]:
    within, total = sweep.within, sweep.total
    between = np.where(ks > 1, np.maximum(total - within, 0), 0.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance_ratio = (between / (ks - 1)) / (within / (row_count - ks))
    return {
        "tot_withinss": within,
        "betweenss": between,
        "r2": between / (total or 1),
        "calinski_harabasz": variance_ratio,
    }


def _mean_widths(rows: RowSet, ks: list[int], sweep: Sweep) -> Floats:
    means = np.full(len(ks), np.nan)
    with Progress("silhouettes", len(ks), "k") as progress:
        for position, (k, codes) in enumerate(zip(ks, sweep.codes, strict=True)):
            if k > 1:
                _, widths = rows.widths(codes, k)
                means[position] = np.average(widths, weights=rows.weights)
            progress.advance()
    return means


@returns_gap
def gap(
    frame: Any,
    k: int | Iterable[int] = 10,
    b: int = 100,
    reference: Literal["pca", "box"] = "pca",
    *,
    method: str = "kmeans",
    nstart: int = 10,
    algorithm: str = "auto",
    iter_max: int = 300,
    seed: int | None = 0,
    **options: Unpack[Preparation],
) -> Any:
    """The gap statistic: how much better the rows cluster than uniform noise does, for each k.

    Parameters
    ----------
    k
        A largest value (from 1, capped below the number of distinct rows), or the values to try.
    b
        The number of reference data sets.
    reference
        They are uniform in a box along the principal components (``"pca"``) or the columns
        (``"box"``).
    method
        ``"kmeans"``, or a linkage of `hclust`.
    nstart, algorithm, iter_max, seed
        As in `kmeans`.

    Returns
    -------
    GapTable
        A frame by ``k`` of ``log_w``, ``expected_log_w``, ``gap`` and ``se``, where W is the within
        sum of squares, with ``best_k`` and ``plot()``.

    Examples
    --------
    >>> pd.DataFrame({"x": [0, 1, 2, 3, 50, 51, 52, 53]}).cluster.gap(4).best_k
    2
    """
    wanted, references = _checked_ks(k), arguments.whole_number("b", b, least=2)
    box, seed = (
        arguments.choice("reference", reference, ("pca", "box")),
        arguments.seed_or_entropy(seed),
    )
    chosen = method_named(method, KMeans.checked(nstart, algorithm, iter_max))
    if options.get("missing") == "pairwise":
        raise ValueError("The gap statistic needs every value. Pass missing='drop' or 'median'.")
    data = read_for(chosen, wrap(frame).native, options)
    assert isinstance(data.rowset, PointSet)
    points = data.rowset.metric.embed(data.rowset.points).astype(np.float64, copy=False)
    # With a cluster for each distinct row W is 0, and has no logarithm.
    ks = _ks_to_try(wanted, data, data.rowset, spare=1)
    log_w, expected, se = gap_statistic(
        points,
        lambda sample, seed: chosen.sweep(PointSet(sample, EUCLIDEAN), ks, seed).within,
        references=references,
        reference=box,
        seed=seed,
        method_bytes=chosen.working_bytes(*points.shape),
    )
    columns = {"log_w": log_w, "expected_log_w": expected, "gap": expected - log_w, "se": se}
    curve = GapCurve(np.array(ks), columns)
    return carrying(data.library, GapTable, data.library.keyed_table("k", curve.ks, columns), curve)
