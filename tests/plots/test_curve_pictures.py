import numpy as np
import polars as pl
import pytest

import pdcluster
from pdcluster.plots.curves import Finding, draw_curve
from tests.frame_kinds import values
from tests.plots.drawn import words

THREE_GROUPS = [1, 2, 3, 21, 22, 23, 41, 42, 43] * 5


@pytest.mark.parametrize("y", ["tot_withinss", "betweenss", "r2"])
def test_elbow_draws_the_column_and_marks_best_k(make, y):
    table = pdcluster.elbow(make(THREE_GROUPS), 6)
    ax = table.plot(y=y)
    curve, line, ring = ax.lines
    assert curve.get_xdata().tolist() == [1, 2, 3, 4, 5, 6]
    np.testing.assert_array_equal(curve.get_ydata(), np.array(values(table[y]), float))
    assert line.get_xdata()[0] == 3
    assert ring.get_xydata().tolist() == [[3, values(table[y])[2]]]
    assert ax.get_title("left") == "The data supports 3 separate clusters"


@pytest.mark.parametrize("y", ["calinski_harabasz", "silhouette"])
def test_other_columns_mark_their_own_best(arrests, y):
    table = arrests.cluster.elbow(6, scale=True, silhouette=True)
    ax = table.plot(y)
    assert ax.lines[1].get_xdata()[0] == table[y].idxmax() != table.bend
    assert ax.get_title("left").endswith(f"at k = {table[y].idxmax()}")


def test_elbow_says_what_it_did_not_find(make, arrests):
    ax = pdcluster.elbow(make([1, 1, 1])).plot()
    assert (len(ax.lines), ax.get_title("left")) == (1, "No separate clusters found")
    ax = pdcluster.elbow(make(arrests), scale=True).plot()
    assert ax.get_title("left") == "No separate clusters found, only a bend at k = 4"
    ax = pdcluster.elbow(make(THREE_GROUPS), 2).plot()
    assert ax.get_title("left") == "At least 3 separate clusters: try a larger k"


def test_the_librarys_own_plots_are_there(arrests):
    for table in (arrests.cluster.elbow(3), arrests.cluster.gap(3, b=2)):
        assert words(table.plot.line().get_legend().texts) == table.columns.tolist()
        assert len(table.plot(kind="bar").patches) == 3 * 4
        assert len(table.plot(y=table.columns[:2].tolist()).lines) == 2
    with pytest.raises(TypeError, match="Only a pandas table"):
        pl.from_pandas(arrests).cluster.elbow(3).plot(kind="bar")


def test_elbow_names_the_columns_that_it_can_draw(arrests):
    table = arrests.cluster.elbow(3)
    with pytest.raises(ValueError, match="Did you mean 'tot_withinss'"):
        table.plot(y="withinss")
    with pytest.raises(ValueError, match="silhouette=True"):
        table.plot(y="silhouette")


def test_hundreds_of_values_make_a_plain_line_on_a_log_scale():
    ks = np.arange(1, 700)
    ax = draw_curve(ks, 1 - 1 / ks, "r2", Finding("", 3))
    assert (ax.get_xscale(), ax.lines[0].get_marker()) == ("log", "")
    assert {"1", "5", "100", "500"} <= set(words(ax.get_xticklabels()))


def test_gap_has_bars_of_one_standard_error(make):
    table = pdcluster.gap(make([0, 1, 2, 3, 50, 51, 52, 53]), 4, b=10)
    ax = table.plot()
    gaps, errors = np.array(values(table["gap"])), np.array(values(table["se"]))
    bars = np.array(ax.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(bars, np.column_stack([gaps - errors, gaps + errors]))
    assert ax.get_title("left") == "The gap points to 2 clusters"
