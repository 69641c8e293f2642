"""A set of medoids, and the steps that judge and improve it."""

import math
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmedoids import assigning, swapping
from pdcluster.core.kmedoids.sources import Source, cost_of_a_pair, for_one_thread
from pdcluster.core.kmedoids.state import NO_CELLS, TOLERANCE, Assignment, Cells, Scratch
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import checkpoint, run_blocks

# In units of `pair_cost`: some hundredths of a second, after which Ctrl-C is heard.
_WORK_AT_ONCE = 200_000_000
# Some ten times the cost of a call.
_WORK_BETWEEN_LOOKS = 1_000_000
# Less is not worth a thread.
_LEAST_WORK = 10_000_000
# Pruning makes the tasks of a survey unequal, so the threads need several to come out level.
_LEAST_TASKS = 8
# As a share of the total: finer than any change that matters, and far coarser than rounding.
_RANKING_STEP = 1e-9


class Problem(NamedTuple):
    source: Source
    weights: Floats  # (n,) positive
    cells: Cells = NO_CELLS

    @property
    def size(self) -> int:
        return len(self.weights)

    def panels_for(self, work: int) -> int:
        """How many panels of candidates that work can judge."""
        return work // (LANES * self.size * cost_of_a_pair(self.source)) + 1


class Survey(NamedTuple):
    """For each candidate, the change in the total distance."""

    swapped: Floats  # in the place of the medoid that it replaces best
    added: Floats  # as one more medoid


class Solution:
    def __init__(self, problem: Problem, medoids: Ints, leeway: float = 1.0) -> None:
        """`leeway` is as for `assigning.assign`."""
        self.problem = problem
        self.state = Assignment.blank(medoids, problem.weights, problem.cells)
        self._source = for_one_thread(problem.source)
        self._scratch = Scratch.blank(problem.size, len(medoids))
        step = _WORK_AT_ONCE // ((len(medoids) + LANES) * cost_of_a_pair(problem.source)) + 1
        for start in range(0, problem.size, step):
            checkpoint()
            count = min(step, problem.size - start)
            self._scratch.rows[:count] = np.arange(start, start + count)
            assigning.assign(self._source, self.state, self._scratch, count, leeway)
        assigning.tally(problem.cells, self.state)

    @property
    def medoids(self) -> Ints:
        return self.state.medoids

    @property
    def total(self) -> float:
        return float(self.state.total[0])

    def beats(self, other: "Solution") -> bool:
        return self.total < other.total * (1 - TOLERANCE)

    def ranked(self, changes: Floats) -> Ints:
        """The order of changes to the total, in which those equal but for rounding keep theirs."""
        return np.argsort(np.round(changes / (_RANKING_STEP * self.total or 1)), kind="stable")

    def descend(self, candidates: Ints, is_eager: bool = True) -> bool:
        """Swap until none of the candidates lowers the total, and say whether any did.

        An eager descent makes a good swap as soon as it sees one. PAM's makes only the best of all.
        """
        panel_count, before = math.ceil(len(candidates) / LANES), self.total
        arguments = (self._source, self.problem.cells, self.state, self._scratch, candidates)
        pace = (1 if is_eager else panel_count, self.problem.panels_for(_WORK_AT_ONCE))
        panel = fruitless = 0
        while fruitless < panel_count:
            checkpoint()
            panel, fruitless = swapping.descend(*arguments, *pace, panel, fruitless)
        return self.total < before

    def descend_to_optimum(self, everyone: Ints, optima: set[frozenset[int]]) -> None:
        """As an eager `descend`, without its last, fruitless round if it ends at known `optima`.

        Its own end is added to them.
        """
        panel_count = math.ceil(len(everyone) / LANES)
        arguments = (self._source, self.problem.cells, self.state, self._scratch, everyone)
        most_panels = self.problem.panels_for(_WORK_BETWEEN_LOOKS)
        panel = fruitless = 0
        while (medoids := frozenset(self.medoids.tolist())) not in optima:
            if fruitless >= panel_count:
                optima.add(medoids)
                return
            checkpoint()
            panel, fruitless = swapping.descend(*arguments, 1, most_panels, panel, fruitless)

    def try_once(self, candidates: Ints) -> bool:
        """One eager round of `descend`."""
        before, step = self.total, LANES * self.problem.panels_for(_WORK_AT_ONCE)
        for start in range(0, len(candidates), step):
            checkpoint()
            some = candidates[start : start + step]
            arguments = (self._source, self.problem.cells, self.state, self._scratch, some)
            swapping.descend(*arguments, 1, math.ceil(len(some) / LANES), 0, 0)
        return self.total < before

    def survey(self, candidates: Ints, progress: Progress | None = None) -> Survey:
        """Judge the candidates on all threads, and change nothing."""
        problem, found = self.problem, Survey(np.empty(len(candidates)), np.empty(len(candidates)))
        panels = max(len(candidates) // (LANES * _LEAST_TASKS), problem.panels_for(_LEAST_WORK))
        step = LANES * min(panels, problem.panels_for(_WORK_AT_ONCE))
        if len(candidates) <= step and progress is None:  # a task's own room would cost more
            room = (self._source, problem.cells, self.state, self._scratch)
            swapping.survey(*room, candidates, *found)
            return found

        def judge(start: int, stop: int) -> None:
            source = for_one_thread(problem.source)
            scratch = Scratch.blank(problem.size, len(self.medoids))
            parts = (candidates[start:stop], found.swapped[start:stop], found.added[start:stop])
            swapping.survey(source, problem.cells, self.state, scratch, *parts)
            if progress is not None:
                progress.advance(stop - start)

        run_blocks(judge, len(candidates), step)
        return found
