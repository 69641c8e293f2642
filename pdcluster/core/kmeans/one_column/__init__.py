"""The exact k-means optimum of a single column."""
