"""Each metric and option against R, SciPy or its definition."""

import pickle
from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial import distance
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

from pdcluster.core.distances.matrix import between, condensed
from pdcluster.core.distances.metrics import METRICS, SPELLINGS, Metric
from pdcluster.core.errors import RowError
from pdcluster.core.linkage.build import from_points
from pdcluster.core.scores.silhouette import widths, widths_from_condensed
from pdcluster.core.ties import ROWS_WITH_R_TIES
from tests.reference import r_answers

R = r_answers("distances")
HALF_WAY_ROUND = np.pi * 6371.0088
WITH_MEANS = [name for name, definition in METRICS.items() if definition.has_means]
WITH_GAPS = [name for name, definition in METRICS.items() if definition.allows_pairwise]
NAN = np.nan


def floats(values):
    return np.array(values, float)


def rows_for(name, count=20, width=6):
    """Amounts with zeros and ties, which every metric takes."""
    rng = np.random.default_rng(0)
    if METRICS[name].column_count:
        return rng.uniform(-1, 1, (count, 2)) * [90, 180]
    rows = rng.uniform(1, 9, (count, width)) * rng.integers(2, size=(count, width))
    rows[:, :2] = rng.random((count, 2)) + 1
    return rows


def weights_for(name, width=6):
    return np.linspace(0.3, 4, width) if METRICS[name].allows_weights else None


def test_every_spelling_names_a_metric():
    assert set(SPELLINGS.values()) <= set(METRICS)
    assert not set(SPELLINGS) & set(METRICS)


@pytest.mark.parametrize("case", ["whole", "gaps"])
@pytest.mark.parametrize(
    "name", ["euclidean", "manhattan", "maximum", "minkowski", "canberra", "jaccard", "braycurtis"]
)
def test_has_the_bits_of_r(name, case):
    points = floats(R[case]["amounts" if name == "braycurtis" else "signed"])
    found = condensed(points, Metric(name, p=3.0, pairwise=case == "gaps"))
    # The last bit of a power is the C library's.
    tolerance = 1e-15 if name == "minkowski" else 0
    np.testing.assert_allclose(found, floats(R[case][name]), rtol=tolerance)


def test_correlations_equal_r():
    whole, gaps = floats(R["whole"]["signed"]), floats(R["gaps"]["signed"])
    for points, metric, expected in (
        (whole, Metric("spearman"), R["spearman"]),
        (whole, Metric("correlation", pairwise=True), R["whole"]["correlation"]),
        (gaps, Metric("correlation", pairwise=True), R["gaps"]["correlation"]),
    ):
        np.testing.assert_allclose(condensed(points, metric), floats(expected), rtol=0, atol=2e-15)


def test_weighted_gower_equals_daisy():
    metric = Metric("gower", weights=floats(R["weights"]), kinds=tuple(R["kinds"]))
    assert (condensed(floats(R["points"]), metric) == floats(R["weighted_gower"])).all()


def by_definition(name, x, y, weights):
    """SciPy's distance on the columns that both rows have, scaled up as in R."""
    kept = ~np.isnan(x + y)
    if name == "canberra":
        kept &= (x != 0) | (y != 0)
    scale_up = weights.sum() / weights[kept].sum()
    x, y, w = x[kept], y[kept], weights[kept]
    return {
        "euclidean": lambda: distance.euclidean(x, y, w * scale_up),
        "sqeuclidean": lambda: distance.sqeuclidean(x, y, w * scale_up),
        "manhattan": lambda: distance.cityblock(x, y, w * scale_up),
        "maximum": lambda: (w * abs(x - y)).max(),
        "minkowski": lambda: distance.minkowski(x, y, 3, w * scale_up),
        "cosine": lambda: distance.cosine(x, y, w),
        "correlation": lambda: distance.correlation(x, y, w),
        "spearman": lambda: distance.correlation(rankdata(x), rankdata(y), w),
        "canberra": lambda: distance.canberra(x, y, w * scale_up),
        "jaccard": lambda: distance.jaccard(x != 0, y != 0, w),
        "braycurtis": lambda: distance.braycurtis(x, y, w),
    }[name]()


@pytest.mark.parametrize("has_gaps", [False, True])
@pytest.mark.parametrize("name", [name for name in METRICS if name not in ("gower", "haversine")])
def test_weights_equal_scipy(name, has_gaps):
    points, weights = rows_for(name), weights_for(name)
    pairwise = has_gaps and name in WITH_GAPS
    if pairwise:
        points[::3, 2] = points[::4, 5] = NAN
    given = points.copy()
    expected = [by_definition(name, x, y, weights) for x, y in combinations(points, 2)]
    found = condensed(points, Metric(name, 3.0, weights, pairwise))
    np.testing.assert_allclose(found, expected, rtol=1e-13, atol=1e-15)
    np.testing.assert_array_equal(points, given)


@pytest.mark.parametrize("name", ["canberra", "jaccard", "braycurtis"])
def test_rows_of_zeros_are_equal(name):
    far = 2 if name == "canberra" else 1
    assert condensed(floats([[0, 0], [0, 0], [0, 3]]), Metric(name)).tolist() == [0, far, far]
    assert condensed(floats([[0, NAN], [0, 3]]), Metric(name, pairwise=True)).tolist() == [0]


@pytest.mark.parametrize("name", [name for name in WITH_GAPS if name != "gower"])
def test_a_pair_with_no_column_in_common_is_named(name):
    points, metric = rows_for(name), Metric(name, p=3.0, pairwise=True)
    points[4, 3:], points[17] = NAN, [NAN, NAN, NAN, 1, 2, 4]
    points[:, 3:] += [1, 20, 40]
    for work in (condensed, lambda rows, metric: widths(rows, np.arange(20) % 3, 3, metric)):
        with pytest.raises(RowError, match=r"^The distance between rows 4 and 17 .* column"):
            work(points, metric)
    assert np.isnan(between(points, points, metric)).sum() == 2


def test_a_row_that_is_constant_where_it_meets_another_has_no_correlation():
    points = floats([[0.1, 0.1, 0.1, 5], [1, 2, 4, NAN]])
    with pytest.raises(RowError, match="does not vary in the columns they share"):
        condensed(points, Metric("correlation", pairwise=True))


def test_pairwise_correlation_survives_offsets_and_extreme_units():
    points, metric = np.floor(rows_for("correlation") * 64), Metric("correlation", pairwise=True)
    points[::3, 3] = NAN
    for changed in (points + 1.7e9, points * 1e-200, points * 1e130):
        np.testing.assert_allclose(
            condensed(changed, metric), condensed(points, metric), rtol=0, atol=1e-13
        )


def test_haversine_equals_its_formula():
    points = rows_for("haversine", 60)
    latitude, longitude = np.radians(points).T
    across = np.outer(np.cos(latitude), np.cos(latitude))
    haversines = np.sin((latitude[:, None] - latitude) / 2) ** 2
    haversines += across * np.sin((longitude[:, None] - longitude) / 2) ** 2
    expected = 2 * 6371.0088 * np.arcsin(np.sqrt(haversines))
    found = squareform(condensed(points, Metric("haversine")))
    np.testing.assert_allclose(found, expected, rtol=1e-13)


@pytest.mark.parametrize("degrees", [0, 2.0**-30, 2.0**-12, 22.5, 45, 67.5, 90])
def test_haversine_is_good_to_nanometres_for_neighbours_and_antipodes(degrees):
    start = floats([[-37.25, 11.5]])
    ends = floats([[-37.25 + degrees, 11.5], [37.25 - degrees, -168.5]])
    expected = HALF_WAY_ROUND * floats([[degrees, 180 - degrees]]) / 180
    found = between(start, ends, Metric("haversine"))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("pair", [[[90, 0], [90, 77]], [[5, 180], [5, -180]], [[5, -1], [5, 359]]])
def test_two_spellings_of_one_place_are_equal(pair):
    assert condensed(floats(pair), Metric("haversine")).tolist() == [0]


def test_gower_keeps_its_fitted_ranges_and_levels():
    fitted = floats([[0, 0, 7, NAN], [10, 1, 7, NAN]])
    metric = Metric("gower").fitted(fitted, ["interval", "nominal", "interval", "interval"])
    metric = pickle.loads(pickle.dumps(metric))
    assert np.isfinite([metric.low, metric.ranges]).all()
    new = floats([[5, 0, 7, 1], [-30, 0, 7, 1], [0, -1, 7, 1], [0, 0, 7.001, 1]])
    assert (3 * between(new, fitted[:1], metric)).ravel().tolist() == [0.5, 1, 1, 1]
    subset = floats([[2, -1, 7, NAN], [7, -1, 7, NAN]])
    np.testing.assert_allclose(condensed(subset, metric), [1.5 / 3])


@pytest.mark.parametrize("name", METRICS)
def test_between_and_silhouette_agree_with_condensed(name):
    points = rows_for(name, 260, 30)
    metric = Metric(name, 3.0, weights_for(name, 30))
    distances, labels = condensed(points, metric), np.arange(260) % 3
    assert (between(points[:9], points[9:], metric) == squareform(distances)[:9, 9:]).all()
    expected = widths_from_condensed(distances, labels, 3)
    np.testing.assert_allclose(widths(points, labels, 3, metric), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("name", "has_gaps", "method"),
    [
        ("euclidean", False, "ward.D2"),
        ("euclidean", True, "ward.D2"),
        ("spearman", False, "single"),
        ("haversine", False, "single"),
        ("haversine", False, "complete"),
        ("braycurtis", False, "average"),
    ],
)
def test_large_trees_follow_the_metric_and_its_options(name, has_gaps, method):
    points = rows_for(name, ROWS_WITH_R_TIES + 50)
    points[-9:] = points[:9]
    if has_gaps:
        points[::7, 3] = NAN
    metric = Metric(name, weights=weights_for(name), pairwise=has_gaps)
    expected = linkage(condensed(points, metric), method.removesuffix(".D2"))[:, 2]
    found = np.sort(from_points(points, method, metric).heights)
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-15)


@pytest.mark.parametrize("name", WITH_MEANS)
def test_squares_between_embedded_rows_give_the_metric(name):
    points, metric = rows_for(name), Metric(name, weights=weights_for(name))
    found = metric.from_squares(pdist(metric.embed(points), "sqeuclidean"))
    np.testing.assert_allclose(found, condensed(points, metric), rtol=1e-12)


@pytest.mark.parametrize("width", [5, 9001])
@pytest.mark.parametrize("name", WITH_MEANS)
def test_a_row_is_embedded_alike_alone_and_in_any_batch(name, width):
    points = rows_for(name, 11, width).astype(np.float32)
    metric = Metric(name, weights=weights_for(name, width))
    alone = np.vstack([metric.embed(row[None].astype(float)) for row in points])
    assert (metric.embed(points) == alone).all()
    assert (metric.embed(np.asfortranarray(points)) == alone).all()


def test_restore_undoes_embed_where_it_can():
    points = rows_for("euclidean").astype(np.float32)
    assert Metric("euclidean").embed(points) is points
    weighted, globe = Metric("euclidean", weights=weights_for("euclidean")), Metric("haversine")
    np.testing.assert_allclose(weighted.restore(weighted.embed(points)), points)
    places = rows_for("haversine")
    np.testing.assert_allclose(globe.restore(0.3 * globe.embed(places)), places)
    assert Metric("cosine").restore(points) is None


def test_undefined_rows():
    points = floats([[0, 0, 0], [2, 2, 2], [0, -1, 0], [3, NAN, 3], [0, NAN, 0]])
    assert Metric("cosine").undefined_rows(points).tolist() == [1, 0, 0, 0, 1]
    assert Metric("spearman").undefined_rows(points).tolist() == [1, 1, 0, 1, 1]
    assert not Metric("canberra").undefined_rows(points).any()


@pytest.mark.parametrize(
    ("name", "low", "high", "column", "words"),
    [
        ("haversine", [-122.4, 30], [-70, 45], 0, "-122.4, and a latitude"),
        ("haversine", [0, 0], [90, 4e5], 1, "400000, and a longitude"),
        ("braycurtis", [0, -2], [1, 1], 1, "-2, and counts"),
    ],
)
def test_column_faults(name, low, high, column, words):
    found, reason = Metric(name).column_faults(floats(low), floats(high))
    assert found == column
    assert words in reason
    assert Metric(name).column_faults(floats([0, 0]), floats([90, 360])) is None


def test_options_that_do_not_apply_are_refused():
    with pytest.raises(ValueError, match="spearman distance cannot skip"):
        Metric("spearman", pairwise=True)
    with pytest.raises(ValueError, match="takes no column weights"):
        Metric("haversine", weights=np.ones(2))
