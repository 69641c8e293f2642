"""What runs before anything is compiled must give the bits of the compiled code."""

import numpy as np
import pandas as pd
import pytest

import pdcluster
from pdcluster.core.distances.matrix import condensed
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.linkage import from_condensed, from_points
from pdcluster.core.linkage.dendrogram import cut, leaf_order
from pdcluster.core.linkage.methods import METHODS
from pdcluster.core.runtime import hot

EUCLIDEAN = Metric("euclidean")


def assert_same_both_ways(work):
    with hot.forced(False):
        interpreted = work()
    with hot.forced(True):
        compiled = work()
    for first, second in zip(interpreted, compiled, strict=True):
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (2, 300), (3, 40), (50, 1), (37, 129)])
def test_distances(shape):
    points = np.random.default_rng(0).standard_cauchy(shape)
    assert_same_both_ways(lambda: [condensed(points, EUCLIDEAN)])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(6))
def test_trees_with_ties_and_weights(method, seed):
    rng = np.random.default_rng(seed)
    count = [2, 3, 30, 60, 140, 140][seed]
    points = rng.integers(2 + seed, size=(count, 3)) / 10
    weights = rng.integers(1, 4, count).astype(float) if seed % 2 else None

    def work():
        tree = from_points(points, method, EUCLIDEAN, weights)
        return *tree, cut(tree, 2), leaf_order(tree)

    assert_same_both_ways(work)


@pytest.mark.parametrize("is_hot", [False, True])
def test_heights_that_overflow_are_refused(is_hot):
    with hot.forced(is_hot), pytest.raises(ValueError, match="overflow"):
        from_condensed(np.full(45, 1.7e308), "ward.D")


def test_a_profile():
    frame = pdcluster.datasets.usarrests()
    labels = frame.cluster.cutree(3)
    assert_same_both_ways(lambda: [frame.cluster.profile(labels).to_numpy()])


def test_clusters_of_equal_rows():
    frame = pd.DataFrame(np.repeat([[0.1, 0.7], [0.3, 0.2]], 99, axis=0))
    with hot.forced(False):
        fit = frame.cluster.kmeans(2)
    assert fit.centers.to_numpy().tolist() == [[0.1, 0.7], [0.3, 0.2]]
    assert fit.tot_withinss == 0
