import numpy as np
import pandas as pd
import pytest

import pdcluster
from tests.frame_kinds import columns


@pytest.mark.parametrize("stat", ["mean", "median", "min", "max", "std", "sum"])
@pytest.mark.parametrize("clusters", [3, 1500])
def test_profile_equals_groupby(make, stat, clusters):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["x", "y"]).mask(
        rng.random((4000, 2)) < 0.1
    )
    labels = 10 * rng.integers(clusters, size=4000)
    ours = pd.DataFrame(columns(pdcluster.profile(make(data), labels, stat))).set_index("cluster")
    groups = data.groupby(labels)
    expected = pd.concat([groups.size().rename("size"), groups.agg(stat)], axis=1)
    pd.testing.assert_frame_equal(ours, expected.rename_axis("cluster"))


def test_profile_of_every_kind_of_column(make):
    days = pd.date_range("2020", periods=6)
    frame = make(
        {
            "cluster": [2, 2, 2, 1, 1, None],
            "pet": ["dog", "cat", "dog", None, None, "cat"],
            "size": [1, 2, 6, 4, None, 99],
            "flag": [True, True, False, False, False, True],
            "day": days,
        }
    )
    assert columns(pdcluster.profile(frame)) == {
        "cluster": [1, 2],
        "size": [2, 3],
        "pet": [None, "dog"],
        "pet_share": [None, 2 / 3],
        "pet=dog": [None, 2 / 3],
        "size_": [4, 3],
        "flag": [0, 2 / 3],
        "day": [days[3], days[1]],
    }
    assert columns(pdcluster.profile(frame, missing="drop"))["size"] == [1, 3]
    with pytest.raises(ValueError, match="missing values in column 'size', at row 4"):
        pdcluster.profile(frame, missing="raise")


def test_profile_of_a_fit_has_its_features_and_the_text(college):
    fit = college.cluster.scale().cluster.kmeans(3, columns=["Apps", "PhD"])
    table = college.cluster.profile(fit)
    assert table.columns.tolist() == [
        "size",
        "Private",
        "Private_share",
        "Private=Yes",
        "Apps",
        "PhD",
    ]
    assert table["Apps"].tolist() == pytest.approx(college["Apps"].groupby(fit).mean().tolist())


def test_exemplars(make, arrests):
    frame = make(arrests.reset_index())
    fit = pdcluster.kmeans(frame, 4, scale=True)
    labels, scaled = np.array(fit.to_numpy()), (arrests - arrests.mean()) / arrests.std()
    distance = ((scaled - scaled.groupby(labels).transform("mean")) ** 2).sum(axis=1) ** 0.5
    ranked = arrests.assign(cluster=labels, distance=distance).sort_values(["cluster", "distance"])
    expected = columns(ranked.groupby("cluster").head(2).reset_index())
    expected["distance"] = pytest.approx(expected["distance"])
    assert columns(pdcluster.exemplars(frame, fit, n=2)) == expected


def test_exemplars_overwrite_no_data(make):
    table = pdcluster.exemplars(make({"distance": [0, 1, 5, 50]}), list("aaab"), n=2)
    assert columns(table) == {
        "distance": [1, 0, 50],
        "cluster": list("aab"),
        "distance_": [1, 2, 0],
    }


def test_profile_overwrites_no_column(make):
    table = pdcluster.profile(make({"size": [3], "size_": [4]}), [1])
    assert columns(table) == {"cluster": [1], "size": [1], "size__": [3], "size_": [4]}


def test_profile_of_a_fit_shows_the_codes_that_it_passed_over(make):
    frame = make({"x": [0, 1, 9], "postcode": ["01234", "01234", "98765"]})
    table = pdcluster.profile(frame, pdcluster.kmeans(frame, 2, columns="x"))
    assert columns(table)["postcode"] == ["01234", "98765"]


def test_the_cluster_column_under_several_levels():
    frame = pd.DataFrame({("a", "b", "c"): [0, 1, 9], ("cluster", "", ""): [1, 1, 2]})
    assert frame.cluster.profile().to_numpy().tolist() == [[2, 0.5], [1, 9]]


@pytest.mark.parametrize("weights", [None, "w"])
def test_sums_and_shares_of_the_total(make, weights):
    data = pd.DataFrame({"spend": [1, 3, None, 16], "debt": [1, -1, 0, 0], "w": [2, 1, 1, 0.5]})
    frame, options = make(data), {"weights": weights, "columns": ["spend", "debt"]}
    sums, shares = (
        columns(pdcluster.profile(frame, list("aabb"), stat, **options))
        for stat in ("sum", "share")
    )
    assert sums["spend"] == ([4, 16] if weights is None else [5, 8])
    assert shares["spend"] == ([0.2, 0.8] if weights is None else [5 / 13, 8 / 13])
    assert shares["debt"] == ([None, None] if weights is None else [1, 0])


def test_noise_is_part_of_the_total(make):
    frame = make([1, 1, 2, 11, 11, 12, 62])
    fit = pdcluster.cutree(frame, 2, min_size=2)
    assert columns(pdcluster.profile(frame, fit, "share"))["x"] == [0.04, 0.34]


def test_a_commonest_value_shows_how_common_it_is(make):
    ill = [*["yes"] * 49, *["no"] * 51, "yes", *["no"] * 99]
    frame = make({"ill": ill, "ill_share": np.zeros(200), "w": [3.0] * 49 + [1.0] * 151})
    labels = np.repeat([1, 2], 100)
    table = columns(pdcluster.profile(frame, labels))
    assert list(table) == ["cluster", "size", "ill", "ill_share_", "ill=yes", "ill_share", "w"]
    assert (table["ill"], table["ill_share_"]) == (["no", "no"], [0.51, 0.99])
    table = columns(pdcluster.profile(frame, labels, weights="w"))
    assert (table["ill"], table["ill_share_"]) == (["yes", "no"], [147 / 198, 0.99])
    assert table["ill=yes"] == [147 / 198, 0.01]


@pytest.mark.parametrize("kind", ["str", pd.CategoricalDtype(["yes", "unsure", "no"])])
def test_two_values_get_the_rate_of_one(make, kind):
    answers = np.where(np.arange(300) % 100 < np.repeat([49, 1, 3], 100), "yes", "no")
    frame = make({"cough": pd.Series(answers, dtype=kind)})
    table = columns(pdcluster.profile(frame, np.repeat([1, 2, 3], 100)))
    assert (table["cough"], table["cough=yes"]) == (["no"] * 3, [0.49, 0.01, 0.03])


@pytest.mark.parametrize("rows", [30, 6000])
def test_mostly_unique_text_is_profiled_only_on_request(make, rows):
    numbers = np.arange(rows)
    frame = make({"name": numbers.astype(str), "town": (numbers // 3).astype(str)})
    assert list(columns(pdcluster.profile(frame, numbers % 2)))[2:] == ["town", "town_share"]
    table = pdcluster.profile(frame, numbers % 2, columns="name")
    assert columns(table)["name_share"] == [2 / rows] * 2
