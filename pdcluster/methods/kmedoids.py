"""k-medoids, on rows under any metric or on their distances alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.errors import RowError
from pdcluster.core.kmedoids import footprint
from pdcluster.core.labels import appearance_order
from pdcluster.core.rowsets import DistanceSet, PointSet, RowSet
from pdcluster.messages import counted
from pdcluster.methods.base import Method, Sweep
from pdcluster.results.models.facts import Facts
from pdcluster.results.models.medoids import MedoidFacts, NearestMedoid
from pdcluster.results.models.partition import Groups, Partition, recoded

_MOST_PAIRS_AT_ONCE = 1 << 17  # a megabyte; beyond it, a call for each k costs little more


@dataclass(frozen=True)
class KMedoids(Method):
    nstart: int = 10

    takes_weights = True

    @classmethod
    def behind(cls, facts: Facts) -> Self | None:
        return cls(facts.nstart) if isinstance(facts, MedoidFacts) else None

    def most_clusters(self, rows: RowSet, k: int) -> int:
        if rows.weights is not None and not rows.weights.all():
            if isinstance(rows, DistanceSet):
                return min(k, int(np.count_nonzero(rows.weights)))
            rows = rows.subset(np.flatnonzero(rows.weights))
        return rows.count_distinct(k)

    def working_bytes(self, count: int, width: int) -> int:
        return footprint.working_bytes(count, width)

    def fit(self, rows: RowSet, k: int, seed: int) -> Partition:
        return self.fit_with_medoids(rows, k, seed)[0]

    def fit_with_medoids(
        self, rows: RowSet, k: int, seed: int, measured: RowSet | None = None
    ) -> tuple[Partition, Ints]:
        """Also the rows that are the medoids, in no particular order.

        `measured` are the points between which distances were taken, where those are known.
        """
        (medoids,) = self._medoids(rows, [k], seed)
        codes, distances = _assigned(rows, medoids)
        costs = distances if rows.weights is None else distances * rows.weights
        facts = MedoidFacts(np.bincount(codes, costs, k).astype(np.float64), self.nstart)
        radii = np.zeros(k)
        np.maximum.at(radii, codes, distances)
        centers = _centers(measured or rows, medoids)
        assigner = None if centers is None else NearestMedoid(centers, np.arange(k))
        groups = Groups(np.bincount(codes, minlength=k), facts, assigner, centers, radii)
        order = appearance_order(codes, k)
        return Partition(recoded(codes, order), groups.reordered(order)), medoids

    def sweep(self, rows: RowSet, ks: Sequence[int], seed: int, keep_codes: bool = False) -> Sweep:
        labellings, centers = [], []
        for medoids in self._medoids(rows, ks, seed):
            codes, _ = _assigned(rows, medoids)
            order = appearance_order(codes, len(medoids))
            labellings.append(recoded(codes, order))
            centers.append(_centers(rows, medoids[order]))
        total, *within = rows.sums_of_squares([np.zeros(len(rows), np.int64), *labellings])
        return Sweep(np.array(within), total, centers, labellings)

    def within(self, rows: RowSet, ks: Sequence[int], seed: int) -> Floats:
        """From one descent for each k, which on small inputs is PAM's, as in R's `clusGap`."""
        medoids = KMedoids(nstart=0)._medoids(rows, ks, seed)
        return rows.sums_of_squares(_labellings(rows, medoids))

    def _medoids(self, rows: RowSet, ks: Sequence[int], seed: int) -> list[Ints]:
        from pdcluster.core.kmedoids.fitting import medoids_of_distances, medoids_of_points

        self._require_rows(rows, ks[-1])
        search = (rows.weights, ks, self.nstart, seed)
        if isinstance(rows, DistanceSet):
            return medoids_of_distances(rows.condensed, len(rows), *search)
        assert isinstance(rows, PointSet)
        return medoids_of_points(rows.points, rows.metric, *search)

    def _require_rows(self, rows: RowSet, k: int) -> None:
        from pdcluster.core.kmeans.distinct import too_few_rows

        most = self.most_clusters(rows, k)
        if most >= k:
            return
        if rows.count_distinct(k) > most:
            raise ValueError(
                f"k={k} is too large: a row of weight 0 is never a medoid, which leaves only "
                f"{counted(most, 'distinct row')}. Choose a k of at most {most}."
            )
        raise too_few_rows(k, most)


def _centers(rows: RowSet, medoids: Ints) -> Floats | None:
    return rows.points[medoids] if isinstance(rows, PointSet) else None


def _assigned(rows: RowSet, medoids: Ints) -> tuple[Ints, Floats]:
    """Each row's nearest medoid and its distance, just as `predict` finds them."""
    from pdcluster.core.kmedoids.nearest import nearest_medoids

    if not isinstance(rows, PointSet):
        codes, distances = nearest_medoids(
            lambda start, stop: rows.between(medoids, np.arange(start, stop)),
            len(rows),
            len(medoids),
        )
        codes[medoids] = np.arange(len(medoids))  # two may be at no distance from each other
        return codes, distances
    assigner = NearestMedoid(rows.points[medoids], np.arange(len(medoids)))
    codes, distances = assigner.nearest(rows.points, rows.metric, measure=True)
    if codes.min() < 0:  # only a weightless row can have come this far
        raise RowError(
            "Row {} has no distance to any medoid, as it has no column in common with them. Fill "
            "in its missing values, or drop it.",
            int(codes.argmin()),
        )
    return codes, distances


def _labellings(rows: RowSet, medoids: list[Ints]) -> list[Ints]:
    """For each set of medoids. Few rows are measured to all at once, and ties fall anyhow."""
    sizes = [len(some) for some in medoids]
    if len(rows) * sum(sizes) > _MOST_PAIRS_AT_ONCE:
        return [_assigned(rows, some)[0] for some in medoids]
    everyone = np.concatenate(medoids)
    distances = rows.between(everyone, np.arange(len(rows)))
    distances[np.arange(len(everyone)), everyone] = -1  # so that no cluster is empty
    return [
        distances[start:stop].argmin(axis=0) for start, stop in pairwise([0, *accumulate(sizes)])
    ]
