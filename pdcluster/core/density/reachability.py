"""HDBSCAN of rows or of their distances, by the searches and the spanning tree that suit them."""

from collections.abc import Callable

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.density import neighbors
from pdcluster.core.density.anchors import anchors_of
from pdcluster.core.density.hierarchy import Peaks, stable_peaks
from pdcluster.core.density.neighbors import MOST_LISTED, VALUES_PER_TASK, Neighbors
from pdcluster.core.distances.formulas import EUCLIDEAN, GREAT_CIRCLE, SQUARES, SUMS_OF_SQUARES
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.series import angle
from pdcluster.core.distances.space import Space, space_and_others, suits_kd_tree, to_panels
from pdcluster.core.distances.sphere import EARTH_RADIUS
from pdcluster.core.kdtree.pruning import prunes_well
from pdcluster.core.kdtree.tree import build
from pdcluster.core.linkage import from_condensed
from pdcluster.core.linkage.edges import Edges, from_dendrogram
from pdcluster.core.linkage.spanning import boruvka, listed, prim
from pdcluster.core.runtime import memory, simd
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import thread_count

# A scan of so many rows takes milliseconds, and its kernels compile much sooner.
_FEW_ROWS = 500
# Shortlists hold all of each row's `min_samples` nearest at once. Longer ones are slow to keep.
_LONGEST_SHORTLIST = 256
# The peak as measured: the metric's copy of the rows and the tree's two, the hierarchy's arrays,
# and each entry of a list with the copies that selecting and converting it make.
_COPIES, _BYTES_PER_ROW, _BYTES_PER_ENTRY = 4, 200, 48
_BYTES_PER_LISTED = 24  # once selected: a row's number and its distance, with room for a temporary


def working_bytes(count: int, width: int, min_samples: int) -> int:
    lists = _BYTES_PER_LISTED * min(min_samples, MOST_LISTED)
    entries = thread_count() * min(VALUES_PER_TASK + min_samples, count**2)
    return count * (8 * _COPIES * width + _BYTES_PER_ROW + lists) + _BYTES_PER_ENTRY * entries


def peaks_of_points(points: Floats, metric: Metric, min_size: int, min_samples: int) -> Peaks:
    """For at least `min_samples` rows, and at least 2."""
    count, width = points.shape
    work, needed = (
        f"HDBSCAN on {count:,} x {width:,} values",
        working_bytes(count, width, min_samples),
    )
    memory.require(needed, work, "Use fewer rows or columns.")
    space, _ = space_and_others(points, points, metric)
    with_shortlists = needed + _BYTES_PER_ENTRY * (min_samples + listed.LIST_LENGTH) * count
    with Progress("HDBSCAN", 2 * count - 1) as progress:
        if _suits_tree(space, space.points):
            return _by_tree(space, metric, min_size, min_samples, progress)
        if _suits_shortlists(space, min_samples, with_shortlists):
            memory.require(with_shortlists, work, "Use fewer rows, or lower min_samples.")
            return _by_shortlists(space, metric, min_size, min_samples, progress)
        return _by_scan(space, min_size, min_samples, progress)


def peaks_of_condensed(condensed: Floats, count: int, min_size: int, min_samples: int) -> Peaks:
    memory.require(
        condensed.nbytes + working_bytes(count, 0, min_samples),
        f"HDBSCAN on the distances between {count:,} rows",
        "Call hdbscan on the frame itself, which needs no matrix.",
    )
    with Progress("HDBSCAN", count, "row") as progress:
        found = neighbors.in_condensed(condensed, count, min_samples, progress)
    reachabilities = np.empty_like(condensed)
    memory.hold(reachabilities)
    for row, origin in enumerate(row_origins(count)):
        later = slice(origin + row + 1, origin + count)
        least = np.maximum(found.cores[row], found.cores[row + 1 :])
        np.maximum(condensed[later], least, out=reachabilities[later])
    edges = from_dendrogram(from_condensed(reachabilities, "single"))
    return stable_peaks(edges, found.cores, anchors_of(found), min_size)


def distances_of_rank(points: Floats, others: Floats, metric: Metric, rank: int) -> Floats:
    """From each of `points` to its `rank`-th nearest of `others`; infinity if it has none."""
    count = len(points) + len(others)
    memory.require(
        working_bytes(count, points.shape[1], rank),
        f"Finding the neighbours of {len(points):,} new rows among {len(others):,}",
        "Allow more memory, or use fewer rows.",
    )
    space, others = space_and_others(points, others, metric)
    with Progress("Core distances", len(points), "row") as progress:
        if len(points) > _FEW_ROWS and _suits_tree(space, others):
            formula, convert = _plain_form(space, metric)
            found = neighbors.by_tree(build(others), formula, space.points, rank, progress)
            return convert(found.cores)
        space = space._replace(panels=to_panels(others))
        return neighbors.by_scan(space, len(others), rank, False, progress).cores


def _is_by_squares(space: Space) -> bool:
    return space.formula in (*SUMS_OF_SQUARES, GREAT_CIRCLE)


def _suits_tree(space: Space, rows: Floats) -> bool:
    if len(rows) <= _FEW_ROWS:
        return False
    return prunes_well(rows) if _is_by_squares(space) else suits_kd_tree(space)


def _suits_shortlists(space: Space, min_samples: int, needed: int) -> bool:
    """Free memory plays no part, so that it cannot change a last bit."""
    is_allowed = needed <= memory.room()
    is_quicker = len(space.points) > _FEW_ROWS and min_samples <= _LONGEST_SHORTLIST
    return _is_by_squares(space) and is_quicker and is_allowed


def _by_tree(
    space: Space, metric: Metric, min_size: int, min_samples: int, progress: Progress
) -> Peaks:
    """All of it goes by slot, since rows that are near each other are then near in memory."""
    tree, (formula, convert) = build(space.points), _plain_form(space, metric)
    count = len(tree.rows)
    found = neighbors.by_tree(tree, formula, tree.points[:count], min_samples, progress)
    anchors = anchors_of(_converted(found, convert))
    cores = found.cores
    del found
    pairs, lengths = boruvka.edges_between_slots(tree, formula, progress, cores, anchors)
    by_slot = stable_peaks(Edges(pairs, convert(lengths)), convert(cores), anchors, min_size)
    codes = np.empty(count, np.int64)
    codes[tree.rows] = by_slot.codes
    return Peaks(codes, by_slot.separations)


def _by_shortlists(
    space: Space, metric: Metric, min_size: int, min_samples: int, progress: Progress
) -> Peaks:
    found, lists = neighbors.by_shortlists(space.points, min_samples, progress)
    pairs, squares = listed.spanning_edges(space.points, progress, found.cores, lists)
    del lists
    _, convert = _plain_form(space, metric)
    found = _converted(found, convert)
    return stable_peaks(Edges(pairs, convert(squares)), found.cores, anchors_of(found), min_size)


def _by_scan(space: Space, min_size: int, min_samples: int, progress: Progress) -> Peaks:
    space = space._replace(panels=to_panels(space.points))
    found = neighbors.by_scan(space, len(space.points), min_samples, True, progress)
    edges = prim.spanning_edges(space, progress, found.cores)
    return stable_peaks(edges, found.cores, anchors_of(found), min_size)


def _plain_form(space: Space, metric: Metric) -> tuple[int, Callable[[Floats], Floats]]:
    """A formula that ranks pairs as the metric does, and the way from it to the metric's units."""
    if space.formula == GREAT_CIRCLE:
        return SQUARES, _kilometres
    if space.formula not in SUMS_OF_SQUARES:
        return space.formula, np.asarray
    # Minkowski's with p=2 is Euclidean too.
    return SQUARES, np.sqrt if space.formula == EUCLIDEAN else metric.from_squares


def _converted(found: Neighbors, convert: Callable[[Floats], Floats]) -> Neighbors:
    return Neighbors(convert(found.cores), found.others, convert(found.distances))


def _kilometres(squares: Floats) -> Floats:
    """From squared chords. The last bit of NumPy's arcsine would depend on the processor."""
    padded = np.append(squares, np.zeros(LANES))
    _to_arcs(padded, squares.size)
    return padded[: squares.size].reshape(squares.shape)


@bare_kernel
def _to_arcs(squares: Floats, count: int) -> None:
    for start in range(0, count, LANES):
        apart = simd.load(squares, start)
        together = simd.maximum(simd.splat(4.0) - apart, simd.splat(0.0))
        halves = angle(simd.sqrt(apart), simd.sqrt(together))
        simd.store(squares, start, simd.splat(2 * EARTH_RADIUS) * halves)
