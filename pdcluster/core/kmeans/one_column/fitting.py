"""From a column to its sorted distinct values, and from their best edges to labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.kmeans.distinct import too_few_rows
from pdcluster.core.kmeans.one_column.line import Line, describe
from pdcluster.core.kmeans.one_column.narrowing import best_edges
from pdcluster.core.kmeans.rows import relative_weights
from pdcluster.core.kmeans.summary import Clustering
from pdcluster.core.labels import appearance_order
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.threads import run_blocks, run_large_tasks

_BYTES_PER_ROW = 16  # the sorted values and their weights
_BYTES_PER_ROW_OF_A_FIT = 48  # the tables of a search that rules nothing out
_ROWS_IN_CACHE = 1 << 13  # 64 kB, which the allocator hands out without asking the system
_ROWS_PER_TASK = 1 << 16  # a fifth of a millisecond, which is worth a thread's waking


def exact_fits(
    column: NDArray[np.floating[Any]], ks: Sequence[int], weights: Floats | None, keep_labels: bool
) -> list[Clustering]:
    """For each of the ascending `ks` the optimum of `column` (n,), numbered by first appearance."""
    count = len(column)
    memory.require(
        count * (_BYTES_PER_ROW + _BYTES_PER_ROW_OF_A_FIT),
        f"k-means on {count:,} rows of 1 column",
        "Cluster a sample and predict the rest, or stream the rows from a lazy frame.",
    )
    values: Floats = np.require(column, np.float64, ["C", "W"])
    relative, weight_unit = relative_weights(weights)
    line = _distinct_values(values, None if weights is None else relative)
    if len(line.values) < ks[-1]:
        raise too_few_rows(ks[-1], len(line.values))

    def fit(k: int) -> Clustering:
        edges = best_edges(line, k)
        labels = _labels(values, line.values[edges[:-1]])
        ascending = _summary(line, edges, weight_unit)
        if weights is not None:
            ascending = ascending._replace(sizes=np.bincount(labels))
        if not np.square(ascending.centers[1:] - ascending.centers[:-1]).all():
            raise too_few_rows(k, len(line.values))
        order = appearance_order(labels, k)
        labels = labels if keep_labels else np.empty(0, np.int64)
        _renumber(labels, order.argsort())
        return ascending.reordered(order)._replace(labels=labels)

    return run_large_tasks(fit, ks, count * _BYTES_PER_ROW_OF_A_FIT)


def _distinct_values(column: Floats, weights: Floats | None) -> Line:
    """Each with the total weight of its rows."""
    if weights is None:
        ordered, weights = np.sort(column), np.ones(len(column))
        is_new = _is_new(ordered)
    else:
        order = np.argsort(column)
        ordered = column[order]
        is_new = _is_new(ordered)
        if not is_new.all():
            # Equal values add their weights in one order, whatever the order of the rows.
            order = np.lexsort((weights, column))
        weights = weights[order]
    if is_new.all():
        return Line(ordered, weights)
    firsts = np.flatnonzero(is_new)
    return Line(ordered[firsts], np.add.reduceat(weights, firsts))


def _is_new(ordered: Floats) -> Bools:
    is_new = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return is_new


def _summary(line: Line, edges: Ints, weight_unit: float) -> Clustering:
    """Without labels, with the clusters in ascending order, and with their masses as sizes."""
    mass, anchors, leads, squares = describe(line, edges, with_squares=True)
    firsts, lasts = line.values[edges[:-1]], line.values[edges[1:] - 1]
    centers = anchors + leads
    # About the heaviest cluster, so that a large offset does not blur the distances between means.
    places = (anchors - anchors[mass.argmax()]) + leads
    between = (mass * np.square(places - (mass * places).sum() / mass.sum())).sum()
    return Clustering(
        labels=np.empty(0, np.int64),
        centers=centers[:, None],
        sizes=mass.astype(np.int64),
        withinss=squares * weight_unit,
        totss=float(squares.sum() + between) * weight_unit,
        iterations=1,
        converged=True,
        farthest=np.square(np.maximum(centers - firsts, lasts - centers)),
    )


def _labels(column: Floats, firsts: Floats) -> Ints:
    """For each value, the last of the ascending `firsts` that is not above it."""
    padded = np.full(1 << (len(firsts) - 1).bit_length(), np.inf)
    padded[: len(firsts)] = firsts
    labels = np.empty(len(column), np.int64)

    def label_block(start: int, stop: int) -> None:
        _search(column[start:stop], padded, labels[start:stop])

    run_blocks(label_block, len(column), _ROWS_PER_TASK)
    return labels


def _renumber(labels: Ints, numbers: Ints) -> None:
    """In place and in pieces: a second long array would cost more to allocate than to fill."""
    for start in range(0, len(labels), _ROWS_IN_CACHE):
        piece = labels[start : start + _ROWS_IN_CACHE]
        piece[:] = numbers.take(piece)


@bare_kernel
def _search(values: Floats, firsts: Floats, labels: Ints) -> None:
    """Binary searches, a step for all values at a time: one by one, each would wait on itself."""
    step = len(firsts) // 2
    middle = firsts[step]
    for row in range(len(values)):
        labels[row] = step * (middle <= values[row])
    step //= 2
    while step:
        for row in range(len(values)):
            labels[row] += step * (firsts[np.uint64(labels[row] + step)] <= values[row])
        step //= 2
