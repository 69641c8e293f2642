"""Prices for a model to keep: ones at which no fitted row lies on a boundary, if there are any."""

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans.sized.assignment import Assignment
from pdcluster.core.kmeans.sized.problem import middle_price
from pdcluster.core.kmeans.sized.roster import least_tolls, survey
from pdcluster.core.runtime.threads import checkpoint

# As a share of the prices and the mean cost: above their rounding, with a wide berth.
_TIE = 1e-12
# In mean costs. The middle of a wider gap, as to a far outlier, would take all prices' digits.
_WIDEST_GAP = 1e3


def central_prices(assignment: Assignment) -> tuple[Floats, bool]:
    """The prices, and whether a row ties between two clusters even so.

    The solver ends at a corner of the region of optimal prices, where the rows that it moved last
    are all ties. The distances to any one cluster give a corner too, as do those from it. At that
    corner, each move to or from the cluster loses as much as the cheapest cycle through the move.
    So the mean of these corners leaves a tie only where a cycle of moves costs nothing.
    """
    roster, problem, prices = assignment.roster, assignment.problem, assignment.prices
    k = len(prices)
    survey(roster, roster.centers)
    tolls = least_tolls(roster)
    mean_cost = np.maximum(roster.own_costs, 0).sum() / len(problem.points)
    lengths = np.zeros((k + 1, k + 1))  # with the pool, which keeps unbound clusters at one price
    lengths[:k, :k] = np.minimum(_losses(tolls, prices), _WIDEST_GAP * mean_cost or np.inf)
    lengths[:k, k] = np.where(roster.sizes < problem.most, -prices, np.inf)
    lengths[k, :k] = np.where(roster.sizes > problem.least, prices, np.inf)
    distances = _all_distances(np.maximum(lengths, 0))[:k, :k]
    prices += (distances.mean(axis=1) - distances.mean(axis=0)) / 2
    prices -= middle_price(prices)
    losses = _losses(tolls, prices)
    np.fill_diagonal(losses, np.inf)
    return prices, bool(losses.min() <= _TIE * (np.ptp(prices) + mean_cost))


def _losses(tolls: Floats, prices: Floats) -> Floats:
    """What the row that minds least would lose by going from each cluster to each."""
    return tolls + (prices - prices[:, None])


def _all_distances(lengths: Floats) -> Floats:
    """By Floyd and Warshall, in place."""
    for node in range(len(lengths)):
        checkpoint()
        np.minimum(lengths, lengths[:, node, None] + lengths[node], out=lengths)
    return lengths
