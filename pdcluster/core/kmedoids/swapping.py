"""Judging and making swaps of a medoid for another row.

One visit to the rows prices a candidate in the place of every medoid at once, as in Schubert and
Rousseeuw (2021), Fast and eager k-medoids clustering, Information Systems 101. Each lane of a
vector is one candidate, so the rows need no order, and every sum is formed row by row.
"""

import math

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmedoids.assigning import choose, list_rows_in_reach, swap
from pdcluster.core.kmedoids.sources import Source, measure
from pdcluster.core.kmedoids.state import ROWS_AT_ONCE, TOLERANCE, Assignment, Cells, Scratch
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES, Vector


@bare_kernel
def survey(
    source: Source,
    cells: Cells,
    state: Assignment,
    scratch: Scratch,
    candidates: Ints,
    swapped: Floats,
    added: Floats,
) -> None:
    """The change in the total from each candidate's best swap, and from adding it as a medoid.

    Both are NaN for a candidate that has no distance to some row.
    """
    for first in range(0, len(candidates), LANES):
        choose(scratch, candidates, first)
        if_swapped, _, if_added = _price_panel(source, cells, state, scratch)
        for lane in range(min(LANES, len(candidates) - first)):
            swapped[first + lane] = simd.lane(if_swapped, lane)
            added[first + lane] = simd.lane(if_added, lane)


@bare_kernel
def descend(
    source: Source,
    cells: Cells,
    state: Assignment,
    scratch: Scratch,
    candidates: Ints,
    panels_per_swap: int,
    most_panels: int,
    panel: int,
    fruitless: int,
) -> tuple[int, int]:
    """Go round the candidates from `panel`, and make the best swap of each `panels_per_swap`.

    It returns the next panel, and how many in a row have had no better swap. It stops when all
    have, or after about `most_panels`.
    """
    panel_count = (len(candidates) + LANES - 1) // LANES
    while fruitless < panel_count and most_panels > 0:
        best, best_slot, best_candidate = 0.0, -1, -1
        for _ in range(panels_per_swap):
            choose(scratch, candidates, panel * LANES)
            changes, slots, _ = _price_panel(source, cells, state, scratch)
            for lane in range(LANES):
                if simd.lane(changes, lane) < best - TOLERANCE * state.total[0]:
                    best, best_slot = simd.lane(changes, lane), int(simd.lane(slots, lane))
                    best_candidate = scratch.chosen[lane]
            panel = (panel + 1) % panel_count
        most_panels -= panels_per_swap
        fruitless += panels_per_swap
        if best_slot >= 0:
            swap(source, cells, state, scratch, best_slot, best_candidate)
            fruitless = 0
    return panel, fruitless


@subroutine
def _price_panel(
    source: Source, cells: Cells, state: Assignment, scratch: Scratch
) -> tuple[Vector, Vector, Vector]:
    """For each chosen row: the change from its best swap, that swap's slot, and from adding it."""
    if_added = zero = simd.splat(0.0)
    count = list_rows_in_reach(source, cells, state, scratch)
    is_every_row = count == len(state.weights)  # then the stakes' sums are known already
    for slot in range(len(state.medoids)):
        simd.store(scratch.losses, slot * LANES, zero)
        scratch.visited_stakes[slot] = state.removal_costs[slot] if is_every_row else 0.0
    for start in range(0, count, ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, count)
        measure(source, scratch.chosen, scratch.rows, start, stop, scratch.distances)
        for place in range(start, stop):
            row = scratch.rows[place]
            distances = simd.load(scratch.distances, (place - start) * LANES)
            fallbacks = simd.minimum(simd.broadcast(state.distances, 2 * row + 1), distances)
            changes = fallbacks - simd.broadcast(state.distances, 2 * row)
            changes *= simd.broadcast(state.weights, row)
            # A row that gains does so whichever medoid goes. One that loses, only if its own does.
            if_added += simd.minimum(zero, changes)
            slot = state.slots[row, 0]
            losses = simd.load(scratch.losses, slot * LANES) + simd.maximum(zero, changes)
            simd.store(scratch.losses, slot * LANES, losses)
            if not is_every_row:
                scratch.visited_stakes[slot] += state.stakes[row]
    least_losses, slots = _cheapest_removals(state, scratch)
    return if_added + least_losses, slots, if_added


@subroutine
def _cheapest_removals(state: Assignment, scratch: Scratch) -> tuple[Vector, Vector]:
    least, slots = simd.splat(math.inf), simd.splat(0.0)
    margin = simd.splat(TOLERANCE * state.total[0])
    for slot in range(len(state.medoids)):
        # Both sums are in row order, so they cancel exactly if all of the slot's rows were visited.
        out_of_reach = state.removal_costs[slot] - scratch.visited_stakes[slot]
        losses = simd.load(scratch.losses, slot * LANES) + simd.splat(out_of_reach)
        is_less = losses < least - margin
        least = simd.where(is_less, losses, least)
        slots = simd.where(is_less, simd.splat(float(slot)), slots)
    return least, slots
