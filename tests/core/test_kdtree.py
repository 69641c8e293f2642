import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pdcluster.core.kdtree.tree import LEAF, build, over_nodes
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
