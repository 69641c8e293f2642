"""`profile` and `exemplars`."""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.frames import wrap
from pdcluster.frames.base import NUMERIC, Frame, Kind
from pdcluster.frames.features import Missing, Recipe, Scale, prepare, read_selection, require_rows
from pdcluster.frames.matrix import map_slabs
from pdcluster.frames.selection import CATEGORICAL, MIXED, Names, select
from pdcluster.verbs.distances import checked_metric
from pdcluster.verbs.labelled import labelling_of, read_labelled, without_absent
from pdcluster.verbs.signatures import returns_frame

Stat = Literal["mean", "median", "min", "max", "std"]

# Each slab returns a sum for every cluster, which must stay small beside the slab itself.
_MOST_STREAMED_CLUSTERS = 1024


@returns_frame
def profile(
    frame: Any,
    labels: Any = None,
    stat: Stat = "mean",
    *,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    missing: Missing | None = None,
) -> Any:
    """Describe each cluster in the frame's own units.

    Parameters
    ----------
    labels
        As in `silhouette`. A k-means result leaves out the numeric columns that it did not use.
    stat
        ``"mean"``, ``"median"``, ``"min"``, ``"max"`` or ``"std"``, for numbers and booleans. Text
        and categories give their commonest value, and times their middle one.
    columns, exclude, row_names
        As in `kmeans`, but columns of every such kind count.
    missing
        By default missing values are skipped; otherwise as in `kmeans`, for the numeric columns.

    Returns
    -------
    A frame by cluster of ``size``, and then each column.

    Examples
    --------
    >>> college = pdcluster.datasets.college()
    >>> fit = college.cluster.kmeans(2, scale=True)
    >>> college.cluster.profile(fit, "median")[["size", "Private", "Outstate"]].shape
    (2, 3)
    """
    from pdcluster.core.statistics.groups import summarise, typical_rows

    stat_name = arguments.choice("stat", stat, ("mean", "median", "min", "max", "std"))
    table = wrap(frame)
    (codes, values, roles), model = labelling_of(table, labels)
    if model is not None and columns is None:
        columns = _fitted_and_descriptive(table, model._recipe)
    selection = select(table, columns, exclude, row_names, roles=roles, kinds=MIXED)
    require_rows(table.height)
    kinds, summable = table.kinds, (*NUMERIC, Kind.BOOLEAN)
    positions = [position for position in selection.positions if kinds[position] in summable]
    numbers = selection._replace(positions=positions, is_explicit=True)

    statistics = None if positions else np.empty((0, len(values)))
    if positions and missing is not None:
        points, rows, _ = prepare(table, numbers, False, missing, keep=codes >= 0)
        kept, values = without_absent(rows.select(codes), values)
        codes = np.full(table.height, -1)
        codes[rows.in_frame(np.arange(len(rows)))] = kept
        statistics = summarise(points.T, kept, len(values), stat_name)
    sizes = np.bincount(codes + 1)[1:]
    if statistics is None and stat_name == "mean":
        statistics = _streamed_means(table, positions, codes, sizes)
    if statistics is None:
        (points, *_), _ = read_selection(table, numbers, "F")
        statistics = summarise(points.T, codes, len(values), stat_name)

    names = [name_in_profile(table, table.names[position]) for position in selection.positions]
    if positions == selection.positions:  # in one piece, which a wide frame is glad of
        return table.keyed_matrix("cluster", values, names, statistics.T, sizes)
    by_position: dict[int, Any] = dict(zip(positions, statistics, strict=True))
    for position in set(selection.positions).difference(positions):
        is_time = kinds[position] is Kind.TIME
        typical = typical_rows(table.codes(position), codes, len(values), middle=is_time)
        by_position[position] = table.column(position, typical)
    results = dict(zip(names, map(by_position.get, selection.positions), strict=True))
    return table.keyed_table("cluster", values, {"size": sizes, **results})


def name_in_profile(frame: Frame, name: Hashable) -> Hashable:
    return frame.unused_name(str(name)) if name in ("size", "cluster") else name


def _fitted_and_descriptive(frame: Frame, fitted: Recipe) -> list[Hashable]:
    """A fit's features, and the other columns that it did not pass over for a reason."""
    used = set(frame.positions(fitted.columns, "The k-means result uses"))
    unwanted = ("excluded", "row names", "saved index", "empty")
    labels = frame.cluster_columns()
    return [
        name
        for position, (name, kind) in enumerate(zip(frame.names, frame.kinds, strict=True))
        if position in used
        or (
            kind in (Kind.BOOLEAN, Kind.TIME, *CATEGORICAL)
            and position not in labels
            and fitted.left_out.get(name) not in unwanted
        )
    ]


def _streamed_means(frame: Frame, positions: list[int], codes: Ints, sizes: Ints) -> Floats | None:
    """The means (d, count) without a copy of the frame; None where that would not serve."""
    from pdcluster.core.statistics.groups import add_by_group

    codes, count = np.require(codes, np.int64, ["C", "W"]), len(sizes)

    def add_slab(start: int, slab: Floats) -> Floats:
        totals = np.zeros((2, len(slab), count))
        slab = np.require(slab, requirements=["C", "W"])
        add_by_group(slab, codes[start : start + slab.shape[1]], totals[0], totals[1])
        return totals

    if count > _MOST_STREAMED_CLUSTERS:
        return None
    sums, gaps = np.sum(map_slabs(frame, positions, add_slab), axis=0)
    if not np.isfinite(sums).all():
        return None
    present = sizes - gaps
    return np.where(present > 0, sums / np.maximum(present, 1), np.nan)


@returns_frame
def exemplars(
    frame: Any,
    labels: Any = None,
    n: int = 3,
    *,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale | None = None,
    missing: Missing | None = None,
) -> Any:
    """The `n` rows of each cluster that lie nearest its centre.

    Parameters
    ----------
    labels, columns, exclude, row_names, scale, missing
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
    from pdcluster.core.statistics.groups import centers_of, nearest_in_each

    most, table = arguments.whole_number("n", n), wrap(frame)
    (points, rows, _), codes, values, _ = read_labelled(
        table,
        labels,
        checked_metric("euclidean", None),
        columns,
        exclude,
        row_names,
        scale,
        missing,
    )
    points -= points[0].copy()  # so that a large offset costs the means no digits
    centers = centers_of(points, codes, len(values))

    def measure(start: int, stop: int) -> Floats:
        differences = points[start:stop] - centers[codes[start:stop]]
        squares: Floats = np.einsum("ij,ij->i", differences, differences)
        return np.sqrt(squares)

    distances = np.concatenate(run_blocks(measure, len(points), 8192))
    nearest = nearest_in_each(distances, codes, len(values), most)
    added = {
        "cluster": [values[code] for code in codes[nearest]],
        table.unused_name("distance"): distances[nearest],
    }
    return table.take(rows.in_frame(nearest), added)
