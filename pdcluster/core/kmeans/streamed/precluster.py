"""Reducing many rows to a few thousand cells, for a tree to be built on."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import BlockedRows
from pdcluster.core.kmeans.distinct import count_distinct
from pdcluster.core.kmeans.streamed.passes import members_of, sample_for
from pdcluster.core.kmeans.streamed.sampling import rough_centers


class Cells(NamedTuple):
    """A row belongs to the cell of its nearest site."""

    means: Floats  # (m, d), in the order of the cells' first rows
    sizes: Ints
    squares: Floats  # of the rows about their means
    sites: Floats  # (m, d), in the order that settled ties
    cell_of_site: Ints


def precluster(rows: BlockedRows, most: int, seed: int) -> Cells:
    """k-means on the sample places the sites; one pass over all rows fills the cells."""
    sample = sample_for(rows, most)
    sample = sample.take(np.lexsort(sample.columns))  # so that the rows' own order plays no part
    sites = rough_centers(sample, count_distinct(sample.points, most), seed)
    sizes, means, squares, first_rows = members_of(rows, sites)
    used = np.flatnonzero(sizes)
    order = np.argsort(first_rows[used])
    cells = used[order]
    return Cells(means[cells], sizes[cells], squares[cells], sites[used], np.argsort(order))
