"""Assignments within size limits against a linear program, and fits against all partitions."""

import itertools

import numpy as np
import pytest

from pdcluster.core.kmeans import fit
from pdcluster.core.kmeans.sized import assignment as assignment_module
from pdcluster.core.kmeans.sized import search
from pdcluster.core.kmeans.sized.assignment import Assignment
from pdcluster.core.kmeans.sized.fitting import fit_sized
from pdcluster.core.kmeans.sized.prices import central_prices
from pdcluster.core.kmeans.sized.problem import Problem, cheapest_clusters
from pdcluster.core.kmeans.sized.roster import labels_of
from pdcluster.core.runtime.settings import config
from tests.size_oracle import assert_optimal, costs_of

ROWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "grid": lambda rng, shape: rng.integers(9, size=shape).astype(float),
    "duplicates": lambda rng, shape: rng.normal(size=(12, shape[1]))[
        rng.permutation(shape[0]) % 12
    ],
    "wide": lambda rng, shape: rng.normal(size=(shape[0], 16 + shape[1])),
    "offset": lambda rng, shape: 1e12 + rng.normal(size=shape),
    "tiny": lambda rng, shape: 1e-60 * rng.normal(size=shape),
    "far groups": lambda rng, shape: (
        rng.normal(size=shape) + 300 * rng.integers(3, size=(shape[0], 1))
    ),
}
WEIGHTS = [
    lambda rng, count: np.ones(count),
    lambda rng, count: rng.lognormal(size=count),
    lambda rng, count: rng.integers(4, size=count).astype(float),
]
every_kind = pytest.mark.parametrize("kind", ROWS)


def random_case(kind, seed):
    rng = np.random.default_rng([seed, *kind.encode()])
    count, k = int(rng.integers(40, 160)), int(rng.integers(2, 7))
    points = ROWS[kind](rng, (count, int(rng.integers(1, 5))))
    least, most = count // k, -(-count // k)
    least = int(rng.choice([1, least, rng.integers(1, least + 1)]))
    most = int(rng.choice([count, most, most + rng.integers(6)]))
    return rng, points, WEIGHTS[seed % 3](rng, count), k, least, most


def fitted(points, k, least, most, weights=None, **options):
    weights = np.ones(len(points)) if weights is None else weights
    options = {"nstart": 2, "init": "k-means++", "iter_max": 300, "tol": 0.0, "seed": 0} | options
    counts = weights > 0
    free = fit(points[counts], k, algorithm="auto", weights=weights[counts], **options)
    return fit_sized(points, free, least, most, weights=weights, **options)


@every_kind
def test_every_assignment_is_the_optimum_of_the_linear_program(kind):
    for seed in range(6):
        rng, points, weights, k, least, most = random_case(kind, seed)
        centers = points[rng.integers(len(points), size=k)]  # some may be equal
        prices = rng.normal(size=k) * points.var(axis=0).sum()
        assignment = Assignment(Problem(points, weights, 0.0, least, most), centers, prices)
        for _ in range(3):
            costs = costs_of(points, centers, weights)
            assert_optimal(costs, labels_of(assignment.roster), least, most)
            centers = (centers + points[rng.integers(len(points), size=k)]) / 2
            assignment.update(centers)


@every_kind
def test_an_assignment_goes_on_after_each_pause_and_regrouping(kind, monkeypatch):
    monkeypatch.setattr(assignment_module, "_TERMS_PER_CALL", 0)
    rng = np.random.default_rng(1)
    points = ROWS[kind](rng, (400, 2))
    assignment = Assignment(Problem(points, np.ones(400), 0.0, 20, 170), points[:5], np.zeros(5))
    centers = points.min(axis=0) - np.ptp(points, axis=0) * np.arange(5)[:, None]
    assignment.update(centers)
    assert_optimal(costs_of(points, centers), labels_of(assignment.roster), 20, 170)


@every_kind
def test_a_fit_rests_at_its_means_and_its_prices_give_its_labels(kind):
    for seed in range(6, 12):
        _, points, weights, k, least, most = random_case(kind, seed)
        result, prices, floor = fitted(points, k, least, most, weights)
        labels, costs = result.labels, costs_of(points, result.centers, weights)
        assert result.converged
        assert_optimal(costs, labels, least, most)
        for cluster, center in enumerate(result.centers):
            own = labels == cluster
            shift = np.average(points[own] - center, axis=0, weights=weights[own])
            assert np.abs(shift).max() <= 1e-11 * np.ptp(points) + 1e-15 * np.abs(center).max()
            assert result.withinss[cluster] == pytest.approx(costs[own, cluster].sum(), 1e-12, 0)
        predicted = cheapest_clusters(points, np.maximum(weights, floor), result.centers, prices)
        for row in np.flatnonzero(predicted != labels):
            is_twin = (points == points[row]).all(axis=1) & (weights == weights[row])
            assert len(set(labels[is_twin])) > 1 or (weights[row] == 0 and kind == "grid")


def test_the_boundary_lies_midway_between_the_rows_beside_it():
    points, centers = np.array([[0.0], [1], [2], [6], [20], [21]]), np.array([[1.0], [16]])
    assignment = Assignment(Problem(points, np.ones(6), 0.0, 3, 3), centers, np.zeros(2))
    prices, has_ties = central_prices(assignment)
    assert not has_ties
    assert cheapest_clusters(np.array([[3.99], [4.01]]), np.ones(2), centers, prices).tolist() == [
        0,
        1,
    ]


def test_clusters_that_no_limit_binds_keep_their_plain_boundary():
    points = np.concatenate([np.arange(10.0), [30, 31, 32, 60, 61, 62]])[:, None]
    assignment = Assignment(
        Problem(points, np.ones(16), 0.0, 1, 8), points[[4, 10, 14]], np.zeros(3)
    )
    prices, _ = central_prices(assignment)
    assert prices[0] > prices[1] == prices[2] == 0


@pytest.mark.parametrize(("outlier", "least", "most"), [(1e9, 1, 63), (-1e7, 50, 50)])
def test_a_far_outlier_leaves_the_other_prices_their_digits(outlier, least, most):
    points = np.random.default_rng(0).normal(size=(250, 2))
    points[0] = outlier
    result, prices, _ = fitted(points, 5, least, most)
    assert (cheapest_clusters(points, np.ones(250), result.centers, prices) == result.labels).all()


def test_a_tie_between_different_rows_is_not_a_place_to_rest():
    # Rows 2 and 3 lie on the boundary of these centres, which are the means of the halves.
    points = np.array([[-2.0, -1], [-1, 0], [0, 1], [0, -1], [1, 0], [2, 1]])
    result, prices, _ = fitted(points, 2, 3, 3, init=np.array([0, 0, 0, 1, 1, 1]))
    assert result.labels.tolist() == [0, 0, 1, 0, 1, 1]
    assert (cheapest_clusters(points, np.ones(6), result.centers, prices) == result.labels).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_search_finds_the_best_of_all_partitions(seed):
    points = np.random.default_rng(seed).exponential(size=(9, 2))
    members = (
        np.array(list(itertools.product(range(3), repeat=9)))[:, None] == np.arange(3)[:, None]
    )
    members = members[np.isin(members.sum(axis=2), (2, 3, 4)).all(axis=1)]
    between = (np.square(members @ points).sum(axis=2) / members.sum(axis=2)).sum(axis=1)
    result, *_ = fitted(points, 3, 2, 4, nstart=10)
    assert result.withinss.sum() == pytest.approx(np.square(points).sum() - between.max())


def test_a_centre_is_not_wasted_on_rows_of_weight_zero():
    points = np.array([[0.0], [1], [5], [6], [100], [101], [102], [103]])
    weights = np.repeat([1.0, 0.0], 4)
    result, *_ = fitted(points, 2, 4, 4, weights, init=np.array([[3.0], [101]]))
    assert sorted(result.centers[:, 0]) == [0.5, 5.5]


def test_a_search_on_a_sample_ignores_threads_and_the_order_of_rows(monkeypatch):
    monkeypatch.setattr(search, "_LEAST_SAMPLE", 100)
    monkeypatch.setattr(search, "_SAMPLE_PER_CLUSTER", 20)
    rng = np.random.default_rng(0)
    points, order = rng.exponential(size=(600, 3)), rng.permutation(600)
    with config(threads=1):
        first, *_ = fitted(points, 5, 110, 125, nstart=7)
    with config(threads=3):
        second, *_ = fitted(points[order], 5, 110, 125, nstart=7)
    assert_optimal(costs_of(points, first.centers), first.labels, 110, 125)
    assert np.array_equal(first.centers[first.labels[order]], second.centers[second.labels])


def test_a_far_row_that_the_sample_lacks_still_gets_a_centre(monkeypatch):
    monkeypatch.setattr(search, "_LEAST_SAMPLE", 0)
    monkeypatch.setattr(search, "_SAMPLE_PER_CLUSTER", 5)
    points = np.random.default_rng(0).exponential(size=(1001, 2))
    points[0] = 1000
    result, *_ = fitted(points, 5, 1, 260)
    assert result.sizes[result.labels[0]] == 1
