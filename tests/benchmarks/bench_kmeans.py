"""k-means, elbow and gap beside scikit-learn, scikit-learn-intelex, faiss, bkmeans and R."""

import os
import time
import warnings
from functools import partial

import faiss
import numpy as np
from bkmeans import BKMeans
from sklearn.cluster import KMeans
from sklearnex.cluster import KMeans as IntelKMeans

import pdcluster
from pdcluster.core.runtime import hot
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
# Builds that choose their kernels at run time ignore this variable.
if os.environ.get("FAISS_OPT_LEVEL") == "avx2":
    faiss.SIMDConfig.set_level(faiss.SIMDLevel_AVX2)

# Each is the data and k.
LLOYD_SHAPES = {
    "blobs 300k×2": (partial(data.blobs, 300_000, 2, 50), 50),
    "diamonds": (data.diamonds, 8),
    "flights": (data.flights, 16),
    "movies": (data.movies, 2),
    "t blobs 50k×16": (partial(data.heavy_blobs, 50_000, 16, 200), 1024),
    "t blobs 150k×24": (partial(data.heavy_blobs, 150_000, 24, 30), 30),
    "t blobs 40k×96": (partial(data.heavy_blobs, 40_000, 96, 80), 80),
    "embeddings 50k×384": (partial(data.embeddings, 50_000), 10),
    "embeddings 20k×384": (partial(data.embeddings, 20_000), 256),
    "embeddings 15k×384": (partial(data.embeddings, 15_000), 1024),
    "t blobs 20k×768": (partial(data.heavy_blobs, 20_000, 768, 32), 32),
}
# Each is the data, k, and the sum of squares that a search of all the rows reaches when it has no
# budget, as a mean over the seeds.
DEFAULT_SHAPES = {
    "diamonds": (data.diamonds, 8, 86_856),
    "flights": (data.flights, 16, 420_948),
    "movies": (data.movies, 25, 552_433),
    "wages": (partial(data.real, "AER", "CPS1988"), 6, 27_995),
    "blobs 1M×2": (partial(data.blobs, 1_000_000, 2, 30), 30, 1_291_900),
    "blobs 200k×16": (partial(data.blobs, 200_000, 16, 64), 64, 2_829_250),
    "t blobs 25k×10": (partial(data.heavy_blobs, 25_000, 10, 5), 5, 242_020),
    "t blobs 60k×48": (partial(data.heavy_blobs, 60_000, 48, 20), 20, 2_819_350),
    "t blobs 30k×128": (partial(data.heavy_blobs, 30_000, 128, 50), 50, 3_787_290),
}
# Each is the rows, k, that sum of squares, and the number of seeds.
EMBEDDING_SHAPES = [(25_000, 12, 18_830.3, 3), (40_000, 50, 28_121.9, 3), (50_000, 256, 31370.8, 1)]
SEEDS = range(3)
UNTIL_CONVERGED = 10_000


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


def measure_warm(call, warm_up):
    """As `measure`, but a call of over a second is not repeated."""
    warm_up()
    time.sleep(0.15)  # lets the previous contestant's threads stop spinning
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    return Timing(seconds, None, result) if seconds > 1 else measure_peer(call)


def lloyd_by_peers(frame, start, iterations, weights):
    """Each runs to convergence, except faiss, which has no test for it and gets our iterations."""
    k, peers = len(start), {}
    for dtype in (np.float32, np.float64):
        own = frame.astype(dtype)
        options = {"init": start.astype(dtype), "n_init": 1, "tol": 0}
        models = {"scikit-learn": KMeans}
        if dtype is np.float32:
            models["sklearnex"] = IntelKMeans
        for name, model in models.items():
            fit = model(k, max_iter=UNTIL_CONVERGED, **options).fit
            warm_up = partial(model(k, max_iter=1, **options).fit, own)
            timing = measure_warm(partial(fit, own, sample_weight=weights), warm_up)
            peers[f"{name} {dtype.__name__}"] = timing

    def train(count):
        limits = {"min_points_per_centroid": 1, "max_points_per_centroid": len(frame)}
        model = faiss.Kmeans(frame.shape[1], k, niter=count, **limits)
        return model.train(frame, weights=weights, init_centroids=start.astype(np.float32))

    name = f"faiss {faiss.SIMDConfig.get_level_name()}"
    peers[name] = measure_warm(partial(train, iterations), partial(train, 1))
    return peers


def same_start_lloyd(name, frame, k, weights=None):
    start = random_rows(frame, k)
    options = {"init": start, "algorithm": "lloyd", "iter_max": UNTIL_CONVERGED, "weights": weights}
    timings = ours(lambda each: each.cluster.kmeans(k, **options), frame)
    iterations = timings["pandas"].result.iterations
    peers = lloyd_by_peers(frame, start, iterations, weights)
    exact = peers["scikit-learn float64"].result
    for timing in timings.values():
        assert timing.result.converged
        np.testing.assert_allclose(timing.result.tot_withinss, exact.inertia_, rtol=1e-6)
    return report(f"Lloyd, {name}, k={k}, {iterations} iterations", timings, peers, 2)


def case_lloyd():
    ratios = [same_start_lloyd(name, load(), k) for name, (load, k) in LLOYD_SHAPES.items()]
    mean = np.exp(np.log(ratios).mean())
    print(f"Lloyd, geometric mean | {mean:.2f}× | target 3×{'' if mean >= 3 else ' MISSED'}")


def over_seeds(call, seeds):
    """The mean time of `call(seed)`, and the mean of its results. Both depend on the seed."""
    time.sleep(0.15)
    start = time.perf_counter()
    results = [call(seed) for seed in seeds]
    return Timing((time.perf_counter() - start) / len(seeds), None, np.mean(results))


def default_fit(name, frame, k, target, reference=None, weights=None, seeds=SEEDS):
    def fit(each, seed):
        result = each.cluster.kmeans(k, weights=weights, seed=seed)
        assert result.converged
        return result.tot_withinss

    def plain(rows, seed):
        return KMeans(k, random_state=seed).fit(rows, sample_weight=weights).inertia_

    timings = {}
    for interface, each in {"pandas": frame, "polars": data.as_polars(frame)}.items():
        with pdcluster.config(progress=False), hot.forced(True):
            fit(each, 0)
            timings[interface] = over_seeds(partial(fit, each), seeds)
    KMeans(2).fit(frame[:2000])
    peer = over_seeds(partial(plain, frame), seeds)
    total = timings["pandas"].result
    assert total < 1.005 * peer.result
    note = f"sum of squares {excess(total, peer.result)} on the peer's"
    if reference is not None:
        is_missed = total > 1.001 * reference
        note += f", {excess(total, reference)} on a full search{' MISSED' if is_missed else ''}"
    report(f"default, {name}, k={k}", timings, {"KMeans(k)": peer}, target, note)


def case_default():
    for name, (load, k, reference) in DEFAULT_SHAPES.items():
        default_fit(name, load(), k, 1.5, reference)


def case_default_embeddings():
    for count, k, reference, seeds in EMBEDDING_SHAPES:
        frame = data.embeddings(count)
        default_fit(f"embeddings {count:,}×384", frame, k, 3, reference, seeds=range(seeds))


def case_default_noise():
    """Without clusters the last descent is long, and the peer stops well before its end."""
    for count, width, k in ((30_000, 12, 6), (150_000, 5, 12), (250_000, 16, 4), (50_000, 80, 8)):
        frame = data.as_frame(np.random.default_rng(width).normal(size=(count, width)))
        default_fit(f"noise {count:,}×{width}", frame, k, 1.5)


def case_float32():
    """Beyond the frame, a fit may take one copy of it. This takes two minutes and 5 GB."""
    titles, rng = data.embeddings().to_numpy(), np.random.default_rng(0)
    chosen = rng.integers(len(titles), size=1_000_000)
    noise = (0.02 * rng.standard_normal(len(chosen), np.float32) for _ in titles.T)
    frame = data.as_frame(np.array([column[chosen] + next(noise) for column in titles.T]).T)
    with pdcluster.config(progress=False):
        warm_up = partial(frame[:30_000].cluster.kmeans, 256, nstart=1)
        timing = measure(partial(frame.cluster.kmeans, 256), warm_up)
    assert timing.result.converged
    copies = timing.peak_bytes / (4 * frame.size)
    note = f"{copies:.2f} copies of the input; target one, and a tenth for the state"
    report(
        "default, 1M×384 float32, k=256", {"pandas": timing}, note=note + " MISSED" * (copies > 1.1)
    )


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
        same_start_lloyd(name, frame, k, weights)
        target = 1.5 if len(frame) >= 25_000 else None
        default_fit(name, frame, k, target, weights=weights)
