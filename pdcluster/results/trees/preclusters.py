"""The leaves of a preclustered tree, which are groups of rows, and how a cut reaches every row."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.rowsets import PointSet
from pdcluster.frames.rows import Rows
from pdcluster.results.models.assigners import NearestCell, averaging_metric
from pdcluster.results.models.census import Census
from pdcluster.results.models.facts import CutFacts
from pdcluster.results.models.partition import Groups, Partition

if TYPE_CHECKING:
    from pdcluster.core.kmeans.streamed.precluster import Cells


@dataclass(frozen=True, eq=False)
class Preclusters:
    cells: "Cells"
    leaves: PointSet  # the cells' means, weighted by their sizes
    height: int  # of the frame, with any rows that were dropped
    # An eager frame's rows and the leaf of each, or else a lazy frame, which no pickle holds.
    placed: tuple[Rows, Ints] | None = None
    lazy_frame: Any = None

    def partition(self, codes: Ints, facts: CutFacts) -> Partition:
        """From the cluster of each leaf."""
        sizes = np.bincount(codes + 1, self.cells.sizes)[1:].astype(np.int64)
        assigner = NearestCell(self.cells.sites, codes[self.cells.cell_of_site])
        groups = Groups(sizes, replace(facts, preclusters=len(codes)), assigner)
        partition = Partition(codes, groups).with_radii(self.leaves)
        return Partition(codes, replace(partition.groups, census=self._census(partition)))

    def _census(self, partition: Partition) -> Census:
        """A row's square about its centre is that about its cell's mean, plus the mean's own."""
        codes, groups = partition
        centers = averaging_metric(self.leaves.metric).embed(np.asarray(groups.centers))
        off_center = np.square(self.cells.means - centers[codes]).sum(axis=1)
        squares = self.cells.squares + self.cells.sizes * off_center
        by_cluster = np.bincount(codes + 1, squares)[1:].astype(np.float64)
        outside = float(self.cells.sizes[codes < 0].sum())
        return Census(groups.sizes.astype(np.float64), by_cluster, outside=outside)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"lazy_frame": None}
