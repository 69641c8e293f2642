"""What k-means promises, on tied, unevenly weighted and badly scaled rows."""

import threading

import numpy as np
import pandas as pd
import pytest

import pdcluster
from pdcluster.core.runtime.threads import run_large_tasks


@pytest.mark.parametrize("algorithm", ["auto", "lloyd", "macqueen", "hartigan-wong"])
def test_predict_gives_the_labels_of_tied_rows(algorithm):
    for seed in range(60):
        frame = pd.DataFrame({"x": np.random.default_rng(seed).permutation(9) * 2})
        fit = frame.cluster.kmeans(3, 1, "random", algorithm=algorithm, seed=seed)
        assert fit.predict(frame).tolist() == fit.tolist()


@pytest.mark.parametrize("seed", range(24))
def test_no_single_move_pays_on_awkward_rows(seed):
    rng = np.random.default_rng(seed)
    count, width, k = rng.integers(50, 3000), rng.integers(1, 12), int(rng.integers(2, 12))
    points = rng.standard_t(1 + seed % 3, (count, width)) * 10.0 ** rng.integers(-3, 4, width)
    points[0] *= 1e9 if seed % 4 == 0 else 1
    points += 1e5 * (seed % 5 == 0)
    weights = 10.0 ** rng.uniform(-4, 4, count) if seed % 2 else np.ones(count)
    frame = pd.DataFrame(points).add_prefix("x")
    fit = frame.cluster.kmeans(k, 2, weights=weights if seed % 2 else None, scale=False)
    labels, rows = fit.to_numpy() - 1, np.arange(count)
    mass = np.bincount(labels, weights)
    means = np.array([np.average(points[labels == c], 0, weights[labels == c]) for c in range(k)])
    np.testing.assert_allclose(fit.centers, means, rtol=1e-9, atol=1e-9)
    squares = np.square(points[:, None] - means).sum(axis=2)
    added = squares * mass / (mass + weights[:, None])
    added[rows, labels] = np.inf
    rest = np.where(np.bincount(labels)[labels] > 1, mass[labels] - weights, np.inf)
    assert (added.min(axis=1) >= squares[rows, labels] * mass[labels] / rest * (1 - 1e-6)).all()
    assert fit.predict(frame).tolist() == fit.tolist()


def test_a_few_rows_may_hold_nearly_all_the_weight_of_a_large_frame():
    frame = pd.DataFrame(np.random.default_rng(0).random((300_000, 2)), columns=["x", "y"])
    heavy, weights = [7, 150_001, 299_000], np.ones(len(frame))
    weights[heavy] = 1e18
    for seed in range(4):
        fit = frame.cluster.kmeans(3, 1, weights=weights, seed=seed)
        np.testing.assert_allclose(fit.centers.loc[fit[heavy]], frame.loc[heavy], rtol=1e-9)


def test_small_far_clusters_of_a_large_frame_get_centres():
    points = np.random.default_rng(0).normal(size=(400_000, 2))
    points[[5, 200_000, 399_999]] = [[3e3, 0], [0, 3e3], [-3e3, -3e3]]
    fit = pd.DataFrame(points, columns=["x", "y"]).cluster.kmeans(5)
    assert sorted(fit.sizes)[:3] == [1, 1, 1]


def test_runs_take_turns_where_memory_holds_only_one():
    def thread_of(task):
        threading.Event().wait(0.005)
        return threading.get_ident()

    with pdcluster.config(threads=2, max_memory=1500):
        assert set(run_large_tasks(thread_of, range(6), 1000)) == {threading.get_ident()}


def test_gap_is_refused_before_it_allocates():
    frame = pd.DataFrame(np.random.default_rng(0).random((5000, 10))).add_prefix("x")
    with pdcluster.config(max_memory="1 MB"), pytest.raises(MemoryError, match="gap statistic"):
        frame.cluster.gap(3, b=2)
