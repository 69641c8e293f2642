"""How well clusters survive resampling.

Hennig (2007), Cluster-wise assessment of cluster stability.
"""

from collections.abc import Callable

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.threads import run_tasks
from pdcluster.core.scores.agreement import best_jaccard

# Larger fits use all threads themselves, and side by side would multiply the memory.
_MOST_ROWS_SIDE_BY_SIDE = 2000


def mean_jaccard(
    cluster: Callable[[Ints, int], Ints], labels: Ints, k: int, resamples: int, seed: int
) -> Floats:
    """The mean similarity of each cluster in `labels` to its best match in a bootstrap sample.

    `cluster(rows, seed)` labels those rows with at most `k` clusters. A row that is drawn several
    times counts once, since copies would cluster together for no good reason.
    """
    size = len(labels)

    def resample(number: int) -> Floats:
        rng = np.random.default_rng([seed, number])
        rows = np.flatnonzero(np.bincount(rng.integers(size, size=size)))
        similarity = best_jaccard(labels[rows], cluster(rows, int(rng.integers(2**63))), k)
        progress.advance()
        return similarity

    with Progress("stability", resamples, "sample") as progress:
        if size <= _MOST_ROWS_SIDE_BY_SIDE:
            similarities = run_tasks(resample, range(resamples))
        else:
            similarities = [resample(number) for number in range(resamples)]
    means: Floats = np.mean(similarities, axis=0)
    return means
