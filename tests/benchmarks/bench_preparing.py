"""The step from a frame to the checked matrix that every verb starts with."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.utils import check_array

from pdcluster.frames.libraries import wrap
from pdcluster.prepare.fitting import prepare
from pdcluster.prepare.measuring import EUCLIDEAN
from pdcluster.prepare.origins import EagerOrigin
from tests.benchmarks import data
from tests.benchmarks.bench_verbs import WIDE, frames, skewed
from tests.benchmarks.harness import measure, measure_peer, report

WORDS = "amount paid width humidity score visits income age height lipid gene count".split()  # noqa: SIM905


def checked_matrix(frame, **options):
    return prepare(EagerOrigin(wrap(frame)), options, EUCLIDEAN).matrix.points


def case_matrix():
    for size, frame in frames(5_000_000):
        for name, each in (("pandas", frame), ("polars", data.as_polars(frame))):
            timing = measure(partial(checked_matrix, each, scale=False))
            peer = measure_peer(partial(check_array, each, dtype=np.float64, order="C"))
            assert np.array_equal(timing.result, peer.result)
            report(f"frame to matrix, {size}", {name: timing}, {"check_array": peer}, target=1)


def case_vectors():
    points = np.random.default_rng(0).random((100_000, 384), np.float32)
    cells = pd.DataFrame({"embedding": [row.copy() for row in points]})
    arrays = pl.DataFrame({"embedding": points})
    forms = {
        "pandas": cells,
        "polars Array": arrays,
        "polars List": arrays.cast(pl.List(pl.Float32)),
        "Arrow": arrays.to_arrow(),
    }
    peer = measure_peer(partial(np.stack, cells["embedding"]))
    for name, frame in forms.items():
        timing = measure(partial(checked_matrix, frame))
        assert np.array_equal(timing.result, peer.result)
        report("100,000×384 float32 vectors", {name: timing}, {"np.stack": peer}, target=1 / 1.5)


def case_column_rules():
    """A default fit beside the same with its columns named, which skips the rules."""
    for rows, width in ((100, 6), WIDE):
        names = [f"{WORDS[column % len(WORDS)]}_{column}" for column in range(width)]
        for kind, values in (
            ("real", skewed(rows, width)),
            ("whole", skewed(rows, width) * 9 // 1),
        ):
            frame = values.set_axis(names, axis=1)
            for name, each in (("pandas", frame), ("polars", data.as_polars(frame))):
                # In turns, since a few percent is less than a processor's speed drifts by.
                calls = [partial(each.cluster.kmeans, 5, columns=given) for given in (None, names)]
                turns = [[measure(call) for call in calls] for _ in range(2)]
                default, named = (
                    min(own, key=lambda timing: timing.seconds) for own in zip(*turns, strict=True)
                )
                work = f"column rules, {rows:,}×{width:,} {kind} numbers"
                report(work, {name: default}, {"columns=": named}, target=1 / 1.05)
