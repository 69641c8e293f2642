"""The best of several k-means runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.hartigan_wong import hartigan_wong, macqueen
from pdcluster.core.labels import by_first_appearance


class Clustering(NamedTuple):
    labels: Ints
    centers: Floats
    sizes: Ints
    withinss: Floats
    totss: float
    iterations: int
    converged: bool
    farthest: Floats


def count_distinct(points: Floats, at_most: int) -> int:
    return min(at_most, len(np.unique(points + 0.0, axis=0)))


def _distances(points: Floats, centers: Floats) -> Floats:
    return np.stack([((points - center) ** 2).sum(axis=1) for center in centers], axis=1)


def nearest(points: Floats, centers: Floats) -> tuple[Ints, Floats]:
    distances = _distances(points, centers)
    return distances.argmin(axis=1), distances.min(axis=1)


def _means(points: Floats, weights: Floats, labels: Ints, k: int) -> Floats:
    sums = [np.bincount(labels, weights * (column - column[0]), k) for column in points.T]
    means: Floats = points[0] + np.stack(sums, axis=1) / np.bincount(labels, weights, k)[:, None]
    return means


def _assign(points: Floats, centers: Floats) -> Ints:
    labels, distances = nearest(points, centers)
    for empty in np.flatnonzero(np.bincount(labels, minlength=len(centers)) == 0):
        labels[np.argmax(np.where(np.bincount(labels)[labels] > 1, distances, -1))] = empty
    return labels


def _seed(points: Floats, weights: Floats, k: int, init: str, rng: np.random.Generator) -> Floats:
    if init == "partition":
        return _means(points, weights, rng.permutation(len(points)) % k, k)
    rows, odds = [], weights
    closest = np.full(len(points), np.inf)
    for _ in range(k):
        rows.append(rng.choice(len(points), p=odds / odds.sum()))
        closest = np.minimum(closest, ((points - points[rows[-1]]) ** 2).sum(axis=1))
        odds = weights * (closest if init == "k-means++" else closest > 0)
    return points[rows]


def _descend(
    points: Floats, weights: Floats, start: Floats, algorithm: str, iter_max: int, tol: float
) -> tuple[Ints, int, bool]:
    k, labels = len(start), _assign(points, start)
    centers = _means(points, weights, labels, k)
    if algorithm == "lloyd" or k == 1:
        for iteration in range(2, iter_max + 1):
            if tol and ((centers - start) ** 2).sum() <= tol * points.var(axis=0).mean():
                return labels, iteration - 1, True
            previous, labels = labels, _assign(points, centers)
            if (previous == labels).all():
                return labels, iteration, True
            start, centers = centers, _means(points, weights, labels, k)
        return labels, iter_max, k == 1
    state = centers, np.bincount(labels, weights).astype(float), np.bincount(labels), labels
    if algorithm == "macqueen":
        return labels, *macqueen(points, weights, *state, iter_max)
    distances = _distances(points, start)
    distances[np.arange(len(points)), labels] = np.inf
    return labels, *hartigan_wong(points, weights, *state, distances.argmin(axis=1), iter_max)


def fit(
    points: Floats,
    k: int,
    *,
    nstart: int,
    init: str | Floats | Ints,
    algorithm: str,
    iter_max: int,
    tol: float,
    weights: Floats | None,
    seed: int,
) -> Clustering:
    if (distinct := count_distinct(points, k)) < k:
        raise ValueError(f"k is {k}, but there are only {distinct} distinct rows. Lower k.")
    mass = np.ones(len(points)) if weights is None else weights
    rng = np.random.default_rng(seed)
    if isinstance(init, str):
        starts = [_seed(points, mass, k, init, rng) for _ in range(nstart)]
    else:
        starts = [
            _means(points, mass, init.astype(int), k) if init.ndim == 1 else init.astype(float)
        ]
    mean = _means(points, mass, np.zeros(len(points), int), 1)
    totss = float(mass @ ((points - mean) ** 2).sum(axis=1))
    runs = []
    for start in starts:
        labels, iterations, converged = _descend(points, mass, start, algorithm, iter_max, tol)
        labels = by_first_appearance(labels, k) if isinstance(init, str) else labels
        centers, farthest = _means(points, mass, labels, k), np.zeros(k)
        squares = ((points - centers[labels]) ** 2).sum(axis=1)
        np.maximum.at(farthest, labels, squares)
        sizes, withinss = np.bincount(labels), np.bincount(labels, mass * squares).astype(float)
        runs.append(
            Clustering(labels, centers, sizes, withinss, totss, iterations, converged, farthest)
        )
    return min(runs, key=lambda run: run.withinss.sum())


def sweep(
    points: Floats, ks: Sequence[int], *, keep_labels: bool = False, **options: Any
) -> list[Clustering]:
    fits = (fit(points, k, **options) for k in ks)
    return [run if keep_labels else run._replace(labels=np.empty(0, np.int64)) for run in fits]
