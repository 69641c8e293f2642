"""The search for medoids, against the definition."""

import numpy as np
import pytest
from scipy.spatial.distance import squareform

import pdcluster
from pdcluster.core.distances.matrix import condensed
from pdcluster.core.distances.metrics import METRICS, Metric
from pdcluster.core.distances.space import space_for
from pdcluster.core.errors import RowError
from pdcluster.core.kmedoids import fitting, settling
from pdcluster.core.kmedoids.cells import in_cells, obeys_triangle_inequality
from pdcluster.core.kmedoids.fitting import medoids_of_distances, medoids_of_points
from pdcluster.core.kmedoids.solution import Solution
from tests.reference import naive_medoids as naive

EUCLIDEAN = Metric("euclidean")


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_ROWS_IN_A_TABLE", 0)


@pytest.fixture(params=["small", "large"])
def both_searches(request):
    if request.param == "large":
        request.getfixturevalue("as_if_large")


def lumps(count, width=4, seed=0):
    rng = np.random.default_rng(seed)
    centers = rng.normal(scale=2, size=(6, width))
    return centers[rng.integers(6, size=count)] + rng.standard_t(4, size=(count, width))


def case(name, count, has_gaps=False, p=3.0):
    """Rows that suit the metric, and the metric fitted to them."""
    rng, definition = np.random.default_rng(1), METRICS[name]
    points = np.abs(lumps(count, definition.column_count or 7))
    if name in ("jaccard", "canberra", "braycurtis"):
        points[:, 3:] *= rng.random((count, 4)) < 0.5
    if name == "gower":
        points[:, 3] = rng.integers(3, size=count)
    if has_gaps:
        points[:, 3:][rng.random((count, 4)) < 0.3] = np.nan
    weights = rng.uniform(0.5, 2, points.shape[1]) if definition.allows_weights else None
    kinds = ["interval"] * 3 + ["nominal"] + ["interval"] * 3
    return points, Metric(name, p, weights, has_gaps).fitted(points, kinds)


def assert_local_optima(points, metric, ks, weights=None):
    square = squareform(condensed(points, metric))
    for k in ks:
        (medoids,) = medoids_of_points(points, metric, weights, [k], 2, k)
        assert len(set(medoids)) == k
        assert naive.is_local_optimum(square, medoids, 1.0 if weights is None else weights)


@pytest.mark.parametrize("name", METRICS)
def test_no_swap_improves_a_small_fit(name):
    assert_local_optima(*case(name, 90), ks=(1, 2, 5, 11))


@pytest.mark.parametrize("name", ["euclidean", "gower"])
def test_nor_one_with_gaps(name):
    assert_local_optima(*case(name, 90, has_gaps=True), ks=(1, 4))


@pytest.mark.parametrize(
    ("name", "has_gaps"),
    [
        *((name, False) for name in ("euclidean", "sqeuclidean", "maximum", "cosine", "gower")),
        ("gower", True),
    ],
)
def test_no_swap_improves_a_large_fit(as_if_large, name, has_gaps):
    weights = np.random.default_rng(2).lognormal(size=500)
    assert_local_optima(*case(name, 500, has_gaps), ks=(1, 2, 7, 30), weights=weights)


def test_nor_one_that_is_large_enough_to_be_sampled():
    points = lumps(2100)
    distances = condensed(points, EUCLIDEAN)
    (from_points,) = medoids_of_points(points, EUCLIDEAN, None, [4], 2, 0)
    (from_distances,) = medoids_of_distances(distances, len(points), None, [4], 2, 0)
    assert naive.is_local_optimum(squareform(distances), from_points)
    assert naive.is_local_optimum(squareform(distances), from_distances)
    with pdcluster.config(max_memory="34 MB"):  # no room for a square matrix
        (in_place,) = medoids_of_distances(distances, len(points), None, [4], 2, 0)
    assert in_place.tolist() == from_distances.tolist()


def test_any_dissimilarity_will_do_and_every_k_of_a_sweep_is_an_optimum(both_searches):
    rng, ks = np.random.default_rng(3), [1, 2, 3, 9, 20]
    distances, weights = rng.random(150 * 149 // 2), rng.random(150)
    square = squareform(distances)
    for k, medoids in zip(ks, medoids_of_distances(distances, 150, weights, ks, 3, 0), strict=True):
        assert len(set(medoids)) == k
        assert naive.is_local_optimum(square, medoids, weights)


@pytest.mark.parametrize("seed", range(8))
def test_tiny_fits_reach_the_least_total(seed):
    points = lumps(14, 2, seed).round()
    square = squareform(condensed(points, EUCLIDEAN))
    (medoids,) = medoids_of_points(points, EUCLIDEAN, None, [4], 10, 0)
    assert naive.total(square, medoids) == pytest.approx(naive.least_total(square, 4))


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("has_gaps", [False, True])
def test_pruning_is_kept_for_true_metrics(name, has_gaps):
    if has_gaps and not METRICS[name].allows_pairwise:
        return
    points, metric = case(name, 60, has_gaps)
    prunes = obeys_triangle_inequality(space_for(points, metric))
    assert prunes == (not has_gaps and name not in ("canberra", "braycurtis"))
    if prunes:
        square = squareform(condensed(points, metric))
        if name in ("sqeuclidean", "cosine", "correlation", "spearman"):
            square = np.sqrt(square)
        assert (square <= (square[:, None] + square).min(axis=2) + 1e-9).all()


def test_a_low_power_and_asymmetric_columns_are_not_pruned():
    assert not obeys_triangle_inequality(space_for(*case("minkowski", 20, p=0.5)))
    flags = np.eye(3)
    assert not obeys_triangle_inequality(
        space_for(flags, Metric("gower").fitted(flags, ["asymmetric"] * 3))
    )


def pruned_solution(k, seed):
    rng = np.random.default_rng(seed)
    space = space_for(lumps(300, 2, seed), EUCLIDEAN)
    problem, _ = in_cells(space, rng.uniform(0.1, 3, 300), rng)
    square = squareform(condensed(problem.source.points, EUCLIDEAN))
    return Solution(problem, rng.choice(300, k, replace=False)), square


@pytest.mark.parametrize("k", [1, 2, 13])
def test_a_pruned_survey_prices_every_candidate_exactly(k):
    solution, square = pruned_solution(k, k)
    solution.descend(np.arange(0, 300, 20))
    medoids, weights = solution.medoids, solution.problem.weights
    swapped, added = solution.survey(np.arange(300))
    expected = naive.totals_after_swaps(square, medoids, weights).min(axis=0)
    assert solution.total + swapped == pytest.approx(expected, rel=1e-12)
    expected = [naive.total(square, [*medoids, row], weights) for row in range(300)]
    assert solution.total + added == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_no_swap_gains_more_than_the_relief_from_other_swaps(seed):
    before, square = pruned_solution(1 + seed % 6, seed)
    medoids, weights = before.medoids.copy(), before.problem.weights
    medoids[0] = np.setdiff1d(np.argsort(square[medoids[0]])[: 3 + seed], medoids)[-1]
    after = Solution(before.problem, medoids)
    old, new = (naive.totals_after_swaps(square, each.medoids, weights) for each in (before, after))
    assert (old - new).max() <= settling._greatest_relief(before.state, after.state) + 1e-9


def test_order_and_threads_change_nothing(both_searches):
    points = lumps(700, 3).round()  # with copies and ties
    (expected,) = medoids_of_points(points, EUCLIDEAN, None, [9], 3, 0)
    shuffled = np.random.default_rng(0).permutation(points)
    with pdcluster.config(threads=1):
        (medoids,) = medoids_of_points(shuffled, EUCLIDEAN, None, [9], 3, 0)
    assert shuffled[medoids].tolist() == points[expected].tolist()


def test_far_apart_clusters_do_not_drown_small_gains(both_searches):
    points = lumps(200, 2)
    points[100:] += 1e13
    assert_local_optima(points, EUCLIDEAN, ks=(2, 3))


@pytest.mark.parametrize("k", [19, 20])
def test_nearly_every_row_can_be_a_medoid(both_searches, k):
    assert_local_optima(lumps(20), EUCLIDEAN, ks=[k])


@pytest.mark.parametrize("are_twins", [False, True])
def test_a_pair_without_a_distance_is_named(both_searches, are_twins):
    points = np.abs(lumps(300, 2))
    points[[17, 230]] = [[0, np.nan], [0, np.nan] if are_twins else [np.nan, 1]]
    points[:, 0] = np.sign(points[:, 0])
    metric = Metric("gower", pairwise=True).fitted(points, ["asymmetric", "interval"])
    with pytest.raises(RowError, match="between rows 17 and 230 is undefined"):
        medoids_of_points(points, metric, None, [3], 2, 0)


def test_a_row_needs_no_distance_to_itself(both_searches):
    points = (np.random.default_rng(0).random((80, 9)) < 0.4).astype(float)
    points[:, 0] = 1
    points[5] = 0
    assert_local_optima(points, Metric("gower").fitted(points, ["asymmetric"] * 9), ks=(1, 6))
