"""Chains side by side, and the choice between their results.

On many rows each chain has a small sample of its own. A sample cannot rank close rivals, so the
results then go through rounds on ever larger samples, each of which keeps the best few.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.clusters import measure, starting_at
from pdcluster.core.kmeans.rows import (
    Points,
    Singles,
    WorkingRows,
    is_coded,
    rows_per_block,
    subset,
)
from pdcluster.core.kmeans.scanning.assigning import assign
from pdcluster.core.kmeans.scanning.codes import code_bytes
from pdcluster.core.kmeans.scanning.ledger import ledger_bytes
from pdcluster.core.kmeans.scanning.scan import Dataset, bounds_for, dataset_of
from pdcluster.core.kmeans.searching.chain import Effort, Found, best_of, improve
from pdcluster.core.kmeans.searching.planning import (
    SAMPLE_SLACK,
    breathing,
    first_sample_size,
    plan_search,
)
from pdcluster.core.kmeans.starts.randomness import substream
from pdcluster.core.kmeans.starts.sampling import cap_squares, draw_rows
from pdcluster.core.runtime.threads import run_blocks, run_large_tasks

_GROWTH = 5  # of the sample in a round, which more than halves its noise
_RIVALS_PER_SURVIVOR = 3  # fewer than the growth, or a close call would be made too early
_BREATHS_IN_A_ROUND = 2  # mend what the smaller sample misjudged; further ones seldom succeed
_ROUGHLY = Effort(slack=1e-2)  # enough to tell which rows lie far out
_DRAWS_PER_FAR_ONE = 4  # half go by importance, and half of that is distance
_MOST_BYTES_BESIDE_OTHERS = 2**26  # a larger chain has scans long enough to keep all threads busy
_MOST_MERGED_WIDTH = 16  # rows of more columns are seldom equal
_BYTES_PER_ROW_OF_A_CHAIN = 16  # its label, its proposal, its note and its odds
_BYTES_PER_SAMPLED_ROW = 32  # its number, its place, its weight and its share


def search(
    dataset: Dataset, k: int, nstart: int, stream: int, seedings: Callable[[int], Points] | None
) -> Found:
    """The best of some starts, improved. They are k-means++, or else `seedings(number)`."""
    count = len(dataset.rows.places)
    size, efforts = plan_search(count, len(dataset.rows.middle), k, nstart)
    importance = _importance(dataset, k, size, stream) if size < count else None

    def run_chain(chain: int) -> Found:
        effort, own = efforts[chain], substream(stream, chain)
        sample = _sample(dataset, size, importance, own)
        if seedings is None:
            return improve(sample, k, None, effort, own)
        numbers = range(chain, nstart, len(efforts))
        best = best_of(*(improve(sample, k, seedings(number), Effort(), own) for number in numbers))
        return improve(sample, k, best.centers, effort._replace(starts=1), own)

    rivals = _runner(dataset, size, k)(run_chain, range(len(efforts)))
    sample_size = size
    while len(rivals) > 1 and size < count:
        sample_size *= _GROWTH
        own = substream(stream, sample_size)
        sample = _sample(dataset, sample_size, importance, own)
        run = _runner(dataset, len(sample.rows.places), k)
        rivals = run(partial(_refit, sample, Effort(slack=SAMPLE_SLACK), own), rivals)
        if sample is dataset:
            break
        rivals = _survivors(rivals)
        if len(efforts) > _RIVALS_PER_SURVIVOR:  # a budget for few chains has none to spare
            effort = breathing(k, 1, _BREATHS_IN_A_ROUND)
            rivals = run(partial(_refit, sample, effort, own), rivals)
    return best_of(*rivals)


def _runner(
    dataset: Dataset, size: int, k: int
) -> Callable[[Callable[[Any], Found], Sequence[Any]], list[Found]]:
    """How to run chains on `size` rows each: side by side, or in turn if they are large."""
    points, needed = dataset.rows.points, size * _BYTES_PER_ROW_OF_A_CHAIN
    if dataset.codes is not None:
        needed += ledger_bytes(size, k)
        if ledger_bytes(size, k) + code_bytes(points, size) > _MOST_BYTES_BESIDE_OTHERS:
            return lambda work, tasks: [work(task) for task in tasks]
    if size < len(points):
        needed += _bytes_of_sample(points, size)
    return partial(run_large_tasks, bytes_each=needed)


def sample_bytes(points: Points, k: int) -> int:
    """The most that the samples of a search take at once: the last, and the one before it."""
    count, width = points.shape
    size, earlier, last = first_sample_size(count, width, k), 0, 0
    while 2 * size <= count:
        size, earlier, last = size * _GROWTH, last, _bytes_of_sample(points, size)
    return earlier + last


def _bytes_of_sample(points: Points, size: int) -> int:
    width = points.shape[1]
    # Without codes, a sample has a copy of its rows and their tiles.
    values = code_bytes(points, size) if is_coded(size, width) else (8 + 4) * size * width
    return values + size * _BYTES_PER_SAMPLED_ROW


def _refit(sample: Dataset, effort: Effort, stream: int, found: Found) -> Found:
    return improve(sample, len(found.centers), found.centers, effort, stream)


def _survivors(rivals: list[Found]) -> list[Found]:
    """The best few. If every chain has come to the same end, no round need choose between them."""
    kept = [best_of(*rivals)]
    if all(rival.total <= kept[0].total * (1 + SAMPLE_SLACK) for rival in rivals):
        return kept
    wanted = len(rivals) // _RIVALS_PER_SURVIVOR
    while len(kept) < wanted:
        rivals = [rival for rival in rivals if rival is not kept[-1]]
        kept.append(best_of(*rivals))
    return kept


def _importance(dataset: Dataset, k: int, size: int, stream: int) -> Singles:
    """How much each row could matter: much if it is far from rough centres, or has few neighbours.

    It is the bound of Bachem, Lucic and Krause (2018), with equal shares for the two terms.
    """
    rows = dataset.rows
    rough = improve(_sample(dataset, size // 2, None, stream), k, None, _ROUGHLY, stream)
    clusters = starting_at(rows, rough.centers)
    assign(rows, clusters, bounds_for(dataset, k, k), k)
    total = measure(rows, clusters, k, True) * rows.scale * rows.scale
    squares = clusters.notes[: len(rows.places)]
    total = cap_squares(rows.weights, squares, total, size // _DRAWS_PER_FAR_ONE)
    # A cluster counts as at least one of the heaviest rows, which keeps the quotient in float32.
    for_each_member = (total / k / np.maximum(clusters.mass, 1.0)).astype(np.float32)

    def add_shares(start: int, stop: int) -> None:
        squares[start:stop] += for_each_member.take(clusters.labels[start:stop])

    run_blocks(add_shares, len(squares), rows_per_block(1))  # all at once takes 12 bytes a row
    return squares


def _sample(dataset: Dataset, size: int, importance: Singles | None, stream: int) -> Dataset:
    """About `size` rows that stand for all; or all, if that would save less than half."""
    rows = dataset.rows
    if 2 * size > len(rows.places):
        return dataset
    chosen, weights = draw_rows(rows, size, importance, stream)
    if len(weights) and len(rows.middle) <= _MOST_MERGED_WIDTH:
        chosen, weights = _merge_equal_rows(rows, chosen, weights)
    return dataset_of(subset(rows, chosen, weights))


def _merge_equal_rows(rows: WorkingRows, chosen: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """As one heavy row, equal rows can move together. The canonical order has them side by side."""
    points = rows.points.take(rows.places[chosen], axis=0)
    if (points[1:, 0] != points[:-1, 0]).all():  # far quicker than to compare whole rows
        return chosen, weights
    is_first = np.ones(len(chosen), np.bool_)
    is_first[1:] = (points[1:] != points[:-1]).any(axis=1)
    firsts = np.flatnonzero(is_first)
    merged = np.add.reduceat(weights, firsts)
    return chosen[firsts], merged / merged.max()
