"""Complete, average and Ward linkage of wide rows: scan, merge what the lists prove, and repeat.

Each scan leaves a fraction of the clusters, until their matrix costs less than one more scan.
"""

import math

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import hashed
from pdcluster.core.distances.formulas import SQUARES
from pdcluster.core.distances.matrix import rectangle
from pdcluster.core.distances.space import Space, to_panels
from pdcluster.core.linkage.criterion import Criterion
from pdcluster.core.linkage.edges import Edges, by_height, concatenate, no_edges
from pdcluster.core.linkage.methods import AVERAGE
from pdcluster.core.linkage.subtrees.grouping import largest_first
from pdcluster.core.linkage.subtrees.window import (
    MERGING_COST,
    WINDOW_YIELD,
    count_up_to,
    merge_by_centers,
    merge_by_rows,
)
from pdcluster.core.linkage.wide.chain import merge_along_chains
from pdcluster.core.linkage.wide.forest import Forest, join_all, rows_of, unmerged
from pdcluster.core.linkage.wide.shortlists import scan
from pdcluster.core.runtime.progress import Progress

# An entry of a list takes about 200 ns in all, and the lists may add a third to a scan.
_SCAN_COST_PER_ENTRY = 600
# Average linkage rules out few entries by their bounds, and measures the rest over their rows.
_SCAN_COST_PER_AVERAGE = 2000
# Shorter lists prove few merges, and longer ones are slow to search.
_LEAST_LENGTH, _MOST_LENGTH = 16, 256
# A height over more pairs of rows is left to a matrix, which measures a pair ten times as fast.
_MOST_PAIRS = 4096
# A window may cost as much as so many scans, since a stall lasts several.
_SCANS_PER_WINDOW = 4
# A first scan leaves a third of real embeddings, and three quarters of pure noise.
_USUAL_SURVIVAL = 0.5
# A scan that achieves nothing still gives the bounds for a window.
_LEAST_SAVING = 1 / _SCANS_PER_WINDOW
# Where a scan has to be exact, it measures enough pairs to take about so many times as long.
_EXACT_SLOWDOWN = 4
# Their distances take about a hundredth of the time of the smallest scan.
_SAMPLED_ROWS = 200
# Of pure noise, a sixth of the rows are their nearest row's nearest; round hubs, a fiftieth.
_LEAST_SHARE_IN_PAIRS = 0.06
# Measurements have next to no ties, and flags have them in about every other row.
_MOST_SHARE_OF_TIES = 0.25


def merge_in_scans(
    points: Floats, weights: Floats, criterion: Criterion, largest_window: int, progress: Progress
) -> Edges:
    """The merges in order. No matrix holds more than `largest_window` clusters, at least 2."""
    forest = unmerged(points, weights, criterion)
    # A scan takes each of its blocks for a fair sample, whatever the frame was sorted by.
    slots = np.argsort(hashed(np.arange(len(points))))
    parts, is_exact, survival = [], False, _USUAL_SURVIVAL
    while len(slots) > 1:
        count = len(slots)
        scan_cost = _scan_cost(forest, count) * (_EXACT_SLOWDOWN if is_exact else 1)
        last_size, size = _window_sizes(forest, count, scan_cost, survival)
        last_size, size = min(last_size, largest_window), min(size, largest_window, count)
        if count <= last_size:
            parts.append(_merge_window(forest, slots, np.inf, progress))
            break
        merges, bounds = _merge_by_lists(forest, slots, is_exact, progress)
        parts.append(merges)
        is_live = forest.row_counts[slots] > 0
        survival = float(is_live.mean())
        if len(merges.pairs) < WINDOW_YIELD * size and len(merges.pairs) < count - 1:
            parts.append(_merge_lowest(forest, slots[is_live], bounds[is_live], size, progress))
        slots = largest_first(slots[forest.row_counts[slots] > 0], forest.row_counts)
        # An exact scan proves a merge at least, whatever the data.
        is_exact = is_exact or count - len(slots) < WINDOW_YIELD * size
    return by_height(concatenate(parts))


def would_stall(points: Floats, criterion: Criterion) -> bool:
    """Whether a sample shows hubs or ties, among which a scan proves few merges."""
    sample = points[:: len(points) // _SAMPLED_ROWS + 1].copy()
    rows = range(len(sample))
    squares = rectangle(Space(sample, to_panels(sample), SQUARES, None, None), rows, rows)
    np.fill_diagonal(squares, np.inf)
    nearest = squares.argmin(axis=1)
    if np.mean(nearest[nearest] == rows) < _LEAST_SHARE_IN_PAIRS:
        return True
    # Coarse bounds cannot settle a tie, and only centres are quick to measure exactly.
    is_tied = np.count_nonzero(squares == squares.min(axis=1, keepdims=True), axis=1) > 1
    return not criterion.by_centers and bool(is_tied.mean() > _MOST_SHARE_OF_TIES)


def _merge_by_lists(
    forest: Forest, slots: Ints, is_exact: bool, progress: Progress
) -> tuple[Edges, Floats]:
    count, rows = len(slots), len(forest.weights)
    lists = scan(forest, slots, np.arange(count), _list_length(forest, count), is_exact, progress)
    is_limited = not is_exact and not forest.criterion.by_centers
    most_pairs = _MOST_PAIRS if is_limited else rows**2
    return merge_along_chains(forest, slots, lists, most_pairs, progress)


def _scan_cost(forest: Forest, count: int) -> float:
    """Rough nanoseconds on one thread, counted and not timed so that every run decides alike."""
    rows, width = forest.subtrees.anchors.shape
    scanned = count if forest.criterion.by_centers else rows
    return float(scanned**2 / 2 * (0.6 + width / 110) + count * (10_000 + 10 * width))


def _list_length(forest: Forest, count: int) -> int:
    """As many entries as cost little beside the scan, and take less memory than the rows do."""
    rows, width = forest.subtrees.anchors.shape
    is_costly = forest.criterion.formula == AVERAGE and not forest.criterion.by_centers
    per_entry = _SCAN_COST_PER_AVERAGE if is_costly else _SCAN_COST_PER_ENTRY
    affordable = _scan_cost(forest, count) / per_entry
    roomy = rows * (_LEAST_LENGTH + width // 4)
    return min(max(int(min(affordable, roomy) / count), _LEAST_LENGTH), _MOST_LENGTH)


def _window_sizes(forest: Forest, count: int, scan_cost: float, survival: float) -> tuple[int, int]:
    """How many clusters are worth a last window, and how many a window in a stall.

    `survival` is the share of the clusters that another scan would leave.
    """
    rows, width = forest.subtrees.anchors.shape
    per_entry, per_entry_for_rows = float(MERGING_COST), 0.0
    if forest.criterion.by_centers:
        per_entry += _cost_by_centers(width)
    else:
        # Sooner or later each pair of rows is measured, so that weighs only against other windows.
        per_entry_for_rows = _cost_by_rows(width, rows / count)
    saved_share = max(1 - survival**2, _LEAST_SAVING)
    last_size = math.sqrt(2 * scan_cost / (saved_share * per_entry))
    size = math.sqrt(2 * _SCANS_PER_WINDOW * scan_cost / (per_entry + per_entry_for_rows))
    return int(last_size), int(size) + 2


def _cost_by_centers(width: int) -> float:
    """Rough nanoseconds to fill one entry of a window."""
    return width / 6


def _cost_by_rows(width: int, rows_each: float) -> float:
    return rows_each**2 * (0.5 + width / 25)


def _merge_lowest(
    forest: Forest, slots: Ints, bounds: Floats, size: int, progress: Progress
) -> Edges:
    """The certain merges in a window of the `size` lowest bounds."""
    ranked = np.argsort(bounds, kind="stable")
    ceiling = bounds[ranked[size:]].min(initial=np.inf)
    if ceiling <= 0:  # rounding hid every distance
        return no_edges()
    window = largest_first(slots[ranked[:size]], forest.row_counts)
    return _merge_window(forest, window, ceiling, progress)


def _merge_window(forest: Forest, window: Ints, ceiling: float, progress: Progress) -> Edges:
    criterion, subtrees = forest.criterion, forest.subtrees
    width, rows_each = subtrees.anchors.shape[1], forest.row_counts[window].mean()
    # Rows go by products, which beat centres with their residuals while the clusters are small.
    if criterion.by_centers and _cost_by_centers(width) < _cost_by_rows(width, rows_each):
        merges = merge_by_centers(subtrees, criterion.formula, window, progress)
    else:
        grouping = rows_of(forest, window)
        merges = merge_by_rows(subtrees, criterion, window, subtrees.anchors, grouping, progress)
    merges = merges.first(count_up_to(merges, ceiling))
    join_all(forest, *merges)
    progress.advance(len(merges.pairs))
    return merges
