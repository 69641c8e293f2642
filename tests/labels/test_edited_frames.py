"""Rows are known again in a frame that was edited after the fit."""

import numpy as np
import polars as pl
import pytest

import pdcluster
from pdcluster.frames.libraries import wrap
from pdcluster.results.recognising import has_rows_as_fitted


@pytest.fixture(scope="module")
def frame():
    values = np.random.default_rng(0).lognormal(3, 1, (500, 3)) * [1, 2, 4]
    return pl.DataFrame(values, schema=["a", "b", "c"])


@pytest.fixture(scope="module")
def fit(frame):
    return frame.cluster.kmeans(3, scale=True, log=True)


@pytest.mark.parametrize(
    "edit",
    [pl.col("a").clip(upper_bound=30), pl.col("b") / 100, pl.all().round(2), pl.col("c").log()],
)
def test_a_sort_is_noticed_beside_an_edit(frame, fit, edit):
    edited = frame.with_columns(edit)
    assert edited.cluster.profile(fit)["size"].sum() == 500
    with pytest.raises(ValueError, match="another order"):
        edited.sort("b").cluster.profile(fit)


@pytest.mark.parametrize("digits", [1, 2, 3, 4])
def test_rounding_is_no_other_order(frame, fit, digits):
    found = frame.select(pl.all().round(digits)).cluster.silhouette(fit)["width"].mean()
    assert found == pytest.approx(frame.cluster.silhouette(fit)["width"].mean(), abs=1e-3)


def test_fits_with_other_features_and_steps_know_each_others_rows(frame, fit):
    options = {"columns": ["c", "a"], "scale": False}
    assert 0 < pdcluster.agreement(fit, frame.cluster.kmeans(3, **options)) < 1
    with pytest.raises(ValueError, match="another order"):
        pdcluster.agreement(fit, frame.sort("b").cluster.kmeans(3, **options))


def test_fits_that_dropped_other_rows_know_each_others_rows(frame):
    rows = pl.int_range(pl.len())
    frame = frame.with_columns(b=pl.when(rows % 9 > 0).then("b"), c=pl.when(rows % 7 > 0).then("c"))

    def fit_on(frame, *names):
        return frame.cluster.kmeans(3, columns=names, scale=True, missing="drop")

    first = fit_on(frame, "a", "b")
    for names in (("a", "c"), ("a",)):
        assert pdcluster.agreement(first, fit_on(frame, *names)) > 0
        with pytest.raises(ValueError, match="another order"):
            pdcluster.agreement(first, fit_on(frame.sort("a"), *names))


@pytest.mark.parametrize("shape", [(40, 3), (513, 1), (50_003, 6), (1100, 130), (9, 700)])
def test_untouched_rows_are_known_without_a_copy(shape):
    frame = pl.DataFrame(np.random.default_rng(0).normal(100, 1, shape))
    fit = frame.cluster.kmeans(2, 1, algorithm="lloyd", scale=True)
    assert has_rows_as_fitted(fit._fit.fitted, wrap(frame))
    for swapped in ([0, 1], [3, len(frame) - 1], [len(frame) - 2, len(frame) - 1]):
        order = np.arange(len(frame))
        order[swapped] = swapped[::-1]
        assert not has_rows_as_fitted(fit._fit.fitted, wrap(frame[order]))


def test_a_scaled_frame_is_not_measured_as_the_raw_one(frame):
    with pytest.raises(ValueError, match="not the values"):
        frame.cluster.scale().cluster.silhouette(frame.cluster.kmeans(3, scale=False))


def test_huge_values_are_known_again(frame):
    huge = frame * 1e200
    fit = huge.cluster.kmeans(3, scale=True)
    assert huge.cluster.silhouette(fit)["width"].mean() == pytest.approx(
        frame.cluster.silhouette(fit)["width"].mean()
    )


def test_a_profile_of_other_columns(frame, fit):
    others = pl.DataFrame({"age": np.arange(500) % 50})
    assert others.cluster.profile(fit).columns == ["cluster", "size", "age"]
    with pytest.raises(KeyError, match="columns="):
        others.cluster.silhouette(fit)


def test_shuffled_labels_are_measured_as_they_are(college):
    for seed in range(10):
        labels = np.random.default_rng(seed).integers(8, size=len(college))
        assert college.cluster.silhouette(labels)["width"].mean() < 0
