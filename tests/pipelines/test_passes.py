"""The core's work on blocks, against NumPy and against k-means in memory."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdcluster
from pdcluster.core.blocks import Block, BlockedRows, joined, sampled
from pdcluster.core.kmeans import fit
from pdcluster.core.kmeans.streamed.close_calls import margins
from pdcluster.core.kmeans.streamed.passes import descend
from pdcluster.core.statistics.streamed import Moments, Streamed


class CountedFold:
    def __init__(self, points, weights=None, parts=7):
        self.whole = Block(np.arange(len(points)), points.T.copy(), weights)
        self.blocks = [self.whole.take(rows) for rows in np.array_split(self.whole.rows, parts)]
        self.passes = 0

    def __call__(self, work, combine):
        self.passes += 1
        return reduce(combine, map(work, self.blocks))

    def rows(self, share):
        columns, sample = self.whole.columns, joined(sampled(share, 0, self.whole))
        return BlockedRows(self, columns.shape[1], sample, columns.min(1), columns.max(1))


@given(st.integers(0, 1000), st.sampled_from(["fair", "none", "lowest", "highest"]))
def test_quantiles_are_exact_whatever_the_sample(seed, sampling):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(50, 9000))
    columns = np.array(
        [rng.standard_cauchy(size), rng.integers(4, size=size), np.sort(rng.random(size))]
    )
    columns[0, rng.random(size) < 0.2] = np.nan
    fold, order = CountedFold(columns.T), np.argsort(columns[0])
    rows = {"fair": slice(None, None, 40), "none": [], "lowest": order[:40], "highest": order[-40:]}
    sample = fold.whole.take(fold.whole.rows[rows[sampling]])
    low, high = np.nanmin(columns, axis=1), np.nanmax(columns, axis=1)
    moments = Moments.of(columns, low, high, np.isfinite(columns).sum(axis=1))
    with pdcluster.config(max_memory=1000):
        found = Streamed(moments, low, high, fold, sample).quantiles((0.25, 0.5, 0.75))
    np.testing.assert_allclose(found, np.nanquantile(columns, (0.25, 0.5, 0.75), axis=1), 1e-12)
    assert fold.passes <= 4


@pytest.mark.parametrize("k", [2, 3, 8])
def test_margins(k):
    points = np.random.default_rng(k).normal(size=(37, 5))
    distances = np.sort(np.linalg.norm(points[:, None] - points[:k], axis=2))
    found = margins(CountedFold(points).whole, points[:k])
    np.testing.assert_allclose(found, distances[:, 1] - distances[:, 0])


@pytest.mark.parametrize("seed", range(4))
def test_close_calls_spare_passes_and_change_nothing(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(60_000, 2)), rng.random(60_000) if seed % 2 else None
    options = {"nstart": 1, "algorithm": "lloyd", "tol": 0.0, "weights": weights, "seed": 0}
    expected = fit(points, 7, init=points[:7], iter_max=1000, **options)
    fold = CountedFold(points, weights)
    ((run, first_rows),) = descend(fold.rows(0.1), [points[:7]], 1000, 0.0, is_free=False)
    assert (run.iterations, run.sizes.tolist()) == (expected.iterations, expected.sizes.tolist())
    np.testing.assert_allclose(run.centers, expected.centers, atol=1e-12)
    np.testing.assert_allclose(run.farthest, expected.farthest)
    assert first_rows.tolist() == np.unique(expected.labels, return_index=True)[1].tolist()
    assert fold.passes < 0.7 * run.iterations


@pytest.mark.parametrize("seed", range(3))
def test_a_free_run_takes_fewer_passes_to_a_true_fixed_point(seed):
    points = np.random.default_rng(seed).normal(size=(100_000, 2)) * [1.5, 1]
    options = {"nstart": 1, "algorithm": "lloyd", "tol": 0.0, "weights": None, "seed": 0}
    start = fit(points[:3000], 5, init="k-means++", iter_max=300, **options).centers
    exact, free = CountedFold(points, parts=2), CountedFold(points, parts=2)
    with pdcluster.config(max_memory="1 MB"):
        ((plain, _),) = descend(exact.rows(0.1), [start], 1000, 0.0, is_free=False)
        ((run, _),) = descend(free.rows(0.1), [start], 1000, 0.0, is_free=True)
    again = fit(points, 5, init=run.centers, iter_max=300, **options)
    assert (again.iterations, again.sizes.tolist()) == (2, run.sizes.tolist())
    assert run.withinss.sum() == pytest.approx(plain.withinss.sum(), rel=1e-3)
    assert free.passes < exact.passes


def test_runs_share_their_passes():
    points = np.random.default_rng(0).normal(size=(500, 2))
    fold = CountedFold(points)
    runs = descend(fold.rows(0.1), [points[:k] for k in range(1, 7)], 300, 0.0, is_free=False)
    assert fold.passes == max(run.iterations for run, _ in runs)


def test_equal_rows_have_no_spread():
    fold = CountedFold(np.repeat([[0.1], [0.7]], 999, axis=0))
    ((run, _),) = descend(fold.rows(0.1), [np.array([[0.0], [1.0]])], 300, 0.0, is_free=False)
    assert (run.centers.tolist(), run.withinss.tolist()) == ([[0.1], [0.7]], [0, 0])
