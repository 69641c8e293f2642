import numpy as np
import pandas as pd
import pytest

import pdcluster
from tests.frame_kinds import columns
from tests.reference import DATASETS, dataset


def test_the_table(make):
    table = pdcluster.elbow(make([0, 1, 10, 11]), silhouette=True)
    assert isinstance(table, make.frame_type)
    assert columns(table) == {
        "k": [1, 2, 3, 4],
        "tot_withinss": [101, 1, 0.5, 0],
        "betweenss": [0, 100, 100.5, 101],
        "r2": [0, 100 / 101, 100.5 / 101, 1],
        "calinski_harabasz": [None, 200, 100.5, None],
        "silhouette": [None, pytest.approx(0.9, abs=1e-3), pytest.approx(0.447, abs=1e-3), 0],
    }
    assert columns(table.centers(2)) == {"cluster": [1, 2], "x": [0.5, 10.5]}
    with pytest.raises(KeyError, match="k=5 is not in the table"):
        table.centers(5)


def test_given_values_of_k(arrests):
    assert arrests.cluster.elbow([5, 2, 2, 3]).index.tolist() == [2, 3, 5]
    with pytest.raises(ValueError, match="only 50 distinct rows"):
        arrests.cluster.elbow([2, 51])


@pytest.mark.parametrize("name", DATASETS)
def test_best_k_does_not_move_with_the_range(name):
    frame = dataset(name)
    assert len({frame.cluster.elbow(k, scale=True).best_k for k in (10, 20, 40)}) == 1


def test_best_k_of_ruspini(make):
    assert pdcluster.elbow(make(dataset("ruspini"))).best_k == 4
    assert pdcluster.elbow(make(dataset("ruspini")), range(3, 9)).best_k == 4


@pytest.mark.parametrize("k", [2, 3, 5, 8])
def test_best_k_of_separate_blobs(k):
    rng = np.random.default_rng(k)
    points = rng.normal(scale=15, size=(k, 4)).repeat(40, axis=0) + rng.normal(size=(40 * k, 4))
    assert pd.DataFrame(points).cluster.elbow().best_k == k


@pytest.mark.parametrize("rows", [40, 500, 3000])
@pytest.mark.parametrize("spreads", [[1], [1, 1], [4, 1], [3] + [1] * 9])
def test_one_gaussian_blob_has_no_best_k(rows, spreads):
    points = np.random.default_rng(rows).normal(size=(rows, len(spreads))) * spreads
    assert pd.DataFrame(points).cluster.elbow().best_k is None


def test_gap(make):
    table = pdcluster.gap(make(dataset("ruspini")), 8, b=30)
    assert list(columns(table)) == ["k", "log_w", "expected_log_w", "gap", "se"]
    assert columns(table)["log_w"][3] == pytest.approx(np.log(12881.05124))
    assert table.best_k == 4


def test_gap_of_noise_is_best_at_one():
    noise = pd.DataFrame(np.random.default_rng(0).random((200, 3)))
    assert noise.cluster.gap(5, b=30, reference="box").best_k == 1


def test_gap_stays_below_the_distinct_rows():
    assert pd.DataFrame({"x": [0, 1, 10, 11]}).cluster.gap(b=5).index.tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="only 1 distinct row"):
        pd.DataFrame({"x": [1, 1]}).cluster.gap()
