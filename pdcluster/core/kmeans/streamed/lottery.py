"""Drawing rows by their values, so that a sample is the same in whatever order they come.

A query that ends in a join or a group_by gives its rows in another order on every pass. Equal rows
are drawn together or not at all, so where many rows repeat, their numbers decide instead.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats
from pdcluster.core.blocks import Block, BlockedRows, hashed
from pdcluster.core.runtime.jit import bare_kernel

# If a row has this many copies on average, a sample by values is worth a quarter of its size.
_MOST_COPIES = 4
# A value's place in its column's range counts with 18 of its 52 bits. Scaling, whose last bits
# follow the order of the rows, then changes the draw of about one value in ten billion.
_BITS_IGNORED = 34


class Lottery(NamedTuple):
    low: Floats  # (d,)
    reciprocal_range: Floats
    is_by_value: bool

    @classmethod
    def of(cls, rows: BlockedRows) -> Self:
        """By values, unless the sample shows that too many rows repeat."""
        ranges = rows.high - rows.low
        lottery = cls(np.array(rows.low), 1 / np.where(ranges > 0, ranges, 1), is_by_value=True)
        size = max(len(rows.sample.rows), 1)
        _, counts = np.unique(lottery._keys(rows.sample), return_counts=True)
        others_in_sample = (counts * (counts - 1)).sum() / size
        copies = 1 + others_in_sample * rows.size / size
        return lottery._replace(is_by_value=bool(copies <= _MOST_COPIES))

    def tickets(self, block: Block, seed: int) -> Floats:
        """A number from 0 to 1 for each row, as if drawn at random."""
        keys = self._keys(block).view(np.int64) if self.is_by_value else block.rows
        return hashed(keys, seed) / 2.0**64

    def drawn(self, chances: Floats | float, seed: int, block: Block) -> Block:
        """Rows drawn with those chances, and weighted to stand for those that were not."""
        is_drawn = self.tickets(block, seed) <= chances
        own_chances = np.broadcast_to(chances, is_drawn.shape)[is_drawn]
        block = block.take(is_drawn)
        return block._replace(weights=(1 if block.weights is None else block.weights) / own_chances)

    def in_order(self, block: Block) -> Block:
        """The rows in an order that does not depend on the one in which they came."""
        if not self.is_by_value:
            return block
        weights = [] if block.weights is None else [block.weights]
        return block.take(np.lexsort([*weights, block.columns.sum(axis=0), self._keys(block)]))

    def _keys(self, block: Block) -> NDArray[np.uint64]:
        keys = np.zeros(len(block.rows), np.uint64)
        columns = np.require(block.columns, np.float64, ["C", "W"])
        _hash_rows(columns, self.low, self.reciprocal_range, keys)
        return keys


@bare_kernel
def _hash_rows(
    columns: Floats, low: Floats, reciprocal_range: Floats, keys: NDArray[np.uint64]
) -> None:
    half_step = np.uint64(1 << (_BITS_IGNORED - 1))
    for column in range(len(columns)):
        for row in range(len(keys)):
            place = np.float64(abs(columns[column, row] - low[column]) * reciprocal_range[column])
            rounded = (place.view(np.uint64) + half_step) >> np.uint64(_BITS_IGNORED)
            mixed = (keys[row] + rounded) * np.uint64(0x9E3779B97F4A7C15)
            keys[row] = mixed ^ (mixed >> np.uint64(32))
