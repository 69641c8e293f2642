"""Principal components, for looking at many columns in two."""

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.distances.metrics import Metric

_MOST_LEVELS_SHOWN = 100  # of a nominal column; rarer ones hardly move the leading components


def coordinates(points: Floats, metric: Metric) -> Floats:
    """New rows whose Euclidean distances are the metric's own, or much like them."""
    if metric.definition.mixed:
        return _mixed_coordinates(points, metric)
    filled = _filled(points)
    if metric.definition.has_means:
        return metric.embed(filled)
    return filled if metric.weights is None else filled * np.sqrt(metric.weights)


def _filled(points: Floats) -> Floats:
    """A gap takes its column's mean, which moves no component."""
    is_gap = np.isnan(points)
    means = np.where(is_gap, 0, points).sum(axis=0) / np.maximum((~is_gap).sum(axis=0), 1)
    return np.where(is_gap, means, points)


def _mixed_coordinates(points: Floats, metric: Metric) -> Floats:
    """As under Gower's distance, each column parts two rows by 1 at most."""
    assert metric.ranges is not None
    weights = np.ones(points.shape[1]) if metric.weights is None else metric.weights
    parts = []
    for values, kind, reach, weight in zip(
        points.T, metric.kinds, metric.ranges, weights, strict=True
    ):
        if kind == "nominal":
            counts = np.bincount(values[values >= 0].astype(np.int64))
            levels = np.argsort(-counts, kind="stable")[:_MOST_LEVELS_SHOWN]
            part = np.where(np.isnan(values)[:, None], np.nan, values[:, None] == levels) / np.sqrt(
                2
            )
        else:
            part = values[:, None] / (reach or 1)
        parts.append(_filled(part) * np.sqrt(weight))
    return np.hstack(parts)


def leading_components(points: Floats) -> tuple[Floats, Floats]:
    """Scores (n, 2) on the first two components, and each one's share of the variance.

    `points` (n, d), with d at least 2, are centred in place. A component points the way of its
    largest loading, so that a picture does not flip from one machine to the next.
    """
    points -= points[0].copy()  # so that a large offset costs the means no digits
    points -= points.mean(axis=0)
    if len(points) >= points.shape[1]:
        axes = np.linalg.eigh(points.T @ points).eigenvectors[:, :-3:-1]
    else:
        axes = np.zeros((points.shape[1], 2))
        axes[:, : len(points)] = np.linalg.svd(points, full_matrices=False).Vh[:2].T
    scores = points @ (axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]]))
    variances = np.einsum("ij,ij->j", scores, scores)
    shares = variances / (np.vdot(points, points) or 1)
    # Rounding noise would be stretched over a whole axis, and look like structure.
    scores[:, shares < 1e-24] = 0
    return scores, shares
