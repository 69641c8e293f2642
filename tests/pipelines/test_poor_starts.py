"""Streamed fits that start badly: from a sample that missed rows, or from far away."""

import numpy as np
import pandas as pd
import pytest


def test_far_rows_outside_the_sample_get_centres(lazy, tight, blobs):
    blobs.loc[[11, 1500, 2900], ["x", "z"]] = [[400, 0], [0, 400], [-400, -400]]
    with tight():
        model = lazy(blobs).cluster.kmeans(6)
    assert sorted(model.sizes)[:3] == [1, 1, 1]
    assert model.tot_withinss == pytest.approx(blobs.cluster.kmeans(6).tot_withinss, rel=0.05)


@pytest.mark.parametrize("lazy", ["polars"], indirect=True)
@pytest.mark.parametrize("seed", [0, 2])
def test_a_streamed_curve_never_rises(lazy, tight, seed):
    frame = pd.DataFrame(np.random.default_rng(seed).standard_t(2, (3000, 3))).add_prefix("x")
    with tight():
        curve = lazy(frame).cluster.elbow(range(14, 21), nstart=1)
    assert (np.diff(curve["tot_withinss"].to_numpy()) <= 0).all()


def test_one_cluster_from_a_far_centre(lazy, tight, blobs):
    with tight():
        model = lazy(blobs + 1.7e9).cluster.kmeans(1, init=np.zeros((1, 3)))
    assert model.tot_withinss == pytest.approx(blobs.var(ddof=0).sum() * len(blobs))
