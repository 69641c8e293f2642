"""k-means on arrays."""

from pdcluster.core.kmeans.distinct import count_distinct
from pdcluster.core.kmeans.fitting import fit, sweep
from pdcluster.core.kmeans.summary import Clustering
from pdcluster.core.kmeans.tally import nearest

__all__ = ["Clustering", "count_distinct", "fit", "nearest", "sweep"]
