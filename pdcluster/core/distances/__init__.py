"""Distances between rows: one set of kernels for every metric and every caller."""

from pdcluster.core.distances.matrix import condensed, rectangle, row_origins
from pdcluster.core.distances.space import Metric, Space, prepare

__all__ = [
    "Metric",
    "Space",
    "condensed",
    "prepare",
    "rectangle",
    "row_origins",
]
