"""The exact optimum of one column, against brute force and the textbook dynamic programme."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import pdcluster
from pdcluster.core.kmeans import fit, nearest, sweep
from pdcluster.core.kmeans.one_column import counting, narrowing
from pdcluster.core.kmeans.one_column.line import Line, describe

OPTIONS = {"nstart": 10, "init": "k-means++", "algorithm": "auto", "iter_max": 300, "tol": 0.0}
COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "pareto": lambda rng, n: rng.pareto(0.5, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "even steps": lambda rng, n: rng.permutation(n).astype(float),
    "repeats": lambda rng, n: rng.integers(n // 3, size=n).astype(float),
    "offset": lambda rng, n: 1.7e12 + rng.gamma(2, size=n) * n,
    "far groups": lambda rng, n: rng.normal(size=n) + 1e11 * rng.integers(3, size=n),
    "sentinels": lambda rng, n: np.append(rng.random(n - 2), [1e30, -1e20]),
    "many scales": lambda rng, n: 10 ** rng.uniform(-30, 30, n),
    "few float steps": lambda rng, n: 1 + rng.integers(n, size=n) * 2.0**-52,
    "lumps": lambda rng, n: rng.normal(size=n) + rng.uniform(0, 90, 9)[rng.integers(9, size=n)],
}
WEIGHTS = {
    "unweighted": lambda rng, n: None,
    "weighted": lambda rng, n: rng.exponential(size=n),
    "wild weights": lambda rng, n: 10 ** rng.uniform(-9, 9, n),
    "vanishing weights": lambda rng, n: 10 ** rng.uniform(-80, 0, n),
}


def fitted(column, k, weights=None):
    return fit(np.array(column, float)[:, None], k, weights=weights, seed=0, **OPTIONS)


def exact_cost(column, weights, labels):
    total = Fraction(0)
    for label in set(labels):
        rows = [row for row, own in enumerate(labels) if own == label]
        pairs = [(Fraction(column[row]), Fraction(weights[row])) for row in rows]
        mean = sum(x * w for x, w in pairs) / sum(w for _, w in pairs)
        total += sum(w * (x - mean) ** 2 for x, w in pairs)
    return total


def naive_costs(column, weights, most):
    """The least sums of squares for 1 to `most` clusters, in O(k n^2)."""
    order = np.argsort(column)
    values, weights = column[order], np.ones(len(column)) if weights is None else weights[order]
    between = np.full((len(values) + 1,) * 2, np.inf)
    for start in range(len(values)):
        # The sum over all pairs, which has no differences of large numbers.
        x, w = values[start:], weights[start:]
        pairs = np.tril(np.outer(w, w) * np.subtract.outer(x, x) ** 2).sum(axis=1)
        between[start, start + 1 :] = pairs.cumsum() / w.cumsum()
    least = [between[0]]
    for _ in range(most - 1):
        least.append((least[-1][:, None] + between).min(axis=0))
    return [costs[-1] for costs in least]


@pytest.mark.parametrize("seed", range(6))
def test_no_labelling_is_better(seed):
    rng = np.random.default_rng(seed)
    column, weights = rng.normal(size=6) ** 3, rng.integers(1, 9, 6).astype(float)
    least = min(exact_cost(column, weights, (0, *labels)) for labels in product(range(3), repeat=5))
    assert exact_cost(column, weights, fitted(column, 3, weights).labels.tolist()) == least


@pytest.mark.parametrize("weighting", WEIGHTS)
@pytest.mark.parametrize("kind", COLUMNS)
def test_every_k_has_the_naive_optimum(kind, weighting):
    rng = np.random.default_rng(0)
    column, weights = COLUMNS[kind](rng, 90), WEIGHTS[weighting](rng, 90)
    ks = range(1, len(set(column)) + 1)
    runs = sweep(column[:, None], ks, weights=weights, seed=0, keep_labels=True, **OPTIONS)
    expected = naive_costs(column, weights, ks[-1])
    np.testing.assert_allclose([run.withinss.sum() for run in runs], expected, rtol=1e-9)
    np.testing.assert_allclose([run.totss for run in runs], expected[0], rtol=1e-9)
    for k, run in zip(ks, runs, strict=True):
        assert list(dict.fromkeys(run.labels.tolist())) == list(range(k))
        assert np.bincount(run.labels).tolist() == run.sizes.tolist()


@pytest.mark.parametrize("weighting", WEIGHTS)
@pytest.mark.parametrize("kind", COLUMNS)
def test_ruling_out_edges_keeps_the_optimum(kind, weighting):
    rng = np.random.default_rng(1)
    values = np.unique(COLUMNS[kind](rng, 12_000))
    weights = WEIGHTS[weighting](rng, len(values))
    line = Line(values, np.ones(len(values)) if weights is None else weights)
    for k in (2, 5, 17):
        cost = describe(line, narrowing.best_edges(line, k), with_squares=True).squares.sum()
        assert cost == pytest.approx(
            counting.best_partition(line.chain(), k).cost, rel=1e-11, abs=0
        )


def test_the_result_describes_its_labels():
    rng = np.random.default_rng(0)
    column, weights = rng.lognormal(size=70_000).round(3), rng.random(70_000)
    run = fitted(column, 7, weights)
    labels, squares = nearest(column[:, None], run.centers)
    np.testing.assert_array_equal(run.labels, labels)
    means = np.bincount(labels, weights * column) / np.bincount(labels, weights)
    np.testing.assert_allclose(run.centers[:, 0], means)
    np.testing.assert_allclose(run.withinss, np.bincount(labels, weights * squares))
    np.testing.assert_allclose(run.farthest, [squares[labels == own].max() for own in range(7)])
    assert (run.iterations, run.converged) == (1, True)


@pytest.mark.parametrize("weighted", [False, True])
def test_any_order_of_the_rows_and_any_threads_give_the_same_bits(weighted):
    rng = np.random.default_rng(0)
    column, weights = np.tile(np.arange(101.0), 30), np.tile([0.1, 0.7, 0.2], 1010)
    centers = []
    for threads in (1, 2, 3):
        order = rng.permutation(len(column))
        with pdcluster.config(threads=threads):
            run = fitted(column[order], 8, weights[order] if weighted else None)
        centers.append(run.centers[run.labels][order.argsort()].tolist())
    assert centers[0] == centers[1] == centers[2]


def test_very_many_clusters_need_no_table():
    with pdcluster.config(max_memory="10 MB"):
        run = fitted(np.arange(60_000.0), 25_000)
    assert np.bincount(run.sizes).tolist() == [0, 0, 15_000, 10_000]


def test_too_few_values_are_refused():
    with pytest.raises(ValueError, match="only 2 distinct rows"):
        fitted([0.0, -0.0, 1, 1], 3)
    with pytest.raises(ValueError, match="differ so little"):
        fitted([0, 1e-200, 2e-200, 1], 3)
