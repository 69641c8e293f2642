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
from pdcluster.core.kmeans.sized.problem import Problem, cheapest_clusters, middle_price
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
_TILES_WORTH_REGROUPING = 64  # fewer idle ones cost a descent less than regrouping does
_TERMS_PER_CALL = 2**26  # of searches and costs: under a tenth of a second


def assignment_bytes(count: int, width: int, k: int) -> int:
    """At worst a cluster with most rows doubles its room, while the others await their rows."""
    slots = int(3 * count * (1 + _SPARE_SHARE)) + k * (_SPARE_SLOTS + TILE)
    return roster_bytes(slots, width, k) + 16 * count  # with labels and the weights in costs


class Assignment:
    """Optimal for `centers`. Any `prices` will do to start from, but good ones save moves."""

    def __init__(self, problem: Problem, centers: Floats, prices: Floats) -> None:
        self.problem = problem
        self._network = network_of(prices, problem.least, problem.most)
        k, width = centers.shape
        self._steps_per_call = 1 + _TERMS_PER_CALL // ((k + TILE) * (k + width))
        tiles_needed = len(problem.points) * (1 + _SPARE_SHARE) / TILE + 2 * k
        self._most_tiles_kept = tiles_needed * (1 + _SPARE_SHARE) + _TILES_WORTH_REGROUPING
        weights = np.maximum(problem.weights, problem.weight_floor)
        labels = cheapest_clusters(problem.points, weights, centers, prices)
        sizes = np.maximum(np.bincount(labels, minlength=k), problem.least)
        self.roster = roster_of(problem, labels, _tiles_for(sizes))
        self.update(centers)

    @property
    def prices(self) -> Floats:
        return self._network.prices[: len(self.roster.sizes)].copy()

    def update(self, centers: Floats) -> None:
        survey(self.roster, centers)
        self._complete(settle)
        self._complete(balance)
        if self.problem.least == self.problem.most:  # nothing ties the prices to the pool's
            self._network.prices[: len(centers)] -= middle_price(self.prices)
        if len(self.roster.owners) > self._most_tiles_kept:
            self._regroup(_tiles_for(self.roster.sizes))

    def _complete(self, phase: Callable[[Roster, Network, int], int]) -> None:
        while (status := phase(self.roster, self._network, self._steps_per_call)) != DONE:
            checkpoint()
            if status == OUT_OF_SLOTS:
                sizes = self.roster.sizes
                is_full = sizes == TILE * np.diff(self.roster.first_tiles)
                expected = np.maximum(sizes, self.problem.least)
                self._regroup(_tiles_for(np.where(is_full, 2 * sizes, expected)))

    def _regroup(self, tile_counts: Ints) -> None:
        labels, centers = labels_of(self.roster), self.roster.centers
        del self.roster  # to make room for the next
        self.roster = roster_of(self.problem, labels, tile_counts)
        survey(self.roster, centers)


def _tiles_for(sizes: NDArray[Any]) -> Ints:
    slots = sizes * (1 + _SPARE_SHARE) + _SPARE_SLOTS
    tiles: Ints = np.ceil(slots / TILE).astype(np.int64)
    return tiles
