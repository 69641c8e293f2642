"""Sums of squares about the means of groups."""

from collections.abc import Sequence

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime.jit import light_kernel
from pdcluster.core.runtime.threads import run_tasks

_LEAST_VALUES_FOR_THREADS = 50_000  # a pass over fewer is done before a thread has started


def squares_and_means(
    points: Floats, weights: Floats | None, labellings: Sequence[Ints]
) -> tuple[Floats, list[Floats]]:
    """The total for each labelling, and its groups' means. Weights are positive."""
    points = np.require(points, np.float64, ["C", "W"])
    weights = np.ones(len(points)) if weights is None else np.require(weights, None, ["C", "W"])

    def summarise(codes: Ints) -> tuple[float, Floats]:
        count = int(codes.max()) + 1
        means = np.zeros((count, points.shape[1]))
        total = _total(points, weights, codes, means, np.zeros(count))
        return total, points[0] + means

    if points.size < _LEAST_VALUES_FOR_THREADS:
        summaries = [summarise(codes) for codes in labellings]
    else:
        summaries = run_tasks(summarise, labellings)
    return np.array([total for total, _ in summaries]), [means for _, means in summaries]


@light_kernel
def _total(points: Floats, weights: Floats, codes: Ints, means: Floats, masses: Floats) -> float:
    """By running means (West, 1979), under which equal rows give exactly 0."""
    total = 0.0
    for row in range(len(points)):
        code, weight = codes[row], weights[row]
        earlier = masses[code]
        masses[code] += weight
        share, square = weight / masses[code], 0.0
        for column in range(points.shape[1]):
            # Measured from a row, so that a large offset costs the means no digits.
            step = points[row, column] - points[0, column] - means[code, column]
            means[code, column] += share * step
            square += step * step
        total += earlier * share * square
    return total
