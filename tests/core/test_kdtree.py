import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdcluster.core.kdtree.pruning import prunes_well
from pdcluster.core.kdtree.tree import LEAF, build, leaf_boxes, over_nodes
from pdcluster.core.runtime.simd import LANES


@given(
    seed=st.integers(0, 999),
    count=st.sampled_from([1, 31, 32, 33, 256, 257, 2049, 5000]),
    width=st.integers(1, 4),
    values=st.sampled_from([1, 3, 10**9]),
)
def test_every_row_has_a_slot_and_every_box_fits_its_rows(seed, count, width, values):
    points = np.random.default_rng(seed).integers(values, size=(count, width)) * 1.0
    tree = build(points)
    np.testing.assert_array_equal(np.sort(tree.rows), np.arange(count))
    np.testing.assert_array_equal(tree.points[:count], points[tree.rows])
    np.testing.assert_array_equal(tree.panels.transpose(0, 2, 1).reshape(-1, width), tree.points)
    is_used = over_nodes(tree, np.add, np.ones(count)) > 0
    for column, own in enumerate(tree.points[:count].T):
        for sides, combine in ((tree.lows, np.minimum), (tree.highs, np.maximum)):
            expected = over_nodes(tree, combine, own)
            np.testing.assert_array_equal(sides[:, column].ravel()[is_used], expected[is_used])
    assert (tree.lows[:, 0].ravel()[~is_used] == np.inf).all()


@pytest.mark.parametrize("order", ["rising", "falling", "shuffled"])
def test_the_leaves_of_one_column_are_consecutive_ranges(order):
    values = np.arange(20 * LANES * LEAF, dtype=float)
    if order == "shuffled":
        np.random.default_rng(0).shuffle(values)
    tree = build((values[::-1] if order == "falling" else values)[:, None].copy())
    np.testing.assert_array_equal(np.sort(tree.points.reshape(-1, LEAF)).ravel(), np.sort(values))


@pytest.mark.parametrize("count", [5, 300, 3000])
def test_leaf_boxes_come_in_the_order_of_the_slots(count):
    tree = build(np.random.default_rng(0).normal(size=(count, 3)))
    lows, highs = leaf_boxes(tree)
    firsts = np.arange(0, count, LEAF)
    np.testing.assert_array_equal(lows, np.minimum.reduceat(tree.points[:count], firsts))
    np.testing.assert_array_equal(highs, np.maximum.reduceat(tree.points[:count], firsts))


def test_a_tree_prunes_rows_that_lie_flat_but_not_noise():
    rng = np.random.default_rng(0)
    assert prunes_well(rng.normal(size=(20_000, 2)) @ rng.normal(size=(2, 20)))
    assert not prunes_well(rng.normal(size=(20_000, 20)))
