"""Building a k-d tree (Friedman, Bentley and Finkel, 1977) that is laid out for vectors.

Three median splits make one level, so a branch has eight children and one vector measures the
gaps to all of their boxes. The tree is implicit: the children of node k are 8k + 1 to 8k + 8, and
the leaves hold consecutive runs of `LEAF` slots.
"""

import math
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, kernel, subroutine
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_blocks

LEAF = 4 * LANES  # one tile of distances

# Enough to find a wide column, and few enough for the smallest cell that is split.
_SAMPLED_ROWS = 24
# Fewer are split in less time than it takes to wake a thread.
_SLOTS_WORTH_THREADS = 4000
# Each split leaves at most two thirds of a cell.
_MOST_NESTED_CELLS = 64
# The multiplier of Park and Miller's generator, which draws the pivots.
_MULTIPLIER = 48271


class KdTree(NamedTuple):
    """Empty slots lie at infinity, and the boxes of empty nodes are infinitely far from all."""

    rows: Ints  # (n,) the row in each slot
    points: Floats  # (slots, d), in whole leaves
    panels: Floats  # (slots / LANES, d, LANES)
    lows: Floats  # (branches, d, LANES) the boxes of each branch's children
    highs: Floats  # (branches, d, LANES)


def build(points: Floats) -> KdTree:
    """The tree over the rows of (n, d) `points`, which it copies."""
    count, width = points.shape
    branches, child_slots = 1, LEAF
    while child_slots * LANES < count:
        branches, child_slots = LANES * branches + 1, LANES * child_slots

    rows, keys = np.arange(count), np.empty(count)
    share = child_slots if count > _SLOTS_WORTH_THREADS else count
    _split(points, rows, keys, 0, count, share)
    placed = np.full((math.ceil(count / LEAF) * LEAF, width), np.inf)
    panels = aligned((len(placed) // LANES, width, LANES), np.inf)

    def finish_subtree(start: int, stop: int) -> None:
        _split(points, rows, keys, start, stop, LEAF)
        _place(points, rows, start, stop, placed, panels)

    run_blocks(finish_subtree, count, share)
    boxes = (branches, width, LANES)
    tree = KdTree(rows, placed, panels, aligned(boxes, np.inf), aligned(boxes, -np.inf))
    _fit_all_boxes(tree)
    return tree


def over_nodes(tree: KdTree, combine: np.ufunc, values: Floats) -> Floats:
    """Combine the slots' `values` under each node but the root; node k is at position k - 1."""
    branches = len(tree.lows)
    combined = np.zeros(LANES * branches)
    first, group = branches, LEAF
    while first:
        values = combine.reduceat(values, np.arange(0, len(values), group))
        combined[first - 1 : first - 1 + len(values)] = values
        first, group = first // LANES, LANES
    return combined


def leaf_boxes(tree: KdTree) -> tuple[Floats, Floats]:
    """The lowest and the highest corner of each leaf, both (leaves, d)."""
    branches, width, _ = tree.lows.shape
    leaves = slice(branches - 1, branches - 1 + len(tree.points) // LEAF)
    lows, highs = (side.transpose(0, 2, 1).reshape(-1, width) for side in (tree.lows, tree.highs))
    return lows[leaves], highs[leaves]


@subroutine
def refresh(tree: KdTree, slot: int) -> None:
    """Take note that `tree.points[slot]` has moved, or has left for infinity."""
    for column in range(tree.points.shape[1]):
        tree.panels[slot // LANES, column, slot % LANES] = tree.points[slot, column]
    _fit_boxes(tree, slot // LEAF)


@kernel
def _place(points: Floats, rows: Ints, start: int, stop: int, out: Floats, panels: Floats) -> None:
    for slot in range(start, stop):
        for column in range(points.shape[1]):
            value = points[rows[slot], column]
            out[slot, column] = panels[slot // LANES, column, slot % LANES] = value


@bare_kernel
def _fit_all_boxes(tree: KdTree) -> None:
    for leaf in range(len(tree.points) // LEAF):
        _fit_boxes(tree, leaf)


@subroutine
def _fit_boxes(tree: KdTree, leaf: int) -> None:
    """Fit the box of a leaf to its points, and those of its ancestors to their children."""
    width, far = tree.points.shape[1], simd.splat(np.inf)
    for column in range(width):
        lows, highs = far, simd.splat(-np.inf)
        for panel in range(leaf * LEAF // LANES, (leaf + 1) * LEAF // LANES):
            values = simd.load(tree.panels, (panel * width + column) * LANES)
            lows = simd.minimum(values, lows)
            highs = simd.maximum(simd.where(values < far, values, highs), highs)
        node = len(tree.lows) + leaf
        while node:
            node, lane = (node - 1) // LANES, (node - 1) % LANES
            low, high = simd.lowest(lows), simd.highest(highs)
            if tree.lows[node, column, lane] == low and tree.highs[node, column, lane] == high:
                break
            tree.lows[node, column, lane], tree.highs[node, column, lane] = low, high
            lows = simd.load(tree.lows, (node * width + column) * LANES)
            highs = simd.load(tree.highs, (node * width + column) * LANES)


@kernel
def _split(points: Floats, rows: Ints, keys: Floats, start: int, stop: int, run: int) -> None:
    """Order `rows[start:stop]` until each aligned run of `run` slots is one cell of the tree."""
    ends = np.empty(
        _MOST_NESTED_CELLS, np.int64
    )  # of the cells that begin at `start`, innermost last
    ends[0], depth = stop, 0
    while depth >= 0:
        count = ends[depth] - start
        if count <= run:
            start, depth = ends[depth], depth - 1
            continue
        child_slots = LEAF
        while child_slots * LANES < count:
            child_slots *= LANES
        children = (count + child_slots - 1) // child_slots
        middle = start + children // 2 * child_slots
        column = _most_spread_column(points, rows, start, count)
        for slot in range(start, start + count):
            keys[np.uint64(slot)] = points[np.uint64(rows[np.uint64(slot)]), np.uint64(column)]
        select(keys, rows, start, start + count, middle)
        depth += 1
        ends[depth] = middle


@subroutine
def _most_spread_column(points: Floats, rows: Ints, start: int, count: int) -> int:
    """By absolute differences in a sample, which a few outliers sway less than they do a range."""
    step = count // _SAMPLED_ROWS
    half = step * _SAMPLED_ROWS // 2
    best, widest = 0, 0.0
    for column in range(points.shape[1]):
        spread = 0.0
        for slot in range(start, start + half, step):
            spread += abs(points[rows[slot], column] - points[rows[slot + half], column])
        if spread > widest:
            best, widest = column, spread
    return best


@subroutine
def select(keys: Floats, rows: Ints, start: int, stop: int, middle: int) -> None:
    """Permute both arrays so that no key before `middle` exceeds one from there on (Hoare)."""
    draw = start + stop
    while start < middle < stop:
        draw = (draw * _MULTIPLIER + 1) & 0x7FFFFFFF
        third = (stop - start) // 3
        first = start + draw % (stop - start - 2 * third)
        a, b, c = keys[first], keys[first + third], keys[first + 2 * third]
        pivot = max(min(a, b), min(max(a, b), c))
        boundary = _partition(keys, rows, start, stop, pivot)
        if boundary == start:  # the pivot is the lowest key: set aside all that equal it
            start = _partition(keys, rows, start, stop, np.nextafter(pivot, np.inf))
        elif boundary <= middle:
            start = boundary
        else:
            stop = boundary


@subroutine
def _partition(keys: Floats, rows: Ints, start: int, stop: int, pivot: float) -> int:
    """Move the keys below `pivot` to the front, without a branch, and say where they end."""
    boundary = start
    for position in range(start, stop):
        slot, front = np.uint64(position), np.uint64(boundary)
        key, row = keys[slot], rows[slot]
        keys[slot], rows[slot] = keys[front], rows[front]
        keys[front], rows[front] = key, row
        boundary += key < pivot
    return boundary
