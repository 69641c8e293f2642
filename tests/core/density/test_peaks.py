"""Every route to HDBSCAN's clusters, against the paper's definition and scikit-learn's answers."""

import tracemalloc
from unittest.mock import patch

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import pdcluster
from pdcluster.core.density import neighbors, reachability
from pdcluster.core.density.reachability import (
    distances_of_rank,
    peaks_of_condensed,
    peaks_of_points,
    working_bytes,
)
from pdcluster.core.distances.matrix import between, condensed
from pdcluster.core.distances.metrics import METRICS, Metric
from pdcluster.core.linkage.spanning import listed
from tests.reference import r_answers
from tests.reference.naive_hdbscan import naive_hdbscan

EUCLIDEAN = Metric("euclidean")
RECORDED = r_answers("hdbscan")


def blobs(rng, count, width):
    group = rng.integers(4, size=count)
    spreads = rng.uniform(0.3, 1.5, (4, 1))
    return 3 * rng.normal(size=(4, width))[group] + spreads[group] * rng.normal(size=(count, width))


def by_appearance(codes):
    numbers = {-1: -1}
    return [numbers.setdefault(code, len(numbers) - 1) for code in np.asarray(codes).tolist()]


def assert_as_naive(peaks, distances, min_size, min_samples):
    codes, births = naive_hdbscan(distances, min_size, min_samples)
    assert by_appearance(peaks.codes) == codes.tolist()
    members = codes >= 0
    assert peaks.separations[peaks.codes[members]] == pytest.approx(births[codes[members]])


@pytest.fixture(params=["scan", "tree", "shortlists"])
def route(request, monkeypatch):
    """Sends even a few rows that way, in small tasks."""
    monkeypatch.setattr(neighbors, "VALUES_PER_TASK", 600)
    if request.param != "scan":
        monkeypatch.setattr(reachability, "_FEW_ROWS", 0)
        monkeypatch.setattr(reachability, "prunes_well", lambda _: request.param == "tree")


@pytest.mark.parametrize("kind", ["distinct", "copies", "grid"])
def test_points_and_distances_give_the_naive_clusters(route, kind):
    rng, found = np.random.default_rng(1), 0
    for min_samples in (1, 2, 3, 5, 9, 20):
        count, min_size = int(rng.integers(40, 110)), int(rng.integers(2, 9))
        points = blobs(rng, count, int(rng.integers(1, 5)))
        if kind == "copies":
            points = points[rng.integers(count // 3, size=count)]
        if kind == "grid":
            points = np.round(2 * points)
        distances = pdist(points)
        for peaks in (
            peaks_of_points(points, EUCLIDEAN, min_size, min_samples),
            peaks_of_condensed(distances, count, min_size, min_samples),
        ):
            assert_as_naive(peaks, squareform(distances), min_size, min_samples)
            found += len(peaks.separations)
    assert found > 20


@pytest.mark.parametrize("name", METRICS)
def test_every_metric(monkeypatch, name):
    monkeypatch.setattr(reachability, "_FEW_ROWS", 0)
    rng = np.random.default_rng(2)
    points = np.abs(blobs(rng, 80, METRICS[name].column_count or 7))
    if name == "jaccard":
        points = 1.0 * (points > 2)
    metric = Metric(name, p=3.0).fitted(points, ["interval"] * points.shape[1])
    distances = squareform(condensed(points, metric))
    peaks = peaks_of_points(points, metric, 5, 4)
    assert len(peaks.separations) > 1
    assert_as_naive(peaks, distances, 5, 4)
    new = points[:30] * rng.uniform(0.8, 1.2, points[:30].shape)
    fourth = np.sort(between(new, points, metric))[:, 3]
    assert distances_of_rank(new, points, metric, 4) == pytest.approx(fourth)


@pytest.mark.parametrize("name", ["euclidean", "gower"])
def test_gaps_are_skipped(name):
    rng = np.random.default_rng(3)
    points = blobs(rng, 80, 5)
    points[:, 1:][rng.random((80, 4)) < 0.15] = np.nan
    metric = Metric(name, pairwise=True).fitted(points, ["interval"] * 5)
    distances = squareform(condensed(points, metric))
    assert_as_naive(peaks_of_points(points, metric, 5, 5), distances, 5, 5)


@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: case["data"])
def test_the_labels_are_scikit_learns_but_for_ties(case):
    points, runs = np.array(RECORDED["points"][case["data"]]), np.array(case["runs"])
    peaks = peaks_of_points(points, Metric(case["metric"]), case["min_size"], case["min_samples"])
    # Shuffling the rows changes how scikit-learn's ties fall, and one way is ours.
    assert by_appearance(peaks.codes) in map(by_appearance, runs)


@pytest.mark.parametrize("width", [2, 70])
@pytest.mark.parametrize("decimals", [0, 9])
def test_neither_the_order_nor_the_threads_nor_the_route_count(width, decimals):
    rng = np.random.default_rng(4)
    points = np.round(6 * blobs(rng, 2500, width), decimals)
    expected = peaks_of_condensed(pdist(points), len(points), 6, 4)
    assert len(expected.separations) > 1
    separations = []
    for threads in (1, 3):
        order = rng.permutation(len(points))
        with pdcluster.config(threads=threads):
            peaks = peaks_of_points(points[order], EUCLIDEAN, 6, 4)
        assert by_appearance(peaks.codes) == by_appearance(expected.codes[order])
        separations.append(sorted(peaks.separations))
    assert separations[0] == separations[1]


def test_a_bridge_goes_to_its_nearer_side_or_else_to_neither():
    left, right = [0.0, 1, 2, 3], [13.0, 14, 15, 16]

    def codes(bridge):
        points = np.array([*left, bridge, *right])[:, None]
        return by_appearance(peaks_of_points(points, EUCLIDEAN, 4, 4).codes)

    assert codes(7.75) == [0] * 5 + [1] * 4
    assert codes(8.25) == [0] * 4 + [1] * 5
    assert codes(8.0) == [0] * 4 + [-1] + [1] * 4


def test_masses_of_equal_rows_are_clusters():
    """Were ties searched, this would take minutes."""
    values = np.random.default_rng(5).integers(3, size=200_000)
    peaks = peaks_of_points(np.column_stack([values, values]) * 1.0, EUCLIDEAN, 5, 5)
    assert by_appearance(peaks.codes) == by_appearance(values)
    assert peaks.separations.tolist() == [np.sqrt(2)] * 3


@pytest.mark.parametrize(("name", "min_samples"), [("euclidean", 5), ("haversine", 40)])
def test_memory_stays_within_the_estimate(name, min_samples):
    points, metric = blobs(np.random.default_rng(6), 30_000, 2), Metric(name)
    peaks_of_points(points[:600], metric, 5, 5)  # compiling takes memory of its own
    with pdcluster.config(threads=1):
        tracemalloc.start()
        peaks_of_points(points, metric, 5, min_samples)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < working_bytes(30_000, 2, min_samples)


@pytest.mark.parametrize("min_samples", [1, 4])
def test_groups_within_groups_take_further_scans_of_only_some_rows(monkeypatch, min_samples):
    rng = np.random.default_rng(4)
    centers = rng.normal(size=(3, 1, 20)) + rng.normal(size=(3, 5, 20)) / 2
    spreads = rng.uniform(0.1, 1.2, (3, 5, 1, 1))
    points = (centers[:, :, None] + spreads * rng.normal(size=(3, 5, 20, 20))).reshape(-1, 20)
    monkeypatch.setattr(reachability, "_FEW_ROWS", 0)
    monkeypatch.setattr(reachability, "prunes_well", lambda _: False)
    with patch.object(listed, "scan", wraps=listed.scan) as scanning:
        peaks = peaks_of_points(points, EUCLIDEAN, 5, min_samples)
    assert min(len(call.args[1]) for call in scanning.call_args_list) < len(points)
    assert_as_naive(peaks, squareform(pdist(points)), 5, min_samples)
