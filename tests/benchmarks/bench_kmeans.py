"""k-means, elbow and gap beside scikit-learn, scikit-learn-intelex, faiss, bkmeans and R."""

import time
import warnings
from functools import partial

import faiss
import numpy as np
from bkmeans import BKMeans
from sklearn.cluster import KMeans
from sklearnex.cluster import KMeans as IntelKMeans

import pdcluster
from tests.benchmarks import data
from tests.benchmarks.harness import (
    Timing,
    measure,
    measure_peer,
    measure_process,
    measure_r,
    report,
)
from tests.reference import LOWEST_SUMS_FOR_COUNTRIES

warnings.filterwarnings("ignore", "X does not have valid feature names")  # sklearnex, on its init

LARGE = {
    "diamonds": (data.diamonds, 8),
    "flights": (data.flights, 16),
    "blobs 1M×2": (partial(data.blobs, 1_000_000, 2, 50), 50),
    "blobs 500k×16": (partial(data.blobs, 500_000, 16, 64), 64),
    "blobs 100k×128": (partial(data.blobs, 100_000, 128, 100), 100),
}
LLOYD_ITERATIONS = 50


def college():
    return data.real("ISLR", "College")


def countries():
    frame = pdcluster.datasets.gapminder().query("year == 2011").dropna(subset="gdp")
    return data.standardised(frame.assign(gdp=np.log(frame.gdp))[["gdp", "life_expectancy"]])


def ours(call, frame):
    """Timings of `call(frame)` on pandas and on polars."""
    frames = {"pandas": frame, "polars": data.as_polars(frame)}
    with pdcluster.config(progress=False), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*converge")
        return {name: measure(partial(call, each)) for name, each in frames.items()}


def random_rows(frame, k):
    return frame.drop_duplicates().sample(k, random_state=0).to_numpy()


def excess(total, other):
    return f"{100 * (total / other - 1):+.3f}%"


def same_start_lloyd(name, frame, k, iterations, target, weights=None):
    start = random_rows(frame, k)
    options = {"init": start, "algorithm": "lloyd", "iter_max": iterations, "weights": weights}
    timings = ours(lambda each: each.cluster.kmeans(k, **options), frame)
    shared = {"init": start, "n_init": 1, "tol": 0, "max_iter": iterations}
    models = {"scikit-learn": KMeans(k, **shared), "sklearnex": IntelKMeans(k, **shared)}
    models["Elkan"] = KMeans(k, algorithm="elkan", **shared)
    peers = {
        peer: measure_once(partial(model.fit, frame, sample_weight=weights))
        for peer, model in models.items()
    }
    for timing in timings.values():
        centers = np.asarray(timing.result.centers)[:, -frame.shape[1] :]
        np.testing.assert_allclose(centers, models["scikit-learn"].cluster_centers_, atol=1e-6)
    work = f"Lloyd, {name}, k={k}, {timings['pandas'].result.iterations} iterations"
    return report(work, timings, peers, target), timings, start


def measure_once(call):
    """As `measure_peer`, but a call of over a second is not repeated."""
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    return Timing(seconds, None, result) if seconds > 1 else measure_peer(call)


def case_lloyd():
    ratios = []
    for name, (load, k) in LARGE.items():
        frame = load()
        ratio, timings, start = same_start_lloyd(name, frame, k, LLOYD_ITERATIONS, 2)
        ratios.append(ratio)
        iterations = timings["pandas"].result.iterations
        model = faiss.Kmeans(frame.shape[1], k, niter=iterations, max_points_per_centroid=10**7)
        train = partial(model.train, frame, init_centroids=start.astype(np.float32))
        peer = measure_once(train)
        assert abs(peer.result / timings["pandas"].result.tot_withinss - 1) < 1e-2
        report(f"Lloyd, {name}, against float32", timings, {"faiss": peer}, 1)
    print(f"Lloyd, geometric mean | {np.exp(np.log(ratios).mean()):.2f}× | target 3×")


def default_fit(name, frame, k, target, weights=None):
    timings = ours(lambda each: each.cluster.kmeans(k, weights=weights), frame)
    model = KMeans(k, n_init=10, random_state=0)
    peer = measure_once(partial(model.fit, frame, sample_weight=weights))
    fits = [timing.result for timing in timings.values()]
    assert all(fit.converged and fit.tot_withinss < 1.005 * model.inertia_ for fit in fits)
    note = f"sum of squares {excess(fits[0].tot_withinss, model.inertia_)}"
    report(f"default, {name}, k={k}", timings, {"KMeans(n_init=10)": peer}, target, note)


def default_on(*names):
    for name in names:
        load, k = LARGE[name]
        default_fit(name, load(), k, 4)


case_default_real = partial(default_on, "diamonds", "flights")
case_default_narrow = partial(default_on, "blobs 1M×2")
case_default_medium = partial(default_on, "blobs 500k×16")
case_default_wide = partial(default_on, "blobs 100k×128")


def case_quality():
    for package, name, k in [
        *(("ISLR", "College", 4), ("ISLR", "Weekly", 6), ("ggplot2", "diamonds", 8)),
        *(("dslabs", "olive", 9), ("modeldata", "cells", 12), ("datasets", "quakes", 20)),
        *(("MASS", "Boston", 30), ("modeldata", "concrete", 50), ("Ecdat", "Computers", 100)),
    ]:
        frame, seeds = data.real(package, name), range(8)
        total = np.mean([frame.cluster.kmeans(k, seed=seed).tot_withinss for seed in seeds])
        restarts, breathing = (
            np.mean([model(n_clusters=k, random_state=s).fit(frame.values).inertia_ for s in seeds])
            for model in (partial(KMeans, n_init=10), BKMeans)
        )
        is_met = total <= restarts * (1 + 1e-12) and total <= breathing * 1.001
        print(
            f"sum of squares, {name}, k={k} | KMeans(n_init=10) {excess(total, restarts)}; bkmeans "
            f"{excess(total, breathing)} | target 0% and 0.1%{'' if is_met else ' MISSED'}",
            flush=True,
        )


def case_classical():
    for name, frame, k in (("College", college(), 4), ("diamonds", data.diamonds(), 8)):
        start = frame.iloc[:: len(frame) // k][:k]
        for algorithm in ("Hartigan-Wong", "MacQueen"):
            call = f"kmeans(x, %s, iter.max = 300, algorithm = '{algorithm}'%s)"
            setup = "x <- as.matrix(x); set.seed(1)"
            same = measure_r(
                f"{call % ('centers', '')}[c('cluster', 'ifault')]", setup, x=frame, centers=start
            )
            fit = frame.cluster.kmeans(k, init=start, algorithm=algorithm)
            # R abandons a run whose quick-transfer stage is long; we go on.
            gave_up = same.result.get("ifault") == 4
            assert gave_up or fit.tolist() == same.result["cluster"]
            options = {"init": "random", "algorithm": algorithm}
            timings = ours(lambda each, k=k, o=options: each.cluster.kmeans(k, **o), frame)
            peer = measure_r(f"{call % (k, ', nstart = 10')}$tot.withinss", setup, x=frame)
            note = (
                "R gave up from the shared start" if gave_up else "R's labels from a shared start"
            )
            report(f"{algorithm}, {name}, k={k}, 10 starts", timings, {"R": peer}, 2, note)


def curves_of_peers(frame, ks, nstart):
    def curve(model):
        return [model(k, n_init=nstart, random_state=0).fit(frame).inertia_ for k in ks]

    in_r = f"sapply({ks[0]}:{ks[-1]}, function(k) kmeans(x, k, 100, {nstart})$tot.withinss)"
    return {
        "scikit-learn": measure_peer(partial(curve, KMeans)),
        "sklearnex": measure_peer(partial(curve, IntelKMeans)),
        "R": measure_r(in_r, "x <- as.matrix(x); set.seed(1)", x=frame),
    }


def case_small():
    frame = college()
    timings = ours(lambda each: each.cluster.kmeans(4, nstart=30), frame)
    assert all(round(timing.result.tot_withinss, 3) == 7433.694 for timing in timings.values())
    report("College, k=4, 30 starts", timings, curves_of_peers(frame, [4], 30), 3)


def case_elbow():
    for name, frame, ks, target, known in (
        ("College", college(), range(1, 13), 4, []),
        ("gapminder", countries(), range(2, 13), 3, [LOWEST_SUMS_FOR_COUNTRIES]),
    ):
        timings = ours(lambda each, ks=ks: each.cluster.elbow(ks, nstart=30), frame)
        peers = curves_of_peers(frame, ks, 30)
        lowest = np.min([peer.result for peer in peers.values()] + known, axis=0)
        worst = max((t.result["tot_withinss"].to_numpy() / lowest).max() for t in timings.values())
        assert worst < 1.01
        note = f"at worst {excess(worst, 1)} on the lowest known{' MISSED' * int(worst > 1.001)}"
        report(f"elbow, {name}, k={ks[0]}..{ks[-1]}, 30 starts", timings, peers, target, note)


def case_long_elbow():
    frame = college()
    timings = ours(lambda each: each.cluster.elbow(699, nstart=1), frame)
    in_r = "sapply(1:699, function(k) kmeans(x, k)$tot.withinss)"
    peer = measure_r(in_r, "x <- as.matrix(x); set.seed(1)", x=frame)
    curve = timings["pandas"].result["tot_withinss"].to_numpy()
    assert (np.diff(curve) <= 0).all()
    assert curve.sum() < sum(peer.result)
    report("elbow, College, k=1..699, one start", timings, {"R": peer}, 10)


def case_gap():
    frame = college()
    timings = ours(lambda each: each.cluster.gap(10, b=50, nstart=10), frame)
    in_r = """cluster::clusGap(x, kmeans, 10, B = 50, d.power = 2, nstart = 10, iter.max = 100,
        verbose = FALSE)$Tab[, 'gap']"""
    peer = measure_r(in_r, "x <- as.matrix(x); set.seed(1)", x=frame)
    np.testing.assert_allclose(timings["pandas"].result["gap"], peer.result, atol=0.02)
    report("gap, College, k=1..10, 50 references, 10 starts", timings, {"R": peer}, 8)


def case_ten_million():
    for count in (1_000_000, 10_000_000):
        frame = data.blobs(count, 8, 16)
        timing = measure(
            partial(frame.cluster.kmeans, 16), partial(frame[:3000].cluster.kmeans, 16)
        )
        assert timing.result.converged
        beyond = timing.peak_bytes / count - 64
        note = f"{1e9 * timing.seconds / count:.0f} ns a row; one copy and {beyond:.1f} bytes a row"
        is_missed = count == 10_000_000 and beyond > 48
        report(f"default, {count:,}×8, k=16", {"pandas": timing}, note=note + " MISSED" * is_missed)


def case_new_process():
    load = "import numpy, pandas; x = pandas.DataFrame(numpy.random.rand(50, 4))"
    code = f"{load}; import pdcluster; x.cluster.kmeans(4)"
    theirs = f"{load}; from sklearn.cluster import KMeans; KMeans(4, n_init=10).fit(x)"
    peers = {"scikit-learn": measure_process(theirs)}
    report("new process, 50 rows", {"pandas": measure_process(code)}, peers, 1)
    cold = measure_process(code, empty_compile_cache=True, runs=2)
    report("new process, 50 rows, empty compile cache", {"pandas": cold}, peers, 0.25)


def case_other_shapes():
    rng = np.random.default_rng(1)
    for name, frame, k, weights in (
        ("1 column, 100k rows", data.blobs(100_000, 1, 10), 10, None),
        ("300 columns, 5k rows", data.blobs(5_000, 300, 10), 10, None),
        ("300k×8", data.blobs(300_000, 8, 2), 2, None),
        ("10k×8", data.blobs(10_000, 8, 50), 1000, None),
        ("heavy tails, 50k×6", data.as_frame(rng.standard_t(1.5, (50_000, 6))), 20, None),
        (
            "duplicates, 100k×4",
            data.blobs(500, 4, 12).sample(100_000, replace=True, random_state=0),
            12,
            None,
        ),
        ("weights, 50k×8", data.blobs(50_000, 8, 16), 16, rng.lognormal(size=50_000)),
    ):
        same_start_lloyd(name, frame, k, LLOYD_ITERATIONS, 2, weights)
        default_fit(name, frame, k, 2, weights)
