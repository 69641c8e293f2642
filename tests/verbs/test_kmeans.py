import numpy as np
import pandas as pd
import pytest

import pdcluster
from tests.frame_kinds import columns, values

ALGORITHMS = ("auto", "lloyd", "Hartigan-Wong", "MacQueen")
every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


@pytest.mark.parametrize("init", ["k-means++", "random", "partition"])
def test_clusters_are_numbered_by_first_appearance(make, init):
    for seed in (*range(5), None):
        fit = pdcluster.kmeans(make([0, 1, 2, 9, 10]), 2, init=init, seed=seed)
        assert values(fit) == [1, 1, 1, 2, 2]
        assert columns(fit.centers) == {"cluster": [1, 2], "x": [1, 9.5]}
        assert (values(fit.sizes), values(fit.withinss)) == ([3, 2], [2, 0.5])


def test_the_default_escapes_a_local_optimum():
    corners = pd.DataFrame([[0, 0], [5, 0], [0, 4], [5, 4]])
    assert {corners.cluster.kmeans(2, seed=seed).tot_withinss for seed in range(50)} == {16}


@every_algorithm
def test_given_centres(make, algorithm):
    frame = make([0, 1, 2, 3, 4, 10, 1e4])
    fit = pdcluster.kmeans(frame, 3, init=[0, 1, 1e4], algorithm=algorithm)
    assert fit.tot_withinss == pytest.approx(10)
    assert columns(fit.centers)["x"] == pytest.approx([2, 10, 1e4])
    fit = pdcluster.kmeans(make([0, 1, 9, 10]), 3, init=[[0], [5], [100]], algorithm=algorithm)
    assert min(values(fit.sizes)) == 1


def test_a_refit_keeps_the_numbers(make, arrests):
    old = pdcluster.kmeans(make(arrests), 4, scale=True)
    reversed_frame = make(arrests.iloc[::-1, ::-1])
    assert values(pdcluster.kmeans(reversed_frame, 4, init=old.centers, scale=True))[
        ::-1
    ] == values(old)


def test_a_cut_can_start_it(make):
    frame = make([10, 9, 6, 1, 0])
    assert values(pdcluster.kmeans(frame, 2, init=make([7, 7, 3, 3, 3])["x"])) == [2, 2, 2, 1, 1]


@every_algorithm
def test_the_limits_of_k(make, algorithm):
    frame = make([1, 1, 5, 5])
    with pytest.raises(ValueError, match="2 distinct rows"):
        pdcluster.kmeans(frame, 3, algorithm=algorithm)
    assert pdcluster.kmeans(frame, 1, algorithm=algorithm).r2 == 0
    assert values(pdcluster.kmeans(make([3, 1, 2]), 3, algorithm=algorithm)) == [1, 2, 3]
    assert values(pdcluster.kmeans(make([3]), 1, algorithm=algorithm)) == [1]


def test_centres_are_in_the_frames_units(college):
    fit = college.cluster.kmeans(4, scale=True)
    means = college.drop(columns="Private").groupby(fit).mean()
    pd.testing.assert_frame_equal(fit.centers, means)
    assert fit.equals(college.cluster.scale().cluster.kmeans(4))


def test_weights_act_as_repeated_rows(make, arrests):
    counts = np.arange(50) % 3
    options = {"init": arrests.head(3), "algorithm": "lloyd"}
    repeated = arrests.iloc[np.repeat(np.arange(50), counts)].cluster.kmeans(3, **options)
    by_name = pdcluster.kmeans(make(arrests.assign(w=counts)), 3, weights="w", **options)
    by_array = pdcluster.kmeans(make(arrests), 3, weights=counts, **options)
    for fit in (by_name, by_array):
        assert (fit.tot_withinss, fit.totss) == pytest.approx(
            (repeated.tot_withinss, repeated.totss)
        )
        assert values(fit) == repeated.predict(arrests).tolist()
        assert sum(values(fit.sizes)) == 50


def test_a_weightless_first_row_is_in_cluster_one():
    fit = pd.DataFrame({"x": [9, 0, 1, 10]}).cluster.kmeans(2, weights=[0, 1, 1, 1])
    assert (fit.tolist(), fit.centers["x"].tolist()) == ([1, 2, 2, 1], [10, 0.5])


def test_weights_are_aligned_on_the_index(arrests):
    weights = arrests["UrbanPop"]
    shuffled = arrests.cluster.kmeans(3, weights=weights.sort_values())
    assert shuffled.tot_withinss == arrests.cluster.kmeans(3, weights=weights).tot_withinss


def test_not_converging_is_a_warning(college):
    with pytest.warns(UserWarning, match="did not converge in 1 iteration"):
        assert not college.cluster.kmeans(9, algorithm="lloyd", iter_max=1).converged


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"k": None}, "k must be a whole number"),
        ({"k": 10**12}, "4 distinct rows"),
        ({"nstart": 0}, "nstart must be at least 1"),
        ({"init": "kmeans++"}, r"Did you mean 'k-means\+\+'"),
        ({"init": [[0], [1], [2]]}, r"k=2 centres of 1 column each; its shape is \(3, 1\)"),
        ({"init": [[0], [1, 2]]}, "rows of equal length"),
        ({"exclude": [["x"]]}, "by their names; got list"),
        ({"init": [0, np.nan]}, "Centre 2 of init"),
        ({"init": pd.DataFrame({"y": [0, 1]})}, "column 'x'"),
        ({"init": pd.Series([1, 2, 3, 3])}, "3 distinct labels, but k=2"),
        ({"init": pd.Series([1, 2, None, 2])}, "no label for row 2"),
        ({"algorithm": "elkan"}, "algorithm must be one of"),
        ({"tol": -1}, "tol must be at least 0"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"missing": "mean"}, "missing must be one of"),
        ({"weights": [1, 1, -1, 1]}, "not negative; got -1.0 at row 2"),
        ({"weights": [0, 0, 0, 0]}, "weights are all zero"),
        ({"weights": [0, 0, 0, 1e-30]}, "largest of the weights"),
        ({"weights": [1, 2]}, "weights has 2 values"),
        ({"weights": list("abcd")}, "weights must be numbers"),
        ({"weights": "w"}, "weights= names column 'w'"),
    ],
)
def test_bad_arguments(options, problem):
    with pytest.raises((ValueError, TypeError, KeyError), match=problem):
        pd.DataFrame({"x": [0, 1, 9, 10]}).cluster.kmeans(**{"k": 2, **options})


def test_a_column_of_weights_is_a_feature_only_if_named(make, arrests):
    frame = make(arrests)
    for weights in ("UrbanPop", frame["UrbanPop"]):
        assert "UrbanPop" not in pdcluster.kmeans(frame, 3, weights=weights).model.columns
        named = pdcluster.kmeans(frame, 3, weights=weights, columns=["Rape", "UrbanPop"])
        assert named.model.columns == ["Rape", "UrbanPop"]
    other = make(arrests + 1)["UrbanPop"]
    assert "UrbanPop" in pdcluster.kmeans(frame, 3, weights=other).model.columns


def test_a_named_fit_as_the_start_passes_on_its_names(make):
    frame = make([0, 1, 2, 9, 10])
    named = pdcluster.kmeans(frame, 2).relabel({1: "low", 2: "high"})
    refined = pdcluster.kmeans(frame, 2, init=named)
    assert values(refined) == ["low", "low", "low", "high", "high"]
    assert values(refined.predict(make([8, 3]))) == ["high", "low"]
    assert values(pdcluster.kmeans(frame, 2, init=named, numbering="size")) == [1, 1, 1, 2, 2]
