"""The two phases of an exact assignment, as a flow of least cost between the clusters.

`settle` puts every row where it is cheapest at the old prices, whatever the sizes. `balance` then
restores the sizes by successive shortest paths (Ahuja, Magnanti and Orlin, 1993, section 9.7). The
graph has a node for each cluster, and an edge is the cheapest move of a row from one to another.
The prices are the nodes' potentials. One more node, the pool, hands out the clusters' quotas: an
edge to it raises a quota towards the most, and an edge from it lowers one towards the least.

Both return after a number of steps, so that Ctrl-C is heard, and go on where they left off.
"""

from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.sized.problem import cheapest_cluster, padded_targets
from pdcluster.core.kmeans.sized.roster import (
    Roster,
    cheapest_slot,
    move,
    root_of,
    vacancy_count,
    weigh,
)
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES, Vector

DONE, UNFINISHED, OUT_OF_SLOTS = range(3)


class Network(NamedTuple):
    """The pool is node k. Arrays over the nodes are padded to whole vectors."""

    least: int
    most: int
    prices: Floats
    quotas: Ints  # (k,)
    surpluses: Ints  # (k + 1,) a cluster's size less its quota; for the pool, all quotas less n
    distances: Floats  # from the source of the last search
    frontier: Floats  # those of the distances that may yet fall, and infinity for the others
    parents: Floats  # the node before each on its shortest path; floats, to share the vector masks
    slots: Ints  # (k,) of the row that a path brings to each cluster


def network_of(prices: Floats, least: int, most: int) -> Network:
    k = len(prices)
    node_prices, distances, frontier, parents = np.zeros((4, padded_targets(k)))
    node_prices[:k] = prices
    quotas, slots = np.empty((2, k), np.int64)
    surpluses = np.empty(k + 1, np.int64)
    return Network(least, most, node_prices, quotas, surpluses, distances, frontier, parents, slots)


@bare_kernel
def settle(roster: Roster, network: Network, steps: int) -> int:
    prices = network.prices
    for cluster in range(len(roster.sizes)):
        root = root_of(roster, cluster)
        for target in range(len(roster.sizes)):
            saving = prices[cluster] - prices[target]
            while roster.bounds[root, target] < saving:
                slot = cheapest_slot(roster, cluster, target)
                if not roster.bounds[root, target] < saving:
                    break
                weigh(roster, slot)
                best = cheapest_cluster(roster.costs, prices, len(roster.sizes), cluster)
                if best == cluster:  # the gain was lost in rounding
                    break
                if vacancy_count(roster, best) == 0:
                    return OUT_OF_SLOTS
                move(roster, slot, best)
                steps -= 1
                if steps == 0:
                    return UNFINISHED
    _set_quotas(roster, network)
    return DONE


@subroutine
def _set_quotas(roster: Roster, network: Network) -> None:
    """As near to the sizes as the prices allow."""
    pool = len(roster.sizes)
    network.surpluses[pool] = 0
    for cluster in range(pool):
        lowest = network.most if network.prices[cluster] > 0 else network.least
        highest = network.least if network.prices[cluster] < 0 else network.most
        network.quotas[cluster] = min(max(roster.sizes[cluster], lowest), highest)
        network.surpluses[cluster] = roster.sizes[cluster] - network.quotas[cluster]
        network.surpluses[pool] -= network.surpluses[cluster]


@bare_kernel
def balance(roster: Roster, network: Network, steps: int) -> int:
    surpluses = network.surpluses
    for _ in range(steps):
        source = 0
        for node in range(len(surpluses)):
            if surpluses[node] > surpluses[source]:
                source = node
        if surpluses[source] == 0:
            _rebase_prices(network)
            return DONE
        end = _find_path(roster, network, source)
        if not _confirm_path(roster, network, source, end):
            continue
        if not _has_room(roster, network, source, end):
            return OUT_OF_SLOTS
        _send_along_path(roster, network, source, end)
    return UNFINISHED


@subroutine
def _find_path(roster: Roster, network: Network, source: int) -> Any:
    """Dijkstra's search for the nearest node that lacks a row. New prices make the path free."""
    distances = network.distances
    for node in range(len(distances)):
        distances[node] = network.frontier[node] = np.inf
    distances[source] = 0.0
    nearest = source
    while network.surpluses[nearest] >= 0:
        network.frontier[nearest] = np.inf
        _relax_quotas(network, nearest)
        if nearest < len(roster.sizes):
            _relax_moves(roster, network, nearest)
        nearest = _nearest_in(network.frontier)
    for node in range(len(distances)):
        network.prices[node] += max(distances[nearest] - distances[node], 0.0)
    return nearest


@subroutine
def _relax_moves(roster: Roster, network: Network, cluster: int) -> None:
    start = root_of(roster, cluster) * len(network.prices)
    price, distance = simd.splat(network.prices[cluster]), simd.splat(network.distances[cluster])
    for lane in range(0, len(network.prices), LANES):
        lengths = simd.load(roster.bounds, start + lane) + (simd.load(network.prices, lane) - price)
        # Only rounding makes a length negative, and that could reopen a finished node.
        distances = distance + simd.maximum(lengths, simd.splat(0.0))
        is_shorter = distances < simd.load(network.distances, lane)
        _store_where(is_shorter, network.distances, lane, distances)
        _store_where(is_shorter, network.frontier, lane, distances)
        _store_where(is_shorter, network.parents, lane, simd.splat(float(cluster)))


@subroutine
def _store_where(mask: Vector, array: Floats, start: int, values: Vector) -> None:
    simd.store(array, start, simd.where(mask, values, simd.load(array, start)))


@subroutine
def _relax_quotas(network: Network, node: int) -> None:
    pool = len(network.quotas)
    if node == pool:
        for cluster in range(pool):
            if network.quotas[cluster] > network.least:
                _relax_quota(network, pool, cluster)
    elif network.quotas[node] < network.most:
        _relax_quota(network, node, pool)


@subroutine
def _relax_quota(network: Network, node: int, target: int) -> None:
    distance = network.distances[node] + max(network.prices[target] - network.prices[node], 0.0)
    if distance < network.distances[target]:
        network.distances[target] = network.frontier[target] = distance
        network.parents[target] = node


@subroutine
def _nearest_in(frontier: Floats) -> Any:
    lows = simd.splat(np.inf)
    for lane in range(0, len(frontier), LANES):
        lows = simd.minimum(simd.load(frontier, lane), lows)
    shortest = simd.lowest(lows)
    for lane in range(0, len(frontier), LANES):
        matches = simd.bits(simd.load(frontier, lane) == simd.splat(shortest))
        if matches and shortest < np.inf:
            return lane + simd.first_bit(matches)
    # Within limits that can be met, only infinite costs leave no way on.
    raise OverflowError("The squared distances are too large. Scale the columns.")


@subroutine
def _confirm_path(roster: Roster, network: Network, source: int, end: int) -> bool:
    """Find the row for each edge. False if a bound was that of a row which has left."""
    pool, node, holds = len(roster.sizes), end, True
    while node != source:
        parent = int(network.parents[node])
        if node != pool and parent != pool:
            root = root_of(roster, parent)
            bound = roster.bounds[root, node]
            network.slots[node] = cheapest_slot(roster, parent, node)
            holds &= roster.bounds[root, node] == bound
        node = parent
    return holds


@subroutine
def _has_room(roster: Roster, network: Network, source: int, end: int) -> bool:
    node = end
    while node != source:
        if node != len(roster.sizes) and vacancy_count(roster, node) == 0:
            return False
        node = int(network.parents[node])
    return True


@subroutine
def _send_along_path(roster: Roster, network: Network, source: int, end: int) -> None:
    pool, node = len(roster.sizes), end
    while node != source:
        parent = int(network.parents[node])
        if node == pool:
            network.quotas[parent] += 1
        elif parent == pool:
            network.quotas[node] -= 1
        else:
            weigh(roster, network.slots[node])
            move(roster, network.slots[node], node)
            cheapest_slot(roster, parent, node)  # or the next search would surely be misled
        node = parent
    network.surpluses[source] -= 1
    network.surpluses[end] += 1


@subroutine
def _rebase_prices(network: Network) -> None:
    """Make the pool's price 0, and clear the rounding that would give a price the wrong sign."""
    prices, pool = network.prices, len(network.quotas)
    for cluster in range(pool):
        price = prices[cluster] - prices[pool]
        limit = network.most if price > 0 else network.least
        prices[cluster] = price if network.quotas[cluster] == limit else 0.0
    prices[pool] = 0.0
