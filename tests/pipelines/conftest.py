import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster
import pdcluster.dask


class LazyKind:
    """Call it with a pandas frame, and the rows at which new partitions start."""

    def __init__(self, name):
        self.name = name

    def eager(self, frame):
        return frame if self.name == "dask" else pl.from_pandas(frame)

    def __call__(self, frame, cuts=None):
        cuts = [0, len(frame) // 7, len(frame) // 7, len(frame) // 2] if cuts is None else cuts
        parts = [frame.iloc[a:b] for a, b in zip([0, *cuts], [*cuts, len(frame)], strict=True)]
        if self.name == "polars":
            schema = pl.from_pandas(frame).schema
            return pl.concat([pl.from_pandas(part).cast(schema).lazy() for part in parts])
        return dd.from_delayed(list(map(dask.delayed, parts)), frame.iloc[:0], verify_meta=False)

    def collect(self, result):
        """As a pandas frame."""
        if self.name == "polars":
            assert isinstance(result, pl.LazyFrame)
            return result.collect().to_pandas()
        return pd.DataFrame(result.compute())


@pytest.fixture(params=["polars", "dask"])
def lazy(request):
    return LazyKind(request.param)


@pytest.fixture
def tight():
    """Memory in which 3,000 rows do not fit: batches and samples hold a few hundred."""
    return lambda: pdcluster.config(max_memory="200 kB")


@pytest.fixture
def blobs():
    rng = np.random.default_rng(0)
    points = rng.normal(scale=2, size=(4, 3))[rng.integers(4, size=3000)]
    points += rng.normal(size=points.shape)
    return pd.DataFrame(points * [1, 3, 0.5] + [0, 100, -7], columns=["x", "y", "z"])
