import numpy as np
import pytest

import pdcluster
from pdcluster.plots.curves import draw_curve
from tests.frame_kinds import values
from tests.plots.drawn import words

THREE_GROUPS = [1, 2, 3, 21, 22, 23, 41, 42, 43] * 5


@pytest.mark.parametrize("y", ["tot_withinss", "r2", "calinski_harabasz", "silhouette"])
def test_elbow_draws_the_column_and_marks_best_k(make, y):
    table = pdcluster.elbow(make(THREE_GROUPS), 6, silhouette=True)
    ax = table.plot(y=y)
    curve, line, ring = ax.lines
    assert curve.get_xdata().tolist() == [1, 2, 3, 4, 5, 6]
    np.testing.assert_array_equal(curve.get_ydata(), np.array(values(table[y]), float))
    assert line.get_xdata()[0] == 3
    assert ring.get_xydata().tolist() == [[3, values(table[y])[2]]]
    assert words(ax.texts) == ["elbow: k = 3"]


def test_elbow_says_when_there_is_none(make):
    ax = pdcluster.elbow(make([1, 1, 1])).plot()
    assert (len(ax.lines), ax.get_title("right")) == (1, "no clear elbow")


def test_elbow_names_the_columns_that_it_can_draw(arrests):
    table = arrests.cluster.elbow(3)
    with pytest.raises(ValueError, match="Did you mean 'tot_withinss'"):
        table.plot(y="withinss")
    with pytest.raises(ValueError, match="silhouette=True"):
        table.plot(y="silhouette")


def test_hundreds_of_values_make_a_plain_line_on_a_log_scale():
    ks = np.arange(1, 700)
    ax = draw_curve(ks, 1 - 1 / ks, "r2", 3, "elbow")
    assert (ax.get_xscale(), ax.lines[0].get_marker()) == ("log", "")
    assert {"1", "5", "100", "500"} <= set(words(ax.get_xticklabels()))


def test_gap_has_bars_of_one_standard_error(make):
    table = pdcluster.gap(make([0, 1, 2, 3, 50, 51, 52, 53]), 4, b=10)
    ax = table.plot()
    gaps, errors = np.array(values(table["gap"])), np.array(values(table["se"]))
    bars = np.array(ax.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(bars, np.column_stack([gaps - errors, gaps + errors]))
    assert words(ax.texts) == ["1-SE rule: k = 2"]
