"""Files as people and spreadsheets save them give the clean result, or name the cause."""

import io

import pandas as pd
import polars as pl
import pytest

import pdcluster
from tests.frame_kinds import values

ARRESTS = pdcluster.datasets.usarrests().reset_index()
CLEAN = ARRESTS.to_csv(index=False)


def read_with_polars(file):
    return pl.read_csv(file, truncate_ragged_lines=True)


@pytest.fixture(params=[pd.read_csv, read_with_polars], ids=["pandas", "polars"])
def cut(request):
    return lambda text, **options: values(
        request.param(io.StringIO(text)).cluster.cutree(5, **options)
    )


@pytest.mark.parametrize(
    "text",
    [
        ARRESTS.to_csv(),
        pd.read_csv(io.StringIO(ARRESTS.to_csv())).to_csv(),
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        ARRESTS.to_csv(index=False, quoting=1),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("Assault", ""),
    ],
    ids=["saved-index", "saved-twice", "crlf", "bom", "quoted", "trailing-separators", "no-name"],
)
def test_gives_the_clean_result(cut, text):
    assert cut(text) == cut(CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ARRESTS.to_csv(index=False, sep=";"), "wrong separator. Read it with ';'"),
        (ARRESTS.to_csv(index=False, sep="\t"), "wrong separator"),
        (ARRESTS.to_csv(index=False, sep=";", decimal=","), "wrong separator"),
        (ARRESTS.to_csv(index=False, decimal=","), "'Murder' is text.*'13,2'.*decimal mark"),
        (
            ARRESTS.assign(Assault=[f"{10 * n:,}" for n in ARRESTS.Assault]).to_csv(index=False),
            "'Assault' is text.*'2,360'.*thousands",
        ),
        ("Arrests in 1973,,,,\n" + CLEAN, "title row"),
        (CLEAN.replace(",236,", ",?,"), "'Assault' is text.*missing value"),
    ],
    ids=["semicolon", "tab", "european", "comma", "thousands", "title", "marker"],
)
def test_names_the_cause(cut, text, cause):
    with pytest.raises(ValueError, match=cause):
        cut(text)


def test_a_row_of_totals_gets_a_warning(cut):
    with pytest.warns(UserWarning, match="The last row, 50, is the sum of the others"):
        cut(CLEAN + "Total,389.4,8538,3277,1061.6\n")


def test_a_missing_header_gets_a_warning(cut):
    with pytest.warns(UserWarning, match="look like a first row of data"):
        cut(CLEAN.split("\n", 1)[1])


def test_commas_read_as_semicolons():
    with pytest.raises(ValueError, match="Read it with ','"):
        pd.read_csv(io.StringIO(CLEAN), sep=";").cluster.hclust()


def test_an_index_of_two_levels_is_no_feature(cut):
    assert cut(ARRESTS.set_index([[7] * 50, pd.Index(range(0, 5000, 100))]).to_csv()) == cut(CLEAN)


@pytest.mark.parametrize("missing", ["raise", "drop", "median", "pairwise"])
def test_empty_rows_get_no_label(cut, missing):
    assert cut(CLEAN + ",,,,\n", missing=missing) == [*cut(CLEAN), None]


def test_an_empty_column_is_left_out_and_named(cut):
    with pytest.warns(UserWarning, match=r"'notes' \(empty\)"):
        assert cut(ARRESTS.assign(notes=None).to_csv(index=False), missing="drop") == cut(CLEAN)


@pytest.mark.parametrize("first", ["Murder", "Assault"])
def test_measurements_under_a_blank_first_header_are_features(cut, first):
    moved = ARRESTS[[first, *ARRESTS.columns.drop(first)]]
    assert cut(moved.to_csv(index=False).replace(first, "", 1)) == cut(CLEAN)


def test_a_missing_header_with_repeated_values_gets_a_warning(cut):
    rows = [[1, 1, 2.5], [2, 3, 2.5], [4, 1, 0.5], [3, 3, 1.5], [1, 2, 1], [5, 5, 5]]
    with pytest.warns(UserWarning, match="look like a first row of data"):
        cut(pd.DataFrame([[2, 2, 1], *rows]).to_csv(index=False, header=False))
