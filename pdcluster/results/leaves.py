"""How the cut of a preclustered tree, whose leaves are groups of rows, reaches every row."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.features import Features, Recipe
from pdcluster.frames.rows import Rows
from pdcluster.frames.source import Source
from pdcluster.frames.streamed import label_lazily

if TYPE_CHECKING:
    from pdcluster.core.kmeans.streamed.precluster import Cells


@dataclass(frozen=True, eq=False)
class Leaves:
    cells: "Cells"
    recipe: Recipe
    height: int  # of the frame, with any rows that were dropped
    # A lazy frame, or the rows of an eager one and the leaf of each.
    origin: Source | tuple[Rows, Ints]

    def spread(self, cuts: Mapping[Hashable, Ints]) -> Any:
        """From named labellings of the leaves, those of the rows; `cluster` alone is a Series."""
        if isinstance(self.origin, Source):
            by_site = {name: labels[self.cells.cell_of_site] for name, labels in cuts.items()}
            label = partial(_by_nearest_site, self.cells.sites, by_site)
            types = dict.fromkeys(cuts, np.int64)
            return label_lazily(self.origin, self.recipe, None, label, types)
        rows, leaf_of_row = self.origin
        return rows_labelled(rows, {name: labels[leaf_of_row] for name, labels in cuts.items()})


def rows_labelled(rows: Rows, columns: Mapping[Any, Any]) -> Any:
    if list(columns) == ["cluster"]:
        return rows.series("cluster", columns["cluster"])
    return rows.table(columns)


def _by_nearest_site(
    sites: Floats, cuts: Mapping[Hashable, Ints], features: Features
) -> dict[Hashable, Ints]:
    from pdcluster.core.kmeans import nearest

    site_of_row, _ = nearest(features.points, sites, with_squares=False)
    return {name: labels[site_of_row] for name, labels in cuts.items()}
