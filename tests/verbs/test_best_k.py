import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import pdcluster
from pdcluster.core.scores.valleys import cells_of
from tests.reference import DATASETS, dataset
from tests.shapes_with_known_k import CLUSTERS, CURVED, ENTWINED, NOISE, REPEATING, clusters


def five_clusters():
    return pd.DataFrame(clusters(np.random.default_rng(5), 5, 3, 12)).add_prefix("x")


@pytest.mark.parametrize("name", DATASETS)
def test_it_does_not_move_with_the_range(name):
    frame = dataset(name)
    assert len({frame.cluster.elbow(k, scale=True).best_k for k in (10, 20, 30)}) == 1


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(("name", "k"), [("ruspini", 4), ("faithful", 2), ("iris", 2)])
def test_known_data(name, k, scale):
    assert dataset(name).cluster.elbow(scale=scale).best_k == k


@pytest.mark.parametrize("unit", [1e-130, 1e130])
def test_the_unit_does_not_matter(unit):
    assert (five_clusters() * unit).cluster.elbow().best_k == 5


def test_ruspini(make):
    for k in (10, range(3, 9)):
        curve = pdcluster.elbow(make(dataset("ruspini")), k)
        assert (curve.best_k, curve.bend) == (4, 4)


@pytest.mark.parametrize("shape", CLUSTERS)
@pytest.mark.parametrize(("k", "width"), [(2, 10), (3, 1), (7, 2), (20, 3)])
def test_separate_clusters_of_unequal_size(shape, k, width):
    points = clusters(np.random.default_rng(k), k, width, 10, shape)
    assert pd.DataFrame(points).cluster.elbow(k + 4).best_k == k


def test_noise_rarely_has_a_best_k():
    rng = np.random.default_rng(0)
    found = [
        (name, shape)
        for name, draw in NOISE.items()
        for shape in ((500, 1), (100, 2), (2000, 2), (300, 5), (100, 30))
        if pd.DataFrame(draw(rng, shape)).cluster.elbow(nstart=2).best_k is not None
    ]
    assert len(found) <= 2, found


@pytest.mark.parametrize("shape", CURVED)
def test_a_hole_or_a_bay_is_no_valley(shape):
    rng = np.random.default_rng(0)
    for rows in (400, 3000):
        assert pd.DataFrame(CURVED[shape](rng, rows)).cluster.elbow(nstart=2).best_k is None


@pytest.mark.parametrize("method", ["kmedoids", "ward", "single"])
def test_a_ring_is_one_group_under_any_method(method):
    ring = pd.DataFrame(CURVED["ring"](np.random.default_rng(0), 300))
    assert ring.cluster.elbow(method=method)._payload.separation.support.size == 1


def test_rings_side_by_side_are_clusters():
    rng = np.random.default_rng(0)
    rings = np.vstack([CURVED["ring"](rng, 300) + np.array([shift, 0]) for shift in (0, 4, 8)])
    assert pd.DataFrame(rings).cluster.elbow().best_k == 3


@pytest.mark.parametrize("shape", ENTWINED)
def test_groups_count_only_for_a_method_that_finds_them(shape):
    frame = pd.DataFrame(ENTWINED[shape](np.random.default_rng(0), 1000))
    curve = frame.cluster.elbow()
    assert curve.best_k is None
    assert curve.plot().get_title("left") == "2 separate groups, but k = 2 misses them: try hdbscan"
    assert frame.cluster.elbow(method="single").best_k == 2


def test_a_k_at_which_kmeans_splits_a_large_cluster_is_not_best():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": np.append(rng.uniform(0, 10, 400), rng.normal(14, 0.2, 12))})
    assert frame.cluster.kmeans(2).sizes.min() > 100
    assert frame.cluster.elbow().best_k is None
    assert frame.cluster.elbow(method="single").best_k == 2


@pytest.mark.parametrize("kind", REPEATING)
def test_repeated_rows_of_noise_are_no_clusters(kind):
    rng = np.random.default_rng(0)
    for shape in ((300, 1), (200, 2), (200, 6)):
        frame = pd.DataFrame(REPEATING[kind](rng, shape))
        assert frame.cluster.elbow(nstart=2, scale=False).best_k is None


@pytest.mark.parametrize("method", ["kmeans", "ward"])
def test_copies_hide_no_clusters(method):
    assert pd.concat([five_clusters()] * 3).cluster.elbow(method=method).best_k == 5


def test_one_common_row_is_a_cluster_and_no_copy():
    others = np.random.default_rng(0).normal(8, size=(100, 2))
    assert pd.DataFrame(np.vstack([np.zeros((300, 2)), others])).cluster.elbow().best_k == 2


def test_a_bend_is_given_whether_or_not_it_is_supported():
    curve = pd.DataFrame(np.random.default_rng(0).random((2000, 2))).cluster.elbow(6)
    assert (curve.best_k, curve.bend) == (None, 4)
    assert pd.DataFrame({"x": [0, 1, 5]}).cluster.elbow(2).bend is None


@pytest.mark.parametrize("k", [5, 10])
def test_a_few_far_rows_beside_many_equal_ones(k):
    frame = pd.DataFrame({"x": [0] * 50_000 + [10, 11, 12, 90, 91, 92]})
    assert frame.cluster.elbow(k).best_k == 3


@pytest.mark.parametrize(
    ("values", "k"), [([0, 10], 2), ([0, 5, 10], 3), ([0, 3, 10, 50], 4), ([1, 2, 3, 4, 5], None)]
)
def test_repeated_points_are_clusters_unless_they_are_a_scale(values, k):
    assert pd.DataFrame({"x": values * 20}).cluster.elbow().best_k == k


@pytest.mark.parametrize("k", [4, 10, 20, [2, 10, 30]])
def test_a_range_that_misses_the_answer_gives_none(k):
    points = clusters(np.random.default_rng(0), 20, 2, 10)
    assert pd.DataFrame(points).cluster.elbow(k).best_k is None


@pytest.mark.parametrize(
    "options",
    [
        {"method": "ward"},
        {"method": "average", "metric": "manhattan"},
        {"method": "kmedoids", "metric": "gower"},
    ],
)
def test_other_methods_and_metrics(options):
    assert five_clusters().cluster.elbow(**options).best_k == 5
    noise = pd.DataFrame(NOISE["answers"](np.random.default_rng(0), (400, 2)))
    assert noise.cluster.elbow(**options).best_k is None


def test_directions_and_distances():
    rng = np.random.default_rng(0)
    rays = np.eye(3).repeat(60, axis=0) + rng.normal(scale=0.1, size=(180, 3))
    frame = pd.DataFrame(rays * rng.uniform(1, 50, (180, 1)))
    assert frame.cluster.elbow(metric="cosine").best_k == 3
    for frame, k in ((five_clusters(), 5), (pd.DataFrame(rng.random((300, 2))), None)):
        assert frame.cluster.dist().elbow().best_k == k
        assert pdcluster.Distances.from_condensed(pdist(frame)).elbow().best_k == k


@pytest.mark.parametrize(("agreement", "k"), [(0, None), (0.85, 3)])
def test_categories_are_clusters_only_where_columns_agree(agreement, k):
    rng = np.random.default_rng(0)
    kinds, levels = rng.integers(3, size=400), np.array(["a", "b", "c"])
    frame = pd.DataFrame({"x": rng.normal(size=400) + 5 * agreement * kinds})
    for name in "uvw":
        agrees = rng.random(400) < agreement
        frame[name] = np.where(agrees, levels[kinds], rng.choice(levels, 400))
    frame.iloc[::11, 0] = frame.iloc[5::11, 1] = None
    for curve in (
        frame.cluster.elbow(method="kmedoids", metric="gower"),
        frame.cluster.dist("gower").elbow(),
    ):
        assert curve._payload.separation.support.size == (k or 1)
        assert curve.best_k == k


def test_weights_make_and_hide_clusters():
    x = np.linspace(0, 1, 600)
    humps = np.where(abs(x - 0.5) < 0.2, 0.001, 1)
    frame = pd.DataFrame({"x": x})
    assert frame.cluster.elbow().best_k is None
    for unit in (1e-6, 1e6):
        assert frame.cluster.elbow(weights=humps * unit).best_k == 2


@pytest.mark.parametrize("method", ["kmeans", "ward"])
def test_a_pickle_holds_the_answer_and_no_rows(method):
    frame = five_clusters()
    saved = pickle.dumps(frame.cluster.elbow(method=method))
    kept = {value for value in frame.to_numpy().ravel() if value.tobytes() in saved}
    assert kept <= {*frame.min(), *frame.max()}  # the recipe knows each column's range
    assert pickle.loads(saved).best_k == 5


def test_later_edits_to_the_frame_do_not_reach_it():
    points = five_clusters().to_numpy().copy()
    curve = pd.DataFrame(points, copy=False).cluster.elbow()
    points[:] = 0
    assert curve.best_k == 5


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "ward", "average", "single"])
def test_far_rows_that_take_clusters_do_not_hide_the_others(method):
    points = five_clusters().to_numpy()
    frame = pd.DataFrame(np.vstack([points, 100_000 * np.eye(3)[:2]]))
    curve = frame.cluster.elbow(method=method, scale=False)
    assert curve.best_k == 5
    assert curve._payload.finding("r2")[0] == "5 separate clusters, and stray rows: fit k = 7"


def test_a_lone_row_between_two_clusters_does_not_join_them():
    rng = np.random.default_rng(0)
    shift = np.array([20, 0])
    points = np.vstack([rng.normal(size=(100, 2)), rng.normal(size=(100, 2)) + shift, [[10, 8]]])
    codes = np.repeat([0, 1, 2], [100, 100, 1])
    centers = np.array([points[codes == code].mean(axis=0) for code in range(3)])
    (cells,) = cells_of(points, np.ones(len(points)), [centers])
    assert cells.pairs.tolist() == [[0, 1]]
    assert cells.evidence[0] > 3
