"""What is to be solved, and what a row costs in each cluster.

A row's cost is its weight times its squared distance to the centre. By duality, labels have the
least total cost within the limits if there is a price for each cluster such that
- every row is where its cost plus the price is lowest, and
- only full clusters have a price above 0, and only clusters of the least size one below 0.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.kmeans.rows import padded
from pdcluster.core.rowsets import PointSet
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_blocks

TERMS_PER_TASK = 2**21  # squared differences: about half a millisecond, worth waking a thread for


class Problem(NamedTuple):
    points: Floats  # (n, d)
    weights: Floats  # (n,)
    weight_floor: float  # what a weight of 0 counts as in a cost
    least: int  # at least 1
    most: int


def padded_targets(k: int) -> int:
    """Whole vectors, with a spare lane for `balancing`. Beyond the k, costs are infinite."""
    return padded(k + 1, LANES)


def middle_price(prices: Floats) -> float:
    """Only their differences decide a label. Measured from this one, most keep the most digits."""
    return float(np.sort(prices)[len(prices) // 2])


def squares_to_centers(points: Floats, centers: Floats, labels: Ints) -> Floats:
    return PointSet(points, Metric("sqeuclidean")).distances_to(centers, labels)


def cheapest_clusters(points: Floats, weights: Floats, centers: Floats, prices: Floats) -> Ints:
    """For each row, where its cost plus the price is lowest; the first of equals."""
    labels = np.empty(len(points), np.int64)
    center_columns = np.full((centers.shape[1], padded_targets(len(centers))), np.inf)
    center_columns[:, : len(centers)] = centers.T

    def label_block(start: int, stop: int) -> None:
        # A copy, so that one compiled kernel serves float32 and read-only rows too.
        block = np.array(points[start:stop], np.float64, order="C")
        costs = np.empty(center_columns.shape[1])
        _label(block, weights[start:stop], center_columns, prices, costs, labels[start:stop])

    run_blocks(label_block, len(points), 1 + TERMS_PER_TASK // centers.size)
    return labels


@bare_kernel
def _label(
    points: Floats,
    weights: Floats,
    center_columns: Floats,
    prices: Floats,
    costs: Floats,
    labels: Ints,
) -> None:
    for row in range(len(points)):
        fill_costs(points, row, weights[row], center_columns, costs)
        labels[row] = cheapest_cluster(costs, prices, len(prices), 0)


@subroutine
def fill_costs(
    points: Floats, row: int, weight: float, center_columns: Floats, costs: Floats
) -> None:
    for lane in range(0, len(costs), LANES):
        squares = simd.splat(0.0)
        for column in range(len(center_columns)):
            centers = simd.load(center_columns, column * len(costs) + lane)
            differences = simd.splat(points[row, column]) - centers
            squares += differences * differences
        simd.store(costs, lane, squares * simd.splat(weight))


@subroutine
def cheapest_cluster(costs: Floats, prices: Floats, k: int, favourite: int) -> int:
    """`favourite` wins a tie."""
    best, lowest = favourite, costs[favourite] + prices[favourite]
    for cluster in range(k):
        priced = costs[cluster] + prices[cluster]
        if priced < lowest:
            best, lowest = cluster, priced
    return best
