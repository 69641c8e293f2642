import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy

import pdcluster
from pdcluster.core import linkage
from pdcluster.core.distances.metrics import Metric
from pdcluster.plots.dendrogram import draw_dendrogram
from tests.plots.drawn import FIRST_COLORS, hexes, words


def links(ax):
    """Each branch as its place, its height, and the height at which it joins."""
    lines = ax.collections[0].get_segments()
    stems, elbows = lines[: len(lines) // 2], lines[len(lines) // 2 :]
    return sorted((*stem[0], elbow[-1, 1]) for stem, elbow in zip(stems, elbows, strict=True))


def rows_under(ax):
    names = words(ax.get_xticklabels())
    return [int(name.strip("()").replace(",", "")) if name[0] == "(" else 1 for name in names]


@pytest.mark.parametrize("method", ["complete", "single", "centroid.D2"])
def test_lines_are_those_that_scipy_draws(arrests, method):
    tree = arrests.cluster.hclust(method)
    drawn = hierarchy.dendrogram(tree.to_linkage(), no_plot=True)
    expected = sorted(
        ((x[end] - 5) / 10, y[end], y[1])
        for x, y in zip(drawn["icoord"], drawn["dcoord"], strict=True)
        for end in (0, 3)
    )
    np.testing.assert_allclose(links(tree.plot()), expected)


def test_names_colours_and_numbers_follow_the_cut(make, arrests):
    ax = pdcluster.hclust(make(arrests.reset_index()), row_names="state").plot(k=5)
    tree = arrests.cluster.hclust()
    labels = tree.cutree(5)[tree.order]
    names = ax.get_xticklabels()
    assert words(names) == tree.order.tolist()
    assert hexes(name.get_color() for name in names) == [FIRST_COLORS[n - 1] for n in labels]
    assert words(ax.texts) == [*map(str, labels.unique()), "k = 5"]
    for number in ax.texts[:-1]:
        assert labels.iloc[round(number.get_position()[0])] == int(number.get_text())
    assert tree.heights[-5] < ax.lines[0].get_ydata()[0] < tree.heights[-4]


def test_colour_ends_at_the_cut(arrests):
    ax = arrests.cluster.hclust().plot(h=150)
    assert words(ax.texts) == ["1", "2", "3", "h = 150"]
    lines = ax.collections[0]
    for line, color in zip(lines.get_segments(), hexes(lines.get_colors()), strict=True):
        assert (color in FIRST_COLORS) == (line[:, 1].max() <= 150)


def test_a_cut_above_the_tree_is_in_view(arrests):
    assert arrests.cluster.hclust().plot(h=500).get_ylim()[1] > 500


def test_no_line_where_no_height_gives_the_cut(arrests):
    tree = pd.DataFrame([[0, 0], [2, 0], [1, 1.8], [10, 0]]).cluster.hclust("centroid.D2")
    ax = tree.plot(k=3)
    assert (words(ax.texts), len(ax.lines)) == (["3", "2", "1"], 0)
    assert not arrests.cluster.hclust().plot(k=1).lines
    with pytest.raises(ValueError, match="inversion"):
        tree.plot(h=1.9)


@pytest.mark.parametrize(("k", "tips"), [(4, 50), (40, 60)])
def test_a_large_tree_folds_and_counts_every_row(college, k, tips):
    tree = college.reset_index(drop=True).cluster.hclust("ward", scale=True)
    ax = tree.plot(k=k)
    in_order = tree.cutree(tips)[tree.order]
    assert rows_under(ax) == in_order.value_counts(sort=False).tolist()
    assert sorted(map(int, words(ax.texts[:-1]))) == list(range(1, k + 1))
    assert sorted({link[2] for link in links(ax)}) == tree.heights[1 - tips :].tolist()
    assert f"777 rows, folded into {tips}" in ax.get_title("right")


def test_branches_and_narrow_axes_decide_the_folding(arrests):
    tree = arrests.cluster.hclust()
    assert rows_under(tree.plot(branches=5)) == [2, 14, 14, 10, 10]
    narrow = rows_under(tree.plot(ax=plt.subplots(figsize=(3, 3))[1]))
    assert len(narrow) < sum(narrow) == 50


def test_a_folded_branch_of_several_clusters_has_no_number(arrests):
    assert words(arrests.cluster.hclust().plot(k=3, branches=2).texts) == ["1", "k = 3"]


def test_dropped_rows_are_absent():
    frame = pd.DataFrame({"x": [0, np.nan, 1, 9]}, index=list("abcd"))
    assert words(frame.cluster.hclust(missing="drop").plot(2).get_xticklabels()) == list("dac")


def test_identical_rows_need_no_recursion():
    assert sum(rows_under(pd.DataFrame(np.ones((1500, 2))).cluster.hclust().plot(3))) == 1500


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 2, "h": 1}, "either k"),
        ({"k": [2, 3]}, "one cut"),
        ({"k": 51}, "at most"),
        ({"branches": 1}, "at least 2"),
    ],
)
def test_a_bad_cut_leaves_no_figure(arrests, options, message):
    with pytest.raises(ValueError, match=message):
        arrests.cluster.hclust().plot(**options)
    assert not plt.get_fignums()


def test_leaves_that_stand_for_several_rows_are_counted_and_not_named():
    tree = linkage.from_points(np.array([[0.0], [1], [9]]), "complete", Metric("euclidean"))
    ax = draw_dendrogram(tree, pytest.fail, "", rows_in_leaves=np.array([1, 20, 3000]))
    assert words(ax.get_xticklabels()) == ["(3,000)", "(1)", "(20)"]
    assert ax.get_title("right") == "3,021 rows; sizes in brackets"


def test_a_preclustered_tree_counts_rows_and_numbers_as_cutree_does(college):
    tree = college.cluster.hclust("ward", scale=True, precluster=30)
    ax = tree.plot(k=4)
    drawn = pd.Series(rows_under(ax)).groupby(hexes(t.get_color() for t in ax.get_xticklabels()))
    sizes = tree.cutree(4).value_counts()
    assert drawn.sum().to_dict() == {FIRST_COLORS[number - 1]: n for number, n in sizes.items()}
