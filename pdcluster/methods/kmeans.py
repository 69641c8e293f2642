"""k-means, on rows in memory or in blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block
from pdcluster.core.distances.metrics import METRICS, Metric
from pdcluster.core.labels import appearance_order
from pdcluster.core.rowsets import BlockSet, PointSet, RowSet
from pdcluster.frames.lazy.source import Source
from pdcluster.messages import listed
from pdcluster.methods.base import Method, Sweep
from pdcluster.results.models.assigners import NearestCenter
from pdcluster.results.models.census import Census
from pdcluster.results.models.facts import Facts, KMeansFacts
from pdcluster.results.models.partition import Groups, Partition

if TYPE_CHECKING:
    from pdcluster.core.kmeans import Clustering

_ALGORITHMS = ("auto", "lloyd", "hartigan-wong", "macqueen")
_BYTES_PER_ROW = 28  # labels and bounds of a run, and the labels of the best so far


@dataclass(frozen=True, eq=False)
class KMeans(Method):
    nstart: int = 10
    algorithm: str = "auto"
    iter_max: int = 300
    tol: float = 0.0
    # The name of a seeding, centres in the units of the prepared rows, or those rows' codes.
    init: str | Floats | Ints = "k-means++"

    takes_streams = takes_weights = takes_float32 = True
    takes_distances = False
    least_rows_for_threads = 0  # its search is one compiled call

    @classmethod
    def checked(
        cls, nstart: object, algorithm: object, iter_max: object = 300, tol: object = 0
    ) -> Self:
        return cls(
            arguments.whole_number("nstart", nstart),
            arguments.choice("algorithm", algorithm, _ALGORITHMS),
            arguments.whole_number("iter_max", iter_max),
            arguments.real_number("tol", tol, least=0),
        )

    @classmethod
    def behind(cls, facts: Facts) -> Self | None:
        if type(facts) is not KMeansFacts:
            return None
        return cls(facts.nstart, facts.algorithm, facts.iter_max, facts.tol)

    def check(self, metric: Metric, missing: str) -> None:
        if not metric.definition.has_means:
            usable = [name for name, definition in METRICS.items() if definition.has_means]
            raise ValueError(
                f"k-means needs means, which metric={metric.name!r} does not have. Choose among "
                f"{listed(usable, most=len(usable))}, or use kmedoids or cutree."
            )
        if missing == "pairwise":
            raise ValueError(
                "k-means needs every value of a row, so missing='pairwise' does not apply. Pass "
                "missing='drop' or 'median', or use kmedoids or cutree."
            )

    def check_lazy(self, source: Source) -> None:
        """Even a source that fits is refused, or a call would start to fail as data grows."""
        if self.algorithm not in ("auto", "lloyd"):
            raise ValueError(
                f"algorithm={self.algorithm!r} moves one row at a time, which a lazy frame does "
                f"not allow. Use 'auto' or 'lloyd', or call {source.collecting} first."
            )

    def most_clusters(self, rows: RowSet, k: int) -> int:
        return rows.count_distinct(k)

    def working_bytes(self, count: int, width: int) -> int:
        return count * (4 * width + _BYTES_PER_ROW)  # with a float32 copy of the rows

    def _search(self, seed: int) -> dict[str, Any]:
        limits = {"iter_max": self.iter_max, "tol": self.tol}
        return {"nstart": self.nstart, "algorithm": self.algorithm, "seed": seed, **limits}

    def fit(self, rows: RowSet, k: int, seed: int) -> Partition:
        assert isinstance(rows, PointSet | BlockSet)
        init = self._embedded_init(rows.metric)
        if isinstance(rows, PointSet):
            clustering = self._fit_points(rows, k, init, seed)
        else:
            clustering = self._fit_blocks(rows, k, init, seed)
        assigner = NearestCenter(clustering.centers, np.arange(k))
        return partition_of(clustering, self._facts_of(clustering), assigner, rows)

    def _embedded_init(self, metric: Metric) -> str | Floats | Ints:
        if isinstance(self.init, str) or self.init.ndim == 1:
            return self.init
        return metric.embed(self.init)  # type: ignore[arg-type]

    def _facts_of(self, clustering: "Clustering") -> KMeansFacts:
        return KMeansFacts(
            clustering.withinss,
            float(clustering.totss),
            int(clustering.iterations),
            bool(clustering.converged),
            self.algorithm,
            self.nstart,
            self.iter_max,
            self.tol,
        )

    def _fit_points(self, rows: PointSet, k: int, init: Any, seed: int) -> "Clustering":
        from pdcluster.core.kmeans import fit, nearest

        points, weights = rows.metric.embed(rows.points), rows.weights
        if weights is None or weights.all():
            return fit(points, k, init=init, weights=weights, **self._search(seed))
        has_weight, is_seeded = weights > 0, isinstance(init, str)
        if not is_seeded and init.ndim == 1:
            init = init[has_weight]
        found = fit(
            points[has_weight], k, init=init, weights=weights[has_weight], **self._search(seed)
        )
        labels, _ = nearest(points, found.centers, with_squares=False)
        labels[has_weight] = found.labels
        found = found._replace(labels=labels, sizes=np.bincount(labels, minlength=k))
        return found.reordered(appearance_order(labels, k)) if is_seeded else found

    def _fit_blocks(self, rows: BlockSet, k: int, init: Any, seed: int) -> "Clustering":
        from pdcluster.core.kmeans.streamed.fitting import fit_blocks

        search = self._search(seed)
        return fit_blocks(
            rows.weighted, k, init=init, with_weightless=rows.with_weightless, **search
        )

    def sweep(self, rows: RowSet, ks: Sequence[int], seed: int, keep_codes: bool = False) -> Sweep:
        assert isinstance(rows, PointSet | BlockSet)
        search: dict[str, Any] = self._search(seed) | {"init": self.init}
        if isinstance(rows, PointSet):
            from pdcluster.core.kmeans import sweep

            points = rows.metric.embed(rows.points)
            fits = sweep(points, ks, weights=rows.weights, keep_labels=keep_codes, **search)
        else:
            from pdcluster.core.kmeans.streamed.fitting import sweep_blocks

            fits = sweep_blocks(rows.weighted, rows.sample_for(ks[-1]), ks, **search)
        return self._sweep_of(fits, ks, rows.metric)

    def _sweep_of(self, fits: Sequence["Clustering"], ks: Sequence[int], metric: Metric) -> Sweep:
        restored = [metric.restore(fit.centers) for fit in fits]
        return Sweep(
            np.array([fit.withinss.sum() for fit in fits]),
            float(fits[0].totss),
            # Where only the direction counts, the mean of unit rows is as good a start as any.
            [fit.centers if own is None else own for fit, own in zip(fits, restored, strict=True)],
            [fit.labels for fit in fits],
            [k for k, fit in zip(ks, fits, strict=True) if not fit.converged],
        )


def partition_of(
    clustering: "Clustering", facts: Facts, assigner: NearestCenter, rows: PointSet | BlockSet
) -> Partition:
    centers = rows.metric.restore(clustering.centers)
    if centers is None and isinstance(rows, BlockSet):
        centers = _means_of_blocks(rows, clustering.centers)
    radii = assigner.distances(clustering.farthest, assigner.cluster_of_site, rows.metric)
    census = Census(_masses(clustering, rows), clustering.withinss)
    groups = Groups(clustering.sizes, facts, assigner, centers, radii, census)
    return Partition(clustering.labels, groups)


def _masses(clustering: "Clustering", rows: PointSet | BlockSet) -> Floats:
    if rows.weights is not None:
        return np.bincount(clustering.labels, rows.weights).astype(np.float64)
    return clustering.sizes.astype(np.float64) if clustering.masses is None else clustering.masses


def _means_of_blocks(rows: BlockSet, sites: Floats) -> Floats:
    """One more pass, for a metric whose embedding forgets the rows' lengths."""
    totals = rows.unembedded(partial(_totals_by_site, rows.metric, sites), add)
    means: Floats = totals[:, 1:] / totals[:, :1]
    return means


def _totals_by_site(metric: Metric, sites: Floats, block: Block) -> Floats:
    """For each site, the weight of its rows and then their weighted sums."""
    from pdcluster.core.kmeans import nearest

    totals = np.zeros((len(sites), 1 + len(block.columns)))
    if len(block.rows):
        codes, _ = nearest(metric.embed(block.points), sites, with_squares=False)
        weights = np.ones(len(codes)) if block.weights is None else block.weights
        for column, values in enumerate([weights, *(block.columns * weights)]):
            totals[:, column] = np.bincount(codes, values, len(sites))
    return totals
