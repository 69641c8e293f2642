"""Trees by scans and shortlists, with lists and blocks so small that few rows exercise them."""

from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform

import pdcluster
from pdcluster.core.distances.matrix import condensed
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.linkage import footprints, from_points, large
from pdcluster.core.linkage.criterion import CLOSEST_ROWS, criterion_for
from pdcluster.core.linkage.spanning import choice, listed
from pdcluster.core.linkage.subtrees import farthest_pairs, member_matrix
from pdcluster.core.linkage.subtrees.grouping import grouped
from pdcluster.core.linkage.wide import scans, shortlists
from pdcluster.core.linkage.wide.forest import unmerged
from pdcluster.core.runtime.progress import Progress
from tests.core.linkage.shapes import SHAPES, assert_same_tree
from tests.reference.naive_trees import naive_tree, replay

EUCLIDEAN = Metric("euclidean")
each_method = pytest.mark.parametrize(
    "method", ["single", "complete", "average", "ward.D", "ward.D2"]
)


@contextmanager
def scanning(length=4, window=10):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(large, "_is_quicker_by_matrix", lambda *arguments: False)
        patch.setattr(large, "prunes_well", lambda points: False)
        patch.setattr(choice, "prunes_well", lambda points: False)
        patch.setattr(footprints, "largest_window", lambda *arguments: window)
        patch.setattr(scans, "_list_length", lambda *arguments: length)
        patch.setattr(scans, "_MOST_PAIRS", 50)
        patch.setattr(listed, "LIST_LENGTH", length)
        patch.setattr(shortlists, "_LEAST_LENGTH_TO_GUESS", 8)
        patch.setattr(shortlists, "_MOST_PLACES", 37)
        patch.setattr(member_matrix, "_MOST_LANES", 29)
        patch.setattr(member_matrix, "_ROWS_OF_PRODUCTS", 23)
        patch.setattr(member_matrix, "_NARROW_ROWS_PER_CALL", 23)
        patch.setattr(farthest_pairs, "_LEAST_ROWS", 0)
        patch.setattr(farthest_pairs, "_LEAST_COLUMNS", 17)
        yield


@each_method
@given(
    seed=st.integers(0, 999),
    shape=st.sampled_from(list(SHAPES)),
    count=st.integers(2, 130),
    width=st.sampled_from([1, 3, 17, 41]),
    metric=st.sampled_from(["euclidean", "sqeuclidean", "cosine"]),
    length=st.sampled_from([1, 4, 8, 200]),
    window=st.sampled_from([2, 10, 60]),
    is_weighted=st.booleans(),
)
def test_each_merge_joins_a_closest_pair(
    method, seed, shape, count, width, metric, length, window, is_weighted
):
    rng = np.random.default_rng(seed)
    points = SHAPES[shape](rng, count, width) + (metric == "cosine")
    weights = rng.integers(1, 30, count) * 1.0 if is_weighted else None
    with scanning(length, window):
        tree = large.large_tree(points, method, Metric(metric), weights)
    replay(tree, condensed(points, Metric(metric)), method, weights)


@each_method
@pytest.mark.parametrize("unit", [1.0, 2.0**-460, 2.0**460])
def test_offsets_and_units_cost_no_accuracy(method, unit):
    points = np.random.default_rng(0).normal(size=(120, 35))
    points[:60, 0] -= 1e9
    points[60:, 0] += 1e9
    merges, heights, sizes = naive_tree(pdist(points), method)
    with scanning():
        tree = large.large_tree(points * unit, method, EUCLIDEAN, None)
    assert_same_tree(tree, (merges, heights * unit, sizes))


@each_method
def test_threads_change_no_bit_among_ties(method):
    points, trees = SHAPES["grid"](np.random.default_rng(1), 300, 12), []
    for threads in (1, 3):
        with scanning(window=60), pdcluster.config(threads=threads):
            trees.append(large.large_tree(points, method, EUCLIDEAN, None))
    np.testing.assert_equal(tuple(trees[0]), tuple(trees[1]))


@pytest.mark.parametrize("method", ["single", "complete", "average", "ward.D2"])
def test_correlations_need_no_matrix_and_give_scipys_tree(method):
    points = np.random.default_rng(2).normal(size=(3000, 20))
    expected = linkage(pdist(points, "correlation"), method.removesuffix(".D2"))
    with pdcluster.config(max_memory="12 MB"):  # the matrix takes 36
        tree = from_points(points, method, Metric("correlation"))
    assert_same_tree(tree, (np.sort(expected[:, :2]), expected[:, 2], expected[:, 3]))


@pytest.mark.parametrize(
    ("shape", "method", "stalls"),
    [
        ("normal", "average", False),
        ("hub", "ward.D2", True),
        ("flags", "average", True),
        ("flags", "ward.D2", False),
    ],
)
def test_a_sample_tells_where_scans_would_stall(shape, method, stalls):
    shapes = SHAPES | {"flags": lambda rng, *size: (rng.random(size) < 0.1) * 1.0}
    points = shapes[shape](np.random.default_rng(5), 1000, 32)
    criterion = criterion_for(method, EUCLIDEAN.definition.formula)
    assert scans.would_stall(points, criterion) is stalls


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("most_measured", [0.05, 1])
def test_sifting_by_bounds_finds_every_farthest_pair(shape, most_measured, monkeypatch):
    monkeypatch.setattr(farthest_pairs, "_MOST_MEASURED", most_measured)
    monkeypatch.setattr(farthest_pairs, "_PLACES_PER_CALL", 64)
    rng, counts = np.random.default_rng(4), np.array([90, 41, 17, *[5] * 20, *[2] * 9, 1, 1, 1])
    points, rows = SHAPES[shape](rng, counts.sum(), 41), rng.permutation(counts.sum())
    grouping = grouped(rows, counts, np.ones(len(rows)), counts)
    with scanning(), Progress("Measuring") as progress:
        criterion = criterion_for("complete", EUCLIDEAN.definition.formula)
        matrix = member_matrix.over_pairs_of_rows(points, grouping, criterion, progress)
    largest = squareform(pdist(points[rows], "sqeuclidean"))
    for axis in (0, 1):
        largest = np.maximum.reduceat(largest, grouping.starts[:-1], axis)
    np.testing.assert_allclose(matrix, squareform(largest, checks=False), rtol=1e-13)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("is_exact", [False, True])
def test_bounds_and_floors_are_never_above_the_heights(shape, is_exact):
    points, rows = SHAPES[shape](np.random.default_rng(3), 150, 33), np.arange(150)
    with scanning(), Progress("Scanning") as progress:
        forest = unmerged(points, np.ones(150), CLOSEST_ROWS)
        others, bounds, floors = shortlists.scan(forest, rows, rows, 5, is_exact, progress)
    squares = squareform(pdist(points, "sqeuclidean")) * (1 + 1e-14)
    listed_squares = np.take_along_axis(squares, others, axis=1)
    assert (bounds <= listed_squares).all()
    if is_exact or shape == "normal":
        np.testing.assert_allclose(bounds, listed_squares, rtol=1e-13 if is_exact else 1e-3)
    np.put_along_axis(squares, np.column_stack([rows, others]), np.inf, axis=1)
    assert (floors[:150] <= squares.min(axis=1)).all()
