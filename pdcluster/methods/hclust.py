"""Hierarchical clustering: the exact tree, and the approximate one on k-means centres."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, Self

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import (
    BlockedRows,
    fold_of,
    joined,
    sample_size,
    sampled,
    sampling_bytes,
    sampling_share,
)
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.rowsets import PointSet, RowSet
from pdcluster.core.runtime import memory
from pdcluster.frames.rows import Rows
from pdcluster.methods.base import Method, Sweep
from pdcluster.prepare.fitting import Prepared
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.lazy.streamed import StreamedMatrix
from pdcluster.prepare.matrix import Matrix
from pdcluster.results.fit import FittedRows
from pdcluster.results.models.assigners import averaging_metric
from pdcluster.results.models.facts import CutFacts, Facts
from pdcluster.results.models.partition import Partition, cut_of
from pdcluster.results.trees.cuts import Cut, large_counts
from pdcluster.results.trees.preclusters import Preclusters
from pdcluster.results.trees.tree import Tree

_MOST_ROWS_WITH_A_MATRIX = 16_000  # beyond these, the methods that need none take none
_BYTES_PER_ROW = 300


@dataclass(frozen=True)
class Linkage(Method):
    """Cuts of one tree."""

    name: str
    min_size: int = 1

    takes_weights = True  # as the sizes of clusters already formed at the rows

    @classmethod
    def behind(cls, facts: Facts) -> Self | None:
        return cls(facts.linkage, facts.min_size) if isinstance(facts, CutFacts) else None

    def most_clusters(self, rows: RowSet, k: int) -> int:
        return min(k, len(rows))

    def working_bytes(self, count: int, width: int) -> int:
        return 4 * min(count, _MOST_ROWS_WITH_A_MATRIX) ** 2 + count * (8 * width + _BYTES_PER_ROW)

    def fit(self, rows: RowSet, k: int, seed: int) -> Partition:
        if rows.weights is None or rows.weights.all():
            codes = self._codes(rows, k)
        else:  # a cluster of no size has no place in a tree
            counting, codes = np.flatnonzero(rows.weights), np.full(len(rows), -1)
            codes[counting] = self._codes(rows.subset(counting), k)
        return cut_of(codes, CutFacts(self.name, min_size=self.min_size), rows)

    def _codes(self, rows: RowSet, k: int) -> Ints:
        tree = rows.tree(self.name)
        if self.min_size > 1:  # a sample may lack the rows for so many large clusters
            k = min(k, int(large_counts(tree, self.min_size).max()))
        return Cut("k", k, self.min_size).codes(tree, self.name)

    def for_sample(self, share: float) -> Self:
        return replace(self, min_size=math.ceil(self.min_size * share))

    def sweep(self, rows: RowSet, ks: Sequence[int], seed: int, keep_codes: bool = False) -> Sweep:
        cuts = self._cuts(rows, [1, *ks])
        squares, centers = rows.squares_and_centers(cuts)
        return Sweep(squares[1:], squares[0], centers[1:], cuts[1:])

    def within(self, rows: RowSet, ks: Sequence[int], seed: int) -> Floats:
        return rows.sums_of_squares(self._cuts(rows, ks))

    def _cuts(self, rows: RowSet, ks: Sequence[int]) -> list[Ints]:
        from pdcluster.core.linkage import cut

        tree = rows.tree(self.name)
        return [cut(tree, k) for k in ks]


def check_preclustering(metric: Metric, missing: str) -> None:
    definition = metric.definition
    if definition.on_sphere or not definition.scalable:
        raise ValueError(
            f"precluster= groups rows by k-means, which does not follow metric={metric.name!r}. "
            "Leave it out, or build the tree on a sample of the rows and predict the rest."
        )
    if missing == "pairwise":
        raise ValueError("precluster= needs every value of a row. Pass missing='drop' or 'median'.")


def preclustered_tree(
    prepared: Prepared[Matrix], linkage: str, most: int, seed: int, lazy_frame: Any
) -> Tree[Any, Any]:
    """A tree on up to `most` k-means centres, weighted by their sizes."""
    from pdcluster.core.kmeans import nearest
    from pdcluster.core.kmeans.streamed.precluster import precluster

    matrix, grouping, placed = prepared.matrix, averaging_metric(prepared.metric), None
    if isinstance(matrix, StreamedMatrix):
        cells = precluster(matrix.blocks(grouping)[0], most, seed)
    else:
        assert isinstance(matrix, HeldMatrix)
        blocks, points = _as_blocks(matrix, grouping, most, seed)
        cells = precluster(blocks, most, seed)
        if lazy_frame is None:
            sites, _ = nearest(points, cells.sites, with_squares=False)
            placed = replace(matrix.rows, names=None), cells.cell_of_site[sites]
    if len(cells.means) < 2:
        raise ValueError("A tree with precluster= needs at least 2 distinct rows; there is only 1.")
    means = np.asarray(grouping.restore(cells.means))
    leaves = PointSet(means, prepared.metric, cells.sizes.astype(np.float64))
    fitted = FittedRows(prepared)
    fitted.release()
    library = matrix.library
    names = Rows(library, len(leaves), library.key_index("leaf", np.arange(len(leaves))))
    preclusters = Preclusters(cells, leaves, matrix.height, placed, lazy_frame)
    return Tree(leaves.tree(linkage), names, linkage, prepared.metric.title, fitted, preclusters)


def _as_blocks(matrix: HeldMatrix, metric: Metric, most: int, seed: int) -> tuple[BlockedRows, Any]:
    """Rows in memory as a stream would bring them, so that both give the same tree."""
    points = metric.embed(matrix.points)
    size = min(sample_size(points.shape[1], most), matrix.count)
    needed = (
        sampling_bytes(size, points.shape[1]) + 16 * matrix.count
    )  # and each row's number and leaf
    memory.reserve(needed, "Preclustering", matrix.count)
    fold = fold_of(points, np.sort(matrix.rows.in_frame(np.arange(matrix.count))))
    share = sampling_share(sample_size(points.shape[1], most), matrix.height, matrix.count)
    sample = joined(fold(partial(sampled, share, seed), add))
    low, high = metric.embed(matrix.extremes.ends)
    return BlockedRows(fold, matrix.count, sample, low, high), points
