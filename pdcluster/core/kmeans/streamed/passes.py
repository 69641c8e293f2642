"""Lloyd's iteration over rows that are seen a block at a time, in few passes.

A pass brings back a bounded number of close calls, on which further iterations run in memory. If
they are all the rows within some margin, those iterations are exact. A run whose path is free first
takes a sample of a wider margin, which only estimates where the iterations lead, but much farther.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block, BlockedRows, joined, rows_per_batch, sampled
from pdcluster.core.kmeans.distinct import count_distinct, first_distinct
from pdcluster.core.kmeans.rows import summing_origin
from pdcluster.core.kmeans.streamed.close_calls import CloseCalls, margin_for, margins
from pdcluster.core.kmeans.summary import Clustering
from pdcluster.core.kmeans.tally import Tally, advance, combine, nearest, tally
from pdcluster.core.runtime.progress import Progress

_LARGEST_SHARE_OF_CLOSE_CALLS = 1 / 16
_FIRST_REACH = 1 / 4  # the share of the rows within the first margin that is sampled
_SEED_OF_CLOSE_CALLS = 0x5EED_C105E  # unlike that of the sample, to which the start was fitted
_NO_ROW = np.iinfo(np.int64).max
_ROUNDING = 1e-10


class _Question(NamedTuple):
    centers: Floats
    origin: Floats
    horizon: int  # every cluster has a row by this one
    margin: float  # rows with less come back
    kept: float  # or that share of them


class _Answer(NamedTuple):
    total: Tally
    first_rows: Ints  # (k,)
    close_calls: list[Block]


def _question(rows: BlockedRows, centers: Floats, margin: float = 0, kept: float = 1) -> _Question:
    horizon = int(_first_rows(rows.sample, centers).max())
    return _Question(centers, summing_origin(rows.low, rows.high), horizon, margin, kept)


def _first_rows(block: Block, centers: Floats) -> Ints:
    first_rows = np.full(len(centers), _NO_ROW)
    labels, _ = nearest(block.columns.T, centers, with_squares=False)
    np.minimum.at(first_rows, labels, block.rows)
    return first_rows


def _answer(questions: Sequence[_Question], block: Block) -> list[_Answer]:
    answers = []
    for centers, origin, horizon, margin, kept in questions:
        is_early = len(block.rows) and block.rows[0] <= horizon
        answers.append(
            _Answer(
                tally(block.columns.T, block.weights, centers, origin),
                _first_rows(block, centers) if is_early else np.full(len(centers), _NO_ROW),
                [_close_calls(block, centers, margin, kept)] if margin else [],
            )
        )
    return answers


def _close_calls(block: Block, centers: Floats, margin: float, kept: float) -> Block:
    if kept < 1:
        (block,) = sampled(kept, _SEED_OF_CLOSE_CALLS, block)
        weights = np.ones(len(block.rows)) if block.weights is None else block.weights
        block = block._replace(weights=weights / kept)
    return block.take(margins(block, centers) < margin)


def _combine(earlier: list[_Answer], later: list[_Answer]) -> list[_Answer]:
    return [
        _Answer(
            combine(a.total, b.total),
            np.minimum(a.first_rows, b.first_rows),
            a.close_calls + b.close_calls,
        )
        for a, b in zip(earlier, later, strict=True)
    ]


def census(rows: BlockedRows, centers: Floats) -> tuple[Ints, Floats, Ints]:
    """The number, the mean and the first of the rows that are nearest to each centre."""
    question = _question(rows, centers)
    ((total, first_rows, _),) = rows.fold(partial(_answer, [question]), _combine)
    return total.sizes, _means(total, question.origin), first_rows


class _Descent:
    """One run, which advances as far as each pass allows."""

    def __init__(
        self, rows: BlockedRows, centers: Floats, iter_max: int, tol: float, reach: float
    ) -> None:
        self.result: tuple[Clustering, Ints] | None = None
        self._rows, self._centers, self._iter_max, self._tol = rows, centers, iter_max, tol
        self._previous: Tally | None = None
        self._iterations, self._last_move, self._reach = 0, np.inf, reach

    def question(self, share: float) -> _Question:
        """It asks for that share of the rows back if they promise to spare the next pass."""
        reach = max(share, self._reach)
        margin = margin_for(reach, self._rows.sample, self._centers)
        is_promising = 2 * self._last_move < margin
        return _question(self._rows, self._centers, margin * is_promising, share / reach)

    def hear(self, question: _Question, answer: _Answer) -> None:
        centers, origin, _, margin, kept = question
        total: Tally | None = answer.total
        close_calls, shift_limit = None, 0.0
        if margin:
            block = joined(answer.close_calls)
            own = tally(block.columns.T, block.weights, centers, origin)
            close_calls = CloseCalls(block, margin, centers, origin, answer.total, own)
        if self._tol:
            totss = _summary(answer.total, centers, origin, 0, False).totss
            shift_limit = self._tol * totss / answer.total.mass.sum() / centers.shape[1]
        while total is not None:
            moved, counts, converged = advance(
                self._centers, total, self._previous, origin, shift_limit
            )
            if counts and (converged or self._iterations + 1 == self._iter_max):
                if total is answer.total:
                    run = _summary(total, centers, origin, self._iterations + 1, converged)
                    self.result = run, answer.first_rows
                self._last_move = np.inf  # else only the distances lack, which take a plain pass
                return
            if counts:
                self._previous, self._iterations = total, self._iterations + 1
            self._centers, self._last_move = moved, _largest_move(self._centers, moved)
            if close_calls is None:
                return
            if kept < 1:
                return self._look_ahead(close_calls, shift_limit)
            total = close_calls.total_for(moved)

    def _look_ahead(self, sample: CloseCalls, shift_limit: float) -> None:
        """Move to where estimated iterations lead. They count as none, and prove nothing."""
        previous, converged = self._previous, False
        for _ in range(self._iter_max):
            if converged or (total := sample.total_for(self._centers)) is None:
                break
            moved, _, converged = advance(
                self._centers, total, previous, sample.origin, shift_limit
            )
            if not converged:
                self._previous, self._last_move = None, _largest_move(self._centers, moved)
                self._centers, previous = moved, total
        self._reach /= 8 if converged else 2


def _largest_move(centers: Floats, moved: Floats) -> float:
    return float(np.linalg.norm(moved - centers, axis=1).max())


def descend(
    rows: BlockedRows, starts: Sequence[Floats], iter_max: int, tol: float, *, is_free: bool
) -> list[tuple[Clustering, Ints]]:
    """Lloyd's result from each start, without labels, and the first row of each of its clusters.

    The runs share their passes. If `is_free`, each may end at another fixed point than Lloyd's own.
    """
    runs = [_Descent(rows, start, iter_max, tol, _FIRST_REACH * is_free) for start in starts]
    affordable = rows_per_batch(len(rows.low)) / rows.size
    with Progress("k-means", unit="pass") as progress:
        while going := [run for run in runs if run.result is None]:
            share = min(affordable, _LARGEST_SHARE_OF_CLOSE_CALLS) / len(going)
            questions = [run.question(share) for run in going]
            answers = rows.fold(partial(_answer, questions), _combine)
            for run, question, answer in zip(going, questions, answers, strict=True):
                run.hear(question, answer)
            progress.advance()
    return [run.result for run in runs if run.result is not None]


def _means(total: Tally, origin: Floats) -> Floats:
    return origin + total.sums / np.where(total.sizes, total.mass, 1)[:, None]


def _summary(
    total: Tally, centers: Floats, origin: Floats, iterations: int, converged: bool
) -> Clustering:
    """About the means. At a fixed point these are the `centers`; else `farthest` is a bound."""
    means, mass = _means(total, origin), total.mass
    shifts = np.linalg.norm(means - centers, axis=1)
    withinss = np.maximum(total.withinss - mass * shifts**2, 0)
    farthest = (np.sqrt(total.farthest) + shifts) ** 2
    # The mean of equal rows can miss them by a few bits; their sum of squares must be 0.
    is_tiny = np.sqrt(farthest) < _ROUNDING * np.linalg.norm(means - origin, axis=1)
    is_one_point = is_tiny & (total.withinss >= (1 - _ROUNDING) * mass * total.farthest)
    means[is_one_point] = np.where(total.farthest[:, None], total.outliers, centers)[is_one_point]
    withinss[is_one_point] = farthest[is_one_point] = 0
    between = mass @ np.square(means - origin - total.sums.sum(axis=0) / mass.sum()).sum(axis=1)
    totss, no_labels = float(withinss.sum() + between), np.empty(0, np.int64)
    return Clustering(
        no_labels, means, total.sizes, withinss, totss, iterations, converged, farthest
    )


def sample_for(rows: BlockedRows, k: int) -> Block:
    """The sample, with more rows if it lacks `k` distinct ones; with all, if all the rows do."""
    if count_distinct(rows.sample.points, k) == k:
        return rows.sample
    return joined([rows.sample, rows.fold(partial(_distinct, k), partial(_distinct, k))])


def _distinct(most: int, *blocks: Block) -> Block:
    block = joined(blocks)
    return block.take(np.array(first_distinct(block.points, most), np.int64))
