from datetime import time

import numpy as np
import pandas as pd
import pytest

import pdcluster
from tests.frame_kinds import columns, keeping_order
from tests.reference import r_answers

HALVES = np.repeat([1, 2], 100)


def explained(frame, labels=HALVES, n=99, **options):
    return pd.DataFrame(columns(pdcluster.explain(frame, labels, n, **options)))


def test_effects_are_those_of_catdes(college):
    answers = r_answers("explaining")
    labels = np.array(answers["labels"])
    ours = explained(college, labels).set_index(["cluster", "column"])
    theirs = pd.DataFrame(answers["numbers"]).set_index(["cluster", "name"])
    # R's test value is the effect, times a factor that grows with the size of the cluster.
    sizes = np.bincount(labels)[theirs.index.get_level_values("cluster")]
    theirs["effect"] = theirs["v.test"] / np.sqrt(sizes * 776 / (777 - sizes))
    numbers = ours[ours["level"].isna()]
    is_clear = theirs["v.test"].abs() >= 2
    assert set(theirs.index[is_clear & (theirs["effect"].abs() > 0.1)]) <= set(numbers.index)
    assert set(numbers.index) <= set(theirs.index[is_clear])
    expected = theirs.loc[numbers.index, ["Mean.in.category", "Overall.mean", "effect"]]
    np.testing.assert_allclose(numbers[["value", "overall", "effect"]], expected)
    levels = ours.dropna(subset="level")
    excesses = pd.DataFrame(answers["levels"]).query("`v.test` > 0").sort_values("cluster")
    assert ("Private=" + levels["level"]).tolist() == excesses["name"].tolist()
    np.testing.assert_allclose(100 * levels[["value", "overall"]], excesses[["Mod.Cla", "Global"]])


def test_the_strongest_come_first_in_every_library(make, college):
    labels = r_answers("explaining")["labels"]
    table = pdcluster.explain(make(college.reset_index()), labels, n=3)
    assert isinstance(table, make.frame_type)
    found, everything = pd.DataFrame(columns(table)), explained(college, labels)
    assert list(found) == ["cluster", "column", "level", "value", "overall", "effect"]
    ranked = everything.sort_values("effect", key=abs, ascending=False)
    expected = ranked.groupby("cluster").head(3).sort_values("cluster", kind="stable")
    assert found["column"].tolist() == expected["column"].tolist()
    assert found["effect"].tolist() == expected["effect"].tolist()


def test_every_kind_of_column_has_its_sentence(make):
    def halves(first, second):
        return [first] * 100 + [second] * 100

    answers = ["poor", "fair", "unused", "good", "great"]
    frame = keeping_order(
        make,
        {
            "spend": halves(1000.0, 3000.0),
            "member": [True] * 10 + [False] * 120 + [True] * 70,
            "dummy": halves(1, 0),
            "joined": pd.to_datetime(halves("2020-01-01", "2020-01-31")),
            "wait": pd.to_timedelta(halves(3, 5), unit="h"),
            "opens": halves(time(8), time(9)),
            "town": ["Ayr"] * 80 + ["Ely", "Rye"] * 60,
            "rating": pd.Categorical(
                ["poor", "fair"] * 50 + ["good", "great"] * 50, answers, ordered=True
            ),
            "age": [None] * 60 + [40.0] * 140,
        },
    )
    assert set(pdcluster.explain(frame, HALVES, 20).sentences[1]) == {
        "spend is much lower: 1,000 on average, against 2,000 overall.",
        "member is less often True: 10%, against 40% overall.",
        "dummy is always 1: 100%, against 50% overall.",
        "joined is much earlier: 2020-01-01 on average, against 2020-01-16 overall.",
        "wait is much shorter: 3 hours on average, against 4 hours overall.",
        "opens is much earlier: 08:00 on average, against 08:30 overall.",
        'town is more often "Ayr": 80%, against 40% overall.',
        'rating is always "fair" or lower: 100%, against 50% overall.',
        "age is more often missing: 60%, against 30% overall.",
    }


def test_a_rare_level_does_not_outrank_what_the_cluster_shares():
    rng, labels = np.random.default_rng(0), np.repeat([1, 2], [100, 9900])
    jobs = np.where(np.arange(10_000) < 3, "teacher", rng.integers(1500, size=10_000).astype(str))
    frame = pd.DataFrame({"job": jobs, "age": rng.normal(size=10_000) + 0.5 * (labels == 1)})
    assert explained(frame, labels).query("cluster == 1")["column"].iloc[0] == "age"
    frame.loc[:49, "job"] = "teacher"
    first = explained(frame, labels).iloc[0]
    assert first[["level", "value", "overall"]].tolist() == ["teacher", 0.5, 0.005]


def test_low_spenders_show_beside_a_few_huge_amounts():
    rng = np.random.default_rng(0)
    spend = np.exp(rng.normal(size=200) + 3 * HALVES)
    spend[-1] = 1e6
    frame = pd.DataFrame({"spend": spend, "age": rng.normal(size=200) + HALVES})
    first, logarithms = explained(frame).iloc[0], np.log1p(spend)
    assert first["column"] == "spend"
    assert first[["value", "overall"]].tolist() == pytest.approx([spend[:100].mean(), spend.mean()])
    assert first["effect"] == pytest.approx(
        (logarithms[:100].mean() - logarithms.mean()) / logarithms.std()
    )


def test_one_huge_amount_sets_no_cluster_apart():
    spend = np.tile(np.arange(100.0) * 1.5, 20)
    spend[0] = 1e6
    table = pdcluster.explain(pd.DataFrame({"spend": spend}), np.repeat([1, 2], 1000))
    assert len(table) == 0
    assert table.sentences == {1: ["No column sets it apart."], 2: ["No column sets it apart."]}


def test_the_logarithms_of_a_fit_are_followed(arrests):
    fit = arrests.cluster.kmeans(2, log=["Assault"], scale=True)
    logged = arrests.assign(Assault=np.log1p(arrests["Assault"]))
    expected = explained(logged, fit.to_numpy())["effect"].tolist()
    assert explained(arrests, fit)["effect"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(("factor", "offset"), [(1, 1.7e9), (1e200, 0), (1e-200, 0)])
def test_units_change_no_effect(arrests, factor, offset):
    labels = arrests["Assault"] > 150
    expected = explained(arrests, labels)["effect"].tolist()
    found = explained(arrests * factor + offset, labels)
    assert found["effect"].tolist() == pytest.approx(expected, rel=1e-6)
    assert found["overall"][0] == pytest.approx(arrests["Assault"].mean() * factor + offset)


def test_slabs_with_gaps_add_up():
    rng = np.random.default_rng(0)
    labels = np.sort(rng.integers(3, size=150_000))
    frame = pd.DataFrame(rng.normal(size=(150_000, 2)) + labels[:, None] ** 2 + 1e6)
    frame.loc[:70_000, 0] = np.nan
    found = explained(frame, labels).query("level.isna()").set_index(["cluster", "column"])
    expected = ((frame.groupby(labels).mean() - frame.mean()) / frame.std(ddof=0)).stack().dropna()
    assert found["effect"].to_dict() == pytest.approx(expected.to_dict(), rel=1e-7)


def test_a_mean_of_few_rows_says_so():
    frame = pd.DataFrame({"x": [9.0] * 30 + [None] * 70 + [2.0] * 100})
    assert "(known for 30% of the cluster)" in pdcluster.explain(frame, HALVES).sentences[1][0]


def test_random_groups_have_little_to_tell():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 100))).mask(rng.random((200, 100)) < 0.2)
    assert len(explained(frame)) < 0.06 * 2 * 2 * 100  # of means and gaps, in both clusters


def test_the_words_for_skewed_amounts_follow_the_means():
    rng = np.random.default_rng(0)
    spend = np.repeat([60.0, 30, 150], 100) * rng.lognormal(0, 0.5, 300)
    spend[-1] = 1e5
    table = pdcluster.explain(pd.DataFrame({"spend": spend}), np.repeat([1, 2, 3], 100))
    assert table.sentences[2][0].startswith("spend is much lower")
    frame = pd.DataFrame({"pay": [*np.linspace(99, 103, 100), *[5, 157] * 50], "x": HALVES * 9.5})
    fit = frame.cluster.kmeans(2, log=["pay"])
    assert "pay is slightly higher: 101 on average, against 91" in str(frame.cluster.explain(fit))


def test_years_have_no_comma():
    table = pdcluster.explain(pd.DataFrame({"built": 1950 + 20 * HALVES}), HALVES)
    assert table.sentences[1] == ["built is much lower: 1970 on average, against 1980 overall."]


@pytest.mark.parametrize("verb", [pdcluster.explain, pdcluster.rules])
def test_text_that_names_a_few_rows_each_describes_nothing(make, verb):
    orders = make({"email": [f"{row // 3}@example.org" for row in range(90)], "x": np.ones(90)})
    labels = np.arange(90) // 9
    assert "example.org" not in str(verb(orders, labels))
    assert "example.org" in str(verb(orders, labels, columns="email"))


def test_one_rows_level_does_not_describe_its_cluster():
    frame = pd.DataFrame(
        {"illness": ["rare", "none", "none", "flu", "flu"] + ["none", "cold"] * 20}
    )
    printed = str(pdcluster.explain(frame, [1] * 5 + [2] * 40))
    assert "flu" in printed
    assert "rare" not in printed


def test_a_medium_cluster_is_in_the_middle():
    table = pdcluster.explain(pd.DataFrame({"age": [19, 21, 39, 41, 59, 61]}), list("aabbcc"))
    assert table["cluster"].tolist() == ["a", "c"]
    assert table.sentences["b"] == [
        "age is in the middle: 40 on average, above some clusters and below others."
    ]


def test_being_in_the_middle_comes_before_slight_differences():
    labels = np.repeat([1, 2, 3], 1000)
    frame = pd.DataFrame({"age": 20.0 * labels, "luck": np.arange(3000) % 10 + (labels == 2)})
    first, second = pdcluster.explain(frame, labels, columns=["age", "luck"]).sentences[2]
    assert first.startswith("age is in the middle")
    assert second.startswith("luck is slightly higher")
