"""How many groups valleys separate in the rows, and whether a method's clusters are those.

Two clusters are separate if the rows between their centres show a valley, and no path through other
clusters avoids one. The number of groups is the most found at any k, or in one quick k-means with
three times the last k. It is `best_k` if the groups are the method's clusters at some k, or if each
shares most of its rows with one of those.

Counts and rounded values are first spread over their steps, and copied rows count once. Weights are
relative: a few heavy rows are as little evidence as a few rows.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pdcluster.core import kmeans
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.rowsets import PointSet
from pdcluster.core.scores.choosing import LEAST_ROWS_PER_PEAK, Support, count_point_masses
from pdcluster.core.scores.copies import without_copies
from pdcluster.core.scores.detours import has_detour
from pdcluster.core.scores.stability import best_jaccard
from pdcluster.core.scores.valleys import Cells, cells_of
from pdcluster.core.statistics.groups import centers_of

CentersOrCodes: TypeAlias = NDArray[Any]  # (k, d) in the sample's cloud, or (n,)

# Evidence for a valley, in standard deviations. A search of all borders of all k needs the usual
# three. Less will do for a k that has a valley at every border and that the curve points to as
# well, because that is one test, not a search. Groups that the method does not find itself have
# only the search for them, in which some of its hundreds of borders pass three by chance.
_CLEAR_VALLEY, _VALLEY_AT_A_BEND, _VALLEY_AGAINST_THE_METHOD = 3.0, 1.5, 4.0
# A straight cut through two interlocking half moons has a Jaccard similarity of up to 0.75.
_LEAST_OVERLAP = 0.8
# Cells of several clusters each may have no valley where they meet, so look well past the last k.
_LOOK_AHEAD = 3


class _Grouping(NamedTuple):
    cells: Cells
    group_of_cell: list[int]  # each is named after one of its cells
    least_evidence: float

    @property
    def size(self) -> int:
        return len(set(self.group_of_cell))

    @property
    def is_valid(self) -> bool:
        """Weak evidence counts only if it is there at every border."""
        return self.least_evidence >= _CLEAR_VALLEY or self.size == self.cells.k

    def joining(self, first: int, second: int) -> "_Grouping":
        kept, gone = self.group_of_cell[first], self.group_of_cell[second]
        if kept == gone:
            return self
        groups = [kept if group == gone else group for group in self.group_of_cell]
        return _Grouping(self.cells, groups, self.least_evidence)


def separate_groups(sample: PointSet, partitions: Sequence[CentersOrCodes], bends: Ints) -> Support:
    """The most groups that valleys separate in any of a method's partitions, or in a finer one.

    Pieces of one cluster have no valley between them, so too fine a partition counts no more.
    """
    values = np.nan_to_num(sample.points).astype(np.float64)
    if (masses := count_point_masses(values)) is not None:
        return Support(masses, found_at=masses)
    if (originals := without_copies(values, sample.weights)) is not None:
        kept, summed = originals
        sample = PointSet(sample.points[kept], sample.metric, summed)
        partitions = [each if each.ndim == 2 else each[kept] for each in partitions]
    points, weights = sample.cloud(), sample.weights
    centers = [each if each.ndim == 2 else _means(points, each, weights) for each in partitions]
    # The valleys' kernel multiplies squared distances, which in extreme units would overflow.
    unit = 2.0 ** np.frexp(np.ptp(points))[1]
    points, centers = points / unit, [each / unit for each in centers]
    finer = _finer_partition(points, weights, len(centers[-1]))
    usable = [each for each in (*centers, finer) if len(each) <= len(points) / LEAST_ROWS_PER_PEAK]
    relative = np.ones(len(points)) if weights is None else weights / weights.max()
    candidates = cells_of(points, relative, usable)
    own = {
        len(means): means if each.ndim == 2 else each
        for means, each in zip(centers, partitions, strict=True)
    }

    def support_at(least: float) -> Support:
        best = _most_groups(points, relative, candidates, bends, least)
        if best is None:
            return Support(1, found_at=1)
        # A method that gives far rows clusters of their own finds the groups only at a larger k.
        for k in (k for k in own if k >= best.size):
            is_own = len(best.cells.centers) == best.size and best.cells.k == k < len(finer)
            if is_own or _is_matched(best, own[k], points, weights):
                return Support(best.size, found_at=k)
        return Support(best.size, found_at=None)

    support = support_at(_CLEAR_VALLEY)
    is_missed = support.size in own and support.found_at is None
    return support_at(_VALLEY_AGAINST_THE_METHOD) if is_missed else support


def _means(points: Floats, codes: Ints, weights: Floats | None) -> Floats:
    """Of the clusters that have a row in the sample."""
    ranks = np.cumsum(np.bincount(codes) > 0) - 1
    return centers_of(points, ranks[codes], int(ranks[-1]) + 1, weights)


def _finer_partition(points: Floats, weights: Floats | None, largest_k: int) -> Floats:
    """The centres of a quick k-means beyond the k tried, to show whether those were too few."""
    most = min(_LOOK_AHEAD * largest_k, max(len(points) // LEAST_ROWS_PER_PEAK, 1))
    return kmeans.fit(
        points,
        kmeans.count_distinct(points, most),
        nstart=1,
        init="k-means++",
        algorithm="auto",
        iter_max=20,
        tol=0.0,
        weights=weights,
        seed=0,
    ).centers


def _most_groups(
    points: Floats, weights: Floats, candidates: Sequence[Cells], bends: Ints, least: float
) -> _Grouping | None:
    """None for a single group. Detours cost time, and are sought only where they could matter."""
    hopes = [_across_flats(cells, least) for cells in candidates]
    at_bends = (cells for cells in candidates if cells.k in bends)
    hopes += [_across_flats(cells, _VALLEY_AT_A_BEND) for cells in at_bends]
    best, most = None, 1
    hopes = [hope for hope in hopes if hope.is_valid]
    hopes.sort(key=lambda hope: (-hope.size, len(hope.group_of_cell), hope.cells.k))
    for hope in hopes:
        if hope.size <= most:
            break
        grouping = _along_detours(hope, points, weights)
        if grouping.is_valid and grouping.size > most:
            best, most = grouping, grouping.size
    return best


def _across_flats(cells: Cells, least: float) -> _Grouping:
    """With the neighbours joined that have no more evidence of a valley than `least`."""
    grouping = _Grouping(cells, list(range(len(cells.centers))), least)
    for first, second in cells.pairs[cells.evidence <= least].tolist():
        grouping = grouping.joining(first, second)
    return grouping


def _along_detours(grouping: _Grouping, points: Floats, weights: Floats) -> _Grouping:
    cells = grouping.cells
    for first, second in np.argwhere(cells.touching).tolist():
        if grouping.group_of_cell[first] != grouping.group_of_cell[second]:
            members = np.flatnonzero((cells.codes == first) | (cells.codes == second))
            if has_detour(points, weights, members, cells.centers[[first, second]]):
                grouping = grouping.joining(first, second)
    return grouping


def _is_matched(
    grouping: _Grouping, partition: CentersOrCodes, points: Floats, weights: Floats | None
) -> bool:
    """Whether each group is about the same rows as one of the partition's clusters."""
    codes = partition
    if partition.ndim == 2:
        codes, _ = kmeans.nearest(points, partition, with_squares=False)
    _, groups = np.unique(grouping.group_of_cell, return_inverse=True)
    overlaps = best_jaccard(groups[grouping.cells.codes], codes, grouping.size, weights)
    return bool(overlaps.min() >= _LEAST_OVERLAP)
