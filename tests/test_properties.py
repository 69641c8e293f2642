"""What must hold for any data."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdcluster
from pdcluster.results.trees.linkages import CONVENTIONS
from tests.frame_kinds import columns, values

methods = st.sampled_from(list(CONVENTIONS))
algorithms = st.sampled_from(["auto", "lloyd", "hartigan-wong", "macqueen"])
ks = st.integers(1, 6)


@st.composite
def frames(draw):
    """Lumpy data without ties."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(8, 300)), draw(st.integers(1, 10))
    points = rng.normal(size=shape) + 4 * rng.integers(3, size=(shape[0], 1))
    return pd.DataFrame(points * 10.0 ** draw(st.integers(-2, 3))).add_prefix("x")


@given(frames(), methods, ks)
def test_a_tree_ignores_shifts_and_the_order_of_columns_and_rows(frame, method, k):
    tree = frame.cluster.hclust(method)
    moved = (frame + 1000).iloc[:, ::-1].cluster.hclust(method)
    np.testing.assert_allclose(moved.heights, tree.heights, rtol=1e-6, atol=1e-10)
    assert moved.cutree(k).equals(tree.cutree(k))
    shuffled = frame.sample(frac=1, random_state=0).cluster.cutree(k, method=method)
    assert pdcluster.agreement(shuffled, tree.cutree(k)) == 1


@given(frames(), algorithms, ks)
def test_kmeans_ignores_shifts_and_the_order_of_columns(frame, algorithm, k):
    fit = frame.cluster.kmeans(k, algorithm=algorithm)
    assert (frame + 1000).iloc[:, ::-1].cluster.kmeans(k, algorithm=algorithm).equals(fit)


@given(frames(), algorithms, ks, st.sampled_from([False, True, "robust", "range"]))
def test_a_fit_is_consistent(frame, algorithm, k, scale):
    fit = frame.cluster.kmeans(k, algorithm=algorithm, scale=scale)
    space = frame.cluster.scale(scale=scale)
    means = space.groupby(fit).transform("mean")
    assert fit.totss == pytest.approx(((space - space.mean()) ** 2).to_numpy().sum())
    assert fit.tot_withinss == pytest.approx(((space - means) ** 2).to_numpy().sum())
    assert fit.betweenss == pytest.approx(((means - space.mean()) ** 2).to_numpy().sum())
    np.testing.assert_allclose(fit.centers, frame.groupby(fit).mean(), rtol=1e-9, atol=1e-9)
    assert fit.predict(frame).equals(fit)
    assert fit.unique().tolist() == list(range(1, k + 1))


def everything(frame, method, algorithm):
    fit = frame.cluster.kmeans(3, algorithm=algorithm, scale=True)
    return (
        values(fit),
        columns(fit.centers),
        frame.cluster.hclust(method).to_linkage().tolist(),
        columns(frame.cluster.elbow(4, nstart=2, algorithm=algorithm)),
        columns(frame.cluster.gap(2, b=2, nstart=2)),
        columns(frame.cluster.silhouette(fit)),
        columns(frame.cluster.profile(fit)),
        columns(frame.cluster.stability(2, b=2)),
    )


@given(frames(), methods, algorithms)
def test_polars_gives_the_bits_of_pandas(frame, method, algorithm):
    assert everything(pl.from_pandas(frame), method, algorithm) == everything(
        frame, method, algorithm
    )


@pytest.mark.parametrize(
    ("method", "algorithm"), [("complete", "auto"), ("single", "lloyd"), ("mcquitty", "macqueen")]
)
def test_any_number_of_threads_gives_the_same_bits(method, algorithm):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(size=(5000, 3)).round(2))
    results = []
    for threads in (1, 2, 5):
        with pdcluster.config(threads=threads):
            results.append(everything(frame, method, algorithm))
    assert results[0] == results[1] == results[2]
