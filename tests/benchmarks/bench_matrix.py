"""Distances, trees that need their matrix, what is read from a tree, and silhouette widths."""

from functools import partial

import fastcluster
import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import pdcluster
from tests.benchmarks import data
from tests.benchmarks.harness import measure, measure_peer, measure_process, report

ROWS = 10_000
SCIPY_METRICS = {"manhattan": "cityblock", "maximum": "chebyshev"}
PEER_METHODS = {"mcquitty": "weighted", "ward.D": "ward", "ward.D2": "ward"}
# The peers square what they are given, so R's conventions are theirs on the roots.
ON_ROOTS = ("ward.D", "centroid", "median")


def ours(frame, call):
    frames = {"pandas": frame, "polars": data.as_polars(frame)}
    return {name: measure(partial(call, each)) for name, each in frames.items()}


def scipy_distances(points, metric, **options):
    return pdist(points, SCIPY_METRICS.get(metric, metric), **options)


def peer_heights(linkage, distances, method, **options):
    name = PEER_METHODS.get(method, method.removesuffix(".D2"))
    if method in ON_ROOTS:
        return linkage(np.sqrt(distances, out=distances), name, **options)[:, 2] ** 2
    return linkage(distances, name, **options)[:, 2]


def report_heights(work, timings, peers, target=2):
    first, *others = (timing.result for timing in (*timings.values(), *peers.values()))
    for heights in others:
        np.testing.assert_allclose(heights, first, rtol=1e-7, atol=1e-12)
    report(work, timings, peers, target)


def compare_trees(title, frame, method, metric="euclidean", with_scipy=False, **options):
    points = np.ascontiguousarray(frame)

    def peer(linkage, **extras):
        distances = partial(scipy_distances, points, metric, **options)
        return measure_peer(lambda: peer_heights(linkage, distances(), method, **extras))

    peers = {"fastcluster": peer(fastcluster.linkage, preserve_input=False)}
    if with_scipy:
        peers["SciPy"] = peer(hierarchy.linkage)
    timings = ours(frame, lambda each: each.cluster.hclust(method, metric, **options).heights)
    assert_one_matrix(timings, len(frame))
    report_heights(f"{method}, {metric}, {title}", timings, peers)


def assert_one_matrix(timings, rows):
    allowed = max(1.1 * 4 * rows**2, 1e8)
    assert all(timing.peak_bytes < allowed for timing in timings.values())


def untied_diamonds(rows):
    """A little noise breaks the ties, which the peers would resolve in other ways."""
    frame = data.diamonds().sample(rows, random_state=0).reset_index(drop=True)
    return frame + np.random.default_rng(0).normal(scale=1e-3, size=frame.shape)


def case_methods():
    diamonds, blobs = untied_diamonds(ROWS), data.blobs(ROWS, 8, 10)
    compare_trees("diamonds 10k×7", diamonds, "mcquitty", with_scipy=True)
    compare_trees("blobs 10k×8", blobs, "ward.D")
    compare_trees("diamonds 10k×7", diamonds, "centroid")
    compare_trees("blobs 10k×8", blobs, "median")


def case_metrics():
    diamonds, blobs = untied_diamonds(ROWS), data.blobs(ROWS, 16, 10)
    compare_trees("diamonds 10k×7", diamonds, "complete", "manhattan")
    compare_trees("blobs 10k×16", blobs, "average", "cosine")
    compare_trees("diamonds 10k×7", diamonds, "average", "correlation")
    compare_trees("blobs 10k×16", blobs, "complete", "maximum")
    compare_trees("diamonds 5k×7", diamonds.head(5000), "average", "minkowski", p=3)


def compare_ready_made(title, distances, methods, target=2):
    for method in methods:
        timings = {"Distances": measure(lambda method=method: distances.hclust(method).heights)}
        assert_one_matrix(timings, (2 * len(distances.condensed)) ** 0.5)
        condensed = np.array(distances)
        peer = measure_peer(partial(peer_heights, fastcluster.linkage, condensed, method))
        report_heights(f"{method}, ready-made, {title}", timings, {"fastcluster": peer}, target)


def case_ready_made():
    distances = untied_diamonds(ROWS).cluster.dist()
    methods = ("single", "complete", "average", "ward.D2", "centroid.D2", "median.D2")
    compare_ready_made("diamonds 10k", distances, methods)


def case_hubs():
    """The nearest neighbour of most rows is the same one, time and again."""
    for rows in (500, 5000):
        first, second = np.triu_indices(rows, 1)
        noise = np.random.default_rng(0).random(len(first)) * 1e-6
        square = squareform(2 - second / rows + noise)
        distances = pdcluster.Distances.from_square(square)
        compare_ready_made(f"{rows:,} rows with hubs", distances, ("complete", "average"), target=1)


def case_few_rows():
    for rows in (500, 2000):
        for method in ("single", "complete", "average", "ward.D2", "centroid.D2"):
            compare_trees(f"blobs {rows:,}×8", data.blobs(rows, 8, 5), method)
    compare_trees("64×6,830", data.blobs(64, 6830, 5), "average", with_scipy=True)


def case_reading_a_tree():
    frame = data.blobs(1_000_000, 2, 50)
    frame.head(3000).cluster.hclust("ward")
    fit = measure_peer(lambda: frame.cluster.hclust("ward"))
    tree = fit.result
    reading = measure(lambda: (tree.cutree(50), tree.order, tree.to_linkage()))
    labels, order, linkage = reading.result
    assert (order == hierarchy.leaves_list(linkage)).all()
    assert (labels - 1 == pd.factorize(hierarchy.fcluster(linkage, 50, "maxclust"))[0]).all()
    report("cutree, order and to_linkage, 1M rows", {"pandas": reading}, {"Ward's fit": fit}, 10)


def case_cut_with_min_size():
    for rows in (1000, 200_000):
        frame = data.heavy_blobs(rows, 2, 20)
        for method in ("single", "average"):
            tree = frame.cluster.hclust(method)
            plain, timing = (measure(partial(tree.cutree, 8, min_size=size)) for size in (1, 20))
            sizes = timing.result.value_counts()
            assert len(sizes) == 8
            assert sizes.min() >= 20
            work = f"cutree(8, min_size=20), {method}, {rows:,} rows"
            report(work, {"pandas": timing}, {"a plain cut": plain}, 1 / 2)


def case_fifty_rows():
    frame = pdcluster.datasets.usarrests()

    def with_scipy():
        labels = hierarchy.fcluster(hierarchy.linkage(frame, "complete"), 5, "maxclust")
        return pd.Series(labels, frame.index, name="cluster")

    timings, peer = ours(frame, lambda each: each.cluster.hclust().cutree(5)), measure(with_scipy)
    for timing in timings.values():
        assert (np.asarray(timing.result) - 1 == pd.factorize(peer.result)[0]).all()
    report("hclust().cutree(5), 50 rows", timings, {"SciPy": peer}, 1)


def case_first_call():
    code = "import pdcluster; print(pdcluster.datasets.usarrests().cluster.cutree(5).max())"
    cold = measure_process(code, empty_compile_cache=True, runs=2)
    peer = measure_process("import pandas, sklearn.cluster")
    assert cold.result == "5"
    report("first tree, empty compile cache", {"process": cold}, {"imports": peer}, 1 / 3)
