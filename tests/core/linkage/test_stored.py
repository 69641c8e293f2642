"""Trees from a matrix of distances."""

import subprocess
import sys
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from pdcluster.core.distances.metrics import Metric
from pdcluster.core.linkage import cut, from_condensed, from_points
from pdcluster.core.linkage.matrix import agglomeration, chain, stored
from pdcluster.core.linkage.matrix.single import single_linkage
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.settings import config
from tests.reference.naive_trees import METHODS, naive_tree, replay

EUCLIDEAN = Metric("euclidean")
IN_SCIPY = {"single": "single", "complete": "complete", "average": "average"} | {
    "mcquitty": "weighted",
    "ward.D2": "ward",
    "centroid.D2": "centroid",
    "median.D2": "median",
}
each_method = pytest.mark.parametrize("method", METHODS)


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def tied_points(fewest):
    shapes = st.tuples(st.integers(fewest, 40), st.integers(1, 3))
    return arrays(float, shapes, elements=st.integers(0, 4), fill=st.nothing())


def hub(count):
    """The last row is the nearest of all the others, then the last but one, and so on."""
    first, second = np.triu_indices(count, 1)
    return 2 - second / count + first * 1e-9


@pytest.fixture
def as_if_large(monkeypatch):
    """Lazy searches, and a return to Python every few searches."""
    monkeypatch.setattr(agglomeration, "ROWS_WITH_R_TIES", 0)
    monkeypatch.setattr(agglomeration, "_VALUES_PER_CALL", 1000)


@pytest.mark.parametrize("method", IN_SCIPY)
@pytest.mark.parametrize("count", [2, 3, 128, 129, 700])
def test_equals_scipy_without_ties(method, count):
    points = normal(count, 4)
    tree, expected = (
        from_points(points, method, EUCLIDEAN),
        hierarchy.linkage(points, IN_SCIPY[method]),
    )
    np.testing.assert_allclose(np.column_stack(tree), expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("method", "heights"),
    [
        ("ward.D", [1, 3, 7.5]),
        ("ward.D2", [1, 2.887, 6.940]),
        ("centroid", [1, 2.25, 5]),
        ("centroid.D2", [1, 2.5, 5.667]),
    ],
)
def test_conventions(method, heights):
    tree = from_points(np.array([[0.0], [1], [3], [7]]), method, EUCLIDEAN)
    assert tree.heights == pytest.approx(heights, abs=5e-4)


@each_method
@pytest.mark.usefixtures("as_if_large")
def test_lazy_searches_give_the_textbook_tree(method):
    for distances in (pdist(normal(270, 20)), hub(150) + normal(150 * 149 // 2) * 1e-7):
        np.testing.assert_allclose(
            np.column_stack(from_condensed(distances, method)),
            np.column_stack(naive_tree(distances, method)),
        )


@given(tied_points(2), st.sampled_from(METHODS), st.booleans())
def test_each_merge_of_tied_rows_joins_a_closest_pair(points, method, lazy):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(agglomeration, "ROWS_WITH_R_TIES", 0 if lazy else 100)
        replay(from_points(points, method, EUCLIDEAN), pdist(points), method)


@pytest.mark.parametrize("method", ["complete", "average", "mcquitty", "ward.D", "ward.D2"])
@pytest.mark.usefixtures("as_if_large")
def test_the_chain_finishes_what_the_searches_began(method, monkeypatch):
    finished = mock.Mock(wraps=agglomeration.finish_along_chain)
    monkeypatch.setattr(agglomeration, "finish_along_chain", finished)
    monkeypatch.setattr(chain, "_VALUES_PER_CALL", 1000)
    monkeypatch.setattr(agglomeration, "_MOST_SLOTS_UNCOMPILED", 0)
    monkeypatch.setattr(agglomeration, "_MOST_SEARCHES_PER_MERGE", 1)
    grid = np.random.default_rng(2).integers(5, size=(150, 3))
    all_distances = (hub(150), pdist(normal(150, 20)), pdist(grid), np.full(150 * 149 // 2, 0.1))
    for distances in all_distances:
        weights = np.arange(150.0) % 3 + 1
        replay(from_condensed(distances, method, weights), distances, method, weights)
    assert finished.call_count == len(all_distances)


@pytest.mark.parametrize("method", ["single", "average", "ward.D", "median"])
def test_a_large_grid_gives_a_valid_tree_at_any_thread_count(method):
    distances = pdist(np.random.default_rng(0).integers(12, size=(2050, 3)), "cityblock")
    original = distances.copy()
    with config(threads=1):
        tree = from_condensed(distances, method)
    with config(threads=3):
        assert (np.column_stack(from_condensed(distances, method)) == np.column_stack(tree)).all()
    assert (distances == original).all()
    replay(tree, distances, method)


@pytest.mark.parametrize("method", ["ward.D", "centroid.D2"])
def test_reordering_the_rows_leaves_the_tree_as_it_is(method, monkeypatch):
    points, weights = normal(301, 3), np.arange(301.0) % 4 + 1

    def trees():
        weighted = from_points(points, method, EUCLIDEAN, weights)
        return np.column_stack([*weighted, *from_condensed(pdist(points), method)])

    as_given = trees()
    monkeypatch.setattr(stored, "ROWS_WITH_R_TIES", 0)
    assert (trees() == as_given).all()


def test_an_interrupt_is_heard_between_searches(as_if_large, monkeypatch):
    def interrupt(progress, steps):
        raise KeyboardInterrupt(steps)

    monkeypatch.setattr(Progress, "advance", interrupt)
    with pytest.raises(KeyboardInterrupt) as caught:
        from_condensed(hub(200), "complete")
    assert caught.value.args == (0,)


@given(tied_points(9))
def test_the_spanning_tree_is_valid_among_ties_or_declines(points):
    tree = single_linkage(pdist(points), allow_ties=True)
    replay(tree, pdist(points), "single")
    has_ties = len(set(tree.heights)) < len(tree.heights)
    assert (single_linkage(pdist(points), allow_ties=False) is None) == has_ties


@each_method
def test_weights_stand_for_repeated_rows(method):
    points, weights = normal(30, 3), np.random.default_rng(1).integers(1, 5, size=30)
    tree = from_points(points, method, EUCLIDEAN, weights.astype(float))
    repeated = from_points(points.repeat(weights, axis=0), method, EUCLIDEAN)
    np.testing.assert_allclose(tree.heights, repeated.heights[-29:])
    assert (cut(tree, 6).repeat(weights) == cut(repeated, 6)).all()
    assert tree.sizes[-1] == 30


@pytest.mark.parametrize("method", ["average", "ward.D", "ward.D2"])
def test_rounding_never_inverts_a_monotone_method(method):
    assert (np.diff(from_condensed(np.full(60 * 59 // 2, 0.1), method).heights) >= 0).all()


@each_method
@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_extreme_units_only_scale_the_heights(method, unit):
    distances = pdist(normal(20, 3))
    plain, scaled = from_condensed(distances, method), from_condensed(distances * unit, method)
    assert (scaled.merges == plain.merges).all()
    assert (scaled.heights == plain.heights * unit).all()


def test_one_huge_distance_does_not_tie_the_small_ones():
    tree = from_condensed(np.array([1e200, 1e200, 1e200, 3, 2, 1]), "ward.D2")
    assert tree.merges.tolist() == [[2, 3], [1, 4], [0, 5]]
    assert tree.heights[0] == 1


@pytest.mark.parametrize("method", ["average", "ward.D", "centroid"])
def test_heights_that_overflow_are_an_error(method):
    with pytest.raises(ValueError, match=f"too large for {method} linkage"):
        from_condensed(np.full(45, 1.5e308), method)


def test_an_overflow_below_zero_is_an_error_too():
    with pytest.raises(ValueError, match="too large for centroid linkage"):
        from_points(
            np.array([[0], [1e137], [3e137]]), "centroid", Metric("sqeuclidean"), np.full(3, 1e20)
        )


@pytest.mark.parametrize(("method", "matrices"), [("ward.D2", 1.1), ("single", 0.1)])
def test_memory_beyond_the_distances(method, matrices):
    distances = pdist(normal(2100, 2))
    from_condensed(distances, method)  # compiles
    tracemalloc.start()
    from_condensed(distances, method)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < matrices * distances.nbytes


def test_the_refusal_gives_the_size_and_what_would_fit():
    expected = r"mcquitty .* 500,000 rows needs 1\.0 TB .* any metric.* ward\.D2.* precluster="
    with config(max_memory="8 GB"), pytest.raises(MemoryError, match=expected):
        from_points(normal(500_000, 1), "mcquitty", EUCLIDEAN)
    with config(max_memory="8 GB"), pytest.raises(MemoryError, match="median with sqeuclidean/cos"):
        from_points(normal(500_000, 1), "centroid", EUCLIDEAN)
    with config(max_memory=1000), pytest.raises(MemoryError, match="ready-made distances of 50"):
        from_condensed(pdist(normal(50, 1)), "complete")


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is read on Linux only")
def test_the_refusal_comes_before_the_system_s_own_under_a_real_cap():
    script = """
import resource, numpy, psutil
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.linkage import from_points
cap = psutil.Process().memory_info().vms + 10**9
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
from_points(numpy.arange(20_000.0)[:, None], "mcquitty", Metric("euclidean"))
"""
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "20,000 rows needs 1.63 GB" in errors
    assert "there is only" in errors


def test_the_refusal_of_few_rows_does_not_offer_the_method_that_it_refuses():
    with config(max_memory="1 MB"), pytest.raises(MemoryError, match=r"MB\. Allow more memory"):
        from_points(normal(1000, 1), "complete", EUCLIDEAN)
