"""Rows rounded to 16-bit integers, whose products give lower bounds on their distances.

Integer products take half the time of float32's, and are exact, so every processor finds the same
bounds. If rounding moved two rows by e and f and left them g apart, then for any t in (0, 1) their
true squared distance is at least (1 − t) g² − 2 (e² + f²) / t, and at most
(1 + t) (g² + 2 (e² + f²) / t).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats, Ints, aligned_empty
from pdcluster.core.linkage.criterion import Criterion, raised
from pdcluster.core.linkage.subtrees.grouping import TILE_ROWS
from pdcluster.core.linkage.subtrees.summaries import Subtrees
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES, Vector
from pdcluster.core.runtime.threads import run_blocks

# A vector holds so many pairs of 16-bit integers.
PAIR_LANES = 2 * LANES

# Each row is scaled to this length. No value then overflows 16 bits, and no product 32.
_LENGTH = 32_767.0
# The t above. It is best near (e + f) / g, which is about this for a few hundred columns.
_MARGIN = 2.0**-11
# At least (1 + t) / (1 − t), with room for rounding.
LEEWAY = 1 + 2.01 * _MARGIN
# Covers float64's own rounding, as a share of a row's squared length.
_ROUNDING = 1e-15
# Below this, a sum of squares has lost bits to underflow.
_LEAST_SQUARE = 1e-290
# The origin only has to lie in the midst of the rows.
_ROWS_FOR_ORIGIN = 101
# A millisecond or two of work, in whole panels.
_ROWS_PER_TASK = 64 * PAIR_LANES


class CoarseRows(NamedTuple):
    """The bound on a squared distance is `bases[i] + bases[j] − scales[i] scales[j] product`."""

    panels: NDArray[np.int32]  # (places / PAIR_LANES, ⌈d / 2⌉, PAIR_LANES) two columns a value
    scales: Floats  # (places,) in whole panels
    bases: Floats  # (places,)
    doubts: Floats  # (places,) the square is at most `LEEWAY × bound + doubts[i] + doubts[j]`


def coarse_rows(subtrees: Subtrees, slots: Ints) -> CoarseRows:
    """The centres in these slots, or the rows if no centres are kept."""
    width = subtrees.anchors.shape[1]
    shape = (math.ceil(len(slots) / PAIR_LANES), math.ceil(width / 2), PAIR_LANES)
    panels = aligned_empty(math.prod(shape), np.int32).reshape(shape)
    panels.fill(0)
    coarse = CoarseRows(panels, *np.zeros((3, shape[0] * PAIR_LANES)))
    sample = subtrees.anchors[slots[:: len(slots) // _ROWS_FOR_ORIGIN + 1]]
    origin = np.sort(sample, axis=0)[len(sample) // 2]

    def round_block(start: int, stop: int) -> None:
        halves = panels.view(np.int16)
        _round(subtrees, slots, origin, start, stop, np.empty(width), halves, coarse)

    run_blocks(round_block, len(slots), _ROWS_PER_TASK)
    return coarse


@bare_kernel
def _round(
    subtrees: Subtrees,
    slots: Ints,
    origin: Floats,
    start: int,
    stop: int,
    moved: Floats,  # (d,) room for a row
    halves: NDArray[np.int16],  # the panels, a column at a time
    coarse: CoarseRows,
) -> None:
    for place in range(start, stop):
        slot, square = slots[place], 0.0
        for column in range(len(origin)):
            moved[column] = subtrees.anchors[slot, column] - origin[column]
            if len(subtrees.residuals):
                moved[column] += subtrees.residuals[slot, column]
            square += moved[column] * moved[column]
        unit = np.sqrt(max(square, _LEAST_SQUARE)) / _LENGTH
        panel, lane, per_unit = place // PAIR_LANES, place % PAIR_LANES, 1 / unit
        rounded_square, squared_error = 0.0, _ROUNDING * square
        for column in range(len(origin)):
            code = np.rint(moved[column] * per_unit)
            halves[panel, column // 2, 2 * lane + column % 2] = code
            rounded = code * unit
            rounded_square += rounded * rounded
            squared_error += (moved[column] - rounded) * (moved[column] - rounded)
        coarse.scales[place] = unit * np.sqrt(2 * (1 - _MARGIN))
        coarse.bases[place] = (1 - _MARGIN) * rounded_square - 2 * squared_error / _MARGIN
        coarse.doubts[place] = 2 * LEEWAY * 2 * squared_error / _MARGIN


@subroutine
def bound_strip(
    coarse: CoarseRows, criterion: Criterion, place: int, first_lane: int, strip: Floats
) -> None:
    """Bound the powers of the distances from `TILE_ROWS` places to the places from `first_lane` on.

    `place` is a multiple of `TILE_ROWS`, and `first_lane` begins a panel.
    """
    panels, pairs, lanes = coarse.panels, coarse.panels.shape[1], strip.shape[1]
    own = place // PAIR_LANES * pairs * PAIR_LANES + place % PAIR_LANES
    for lane in range(0, lanes, PAIR_LANES):
        other = first_lane + lane
        a = b = c = d = simd.splat(np.int32(0))
        for offset in range(0, pairs * PAIR_LANES, PAIR_LANES):
            others = simd.load(panels, other * pairs + offset)
            a = simd.add_products(simd.broadcast(panels, own + offset), others, a)
            b = simd.add_products(simd.broadcast(panels, own + offset + 1), others, b)
            c = simd.add_products(simd.broadcast(panels, own + offset + 2), others, c)
            d = simd.add_products(simd.broadcast(panels, own + offset + 3), others, d)
        sums = (a, b, c, d)
        for line in range(TILE_ROWS):
            first, second = simd.to_doubles(sums[line])
            first = _bounds(coarse, criterion, place + line, other, first)
            second = _bounds(coarse, criterion, place + line, other + LANES, second)
            simd.store(strip, line * lanes + lane, first)
            simd.store(strip, line * lanes + lane + LANES, second)


@subroutine
def _bounds(
    coarse: CoarseRows, criterion: Criterion, place: int, other: int, products: Vector
) -> Vector:
    bases = simd.broadcast(coarse.bases, place) + simd.load(coarse.bases, other)
    scales = simd.broadcast(coarse.scales, place) * simd.load(coarse.scales, other)
    return raised(criterion, simd.maximum(bases - scales * products, simd.splat(0.0)))
