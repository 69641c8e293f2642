"""Under `max_memory`, a whole call stays within the limit or is refused."""

import tracemalloc
from contextvars import ContextVar
from functools import cached_property

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

import pdcluster
from pdcluster.core.runtime import hot, memory, threads


class Data:
    """Three clusters in four columns. Methods that compare all pairs get only the first rows."""

    def __init__(self, count, few_count):
        rng = np.random.default_rng(0)
        self.labels = rng.integers(3, size=count)
        points = rng.normal(size=(count, 4)) + 9 * self.labels[:, None]
        self.pandas = pd.DataFrame(points, columns=list("abcd"))
        self.polars = pl.DataFrame(points, schema=list("abcd"))
        self.mixed = self.pandas.assign(kind=pd.Categorical.from_codes(self.labels, list("xyz")))
        self.gappy = self.pandas.assign(a=self.pandas["a"].mask(rng.random(count) < 0.01))
        self.weights = rng.random(count)
        self.few = self.pandas.head(few_count)

    @cached_property
    def fit(self):
        return self.pandas.cluster.kmeans(3, nstart=1)

    @cached_property
    def distances(self):
        return self.pandas.head(1200).cluster.dist()

    def by_group(self, size):
        labels = pl.struct(*"abcd").cluster.kmeans(3, nstart=1)
        return self.polars.select(labels.over(pl.int_range(pl.len()) // size))


CALLS = {
    "scale": lambda data: data.pandas.cluster.scale(),
    "dist": lambda data: data.pandas.head(1500).cluster.dist().condensed,
    "hclust": lambda data: data.few.cluster.hclust("ward").cutree(50),
    "hclust of distances": lambda data: pdcluster.hclust(data.distances).heights,
    "cutree, many cuts": lambda data: data.few.cluster.cutree(range(1, 61), method="ward"),
    "cutree, preclustered": lambda data: data.pandas.cluster.cutree(3, precluster=20),
    "kmeans": lambda data: data.pandas.cluster.kmeans(3).withinss,
    "kmeans, polars": lambda data: data.polars.cluster.kmeans(3, weights=data.weights).withinss,
    "kmeans, cosine": lambda data: data.pandas.cluster.kmeans(3, 1, metric="cosine").withinss,
    "kmeans, gaps": lambda data: data.gappy.cluster.kmeans(3, 1, missing="drop").withinss,
    "kmeans, lazy": lambda data: data.polars.lazy().cluster.kmeans(3).sizes,
    "kmeans, large groups": lambda data: data.by_group(len(data.polars) // 2),
    "kmeans, small groups": lambda data: data.by_group(4000),
    "kmedoids": lambda data: data.pandas.head(1000).cluster.kmedoids(3, nstart=1),
    "hdbscan": lambda data: data.few.cluster.hdbscan(20),
    "elbow": lambda data: data.pandas.cluster.elbow(3, nstart=2),
    "elbow of distances": lambda data: pdcluster.elbow(data.distances, 3, method="average"),
    "gap": lambda data: data.pandas.cluster.gap(2, b=2, nstart=1),
    "stability": lambda data: data.pandas.cluster.stability(data.fit, b=2),
    "silhouette": lambda data: data.pandas.cluster.silhouette(data.fit, sample=500)["width"],
    "exemplars": lambda data: data.polars.cluster.exemplars(data.labels),
    "profile": lambda data: data.mixed.cluster.profile(data.labels, "median"),
    "explain": lambda data: data.mixed.cluster.explain(data.fit)["effect"],
    "rules": lambda data: data.mixed.cluster.rules(data.fit),
    "predict": lambda data: data.fit.predict(data.pandas, details=True),
    "drift": lambda data: data.fit.model.drift(data.pandas)["shift"],
    "agreement": lambda data: pdcluster.agreement(data.fit, data.labels),
    "match": lambda data: pdcluster.match(data.fit, data.labels),
    "transitions": lambda data: pdcluster.transitions(data.fit, data.labels),
    "report": lambda data: data.pandas.cluster.report(data.fit) and None,
    "plot_scatter": lambda data: data.pandas.cluster.plot_scatter(data.fit, ax=Figure()) and None,
    "plot_profile": lambda data: (
        data.pandas.cluster.plot_profile(data.fit, kind="lines", ax=Figure()) and None
    ),
    "plot_heatmap": lambda data: data.few.cluster.plot_heatmap(method="ward", ax=Figure()) and None,
}


@pytest.fixture(scope="module")
def data():
    return Data(100_000, 8000)


def traced(call, limit):
    """The result, or else the refusal, and the peak of NumPy's, Numba's and Python's memory."""
    tracemalloc.start()
    try:
        with pdcluster.config(max_memory=limit, threads=2):
            return call(), tracemalloc.get_traced_memory()[1]
    except MemoryError as refusal:
        return refusal, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", CALLS)
def test_a_call_is_refused_or_stays_within_the_limit(data, name, monkeypatch):
    # Compiling a loop that has become hot takes memory too, at a moment that the clock decides.
    monkeypatch.setattr(hot, "_forced", ContextVar("forced", default=False))
    expected = CALLS[name](data)  # which also compiles
    for limit in np.geomspace(5e6, 1e8, 15):
        found, peak = traced(lambda: CALLS[name](data), limit)
        assert peak <= limit
        if not isinstance(found, MemoryError):
            break
        assert "max_memory is" in str(found)
    np.testing.assert_array_equal(np.asarray(found), np.asarray(expected))
    # What fits three times over is not refused, beyond some megabytes for buffers.
    # HDBSCAN counts those of a scan of all pairs, before it knows whether it needs one.
    assert limit <= 3 * peak + (18e6 if name == "hdbscan" else 5e6)


def test_many_cuts_are_refused_before_the_tree_is_built(data, monkeypatch):
    monkeypatch.setattr("pdcluster.verbs.trees.exact_tree", None)
    with pdcluster.config(max_memory="40 MB"), pytest.raises(MemoryError, match="fewer cuts"):
        data.pandas.cluster.cutree(range(1, 501))


def test_the_account_forgets_arrays_that_are_freed_and_calls_that_are_over():
    @memory.accounted
    def rooms():
        array = np.empty(1000)
        memory.hold(array)
        beside_array = memory.room()
        del array
        after_array = memory.room()
        memory.set_aside(1000)
        return beside_array, after_array

    with pdcluster.config(max_memory=10**6):
        beside_array, after_array = rooms()
        assert beside_array <= 10**6 - 8000
        assert after_array == memory.room() == 10**6


def test_tasks_side_by_side_share_what_is_left_but_are_not_refused_for_it():
    def task(_):
        memory.require(900_000, "A task", "")
        return memory.fits(400_000), memory.fits(600_000)

    with pdcluster.config(max_memory=10**6, threads=2):
        assert memory.accounted(threads.run_tasks)(task, range(2)) == [(True, False)] * 2


def test_a_small_limit_has_room_for_the_buffers_of_few_threads(monkeypatch):
    monkeypatch.setattr("pdcluster.core.runtime.machine.usable_cores", lambda: 64)
    with pdcluster.config(max_memory="100 MB"):
        assert threads.thread_count() == 5
