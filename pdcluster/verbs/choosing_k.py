"""`elbow` and `gap`."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.scores.choosing import Cloud, describe_cloud
from pdcluster.frames import lazy_source, library_named, wrap
from pdcluster.frames.features import Missing, Recipe, Scale, prepare
from pdcluster.frames.selection import Names, select
from pdcluster.frames.streamed import Stream
from pdcluster.messages import counted, listed
from pdcluster.results import carrying
from pdcluster.results.curves import ElbowCurve, ElbowTable, GapCurve, GapTable
from pdcluster.verbs.kmeans import checked_search, prepare_rows, warn_unconverged
from pdcluster.verbs.signatures import returns_elbow, returns_gap
from pdcluster.verbs.starts import seeding

if TYPE_CHECKING:
    from pdcluster.core.kmeans import Clustering


def checked_ks(k: object) -> int | list[int]:
    """A largest k, or the given ones in ascending order."""
    if not arguments.is_several(k):
        return arguments.whole_number("k", k)
    ks = sorted({arguments.whole_number("k", value) for value in k})
    if not ks:
        raise ValueError("k is empty. Give a largest number of clusters, or several to try.")
    return ks


def ks_to_try(k: int | list[int], points: Floats, spare: int = 0) -> list[int]:
    """The values of k, each of which leaves `spare` more distinct rows than clusters."""
    from pdcluster.core.kmeans import count_distinct

    largest = k if isinstance(k, int) else k[-1]
    distinct = count_distinct(points, min(largest + spare, len(points)))
    ks = list(range(1, min(k, distinct - spare) + 1)) if isinstance(k, int) else k
    if not ks or ks[-1] > distinct - spare:
        raise ValueError(
            f"k={largest} is too large: there are only {counted(distinct, 'distinct row')}"
            + (", and k must stay below that." if spare else ".")
        )
    memory.require(
        8 * sum(ks) * (points.shape[1] + 3),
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
    silhouette: bool = False,
    algorithm: str = "auto",
    iter_max: int = 300,
    tol: float = 0,
    weights: Any = None,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale = False,
    missing: Missing = "raise",
    seed: int | None = 0,
) -> Any:
    """Fit k-means for each number of clusters, and tabulate how much each explains.

    A lazy frame is read as by `kmeans`, and all values of k share each pass over its rows.

    Parameters
    ----------
    k
        A largest value (from 1, capped at the number of distinct rows), or the values to try.
    silhouette
        Add the mean silhouette width, whose time grows with the square of the rows. It needs
        them in memory.
    nstart, init, algorithm, iter_max, tol, weights
        As in `kmeans`; `init` must name a seeding.
    columns, exclude, row_names, scale, missing, seed
        As in `kmeans`.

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
    from pdcluster.core.kmeans import sweep

    wanted, init = checked_ks(k), seeding(init)
    search = checked_search(nstart, algorithm, iter_max, tol, seed)
    silhouette, source = arguments.flag("silhouette", silhouette), lazy_source(frame)
    largest, extra = wanted if isinstance(wanted, int) else wanted[-1], {}
    data = prepare_rows(
        frame, source, largest, search, weights, columns, exclude, row_names, scale, missing
    )
    if isinstance(data, Stream):
        from pdcluster.core.kmeans.streamed.fitting import sweep_blocks
        from pdcluster.core.kmeans.streamed.passes import sample_for

        if silhouette:
            raise ValueError(
                f"silhouette=True compares every two rows, and this lazy frame's {data.height:,} "
                "stay where they are. Leave it out, or collect a sample and call elbow on that."
            )
        sample = sample_for(data.fitted, largest)
        points, row_weights = sample.points, sample.weights
        fits = sweep_blocks(data.fitted, sample, ks_to_try(wanted, points), init=init, **search)
    else:
        points, row_weights, ks = data.points, data.weights, ks_to_try(wanted, data.points)
        fits = sweep(points, ks, init=init, weights=row_weights, keep_labels=silhouette, **search)
        if silhouette:
            extra["silhouette"] = _mean_widths(points, row_weights, fits)
    cloud = describe_cloud(points, row_weights)
    return elbow_table(fits, data.library, data.recipe, cloud, search["iter_max"], extra)


def _mean_widths(points: Floats, weights: Floats | None, fits: Sequence["Clustering"]) -> Floats:
    from pdcluster.core.distances.metrics import Metric
    from pdcluster.core.scores.silhouette import widths

    means = np.full(len(fits), np.nan)
    with Progress("silhouettes", len(fits), "k") as progress:
        for position, fit in enumerate(fits):
            if len(fit.centers) > 1:
                _, width = widths(points, fit.labels, len(fit.centers), Metric("euclidean"))
                means[position] = np.average(width, weights=weights)
            progress.advance()
    return means


def elbow_table(
    fits: Sequence["Clustering"],
    library: str,
    recipe: Recipe,
    cloud: Cloud,
    iter_max: int,
    extra: dict[str, Floats],
) -> Any:
    if unconverged := [len(fit.centers) for fit in fits if not fit.converged]:
        warn_unconverged(f"k-means for k = {listed(unconverged)}", iter_max)
    ks = np.array([len(fit.centers) for fit in fits])
    within = np.array([fit.withinss.sum() for fit in fits])
    total, rows = float(fits[0].totss), int(fits[0].sizes.sum())
    between = np.where(ks > 1, np.maximum(total - within, 0), 0.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance_ratio = (between / (ks - 1)) / (within / (rows - ks))
    columns = {
        "tot_withinss": within,
        "betweenss": between,
        "r2": between / (total or 1),
        "calinski_harabasz": variance_ratio,
        **extra,
    }
    centers = {len(fit.centers): fit.centers for fit in fits}
    curve = ElbowCurve(ks, columns, total, centers, library, recipe, cloud)
    adapter = library_named(library)
    return carrying(adapter, ElbowTable, adapter.keyed_table("k", ks, columns), curve)


@returns_gap
def gap(
    frame: Any,
    k: int | Iterable[int] = 10,
    b: int = 100,
    reference: Literal["pca", "box"] = "pca",
    *,
    nstart: int = 10,
    algorithm: str = "auto",
    iter_max: int = 300,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale = False,
    missing: Missing = "raise",
    seed: int | None = 0,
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
    nstart, algorithm, iter_max, columns, exclude, row_names, scale, missing, seed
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
    from pdcluster.core.scores.gap import gap_statistic

    wanted, references = checked_ks(k), arguments.whole_number("b", b, least=2)
    box = arguments.choice("reference", reference, ("pca", "box"))
    search, table = checked_search(nstart, algorithm, iter_max, 0, seed), wrap(frame)
    points, _, _ = prepare(table, select(table, columns, exclude, row_names), scale, missing)
    # With a cluster for each distinct row W is 0, and has no logarithm.
    ks = ks_to_try(wanted, points, spare=1)
    log_w, expected, se = gap_statistic(
        points,
        ks,
        references=references,
        reference=box,
        nstart=search["nstart"],
        algorithm=search["algorithm"],
        iter_max=search["iter_max"],
        seed=search["seed"],
    )
    curve = GapCurve(
        np.array(ks),
        {"log_w": log_w, "expected_log_w": expected, "gap": expected - log_w, "se": se},
    )
    return carrying(type(table), GapTable, table.keyed_table("k", curve.ks, curve.columns), curve)
