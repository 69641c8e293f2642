"""Where distances come from: the rows' values, a table of all pairs, or a condensed matrix.

Each gives the distances from a panel of `LANES` chosen rows to a list of others.
"""

from typing import NamedTuple, TypeAlias, TypeGuard

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned_empty
from pdcluster.core.distances.matrix import pair_cost, rectangle
from pdcluster.core.distances.rules import Rule
from pdcluster.core.distances.space import Space, nothing_in_common, skips_columns, to_panels
from pdcluster.core.distances.tiles import TILE_ROWS, tile
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, case_of, subroutine
from pdcluster.core.runtime.simd import LANES, Vector
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.core.ties import ROWS_WITH_R_TIES

# In units of `pair_cost`. Half of a condensed matrix is read against the grain of the cache.
_COST_FROM_A_TABLE, _COST_FROM_CONDENSED = 10, 100
# Half a megabyte of distances is still in cache when it is turned into panels.
_PAIRS_AT_ONCE = 1 << 16


class Stored(NamedTuple):
    """Some rows of a condensed matrix, or a table.

    A table has no `origins`, and holds the pair i, j at [i // LANES, j, i % LANES].
    """

    values: Floats  # flat
    origins: Ints  # of all rows of the condensed matrix
    numbers: Ints  # (n,) which of those each row is


Source: TypeAlias = Space | Stored


def is_condensed(source: Source) -> TypeGuard[Stored]:
    return isinstance(source, Stored) and len(source.origins) > 0


def subset(source: Source, rows: Ints) -> Source:
    """Not for a table."""
    if isinstance(source, Space):
        return source._replace(points=source.points[rows])
    return source._replace(numbers=source.numbers[rows])


def cost_of_a_pair(source: Source) -> int:
    if isinstance(source, Space):
        return pair_cost(source)
    return _COST_FROM_CONDENSED if is_condensed(source) else _COST_FROM_A_TABLE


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
    return Stored(table.ravel(), np.empty(0, np.int64), everyone)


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
    if len(source.origins):
        _read_condensed(source, chosen, rows, start, stop, out)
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
