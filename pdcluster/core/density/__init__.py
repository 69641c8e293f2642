"""HDBSCAN (Campello, Moulavi and Sander, 2013): clusters as the lasting peaks of a density.

A row's *core distance* is that to its `min_samples`-th nearest row, itself included. The *mutual
reachability* of two rows is the largest of their distance and their two core distances. Single
linkage on that gives a hierarchy, of which the most stable clusters are kept.
"""
