"""Agglomerative hierarchical clustering.

`build` sends few rows to `matrix`, and many to `large`, which chooses among that, `spanning` for
single linkage, `narrow` where a k-d tree prunes, and `wide` where it does not.
"""

from pdcluster.core.linkage.build import from_condensed, from_points
from pdcluster.core.linkage.dendrogram import Dendrogram, cut, leaf_order

__all__ = ["Dendrogram", "cut", "from_condensed", "from_points", "leaf_order"]
