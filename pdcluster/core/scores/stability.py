"""How well clusters survive resampling.

Hennig (2007), Cluster-wise assessment of cluster stability.
"""

from collections.abc import Callable

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.threads import run_large_tasks

# Larger fits use all threads themselves, and side by side would multiply the memory.
_MOST_ROWS_SIDE_BY_SIDE = 2000
# A cross table of up to this many cells for each row is quicker to fill than the rows are to sort.
_CELLS_PER_ROW = 4


def mean_jaccard(
    cluster: Callable[[Ints, int], Ints],
    codes: Ints,
    count: int,
    weights: Floats | None,
    resamples: int,
    seed: int,
    least_rows_for_threads: int = 0,
    bytes_each: int = 0,
) -> Floats:
    """The mean similarity of each of `count` clusters to its best match in a bootstrap sample.

    `cluster(rows, seed)` gives those rows' codes, for any number of clusters. A row that is drawn
    several times counts once, since copies would cluster together for no good reason.
    """
    size = len(codes)

    def resample(number: int) -> Floats:
        rng = np.random.default_rng([seed, number])
        rows = np.flatnonzero(np.bincount(rng.integers(size, size=size)))
        found = cluster(rows, int(rng.integers(2**63)))
        progress.advance()
        return best_jaccard(codes[rows], found, count, None if weights is None else weights[rows])

    with Progress("stability", resamples, "sample") as progress:
        if least_rows_for_threads <= size <= _MOST_ROWS_SIDE_BY_SIDE:
            similarities = run_large_tasks(resample, range(resamples), bytes_each)
        else:
            similarities = [resample(number) for number in range(resamples)]
    means: Floats = np.mean(similarities, axis=0)
    return means


def best_jaccard(codes: Ints, others: Ints, count: int, weights: Floats | None = None) -> Floats:
    """For each cluster of `codes`, its Jaccard similarity to the closest of `others`; 0 if empty.

    Rows of code -1 are no cluster on their own side, but do enlarge one on the other side.
    """
    own, other = codes.astype(np.int64) + 1, others.astype(np.int64) + 1
    width = int(other.max()) + 1
    cell_of_row = own * width + other
    if count * width <= _CELLS_PER_ROW * len(own):
        shared = np.bincount(cell_of_row, weights)
        cells = np.flatnonzero(shared)
        shared = shared[cells]
    else:
        cells, ranks = np.unique(cell_of_row, return_inverse=True)
        shared = np.bincount(ranks, weights)
    first, second = np.divmod(cells, width)
    union = np.bincount(first, shared)[first] + np.bincount(second, shared)[second] - shared
    best = np.zeros(count + 1)
    np.maximum.at(best, first, np.where(second > 0, shared / union, 0))
    return best[1:]
