"""`kmeans(size=)`."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.rowsets import PointSet
from pdcluster.methods.choosing import method_behind
from tests.frame_kinds import columns, values
from tests.size_oracle import assert_optimal, costs_of

LOPSIDED = {"x": [0.0, 1, 2, 6, 20, 21]}


@pytest.fixture
def shops():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"lat": 40 + 4 * rng.exponential(size=103), "lon": rng.normal(180, 6, 103) % 360 - 180}
    )


@pytest.fixture
def weighted(shops):
    return shops.assign(sales=np.random.default_rng(1).choice([0, 0.5, 1, 9], len(shops)))


def codes(fit):
    return fit.to_numpy() - 1


@pytest.mark.parametrize("size", ["equal", (3, None), (None, 3), [3, 3], np.array([0, 3])])
def test_limits_move_the_boundary_and_predict_keeps_it(make, size):
    fit = pdcluster.kmeans(make(LOPSIDED), 2, size=size)
    assert values(fit) == [1, 1, 1, 2, 2, 2]
    assert columns(fit.centers)["x"] == pytest.approx([1, 47 / 3])
    details = columns(fit.predict(make({"x": [3.9, 4.1]}), details=True))
    assert details["cluster"] == [1, 2]
    assert details["distance"] == pytest.approx([2.9, 47 / 3 - 4.1])


@pytest.mark.parametrize("init", ["k-means++", "random", "partition"])
@pytest.mark.parametrize(("size", "least", "most"), [("equal", 12, 13), ((11, 14), 11, 14)])
def test_labels_are_the_optimum_for_the_centres(arrests, init, size, least, most):
    fit = arrests.cluster.kmeans(4, init=init, size=size)
    costs = costs_of(arrests.to_numpy(), fit.centers.to_numpy())
    assert_optimal(costs, codes(fit), least, most)
    assert np.allclose(fit.centers, arrests.groupby(fit).mean(), rtol=1e-13)
    assert fit.tot_withinss == pytest.approx(costs[range(50), codes(fit)].sum())
    assert fit.totss == pytest.approx(49 * arrests.var().sum())
    assert fit.unique().tolist() == [1, 2, 3, 4]
    assert fit.predict(arrests).tolist() == fit.tolist()


@pytest.mark.parametrize("size", [(None, None), (8, 16), (0, 10**30)])
def test_limits_that_the_plain_fit_meets_give_it(arrests, size):
    plain, fit = (arrests.cluster.kmeans(4, scale=True, size=each) for each in (None, size))
    assert fit.tolist() == plain.tolist()
    assert fit.centers.equals(plain.centers)


def test_one_cluster_and_one_for_each_row(arrests):
    assert arrests.cluster.kmeans(1, size="equal").sizes.tolist() == [50]
    assert arrests.cluster.kmeans(50, size="equal").tot_withinss == 0


@pytest.mark.parametrize(
    ("size", "error", "message"),
    [
        ((13, None), ValueError, r"need 4 x 13 = 52, but there are 50 to fit.* to 12, or k to 3\."),
        ((51, None), ValueError, r"Lower the least size to 12\."),
        ((2, 12), ValueError, r"hold 4 x 12 = 48, but there are 50 to fit.* to 13, or k to 5\."),
        ((20, 10), ValueError, r"least above its most. Pass size=\(10, 20\)"),
        ((-1, 20), ValueError, "least size must be at least 0; got -1"),
        ((None, 0), ValueError, "most size must be at least 1; got 0"),
        ((0.1, 0.4), TypeError, "whole number from 0; got 0.1"),
        ([10, 10, 10, 20], ValueError, "got 4 values"),
        ("same", ValueError, "'equal' or a pair.*got 'same'"),
        (13, TypeError, r"got 13.*size=\(None, most\)"),
        ({10, 20}, TypeError, "a pair"),
    ],
)
def test_bad_limits_are_refused(arrests, size, error, message):
    with pytest.raises(error, match=message):
        arrests.cluster.kmeans(4, size=size)


def test_limits_count_the_rows_that_are_fitted(make):
    frame = make({"x": [*LOPSIDED["x"], np.nan, np.nan]})
    with pytest.raises(ValueError, match="2 x 4 = 8, but there are 6 to fit"):
        pdcluster.kmeans(frame, 2, size=(4, None), missing="drop")
    fit = pdcluster.kmeans(frame, 2, size=(None, 3), missing="drop")
    assert values(fit) == values(fit.predict(frame)) == [1, 1, 1, 2, 2, 2, None, None]


@pytest.mark.parametrize("algorithm", ["lloyd", "hartigan-wong", "macqueen"])
def test_the_algorithms_of_r_are_refused(arrests, algorithm):
    with pytest.raises(ValueError, match="know no size limits"):
        arrests.cluster.kmeans(4, size="equal", algorithm=algorithm)


def test_work_past_the_memory_limit_is_refused():
    frame = pd.DataFrame(np.random.default_rng(0).random((20_000, 2)))
    with pdcluster.config(max_memory="2 MB"), pytest.raises(MemoryError, match="size limits"):
        frame.cluster.kmeans(4, size="equal")


def test_equal_rows_are_split_if_they_must_be():
    fit = pd.DataFrame({"x": [0, 0, 0, 0, 0, 9]}).cluster.kmeans(2, size="equal")
    assert sorted(fit.centers["x"]) == [0, 3]
    assert fit.sizes.tolist() == [3, 3]


def test_weights_count_in_costs_but_not_in_sizes(weighted):
    fit = weighted.cluster.kmeans(4, size="equal", weights="sales")
    points = weighted[["lat", "lon"]].to_numpy()
    costs = costs_of(points, fit.centers.to_numpy(), weighted["sales"])
    assert_optimal(costs, codes(fit), 25, 26)
    assert fit.tot_withinss == pytest.approx(costs[range(103), codes(fit)].sum())
    assert np.allclose(fit.centers, weighted.cluster.profile(fit)[["lat", "lon"]], rtol=1e-13)


def test_rows_of_weight_zero_fill_up_the_nearest_clusters_with_room():
    frame = pd.DataFrame({"x": [0, 1, 10, 11, 4, 2, 1, 3], "w": [1, 1, 1, 1, 0, 0, 0, 0]})
    fit = frame.cluster.kmeans(2, size="equal", weights="w")
    assert fit.tolist() == fit.predict(frame).tolist() == [1, 1, 2, 2, 2, 1, 1, 2]
    assert fit.centers["x"].tolist() == [0.5, 10.5]


def test_predict_reads_the_weights_column(weighted):
    fit = weighted.cluster.kmeans(4, size="equal", weights="sales")
    table = pl.from_pandas(weighted)
    assert fit.predict(weighted).tolist() == fit.tolist()
    assert fit.predict(table.lazy()).collect()["cluster"].to_list() == fit.tolist()
    assert table.select(pl.struct(pl.all()).cluster.predict(fit))["cluster"].to_list() == list(fit)
    with pytest.raises(ValueError, match="weights must be finite and not negative"):
        fit.predict(weighted.assign(sales=-1))


def test_predict_warns_of_rows_without_weights(weighted, shops):
    fit = weighted.cluster.kmeans(4, size="equal", weights="sales")
    with pytest.warns(UserWarning, match="median. Add column 'sales'"):
        assert fit.predict(shops).equals(fit.predict(shops.assign(sales=1)))
    fit = shops.cluster.kmeans(4, size="equal", weights=weighted["sales"].to_numpy())
    with pytest.warns(UserWarning, match="Fit with weights= naming a column"):
        fit.predict(shops)
    fit = shops.cluster.kmeans(4, size="equal", weights=np.full(103, 7))
    assert fit.predict(shops).tolist() == fit.tolist()


def test_territories_on_the_globe(shops):
    fit = shops.cluster.kmeans(5, size="equal", metric="haversine")

    def on_sphere(frame):
        lat, lon = np.radians(frame.to_numpy()).T
        return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], 1)

    units = on_sphere(shops)
    means = pd.DataFrame(units).groupby(codes(fit)).mean().to_numpy()
    assert_optimal(costs_of(units, means), codes(fit), 20, 21)
    details = fit.predict(shops, details=True)
    angles = np.arccos((units * on_sphere(fit.centers)[codes(fit)]).sum(axis=1))
    assert details["cluster"].tolist() == fit.tolist()
    assert np.allclose(details["distance"], 6371 * angles, rtol=1e-4)
    assert not details["unusual"].any()


def test_cosine_limits_clusters_of_directions(arrests):
    fit = arrests.cluster.kmeans(5, size="equal", metric="cosine")
    units = arrests.div(np.linalg.norm(arrests, axis=1), axis=0)
    costs = costs_of(units.to_numpy(), units.groupby(fit).mean().to_numpy())
    assert_optimal(costs, codes(fit), 10, 10)
    assert fit.predict(arrests).tolist() == fit.tolist()


def test_a_given_start_keeps_its_numbers(arrests):
    fit = arrests.cluster.kmeans(4, size="equal", scale=True)
    for init in (fit.centers[::-1], 5 - fit):
        again = arrests.cluster.kmeans(4, init=init, size="equal", scale=True)
        assert again.tolist() == (5 - fit).tolist()


@pytest.mark.parametrize("numbering", ["size", "center"])
def test_prices_follow_their_clusters_when_renumbered(shops, numbering):
    fit = shops.cluster.kmeans(5, size=(15, 25), numbering=numbering)
    assert (-fit.sizes if numbering == "size" else fit.centers["lat"]).is_monotonic_increasing
    assert fit.predict(shops).tolist() == fit.tolist()
    named = fit.relabel(list("abcde"), by="lon")
    assert named.predict(shops).tolist() == named.tolist()


def test_a_run_cut_short_still_keeps_the_limits_and_its_labels(shops):
    start = shops.head(5)
    with pytest.warns(UserWarning, match="did not converge in 2 iterations.*not yet their means"):
        cut_short = shops.cluster.kmeans(5, init=start, size="equal", iter_max=2)
    tolerant = shops.cluster.kmeans(5, init=start, size="equal", tol=0.5)
    assert tolerant.iterations < shops.cluster.kmeans(5, init=start, size="equal").iterations
    for fit in (cut_short, tolerant):
        assert_optimal(costs_of(shops.to_numpy(), fit.centers.to_numpy()), codes(fit), 20, 21)
        assert fit.predict(shops).tolist() == fit.tolist()


def test_float32_gives_the_bits_of_float64(shops):
    narrow = shops.astype(np.float32)
    fit, wide = (each.cluster.kmeans(4, size="equal") for each in (narrow, narrow.astype(float)))
    assert fit.centers.equals(wide.centers)
    assert fit.predict(narrow, details=True).equals(
        wide.predict(narrow.astype(float), details=True)
    )


def test_lazy_frames_are_collected(shops):
    dask = pytest.importorskip("dask.dataframe")
    fit = shops.cluster.kmeans(4, size="equal")
    for lazy in (pl.from_pandas(shops).lazy(), dask.from_pandas(shops, npartitions=3)):
        assert pdcluster.kmeans(lazy, 4, size="equal").predict(shops).tolist() == fit.tolist()


def test_expressions_limit_each_group():
    frame = pl.DataFrame({"year": [1] * 6 + [2] * 4, "x": [21.0, 20, 6, 2, 1, 0, 0, 1, 2, 50]})
    labels = frame.select(pl.struct("x").cluster.kmeans(2, size="equal").over("year"))
    assert labels["cluster"].to_list() == [2, 2, 2, 1, 1, 1, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("size", "words"),
    [
        ("equal", "equal, 12 to 13 rows"),
        ((12, None), "at least 12 rows"),
        ((None, 13), "at most 13 rows"),
        ((1, 40), "1 to 40 rows"),
    ],
)
def test_the_summary_states_the_limits(arrests, size, words):
    lines = arrests.cluster.kmeans(4, size=size).summary().splitlines()
    assert any(line.startswith("Size limits") and line.endswith(words) for line in lines)


def test_a_model_is_saved_to_the_bit(weighted, tmp_path):
    fit = weighted.cluster.kmeans(4, size=(24, None), weights="sales", metric="haversine")
    fit.model.save(tmp_path / "first.json")
    for model in (pdcluster.load(tmp_path / "first.json"), pickle.loads(pickle.dumps(fit.model))):
        assert model.predict(weighted, details=True).equals(fit.predict(weighted, details=True))
        assert model.summary() == fit.summary()
        model.save(tmp_path / "second.json")
        first, second = (json.loads(file.read_text()) for file in tmp_path.iterdir())
        assert first == second
    with pytest.raises(ValueError, match="prices"):  # as when a damaged file is read
        replace(fit.model._parts.groups.assigner, prices=np.zeros(3))


@pytest.mark.parametrize(
    ("size", "k", "least", "most"),
    [("equal", 4, 12, 13), ((22, 28), 4, 10, 14), ((22, 28), 2, 10, 25), ((24, None), 9, 5, 50)],
)
def test_the_method_behind_a_fit_scales_its_limits(shops, size, k, least, most):
    fit = shops.cluster.kmeans(4, size=size)
    method = method_behind(fit.model._parts.groups.facts)
    rows = PointSet(np.ascontiguousarray(shops), Metric("euclidean"))
    assert method.fit(rows, 4, 0).codes.tolist() == codes(fit).tolist()
    sample = rows.subset(np.arange(50))
    labels, groups = method.fit(sample, k, 0)
    assert method.limits.for_rows(50, k) == (least, most)
    assert_optimal(costs_of(sample.points, groups.centers), labels, least, most)
    assert method.sweep(sample, [1, k], 0).within[1] == groups.facts.tot_withinss
