"""The nearest rows by measuring every pair, under any metric."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import pair_cost, rectangle
from pdcluster.core.distances.space import Space, skips_columns, to_panels
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_blocks

NOBODY = -1

# A megabyte of distances is still in cache when its minima are taken.
_PAIRS_AT_ONCE = 1 << 17
# In units of `pair_cost`: a tenth of a second, after which Ctrl-C is heard.
_MOST_WORK_AT_ONCE = 1_000_000_000
# So many rows share each panel that is read from memory.
_LEAST_ROWS_PER_TASK = 32


def scan(space: Space, others: Floats) -> tuple[Ints, Floats]:
    """For each of `space.points`, the first of its nearest `others`, and the distance."""
    count = len(space.points)
    space = space._replace(panels=to_panels(others))
    nearest, distances = np.full(count, NOBODY), np.full(count, np.inf)
    pairs = min(_PAIRS_AT_ONCE, _MOST_WORK_AT_ONCE // pair_cost(space))
    rows_per_task = max(pairs // len(others), _LEAST_ROWS_PER_TASK)
    step = (pairs // (rows_per_task * LANES) + 1) * LANES

    def scan_rows(start: int, stop: int) -> None:
        for first in range(0, len(others), step):
            block = rectangle(space, range(start, stop), range(len(others))[first : first + step])
            if skips_columns(space):
                np.fmin(block, np.inf, out=block)  # `argmin` would pick a NaN
            winners = block.argmin(axis=1)
            least = block[np.arange(len(block)), winners]
            is_nearer = least < distances[start:stop]
            np.copyto(nearest[start:stop], first + winners, where=is_nearer)
            np.copyto(distances[start:stop], least, where=is_nearer)
            progress.advance(block.size)

    with Progress("Nearest rows", count * len(others), "pair") as progress:
        run_blocks(scan_rows, count, rows_per_task)
    distances[nearest == NOBODY] = np.nan
    return nearest, distances
