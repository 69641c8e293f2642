"""Results are real Series and frames that carry more, until something is done to them."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pdcluster
from tests.frame_kinds import columns, values


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_results_pickle(make, arrests, clone):
    fit, table = pdcluster.kmeans(make(arrests), 3), pdcluster.elbow(make(arrests), 4)
    assert isinstance(clone(fit), make.series_type)
    assert isinstance(clone(fit), pdcluster.KMeansResult)
    assert (values(clone(fit)), clone(fit).r2) == (values(fit), fit.r2)
    assert getattr(clone(fit), "name", "cluster") == "cluster"
    assert columns(clone(table).centers(3)) == columns(fit.centers)


def test_a_fit_holds_no_copy_of_the_data(make):
    frame = make(pd.DataFrame(np.random.default_rng(0).random((2000, 50))).add_prefix("x"))
    assert len(pickle.dumps(pdcluster.kmeans(frame, 2, nstart=1, algorithm="lloyd"))) < 50_000


def test_pandas_operations_give_plain_objects(arrests, tmp_path):
    fit, table = arrests.cluster.kmeans(3), arrests.cluster.elbow(3)
    for derived in (fit + 1, fit.head(), fit.copy(), fit[fit > 1], pd.concat([fit, fit])):
        assert type(derived) is pd.Series
    for derived in (table.head(), table.round(1), table.reset_index(), fit.to_frame()):
        assert type(derived) is pd.DataFrame
    arrests.assign(cluster=fit).to_parquet(tmp_path / "labelled.parquet")
    assert not fit.attrs


def test_polars_operations_give_plain_objects(arrests):
    frame = pl.from_pandas(arrests)
    fit, table = frame.cluster.kmeans(3), frame.cluster.elbow(3)
    for derived in (fit + 1, fit.head(), fit.clone(), fit.alias("a"), fit[1:], fit.clear(2)):
        assert type(derived) is pl.Series
    for derived in (table.head(), table.select("k"), table[1:], table.clear(2), fit.to_frame()):
        assert type(derived) is pl.DataFrame
    assert frame.with_columns(fit)["cluster"].equals(fit)
    assert "Series: 'cluster'" in repr(fit)


def test_arrow_results_go_back_into_tables(arrests):
    table = pa.Table.from_pandas(arrests)
    fit = pdcluster.kmeans(table, 3)
    for labelled in (table.append_column("cluster", fit), pa.table({"cluster": fit})):
        assert labelled["cluster"].type == pa.int64()
        assert labelled["cluster"].to_pylist() == np.asarray(fit).tolist()
    assert pa.table(pdcluster.elbow(table, 3))["k"].to_pylist() == [1, 2, 3]


def test_changing_a_result_leaves_the_fit_alone(arrests):
    fit = arrests.cluster.kmeans(3)
    centers, sizes, expected = fit.centers, fit.sizes, fit.tolist()
    centers.iloc[:] = 0
    sizes.iloc[:] = 0
    assert (fit.predict(arrests).tolist(), fit.sizes.sum()) == (expected, 50)
    with pytest.raises(AttributeError):
        fit.model.totss = 0


def test_renaming_a_results_axes_reaches_nothing_else(college):
    tree = college.cluster.hclust()
    for result in (college.cluster.scale(), tree.cutree(2), tree.cutree([2, 3])):
        for axis in result.axes:
            axis.name = "other"
    assert [college.index.name, college.columns.name, tree.order.name] == [
        "college",
        None,
        "college",
    ]
    numeric = college.drop(columns="Private")
    numeric.cluster.scale().index.name = "other"
    assert numeric.index.name == "college"
