"""The HTML views of trees and summaries."""

from xml.etree import ElementTree

import pandas as pd
import pytest

import pdcluster

FEATURE, LEFT_OUT = '<b>"$x$" & $y$</b>', "</td><script>alert(1)</script>"
OUR_TAGS = {"div", "p", "strong", "table", "thead", "tbody", "tr", "th", "td"}
views = pytest.mark.parametrize(
    "view",
    [pdcluster.hclust, lambda frame: pdcluster.kmeans(frame, 2).summary()],
    ids=["tree", "summary"],
)


def parsed(result):
    return ElementTree.fromstring(result._repr_html_())


@views
def test_names_stay_text(make, view):
    page = parsed(view(make({FEATURE: [0, 1, 9], LEFT_OUT: list("abc")})))
    assert {element.tag for element in page.iter()} <= OUR_TAGS
    assert {FEATURE, f"{LEFT_OUT} (text)"} <= set(page.itertext())
    assert {"tex2jax_ignore", "mathjax_ignore"} <= set(page.get("class").split())


@views
def test_tuples_and_the_name_of_the_columns_stay_text(view):
    columns = pd.MultiIndex.from_tuples([(FEATURE, "<i>")], names=["<u>", "<s>"])
    page = parsed(view(pd.DataFrame([0, 1, 9], columns=columns)))
    assert {element.tag for element in page.iter()} <= OUR_TAGS
    assert FEATURE in "".join(page.itertext())


@views
def test_html_says_what_the_text_says(arrests, view):
    result = view(arrests)
    html_words = " ".join(parsed(result).itertext()).replace(":", "").split()
    assert html_words == repr(result).replace(":", "").split()


def test_a_wide_summary_stays_short():
    frame = pd.DataFrame([[0.0] * 3000, [1.0] * 3000])
    assert len(frame.cluster.kmeans(2).summary()._repr_html_()) < 10_000
