"""`drift` beside `predict`, and `report` beside the fit that it describes."""

from functools import partial

import numpy as np

import pdcluster
from tests.benchmarks import data
from tests.benchmarks.bench_verbs import skewed
from tests.benchmarks.harness import measure, report

SHAPES = ((10_000, 6), (1_000_000, 20))


def case_drift():
    for rows, columns in SHAPES:
        frame = skewed(rows, columns)
        polars = data.as_polars(frame)
        target = 1 / 1.5 if rows == 1_000_000 else None
        models = {
            "k-means": pdcluster.kmeans(frame, 7, scale=False).model,
            "scaled k-means": pdcluster.kmeans(frame, 7, scale=True).model,
            "k-medoids": pdcluster.kmedoids(frame.head(5000), 7, "manhattan", scale=False).model,
        }
        for method, model in models.items():
            for kind, new in {"pandas": frame, "polars": polars, "lazy": polars.lazy()}.items():
                drift = measure(partial(model.drift, new))
                predict = measure(partial(_labels, model, new))
                shares = np.bincount(predict.result.to_numpy())[1:] / rows
                np.testing.assert_allclose(drift.result["new_share"], shares)
                work = f"drift, {method}, {rows:,}×{columns}"
                report(work, {kind: drift}, {"predict": predict}, target=target)


def _labels(model, new):
    labels = model.predict(new)
    return labels.select("cluster").collect()["cluster"] if hasattr(new, "collect") else labels


def case_report():
    tables = {
        "10,000×6": skewed(10_000, 6),
        "1M×20, distinct clusters": skewed(1_000_000, 20),
        "1M×20, overlapping clusters": data.blobs(1_000_000, 20, 12),
    }
    for shape, frame in tables.items():
        for kind, table in {"pandas": frame, "polars": data.as_polars(frame)}.items():
            fit = measure(partial(pdcluster.kmeans, table, 7, scale=True))
            page = measure(lambda table=table, fit=fit: pdcluster.report(table, fit.result).html)
            assert f"7 clusters of {len(frame):,} rows" in page.result
            target = 1 / 3 if len(frame) == 1_000_000 else None
            report(f"report, {shape}", {kind: page}, {"the fit": fit}, target=target)
