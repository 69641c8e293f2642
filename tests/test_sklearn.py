"""The estimators, by scikit-learn's own checks and beside its own classes."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import pdcluster
from pdcluster.sklearn import HDBSCAN, Agglomerative, KMeans, KMedoids

every_estimator = pytest.mark.parametrize("kind", [KMeans, KMedoids, Agglomerative, HDBSCAN])


@pytest.fixture
def points():
    return np.random.default_rng(0).normal(size=(120, 3)) + 8 * np.tile(np.eye(3), (40, 1))


# Its checks use odd rows on purpose, and skip those that need other packages.
@pytest.mark.filterwarnings("ignore:Most new rows", "ignore:There are only")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@every_estimator
def test_scikit_learns_checks_pass(kind):
    results = check_estimator(kind())
    assert sum(result["status"] == "passed" for result in results) > 40


def test_kmeans_from_given_centres_is_scikit_learns(points):
    options = {"init": points[[5, 0, 1]], "n_init": 1, "algorithm": "lloyd", "tol": 0}
    weights = np.arange(120) % 4 + 1.0
    ours = KMeans(3, **options).fit(points, sample_weight=weights)
    theirs = cluster.KMeans(3, **options).fit(points, sample_weight=weights)
    assert ours.labels_.tolist() == theirs.labels_.tolist()
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    np.testing.assert_allclose(ours.transform(points), theirs.transform(points))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(points) == pytest.approx(theirs.score(points))


@pytest.mark.parametrize("cut", [{"n_clusters": 5}, {"n_clusters": None, "distance_threshold": 4}])
def test_agglomerative_is_scikit_learns(points, cut):
    theirs = cluster.AgglomerativeClustering(**cut).fit(points)
    ours = Agglomerative(**cut).fit(points)
    assert pdcluster.agreement(ours.labels_, theirs.labels_) == 1
    assert ours.n_clusters_ == theirs.n_clusters_


def test_noise_is_minus_one(points):
    with_outlier = np.vstack([points, [90, 90, 90]])
    labels = HDBSCAN(10).fit_predict(with_outlier)
    assert labels[-1] == -1
    assert set(labels[:-1]) == {0, 1, 2}


@pytest.mark.parametrize("kind", [KMeans, KMedoids, Agglomerative])
def test_a_grid_search_over_a_pipeline_finds_the_clusters(kind, points):
    pipeline = make_pipeline(StandardScaler(), kind())
    name = f"{kind.__name__.lower()}__n_clusters"
    search = GridSearchCV(
        pipeline,
        {name: [2, 3, 4]},
        scoring=lambda model, rows: silhouette_score(rows, model.predict(rows)),
        cv=KFold(2),
    )
    assert search.fit(points).best_params_ == {name: 3}


def test_a_scaler_before_it_does_not_make_far_rows_an_error(points):
    pipeline = make_pipeline(StandardScaler(), KMeans(3)).fit(points)
    with pytest.warns(UserWarning, match="far outside"):
        assert len(pipeline.predict(points + 100)) == len(points)


@every_estimator
def test_a_pickle_predicts_on_any_frame(kind, points):
    frame = pd.DataFrame(points, np.arange(120)[::-1], ["a", "b", "c"])
    fitted = kind(3).fit(frame)
    copy = pickle.loads(pickle.dumps(fitted))
    assert copy.predict(pl.from_pandas(frame)).tolist() == fitted.labels_.tolist()


def test_mixed_columns_and_gaps_reach_the_verb():
    patients = pdcluster.datasets.pbc()[["age", "sex", "chol", "stage"]]
    ours = KMedoids(3, metric="gower").fit(patients)
    fit = patients.cluster.kmedoids(3, "gower", numbering="center")
    assert (ours.labels_ + 1).tolist() == fit.tolist()
    assert patients.index[ours.medoid_indices_].tolist() == fit.medoids.index.tolist()
    assert ours.transform(patients).argmin(axis=1).tolist() == ours.labels_.tolist()


@pytest.mark.parametrize("kind", [KMeans, KMedoids])
def test_too_few_distinct_rows_give_fewer_clusters(kind):
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        assert kind(3).fit_predict([[1.0], [5.0], [1.0]]).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("kind", "argument"),
    [
        *((KMeans, argument) for argument in ("n_clusters", "n_init", "max_iter")),
        *((KMedoids, argument) for argument in ("n_clusters", "n_init")),
        *((Agglomerative, argument) for argument in ("n_clusters", "min_cluster_size")),
        (HDBSCAN, "min_cluster_size"),
    ],
)
def test_errors_name_the_estimators_own_argument(points, kind, argument):
    with pytest.raises(ValueError, match=f"^{argument} must be at least"):
        kind(**{argument: 0}).fit(points)
