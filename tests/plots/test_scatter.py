import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

import pdcluster
from tests.frame_kinds import values
from tests.plots.drawn import FIRST_COLORS, hexes, words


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
    assert words(ax.texts) == ["1", "2", "3"]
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
    assert not dots(pd.DataFrame({"x": x, "y": 3 * x}).cluster.plot_scatter(x > 1))[:, 1].any()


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
    assert hexes(ax.collections[0].get_facecolors()) == [blue, blue, "#b0b0b0", orange]
    assert words(ax.get_legend().get_texts())[-1] == "no label"
    assert ax.get_title("right") == "1 row with missing values not shown"


def test_a_crowd_is_thinned_but_every_row_stays_next_to_a_dot():
    points = np.random.default_rng(0).standard_t(4, (100_000, 2))
    labels = 1 + (points[:, 0] > 0)
    ax = pd.DataFrame(points).cluster.plot_scatter(labels, 0, 1)
    assert len(dots(ax)) < 10_000
    cell = np.ptp(points, axis=0) / (320, 240)
    assert KDTree(dots(ax) / cell).query(points / cell, p=np.inf)[0].max() <= 1
    np.testing.assert_allclose(centers(ax)[0], points[labels == 1].mean(axis=0))
    opacity, reach = ax.collections[0].get_facecolors()[:, 3], np.abs(dots(ax)).sum(axis=1)
    assert opacity[reach.argmin()] > 2 * opacity[reach.argmax()]


def test_equal_axes_and_no_legend(arrests):
    ax = arrests.cluster.plot_scatter(np.ones(50), equal=True, legend=False)
    assert (ax.get_aspect(), ax.get_legend()) == (1, None)


@pytest.mark.parametrize(
    ("axes", "error", "message"),
    [
        ({"y": "x"}, ValueError, "needs an x"),
        ({"x": "x", "y": "Gap"}, KeyError, "y= names column 'Gap'.*Did you mean 'gap'"),
        ({"x": "text"}, TypeError, "'text'.*it is text"),
        ({"x": "x", "y": "gap"}, ValueError, "Every row has a missing value"),
    ],
)
def test_columns_that_cannot_be_drawn(axes, error, message):
    frame = pd.DataFrame({"x": [1, 2], "text": ["a", "b"], "gap": np.nan})
    with pytest.raises(error, match=message):
        frame.cluster.plot_scatter([1, 2], **axes)
