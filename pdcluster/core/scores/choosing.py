"""How many clusters the rows support, and where the curve of their sums of squares bends."""

from collections.abc import Sequence

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime.threads import run_tasks

# Evidence for a valley, in standard deviations. A search of all borders of all k needs the usual
# three. Less will do for a k that has a valley at every border and that the curve points to as
# well, because that is one test, not a search.
_CLEAR_VALLEY, _VALLEY_AT_A_BEND = 3.0, 1.5
# At a bend the curve loses a third of its slope or more.
_BENDING = 1.5
# At a large k, one step changes W by no more than the luck of the search does.
_SPAN_OF_A_SLOPE = 0.1
# Clusters that average fewer rows cannot show a peak, and would only add chance findings.
_LEAST_ROWS_PER_PEAK = 3
# Cells of several clusters each may have no valley where they meet, so look well past the last k.
_LOOK_AHEAD = 3
# Rows that repeat this few points, each this often on average, are that many clusters.
_MOST_POINT_MASSES, _LEAST_ROWS_PER_MASS = 10, 5
# So many points on a grid are answers on a rating scale, which are judged by their counts.
_LEAST_POINTS_OF_A_GRID = 4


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
    losses = np.where(inner <= row_count / _LEAST_ROWS_PER_PEAK, before - after, -np.inf)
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


def count_separate(
    points: Floats, weights: Floats | None, partitions: Sequence[Floats], bends: Ints
) -> int:
    """The most groups that valleys separate in any of the partitions, each given by its centres.

    Pieces of one cluster have no valley between them, so too fine a partition counts no more.
    """
    from pdcluster.core.scores.valleys import joining_evidence

    masses = np.ones(len(points)) if weights is None else weights / weights.max()

    def count_in(centers: Floats) -> int:
        centers = np.unique(centers, axis=0)
        if not 2 <= len(centers) <= len(points) / _LEAST_ROWS_PER_PEAK:
            return 1
        joins = joining_evidence(points, masses, centers)
        if len(centers) in bends and joins.min() > _VALLEY_AT_A_BEND:
            return len(centers)
        return 1 + int(np.count_nonzero(joins > _CLEAR_VALLEY))

    return max(run_tasks(count_in, partitions), default=1)


def finer_partition(points: Floats, weights: Floats | None, largest_k: int) -> Floats:
    """The centres of a quick k-means beyond the k tried, to show whether those were too few."""
    from pdcluster.core import kmeans

    most = min(_LOOK_AHEAD * largest_k, max(len(points) // _LEAST_ROWS_PER_PEAK, 1))
    k = kmeans.count_distinct(points, most)
    return kmeans.fit(
        points,
        k,
        nstart=1,
        init="k-means++",
        algorithm="auto",
        iter_max=20,
        tol=0.0,
        weights=weights,
        seed=0,
    ).centers
