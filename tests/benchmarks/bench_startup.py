"""First calls: the README's example with and without a compile cache, and `precompile`."""

import json
import os
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import pdcluster
from tests.benchmarks import data
from tests.benchmarks.harness import measure_process, report

PACKAGE = Path(pdcluster.__file__).parent
FIT_AND_TREE = """
import pdcluster
college = pdcluster.datasets.college()
fit = college.cluster.kmeans(4, scale=True)
print(college.cluster.profile(fit))
print(college.cluster.hclust("ward", scale=True).cutree(4))
"""
IN_SCIKIT_LEARN = f"""
import pandas as pd
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.preprocessing import StandardScaler
college = pd.read_csv({str(PACKAGE / "datasets" / "college.csv.gz")!r}, index_col=0)
college = college.select_dtypes("number")
scaled = StandardScaler().fit_transform(college)
print(college.groupby(KMeans(4, n_init=10).fit_predict(scaled)).mean())
print(pd.Series(AgglomerativeClustering(4).fit_predict(scaled), college.index))
"""


# The README's analysis, as near as scikit-learn and matplotlib come to its report and drift.
README_IN_SCIKIT_LEARN = f"""
import io
import numpy as np, pandas as pd
from matplotlib.figure import Figure
from sklearn import cluster, decomposition, metrics, preprocessing, tree
purchases = pd.read_csv({str(PACKAGE / "datasets" / "cdnow.csv.gz")!r}, parse_dates=["date"])
def customers(end):
    dated = purchases.assign(days=(pd.Timestamp(end) - purchases["date"]).dt.days)
    year = dated.query("0 <= days < 365")
    return year.groupby("customer_id").agg(
        recency=("days", "min"), orders=("dollars", "size"), spend=("dollars", "sum")
    )
def logged(frame):
    return frame.assign(orders=np.log1p(frame["orders"]), spend=np.log1p(frame["spend"]))
may, scaler = customers("1998-05-31"), preprocessing.StandardScaler()
scaled = scaler.fit_transform(logged(may))
fit = cluster.KMeans(4, n_init=10).fit(scaled)
print(may.groupby(fit.labels_).mean())
metrics.silhouette_samples(scaled, fit.labels_)
tree.export_text(tree.DecisionTreeClassifier(max_depth=3).fit(may, fit.labels_))
figure = Figure()
figure.add_subplot().scatter(*decomposition.PCA(2).fit_transform(scaled).T, c=fit.labels_)
figure.savefig(io.BytesIO())
fit.predict(scaler.transform(logged(customers("1998-06-30"))))
"""


def first_calls(work, ours, theirs):
    peers = {"scikit-learn": measure_process(theirs)}
    cold, warm = measure_process(ours, empty_compile_cache=True), measure_process(ours)
    assert cold.result == warm.result
    report(f"{work}, empty compile cache", {"pdcluster": cold}, peers, target=1 / 4)
    report(f"{work}, in a new process", {"pdcluster": warm}, peers)


def case_fit_and_tree():
    first_calls("k-means, a profile and a Ward tree", FIT_AND_TREE, IN_SCIKIT_LEARN)


def case_readme():
    readme = (PACKAGE.parent / "README.md").read_text(encoding="utf-8")
    example = readme.split("```python\n")[1].split("```")[0]
    with tempfile.TemporaryDirectory() as folder:
        example = f"import os; os.chdir({folder!r})\n{example}"
        first_calls("the README's example", example, README_IN_SCIKIT_LEARN)


def use_every_verb():
    """Through the public interface, on other shapes and values than those of `precompile`."""
    college = pdcluster.datasets.college()
    wide = data.blobs(8000, 100, 9)
    frames = [college, data.blobs(300, 1, 3), data.blobs(7000, 3, 9), wide, wide.astype("float32")]
    for frame in [*frames, data.as_polars(frames[2])]:
        for algorithm in ("auto", "lloyd", "hartigan-wong", "macqueen"):
            for _ in range(60 if len(frame) < 1000 else 1):  # until the loops are hot
                fit = frame.cluster.kmeans(5, 2, algorithm=algorithm, scale=len(frame) < 1000)
        fit.predict(frame, details=True)
        for verb in ("profile", "exemplars", "silhouette"):
            getattr(frame.cluster, verb)(fit)
        frame.cluster.elbow(4)
        for method in ("single", "complete", "average", "ward", "mcquitty", "median.D2"):
            frame.cluster.hclust(method).cutree(3)
        frame.cluster.hdbscan(10).predict(frame)
        frame.cluster.kmedoids(4).predict(frame)
        frame.cluster.kmeans(4, 2, size="equal")
        frame.cluster.hclust(precluster=50).cutree(3)
    positive = data.blobs(2500, 5, 4).abs()
    for metric in ("manhattan", "minkowski", "cosine", "correlation", "canberra", "gower"):
        for method in ("single", "complete"):
            labels = positive.cluster.cutree(3, method=method, metric=metric)
        positive.cluster.silhouette(labels, metric=metric)
        labels.predict(positive)
        distances = positive.cluster.dist(metric)
        for source, options in ((positive, {"metric": metric}), (distances, {})):
            pdcluster.hdbscan(source, **options)
            pdcluster.kmedoids(source, 3, **options)
    college.cluster.gap(3, 5)
    college.cluster.stability(3)
    long = data.blobs(300_000, 4, 20).assign(weight=np.arange(300_000) % 3)
    long.cluster.kmeans(20, weights="weight")
    with pdcluster.config(max_memory="10 MB"):
        lazy = pl.from_pandas(long).lazy()
        lazy.cluster.kmeans(6, weights="weight").predict(lazy).collect()
        lazy.cluster.elbow(3)
    college.cluster.scale()


def print_what_compiles():
    from numba.core import event

    with event.install_recorder("numba:compile") as recorder:
        use_every_verb()
    functions = (entry.data["dispatcher"].py_func for _, entry in recorder.buffer)
    print(json.dumps(sorted({f"{each.__module__}.{each.__name__}" for each in functions})))


def case_precompile():
    once = partial(measure_process, runs=1)
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        first = once("import pdcluster; pdcluster.precompile()")
        again = once("import pdcluster; pdcluster.precompile()")
        later = once(f"from {__name__} import print_what_compiles as run; run()")
    assert json.loads(later.result) == [], later.result
    report(
        "precompile()", {"empty cache": first, "full cache": again}, note="nothing compiles later"
    )
