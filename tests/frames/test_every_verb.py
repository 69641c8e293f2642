"""The rules for columns, missing values and hard numbers, in every verb and kind of frame."""

import copy
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pdcluster
from tests.frame_kinds import columns, values

X = [0.0, 1.0, 3.0, 10.0, 11.5, 14.0]
LABELS = [1, 1, 1, 2, 2, 2]

# Each verb, reduced to numbers that can be compared.
VERBS = {
    "dist": lambda frame, **options: pdcluster.dist(frame, **options).condensed,
    "hclust": lambda frame, **options: pdcluster.hclust(frame, **options).heights,
    "cutree": lambda frame, **options: values(pdcluster.cutree(frame, 2, **options)),
    "kmeans": lambda frame, **options: values(pdcluster.kmeans(frame, 2, **options).withinss),
    "sized": lambda frame, **options: values(
        pdcluster.kmeans(frame, 2, size="equal", **options).withinss
    ),
    "hdbscan": lambda frame, **options: values(pdcluster.hdbscan(frame, 2, **options).sizes),
    "kmedoids": lambda frame, **options: [pdcluster.kmedoids(frame, 2, **options).total_distance],
    "elbow": lambda frame, **options: values(pdcluster.elbow(frame, 3, **options)["r2"]),
    "gap": lambda frame, **options: values(pdcluster.gap(frame, 2, 2, **options)["log_w"]),
    "stability": lambda frame, **options: values(
        pdcluster.stability(frame, 2, b=3, **options)["jaccard"]
    ),
    "silhouette": lambda frame, **options: values(
        pdcluster.silhouette(frame, LABELS[: len(frame)], **options)["width"]
    ),
    "exemplars": lambda frame, **options: values(
        pdcluster.exemplars(frame, LABELS[: len(frame)], **options)["distance"]
    ),
}
# These read columns of every kind as they are, so only some of the rules are theirs.
DESCRIBERS = {
    "explain": lambda frame, **options: values(
        pdcluster.explain(frame, LABELS[: len(frame)], **options)["effect"]
    ),
    "rules": lambda frame, **options: values(
        pdcluster.rules(frame, LABELS[: len(frame)], **options)["recall"]
    ),
    "report": lambda frame, **options: [
        cluster.separation.width
        for cluster in pdcluster.report(frame, LABELS[: len(frame)], **options)._content.clusters
    ],
}
READERS = (
    VERBS
    | DESCRIBERS
    | {
        "scale": pdcluster.scale,
        "profile": lambda frame, **options: pdcluster.profile(
            frame, LABELS[: len(frame)], **options
        ),
    }
)
every_verb = pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
every_verb_and_describer = pytest.mark.parametrize(
    "verb", (VERBS | DESCRIBERS).values(), ids=VERBS | DESCRIBERS
)
QUICK = VERBS | {name: DESCRIBERS[name] for name in ("explain", "rules")}  # a report draws
every_quick_verb = pytest.mark.parametrize("verb", QUICK.values(), ids=QUICK)
every_reader = pytest.mark.parametrize("verb", READERS.values(), ids=READERS)


def clean(verb):
    return pytest.approx(list(verb(pd.DataFrame({"x": X}))))


@every_verb
def test_only_numeric_columns_count(make, verb):
    frame = make(
        {
            "Unnamed: 0": [5, 1, 9, 2, 7, 3],
            "x": X,
            "text": list("abcabc"),
            "category": pd.Categorical(list("312312")),
            "day": pd.date_range("2020", periods=6),
            "cluster": [9, 1, 9, 1, 9, 1],
        }
    )
    before = copy.deepcopy(frame)
    assert list(verb(frame)) == clean(verb)
    assert frame.equals(before)


@every_quick_verb
@pytest.mark.parametrize("options", [{"columns": "x"}, {"exclude": ["y"]}, {"row_names": "y"}])
def test_columns_can_be_chosen(make, verb, options):
    assert list(verb(make({"y": [9, 0, 9, 0, 9, 0], "x": X}), **options)) == clean(verb)


@every_quick_verb
def test_a_large_offset_changes_nothing(make, verb):
    assert list(verb(make(np.add(X, 1.7e9)))) == clean(verb)


@every_verb
@pytest.mark.parametrize(("factor", "problem"), [(1e200, "too large"), (1e-200, "too little")])
def test_extreme_values_are_refused_unless_scaled(make, verb, factor, problem):
    frame = make(np.multiply(X, factor))
    with pytest.raises(ValueError, match=f"column 'x' .*{problem}.*scale=True"):
        verb(frame)
    assert list(verb(frame, scale=True)) == pytest.approx(list(verb(make(X), scale=True)))


@pytest.mark.parametrize("verb", [*VERBS.values(), pdcluster.scale])
def test_integers_that_float64_would_round_are_refused(make, verb):
    with pytest.raises(ValueError, match=r"'x' holds 1152921504606846\d+\. From 2\*\*53"):
        verb(make([2**60 + step for step in range(6)]))


@every_verb
def test_missing_values_are_named(make, verb):
    frame = make(pd.DataFrame({"x": X, "y": [1, None, 5, 1, 1, 1]}, index=list("abcdef")))
    row = "'b'" if make.is_pandas else "1"
    with pytest.raises(ValueError, match=f"column 'y', at row {row}.*missing='drop'"):
        verb(frame)


@every_verb
def test_missing_values_can_be_filled(make, verb):
    gappy, filled = (make({"x": X, "y": [1, gap, 5, 2, 4, 9]}) for gap in (None, 4))
    assert list(verb(gappy, missing="median")) == pytest.approx(list(verb(filled)))


@every_reader
def test_infinity_is_always_an_error(make, verb):
    has_no_policy = verb in (pdcluster.scale, DESCRIBERS["explain"], DESCRIBERS["rules"])
    options = {} if has_no_policy else {"missing": "drop"}
    with pytest.raises(ValueError, match="infinite values in column 'y', at row 2"):
        verb(make({"x": X, "y": [1, 2, -np.inf, 4, 5, 6]}), **options)


@pytest.mark.parametrize("verb", [*VERBS.values(), pdcluster.scale])
@pytest.mark.parametrize("odd", ["1,200", "3,5", "n/a", "?", "$12", "<5", "12 %"])
def test_numbers_as_text_never_drop_out(make, verb, odd):
    with pytest.raises(ValueError, match="Column 'y' is text, but most") as error:
        verb(make({"x": X, "y": ["1", "2.5", odd, "4", "5", "6"]}))
    assert repr(odd) in str(error.value)


@every_reader
def test_frames_with_nothing_to_cluster(make, verb):
    with pytest.raises(ValueError, match="no rows"):
        verb(make({"x": np.empty(0)}))
    with pytest.raises(KeyError, match=r"columns= names column 'X'.*Did you mean 'x'"):
        verb(make(X), columns=["X"])
    with pytest.raises(TypeError, match="Expected a pandas or polars DataFrame"):
        verb(np.array([X]).T)


@every_verb
def test_text_is_no_feature_unasked(make, verb):
    frame = make({"name": list("abcdef")})
    with pytest.raises(ValueError, match=r"no numeric column.*'name' \(text\)"):
        verb(frame)


@every_verb_and_describer
@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({7: X}),
        pd.DataFrame({("a", "b"): X}),
        pd.DataFrame({"x": pd.arrays.SparseArray(X, fill_value=0.0)}),
        pd.DataFrame({"x": np.array(X, np.float16)}),
        pd.DataFrame({"x": [Decimal(str(value)) for value in X]}),
        pd.DataFrame({"x": pd.Series([0, 1.0, Decimal(3), np.int8(10), 11.5, 14], dtype=object)}),
        pd.DataFrame({"x": X, "day": [date(2020, 1, 1)] * 6, "list": [["a"]] * 6}),
        pd.DataFrame({"x": X}, pd.MultiIndex.from_arrays([list("aabbcc"), [1] * 6])),
    ],
    ids=["integer-name", "two-levels", "sparse", "half", "decimal", "objects", "others", "multi"],
)
def test_unusual_pandas_frames(verb, frame):
    assert list(verb(frame)) == clean(verb)


@every_reader
def test_ambiguous_pandas_frames(verb):
    with pytest.raises(ValueError, match="duplicate column names: 'x'"):
        verb(pd.DataFrame(np.array([X, X]).T, columns=["x", "x"]))
    with pytest.raises(TypeError, match="'z' cannot be a feature: it is complex"):
        verb(pd.DataFrame({"x": X, "z": np.multiply(X, 1j)}), columns=["x", "z"])


@every_verb
def test_complex_numbers_never_drop_out(verb):
    with pytest.raises(TypeError, match="'z' cannot be a feature: it is complex"):
        verb(pd.DataFrame({"x": X, "z": np.multiply(X, 1j)}))


def test_decimals_and_booleans_are_numbers(make):
    frame = make({"price": [Decimal("1.5"), Decimal("4.5")], "flag": [True, False]})
    assert pdcluster.dist(frame, "manhattan").condensed.tolist() == [4]


def test_tall_frames_are_read_in_slabs_without_a_slip(make):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=150_000), "y": rng.integers(99, size=150_000)})
    data.loc[140_001, "x"] = np.nan
    scaled = columns(pdcluster.scale(make(data)))
    np.testing.assert_allclose(pd.DataFrame(scaled), (data - data.mean()) / data.std(), atol=1e-12)


def test_a_row_counter_gets_a_warning_at_the_users_line(make):
    frame = make({"n": np.arange(101, 121)[::-1], "x": np.arange(20) % 3})
    with pytest.warns(UserWarning, match=r"'n' \(row counter\)") as caught:
        pdcluster.kmeans(frame, 2)
    assert caught[0].filename == __file__
    pdcluster.kmeans(frame, 2, columns=["n", "x"])


def test_one_odd_value_in_a_long_text_column_is_found(make):
    texts = [str(number % 97) for number in range(5000)]
    texts[3333] = "unknown"
    with pytest.raises(ValueError, match=r"it holds 'unknown'\. If that marks a missing value"):
        pdcluster.kmeans(make({"x": np.arange(5000) % 7, "y": texts}), 2)


@pytest.mark.parametrize(
    "texts",
    [["2024-01-02", "2024-01-03"], ["01.02.2024", "03.04.2024"], ["1st", "2nd"], ["A1", "B2"]],
)
def test_dates_and_codes_are_just_text(make, texts):
    assert pdcluster.kmeans(make({"x": [0, 1], "y": texts}), 2).model.columns == ["x"]


@pytest.mark.parametrize(
    "index", [list("aabb"), pd.MultiIndex.from_arrays([list("aabb"), [1] * 4])]
)
@pytest.mark.parametrize("verb", [pdcluster.kmeans, pdcluster.cutree])
def test_dropped_rows_keep_their_place(make, verb, index):
    frame = make(pd.DataFrame({"x": [0, np.nan, 1, 9]}, index))
    labels = verb(frame, 2, missing="drop")
    assert isinstance(labels, make.series_type)
    assert values(labels) == [1, None, 1, 2]
    if make.is_pandas:
        assert labels.index.equals(frame.index)
        assert values(frame.assign(cluster=labels)["cluster"]) == [1, None, 1, 2]


@pytest.mark.parametrize(
    "texts",
    [
        *([form.format(number) for number in range(4)] for form in ("{}kg", "{}°C", "${}.2M")),
        *([form.format(number) for number in range(4)] for form in ("{} years", "USD {}")),
        ["1.5", "n.d.", "n.d.", "2.5"],
    ],
)
def test_numbers_with_units_never_drop_out(make, texts):
    with pytest.raises(ValueError, match="Column 'y' is text, but most"):
        pdcluster.kmeans(make({"x": X[:4], "y": texts}), 2)


def test_a_date_among_numbers_is_named():
    with pytest.raises(ValueError, match=r"Column 'y' is text.*2020-01-02"):
        pd.DataFrame({"y": [1.5, 2, date(2020, 1, 2), 4]}).cluster.kmeans(2)


def test_polars_objects_that_are_numbers_count():
    frame = pl.DataFrame({"x": pl.Series([0.0, 1, None], dtype=pl.Object)})
    assert frame.cluster.dist(missing="drop").condensed.tolist() == [1]


def test_an_index_kept_in_an_arrow_table_is_no_feature():
    table = pa.Table.from_pandas(pd.DataFrame({"x": X}, pd.Index([9, 4, 7, 1, 3, 5], name="id")))
    assert pdcluster.kmeans(table, 2).model.columns == ["x"]


def test_decimals_give_the_bits_of_floats(make):
    texts = [f"{cents / 100:.2f}" for cents in range(1, 2000, 7)]
    exact, floats = (make({"x": list(map(kind, texts))}) for kind in (Decimal, float))
    assert np.array_equal(pdcluster.dist(exact).condensed, pdcluster.dist(floats).condensed)


@pytest.mark.parametrize("argument", ["weights", "exclude", "columns"])
def test_an_expression_is_no_name(argument):
    with pytest.raises(TypeError, match=f"{argument}= names columns by their names; got Expr"):
        pl.DataFrame({"x": X}).cluster.kmeans(2, **{argument: pl.col("x")})
