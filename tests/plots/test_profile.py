import numpy as np
import pandas as pd
import pytest

import pdcluster
from pdcluster.plots.canvas import numbers_as_text
from tests.plots.drawn import words


@pytest.mark.parametrize("stat", ["mean", "median"])
def test_cells_have_own_units_and_colours_z_scores(make, arrests, stat):
    labels = arrests.cluster.cutree(3).to_numpy()
    ax = pdcluster.plot_profile(make(arrests), labels, stat)
    expected = arrests.groupby(labels).agg(stat)
    z_scores = (expected - arrests.mean()) / arrests.std()
    np.testing.assert_allclose(ax.images[0].get_array(), z_scores.T)
    for cell in ax.texts:
        value = expected.iloc[cell.get_position()]
        decimals = 0 if cell.get_position()[1] == 1 else 1  # Assault is in the hundreds
        assert float(cell.get_text()) == pytest.approx(value, abs=0.501 / 10**decimals)
    assert len(ax.texts) == 12
    assert words(ax.get_xticklabels()) == ["1\nn = 16", "2\nn = 14", "3\nn = 20"]
    assert words(ax.get_yticklabels()) == arrests.columns.tolist()
    assert sum(ax.images[0].get_clim()) == 0


def test_text_constants_gaps_and_a_column_named_size(make):
    frame = make(
        {
            "pet": ["cat", "cat", "dog", "dog"],
            "size": [1, 3, 10, 20],
            "constant": [0.1] * 4,
            "gaps": [1.5, 2, np.nan, np.nan],
            "flag": [True, False, True, True],
        }
    )
    ax = pdcluster.plot_profile(frame, ["a", "a", "b", "b"])
    assert words(ax.get_yticklabels()) == ["pet", "size", "constant", "gaps", "flag"]
    cells = ["cat", "dog", "2", "15", "0.100", "0.100", "1.75", "–", "0.50", "1.00"]
    assert words(ax.texts) == cells
    colors = ax.images[0].get_array()
    assert colors.mask[0].all()
    assert colors[2].tolist() == [0, 0]


def test_of_many_columns_the_most_telling_are_shown():
    matrix, labels = np.random.default_rng(0).normal(size=(30, 200)), np.arange(30) % 2
    matrix[:, ::5] += 10 * labels[:, None]
    ax = pd.DataFrame(matrix).cluster.plot_profile(labels)
    assert words(ax.get_yticklabels()) == [str(column) for column in range(0, 200, 5)]
    assert "40 of 200 columns" in ax.get_xlabel()


@pytest.mark.parametrize(
    ("numbers", "spread", "texts"),
    [
        ([20651.3, 702.6], 5000, ["20,651", "703"]),
        ([0.01234, -0.00001], 0.02, ["0.0123", "0.0000"]),
        ([1.7e9 + 0.5, 1.7e9 + 10.5], 5, ["1,700,000,000.5", "1,700,000,010.5"]),
        ([1.234e12, -5e10], 1e12, ["1.23e+12", "−5.00e+10"]),
        ([1e-200, 0], 1e-200, ["1.00e−200", "0.00e+00"]),
        ([np.nan, 0], 0, ["–", "0"]),
    ],
)
def test_numbers_have_the_digits_that_tell_them_apart(numbers, spread, texts):
    assert numbers_as_text(np.array(numbers), spread) == texts


def test_many_long_headings_are_turned_and_still_fit():
    labels = [f"a rather long segment, no. {number:02}" for number in range(25)]
    ax = pd.DataFrame({"x": np.arange(25) / 2}).cluster.plot_profile(labels)
    ax.figure.draw_without_rendering()
    headings = ax.get_xticklabels()
    assert [heading.get_rotation() for heading in headings] == [90] * 25
    assert headings[0].get_window_extent().y1 <= ax.figure.bbox.y1


def test_years_and_days_read_as_such():
    frame = pd.DataFrame({"year": [1999, 2011], "day": pd.date_range("2020", periods=2)})
    cells = words(frame.cluster.plot_profile([1, 2]).texts)
    assert cells == ["1999", "2011", "2020-01-01", "2020-01-02"]
