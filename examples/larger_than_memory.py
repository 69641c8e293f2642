"""Cluster Parquet files that do not fit in the memory allowed, and write every row's label."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import pdcluster

FILES, ROWS_PER_FILE = 4, 50_000  # raise these, and max_memory, to try it at scale

rng = np.random.default_rng(0)
habits = rng.uniform([1, 10, 0], [30, 300, 90], size=(5, 3))

with tempfile.TemporaryDirectory() as folder, pdcluster.config(max_memory="8 MB"):
    for part in range(FILES):
        rows = rng.normal(habits[rng.integers(5, size=ROWS_PER_FILE)], [1, 10, 3])
        table = pl.DataFrame(rows, schema=["visits", "spend", "days_away"], orient="row")
        table.write_parquet(Path(folder, f"customers-{part}.parquet"))
    customers = pl.scan_parquet(Path(folder, "customers-*.parquet"))

    print(customers.cluster.elbow(7, scale=True))
    model = customers.cluster.kmeans(5, scale=True)
    print(model.summary())
    model.predict(customers).sink_parquet(Path(folder, "labelled.parquet"))
    print(pl.read_parquet(Path(folder, "labelled.parquet"), n_rows=5))

    tree = customers.cluster.hclust("ward", precluster=200, scale=True)
    print(tree)
    print(tree.cutree(5).group_by("cluster").len().sort("cluster").collect())
