"""`hdbscan`: its labels, its model, and the other verbs on labels with noise."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist, squareform

import pdcluster
from pdcluster.core.rowsets import DistanceSet
from pdcluster.methods.choosing import method_behind
from tests.frame_kinds import columns, values
from tests.reference.naive_hdbscan import naive_hdbscan

X = [20.0, 21, 22, 90, 0, 1, 2, 3]
LABELS = [1, 1, 1, None, 2, 2, 2, 2]


def as_labels(codes):
    return [None if code < 0 else code + 1 for code in codes.tolist()]


@pytest.fixture
def noisy():
    rng = np.random.default_rng(0)
    groups = [
        rng.normal(center, spread, (30, 2)) for center, spread in ((0, 1), (6, 0.4), (9, 0.5))
    ]
    points = rng.permutation(np.vstack([*groups, rng.uniform(-8, 16, (25, 2))]))
    return pd.DataFrame(points, columns=["x", "y"])


def test_noise_is_null(make):
    fit = pdcluster.hdbscan(make(X), 3)
    assert isinstance(fit, make.series_type)
    assert values(fit) == LABELS
    assert values(fit.sizes) == [3, 4]
    assert columns(fit.centers)["x"] == [21, 1.5]
    assert values(fit.predict(make(X))) == LABELS


@pytest.mark.parametrize("numbering", ["size", "center"])
def test_numbering(numbering):
    frame = pd.DataFrame({"x": X})
    for data in (frame.cluster, frame.cluster.dist()):
        fit = data.hdbscan(3, numbering=numbering)
        assert values(fit) == values(fit.predict(frame)) == [2, 2, 2, None, 1, 1, 1, 1]


def test_the_summary_counts_the_noise():
    summary = pd.DataFrame({"x": X}).cluster.hdbscan(3).summary()
    assert summary.startswith("HDBSCAN with 2 clusters of sizes 3, 4")
    assert "1 row (12.5%) without a label" in summary
    assert "separation" in summary


def test_ready_made_distances_give_labels_but_no_prediction():
    fit = pdcluster.Distances.from_square(np.abs(np.subtract.outer(X, X))).hdbscan(3)
    assert values(fit) == LABELS
    with pytest.raises(ValueError, match="ready-made distances"):
        fit.predict(pd.DataFrame({"x": X}))


def test_mixed_rows_with_gaps(noisy):
    frame = noisy.assign(side=np.where(noisy["x"] > 3, "east", "west"))
    frame.loc[::7, "y"] = np.nan
    fit = frame.cluster.hdbscan(8, metric="gower")
    codes, _ = naive_hdbscan(squareform(frame.cluster.dist("gower").condensed), 8)
    assert codes.max() > 0
    assert values(fit) == values(fit.predict(frame)) == as_labels(codes)


def test_places_are_grouped_across_the_date_line():
    frame = pd.DataFrame({"lat": 0.0, "lon": [179.9, -179.9, 180, 170, 170.1, 170.2, 20]})
    fit = frame.cluster.hdbscan(3, metric="haversine")
    assert values(fit) == [1, 1, 1, 2, 2, 2, None]
    assert "1078.59" in fit.summary()  # 9.7 degrees of the equator, in kilometres


def test_dropped_rows_are_null_but_not_noise():
    fit = pd.DataFrame({"x": [None, *X]}).cluster.hdbscan(3, missing="drop")
    assert values(fit) == [None, *LABELS]
    assert "1 row (12.5%)" in fit.summary()


def test_rows_with_nothing_in_common_are_named():
    frame = pd.DataFrame({"x": [1, None, 2, 3], "y": [None, 1, 2, 3]}, index=list("abcd"))
    with pytest.raises(ValueError, match="between rows 'a' and 'b' is undefined"):
        frame.cluster.hdbscan(2, missing="pairwise")


@pytest.mark.parametrize("min_samples", [1, 2, 3, 8])
def test_a_new_row_needs_to_be_within_reach(noisy, min_samples):
    fit = noisy.cluster.hdbscan(8, min_samples=min_samples)
    codes, births = naive_hdbscan(cdist(noisy, noisy), 8, min_samples)
    new = pd.DataFrame(np.random.default_rng(1).uniform(-5, 13, (1500, 2)), columns=["x", "y"])
    distances = cdist(new, noisy)
    nearest = codes[distances.argmin(axis=1)]
    cores = np.sort(np.column_stack([np.zeros(len(new)), distances]))[:, min_samples - 1]
    is_reached = np.maximum(distances.min(axis=1), cores) <= births[nearest]
    assert (~is_reached & (nearest >= 0)).any()
    assert values(fit.predict(new)) == as_labels(np.where(is_reached, nearest, -1))
    assert values(fit.predict(noisy)) == values(fit) == as_labels(codes)


def test_distances_that_overflow_are_refused():
    frame = pd.DataFrame({"x": 1e10 * np.arange(12.0), "y": np.arange(12.0) % 2})
    with pytest.raises(ValueError, match="column 'x' overflow"):
        frame.cluster.hdbscan(column_weights={"x": 1e300}, scale=False)


def test_lazy_frames_are_collected_and_predicted_lazily():
    fitted, new = pd.DataFrame({"x": [0.0, 1, 2, 10, 11, 12]}), pd.DataFrame({"x": [11.5, 25, 1]})
    fit = pl.from_pandas(fitted).lazy().cluster.hdbscan(3)
    for model in (fit, pdcluster.hdbscan(dd.from_pandas(fitted, 2), 3)):
        assert isinstance(model, pdcluster.Model)
        assert values(model.predict(fitted)) == [1, 1, 1, 2, 2, 2]
    assert fit.predict(pl.from_pandas(new).lazy()).collect()["cluster"].to_list() == [2, None, 1]
    # No fitted row is noise, and the column's type must allow for it all the same.
    labels = fit.predict(dd.from_pandas(new, 2))
    assert labels.dtype == "Int64"
    assert values(labels.compute()) == [2, None, 1]


def test_the_expression_takes_groups_of_any_size():
    frame = pl.DataFrame({"group": [1] * 8 + [2] * 2, "x": [*X, 5, 6]})
    labels = frame.select(pl.struct("x").cluster.hdbscan(3).over("group"))["cluster"]
    assert labels.to_list() == [2, 2, 2, None, 1, 1, 1, 1, None, None]


def test_the_rows_are_saved_only_on_request(noisy, tmp_path):
    fit, path = noisy.cluster.hdbscan(8, scale=True).relabel(list("abc"), by="y"), tmp_path / "m"
    with pytest.raises(ValueError, match="with_rows=True"):
        fit.save(path)
    with pytest.raises(ValueError, match="pickle holds none"):
        pickle.loads(pickle.dumps(fit)).predict(noisy)
    fit.save(path, with_rows=True)
    loaded = pdcluster.load(path)
    assert loaded.summary() == fit.summary()
    assert values(loaded.predict(noisy)) == values(fit)
    assert values(loaded.predict(noisy + 0.5)) == values(fit.predict(noisy + 0.5))


def test_other_verbs_leave_the_noise_out(noisy):
    fit = noisy.cluster.hdbscan(8)
    members, labels = noisy[fit.notna()], fit.dropna().to_numpy(int)
    assert 0 < len(members) < len(noisy)
    widths = noisy.cluster.silhouette(fit)["width"]
    assert widths.isna().equals(fit.isna())
    assert widths.dropna().equals(members.cluster.silhouette(labels, scale=False)["width"])
    assert np.allclose(noisy.cluster.profile(fit)[["x", "y"]], members.groupby(labels).mean())
    expected = members.cluster.exemplars(labels, scale=False)
    assert noisy.cluster.exemplars(fit).index.equals(expected.index)
    by_size = noisy.cluster.hdbscan(8, numbering="size")
    assert values(pdcluster.match(by_size, fit).predict(noisy)) == values(fit)


def test_pictures_take_noise(noisy):
    from matplotlib.figure import Figure

    fit = noisy.cluster.hdbscan(8)
    scatter, profile, silhouette = Figure().subplots(3)
    noisy.cluster.plot_scatter(fit, ax=scatter)
    assert scatter.get_legend().get_texts()[-1].get_text().startswith("no label")
    assert noisy.cluster.plot_profile(fit, ax=profile).has_data()
    assert noisy.cluster.plot_silhouette(fit, ax=silhouette).has_data()


@pytest.mark.parametrize("rows", [[0.0, 1, 2, 3, 4, 5, 6], [4.0] * 7, [1.0, 2]])
def test_all_rows_may_be_noise(make, rows, tmp_path):
    frame, nothing = make(rows), [None] * len(rows)
    fit = pdcluster.hdbscan(frame, 3, numbering="center")
    assert values(fit) == nothing
    assert "int64" in str(fit.type if make.name == "pyarrow" else fit.dtype).lower()
    assert fit.model.k == len(fit.sizes) == len(fit.centers) == 0
    assert "lower min_size" in fit.summary()
    fit.save(tmp_path / "model", with_rows=True)
    for model in (fit.model, pdcluster.load(tmp_path / "model")):
        assert columns(model.predict(frame, details=True))["cluster"] == nothing


def test_verbs_that_need_a_cluster_say_so():
    frame = pd.DataFrame({"x": X})
    fit = frame.cluster.hdbscan(5)
    for verb in ("silhouette", "profile", "exemplars", "plot_scatter", "plot_profile"):
        with pytest.raises(ValueError, match="Every row is noise"):
            getattr(frame.cluster, verb)(fit)
    with pytest.raises(ValueError, match="Every row is noise"):
        fit.relabel(by="x")
    with pytest.raises(ValueError, match="Every row is noise"):
        pdcluster.match(fit, LABELS)


def test_the_method_behind_a_fit_repeats_it(noisy):
    fit = noisy.cluster.hdbscan(8, min_samples=3)
    method = method_behind(fit.model._parts.groups.facts)
    rows = DistanceSet(noisy.cluster.dist().condensed.copy(), len(noisy))
    assert as_labels(method.fit(rows, 99, 0).codes) == values(fit)


@pytest.mark.parametrize("verb", [pdcluster.elbow, pdcluster.gap])
def test_there_is_no_k_to_choose(noisy, verb):
    with pytest.raises(ValueError, match="finds the number of clusters itself"):
        verb(noisy, method="hdbscan")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"min_size": 1}, ValueError, "min_size must be at least 2; got 1"),
        ({"min_size": 0.1}, TypeError, "min_size must be a whole number"),
        ({"min_samples": 0}, ValueError, "min_samples must be at least 1; got 0"),
        ({"min_samples": 9}, ValueError, "at most the number of rows, 8; got 9"),
        ({"min_cluster_size": 3}, TypeError, "min_size"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        pd.DataFrame({"x": X}).cluster.hdbscan(**options)


def test_work_past_max_memory_is_refused():
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=50_000)})
    with pdcluster.config(max_memory="5 MB"), pytest.raises(MemoryError, match="HDBSCAN on 50,000"):
        frame.cluster.hdbscan()


def test_stability_repeats_the_fit(noisy):
    fit = noisy.cluster.hdbscan(8, min_samples=4)
    jaccard = noisy.cluster.stability(fit, b=10)["jaccard"]
    assert jaccard.index.tolist() == fit.sizes.index.tolist()
    assert jaccard.between(0.5, 1).all()
    # Most samples of so few rows have no cluster at all.
    frame = pd.DataFrame({"x": X})
    assert (frame.cluster.stability(frame.cluster.hdbscan(3), b=10)["jaccard"] < 0.5).all()
    with pytest.raises(ValueError, match="Every row is noise"):
        frame.cluster.stability(frame.cluster.hdbscan(5))
