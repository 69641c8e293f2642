"""Distances between rows: one set of kernels for every metric and every caller."""

from pdcluster.core.distances.matrix import condensed, rectangle, row_origins
from pdcluster.core.distances.space import ROWS_WITH_R_TIES, Metric, Space, prepare

__all__ = [
    "ROWS_WITH_R_TIES",
    "Metric",
    "Space",
    "condensed",
    "prepare",
    "rectangle",
    "row_origins",
]
