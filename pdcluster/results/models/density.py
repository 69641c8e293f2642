"""What a model knows of HDBSCAN: its facts, and its rule for new rows."""

from dataclasses import dataclass

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.messages import counted
from pdcluster.results.models.assigners import NearestRow
from pdcluster.results.models.facts import Facts


@dataclass(frozen=True, eq=False)
class DensityFacts(Facts):
    min_size: int
    min_samples: int
    noise: int  # rows
    count: int  # rows, the noise included
    separation: Floats  # the mutual reachability at which each cluster meets another
    kind = "hdbscan"
    title = "HDBSCAN"

    def by_cluster(self) -> dict[str, Floats]:
        return {"separation": self.separation}

    def describe(self) -> dict[str, str]:
        share = self.noise / self.count
        facts = {
            "Noise": f"{counted(self.noise, 'row')} ({share:.1%}) without a label",
            "Density": f"min_size={self.min_size}, min_samples={self.min_samples}",
        }
        if self.noise == self.count:
            facts["Why"] = (
                f"At no density do the rows fall into two groups of {self.min_size:,} or more. "
                "They may be one group; if not, lower min_size or min_samples."
            )
        return facts


@dataclass(frozen=True, eq=False)
class NearestRowInReach(NearestRow):
    """A row takes the label of the nearest fitted one, if the fit would have joined the two.

    A cluster is what stays connected below its separation. So the row's mutual reachability to
    that neighbour must be no greater: neither their distance, nor the row's own core distance.
    """

    limits: Floats  # by site, the separation of its cluster; 0 for noise
    min_samples: int
    kind = "nearest row in reach"
    refuses_rows = True

    def __post_init__(self) -> None:
        # A saved file could hold anything, and the kernels trust these.
        if self.limits.shape != (len(self.sites),) or self.min_samples < 1:
            raise ValueError("limits or min_samples")
        if self.limits.any() and self.min_samples > len(self.sites):
            raise ValueError("min_samples")

    def nearest(self, points: Floats, metric: Metric, measure: bool) -> tuple[Ints, None]:
        from pdcluster.core.density.reachability import distances_of_rank

        points = points.astype(np.float64, copy=False)
        sites, distances = self._measured(points, metric)
        limits = self.limits[sites]
        sites[distances > limits] = -1
        # At a distance of 0 a row is the fitted one, whose label is settled.
        doubtful = np.flatnonzero((sites >= 0) & (distances > 0))
        if len(doubtful) and self.min_samples > 2:  # up to 2, the core distance is known already
            rank = self.min_samples - 1  # the row counts itself
            cores = distances_of_rank(points[doubtful], self.sites, metric, rank)
            sites[doubtful[cores > limits[doubtful]]] = -1
        return sites, None
