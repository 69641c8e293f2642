"""Finding rows that differ, without looking further than needed."""

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.errors import TooFewRowsError
from pdcluster.core.kmeans.rows import Points
from pdcluster.core.runtime.threads import checkpoint

_VALUES_PER_CHUNK = 2**20  # 8 MB at a time, and milliseconds between checkpoints


def first_distinct(points: Points, at_most: int, order: Ints | None = None) -> list[int]:
    """The first rows, in `order`, that equal none before them."""
    seen: dict[bytes, int] = {}
    count = len(points if order is None else order)
    start, size = 0, at_most
    while start < count and len(seen) < at_most:
        checkpoint()
        stop = min(start + size, count)
        chosen = np.arange(start, stop) if order is None else order[start:stop]
        chunk = np.add(points[chosen], 0.0, order="C", dtype=np.float64)  # turns -0.0 into 0.0
        keys = chunk.view(f"V{8 * points.shape[1]}").ravel().tolist()
        if not seen.keys() >= set(keys):
            for key, row in zip(keys, chosen.tolist(), strict=True):
                seen.setdefault(key, row)
        start, size = stop, min(4 * size, 1 + _VALUES_PER_CHUNK // points.shape[1])
    return list(seen.values())[:at_most]


def count_distinct(points: Points, at_most: int) -> int:
    return len(first_distinct(points, at_most))


def too_few_rows(k: int, distinct: int) -> ValueError:
    if distinct >= k:
        return ValueError(
            f"k={k} is too large: some rows differ so little that the square of their distance is "
            "0 in float64. Lower k, or scale the columns."
        )
    rows = "is only 1 distinct row" if distinct == 1 else f"are only {distinct:,} distinct rows"
    message = f"k={k} is too large: there {rows}. Choose a k of at most {distinct}."
    return TooFewRowsError(message, distinct)
