"""HDBSCAN beside the hdbscan, fast_hdbscan and hdbscan-rs packages and scikit-learn."""

from functools import partial
from unittest.mock import patch

import fast_hdbscan
import hdbscan
import hdbscan_rs
import numpy as np
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from pdcluster.core.density import reachability
from pdcluster.core.runtime.threads import thread_count
from tests.benchmarks import data
from tests.benchmarks.harness import measure, report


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


def check_spanning_tree(frame, min_size, lengths):
    """Ties choose among the minimum spanning trees, but all have the same sorted lengths.

    The labels cannot be compared so strictly: one tie can change most of a peer's own.
    """
    with patch.object(reachability, "stable_peaks", wraps=reachability.stable_peaks) as cutting:
        frame.cluster.hdbscan(min_size)
    rounding = 4 * np.finfo(lengths.dtype).eps * abs(frame.to_numpy()).max()
    ours = cutting.call_args.args[0].heights
    np.testing.assert_allclose(np.sort(ours), np.sort(lengths), rtol=1e-6, atol=rounding)


def lengths_by_prim(points, min_samples):
    """For wide rows, on which the tree of fast_hdbscan is not the shortest."""
    cores = NearestNeighbors(n_neighbors=min_samples).fit(points).kneighbors(points)[0][:, -1] ** 2
    norms, reach = (points**2).sum(axis=1), np.full(len(points), np.inf)
    row, squares = 0, []
    for _ in range(len(points) - 1):
        least, cores[row], reach[row] = cores[row], np.inf, np.inf
        distances = norms + norms[row] - 2 * (points @ points[row])
        reach = np.minimum(reach, np.maximum(distances, np.maximum(cores, least)))
        row = reach.argmin()
        squares.append(reach[row])
    return np.sqrt(squares)


def compare(name, frame, peers, min_size=5):
    points, timings = np.ascontiguousarray(frame), {}
    ours = measure(partial(frame.cluster.hdbscan, min_size))
    fitted = {peer: estimators(min_size)[peer]() for peer in peers}
    for peer, estimator in fitted.items():
        fit = estimator.fit_predict
        timings[peer] = measure(partial(fit, points), warm_up=partial(fit, points[:2000]))
    codes = codes_of(ours.result)
    agreements = {peer: adjusted_rand_score(codes, each.result) for peer, each in timings.items()}
    note = "adjusted Rand " + ", ".join(f"{peer} {value:.3f}" for peer, value in agreements.items())
    work = f"{name}, {len(frame):,} × {frame.shape[1]}, min_size={min_size}"
    report(work, {"pdcluster": ours}, timings, target=2, note=f"{codes.max() + 1} clusters; {note}")
    return fitted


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
            peer = compare(name, frame, QUICK_PEERS, min_size)["fast_hdbscan"]
            check_spanning_tree(frame, min_size, peer._min_spanning_tree[:, 2].astype(np.float32))


def case_wide():
    frame = wide_frame()
    compare("blobs", frame, QUICK_PEERS)
    check_spanning_tree(frame, 5, lengths_by_prim(np.ascontiguousarray(frame), 5))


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
