"""The medoids from which a descent begins."""

from collections.abc import Iterator

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmedoids.solution import Problem, Solution
from pdcluster.core.kmedoids.state import TOLERANCE

# So few medoids seldom lie near each other, and assigning the rows in between would tell little.
_SHARE_DROPPED_AT_ONCE = 1 / 8


def drawn(chances: Floats, count: int, rng: np.random.Generator, taken: Ints | None = None) -> Ints:
    """Distinct rows in proportion to their chances, and none of those `taken`."""
    keys = chances / rng.standard_exponential(len(chances))
    if taken is not None:
        keys[taken] = -1
    return np.sort(np.argpartition(-keys, count - 1)[:count])


def grown(solution: Solution, k: int, rng: np.random.Generator) -> Ints:
    """Its medoids, and more from where the rows are poorly served."""
    costs = solution.state.weights * solution.state.distances[:, 0]
    added = drawn(costs, k - len(solution.medoids), rng, solution.medoids)
    return np.concatenate([solution.medoids, added])


def built(problem: Problem) -> Iterator[Solution]:
    """PAM's BUILD for k = 1, 2 and so on: each adds the row that lowers the total most.

    The caller may change a solution, since the next has been chosen by then.
    """
    everyone = np.arange(problem.size)
    solution = Solution(problem, everyone[:1])
    solution.descend(everyone, is_eager=False)
    while True:
        changes = solution.survey(everyone).added
        changes[solution.medoids] = np.inf
        best = (changes <= changes.min() + TOLERANCE * solution.total).argmax()
        medoids = np.concatenate([solution.medoids, [best]])
        yield solution
        solution = Solution(problem, medoids)


def thinned(problem: Problem, medoids: Ints, k: int) -> Solution:
    """What is left of more than `k` medoids after dropping those that are missed least."""
    while len(medoids) > k:
        solution = Solution(problem, medoids)
        # Half of the excess at a time, but never both a medoid and the one that stands in for it.
        excess, stand_ins = len(medoids) - k, solution.state.slots[medoids, 1].tolist()
        wanted = excess if excess <= _SHARE_DROPPED_AT_ONCE * k else (excess + 1) // 2
        dropped: set[int] = set()
        needed: set[int] = set()
        for slot in solution.ranked(solution.state.removal_costs).tolist():
            if slot not in needed and stand_ins[slot] not in dropped:
                dropped.add(slot)
                needed.add(stand_ins[slot])
                if len(dropped) == wanted:
                    break
        medoids = np.delete(medoids, list(dropped))
    return Solution(problem, medoids)
