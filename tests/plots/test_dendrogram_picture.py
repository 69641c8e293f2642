import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy

import pdcluster
from pdcluster.core import linkage
from pdcluster.core.distances.metrics import Metric
from pdcluster.plots.colors import PALETTE, text_color
from pdcluster.plots.dendrogram import Leaves, draw_dendrogram
from tests.plots.drawn import FIRST_COLORS, assert_legible, hexes, legend_of, parts, words

INKS = hexes(map(text_color, PALETTE[:5]))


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
    assert hexes(name.get_color() for name in names) == [INKS[n - 1] for n in labels]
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
    ax = draw_dendrogram(tree, Leaves(pytest.fail, sizes=np.array([1, 20, 3000])), "")
    assert words(ax.get_xticklabels()) == ["(3,000)", "(1)", "(20)"]
    assert ax.get_title("right") == "3,021 rows; sizes in brackets"


def test_a_preclustered_tree_counts_rows_and_numbers_as_cutree_does(college):
    tree = college.cluster.hclust("ward", scale=True, precluster=30)
    ax = tree.plot(k=4)
    drawn = pd.Series(rows_under(ax)).groupby(hexes(t.get_color() for t in ax.get_xticklabels()))
    sizes = tree.cutree(4).value_counts()
    assert drawn.sum().to_dict() == {INKS[number - 1]: n for number, n in sizes.items()}


def test_a_horizontal_tree_is_the_same_tree_on_its_side(arrests):
    tree = arrests.cluster.hclust()
    upright, sideways = tree.plot(5), tree.plot(5, horizontal=True)
    segments = [ax.collections[0].get_segments() for ax in (upright, sideways)]
    for line, turned in zip(*segments, strict=True):
        np.testing.assert_array_equal(line, turned[:, ::-1])
    assert words(sideways.get_yticklabels()) == tree.order.tolist()
    assert sideways.xaxis_inverted()
    assert sideways.yaxis_inverted()


def test_150_rows_are_named_unasked_if_they_have_names(college):
    frame = college[:150]
    tree = frame.cluster.hclust("ward", scale=True)
    ax = tree.plot(4, colors=frame[["Private", "Outstate"]])
    assert_legible(ax.figure)
    assert [name[:20] for name in tree.order] == [name[:20] for name in words(ax.get_yticklabels())]
    assert ax.get_yticklabels()[0].get_fontsize() >= 7
    unnamed = frame.reset_index(drop=True).cluster.hclust("ward", scale=True)
    assert len(rows_under(unnamed.plot())) == 50


@pytest.mark.parametrize("horizontal", [False, True])
@pytest.mark.parametrize("layout", [None, "constrained"])
def test_names_and_legends_stay_on_a_given_figure(arrests, horizontal, layout):
    ax = plt.subplots(figsize=(7, 6), layout=layout)[1]
    arrests.cluster.hclust().plot(4, horizontal=horizontal, colors=arrests.Murder > 8, ax=ax)
    assert_legible(ax.figure)


def boxes(ax):
    """Of the first strip: each box's tip, its share of the strip, and what its colour means."""
    strip, meaning = parts(ax, "strip")[0], {color: name for name, color in legend_of(ax).items()}
    extents = [path.get_extents() for path in strip.get_paths()]
    depth = max(box.y1 for box in extents) - min(box.y0 for box in extents)
    names = [meaning[color] for color in hexes(strip.get_facecolors())]
    found = [(round(box.x0 + 0.5), box.height / depth) for box in extents]
    return pd.DataFrame(found, columns=["tip", "share"]).assign(name=names)


def test_a_strip_follows_its_rows_whatever_their_order(arrests):
    kind = pd.Series(np.where(arrests.UrbanPop > 65, "$urban^$", "_rural"), arrests.index)
    kind["Ohio"] = None
    frame = arrests.assign(Rape=arrests.Rape.mask(arrests.index == "Alaska"))
    tree = frame.cluster.hclust(missing="drop")
    drawn = boxes(tree.plot(3, colors=kind[::-1]))
    assert drawn.name.tolist() == kind.fillna("missing")[tree.order].tolist()


@pytest.mark.parametrize("precluster", [None, 30])
def test_a_folded_branch_shows_the_shares_of_its_rows(college, precluster):
    tree = college.cluster.hclust("ward", scale=True, precluster=precluster)
    ax = tree.plot(branches=4, colors=college.Private)
    drawn = boxes(ax).query("name == 'Yes'")
    found = dict(zip(np.array(rows_under(ax))[drawn.tip], drawn.share, strict=True))
    private = (college.Private == "Yes").groupby(tree.cutree(4)).agg(["size", "mean"])
    assert found == pytest.approx(dict(private[private["mean"] > 0].to_numpy()))


def test_a_fit_keeps_its_colours_and_its_rows(make, arrests):
    frame = make(arrests)
    fit = pdcluster.kmeans(frame, 2).relabel(["high", "low"])
    ax = pdcluster.hclust(frame).plot(colors=fit)
    assert legend_of(ax) == {"high": FIRST_COLORS[0], "low": FIRST_COLORS[1]}
    with pytest.raises(ValueError, match="another order"):
        pdcluster.hclust(make(arrests[::-1].reset_index(drop=True))).plot(
            colors=pdcluster.kmeans(make(arrests.reset_index(drop=True)), 2)
        )


@pytest.mark.parametrize(
    ("colors", "error", "message"),
    [("Murder", TypeError, r"colors=frame\['Murder'\]"), ([1, 2], ValueError, "has 2 values")],
)
def test_colours_that_do_not_fit(arrests, colors, error, message):
    with pytest.raises(error, match=message):
        arrests.cluster.hclust().plot(colors=colors)
