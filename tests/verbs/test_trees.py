import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import pdcluster
from tests.frame_kinds import columns, values
from tests.reference import dataset, r_answers


@pytest.mark.parametrize(
    ("method", "heights"),
    [
        ("ward.D", [1, 3, 7.5]),
        ("ward.D2", [1, 2.887, 6.940]),
        ("ward", [1, 2.887, 6.940]),
        ("centroid", [1, 2.25, 5]),
        ("centroid.D2", [1, 2.5, 5.667]),
        ("weighted", [1, 2.5, 5.25]),
    ],
)
def test_conventions(make, method, heights):
    tree = pdcluster.hclust(make([0, 1, 3, 7]), method)
    assert tree.heights == pytest.approx(heights, abs=5e-4)
    assert tree.merges.tolist() == [[-1, -2], [-3, 1], [-4, 2]]


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        *(
            (name, {})
            for name in ("sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation")
        ),
        ("minkowski", {"p": 3}),
    ],
)
def test_equals_scipy(arrests, metric, options):
    frame = arrests + np.random.default_rng(0).normal(size=arrests.shape)
    distances = pdist(frame, metric, **options)
    expected = hierarchy.linkage(distances, "average")
    ours = frame.cluster.dist(metric, **options)
    np.testing.assert_allclose(np.asarray(ours), distances)
    for tree in (frame.cluster.hclust("average", metric, **options), ours.hclust("average")):
        np.testing.assert_allclose(tree.to_linkage(), expected)
        assert tree.order.equals(frame.index[hierarchy.leaves_list(expected)])
        np.testing.assert_allclose(tree.cophenetic().condensed, hierarchy.cophenet(expected))


def test_cophenetic_equals_r_with_inversions():
    ours = dataset("mtcars").cluster.hclust("centroid").cophenetic().condensed
    np.testing.assert_allclose(ours, np.array(r_answers("verbs")["cophenetic"], float))


def test_cuts(make):
    tree = pdcluster.hclust(make([0, 1, 5, 20]))
    assert values(tree.cutree(h=1)) == [1, 1, 2, 3]
    assert values(tree.cutree(h=0.99)) == values(tree.cutree(4)) == [1, 2, 3, 4]
    assert values(tree.cutree(h=np.inf)) == [1, 1, 1, 1]
    by_k, by_h = columns(tree.cutree(range(1, 3))), columns(tree.cutree(h=[5, 2.5]))
    assert list(by_k.values()) == [[1, 1, 1, 1], [1, 1, 1, 2]]
    assert list(by_h.values()) == [[1, 1, 1, 2], [1, 1, 2, 3]]
    assert [float(name) for name in [*by_k, *by_h]] == [1, 2, 5, 2.5]


def test_a_cut_through_tied_heights_still_gives_k_groups(make):
    assert len(set(values(pdcluster.cutree(make([0, 1, 2, 3]), 2, method="single")))) == 2


def test_inversions(make):
    tree = pdcluster.hclust(make([[0, 0], [2, 0], [1, 1.8], [10, 0]]), "centroid.D2")
    assert values(tree.cutree(3)) == [1, 1, 2, 3]
    assert values(tree.cutree(h=5)) == [1, 1, 1, 2]
    with pytest.raises(ValueError, match=r"inversion.* at 2 and a later one at only 1\.8.*k="):
        tree.cutree(h=1.9)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"k": 0}, "k must be at least 1"),
        ({"k": 9}, "at most the tree's 4 rows"),
        ({"k": 2.5}, "whole number"),
        ({"k": True}, "whole number"),
        ({"k": []}, "empty"),
        ({"h": np.nan}, "NaN"),
        ({"k": 2, "h": 1}, "both"),
        ({}, "neither"),
        ({"k": 2, "method": "compleet"}, "Did you mean 'complete'"),
        ({"k": 2, "metric": "hamming"}, "metric must be one of"),
        ({"k": 2, "p": 3}, "minkowski"),
        ({"k": 2, "metric": "minkowski", "p": 0}, "above 0"),
    ],
)
def test_bad_arguments(options, problem):
    with pytest.raises((ValueError, TypeError), match=problem):
        pd.DataFrame({"x": [0, 1, 2, 3]}).cluster.cutree(**options)


def test_one_row_is_no_tree(make):
    with pytest.raises(ValueError, match="at least 2 rows; got 1 row"):
        pdcluster.hclust(make([1.0]))


def test_constant_rows_under_correlation_are_counted_or_dropped(make):
    rows = {"name": list("abcd"), "x": [1, 1, 4, 2], "y": [1, 2, 4, 1], "z": [1, 3, 4, 7]}
    options = {"metric": "correlation", "row_names": "name"}
    with pytest.raises(ValueError, match=r"undefined for 2 of the rows.*rows 'a', 'c'.*'drop'"):
        pdcluster.hclust(make(rows), **options)
    assert values(pdcluster.cutree(make(rows), 2, missing="drop", **options)) == [None, 1, None, 2]


def test_rows_keep_their_names(make):
    frame = make({"name": ["it's", "b_c", "gap", "<b>(d)"], "x": [0, 1, None, 5]})
    tree = pdcluster.hclust(frame, row_names="name", missing="drop")
    tree = pickle.loads(pickle.dumps(tree))
    assert values(tree.order) == ["<b>(d)", "it's", "b_c"]
    assert tree.to_newick() == "('<b>(d)':5.0,('it''s':1.0,'b_c':1.0):4.0);"
    assert values(tree.cutree(2)) == [1, 1, None, 2]


def test_a_deep_tree_needs_no_recursion(make):
    tree = pdcluster.hclust(make([2.0] * 1500), "single")
    assert len(set(values(tree.cutree(7)))) == 7
    assert sorted(values(tree.order)) == list(range(1500))
    assert tree.to_newick().count("(") == 1499


def test_a_tree_says_what_it_is(college):
    text = repr(college.cluster.hclust("ward", scale=True))
    for fact in ("777 rows", "ward.D2", "SciPy's ward", "euclidean", "Private (text)", "mean 0"):
        assert fact in text


def test_results_cannot_be_spoiled_from_outside(arrests):
    distances = arrests.cluster.dist()
    tree, before = distances.hclust(), distances.condensed.copy()
    tree.heights[:] = 0
    assert tree.heights.min() > 0
    assert np.array_equal(distances.condensed, before)
    with pytest.raises(ValueError, match="read-only"):
        distances.condensed[0] = 1


def test_a_matrix_that_cannot_fit_is_refused_at_once():
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(500_000)})
    with pytest.raises(MemoryError, match=r"1\.0 TB \([\d,]+ bytes\).*complete"):
        frame.cluster.hclust("mcquitty")


def test_ready_made_distances(make, arrests):
    frame = make(arrests.reset_index())
    square = pdcluster.dist(frame, row_names="state").to_frame()
    assert isinstance(square, make.frame_type)
    tree, expected = pdcluster.Distances.from_square(square).hclust(), arrests.cluster.hclust()
    assert np.array_equal(tree.to_linkage(), expected.to_linkage())
    assert values(tree.order) == expected.order.tolist()
    for verb in (pdcluster.hclust, lambda square: pdcluster.cutree(square, 2, scale=True)):
        with pytest.raises(ValueError, match=r"Distances\.from_square"):
            verb(square)
    with pytest.raises(ValueError, match="from_square"):
        pdcluster.hclust(make(arrests.cluster.dist().to_frame().reset_index(drop=True)))
    assert len(pdcluster.hclust(square, columns=arrests.index).heights) == 49


def test_ready_made_distances_are_matched_by_label(arrests):
    distances = arrests.cluster.dist()
    shuffled = distances.to_frame().sample(frac=1, axis=1, random_state=0)
    assert np.array_equal(pdcluster.Distances.from_square(shuffled).condensed, distances.condensed)
    with pytest.raises(ValueError, match="same labels on both axes"):
        pdcluster.Distances.from_square(shuffled.rename(columns={"Ohio": "OH"}))


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ([[0, 1, 2], [1, 0, 3]], "must be square"),
        ([[0, 1], [2, 0]], "symmetric, but between 'x' and 'y'"),
        ([[1, 0.5], [0.5, 1]], "zero diagonal"),
        ([[0, -1], [-1, 0]], "negative"),
        ([[0, None, 2], [1, 0, 3], [2, 3, 0]], "missing"),
    ],
)
def test_bad_ready_made_distances(make, rows, problem):
    with pytest.raises(ValueError, match=problem):
        pdcluster.Distances.from_square(make(rows))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"a": [0, 5, 10], "b": [1, 1, 3]}, [0.25, 1, 0.75]),
        ({"a": list("uuv"), "b": list("pqq")}, [0.5, 1, 0.5]),
        ({"a": [0, None, 10], "b": ["p", "q", None], "c": [0, 1, 4]}, [0.625, 1, 0.75]),
        # As in daisy, an unused level keeps its place, and two False are no evidence.
        ({"a": pd.Categorical(["s", "m", "xl"], ["s", "m", "l", "xl"], True)}, [1 / 3, 1, 2 / 3]),
        ({"a": [False, False, True], "b": [0, 1, 2]}, [0.5, 1, 0.75]),
        ({"a": pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-05"])}, [0.25, 1, 0.75]),
    ],
)
def test_gower(make, data, expected):
    frame = make(data)
    if make.name == "polars" and isinstance(data["a"], pd.Categorical):
        frame = frame.cast(pl.String).cast(pl.Enum(list(data["a"].categories)))
    assert pdcluster.dist(frame, "gower").condensed == pytest.approx(expected)


def test_gower_warns_of_a_column_of_names(arrests):
    with pytest.warns(UserWarning, match=r"'state' \(identifier\)"):
        arrests.reset_index().cluster.hclust(metric="gower")
