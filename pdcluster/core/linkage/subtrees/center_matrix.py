"""The condensed matrix between clusters whose heights follow from their centres."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.linkage.subtrees.summaries import Subtrees, height_at_gap
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.threads import run_blocks

# Enough to pay for reading all the later centres from memory.
_ROWS_PER_TASK = 64
# So many values of the later centres stay in the second-level cache while the rows pass by.
_CACHED_VALUES = 24_000
# A shorter run would spend its time on starting loops.
_LEAST_RUN = 64


def between_centers(subtrees: Subtrees, formula: int, progress: Progress) -> Floats:
    count = len(subtrees.sizes)
    matrix, origins = np.empty(count * (count - 1) // 2), row_origins(count)
    anchors, residuals = subtrees.anchors.T.copy(), subtrees.residuals.T.copy()

    def fill(start: int, stop: int) -> None:
        progress.advance(0)
        _fill(subtrees, formula, anchors, residuals, start, stop, origins, matrix)

    run_blocks(fill, count, _ROWS_PER_TASK)
    return matrix


@bare_kernel
def _fill(
    subtrees: Subtrees,
    formula: int,
    anchors: Floats,  # (d, m)
    residuals: Floats,  # (d, m)
    start: int,
    stop: int,
    origins: Ints,
    matrix: Floats,
) -> None:
    width, count = anchors.shape
    run = max(_CACHED_VALUES // width, _LEAST_RUN)
    for run_start in range(start, count, run):
        end = min(run_start + run, count)
        for own in range(start, min(stop, end)):
            first = max(run_start, own + 1)
            entries = matrix[origins[own] + first : origins[own] + end]
            for index in range(len(entries)):
                entries[index] = 0.0
            for column in range(width):
                anchor, later_anchors = anchors[column, own], anchors[column, first:]
                residual, later_residuals = residuals[column, own], residuals[column, first:]
                for index in range(len(entries)):
                    gap = (later_anchors[index] - anchor) + (later_residuals[index] - residual)
                    entries[index] += gap * gap
            for index in range(len(entries)):
                entries[index] = height_at_gap(
                    subtrees, formula, own, first + index, entries[index]
                )
