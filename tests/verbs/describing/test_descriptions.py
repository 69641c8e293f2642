"""What `explain` and `rules` share: the rows and columns that count, and how they print."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster
from tests.frame_kinds import columns

both = pytest.mark.parametrize("verb", [pdcluster.explain, pdcluster.rules])
THIRDS = np.repeat([1, 2, 3], 20)
BLURRED = THIRDS + np.random.default_rng(0).normal(size=60) / 2


def figures(table):
    return {name: pytest.approx(column) for name, column in columns(table).items()}


@both
def test_identifiers_and_copies_of_the_labels_say_nothing(make, verb):
    frame = make(
        {
            "CustomerID": 7 * np.arange(60) ** 2,
            "n": np.arange(60),
            "hash": 2**60 + 2**50 * np.arange(60),
            "name": [
                f"{third} {row // 20 if row % 4 == 0 else row}" for row, third in enumerate(THIRDS)
            ],
            "cluster": THIRDS,
            "old_segment": np.minimum(THIRDS, 2),
            "ward": 3 - THIRDS,
            "persona": np.array(["x", "y", "z"])[THIRDS - 1],
            "empty": [None] * 60,
            "x": BLURRED,
        }
    )
    before, table = copy.deepcopy(frame), verb(frame)
    assert columns(table) == columns(verb(make({"x": BLURRED}), THIRDS))
    assert table.notes == ["Left out: columns 'ward', 'persona', with the labels' own groups."]
    assert "persona" in str(verb(frame, columns=["persona", "empty"]).sentences[1])
    assert frame.equals(before)


@both
def test_a_counter_is_known_among_many_rows(verb):
    frame = pd.DataFrame({"n": np.arange(6000), "name": np.arange(6000).astype(str)})
    with pytest.raises(ValueError, match=r"only 'n' \(row counter\), 'name' \(mostly unique text"):
        verb(frame, frame["n"] // 3000)


@both
def test_columns_outside_the_fit_count(verb):
    frame = pd.DataFrame({"x": [0, 1, 9, 10], "paid": [5.5, 5.5, 7.5, 7.5], "who": list("aabb")})
    fit = frame.cluster.kmeans(2, exclude="paid", row_names="who")
    printed = str(verb(frame, fit, exclude="x"))
    assert "paid" in printed
    assert "who" not in printed


@both
def test_weights_count_as_repeated_rows(make, verb, arrests):
    repeats = np.arange(50) % 3
    frame = make(arrests.assign(w=repeats))
    fit = pdcluster.kmeans(frame, 3, weights="w", scale=True)
    rows = np.arange(50).repeat(repeats)
    expected = verb(arrests.iloc[rows], np.array(fit.to_numpy())[rows], 1)
    assert columns(verb(frame, fit, 1)) == figures(expected)
    assert "by weight" in verb(frame, fit, 1).headings[1]
    with pytest.raises(ValueError, match="weights must be finite and not negative"):
        verb(frame, fit, weights=-repeats)


def test_noise_counts_and_dropped_rows_do_not(make):
    frame = make({"x": [0, 1, 2, 20, 21, 22, 74, None], "y": [1, 1, 1, 2, 2, 2, 2, 2]})
    fit = pdcluster.cutree(frame, 2, min_size=2, missing="drop", scale=False)
    assert columns(pdcluster.explain(frame, fit, columns="x"))["overall"][0] == 20
    table = pdcluster.rules(frame, fit, columns="y")
    assert columns(table)["precision"] == [1, 3 / 4]
    assert table.notes == [
        "The figures include 1 row of noise.",
        "Left out: 1 row without a label.",
    ]
    assert columns(pdcluster.rules(frame, [1, 1, 1, 2, 2, 2, None, None]))["precision"] == [1, 1]


@both
def test_labels_of_every_kind(make, verb):
    frame = make([0, 1, 9, 10])
    named = pdcluster.kmeans(frame, 2).relabel(["Low", "High"])
    assert columns(verb(frame, named))["cluster"] == ["Low", "High"]
    assert columns(verb(frame, ["b", "b", "a", None]))["cluster"] == ["a", "b"]
    assert verb(frame, named).headings["High"] == "High (2 rows, 50%)"


@both
def test_vectors_are_the_last_resort(make, verb):
    vectors = [[5.0, 0.5], [5.0, 1.5], [5.0, 8.0], [5.0, 9.0]]
    assert "v[1]" in str(verb(make({"v": vectors}), [1, 1, 2, 2]))
    frame = make({"v": vectors, "topic": list("abbb")})
    assert "v[1]" not in str(verb(frame, [1, 1, 2, 2]))
    assert "v[1]" in str(verb(frame, [1, 1, 2, 2], columns=["v", "topic"]))


@both
def test_bad_input_is_refused(verb):
    frame = pl.DataFrame({"x": [0, 9, 1, 10]})
    with pytest.raises(ValueError, match="another order"):
        verb(frame.sort("x"), frame.cluster.kmeans(2))
    with pytest.raises(TypeError, match="needs all rows in memory"):
        verb(frame.lazy(), [1, 2, 1, 2])
    with pytest.raises(ValueError, match="must be at least 1; got 0"):
        verb(frame, [1, 2, 1, 2], 0)
    with pytest.raises(ValueError, match="infinite values in column 'x', at row 1"):
        verb(pl.DataFrame({"x": [0.0, np.inf]}), [1, 2])


def test_the_print_out(make):
    table = pdcluster.rules(make({"x": [1, 2, 3, 9, 2]}), [1, 1, 1, 2, None])
    assert str(table) == repr(table) == repr(pickle.loads(pickle.dumps(table)))
    assert str(table).splitlines() == [
        "Cluster 1 (3 rows, 75%)",
        "  x < 5",
        "  This finds 100% of the cluster, and 100% of the rows that it finds belong to it.",
        "",
        "Cluster 2 (1 row, 25%)",
        "  x >= 5",
        "  This finds 100% of the cluster, and 100% of the rows that it finds belong to it.",
        "",
        "Left out: 1 row without a label.",
    ]
    assert "precision" in repr(table[:1])


@both
def test_text_stays_text_in_a_notebook(make, verb):
    page = verb(
        make({"<b>x": ["<i>", "<i>", "$a$", "$a$"]}), ["<u>", "<u>", "v", "v"]
    )._repr_html_()
    assert "<li>" in page
    assert "&lt;b&gt;x" in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>"))


def test_an_edited_table_prints_as_it_is(arrests):
    table = arrests.cluster.explain(arrests.cluster.cutree(2))
    table["mine"] = 1
    assert "mine" in repr(table)
    assert "<li>" not in table._repr_html_()


def test_many_clusters_are_cut_short_in_print():
    table = pd.DataFrame({"x": np.arange(40) / 7}).cluster.explain(np.arange(40))
    assert str(table).endswith("And 10 more clusters, in .sentences and the table.")
    assert len(table.sentences) == 40
