"""The memory that a tree of many rows takes, and how much a matrix may add to save time."""

import math
from typing import NamedTuple

from pdcluster.core.arrays import Floats
from pdcluster.core.runtime import memory, settings


class Footprint(NamedTuple):
    """An algorithm's peak beside any matrix, as measured, with the metric's copy of the rows."""

    copies: int  # of the rows
    bytes_per_row: int


PREPARING = Footprint(4, 300)
SPANNING = Footprint(6, 300)
PLANTED_CENTERS = Footprint(9, 350)
PLANTED_ROWS = Footprint(13, 500)
SCANNING = Footprint(4, 700)

# A matrix that only saves time should fit on any laptop.
_MATRIX_BYTES = 1_000_000_000
# A window comes on top of the algorithm's own memory. It may match the rows some dozens of times
# over, and may always take what `memory` regards as free.
_WINDOW_BYTES, _WINDOW_COPIES, _SMALL_WINDOW_BYTES = 600_000_000, 32, 16_000_000
# With a smaller window, a chain would take a round for every few merges.
_LEAST_WINDOW = 100


def require(footprint: Footprint, points: Floats, method: str) -> None:
    count, width = points.shape
    memory.require(
        _bytes(footprint, points),
        f"Even without a matrix, {method} linkage on {count:,} x {width:,} values",
        "Use fewer rows or columns, or pass precluster=2000 for an approximate tree on that many "
        "k-means centres.",
    )


def most_rows_in_matrix(points: Floats) -> int:
    """Up to how many rows a method that needs no matrix may take one for them all."""
    return _matrix_side(_MATRIX_BYTES, PREPARING, points)


def largest_window(footprint: Footprint, points: Floats) -> int:
    """The most clusters that the algorithm may merge on a matrix."""
    wanted = min(max(_WINDOW_COPIES * points.nbytes, _SMALL_WINDOW_BYTES), _WINDOW_BYTES)
    return _matrix_side(wanted, footprint, points)


def _matrix_side(wanted_bytes: int, footprint: Footprint, points: Floats) -> int:
    spare = (settings.current().max_memory or 2**63) - _bytes(footprint, points)
    allowed = min(wanted_bytes, max(spare, 0) // 2)
    return max(math.isqrt(allowed // 4), _LEAST_WINDOW)


def _bytes(footprint: Footprint, points: Floats) -> int:
    return footprint.copies * points.nbytes + footprint.bytes_per_row * len(points)
