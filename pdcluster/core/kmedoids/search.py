"""The search for good medoids: descend from several starts, and merge what they find.

A merge pools the medoids of two solutions and drops those that are missed least, so that each
region keeps the better of two arrangements (Alp, Erkut and Drezner, 2003).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.kmedoids import settling, sources, starts
from pdcluster.core.kmedoids.solution import Problem, Solution
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.threads import run_tasks

# The starts are shared among so many chains of merges, whatever the number of threads.
_CHAINS = 2
# With fewer rows, most of the time is the interpreter's, and a second thread only waits for it.
_LEAST_ROWS_FOR_THREADS = 500
# A sample that places the medoids roughly, where a swap costs little.
_SAMPLED_ROWS_PER_MEDOID, _LEAST_SAMPLED_ROWS = 30, 1000
# And enough candidates in it for every region to have some.
_CANDIDATES_PER_MEDOID, _LEAST_CANDIDATES = 6, 200
# Medoids creep for many rounds, as means do, but the first two tell the better of two solutions.
# With fewer neighbours than this, a medoid's best successor is too often not among them.
_POLISHING_ROUNDS, _NEIGHBORS = 2, 16


class Search(ABC):
    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self._seed = problem, seed

    def sweep(self, ks: Sequence[int], nstart: int) -> list[Ints]:
        """For ascending `ks`. Each also starts from the one before, so they share `nstart`.

        With `nstart` 0 there is one descent for each: PAM's, or else that from the k before.
        """
        if len(ks) == 1:  # without a bar of one step, which would hide those of the surveys
            return [self._best(ks[0], nstart, None).medoids]
        found, best = [], None
        with Progress("k-medoids", len(ks), "k") as progress:
            for k in ks:
                best = self._best(k, math.ceil(nstart / len(ks)), best)
                found.append(best.medoids)
                progress.advance()
        return found

    @abstractmethod
    def _best(self, k: int, random_starts: int, smaller: Solution | None) -> Solution:
        """No swap with any row lowers its total."""

    @abstractmethod
    def _from_random(self, k: int, rng: np.random.Generator) -> Solution: ...

    @abstractmethod
    def _polished(self, solution: Solution) -> Solution:
        """The same object, after the swaps that are cheap to find."""

    def _from_starts(self, k: int, random_starts: int, smaller: Solution | None) -> Solution:
        starters = [partial(self._from_random, k)] * random_starts
        if smaller is not None:
            starters.append(partial(self._from_smaller, smaller, k))
        is_worth_threads = self.problem.size >= _LEAST_ROWS_FOR_THREADS
        chains = min(_CHAINS if is_worth_threads else 1, len(starters))

        def chain(number: int) -> Solution:
            rng = np.random.default_rng([self._seed, k, number])
            solutions = (start(rng) for start in starters[number::chains])
            return reduce(partial(self._merged, pools=set()), solutions)

        return reduce(self._merged, run_tasks(chain, range(chains)))

    def _from_smaller(self, smaller: Solution, k: int, rng: np.random.Generator) -> Solution:
        return self._polished(Solution(self.problem, starts.grown(smaller, k, rng)))

    def _merged(
        self, first: Solution, second: Solution, pools: set[bytes] | None = None
    ) -> Solution:
        """`pools` are those that led to `first`, and so have nothing better to give."""
        best = second if second.beats(first) else first
        pool = np.array(sorted({*first.medoids.tolist(), *second.medoids.tolist()}))
        # With a single medoid apart, the pool offers nothing but a swap.
        if len(pool) <= len(best.medoids) + 1:
            return best
        if pools is not None:
            if pool.tobytes() in pools:
                return best
            pools.add(pool.tobytes())
        merged = starts.thinned(self.problem, pool, len(best.medoids))
        merged.descend(pool)
        return merged if self._polished(merged).beats(best) else best


class SmallSearch(Search):
    """Every row is a candidate at every step, and one start is PAM itself."""

    def __init__(self, problem: Problem, seed: int) -> None:
        super().__init__(problem, seed)
        self._everyone = np.arange(problem.size)
        self._building = starts.built(problem)
        self._optima: set[frozenset[int]] = set()  # they save time, and change no result

    def _best(self, k: int, random_starts: int, smaller: Solution | None) -> Solution:
        pam = next(built for built in self._building if len(built.medoids) == k)
        if k == 1:  # BUILD has tried every row
            return pam
        pam.descend(self._everyone, is_eager=False)
        if not random_starts:
            return pam
        self._optima.add(frozenset(pam.medoids.tolist()))
        return self._merged(pam, self._from_starts(k, random_starts, smaller))

    def _from_random(self, k: int, rng: np.random.Generator) -> Solution:
        return self._polished(Solution(self.problem, starts.drawn(self.problem.weights, k, rng)))

    def _polished(self, solution: Solution) -> Solution:
        solution.descend_to_optimum(self._everyone, self._optima)
        return solution


class LargeSearch(Search):
    """Starts descend on a sample and then among their neighbours. Only the best meets all rows."""

    def _best(self, k: int, random_starts: int, smaller: Solution | None) -> Solution:
        # One medoid has no local optimum but the best, and a first k has no smaller one.
        if k == 1 or (smaller is None and not random_starts):
            random_starts = 1
        best = self._from_starts(k, random_starts, smaller)
        settling.settle(best)
        return best

    def _from_random(self, k: int, rng: np.random.Generator) -> Solution:
        problem = self.problem
        size = min(max(_SAMPLED_ROWS_PER_MEDOID * k, _LEAST_SAMPLED_ROWS), problem.size)
        rows, sample = np.arange(size), problem
        if size < problem.size:
            rows = np.sort(rng.choice(problem.size, size, replace=False))
            sample = Problem(sources.subset(problem.source, rows), problem.weights[rows])
        rough = Solution(sample, starts.drawn(sample.weights, k, rng))
        candidates = min(max(_CANDIDATES_PER_MEDOID * k, _LEAST_CANDIDATES), size)
        rough.descend(starts.drawn(sample.weights, candidates, rng))
        return self._polished(Solution(problem, rows[rough.medoids]))

    def _polished(self, solution: Solution) -> Solution:
        for _ in range(_POLISHING_ROUNDS):
            if not solution.try_once(settling.neighbors(solution, _NEIGHBORS)):
                break
        return solution
