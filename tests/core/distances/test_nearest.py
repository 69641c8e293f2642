import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from pdcluster.core.distances.matrix import between
from pdcluster.core.distances.metrics import METRICS, Metric
from pdcluster.core.distances.nearest import by_products, choice, nearest_rows
from pdcluster.core.runtime.settings import config

EUCLIDEAN = Metric("euclidean")
LAYOUTS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties and copies": lambda rng, shape: rng.integers(3, size=shape) * 0.1,
    "tight groups": lambda rng, shape: (
        rng.normal(size=shape) + 1e9 * rng.integers(2, size=(shape[0], 1))
    ),
    "near copies": lambda rng, shape: rng.integers(2, size=shape) + 1e-7 * rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 5,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e130,
    "vanishing": lambda rng, shape: rng.normal(size=shape) * 1e-162,
}


@pytest.fixture
def without_scan(monkeypatch):
    """Make `nearest_rows` leave its scan for these few rows, or fail."""
    monkeypatch.setattr(choice, "_FEW_PAIRS", 0)
    monkeypatch.setattr(choice, "scan", None)


def assert_as_by_every_pair(points, others, metric):
    square = between(points, others, metric)
    nearest, distances = nearest_rows(points, others, metric)
    assert (nearest == np.nanargmin(square, axis=1)).all()
    assert (distances == np.nanmin(square, axis=1)).all()


def test_equals_scipy():
    rng = np.random.default_rng(0)
    points, others = rng.normal(size=(70, 3)), rng.normal(size=(9001, 3))
    square = cdist(points, others)
    nearest, distances = nearest_rows(points, others, EUCLIDEAN)
    assert (nearest == square.argmin(axis=1)).all()
    np.testing.assert_allclose(distances, square.min(axis=1), rtol=1e-14)


@pytest.mark.parametrize("name", METRICS)
def test_every_metric_finds_the_first_of_equal_rows(name):
    rows = np.random.default_rng(0).integers(4, size=(5000, METRICS[name].column_count or 4)) * 1.0
    metric = Metric(name, p=3.0).fitted(rows, ["interval"] * rows.shape[1])
    rows = rows[~metric.undefined_rows(rows)]
    assert_as_by_every_pair(rows[:40], rows[40:], metric)


@pytest.mark.usefixtures("without_scan")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("name", "width"), [("euclidean", 2), ("manhattan", 5), ("maximum", 3), ("euclidean", 13)]
)
def test_quick_searches_give_the_bits_of_a_scan(layout, name, width):
    rows = LAYOUTS[layout](np.random.default_rng(0), (3200, width))
    assert_as_by_every_pair(rows[:1100], rows[1000:], Metric(name))


@pytest.mark.usefixtures("without_scan")
@pytest.mark.parametrize(("name", "width"), [("haversine", 2), ("cosine", 3), ("spearman", 40)])
def test_quick_searches_on_the_sphere(name, width):
    rng = np.random.default_rng(0)
    points, others = rng.uniform(-90, 90, (300, width)), rng.integers(1, 60, (2100, width)) * 1.0
    assert_as_by_every_pair(points, others, Metric(name))


def test_a_tree_bounds_minkowski(without_scan):
    rows = np.random.default_rng(0).integers(30, size=(2400, 3)) * 1.0
    assert_as_by_every_pair(rows[:300], rows[300:], Metric("minkowski", 0.7))


def test_wide_rows_that_lie_flat_get_a_tree(without_scan, monkeypatch):
    monkeypatch.setattr(choice, "search_by_products", None)
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(25_000, 2)) @ rng.normal(size=(2, 14))
    nearest, _ = nearest_rows(rows[:5000], rows[5000:], EUCLIDEAN)
    assert (nearest == KDTree(rows[5000:]).query(rows[:5000])[1]).all()


def test_products_need_no_scan_under_an_offset(without_scan, monkeypatch):
    monkeypatch.setattr(by_products, "scan", None)
    rows = np.random.default_rng(0).normal(size=(600, 100)) + 1.7e9
    assert_as_by_every_pair(rows[:50], rows[50:], EUCLIDEAN)


def test_rows_without_a_distance_get_nobody():
    others = np.array([[1.0, np.nan, np.nan], [np.nan, 5, np.nan]])
    points = np.array([[np.nan, 4, 0], [np.nan, np.nan, 1], [0, 0, 0]])
    nearest, distances = nearest_rows(points, others, Metric("manhattan", pairwise=True))
    assert nearest.tolist() == [1, -1, 0]
    np.testing.assert_array_equal(distances, [3, np.nan, 3])

    points = np.array([[2.0, 2, 2], [0, 5, 0], [np.nan, 1, 2]])
    nearest, distances = nearest_rows(points, np.eye(3), Metric("correlation"))
    assert nearest.tolist() == [-1, 1, -1]
    np.testing.assert_array_equal(distances, [np.nan, 0, np.nan])


def test_a_row_with_gaps_changes_no_bit_of_the_others():
    rows = np.random.default_rng(0).normal(size=(60, 5))
    rows[0, 0] = np.nan
    metric = Metric("correlation", pairwise=True)
    _, together = nearest_rows(rows[:30], rows[30:], metric)
    assert (together[1:] == nearest_rows(rows[1:30], rows[30:], metric)[1]).all()


def test_no_rows():
    assert nearest_rows(np.empty((0, 2)), np.eye(2), Metric("cosine"))[0].shape == (0,)
    assert nearest_rows(np.eye(2), np.empty((0, 2)), EUCLIDEAN)[0].tolist() == [-1, -1]


def test_work_past_max_memory_is_refused():
    with config(max_memory="1 MB"), pytest.raises(MemoryError, match="nearest of 50,000 rows"):
        nearest_rows(np.eye(3), np.ones((50_000, 3)), EUCLIDEAN)
