import re
from datetime import time

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

import pdcluster
from tests.frame_kinds import columns, keeping_order
from tests.reference import dataset


def assert_figures_are_those_of_the_text(table, frame, labels, weights=None):
    weights = pd.Series(1.0 if weights is None else weights, frame.index)
    for label, rule, precision, recall in zip(*columns(table).values(), strict=True):
        found = frame.query(rule).index
        members = frame.index[np.asarray(labels) == label]
        hits = weights[found.intersection(members)].sum()
        assert precision == pytest.approx(hits / weights[found].sum())
        assert recall == pytest.approx(hits / weights[members].sum())


def messy(seed, rows=300):
    """Clusters that rest on three columns of any kind, with gaps in all."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(9, rows))
    answers = ["never", "seldom", "often", "it's always"]
    frame = pd.DataFrame(
        {
            "net spend": np.exp(2 * hidden[0]).round(2),
            "class": hidden[1].round(1).astype(np.float32),
            "visits": np.rint(np.maximum(3 * hidden[2], 0)),
            "member": pd.array(hidden[3] > 0, "boolean"),
            "joined": pd.Timestamp("2021") + pd.to_timedelta(np.rint(9000 * hidden[4]), unit="h"),
            "seen": pd.Timestamp("2021-11-07", tz="America/New_York")
            + pd.to_timedelta(np.rint(900 * hidden[5]), unit="min"),
            "wait": pd.to_timedelta(np.rint(500 * hidden[6]), unit="s"),
            "answer": pd.cut(hidden[7], [-9, -1, 0, 1, 9], labels=answers),
            "town": pd.cut(hidden[8], 7, labels=list("gcaefbd")).astype(str),
        }
    ).mask(rng.random((rows, 9)) < 0.1 * (seed % 2))
    chosen = hidden[(3 * seed + np.arange(3)) % 9]
    return frame, (chosen + 0.2 * rng.normal(size=chosen.shape)).argmax(axis=0)


@pytest.mark.parametrize("seed", range(6))
def test_the_figures_are_those_of_the_rule_as_printed(seed):
    frame, labels = messy(seed)
    weights = np.random.default_rng(seed).random(len(frame)) if seed > 2 else None
    table = pdcluster.rules(frame, labels, weights=weights)
    assert_figures_are_those_of_the_text(table, frame, labels, weights)
    assert table[["precision", "recall"]].min(axis=None) > 0.55


@pytest.mark.parametrize("seed", [1, 2])
def test_every_library_gets_the_same_rules(make, seed):
    frame, labels = messy(seed, rows=100)
    table = pdcluster.rules(keeping_order(make, frame), labels, depth=2)
    assert isinstance(table, make.frame_type)
    assert list(columns(table)) == ["cluster", "rule", "precision", "recall"]
    assert columns(table) == columns(pdcluster.rules(frame, labels, depth=2))


@pytest.mark.parametrize("name", ["college", "iris", "quakes", "swiss"])
@pytest.mark.parametrize(("k", "depth"), [(2, 1), (2, 3), (3, 2), (5, 3)])
def test_no_cluster_does_worse_than_in_a_decision_tree(name, k, depth):
    frame = dataset(name)
    labels = frame.cluster.cutree(k, method="ward", scale=True).to_numpy()
    table = frame.cluster.rules(labels, depth, columns=frame.columns)
    assert_figures_are_those_of_the_text(table, frame, labels)
    votes = (
        DecisionTreeClassifier(max_depth=depth, random_state=0).fit(frame, labels).predict(frame)
    )
    ours = 2 / (1 / table["precision"] + 1 / table["recall"])
    assert (ours >= f1_score(labels, votes, average=None) - 1e-9).all()
    for clause in " or ".join(table["rule"]).split(" or "):
        assert 1 <= len(re.findall("[<>]=?|==", clause)) <= depth


@pytest.mark.parametrize(
    ("values", "rule"),
    [
        ([312.7, 468.1, 523.9, 871.2], "x >= 500"),
        ([0.0121, 0.0128, 0.0131, 0.0139], "x >= 0.013"),
        ([-7.5, -6.1, -3.3, -1.2], "x >= -5"),
        ([1e200, 2e200, 7e200, 9e200], "x >= 5e+200"),
        ([1.0, 1.0, 1 + 2**-52, 1 + 2**-52], "x > 1"),
        ([0, 0, 1, 1], "x == 1"),
        ([False, False, True, True], "x == True"),
        ([1.5, 9.5, None, None], "x.isna()"),
        (["a", "a", "b", "b"], "x == 'b'"),
        (pd.Categorical(list("zyxw"), list("zyxw"), ordered=True), "x >= 'x'"),
        (
            pd.to_datetime(["2020-03-04", "2020-11-17", "2021-02-09", "2022-01-05"]),
            "x >= '2021-01-01'",
        ),
        (
            pd.date_range("2020-06-29 12:00", periods=4, tz="Asia/Tokyo"),
            "x >= '2020-07-01 00:00+09:00'",
        ),
        (pd.to_timedelta([3, 27, 33, 41], unit="D"), "x >= '30 days'"),
        ([time(7, 5), time(11, 40), time(12, 20), time(17)], "x >= '12:00'"),
    ],
)
def test_thresholds_are_round(make, values, rule):
    assert (
        columns(pdcluster.rules(keeping_order(make, {"x": values}), [1, 1, 2, 2], depth=1))["rule"][
            1
        ]
        == rule
    )


def test_ranges_and_lists(make):
    frame = make({"x": [0, 0, 12, 17, 31, 36], "kind": list("abccab")})
    table = pdcluster.rules(frame, [1, 1, 2, 2, 3, 3], columns="x")
    assert columns(table)["rule"] == ["x < 10", "10 <= x < 20", "x >= 20"]
    table = pdcluster.rules(frame, [1, 1, 2, 2, 1, 1], columns="kind")
    assert columns(table)["rule"] == ["kind != 'c'", "kind == 'c'"]


def test_a_tiny_cluster_is_found_among_more_rows_than_are_sampled():
    frame = pd.DataFrame(np.random.default_rng(0).random((100_000, 4)), columns=list("abcd"))
    labels = np.where((frame["a"] > 0.97) & (frame["b"] < 0.05) & (frame["d"] > 0.9), 1, 2)
    table = frame.cluster.rules(labels)
    assert_figures_are_those_of_the_text(table, frame, labels)
    assert table[["precision", "recall"]].to_numpy().tolist() == [[1, 1], [1, 1]]


def test_the_clearest_of_many_columns_is_chosen():
    points = np.random.default_rng(0).normal(size=(12, 2000))
    points[:3, 1234] += 20
    frame = pd.DataFrame(points).add_prefix("gene")
    assert frame.cluster.rules([1] * 3 + [2] * 9)["rule"][0] == "gene1234 >= 10"


@pytest.mark.parametrize("labels", [[1, 1, 1, 1], [1, 2, 1, 2]])
def test_clusters_that_no_rule_sets_apart(make, labels):
    table = pdcluster.rules(make({"x": [5, 5, 7, 7], "same": ["a"] * 4}), labels)
    assert set(columns(table)["rule"]) == set(columns(table)["precision"]) == {None}
    assert table.sentences[1] == ["No rule sets it apart."]


def test_the_threads_change_nothing():
    frame, labels = messy(1, rows=12_000)
    with pdcluster.config(threads=1):
        alone = columns(frame.cluster.rules(labels, depth=2))
    with pdcluster.config(threads=3):
        assert columns(frame.cluster.rules(labels, depth=2)) == alone


def test_a_rule_that_is_little_better_than_a_guess_says_so():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((2000, 2))).cluster.rules(rng.integers(2, size=2000))
    assert all(lines[-1].startswith(("A weak", "No rule")) for lines in table.sentences.values())


@pytest.mark.parametrize("is_ordered", [True, False])
def test_rules_on_intervals_run_too(is_ordered):
    bands = pd.cut([5, 15, 25, 35, 35, np.nan], [0, 10, 20, 30, 40])
    frame = pd.DataFrame({"age": bands if is_ordered else bands.as_unordered()})
    labels = [1, 2, 2, 3, 3, 3]
    assert_figures_are_those_of_the_text(frame.cluster.rules(labels), frame, labels)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2, 3, None, 4], "(1 < x <= 3 or x.isna())"),
        (pd.Categorical([*"abbcd"], ordered=True), "x in ['b', 'c']"),
        (pd.Categorical([*"abcde"], ordered=True), "x >= 'b' and x <= 'd'"),
        (pd.cut([1, 2, 2, 2, 3], range(4)), "x.astype('object').astype('str') == '(1, 2]'"),
    ],
)
def test_a_range_is_said_once(values, expected):
    frame = pd.concat([pd.DataFrame({"x": values})] * 20, ignore_index=True)
    labels = [1, 2, 2, 2, 3] * 20
    table = pdcluster.rules(frame, labels, columns="x")
    assert table["rule"][1] == expected
    assert_figures_are_those_of_the_text(table, frame, labels)
