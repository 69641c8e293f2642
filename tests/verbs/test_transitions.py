"""`transitions`, against pandas' crosstab."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdcluster
from tests.frame_kinds import columns

labellings = st.dictionaries(st.integers(1, 30), st.integers(1, 4)).map(
    lambda labels: pd.Series(labels | {0: 1})
)


@given(labellings, labellings)
def test_it_is_the_crosstab_of_the_matched_labels(before, after):
    both = pd.DataFrame({"before": before, "after": pdcluster.match(after, before)})
    both = both.astype("Int64").astype("string").fillna({"before": "new", "after": "gone"})
    table = pdcluster.transitions(before, after).rename(index=str, columns=str)
    expected = pd.crosstab(both["before"], both["after"]).reindex_like(table).fillna(0)
    assert table.to_numpy().tolist() == expected.to_numpy().tolist()
    assert table.to_numpy().sum() == len(both)


def test_numbers_take_the_earlier_names_and_names_stay():
    before = pd.Series(pd.Categorical(["low", "low", "high"], ["low", "high"], ordered=True))
    refitted = pdcluster.transitions(before, pd.Series([2, 2, 1]))
    assert refitted.to_dict("list") == {"low": [2, 0, 0], "high": [0, 1, 0], "gone": [0, 0, 0]}
    swapped = pdcluster.transitions(before, pd.Series(["high", "high", "low"]))
    assert swapped.to_dict("list") == {"low": [0, 1, 0], "high": [2, 0, 0], "gone": [0, 0, 0]}
    assert swapped.index.tolist() == ["low", "high", "new"]


def test_numbers_from_one_model_can_stay():
    table = pdcluster.transitions([1, 1, 2], [2, 2, 1], match=False)
    assert table.to_numpy().tolist() == [[0, 2, 0], [1, 0, 0], [0, 0, 0]]


def test_a_null_label_is_an_absent_row():
    table = pdcluster.transitions(
        pl.Series([1, 2, None, None, 2]), pl.Series([7, 5, 5, None, None])
    )
    assert columns(table) == {
        "before": ["1", "2", "new"],
        "1": [1, 0, 0],
        "2": [0, 1, 1],
        "gone": [0, 1, 0],
    }


def test_frames_pair_on_a_key(make):
    before = make({"id": ["a", "b", "c"], "cluster": [1, 2, 2]})
    after = make({"id": ["d", "c", "a"], "cluster": [2, 1, 2]})
    table = pdcluster.transitions(before, after, on="id")
    assert type(table) is type(before)
    counts = [columns(table)[name] for name in list(columns(table))[-3:]]
    assert counts == [[1, 0, 1], [0, 1, 0], [0, 1, 0]]


def test_clusters_called_new_and_gone_keep_their_counts():
    table = pdcluster.transitions(pd.Series(["new", "gone"]), pd.Series(["gone", "gone", "new"]))
    assert table.index.tolist() == ["gone", "new", "new_"]
    assert table.to_dict("list") == {"gone": [1, 1, 0], "new": [0, 0, 1], "gone_": [0, 0, 0]}


@pytest.mark.parametrize(
    ("after", "on", "message"),
    [
        (
            {"id": [1, 1], "cluster": [1, 2]},
            "id",
            "'id' of after must .* but repeats 1",
        ),
        ({"id": [1, np.nan], "cluster": [1, 2]}, "id", "'id' of after has missing values"),
        ({"id": [1, 2], "segment": [1, 2]}, "id", "after has no column 'cluster'"),
        ({"id": [3, 4], "cluster": [1, 2]}, "id", "No row has a label in both"),
        ({"id": [1, 2], "cluster": [1, 2]}, "key", "on= names column 'key'"),
        ({"id": [1, 2], "cluster": [1, 2]}, None, "as on="),
    ],
)
def test_errors_name_the_cause(after, on, message):
    before = pd.DataFrame({"id": [1, 2], "cluster": [1, 2]})
    with pytest.raises((ValueError, KeyError, TypeError), match=message):
        pdcluster.transitions(before, pd.DataFrame(after), on=on)


def test_polars_labels_of_other_rows_need_a_key():
    with pytest.raises(ValueError, match="on="):
        pdcluster.transitions(pl.Series([1, 2]), pl.Series([1, 2, 2]))


def test_renumbering_what_may_be_predictions_gets_a_warning():
    frame = pd.DataFrame({"x": [0.0, 1, 10, 11, 12, 20]})
    fit = frame.cluster.kmeans(3)
    later = fit.predict(frame + 10)
    with pytest.warns(UserWarning, match="2 as 1, 3 as 2.*match=False"):
        pdcluster.transitions(fit, later)
    assert pdcluster.transitions(fit, later, match=False).loc[1, 2] == 2
    assert pdcluster.transitions(fit, later, match=True).loc[1, 1] == 2
    assert pdcluster.transitions(fit, fit.predict(frame)).loc[1, 1] == 2


def test_booleans_are_not_renumbered():
    table = pdcluster.transitions(pd.Series([True, True, False]), pd.Series([False, False, True]))
    assert table.to_numpy().tolist() == [[0, 1, 0], [2, 0, 0], [0, 0, 0]]
