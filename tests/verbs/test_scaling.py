import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster
from tests.frame_kinds import columns
from tests.reference import dataset, r_answers


def flat(table):
    return np.ravel(list(columns(table).values()))


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({}, "scaled_iris"),
        ({"center": False}, "uncentred_iris"),
        ({"scale": "robust"}, "robust_iris"),
    ],
)
def test_equals_r(make, options, answer):
    scaled = pdcluster.scale(make(dataset("iris")), **options)
    assert isinstance(scaled, make.frame_type)
    np.testing.assert_allclose(
        flat(scaled), np.array(r_answers("verbs")[answer], float), atol=1e-14
    )


def test_ties_survive_scaling_as_in_r():
    tree = dataset("iris").cluster.hclust("average", scale=True)
    assert tree.merges.tolist() == r_answers("verbs")["scaled_iris_merges"]


def test_other_columns_and_missing_values_stay(make):
    frame = make(
        {"x": [1, None, 3, 5], "name": list("abcd"), "y": [2, 4, 4, 10], "cluster": [1] * 4}
    )
    assert columns(pdcluster.scale(frame, scale="range")) == {
        "x": [0, None, 0.5, 1],
        "name": list("abcd"),
        "y": [0, 0.25, 0.25, 1],
        "cluster": [1] * 4,
    }
    assert list(columns(pdcluster.scale(frame, scale=False, columns=["y", "x"])).values()) == [
        [-2, None, 0, 2],
        list("abcd"),
        [-3, -1, -1, 5],
        [1] * 4,
    ]


@pytest.mark.parametrize("scale", [True, "robust", "range"])
@pytest.mark.parametrize("rows", [1, 3, 3001])
def test_a_constant_column_becomes_zero(make, scale, rows):
    assert not flat(pdcluster.scale(make([0.1] * rows), scale=scale)).any()


def test_robust_scaling_of_a_mostly_constant_column_is_free_of_units():
    frame = pd.DataFrame({"m": [0, 0, 0, 0, 0, 3.0], "mm": [0, 0, 0, 0, 0, 3000.0]})
    scaled = frame.cluster.scale(scale="robust")
    np.testing.assert_allclose(scaled["m"], scaled["mm"])


def test_polars_keeps_nan_and_null_apart():
    scaled = pl.DataFrame({"x": [1.0, None, np.nan, 3.0]}).cluster.scale(scale="range")["x"]
    assert scaled.is_nan().to_list() == [False, None, True, False]


def test_pandas_keeps_its_labels_and_shares_no_memory():
    frame = pd.DataFrame({"x": [1.0, 3.0], "flag": ["yes", "no"]}, ["a", "a"])
    frame = frame.rename_axis(index="row", columns="measure")
    scaled = frame.cluster.scale()
    assert [axis.name for axis in scaled.axes] == ["row", "measure"]
    scaled.iloc[0, 1] = "no"
    scaled.index.name = "other"
    assert frame.iloc[0, 1] == "yes"
    assert frame.index.name == "row"


@pytest.mark.parametrize("scale", [True, "robust", "range"])
def test_the_argument_gives_the_same_bits_as_the_verb(college, scale):
    by_verb = college.cluster.scale(scale=scale).cluster.dist().condensed
    assert np.array_equal(college.cluster.dist(scale=scale).condensed, by_verb)


@pytest.mark.parametrize("options", [{"scale": "minmax"}, {"scale": 2}, {"center": "yes"}])
def test_bad_arguments_are_named(arrests, options):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(options))} must be"):
        arrests.cluster.scale(**options)


@pytest.mark.parametrize("scale", [True, "robust", "range"])
def test_rounding_noise_is_not_blown_up(make, scale):
    scaled = pdcluster.scale(make([0.3, 0.1 + 0.2, 0.3, 0.3]), scale=scale)
    assert flat(scaled) == pytest.approx([0] * 4, abs=1e-15)


def test_wide_results_keep_names_and_gaps(make):
    points = np.random.default_rng(0).normal(size=(6, 1100))
    points[:3, 2] = np.nan
    frame = pd.DataFrame(points, columns=["*", "^0$", "column_0", *map(str, range(1097))])
    labels = np.repeat([1, 2], 3)
    for whole in (frame, frame.drop(columns="column_0")):
        scaled = pd.DataFrame(columns(pdcluster.scale(make(whole))), dtype=float)
        pd.testing.assert_frame_equal(scaled, (whole - whole.mean()) / whole.std())
    means = columns(pdcluster.profile(make(frame), labels))
    assert list(means) == ["cluster", "size", *frame.columns]
    assert means["column_0"] == [None, pytest.approx(points[3:, 2].mean())]
    assert means["*"] == pytest.approx([points[:3, 0].mean(), points[3:, 0].mean()])
