"""The matrix-free algorithms, on inputs small enough for the naive oracle and for a replay."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

import pdcluster
from pdcluster.core.distances.matrix import condensed
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.errors import RowError
from pdcluster.core.linkage import cut, footprints, from_points, large
from pdcluster.core.linkage.large import large_tree
from pdcluster.core.linkage.narrow import clumps, neighbors
from pdcluster.core.runtime import machine
from pdcluster.core.runtime.progress import Progress
from tests.core.linkage.shapes import SHAPES, assert_same_tree
from tests.reference.naive_trees import METHODS, naive_tree, replay

EUCLIDEAN = Metric("euclidean")
SCIPY_NAMES = {
    "single": "single",
    "complete": "complete",
    "average": "average",
    "ward.D2": "ward",
    "centroid.D2": "centroid",
    "median.D2": "median",
}
matrix_free = pytest.mark.parametrize("method", SCIPY_NAMES)


def tree_with_matrix_limit(limit, points, method, metric=EUCLIDEAN, weights=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(footprints, "_matrix_side", lambda *arguments: limit)
        patch.setattr(clumps, "_SAMPLING_STEP", 4)
        return large_tree(points, method, metric, weights)


@matrix_free
@given(
    seed=st.integers(0, 999),
    count=st.integers(2, 150),
    width=st.sampled_from([1, 2, 5, 90]),
    limit=st.sampled_from([2, 10, 60]),
    is_weighted=st.booleans(),
)
def test_without_ties_the_tree_is_the_textbook_one(method, seed, count, width, limit, is_weighted):
    rng = np.random.default_rng(seed)
    points = SHAPES["hub"](rng, count, width)
    weights = rng.integers(1, 30, count) * 1.0 if is_weighted else None
    tree = tree_with_matrix_limit(limit, points, method, weights=weights)
    assert_same_tree(tree, naive_tree(pdist(points), method, weights))


@matrix_free
@given(
    seed=st.integers(0, 999),
    shape=st.sampled_from(list(SHAPES)),
    count=st.integers(2, 200),
    width=st.sampled_from([1, 2, 3, 14]),
    limit=st.sampled_from([2, 10, 60]),
)
def test_under_ties_each_merge_joins_a_closest_pair(method, seed, shape, count, width, limit):
    points = SHAPES[shape](np.random.default_rng(seed), count, width)
    replay(tree_with_matrix_limit(limit, points, method), pdist(points), method)


@pytest.mark.parametrize("method", ["complete", "average", "ward.D", "centroid", "median"])
@given(
    seed=st.integers(0, 999),
    shape=st.sampled_from(list(SHAPES)),
    count=st.integers(2, 100),
    metric=st.sampled_from(["sqeuclidean", "cosine"]),
)
def test_squared_distances_and_angles_go_by_the_tree_too(method, seed, shape, count, metric):
    rng = np.random.default_rng(seed)
    points, weights = SHAPES[shape](rng, count, 3) + 1, rng.integers(1, 30, count) * 1.0
    tree = tree_with_matrix_limit(2, points, method, Metric(metric), weights)
    replay(tree, condensed(points, Metric(metric)), method, weights)


@pytest.mark.parametrize("shape", ["normal", "ring", "hub", "tight groups"])
@pytest.mark.parametrize("width", [2, 4])
def test_complete_linkage_finds_the_farthest_pair_of_large_clusters(shape, width, monkeypatch):
    monkeypatch.setattr(neighbors, "_LEAST_ROWS_TO_SKIP_PAIRS", 0)
    points = SHAPES["normal" if shape == "ring" else shape](np.random.default_rng(14), 1200, width)
    if shape == "ring":  # every row lies far out
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    expected = linkage(points, "complete")
    tree = tree_with_matrix_limit(2, points, "complete")
    assert_same_tree(tree, (np.sort(expected[:, :2]), expected[:, 2], expected[:, 3]))


@matrix_free
@pytest.mark.parametrize("lightest", [1, 1e-9])
def test_clumps_with_a_halo_and_other_rows_give_a_valid_tree(method, lightest):
    rng = np.random.default_rng(15)
    points = SHAPES["clumps"](rng, 260, 3)
    points[:60] += rng.normal(size=(60, 3)) * 10 ** rng.uniform(-14, 1, size=(60, 1))
    weights, before = rng.integers(1, 30, 260) * float(lightest), points.copy()
    tree = tree_with_matrix_limit(10, points, method, weights=weights)
    replay(tree, pdist(points), method, weights, resolution=0)
    np.testing.assert_array_equal(points, before)


def test_clumps_move_near_zero_with_their_distances_and_other_rows_stay_out():
    rng = np.random.default_rng(16)
    ordinary, steps = rng.normal(size=(500, 8)), rng.integers(4, size=(2, 400, 8)) * 2.0**-50
    points = np.concatenate([steps[0] - 7, steps[1] + 7, ordinary])
    rows, moved, gap = clumps.find_clumps(points)
    np.testing.assert_array_equal(rows, np.arange(800))
    np.testing.assert_array_equal(pdist(moved[400:]), pdist(points[400:800]))
    assert np.abs(moved[:, :8]).max() < 1e-14 < gap <= moved[400, 8] - moved[0, 8]
    assert clumps.find_clumps(ordinary) is None


@pytest.mark.parametrize("shape", ["normal", "tight groups"])
def test_averages_of_large_clusters_are_measured_in_steps(shape, monkeypatch):
    monkeypatch.setattr(neighbors, "_MOST_PAIRS_AT_ONCE", 30)
    rng = np.random.default_rng(17)
    points, weights = SHAPES[shape](rng, 150, 2), rng.integers(1, 30, 150) * 1.0
    tree = tree_with_matrix_limit(2, points, "average", weights=weights)
    assert_same_tree(tree, naive_tree(pdist(points), "average", weights))


@matrix_free
def test_a_tied_tree_of_over_2000_rows_is_valid(method):
    points = SHAPES["grid"](np.random.default_rng(0), 2100, 3)
    replay(from_points(points, method, EUCLIDEAN), pdist(points), method)


@matrix_free
@pytest.mark.parametrize(("shape", "width"), [("normal", 3), ("hub", 20), ("normal", 90)])
def test_over_2000_rows_the_tree_is_scipys(method, shape, width):
    points = SHAPES[shape](np.random.default_rng(1), 2400, width)
    before, expected = points.copy(), linkage(points, SCIPY_NAMES[method])
    tree = from_points(points, method, EUCLIDEAN)
    assert_same_tree(tree, (np.sort(expected[:, :2]), expected[:, 2], expected[:, 3]))
    np.testing.assert_array_equal(points, before)


@matrix_free
@pytest.mark.parametrize("offsets", [(1.7e9, 1.7e9), (0, 1.7e9), (-1e13, 1e13)])
def test_offsets_cost_no_accuracy(method, offsets):
    points = np.random.default_rng(2).normal(size=(300, 3))
    points[:150, 0] += offsets[0]
    points[150:, 0] += offsets[1]
    assert_same_tree(tree_with_matrix_limit(10, points, method), naive_tree(pdist(points), method))


@matrix_free
@pytest.mark.parametrize("unit", [2.0**-460, 2.0**460])
def test_the_unit_only_scales_the_heights(method, unit):
    points = np.random.default_rng(3).normal(size=(300, 3))
    merges, heights, sizes = tree_with_matrix_limit(10, points, method)
    tree = tree_with_matrix_limit(10, points * unit, method)
    assert_same_tree(tree, (merges, heights * unit, sizes))


@matrix_free
@pytest.mark.parametrize("shape", ["grid", "normal"])
def test_threads_change_no_bit(method, shape):
    points = SHAPES[shape](np.random.default_rng(4), 8000, 3)
    trees = []
    for threads in (1, 3):
        with pdcluster.config(threads=threads):
            trees.append(from_points(points, method, EUCLIDEAN))
    np.testing.assert_equal(tuple(trees[0]), tuple(trees[1]))


@matrix_free
def test_a_tree_fits_where_its_matrix_would_not(method):
    points = np.random.default_rng(5).normal(size=(10_000, 2))
    points[5000:] += 100
    with pdcluster.config(max_memory=20_000_000):
        labels = cut(from_points(points, method, EUCLIDEAN), 2)
    np.testing.assert_array_equal(labels, np.repeat([0, 1], 5000))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_equal_rows_merge_first_under_every_method(method, metric):
    rng = np.random.default_rng(6)
    points, weights = SHAPES["duplicates"](rng, 80, 3), rng.integers(1, 5, 80) * 1.0
    tree = large_tree(points, method, Metric(metric), weights)
    replay(tree, condensed(points, Metric(metric)), method, weights)


@matrix_free
def test_a_wide_frame_takes_the_matrix_only_if_max_memory_allows(method, monkeypatch):
    rng = np.random.default_rng(9)
    points, weights = rng.normal(size=(1400, 80)), rng.integers(1, 5, 1400) * 1.0
    expected = large_tree(points, method, EUCLIDEAN, weights)
    replay(expected, pdist(points), method, weights)
    monkeypatch.delattr(large, "by_matrix")
    with pdcluster.config(max_memory="13 MB"):
        assert_same_tree(large_tree(points, method, EUCLIDEAN, weights), expected)


@matrix_free
@pytest.mark.parametrize("width", [1, 24])
def test_max_memory_is_either_kept_or_refused(method, width):
    points = np.random.default_rng(12).normal(size=(2500, width))
    points[1] = points[0]
    from_points(points, method, EUCLIDEAN)  # loading the kernels allocates too
    allowed = 400_000
    while True:
        tracemalloc.start()
        try:
            with pdcluster.config(max_memory=allowed):
                from_points(points, method, EUCLIDEAN)
            break
        except MemoryError as error:
            refusal = str(error)
        finally:
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        allowed += allowed // 10
    assert "Even without a matrix" in refusal
    assert allowed / 3 < peak <= allowed


def test_a_matrix_that_only_saves_time_is_refused_with_the_way_round_it(monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 20_000_000)
    points = np.random.default_rng(13).normal(size=(3000, 32))
    with pytest.raises(MemoryError, match=r"config\(max_memory=\.\.\.\) to what is free"):
        from_points(points, "complete", EUCLIDEAN)


@matrix_free
def test_the_progress_bar_counts_every_merge_and_can_be_interrupted(method, monkeypatch):
    points, advance, counts = (
        SHAPES["chain"](np.random.default_rng(10), 2500, 2),
        Progress.advance,
        [],
    )

    def record(progress, steps=1):
        if not progress._silent:
            counts.append(steps)
        advance(progress, steps)

    monkeypatch.setattr(Progress, "advance", record)
    monkeypatch.setattr("pdcluster.core.runtime.progress._SECONDS_BEFORE_SHOWING", np.inf)
    from_points(points, method, EUCLIDEAN)
    assert sum(counts) == 2499

    def interrupt(progress, steps=1):
        raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "advance", interrupt)
    with pytest.raises(KeyboardInterrupt):
        from_points(points, method, EUCLIDEAN)


def test_rows_that_are_all_equal_give_a_flat_tree():
    points = np.zeros((3000, 2))
    points[::2] = -0.0
    tree = from_points(points, "average", EUCLIDEAN)
    assert not tree.heights.any()
    assert tree.sizes[-1] == 3000


@pytest.mark.parametrize(
    "metric",
    [
        *map(Metric, ["sqeuclidean", "manhattan", "maximum", "cosine", "correlation"]),
        *(Metric("minkowski", p) for p in (0.5, 1.5, 3.0)),
        Metric("gower", kinds=("interval", "nominal", "interval", "interval")),
    ],
)
@pytest.mark.parametrize("shape", ["normal", "grid"])
def test_single_linkage_under_other_metrics(metric, shape):
    points = SHAPES[shape](np.random.default_rng(7), 400, 4) + np.array([0.5, 0, 0, 0])
    points[:, 1] = points[:, 1].round()
    replay(large_tree(points, "single", metric, None), condensed(points, metric), "single")


def test_rows_with_nothing_in_common_are_named():
    points = np.random.default_rng(8).normal(size=(50, 2))
    points[7, 0] = points[31, 1] = np.nan
    with pytest.raises(RowError) as caught:
        large_tree(points, "single", Metric("gower", kinds=("interval",) * 2), None)
    assert caught.value.rows == (7, 31)


def test_distances_that_overflow_are_refused():
    points = np.random.default_rng(11).normal(size=(20, 4))
    with pytest.raises(ValueError, match="Choose a larger p"):
        large_tree(points, "single", Metric("minkowski", 0.001), None)


def test_an_undefined_cosine_names_its_row_among_duplicates():
    points = np.ones((50, 2))
    points[40] = 0
    with pytest.raises(RowError) as caught:
        large_tree(points, "complete", Metric("cosine"), None)
    assert caught.value.rows == (40,)
