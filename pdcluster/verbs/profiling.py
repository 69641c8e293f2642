"""`profile`."""

from collections.abc import Hashable, Sequence
from functools import reduce
from typing import Any, Literal, NamedTuple, Unpack, get_args

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Bools, Floats, Ints, read_only
from pdcluster.frames.base import ARITHMETIC, TIMES, Frame, Kind, example_rows
from pdcluster.frames.libraries import wrap
from pdcluster.frames.per_row import Labelling, Roles, checked_weights, selected_weights
from pdcluster.frames.rows import Rows
from pdcluster.prepare.columns.selection import described_columns
from pdcluster.prepare.columns.telling import codes_unless_mostly_unique
from pdcluster.prepare.encodings import level_text
from pdcluster.prepare.fitting import prepare_held, require_rows
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.measuring import EUCLIDEAN
from pdcluster.prepare.options import ColumnChoice, Missing, Options
from pdcluster.prepare.origins import EagerOrigin
from pdcluster.prepare.slabs import map_slabs
from pdcluster.verbs.reading.described import noise_rows, set_aside_for_describing
from pdcluster.verbs.reading.labelled import GivenLabels, given_labels, given_weights
from pdcluster.verbs.reading.signatures import returns_frame

Stat = Literal["mean", "median", "min", "max", "std", "sum", "share"]
_STATS = get_args(Stat)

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
    shares: dict[int, Floats]  # for text and categories, that of the typical row's value
    rates: dict[int, tuple[str, Floats]]  # for those with two values, the later one and its share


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

    Mostly unique text, such as names, is left out unless it is named in `columns`. Of equally
    common values, the first in sort order is given. A column of the frame named ``size`` becomes
    ``size_``; if a share's name is taken, ours gets the ``_``.

    Parameters
    ----------
    labels, weights
        As in `silhouette`. Labels that carry a fit leave out the numbers that it did not use.
    stat
        ``"mean"``, ``"median"``, ``"min"``, ``"max"``, ``"std"``, ``"sum"`` or ``"share"`` (of the
        column's total), for numbers and booleans. Times give their middle value. Text and
        categories give their commonest, and its share of the cluster in ``<name>_share``. If
        there are two values, ``<name>=<value>`` has the share of the later one, such as "yes".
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
    stat_name = arguments.choice("stat", stat, _STATS)
    table = wrap(frame)
    found = describe_clusters(table, labels, stat_name, weights, missing, options)
    keys = found.labelling.naming.keys(type(table))
    names = table.header(found.positions)
    if "size" in table or "cluster" in table:
        names = [_name_in_profile(table, name) for name in names]
    if not found.typical_rows:  # in one piece, which a wide frame is glad of
        return table.keyed_matrix("cluster", keys, names, found.statistics.T, found.sizes)
    by_position: dict[int, Any] = dict(zip(found.numeric, found.statistics, strict=True))
    by_position |= {at: table.column(at, rows) for at, rows in found.typical_rows.items()}
    results: dict[Hashable, Any] = {"size": found.sizes}
    for name, position in zip(names, found.positions, strict=True):
        results[name] = by_position[position]
        if position in found.shares:
            results[table.unused_name(f"{name}_share")] = found.shares[position]
        if position in found.rates:
            level, rates = found.rates[position]
            results[table.unused_name(f"{name}={level}")] = rates
    return table.keyed_table("cluster", keys, results)


def _name_in_profile(frame: Frame, name: Hashable) -> Hashable:
    return frame.unused_name(str(name)) if name in ("size", "cluster") else name


def describe_clusters(
    frame: Frame, labels: Any, stat: str, weights: Any, missing: object, options: Options
) -> Profile:
    from pdcluster.core.statistics.groups import shares_like, typical_rows

    given = given_labels(frame, labels)
    require_rows(frame.height)
    set_aside_for_describing(frame)
    is_noise = noise_rows(frame, given)
    all_weights, weight_roles = given_weights(frame, given, weights)
    positions, names_position, levels = _columns(frame, given, given.roles | weight_roles, options)
    numeric = [at for at in positions if at not in levels] if levels else positions
    labelling, matrix = given.labelling, None
    if numeric and missing is not None:
        matrix = without_gaps(frame, numeric, labelling, missing, options)
        codes, naming = labelling.of_rows(matrix.rows)
        labelling = Labelling(matrix.rows.spread_codes(codes), naming)
    codes, count = labelling.codes, len(labelling.naming)
    sizes = np.bincount(codes + 1)[1:]
    if all_weights is not None:
        checked_weights(all_weights, Rows.of(frame, names_position).keeping(codes >= 0))
    numbers = _Numbers(frame, numeric, names_position, all_weights)
    statistics = numbers.summarised("sum" if stat == "share" else stat, codes, sizes, matrix)
    if stat == "share":
        totals = statistics.sum(axis=1, keepdims=True) + numbers.sums_of(is_noise)
        statistics /= np.where(totals == 0, np.nan, totals)
    typical, shares, rates = {}, {}, {}
    for position, values in levels.items():
        is_time = frame.kinds[position] in TIMES
        typical[position] = typical_rows(values, codes, count, is_time, all_weights)
        if is_time:
            continue
        shares[position] = shares_like(values, typical[position], codes, all_weights)
        # A rare "yes" is no cluster's commonest value, however much its rate differs.
        if (row := _later_of_two(frame, position, values)) is not None:
            (level,) = frame.values(position, np.array([row]))
            rate = shares_like(values, np.full(count, row), codes, all_weights)
            rates[position] = level_text(level), rate
    return Profile(
        labelling, all_weights, sizes, positions, numeric, statistics, typical, shares, rates
    )


def _later_of_two(frame: Frame, position: int, values: Ints) -> int | None:
    """A row that has it, or None unless there are two. Only ordered categories keep their order."""
    if values.max() != 1:
        return None
    rows = example_rows(values)
    if frame.kinds[position] is Kind.ORDERED:
        return int(rows[1])
    first, second = map(str, frame.values(position, rows))
    return int(rows[int(second >= first)])


def _columns(
    frame: Frame, given: GivenLabels, roles: Roles, options: Options
) -> tuple[list[int], int | None, dict[int, Ints]]:
    """Those to describe, that of `row_names`, and `frame.codes` of those that are not numbers."""
    features: Sequence[Hashable] = ()
    if given.fitted is None or not frame.has_all(given.fitted.recipe.features):
        positions, names_position = described_columns(frame, options, roles)
    else:
        features, left_out = given.fitted.recipe.features, given.fitted.recipe.left_out
        positions, names_position = described_columns(frame, options, roles, features, left_out)
    if frame.is_plain:
        return positions, names_position, {}
    kept, levels = [], {}
    for position in positions:
        if frame.kinds[position] not in ARITHMETIC:
            if options.get("columns") is not None or frame.names[position] in features:
                levels[position] = frame.codes(position)
            elif (codes := codes_unless_mostly_unique(frame, position)) is not None:
                levels[position] = codes
            else:
                continue
        kept.append(position)
    return kept, names_position, levels


class _Numbers(NamedTuple):
    """The columns of numbers and booleans."""

    frame: Frame
    positions: list[int]
    names_position: int | None
    weights: Floats | None

    def summarised(
        self, stat: str, codes: Ints, sizes: Ints, matrix: HeldMatrix | None = None
    ) -> Floats:
        """(d, clusters), from the `matrix` if one is given."""
        from pdcluster.core.statistics.groups import summarise

        if not self.positions:
            return np.empty((0, len(sizes)))
        if matrix is None and self.weights is None and stat in ("mean", "sum"):
            totals = _totals_by_slab(self.frame, self.positions, codes, len(sizes))
            if totals is not None:
                sums, gaps = totals
                return sums if stat == "sum" else _means(sums, sizes, gaps)
        matrix = matrix or read_numbers(self.frame, self.positions, self.names_position)
        weights = None if self.weights is None else matrix.rows.select(self.weights)
        return summarise(matrix.points.T, matrix.rows.select(codes), len(sizes), stat, weights)

    def sums_of(self, is_chosen: Bools | None) -> Floats | float:
        """(d, 1), over those rows."""
        if is_chosen is None or not is_chosen.any():
            return 0.0
        if self.weights is not None:
            selected_weights(self.weights, Rows.of(self.frame).keeping(is_chosen))
        return self.summarised("sum", np.where(is_chosen, 0, -1), is_chosen.sum(keepdims=True))


def _means(sums: Floats, sizes: Ints, gaps: Floats) -> Floats:
    if not gaps.any():
        return sums / sizes.astype(np.float64)
    return sums / np.where(gaps < sizes, sizes - gaps, np.nan)


def read_numbers(
    frame: Frame, positions: list[int], names_position: int | None = None
) -> HeldMatrix:
    """Those columns as they are, each in one run of memory."""
    layout = Layout.plain([frame.names[position] for position in positions])
    return HeldMatrix(frame, positions, layout, names_position, order="F")


def without_gaps(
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


def _totals_by_slab(frame: Frame, positions: list[int], codes: Ints, count: int) -> Floats | None:
    """The sums and the gaps (2, d, count) without a copy of the frame, where that serves."""
    from pdcluster.core.statistics.groups import add_by_group

    codes = read_only(codes.astype(np.int64, copy=False))

    def add_slab(start: int, slab: Floats) -> Floats:
        totals = np.zeros((2, len(positions), count))
        add_by_group(read_only(slab.T), codes[start : start + len(slab)], totals[0], totals[1])
        return totals

    if count > _MOST_CLUSTERS_SUMMED_BY_SLAB:
        return None
    totals = reduce(np.add, map_slabs(frame, positions, Layout.plain(positions), add_slab))
    return totals if np.isfinite(totals[0]).all() else None
