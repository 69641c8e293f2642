"""HDBSCAN beside the hdbscan, fast_hdbscan and hdbscan-rs packages and scikit-learn."""

from functools import partial

import fast_hdbscan
import hdbscan
import hdbscan_rs
import numpy as np
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score

from pdcluster.core.runtime.threads import thread_count
from tests.benchmarks import data
from tests.benchmarks.harness import measure, report

# Thousands of small clusters rest on many ties, and some peers' trees are approximate.
LEAST_AGREEMENT = 0.8


def estimators(min_size):
    """The hdbscan and fast_hdbscan packages do not count a row among its own `min_samples`."""
    threads = thread_count()
    without_self = {"min_cluster_size": min_size, "min_samples": min_size - 1}
    return {
        "fast_hdbscan": partial(fast_hdbscan.HDBSCAN, **without_self),
        "hdbscan-rs": partial(hdbscan_rs.HDBSCAN, min_cluster_size=min_size),
        "hdbscan": partial(hdbscan.HDBSCAN, **without_self, core_dist_n_jobs=threads),
        "scikit-learn": partial(sklearn.cluster.HDBSCAN, min_size, n_jobs=threads, copy=True),
    }


def codes_of(fit):
    return fit.fillna(0).to_numpy(np.int64) - 1


def agrees_once_shuffled(points, codes, min_size):
    """One tie near the top of the tree can change most of a peer's labels."""
    fit = estimators(min_size)["hdbscan-rs"]().fit_predict
    orders = (np.random.default_rng(seed).permutation(len(points)) for seed in range(5))
    scores = (adjusted_rand_score(codes[order], fit(points[order])) for order in orders)
    return any(score > LEAST_AGREEMENT for score in scores)


def compare(name, frame, peers, min_size=5):
    points, timings = np.ascontiguousarray(frame), {}
    ours = measure(partial(frame.cluster.hdbscan, min_size))
    for peer in peers:
        fit = estimators(min_size)[peer]().fit_predict
        timings[peer] = measure(partial(fit, points), warm_up=partial(fit, points[:2000]))
    codes = codes_of(ours.result)
    agreements = {peer: adjusted_rand_score(codes, each.result) for peer, each in timings.items()}
    note = "adjusted Rand " + ", ".join(f"{peer} {value:.3f}" for peer, value in agreements.items())
    work = f"{name}, {len(frame):,} × {frame.shape[1]}, min_size={min_size}"
    report(work, {"pdcluster": ours}, timings, target=2, note=f"{codes.max() + 1} clusters; {note}")
    assert max(agreements.values()) > LEAST_AGREEMENT or agrees_once_shuffled(
        points, codes, min_size
    )


QUICK_PEERS = ("fast_hdbscan", "hdbscan-rs")


def narrow_frames():
    yield "diamonds", data.diamonds().head(50_000)
    yield "blobs", data.blobs(50_000, 7, 20)
    yield "blobs", data.blobs(500_000, 2, 20)


def wide_frame():
    """Groups of unlike spread, far enough apart to be found in 64 columns."""
    rng = np.random.default_rng(0)
    group = rng.integers(20, size=20_000)
    spreads = rng.uniform(0.5, 1.5, (20, 1))
    return data.as_frame(
        rng.normal(size=(20, 64))[group] + spreads[group] * rng.normal(size=(20_000, 64))
    )


def case_narrow():
    for name, frame in narrow_frames():
        for min_size in (5, 50):
            compare(name, frame, QUICK_PEERS, min_size)


def case_wide():
    compare("blobs", wide_frame(), QUICK_PEERS)


def case_slow_peers():
    """scikit-learn is quadratic, and is left out on 500,000 rows."""
    for name, frame in (*narrow_frames(), ("blobs", wide_frame())):
        compare(name, frame, ("hdbscan", "scikit-learn") if len(frame) <= 50_000 else ("hdbscan",))


def case_ties():
    """Our labels are as like scikit-learn's as its own are once the rows are shuffled."""
    frames = data.diamonds().sample(10_000, random_state=0), data.blobs(10_000, 2, 20)
    for frame in (*frames, wide_frame().head(3000)):
        order = np.random.default_rng(0).permutation(len(frame))
        for min_samples in (1, 5, 15):
            peer = sklearn.cluster.HDBSCAN(15, min_samples, copy=True)
            theirs, shuffled = peer.fit_predict(frame), peer.fit_predict(frame.iloc[order])
            ours = codes_of(frame.cluster.hdbscan(15, min_samples=min_samples))
            with_us = adjusted_rand_score(ours, theirs)
            with_itself = adjusted_rand_score(shuffled, theirs[order])
            print(
                f"{len(frame):,} × {frame.shape[1]}, min_samples={min_samples} | adjusted Rand of "
                f"scikit-learn with pdcluster {with_us:.4f}, with itself {with_itself:.4f}"
            )
            assert with_us > (0.9999 if min_samples == 1 else 0.9)
