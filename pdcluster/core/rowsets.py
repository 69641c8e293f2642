"""The rows that a method clusters or a score judges: points, their distances alone, or blocks.

Kernels are imported when they are used, so that importing the package does not load Numba.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NoReturn, Self

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block, BlockedRows, Fold, sample_size
from pdcluster.core.distances import formulas
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.labels import common_refinements
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.core.scores.cloud import coordinates, mixed_cloud, sampled_rows, unrounded

if TYPE_CHECKING:
    from pdcluster.core.linkage import Dendrogram

_PAIRS_AT_ONCE = 1 << 21  # 16 MB of distances
_BYTES_PER_PAIR = 80  # looking one up takes five numbers, and that may fill half of what is left
_VALUES_PER_BLOCK = 1 << 16  # the differences to the centres stay in a core's cache
_MOST_GROUPS_IN_A_PASS = 1000  # a sum of squared distances for every two of them takes 8 MB
_MOST_ROWS_TO_PLACE = 1 << 14  # their distances to the landmarks take 16 MB
_BYTES_PER_PLACED_ROW = 128 * 40  # its distances to the landmarks, while they are looked up
_BYTES_PER_CHOSEN_ROW = 16  # its number and its weight
# These see only differences between values, and so are not upset when rounding is undone.
_OF_DIFFERENCES = (formulas.MANHATTAN, formulas.MAXIMUM, formulas.MINKOWSKI)


class RowSet(ABC):
    """Codes number the clusters from 0 to `count - 1`, and each occurs."""

    weights: Floats | None

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def subset(self, rows: Ints) -> Self:
        """`rows` are ascending and distinct."""

    @abstractmethod
    def subset_bytes(self, count: int) -> int:
        """What a `subset` of so many rows takes."""

    @abstractmethod
    def between(self, rows: Ints, others: Ints) -> Floats: ...

    @abstractmethod
    def tree(self, linkage: str) -> "Dendrogram": ...

    @abstractmethod
    def widths(self, codes: Ints, count: int) -> tuple[Ints, Floats]:
        """Each row's nearest other cluster, and its silhouette width."""

    def count_distinct(self, at_most: int) -> int:
        return min(len(self), at_most)

    def centers(self, codes: Ints, count: int) -> Floats | None:
        """None where the rows have no values."""
        return None

    @abstractmethod
    def sample(self, k: int) -> tuple[Ints, "PointSet"]:
        """Enough rows to show `k` clusters: which they are, and a copy of them as points."""

    def sample_bytes(self, k: int) -> int:
        """What taking that `sample` allocates."""
        return 0

    def sums_of_squares(self, labellings: Sequence[Ints]) -> Floats:
        """The total within the clusters of each labelling, of which the last has the most.

        A cluster's is the sum of its squared distances over twice its size, which for Euclidean
        distances is the sum of squares about its mean. A row counts as often as its weight says.
        """
        most_groups = max(_MOST_GROUPS_IN_A_PASS, int(labellings[-1].max()) + 1)
        batches = common_refinements(labellings, most_groups)
        return np.concatenate([self._squares_in_one_pass(*batch) for batch in batches])

    def squares_and_centers(
        self, labellings: Sequence[Ints]
    ) -> tuple[Floats, Sequence[Floats | None]]:
        """`sums_of_squares`, and each labelling's `centers`."""
        centers = [self.centers(codes, int(codes.max()) + 1) for codes in labellings]
        return self.sums_of_squares(labellings), centers

    def _squares_in_one_pass(self, labellings: Sequence[Ints], finest: Ints) -> Floats:
        """For labellings whose clusters are all made of the groups of `finest`."""
        everyone = np.arange(len(self))
        order = np.argsort(finest, kind="stable")
        sizes, masses = np.bincount(finest), np.bincount(finest, self.weights)
        starts = np.cumsum(sizes) - sizes
        squares = np.zeros((len(sizes), len(sizes)))
        for rows, distances in self._bands(everyone, order):
            terms = np.square(distances, out=distances)
            if self.weights is not None:
                terms *= self.weights[rows, None] * self.weights[order]
            np.add.at(squares, finest[rows], np.add.reduceat(terms, starts, axis=1))
        totals = []
        for codes in labellings:
            coarse = codes[order[starts]]
            within = np.where(coarse == coarse[:, None], squares, 0).sum(axis=1)
            totals.append((within / np.bincount(coarse, masses)[coarse]).sum() / 2)
        return np.array(totals)

    def remoteness(self, codes: Ints, count: int) -> Floats:
        """How untypical of its cluster each row is: its mean distance to the rows there."""
        from pdcluster.core.statistics.groups import grouped_rows

        order, bounds = grouped_rows(codes, count)
        means = np.empty(len(self))
        for members in np.split(order, bounds[1:-1]):
            weights = np.ones(len(members)) if self.weights is None else self.weights[members]
            for rows, distances in self._bands(members, members):
                means[rows] = (distances * weights).sum(axis=1) / (weights.sum() or np.nan)
        return means

    def distances_to_rows(self, centers: Ints, codes: Ints) -> Floats:
        """From each row to its own of the rows `centers`."""
        from pdcluster.core.statistics.groups import grouped_rows

        order, bounds = grouped_rows(codes, len(centers))
        distances = np.empty(len(self))
        for center, members in zip(centers[:, None], np.split(order, bounds[1:-1]), strict=True):
            distances[members] = self.between(center, members)[0]
        return distances

    def _bands(self, rows: Ints, others: Ints) -> Iterator[tuple[Ints, Floats]]:
        pairs = min(_PAIRS_AT_ONCE, max(memory.room(), 0) // _BYTES_PER_PAIR)
        step = pairs // len(others) + 1
        for start in range(0, len(rows), step):
            band = rows[start : start + step]
            yield band, self.between(band, others)


@dataclass(frozen=True, eq=False)
class PointSet(RowSet):
    points: Floats
    metric: Metric
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.points)

    @property
    def has_means(self) -> bool:
        return self.metric.definition.has_means and not self.metric.pairwise

    @property
    def has_typical_centers(self) -> bool:
        """Whether a mean is like a row, so that `remoteness` takes linear time."""
        return self.has_means or (self.metric.definition.scalable and not self.metric.pairwise)

    def subset(self, rows: Ints) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, points=self.points.take(rows, axis=0), weights=weights)

    def subset_bytes(self, count: int) -> int:
        return count * (self.points[:1].nbytes + _BYTES_PER_CHOSEN_ROW)

    def between(self, rows: Ints, others: Ints) -> Floats:
        from pdcluster.core.distances.matrix import between

        distances = between(self.points[rows], self.points[others], self.metric)
        # Where gaps are skipped, a row may have nothing in common even with itself.
        distances[rows[:, None] == others] = 0
        return distances

    def tree(self, linkage: str) -> "Dendrogram":
        from pdcluster.core.linkage import from_points

        return from_points(self.points, linkage, self.metric, self.weights)

    def widths(self, codes: Ints, count: int) -> tuple[Ints, Floats]:
        from pdcluster.core.scores.silhouette import widths

        return widths(self.points, codes, count, self.metric, self.weights)

    def count_distinct(self, at_most: int) -> int:
        from pdcluster.core.kmeans import count_distinct

        points = self.metric.embed(self.points) if self.has_means else self.points
        return count_distinct(points, min(at_most, len(self)))

    def centers(self, codes: Ints, count: int) -> Floats:
        """Means, on the globe if the rows are; of nominal columns, the commonest level."""
        from pdcluster.core.statistics.groups import centers_of, typical_rows

        from_sphere = self.metric.definition.from_sphere
        if from_sphere is not None:
            return from_sphere(
                centers_of(self.metric.embed(self.points), codes, count, self.weights)
            )
        centers = centers_of(self.points, codes, count, self.weights)
        for column, kind in enumerate(self.metric.kinds):
            if kind == "nominal":
                levels = np.nan_to_num(self.points[:, column], nan=-1).astype(np.int64)
                rows = typical_rows(levels, codes, count, False, self.weights)
                centers[:, column] = np.where(rows < 0, np.nan, levels[rows])
        return centers

    def distances_to(self, centers: Floats, codes: Ints) -> Floats:
        """From each row to its own of the `centers`."""
        from pdcluster.core.distances.matrix import between
        from pdcluster.core.statistics.groups import grouped_rows

        if self.has_means and not self.metric.undefined_rows(centers).any():
            return self._distances_to_embedded(self.metric.embed(centers), codes)
        order, bounds = grouped_rows(codes, len(centers))
        distances = np.full(len(self), np.nan)
        is_defined = ~self.metric.undefined_rows(centers)
        for code, rows in enumerate(np.split(order, bounds[1:-1])):
            if len(rows) and is_defined[code]:
                distances[rows] = between(centers[[code]], self.points[rows], self.metric)[0]
        return distances

    def _distances_to_embedded(self, centers: Floats, codes: Ints) -> Floats:
        def measure(start: int, stop: int) -> Floats:
            differences = self.metric.embed(self.points[start:stop]) - centers[codes[start:stop]]
            return self.metric.from_squares(np.einsum("ij,ij->i", differences, differences))

        step = _VALUES_PER_BLOCK // self.points.shape[1] + 1
        return np.concatenate([np.empty(0), *run_blocks(measure, len(self), step)])

    def sample(self, k: int) -> tuple[Ints, "PointSet"]:
        rows = sampled_rows(len(self), self._most_sampled(k))
        return rows, self.subset(rows)

    def sample_bytes(self, k: int) -> int:
        return self.subset_bytes(min(len(self), self._most_sampled(k)))

    def _most_sampled(self, k: int) -> int:
        return sample_size(self.points.shape[1], k) if self.has_means else _MOST_ROWS_TO_PLACE

    def cloud(self) -> Floats:
        """The rows as Euclidean points, without the gaps that rounding leaves between values."""
        if self.has_means:
            return unrounded(self.metric.embed(self.points))
        if self.metric.definition.mixed:
            return mixed_cloud(self.points, self.metric.kinds, self.metric.weights)
        is_norm = self.metric.definition.formula in _OF_DIFFERENCES
        points = unrounded(self.points) if is_norm else self.points
        return coordinates(replace(self, points=points).between, np.arange(len(self)))

    def sums_of_squares(self, labellings: Sequence[Ints]) -> Floats:
        from pdcluster.core.statistics.squares import squares_and_means

        if not self.has_means:
            return super().sums_of_squares(labellings)
        return squares_and_means(self.metric.embed(self.points), self.weights, labellings)[0]

    def squares_and_centers(
        self, labellings: Sequence[Ints]
    ) -> tuple[Floats, Sequence[Floats | None]]:
        from pdcluster.core.statistics.squares import squares_and_means

        if (
            not self.has_means
            or self.metric.definition.on_sphere
            or self.metric.weights is not None
        ):
            return super().squares_and_centers(labellings)
        return squares_and_means(self.points, self.weights, labellings)

    def remoteness(self, codes: Ints, count: int) -> Floats:
        """The distance to the cluster's centre, where a mean is like a row."""
        from pdcluster.core.statistics.groups import centers_of

        if self.has_means and self.metric.definition.on_sphere:
            directions = centers_of(self.metric.embed(self.points), codes, count, self.weights)
            lengths = np.linalg.norm(directions, axis=1, keepdims=True)
            return self._distances_to_embedded(directions / np.where(lengths, lengths, 1), codes)
        if self.has_typical_centers:
            return self.distances_to(self.centers(codes, count), codes)
        return super().remoteness(codes, count)


@dataclass(frozen=True, eq=False)
class DistanceSet(RowSet):
    condensed: Floats  # of all pairs i < j, in row-major order
    count: int
    weights: Floats | None = None

    def __len__(self) -> int:
        return self.count

    def subset_bytes(self, count: int) -> int:
        return count * (4 * count + _BYTES_PER_CHOSEN_ROW)

    def subset(self, rows: Ints) -> Self:
        from pdcluster.core.distances.matrix import row_origins

        size = len(rows) * (len(rows) - 1) // 2
        memory.require(8 * size, f"The distances between {len(rows):,} of the rows", "Use fewer.")
        condensed, origins, start = np.empty(size), row_origins(self.count), 0
        for place, row in enumerate(rows[:-1], 1):
            stop = start + len(rows) - place
            self.condensed.take(origins[row] + rows[place:], out=condensed[start:stop])
            start = stop
        return type(self)(
            condensed, len(rows), None if self.weights is None else self.weights[rows]
        )

    def between(self, rows: Ints, others: Ints) -> Floats:
        from pdcluster.core.distances.matrix import row_origins

        first, second = np.minimum(rows[:, None], others), np.maximum(rows[:, None], others)
        distances = self.condensed.take(row_origins(self.count)[first] + second, mode="clip")
        return np.where(first == second, 0, distances)

    def tree(self, linkage: str) -> "Dendrogram":
        from pdcluster.core.linkage import from_condensed

        return from_condensed(self.condensed, linkage, self.weights)

    def sample(self, k: int) -> tuple[Ints, PointSet]:
        rows = sampled_rows(self.count, _MOST_ROWS_TO_PLACE)
        weights = None if self.weights is None else self.weights[rows]
        return rows, PointSet(coordinates(self.between, rows), Metric("euclidean"), weights)

    def sample_bytes(self, k: int) -> int:
        return min(self.count, _MOST_ROWS_TO_PLACE) * _BYTES_PER_PLACED_ROW

    def widths(self, codes: Ints, count: int) -> tuple[Ints, Floats]:
        from pdcluster.core.scores.silhouette import widths_from_condensed

        return widths_from_condensed(self.condensed, codes, count, self.weights)


@dataclass(frozen=True, eq=False)
class BlockSet(RowSet):
    """Rows that pass by in blocks, which is enough for k-means and for nothing quadratic."""

    weighted: BlockedRows  # those of positive weight, as the metric embeds them
    with_weightless: BlockedRows | None  # if there are others
    unembedded: Fold
    metric: Metric
    weights: None = None  # they come with the blocks
    _samples: dict[int, Block] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.weighted.size

    def sample_for(self, k: int) -> Block:
        """With `k` distinct rows, if there are so many. That may cost a pass, but only once."""
        from pdcluster.core.kmeans.streamed.passes import sample_for

        if not any(known >= k for known in self._samples):
            self._samples[k] = sample_for(self.weighted, k)
        return self._samples[max(self._samples)]

    def count_distinct(self, at_most: int) -> int:
        from pdcluster.core.kmeans import count_distinct

        points = self.sample_for(at_most).points
        return count_distinct(points, min(at_most, len(points)))

    def sample(self, k: int) -> tuple[Ints, PointSet]:
        block = self.sample_for(k)
        return block.rows, PointSet(block.points, Metric("euclidean"), block.weights)

    def _refuse(self, *arguments: object) -> NoReturn:
        raise TypeError("This compares every two rows, and so needs all of them in memory.")

    subset = subset_bytes = between = tree = widths = _refuse  # type: ignore[assignment]
