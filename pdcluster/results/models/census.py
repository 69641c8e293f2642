"""How much each cluster holds, how far its rows lie from its centre, and their means.

A fit keeps the census of its rows, and `drift` compares that of new rows with it.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.rowsets import PointSet
from pdcluster.prepare.encodings import Codes
from pdcluster.prepare.layout import Layout
from pdcluster.results.models.assigners import (
    Assigner,
    NearestCell,
    NearestCenter,
    averaging_metric,
)

if TYPE_CHECKING:
    from pdcluster.core.statistics.totals import Totals


@dataclass(frozen=True, eq=False)
class Census:
    """All of it is weighted, and in the units of the prepared rows."""

    masses: Floats  # (k,)
    squares: Floats  # (k,) the sum of the squared distances to the centre
    means: Floats | None = None  # (k, width); None where those are the centres
    # (k, levels) the share of each level, for those categories that the rows hold as codes
    shares: Floats | None = None
    outside: float = 0.0  # the mass of the rows in no cluster

    def reordered(self, order: Ints) -> Self:
        return replace(
            self,
            masses=self.masses[order],
            squares=self.squares[order],
            means=None if self.means is None else self.means[order],
            shares=None if self.shares is None else self.shares[order],
        )


def coded_levels(layout: Layout) -> dict[int, Codes]:
    """The columns of the matrix whose values are codes, of which a mean says nothing."""
    if layout.is_plain:
        return {}
    return {span.start: each for _, each, span in layout.spans() if isinstance(each, Codes)}


@dataclass(frozen=True, eq=False)
class Count:
    """A census in the making. Those of several batches of rows add up."""

    masses: Floats  # (1 + k,) with the rows in no cluster first
    squares: Floats
    columns: "Totals"
    levels: tuple[Floats, ...]  # for each of `coded_levels`, the masses (k, levels)

    def __add__(self, other: Self) -> Self:
        levels = zip(self.levels, other.levels, strict=True)
        return type(self)(
            self.masses + other.masses,
            self.squares + other.squares,
            self.columns + other.columns,
            tuple(own + others for own, others in levels),
        )


@dataclass(frozen=True, eq=False)
class CensusTaker:
    """Measures any rows against a fit's centres, as that fit measured its own."""

    layout: Layout
    metric: Metric
    centers: Floats
    assigner: Assigner | None

    def count(self, rows: PointSet, codes: Ints, distances: Floats | None = None) -> Count:
        """`distances` to the centres spare measuring them."""
        from pdcluster.core.statistics.totals import Totals

        columns = Totals.of(self._averaged(rows.points), codes, self._origins, rows.weights)
        masses = np.bincount(codes + 1, rows.weights, 1 + len(self.centers)).astype(np.float64)
        levels = tuple(
            self._level_masses(rows, codes, column, len(encoding.levels))
            for column, encoding in coded_levels(self.layout).items()
        )
        if distances is None:
            return Count(masses, self._squares(rows, codes, columns), columns, levels)
        return Count(masses, self._summed_squares(distances, codes, rows.weights), columns, levels)

    def census(self, count: Count) -> Census:
        means = count.columns.means(self._origins)
        if (from_sphere := self.metric.definition.from_sphere) is not None:
            means = from_sphere(means)
        present = np.where(count.columns.present > 0, count.columns.present, np.nan)
        levels = zip(coded_levels(self.layout), count.levels, strict=True)
        shares = [masses / present[:, [column]] for column, masses in levels]
        return Census(
            count.masses[1:],
            count.squares,
            means,
            np.hstack(shares) if shares else None,
            float(count.masses[0]),
        )

    def _averaged(self, points: Floats) -> Floats:
        """Places are averaged on the globe, or those astride the date line would land opposite."""
        return points if self.metric.definition.from_sphere is None else self.metric.embed(points)

    @property
    def _origins(self) -> Floats:
        return self._averaged(self.centers)

    def _level_masses(self, rows: PointSet, codes: Ints, column: int, level_count: int) -> Floats:
        levels = rows.points[:, column]
        is_counted = (levels >= 0) & (codes >= 0)  # neither a gap nor a level that is new
        cells = codes[is_counted] * level_count + levels[is_counted].astype(np.int64)
        weights = None if rows.weights is None else rows.weights[is_counted]
        masses = np.bincount(cells, weights, len(self.centers) * level_count)
        return masses.reshape(len(self.centers), level_count).astype(np.float64)

    def _squares(self, rows: PointSet, codes: Ints, columns: "Totals") -> Floats:
        """Where k-means made the clusters, they are its own squares, which a fit has for free."""
        from pdcluster.core.statistics.totals import Totals

        assigner, metric = self.assigner, rows.metric
        if isinstance(assigner, NearestCenter) and metric.definition.on_sphere:
            sites = assigner.sites[assigner.cluster_of_site.argsort()]
            on_sphere = Totals.of(metric.embed(rows.points), codes, sites, rows.weights)
            return np.asarray(on_sphere.squares.sum(axis=1))
        if isinstance(assigner, NearestCenter | NearestCell):
            metric = averaging_metric(metric)
        elif metric.name != "euclidean" or metric.pairwise:
            return self._measured_squares(rows, codes)
        terms = columns.squares if metric.weights is None else columns.squares * metric.weights
        return np.asarray(terms.sum(axis=1))

    def _measured_squares(self, rows: PointSet, codes: Ints) -> Floats:
        if codes.min(initial=0) < 0:
            members = np.flatnonzero(codes >= 0)
            rows, codes = rows.subset(members), codes[members]
        distances = np.nan_to_num(rows.distances_to(self.centers, codes))
        return self._summed_squares(distances, codes, rows.weights)

    def _summed_squares(self, distances: Floats, codes: Ints, weights: Floats | None) -> Floats:
        squares = distances**2 if weights is None else distances**2 * weights
        return np.bincount(codes, squares, len(self.centers)).astype(np.float64)
