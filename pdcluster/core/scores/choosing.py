"""Where the curve of sums of squares bends, and rows that are only a few points."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints

# At a bend the curve loses a third of its slope or more.
_BENDING = 1.5
# At a large k, one step changes W by no more than the luck of the search does.
_SPAN_OF_A_SLOPE = 0.1
# Clusters that average fewer rows cannot show a peak, and would only add chance findings.
LEAST_ROWS_PER_PEAK = 3
# Rows that repeat this few points, each this often on average, are that many clusters.
_MOST_POINT_MASSES, _LEAST_ROWS_PER_MASS = 10, 5
# So many points on a grid are answers on a rating scale, which are judged by their counts.
_LEAST_POINTS_OF_A_GRID = 4


class Support(NamedTuple):
    """What valleys separate in the rows."""

    size: int  # how many groups
    found_at: int | None  # the least k at which they are among the method's own clusters


def _slopes(
    ks: Ints, within: Floats, total: float, span: float = 0.0
) -> tuple[Ints, Floats, Floats]:
    """The inner k, and how steeply log W falls against log k before and after each.

    Without clusters W falls as a power of k, which is a straight line on those axes. A slope is
    taken to the next point, or to the farthest within `span` of log k.
    """
    if ks[0] > 1:
        ks, within = np.append(1, ks), np.append(total, within)
    ks = ks[within > 0]
    x, y = np.log(ks), np.log(within[within > 0])
    inner = np.arange(1, len(ks) - 1)
    left = np.minimum(inner - 1, x.searchsorted(x[inner] - span))
    right = np.maximum(inner + 1, x.searchsorted(x[inner] + span, side="right") - 1)
    before, after = ((y[inner] - y[end]) / (x[end] - x[inner]) for end in (left, right))
    return ks[inner], before, after


def sharpest_bend(ks: Ints, within: Floats, total: float, row_count: int) -> int | None:
    """The k at which the curve loses most slope; None if it has no inner point."""
    exact = ks[(within <= 0) & (ks > 1)]
    is_exact = len(exact) > 0 and _are_point_masses(exact[0], row_count)
    if is_exact and not len(clear_bends(ks, within, total)):
        return int(exact[0])  # W = 0 has no logarithm, and so no slope
    inner, before, after = _slopes(ks, within, total, _SPAN_OF_A_SLOPE)
    if not len(inner):
        return None
    # Once most clusters are single rows, the curve plunges and its slopes are erratic.
    losses = np.where(inner <= row_count / LEAST_ROWS_PER_PEAK, before - after, -np.inf)
    return int(inner[losses.argmax()])


def clear_bends(ks: Ints, within: Floats, total: float) -> Ints:
    inner, before, after = _slopes(ks, within, total)
    bends: Ints = inner[before > _BENDING * after]
    return bends


def _are_point_masses(distinct: int, row_count: int) -> bool:
    return distinct <= min(_MOST_POINT_MASSES, row_count / _LEAST_ROWS_PER_MASS)


def count_point_masses(points: Floats) -> int | None:
    """The number of distinct rows, if they are few and are not the steps of a rating scale."""
    from pdcluster.core.kmeans import count_distinct

    distinct = count_distinct(points, min(_MOST_POINT_MASSES + 1, len(points)))
    if not _are_point_masses(distinct, len(points)):
        return None
    is_grid = distinct >= _LEAST_POINTS_OF_A_GRID and all(map(_has_even_steps, points.T))
    return None if is_grid else distinct


def _has_even_steps(column: Floats) -> bool:
    """Whether the smallest step between its values recurs, if there are several steps."""
    steps = np.sort(np.diff(np.unique(column)))
    return len(steps) < 2 or bool(np.isclose(steps[0], steps[1], atol=0))
