"""For each row, the nearest among other rows."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import rectangle
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.space import space_between
from pdcluster.core.runtime.threads import run_blocks

_PAIRS_AT_ONCE = 1 << 17


def nearest_rows(points: Floats, others: Floats, metric: Metric) -> tuple[Ints, Floats]:
    """For each of `points`, its nearest among `others` (the first, on a tie) and the distance.

    A row that has a distance to none of them gets -1 and NaN.
    """
    nearest, distances = np.full(len(points), -1), np.full(len(points), np.nan)
    rows = np.flatnonzero(~metric.undefined_rows(points))
    space = space_between(points[rows], others, metric)

    def search(start: int, stop: int) -> None:
        found = rectangle(space, range(start, stop), range(len(others)))
        least = np.fmin.reduce(found, axis=1)
        distances[rows[start:stop]] = least
        nearest[rows[start:stop]] = np.where(least >= 0, (found == least[:, None]).argmax(1), -1)

    run_blocks(search, len(rows), _PAIRS_AT_ONCE // len(others) + 4)
    return nearest, distances
