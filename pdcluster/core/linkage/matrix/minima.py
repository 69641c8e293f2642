"""The first minimum of a row that changes a little between searches.

A row is cut into stretches, each with a lower bound on its values: its floor. A search reads only
the stretches whose floors allow, which is a few hundred values rather than the whole row. That
matters where hubs outdate every row at every merge.
"""

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import LANES

NO_SLOT = -1
# Near the root of the usual row lengths, which balances reading floors against reading values.
STRETCH = 128


def unknown_floors(rows: int, slots: int) -> Floats:
    """(stretches, rows), so that one slot's floors in all rows lie side by side."""
    floors = np.empty((slots // STRETCH + 1, rows))
    floors.fill(-np.inf)
    return floors


@subroutine
def lower_floor(floors: Floats, row: int, slot: int, value: float) -> None:
    """Keep the floor valid when `row` gets `value` at `slot`."""
    stretch = np.uint64(slot) // np.uint64(STRETCH)
    floor = floors[stretch, row]
    floors[stretch, row] = value if value < floor else floor


@subroutine
def first_minimum(
    values: Floats, origin: int, start: int, penalties: Floats, floors: Floats, row: int
) -> tuple[int, float]:
    """The first slot j from `start` on with the lowest finite `values[origin + j]`, and that value.

    Slots with an infinite penalty do not count. The floors of `row` are tightened on the way.
    """
    first_stretch = start // STRETCH
    stretch = first_stretch
    best, least = NO_SLOT, np.inf
    while True:
        # Stretches of which nothing is known are read in turn; else the most promising is.
        if stretch == len(floors) or floors[stretch, row] > -np.inf:
            lowest_floor = np.inf
            for candidate in range(first_stretch, len(floors)):
                floor = floors[np.uint64(candidate), np.uint64(row)]
                if floor < lowest_floor:
                    stretch, lowest_floor = candidate, floor
            if lowest_floor == np.inf or stretch == best // STRETCH:
                return best, least
        begin = max(stretch * STRETCH, start)
        end = min((stretch + 1) * STRETCH, len(penalties) - LANES)
        slot, lowest = _scan(values, origin, penalties, begin, end)
        if lowest < least or (lowest == least and slot < best):
            best, least = slot, lowest
        if lowest == -np.inf:  # an overflow, which would pass for an unknown floor
            return best, least
        floors[stretch, row] = lowest
        stretch += 1


@subroutine
def _scan(values: Floats, origin: int, penalties: Floats, slot: int, end: int) -> tuple[int, float]:
    """As `first_minimum`, by looking at every slot from `slot` to `end`."""
    lows = places = infinity = simd.splat(np.inf)
    while slot + LANES <= end:
        vector = simd.load(values, origin + slot) + simd.load(penalties, slot)
        places = simd.where(vector < lows, simd.splat(float(slot)), places)
        lows = simd.minimum(vector, lows)
        slot += LANES
    first, lowest = NO_SLOT, simd.lowest(lows)
    if lowest < np.inf:
        places = simd.where(lows == simd.splat(lowest), places, infinity)
        place = simd.lowest(places)
        first = int(place) + simd.first_bit(simd.bits(places == simd.splat(place)))
    while slot < end:
        value = values[np.uint64(origin + slot)] + penalties[np.uint64(slot)]
        if value < lowest:
            first, lowest = slot, value
        slot += 1
    return first, lowest
