"""HDBSCAN: clusters of any shape, as many as the density has lasting peaks, and noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn, Self

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.labels import appearance_order
from pdcluster.core.rowsets import DistanceSet, PointSet, RowSet
from pdcluster.methods.base import Method
from pdcluster.results.models.density import DensityFacts, NearestRowInReach
from pdcluster.results.models.facts import Facts
from pdcluster.results.models.partition import Groups, Partition, recoded

TAKES_NO_K = (
    "HDBSCAN finds the number of clusters itself, so there is no k to choose. Call "
    "hdbscan(min_size=...), and judge that fit by silhouette(fit) or stability(fit)."
)


@dataclass(frozen=True)
class Hdbscan(Method):
    """It ignores `k`, and draws nothing at random."""

    min_size: int
    min_samples: int

    @classmethod
    def checked(cls, min_size: object, min_samples: object) -> Self:
        size = arguments.whole_number("min_size", min_size, least=2)
        if min_samples is None:
            return cls(size, size)
        return cls(size, arguments.whole_number("min_samples", min_samples))

    @classmethod
    def behind(cls, facts: Facts) -> Self | None:
        return cls(facts.min_size, facts.min_samples) if isinstance(facts, DensityFacts) else None

    def most_clusters(self, rows: RowSet, k: int) -> int:
        return k

    def for_sample(self, share: float) -> Self:
        min_size = max(math.ceil(self.min_size * share), 2)
        return type(self)(min_size, math.ceil(self.min_samples * share))

    def working_bytes(self, count: int, width: int) -> int:
        from pdcluster.core.density.reachability import working_bytes

        return working_bytes(count, width, self.min_samples)

    def fit(self, rows: RowSet, k: int, seed: int) -> Partition:
        return self.partition(rows, rows)

    def partition(self, rows: RowSet, values: RowSet | None) -> Partition:
        """`values` are the same rows. New ones can be labelled if these are points."""
        codes, separations = self._peaks(rows)
        order = appearance_order(codes[codes >= 0], len(separations))
        codes, separations = recoded(codes, order), separations[order]
        sizes = np.bincount(codes + 1)
        facts = DensityFacts(self.min_size, self.min_samples, int(sizes[0]), len(rows), separations)
        assigner = None
        if isinstance(values, PointSet):
            limits = np.append(separations, 0.0).take(codes)
            assigner = NearestRowInReach(values.points, codes, limits, self.min_samples)
        return Partition(codes, Groups(sizes[1:], facts, assigner))

    def _peaks(self, rows: RowSet) -> tuple[Ints, Floats]:
        # Clusters come in twos at least, and a row needs `min_samples` to have a density at all.
        if len(rows) < max(2 * self.min_size, self.min_samples):
            return np.full(len(rows), -1), np.empty(0)
        from pdcluster.core.density.reachability import peaks_of_condensed, peaks_of_points

        if isinstance(rows, DistanceSet):
            return peaks_of_condensed(rows.condensed, len(rows), self.min_size, self.min_samples)
        assert isinstance(rows, PointSet)
        return peaks_of_points(rows.points, rows.metric, self.min_size, self.min_samples)

    def sweep(
        self, rows: RowSet, ks: Sequence[int], seed: int, keep_codes: bool = False
    ) -> NoReturn:
        raise ValueError(TAKES_NO_K)
