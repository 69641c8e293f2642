"""Numbering, naming and matching clusters keeps their model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdcluster
from tests.frame_kinds import columns, values

every_method = pytest.mark.parametrize("method", [pdcluster.kmeans, pdcluster.cutree])
ROWS = {"x": [50, 51, 0, 90, 91, 92], "y": [5, 5, 9, 1, 1, 1]}


@every_method
@pytest.mark.parametrize(
    ("numbering", "expected"),
    [
        ("appearance", [1, 1, 2, 3, 3, 3]),
        ("size", [2, 2, 3, 1, 1, 1]),
        ("center", [2, 2, 1, 3, 3, 3]),
    ],
)
def test_numbering(make, method, numbering, expected):
    fit = method(make(ROWS), 3, numbering=numbering, scale=False)
    assert values(fit) == values(fit.predict(make(ROWS))) == expected
    assert values(fit.sizes) == np.bincount(expected)[1:].tolist()
    assert columns(fit.centers)["x"] == pd.Series(ROWS["x"]).groupby(expected).mean().tolist()


@every_method
def test_ties_in_size_and_centre_fall_by_the_next_feature(method):
    frame = pd.DataFrame({"x": [0.1, 0.2, 0.3, 0.3, 0.1, 0.2], "y": [9, 9, 9, 0, 0, 0]})
    for numbering in ("size", "center"):
        assert method(frame, 2, numbering=numbering, scale=False).tolist() == [2, 2, 2, 1, 1, 1]


@given(st.integers(0, 999), st.integers(2, 6), st.booleans())
def test_the_order_of_the_rows_changes_no_default_partition(seed, k, scale):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(1, 6, (120, 3)) if seed % 2 else rng.random((120, 3)))
    fit = frame.cluster.kmeans(k, scale=scale, numbering="center")
    shuffled = frame.sample(frac=1, random_state=seed)
    assert shuffled.cluster.kmeans(k, scale=scale, numbering="center").sort_index().equals(fit)


@every_method
def test_names_survive(make, method, tmp_path):
    frame, names = make(ROWS), ["low", "middle", "high"]
    fit = method(frame, 3, scale=False).relabel(names, by="x")
    expected = ["middle", "middle", "low", "high", "high", "high"]
    fit.save(tmp_path / "model.json", with_rows=True)
    loaded = pdcluster.load(tmp_path / "model.json")
    assert isinstance(fit, make.series_type)
    assert values(fit) == values(loaded.predict(frame)) == expected
    assert columns(loaded.centers) == {"cluster": names, "x": [0, 50.5, 91], "y": [9, 5, 1]}
    assert columns(pdcluster.profile(frame, fit))["cluster"] == names
    assert columns(pdcluster.silhouette(frame, fit))["cluster"] == expected
    assert columns(pdcluster.exemplars(frame, fit, 1))["cluster"] == names
    assert "middle" in fit.summary()


def test_names_are_ordered_categories():
    fit = pd.DataFrame(ROWS).cluster.kmeans(3, scale=False).relabel(["b", "c", "a"])
    assert (fit < "a").tolist() == [True] * 3 + [False] * 3
    assert fit.withinss.to_dict() == {"b": 0.5, "c": 0, "a": 2}
    frame = pl.DataFrame(ROWS)
    fit = frame.cluster.kmeans(3, scale=False).relabel(["b", "c", "a"])
    assert fit.dtype == pl.Enum(["b", "c", "a"])
    assert frame.with_columns(fit).join(fit.centers, on="cluster").height == 6
    assert fit.predict(frame.lazy()).collect()["cluster"].equals(fit, check_dtypes=True)


def test_other_ways_to_relabel():
    fit = pd.DataFrame(ROWS).cluster.kmeans(3, scale=False)
    assert fit.relabel(by="y").tolist() == [2, 2, 3, 1, 1, 1]
    assert fit.relabel({2: "odd"}).tolist() == ["1", "1", "odd", "3", "3", "3"]
    assert fit.relabel(list("abc")).relabel({"a": "z"}).sizes.to_dict() == {"z": 2, "b": 1, "c": 3}
    assert fit.relabel([2, 0, 1]).sizes.to_dict() == {0: 1, 1: 3, 2: 2}
    assert fit.tolist() == [1, 1, 2, 3, 3, 3]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({}, "needs names, or by="),
        ({"names": ["a", "b"]}, "2 names, but there are 3 clusters"),
        ({"names": ["a", "b", "a"]}, "'a' stands for several"),
        ({"names": {0: "a"}}, "names has 0, but the labels are 1, 2, 3"),
        ({"names": "abc"}, "must be a list"),
        ({"names": ["a", None, "b"]}, "text or a whole number; got None"),
        ({"by": "X"}, "Did you mean 'x'"),
    ],
)
def test_bad_names(options, problem):
    with pytest.raises((ValueError, TypeError, KeyError), match=problem):
        pd.DataFrame(ROWS).cluster.kmeans(3, scale=False).relabel(**options)


def test_renumbering_moves_no_tied_row():
    frame = pd.DataFrame({"x": [9, 10, 0, 1]})
    fit, middle = frame.cluster.kmeans(2), pd.DataFrame({"x": [5]})
    assert (fit.predict(middle)[0], fit.relabel(by="x").predict(middle)[0]) == (1, 2)


@every_method
def test_match_keeps_the_model(make, arrests, method):
    frame = make(arrests)
    reference = pdcluster.kmeans(frame, 3, scale=True).relabel(list("abc"), by="Murder")
    fit = method(frame, 4, scale=True)
    matched = pdcluster.match(fit, reference)
    assert type(matched) is type(fit)
    assert values(matched) == values(matched.predict(frame))
    assert values(matched) == list(pdcluster.match(values(fit), values(reference)))
    assert columns(matched.centers)["cluster"] == ["a", "b", "c", "4"]


def test_comparing_uses_the_rows_that_both_have(arrests):
    labels = arrests.cluster.cutree(3)
    earlier, later = labels[:40], (4 - labels)[10:]
    assert pdcluster.agreement(earlier, later) == 1
    assert pdcluster.match(later, earlier).equals(labels[10:])
