"""How much to search. The figures were set on real tables, by sum of squares against time.

A plan depends on the shape of the problem and on `nstart` alone, never on the clock.
"""

from typing import NamedTuple

from pdcluster.core.arrays import ceil_div
from pdcluster.core.kmeans.pacing import scan_work
from pdcluster.core.kmeans.rows import is_coded
from pdcluster.core.kmeans.searching.chain import Effort

# Below this a search is quick however long it goes on, so it ends only when it stops gaining.
_ROWS_FOR_A_BUDGET = 20_000

_STARTS_PER_CHAIN = 5  # more seedings gain less than the breathing of another chain
_MOST_BREATHS = 100  # only a safeguard: patience ends a chain long before
_CENTERS_PER_ADDED_ONE = 5  # a breath that adds more than a fifth undoes what earlier ones gained
_DEEPEST_BREATH = 16  # without a budget, many shallow breaths end lower than a few deep ones
_SEEDED_CENTERS = 100  # in a chain. With many clusters the seedings differ little.
_SWAP_WORK_PER_START = 4e5  # in units of `scan_work`: swaps then take about as long as the rest
_TINY_WORK = 1e5  # below this, a short chain takes little longer than setting it up
_TINY_CENTERS_FOR_ONE_CHAIN = 40  # to seed fewer takes less time than to wake a second thread

# A first sample has enough rows to place every centre, and a share of a large table.
_LEAST_SAMPLE = 2048
_FEWEST_PER_CLUSTER = 64
_MOST_PER_CLUSTER = 200  # wide rows need more, since the noise of a mean grows with the width
_ROWS_PER_SAMPLED_ONE = 32
_AMPLE_PER_CLUSTER = 400  # beyond it, the later rounds gain more from the same time
_LEAST_SAVING = 4  # a sample that saves less does not repay the rounds that check it

# A budget counts trials on all the rows; a sample buys as many more as it is smaller.
_TRIALS_PER_START = 0.6  # with 10 starts, about half the time of one plain k-means++ and Lloyd
_UNSAMPLED_BONUS = 2  # without a sample there are no rounds to pay for
# To sum and move a row in a trial costs as much as to scan it against so many more centres.
_TILED_UPKEEP = 8
_CODED_UPKEEP = 70
_FEWEST_TRIALS = 6  # in a chain, before there is another chain
_MOST_TRIALS = 20  # in a chain; by then it only fits the noise of its sample
_CHAINS_PER_START = 0.6  # six by default: two rounds reduce them to one
# A second seeding guards a long chain against a bad first one; breaths gain more than a third.
_TRIALS_PER_SEEDING = 5
_MOST_SEEDINGS = 2
_CENTERS_PER_HASTY_ONE = 3  # a few breaths must be deeper than many
_DEEPEST_HASTY_BREATH = 256  # the merges are serial, and deaf to Ctrl-C
_PATIENCE = 3  # one sample is not worth more failures
# Shares of the sum of squares. A sample's own noise is larger.
SAMPLE_SLACK = 1e-4
_SAMPLE_SUCCESS = 3e-4


class Plan(NamedTuple):
    sample_size: int  # the rows that each chain reads
    efforts: list[Effort]  # of each chain


def plan_search(count: int, width: int, k: int, nstart: int) -> Plan:
    if count < _ROWS_FOR_A_BUDGET:
        return Plan(count, _thorough_efforts(scan_work(count, width, k), k, nstart))
    size = first_sample_size(count, width, k)
    trials = _TRIALS_PER_START * nstart * count / size
    if size == count:
        trials = _TRIALS_PER_START * nstart * _UNSAMPLED_BONUS
    upkeep = _CODED_UPKEEP if is_coded(count, width) else _TILED_UPKEEP
    trials *= k / (k + upkeep)
    return Plan(size, _budgeted_efforts(round(trials), k, nstart))


def first_sample_size(count: int, width: int, k: int) -> int:
    """The rows on which each chain starts: all of them, if a sample would save little."""
    if count < _ROWS_FOR_A_BUDGET:
        return count
    per_cluster = min(max(2 * width, _FEWEST_PER_CLUSTER), _MOST_PER_CLUSTER)
    share = min(count // _ROWS_PER_SAMPLED_ONE, _AMPLE_PER_CLUSTER * k)
    size = max(_LEAST_SAMPLE, per_cluster * k, share)
    return count if count < _LEAST_SAVING * size else size


def breathing(k: int, starts: int, breaths: int) -> Effort:
    """The effort of a chain within a budget."""
    depth = min(1 + k // _CENTERS_PER_HASTY_ONE, _DEEPEST_HASTY_BREATH)
    return Effort(starts, 0, breaths, depth, _PATIENCE, SAMPLE_SLACK, _SAMPLE_SUCCESS)


def _budgeted_efforts(trials: int, k: int, nstart: int) -> list[Effort]:
    chains = max(min(trials // _FEWEST_TRIALS, round(_CHAINS_PER_START * nstart)), 1)
    if chains > 1:
        chains -= chains % 2  # an odd one would leave a core idle
    trials = min(max(trials // chains, 2), _MOST_TRIALS)
    starts = min(ceil_div(trials, _TRIALS_PER_SEEDING), _MOST_SEEDINGS, nstart)
    return [breathing(k, starts, trials - starts)] * chains


def _thorough_efforts(work: int, k: int, nstart: int) -> list[Effort]:
    chains = _chain_count(work, k, nstart)
    # Close optima multiply with k; up to three clusters, the seedings alone find the best.
    swaps_per_start = min((k / 3) ** 2, _SWAP_WORK_PER_START // work) if k > 3 else 0
    depth = min(_DEEPEST_BREATH, 1 + k // _CENTERS_PER_ADDED_ONE)
    shares = (len(range(chain, nstart, chains)) for chain in range(chains))
    return [
        Effort(
            starts=min(share, 1 + _SEEDED_CENTERS // k),
            swaps=int(swaps_per_start * share),
            breaths=_MOST_BREATHS,
            depth=depth,
            patience=min(share, _STARTS_PER_CHAIN),
        )
        for share in shares
    ]


def _chain_count(work: int, k: int, nstart: int) -> int:
    if work >= _TINY_WORK:
        return ceil_div(nstart, _STARTS_PER_CHAIN)
    if nstart * k <= _TINY_CENTERS_FOR_ONE_CHAIN:
        return 1
    return min(nstart, 2)
