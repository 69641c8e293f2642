"""Ruling out most edges of a long line by solving a short one, with no loss of exactness.

Move the weight of each value to the two grid points around it, keeping the mean. Under any centres
the sum of squares then rises by a constant, less something for each grid interval in which two
clusters meet. So the short line of grid points bounds the cost of an edge in each interval from
below, and the values between the intervals that stay possible can be merged.
"""

import math

import numpy as np

from pdcluster.core.arrays import Bools, Ints
from pdcluster.core.kmeans.one_column.counting import best_partition
from pdcluster.core.kmeans.one_column.line import Line, describe
from pdcluster.core.kmeans.one_column.penalised import best_prefixes

# The grid is solved about five times and the merged line twice, so with fewer values in an
# interval the direct search is as quick.
_LEAST_VALUES_PER_INTERVAL = 6
_LEAST_VALUES = 2000  # below it, the NumPy calls cost more than they save
_ROUNDING = 1e-9  # of the total cost: far above the error of sums of a billion positive terms


def best_edges(line: Line, k: int) -> Ints:
    """Those of the partition into `k` clusters with the least sum of squares."""
    count = len(line.values)
    # About k intervals stay possible around each edge. This size balances them against the grid.
    grid_size = k * math.isqrt(count) // 2
    if k == 1 or count < max(_LEAST_VALUES, _LEAST_VALUES_PER_INTERVAL * grid_size):
        return best_partition(line.chain(), k).edges
    grid = _grid(line, grid_size)
    is_possible, penalty = _possible_intervals(line, grid, k)
    # Each value that ends a step within a possible interval may be an edge.
    firsts, lengths = grid[:-1][is_possible] + 1, np.diff(grid)[is_possible]
    inner = np.repeat(firsts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
    edges = np.concatenate([[0], inner, [count]])
    merged = describe(line, edges, with_squares=False).chain()
    return edges[best_partition(merged, k, penalty).edges]


def _grid(line: Line, size: int) -> Ints:
    """The positions of about `size` values, so that no interval is both crowded and wide."""
    values, last = line.values, len(line.values) - 1
    by_rank = np.arange(size // 2) * last // (size // 2)
    by_value = values.searchsorted(np.linspace(values[0], values[-1], size // 8, endpoint=False))
    from_the_ends = np.exp(np.arange(size // 8) * (math.log(last) / (size // 8))).astype(np.int64)
    # Both sides of a gap are grid points, so that no value lies within it.
    parts = [by_rank, by_value, np.maximum(by_value - 1, 0), from_the_ends, last - from_the_ends]
    positions = np.sort(np.concatenate([*parts, [last]]))
    return positions[np.diff(positions, prepend=-1) > 0]


def _possible_intervals(line: Line, grid: Ints, k: int) -> tuple[Bools, float]:
    """Whether the optimum may have an edge in each interval, and a guess at its penalty."""
    points = line.values[grid]
    widths = np.diff(points)
    intervals = describe(line, grid, with_squares=False)
    # The shares of an interval's weight that go to its upper and to its lower grid point.
    share_up = np.clip((intervals.anchors - points[:-1] + intervals.leads) / widths, 0, 1)
    share_down = np.clip((points[1:] - intervals.anchors - intervals.leads) / widths, 0, 1)
    weights = np.append(intervals.mass * share_down, line.weights[-1])
    weights[1:] += intervals.mass * share_up
    short = Line(points, np.maximum(weights, line.weights[grid]))
    chain = short.chain()

    best = best_partition(chain, k)
    before = best_prefixes(chain, best.penalty).costs
    after = best_prefixes(chain.mirrored(), best.penalty).costs[::-1]
    bounds = (before + after)[1:-1]

    # The most by which the short line can understate the cost of its own best centres.
    cut = best.edges[1:-1] - 1
    between_centers = describe(short, best.edges, with_squares=False).chain().steps[1:]
    moved_mass = np.where(np.diff(grid) > 1, intervals.mass, 0)
    understated = (between_centers * moved_mass[cut] * widths[cut]).sum() / 2
    is_possible = bounds <= before[-1] * (1 + _ROUNDING) + understated
    is_possible[cut] = True
    return is_possible, best.penalty
