"""Distances between rows: one set of kernels for every metric and every caller."""
