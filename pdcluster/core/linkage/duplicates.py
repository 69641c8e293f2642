"""Finding equal rows. Every method merges them first, at height zero, and they tie every search."""

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime.jit import bare_kernel

# Its multiples spread most evenly over a table (Knuth's multiplicative hashing).
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def first_equal_rows(points: Floats) -> Ints:
    """For each row, the first row with the same values, which may be itself."""
    firsts = np.arange(len(points))
    table = np.full(2 << len(points).bit_length(), -1)
    _look_up(points, points.view(np.uint64), table, firsts)
    return firsts


@bare_kernel
def _look_up(points: Floats, words: NDArray[np.uint64], table: Ints, firsts: Ints) -> None:
    """Hashing with linear probing; the length of `table` is a power of two."""
    count, width = words.shape
    half_word, mask = np.uint64(32), len(table) - 1
    for row in range(count):
        code = np.uint64(0)
        for column in range(width):
            if points[row, column] != 0:  # -0.0 equals 0.0, but has other bits
                code ^= words[row, column]
            code = (code ^ code >> half_word) * _GOLDEN_RATIO
        position = np.int64(code >> half_word) & mask
        while table[position] >= 0:
            column = 0
            while column < width and points[row, column] == points[table[position], column]:
                column += 1
            if column == width:
                firsts[row] = table[position]
                break
            position = (position + 1) & mask
        else:
            table[position] = row
