"""The core's work on blocks, against NumPy and against k-means in memory."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdcluster
from pdcluster.core.blocks import Block, BlockedRows, joined, sampled
from pdcluster.core.kmeans import fit, nearest
from pdcluster.core.kmeans.streamed.close_calls import margins
from pdcluster.core.kmeans.streamed.fitting import fit_blocks
from pdcluster.core.kmeans.streamed.iterating import Rules, iterate
from pdcluster.core.kmeans.streamed.lottery import Lottery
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
    ((run, first_rows),) = iterate(fold.rows(0.1), [points[:7]], Rules(1000, 0.0))
    assert (run.iterations, run.sizes.tolist()) == (expected.iterations, expected.sizes.tolist())
    np.testing.assert_allclose(run.centers, expected.centers, atol=1e-12)
    np.testing.assert_allclose(run.farthest, expected.farthest)
    assert first_rows.tolist() == np.unique(expected.labels, return_index=True)[1].tolist()
    assert fold.passes < 0.7 * run.iterations


@pytest.mark.parametrize("seed", range(3))
def test_skipping_ahead_takes_fewer_passes_to_a_true_fixed_point(seed):
    points = np.random.default_rng(seed).normal(size=(100_000, 2)) * [1.5, 1]
    options = {"nstart": 1, "algorithm": "lloyd", "tol": 0.0, "weights": None, "seed": 0}
    start = fit(points[:3000], 5, init="k-means++", iter_max=300, **options).centers
    exact, skipping = CountedFold(points, parts=2), CountedFold(points, parts=2)
    with pdcluster.config(max_memory="1 MB"):
        ((plain, _),) = iterate(exact.rows(0.1), [start], Rules(1000, 0.0))
        ((run, _),) = iterate(
            skipping.rows(0.1), [start], Rules(1000, 0.0, Lottery.of(skipping.rows(0.1)))
        )
    again = fit(points, 5, init=run.centers, iter_max=300, **options)
    assert (again.iterations, again.sizes.tolist()) == (2, run.sizes.tolist())
    assert run.withinss.sum() == pytest.approx(plain.withinss.sum(), rel=1e-3)
    assert skipping.passes < exact.passes


def test_runs_share_their_passes():
    points = np.random.default_rng(0).normal(size=(500, 2))
    fold = CountedFold(points)
    runs = iterate(fold.rows(0.1), [points[:k] for k in range(1, 7)], Rules(300, 0.0))
    assert fold.passes == max(run.iterations for run, _ in runs)


def test_equal_rows_have_no_spread():
    fold = CountedFold(np.repeat([[0.1], [0.7]], 999, axis=0))
    ((run, _),) = iterate(fold.rows(0.1), [np.array([[0.0], [1.0]])], Rules(300, 0.0))
    assert (run.centers.tolist(), run.withinss.tolist()) == ([[0.1], [0.7]], [0, 0])


def fit_streamed(rows, k, **options):
    defaults = {"init": "k-means++", "nstart": 10, "algorithm": "auto", "iter_max": 300, "tol": 0.0}
    return fit_blocks(rows, k, **(defaults | {"seed": 0, "with_weightless": None} | options))


def fit_eagerly(points, k):
    options = {"nstart": 10, "algorithm": "auto", "iter_max": 300, "tol": 0.0, "seed": 0}
    return fit(points, k, init="k-means++", weights=None, **options)


@pytest.mark.parametrize("seed", range(4))
def test_heavy_tails_get_the_eager_sum_of_squares(seed):
    points = np.random.default_rng(seed).pareto(1.16, (40_000, 2))
    with pdcluster.config(max_memory="1 MB"):
        run = fit_streamed(CountedFold(points).rows(0.05), 8, seed=seed)
    assert run.withinss.sum() < 1.01 * fit_eagerly(points, 8).withinss.sum()


def test_a_rare_cluster_that_adds_little_gets_a_centre():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40_000, 30))
    points[::2, 0] += 30
    points[[5, 20_001], 1] += 150  # under 4% of the sum of squares, but more than a split gains
    rows = CountedFold(points).rows(0.01)
    assert not {5, 20_001} & set(rows.sample.rows)
    with pdcluster.config(max_memory="4 MB"):
        assert sorted(fit_streamed(rows, 3).sizes) == [2, 19_998, 20_000]


def test_rows_without_clusters_converge():
    points = np.random.default_rng(1).normal(size=(60_000, 9))
    with pdcluster.config(max_memory="8 MB"):
        run = fit_streamed(CountedFold(points).rows(0.1), 5, iter_max=40)
    assert run.converged
    labels, _ = nearest(points, run.centers)
    means = [points[labels == label].mean(axis=0) for label in range(5)]
    np.testing.assert_allclose(run.centers, means, atol=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_no_row_is_left_tied(seed):
    points = np.random.default_rng(seed).permutation(np.repeat([0.0, 1, 2, 3], 500))[:, None]
    points = np.hstack([points, points])
    # Lloyd can stop at {0}, {1, 2, 3}, where 1 is as near to 0 as to 2.
    rules = Rules(300, 0.0, breaks_ties=True)
    ((run, _),) = iterate(CountedFold(points).rows(0.1), [np.array([[2.0, 2], [0, 0]])], rules)
    assert run.sizes.tolist() == [1000, 1000]
    run = fit_streamed(CountedFold(points).rows(0.1), 2, algorithm="lloyd", nstart=1, seed=seed)
    assert np.bincount(nearest(points, run.centers)[0]).tolist() == run.sizes.tolist()


class ShuffledFold(CountedFold):
    """Like a query that ends in a join, it gives the rows in a new order for each pass."""

    def __init__(self, points, seed):
        super().__init__(points)
        self.points, self.rng = points, np.random.default_rng(seed)

    def __call__(self, work, combine):
        return CountedFold(self.rng.permutation(self.points))(work, combine)


def test_the_partition_does_not_depend_on_the_order_of_the_rows():
    points = np.random.default_rng(0).random((20_000, 4))
    runs = []
    for seed in range(3):
        shuffled = np.random.default_rng(seed).permutation(points)
        with pdcluster.config(max_memory="1 MB"):
            runs.append(fit_streamed(ShuffledFold(shuffled, seed).rows(0.08), 9))
    for run in runs:
        assert np.bincount(nearest(points, run.centers)[0]).tolist() == run.sizes.tolist()
        np.testing.assert_allclose(np.sort(run.centers, axis=0), np.sort(runs[0].centers, axis=0))


def test_repeated_rows_are_drawn_by_their_numbers():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(20_000, 2))
    assert Lottery.of(CountedFold(points).rows(0.1)).is_by_value
    points[rng.random(20_000) < 0.5] = 9
    rows = ShuffledFold(points, 0).rows(0.1)
    assert not Lottery.of(rows).is_by_value
    run = fit_streamed(rows, 2)
    assert run.withinss.sum() == pytest.approx(fit_eagerly(points, 2).withinss.sum())
