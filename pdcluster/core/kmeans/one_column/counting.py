"""The best partition of a line into exactly k clusters, by a search for the right penalty.

The least sum of squares is convex in k, so for each k some penalty makes it the best choice
(Aggarwal, Schieber and Tokuyama, 1994). The time and memory then do not grow with k.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.kmeans.one_column.line import Chain
from pdcluster.core.kmeans.one_column.penalised import best_prefixes, sum_of_squares
from pdcluster.core.runtime.threads import checkpoint

# Beside a penalty that many times as large, a sum of squares still has 13 good digits.
_LARGEST_PENALTY_PER_COST = 1e3
# On smooth data the sum of squares falls as k ** -2, and so the right penalty as k ** -3.
_SMOOTH_POWER = 3
# Guesses by that law, each with twice the power, before the search falls back on chords.
_GUESSES = 4


class Partition(NamedTuple):
    edges: Ints
    cost: float  # the sum of squares
    penalty: float  # one under which no partition is better

    @property
    def size(self) -> int:
        return len(self.edges) - 1


def best_partition(chain: Chain, k: int, penalty: float | None = None) -> Partition:
    """Into `k` clusters, at most one for each value. The search starts from `penalty`."""
    count = len(chain.steps)
    if k == count:
        return Partition(np.arange(count + 1), 0.0, 0.0)
    whole = np.array([0, count])
    total = sum_of_squares(*chain, whole)
    fewer = Partition(whole, total, total)
    if k == 1:
        return fewer
    more = Partition(np.arange(count + 1), 0.0, 0.0)
    if penalty is None:
        penalty = 2 * total / k**_SMOOTH_POWER
    for guess in range(_GUESSES):
        found = _best_under(chain, penalty)
        if found.size == k:
            return found
        if found.size < k:
            fewer = found
        else:
            more = found
        if fewer.size > 1 and more.size < count:
            break
        # The factor is held to a million, lest the power overflow.
        factor = np.clip(np.log(found.size / k) * _SMOOTH_POWER * 2**guess, -14, 14)
        penalty = min(found.penalty * float(np.exp(factor)), total)
    return _best_between(chain, k, fewer, more)


def _best_between(chain: Chain, k: int, fewer: Partition, more: Partition) -> Partition:
    """Under the penalty at which the two are equally good, one between them is at least as good."""
    while True:
        penalty = max(fewer.cost - more.cost, 0) / (more.size - fewer.size)
        found = _best_under(chain, penalty)
        if found.size == k:
            return found
        if fewer.size < found.size < k:
            fewer = found
        elif k < found.size < more.size:
            more = found
        else:
            edges = _spliced(fewer.edges, more.edges, k)
            return Partition(edges, sum_of_squares(*chain, edges), penalty)


def _best_under(chain: Chain, penalty: float) -> Partition:
    while True:
        checkpoint()
        edges = best_prefixes(chain, penalty).edges()
        cost = sum_of_squares(*chain, edges)
        if not 0 < _LARGEST_PENALTY_PER_COST * cost < penalty:
            return Partition(edges, cost, penalty)
        # No further cluster can gain this much, so the number stays, and the digits return.
        penalty = 2 * cost


def _spliced(fewer: Ints, more: Ints, k: int) -> Ints:
    """From the edges of two equally good partitions, those of a third with `k` clusters.

    It follows `more` up to a cluster that lies within one of `fewer`, and `fewer` from there on.
    """
    extra = k + 1 - len(fewer)
    is_within = more[extra + 1 : extra + len(fewer)] <= fewer[1:]
    at = int(is_within.argmax())
    return np.concatenate([more[: at + extra + 1], fewer[at + 1 :]])
