"""What a fit knows of k-medoids: its facts, its rule for new rows, and which rows were chosen."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.frames.rows import Rows
from pdcluster.results.models.assigners import Assigner, equal_rows
from pdcluster.results.models.facts import Facts

# A row's correlation with itself may miss 1 by so much, if it is computed round its gaps.
_ROUNDING_OF_ZERO = 1e-12


@dataclass(frozen=True, eq=False)
class MedoidFacts(Facts):
    distances: Floats  # each cluster's weighted sum of distances to its medoid
    nstart: int = 10
    kind = "kmedoids"
    title = "K-medoids clustering"
    centers_title = "Medoids"
    table_title = "Total distance to the medoid by cluster"

    @property
    def total_distance(self) -> float:
        return math.fsum(self.distances)  # which does not depend on the clusters' order

    def by_cluster(self) -> dict[str, Floats]:
        return {"distances": self.distances}

    def describe(self) -> dict[str, str]:
        return {"Total": f"a distance of {self.total_distance:.7g} from the rows to their medoids"}


@dataclass(frozen=True, eq=False)
class NearestMedoid(Assigner):
    """The sites are the medoids. Though they are rows, they are the centres, and so are saved."""

    kind = "nearest medoid"

    def nearest(self, points: Floats, metric: Metric, measure: bool) -> tuple[Ints, Floats]:
        from pdcluster.core.distances.matrix import between
        from pdcluster.core.kmedoids.nearest import nearest_medoids

        def distances_to(start: int, stop: int) -> Floats:
            return between(self.sites, points[start:stop], metric)

        sites, distances = nearest_medoids(distances_to, len(points), len(self.sites))
        # A medoid belongs to its own cluster, even if it is at no distance from another medoid, or
        # has no column in common with itself.
        doubtful = np.flatnonzero(~(distances > _ROUNDING_OF_ZERO))
        twins = equal_rows(points[doubtful], self.sites)
        sites[doubtful[twins >= 0]] = twins[twins >= 0]
        distances[doubtful[twins >= 0]] = 0
        return sites, distances


@dataclass(frozen=True, eq=False)
class MedoidRows:
    """The medoids among the rows of the frame, in an order of their own."""

    positions: Ints
    # A pickle holds neither of these.
    table: Any = None  # those rows with all their columns
    all_rows: Rows | None = None  # for their labels, where there are only distances

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.positions,)

    def __deepcopy__(self, memo: Any) -> "MedoidRows":
        return self
