"""Streamed k-means on rows that mislead a sample, or have no clusters, beside the eager fit."""

from functools import partial

import dask.dataframe as dd
import numpy as np

import pdcluster.dask  # noqa: F401
from tests.benchmarks import data
from tests.benchmarks.harness import measure, report


def compare(name, points, k, seed):
    frame = data.as_frame(points)
    eager = frame.cluster.kmeans(k, scale=False, seed=seed)
    streamed = measure(partial(dd.from_pandas(frame, 4).cluster.kmeans, k, scale=False, seed=seed))
    ratio = streamed.result.tot_withinss / eager.tot_withinss
    assert streamed.result.converged
    note = f"{streamed.result.iterations} iterations; sum of squares {ratio:.4f} of the eager one"
    note += ", target 1.01" + " MISSED" * (ratio > 1.01)
    report(f"{name}, k={k}, seed {seed}", {"Dask": streamed}, note=note)


def case_heavy_tails():
    for seed in range(20, 25):
        compare("1M×2 Pareto(1.16)", np.random.default_rng(seed).pareto(1.16, (10**6, 2)), 8, seed)


def case_noise():
    for seed in range(20, 23):
        compare("400k×9 Gaussian", np.random.default_rng(seed).normal(size=(400_000, 9)), 5, seed)
