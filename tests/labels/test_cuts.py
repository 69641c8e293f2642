"""A cut is a model like any other."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import pdcluster
from tests.frame_kinds import columns, values


def test_a_cut_has_what_kmeans_has(make, arrests):
    cut = pdcluster.cutree(make(arrests), 4, method="ward", scale=True)
    assert isinstance(cut, pdcluster.Labels)
    assert isinstance(cut, make.series_type)
    assert values(cut.sizes) == [7, 12, 19, 12]
    means = arrests.groupby(np.array(values(cut))).mean()
    np.testing.assert_allclose(pd.DataFrame(columns(cut.centers))[means.columns], means)
    assert cut.summary().startswith("Cut of a tree with 4 clusters of sizes 7, 12, 19, 12")


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine", "canberra"])
def test_new_rows_join_their_nearest_fitted_row(make, college, metric):
    numbers = college.select_dtypes("number")
    old, new = numbers[::2], numbers[1::2]
    cut = pdcluster.cutree(make(old), 5, metric=metric, scale=True)
    distances = cdist(*((rows - old.mean()) / old.std() for rows in (new, old)), metric)
    assert values(cut.predict(make(new))) == np.array(values(cut))[distances.argmin(1)].tolist()
    assert values(cut.predict(make(old))) == values(cut)


def test_gower_keeps_its_ranges_and_levels(make):
    old = make({"x": [0.0, 1, 9, 10], "pet": ["cat", "cat", "dog", "dog"]})
    cut = pdcluster.cutree(old, 2, metric="gower")
    # On their own these rows would have another range, and their own codes for the pets.
    new = make({"x": [6.0, 6.1, 2, None, None], "pet": ["dog", "cat", "ant", "dog", "ant"]})
    assert values(cut.predict(new))[:4] == [2, 1, 1, 2]
    assert columns(cut.centers) == {"cluster": [1, 2], "x": [0.5, 9.5], "pet": ["cat", "dog"]}


@pytest.mark.parametrize("options", [{"metric": "gower"}, {"missing": "pairwise"}])
def test_fitted_rows_with_gaps_get_their_own_labels(options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(80, 4))).mask(rng.random((80, 4)) < 0.3)
    frame = frame.assign(always=rng.integers(2, size=80)).drop_duplicates()
    cut = frame.cluster.cutree(12, **options)
    assert cut.predict(frame).tolist() == cut.tolist()


def test_details_measure_to_the_centre(make):
    cut = pdcluster.cutree(make([0, 2, 20, 28]), 2)
    assert columns(cut.predict(make([2, 5, 20]), details=True)) == {
        "cluster": [1, 1, 2],
        "distance": [1, 4, 4],
        "unusual": [False, True, False],
    }


@pytest.fixture
def secret():
    """Rows whose values would be found in any file that held them."""
    return pd.DataFrame(np.random.default_rng(0).random((300, 3)), columns=list("xyz"))


def rows_in(data, frame):
    return sum(
        row.tobytes() in data or repr(row[0].item()).encode() in data for row in frame.to_numpy()
    )


def test_pickles_hold_no_rows(make, secret):
    distances = pdcluster.dist(make(secret))
    tree = pdcluster.hclust(make(secret))
    cut = tree.cutree(3)
    for result in (tree, cut, cut.model, cut.relabel(list("abc")), distances, distances.hclust()):
        assert rows_in(pickle.dumps(result), secret) <= 2  # a column's extremes
    again = pickle.loads(pickle.dumps(cut))
    assert columns(again.centers) == columns(cut.centers)
    assert columns(pdcluster.silhouette(make(secret), again)) == columns(
        pdcluster.silhouette(make(secret), cut)
    )
    for model in (again, pickle.loads(pickle.dumps(tree)).cutree(3)):
        with pytest.raises(ValueError, match=r"needs the fitted rows.*with_rows=True"):
            model.predict(secret)
    assert values(copy.deepcopy(cut).predict(secret)) == values(cut)


def test_a_pickled_tree_still_knows_its_rows(arrests):
    frame = arrests.reset_index(drop=True)
    cut = pickle.loads(pickle.dumps(frame.cluster.hclust(scale=True))).cutree(3)
    assert frame.cluster.silhouette(cut).equals(frame.cluster.silhouette(cut.copy(), scale=True))
    with pytest.raises(ValueError, match="another order"):
        frame[::-1].reset_index(drop=True).cluster.profile(cut)


def test_saving_rows_must_be_asked_for(secret, tmp_path):
    cut, path = secret.cluster.cutree(3), tmp_path / "cut.json"
    with pytest.raises(ValueError, match=r"all 300 rows.*with_rows=True"):
        cut.model.save(path)
    assert not list(tmp_path.iterdir())
    cut.model.save(path, with_rows=True)
    loaded = pickle.loads(pickle.dumps(pdcluster.load(path)))
    assert loaded.predict(secret).tolist() == cut.tolist()


def test_a_preclustered_cut_saves_without_rows(secret, tmp_path):
    cut = secret.cluster.cutree(3, precluster=10)
    cut.save(tmp_path / "cut.json")
    assert rows_in((tmp_path / "cut.json").read_bytes(), secret) <= 2
    assert pdcluster.load(tmp_path / "cut.json").predict(secret).tolist() == cut.tolist()
    np.testing.assert_allclose(cut.centers, secret.groupby(cut).mean())


def naive_cut(tree, k, min_size):
    for count in range(1, len(tree.heights) + 2):
        labels = tree.cutree(count)
        is_large = labels.map(labels.value_counts()) >= min_size
        if labels[is_large].nunique() == k:
            return [
                None if code < 0 else code + 1 for code in labels.where(is_large).factorize()[0]
            ]
    return None


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 9), st.sampled_from([None, 15]))
def test_a_least_size_equals_the_naive_cut(seed, k, min_size, precluster):
    frame = pd.DataFrame(np.random.default_rng(seed).standard_t(2, (30, 2)))
    tree = frame.cluster.hclust("average", precluster=precluster, scale=False)
    expected = naive_cut(tree, k, min_size)
    if expected is None:
        with pytest.raises(ValueError, match=r"No cut has k=.*the most is"):
            tree.cutree(k, min_size=min_size)
    else:
        cut = tree.cutree(k, min_size=min_size)
        assert values(cut) == values(cut.predict(frame)) == expected


def test_outliers_use_up_no_cluster(make, tmp_path):
    frame = make([0, 1, 2, 500, 10, 11, 12, 13])
    cut = pdcluster.cutree(frame, 2, min_size=2, numbering="size")
    assert values(cut) == [2, 2, 2, None, 1, 1, 1, 1]
    assert columns(cut.centers)["x"] == [11.5, 1]
    assert columns(pdcluster.profile(frame, cut))["size"] == values(cut.sizes) == [4, 3]
    assert columns(pdcluster.silhouette(frame, cut))["width"][3] is None
    cut.save(tmp_path / "cut.json", with_rows=True)
    found = pdcluster.load(tmp_path / "cut.json").predict(make([3, 400, 9]), details=True)
    assert columns(found)["distance"] == [2, None, 2.5]
    assert values(pdcluster.cutree(frame, h=5, min_size=4)) == [None] * 4 + [1] * 4
    assert list(columns(pdcluster.cutree(frame, [1, 2], min_size=2)).values())[1][3] is None
