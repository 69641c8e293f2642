"""Minimum spanning trees of rows in linear memory. Sorted, their edges are single linkage.

With `cores`, a distance for each row, no edge is shorter than the core distance of either of its
ends. That length is the mutual reachability, whose tree HDBSCAN reads.
"""
