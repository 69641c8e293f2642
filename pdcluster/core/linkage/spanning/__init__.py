"""Minimum spanning trees of rows in linear memory. Sorted, their edges are single linkage."""
