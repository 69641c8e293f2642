"""Clusters of rows in Euclidean space, as `narrow` and `wide` keep them in place of a matrix."""
