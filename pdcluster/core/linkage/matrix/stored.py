"""From distances to the dissimilarities that a method starts with, and on to its tree."""

import math
from functools import cache

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.matrix import condensed_bytes, fill_condensed, pair_cost, row_origins
from pdcluster.core.distances.metrics import METRICS
from pdcluster.core.distances.space import Space, skips_columns
from pdcluster.core.linkage.criterion import needs_matrix
from pdcluster.core.linkage.dendrogram import Dendrogram
from pdcluster.core.linkage.matrix.agglomeration import agglomerate, bookkeeping_bytes, leaf_count
from pdcluster.core.linkage.matrix.ordering import (
    crowded_first,
    crowded_first_roughly,
    reordered,
    restored,
    rows_of,
)
from pdcluster.core.linkage.matrix.single import single_linkage
from pdcluster.core.linkage.methods import METHODS, WARD
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.core.ties import ROWS_WITH_R_TIES

# About half a millisecond of squaring, which is worth a thread.
_VALUES_PER_TASK = 1 << 19
# With fewer rows, the general merges are as quick as a spanning tree.
_ROWS_FOR_SPANNING_TREE = 300
# Up to this `pair_cost`, the best order of the rows is worth computing the distances twice.
_CHEAP_PAIR = 60
# Squares are safe if the distances lie within 2 to the power of these, with room for Ward's sums.
_LEAST_OCTAVE, _MOST_OCTAVE = -100, 460


def require_matrix(count: int, method: str, metric_name: str, other_bytes: int = 0) -> None:
    """Refuse a tree whose working matrix would not fit."""
    memory.require(
        condensed_bytes(count) + bookkeeping_bytes(count) + other_bytes,
        f"The matrix for {method} linkage on the {metric_name} distances of {count:,} rows",
        _ways_round() if count > ROWS_WITH_R_TIES else "Allow more memory, or use fewer rows.",
    )


@cache
def _ways_round() -> str:
    """Advice that names every method and metric for which `needs_matrix` is false."""
    methods_by_metrics: dict[tuple[str, ...], list[str]] = {}
    for method in METHODS:
        metrics = [name for name, each in METRICS.items() if not needs_matrix(method, each.formula)]
        if metrics:
            methods_by_metrics.setdefault(tuple(metrics), []).append(method)
    pairings = []
    for names, methods in methods_by_metrics.items():
        allowed = "any metric" if len(names) == len(METRICS) else "/".join(names)
        pairings.append(f"{', '.join(methods)} with {allowed}")
    return (
        f"On a frame, these need no matrix: {'; '.join(pairings)}. Or pass precluster=2000 for an "
        "approximate tree on that many k-means centres."
    )


def require_optional_matrix(count: int, method: str, other_bytes: int = 0) -> None:
    """Refuse a matrix that only saves time. Choosing by free memory could change the tree."""
    memory.require(
        condensed_bytes(count) + bookkeeping_bytes(count) + other_bytes,
        f"The matrix of {count:,} clusters within {method} linkage",
        "Set pdcluster.config(max_memory=...) to what is free, and it will use less.",
    )


def by_matrix(space: Space, method: str, weights: Floats | None) -> Dendrogram:
    """The tree of the rows by way of all their distances, once it is known that they fit."""
    count = len(space.points)
    distances = np.empty(count * (count - 1) // 2)
    # A pair without a distance is reported by its rows, which must then be the user's.
    may_reorder = count > ROWS_WITH_R_TIES and method != "single"
    if may_reorder and pair_cost(space) > _CHEAP_PAIR and not skips_columns(space):
        order = crowded_first_roughly(space)
    else:
        fill_condensed(space, distances)
        if tree := _as_spanning_tree(distances, method):
            return tree
        if not may_reorder or pair_cost(space) > _CHEAP_PAIR:
            return _agglomerate(distances, method, weights)
        order = crowded_first(distances)
    # There is no room to reorder a matrix, so it is filled from the reordered rows.
    fill_condensed(rows_of(space, order), distances)
    weights = None if weights is None else weights[order]
    return restored(_agglomerate(distances, method, weights), order)


def from_distances(distances: Floats, method: str, weights: Floats | None = None) -> Dendrogram:
    """The tree of condensed `distances`, which are left unchanged."""
    if tree := _as_spanning_tree(distances, method):
        return tree
    count = leaf_count(distances)
    require_matrix(count, method, "ready-made")
    if count <= ROWS_WITH_R_TIES:
        return _agglomerate(distances.copy(), method, weights)
    order = crowded_first(distances)
    weights = None if weights is None else weights[order]
    return restored(_agglomerate(reordered(distances, order), method, weights), order)


def scale_for_ward(means: Floats, sizes: Floats, spreads: Floats | None = None) -> None:
    """Turn the mean dissimilarities between the rows of clusters, in place, into Ward's heights."""
    count = len(sizes)
    for row, origin in enumerate(row_origins(count)):
        entries = means[origin + row + 1 : origin + count]
        if spreads is not None:
            entries -= spreads[row] + spreads[row + 1 :]
        own, others = sizes[row], sizes[row + 1 :]
        entries *= 2 * own * others / (own + others)


def _as_spanning_tree(distances: Floats, method: str) -> Dendrogram | None:
    count = leaf_count(distances)
    if method != "single" or count < _ROWS_FOR_SPANNING_TREE:
        return None
    # Without ties there is only one tree, so it is R's.
    return single_linkage(distances, allow_ties=count > ROWS_WITH_R_TIES)


def _agglomerate(distances: Floats, method: str, weights: Floats | None) -> Dendrogram:
    """Turn `distances`, in place, into what the method's formula applies to, and merge."""
    formula, on_squares = METHODS[method]
    unit = _square(distances) if on_squares else 1.0
    if formula == WARD and weights is not None:
        scale_for_ward(distances, weights)
    tree = agglomerate(distances, method, weights)
    return tree._replace(heights=np.sqrt(tree.heights) * unit) if on_squares else tree


def _square(distances: Floats) -> float:
    """Square in place, in a unit that keeps the squares in range, and return that unit."""
    # The first row shows the scale of the rest. A power of two changes no other bit.
    _, octave = math.frexp(distances[: leaf_count(distances) - 1].max())
    # Shrinking by no more than is needed keeps the squares of the short distances from vanishing.
    unit = 2.0 ** (octave if octave < _LEAST_OCTAVE else max(octave - _MOST_OCTAVE, 0))

    def square(start: int, stop: int) -> None:
        block = distances[start:stop]
        with np.errstate(over="ignore"):  # refused if it reaches a height
            np.square(block if unit == 1 else block / unit, out=block)

    run_blocks(square, len(distances), _VALUES_PER_TASK)
    return unit
