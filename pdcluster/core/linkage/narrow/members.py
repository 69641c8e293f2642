"""The rows of each cluster side by side, and the heights that take every pair of them."""

import math
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints, aligned
from pdcluster.core.distances.formulas import SQUARES
from pdcluster.core.distances.space import Space
from pdcluster.core.distances.tiles import tile
from pdcluster.core.linkage.methods import COMPLETE
from pdcluster.core.linkage.subtrees.grouping import Grouping, grouped
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel, subroutine
from pdcluster.core.runtime.simd import LANES, Vector


class Members(NamedTuple):
    """Cluster c holds the rows `starts[c]` to `starts[c + 1]`. Zeros pad them to whole panels."""

    points: Floats  # (rows, d)
    panels: Floats  # (rows / LANES, d, LANES)
    weights: Floats  # (rows,)
    owners: Floats  # (rows,) each row's cluster, as a float for the sake of vector comparisons
    starts: Ints  # (m + 1,)


def room_for(points: Floats) -> Members:
    """Members to be filled in by `regroup`."""
    count, width = points.shape
    panels = math.ceil(count / LANES)
    return Members(
        points=np.zeros((panels * LANES, width)),
        panels=aligned((panels, width, LANES), 0.0),
        weights=np.zeros(panels * LANES),
        owners=np.full(panels * LANES, -1.0),
        starts=np.arange(0),
    )


def one_row_each(points: Floats, weights: Floats) -> Members:
    """Members that are fit only to be regrouped."""
    members = room_for(points)._replace(starts=np.arange(len(points) + 1))
    members.points[: len(points)] = points
    members.weights[: len(points)] = weights
    return members


def regroup(members: Members, destinations: Ints, count: int, room: Members) -> Members:
    """Hand each cluster's rows to its destination in `0..count-1`. `room` is overwritten."""
    regrouped = room._replace(starts=np.zeros(count + 2, np.int64))
    _scatter(members, destinations, regrouped)
    return regrouped._replace(starts=regrouped.starts[:-1])


def grouping_of(members: Members, window: Ints, sizes: Floats) -> Grouping:
    """The rows of the clusters in `window`, in that order."""
    firsts = members.starts[window]
    counts = members.starts[window + 1] - firsts
    places = counts.cumsum() - counts
    rows = np.arange(counts.sum()) + (firsts - places).repeat(counts)
    return grouped(rows, counts, members.weights, sizes[window])


@bare_kernel
def _scatter(members: Members, destinations: Ints, out: Members) -> None:
    """A counting sort, in which `out.starts[c + 1]` moves from the start of c to its end."""
    for cluster in range(len(destinations)):
        out.starts[destinations[cluster] + 2] += row_count(members, cluster)
    for index in range(2, len(out.starts)):
        out.starts[index] += out.starts[index - 1]
    for cluster in range(len(destinations)):
        owner = destinations[cluster]
        place = np.uint64(out.starts[owner + 1])
        out.starts[owner + 1] += row_count(members, cluster)
        for row in range(members.starts[cluster], members.starts[cluster + 1]):
            out.weights[place], out.owners[place] = members.weights[np.uint64(row)], owner
            panel, lane = place // np.uint64(LANES), place % np.uint64(LANES)
            for column in range(members.points.shape[1]):
                value = members.points[np.uint64(row), column]
                out.points[place, column] = out.panels[panel, column, lane] = value
            place += np.uint64(1)


@subroutine
def row_count(members: Members, cluster: int) -> int:
    return int(members.starts[cluster + 1] - members.starts[cluster])


@subroutine
def panel_range(members: Members, cluster: int) -> tuple[int, int]:
    return members.starts[cluster] // LANES, (members.starts[cluster + 1] + LANES - 1) // LANES


@subroutine
def only_of(members: Members, cluster: int, panel: int, values: Vector) -> Vector:
    """The `values` for a panel's rows, with zero where a row is of another cluster."""
    is_member = simd.load(members.owners, panel * LANES) == simd.splat(float(cluster))
    return simd.where(is_member, values, simd.splat(0.0))


@subroutine
def over_all_pairs(
    members: Members, formula: int, own: int, other: int, enough: float
) -> tuple[float, int]:
    """Measure the pairs of rows of two clusters, and count the tiles that it takes.

    Under complete linkage this gives the largest square, or anything from `enough` up; else the
    weighted sum of the distances.
    """
    points, panels, weights, _, starts = members
    space = Space(points, panels, SQUARES, None, None)
    first_panel, end_panel = panel_range(members, other)
    total, tiles, last = simd.splat(0.0), 0, starts[own + 1] - 1
    for row in range(starts[own], last + 1, 4):
        rows = (row, min(row + 1, last), min(row + 2, last), min(row + 3, last))
        for panel in range(first_panel, end_panel):
            a, b, c, d = tile(space, rows, (panel, panel, panel, panel))
            tiles += 1
            if formula == COMPLETE:
                largest = simd.maximum(simd.maximum(a, b), simd.maximum(c, d))
                total = simd.maximum(total, only_of(members, other, panel, largest))
                if simd.bits(simd.splat(enough) <= total):
                    return enough, tiles
                continue
            sums = simd.splat(weights[row]) * simd.sqrt(a)
            if row + 1 <= last:
                sums += simd.splat(weights[row + 1]) * simd.sqrt(b)
            if row + 2 <= last:
                sums += simd.splat(weights[row + 2]) * simd.sqrt(c)
            if row + 3 <= last:
                sums += simd.splat(weights[row + 3]) * simd.sqrt(d)
            total += only_of(members, other, panel, sums * simd.load(weights, panel * LANES))
    return simd.highest(total) if formula == COMPLETE else simd.total(total), tiles
