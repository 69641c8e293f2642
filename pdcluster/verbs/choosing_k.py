"""`elbow` and `gap`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.rowsets import BlockSet, DistanceSet, PointSet, RowSet
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.scores.choosing import clear_bends, sharpest_bend
from pdcluster.core.scores.gap import RULES, chosen_k, gap_statistic
from pdcluster.frames.libraries import lazy_source, wrap
from pdcluster.messages import counted, listed, warn
from pdcluster.methods.base import Sweep
from pdcluster.methods.choosing import method_named
from pdcluster.methods.kmeans import KMeans
from pdcluster.methods.starts import seeding
from pdcluster.prepare.options import Preparation
from pdcluster.results.carriers.carrying import carrying
from pdcluster.results.curves import ElbowCurve, ElbowTable, GapCurve, GapTable, Separation
from pdcluster.results.distances import Distances
from pdcluster.verbs.reading.inputs import Input, metric_or_default, read_for
from pdcluster.verbs.reading.signatures import returns_elbow, returns_gap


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


def _with_weight(rows: RowSet) -> RowSet:
    if rows.weights is None or rows.weights.all():
        return rows
    counting = np.flatnonzero(rows.weights)
    memory.reserve(rows.subset_bytes(len(counting)), "Copying the weighted ones of", len(rows))
    return rows.subset(counting)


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
    seed: arguments.Seed = 0,
    **options: Unpack[Preparation],
) -> Any:
    """Cluster the rows for each number of clusters, and tabulate how much each explains.

    For k-means a lazy frame is read as by `kmeans`, and all values of k share each pass over its
    rows. Other methods collect it.

    Without means, a cluster's sum of squares is the sum of its squared distances over twice its
    size. Under cosine, correlation, Spearman and haversine it is that of the rows on the unit
    sphere. A linkage takes weights as the sizes of clusters already formed at the rows.

    Parameters
    ----------
    k
        A largest value (from 1, capped at the number of distinct rows), or the values to try.
    method
        ``"kmeans"``, ``"kmedoids"``, or a linkage of `hclust`, whose one tree serves every k. By
        default k-means, and on `Distances` k-medoids.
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
        with ``best_k`` (the number of separate clusters, or None), ``bend``, ``centers(k)`` and
        ``plot()``.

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
    rows = _with_weight(data.rowset)
    if silhouette and data.rows is None:
        raise ValueError(
            f"silhouette=True compares every two rows, and this lazy frame's {len(rows):,} stay "
            "where they are. Leave it out, or collect a sample and call elbow on that."
        )
    ks = _ks_to_try(wanted, data, rows)
    keeps_codes = silhouette or chosen is not kmeans
    memory.set_aside(8 * len(rows) * len(ks) * keeps_codes)
    memory.expect(rows.sample_bytes(ks[-1]), "Telling how separate the clusters are in", len(rows))
    with data.naming_faults():
        sweep = chosen.sweep(rows, ks, seed, keep_codes=keeps_codes)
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
    bend = sharpest_bend(np.array(ks), sweep.within, sweep.total, len(rows))
    separation = _separation(_with_values(data, rows), ks, sweep, by_centers=chosen is kmeans)
    curve = ElbowCurve(np.array(ks), columns, centers, data.library, recipe, bend, separation)
    return carrying(
        data.library, ElbowTable, data.library.keyed_table("k", curve.ks, columns), curve
    )


def _with_values(data: Input, rows: RowSet) -> RowSet:
    """The rows that distances were measured on, if known: only they show what was rounded."""
    if not isinstance(rows, DistanceSet) or data.fitted is None:
        return rows
    if not isinstance(points := data.fitted.rows, PointSet):
        return rows
    return _with_weight(replace(points, weights=data.rowset.weights))


def _separation(rows: RowSet, ks: list[int], sweep: Sweep, by_centers: bool) -> Separation:
    """The clusters of k-means are known by their centres, and any others by their rows."""
    chosen, sample = rows.sample(ks[-1])
    partitions: list[Any]
    if by_centers:
        assert isinstance(rows, PointSet | BlockSet)
        partitions = [_embedded(centers, rows.metric) for centers in sweep.centers]
    else:
        partitions = [codes[chosen].astype(np.min_scalar_type(ks[-1])) for codes in sweep.codes]
    return Separation(sample, partitions, clear_bends(np.array(ks), sweep.within, sweep.total))


def _embedded(centers: Any, metric: Metric) -> Floats:
    """Where there is no way back from the sphere, the centres have never left it."""
    is_embedded = metric.definition.on_sphere and metric.definition.from_sphere is None
    return np.array(centers if is_embedded else metric.embed(centers), np.float64)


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
    reference: Literal["pca", "box"] | None = None,
    *,
    method: str = "kmeans",
    metric: str | None = None,
    p: float | None = None,
    rule: str = "auto",
    nstart: int = 10,
    algorithm: str = "auto",
    iter_max: int = 300,
    weights: Any = None,
    seed: arguments.Seed = 0,
    **options: Unpack[Preparation],
) -> Any:
    """The gap statistic: how much better the rows cluster than uniform noise does, for each k.

    It costs `b` + 1 elbows. Gower, Bray-Curtis and haversine take only the ``"box"`` reference.
    Jaccard's distance, and data of categories alone, are refused.

    ``"globalmax"`` and ``"firstmax"`` choose the highest and the first peak, and ``"globalSEmax"``
    and ``"firstSEmax"`` the first k within one error of that peak. ``"Tibs2001SEmax"`` chooses the
    first k whose gap is at least the next one's less its error. Where R gives the last k,
    ``best_k`` is None; under ``"auto"`` also for the last but one, if the last has the highest gap.

    Parameters
    ----------
    k
        A largest value (from 1, capped below the number of distinct rows), or the values to try.
    b
        The number of reference data sets.
    reference
        They are uniform in a box along the principal components (``"pca"``) or the columns
        (``"box"``). By default the former, unless the metric cannot take turned columns. Under
        Gower, each column of categories is shuffled.
    method, metric, p
        As in `elbow`.
    rule
        How ``best_k`` is read from the gaps: as by R's ``maxSE`` with ``"globalSEmax"``,
        ``"firstSEmax"``, ``"Tibs2001SEmax"``, ``"firstmax"`` or ``"globalmax"``. ``"auto"`` is the
        first of these, but gives 1 unless the highest gap is clearly above that of one cluster.
    nstart, algorithm, iter_max, weights, seed
        As in `kmeans`. The rows of a reference have the same weights. k-medoids makes one descent
        for each k whatever `nstart` is: up to 2,000 rows, that of R's ``pam``.

    Returns
    -------
    GapTable
        A frame by ``k`` of ``log_w``, ``expected_log_w``, ``gap`` and ``se``, where W is the within
        sum of squares, with ``best_k`` (None while the gap is still rising) and ``plot()``.

    Examples
    --------
    >>> pd.DataFrame({"x": [0, 1, 2, 3, 50, 51, 52, 53]}).cluster.gap(4).best_k
    2
    """
    wanted, references = _checked_ks(k), arguments.whole_number("b", b, least=2)
    rule, seed = arguments.choice("rule", rule, RULES), arguments.seed_or_entropy(seed)
    chosen = method_named(method, KMeans.checked(nstart, algorithm, iter_max))
    is_turned = _is_turned(reference, metric_or_default(metric, p))
    if options.get("missing") == "pairwise":
        raise ValueError("The gap statistic needs every value. Pass missing='drop' or 'median'.")
    data = read_for(chosen, wrap(frame).native, options, metric, p, weights=weights)
    rows = _with_weight(data.rowset)
    assert isinstance(rows, PointSet)
    _require_amounts(rows.metric)
    # With a cluster for each distinct row W is 0, and has no logarithm.
    ks = _ks_to_try(wanted, data, rows, spare=1)
    with data.naming_faults():
        log_w, expected, se = gap_statistic(
            rows,
            lambda sample, seed: chosen.within(sample, ks, seed),
            references=references,
            is_turned=is_turned,
            seed=seed,
            method_bytes=chosen.working_bytes(*rows.points.shape),
            least_rows_for_threads=chosen.least_rows_for_threads,
        )
    columns = {"log_w": log_w, "expected_log_w": expected, "gap": expected - log_w, "se": se}
    curve = GapCurve(np.array(ks), columns, chosen_k(ks, columns["gap"], se, rule))
    return carrying(data.library, GapTable, data.library.keyed_table("k", curve.ks, columns), curve)


def _is_turned(reference: object, metric: Metric) -> bool:
    """Whether the references' box lies along the principal components."""
    if reference is None:
        return metric.definition.scalable
    is_turned = arguments.choice("reference", reference, ("pca", "box")) == "pca"
    if is_turned and not metric.definition.scalable:
        raise ValueError(
            f"reference='pca' mixes the columns, which metric={metric.name!r} cannot follow. Leave "
            "it out, or pass reference='box'."
        )
    return is_turned


def _require_amounts(metric: Metric) -> None:
    if metric.name == "jaccard" or (metric.definition.mixed and "interval" not in metric.kinds):
        raise ValueError(
            f"The gap statistic compares with uniform noise, and metric={metric.name!r} sees only "
            "categories here, which have no range to fill. Use elbow(silhouette=True) or stability."
        )
