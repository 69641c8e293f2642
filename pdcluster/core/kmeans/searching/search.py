"""How much to search, and on which rows."""

from collections.abc import Callable

from pdcluster.core.kmeans.pacing import scan_work
from pdcluster.core.kmeans.rows import Points, subset
from pdcluster.core.kmeans.scanning.scan import Dataset, dataset_of
from pdcluster.core.kmeans.searching.chain import Effort, Found, best_of, improve
from pdcluster.core.kmeans.starts.randomness import substream
from pdcluster.core.kmeans.starts.sampling import draw_rows
from pdcluster.core.runtime.threads import run_tasks

_STARTS_PER_CHAIN = 5
_DEEPEST_BREATH = 16
_SWAP_WORK_PER_START = 4e5  # in units of `scan_work`
_LEAST_SAMPLE = 2**16
_SAMPLE_PER_CLUSTER = 400
_TINY_WORK = 1e5  # below this, a short chain takes little longer than setting it up


def search(
    dataset: Dataset, k: int, nstart: int, stream: int, seedings: Callable[[int], Points] | None
) -> Found:
    """The best of `nstart` starts, improved. They are k-means++, or else `seedings(number)`."""
    rows = dataset.rows
    size = max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * k)
    sample = (
        dataset_of(subset(rows, *draw_rows(rows, size, None, stream)))
        if len(rows.places) > 2 * size
        else dataset
    )
    work = scan_work(len(sample.rows.places), len(rows.middle), k)
    swaps_per_start = min(k * k / 9, _SWAP_WORK_PER_START // work) if k > 3 else 0
    is_tiny = work < _TINY_WORK
    chains = -(-nstart // _STARTS_PER_CHAIN) if not is_tiny else 1 if nstart * k <= 40 else 2
    depth = min(_DEEPEST_BREATH, 1 + k // 5)

    def run_chain(chain: int) -> Found:
        numbers, own = range(chain, nstart, chains), substream(stream, chain)
        swaps, patience = int(swaps_per_start * len(numbers)), min(len(numbers), _STARTS_PER_CHAIN)
        if seedings is None:
            # With many clusters the seedings differ little, and other trials gain far more.
            starts = min(len(numbers), 1 + 100 // k)
            return improve(sample, k, None, Effort(starts, swaps, depth, patience), own)
        best = best_of(*(improve(sample, k, seedings(number), Effort(), own) for number in numbers))
        return improve(sample, k, best.centers, Effort(1, swaps, depth, patience), own)

    found = run_tasks(run_chain, range(min(chains, nstart)))
    if sample is dataset:
        return best_of(*found)
    # A sample cannot rank close rivals, and may have missed a few rows far from the rest.
    best = best_of(*(improve(dataset, k, chain.centers, Effort(), stream) for chain in found))
    return improve(dataset, k, best.centers, Effort(1, 0, depth, min(nstart, 3)), stream)
