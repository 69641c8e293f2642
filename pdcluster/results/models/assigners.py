"""The ways in which a model gives new rows their clusters."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.metrics import Metric


@dataclass(frozen=True, eq=False)
class Assigner(ABC):
    """A row joins the cluster of its nearest site.

    The sites keep their order when clusters are renumbered, and so ties fall as they did.
    """

    sites: Floats
    cluster_of_site: Ints  # -1 for a site in no cluster
    kind: ClassVar[str]  # its name in a saved model
    holds_rows: ClassVar[bool] = False  # whether the sites are the user's own rows
    refuses_rows: ClassVar[bool] = False  # whether a row may be too far from every site

    @abstractmethod
    def nearest(self, points: Floats, metric: Metric, measure: bool) -> tuple[Ints, Floats | None]:
        """Each row's site, or -1; and on request its distance, if the sites are the centres."""


def averaging_metric(metric: Metric) -> Metric:
    """The metric itself if k-means can follow it, or else the Euclidean one with its weights."""
    return metric if metric.definition.has_means else Metric("euclidean", weights=metric.weights)


@dataclass(frozen=True, eq=False)
class NearestCenter(Assigner):
    """The sites are the centres, in the space that the metric embeds rows in."""

    kind = "nearest centre"

    def nearest(self, points: Floats, metric: Metric, measure: bool) -> tuple[Ints, Floats | None]:
        from pdcluster.core.kmeans import nearest

        sites, squares = nearest(metric.embed(points), self.sites, measure)
        return sites, self.distances(squares, sites, metric) if measure else None

    def distances(self, squares: Floats, sites: Ints, metric: Metric) -> Floats:
        """The metric's own, from squared Euclidean distances to those sites."""
        if metric.definition.on_sphere:
            # A mean of unit vectors lies inside the sphere. Measure to the point right above it.
            lengths = np.linalg.norm(self.sites, axis=1)[sites]
            chords = (squares - (1 - lengths) ** 2) / np.where(lengths > 0, lengths, 1)
            squares = np.clip(chords, 0, 4)
        return metric.from_squares(squares)


@dataclass(frozen=True, eq=False)
class CheapestCenter(NearestCenter):
    """A row joins the site where its weight times its squared distance, plus a price, is least."""

    prices: Floats  # by site
    typical_weight: float = 1.0  # for rows that come without one
    weight_floor: float | None = None  # what 0 counts as; None if the fitted rows weighed the same
    kind = "cheapest centre"

    def __post_init__(self) -> None:
        if self.prices.shape != (len(self.sites),) or not np.isfinite(self.prices).all():
            raise ValueError("prices")  # of a damaged file, which the kernel would trust

    def nearest(
        self, points: Floats, metric: Metric, measure: bool, weights: Floats | None = None
    ) -> tuple[Ints, Floats | None]:
        from pdcluster.core.kmeans.sized.problem import cheapest_clusters, squares_to_centers

        if weights is None or self.weight_floor is None:
            weights = np.full(len(points), self.typical_weight)
        else:
            weights = np.maximum(weights, self.weight_floor)
        points = metric.embed(points)
        sites = cheapest_clusters(points, weights, self.sites, self.prices)
        if not measure:
            return sites, None
        return sites, self.distances(squares_to_centers(points, self.sites, sites), sites, metric)


@dataclass(frozen=True, eq=False)
class NearestCell(Assigner):
    """The sites are those of the small groups that a preclustered tree has for leaves."""

    kind = "nearest cell"

    def nearest(self, points: Floats, metric: Metric, measure: bool) -> tuple[Ints, None]:
        from pdcluster.core.kmeans import nearest

        sites, _ = nearest(averaging_metric(metric).embed(points), self.sites, False)
        return sites, None


@dataclass(frozen=True, eq=False)
class NearestRow(Assigner):
    """The sites are the fitted rows, which therefore get their own labels."""

    kind = "nearest row"
    holds_rows = True

    def nearest(self, points: Floats, metric: Metric, measure: bool) -> tuple[Ints, None]:
        return self._measured(points.astype(np.float64, copy=False), metric)[0], None

    def _measured(self, points: Floats, metric: Metric) -> tuple[Ints, Floats]:
        from pdcluster.core.distances.nearest import nearest_rows

        sites, distances = nearest_rows(points, self.sites, metric)
        if metric.pairwise or metric.definition.mixed:
            # Skipping columns can put a row at distance 0 from rows other than itself.
            doubtful = np.flatnonzero(~(distances > 0))
            twins = equal_rows(points[doubtful], self.sites)
            sites[doubtful] = np.where(twins < 0, sites[doubtful], twins)
        return sites, distances


def equal_rows(points: Floats, others: Floats) -> Ints:
    """For each of `points` the first of `others` with the same values and gaps, or -1."""
    if not len(points):
        return np.empty(0, np.int64)
    both = np.concatenate([others, points]) + 0.0  # which turns -0.0 into 0.0
    both[np.isnan(both)] = np.inf  # NaN has many spellings
    rows = both.view(f"V{both.itemsize * both.shape[1]}").ravel()
    _, firsts, group_of_row = np.unique(rows, return_index=True, return_inverse=True)
    twins = firsts[group_of_row[len(others) :]]
    return np.where(twins < len(others), twins, -1)
