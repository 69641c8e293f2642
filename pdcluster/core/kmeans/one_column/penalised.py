"""The best partition of a line when each cluster costs a penalty, by dynamic programming.

The least cost of the first `stop` values is that of the first `start`, plus the penalty, plus the
sum of squares of the values between. The best `start` never falls as `stop` rises (the Monge
property), which lets a binary subdivision of the stops find them all in O(n log n).

Differences of running sums would lose a tight cluster beside a wide one. Instead the stops are
settled in batches, and each cluster tried is two parts that grow outward from the batch's pivot.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.one_column.line import Chain
from pdcluster.core.runtime.jit import bare_kernel, subroutine

# Its mass, how far its mean lies behind its latest value and from where it began, and its squares.
_Part: TypeAlias = tuple[float, float, float, float]
_EMPTY_PART = (0.0, 0.0, 0.0, 0.0)


class Prefixes(NamedTuple):
    """For each `stop` from 0 to n, the best partition of the values before it."""

    costs: Floats  # with the penalties
    starts: Ints  # of its last cluster

    def edges(self) -> Ints:
        """Of the best partition of all the values."""
        edges = [len(self.starts) - 1]
        while edges[-1]:
            edges.append(int(self.starts[edges[-1]]))
        return np.array(edges[::-1], np.int64)


def best_prefixes(chain: Chain, penalty: float) -> Prefixes:
    count = len(chain.steps)
    prefixes = Prefixes(np.zeros(count + 1), np.zeros(count + 1, np.int64))
    _settle_all(*chain, penalty, *prefixes, *np.empty((3, count + 1)))
    return prefixes


@bare_kernel
def _settle_all(
    steps: Floats,
    weights: Floats,
    penalty: float,
    costs: Floats,
    starts: Ints,
    # Of the part between each edge and the pivot:
    masses: Floats,
    distances: Floats,  # from its mean to the pivot's value
    squares: Floats,
) -> None:
    pivot = 0  # the last stop that is settled
    while pivot < len(steps):
        masses[pivot] = distances[pivot] = 0.0
        squares[pivot] = costs[pivot]
        part = _EMPTY_PART
        for start in range(pivot - 1, starts[pivot] - 1, -1):
            part = _grown(part, steps[start + 1], weights[start])
            masses[start], _, distances[start], squares[start] = part
            squares[start] += costs[start]  # wherever one is read, so is the other

        # A start after the pivot costs at least `ceiling`, so a stop that costs no more is settled
        # without one. So is the first stop, which has none.
        ceiling = costs[pivot] + penalty
        last = pivot
        part = _EMPTY_PART
        while last < len(steps):
            part = _grown(part, steps[last] if last > pivot else 0.0, weights[last])
            last += 1
            masses[last], _, distances[last], squares[last] = part
            if squares[last] > penalty:
                break

        stride = 1
        while 2 * stride <= last - pivot:
            stride *= 2
        first_start, last_start = starts[pivot], pivot
        while stride:
            stop = pivot + stride
            while stop <= last:
                low = starts[stop - stride] if stop - stride > pivot else first_start
                high = starts[stop + stride] if stop + stride <= last else last_start
                least, best = _best_start(masses, distances, squares, low, high, stop)
                costs[stop], starts[stop] = least + squares[stop] + penalty, best
                if costs[stop] > ceiling and stop > pivot + 1:
                    last, last_start = stop - 1, best
                stop += 2 * stride
            stride //= 2
        pivot = last


@bare_kernel
def sum_of_squares(steps: Floats, weights: Floats, edges: Ints) -> float:
    total = 0.0
    for stretch in range(len(edges) - 1):
        part = _EMPTY_PART
        for at in range(edges[stretch], edges[stretch + 1]):
            part = _grown(part, steps[at], weights[at])
        _, _, _, squares = part
        total += squares
    return total


@subroutine
def _grown(part: _Part, step: float, weight: float) -> _Part:
    """With one more value, a `step` farther on: Welford (1962), in a form that never subtracts."""
    mass, behind, distance, squares = part
    total = mass + weight
    ahead = behind + step
    behind = ahead * (mass / total)
    return total, behind, distance + ahead * (weight / total), squares + weight * behind * ahead


@subroutine
def _best_start(
    masses: Floats, distances: Floats, squares: Floats, low: int, high: int, stop: int
) -> tuple[float, int]:
    """Of the starts from `low` to `high`. The cost lacks what is the same for all of them."""
    mass, distance = masses[np.uint64(stop)], distances[np.uint64(stop)]
    least, best = np.inf, low
    for start in range(low, high + 1):
        at = np.uint64(start)  # spares the check for an index from the end
        between = distances[at] + distance
        reduced_mass = masses[at] / (masses[at] + mass) * mass
        cost = squares[at] + reduced_mass * between * between
        best = start if cost < least else best
        least = min(cost, least)
    return least, best
