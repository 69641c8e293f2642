"""For each row, the nearest among other rows. Every search gives the answer of the plain scan."""

from pdcluster.core.distances.nearest.choice import nearest_rows

__all__ = ["nearest_rows"]
