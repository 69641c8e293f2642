import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy

from pdcluster.core.distances.metrics import Metric
from pdcluster.core.linkage import Dendrogram, cut, from_points, leaf_order


def tree_of(points, method):
    return from_points(np.array(points, float), method, Metric("euclidean"))


def test_cuts_and_order_equal_scipy():
    tree = tree_of(np.random.default_rng(0).normal(size=(60, 3)), "average")
    linkage = np.column_stack(tree)
    assert (leaf_order(tree) == hierarchy.leaves_list(linkage)).all()
    for k in range(1, 60):
        expected = hierarchy.fcluster(linkage, tree.heights[-k], "distance")
        assert (cut(tree, k) == pd.factorize(expected)[0]).all()
    assert (cut(tree, 60) == np.arange(60)).all()


@pytest.mark.parametrize(
    ("points", "method", "k", "labels"),
    [
        ([[0, 0], [2, 0], [1, 1.8], [10, 0]], "centroid.D2", 3, [0, 0, 1, 2]),
        ([[0], [1], [2], [3]], "single", 2, [0, 0, 0, 1]),
    ],
    ids=["inversion", "tie"],
)
def test_a_cut_follows_the_order_of_the_merges(points, method, k, labels):
    assert cut(tree_of(points, method), k).tolist() == labels


def test_identical_rows():
    tree = tree_of(np.ones((1500, 2)), "complete")
    assert not tree.heights.any()
    assert np.bincount(cut(tree, 3)).tolist() == [1498, 1, 1]


def test_depth_is_no_obstacle():
    count = 300_000
    merges = np.column_stack([np.arange(1, count), np.arange(count - 1, 2 * count - 2)])
    merges[0] = 0, 1
    chain = Dendrogram(merges, np.arange(count - 1.0), np.arange(2, count + 1))
    assert leaf_order(chain).tolist() == [*range(count - 1, 1, -1), 0, 1]
    assert np.bincount(cut(chain, 2)).tolist() == [count - 1, 1]
