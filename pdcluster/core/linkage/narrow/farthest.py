"""The farthest pair of rows of two clusters, without visiting all pairs.

Stepping to the farthest row of the other cluster and back gives a long pair. By the triangle
inequality, a longer one needs two rows whose distances from that pair's midpoint sum to more than
its length, and few rows lie so far out (Malandain and Boissonnat, 2002). Those *outer* rows are
taken in runs, and the farthest corner of a run's box rules out most of their partners.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.formulas import SQUARES
from pdcluster.core.distances.space import Space
from pdcluster.core.distances.tiles import tile
from pdcluster.core.linkage.narrow.members import Members, only_of, panel_range, row_count
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import LANES, Vector

# Measuring so few pairs costs less than ruling them out.
_FEW_PAIRS = 1024
# Rows that merged early lie side by side, so a run has a small box. Testing it costs 1/16 of it.
_RUN = 64
# Room for the rounding of three distances.
_SAFETY = 1 - 1e-12
# A fourth step seldom finds a longer pair.
_STEPS = 3


class Room(NamedTuple):
    """Working space for one thread."""

    probe: Floats  # (1, d) the point from which a sweep measures
    own_squares: Floats  # what a sweep found, from the start of the cluster's first panel
    other_squares: Floats
    outer_rows: Ints
    outer_panels: Ints
    lows: Floats  # (d,) the box of a run
    highs: Floats


def room_for(most_rows: int, width: int) -> Room:
    """For clusters of up to `most_rows`."""
    return Room(
        probe=np.empty((1, width)),
        own_squares=np.empty(most_rows + 2 * LANES),
        other_squares=np.empty(most_rows + 2 * LANES),
        outer_rows=np.empty(most_rows, np.int64),
        outer_panels=np.empty(most_rows // LANES + 2, np.int64),
        lows=np.empty(width),
        highs=np.empty(width),
    )


@subroutine
def farthest_square(
    members: Members, own: int, other: int, enough: float, room: Room
) -> tuple[float, int]:
    """The largest squared distance, or anything from `enough` up; and the tiles that it took."""
    longest, tiles = 0.0, 0
    own_least = other_least = 0.0
    if row_count(members, own) * row_count(members, other) > _FEW_PAIRS:
        longest = _long_pair(members, own, other, enough, room)
        tiles = (row_count(members, own) + row_count(members, other)) // LANES
        if longest >= enough:
            return enough, tiles
        own_reach, _ = _sweep(members, own, room.probe, room.own_squares)
        other_reach, _ = _sweep(members, other, room.probe, room.other_squares)
        own_least = _least_square(longest, other_reach)
        other_least = _least_square(longest, own_reach)
    rows = _list_outer_rows(members, own, own_least, room)
    panels = _list_outer_panels(members, other, other_least, room)
    is_boxed = longest > 0
    for start in range(0, rows, _RUN):
        stop = min(start + _RUN, rows)
        if is_boxed:
            _fit_box(members.points, start, stop, room)
        for index in range(panels):
            panel = room.outer_panels[index]
            tiles += 1
            if is_boxed and not simd.bits(simd.splat(longest) < _to_corners(members, panel, room)):
                continue
            squares = only_of(members, other, panel, _over_run(members, start, stop, panel, room))
            longest = max(longest, simd.highest(squares))
            tiles += (stop - start) // 4
            if longest >= enough:
                return enough, tiles
    return longest, tiles


@subroutine
def _long_pair(members: Members, own: int, other: int, enough: float, room: Room) -> float:
    """The square of a long pair. Unless that is `enough`, the probe is left at its midpoint."""
    points, probe = members.points, room.probe
    square, row = 0.0, members.starts[own]
    for step in range(_STEPS):
        for column in range(points.shape[1]):
            probe[0, column] = points[row, column]
        square, row = _sweep(members, own if step % 2 else other, probe, room.own_squares)
        if square >= enough:
            break
    for column in range(points.shape[1]):
        probe[0, column] += (points[row, column] - probe[0, column]) / 2
    return square


@subroutine
def _sweep(members: Members, cluster: int, probe: Floats, out: Floats) -> tuple[float, int]:
    """Write the squares from the probe to a cluster's panels; give the largest, and its row."""
    space = Space(probe, members.panels, SQUARES, None, None)
    first_panel, end_panel = panel_range(members, cluster)
    largest = panels = simd.splat(0.0)
    for panel in range(first_panel, end_panel):
        squares = tile(space, (0, 0, 0, 0), (panel, panel, panel, panel))[0]
        squares = only_of(members, cluster, panel, squares)
        simd.store(out, (panel - first_panel) * LANES, squares)
        panels = simd.where(largest < squares, simd.splat(float(panel)), panels)
        largest = simd.maximum(squares, largest)
    square = simd.highest(largest)
    if square == 0:
        return square, members.starts[cluster]
    lane = simd.first_bit(simd.bits(largest == simd.splat(square)))
    return square, int(simd.lane(panels, lane)) * LANES + lane


@subroutine
def _least_square(longest: float, reach: float) -> float:
    """How far out a row must lie to beat the `longest`, if its partner lies within `reach`.

    All three are squares.
    """
    needed = max(np.sqrt(longest) * _SAFETY - np.sqrt(reach), 0.0)
    return float(needed * needed)


@subroutine
def _list_outer_rows(members: Members, own: int, least: float, room: Room) -> int:
    count, origin = 0, members.starts[own] // LANES * LANES
    for row in range(members.starts[own], members.starts[own + 1]):
        room.outer_rows[count] = row
        count += least == 0 or room.own_squares[row - origin] >= least
    return count


@subroutine
def _list_outer_panels(members: Members, other: int, least: float, room: Room) -> int:
    first_panel, end_panel = panel_range(members, other)
    count = 0
    for panel in range(first_panel, end_panel):
        room.outer_panels[count] = panel
        squares = simd.load(room.other_squares, (panel - first_panel) * LANES)
        count += least == 0 or simd.bits(simd.splat(least) <= squares) != 0
    return count


@subroutine
def _fit_box(points: Floats, start: int, stop: int, room: Room) -> None:
    for column in range(points.shape[1]):
        low, high = np.inf, -np.inf
        for index in range(start, stop):
            value = points[room.outer_rows[index], column]
            low, high = min(low, value), max(high, value)
        room.lows[column], room.highs[column] = low, high


@subroutine
def _to_corners(members: Members, panel: int, room: Room) -> Vector:
    """The squares to the box's farthest corners. Summed as distances are, they bound even bits."""
    width, total = len(room.lows), simd.splat(0.0)
    for column in range(width):
        values = simd.load(members.panels, (panel * width + column) * LANES)
        low, high = simd.broadcast(room.lows, column), simd.broadcast(room.highs, column)
        gaps = simd.maximum(values - low, high - values)
        total += gaps * gaps
    return total


@subroutine
def _over_run(members: Members, start: int, stop: int, panel: int, room: Room) -> Vector:
    """For each row of a panel, the largest square to the outer rows start..stop."""
    space = Space(members.points, members.panels, SQUARES, None, None)
    outer, last, largest = room.outer_rows, stop - 1, simd.splat(0.0)
    for at in range(start, stop, 4):
        second, third, fourth = min(at + 1, last), min(at + 2, last), min(at + 3, last)
        rows = (outer[at], outer[second], outer[third], outer[fourth])
        a, b, c, d = tile(space, rows, (panel, panel, panel, panel))
        largest = simd.maximum(largest, simd.maximum(simd.maximum(a, b), simd.maximum(c, d)))
    return largest
