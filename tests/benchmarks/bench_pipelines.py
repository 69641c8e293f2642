"""Parquet larger than memory, a Dask cluster, groups in an expression, and preclustered trees."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import pdcluster
from pdcluster.core.runtime.memory import spell_bytes
from tests.benchmarks import data
from tests.benchmarks.harness import Timing, measure, measure_peer, measure_process, report

ROWS_PER_FILE = 2_000_000


def write_blobs(folder, rows):
    """As `data.blobs(rows, 8, 16)`, a file at a time."""
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(16, 8))
    for part in range(rows // ROWS_PER_FILE):
        points = centers[rng.integers(16, size=ROWS_PER_FILE)] + rng.normal(size=(ROWS_PER_FILE, 8))
        pl.DataFrame(points).write_parquet(Path(folder, f"{part:03}.parquet"))


def fit_with_timed_passes(files):
    """Runs in a process of its own, whose peak memory is the figure."""
    passes, collect_batches = [], pl.LazyFrame.collect_batches

    def timed_batches(self, **options):
        start = time.perf_counter()
        yield from collect_batches(self, **options)
        passes.append(time.perf_counter() - start)

    pl.LazyFrame.collect_batches = timed_batches
    with pdcluster.config(max_memory="10 MB"):
        pl.scan_parquet(files).head(200_000).cluster.kmeans(16)  # loads the kernels
    passes.clear()
    start = time.perf_counter()
    with pdcluster.config(max_memory="1 GB"):
        model = pl.scan_parquet(files).cluster.kmeans(16)
    seconds = time.perf_counter() - start
    print(json.dumps([seconds, passes, model.iterations, model.centers.to_numpy()[:, 1:].tolist()]))


def read_only(files):
    """The quicker of two ways in which polars reads every value and keeps none."""
    scan = pl.scan_parquet(files)
    ways = (
        lambda: sum(map(len, scan.collect_batches())),
        lambda: scan.select(pl.all().sum()).collect(engine="streaming"),
    )
    return Timing(min(measure_peer(way).seconds for way in ways), None, None)


def time_parquet(folder, rows):
    files = [str(file) for file in sorted(Path(folder).glob("*"))[: rows // ROWS_PER_FILE]]
    code = f"from {__name__} import fit_with_timed_passes as fit; fit({files})"
    process = measure_process(code, runs=1)
    seconds, passes, iterations, centers = json.loads(process.result)
    report(
        f"a pass over {rows:,}×8 in Parquet, k=16",
        {"pdcluster": Timing(np.mean(passes), None, None)},
        {"just reading": read_only(files)},
        target=1 / 1.5,
        note=f"{len(passes)} passes (the slowest {max(passes):.3g} s) for {iterations} iterations, "
        f"{seconds:.3g} s in all; peak {spell_bytes(process.peak_bytes)}, target 1.5 GB"
        + " MISSED"
        * (process.peak_bytes > 1.5e9),
    )
    return np.array(centers)


def case_parquet():
    with tempfile.TemporaryDirectory() as folder:
        write_blobs(folder, 100_000_000)
        centers = time_parquet(folder, 10_000_000)
        rows = pl.scan_parquet(folder).head(10_000_000).collect()
        in_memory = rows.cluster.kmeans(16, init=centers, algorithm="lloyd")
        np.testing.assert_allclose(in_memory.centers.to_numpy()[:, 1:], centers, atol=1e-10)
        del rows, in_memory
        time_parquet(folder, 100_000_000)


def case_dask(rows=10_000_000):
    """dask-ml takes over four minutes."""
    import dask
    import dask.dataframe as dd
    from dask_ml.cluster import KMeans
    from distributed import Client, LocalCluster, wait

    import pdcluster.dask  # noqa: F401

    parts = 10
    whole = data.blobs(rows, 8, 16)
    workers = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with workers, Client(workers) as client:
        pieces = [whole[start : start + rows // parts] for start in range(0, rows, rows // parts)]
        frame = dd.from_delayed(
            list(map(dask.delayed, client.scatter(pieces))), whole[:0]
        ).persist()
        array = frame.to_dask_array(lengths=True).persist()
        wait([frame, array])
        ours = measure(
            lambda: frame.cluster.kmeans(16), lambda: frame.partitions[:2].cluster.kmeans(16)
        )
        peer = measure_peer(lambda: KMeans(16, random_state=0).fit(array))
    # By one yardstick, which is neither contestant's own account.
    points = whole.to_numpy()
    own, theirs = (
        sum_of_squares(points, centers)
        for centers in (ours.result.centers.to_numpy(), peer.result.cluster_centers_)
    )
    assert own <= theirs
    note = f"sum of squares {own / theirs:.6f} of dask-ml's"
    report(f"{rows:,}×8 on two workers, k=16", {"pdcluster": ours}, {"dask-ml": peer}, 3, note)


def sum_of_squares(points, centers):
    from sklearn.metrics import pairwise_distances_argmin_min

    return np.square(pairwise_distances_argmin_min(points, centers)[1]).sum()


def shuffled_groups(groups=2000, size=200):
    """The features alone, and shuffled with their `group`."""
    rows = pl.concat(data.as_polars(data.blobs(size, 4, 3, seed)) for seed in range(groups))
    frame = rows.with_columns(group=pl.int_range(pl.len()) // size)
    return rows, frame.sample(fraction=1, shuffle=True, seed=0)


def case_groups():
    from sklearn.cluster import KMeans

    rows, frame = shuffled_groups()

    def loop():
        parts = frame.partition_by("group", include_key=False)
        return sum(
            KMeans(3, n_init=10, random_state=0).fit(part.to_numpy()).inertia_ for part in parts
        )

    labels = pl.struct(rows.columns).cluster.kmeans(3, nstart=10).over("group")
    ours, peer = measure(lambda: frame.with_columns(labels)), measure_peer(loop)
    deviations = pl.col(rows.columns) - pl.col(rows.columns).mean().over("group", "cluster")
    own = np.square(ours.result.select(deviations).to_numpy()).sum()
    assert 0.99 * peer.result < own <= peer.result
    report("2,000 groups of 200×4, k=3, 10 starts", {"pdcluster": ours}, {"scikit-learn": peer}, 10)


def case_groups_of_other_verbs():
    import fastcluster
    import kmedoids
    from scipy.cluster.hierarchy import fcluster
    from scipy.spatial.distance import cdist
    from sklearn.cluster import KMeans

    rows, frame = shuffled_groups()
    columns, features = pl.col(rows.columns), pl.struct(rows.columns)
    model = rows.head(5000).cluster.kmeans(3).model
    fitted = KMeans(3, init=model.centers.to_numpy()[:, 1:], n_init=1).fit(rows[:5000].to_numpy())

    def looping(labels_of):
        def label(part):
            return part.with_columns(cluster=labels_of(part.select(columns).to_numpy()))

        return lambda: frame.with_row_index().group_by("group").map_groups(label).sort("index")

    def cut(points):
        return fcluster(fastcluster.linkage(points, "complete"), 3, "maxclust")

    def swap(points):
        return kmedoids.fasterpam(cdist(points, points), 3, random_state=0, n_cpu=1).labels

    def scale():
        return frame.with_columns(((columns - columns.mean()) / columns.std()).over("group"))

    def predict():
        return frame.with_columns(cluster=fitted.predict(frame.select(columns).to_numpy()))

    def pairs(labelled):
        return labelled["group"] * 4 + labelled["cluster"].cast(pl.Int64)

    for verb, expression, name, usual in (
        ("scale", columns.cluster.scale(), "polars", scale),
        ("cutree", features.cluster.cutree(3), "fastcluster", looping(cut)),
        ("kmedoids, 1 start", features.cluster.kmedoids(3, nstart=1), "FasterPAM", looping(swap)),
        ("predict", features.cluster.predict(model), "scikit-learn", predict),
    ):
        ours = measure(partial(frame.with_columns, expression.over("group")))
        peer = measure_peer(usual)
        if verb == "scale":
            np.testing.assert_allclose(ours.result, peer.result, atol=1e-9)
        else:
            assert pdcluster.agreement(pairs(ours.result), pairs(peer.result)) > 0.9
        report(f"{verb}, 2,000 groups of 200×4", {"pdcluster": ours}, {name: peer}, 1)


def case_agreement():
    """The adjusted Rand index of cuts, beside that of an exact tree without 1% of the rows."""
    ks, rows = [2, 4, 8, 16], 30_000
    frames = {
        "diamonds": data.diamonds().sample(rows, random_state=0),
        "flights": data.flights().sample(rows, random_state=0),
        "overlapping blobs": data.blobs(rows, 8, 16),
    }

    def mean_agreement(cuts, exact):
        return np.mean([pdcluster.agreement(cuts[k], exact[k][cuts.index]) for k in ks])

    for name, frame in frames.items():
        for method in ("ward", "average", "complete"):
            exact = frame.cluster.cutree(ks, method=method)
            rivals = {
                f"precluster={m}": [
                    frame.cluster.cutree(ks, method=method, precluster=m, seed=seed)
                    for seed in range(3)
                ]
                for m in (200, 2000)
            }
            rivals["exact on 99%"] = [
                frame.sample(frac=0.99, random_state=seed).cluster.cutree(ks, method=method)
                for seed in range(3)
            ]
            figures = (
                f"{rival} {np.mean([mean_agreement(cuts, exact) for cuts in runs]):.2f}"
                for rival, runs in rivals.items()
            )
            print(f"{name}, {method}", *figures, sep=" | ", flush=True)
