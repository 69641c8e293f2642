"""No identifier becomes a feature, and no measurement drops out without a word."""

import enum
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pdcluster
from tests.frame_kinds import columns, values

RNG = np.random.default_rng(0)
GROUPS = np.arange(60) % 2
BASE = pd.DataFrame({"a": 10 * GROUPS + RNG.normal(size=60), "b": RNG.normal(size=60)})
CODES = RNG.choice(9_000_000, 60, replace=False) + 1_000_000
WHOLE = RNG.integers(0, 40, 60)


def features(frame, **options):
    return pdcluster.kmeans(frame, 2, 1, scale=True, **options).model.columns


@pytest.mark.parametrize(
    ("name", "column"),
    [
        *((name, CODES) for name in ("ID#", "CustomerID", "customer_id", "customerid", "Id", "No")),
        *((name, CODES) for name in ("InvoiceNo", "id_cliente", "zip_code", "account number")),
        *((name, CODES) for name in ("idno", "studyid", "GEOID", "Subject", "tariff_code")),
        ("store_id", WHOLE),
        ("region_code", WHOLE % 4),
        ("clusters", WHOLE % 4),
        ("index", np.sort(RNG.choice(900, 60, replace=False))),
        ("user_id", np.where(GROUPS, np.nan, CODES)),
        ("order_id", 2**60 + np.arange(60)),
        *(
            (name, GROUPS)
            for name in ("Cluster", "segment", "kmeans_cluster", "cluster_k4", "target")
        ),
        ("n", np.delete(np.arange(1, 62), 17)),
        ("n", RNG.permutation(60) + 1000),
        ("n", np.sort(RNG.choice(150, 60, replace=False))),
        ("n", np.where(np.arange(60) == 7, np.nan, np.arange(60))),
    ],
)
def test_identifiers_are_left_out_and_named(make, name, column):
    frame = make(BASE.assign(**{name: column}))
    with pytest.warns(UserWarning, match=f"Left out of the features: '{name}'") as caught:
        assert values(pdcluster.kmeans(frame, 2)) == (GROUPS + 1).tolist()
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("name", "column"),
    [
        *((name, CODES) for name in ("paid", "humid", "lipid", "Amount Paid", "covid", "bid")),
        *((name, WHOLE) for name in ("body_mass_index", "heatIndex", "NO", "id_count", "width")),
        *(
            (name, WHOLE)
            for name in ("lines_of_code", "n_segment", "segment_length", "cluster_size")
        ),
        *((name, WHOLE % 2) for name in ("has_id", "SexCode", "segment_1", "private_label")),
        ("heat_idx", WHOLE),
        ("education_code", WHOLE % 5),
        ("number", CODES),
        ("price_rank", np.random.default_rng(1).permutation(60) + 1),
        ("index", RNG.random(60)),
        ("id", RNG.random(60)),
        ("target", WHOLE + 1000),
        ("population", np.sort(CODES)),
        ("age", np.sort(RNG.integers(18, 90, 60))),
        ("score", RNG.integers(0, 500, 60)),
    ],
)
def test_measurements_are_features(make, name, column):
    assert features(make(BASE.assign(**{name: column}))) == ["a", "b", name]


@pytest.mark.parametrize("rows", [20, 30, 60, 300])
@pytest.mark.parametrize("numbers_per_row", [1, 2, 5, 10])
def test_random_whole_numbers_are_no_counter(rows, numbers_per_row):
    draws = np.random.default_rng(rows).integers(rows * numbers_per_row, size=(rows, 100))
    assert len(features(pd.DataFrame(draws))) == 100


def test_one_warning_names_them_all_and_naming_them_silences_it(make):
    answers = pd.Categorical(["low", "high"] * 30, ["low", "high"], ordered=True)
    wait = pd.to_timedelta(WHOLE, "D")
    frame = BASE.assign(id=CODES, answer=answers, recency=wait, notes=np.nan, text="x")
    table = make(frame.assign(day=pd.Timestamp("2020")))
    if make.name == "polars":
        table = table.with_columns(pl.col("answer").cast(pl.String).cast(pl.Enum(["low", "high"])))
    with pytest.warns(UserWarning, match="Left out") as caught:
        features(table)
    assert [str(warning.message).split(". To use")[0] for warning in caught] == [
        "Left out of the features: 'id' (identifier), 'answer' (ordered categories), "
        "'recency' (durations), 'notes' (empty)"
    ]
    assert features(table, row_names="id", exclude=["answer", "recency", "notes"]) == ["a", "b"]
    assert features(table, columns=["id", "answer", "recency"]) == ["id", "answer", "recency"]
    with pytest.raises(ValueError, match="Every value is missing in column 'notes'"):
        features(table, columns=["a", "notes"])


@pytest.mark.parametrize("name", ["id", "x"])
def test_an_identifier_alone_is_the_feature(make, name):
    assert features(make({name: np.arange(30)})) == [name]


def test_an_identifier_beside_categories_alone_is_doubted(make):
    with pytest.warns(UserWarning, match=r"only numbers are in column 'id'.*'plan'.*gower"):
        features(make({"id": np.arange(30), "plan": list("abc") * 10}))
    assert features(make({"x": np.arange(30), "plan": list("abc") * 10})) == ["x"]


@pytest.mark.parametrize(
    "levels", [["1. Married", "2. Single", "3. Other"], ["<=3cm", ">3cm", ">6cm"]]
)
def test_numbered_answers_and_bins_are_categories(make, levels):
    frame = make(BASE.assign(y=levels * 20))
    assert features(frame) == ["a", "b"]
    assert features(frame, columns=["a", "y"]) == ["a", "y"]


def test_a_few_sizes_are_categories_where_they_are_asked_for(make):
    frame = make(BASE.assign(y=["16 GB", "32 GB", "64 GB"] * 20))
    assert features(frame, columns=["a", "y"]) == ["a", "y"]
    with pytest.raises(ValueError, match="Column 'y' is text, but most"):
        features(frame)


def test_gower_ignores_a_column_that_varies_by_rounding(make):
    shares = np.random.default_rng(0).dirichlet(np.ones(7), 60).sum(axis=1)
    assert np.ptp(shares) > 0
    found = pdcluster.dist(make(BASE.assign(whole=shares)), "gower").condensed
    assert found == pytest.approx(pdcluster.dist(BASE.assign(whole=1.0), "gower").condensed)


def test_booleans_are_features(make):
    frame = pd.get_dummies(pd.DataFrame({"age": [30, 31, 32] * 2, "plan": list("aaabbb")}))
    assert values(pdcluster.kmeans(make(frame), 2, scale=True)) == [1, 1, 1, 2, 2, 2]
    assert values(pdcluster.kmeans(pdcluster.scale(make(frame)), 2)) == [1, 1, 1, 2, 2, 2]


def test_vectors_beside_numbers_ask_for_columns(make):
    frame = pd.DataFrame({"embedding": list(BASE.to_numpy()), "words": WHOLE})
    with pytest.raises(ValueError, match=r"'embedding' holds vectors.*'words'.*columns="):
        features(make(frame))
    assert features(make(frame), exclude="words") == ["embedding"]
    with pytest.warns(UserWarning, match="'words' \\(row counter\\)"):
        assert features(make(frame.assign(words=range(60)))) == ["embedding"]
    with pytest.raises(ValueError, match="text that spells vectors"):
        features(make(frame.assign(embedding=[str([0.1, -2e-3, 0.3])] * 60)))


def test_lists_of_any_length_are_named(make):
    frame = BASE.assign(history=[[1.0] * (row % 5) for row in range(60)])
    with pytest.warns(UserWarning, match="'history' \\(lists of unequal lengths\\)"):
        features(make(frame))


def test_numbers_kept_as_categories_are_named():
    with pytest.warns(UserWarning, match="'dose' \\(numbers as categories\\)"):
        features(BASE.assign(dose=pd.Categorical(WHOLE)))


def test_dictionary_encoded_floats_are_features():
    table = pa.Table.from_pandas(BASE)
    encoded = table.set_column(0, "a", table["a"].dictionary_encode())
    for frame in (encoded, encoded.to_pandas(types_mapper=pd.ArrowDtype)):
        assert np.array_equal(pdcluster.dist(frame).condensed, pdcluster.dist(table).condensed)


@pytest.mark.parametrize(
    "form", ["{}.0kWh", "{}kWh", "US${}.0", "Rs. {}.0", "kr {}.0", "${}.0B", "{}.5 mg/dL", "{},5€"]
)
def test_numbers_with_any_unit_never_drop_out(make, form):
    with pytest.raises(ValueError, match="Column 'y' is text, but most"):
        features(make(BASE.assign(y=list(map(form.format, WHOLE)))))


@pytest.mark.parametrize("marker", ["<LOD", "BDL", "pending"])
def test_numbers_among_many_markers_never_drop_out(make, marker):
    texts = [marker if row % 5 < 3 else str(row / 7) for row in range(60)]
    with pytest.raises(ValueError, match=f"Column 'y' is text.*{marker}"):
        features(make(BASE.assign(y=texts)))


@pytest.mark.parametrize("form", ["Store {}", "A{}", "{}th", "v{}.1", "E{}.9", "{} Main Street"])
def test_words_with_digits_are_text(make, form):
    assert features(make(BASE.assign(y=list(map(form.format, WHOLE))))) == ["a", "b"]


def test_text_with_leading_zeros_is_a_code(make):
    frame = make(BASE.assign(area=["02134", "90210", "90210"] * 20))
    assert features(frame) == ["a", "b"]
    assert features(frame, columns=["a", "area"]) == ["a", "area"]
    assert columns(pdcluster.profile(frame, GROUPS))["area"] == ["90210"] * 2


def test_a_profile_refuses_no_text(make):
    assert columns(pdcluster.profile(make(BASE.assign(y="1,200")), GROUPS))["y"] == ["1,200"] * 2


def test_a_column_that_swamps_the_rest(make):
    frame = make(BASE.assign(income=CODES))
    with pytest.warns(UserWarning, match=r"'income' holds over 99% of the variance.*scale=True"):
        summary = pdcluster.kmeans(frame, 2).summary()
    assert "income holds 100.0% of it" in summary
    assert "Variance" not in pdcluster.kmeans(frame, 2, scale=False).summary()


def test_dropping_most_rows_names_the_cause(make):
    frame = BASE.assign(rare=BASE["b"][:10], few=BASE["b"][2:])
    with pytest.warns(
        UserWarning, match=r"52 of the 60 rows .* because of 'rare' \(50 missing\)\."
    ):
        features(make(frame), missing="drop")


SQUARE = np.abs(np.subtract.outer(*[np.array([0.0, 1, 5, 12])] * 2))
NAMES = ["s-1", "s-2", "s-3", "s-4"]
FORMS = {
    "row names only": pd.DataFrame(SQUARE, columns=["V1", "V2", "V3", "V4"]),
    "respelt": pd.DataFrame(SQUARE, columns=["s.1", "s.2", "s.3", "s.4"]),
    "zeros above": pd.DataFrame(np.tril(SQUARE), columns=NAMES),
    "gaps below": pd.DataFrame(np.where(np.tri(4), np.nan, SQUARE), columns=NAMES),
    "noise": pd.DataFrame(SQUARE + 2e-7 * np.eye(4), columns=NAMES, dtype="float32"),
}


@pytest.mark.parametrize("form", FORMS)
def test_distances_are_not_taken_for_data(make, form):
    frame = make(pd.concat([pd.Series(NAMES, name="name"), FORMS[form]], axis=1))
    if (make.name, form) == ("pandas-nullable", "noise"):
        frame = frame.astype(dict.fromkeys(NAMES, "Float32"))
    for verb in (pdcluster.cutree, pdcluster.kmeans, pdcluster.gap, pdcluster.stability):
        with pytest.raises(ValueError, match=r"Distances\.from_square\(frame\)"):
            verb(frame, 2)
    with pytest.raises(ValueError, match="from_square"):
        pdcluster.silhouette(frame, [1, 1, 2, 2])
    distances = pdcluster.Distances.from_square(frame)
    assert distances.condensed.tolist() == [1, 5, 12, 4, 11, 7]
    assert sorted(values(distances.hclust().order)) == NAMES


def test_correlations_are_not_taken_for_data(make, arrests):
    with pytest.raises(ValueError, match=r"from_square\(1 - frame\)"):
        pdcluster.hclust(make(arrests.corr()))
    with warnings.catch_warnings(action="error"):
        pdcluster.hclust(make(np.eye(4)))


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d.%m.%Y %H:%M", "%m/%d/%y", "%d-%b-%Y", "%B %d, %Y"]
)
def test_dates_as_text(make, form):
    days = pd.Timestamp("2024-01-20") + pd.to_timedelta(WHOLE, "D")
    frame = make(BASE.assign(day=days.strftime(form)))
    assert features(frame) == ["a", "b"]
    with pytest.raises(TypeError, match=r"'day' is text that spells dates.*pd\.to_datetime"):
        features(frame, columns=["a", "day"])
    with pytest.warns(UserWarning, match=r"'day' \(dates as text; convert"):
        assert pdcluster.cutree(frame, 2, metric="gower").model.columns == ["a", "b"]
    waves = make(BASE.assign(day=days[GROUPS * 5].strftime(form)))
    assert features(waves, columns=["a", "day"]) == ["a", "day"]


@pytest.mark.parametrize("other", ["z", 3])
def test_members_of_an_enum_of_strings_name_columns(other):
    x, y = enum.Enum("Column", {"X": "x", "Y": "y"}, type=str)
    frame = pd.DataFrame([[0, 0, 5], [1, 1, 0], [9, 9, 5]], columns=[x, y, other])
    for names in [x, y], ["x", "y"]:
        assert frame.cluster.kmeans(2, columns=names).tolist() == [1, 1, 2]
