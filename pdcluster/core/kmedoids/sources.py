"""Where distances come from: the rows' values, or a matrix in one of three layouts.

Each gives the distances from a panel of `LANES` chosen rows to a list of others.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned_empty
from pdcluster.core.distances.matrix import pair_cost, rectangle, row_origins
from pdcluster.core.distances.rules import Rule
from pdcluster.core.distances.space import Space, nothing_in_common, skips_columns, to_panels
from pdcluster.core.distances.tiles import TILE_ROWS, tile
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, case_of, subroutine
from pdcluster.core.runtime.simd import LANES, Vector
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.core.ties import ROWS_WITH_R_TIES

# A table holds the pair i, j at [i // LANES, j, i % LANES].
_TABLE, _SQUARE, _CONDENSED = range(3)
# In units of `pair_cost`. Half of a condensed matrix is read against the grain of the cache.
_COST_OF_READING = {_TABLE: 10, _SQUARE: 30, _CONDENSED: 300}
# Their mirror images are written in stretches of several cache lines.
_ROWS_MIRRORED_AT_ONCE = 64
# Half a megabyte of distances is still in cache when it is turned into panels.
_PAIRS_AT_ONCE = 1 << 16


class Stored(NamedTuple):
    """Distances that are measured already."""

    layout: int
    values: Floats  # flat
    origins: Ints  # where each row of a condensed or square matrix would begin
    numbers: Ints  # (n,) which of the matrix's rows each row is


Source: TypeAlias = Space | Stored


def from_condensed(condensed: Floats, count: int, rows: Ints) -> Stored:
    """Those of its `count` rows, read where they are."""
    # Read-only arrays are another type to Numba, which would compile every kernel again.
    values = np.require(condensed, np.float64, ["C", "W"])
    return Stored(_CONDENSED, values, row_origins(count), rows)


def squared(source: Stored) -> Stored:
    """A condensed matrix as a square one, where a row's distances lie in the search's order."""
    count = len(source.origins)
    square = np.empty((count, count))

    def fill(start: int, stop: int) -> None:
        square[start:stop, start:stop] = 0
        for row, origin in enumerate(source.origins[start:stop].tolist(), start):
            square[row, row + 1 :] = source.values[origin + row + 1 : origin + count]
        square[start:stop, start:stop] += square[start:stop, start:stop].T
        square[stop:, start:stop] = square[start:stop, stop:].T

    def reorder(start: int, stop: int) -> None:
        for row in square[start:stop]:
            row[: len(source.numbers)] = row.take(source.numbers)

    run_blocks(fill, count, _ROWS_MIRRORED_AT_ONCE)
    run_blocks(reorder, count, _ROWS_MIRRORED_AT_ONCE)
    return Stored(_SQUARE, square.ravel(), source.numbers * count, np.arange(len(source.numbers)))


def subset(source: Source, rows: Ints) -> Source:
    """Not for a table."""
    if isinstance(source, Space):
        return source._replace(points=source.points[rows])
    return source._replace(numbers=source.numbers[rows])


def cost_of_a_pair(source: Source) -> int:
    if isinstance(source, Space):
        return pair_cost(source)
    return _COST_OF_READING[source.layout]


def for_one_thread(source: Source) -> Source:
    """With room of its own in which to lay out the chosen rows."""
    if isinstance(source, Stored):
        return source
    count, width = source.points.shape
    # Only the first is used, but their number tells Minkowski's formula whether to follow R's bits.
    is_plain = source.exponent is None and source.rule is None
    panels = 1 if is_plain else min(count, ROWS_WITH_R_TIES) // LANES + 1
    room = aligned_empty(panels * width * LANES, np.float64)
    return source._replace(panels=room.reshape(panels, width, LANES))


def tabulated(source: Source) -> Stored:
    """All distances of a small source, at hand for vector loads."""
    count = len(source.points if isinstance(source, Space) else source.numbers)
    everyone, panel_count = np.arange(count), (count + LANES - 1) // LANES
    padded = np.minimum(np.arange(panel_count * LANES), count - 1)
    table = aligned_empty(panel_count * count * LANES, np.float64).reshape(-1, count, LANES)
    if isinstance(source, Space):
        source = source._replace(points=source.points[padded], panels=to_panels(source.points))

    def fill(start: int, stop: int) -> None:
        if isinstance(source, Stored):
            for panel in range(start, stop):
                measure(source, padded[panel * LANES :], everyone, 0, count, table[panel].ravel())
            return
        # By the kernel of `dist`, so that a small fit compiles nothing for its metric.
        band = rectangle(source, range(start * LANES, stop * LANES), range(count))
        rows = padded[start * LANES : stop * LANES]
        band[np.arange(len(band)), rows] = 0
        if skips_columns(source) and np.isnan(band).any():
            place, other = np.argwhere(np.isnan(band))[0]
            raise nothing_in_common(int(rows[place]), int(other), source)
        table[start:stop] = band.reshape(-1, LANES, count).transpose(0, 2, 1)

    run_blocks(fill, panel_count, _PAIRS_AT_ONCE // (count * LANES) + 1)
    return Stored(_TABLE, table.ravel(), np.empty(0, np.int64), everyone)


@bare_kernel
def measure(source: Source, chosen: Ints, rows: Ints, start: int, stop: int, out: Floats) -> None:
    """Fill `out` with a vector for each of `rows[start:stop]`: its distances to the chosen rows."""
    _measure(source, chosen, rows, start, stop, out)


def _measure(source: Source, chosen: Ints, rows: Ints, start: int, stop: int, out: Floats) -> None:
    raise NotImplementedError("Only compiled code can call this.")


@case_of(_measure, Space)
def _compute(source: Space, chosen: Ints, rows: Ints, start: int, stop: int, out: Floats) -> None:
    numbers = simd.splat(0.0)
    for lane in range(LANES):
        numbers = simd.with_lane(numbers, lane, float(chosen[lane]))
        for column in range(source.points.shape[1]):
            source.panels[0, column, lane] = source.points[chosen[lane], column]
    last = stop - 1  # it fills the spare rows of a tile
    for first in range(start, stop, TILE_ROWS):
        places = (first, min(first + 1, last), min(first + 2, last), min(first + 3, last))
        four = (rows[places[0]], rows[places[1]], rows[places[2]], rows[places[3]])
        distances = tile(source, four, (0, 0, 0, 0))
        for index in range(TILE_ROWS):
            vector = _zero_to_itself(distances[index], four[index], numbers, source.rule)
            simd.store(out, (places[index] - start) * LANES, vector)


@subroutine
def _zero_to_itself(distances: Vector, row: int, numbers: Vector, rule: Rule | None) -> Vector:
    """Where columns are skipped, a row may have nothing in common even with itself."""
    if rule is None:
        return distances
    return simd.where(numbers == simd.splat(float(row)), simd.splat(0.0), distances)


@case_of(_measure, Stored)
def _look_up(source: Stored, chosen: Ints, rows: Ints, start: int, stop: int, out: Floats) -> None:
    count = len(source.numbers)
    if source.layout == _CONDENSED:
        _read_condensed(source, chosen, rows, start, stop, out)
    elif source.layout == _SQUARE:
        for lane in range(LANES):
            origin = source.origins[source.numbers[chosen[lane]]]
            for place in range(start, stop):
                other = source.numbers[rows[place]]
                out[(place - start) * LANES + lane] = source.values[origin + other]
    elif _is_a_panel(chosen):
        for place in range(start, stop):
            distances = simd.load(source.values, chosen[0] * count + rows[place] * LANES)
            simd.store(out, (place - start) * LANES, distances)
    else:
        for lane in range(LANES):
            own_lane = chosen[lane] % LANES
            origin = (chosen[lane] - own_lane) * count + own_lane
            for place in range(start, stop):
                out[(place - start) * LANES + lane] = source.values[origin + rows[place] * LANES]


@subroutine
def _read_condensed(
    source: Stored, chosen: Ints, rows: Ints, start: int, stop: int, out: Floats
) -> None:
    for place in range(start, stop):
        row = source.numbers[rows[place]]
        for lane in range(LANES):
            other = source.numbers[chosen[lane]]
            low, high = min(row, other), max(row, other)
            distance = source.values[source.origins[low] + high] if low < high else 0.0
            out[(place - start) * LANES + lane] = distance


@subroutine
def _is_a_panel(chosen: Ints) -> bool:
    is_a_panel = chosen[0] % LANES == 0
    for lane in range(1, LANES):
        is_a_panel &= chosen[lane] == chosen[0] + lane
    return bool(is_a_panel)
