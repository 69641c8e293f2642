"""What is peculiar to Dask: its attribute lookup, its partitions and its workers."""

import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import pdcluster
from tests.pipelines.conftest import LazyKind


def test_a_column_named_cluster_is_still_a_column(blobs):
    frame = dd.from_pandas(blobs.assign(cluster=np.arange(3000) % 3), npartitions=3)
    assert type(frame.cluster) is dd.Series
    assert len(frame[frame.cluster == 1]) == 1000
    assert frame.groupby("cluster").x.count().compute().tolist() == [1000] * 3
    assert frame.groupby(frame.cluster).cluster.max().compute().sum() == 3
    assert frame.cluster.kmeans(2).columns == ["x", "y", "z"]
    frame.cluster = frame.cluster + 10
    assert frame["cluster"].min().compute() == 10


def test_without_that_column(blobs):
    frame = dd.from_pandas(blobs, npartitions=3)
    with pytest.raises(AttributeError, match="not a column"):
        _ = frame.cluster == 1
    frame.cluster = "a note"
    assert frame.cluster == "a note"


def test_the_functions_need_no_registration():
    code = """if True:
        import dask.dataframe as dd, pandas as pd, pdcluster
        frame = dd.from_pandas(pd.DataFrame({"x": [1, 2, 3]}), npartitions=2)
        print(hasattr(frame, "cluster"), pdcluster.scale(frame).x.compute().tolist())
    """
    root = Path(pdcluster.__file__).parents[1]
    printed = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=root)
    assert printed == "False [-1.0, 0.0, 1.0]\n"


def test_labels_keep_the_index(blobs, tight):
    frame = blobs.set_axis(np.arange(3000) // 2 * 0.5)
    frame.iloc[2900, 0] = np.nan
    source = dd.from_pandas(frame, npartitions=40)
    with tight():
        model = source.cluster.kmeans(3, missing="drop")
        labelled = source.assign(cluster=model.predict(source)).compute()
    pd.testing.assert_series_equal(labelled["cluster"], model.predict(frame))
    with tight(), pytest.raises(ValueError, match=r"at row 725\.0"):
        source.cluster.kmeans(3)


def test_a_filtered_parquet_data_set(blobs, tight, tmp_path):
    dd.from_pandas(blobs.assign(note="a"), npartitions=9).to_parquet(tmp_path)
    source, options = dd.read_parquet(tmp_path), {"init": blobs[:3], "algorithm": "lloyd"}
    with tight():
        model = source[source.x > -1].cluster.kmeans(3, columns=["y", "z"], **options)
    expected = blobs[blobs.x > -1].cluster.kmeans(3, columns=["y", "z"], **options)
    np.testing.assert_allclose(model.centers, expected.centers)


def test_objects_are_judged_by_their_values(blobs, tight):
    frame = blobs.assign(price=pd.Series([None] * 1500 + [Decimal("1.5")] * 1500, dtype=object))
    with dask.config.set({"dataframe.convert-string": False}), tight():
        assert "price" in LazyKind("dask")(frame).cluster.kmeans(2, missing="median").columns
        frame.loc[2999, "price"] = "n/a"
        with pytest.raises(ValueError, match="'price' is text"):
            LazyKind("dask")(frame).cluster.kmeans(2, missing="median")


def test_weights_on_another_index_are_refused(blobs):
    with pytest.raises(ValueError, match="index of weights does not match"):
        dd.from_pandas(blobs, npartitions=2).cluster.kmeans(2, weights=blobs.y.rename(str))


def test_two_worker_processes_and_the_loss_of_one(blobs, tight, tmp_path):
    def die_once_in_mid_fit(partition):
        with (tmp_path / "reads").open("a") as reads:
            reads.write(".")
            if reads.tell() > 20 and partition.index[0] == 0 and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os._exit(1)
        return partition

    source = dd.from_pandas(blobs, npartitions=4)
    with tight():
        expected = source.cluster.kmeans(4, scale=True)
    workers = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    )
    with workers, Client(workers), tight():
        held = source.persist()
        model = held.cluster.kmeans(4, scale=True)
        labels = model.predict(held).compute()
        scaled = held.cluster.scale(scale="robust").compute()
        failing = held.map_partitions(die_once_in_mid_fit, meta=blobs[:0])
        survivor = failing.cluster.kmeans(4, scale=True)
    assert (tmp_path / "died").exists()
    for found in (model, survivor):
        pd.testing.assert_frame_equal(found.centers, expected.centers, check_exact=True)
    pd.testing.assert_series_equal(labels, expected.predict(blobs))
    pd.testing.assert_frame_equal(scaled, blobs.cluster.scale(scale="robust"))
