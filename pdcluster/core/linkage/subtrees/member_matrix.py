"""The condensed matrix between clusters, from one pass over the pairs of their rows."""

import math

import numpy as np

from pdcluster.core.arrays import Floats, aligned
from pdcluster.core.distances.formulas import EUCLIDEAN, SQUARES
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.distances.products import distances_to
from pdcluster.core.distances.space import Space, to_panels
from pdcluster.core.distances.tiles import tile
from pdcluster.core.linkage.criterion import Criterion, raised
from pdcluster.core.linkage.methods import COMPLETE
from pdcluster.core.linkage.subtrees.farthest_pairs import coarse_if_it_pays, enter_farthest
from pdcluster.core.linkage.subtrees.grouping import (
    TILE_ROWS,
    Grouping,
    Target,
    blocks_of,
    fold_lanes,
    fold_row,
)
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_blocks, run_tasks

# With fewer columns, dot products save less than their check for cancellation costs.
_LEAST_COLUMNS_FOR_PRODUCTS = 32
# So many lanes of a few rows stay in the first-level cache.
_MOST_LANES = 512
# The products of so many rows with the lanes stay in the second-level cache.
_ROWS_OF_PRODUCTS = 120
# Some hundredths of a second, after which Ctrl-C is heard.
_NARROW_ROWS_PER_CALL = 32_768
# Several huge pages, so that two threads seldom wait for the same one.
_ZEROS_PER_TASK = 1 << 21


def over_pairs_of_rows(
    points: Floats, grouping: Grouping, criterion: Criterion, progress: Progress
) -> Floats:
    """For each pair of clusters, the largest or the mean power of the distances of their rows."""
    count = len(grouping.starts) - 1
    matrix, origins = np.empty(count * (count - 1) // 2), row_origins(count)
    # The system hands out the pages of `np.zeros` twice if they are read before they are written.
    run_blocks(lambda start, stop: matrix[start:stop].fill(0.0), len(matrix), _ZEROS_PER_TASK)
    include = _by_products if points.shape[1] >= _LEAST_COLUMNS_FOR_PRODUCTS else _by_differences
    coarse = coarse_if_it_pays(points, grouping) if criterion.formula == COMPLETE else None

    def fill_columns(block: tuple[int, int]) -> None:
        first, end = block
        start, stop, earlier_places = grouping.starts[[first, end, end - 1]].tolist()
        # A block ends with a whole cluster, so it is seldom as long as was asked.
        parts = max(round((stop - start) / _MOST_LANES), 1)
        step = math.ceil((stop - start) / parts)
        folded = aligned((math.ceil(step / LANES) * LANES,), 0.0)
        for place in range(start, stop, step):
            target = Target(place, min(place + step, stop), folded, origins, matrix)
            places = range(earlier_places)
            if coarse is not None:
                places = enter_farthest(points, grouping, coarse, places, target, progress)
            if places:
                include(points, grouping, criterion, places, target, progress)

    # The last blocks take longest, so they go first.
    run_tasks(fill_columns, blocks_of(grouping, _MOST_LANES)[::-1])
    return matrix


def _by_products(
    points: Floats,
    grouping: Grouping,
    criterion: Criterion,
    places: range,
    target: Target,
    progress: Progress,
) -> None:
    """Fold the distances from these `places` into the target."""
    lanes = grouping.rows[target.start : target.stop]
    measure = distances_to(points, lanes, EUCLIDEAN if criterion.power == 1 else SQUARES)
    for start in places[::_ROWS_OF_PRODUCTS]:
        progress.advance(0)
        stop = min(start + _ROWS_OF_PRODUCTS, places.stop)
        powers = measure(grouping.rows[start:stop], len(lanes))
        if criterion.power == 4:
            np.square(powers, out=powers)
        _fold_block(grouping, criterion.formula, start, powers, target)


def _by_differences(
    points: Floats,
    grouping: Grouping,
    criterion: Criterion,
    places: range,
    target: Target,
    progress: Progress,
) -> None:
    """As `_by_products`."""
    panels = to_panels(points[grouping.rows[target.start : target.stop]])
    strip = aligned((TILE_ROWS, len(panels) * LANES), 0.0)
    for start in places[::_NARROW_ROWS_PER_CALL]:
        progress.advance(0)
        stop = min(start + _NARROW_ROWS_PER_CALL, places.stop)
        _measure_and_fold(points, panels, grouping, criterion, start, stop, strip, target)


@bare_kernel
def _fold_block(
    grouping: Grouping, formula: int, start: int, powers: Floats, target: Target
) -> None:
    stop = start + len(powers)
    for place in range(start, stop):
        share, held = grouping.shares[place], (place, place + 1)
        _fold(grouping, formula, powers, place - start, share, held, (start, stop), target)


@bare_kernel
def _measure_and_fold(
    points: Floats,
    panels: Floats,
    grouping: Grouping,
    criterion: Criterion,
    start: int,
    stop: int,
    strip: Floats,  # (TILE_ROWS, lanes)
    target: Target,
) -> None:
    formula, space = criterion.formula, Space(points, panels, SQUARES, None, None)
    for top in range(start, stop, TILE_ROWS):
        bottom = min(top + TILE_ROWS, stop) - 1
        is_one_cluster = grouping.owners[top] == grouping.owners[bottom]
        _measure_strip(space, grouping, criterion, top, bottom, is_one_cluster, strip)
        for place in range(top, top + 1 if is_one_cluster else bottom + 1):
            held = (place, bottom + 1 if is_one_cluster else place + 1)
            _fold(grouping, formula, strip, place - top, 1.0, held, (start, stop), target)


@subroutine
def _measure_strip(
    space: Space,
    grouping: Grouping,
    criterion: Criterion,
    top: int,
    bottom: int,
    is_one_cluster: bool,
    strip: Floats,
) -> None:
    """Write the powers from the places top to bottom, times their shares of a mean.

    The rows of one cluster are folded while they are in registers, into the first line.
    """
    second, third = min(top + 1, bottom), min(top + 2, bottom)
    rows, shares, lanes = grouping.rows, grouping.shares, strip.shape[1]
    four_rows = (rows[top], rows[second], rows[third], rows[bottom])
    # A place that only repeats the one before has no share.
    share_a, share_b = simd.splat(shares[top]), simd.splat(shares[second] * (second > top))
    share_c = simd.splat(shares[third] * (third > second))
    share_d = simd.splat(shares[bottom] * (bottom > third))
    for panel in range(len(space.panels)):
        a, b, c, d = tile(space, four_rows, (panel, panel, panel, panel))
        if criterion.formula != COMPLETE:
            a, b = share_a * raised(criterion, a), share_b * raised(criterion, b)
            c, d = share_c * raised(criterion, c), share_d * raised(criterion, d)
        if not is_one_cluster:
            simd.store(strip, lanes + panel * LANES, b)
            simd.store(strip, 2 * lanes + panel * LANES, c)
            simd.store(strip, 3 * lanes + panel * LANES, d)
        elif criterion.formula == COMPLETE:
            a = simd.maximum(simd.maximum(a, b), simd.maximum(c, d))
        else:
            a = (a + b) + (c + d)
        simd.store(strip, panel * LANES, a)


@subroutine
def _fold(
    grouping: Grouping,
    formula: int,
    strip: Floats,
    line: int,
    share: float,
    held: tuple[int, int],  # the start and stop of the places that the line stands for
    run: tuple[int, int],  # and of all that this call of the kernel folds
    target: Target,
) -> None:
    """Fold a line into its cluster's, and enter that once the cluster or the run ends."""
    own = grouping.owners[held[0]]
    is_first = held[0] == max(run[0], grouping.starts[own])
    fold_row(formula, strip, line, share, is_first, target.folded)
    if held[1] == min(run[1], grouping.starts[own + 1]):
        _enter(grouping, formula, own, target)


@subroutine
def _enter(grouping: Grouping, formula: int, own: int, target: Target) -> None:
    """Fold what is known of cluster `own` into its entries with the later clusters."""
    starts, owners, matrix = grouping.starts, grouping.owners, target.matrix
    for other in range(max(own + 1, owners[target.start]), owners[target.stop - 1] + 1):
        begin = max(starts[np.uint64(other)], target.start)
        end = min(starts[np.uint64(other + 1)], target.stop)
        value = fold_lanes(formula, target.folded, target.start, grouping.shares, begin, end)
        entry = np.uint64(target.origins[own] + other)
        if formula == COMPLETE:
            matrix[entry] = value if value > matrix[entry] else matrix[entry]
        else:
            matrix[entry] += value
