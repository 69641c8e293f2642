"""The rows grouped by cluster, with the cheapest move from each cluster to each other at hand.

A move's toll is the row's cost in the target less its cost where it is. Each cluster owns a run of
tiles of slots, and a tournament tree over those tiles. A node holds, for every target, a lower
bound on the tolls beneath it. A row that arrives lowers the bounds at once. A row that leaves only
vacates its slot, and the bounds are raised when somebody asks for that target. A heap for each pair
of clusters would do the same with some twenty times the memory, and could not be built by vectors.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned
from pdcluster.core.kmeans.sized.problem import TERMS_PER_TASK, Problem, fill_costs, padded_targets
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES, Vector
from pdcluster.core.runtime.threads import run_blocks

TileVectors: TypeAlias = tuple[Vector, Vector, Vector, Vector]

TILE = 4 * LANES  # slots; four sums fill half of AVX2's registers
VACANT = -1
_LEAST_WIDTH_FOR_STORING = 6  # it saves nothing at 2 columns, and a fifth of the time at 7
_MOST_STORED_PER_VALUE = 4  # keeps the memory in proportion to the rows'


class Roster(NamedTuple):
    points: Floats  # (n, d) those of the problem
    weight_floor: float
    centers: Floats  # (k, d)
    center_columns: Floats  # (d, k padded)
    sizes: Ints  # (k,)
    first_tiles: Ints  # (k + 1,)
    owners: Ints  # (tiles,) the cluster of each
    values: Floats  # (tiles, d, TILE)
    rows: Ints  # (slots,) or VACANT
    weights: Floats  # (slots,) 0 if vacant
    own_costs: Floats  # (slots,) minus infinity if vacant, which makes every toll infinite
    stored_costs: Floats  # (tiles, k or 0, TILE)
    vacancies: Ints  # (slots,) a stack for each cluster, which starts at its first slot
    bounds: Floats  # (2 * tiles, k padded) a cluster's node i, from 1, is at 2 * its first tile + i
    costs: Floats  # (k padded,) of the row that is being moved


def _stored_targets(width: int, k: int) -> int:
    """Wide rows keep their costs, which are then far quicker to read than to compute again."""
    is_worth_it = width >= _LEAST_WIDTH_FOR_STORING and k <= _MOST_STORED_PER_VALUE * width
    return k if is_worth_it else 0


def roster_bytes(slots: int, width: int, k: int) -> int:
    return (
        8 * slots * (width + 4 + _stored_targets(width, k)) + 16 * padded_targets(k) * slots // TILE
    )


def roster_of(problem: Problem, labels: Ints, tile_counts: Ints) -> Roster:
    """It needs a `survey` before any move."""
    k, width, tiles = len(tile_counts), problem.points.shape[1], int(tile_counts.sum())
    roster = Roster(
        problem.points,
        problem.weight_floor,
        centers=np.empty((k, width)),
        center_columns=np.full((width, padded_targets(k)), np.inf),
        sizes=np.zeros(k, np.int64),
        first_tiles=np.concatenate([[0], tile_counts.cumsum()]),
        owners=np.arange(k).repeat(tile_counts),
        values=aligned((tiles, width, TILE), 0.0),
        rows=np.full(tiles * TILE, VACANT),
        weights=np.zeros(tiles * TILE),
        own_costs=np.empty(tiles * TILE),
        stored_costs=np.empty((tiles, _stored_targets(width, k), TILE)),
        vacancies=np.empty(tiles * TILE, np.int64),
        bounds=np.full((2 * tiles, padded_targets(k)), np.inf),
        costs=np.full(padded_targets(k), np.inf),
    )
    _enrol(roster, labels, problem.weights)
    return roster


def labels_of(roster: Roster) -> Ints:
    labels = np.empty(len(roster.points) + 1, np.int64)  # the last takes the vacant slots
    labels[roster.rows.reshape(-1, TILE)] = roster.owners[:, None]
    return labels[:-1]


def survey(roster: Roster, centers: Floats) -> None:
    """Take these centres, and make every bound exact."""
    roster.centers[:] = centers
    roster.center_columns[:, : len(centers)] = centers.T
    tiles_per_task = 1 + TERMS_PER_TASK // (TILE * centers.size)
    run_blocks(lambda *span: _survey_tiles(roster, *span), len(roster.owners), tiles_per_task)
    _play_tournaments(roster)


def least_tolls(roster: Roster) -> Floats:
    """(k, k) from each cluster to each. They are exact right after a `survey`."""
    return roster.bounds[2 * roster.first_tiles[:-1] + 1, : len(roster.sizes)]


@subroutine
def root_of(roster: Roster, cluster: int) -> Any:
    return 2 * roster.first_tiles[cluster] + 1


@subroutine
def vacancy_count(roster: Roster, cluster: int) -> Any:
    tiles = roster.first_tiles[cluster + 1] - roster.first_tiles[cluster]
    return tiles * TILE - roster.sizes[cluster]


@bare_kernel
def cheapest_slot(roster: Roster, cluster: int, target: int) -> int:
    """The slot with the least toll to `target`. The root's bound then is that toll."""
    first_tile, bounds = roster.first_tiles[cluster], roster.bounds
    leaves, base = roster.first_tiles[cluster + 1] - first_tile, 2 * first_tile
    while True:
        node = 1
        while node < leaves:
            node *= 2
            node += bounds[base + node + 1, target] < bounds[base + node, target]
        tile = first_tile + node - leaves
        tolls = _tolls(roster, tile, target)
        least = _lowest(tolls)
        if not least > bounds[base + node, target]:
            return int(tile * TILE + _first_at_most(tolls, least))
        bounds[base + node, target] = least
        while node > 1:
            least = min(least, bounds[base + (node ^ 1), target])
            node //= 2
            bounds[base + node, target] = least


@bare_kernel
def weigh(roster: Roster, slot: int) -> None:
    """Fill `roster.costs` for the row in that slot."""
    if roster.stored_costs.size:
        for cluster in range(len(roster.sizes)):
            roster.costs[cluster] = roster.stored_costs[slot // TILE, cluster, slot % TILE]
        return
    weight = max(roster.weights[slot], roster.weight_floor)
    fill_costs(roster.points, roster.rows[slot], weight, roster.center_columns, roster.costs)


@bare_kernel
def move(roster: Roster, slot: int, target: int) -> None:
    """Move the row that was last weighed. The target must have a vacancy."""
    new_slot = _seat(roster, roster.rows[slot], roster.weights[slot], target)
    own_cost = roster.costs[target]
    roster.own_costs[new_slot] = own_cost
    for cluster in range(roster.stored_costs.shape[1]):
        roster.stored_costs[new_slot // TILE, cluster, new_slot % TILE] = roster.costs[cluster]
    _vacate(roster, slot)
    first_tile = roster.first_tiles[target]
    node = roster.first_tiles[target + 1] - 2 * first_tile + new_slot // TILE
    lowered = 1
    while node > 0 and lowered > 0:
        lowered, start = 0, (2 * first_tile + node) * len(roster.costs)
        for lane in range(0, len(roster.costs), LANES):
            tolls = simd.load(roster.costs, lane) - simd.splat(own_cost)
            bounds = simd.load(roster.bounds, start + lane)
            lowered |= simd.bits(tolls < bounds)
            simd.store(roster.bounds, start + lane, simd.minimum(tolls, bounds))
        node //= 2


@subroutine
def _seat(roster: Roster, row: int, weight: float, cluster: int) -> Any:
    roster.sizes[cluster] += 1
    slot = roster.vacancies[roster.first_tiles[cluster] * TILE + vacancy_count(roster, cluster)]
    roster.rows[slot] = row
    roster.weights[slot] = weight
    for column in range(roster.points.shape[1]):
        roster.values[slot // TILE, column, slot % TILE] = roster.points[row, column]
    return slot


@subroutine
def _vacate(roster: Roster, slot: int) -> None:
    cluster = roster.owners[slot // TILE]
    roster.vacancies[roster.first_tiles[cluster] * TILE + vacancy_count(roster, cluster)] = slot
    roster.sizes[cluster] -= 1
    roster.rows[slot] = VACANT
    roster.weights[slot] = 0.0
    roster.own_costs[slot] = -np.inf


@bare_kernel
def _enrol(roster: Roster, labels: Ints, weights: Floats) -> None:
    for cluster in range(len(roster.sizes)):
        start, stop = roster.first_tiles[cluster] * TILE, roster.first_tiles[cluster + 1] * TILE
        for slot in range(start, stop):
            roster.vacancies[slot] = start + stop - 1 - slot  # the first slot is on top
    for row in range(len(labels)):
        _seat(roster, row, weights[row], labels[row])


@subroutine
def _tile_costs(roster: Roster, tile: int, cluster: int) -> TileVectors:
    if roster.stored_costs.size:
        return _load_tile(roster.stored_costs, (tile * len(roster.sizes) + cluster) * TILE)
    return _computed_costs(roster, tile, cluster)


@subroutine
def _load_tile(array: Floats, start: int) -> TileVectors:
    return (
        simd.load(array, start),
        simd.load(array, start + LANES),
        simd.load(array, start + 2 * LANES),
        simd.load(array, start + 3 * LANES),
    )


@subroutine
def _store_tile(array: Floats, start: int, vectors: TileVectors) -> None:
    for part in range(len(vectors)):
        simd.store(array, start + part * LANES, vectors[part])


@subroutine
def _computed_costs(roster: Roster, tile: int, cluster: int) -> TileVectors:
    """They have the bits of `fill_costs`, on which the bounds rely."""
    width = roster.centers.shape[1]
    first = second = third = fourth = simd.splat(0.0)
    for column in range(width):
        center = simd.splat(roster.centers[np.uint64(cluster), column])
        start = (tile * width + column) * TILE
        first += _squared(simd.load(roster.values, start) - center)
        second += _squared(simd.load(roster.values, start + LANES) - center)
        third += _squared(simd.load(roster.values, start + 2 * LANES) - center)
        fourth += _squared(simd.load(roster.values, start + 3 * LANES) - center)
    slot = tile * TILE
    return (
        first * _cost_weights(roster, slot),
        second * _cost_weights(roster, slot + LANES),
        third * _cost_weights(roster, slot + 2 * LANES),
        fourth * _cost_weights(roster, slot + 3 * LANES),
    )


@subroutine
def _squared(vector: Vector) -> Vector:
    return vector * vector


@subroutine
def _cost_weights(roster: Roster, slot: int) -> Vector:
    return simd.maximum(simd.load(roster.weights, slot), simd.splat(roster.weight_floor))


@subroutine
def _tolls(roster: Roster, tile: int, target: int) -> TileVectors:
    there, here = _tile_costs(roster, tile, target), _load_tile(roster.own_costs, tile * TILE)
    return there[0] - here[0], there[1] - here[1], there[2] - here[2], there[3] - here[3]


@subroutine
def _lowest(tolls: TileVectors) -> Any:
    first, second, third, fourth = tolls
    return simd.lowest(simd.minimum(simd.minimum(first, second), simd.minimum(third, fourth)))


@subroutine
def _first_at_most(tolls: TileVectors, limit: float) -> Any:
    matches = 0
    for part in range(len(tolls)):
        matches |= simd.bits(tolls[part] <= simd.splat(limit)) << (part * LANES)
    return simd.first_bit(matches)


@bare_kernel
def _survey_tiles(roster: Roster, start: int, stop: int) -> None:
    for tile in range(start, stop):
        cluster = roster.owners[tile]
        for target in range(roster.stored_costs.shape[1]):
            costs = _computed_costs(roster, tile, target)
            _store_tile(roster.stored_costs, (tile * len(roster.sizes) + target) * TILE, costs)
        _store_tile(roster.own_costs, tile * TILE, _tile_costs(roster, tile, cluster))
        for slot in range(np.uint64(tile * TILE), np.uint64((tile + 1) * TILE)):
            is_vacant = roster.rows[slot] == VACANT
            roster.own_costs[slot] = -np.inf if is_vacant else roster.own_costs[slot]
        leaf = np.uint64(roster.first_tiles[cluster + 1] + tile)
        for target in range(len(roster.sizes)):
            roster.bounds[leaf, target] = _lowest(_tolls(roster, tile, target))


@bare_kernel
def _play_tournaments(roster: Roster) -> None:
    bounds, stride = roster.bounds, len(roster.costs)
    for cluster in range(len(roster.sizes)):
        leaves = roster.first_tiles[cluster + 1] - roster.first_tiles[cluster]
        base = 2 * roster.first_tiles[cluster]
        for node in range(leaves - 1, 0, -1):
            for lane in range(0, stride, LANES):
                left = simd.load(bounds, (base + 2 * node) * stride + lane)
                right = simd.load(bounds, (base + 2 * node + 1) * stride + lane)
                simd.store(bounds, (base + node) * stride + lane, simd.minimum(left, right))
