"""Up to 2,000 rows, a tree is R's to the last bit, ties included."""

import hashlib

import numpy as np
import pytest

from pdcluster.core.distances.matrix import condensed
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.linkage import cut, from_condensed, from_points, leaf_order
from tests.reference import DATASETS, dataset, r_answers
from tests.reference.naive_trees import R_METHODS

each_method = pytest.mark.parametrize("method", R_METHODS)


def as_r_describes(tree):
    count = len(tree.merges) + 1
    parts = {
        "merges": np.where(tree.merges < count, -1 - tree.merges, tree.merges - count + 1),
        "heights": tree.heights,
        "order": leaf_order(tree) + 1,
        "cuts": np.array([cut(tree, k) + 1 for k in (2, 3, 5)]),
    }
    return {
        name: hashlib.md5(values.astype("<f8").tobytes(), usedforsecurity=False).hexdigest()
        for name, values in parts.items()
    }


def points_of(name):
    return np.array(dataset(name), float, order="C")


@each_method
@pytest.mark.parametrize("name", DATASETS)
def test_public_data(name, method):
    tree = from_points(points_of(name), method, Metric("euclidean"))
    assert as_r_describes(tree) == r_answers("trees")["datasets"][name][method]


@each_method
@pytest.mark.parametrize("metric", ["manhattan", "maximum", "minkowski"])
def test_other_metrics_by_way_of_ready_made_distances(metric, method):
    tree = from_condensed(condensed(points_of("iris"), Metric(metric, 3.0)), method)
    assert as_r_describes(tree) == r_answers("trees")["iris"][metric][method]


@each_method
def test_grids_full_of_ties(method):
    for grid in r_answers("trees")["grids"]:
        points = np.array(grid["points"]) / grid["divisor"]
        tree = from_points(points, method, Metric("euclidean"))
        assert as_r_describes(tree) == grid["trees"][method]
