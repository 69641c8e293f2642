import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pdcluster
from pdcluster.plots.canvas import numbers_as_text
from tests.plots.drawn import assert_legible, words


def table(ax):
    """The cells' texts, by the name of their row."""
    names = words(ax.get_yticklabels())
    return dict(zip(names, np.reshape(words(ax.texts), (len(names), -1)).tolist(), strict=True))


@pytest.mark.parametrize("stat", ["mean", "median"])
def test_cells_have_own_units_and_colours_z_scores(make, arrests, stat):
    labels = arrests.cluster.cutree(3).to_numpy()
    ax = pdcluster.plot_profile(make(arrests), labels, stat, rank=False)
    expected, overall = arrests.groupby(labels).agg(stat), arrests.agg(stat)
    z_scores = (expected - overall) / arrests.std(ddof=int(stat == "median"))
    if stat == "mean":
        z_scores.loc[2, "Assault"] = 0  # 0.03, which `explain` takes for no difference
    np.testing.assert_allclose(ax.images[0].get_array()[:, :-1], z_scores.T)
    for name, cells in table(ax).items():
        decimals = 0 if name == "Assault" else 1  # it is in the hundreds
        values = [*expected[name], overall[name]]
        assert list(map(float, cells)) == pytest.approx(values, abs=0.501 / 10**decimals)
    assert words(ax.get_xticklabels()) == ["1\nn = 16", "2\nn = 14", "3\nn = 20", "Overall\nn = 50"]
    assert words(ax.get_yticklabels()) == arrests.columns.tolist()
    assert sum(ax.images[0].get_clim()) == 0


def test_rows_are_ranked_and_those_that_do_not_differ_are_named_below(college):
    fit = college.cluster.kmeans(4, scale=True)
    numbers = college.drop(columns="Private")
    explained = numbers.groupby(fit).transform("mean").var() / numbers.var()
    frame = numbers.assign(luck=np.random.default_rng(0).random(777), same=1.5)
    ax = frame.cluster.plot_profile(fit.to_numpy())
    assert list(table(ax)) == explained.sort_values(ascending=False).index.tolist()
    assert ax.get_xlabel() == "Not shown, with no clear difference: luck, same."


def test_colours_are_the_effects_of_explain_and_identifiers_are_left_out():
    rng = np.random.default_rng(0)
    labels = np.repeat([1, 2], 200)
    frame = pd.DataFrame({"customer_id": np.arange(400), "spend": rng.lognormal(2 * labels, 2)})
    frame["age"] = np.where(rng.random(400) < 0.6 * (labels == 2), np.nan, rng.normal(size=400))
    ax = frame.cluster.plot_profile(labels)
    assert list(table(ax)) == ["age: missing", "spend"]
    effects = frame.cluster.explain(labels).query("column == 'spend'").effect
    np.testing.assert_allclose(ax.images[0].get_array()[1, :2], effects)


@pytest.mark.parametrize(
    ("missing", "cells"),
    [(None, ["2", "–", "8", "4"]), ("median", ["2.00", "3.00", "8.00", "3.50"])],
)
def test_gaps_are_skipped_or_filled(missing, cells):
    frame = pd.DataFrame({"x": [1, 3, np.nan, np.nan, np.nan, 8], "y": [0, 2, 4, 6, 8, 1]})
    labels = [1, 1, 2, 2, 2, 3]
    assert table(frame.cluster.plot_profile(labels, missing=missing, rank=False))["x"] == cells
    dropped = frame.cluster.plot_profile(labels, missing="drop", rank=False)
    assert table(dropped)["y"] == ["1", "–", "1", "1"]


def test_a_copy_of_the_labels_is_named_and_not_drawn():
    labels = np.arange(30) % 3
    frame = pd.DataFrame({"kind": np.array(list("abc"))[labels], "x": labels + np.arange(30) / 40})
    ax = frame.cluster.plot_profile(labels)
    assert (list(table(ax)), ax.get_xlabel()) == (["x"], "The same groups as the clusters: kind.")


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
    ax = pdcluster.plot_profile(frame, ["a", "a", "b", "b"], rank=False)
    assert table(ax) == {
        "pet: dog": ["0%", "100%", "50%"],
        "size": ["2.0", "15.0", "8.5"],
        "constant": ["0.100"] * 3,
        "gaps": ["1.75", "–", "1.75"],
        "gaps: missing": ["0%", "100%", "50%"],
        "flag": ["50%", "100%", "75%"],
    }
    assert ax.images[0].get_array()[2, :2].tolist() == [0, 0]


@pytest.mark.parametrize("stat", ["mean", "median"])
def test_a_rare_symptom_shows_its_rates_however_it_is_stored(stat):
    has = np.concatenate([np.arange(100) < rate for rate in (49, 1, 3)])
    ranks = has * (1 + np.arange(300) % 2)
    grades = pd.Categorical.from_codes(ranks, ["none", "mild", "severe"], ordered=True)
    frame = pd.DataFrame({"a": has, "b": has * 1, "c": np.where(has, "yes", "no"), "d": grades})
    ax = frame.cluster.plot_profile(np.repeat([1, 2, 3], 100), stat)
    rates = ["49%", "1%", "3%", "18%"]
    assert table(ax) == dict.fromkeys(["a", "b", "c: yes", "d ≥ mild"], rates)


def test_shares_follow_the_weights(make):
    frame = make({"job": list("aabcaccb"), "w": [3, 3, 1, 1, 1, 2, 1, 4]})
    ax = pdcluster.plot_profile(frame, [1, 1, 1, 1, 2, 2, 2, None], weights="w", rank=False)
    assert table(ax) == {
        "job: a": ["75%", "25%", "58%"],
        "job: b": ["12%", "0%", "8%"],
        "job: c": ["12%", "75%", "33%"],
    }


def test_ordered_answers_show_their_median_in_the_colour_of_their_mean_rank():
    ranks = pd.Series([0, 0, 1, 1, 2, 2, 2])
    frame = pd.DataFrame({"q": pd.Categorical.from_codes(ranks, ["no", "maybe", "yes"], True)})
    ax = frame.cluster.plot_profile([1, 1, 1, 2, 2, 2, 2])
    assert table(ax) == {"q": ["no", "yes", "maybe"]}
    expected = (np.array([1 / 3, 7 / 4]) - ranks.mean()) / ranks.std(ddof=0)
    np.testing.assert_allclose(ax.images[0].get_array()[0, :2], expected)


def test_of_many_columns_the_most_telling_are_shown():
    matrix, labels = np.random.default_rng(0).normal(size=(30, 200)), np.arange(30) % 2
    matrix[:, ::5] += 10 * labels[:, None]
    ax = pd.DataFrame(matrix).cluster.plot_profile(labels, rank=False)
    assert words(ax.get_yticklabels()) == [str(column) for column in range(0, 200, 5)]
    assert "160 columns with smaller differences" in " ".join(ax.get_xlabel().split())


@pytest.mark.parametrize("kind", ["table", "lines"])
@pytest.mark.parametrize("width", [None, 7])
def test_long_names_stay_legible(college, kind, width):
    frame = college.rename(columns={"Apps": "Applications received in the last academic year" * 2})
    names = ["Small private colleges", "Selective", "Mid-range private", "Large state universities"]
    fit = frame.cluster.kmeans(4, scale=True).relabel(names)
    ax = frame.cluster.plot_profile(fit, kind=kind, ax=width and Figure((width, 3)))
    assert_legible(ax.figure)


SERIES = pd.DataFrame(np.random.default_rng(0).normal(size=(18, 4)) + np.array([0, 10, 100, 1000]))
GROUPS = np.repeat([1, 2], 9)


def test_lines_run_along_years_in_their_own_units(make):
    frame = SERIES.set_axis(["1990", "1991", "2000", "2020"], axis=1)
    ax = pdcluster.plot_profile(make(frame), GROUPS, kind="lines")
    assert ax.lines[0].get_xdata().tolist() == [1990, 1991, 2000, 2020]
    expected = [*SERIES.groupby(GROUPS).mean().to_numpy(), SERIES.mean()]
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], expected)
    band = ax.collections[0].get_paths()[0].vertices
    assert set(band[band[:, 0] == 2000, 1]) == set(SERIES[2][:9].quantile([0.25, 0.75]))


def test_lines_of_columns_in_different_units_are_z_scores():
    ax = SERIES.set_axis(list("abcd"), axis=1).cluster.plot_profile(GROUPS, kind="lines")
    z_scores = (SERIES - SERIES.mean()) / SERIES.std()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), z_scores[:9].mean())
    assert (ax.get_ylabel(), words(ax.get_xticklabels())) == ("Mean z-score", list("abcd"))


def test_lines_of_a_correlation_fit_show_shapes():
    fit = SERIES.cluster.cutree(1, metric="correlation")
    shapes = SERIES.sub(SERIES.mean(axis=1), axis=0).div(SERIES.std(axis=1), axis=0)
    for z_scores, expected in ((None, shapes), (False, SERIES)):
        ax = SERIES.cluster.plot_profile(fit, kind="lines", z_scores=z_scores)
        np.testing.assert_allclose(ax.lines[0].get_ydata(), expected.mean())


def test_lines_run_along_a_vector_or_dates():
    frame = pd.DataFrame({"series": list(SERIES.to_numpy())})
    ax = frame.cluster.plot_profile(frame.cluster.kmeans(1), kind="lines")
    np.testing.assert_allclose(ax.lines[0].get_ydata(), SERIES.mean())
    days = pd.date_range("2020-01-01", periods=4, freq="MS")
    for names in (days, days.astype(str), days.to_period()):
        ax = SERIES.set_axis(names, axis=1).cluster.plot_profile(GROUPS, kind="lines")
        assert list(ax.lines[0].get_xdata()) == list(days)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "line"}, "Did you mean 'lines'"),
        ({"kind": "lines", "columns": [0]}, "at least 2 numeric columns"),
        ({"z_scores": "rows"}, "applies to kind='lines'"),
        ({"kind": "lines", "z_scores": "row"}, "Did you mean 'rows'"),
    ],
)
def test_what_it_cannot_draw(options, message):
    with pytest.raises(ValueError, match=message):
        SERIES.cluster.plot_profile(GROUPS, **options)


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
    ax = pd.DataFrame({"x": np.arange(25) % 7}).cluster.plot_profile(labels, ax=Figure((7, 3)))
    ax.figure.draw_without_rendering()
    headings = ax.get_xticklabels()
    assert [heading.get_rotation() for heading in headings] == [90] * 26
    assert headings[0].get_window_extent().y1 <= ax.figure.bbox.y1


def test_years_and_days_read_as_such():
    frame = pd.DataFrame({"year": [1999, 2011], "day": pd.date_range("2020", periods=2, freq="2D")})
    assert table(frame.cluster.plot_profile([1, 2])) == {
        "year": ["1999", "2011", "2005"],
        "day": ["2020-01-01", "2020-01-03", "2020-01-02"],
    }


def test_the_answers_of_a_survey_are_written_in_full():
    answers = ["Moderately inaccurate", "Neither agree nor disagree", "Moderately accurate"]
    frame = pd.DataFrame({"item": pd.Categorical(answers * 9, answers, ordered=True)})
    ax = pdcluster.plot_profile(frame, [1, 2, 3] * 9, columns="item")
    assert table(ax)["item"][:3] == answers
    assert_legible(ax.figure)
