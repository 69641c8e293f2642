"""Lloyd's iteration with exact assignments within the limits, sped up by momentum."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans.pacing import tick
from pdcluster.core.kmeans.sized.assignment import Assignment
from pdcluster.core.kmeans.sized.means import means_in

_STEPS_FORESEEN = 30  # a descent that would not catch its rival in so many like steps gives up


class Stopping(NamedTuple):
    """By default a descent goes on until every centre is the mean of its rows."""

    iter_max: int
    shift_limit: float = 0.0  # for the summed squared distances from the centres to the means
    slack: float = 0.0  # a step that gains less than this share of the sum of squares is the last
    rival: float = np.inf  # a sum of squares to beat


class Descent(NamedTuple):
    total: float  # the sum of squares about the means
    means: Floats
    prices: Floats
    iterations: int
    converged: bool


def descend(assignment: Assignment, stopping: Stopping) -> Descent:
    """Afterwards the assignment is optimal for its own centres, whyever the descent stopped.

    Limits make whole chains of clusters creep in one direction for hundreds of steps. So the
    centres overshoot the means as in Nesterov (1983), and go back whenever that does not pay.
    """
    total, means = np.inf, assignment.roster.centers
    streak = 0  # steps since the momentum was last lost
    for iteration in range(1, stopping.iter_max + 1):
        tick()
        new_means, _, new_total, shift = means_in(assignment.roster)
        is_at_rest = shift <= stopping.shift_limit
        if streak > 1 and new_total > total and not is_at_rest:
            centers, streak = means, 0
        else:
            gain = total - new_total
            is_hopeless = new_total - _STEPS_FORESEEN * gain > stopping.rival
            is_slow = stopping.slack > 0 and gain < stopping.slack * new_total
            if is_at_rest or is_hopeless or is_slow:
                return Descent(new_total, new_means, assignment.prices, iteration, is_at_rest)
            centers = new_means + (new_means - means) * (streak / (streak + 3))
            total, means = new_total, new_means
            streak += 1
        if iteration < stopping.iter_max:
            is_last = iteration + 1 == stopping.iter_max
            assignment.update(means if is_last else centers)
    return Descent(total, means, assignment.prices, stopping.iter_max, False)
