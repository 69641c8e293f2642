"""Core distances and the nearest rows within them: by a k-d tree, by shortlists or by a scan.

Equal rows all count. They cost nothing extra, since no search looks for a tie with what it has.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import rectangle, row_origins
from pdcluster.core.distances.space import Space
from pdcluster.core.kdtree.closest import Closest, find_closest
from pdcluster.core.kdtree.tree import KdTree
from pdcluster.core.linkage.criterion import CLOSEST_ROWS
from pdcluster.core.linkage.spanning.listed import LIST_LENGTH
from pdcluster.core.linkage.wide.forest import unmerged
from pdcluster.core.linkage.wide.shortlists import VACANT, Shortlists, offer, scan
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES
from pdcluster.core.runtime.threads import run_blocks

# Memory must not grow with `min_samples`, and so many rows nearly always include a denser one.
MOST_LISTED = 16
# What a task holds at once: 1 MB of distances stays in the second-level cache.
VALUES_PER_TASK = 1 << 17
# A second or so even if nothing is pruned, after which Ctrl-C is heard.
_MOST_VALUES_READ = 2_000_000_000
# Gathering and selecting a neighbour takes as long as reading so many.
_VALUES_PER_NEIGHBOR = 100
# Enough to be worth a call, and few enough to keep the threads level.
_USUAL_QUERIES_PER_TASK = 2000
# A task reads all the panels once, so it needs enough rows to be worth that.
_LEAST_ROWS_PER_SCAN = 64


class Neighbors(NamedTuple):
    """Each row's list has its nearest rows in no order, itself perhaps among them.

    Which of several rows at the list's greatest distance it names is left open.
    """

    cores: Floats  # (n,)
    others: Ints  # (n, the lesser of `min_samples` and `MOST_LISTED`)
    distances: Floats  # the same shape

    @classmethod
    def empty(cls, count: int, min_samples: int) -> "Neighbors":
        shape = (count, min(min_samples, MOST_LISTED))
        return cls(np.empty(count), np.empty(shape, np.int64), np.empty(shape))

    def record(self, start: int, others: Ints, distances: Floats, cores: Floats) -> None:
        """Take in the `min_samples` nearest of consecutive rows."""
        rows, length = slice(start, start + len(others)), self.others.shape[1]
        if others.shape[1] > length:
            nearest = distances.argpartition(length - 1, axis=1)[:, :length]
            others = np.take_along_axis(others, nearest, axis=1)
            distances = np.take_along_axis(distances, nearest, axis=1)
        self.cores[rows], self.others[rows], self.distances[rows] = cores, others, distances


def by_tree(
    tree: KdTree, formula: int, queries: Floats, min_samples: int, progress: Progress
) -> Neighbors:
    """The slots that are nearest to each of `queries`. `formula` is as in `find_closest`."""
    found = Neighbors.empty(len(queries), min_samples)

    def search(start: int, stop: int) -> None:
        rows = slice(start, stop)
        out = Closest(found.cores[rows], found.others[rows], found.distances[rows])
        find_closest(tree, formula, queries[rows], min_samples, out)
        progress.advance(stop - start)

    affordable = _MOST_VALUES_READ // (tree.points.size + _VALUES_PER_NEIGHBOR * min_samples) + 1
    run_blocks(search, len(queries), min(affordable, _USUAL_QUERIES_PER_TASK))
    return found


def by_shortlists(
    points: Floats, min_samples: int, progress: Progress
) -> tuple[Neighbors, Shortlists]:
    """In squared Euclidean distances, for wide rows. The lists go on past the cores."""
    count, rows = len(points), np.arange(len(points))
    forest = unmerged(points, np.ones(count), CLOSEST_ROWS)
    lists = scan(forest, rows, rows, min_samples - 1 + LIST_LENGTH, True, progress)
    found = Neighbors.empty(count, min_samples)

    def select(start: int, stop: int) -> None:
        bounds = lists.bounds[start:stop]
        nearest = bounds.argsort(axis=1, kind="stable")[:, : min_samples - 1]
        others = np.take_along_axis(lists.others[start:stop], nearest, axis=1)
        others = np.column_stack([rows[start:stop], others])
        distances = np.pad(np.take_along_axis(bounds, nearest, axis=1), ((0, 0), (1, 0)))
        found.record(start, others, distances, distances[:, -1])

    run_blocks(select, count, VALUES_PER_TASK // lists.bounds.shape[1] + 1)
    progress.advance(count)
    return found, lists


def by_scan(
    space: Space, count: int, min_samples: int, is_own: bool, progress: Progress
) -> Neighbors:
    """From `space.points` to the `count` rows in its panels, which are the same if `is_own`."""

    def measure(rows: range) -> Iterator[tuple[int, Floats]]:
        step = (VALUES_PER_TASK // (len(rows) * LANES) + 1) * LANES
        for first in range(0, count, step):
            distances = rectangle(space, rows, range(count)[first : first + step])
            if is_own:  # where gaps are skipped, a row may have nothing in common even with itself
                own = np.arange(max(rows.start, first), min(rows.stop, first + step))
                distances[own - rows.start, own - first] = 0
            progress.advance(0)
            yield first, distances

    step = max(_LEAST_ROWS_PER_SCAN, VALUES_PER_TASK // count)
    return _select(measure, len(space.points), step, min_samples, progress)


def in_condensed(condensed: Floats, count: int, min_samples: int, progress: Progress) -> Neighbors:
    origins = row_origins(count)

    def read(rows: range) -> Iterator[tuple[int, Floats]]:
        distances = np.zeros((len(rows), count))
        for line, row in zip(distances, rows, strict=True):
            line[:row] = condensed.take(origins[:row] + row)
            line[row + 1 :] = condensed[origins[row] + row + 1 : origins[row] + count]
        yield 0, distances

    return _select(read, count, VALUES_PER_TASK // count + 1, min_samples, progress)


def _select(
    measure: Callable[[range], Iterator[tuple[int, Floats]]],
    count: int,
    step: int,
    min_samples: int,
    progress: Progress,
) -> Neighbors:
    """`measure` takes up to `step` rows, and gives runs of others: the first, and the distances."""
    found = Neighbors.empty(count, min_samples)

    def select(start: int, stop: int) -> None:
        shape = (stop - start, min_samples)
        floors = np.full(stop - start, np.inf)
        lists = Shortlists(np.full(shape, VACANT), np.full(shape, np.inf), floors)
        for first, distances in measure(range(start, stop)):
            _offer_all(distances, first, lists)
        found.record(start, *lists)
        progress.advance(stop - start)

    run_blocks(select, count, min(step, VALUES_PER_TASK // min_samples + 1))
    return found


@bare_kernel
def _offer_all(distances: Floats, first: int, lists: Shortlists) -> None:
    for index in range(len(distances)):
        floor = lists.floors[index]
        for other, distance in enumerate(distances[index]):
            if distance < floor:  # never true of a pair without a distance
                offer(lists, index, first + other, distance)
                floor = lists.floors[index]
