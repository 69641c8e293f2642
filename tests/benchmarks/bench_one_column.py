"""The exact optimum of one column, beside the ckmeans package."""

from functools import partial

import ckmeans
import numpy as np
import pandas as pd

import pdcluster  # noqa: F401
from tests.benchmarks import data
from tests.benchmarks.harness import measure, measure_peer, report


def columns():
    rng = np.random.default_rng(7)
    yield "gamma", rng.gamma(2, size=1000)
    yield "Student's t", rng.standard_t(3, size=10_000)
    yield "diamond prices", data.diamonds()["price"].to_numpy()
    lumps = rng.uniform(0, 100, 12)[rng.integers(12, size=100_000)]
    yield "twelve lumps", lumps + rng.laplace(size=len(lumps))
    yield "Weibull", rng.weibull(0.7, size=1_000_000)


def compare(name, column, k):
    ours = measure(partial(pd.DataFrame({"x": column}).cluster.kmeans, k))
    peer = measure_peer(partial(ckmeans.ckmeans, column, k))
    theirs = sum(np.square(group - group.mean()).sum() for group in peer.result)
    assert ours.result.tot_withinss <= theirs * (1 + 1e-11)
    work = f"{name}, {len(column):,} rows, k={k}"
    report(work, {"pdcluster": ours}, {"ckmeans": peer}, target=2)


def case_ckmeans():
    for name, column in columns():
        for k in (2, 5, 20, 100):
            compare(name, column, k)


def case_ten_million():
    column = np.random.default_rng(7).logistic(size=10_000_000)
    for k in (2, 10):
        compare("logistic", column, k)
