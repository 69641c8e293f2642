"""Cluster analysis as a native part of pandas and polars. Importing it registers `df.cluster`."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from pdcluster import datasets
from pdcluster.accessors import registration as _registration
from pdcluster.compiling import precompile
from pdcluster.core.runtime.settings import config
from pdcluster.results.curves import ElbowTable, GapTable
from pdcluster.results.describing.tables import DescriptionTable
from pdcluster.results.distances import Distances
from pdcluster.results.labels import KMeansResult, KMedoidsResult, Labels
from pdcluster.results.models.kinds import KMeansModel, KMedoidsModel
from pdcluster.results.models.model import Model
from pdcluster.results.reports.report import Report
from pdcluster.results.saving.loading import load
from pdcluster.results.trees.tree import Tree
from pdcluster.verbs.choosing_k import elbow, gap
from pdcluster.verbs.comparing import agreement, match
from pdcluster.verbs.distances import dist
from pdcluster.verbs.exemplars import exemplars
from pdcluster.verbs.explaining import explain
from pdcluster.verbs.hdbscan import hdbscan
from pdcluster.verbs.kmeans import kmeans
from pdcluster.verbs.kmedoids import kmedoids
from pdcluster.verbs.plotting import plot_heatmap, plot_profile, plot_scatter, plot_silhouette
from pdcluster.verbs.profiling import profile
from pdcluster.verbs.report import report
from pdcluster.verbs.rules import rules
from pdcluster.verbs.scaling import scale
from pdcluster.verbs.stability import stability
from pdcluster.verbs.transitions import transitions
from pdcluster.verbs.trees import cutree, hclust
from pdcluster.verbs.validating import silhouette

__version__ = "0.1.0"

__all__ = [
    "DescriptionTable",
    "Distances",
    "ElbowTable",
    "GapTable",
    "KMeansModel",
    "KMeansResult",
    "KMedoidsModel",
    "KMedoidsResult",
    "Labels",
    "Model",
    "Report",
    "Tree",
    "agreement",
    "config",
    "cutree",
    "datasets",
    "dist",
    "elbow",
    "exemplars",
    "explain",
    "gap",
    "hclust",
    "hdbscan",
    "kmeans",
    "kmedoids",
    "load",
    "match",
    "plot_heatmap",
    "plot_profile",
    "plot_scatter",
    "plot_silhouette",
    "precompile",
    "profile",
    "report",
    "rules",
    "scale",
    "silhouette",
    "stability",
    "transitions",
]

_registration.register()

if _TYPE_CHECKING:
    from pdcluster import sklearn as sklearn
else:

    def __getattr__(name: str) -> object:
        """scikit-learn is an extra, and slow to import, so its estimators wait to be asked for."""
        if name == "sklearn":
            import pdcluster.sklearn as estimators

            return estimators
        raise AttributeError(f"module 'pdcluster' has no attribute {name!r}")
