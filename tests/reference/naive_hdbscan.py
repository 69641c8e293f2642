"""HDBSCAN from Campello, Moulavi and Sander (2013), on a full matrix and without a spanning tree.

It adds the documented rule for one tie: a row stays with its anchor when their level is cut.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

MOST_LISTED = 16


def anchor_of(distances, cores, row, min_samples):
    horizon = np.sort(distances[row])[min(min_samples, MOST_LISTED) - 1]
    denser = np.flatnonzero((distances[row] < horizon) & (cores < cores[row]))
    ranked = sorted((distances[row, other], cores[other], other) for other in denser)
    is_unique = len(ranked) == 1 or (len(ranked) > 1 and ranked[0][:2] != ranked[1][:2])
    return ranked[0][2] if is_unique else -1


def naive_hdbscan(distances, min_size, min_samples=None):
    """Codes by first appearance with -1 for noise, and the level at which each cluster is born."""
    min_samples = min_samples or min_size
    cores = np.sort(distances, axis=1)[:, min_samples - 1]
    reach = np.maximum(distances, np.maximum.outer(cores, cores))
    anchors = np.array([anchor_of(distances, cores, row, min_samples) for row in range(len(cores))])
    # The lowest level at which two rows are connected, by Floyd and Warshall's recurrence.
    for middle in range(len(reach)):
        np.minimum(reach, np.maximum.outer(reach[middle], reach[middle]), out=reach)

    def large_parts(rows):
        """The level at which the rows fall apart, and the parts that are large enough."""
        level = reach[rows[0], rows].max()
        links = reach[np.ix_(rows, rows)] < level
        parts = connected_components(
            links | (anchors[rows, None] == rows) & (cores[rows, None] == level), directed=False
        )[1]
        if parts.max() == 0:  # only the anchors hold them together
            parts = connected_components(links, directed=False)[1]
        groups = [rows[parts == part] for part in np.flatnonzero(np.bincount(parts) >= min_size)]
        return level, groups

    def best(rows, birth, is_root=False):
        """The greatest stability within a cluster, and the clusters that have it."""
        stability, parts, above = 0.0, [rows], birth
        while len(parts) == 1:
            size = len(parts[0])
            level, parts = large_parts(parts[0])
            stability += size * (1 / level - 1 / above) if level else np.inf
            above = level
        below = [best(part, level) for part in parts]
        total = sum(value for value, _ in below)
        if is_root or total > stability * (1 + 1e-12):
            return total, [cluster for _, clusters in below for cluster in clusters]
        return stability, [(rows, birth)]

    clusters = sorted(best(np.arange(len(cores)), np.inf, True)[1], key=lambda pair: pair[0][0])
    codes = np.full(len(cores), -1)
    for code, (rows, _) in enumerate(clusters):
        codes[rows] = code
    return codes, np.array([birth for _, birth in clusters])
