"""k-means on arrays."""

from pdcluster.core.kmeans.fitting import Clustering, count_distinct, fit, nearest, sweep

__all__ = ["Clustering", "count_distinct", "fit", "nearest", "sweep"]
