"""Every verb, through every eager interface, beside what one would otherwise write."""

import signal
import threading
import time
from functools import partial

import fastcluster
import numpy as np
import pandas as pd
import polars as pl
from scipy.cluster import hierarchy
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import pdist
from sklearn import metrics, preprocessing
from sklearn.cluster import KMeans

import pdcluster
from tests.benchmarks import data
from tests.benchmarks.harness import Timing, measure, measure_peer, measure_r, report

WIDE = (64, 6830)
K = 5


def skewed(rows, columns):
    """Lumpy, skewed and on uneven scales: unlike the data of the other suites."""
    rng = np.random.default_rng(rows)
    means = rng.gamma(2, size=(7, columns))[rng.choice(7, rows, p=np.arange(1, 8) / 28)]
    return data.as_frame((means + rng.gamma(3, 0.3, (rows, columns))) * rng.uniform(1, 4, columns))


def frames(largest):
    for shape in ((100, 6), (10_000, 6), (largest, 6), WIDE):
        yield "{:,}×{:,}".format(*shape), skewed(*shape)


def ours(frame, verb, *arguments, **options):
    polars = data.as_polars(frame)
    return {
        "pandas": measure(lambda: getattr(frame.cluster, verb)(*arguments, **options)),
        "polars": measure(lambda: getattr(polars.cluster, verb)(*arguments, **options)),
        "function": measure(lambda: getattr(pdcluster, verb)(frame, *arguments, **options)),
    }


def case_scale():
    for size, frame in frames(5_000_000):
        polars, standard = data.as_polars(frame), (pl.all() - pl.all().mean()) / pl.all().std()
        timings = ours(frame, "scale")
        scaler = preprocessing.StandardScaler()
        peers = {
            "pandas": measure_peer(lambda frame=frame: (frame - frame.mean()) / frame.std()),
            "scikit-learn": measure_peer(partial(scaler.fit_transform, frame)),
        }
        native = measure_peer(partial(polars.select, standard))
        np.testing.assert_allclose(timings["pandas"].result, peers["pandas"].result, atol=1e-9)
        np.testing.assert_allclose(timings["polars"].result, native.result, atol=1e-9)
        report(f"scale, {size}", {"polars": timings.pop("polars")}, {"polars": native}, target=1)
        report(f"scale, {size}", timings, peers, target=1)


def case_dist():
    for size, frame in frames(25_000):
        timings, peer = ours(frame, "dist"), measure_peer(partial(pdist, frame))
        np.testing.assert_allclose(timings["polars"].result.condensed[::999], peer.result[::999])
        report(f"dist, {size}", timings, {"SciPy": peer}, target=1)
        del timings, peer


def case_cutree():
    def usual(frame):
        linkage = fastcluster.linkage(frame, "complete")
        return pd.Series(hierarchy.fcluster(linkage, K, "maxclust"), frame.index)

    for size, frame in frames(25_000):
        timings, peer = ours(frame, "cutree", K), measure_peer(partial(usual, frame))
        assert pdcluster.agreement(timings["polars"].result, peer.result) == 1
        report(f"hclust and cutree, {size}", timings, {"fastcluster": peer}, target=1)


def case_kmeans():
    for size, frame in frames(1_000_000):
        timings = ours(frame, "kmeans", K)
        peer = measure_peer(partial(KMeans(K, n_init=10, random_state=0).fit, frame))
        share = timings["pandas"].result.tot_withinss / peer.result.inertia_
        report(f"kmeans, {size}", timings, {"scikit-learn": peer}, 1, f"sum of squares {share:.4f}")


def case_elbow():
    def usual(frame):
        return [KMeans(k, n_init=10, random_state=0).fit(frame).inertia_ for k in range(1, 9)]

    for size, frame in frames(100_000):
        timings, peer = ours(frame, "elbow", 8), measure_peer(partial(usual, frame))
        share = (timings["pandas"].result["tot_withinss"] / peer.result).max()
        report(f"elbow, {size}", timings, {"scikit-learn": peer}, 1, f"worst sum {share:.4f}")


def case_predict():
    for size, frame in frames(1_000_000):
        fit, polars = frame.cluster.kmeans(K, nstart=1), data.as_polars(frame)
        peer = KMeans(K, init=fit.centers.to_numpy(), n_init=1).fit(frame)
        timings = {
            "pandas": measure(partial(fit.predict, frame)),
            "polars": measure(partial(fit.predict, polars)),
        }
        peers = {"scikit-learn": measure_peer(partial(peer.predict, frame))}
        assert np.array_equal(timings["polars"].result, peers["scikit-learn"].result + 1)
        report(f"predict, {size}", timings, peers, target=1)


def labelled_frames(largest):
    for size, frame in frames(largest):
        yield size, frame, frame.cluster.kmeans(K, nstart=1).to_numpy()


def case_silhouette():
    for size, frame, labels in labelled_frames(25_000):
        timings = ours(frame, "silhouette", labels)
        peer = measure_peer(partial(metrics.silhouette_samples, frame, labels))
        np.testing.assert_allclose(timings["polars"].result["width"], peer.result, atol=1e-6)
        report(f"silhouette, {size}", timings, {"scikit-learn": peer}, target=1)


def case_profile():
    def usual(frame, labels):
        groups = frame.groupby(labels)
        return pd.concat([groups.size(), groups.mean()], axis=1)

    for size, frame, labels in labelled_frames(1_000_000):
        timings, peer = ours(frame, "profile", labels), measure_peer(partial(usual, frame, labels))
        np.testing.assert_allclose(timings["pandas"].result, peer.result)
        plain = measure_peer(lambda frame=frame, labels=labels: frame.groupby(labels).mean())
        report(f"profile, {size}", timings, {"groupby": peer, "means only": plain}, target=1)
        checked = measure(partial(frame.cluster.profile, frame.cluster.kmeans(K, nstart=1)))
        report(f"profile of a fit, {size}", {"pandas": checked}, {"means only": plain}, target=1)


def case_exemplars():
    def usual(frame, labels):
        distance = np.linalg.norm(frame - frame.groupby(labels).transform("mean"), axis=1)
        ranked = frame.join(pd.DataFrame({"cluster": labels, "distance": distance}))
        return ranked.sort_values(["cluster", "distance"]).groupby("cluster").head(3)

    for size, frame, labels in labelled_frames(1_000_000):
        timings, peer = (
            ours(frame, "exemplars", labels),
            measure_peer(partial(usual, frame, labels)),
        )
        np.testing.assert_allclose(timings["pandas"].result["distance"], peer.result["distance"])
        report(f"exemplars, {size}", timings, {"pandas": peer}, target=1)


def case_comparing():
    def usual_match(labels, reference):
        table = metrics.cluster.contingency_matrix(labels, reference)
        return linear_sum_assignment(table, maximize=True)[1][labels - 1] + 1

    for rows in (100, 10_000, 5_000_000):
        rng = np.random.default_rng(0)
        a = rng.integers(1, K + 1, rows)
        b = np.where(rng.random(rows) < 0.7, a % K + 1, rng.integers(1, K + 1, rows))
        for verb, usual in (
            (pdcluster.agreement, metrics.adjusted_rand_score),
            (pdcluster.match, usual_match),
        ):
            timings = {
                library.__name__: measure(partial(verb, library.Series(a), library.Series(b)))
                for library in (pd, pl)
            }
            peer = measure_peer(partial(usual, a, b))
            np.testing.assert_allclose(timings["pandas"].result, peer.result)
            report(f"{verb.__name__}, {rows:,} rows", timings, {"scikit-learn": peer}, target=1)


def case_stability():
    frame = pdcluster.datasets.college().select_dtypes("number").cluster.scale()
    for method, options in (
        ("kmeans", "clustermethod = fpc::kmeansCBI, krange = 4, runs = 10"),
        ("complete", "clustermethod = fpc::hclustCBI, k = 4, method = 'complete', scaling = FALSE"),
    ):
        timings = ours(frame, "stability", 4, method)
        peer = measure_r(
            f"fit <- fpc::clusterboot(x, B = 100, count = FALSE, {options})\n"
            "fit$bootmean[unique(fit$partition)]",
            setup="x <- as.matrix(x); invisible(loadNamespace('fpc'))",
            x=frame,
        )
        np.testing.assert_allclose(timings["pandas"].result["jaccard"], peer.result, atol=0.2)
        report(f"stability, College, k=4, {method}", timings, {"clusterboot": peer}, target=5)


def case_resampling():
    """`gap` and `stability` have their peers on College; this shows how they grow."""
    for size, frame in frames(100_000):
        polars = data.as_polars(frame)
        for verb, options in (("gap", {"b": 2, "nstart": 1}), ("stability", {"b": 5})):
            timings = {
                "pandas": measure(partial(getattr(frame.cluster, verb), K, **options)),
                "polars": measure(partial(getattr(polars.cluster, verb), K, **options)),
            }
            report(f"{verb} {options}, {size}", timings)


def case_interrupt():
    """How long after Ctrl-C each verb returns, at worst over two moments."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    frame = skewed(1_000_000, 12)
    for title, call in {
        "kmeans": lambda frame: frame.cluster.kmeans(len(frame) // 2000 + 2),
        "Hartigan-Wong": lambda frame: frame.cluster.kmeans(200, algorithm="hartigan-wong"),
        "gap": lambda frame: frame.cluster.gap(3, b=len(frame) // 2000 + 2),
        "complete": lambda frame: frame.cluster.hclust(),
        "single": lambda frame: frame.cluster.hclust("single"),
        "silhouette": lambda frame: frame.cluster.silhouette(frame["x0"] > 5),
    }.items():
        call(frame.head(3000))
        delays = []
        for moment in (0.7, 2.0):
            sent = time.perf_counter() + moment
            timer = threading.Timer(moment, signal.raise_signal, [signal.SIGINT])
            timer.start()
            try:
                call(frame)
                timer.cancel()
            except KeyboardInterrupt:
                delays.append(time.perf_counter() - sent)
        slowest = Timing(max(delays), None, None)
        report(f"Ctrl-C, {title}", {"pandas": slowest}, note="MISSED" * (slowest.seconds > 1))
