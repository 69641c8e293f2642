"""`report` says what the other verbs say, and keeps users' text as text."""

import base64
import io
import re
from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster
from tests.frame_kinds import values


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.pieces = set(), [], []
        self.feed(re.sub("<style>.*?</style>", "", html, count=1, flags=re.DOTALL))
        self.text = "".join(self.pieces)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.pieces.append(data)


def page_of(frame, labels, **options):
    return Page(pdcluster.report(frame, labels, **options).html)


def test_it_repeats_the_other_verbs(make, college):
    frame = make(college.reset_index())
    fit = pdcluster.kmeans(frame, 3, scale=True, row_names="college").relabel(["A", "B", "C"])
    text = page_of(frame, fit).text
    for table in (pdcluster.explain(frame, fit), pdcluster.rules(frame, fit)):
        assert [line for own in table.sentences.values() for line in own if line not in text] == []
    assert all(name in text for name in values(pdcluster.exemplars(frame, fit)["college"]))
    assert all(f"{size} rows" in text for size in values(fit.sizes))
    assert f"score is {np.mean(values(pdcluster.silhouette(frame, fit)['width'])):.2f}." in text
    assert f"account for {fit.r2:.0%}" in text
    assert "mean 0, standard deviation 1" in text


def test_the_file_is_self_contained(arrests, tmp_path):
    open_figures = plt.get_fignums()  # other tests may have left some
    report = arrests.cluster.report(arrests.cluster.cutree(3, scale=True), title="États")
    report.save(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    page = Page(html)
    assert html == report.html
    assert "<title>États</title>" in html
    assert not {"script", "link", "iframe", "a"} & page.tags
    assert not re.search(r"url\(|@import", html)
    (source,) = [value for name, value in page.attributes if name in ("src", "href")]
    pixels = plt.imread(io.BytesIO(base64.b64decode(source.removeprefix("data:image/png;base64,"))))
    assert (np.ptp(pixels[..., :3], axis=2) > 0.3).any()
    assert Page(report._repr_html_()).text.strip() in page.text
    assert plt.get_fignums() == open_figures


def test_users_text_stays_text():
    trick = '</style></title><script>$x$ & "y"</script>'
    frame = pd.DataFrame(
        {f"a{trick}": [1.0, 2, 3, 11, 12, 13], "kind": [trick, trick, "b", "b", "b", "b"]},
        [f"{row}{trick}" for row in range(6)],
    )
    fit = frame.cluster.kmeans(2).relabel([f"low{trick}", "<b>"])
    report = frame.cluster.report(fit, title=trick)
    for page in map(Page, (report.html, report._repr_html_())):
        assert "script" not in page.tags
        assert f"low{trick}" in page.text
        assert f"a{trick} is much lower" in page.text
        assert f"1{trick}" in page.text


def test_single_rows_show_only_what_made_the_clusters():
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.25, 11, 12, 13], "email": list("uvwxyz")})
    frame["email"] += "@example.org"
    fit = frame.cluster.kmeans(2)
    assert "example.org" not in page_of(frame, fit).text
    assert "v@example.org" in page_of(frame, fit, row_names="email").text
    hidden = page_of(frame, fit, row_names="email", exemplars=0).text
    assert "example.org" not in hidden
    assert "3.25" not in hidden


def test_other_columns_can_describe_a_fit(college):
    fit = college.cluster.kmeans(2, scale=True)
    whole, narrow = page_of(college, fit).text, page_of(college, fit, columns=["Private"]).text
    assert "Outstate is" in whole
    assert "Outstate is" not in narrow
    assert re.search(r"score is \S+", whole)[0] in narrow


def test_a_large_frame_is_measured_on_a_sample():
    rng = np.random.default_rng(0)
    group = rng.choice(3, 6000, p=[0.9, 0.09, 0.01])
    frame = pd.DataFrame({"x": rng.normal(4 * group), "y": rng.normal(size=6000)})
    text = page_of(frame, group, metric="gower").text
    exact = frame.cluster.silhouette(group, "gower")["width"].mean()
    found = re.search(r"score is (\S+) on a sample", text)
    assert float(found[1]) == pytest.approx(exact, abs=0.015)


@pytest.mark.parametrize(
    ("fit_on", "expected"),
    [
        (lambda frame: frame.cluster.kmeans(1), "1 cluster of 8 rows"),
        (lambda frame: frame.cluster.cutree(4), "A single row, which has no score."),
        (lambda frame: frame.cluster.hdbscan(3), "6 of the 8 rows are in a cluster"),
        (lambda frame: frame.cluster.kmedoids(2, weights=[9] + [1] * 7), "by weight"),
        (lambda frame: list("aaabbbcc"), "given as labels"),
    ],
)
def test_any_labels(fit_on, expected):
    frame = pd.DataFrame({"x": [0.0, 1, 2, 10, 11, 12, 40, 90]})
    weights = [9] + [1] * 7 if expected == "by weight" else None
    assert expected in page_of(frame, fit_on(frame), weights=weights).text


def test_errors(arrests, college):
    with pytest.raises(ValueError, match="at most 100; these labels have 777"):
        college.cluster.report(np.arange(777))
    with pytest.raises(TypeError, match="title must be text"):
        arrests.cluster.report(arrests.cluster.cutree(2), title=3)
    with pytest.raises(TypeError, match="collect"):
        pdcluster.report(pl.from_pandas(arrests).lazy(), "Murder")


def test_a_cluster_of_one_row_does_not_give_it_away():
    frame = pd.DataFrame({"x": [*range(10), *range(30, 40), 777.0], "illness": "none"})
    frame["salary"] = [*range(200, 220), 987_654.5]
    frame.loc[20, "illness"] = "rare"
    fit = frame.cluster.kmeans(3, columns="x")
    text = page_of(frame, fit).text
    assert "x is much higher: 777" in text
    assert not re.search("987|rare", text)
    assert not re.search("987|rare|777", page_of(frame, fit, exemplars=0).text)
    assert "salary is much higher: 987" in page_of(frame, fit, columns=["x", "salary"]).text


def test_plain_labels_need_neither_numbers_nor_complete_rows(make):
    labels = [1] * 6 + [2] * 6
    answers = {
        "pet": ["cat"] * 7 + ["dog"] * 5,
        "name": [f"{row}@example.org" for row in range(12)],
    }
    text = page_of(make(answers), labels).text
    assert "gower" in text
    assert "example.org" not in text
    gappy = make({"x": [1, 2, 1, 2, 1, 2, 8, 9, 8, 9, 8, 9], "y": [3.0, 4] * 3 + [None] * 6})
    text = page_of(gappy, labels).text
    assert "filled with medians" in text
    assert "y is always missing" in text


def test_grey_rows_are_mentioned_only_if_they_are_drawn():
    frame = pd.DataFrame({"x": [0, 1, 2, 10, 11, 12, None], "y": [1, 2, 1, 2, 1, 2, 1]})
    assert "Grey" not in page_of(frame, frame.cluster.kmeans(2, missing="drop", scale=True)).text
    assert "Grey" in page_of(frame.fillna(5), [1, 1, 1, 2, 2, 2, None]).text
