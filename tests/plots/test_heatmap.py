import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

import pdcluster
from tests.frame_kinds import values
from tests.plots.drawn import FIRST_COLORS, assert_legible, hexes, legend_of, parts, words


@pytest.mark.parametrize("scale", [False, True])
def test_z_scores_in_the_order_of_both_trees(make, arrests, scale):
    frame = make(arrests.reset_index())
    figure = pdcluster.plot_heatmap(frame, 4, method="average", scale=scale, row_names="state")
    cells, (band,) = figure.axes[0], parts(figure, "clusters")
    z_scores = (arrests - arrests.mean()) / arrests.std()
    tree = arrests.cluster.hclust("average", scale=scale)
    columns = z_scores.T.cluster.hclust("average").order
    assert words(cells.get_yticklabels()) == tree.order.tolist()
    assert words(cells.get_xticklabels()) == columns.tolist()
    np.testing.assert_allclose(cells.images[0].get_array(), z_scores.loc[tree.order, columns])
    labels = tree.cutree(4)[tree.order]
    assert len(band.texts) == 4
    for number in band.texts:
        assert labels.iloc[int(number.get_position()[1])] == int(number.get_text())


def test_values_in_their_own_unit(arrests):
    cells = arrests.cluster.plot_heatmap(z_scores=False, scale=True).axes[0]
    drawn = arrests.loc[words(cells.get_yticklabels()), words(cells.get_xticklabels())]
    np.testing.assert_allclose(cells.images[0].get_array(), drawn)


def test_averaged_rows_stay_beside_their_cluster():
    frame = pd.DataFrame({"x": np.repeat([0.0, 1.0], [300, 477])})
    (cells,) = frame.cluster.plot_heatmap(2, z_scores=False).axes
    (band,) = parts(cells, "clusters")
    drawn = cells.images[0].get_array()[:, 0]
    first_size = 2 * band.texts[0].get_position()[1]
    assert len(drawn) == 500
    assert np.mean(drawn == drawn[0]) == pytest.approx(first_size / 777, abs=1 / 500)
    assert cells.get_ylabel() == "777 rows, neighbours averaged"


def test_a_wide_frame_is_averaged_across():
    cells = pd.DataFrame(np.random.default_rng(0).random((5, 900))).cluster.plot_heatmap().axes[0]
    assert cells.images[0].get_array().shape == (5, 500)
    assert cells.get_xlabel() == "900 columns, neighbours averaged"


def test_it_takes_the_place_of_a_subplot(arrests):
    figure, (left, right) = plt.subplots(1, 2)
    assert arrests.cluster.plot_heatmap(ax=right) is figure
    assert right not in figure.axes
    assert all(ax.bbox.x0 > left.bbox.x1 for ax in [figure.axes[1], *figure.axes[1].child_axes])


def test_what_it_cannot_draw(arrests):
    with pytest.raises(ValueError, match="at least 2 rows"):
        arrests.head(1).cluster.plot_heatmap()
    with pytest.raises(ValueError, match="from_square"):
        arrests.cluster.dist().to_frame().cluster.plot_heatmap()


GENES, TISSUE = pdcluster.datasets.tissues()
FEW = GENES.iloc[::4, ::9]


def shown(figure):
    """The cells, under the names that stand beside them."""
    ax = figure.axes[0]
    cells = ax.images[0].get_array().filled(np.nan)
    return pd.DataFrame(cells, words(ax.get_yticklabels()), words(ax.get_xticklabels()))


def strip(figure, gid, number=0):
    """What the legends say that a strip's colours mean."""
    meaning = {color: name for name, color in legend_of(figure).items()}
    pixels = parts(figure, gid)[::-1][number].images[0].get_array().reshape(-1, 4)
    return [meaning[color] for color in hexes(pixels)]


def assert_follows(names, rows, method, metric):
    """Every branch of SciPy's tree is a run of the names."""
    place = np.array([names.index(name) for name in rows.index])
    _, nodes = hierarchy.to_tree(hierarchy.linkage(rows, method, metric), rd=True)
    for node in nodes:
        assert np.ptp(place[node.pre_order()]) == node.count - 1


@pytest.mark.parametrize(
    "options",
    [{"z_scores": "rows"}, {"metric": "correlation"}, {"metric": "cityblock", "z_scores": "rows"}],
)
def test_z_scores_by_row_under_two_trees_of_one_metric(options):
    cells = shown(FEW.cluster.plot_heatmap(method="average", **options))
    z_scores = FEW.sub(FEW.mean(axis=1), axis=0).div(FEW.std(axis=1), axis=0)
    np.testing.assert_allclose(cells, z_scores.loc[cells.index, cells.columns])
    metric = options.get("metric", "euclidean")
    assert_follows(list(cells.index), z_scores, "average", metric)
    assert_follows(list(cells.columns), z_scores.T, "average", metric)


def test_counts_are_drawn_as_they_are_under_their_own_metric():
    cells = shown(FEW.cluster.plot_heatmap(metric="braycurtis"))
    np.testing.assert_allclose(cells, FEW.loc[cells.index, cells.columns])
    assert_follows(list(cells.columns), FEW.T, "complete", "braycurtis")


def test_constant_rows_and_columns_are_no_obstacle():
    frame = FEW.assign(flat=5.0)
    assert not shown(frame.cluster.plot_heatmap(metric="correlation", z_scores=True)).flat.any()
    frame.loc["silent"] = 0.0
    assert not shown(frame.cluster.plot_heatmap(z_scores="rows")).loc["silent"].any()


def test_false_keeps_the_order_and_a_cut_is_then_a_strip():
    figure = FEW.cluster.plot_heatmap(2, row_tree=False, column_tree=False, z_scores=False)
    pd.testing.assert_frame_equal(shown(figure), FEW, check_names=False)
    assert not parts(figure, "row tree") + parts(figure, "column tree")
    runs = FEW.cluster.cutree(2).loc[lambda labels: labels.diff() != 0]
    band = parts(figure, "clusters")[0].collections[0].get_array().reshape(-1, 4)
    assert hexes(band) == [FIRST_COLORS[number - 1] for number in runs]


@pytest.mark.parametrize("kind", [int, str])
def test_years_keep_their_order_unless_a_tree_is_asked_for(kind):
    frame = GENES.iloc[:5, :57].set_axis(list(map(kind, range(1958, 2015))), axis=1)
    figure = frame.cluster.plot_heatmap(row_tree=False, z_scores=False)
    np.testing.assert_array_equal(figure.axes[0].images[0].get_array(), frame)
    assert words(figure.axes[0].get_xticklabels())[:2] == ["1960", "1965"]
    assert figure.axes[0].get_xticks()[0] == 2.5
    assert parts(frame.cluster.plot_heatmap(column_tree=True), "column tree")


def test_given_trees_are_matched_by_name():
    rows, columns = FEW[::-1].cluster.hclust("single"), FEW.T[::-1].cluster.hclust("ward")
    figure = FEW.cluster.plot_heatmap(3, row_tree=rows, column_tree=columns, z_scores=False)
    cells = shown(figure)
    assert (list(cells.index), list(cells.columns)) == (list(rows.order), list(columns.order))
    np.testing.assert_allclose(cells, FEW.loc[cells.index, cells.columns])
    numbers = rows.cutree(3)[rows.order].unique()
    assert words(parts(figure, "clusters")[0].texts) == list(map(str, numbers))


def test_signed_values_diverge_from_zero_and_a_spike_does_not_take_the_scale():
    def image(frame, **options):
        return frame.cluster.plot_heatmap(z_scores=False, **options).axes[0].images[0]

    signed, plain = image(FEW - 7), image(FEW)
    assert (signed.cmap.name, signed.norm(0)) == ("RdBu_r", 0.5)
    assert (plain.cmap.name, plain.get_clim()) == ("viridis", (FEW.min().min(), FEW.max().max()))
    spiked = image(FEW.mask(FEW.max().max() == FEW, 1e4), scale=False, cmap="magma")
    assert (spiked.cmap.name, spiked.get_clim()[1] < 15) == ("magma", True)
    logged = image(2**FEW, log=True)
    assert logged.norm(2**9 - 1) - logged.norm(2**8 - 1) == pytest.approx(
        logged.norm(2**8 - 1) - logged.norm(2**7 - 1)
    )


NAMES = list(FEW.columns)
KNOWN = TISSUE[NAMES]


@pytest.mark.parametrize(
    "colors",
    [
        TISSUE[::-1],
        TISSUE.to_frame(),
        TISSUE.to_dict(),
        TISSUE.reset_index(),
        pl.DataFrame({"tissue": list(TISSUE), "sample": list(TISSUE.index)}),
        {"tissue": TISSUE},
        list(KNOWN),
        pl.Series(list(KNOWN)),
    ],
)
def test_column_colours_follow_the_names(colors):
    figure = FEW.cluster.plot_heatmap(column_colors=colors)
    assert strip(figure, "column strip") == TISSUE[shown(figure).columns].tolist()


def test_a_level_of_the_columns_is_a_strip():
    frame = FEW.set_axis(pd.MultiIndex.from_arrays([KNOWN, NAMES]), axis=1)
    figure = frame.cluster.plot_heatmap(column_colors="tissue")
    assert strip(figure, "column strip") == [name.split(",")[0] for name in shown(figure)]


def test_row_colours_are_no_features_and_skip_dropped_rows(make):
    frame = FEW.assign(batch=np.arange(13) % 3, kind=list("ab" * 6 + "a")).reset_index()
    frame.iloc[2, 1] = np.nan
    options = {"row_colors": ["batch", "kind"], "row_names": "gene", "missing": "drop"}
    figure = pdcluster.plot_heatmap(make(frame), 2, **options)
    cells = shown(figure)
    assert (sorted(cells.columns), len(cells)) == (sorted(NAMES), 12)
    expected = frame.set_index("gene").loc[cells.index]
    assert strip(figure, "row strip", 0) == expected.batch.astype(str).tolist()
    assert strip(figure, "row strip", 1) == expected.kind.tolist()
    assert not set(legend_of(figure).values()) & set(FIRST_COLORS)


def test_amounts_get_a_ramp_and_colours_stay_themselves():
    own = ["#ff0000", "#00ff00"] * 6 + ["#ff0000"]
    figure = FEW.cluster.plot_heatmap(row_tree=False, row_colors={"age": np.arange(13.0), "": own})
    colors, ages = (each.images[0].get_array()[:, 0] for each in parts(figure, "row strip"))
    assert hexes(colors) == own
    assert (np.diff(ages[:, :3].sum(axis=1)) < 0).all()
    assert parts(figure, "colour bar")[1].get_ylim() == (0, 12)


def test_labels_group_the_rows_as_their_fit_saw_them(make, arrests):
    frame = make(arrests.reset_index())
    options = {"columns": ["Murder", "Assault", "Rape"], "log": "Assault", "row_names": "state"}
    fit = pdcluster.kmeans(frame, 3, scale=True, **options).relabel(["A", "B", "C"])
    figure = pdcluster.plot_heatmap(frame, fit)
    cells, labels = shown(figure), pd.Series(values(fit), arrests.index)
    assert labels[cells.index].is_monotonic_increasing
    assert words(parts(figure, "clusters")[0].texts) == ["A", "B", "C"]
    prepared = arrests.assign(Assault=np.log1p(arrests.Assault))[options["columns"]]
    z_scores = (prepared - prepared.mean()) / prepared.std()
    np.testing.assert_allclose(cells, z_scores.loc[cells.index, cells.columns])
    assert_follows(list(cells.index), z_scores[labels == "B"], "complete", "euclidean")


def test_plain_labels_with_noise_and_gower_with_gaps():
    frame = pd.DataFrame({"x": [0, 9, 1, np.nan, 5], "pet": list("cdcdf")}, index=list("abcde"))
    figure = frame.cluster.plot_heatmap([2, 1, 2, 1, None], metric="gower", z_scores=False)
    cells = shown(figure)
    assert list(cells.index) == list("bdace")
    assert cells["pet=d"].tolist() == [1, 1, 0, 0, 0]
    assert np.isnan(cells.x["d"])
    assert list(legend_of(figure)) == ["1 (n = 2)", "2 (n = 2)", "no label (n = 1)", "missing"]


def test_large_clusters_need_no_trees():
    x = np.random.default_rng(0).random(12_000)
    figure = pd.DataFrame({"x": x, "y": 2 * x}).cluster.plot_heatmap(x > 0.5, scale=True)
    assert not parts(figure, "row tree")
    assert (np.diff(figure.axes[0].images[0].get_array()[:, 0]) > 0).all()


@pytest.mark.parametrize(
    "target",
    [
        lambda: None,
        lambda: Figure((7, 3)),
        lambda: plt.subplots()[1],
        lambda: plt.subplots(figsize=(8, 5), layout="constrained")[1],
    ],
)
def test_no_labels_collide(target):
    frame = GENES.iloc[:30, ::5].rename(index={GENES.index[0]: "a very long name " * 9})
    about = {"tissue": TISSUE, "total expression": GENES.sum()}
    options = {"row_colors": frame.mean(axis=1).rename("mean") > 7, "column_colors": about}
    assert_legible(frame.cluster.plot_heatmap(4, z_scores="rows", **options, ax=target()))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"k": [2, 3]}, ValueError, "one cut"),
        ({"k": [1] * 13, "h": 2}, ValueError, "Labels need no cut"),
        ({"k": "ward"}, KeyError, "labels= names column 'ward'"),
        ({"z_scores": "row"}, ValueError, "Did you mean 'rows'"),
        ({"cmap": "virids"}, ValueError, "Did you mean 'viridis'"),
        ({"row_tree": "ward"}, TypeError, "True, False or a Tree"),
        ({"row_tree": FEW[1:].cluster.hclust()}, ValueError, f"lacks row '{FEW.index[0]}'"),
        ({"row_colors": TISSUE}, ValueError, "189 values"),
        ({"row_colors": [NAMES[0], "batch"]}, KeyError, "row_colors= names column 'batch'"),
        ({"column_colors": TISSUE[1:]}, ValueError, "lacks column 'cerebellum_1'"),
        ({"column_colors": ["a", "b"]}, ValueError, "2 values.*21 columns"),
        ({"column_colors": "tissue"}, KeyError, "Pass a Series"),
    ],
)
def test_a_bad_argument_leaves_no_figure(options, error, message):
    with pytest.raises(error, match=message):
        FEW.cluster.plot_heatmap(**options)
    assert not plt.get_fignums()


def test_a_strip_of_many_dates_shades_them_all():
    days = pd.date_range("2020", periods=41)
    frame = pd.DataFrame({"x": np.arange(41.0) % 7, "y": np.arange(41.0) % 5, "day": days})
    figure = frame.cluster.plot_heatmap(row_colors="day")
    assert list(legend_of(figure)) == days[::10].strftime("%Y-%m-%d").tolist()
    (strip,) = parts(figure, "row strip")
    assert len(set(hexes(strip.images[0].get_array()[:, 0]))) == 41
