"""Fit k-means on rows that are made on two Dask workers and stay there."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import pdcluster.dask  # noqa: F401  (registers .cluster on Dask DataFrames)

PARTITIONS, ROWS_PER_PARTITION = 4, 75_000  # raise these to try it at scale


def readings(partition):
    rng = np.random.default_rng(partition)
    states = np.array([[20.0, 1.0], [65.0, 1.2], [70.0, 3.5]])
    rows = rng.normal(states[rng.integers(3, size=ROWS_PER_PARTITION)], [4, 0.3])
    return pd.DataFrame(rows, columns=["temperature", "vibration"])


# The workers are new processes, which import this file.
if __name__ == "__main__":
    workers = LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with workers, Client(workers):
        machines = dd.from_map(readings, range(PARTITIONS)).persist()
        model = machines.cluster.kmeans(3, scale=True)
        print(model.summary())
        labelled = machines.assign(cluster=model.predict(machines))
        print(labelled.groupby("cluster").max().compute())
