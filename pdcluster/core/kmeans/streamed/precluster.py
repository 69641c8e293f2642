"""Reducing many rows to a few thousand cells, for a tree to be built on."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import BlockedRows
from pdcluster.core.kmeans import count_distinct, fit
from pdcluster.core.kmeans.streamed.passes import census, sample_for

# The cells need only be small, not the best there are.
_ITERATIONS = 10


class Cells(NamedTuple):
    """A row belongs to the cell of its nearest site."""

    means: Floats  # (m, d), in the order of the cells' first rows
    sizes: Ints
    sites: Floats  # (m, d), in the order that settled ties
    cell_of_site: Ints


def precluster(rows: BlockedRows, most: int, seed: int) -> Cells:
    """k-means on the sample places the sites; one pass over all rows fills the cells."""
    points = sample_for(rows, most).points
    sites = fit(
        points,
        count_distinct(points, most),
        nstart=1,
        init="k-means++",
        algorithm="lloyd",
        iter_max=_ITERATIONS,
        tol=0.0,
        weights=None,
        seed=seed,
    ).centers
    sizes, means, first_rows = census(rows, sites)
    used = np.flatnonzero(sizes)
    order = np.argsort(first_rows[used])
    return Cells(means[used[order]], sizes[used[order]], sites[used], np.argsort(order))
