"""Lloyd's iteration over rows that are seen a block at a time, in few passes.

A pass brings back a bounded number of close calls, on which further iterations run in memory. If
they are all the rows within some margin, those iterations are exact. Without given centres, a run
may skip ahead: it takes a sample of a wider margin, which only estimates where the iterations lead,
but much farther.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import BlockedRows, joined, rows_per_batch
from pdcluster.core.kmeans.streamed.close_calls import CloseCalls, margin_for
from pdcluster.core.kmeans.streamed.lottery import Lottery
from pdcluster.core.kmeans.streamed.passes import Answer, Question, ask, means_of, question_about
from pdcluster.core.kmeans.summary import Clustering
from pdcluster.core.kmeans.tally import Tally, advance
from pdcluster.core.runtime.progress import Progress

# With more, an iteration on the close calls would cost a good part of a pass, and take dozens.
_LARGEST_SHARE_OF_CLOSE_CALLS = 1 / 16
# The share of the rows in the first margin that is sampled. A start from a sample is near enough
# that few rows outside it change cluster.
_FIRST_REACH = 1 / 4
# Sums of many values, and so means, are good to about this share of their size.
_ROUNDING = 1e-10


class Rules(NamedTuple):
    """How a run may go, and when it ends."""

    iter_max: int
    tol: float
    # A run that skips ahead may end at another fixed point than Lloyd's own.
    skip_ahead_by: Lottery | None = None
    breaks_ties: bool = False  # it goes on until no row is equally near to two centres
    counts_passes: bool = False  # iterations in memory do not count towards `iter_max`


class Outcome(NamedTuple):
    clustering: Clustering  # without labels
    first_rows: Ints  # (k,)


def iterate(rows: BlockedRows, starts: Sequence[Floats], rules: Rules) -> list[Outcome]:
    """Lloyd's result from each start. The runs share their passes."""
    runs = [_Run(rows, start, rules) for start in starts]
    share = min(rows_per_batch(len(rows.low)) / rows.size, _LARGEST_SHARE_OF_CLOSE_CALLS)
    with Progress("k-means", unit="pass") as progress:
        while going := [run for run in runs if run.outcome is None]:
            questions = [run.question(share / len(going)) for run in going]
            for run, question, answer in zip(going, questions, ask(rows, questions), strict=True):
                run.hear(question, answer)
            progress.advance()
    return [run.outcome for run in runs if run.outcome is not None]


class _Run:
    """The iterations from one start, which advance as far as each pass allows."""

    def __init__(self, rows: BlockedRows, centers: Floats, rules: Rules) -> None:
        self.outcome: Outcome | None = None
        self._rows = rows
        self._rules = rules
        self._centers = centers
        self._previous: Tally | None = None
        self._iterations = 0
        self._last_move = np.inf
        self._last_sum = np.inf
        self._shift_limit = 0.0
        self._reach = 0.0 if rules.skip_ahead_by is None else _FIRST_REACH
        self._has_reversed = False

    def question(self, share: float) -> Question:
        """It asks for that share of the rows back if they promise to spare the next pass."""
        question = question_about(self._rows, self._centers)
        reach = max(share, self._reach)
        margin = margin_for(reach, self._rows.sample, self._centers)
        if 2 * self._last_move >= margin:
            return question
        return question._replace(
            margin=margin, share_kept=share / reach, lottery=self._rules.skip_ahead_by
        )

    def hear(self, question: Question, answer: Answer) -> None:
        centers, origin, total = question.centers, question.origin, answer.total
        if self._rules.tol:
            totss = _summary(total, centers, origin, 0, False).totss
            self._shift_limit = self._rules.tol * totss / total.mass.sum() / centers.shape[1]
        moved, counts, converged = advance(
            centers, total, self._previous, origin, self._shift_limit
        )
        is_last = counts and self._iterations + 1 == self._rules.iter_max
        if converged and not is_last and self._reverse_to_find_ties():
            return
        if converged or is_last:
            clustering = _summary(total, centers, origin, self._iterations + 1, converged)
            self.outcome = Outcome(clustering, answer.first_rows)
            return
        if total.withinss.sum() > self._last_sum:
            self._reach /= 2  # the sample misled, and one of a narrower margin is more complete
        self._last_sum = total.withinss.sum()
        if counts:
            self._previous = total
            self._iterations += 1
        self._move_to(moved)
        if not question.margin:
            return
        block = joined(answer.close_calls)
        close_calls = CloseCalls.of(block, question.margin, centers, origin, total)
        has_ended = question.share_kept == 1 and self._iterate_in_memory(close_calls)
        if not has_ended and self._rules.skip_ahead_by is not None:
            self._skip_ahead(close_calls)

    def _iterate_in_memory(self, close_calls: CloseCalls) -> bool:
        """Exact iterations. True if only the last is left, whose distances take a plain pass."""
        for _ in range(self._rules.iter_max):
            if not close_calls.covers(self._centers):
                break
            total = close_calls.total_for(self._centers)
            if total is None:
                break
            moved, counts, converged = advance(
                self._centers, total, self._previous, close_calls.origin, self._shift_limit
            )
            if converged:
                self._reverse_to_find_ties()
            if converged or (counts and self._iterations + 1 == self._rules.iter_max):
                self._last_move = np.inf
                return True
            if counts:
                self._previous = total
                self._iterations += not self._rules.counts_passes
            self._move_to(moved)
        return False

    def _skip_ahead(self, close_calls: CloseCalls) -> None:
        """Move to where estimated iterations lead. They count as none, and prove nothing."""
        previous = self._previous
        for _ in range(self._rules.iter_max):
            # Up to twice the drift that is safe, few other rows change cluster. Farther out, the
            # run follows the noise of the sample, and may never settle.
            if close_calls.drift_to(self._centers) > close_calls.margin:
                return
            total = close_calls.total_for(self._centers)
            if total is None:
                return
            moved, _, converged = advance(
                self._centers, total, previous, close_calls.origin, self._shift_limit
            )
            if converged:
                self._reach /= 4  # the end is near, so a narrower margin will hold it
                return
            previous = total
            self._previous = None
            self._move_to(moved)

    def _move_to(self, centers: Floats) -> None:
        self._last_move = float(np.linalg.norm(centers - self._centers, axis=1).max())
        self._centers = centers
        self._has_reversed = False

    def _reverse_to_find_ties(self) -> bool:
        """At a fixed point, reverse the order of the centres for one more pass, if that is due.

        A tied row goes to the first of its nearest centres, so renumbering the clusters would
        change its label. In the reversed order it moves, which lowers the sum of squares, and the
        run goes on.
        """
        if not self._rules.breaks_ties or self._has_reversed:
            return False
        if self._previous is None:  # there is only one cluster
            return False
        self._centers = self._centers[::-1].copy()
        self._previous = Tally._make(field[::-1] for field in self._previous)
        self._has_reversed = True
        self._last_move = np.inf
        return True


def _summary(
    total: Tally, centers: Floats, origin: Floats, iterations: int, converged: bool
) -> Clustering:
    """About the means. At a fixed point these are the `centers`; else `farthest` is a bound."""
    means, mass = means_of(total, origin), total.mass
    shifts = np.linalg.norm(means - centers, axis=1)
    withinss = np.maximum(total.withinss - mass * shifts**2, 0)
    farthest = (np.sqrt(total.farthest) + shifts) ** 2
    # The mean of equal rows can miss them by a few bits; their sum of squares must be 0.
    is_tiny = np.sqrt(farthest) < _ROUNDING * np.linalg.norm(means - origin, axis=1)
    is_one_point = is_tiny & (total.withinss >= (1 - _ROUNDING) * mass * total.farthest)
    means[is_one_point] = np.where(total.farthest[:, None], total.outliers, centers)[is_one_point]
    withinss[is_one_point] = farthest[is_one_point] = 0
    overall_mean = total.sums.sum(axis=0) / mass.sum()
    between = (mass * np.square(means - origin - overall_mean).sum(axis=1)).sum()
    totss = float(withinss.sum() + between)
    no_labels = np.empty(0, np.int64)
    return Clustering(
        no_labels, means, total.sizes, withinss, totss, iterations, converged, farthest, mass
    )
