"""The farthest pair of wide rows between each two clusters, without measuring all in float64.

Coarse rows bound every distance from both sides, at a quarter of the cost. Only a pair whose upper
bound reaches the highest lower bound of its two clusters can be their farthest, and usually only
one does.
"""

import math
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned
from pdcluster.core.linkage.criterion import Criterion
from pdcluster.core.linkage.methods import COMPLETE
from pdcluster.core.linkage.subtrees.coarse import (
    LEEWAY,
    PAIR_LANES,
    CoarseRows,
    bound_strip,
    coarse_rows,
)
from pdcluster.core.linkage.subtrees.grouping import (
    TILE_ROWS,
    Grouping,
    Target,
    fold_lanes,
    fold_row,
)
from pdcluster.core.linkage.subtrees.summaries import singletons, squared_distance
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES

_SQUARES = Criterion(COMPLETE, 2, by_centers=False)
# With fewer columns, the bounds save less than sifting them costs.
_LEAST_COLUMNS = 96
# All pairs of fewer rows take hundredths of a second, and sifting them takes seconds to compile.
_LEAST_ROWS = 8000
# A pair on its own costs about four times as much as one in a block of products.
_MOST_MEASURED = 1 / 6
# The bounds of so many rows are sifted together. A cluster that is cut there is measured twice.
_LINES = 8 * TILE_ROWS
# A millisecond or so, after which products may take over.
_PLACES_PER_CALL = 32 * _LINES


class _Room(NamedTuple):
    first_lane: int  # the place at the start of the target's first panel
    bounds: Floats  # (_LINES, lanes)
    needed: Floats  # (lanes,) what an upper bound must reach for its pair to be measured
    pairs: Ints  # (_LINES * lanes, 2) the places of those that do


def coarse_if_it_pays(points: Floats, grouping: Grouping) -> CoarseRows | None:
    """The coarse rows by place."""
    if points.shape[1] < _LEAST_COLUMNS or len(grouping.rows) < _LEAST_ROWS:
        return None
    return coarse_rows(singletons(points, np.ones(len(points)), False), grouping.rows)


def enter_farthest(
    points: Floats,
    grouping: Grouping,
    coarse: CoarseRows,
    places: range,
    target: Target,
    progress: Progress,
) -> range:
    """Enter the largest squares from the first of these places, and give the places that are left.

    It stops once too many pairs need measuring: among ties, or where the clusters get small.
    """
    first_lane = target.start // PAIR_LANES * PAIR_LANES
    lanes = math.ceil((target.stop - first_lane) / PAIR_LANES) * PAIR_LANES
    pairs = np.empty((_LINES * lanes, 2), np.int64)
    room = _Room(first_lane, aligned((_LINES, lanes), 0.0), aligned((lanes,), 0.0), pairs)
    for start in places[::_PLACES_PER_CALL]:
        progress.advance(0)
        stop = min(start + _PLACES_PER_CALL, places.stop)
        reached = _sift(points, grouping, coarse, start, stop, room, target)
        if reached < stop:
            return range(reached, places.stop)
    return range(0)


@bare_kernel
def _sift(
    points: Floats,
    grouping: Grouping,
    coarse: CoarseRows,
    start: int,
    stop: int,
    room: _Room,
    target: Target,
) -> int:
    """Go on from the place `start`, and give the one that was reached."""
    rows, owners, matrix = grouping.rows, grouping.owners, target.matrix
    for top in range(start, stop, _LINES):
        bottom, first, count = min(top + _LINES, stop), top, 0
        for place in range(top, bottom, TILE_ROWS):
            bound_strip(coarse, _SQUARES, place, room.first_lane, room.bounds[place - top :])
        while first < bottom:
            end = min(grouping.starts[owners[first] + 1], bottom)
            _note_needs(grouping, owners[first], first - top, end - top, room, target)
            for place in range(first, end):
                count = _list_pairs(coarse, place, place - top, room, count)
            first = end
        if count > _MOST_MEASURED * _LINES * (target.stop - target.start):
            return top
        for index in range(count):
            place, other = room.pairs[index, 0], room.pairs[index, 1]
            entry = target.origins[owners[place]] + owners[other]
            matrix[entry] = max(matrix[entry], squared_distance(points, rows[place], rows[other]))
    return stop


@subroutine
def _note_needs(
    grouping: Grouping, own: int, first_line: int, end_line: int, room: _Room, target: Target
) -> None:
    """For the lanes of each later cluster, the highest that is known to lie under its entry."""
    starts, owners, needed = grouping.starts, grouping.owners, room.needed
    for line in range(first_line, end_line):
        fold_row(COMPLETE, room.bounds, line, 1.0, line == first_line, needed)
    for lane in range(min(max(starts[own + 1], target.start), target.stop) - room.first_lane):
        needed[lane] = np.inf
    for other in range(max(own + 1, owners[target.start]), owners[target.stop - 1] + 1):
        begin = max(starts[np.uint64(other)], target.start)
        end = min(starts[np.uint64(other + 1)], target.stop)
        highest = fold_lanes(COMPLETE, needed, room.first_lane, grouping.shares, begin, end)
        highest = max(highest, target.matrix[np.uint64(target.origins[own] + other)])
        for place in range(begin, end):
            needed[np.uint64(place - room.first_lane)] = highest
    for lane in range(target.stop - room.first_lane, len(needed)):
        needed[lane] = np.inf


@subroutine
def _list_pairs(coarse: CoarseRows, place: int, line: int, room: _Room, count: int) -> int:
    """Add the pairs of one line that may be farthest to the `count` listed, and count again."""
    lanes, own_doubt = len(room.needed), simd.broadcast(coarse.doubts, place)
    for word in range(0, lanes, 64):
        wanted = 0
        for lane in range(word, min(word + 64, lanes), LANES):
            doubts = own_doubt + simd.load(coarse.doubts, room.first_lane + lane)
            upper = simd.splat(LEEWAY) * simd.load(room.bounds, line * lanes + lane) + doubts
            wanted |= simd.bits(simd.load(room.needed, lane) <= upper) << (lane - word)
        while wanted:
            room.pairs[count, 0] = place
            room.pairs[count, 1] = room.first_lane + word + simd.first_bit(wanted)
            wanted &= wanted - 1
            count += 1
    return count
