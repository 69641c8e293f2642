import numpy as np
import pandas as pd
import pytest

import pdcluster
from pdcluster.core.scores.gap import chosen_k
from tests.reference import dataset, r_answers


def gap(name, **options):
    table = dataset(name).cluster.gap(5, **options)
    return table[["log_w", "expected_log_w", "se"]].to_numpy().T


def assert_within_sampling_error(found, expected):
    log_w, expected_log_w, se = found
    np.testing.assert_allclose(log_w, expected["log_w"], rtol=1e-10)
    error_of_the_difference = se * np.sqrt(1 / 100 + 1 / 400)
    assert (abs(expected_log_w - expected["expected_log_w"]) < 4 * error_of_the_difference).all()
    np.testing.assert_allclose(se, expected["se"], rtol=0.3)


@pytest.mark.parametrize("reference", ["pca", "box"])
@pytest.mark.parametrize("name", ["iris", "ruspini", "usarrests"])
def test_equals_clusgap(name, reference):
    assert_within_sampling_error(gap(name, reference=reference), r_answers("gap")[name][reference])


@pytest.mark.parametrize("method", ["ward", "average", "kmedoids"])
def test_equals_clusgap_with_other_methods(method):
    expected = r_answers("gap")["methods"][method]
    assert_within_sampling_error(gap("usarrests", method=method), expected)


def test_the_rules_equal_maxse():
    for case in r_answers("gap")["rules"]:
        gaps, errors = np.array(case["gap"]), np.array(case["se"])
        for rule, k in case["chosen"].items():
            assert chosen_k(range(1, 8), gaps, errors, rule) == (None if k == 7 else k)


def blobs_at(centers):
    points = np.repeat(centers, 40, axis=0) * 10.0
    return pd.DataFrame(points + np.random.default_rng(0).normal(size=points.shape))


def test_the_default_rule_looks_past_a_dip():
    line = blobs_at([(x, 0) for x in range(5)])
    assert line.cluster.gap(b=10, scale=False).best_k == 5
    grid = blobs_at([(x, y) for x in range(3) for y in range(3)])
    assert grid.cluster.gap(b=10).best_k == 9
    assert grid.cluster.gap(b=10, rule="Tibs2001SEmax").best_k == 1


@pytest.mark.parametrize("k", [4, 6, 10])
def test_a_rising_gap_has_no_best_k(k):
    assert dataset("college").cluster.gap(k, b=10, nstart=2, scale=True).best_k is None


@pytest.mark.parametrize("reference", ["pca", "box"])
@pytest.mark.parametrize("metric", ["manhattan", "cosine"])
def test_references_lie_where_the_rows_do(metric, reference):
    """The rows fill a slanted box for one kind of reference, and an upright one for the other."""
    points = np.random.default_rng(0).random((400, 2)) * [8, 1]
    turn = np.array([[1, 1], [-1, 1]]) if reference == "pca" else np.eye(2)
    frame = pd.DataFrame(points @ turn + [30, 5])
    table = frame.cluster.gap(3, 20, reference, method="average", metric=metric)
    assert abs(table["gap"][1]) < 3 * table["se"][1] < 0.25
    assert table.best_k == 1


def test_mixed_data():
    rng = np.random.default_rng(0)
    frame = blobs_at([(0, 0), (1, 1), (2, 0)]).assign(kind=np.repeat(["a", "b", "c"], 40))
    frame.iloc[::9, 0] = np.nan
    options = {"b": 20, "method": "average", "metric": "gower"}
    assert frame.cluster.gap(6, **options).best_k == 3
    noise = pd.DataFrame(rng.random((120, 2))).assign(kind=frame["kind"])
    assert noise.cluster.gap(6, **options).best_k == 1
    with pytest.raises(ValueError, match="sees only categories"):
        frame[["kind"]].cluster.gap(2, **options)
    with pytest.raises(ValueError, match="reference='pca' mixes the columns"):
        frame.cluster.gap(2, reference="pca", **options)


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "ward"])
def test_weights(arrests, method):
    weights = np.random.default_rng(0).integers(0, 4, 50)
    table, scaled = (
        arrests.cluster.gap(4, 5, method=method, weights=weights * by) for by in (1, 8)
    )
    within = arrests.cluster.elbow(4, method=method, weights=weights)["tot_withinss"]
    np.testing.assert_allclose(table["log_w"], np.log(within))
    np.testing.assert_allclose(scaled["gap"], table["gap"])


def test_one_thread_equals_two():
    results = []
    for threads in (1, 2):
        with pdcluster.config(threads=threads):
            results.append(gap("iris", b=5))
    np.testing.assert_array_equal(*results)
