import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import is_valid_linkage

import pdcluster
from tests.frame_kinds import columns, values


@pytest.mark.parametrize("method", ["ward", "average", "complete", "single", "centroid.D2"])
def test_a_leaf_for_each_distinct_row_gives_the_exact_tree(blobs, method):
    frame = blobs.head(30).sample(400, replace=True, random_state=0)
    exact, tree = frame.cluster.hclust(method), frame.cluster.hclust(method, precluster=50)
    np.testing.assert_allclose(tree.heights, exact.heights[-29:])
    pd.testing.assert_frame_equal(tree.cutree([2, 7]), exact.cutree([2, 7]))
    assert is_valid_linkage(tree.to_linkage())


def test_the_leaves_are_the_means_of_their_rows(blobs):
    tree = blobs.cluster.hclust("ward", precluster=40, scale=True)
    np.testing.assert_allclose(tree.centers, blobs.groupby(tree.cutree(40)).mean())
    assert sorted(tree.order) == tree.centers.index.tolist()
    assert "Tree of 3,000 rows" in repr(tree)
    assert "40 k-means centres" in repr(tree)
    assert pickle.loads(pickle.dumps(tree)).cutree(4).equals(tree.cutree(4))


def test_separate_clusters_come_out_as_in_the_exact_tree(blobs):
    frame = blobs[:1500].add(100 * (np.arange(1500) % 7 // 2), axis=0)
    assert frame.cluster.cutree(4, precluster=30).equals(frame.cluster.cutree(4))


def test_every_source_gives_the_same_tree(lazy, blobs):
    frame = blobs.mask(np.random.default_rng(0).random(blobs.shape) < 0.02)
    options = {"method": "ward", "precluster": 25, "missing": "drop", "scale": True}
    with pdcluster.config(max_memory="400 kB"):
        expected, tree = frame.cluster.hclust(**options), lazy(frame).cluster.hclust(**options)
        labels = lazy.collect(lazy(frame).cluster.cutree(4, **options))["cluster"]
    np.testing.assert_allclose(tree.heights, expected.heights)
    assert repr(tree) == repr(expected)
    assert values(labels) == values(expected.cutree(4))
    cuts = lazy.collect(tree.cutree([2, 5])).iloc[:, -2:]
    assert list(columns(cuts).values()) == list(columns(expected.cutree([2, 5])).values())


def test_an_exact_tree_collects(lazy):
    frame = pdcluster.datasets.usarrests().reset_index(names="state").assign(note="a")
    for rows, metric in ((frame, "euclidean"), (frame, "gower"), (frame[:3], "euclidean")):
        tree = lazy(rows).cluster.hclust(metric=metric, row_names="state")
        expected = lazy.eager(rows).cluster.hclust(metric=metric, row_names="state")
        assert (tree.to_newick(), repr(tree)) == (expected.to_newick(), repr(expected))
    square = frame[:9].cluster.dist(row_names="state").to_frame().reset_index()
    with pytest.raises(ValueError, match="from_square"):
        lazy(square).cluster.hclust()


def test_errors(blobs):
    with pytest.raises(ValueError, match="precluster must be at least 2"):
        blobs.cluster.hclust(precluster=1)
    with pytest.raises(TypeError, match="precluster must be a whole number"):
        blobs.cluster.hclust(precluster=True)
    with pytest.raises(ValueError, match="does not follow metric='cosine'"):
        blobs.cluster.hclust(metric="cosine", precluster=9)
    with pytest.raises(ValueError, match="at most the tree's 9 centres"):
        blobs.cluster.cutree(10, precluster=9)
    with pytest.raises(ValueError, match="2 distinct rows"):
        (blobs * 0).cluster.hclust(precluster=9)
    with pytest.raises(AttributeError, match="precluster="):
        _ = blobs[:9].cluster.hclust().centers
