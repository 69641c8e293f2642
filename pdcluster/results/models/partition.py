"""What any method finds: each row's cluster, and what there is to know about the clusters."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.rowsets import PointSet, RowSet
from pdcluster.prepare.layout import Layout
from pdcluster.results.models.assigners import Assigner, NearestRow
from pdcluster.results.models.census import Census, CensusTaker
from pdcluster.results.models.facts import CutFacts, Facts

Numbering: TypeAlias = Literal["appearance", "size", "center"]

# Centres that agree this closely differ only by the order in which their rows were summed.
_DIGITS_OF_A_CENTER = 9


@dataclass(frozen=True, eq=False)
class Groups:
    """The clusters of a fit, in the units of the prepared rows. None is what cannot be known."""

    sizes: Ints
    facts: Facts
    assigner: Assigner | None
    centers: Floats | None = None
    radii: Floats | None = None  # the distance from each centre to its farthest row
    census: Census | None = None

    def reordered(self, order: Ints) -> Self:
        """With cluster `order[0]` first, and so on."""
        assigner = self.assigner
        if assigner is not None:
            assigner = replace(assigner, cluster_of_site=recoded(assigner.cluster_of_site, order))
        return type(self)(
            self.sizes[order],
            self.facts.reordered(order),
            assigner,
            None if self.centers is None else self.centers[order],
            None if self.radii is None else self.radii[order],
            None if self.census is None else self.census.reordered(order),
        )


def recoded(codes: Ints, order: Ints) -> Ints:
    """The codes once cluster `order[0]` is first, and so on. -1 stays."""
    return np.append(order.argsort(), -1).astype(codes.dtype).take(codes)


class Partition(NamedTuple):
    codes: Ints  # each row's cluster from 0, or -1 for none; empty if the rows were streamed
    groups: Groups

    def _members(self, rows: RowSet) -> tuple[RowSet, Ints]:
        """The rows that are in a cluster, and their codes."""
        if self.codes.min() >= 0:
            return rows, self.codes
        members = np.flatnonzero(self.codes >= 0)
        return rows.subset(members), self.codes[members]

    def with_centers(self, rows: RowSet | None) -> "Partition":
        """With the centres of the rows, unless the method gave its own."""
        if self.groups.centers is not None or not isinstance(rows, PointSet):
            return self
        if not len(self.groups.sizes):
            no_rows = np.empty((0, rows.points.shape[1]))
            return self._replace(groups=replace(self.groups, centers=no_rows, radii=np.empty(0)))
        members, codes = self._members(rows)
        centers = members.centers(codes, len(self.groups.sizes))
        return self._replace(groups=replace(self.groups, centers=centers))

    def with_radii(self, rows: RowSet | None) -> "Partition":
        groups = self.with_centers(rows).groups
        if groups.radii is None and groups.centers is not None and isinstance(rows, PointSet):
            members, codes = self._members(rows)
            assert isinstance(members, PointSet)
            radii = np.zeros(len(groups.sizes))
            np.fmax.at(radii, codes, members.distances_to(groups.centers, codes))
            groups = replace(groups, radii=radii)
        return Partition(self.codes, groups)

    def with_census(self, rows: RowSet | None, layout: Layout) -> "Partition":
        groups = self.groups
        if groups.census is not None or not isinstance(rows, PointSet):
            return self
        if groups.centers is None or not len(groups.sizes):
            return self
        taker = CensusTaker(layout, rows.metric, groups.centers, groups.assigner)
        census = taker.census(taker.count(rows, self.codes))
        return self._replace(groups=replace(groups, census=census))

    def numbered(self, numbering: str, rows: RowSet | None) -> "Partition":
        """Methods number their clusters by first appearance, or as their start did."""
        if numbering == "appearance" or not len(self.groups.sizes):
            return self
        groups, order = self._ordered(numbering, rows)
        return Partition(recoded(self.codes, order), groups.reordered(order))

    def numbered_codes(self, numbering: str, rows: RowSet | None) -> Ints:
        """Those of `numbered`, where nothing else is wanted."""
        if numbering == "appearance" or not len(self.groups.sizes):
            return self.codes
        return recoded(self.codes, self._ordered(numbering, rows)[1])

    def _ordered(self, numbering: str, rows: RowSet | None) -> tuple[Groups, Ints]:
        sizes = self.groups.sizes
        needs_centers = numbering == "center" or len(set(sizes.tolist())) < len(sizes)
        groups = self.with_centers(rows).groups if needs_centers else self.groups
        if numbering == "center" and groups.centers is None:
            raise ValueError(
                "numbering='center' needs the rows' values, which ready-made distances and a "
                "pickled tree do not have. Use numbering='size'."
            )
        order = np.arange(len(sizes)) if groups.centers is None else order_by_center(groups.centers)
        if numbering == "size":
            order = order[np.argsort(-sizes[order], kind="stable")]
        return groups, order


def checked_numbering(numbering: object) -> str:
    return arguments.choice("numbering", numbering, ("appearance", "size", "center"))


def order_by_center(centers: Floats) -> Ints:
    """By the first column, then the next, and so on."""
    first = centers[:, 0].tolist()
    order = sorted(range(len(first)), key=first.__getitem__)
    least_step = 10.0 ** (1 - _DIGITS_OF_A_CENTER) * max(map(abs, first))
    if all(first[b] - first[a] > least_step for a, b in pairwise(order)):
        return np.array(order)
    lowest = np.fmin.reduce(centers, axis=0)
    reach = np.fmax.reduce(centers, axis=0) - lowest
    # Against the size of the values too, or a column on which all agree would be all noise.
    unit = np.fmax(reach, np.abs(lowest) * 10.0 ** (_DIGITS_OF_A_CENTER - 13))
    places = ((centers - lowest) / np.where(unit > 0, unit, 1)).round(_DIGITS_OF_A_CENTER)
    return np.lexsort(places.T[::-1])


def cut_of(codes: Ints, facts: CutFacts, rows: RowSet | None) -> Partition:
    """From each row's cluster in a tree."""
    assigner = NearestRow(rows.points, codes) if isinstance(rows, PointSet) else None
    return Partition(codes, Groups(np.bincount(codes + 1)[1:], facts, assigner))
