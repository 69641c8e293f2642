"""k-means straight from its definitions."""

import numpy as np


def squared_distances(points, centers):
    """(n, k), summed in column order."""
    return sum((points[:, [j]] - centers[:, j]) ** 2 for j in range(points.shape[1]))


def means(points, labels, weights=None):
    weights = np.ones(len(points)) if weights is None else weights
    members = (labels == cluster for cluster in range(labels.max() + 1))
    return np.array([np.average(points[own], axis=0, weights=weights[own]) for own in members])


def naive_lloyd(points, centers, weights=None, tol=0.0):
    """The labels and the number of iterations, for starts that leave no cluster empty."""
    labels, iterations = None, 0
    while True:
        previous, labels = labels, squared_distances(points, centers).argmin(axis=1)
        before, centers, iterations = centers, means(points, labels, weights), iterations + 1
        shift = ((centers - before) ** 2).sum()
        if np.array_equal(previous, labels) or shift < tol * points.var(axis=0).mean():
            return labels, iterations


def best_single_move(points, labels, weights=None):
    """The most by which moving one row would lower the sum of squares."""
    weights = np.ones(len(points)) if weights is None else weights
    rows, mass = np.arange(len(points)), np.bincount(labels, weights)
    squares = squared_distances(points, means(points, labels, weights))
    added = squares * mass / (mass + weights[:, None])
    added[rows, labels] = np.inf
    free = np.bincount(labels)[labels] > 1
    own_mass = mass[labels][free]
    saved = squares[rows, labels][free] * own_mass / (own_mass - weights[free])
    return (weights[free] * (saved - added.min(axis=1)[free])).max(initial=0.0)
