"""The search for good medoids: descend from several starts, and merge what they find.

A merge pools the medoids of two solutions and drops those that are missed least, so that each
region keeps the better of two arrangements (Alp, Erkut and Drezner, 2003).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial, reduce

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.kmedoids import settling, sources, starts
from pdcluster.core.kmedoids.solution import Problem, Solution
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_tasks

# The starts are shared among so many chains of merges, whatever the number of threads.
_CHAINS = 2
# With fewer rows, most of the time is the interpreter's, and a second thread only waits for it.
_LEAST_ROWS_FOR_THREADS = 500
# A sample that places the medoids roughly, where a swap costs little.
_SAMPLED_ROWS_PER_MEDOID, _LEAST_SAMPLED_ROWS = 30, 1000
# And enough candidates in it for every region to have some.
_CANDIDATES_PER_MEDOID, _LEAST_CANDIDATES = 6, 200


class Search(ABC):
    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self._seed = problem, seed

    def sweep(self, ks: Sequence[int], nstart: int) -> list[Ints]:
        """For ascending `ks`. Each also starts from the one before, so they share `nstart`."""
        random_starts, best, found = math.ceil(nstart / len(ks)), None, []
        with Progress("k-medoids", len(ks), "k") if len(ks) > 1 else nullcontext() as progress:
            for k in ks:
                best = self._best(k, random_starts, best)
                self._settle(best)
                found.append(best.medoids)
                if progress is not None:
                    progress.advance()
        return found

    def _best(self, k: int, random_starts: int, smaller: Solution | None) -> Solution:
        makers = self._first_starts(k)
        if smaller is not None:
            makers.append(partial(self._from_smaller, smaller, k))
        # One medoid has no local optimum but the best.
        makers += [partial(self._from_random, k)] * (random_starts if k > 1 else int(not makers))

        def chain(number: int) -> Solution:
            rng = np.random.default_rng([self._seed, k, number])
            first, *others = makers[number::chains]
            best = first(rng)
            for make in others:
                best = self._merged(best, make(rng))
            return best

        is_worth_threads = self.problem.size >= _LEAST_ROWS_FOR_THREADS
        chains = min(_CHAINS if is_worth_threads else 1, len(makers))
        return reduce(self._merged, run_tasks(chain, range(chains)))

    def _from_smaller(self, smaller: Solution, k: int, rng: np.random.Generator) -> Solution:
        return self._polished(Solution(self.problem, starts.grown(smaller, k, rng)))

    def _merged(self, first: Solution, second: Solution) -> Solution:
        best = second if second.beats(first) else first
        pool = np.array(sorted({*first.medoids.tolist(), *second.medoids.tolist()}))
        # With a single medoid apart, the pool offers nothing but a swap.
        if len(pool) <= len(best.medoids) + 1:
            return best
        merged = starts.thinned(self.problem, pool, len(best.medoids))
        merged.descend(pool)
        return merged if self._polished(merged).beats(best) else best

    def _first_starts(self, k: int) -> list[Callable[[np.random.Generator], Solution]]:
        return []

    @abstractmethod
    def _from_random(self, k: int, rng: np.random.Generator) -> Solution: ...

    @abstractmethod
    def _polished(self, solution: Solution) -> Solution:
        """The same object, after the swaps that are cheap to find."""

    @abstractmethod
    def _settle(self, solution: Solution) -> None:
        """Take a polished solution to where no swap with any row lowers the total."""


class SmallSearch(Search):
    """Every row is a candidate at every step, and one start is PAM itself."""

    def __init__(self, problem: Problem, seed: int) -> None:
        super().__init__(problem, seed)
        self._everyone = np.arange(problem.size)
        self._building = starts.built(problem)

    def _first_starts(self, k: int) -> list[Callable[[np.random.Generator], Solution]]:
        medoids = next(built.medoids for built in self._building if len(built.medoids) == k)
        return [lambda rng: self._from_build(medoids)]

    def _from_build(self, medoids: Ints) -> Solution:
        solution = Solution(self.problem, medoids)
        solution.descend(self._everyone, is_eager=False)
        return solution

    def _from_random(self, k: int, rng: np.random.Generator) -> Solution:
        return self._polished(Solution(self.problem, starts.drawn(self.problem.weights, k, rng)))

    def _polished(self, solution: Solution) -> Solution:
        solution.descend(self._everyone)
        return solution

    def _settle(self, solution: Solution) -> None:
        """Polishing has seen to it."""


class LargeSearch(Search):
    """Starts descend on a sample and then among their neighbours. Only the best meets all rows."""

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
        while solution.descend(settling.neighbors(solution, LANES)):
            pass
        return solution

    def _settle(self, solution: Solution) -> None:
        settling.settle(solution)
