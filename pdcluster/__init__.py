"""Cluster analysis as a native part of pandas and polars."""

from pdcluster import datasets
from pdcluster.core.settings import config

__all__ = ["config", "datasets"]
