import numpy as np
import pandas as pd
import pytest

import pdcluster
from tests.frame_kinds import columns
from tests.reference import dataset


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


@pytest.mark.parametrize(
    ("method", "metric"),
    [("kmeans", None), ("ward", None), ("average", None), ("average", "manhattan")],
)
def test_whole_weights_are_repeated_rows(arrests, method, metric):
    counts = np.random.default_rng(0).integers(0, 4, 50)
    options = {"method": method, "metric": metric}
    expected = arrests.loc[arrests.index.repeat(counts)].cluster.elbow(5, **options)
    weighted = arrests.cluster.elbow(5, weights=counts, **options)
    np.testing.assert_allclose(weighted["tot_withinss"], expected["tot_withinss"])
    np.testing.assert_allclose(weighted.centers(4), expected.centers(4))
    if method != "kmeans":
        table = arrests.cluster.dist(metric or "euclidean").elbow(5, method=method, weights=counts)
        np.testing.assert_allclose(table["tot_withinss"], expected["tot_withinss"])


@pytest.mark.parametrize("rows", [60, 3000])
@pytest.mark.parametrize("method", ["ward", "average", "complete", "centroid"])
def test_the_unit_of_the_weights_does_not_matter(method, rows):
    rng = np.random.default_rng(0)
    frame, weights = pd.DataFrame(rng.normal(size=(rows, 2))), rng.uniform(1, 9, rows)
    shares, counts = (
        frame.cluster.elbow(5, method=method, weights=each)["r2"]
        for each in (weights / weights.sum(), weights)
    )
    np.testing.assert_allclose(shares, counts)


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
