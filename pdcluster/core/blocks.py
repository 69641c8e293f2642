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

_VALUES_PER_BATCH = 1 << 22
_ROWS_PER_BLOCK = 1 << 14
_ROWS_PER_SAMPLE = 1 << 17


class Block(NamedTuple):
    rows: Ints  # (n,) ascending row numbers in the whole source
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
    allowed = (settings.current().max_memory or 2**63) // 8
    return max(1, min(most_values // width, allowed // (8 * width + 48)))


def rows_per_batch(width: int) -> int:
    return affordable_rows(width, _VALUES_PER_BATCH)


def sample_size(width: int, k: int) -> int:
    """The number of rows on which to look for `k` centres."""
    return max(min(_ROWS_PER_SAMPLE, rows_per_batch(width)), 100 + 20 * k)


def hashed(numbers: Ints, seed: int = 0) -> NDArray[np.uint64]:
    """The outputs of SplitMix64 at those positions: Steele, Lea and Flood (2014), OOPSLA."""
    state: NDArray[np.uint64] = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    state += np.uint64(seed % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    state ^= state >> np.uint64(31)
    return state


def sampled(share: float, seed: int, block: Block) -> list[Block]:
    """That share of the rows, chosen by their numbers alone and so alike in any partitioning."""
    return [block.take(hashed(block.rows, seed) <= np.uint64(min(int(share * 2**64), 2**64 - 1)))]


def sampling_share(size: int, height: int, usable: int) -> float:
    """The share to sample for about `size` rows, when only some of the `height` rows can serve."""
    # A share that depends on the height alone can be drawn before the usable rows are counted.
    return size / (height if 2 * usable >= height else usable)
