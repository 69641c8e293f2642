"""Agglomerative hierarchical clustering."""

from pdcluster.core.linkage.build import from_condensed, from_points
from pdcluster.core.linkage.dendrogram import Dendrogram, cut, leaf_order

__all__ = ["Dendrogram", "cut", "from_condensed", "from_points", "leaf_order"]
