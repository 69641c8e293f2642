"""Single passes over rows that are seen a block at a time."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block, BlockedRows, joined
from pdcluster.core.kmeans.distinct import count_distinct, first_distinct
from pdcluster.core.kmeans.rows import summing_origin
from pdcluster.core.kmeans.streamed.close_calls import margins
from pdcluster.core.kmeans.streamed.lottery import Lottery
from pdcluster.core.kmeans.tally import Tally, combine, nearest, tally

_SEED_OF_CLOSE_CALLS = 0x5EED_C105E  # unlike that of the sample, to which the start was fitted
_NO_ROW = np.iinfo(np.int64).max


class Question(NamedTuple):
    """What a pass is to find out about one set of centres."""

    centers: Floats
    origin: Floats
    horizon: int  # every cluster has a row by this one
    margin: float = 0  # rows with less come back
    share_kept: float = 1  # or that share of them
    lottery: Lottery | None = None  # which draws that share


class Answer(NamedTuple):
    total: Tally
    first_rows: Ints  # (k,)
    close_calls: list[Block]


def question_about(rows: BlockedRows, centers: Floats) -> Question:
    horizon = int(_first_rows(rows.sample, centers).max())
    return Question(centers, summing_origin(rows.low, rows.high), horizon)


def ask(rows: BlockedRows, questions: Sequence[Question]) -> list[Answer]:
    """One pass answers them all."""
    return rows.fold(partial(_answer_all, questions), _combine_all)


def _answer_all(questions: Sequence[Question], block: Block) -> list[Answer]:
    return [_answer(question, block) for question in questions]


def _answer(question: Question, block: Block) -> Answer:
    centers = question.centers
    total = tally(block.columns.T, block.weights, centers, question.origin)
    is_early = len(block.rows) > 0 and block.rows[0] <= question.horizon
    first_rows = _first_rows(block, centers) if is_early else np.full(len(centers), _NO_ROW)
    if not question.margin:
        return Answer(total, first_rows, [])
    if question.lottery is not None and question.share_kept < 1:
        block = question.lottery.drawn(question.share_kept, _SEED_OF_CLOSE_CALLS, block)
    return Answer(total, first_rows, [block.take(margins(block, centers) < question.margin)])


def _first_rows(block: Block, centers: Floats) -> Ints:
    first_rows = np.full(len(centers), _NO_ROW)
    labels, _ = nearest(block.columns.T, centers, with_squares=False)
    np.minimum.at(first_rows, labels, block.rows)
    return first_rows


def _combine_all(earlier: list[Answer], later: list[Answer]) -> list[Answer]:
    return [
        Answer(
            combine(first.total, second.total),
            np.minimum(first.first_rows, second.first_rows),
            first.close_calls + second.close_calls,
        )
        for first, second in zip(earlier, later, strict=True)
    ]


def means_of(total: Tally, origin: Floats) -> Floats:
    return origin + total.sums / np.where(total.sizes, total.mass, 1)[:, None]


class Members(NamedTuple):
    """Of the rows that are nearest to each centre."""

    sizes: Ints
    means: Floats
    squares: Floats  # about those means
    first_rows: Ints


def members_of(rows: BlockedRows, centers: Floats) -> Members:
    question = question_about(rows, centers)
    ((total, first_rows, _),) = ask(rows, [question])
    means = means_of(total, question.origin)
    off_center = total.mass * np.square(means - centers).sum(axis=1)
    return Members(total.sizes, means, np.maximum(total.withinss - off_center, 0), first_rows)


def sample_for(rows: BlockedRows, k: int) -> Block:
    """The sample, with more rows if it lacks `k` distinct ones; with all, if all the rows do."""
    if count_distinct(rows.sample.points, k) == k:
        return rows.sample
    return joined([rows.sample, rows.fold(partial(_distinct, k), partial(_distinct, k))])


def _distinct(most: int, *blocks: Block) -> Block:
    block = joined(blocks)
    return block.take(np.array(first_distinct(block.points, most), np.int64))
