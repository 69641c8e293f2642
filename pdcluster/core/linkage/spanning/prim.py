"""Single linkage under any metric in linear memory: Prim's (1957) minimum spanning tree."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.formulas import EUCLIDEAN, MANHATTAN
from pdcluster.core.distances.matrix import pair_cost
from pdcluster.core.distances.space import Space, nothing_in_common, to_panels
from pdcluster.core.distances.tiles import tile
from pdcluster.core.linkage.edges import Edges
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_blocks

# In units of `pair_cost`: less is not worth a thread.
_WORK_PER_TASK = 20_000_000
_UNDEFINED = -1.0  # below every distance, so that it is the first to come to light


class _Outside(NamedTuple):
    """The rows that have yet to join, by their lanes in the panels."""

    rows: Ints
    distances: Floats  # to the tree; NaN in an empty lane, where every comparison then fails
    sources: Floats  # the row of the tree at that distance


class _Screen(NamedTuple):
    """A quick formula whose distances, times `factor`, are never above the real ones."""

    formula: int
    factor: float


def spanning_edges(space: Space, progress: Progress, cores: Floats | None = None) -> Edges:
    """The edges in no order."""
    space = space._replace(panels=to_panels(space.points))  # these are used up
    count, lanes = len(space.points), np.arange(len(space.panels) * LANES)
    outside = _Outside(lanes, np.where(lanes < count, np.inf, np.nan), np.zeros(len(lanes)))
    edges = Edges(np.empty((count - 1, 2), np.int64), np.empty(count - 1))
    block = _WORK_PER_TASK // (pair_cost(space) * LANES) + 1
    screen, lane = _screen_for(space), 0
    # By lane. That of the tree's newest row comes last, after those of the panels.
    cores = np.empty(0) if cores is None else np.pad(cores, (0, len(lanes) + 1 - count))
    for left in range(count - 1, 0, -1):
        newest = _remove(space.panels, outside, lane, left)
        if len(cores):
            cores[-1], cores[lane] = cores[lane], cores[left]
        relax = partial(_relax, space, screen, cores, newest, outside)
        distance, lane = min(run_blocks(relax, math.ceil(left / LANES), block))
        if distance == _UNDEFINED:
            raise nothing_in_common(newest, int(outside.rows[lane]), space)
        edges.pairs[left - 1] = outside.sources[lane], outside.rows[lane]
        edges.heights[left - 1] = distance
        progress.advance()
    return edges


def _screen_for(space: Space) -> _Screen | None:
    """Minkowski's powers are slow, and by Hölder's inequality a plain norm rules out most."""
    if space.exponent is None:
        return None
    formula, order = (MANHATTAN, 1) if space.exponent < 2 else (EUCLIDEAN, 2)
    factor = space.points.shape[1] ** min(1 / space.exponent - 1 / order, 0.0)
    return _Screen(formula, factor * (1 - 1e-9))  # with room for rounding


@bare_kernel
def _remove(panels: Floats, outside: _Outside, lane: int, last: int) -> int:
    """Give the row in `lane`, and fill its place from the lane `last`."""
    rows, distances, sources = outside
    row = rows[lane]
    rows[lane], distances[lane], sources[lane] = rows[last], distances[last], sources[last]
    distances[last] = np.nan
    for column in range(panels.shape[1]):
        panels[lane // LANES, column, lane % LANES] = panels[last // LANES, column, last % LANES]
    return int(row)


@bare_kernel
def _relax(
    space: Space,
    screen: _Screen | None,
    cores: Floats,  # or empty; with None, every metric would be compiled twice
    newest: int,
    outside: _Outside,
    start: int,
    stop: int,
) -> tuple[float, int]:
    """Let some panels know of the tree's `newest` row; give their least distance and its lane."""
    _, distances, sources = outside
    rows, least = (newest, newest, newest, newest), simd.splat(np.inf)
    for panel in range(start, stop):
        panels, known = (panel, panel, panel, panel), simd.load(distances, panel * LANES)
        if screen is not None:
            plain = Space(space.points, space.panels, screen.formula, None, None)
            if not simd.bits(simd.splat(screen.factor) * tile(plain, rows, panels)[0] < known):
                least = simd.minimum(known, least)
                continue
        new = tile(space, rows, panels)[0]
        if len(cores):
            least_lengths = simd.maximum(simd.splat(cores[-1]), simd.load(cores, panel * LANES))
            new = simd.maximum(least_lengths, new)
        new = simd.where(new == new, new, simd.splat(_UNDEFINED))
        own, old = simd.splat(float(newest)), simd.load(sources, panel * LANES)
        simd.store(sources, panel * LANES, simd.where(new < known, own, old))
        known = simd.minimum(new, known)
        simd.store(distances, panel * LANES, known)
        least = simd.minimum(known, least)
    distance, lane = simd.lowest(least), start * LANES
    while not simd.bits(simd.load(distances, lane) == simd.splat(distance)):
        lane += LANES
    while distances[lane] != distance:
        lane += 1
    return distance, lane
