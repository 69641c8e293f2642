"""`drift`, against the same figures by pandas."""

import pickle
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster
from tests.frame_kinds import columns

NAMES = ["fitted_share", "new_share", "distance_ratio", "column", "shift"]


def blobs(seed=0, count=300):
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=count)
    points = rng.normal(size=(count, 3)) + 9 * np.eye(3)[group] + 20
    frame = pd.DataFrame(points * [1, 2, 0.5], columns=["a", "b", "c"])
    return frame.assign(plan=rng.choice(["gold", "iron", "tin"], count), w=rng.random(count) + 0.1)


NUMBERS, MIXED = {"columns": ["a", "b", "c"]}, {"columns": ["a", "b", "c", "plan"]}
FITS = {
    "kmeans": lambda f: pdcluster.kmeans(f, 3, **NUMBERS),
    "prepared": lambda f: pdcluster.kmeans(f, 3, scale="robust", log=["a"], **MIXED),
    "weighted": lambda f: pdcluster.kmeans(f, 3, weights="w", column_weights={"a": 3}, **NUMBERS),
    "cosine": lambda f: pdcluster.kmeans(f, 3, metric="cosine", numbering="size", **NUMBERS),
    "places": lambda f: pdcluster.kmeans(f, 3, metric="haversine", columns=["a", "b"]),
    "sized": lambda f: pdcluster.kmeans(f, 3, size="equal", **NUMBERS),
    "medoids": lambda f: pdcluster.kmedoids(f, 3, "manhattan", weights="w", **NUMBERS),
    "gower": lambda f: pdcluster.kmedoids(f, 4, "gower", **MIXED),
    "cut": lambda f: pdcluster.cutree(f, 3, method="ward", scale=True, **NUMBERS),
    "small branches": lambda f: pdcluster.cutree(f, 5, method="single", min_size=3, **NUMBERS),
    "preclustered": lambda f: pdcluster.cutree(f, 3, precluster=20, metric="l1", **NUMBERS),
    "hdbscan": lambda f: pdcluster.hdbscan(f, 4, min_samples=2, columns=["a", "b"]),
}
every_fit = pytest.mark.parametrize("fit_on", FITS.values(), ids=FITS)


@every_fit
def test_the_fitted_rows_have_not_drifted(fit_on, tmp_path):
    frame = blobs()
    fit = fit_on(frame)
    fit.relabel(by="a").save(tmp_path / "model.json", with_rows=True)
    for model in (fit, pdcluster.load(tmp_path / "model.json")):
        table = model.drift(frame)
        clusters = table[table.index.notna()]
        assert list(table) == NAMES
        assert table["new_share"].tolist() == pytest.approx(table["fitted_share"].tolist())
        assert table["new_share"].sum() == pytest.approx(1)
        assert clusters["distance_ratio"].tolist() == pytest.approx([1] * fit.model.k)
        assert (clusters["shift"] == 0).all()
        assert clusters["column"].isna().all()


@every_fit
def test_it_names_the_column_that_moved(fit_on):
    fit = fit_on(blobs(count=600))
    new = blobs(1, 600)
    table = fit.drift(new.assign(a=new["a"] + 3))
    # Not in every cluster, since rows that cross a border move the other means too.
    assert table["column"].mode().tolist() == ["a"]
    assert table.loc[table["column"] == "a", "shift"].median() > 0


@pytest.mark.parametrize("verb", ["kmeans", "kmedoids"])
def test_the_figures_are_those_by_hand(verb):
    old, new, features = blobs(), blobs(1).eval("b = b * 1.1"), ["a", "b", "c"]
    fit = getattr(pdcluster, verb)(old, 3, scale=True, weights="w", **NUMBERS)
    deviations = old[features].std()

    def by_hand(frame):
        labels = fit.predict(frame)
        offsets = (frame[features] - fit.centers.loc[labels].to_numpy()) / deviations
        values = (frame[features] / deviations).assign(square=(offsets**2).sum(axis=1))
        masses = frame["w"].groupby(labels).sum()
        return masses / masses.sum(), values.mul(frame["w"], axis=0).groupby(labels).sum().div(
            masses, axis=0
        )

    (old_shares, before), (new_shares, after) = by_hand(old), by_hand(new)
    shifts = (after - before)[features]
    table = fit.drift(new)
    np.testing.assert_allclose(table["fitted_share"], old_shares)
    np.testing.assert_allclose(table["new_share"], new_shares)
    np.testing.assert_allclose(table["distance_ratio"], (after / before)["square"] ** 0.5)
    assert table["column"].tolist() == shifts.abs().idxmax(axis=1).tolist()
    np.testing.assert_allclose(table["shift"].abs(), shifts.abs().max(axis=1))


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
def test_a_level_that_spreads_is_named(metric):
    old = blobs()
    options = {"scale": True} if metric == "euclidean" else {}
    fit = old.cluster.kmedoids(3, metric, column_weights={"plan": 0.01}, **MIXED, **options)
    table = fit.drift(old.assign(plan="tin"))
    shares = old["plan"].value_counts(normalize=True)
    gains = 1 - (old["plan"] == "tin").groupby(fit).mean()
    assert table["column"].tolist() == ["plan=tin"] * 3
    np.testing.assert_allclose(table["shift"], gains / (shares * (1 - shares)).sum() ** 0.5, 0.01)


def test_rows_outside_every_cluster_get_a_last_row(make):
    fit = pdcluster.hdbscan(make({"x": [0.0, 1, 2, 10, 11, 12, 40, 90]}), 3).relabel(["lo", "hi"])
    table = fit.drift(make({"x": [1.0, 25, 26, 60]}))
    found = columns(table.reset_index() if isinstance(table, pd.DataFrame) else table)
    assert found["cluster"] == ["lo", "hi", None]
    assert found["fitted_share"] == [0.375, 0.375, 0.25]
    assert found["new_share"] == [0.25, 0, 0.75]
    assert found["distance_ratio"] == [0, None, None]
    assert found["column"] == [None, None, None]


@pytest.mark.parametrize("name", ["weighted", "gower", "hdbscan"])
def test_lazy_frames_give_the_eager_table(name):
    model, new = FITS[name](blobs()).model, blobs(1)
    expected = model.drift(new)
    pd.testing.assert_frame_equal(model.drift(dd.from_pandas(new, 3)), expected)
    found = model.drift(pl.from_pandas(new).lazy())
    np.testing.assert_allclose(found["shift"].to_numpy(), expected["shift"])


def test_a_streamed_fit_knows_its_weights():
    frame = blobs(count=3000)
    model = pdcluster.kmeans(dd.from_pandas(frame, 3), 3, weights="w", **NUMBERS)
    table = model.drift(frame)
    np.testing.assert_allclose(table["fitted_share"], table["new_share"])
    np.testing.assert_allclose(table["distance_ratio"], 1)


def test_what_had_no_spread_drifts_infinitely():
    old = pd.DataFrame({"x": [0.1] * 3 + [9.1] * 3, "y": 0.7})
    table = old.cluster.kmeans(2).drift(old.assign(y=[0.7] * 3 + [0.8] * 3))
    assert table["distance_ratio"].tolist() == [1, np.inf]
    assert table["shift"].tolist() == [0, np.inf]


def test_a_move_across_the_date_line_is_short():
    old = pd.DataFrame({"lat": [1.0, 2, 50, 51], "lon": [179.0, 179.5, 0, 1]})
    new = old.assign(lon=[-179.5, -179.0, 0, 1])
    table = old.cluster.kmeans(2, metric="haversine").drift(new)
    assert table["shift"].tolist() == pytest.approx([1.5 / old["lon"].std(), 0], abs=1e-4)


def test_a_file_of_version_1_has_a_drift():
    arrests = pdcluster.datasets.usarrests()
    model = pdcluster.load(Path(__file__).with_name("model_version_1.json"))
    np.testing.assert_allclose(model.drift(arrests)["distance_ratio"], 1)
    table = model.drift(arrests.assign(Rape=arrests["Rape"] + 0.1))
    np.testing.assert_allclose(table["shift"], 0.1 / arrests["Rape"].std(), 0.02)


def test_errors_say_what_to_do():
    frame = blobs()
    weighted = FITS["weighted"](frame)
    with pytest.raises(ValueError, match="weights=False"):
        weighted.drift(frame.drop(columns="w"))
    counted = weighted.drift(frame.drop(columns="w"), weights=False)
    np.testing.assert_allclose(counted["new_share"], weighted.sizes / len(frame))
    with pytest.raises(KeyError, match="'b'"):
        weighted.drift(frame.drop(columns="b"))
    with pytest.raises(ValueError, match="no rows"):
        weighted.drift(frame.head(0))
    with pytest.raises(ValueError, match="None of the new rows counts"):
        weighted.drift(frame.assign(a=np.nan), missing="drop")
    with pytest.raises(TypeError, match="name of one of its columns"):
        weighted.drift(pl.from_pandas(frame).lazy(), weights=frame["w"])
    with pytest.raises(ValueError, match="drift needs the fitted rows"):
        pickle.loads(pickle.dumps(FITS["cut"](frame))).drift(frame)
    with pytest.raises(ValueError, match="ready-made distances"):
        pdcluster.Distances.from_condensed([1, 2, 3]).hclust().cutree(2).model.drift(frame)
