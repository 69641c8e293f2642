"""k-means within size limits, on rows in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np

from pdcluster.core.rowsets import PointSet, RowSet
from pdcluster.core.runtime import memory
from pdcluster.methods.base import Sweep
from pdcluster.methods.kmeans import KMeans, partition_of
from pdcluster.methods.size_limits import SizeLimits
from pdcluster.results.models.assigners import CheapestCenter, NearestCenter
from pdcluster.results.models.facts import Facts, SizedKMeansFacts
from pdcluster.results.models.partition import Partition

if TYPE_CHECKING:
    from pdcluster.core.kmeans import Clustering


@dataclass(frozen=True, eq=False)
class SizedKMeans(KMeans):
    limits: SizeLimits = field(default_factory=SizeLimits)

    takes_streams = False

    @classmethod
    def limiting(cls, free: KMeans, size: object) -> Self:
        limits = SizeLimits.checked(size)
        if free.algorithm != "auto":
            raise ValueError(
                f"algorithm={free.algorithm!r} repeats R's steps, which know no size limits. "
                "Leave out algorithm= or size=."
            )
        return cls(**vars(free), limits=limits)

    @classmethod
    def behind(cls, facts: Facts) -> Self | None:
        if not isinstance(facts, SizedKMeansFacts):
            return None
        limits = SizeLimits(facts.least, facts.most, facts.is_equal, facts.row_count)
        return cls(facts.nstart, facts.algorithm, facts.iter_max, facts.tol, limits=limits)

    def working_bytes(self, count: int, width: int) -> int:
        from pdcluster.core.kmeans.sized.fitting import bytes_needed

        return bytes_needed(count, width, k=1)

    def fit(self, rows: RowSet, k: int, seed: int) -> Partition:
        assert isinstance(rows, PointSet)
        clustering, assigner = self._fit_within_limits(rows, k, seed)
        limits = self.limits
        least, most = limits.least, limits.most
        if limits.is_equal or limits.fitted_rows is not None:
            least, most = limits.for_rows(len(rows), k)
        facts = SizedKMeansFacts(
            **vars(self._facts_of(clustering)),
            least=least,
            most=most,
            is_equal=limits.is_equal,
            row_count=len(rows),
        )
        return partition_of(clustering, facts, assigner, rows)

    def _fit_within_limits(
        self, rows: PointSet, k: int, seed: int
    ) -> tuple["Clustering", NearestCenter]:
        count, width = rows.points.shape
        least, most = self.limits.for_rows(count, k)

        from pdcluster.core.kmeans.sized.fitting import bytes_needed, fit_sized

        memory.require(
            bytes_needed(count, width, k),
            f"k-means with size limits on {count:,} rows of {width:,} columns",
            "Cluster a sample with limits in proportion, and predict the rest.",
        )
        init = self._embedded_init(rows.metric)
        free = self._fit_points(rows, k, init, seed)
        if least <= free.sizes.min() and free.sizes.max() <= most:
            return free, NearestCenter(free.centers, np.arange(k))
        weights = np.ones(count) if rows.weights is None else rows.weights
        clustering, prices, weight_floor = fit_sized(
            rows.metric.embed(rows.points),
            free,
            least,
            most,
            nstart=self.nstart,
            init=init,
            iter_max=self.iter_max,
            tol=self.tol,
            weights=weights,
            seed=seed,
        )
        return clustering, CheapestCenter(
            clustering.centers,
            np.arange(k),
            prices,
            typical_weight=float(np.median(weights[weights > 0])),
            weight_floor=weight_floor if np.ptp(weights) > 0 else None,
        )

    def sweep(self, rows: RowSet, ks: Sequence[int], seed: int, keep_codes: bool = False) -> Sweep:
        """The limits bind differently for each k, so the fits have nothing to share."""
        assert isinstance(rows, PointSet)
        fits = []
        for k in ks:
            fit, _ = self._fit_within_limits(rows, k, seed)
            fits.append(fit if keep_codes else fit._replace(labels=np.empty(0, np.int64)))
        return self._sweep_of(fits, ks, rows.metric)
