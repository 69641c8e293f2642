"""Verbs measure labels as they were fitted, or refuse."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster
from tests.frame_kinds import columns, values

MEASURING = [pdcluster.silhouette, pdcluster.exemplars]
EXPLAINING = [*MEASURING, pdcluster.profile]


def mean_width(frame, labels, **options):
    return np.mean(columns(pdcluster.silhouette(frame, labels, **options))["width"])


def test_a_scaled_cut_is_measured_scaled(make, college):
    frame = make(college.reset_index())
    cut = pdcluster.cutree(frame, 4, method="ward", scale=True)
    assert mean_width(frame, cut) == pytest.approx(0.19, abs=0.005)
    assert mean_width(frame, cut, scale=False) == pytest.approx(0.31, abs=0.005)
    expected = pdcluster.exemplars(frame, values(cut), scale=True)
    assert columns(pdcluster.exemplars(frame, cut)) == columns(expected)


def test_a_gower_cut_is_measured_by_gower(make, college):
    frame = make(college)
    cut = pdcluster.cutree(frame, 2, method="average", metric="gower")
    assert mean_width(frame, cut) == pytest.approx(0.34, abs=0.005)


def test_exemplars_under_gower_are_the_most_central_rows(college):
    cut = college.cluster.cutree(2, method="average", metric="gower")
    square = college.cluster.dist("gower").to_frame()
    expected = [square.loc[cut == label, cut == label].mean().idxmin() for label in (1, 2)]
    assert college.cluster.exemplars(cut, 1).index.tolist() == expected


def test_a_cut_of_distances_keeps_their_preparation(arrests):
    cut = arrests.cluster.dist("manhattan", scale=True).hclust().cutree(3)
    expected = mean_width(arrests, cut.to_numpy(), metric="manhattan", scale=True)
    assert mean_width(arrests, cut) == expected
    assert cut.predict(arrests).tolist() == cut.tolist()


@pytest.mark.parametrize(
    "named",
    [
        {"metric": "manhattan"},
        {"columns": ["Murder", "Rape"]},
        {"exclude": "Assault"},
        {"scale": "range"},
        {"log": "Rape"},
        {"column_weights": {"Rape": 3}},
    ],
    ids=str,
)
def test_what_the_call_names_replaces_only_that(arrests, named):
    own = {"scale": True, "log": ["Murder"], "column_weights": {"Murder": 2}}
    fit = arrests.cluster.kmeans(3, **own)
    expected = mean_width(arrests, fit.to_numpy(), **(own | named))
    assert mean_width(arrests, fit, **named) == pytest.approx(expected)


@pytest.mark.parametrize("verb", [*MEASURING, pdcluster.plot_scatter, pdcluster.plot_silhouette])
def test_plain_labels_of_scaled_columns_are_ambiguous(college, verb):
    names = college.cluster.kmeans(3, scale=True).map({1: "a", 2: "b", 3: "c"})
    with pytest.raises(ValueError, match=r"carry no fit.*scale=True or scale=False"):
        verb(college, names)


@pytest.mark.parametrize("method", ["ward", "complete", "single"])
@pytest.mark.parametrize("k", [2, 5, 12])
def test_plain_labels_of_unscaled_columns_are_not(college, method, k):
    cut = college.cluster.cutree(k, method=method)
    assert mean_width(college, cut.to_numpy()) == mean_width(college, cut)


@pytest.mark.parametrize(
    "verb", [*EXPLAINING, lambda frame, fit: pdcluster.kmeans(frame, 2, init=fit)]
)
@pytest.mark.parametrize("method", [pdcluster.kmeans, pdcluster.cutree])
def test_rows_in_another_order_are_an_error(make, verb, method):
    fit = method(make([0, 9, 1, 10]), 2)
    with pytest.raises(ValueError, match="fitted rows in another order"):
        verb(make([0, 1, 9, 10]), fit)


@pytest.mark.parametrize("verb", EXPLAINING)
def test_an_index_follows_its_rows(arrests, verb):
    fit, shuffled = arrests.cluster.kmeans(3, scale=True), arrests.sort_values("Rape")
    pd.testing.assert_frame_equal(verb(shuffled, fit).sort_index(), verb(arrests, fit).sort_index())


def test_two_rows_that_changed_places_are_seen_among_many():
    points = np.random.default_rng(0).normal(size=(200_000, 2)) + 1.7e9
    fit = pl.DataFrame(points).cluster.kmeans(2, 1)
    points[[5, 150_000]] = points[[150_000, 5]]
    with pytest.raises(ValueError, match="another order"):
        pl.DataFrame(points).cluster.profile(fit)


def test_dropped_rows_that_moved_are_seen():
    fit = pl.DataFrame({"x": [None, 0, 1, 9, 10]}).cluster.kmeans(2, missing="drop")
    with pytest.raises(ValueError, match="another order"):
        pl.DataFrame({"x": [0, 1, 9, 10, None]}).cluster.profile(fit)


def test_the_raw_frame_of_a_scaled_fit_is_seen_to_have_slipped(arrests):
    frame = pl.from_pandas(arrests)
    fit = frame.cluster.scale().cluster.kmeans(3)
    with pytest.raises(ValueError, match="another order"):
        frame.sort("Rape").cluster.profile(fit)


def test_values_that_went_through_float32_are_the_same(college):
    frame = college.select_dtypes("number") / 7
    fit = frame.cluster.kmeans(3, scale=True)
    assert mean_width(frame.astype("float32"), fit) == pytest.approx(mean_width(frame, fit))


def test_two_fits_of_rows_in_other_orders_are_not_compared(arrests):
    frame = pl.from_pandas(arrests)
    with pytest.raises(ValueError, match="another order"):
        pdcluster.agreement(frame.cluster.kmeans(3), frame.reverse().cluster.cutree(3))


@pytest.fixture
def weighted(arrests):
    return arrests.assign(w=np.arange(50) % 4, region=list("abcde") * 10)


@pytest.mark.parametrize("stat", ["mean", "median", "min", "max", "std"])
def test_a_weighted_fit_is_profiled_as_repeated_rows(make, weighted, stat):
    fit = pdcluster.kmeans(make(weighted), 3, weights="w")
    repeats = np.repeat(np.arange(50), weighted["w"])
    repeated = weighted.drop(columns="w").iloc[repeats]
    expected = columns(repeated.cluster.profile(np.array(values(fit))[repeats], stat))
    found = columns(pdcluster.profile(make(weighted), fit, stat))
    assert found["size"] == values(fit.sizes)
    assert found["region"] == expected["region"]
    for name in fit.model.columns:
        assert found[name] == pytest.approx(expected[name])


def test_exemplars_of_a_weighted_fit_surround_its_centres(weighted):
    fit = weighted.cluster.kmeans(3, weights="w")
    found = weighted.cluster.exemplars(fit)
    steps = found[fit.model.columns] - fit.centers.loc[found["cluster"]].to_numpy()
    np.testing.assert_allclose(found["distance"], np.linalg.norm(steps, axis=1))


@pytest.mark.parametrize("verb", EXPLAINING)
def test_weights_that_are_no_column_are_asked_for(arrests, verb):
    weights = np.random.default_rng(0).random(50)
    fit = arrests.cluster.kmeans(3, weights=weights)
    with pytest.raises(ValueError, match="Pass them as weights="):
        verb(arrests, fit)
    named = arrests.assign(w=weights)
    expected = verb(named, named.cluster.kmeans(3, weights="w")).drop(columns="w", errors="ignore")
    pd.testing.assert_frame_equal(verb(arrests, fit, weights=weights), expected)
    pd.testing.assert_frame_equal(verb(arrests, fit, weights=False), verb(arrests, fit.to_numpy()))
    with pytest.raises(ValueError, match="another order than weights"):
        verb(arrests.sort_values("Rape"), fit, weights=weights)


def test_a_column_of_other_weights_is_not_taken_for_the_fitted_ones(weighted):
    fit = weighted.cluster.kmeans(3, weights="w")
    with pytest.raises(ValueError, match="Pass them as weights="):
        weighted.assign(w=weighted["w"] ** 2).cluster.profile(fit)


@pytest.mark.parametrize("library", [pd, pl])
def test_changing_labels_in_place_ends_the_fit(library):
    frame = library.DataFrame({"x": [0, 1, 9, 10]})
    fit = kept = frame.cluster.kmeans(2)
    fit -= 1
    assert type(fit) is library.Series
    assert (values(fit), values(kept), kept.tot_withinss) == ([0, 0, 1, 1], [1, 1, 2, 2], 1)
    kept[1] = 2
    with pytest.raises(AttributeError, match="changed in place"):
        _ = kept.sizes
    assert columns(frame.cluster.profile(kept))["size"] == [1, 3]


def test_the_warning_of_a_stopped_run_explains_its_labels(college):
    with pytest.warns(UserWarning, match=r"labels and sizes are those of the last step.*predict"):
        college.cluster.kmeans(9, algorithm="lloyd", iter_max=1)
