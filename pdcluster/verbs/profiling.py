"""`profile`."""

from collections.abc import Hashable
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.base import ARITHMETIC, TIMES, Frame
from pdcluster.frames.libraries import wrap
from pdcluster.frames.per_row import Labelling, Roles, checked_weights
from pdcluster.frames.rows import Rows
from pdcluster.prepare.columns.selection import described_columns
from pdcluster.prepare.fitting import prepare_held, require_rows
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.measuring import EUCLIDEAN
from pdcluster.prepare.options import ColumnChoice, Missing, Options
from pdcluster.prepare.origins import EagerOrigin
from pdcluster.prepare.slabs import map_slabs
from pdcluster.verbs.reading.labelled import given_labels, given_weights
from pdcluster.verbs.reading.signatures import returns_frame

Stat = Literal["mean", "median", "min", "max", "std"]

# Each slab returns a sum for every cluster, which must stay small beside the slab itself.
_MOST_CLUSTERS_SUMMED_BY_SLAB = 1024


class Profile(NamedTuple):
    labelling: Labelling  # of every row of the frame
    weights: Floats | None  # likewise
    sizes: Ints
    positions: list[int]  # of the columns that are described
    numeric: list[int]  # those of them that hold numbers
    statistics: Floats  # (numeric, clusters)
    typical_rows: dict[int, Ints]  # for each other column, a row of each cluster or -1


@returns_frame
def profile(
    frame: Any,
    labels: Any = None,
    stat: Stat = "mean",
    *,
    weights: Any = None,
    missing: Missing | None = None,
    **options: Unpack[ColumnChoice],
) -> Any:
    """Describe each cluster in the frame's own units, by columns of every kind but vectors.

    Parameters
    ----------
    labels, weights
        As in `silhouette`. Labels that carry a fit leave out the numbers that it did not use.
    stat
        ``"mean"``, ``"median"``, ``"min"``, ``"max"`` or ``"std"``, for numbers and booleans. Text
        and categories give their commonest value, and times their middle one.
    missing
        By default missing values are skipped; otherwise as in `kmeans`, for the numeric columns.

    Returns
    -------
    A frame by cluster of ``size``, which counts rows, and then each column.

    Examples
    --------
    >>> college = pdcluster.datasets.college()
    >>> fit = college.cluster.kmeans(2, scale=True)
    >>> college.cluster.profile(fit, "median")[["size", "Private", "Outstate"]].shape
    (2, 3)
    """
    stat_name = arguments.choice("stat", stat, ("mean", "median", "min", "max", "std"))
    table = wrap(frame)
    found = describe_clusters(table, labels, stat_name, weights, missing, options)
    keys = found.labelling.naming.keys(type(table))
    names = [table.names[position] for position in found.positions]
    if "size" in table or "cluster" in table:
        names = [_name_in_profile(table, name) for name in names]
    if not found.typical_rows:  # in one piece, which a wide frame is glad of
        return table.keyed_matrix("cluster", keys, names, found.statistics.T, found.sizes)
    by_position: dict[int, Any] = dict(zip(found.numeric, found.statistics, strict=True))
    by_position |= {at: table.column(at, rows) for at, rows in found.typical_rows.items()}
    results = dict(zip(names, map(by_position.get, found.positions), strict=True))
    return table.keyed_table("cluster", keys, {"size": found.sizes, **results})


def _name_in_profile(frame: Frame, name: Hashable) -> Hashable:
    return frame.unused_name(str(name)) if name in ("size", "cluster") else name


def describe_clusters(
    frame: Frame, labels: Any, stat: str, weights: Any, missing: object, options: Options
) -> Profile:
    from pdcluster.core.statistics.groups import summarise, typical_rows

    given = given_labels(frame, labels)
    require_rows(frame.height)
    given.check_order(frame)
    all_weights, weight_roles = given_weights(frame, given, weights)
    roles: Roles = given.roles | weight_roles
    if given.fitted is None or not frame.has_all(given.fitted.recipe.features):
        positions, names_position = described_columns(frame, options, roles)
    else:
        recipe = given.fitted.recipe
        positions, names_position = described_columns(
            frame, options, roles, recipe.features, recipe.left_out
        )
    numeric = (
        positions if frame.is_plain else [at for at in positions if frame.kinds[at] in ARITHMETIC]
    )
    labelling, statistics, matrix = given.labelling, None, None
    if numeric and missing is not None:
        matrix = _without_gaps(frame, numeric, labelling, missing, options)
        codes, naming = labelling.of_rows(matrix.rows)
        labelling = Labelling(matrix.rows.spread_codes(codes), naming)
    codes, count = labelling.codes, len(labelling.naming)
    sizes = np.bincount(codes + 1)[1:]
    if all_weights is not None:
        checked_weights(all_weights, Rows.of(frame, names_position).keeping(codes >= 0))
    if not numeric:
        statistics = np.empty((0, count))
    elif matrix is None and stat == "mean" and all_weights is None:
        statistics = _means_by_slab(frame, numeric, codes, sizes)
    if statistics is None:
        matrix = matrix or read_numbers(frame, numeric, names_position)
        own_weights = None if all_weights is None else matrix.rows.select(all_weights)
        statistics = summarise(matrix.points.T, matrix.rows.select(codes), count, stat, own_weights)
    typical = {
        at: typical_rows(frame.codes(at), codes, count, frame.kinds[at] in TIMES, all_weights)
        for at in (() if numeric is positions else set(positions).difference(numeric))
    }
    return Profile(labelling, all_weights, sizes, positions, numeric, statistics, typical)


def read_numbers(
    frame: Frame, positions: list[int], names_position: int | None = None
) -> HeldMatrix:
    """Those columns as they are, each in one run of memory."""
    layout = Layout.plain([frame.names[position] for position in positions])
    return HeldMatrix(frame, positions, layout, names_position, order="F")


def _without_gaps(
    frame: Frame, positions: list[int], labelling: Labelling, missing: object, options: Options
) -> HeldMatrix:
    names = [frame.names[position] for position in positions]
    asked = {
        "columns": names,
        "row_names": options.get("row_names"),
        "missing": missing,
        "scale": False,
    }
    return prepare_held(EagerOrigin(frame, keep=labelling.codes >= 0), asked, EUCLIDEAN).matrix


def _means_by_slab(frame: Frame, positions: list[int], codes: Ints, sizes: Ints) -> Floats | None:
    """The means (d, count) without a copy of the frame; None where that would not serve."""
    from pdcluster.core.statistics.groups import add_by_group

    codes, count = np.require(codes, np.int64, ["C", "W"]), len(sizes)

    def add_slab(start: int, slab: Floats) -> Floats:
        totals = np.zeros((2, len(positions), count))
        columns = np.require(slab.T, requirements=["C", "W"])
        add_by_group(columns, codes[start : start + len(slab)], totals[0], totals[1])
        return totals

    if count > _MOST_CLUSTERS_SUMMED_BY_SLAB:
        return None
    layout = Layout.plain(positions)
    sums, gaps = sum(map_slabs(frame, positions, layout, add_slab))  # type: ignore[misc]
    if not np.isfinite(sums).all():
        return None
    present = sizes - gaps
    return np.where(present > 0, sums / np.maximum(present, 1), np.nan)
