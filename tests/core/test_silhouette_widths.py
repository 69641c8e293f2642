import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from pdcluster.core.distances.matrix import condensed
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.errors import RowError
from pdcluster.core.runtime.settings import config
from pdcluster.core.scores.silhouette import widths, widths_from_condensed
from tests.reference import dataset, r_answers

EUCLIDEAN = Metric("euclidean")


def by_definition(distances, labels):
    square, sizes, rows = squareform(distances), np.bincount(labels), np.arange(len(labels))
    sums = square @ np.eye(len(sizes))[labels]
    within = sums[rows, labels] / np.maximum(sizes[labels] - 1, 1)
    sums[rows, labels] = np.inf
    between = (sums / sizes).min(axis=1)
    width = (between - within) / np.maximum(within, between)
    return (sums / sizes).argmin(axis=1), np.where(sizes[labels] > 1, width, 0)


def assert_as_defined(points, labels, metric, distances):
    assert_both_give(by_definition(distances, labels), points, labels, metric, distances)


def assert_both_give(expected, points, labels, metric, distances, weights=None):
    count = labels.max() + 1
    for neighbor, width in (
        widths(points, labels, count, metric, weights),
        widths_from_condensed(distances, labels, count, weights),
    ):
        assert (neighbor == expected[0]).all()
        np.testing.assert_allclose(width, expected[1], rtol=0, atol=1e-12)


def scattered(rows, columns, count):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, columns)), rng.permutation(rows) % count


@pytest.mark.parametrize("case", r_answers("silhouette"), ids=lambda case: case["name"])
def test_equals_r(case):
    points, labels = np.array(dataset(case["name"]), float, order="C"), np.array(case["labels"])
    neighbor, width = widths(points, labels - 1, labels.max(), Metric(case["metric"]))
    assert (neighbor + 1).tolist() == case["neighbor"]
    np.testing.assert_allclose(width, case["width"], rtol=0, atol=1e-13)


@pytest.mark.parametrize("name", ["euclidean", "sqeuclidean", "correlation"])
@pytest.mark.parametrize(
    "shape",
    [(3, 3, 2), (241, 3, 2), (1301, 3, 7), (500, 3, 400), (499, 50, 3), (250, 3001, 4)],
    ids=str,
)
def test_equals_the_definition(name, shape):
    points, labels = scattered(*shape)
    assert_as_defined(points, labels, Metric(name), pdist(points, name))


def test_wide_rows_keep_their_precision_in_tight_clusters_far_apart():
    points, labels = scattered(300, 70, 6)
    points += 1.7e9 * (labels // 2)[:, None]
    points[:20] = points[20]
    assert_as_defined(points, labels, EUCLIDEAN, pdist(points))


@pytest.mark.parametrize("shape", [(9, 2, 7), (300, 3, 4), (260, 50, 4)], ids=str)
def test_whole_weights_count_as_repeated_rows(shape):
    points, labels = scattered(*shape)
    counts = np.random.default_rng(1).integers(1, 4, len(points))
    repeated = by_definition(pdist(points.repeat(counts, axis=0)), labels.repeat(counts))
    expected = [values[counts.cumsum() - 1] for values in repeated]
    assert_both_give(expected, points, labels, EUCLIDEAN, pdist(points), counts * 1.0)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e6])
@pytest.mark.parametrize("first_weight", [0.5, 1e20])
def test_fractional_weights_leave_a_row_out_of_its_own_mean(unit, first_weight):
    points, labels = scattered(30, 3, 2)
    weights = np.append(first_weight, np.random.default_rng(1).random(29))
    square, others = squareform(pdist(points)), weights * (1 - np.eye(30))
    is_own = labels[:, None] == labels
    within = np.average(square, axis=1, weights=others * is_own)
    between = np.average(square, axis=1, weights=others * ~is_own)
    expected = 1 - labels, (between - within) / np.maximum(within, between)
    assert_both_give(expected, points, labels, EUCLIDEAN, pdist(points), weights * unit)


def test_rows_without_weight_get_a_width_but_sway_no_other():
    points = np.array([[0.0], [2], [10], [12], [1], [3]])
    labels, weights = np.array([0, 0, 1, 1, 0, 2]), np.array([1.0, 1, 1, 1, 0, 0])
    expected = [1, 1, 0, 0, 1, 0], [9 / 11, 7 / 9, 7 / 9, 9 / 11, 9 / 10, 0]
    assert_both_give(expected, points, labels, EUCLIDEAN, pdist(points), weights)


def test_an_offset_changes_nothing():
    points = np.array([[0.0], [1], [10], [11]]) + 1.7e9
    _, width = widths(points, np.array([0, 0, 1, 1]), 2, EUCLIDEAN)
    assert width.tolist() == [9.5 / 10.5, 8.5 / 9.5, 8.5 / 9.5, 9.5 / 10.5]


def test_identical_rows_have_width_zero():
    neighbor, width = widths(np.ones((6, 2)), np.arange(6) % 3, 3, EUCLIDEAN)
    assert neighbor.tolist() == [1, 0, 0, 1, 0, 0]
    assert not width.any()


def test_gower_needs_no_distance_from_a_row_to_itself():
    points = np.array([[1.0, 0], [0, 0], [1, 1], [0, 1], [1, 1]])
    metric = Metric("gower", kinds=("asymmetric",) * 2)
    assert_as_defined(points, np.array([1, 0, 1, 0, 1]), metric, condensed(points, metric))


def test_errors_name_the_rows_as_given():
    points, labels = scattered(300, 2, 3)
    points[[7, 290]] = 0
    with pytest.raises(RowError, match="rows 7 and 290"):
        widths((points != 0) * 1.0, labels, 3, Metric("gower", kinds=("asymmetric",) * 2))
    with pytest.raises(RowError, match="row 290"):
        widths(np.where(labels[:, None] == labels[7], 1, points), labels, 3, Metric("cosine"))


@pytest.mark.parametrize("columns", [3, 50])
def test_the_same_bits_at_any_thread_count(columns):
    points, labels = scattered(2500, columns, 4)
    with config(threads=1):
        _, alone = widths(points, labels, 4, EUCLIDEAN)
    with config(threads=3):
        assert (widths(points, labels, 4, EUCLIDEAN)[1] == alone).all()


def test_memory_is_linear_even_with_many_clusters():
    points, labels = scattered(6000, 2, 3000)
    widths(points[:3], np.arange(3), 3, EUCLIDEAN)  # compiles
    tracemalloc.start()
    with config(threads=1):
        widths(points, labels, 3000, EUCLIDEAN)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2000 * len(points)


@pytest.mark.parametrize(("width", "count"), [(100, 2), (1, 1000)])
def test_work_past_max_memory_is_refused(width, count):
    with config(max_memory="2 MB"), pytest.raises(MemoryError, match="silhouette of 2,000 rows"):
        widths(np.ones((2000, width)), np.arange(2000) % count, count, EUCLIDEAN)
