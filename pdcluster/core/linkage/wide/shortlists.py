"""For each cluster, a short list of its nearest others, from one scan of all pairs.

The scan bounds heights from below by way of `coarse` rows. A list keeps the lowest bounds, and the
highest of these is its *floor*: no cluster off the list is nearer than that.

Blocks of clusters meet as in a round-robin tournament. So two threads never write to the same list,
and each list gets its offers in one order, whatever the number of threads.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned
from pdcluster.core.linkage.methods import WARD
from pdcluster.core.linkage.subtrees.coarse import PAIR_LANES, CoarseRows, bound_strip, coarse_rows
from pdcluster.core.linkage.subtrees.grouping import (
    TILE_ROWS,
    Grouping,
    blocks_of,
    fold_lanes,
    fold_row,
)
from pdcluster.core.linkage.wide.forest import Forest, grouping_of, height_between
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_tasks

VACANT = -1

# A block's coarse rows stay in the second-level cache, and its strip near the first.
_CACHED_VALUES, _MOST_PLACES = 200_000, 1024
# With fewer places in a block, calling the kernel would take longer than its work.
_LEAST_PLACES = 64
# Guessing the floors costs an extra round, which shorter lists do not repay.
_LEAST_LENGTH_TO_GUESS = 32


class Shortlists(NamedTuple):
    """Clusters go by their position among the slots that were scanned."""

    others: Ints  # (m, length) or VACANT
    bounds: Floats  # (m, length) lower bounds on the heights with them
    floors: Floats  # (m + LANES,)


class _Entrants(NamedTuple):
    """With v the folded distances of two clusters, their height is 2 (v + Σ shifts) / Σ lightness.

    The floats have a vector's worth of padding.
    """

    slots: Ints
    shifts: Floats
    lightness: Floats
    teams: Floats  # clusters of one team do not list each other
    is_exact: bool
    cores: Floats  # by slot; no exact height is below that of either cluster


class _Match(NamedTuple):
    """The later of two blocks that meet, and room for the distances to it."""

    first: int  # cluster
    end: int
    first_lane: int  # the place at the start of its first panel
    strip: Floats  # (TILE_ROWS, lanes)
    folded: Floats  # (lanes + LANES,)


def scan(
    forest: Forest,
    slots: Ints,
    teams: Ints,
    length: int,
    is_exact: bool,
    progress: Progress,
    cores: Floats | None = None,
) -> Shortlists:
    """Lists of that `length` for the clusters in `slots`, of which large ones should come first.

    With `is_exact`, whatever may enter a list is measured, so that the bounds are the heights.
    That is slower, but tells apart what rounding cannot: ties, and tight groups far from the rest.
    """
    count, width = len(slots), forest.subtrees.anchors.shape[1]
    grouping = grouping_of(forest, slots)
    coarse = coarse_rows(forest.subtrees, grouping.rows)
    cores = np.zeros(len(forest.weights)) if cores is None else cores
    entrants = _entrants(forest, slots, teams, is_exact, cores)
    floors = np.full(count, np.inf)
    places = min(max(_CACHED_VALUES // width, _LEAST_PLACES), _MOST_PLACES)
    blocks, starts = blocks_of(grouping, places), grouping.starts.tolist()

    def play(lists: Shortlists, pairing: tuple[int, int]) -> None:
        (first, end), later = blocks[pairing[0]], blocks[pairing[1]]
        if teams[first] == teams[later[1] - 1]:  # teams ascend, so all between are the same
            return
        match = _match_against(*later, starts)
        for start in range(starts[first], starts[end], 2 * places):
            progress.advance(0)
            stop = min(start + 2 * places, starts[end])
            _play(forest, coarse, grouping, entrants, match, start, stop, lists)

    rounds = _tournament(len(blocks))
    if not is_exact and length >= _LEAST_LENGTH_TO_GUESS and len(blocks) > 1:
        # Most entries of a list that starts without a floor are soon pushed out again. A block is
        # a sample of the clusters, so its share of the list shows where the floor will end up.
        trial = _empty_lists(floors, math.ceil(length / len(blocks)) + 1)
        run_tasks(partial(play, trial), rounds[0])
        floors = trial.floors[:count]
    lists = _empty_lists(floors, length)
    for pairings in rounds:
        run_tasks(partial(play, lists), pairings)
    return lists


def _empty_lists(floors: Floats, length: int) -> Shortlists:
    """Lists that take only what lies below these floors."""
    others = np.full((len(floors), length), VACANT)
    return Shortlists(others, floors[:, None].repeat(length, axis=1), np.pad(floors, (0, LANES)))


def _entrants(forest: Forest, slots: Ints, teams: Ints, is_exact: bool, cores: Floats) -> _Entrants:
    count, (formula, _, by_centers) = len(slots), forest.criterion
    shifts, lightness, padded_teams = np.zeros((3, count + LANES))
    lightness[:count] = 1 / forest.subtrees.sizes[slots] if formula == WARD else 1.0
    # The mean over pairs of rows is the squared gap between the centres plus the two spreads.
    if formula == WARD and not by_centers:
        shifts[:count] = -forest.subtrees.spreads[slots]
    elif formula != WARD and by_centers:
        shifts[:count] = forest.subtrees.spreads[slots]
    padded_teams[:count] = teams
    return _Entrants(slots, shifts, lightness, padded_teams, is_exact, cores)


def _match_against(first: int, end: int, starts: list[int]) -> _Match:
    first_lane = starts[first] // PAIR_LANES * PAIR_LANES
    lanes = math.ceil((starts[end] - first_lane) / PAIR_LANES) * PAIR_LANES
    strip, folded = aligned((TILE_ROWS, lanes), 0.0), aligned((lanes + LANES,), 0.0)
    return _Match(first, end, first_lane, strip, folded)


def _tournament(count: int) -> list[list[tuple[int, int]]]:
    """Rounds of pairings `i <= j`, with no block twice in a round."""
    rounds = [[(block, block) for block in range(count)]]
    for total in range(count):
        partners = ((block, (total - block) % count) for block in range(count))
        rounds.append([(block, partner) for block, partner in partners if block < partner])
    return [pairings for pairings in rounds if pairings]


@bare_kernel
def _play(
    forest: Forest,
    coarse: CoarseRows,
    grouping: Grouping,
    entrants: _Entrants,
    match: _Match,
    start: int,
    stop: int,
    lists: Shortlists,
) -> None:
    """Measure from the places start..stop to the match's block, and make the offers."""
    formula, starts, folded = forest.criterion.formula, grouping.starts, match.folded
    has_single_rows = starts[match.end] - starts[match.first] == match.end - match.first
    for place in range(start, stop):
        line, own = place % TILE_ROWS, grouping.owners[place]
        if line == 0 or place == start:
            bound_strip(coarse, forest.criterion, place - line, match.first_lane, match.strip)
        fold_row(formula, match.strip, line, grouping.shares[place], place == starts[own], folded)
        if place + 1 < starts[own + 1]:
            continue
        origin = starts[match.first] - match.first_lane - match.first
        if not has_single_rows:
            for other in range(match.first, match.end):
                begin, end = starts[np.uint64(other)], starts[np.uint64(other + 1)]
                value = fold_lanes(formula, folded, match.first_lane, grouping.shares, begin, end)
                folded[np.uint64(origin + other)] = value
        _make_offers(
            forest, entrants, own, folded, origin, max(match.first, own + 1), match.end, lists
        )


@subroutine
def _make_offers(
    forest: Forest,
    entrants: _Entrants,
    own: int,
    values: Floats,  # the folded distances to cluster c are at `origin + c`
    origin: int,
    first: int,
    end: int,
    lists: Shortlists,
) -> None:
    """Offer `own` and each of the clusters first..end to one another's lists."""
    slots, shifts, lightness, teams, is_exact, cores = entrants
    own_shift, own_lightness = simd.splat(shifts[own]), simd.splat(lightness[own])
    for start in range(first, end, LANES):
        gaps = simd.load(values, origin + start) + (own_shift + simd.load(shifts, start))
        divisors = simd.splat(0.5) * (own_lightness + simd.load(lightness, start))
        floors = simd.maximum(simd.broadcast(lists.floors, own), simd.load(lists.floors, start))
        wanted = simd.bits(gaps < floors * divisors)
        if not wanted:
            continue
        wanted &= ~simd.bits(simd.broadcast(teams, own) == simd.load(teams, start))
        wanted &= (1 << min(end - start, LANES)) - 1
        bounds = gaps / divisors
        while wanted:
            lane = simd.first_bit(wanted)
            wanted &= wanted - 1
            other, bound = start + lane, simd.lane(bounds, lane)
            if is_exact:
                bound = height_between(forest, slots[own], slots[other])
                bound = max(bound, cores[slots[own]], cores[slots[other]])
            offer(lists, own, other, bound)
            offer(lists, other, own, bound)


@subroutine
def offer(lists: Shortlists, own: int, other: int, bound: float) -> None:
    """Enter `other` if it is below the floor. The list must be a heap, its highest bound first."""
    if bound >= lists.floors[own]:
        return
    others, bounds, length = lists.others[own], lists.bounds[own], lists.bounds.shape[1]
    position, child = 0, 1
    while child < length:
        sibling = min(child + 1, length - 1)
        child += bounds[np.uint64(sibling)] > bounds[np.uint64(child)]
        if bounds[np.uint64(child)] <= bound:
            break
        others[np.uint64(position)] = others[np.uint64(child)]
        bounds[np.uint64(position)] = bounds[np.uint64(child)]
        position, child = child, 2 * child + 1
    others[position], bounds[position] = other, bound
    lists.floors[own] = bounds[0]
