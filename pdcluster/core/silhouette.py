"""Silhouette widths in linear memory. Rousseeuw (1987), J. Comput. Appl. Math. 20."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances import Metric, prepare, rectangle
from pdcluster.core.distances.space import nothing_in_common
from pdcluster.core.progress import Progress
from pdcluster.core.threads import run_blocks


def widths(points: Floats, labels: Ints, count: int, metric: Metric) -> tuple[Ints, Floats]:
    """Each row's nearest other cluster and its width. Every label in `0..count-1` occurs."""
    space, total = prepare(points, metric), len(points)
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels, minlength=count)
    neighbor, width = np.empty(total, np.int64), np.zeros(total)

    def measure(start: int, stop: int) -> None:
        distances = rectangle(space, range(start, stop), range(total))
        rows, own = np.arange(stop - start), labels[start:stop]
        distances[rows, rows + start] = 0
        for row, other in np.argwhere(np.isnan(distances))[:1]:
            raise nothing_in_common(int(row) + start, int(other))
        sums = np.add.reduceat(distances[:, order], sizes.cumsum() - sizes, axis=1)
        within = sums[rows, own] / np.maximum(sizes[own] - 1, 1)
        sums[rows, own] = np.inf
        neighbor[start:stop], between = (sums / sizes).argmin(axis=1), (sums / sizes).min(axis=1)
        defined = (sizes[own] > 1) & (within != between)
        np.divide(between - within, np.maximum(within, between), width[start:stop], where=defined)
        progress.advance(stop - start)

    with Progress("Silhouette", total, "row") as progress:
        run_blocks(measure, total, 32)
    return neighbor, width
