"""Keeping each row's two nearest medoids up to date."""

import math

from pdcluster.core.arrays import Ints
from pdcluster.core.kmedoids.sources import Source, measure
from pdcluster.core.kmedoids.state import ROWS_AT_ONCE, TOLERANCE, Assignment, Cells, Scratch
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES


@bare_kernel
def assign(source: Source, state: Assignment, scratch: Scratch, count: int, leeway: float) -> None:
    """Start afresh with the first `count` rows of the scratch list.

    A later medoid displaces an earlier one if its distance is below `leeway` times that one's.
    """
    k = len(state.medoids)
    for start in range(0, count, ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, count)
        for place in range(start, stop):
            for rank in range(2):
                state.slots[scratch.rows[place], rank] = 0
                state.distances[scratch.rows[place], rank] = math.inf
        for first in range(0, k, LANES):
            choose(scratch, state.medoids, first)
            measure(source, scratch.chosen, scratch.rows, start, stop, scratch.distances)
            for place in range(start, stop):
                row, offset = scratch.rows[place], (place - start) * LANES
                if simd.lowest(simd.load(scratch.distances, offset)) >= state.distances[row, 1]:
                    continue
                for lane in range(min(LANES, k - first)):
                    _offer(state, row, first + lane, scratch.distances[offset + lane], leeway)


@subroutine
def swap(
    source: Source, cells: Cells, state: Assignment, scratch: Scratch, slot: int, candidate: int
) -> None:
    state.medoids[slot] = candidate
    assign(source, state, scratch, _list_rows_with_slot(state, scratch, slot), 1.0)
    for lane in range(LANES):
        scratch.chosen[lane] = candidate
    count = list_rows_in_reach(source, cells, state, scratch)
    for start in range(0, count, ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, count)
        measure(source, scratch.chosen, scratch.rows, start, stop, scratch.distances)
        for place in range(start, stop):
            row = scratch.rows[place]
            if not _has_slot(state, row, slot):
                _offer(state, row, slot, scratch.distances[(place - start) * LANES], 1.0)
    tally(cells, state)


@bare_kernel
def tally(cells: Cells, state: Assignment) -> None:
    """Work out all that follows from the rows' two distances."""
    total = 0.0
    for slot in range(len(state.medoids)):
        state.removal_costs[slot] = 0.0
    for row in range(len(state.weights)):
        nearest, second = state.distances[row, 0], state.distances[row, 1]
        total += state.weights[row] * nearest
        # A row without a second medoid is always visited, and so its stake never counts.
        state.stakes[row] = state.weights[row] * (second - nearest) if second < math.inf else 0.0
        state.removal_costs[state.slots[row, 0]] += state.stakes[row]
    state.total[0] = total
    for cell in range(len(cells.pivots)):
        farthest = 0.0
        for row in range(cells.bounds[cell], cells.bounds[cell + 1]):
            reach = cells.offsets[row] + _in_true_units(cells, state.distances[row, 1])
            state.reaches[row] = reach * (1 + TOLERANCE)
            farthest = max(farthest, state.reaches[row])
        state.cell_reaches[cell] = farthest


@bare_kernel
def list_rows_in_reach(source: Source, cells: Cells, state: Assignment, scratch: Scratch) -> int:
    """List, ascending, the rows to which a chosen row may be nearer than their second medoid."""
    if not len(cells.pivots):
        for row in range(len(state.weights)):
            scratch.rows[row] = row
        return len(state.weights)
    count = 0
    for start in range(0, len(cells.pivots), ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, len(cells.pivots))
        measure(source, scratch.chosen, cells.pivots, start, stop, scratch.distances)
        for cell in range(start, stop):
            to_pivot = simd.lowest(simd.load(scratch.distances, (cell - start) * LANES))
            to_pivot = _in_true_units(cells, to_pivot)
            if to_pivot < state.cell_reaches[cell]:
                for row in range(cells.bounds[cell], cells.bounds[cell + 1]):
                    scratch.rows[count] = row  # kept or overwritten, without a branch to mispredict
                    count += to_pivot < state.reaches[row]
    return count


@subroutine
def _list_rows_with_slot(state: Assignment, scratch: Scratch, slot: int) -> int:
    count = 0
    for row in range(len(state.weights)):
        scratch.rows[count] = row
        count += _has_slot(state, row, slot)
    return count


@subroutine
def choose(scratch: Scratch, rows: Ints, first: int) -> None:
    """Make a panel of `rows[first:]`. The last row fills the spare lanes."""
    for lane in range(LANES):
        scratch.chosen[lane] = rows[min(first + lane, len(rows) - 1)]


@subroutine
def _offer(state: Assignment, row: int, slot: int, distance: float, leeway: float) -> None:
    if distance < leeway * state.distances[row, 0]:
        state.slots[row, 1], state.distances[row, 1] = state.slots[row, 0], state.distances[row, 0]
        state.slots[row, 0], state.distances[row, 0] = slot, distance
    elif distance < leeway * state.distances[row, 1]:
        state.slots[row, 1], state.distances[row, 1] = slot, distance


@subroutine
def _has_slot(state: Assignment, row: int, slot: int) -> bool:
    return bool((state.slots[row, 0] == slot) | (state.slots[row, 1] == slot))


@subroutine
def _in_true_units(cells: Cells, distance: float) -> float:
    return math.sqrt(distance) if cells.takes_roots else distance
