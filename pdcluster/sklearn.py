"""The methods as scikit-learn estimators. Labels count from 0, and noise is -1.

Every column of ``X`` is a feature. The arguments `scale`, `log`, `missing` and `column_weights`
are those of the verbs, and a fitted estimator has the verb's `Model` as ``model_``.
"""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from pdcluster.arguments import whole_number
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.errors import TooFewRowsError
from pdcluster.frames.libraries import is_frame
from pdcluster.prepare.options import Missing, Names, Scale
from pdcluster.verbs.hdbscan import hdbscan
from pdcluster.verbs.kmeans import kmeans
from pdcluster.verbs.kmedoids import kmedoids
from pdcluster.verbs.trees import cutree

try:
    from sklearn.base import (
        BaseEstimator,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        TransformerMixin,
    )
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ModuleNotFoundError(
        "The estimators need scikit-learn 1.6 or later. Run: python -m pip install -U scikit-learn",
        name="sklearn",
    ) from error

__all__ = ["HDBSCAN", "Agglomerative", "KMeans", "KMedoids"]


class _Clusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    metric: str
    scale: Scale
    log: bool | Names
    missing: Missing | None
    column_weights: Mapping[Any, float] | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allows_gaps
        return tags

    @property
    def _allows_gaps(self) -> bool:
        return self.metric == "gower" if self.missing is None else self.missing != "raise"

    def _table(self, X: Any, *, fitting: bool, least_rows: int = 1) -> pd.DataFrame:
        """A frame keeps its categories and times. Columns go by position, as scikit-learn's do."""
        if is_frame(X):
            validate_data(self, X, reset=fitting, skip_check_array=True)
            table: pd.DataFrame = X if isinstance(X, pd.DataFrame) else X.to_pandas()
        else:
            finite = "allow-nan" if self._allows_gaps else True
            checks = {"ensure_all_finite": finite, "ensure_min_samples": least_rows}
            table = pd.DataFrame(validate_data(self, X, reset=fitting, **checks), copy=False)
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return table.set_axis(names, axis=1).reset_index(drop=True)

    def _new_table(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self._table(X, fitting=False)

    def _fit_with(self, verb: Any, X: Any, least_rows: int = 1, **own: Any) -> Any:
        table = self._table(X, fitting=True, least_rows=least_rows)
        shared = ("metric", "scale", "log", "missing", "column_weights")
        options = {name: getattr(self, name) for name in shared}
        # By their centres, which the order of the rows cannot change; given centres keep theirs.
        numbering = "center" if isinstance(own.get("init", ""), str) else "appearance"
        fit = verb(table, columns=list(table.columns), numbering=numbering, **options, **own)
        self.model_ = fit.model._for_a_pipeline()
        self.labels_ = _from_zero(fit)
        self.n_clusters_ = self.model_.k
        return fit

    def predict(self, X: Any) -> Ints:
        """The cluster of each row, as `Model.predict` finds it."""
        table = self._new_table(X)
        return _from_zero(self.model_.predict(table))


def _from_zero(labels: Any) -> Ints:
    return np.asarray(labels.to_numpy(np.int64, na_value=0) - 1)


def _weights(sample_weight: Any) -> Floats | None:
    if sample_weight is None:
        return None
    weights: Floats = column_or_1d(sample_weight, dtype=np.float64)
    return weights


class _CenterClusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Clusterer):  # type: ignore[misc]
    _POWER: int  # of the distances whose sum the method minimises
    n_clusters: int

    def _fit_centers(self, verb: Any, X: Any, sample_weight: Any, **own: Any) -> Any:
        """Too few distinct rows are only a warning in scikit-learn, so that a search goes on."""
        fit_with = partial(self._fit_with, verb, X, weights=_weights(sample_weight), **own)
        try:
            return fit_with(k=whole_number("n_clusters", self.n_clusters))
        except TooFewRowsError as error:
            found = f"There are only {error.distinct} distinct rows, and so as many clusters."
            warnings.warn(found, ConvergenceWarning, stacklevel=3)
            return fit_with(k=error.distinct)

    @property
    def cluster_centers_(self) -> Any:
        """In the units of ``X``."""
        return self.model_.centers.to_numpy()

    @property
    def _n_features_out(self) -> int:
        return int(self.model_.k)

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre."""
        table = self._new_table(X)
        distances: Floats = self.model_._predictor().distances_to_centers(table)
        return distances

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus what the method minimises, for these rows."""
        table, weights = self._new_table(X), _weights(sample_weight)
        costs = self.model_.predict(table, details=True)["distance"] ** self._POWER
        return -float((costs if weights is None else costs * weights).sum())


class KMeans(_CenterClusterer):
    """`pdcluster.kmeans`, with scikit-learn's names for its arguments.

    Examples
    --------
    >>> KMeans(2).fit_predict([[0.0], [1.0], [9.0]]).tolist()
    [0, 0, 1]
    """

    _POWER = 2

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 10,
        init: Any = "k-means++",
        size: Any = None,
        metric: str = "euclidean",
        algorithm: str = "auto",
        max_iter: int = 300,
        tol: float = 0,
        scale: Scale = False,
        log: bool | Names = False,
        missing: Missing | None = None,
        column_weights: Mapping[Any, float] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.init = init
        self.size = size
        self.metric = metric
        self.algorithm = algorithm
        self.max_iter = max_iter
        self.tol = tol
        self.scale = scale
        self.log = log
        self.missing = missing
        self.column_weights = column_weights
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        fit = self._fit_centers(
            kmeans,
            X,
            sample_weight,
            nstart=whole_number("n_init", self.n_init),
            init=self.init,
            size=self.size,
            algorithm=self.algorithm,
            iter_max=whole_number("max_iter", self.max_iter),
            tol=self.tol,
            seed=self.random_state,
        )
        self.inertia_, self.n_iter_ = fit.tot_withinss, fit.iterations
        return self


class KMedoids(_CenterClusterer):
    """`pdcluster.kmedoids`, with scikit-learn's names for its arguments.

    Examples
    --------
    >>> KMedoids(2).fit([[0.0], [1.0], [2.0], [9.0]]).medoid_indices_.tolist()
    [1, 3]
    """

    _POWER = 1

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "euclidean",
        p: float | None = None,
        n_init: int = 10,
        scale: Scale = False,
        log: bool | Names = False,
        missing: Missing | None = None,
        column_weights: Mapping[Any, float] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.p = p
        self.n_init = n_init
        self.scale = scale
        self.log = log
        self.missing = missing
        self.column_weights = column_weights
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        fit = self._fit_centers(
            kmedoids,
            X,
            sample_weight,
            p=self.p,
            nstart=whole_number("n_init", self.n_init),
            seed=self.random_state,
        )
        self.inertia_, self.medoid_indices_ = fit.total_distance, fit.medoids.index.to_numpy()
        return self


class Agglomerative(_Clusterer):
    """`pdcluster.cutree`. To cut at a height, pass `distance_threshold` and ``n_clusters=None``.

    It predicts by the nearest fitted row, so its pickle holds those rows.

    Examples
    --------
    >>> Agglomerative(2).fit([[0.0], [1.0], [9.0]]).predict([[7.0]]).tolist()
    [1]
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        linkage: str = "ward",
        metric: str = "euclidean",
        p: float | None = None,
        distance_threshold: float | None = None,
        min_cluster_size: int = 1,
        scale: Scale = False,
        log: bool | Names = False,
        missing: Missing | None = None,
        column_weights: Mapping[Any, float] | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.metric = metric
        self.p = p
        self.distance_threshold = distance_threshold
        self.min_cluster_size = min_cluster_size
        self.scale = scale
        self.log = log
        self.missing = missing
        self.column_weights = column_weights

    def fit(self, X: Any, y: Any = None) -> Self:
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError("Exactly one of n_clusters and distance_threshold must be None.")
        self._fit_with(
            cutree,
            X,
            least_rows=2,
            k=None if self.n_clusters is None else whole_number("n_clusters", self.n_clusters),
            h=self.distance_threshold,
            method=self.linkage,
            p=self.p,
            min_size=whole_number("min_cluster_size", self.min_cluster_size),
        )
        return self


class HDBSCAN(_Clusterer):
    """`pdcluster.hdbscan`. It predicts by the nearest fitted row, so its pickle holds those rows.

    Examples
    --------
    >>> HDBSCAN(3).fit_predict([[0], [1], [2], [10], [11], [12], [40]]).tolist()
    [0, 0, 0, 1, 1, 1, -1]
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        *,
        min_samples: int | None = None,
        metric: str = "euclidean",
        p: float | None = None,
        scale: Scale = False,
        log: bool | Names = False,
        missing: Missing | None = None,
        column_weights: Mapping[Any, float] | None = None,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.metric = metric
        self.p = p
        self.scale = scale
        self.log = log
        self.missing = missing
        self.column_weights = column_weights

    def fit(self, X: Any, y: Any = None) -> Self:
        size = whole_number("min_cluster_size", self.min_cluster_size, least=2)
        self._fit_with(hdbscan, X, min_size=size, min_samples=self.min_samples, p=self.p)
        return self
