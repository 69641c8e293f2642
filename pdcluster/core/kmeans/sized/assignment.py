"""The labels of least cost within the size limits, kept up as the centres move."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.sized.balancing import (
    DONE,
    OUT_OF_SLOTS,
    Network,
    balance,
    network_of,
    settle,
)
from pdcluster.core.kmeans.sized.problem import Problem, cheapest_clusters
from pdcluster.core.kmeans.sized.roster import (
    TILE,
    Roster,
    labels_of,
    roster_bytes,
    roster_of,
    survey,
)
from pdcluster.core.runtime.threads import checkpoint

# A cluster takes in rows before it sheds others. Vacant slots cost as much to survey as full ones.
_SPARE_SHARE, _SPARE_SLOTS = 1 / 8, 8
_TERMS_PER_CALL = 2**26  # of searches and costs: under a tenth of a second


def assignment_bytes(count: int, width: int, k: int) -> int:
    """At first some clusters may hold all rows, while the others await theirs."""
    slots = int(2 * count * (1 + _SPARE_SHARE)) + k * (_SPARE_SLOTS + TILE)
    return roster_bytes(slots, width, k) + 16 * count  # with labels and the weights in costs


class Assignment:
    """Optimal for `centers`. Any `prices` will do to start from, but good ones save moves."""

    def __init__(self, problem: Problem, centers: Floats, prices: Floats) -> None:
        self.problem = problem
        self._network = network_of(prices, problem.least, problem.most)
        k, width = centers.shape
        self._steps_per_call = 1 + _TERMS_PER_CALL // ((k + TILE) * (k + width))
        weights = np.maximum(problem.weights, problem.weight_floor)
        labels = cheapest_clusters(problem.points, weights, centers, prices)
        sizes = np.maximum(np.bincount(labels, minlength=k), problem.least)
        self.roster = roster_of(problem, labels, _tiles_for(sizes))
        self.update(centers)
        needed = _tiles_for(self.roster.sizes)
        if len(self.roster.owners) > needed.sum() * (1 + _SPARE_SHARE):
            self._regroup(needed)

    @property
    def prices(self) -> Floats:
        return self._network.prices[:-1].copy()

    def update(self, centers: Floats) -> None:
        survey(self.roster, centers)
        self._complete(settle)
        self._complete(balance)

    def _complete(self, phase: Callable[[Roster, Network, int], int]) -> None:
        while (status := phase(self.roster, self._network, self._steps_per_call)) != DONE:
            checkpoint()
            if status == OUT_OF_SLOTS:
                self._regroup(_tiles_for(self.roster.sizes * (1 + _SPARE_SHARE)))

    def _regroup(self, tile_counts: Ints) -> None:
        labels, centers = labels_of(self.roster), self.roster.centers
        del self.roster  # to make room for the next
        self.roster = roster_of(self.problem, labels, tile_counts)
        survey(self.roster, centers)


def _tiles_for(sizes: NDArray[Any]) -> Ints:
    return np.ceil((sizes * (1 + _SPARE_SHARE) + _SPARE_SLOTS) / TILE).astype(np.int64)
