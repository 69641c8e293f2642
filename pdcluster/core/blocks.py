"""Rows that are seen a block at a time, wherever they are kept."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.runtime import settings
from pdcluster.core.runtime.threads import run_blocks

Summary = TypeVar("Summary")
Combine: TypeAlias = Callable[[Summary, Summary], Summary]

_VALUES_PER_BATCH = 1 << 22  # 34 MB: small beside any memory, and large beside a batch's overhead
_ROWS_PER_BLOCK = 1 << 14  # with a few columns, a block stays in a core's cache
_ROWS_PER_SAMPLE = 1 << 17  # its centres are within about a hundredth of a deviation of the true
# A fit holds several buffers at once: batches being read, two samples, close calls and copies.
_BUFFERS_AT_ONCE = 8
_WORKING_BYTES_PER_ROW = 48  # its number, weight, label, distance and the like
# Even under a tiny limit on memory, a sample must have rows to spare for every cluster.
_LEAST_SAMPLE, _LEAST_SAMPLE_PER_CLUSTER = 100, 20


class Block(NamedTuple):
    rows: Ints  # (n,) row numbers in the whole source; ascending in the blocks of a pass
    columns: Floats  # (d, n), C-order
    weights: Floats | None = None

    @property
    def points(self) -> Floats:
        return np.ascontiguousarray(self.columns.T)

    def take(self, chosen: Bools | Ints) -> Self:
        at = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        weights = None if self.weights is None else self.weights[at]
        return type(self)(self.rows[at], self.columns.take(at, axis=1), weights)


class Fold(Protocol):
    """One pass: `work` on each block, which may be empty, with the results combined in row order.

    Both functions may be sent to other processes.
    """

    def __call__(self, work: Callable[[Block], Summary], combine: Combine[Summary]) -> Summary: ...


class BlockedRows(NamedTuple):
    fold: Fold
    size: int
    sample: Block
    low: Floats  # (d,) no value lies outside these
    high: Floats


def joined(blocks: Sequence[Block]) -> Block:
    weights = [block.weights for block in blocks if block.weights is not None]
    return Block(
        np.concatenate([block.rows for block in blocks]),
        np.concatenate([block.columns for block in blocks], axis=1),
        np.concatenate(weights) if weights else None,
    )


def fold_of(points: Floats, rows: Ints) -> Fold:
    """Passes over `points` (n, d) in memory, which have those row numbers."""

    def fold(work: Callable[[Block], Summary], combine: Combine[Summary]) -> Summary:
        def on_block(start: int, stop: int) -> Summary:
            return work(Block(rows[start:stop], points[start:stop].T.copy()))

        return reduce(combine, run_blocks(on_block, len(points), _ROWS_PER_BLOCK))

    return fold


def affordable_rows(width: int, most_values: int) -> int:
    """How many rows one buffer may hold. Free memory is not asked, so that results repeat."""
    allowed = (settings.current().max_memory or 2**63) // _BUFFERS_AT_ONCE
    return max(1, min(most_values // width, allowed // (8 * width + _WORKING_BYTES_PER_ROW)))


def rows_per_batch(width: int) -> int:
    return affordable_rows(width, _VALUES_PER_BATCH)


def sample_size(width: int, k: int) -> int:
    """The number of rows on which to look for `k` centres."""
    least = _LEAST_SAMPLE + _LEAST_SAMPLE_PER_CLUSTER * k
    return max(min(_ROWS_PER_SAMPLE, rows_per_batch(width)), least)


def sampling_bytes(size: int, width: int) -> int:
    """A sample is copied to join its blocks, to sort it, and to turn it over for k-means."""
    return 4 * size * (8 * width + 8)


def hashed(numbers: Ints, seed: int = 0) -> NDArray[np.uint64]:
    """The outputs of SplitMix64 at those positions: Steele, Lea and Flood (2014), OOPSLA."""
    state = numbers.astype(np.uint64)
    state += np.uint64(1)
    state *= np.uint64(0x9E3779B97F4A7C15)
    state += np.uint64(seed % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    state ^= state >> np.uint64(31)
    return state


def sampled(share: float, seed: int, block: Block) -> list[Block]:
    """That share of the rows, chosen by their numbers alone and so alike in any partitioning."""
    highest_hash = np.uint64(min(int(share * 2**64), 2**64 - 1))
    return [block.take(hashed(block.rows, seed) <= highest_hash)]


def sampling_share(size: int, height: int, usable: int) -> float:
    """The share to sample for about `size` rows, when only some of the `height` rows can serve."""
    # A share that depends on the height alone can be drawn before the usable rows are counted.
    return size / (height if 2 * usable >= height else usable)
