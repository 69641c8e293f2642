"""Exact trees of many rows, most of them without a matrix."""

from functools import partial

import fastcluster
import numpy as np
import quitefastmst
from scipy.cluster import hierarchy
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

from pdcluster.core.distances.metrics import Metric
from pdcluster.core.linkage import from_points
from tests.benchmarks import data
from tests.benchmarks.harness import (
    measure_peer,
    report,
    resident_bytes,
)
from tests.reference.naive_trees import replay

METHODS = ("single", "complete", "average", "ward.D2", "centroid.D2", "median.D2")
ROWS_THAT_COMPILE = 9000  # with fewer, wide frames take another path
SMALL, LARGE = 2100, 21_000
PEERS = {
    "fastcluster": fastcluster.linkage,
    "linkage_vector": fastcluster.linkage_vector,
    "SciPy": hierarchy.linkage,
}


def ours(frame, method, metric="euclidean", with_polars=True):
    frames = {"pandas": frame} | ({"polars": data.as_polars(frame)} if with_polars else {})

    def heights(each):
        return np.asarray(each.cluster.hclust(method, metric).heights)

    heights(frame.head(ROWS_THAT_COMPILE))  # compiles
    return {name: measure_peer(partial(heights, each)) for name, each in frames.items()}


def theirs(frame, method, names, **options):
    points, method = np.ascontiguousarray(frame), method.removesuffix(".D2")
    return {
        name: measure_peer(lambda name=name: PEERS[name](points, method, **options)[:, 2])
        for name in names
    }


def quitefastmst_heights(frame):
    points = np.ascontiguousarray(frame)
    return measure_peer(lambda: quitefastmst.mst_euclid(points)[0])


def assert_same_heights(timings, peers):
    first, *others = (timing.result for timing in (*timings.values(), *peers.values()))
    for heights in others:
        np.testing.assert_allclose(heights, first, rtol=1e-7, atol=1e-7 * np.median(first) + 1e-12)


def compare(title, frame, method, names, target):
    timings, peers = ours(frame, method), theirs(frame, method, names)
    assert_same_heights(timings, peers)
    report(f"{method}, {title}", timings, peers, target)


def untied(frame, rows):
    """A little noise breaks the ties, which the peers would resolve in other ways."""
    frame = frame.sample(rows, random_state=0).reset_index(drop=True)
    return frame + np.random.default_rng(0).normal(scale=1e-6, size=frame.shape)


def case_complete():
    compare("flights 20k×8", untied(data.flights(), 20_000), "complete", ["fastcluster"], 10)
    compare("blobs 20k×2", data.blobs(20_000, 2, 20), "complete", ["fastcluster"], 10)


def case_average():
    compare("diamonds 20k×7", untied(data.diamonds(), 20_000), "average", ["fastcluster"], 10)
    compare("blobs 20k×8", data.blobs(20_000, 8, 20), "average", ["fastcluster"], 10)


def case_ward():
    compare("flights 50k×8", untied(data.flights(), 50_000), "ward.D2", ["linkage_vector"], 15)
    compare("blobs 50k×8", data.blobs(50_000, 8, 20), "ward.D2", ["linkage_vector"], 15)


def case_centroid():
    compare("blobs 50k×8", data.blobs(50_000, 8, 20), "centroid.D2", ["linkage_vector"], 2)
    compare("flights 50k×8", untied(data.flights(), 50_000), "median.D2", ["linkage_vector"], 2)


def case_single():
    for title, frame in (
        ("blobs 300k×2", data.blobs(300_000, 2, 20)),
        ("blobs 300k×3", data.blobs(300_000, 3, 20)),
        ("blobs 300k×5", data.blobs(300_000, 5, 20)),
        ("flights 327k×8", data.flights()),
    ):
        timings, peers = ours(frame, "single"), {"quitefastmst": quitefastmst_heights(frame)}
        assert_same_heights(timings, peers)
        report(f"single, {title}", timings, peers, 1)


def case_single_metrics():
    for title, frame, metric, name in (
        ("blobs 10k×8", data.blobs(10_000, 8, 10), "manhattan", "cityblock"),
        ("blobs 10k×24", data.blobs(10_000, 24, 10), "maximum", "chebychev"),
        ("diamonds 10k×7", untied(data.diamonds(), 10_000), "cosine", "cosine"),
    ):
        timings = ours(frame, "single", metric)
        peers = theirs(frame, "single", ["linkage_vector"], metric=name)
        assert_same_heights(timings, peers)
        report(f"single, {metric}, {title}", timings, peers, 2)


def case_wide():
    frame = data.blobs(5000, 128, 10)
    compare("blobs 5k×128", frame, "single", ["fastcluster", "linkage_vector"], 2)
    for method in ("complete", "average", "ward.D2"):
        compare("blobs 5k×128", frame, method, ["fastcluster", "SciPy"], 4)


def report_beyond_peers(title, frame, method, peers, most_bytes):
    held = resident_bytes("VmRSS")
    timings = ours(frame, method, with_polars=False)
    peak, heights = held + timings["pandas"].peak_bytes, timings["pandas"].result
    assert peak < most_bytes
    if method == "ward.D2":
        total = ((frame - frame.mean()) ** 2).sum().sum()
        np.testing.assert_allclose((heights**2).sum() / 2, total, rtol=1e-9)
    report(f"{method}, {title}", timings, peers, 1, f"{peak / 1e9:.2f} GB in all")
    return timings


def case_200k():
    """fastcluster holds two copies of its matrix, so this case needs 13 GB."""
    frame = data.blobs(200_000, 8, 20)
    peers = theirs(frame.head(40_000), "complete", ["fastcluster"])
    assert_same_heights(ours(frame.head(40_000), "complete", with_polars=False), peers)
    peers = {"fastcluster's complete on 40k": peers["fastcluster"]}
    for method in ("complete", "average", "ward.D2"):
        report_beyond_peers("blobs 200k×8", frame, method, peers, 2e9)


def case_million():
    frame = data.blobs(1_000_000, 2, 50)
    peers = theirs(frame.head(50_000), "ward.D2", ["linkage_vector"])
    assert_same_heights(ours(frame.head(50_000), "ward.D2", with_polars=False), peers)
    peers = {"linkage_vector's Ward on 50k": peers["linkage_vector"]}
    report_beyond_peers("blobs 1M×2", frame, "ward.D2", peers, 1e9)
    timings = report_beyond_peers("blobs 1M×2", frame, "single", peers, 1e9)
    assert_same_heights(timings, {"quitefastmst": quitefastmst_heights(frame)})


def case_complete_million():
    frame = data.blobs(1_000_000, 2, 50)
    peers = {"our Ward": ours(frame, "ward.D2", with_polars=False)["pandas"]}
    timings = ours(frame, "complete", with_polars=False)
    corners = frame.to_numpy()[ConvexHull(frame).vertices]
    np.testing.assert_allclose(timings["pandas"].result[-1], pdist(corners).max(), rtol=1e-14)
    report("complete, blobs 1M×2", timings, peers, 1 / 4)


def case_angles():
    for title, frame, metric in (
        ("blobs 20k×20", data.blobs(20_000, 20, 20), "cosine"),
        ("genes 20k×200", genes(20_000, 200), "correlation"),
    ):
        for method in ("single", "complete", "average"):
            timings = ours(frame, method, metric, with_polars=False)
            peers = theirs(frame, method, ["fastcluster"], metric=metric)
            assert_same_heights(timings, peers)
            report(f"{method}, {metric}, {title}", timings, peers, 10)


def case_spearman():
    """fastcluster gets ready-made ranks. Their distances tie, so only single linkage must agree."""
    frame = genes(20_000, 200)
    for method in ("single", "complete", "average"):
        timings = ours(frame, method, "spearman", with_polars=False)
        peers = theirs(rankdata(frame, axis=1), method, ["fastcluster"], metric="correlation")
        if method == "single":
            assert_same_heights(timings, peers)
        report(f"{method}, spearman, genes 20k×200", timings, peers, 10)


def case_angles_100k():
    frame = data.blobs(100_000, 20, 20)
    for method in ("single", "complete", "average"):
        for metric in ("cosine", "correlation", "spearman"):
            timings = ours(frame, method, metric, with_polars=False)
            assert timings["pandas"].peak_bytes < 1e9
            report(f"{method}, {metric}, blobs 100k×20", timings)


def genes(rows, samples):
    """Expression levels: each row follows one of 100 programmes, more or less closely."""
    rng = np.random.default_rng(0)
    programmes = rng.normal(size=(100, 12)) @ rng.normal(size=(12, samples)) / 12**0.5
    signal = programmes[rng.integers(100, size=rows)] * rng.lognormal(-0.5, 0.7, size=(rows, 1))
    return data.as_frame(rng.normal(8, 2, size=(rows, 1)) + signal + rng.normal(size=signal.shape))


def embeddings(rows):
    """Film titles, and where those run out, blends of two."""
    titles = data.embeddings().to_numpy()
    rng = np.random.default_rng(0)
    first, second = rng.integers(len(titles), size=(2, max(rows - len(titles), 0)))
    blends = titles[first] + titles[second]
    blends /= np.linalg.norm(blends, axis=1, keepdims=True)
    return data.as_frame(np.concatenate([titles[:rows], blends]).astype(np.float64))


def product_of_all_pairs(frame, block=2000):
    points = np.ascontiguousarray(frame, np.float32)
    out = np.empty((block, len(points)), np.float32)

    def multiply():
        for start in range(0, len(points), block):
            rows = points[start : start + block]
            np.matmul(rows, points.T, out=out[: len(rows)])

    return measure_peer(multiply)


def compare_embeddings(rows, most_bytes):
    frame = embeddings(rows)
    peers = {"NumPy's float32 product": product_of_all_pairs(frame)}
    for method in ("ward.D2", "average", "complete"):
        for metric in ("euclidean", "cosine"):
            timings = ours(frame, method, metric, with_polars=False)
            peak = resident_bytes("VmHWM")  # of the whole process, since the last run began
            assert peak < most_bytes
            work = f"{method}, {metric}, embeddings {rows // 1000}k×384"
            report(work, timings, peers, 1 / 2, f"{peak / 1e9:.2f} GB in all")


def case_embeddings():
    compare_embeddings(30_000, 1.5e9)
    frame = embeddings(ROWS_THAT_COMPILE)
    for method in ("ward.D2", "average", "complete"):
        peers = theirs(frame, method, ["fastcluster"])
        assert_same_heights(ours(frame, method, with_polars=False), peers)


def case_embeddings_100k():
    """This case alone takes about six minutes."""
    compare_embeddings(100_000, 2e9)


def compare_bad_case(title, make, large_methods, is_tied=False):
    """Every method on few rows, and those given on ten times as many."""
    for rows, methods in ((SMALL, METHODS), (LARGE, large_methods)):
        points = make(np.random.default_rng(0), rows).astype(float)
        frame = data.as_frame(points)
        for method in methods:
            if method in ("complete", "average"):
                names = ["fastcluster"]
            else:  # on many rows of few columns, fastcluster is quicker without its matrix
                names = ["linkage_vector"] if rows == LARGE else ["linkage_vector", "fastcluster"]
            timings = ours(frame, method, with_polars=False)
            peers = theirs(frame, method, names)
            if method == "single" or not is_tied:
                assert_same_heights(timings, peers)
            elif rows == SMALL:  # ties allow several trees
                replay(from_points(points, method, Metric("euclidean")), pdist(points), method)
            report(f"{method}, {title}, {rows:,} rows", timings, peers, 1)


def case_duplicates():
    def make(rng, rows):
        return rng.normal(size=(rows // 20, 4))[rng.integers(rows // 20, size=rows)]

    compare_bad_case("95% duplicates", make, ["single", "ward.D2"])


def case_grid():
    def make(rng, rows):
        return np.column_stack(np.divmod(rng.permutation(rows), int(rows**0.5)))

    compare_bad_case("integer grid", make, ["single", "complete", "ward.D2"], is_tied=True)


def case_chain():
    def make(rng, rows):
        return np.outer(np.arange(rows) ** 1.7, [1, 2])

    compare_bad_case("widening chain", make, ["single", "average", "ward.D2", "centroid.D2"])


def case_outliers():
    def make(rng, rows):
        return rng.normal(size=(rows, 4)) * np.where(rng.random((rows, 1)) < 0.02, 1000, 1)

    compare_bad_case("one huge cluster with outliers", make, ["single", "average", "ward.D2"])


def case_float_steps():
    def make(rng, rows):
        return 1 + np.spacing(1.0) * rng.integers(int((3 * rows) ** (1 / 3)) + 1, size=(rows, 3))

    methods = ["single", "complete", "average", "ward.D2", "centroid.D2"]
    compare_bad_case("rows a few float steps apart", make, methods, is_tied=True)

    def make_clumps(rng, rows):
        centers = rng.uniform(4, 8, size=(3, 8))[rng.integers(3, size=rows)]
        return centers + np.spacing(4.0) * rng.integers(5, size=(rows, 8))

    compare_bad_case("three clumps of such rows", make_clumps, methods, is_tied=True)


def case_wide_ties_and_hubs():
    rng, shape = np.random.default_rng(0), (10_000, 100)
    hubs = data.as_frame(rng.normal(size=shape) * rng.lognormal(size=(shape[0], 1)))
    flags = data.as_frame((rng.random(shape) < 0.05) * 1.0)
    for method in ("complete", "average", "ward.D2"):
        compare("hubs 10k×100", hubs, method, ["fastcluster"], 4)
        # Ties allow several trees, so these heights are not compared.
        timings, peers = ours(flags, method), theirs(flags, method, ["fastcluster"])
        report(f"{method}, flags 10k×100", timings, peers, 4)


def case_20_columns():
    compare_bad_case("20 columns", lambda rng, rows: rng.normal(size=(rows, 20)), ["ward.D2"])


def case_50_columns():
    compare_bad_case("50 columns", lambda rng, rows: rng.normal(size=(rows, 50)), ["average"])
