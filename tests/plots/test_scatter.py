import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial import KDTree

import pdcluster
from pdcluster.core.statistics.components import leading_components
from tests.frame_kinds import values
from tests.plots.drawn import FIRST_COLORS, assert_legible, hexes, parts, words, written


def dots(ax):
    return np.array(ax.collections[0].get_offsets())


def centers(ax):
    return np.array(ax.collections[1].get_offsets())


def test_named_columns_keep_their_units_and_need_not_be_features(make, arrests):
    frame = make(arrests)
    fit = pdcluster.kmeans(frame, 3, columns=["Murder", "Rape"], scale=True)
    ax = pdcluster.plot_scatter(frame, fit, "Assault", "UrbanPop")
    shown, labels = arrests[["Assault", "UrbanPop"]], np.array(values(fit))
    np.testing.assert_array_equal(dots(ax), shown)
    np.testing.assert_allclose(centers(ax), shown.groupby(labels).mean())
    assert hexes(ax.collections[0].get_facecolors()) == [FIRST_COLORS[n - 1] for n in labels]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Assault", "UrbanPop")
    assert words(parts(ax, "badge")) == ["1", "2", "3"]
    assert words(ax.get_legend().get_texts()) == [
        f"{number} (n = {size})" for number, size in enumerate(values(fit.sizes), 1)
    ]


def test_components_are_those_of_r_on_the_scaling_of_the_fit(make, arrests):
    frame = make(arrests)
    ax = pdcluster.plot_scatter(frame, pdcluster.kmeans(frame, 3, scale=True))
    # prcomp(USArrests, scale. = TRUE), whose signs are arbitrary
    np.testing.assert_allclose(np.abs(dots(ax)[0]), [0.9756604, 1.1220012], rtol=1e-6)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("PC1 (62% of variance)", "PC2 (25% of variance)")


@pytest.mark.parametrize("shape", [(6, 40), (40, 6)])
def test_components_ignore_an_offset_in_wide_and_tall_frames(shape):
    matrix = np.random.default_rng(0).integers(0, 100, shape).astype(float)
    left, lengths, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    ax = pd.DataFrame(matrix + 1.7e12).cluster.plot_scatter(np.ones(shape[0]))
    np.testing.assert_allclose(np.abs(dots(ax)), np.abs(left * lengths)[:, :2], atol=1e-9)


def test_rounding_noise_is_not_drawn_as_a_second_component():
    x = np.array([0.1, 0.7, 1.3, 2.9])
    frame = pd.DataFrame({"x": x, "y": 3 * x, "z": -x})
    assert not dots(frame.cluster.plot_scatter(x > 1))[:, 1].any()


@pytest.mark.parametrize("x", [None, "x"])
def test_one_column_gives_a_strip_for_each_cluster(make, x):
    ax = pdcluster.plot_scatter(make([0, 1, 90, 100]), list("aabb"), x, scale=True)
    np.testing.assert_allclose(dots(ax).round(), [[0, 0], [1, 0], [90, 1], [100, 1]])
    assert words(ax.get_yticklabels()) == ["a (n = 2)", "b (n = 2)"]


@pytest.mark.parametrize("axes", [(), ("x", "y")])
def test_unlabelled_rows_are_grey_and_incomplete_ones_are_counted(make, axes):
    frame = make({"x": [0, 1, 5, np.nan, 9], "y": [0, 2, 1, 3, 4], "cluster": [1, 1, None, 2, 2]})
    ax = pdcluster.plot_scatter(frame, None, *axes, missing="drop")
    blue, orange = FIRST_COLORS[:2]
    assert hexes(ax.collections[0].get_facecolors()) == ["#b0b0b0", blue, blue, orange]
    assert words(ax.get_legend().get_texts())[-1] == "no label (n = 1)"
    assert ax.get_title("right") == "1 row with missing values not shown"


def test_a_crowd_is_thinned_but_every_row_stays_next_to_a_dot():
    points = np.random.default_rng(0).standard_t(4, (100_000, 2))
    labels = 1 + (points[:, 0] > 0)
    ax = pd.DataFrame(points).cluster.plot_scatter(labels, 0, 1, zoom=False)
    assert len(dots(ax)) < 10_000
    cell = np.ptp(points, axis=0) / (320, 240)
    assert KDTree(dots(ax) / cell).query(points / cell, p=np.inf)[0].max() <= 1
    np.testing.assert_allclose(centers(ax)[0], points[labels == 1].mean(axis=0))
    opacity, reach = ax.collections[0].get_facecolors()[:, 3], np.abs(dots(ax)).sum(axis=1)
    assert opacity[reach.argmin()] > 2 * opacity[reach.argmax()]


def test_two_features_are_not_rotated_and_logarithms_give_a_log_scale(make, college):
    frame = make(college[["Apps", "PhD"]])
    ax = pdcluster.plot_scatter(frame, pdcluster.kmeans(frame, 3, log="Apps", scale=True))
    assert set(map(tuple, dots(ax))) == set(zip(college.Apps, college.PhD, strict=True))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Apps (log scale)", "PhD")
    assert {"100", "1k", "10k"} <= set(words(ax.get_xticklabels()))
    steps = np.diff(ax.transData.transform([(99, 0), (999, 0), (9999, 0)])[:, 0])
    assert steps[0] == pytest.approx(steps[1])


def test_a_map_has_the_latitude_upward():
    frame = pd.DataFrame({"lat": [50.0, 51, -30, -31], "lon": [5.0, 6, 150, 151]})
    ax = frame.cluster.plot_scatter(frame.cluster.kmeans(2, metric="haversine"))
    np.testing.assert_array_equal(dots(ax), frame[["lon", "lat"]])


def test_categories_and_dates_serve_as_axes(make):
    days = pd.to_datetime(["1970-01-11", "1971-01-01", "1972-01-01"])
    ax = pdcluster.plot_scatter(make({"day": days, "pet": list("cdc")}), [1, 2, 2], "day", "pet")
    np.testing.assert_array_equal(dots(ax).round(), [[10, 0], [365, 1], [730, 0]])
    assert words(ax.get_yticklabels()) == ["c", "d"]
    assert "1971" in words(ax.get_xticklabels())


def test_the_columns_that_drive_each_component_are_named(arrests):
    ax = arrests.cluster.plot_scatter(arrests.cluster.kmeans(3, scale=True))
    # prcomp's rotation: 0.54, 0.58, 0.28, 0.54 and -0.42, -0.19, 0.87, 0.17
    assert words(parts(ax, "drivers of x")) == ["Assault, Rape, Murder, UrbanPop →"]
    assert words(parts(ax, "drivers of y")) == ["← Murder   |   UrbanPop →"]


def test_under_gower_levels_drive_components():
    frame = pd.DataFrame({"pet": list("ccccdddd"), "x": [0, 1, 2, 3] * 2, "y": [0, 1, 3, 2] * 2})
    ax = frame.cluster.plot_scatter(frame.cluster.cutree(2, metric="gower"))
    assert set(parts(ax, "drivers of x")[0].get_text().split()) >= {"pet=c", "pet=d"}


def test_a_weight_repeats_its_row_in_the_components():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(30, 4)), rng.integers(1, 9, 30)
    weighted = leading_components(points, weights.astype(float))
    repeated = leading_components(points.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.scores.repeat(weights, axis=0), repeated.scores)
    np.testing.assert_allclose(weighted.shares, repeated.shares)


def test_a_sample_gives_the_components_of_very_many_rows():
    points = 50 + np.random.default_rng(0).normal(size=(150_000, 3)) * (1, 4, 2)
    scores, _, shares = leading_components(points)
    np.testing.assert_allclose(shares, [16 / 21, 4 / 21], atol=0.005)
    np.testing.assert_allclose(scores, points[:, 1:] - 50, atol=0.15)


@pytest.mark.parametrize(
    "target", [lambda: None, lambda: Figure((7, 4)), lambda: plt.subplots(figsize=(7, 6))[1]]
)
def test_fifty_names_stand_clear_of_each_other_and_near_their_dots(arrests, target):
    ax = arrests.cluster.plot_scatter(arrests.cluster.kmeans(4, scale=True), ax=target())
    assert_legible(ax.figure)
    boxes = {text.get_text(): box for text, box in written(ax.figure).items()}
    pixels = ax.transData.transform(dots(ax))
    for state, dot in zip(arrests.index, pixels, strict=True):
        assert np.hypot(*(np.clip(dot, boxes[state].p0, boxes[state].p1) - dot)) < 70
        assert not boxes[state].count_contains(pixels)


def test_names_without_room_are_counted(arrests):
    ax = arrests.cluster.plot_scatter(np.ones(50), ax=plt.subplots(figsize=(2.5, 2))[1])
    shown = set(words(written(ax.figure))) & set(arrests.index)
    assert ax.get_title("right") == f"no room for {50 - len(shown)} labels"


def test_which_rows_are_named(make, arrests, college):
    def names(frame, **options):
        ax = pdcluster.plot_scatter(frame, np.ones(len(frame)), scale=True, **options)
        return words(parts(ax, "name"))

    few, many = make(arrests.reset_index()[:3]), make(college.reset_index())
    assert names(few) == names(few, names="state") == ["Alabama", "Alaska", "Arizona"]
    assert names(few, names=["a", None, "c"]) == ["a", "c"]
    assert names(few, names=False) == names(many) == names(few, columns=["Rape"], names=[]) == []
    assert names(many, names=["Yale University"]) == ["Yale University"]
    with pytest.raises(ValueError, match="777 names"):
        names(many, names=True)


def test_rows_on_one_spot_share_a_name_and_row_numbers_are_no_names():
    frame = pd.DataFrame({"x": [0, 0, 0, 5], "y": [1, 1, 1, 3]})
    assert not parts(frame.cluster.plot_scatter([1, 1, 1, 2]), "name")
    ax = frame.set_axis(list("abcd")).cluster.plot_scatter([1, 1, 1, 2])
    assert words(parts(ax, "name")) == ["a, b +1", "d"]


def test_repeated_answers_show_their_counts():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.binomial(5, 0.6, 2231), "b": rng.binomial(3, 0.4, 2231)})
    ax = frame.cluster.plot_scatter(rng.integers(1, 3, 2231), scale=False)
    assert_legible(ax.figure)
    expected = frame.value_counts()
    assert words(parts(ax, "count")) == list(map(str, expected))
    areas = dict(zip(map(tuple, dots(ax)), ax.collections[0].get_sizes(), strict=True))
    ratios = [areas[spot] / count for spot, count in expected.items() if count > 10]
    np.testing.assert_allclose(ratios, ratios[0])
    # The slices of the first disc, between them, cover each part of it once.
    first, second = ax.collections[0].get_paths()[:2]
    around = 0.3 * np.column_stack([np.cos(np.arange(100)), np.sin(np.arange(100))])
    assert (first.contains_points(around) != second.contains_points(around)).all()


def test_a_few_repeats_have_a_key():
    frame = pd.DataFrame({"x": [*range(100), 7, 7, 7], "y": 0.5})
    ax = frame.cluster.plot_scatter(np.ones(103), "x", "y")
    assert words(ax.get_legend().get_texts())[1:] == ["1 row", "4 rows on one spot"]
    assert ax.collections[0].get_sizes()[0] == pytest.approx(4 * ax.collections[0].get_sizes()[1])


def test_outliers_become_arrows_until_the_view_takes_them_in():
    points = np.vstack([np.random.default_rng(0).normal(size=(300, 2)), [[900, 0], [0, -70]]])
    frame, labels = pd.DataFrame(points), [1] * 300 + [2, 3]
    ax = frame.cluster.plot_scatter(labels, 0, 1)
    ax.figure.draw_without_rendering()
    assert ax.get_xlim()[1] < 5
    assert ax.get_title("right") == "▸ 2 rows beyond the axes"
    (arrows,) = parts(ax, "outliers")
    assert hexes(arrows.get_facecolors()) == FIRST_COLORS[1:3]
    np.testing.assert_allclose(np.diagonal(arrows.get_offsets()), [1, 0], atol=0.02)
    ax = pickle.loads(pickle.dumps(ax))
    ax.set(xlim=(-10, 1000), ylim=(-80, 10))
    ax.figure.draw_without_rendering()
    assert (ax.get_title("right"), len(parts(ax, "outliers")[0].get_offsets())) == ("", 0)
    assert frame.cluster.plot_scatter(labels, 0, 1, zoom=False).get_xlim()[1] > 900


def test_a_far_cluster_is_no_outlier():
    points = np.random.default_rng(0).normal(size=(1000, 2))
    points[:15] += 100
    ax = pd.DataFrame(points).cluster.plot_scatter(np.arange(1000) < 15, 0, 1)
    assert ax.get_xlim()[1] > 100


def test_badges_hide_no_small_cluster():
    rng = np.random.default_rng(0)
    labels = np.repeat([1, 2, 3, 4], [400, 5, 5, 1])
    spreads, middles = np.array([0, 3, 0.05, 0.05, 0]), np.array([0, 0, 0.3, 0.7, -0.4])
    points = rng.normal(size=(411, 2)) * spreads[labels, None] + middles[labels, None]
    ax = pd.DataFrame(points).cluster.plot_scatter(labels, 0, 1)
    assert_legible(ax.figure)
    small = ax.transData.transform(points[400:])
    for badge in parts(ax, "badge"):
        assert badge.get_visible()
        assert not badge.get_bbox_patch().get_window_extent().count_contains(small)


def test_hulls_are_the_outermost_rows_and_a_line_is_one_too():
    frame = pd.DataFrame({"x": [0, 2, 2, 0, 1, 5, 6, 7, 9], "y": [0, 0, 2, 2, 1, 5, 5, 5, 9]})
    ax = frame.cluster.plot_scatter([1] * 5 + [2] * 3 + [3], hulls=True, scale=False)
    assert [set(map(tuple, hull.get_xy())) for hull in ax.patches] == [
        {(0, 0), (2, 0), (2, 2), (0, 2)},
        {(5, 5), (7, 5)},
        {(9, 9)},
    ]


def test_equal_axes_and_no_legend(arrests):
    ax = arrests.cluster.plot_scatter(np.ones(50), equal=True, legend=False)
    assert (ax.get_aspect(), ax.get_legend()) == (1, None)


@pytest.mark.parametrize(
    ("axes", "error", "message"),
    [
        ({"y": "x"}, ValueError, "needs an x"),
        ({"x": "x", "y": "Gap"}, KeyError, "y= names column 'Gap'.*Did you mean 'gap'"),
        ({"x": "text"}, ValueError, "'text' has 40 levels"),
        ({"names": ["row 1", "row 99"]}, KeyError, "names= lists row 'row 99'.*Did you mean"),
        ({"names": "title"}, KeyError, "names= names column 'title'"),
        ({"hulls": "yes"}, TypeError, "hulls must be True or False"),
        ({"x": "x", "y": "gap"}, ValueError, "Every row has a missing value"),
    ],
)
def test_columns_that_cannot_be_drawn(axes, error, message):
    frame = pd.DataFrame(
        {"x": np.arange(40) / 3, "text": [f"row {at}" for at in range(40)], "gap": np.nan}
    )
    with pytest.raises(error, match=message):
        frame.cluster.plot_scatter([1, 2] * 20, **axes)
