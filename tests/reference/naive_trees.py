"""Hierarchical clustering by the book, on a square matrix, in cubic time."""

import numpy as np
from scipy.spatial.distance import squareform

R_METHODS = ("single", "complete", "average", "mcquitty", "ward.D", "ward.D2", "centroid", "median")
METHODS = (*R_METHODS, "centroid.D2", "median.D2")

# a, b: from the two merging clusters, of sizes p and q, to the others, of sizes r; h: the height.
UPDATES = {
    "single": lambda a, b, h, p, q, r: np.minimum(a, b),
    "complete": lambda a, b, h, p, q, r: np.maximum(a, b),
    "average": lambda a, b, h, p, q, r: (p * a + q * b) / (p + q),
    "mcquitty": lambda a, b, h, p, q, r: (a + b) / 2,
    "ward": lambda a, b, h, p, q, r: ((p + r) * a + (q + r) * b - r * h) / (p + q + r),
    "centroid": lambda a, b, h, p, q, r: (p * a + q * b - p * q * h / (p + q)) / (p + q),
    "median": lambda a, b, h, p, q, r: ((a + b) - h / 2) / 2,
}


class Clusters:
    """The dissimilarities of the clusters so far, each in the slot of its first leaf."""

    def __init__(self, distances, method, weights=None):
        self.update = UPDATES[method.split(".")[0]]
        self.power = 2 if method.endswith(".D2") else 1
        self.matrix = squareform(np.asarray(distances, float)) ** self.power
        self.count = len(self.matrix)
        self.weights = np.ones(self.count) if weights is None else np.array(weights, float)
        if method.startswith("ward"):
            self.matrix *= 2 / np.add.outer(1 / self.weights, 1 / self.weights)
        np.fill_diagonal(self.matrix, np.inf)
        self.nodes, self.sizes = list(range(self.count)), [1] * self.count

    def merge(self, low, high):
        matrix, weights = self.matrix, self.weights
        row = self.update(
            matrix[low], matrix[high], matrix[low, high], weights[low], weights[high], weights
        )
        matrix[low] = matrix[:, low] = row
        matrix[high] = matrix[:, high] = matrix[low, low] = np.inf
        weights[low] += weights[high]
        self.sizes.append(self.sizes[self.nodes[low]] + self.sizes[self.nodes[high]])
        self.nodes[low], self.nodes[high] = len(self.sizes) - 1, None


def naive_tree(distances, method, weights=None):
    """`(merges, heights, sizes)` from condensed distances; of tied pairs, the first merges."""
    clusters, merges, heights = Clusters(distances, method, weights), [], []
    for _ in range(clusters.count - 1):
        low, high = divmod(clusters.matrix.argmin(), clusters.count)
        merges.append(sorted((clusters.nodes[low], clusters.nodes[high])))
        heights.append(clusters.matrix[low, high] ** (1 / clusters.power))
        clusters.merge(low, high)
    return np.array(merges), np.array(heights), np.array(clusters.sizes[clusters.count :])


def replay(dendrogram, distances, method, weights=None, tolerance=1e-9, resolution=1e-14):
    """Assert that each merge joined a closest pair, at their height, however ties were broken."""
    clusters = Clusters(distances, method, weights)
    merges, heights, sizes = dendrogram
    assert merges.shape == (clusters.count - 1, 2)
    assert (merges[:, 0] < merges[:, 1]).all()
    noise = resolution * np.max(distances) ** clusters.power
    nearest = clusters.matrix.min(axis=1)
    for step, pair in enumerate(merges):
        low, high = sorted(clusters.nodes.index(node) for node in pair)
        joined = clusters.matrix[low, high]
        slack = tolerance * joined + noise
        assert joined <= nearest.min() + slack, f"merge {step} is not of a closest pair"
        assert abs(heights[step] ** clusters.power - joined) <= slack, f"height {step} is wrong"
        outdated = np.isfinite(nearest) & (clusters.matrix[[low, high]].min(axis=0) == nearest)
        outdated[[low, high]] = True
        clusters.merge(low, high)
        nearest = np.minimum(nearest, clusters.matrix[low])
        nearest[outdated] = clusters.matrix[outdated].min(axis=1)
    assert list(sizes) == clusters.sizes[clusters.count :]
