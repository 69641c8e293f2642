"""`kmedoids`: R's totals, its medoids, its model, and the verbs that take it as a method."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster
from tests.frame_kinds import columns, values
from tests.reference import DATASETS, dataset, r_answers

PEOPLE = {
    "name": ["Ann", "Bob", "Cyd", "Dee", "Eve", "Flo", "Gus", "Hal"],
    "x": [20.0, 21.0, 23.0, 0.0, 1.0, 2.0, 3.0, 7.0],
}
LABELS = [1, 1, 1, 2, 2, 2, 2, 2]
OPTIONS = {
    "euclidean": {"scale": False},
    "scaled": {"scale": True},
    "manhattan": {"metric": "manhattan", "scale": False},
}


@pytest.fixture(scope="module")
def patients():
    return pdcluster.datasets.pbc()


def assert_never_above(frame, totals, **options):
    ours = [pdcluster.kmedoids(frame, k, nstart=1, **options).total_distance for k in range(1, 13)]
    assert ours[0] == pytest.approx(totals[0], rel=1e-12)  # so both measure the same distances
    assert (np.array(ours) <= np.array(totals) * (1 + 1e-12)).all()


@pytest.mark.parametrize("name", DATASETS)
@pytest.mark.parametrize("setup", OPTIONS)
def test_the_total_is_never_above_that_of_pam(name, setup):
    frame = dataset(name)
    totals = r_answers("kmedoids")["numeric"][name][setup]
    assert_never_above(frame, totals, columns=list(frame), **OPTIONS[setup])


def test_nor_on_mixed_data_and_gaps(patients):
    answers, weights = r_answers("kmedoids"), {name: at for at, name in enumerate(patients, 1)}
    assert_never_above(patients, answers["gower"]["pbc"], metric="gower")
    assert_never_above(patients.cluster.dist("gower"), answers["gower"]["pbc"])
    assert_never_above(pdcluster.datasets.college(), answers["gower"]["college"], metric="gower")
    assert_never_above(patients, answers["weighted_gower"], metric="gower", column_weights=weights)
    assert_never_above(patients, answers["pairwise"], scale=True, missing="pairwise")


def test_medoids_are_whole_rows_in_the_order_of_the_clusters(make):
    fit = pdcluster.kmedoids(make(PEOPLE), 2)
    assert isinstance(fit, make.series_type)
    assert isinstance(fit.medoids, make.frame_type)
    assert (values(fit), fit.total_distance, values(fit.sizes)) == (LABELS, 12, [3, 5])
    assert columns(fit.medoids) == {"name": ["Bob", "Flo"], "x": [21, 2]}
    assert columns(fit.centers) == columns(fit.model.medoids) == {"cluster": [1, 2], "x": [21, 2]}
    for turned in (
        pdcluster.kmedoids(make(PEOPLE), 2, numbering="size"),
        pdcluster.kmedoids(make(PEOPLE), 2, numbering="center"),
        fit.relabel(["low", "high"], by="x"),
        pdcluster.match(fit, [3 - label for label in LABELS]),
    ):
        assert columns(turned.medoids)["name"] == ["Flo", "Bob"]
        assert turned.total_distance == 12
    assert "Medoids:" in fit.summary()


def test_dropped_rows_do_not_shift_the_medoids(make):
    frame = make({"name": ["Gap", *PEOPLE["name"]], "x": [None, *PEOPLE["x"]]})
    fit = pdcluster.kmedoids(frame, 2, missing="drop")
    assert values(fit) == [None, *LABELS]
    assert columns(fit.medoids)["name"] == ["Bob", "Flo"]
    assert columns(pdcluster.exemplars(frame, fit, 1))["name"] == ["Bob", "Flo"]
    distances = pdcluster.dist(frame, missing="drop", row_names="name")
    assert values(distances.kmedoids(2).medoids) == ["Bob", "Flo"]


def test_files_and_pickles_hold_only_the_features_of_the_medoids(make, tmp_path):
    fit = pdcluster.kmedoids(make(PEOPLE), 2, scale=True, row_names="name")
    fit.save(tmp_path / "model.json")
    for stored in ((tmp_path / "model.json").read_bytes(), pickle.dumps(fit)):
        assert b"Bob" not in stored
    for restored in (pdcluster.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        assert columns(restored.medoids) == {"cluster": [1, 2], "x": pytest.approx([21, 2])}
        assert restored.total_distance == fit.total_distance
        assert values(restored.predict(make(PEOPLE))) == LABELS


def test_on_distances_the_medoids_are_labels(make):
    distances = pdcluster.dist(make(PEOPLE), row_names="name")
    fit = distances.kmedoids(2, numbering="size")
    assert (values(fit.medoids), fit.total_distance) == (["Flo", "Bob"], 12)
    assert b"Bob" not in pickle.dumps(fit)
    assert values(fit.predict(make(PEOPLE))) == values(fit)
    assert columns(pickle.loads(pickle.dumps(fit)).medoids)["x"] == [2, 21]
    ready_made = pdcluster.Distances.from_square(distances.to_frame()).kmedoids(2)
    assert values(ready_made.medoids) == ["Bob", "Flo"]
    restored = pickle.loads(pickle.dumps(ready_made))  # a pandas Series has its index in any case
    assert values(restored.medoids) == (["Bob", "Flo"] if make.is_pandas else [1, 5])
    assert values(distances.exemplars(fit, 2)["distance"]) == [0, 1, 0, 1]
    assert values(distances.kmedoids(2, weights=[1] * 7 + [9]).medoids) == ["Bob", "Hal"]
    with pytest.raises(TypeError, match="metric= does not apply to distances"):
        distances.kmedoids(2, "manhattan")
    with pytest.raises(TypeError, match="must be a Series or an array; got 'x'"):
        distances.kmedoids(2, weights="x")


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "gower", "log": ["bili"]},
        {"metric": "correlation", "missing": "pairwise", "scale": True},
        {"metric": "haversine", "columns": ["albumin", "age"]},
        {"metric": "manhattan", "columns": ["stage", "edema", "status"], "missing": "drop"},
    ],
    ids=lambda options: options["metric"],
)
def test_a_saved_model_gives_the_fitted_rows_their_own_labels(patients, options, tmp_path):
    fit = patients.cluster.kmedoids(5, numbering="size", **options)
    fit.save(tmp_path / "model.json")
    scored = pdcluster.load(tmp_path / "model.json").predict(patients, details=True)
    assert values(scored["cluster"]) == values(fit)
    assert scored["distance"].sum() == pytest.approx(fit.total_distance)
    assert (scored.loc[fit.medoids.index, "distance"] == 0).all()
    assert not scored["unusual"].any()


def test_medoids_at_no_distance_from_each_other_keep_their_own_clusters():
    frame = pd.DataFrame({"a": [1, 1, 1, 5], "b": [np.nan, 2, 7, 7]})
    fit = frame.cluster.kmedoids(4, "gower")
    assert fit.tolist() == fit.predict(frame).tolist() == [1, 2, 3, 4]
    assert frame.cluster.dist("gower").kmedoids(4).tolist() == [1, 2, 3, 4]


def test_exemplars_start_with_the_medoid_in_any_order_of_the_rows(patients):
    fit = patients.cluster.kmedoids(3, "gower")
    found = patients.iloc[::-1].cluster.exemplars(fit, 4)
    assert found.index[::4].tolist() == fit.medoids.index.tolist()
    expected = fit.predict(patients, details=True)["distance"][found.index]
    assert found["distance"].tolist() == pytest.approx(expected.tolist())


def test_weights_count_as_copies(arrests):
    weights = np.random.default_rng(0).integers(4, size=len(arrests))
    fit = arrests.cluster.kmedoids(5, weights=weights)
    copied = arrests.loc[arrests.index.repeat(weights)].cluster.kmedoids(5)
    assert sorted(fit.medoids.index) == sorted(copied.medoids.index)
    assert fit.total_distance == pytest.approx(copied.total_distance)
    assert fit.tolist() == fit.predict(arrests).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_the_rows_changes_nothing_even_among_ties(seed):
    answers = pd.DataFrame(np.random.default_rng(seed).integers(1, 6, (300, 4))) / 10
    shuffled = answers.sample(frac=1, random_state=seed)
    fit, other = (frame.cluster.kmedoids(6, scale=True) for frame in (answers, shuffled))
    assert pdcluster.agreement(fit, other) == 1
    fit, other = (frame.cluster.dist(scale=True).kmedoids(6) for frame in (answers, shuffled))
    assert pdcluster.agreement(fit, other) == 1


def test_expressions_and_lazy_frames():
    frame = pl.DataFrame(PEOPLE).with_columns(w=pl.Series([1] * 7 + [9]))
    both = pl.concat([frame.with_columns(group=0), frame.reverse().with_columns(group=1)])
    labels = both.select(pl.struct("x").cluster.kmedoids(2).over("group"))["cluster"].to_list()
    assert labels[:8] == labels[:7:-1] == [3 - label for label in LABELS]
    with pytest.raises(TypeError, match="Put weights in the struct"):
        pl.struct("x").cluster.kmedoids(2, weights=[1] * 8)
    model = frame.lazy().cluster.kmedoids(2, weights="w")
    assert isinstance(model, pdcluster.KMedoidsModel)
    assert model.medoids["x"].to_list() == [21, 7]
    assert model.predict(frame.lazy()).collect()["cluster"].to_list() == LABELS


@pytest.mark.parametrize("top_weight", [1, 3])
def test_the_elbow_has_the_sum_of_squares_of_each_fit(top_weight):
    frame = dataset("ruspini")
    weights = np.random.default_rng(0).integers(1, top_weight + 1, len(frame))
    expected = []
    for k in range(1, 6):
        fit = frame.cluster.kmedoids(k, weights=weights)
        copies, labels = (each.loc[frame.index.repeat(weights)] for each in (frame, fit))
        expected.append(((copies - copies.groupby(labels).transform("mean")) ** 2).sum().sum())
    curve = frame.cluster.elbow(5, method="kmedoids", weights=weights)
    assert curve["tot_withinss"].tolist() == pytest.approx(expected)
    assert curve.centers(5).to_numpy().tolist() == fit.medoids.to_numpy().tolist()
    on_distances = frame.cluster.dist().elbow(5, weights=weights)
    assert on_distances["tot_withinss"].tolist() == pytest.approx(expected)


def test_gap_and_stability_take_it():
    frame = dataset("ruspini")
    assert frame.cluster.gap(6, 20, method="kmedoids").best_k == 4
    stable = frame.cluster.stability(4, method="kmedoids", b=10)["jaccard"]
    assert (stable > 0.9).all()
    distances = frame.cluster.dist()
    assert distances.stability(7, b=5).equals(distances.stability(7, method="kmedoids", b=5))


def test_bad_input_is_explained():
    frame = pd.DataFrame({"a": [1, None, 3, 3], "b": [None, 2, 3, 3]}, index=list("wxyz"))
    with pytest.raises(ValueError, match="between rows 'w' and 'x' is undefined"):
        frame.cluster.kmedoids(2, "gower")
    with pytest.raises(ValueError, match="k=4 is too large: there are only 3 distinct rows"):
        frame.fillna(0).cluster.kmedoids(4)
    with pytest.raises(ValueError, match=r"k=2 is too large: .* weight 0 .* only 1 distinct row"):
        frame.fillna(0).cluster.kmedoids(2, weights=[0, 0, 1, 1])
    with pytest.raises(ValueError, match="Row 'x' has no distance to any medoid"):
        frame.cluster.kmedoids(1, "gower", weights=[1, 0, 0, 0])
    with pytest.raises(ValueError, match="nstart"):
        frame.cluster.kmedoids(2, nstart=0)
    with pdcluster.config(max_memory="2 MB"), pytest.raises(MemoryError, match="k-medoids on 777"):
        pdcluster.datasets.college().cluster.kmedoids(2, scale=True)
