"""The means of a roster's clusters, and how far the centres are from them."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans.sized.roster import TILE, Roster
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES

_ROUNDING = 4 * 2.0**-52  # of a mean, as a share of its value
# As a share of the rows' spread: far above the rounding of a sum, far below the pull of one row.
_NEGLIGIBLE_SHIFT = 1e-13


class Means(NamedTuple):
    values: Floats  # (k, d)
    withinss: Floats  # (k,) about the centres
    total: float  # the sum of squares about the means
    shift: float  # the summed squared distances from the centres to the means, beyond rounding


def means_in(roster: Roster) -> Means:
    """A cluster whose rows all weigh 0 has no mean, and takes a costly row of another for one."""
    k = len(roster.sizes)
    values, masses, withinss = np.zeros(roster.centers.shape), np.zeros(k), np.zeros(k)
    total, shift = _average(roster, values, masses, withinss)
    if np.count_nonzero(masses) < k and total > 0:
        slots = np.flatnonzero(roster.weights)
        by_cost = slots[np.argsort(-roster.own_costs[slots], kind="stable")]
        weightless = np.flatnonzero(masses == 0)
        values[weightless] = roster.points[roster.rows[by_cost[: len(weightless)]]]
        shift = np.inf
    return Means(values, withinss, total, shift)


@bare_kernel
def _average(
    roster: Roster, means: Floats, masses: Floats, withinss: Floats
) -> tuple[float, float]:
    """The arrays come as zeros. It returns the `total` and the `shift`."""
    offsets = means  # until the means take their place
    _add_moments(roster, masses, offsets, withinss)
    total = mass = 0.0
    for cluster in range(len(masses)):
        total += withinss[cluster]
        mass += masses[cluster]
    negligible, shift = _NEGLIGIBLE_SHIFT * np.sqrt(total / mass), 0.0
    for cluster in range(len(masses)):
        for column in range(means.shape[1]):
            center, offset = roster.centers[cluster, column], offsets[cluster, column]
            step = offset / masses[cluster] if masses[cluster] > 0 else 0.0
            means[cluster, column] = center + step
            total -= step * offset
            if abs(step) > negligible + _ROUNDING * abs(center):
                shift += step * step
    return max(total, 0.0), shift


@subroutine
def _add_moments(roster: Roster, masses: Floats, offsets: Floats, squares: Floats) -> None:
    """Sums from the centres, not from 0, lose no digits to a large offset."""
    width = roster.centers.shape[1]
    for tile in range(len(roster.owners)):
        cluster = roster.owners[tile]
        mass = square = simd.splat(0.0)
        for lane in range(0, TILE, LANES):
            mass += simd.load(roster.weights, tile * TILE + lane)
        for column in range(width):
            center, offset = simd.splat(roster.centers[cluster, column]), simd.splat(0.0)
            for lane in range(0, TILE, LANES):
                values = simd.load(roster.values, (tile * width + column) * TILE + lane)
                weighted = (values - center) * simd.load(roster.weights, tile * TILE + lane)
                offset += weighted
                square += weighted * (values - center)
            offsets[cluster, column] += simd.total(offset)
        masses[cluster] += simd.total(mass)
        squares[cluster] += simd.total(square)
