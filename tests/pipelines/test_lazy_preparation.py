"""A streamed frame takes the same steps as one in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster
from tests.frame_kinds import columns, values
from tests.prepare.test_steps import customers


@pytest.mark.parametrize(
    "options",
    [
        {
            "columns": ["spend", "plan", "recency", "joined"],
            "log": "spend",
            "missing": "median",
            "scale": True,
        },
        {"columns": ["visits", "plan"], "column_weights": {"plan": 9}, "missing": "drop"},
        {"columns": ["spend", "visits"], "metric": "cosine", "log": True, "missing": "drop"},
    ],
    ids=["scaled", "weighted", "cosine"],
)
def test_a_streamed_fit_equals_the_eager_one(lazy, tight, options):
    frame = customers(3000).drop(columns=["taste", "size"])
    frame.loc[2999, "plan"] = "rare"
    start = frame.iloc[[0, 1, 5]]
    frame.loc[10::50, "spend"] = frame.loc[11::70, "plan"] = None
    options = options | {"init": start, "algorithm": "lloyd"}
    expected = lazy.eager(frame).cluster.kmeans(3, **options)
    with tight():
        model = lazy(frame).cluster.kmeans(3, **options)
        labels = lazy.collect(model.predict(lazy(frame)))["cluster"]
    assert values(labels) == values(expected)
    assert model.tot_withinss == pytest.approx(expected.tot_withinss, rel=1e-9)
    found, wanted = (
        pd.DataFrame(columns(each.centers)).select_dtypes("float") for each in (model, expected)
    )
    pd.testing.assert_frame_equal(found, wanted, atol=1e-9)


def test_streamed_vectors(tight):
    frame = pl.from_pandas(customers(3000)[["taste", "plan"]])
    options = {"init": frame[:3], "algorithm": "lloyd"}
    with tight():
        model = frame.lazy().cluster.kmeans(3, **options)
        scaled = frame.lazy().cluster.scale().collect()
    assert (
        model.predict(frame.lazy()).collect()["cluster"].equals(frame.cluster.kmeans(3, **options))
    )
    np.testing.assert_allclose(
        scaled["taste"].to_numpy(), frame.cluster.scale()["taste"].to_numpy()
    )


def test_a_cut_labels_a_lazy_frame(lazy):
    frame = customers().drop(columns=["taste", "size"])
    cut = frame.cluster.cutree(3, metric="gower").relabel(list("abc"))
    assert values(lazy.collect(cut.predict(lazy(frame)))["cluster"]) == cut.tolist()


def test_blank_rows_get_no_label(lazy, tight, blobs):
    source = lazy(blobs.reindex(range(3002)))
    with tight():
        labels = lazy.collect(source.cluster.kmeans(3).predict(source))["cluster"]
    assert labels.isna().tolist() == [False] * 3000 + [True] * 2


def test_numbering(lazy, tight, blobs):
    with tight():
        by_size = lazy(blobs).cluster.kmeans(4, numbering="size")
        by_center = lazy(blobs).cluster.hclust(precluster=9).model(4, numbering="center")
    assert values(by_size.sizes) == sorted(values(by_size.sizes), reverse=True)
    assert columns(by_center.centers)["x"] == sorted(columns(by_center.centers)["x"])
    for model in (by_size, by_center):
        assert np.bincount(model.predict(blobs))[1:].tolist() == values(model.sizes)


def test_weights_by_position_need_a_query_that_keeps_its_order(blobs):
    frame, weights = blobs.assign(key=np.arange(3000) % 7), np.ones(3000)
    keys = pd.DataFrame({"key": range(7)})
    scan, parts = pl.from_pandas(frame).lazy(), dd.from_pandas(frame, npartitions=3)
    joined = scan.join(pl.from_pandas(keys).lazy(), on="key")
    for query in (
        joined,
        scan.unique(),
        scan.sort("key"),
        parts.merge(keys),
        parts.drop_duplicates(),
    ):
        with pytest.raises(ValueError, match="weights a column of the query"):
            query.cluster.kmeans(2, weights=weights)
    assert pdcluster.kmeans(scan.unique(maintain_order=True), 2, weights=weights).k == 2
