"""Views of a matrix for pictures: z-scores, and principal components."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.runtime import memory
from pdcluster.core.statistics.scaling import apply_scaling, fit_scaling

_MOST_LEVELS_SHOWN = 100  # of a nominal column; rarer ones hardly move the leading components
_MOST_ROWS_FITTED = 100_000  # they give a share of the variance to well within a percent


class Coordinates(NamedTuple):
    points: Floats  # (n, m)
    columns: Ints  # (m,) the column that each comes from
    levels: Ints  # (m,) the code that it indicates in a nominal column; otherwise -1


class Components(NamedTuple):
    scores: Floats  # (n, 2)
    loadings: Floats  # (2, d) unit vectors
    shares: Floats  # (2,) of the variance


def coordinates(points: Floats, metric: Metric, has_gaps: bool) -> Coordinates:
    """Rows whose Euclidean distances are the metric's own, or much like them."""
    if metric.definition.mixed:
        return _mixed_coordinates(points, metric)
    placed = filled(points) if has_gaps else points
    if metric.definition.has_means:
        placed = metric.embed(placed)
    elif metric.weights is not None:
        placed = placed * np.sqrt(metric.weights)
    return Coordinates(placed, np.arange(placed.shape[1]), np.full(placed.shape[1], -1))


def filled(points: Floats) -> Floats:
    """A gap takes its column's mean, which moves no component."""
    memory.expect(10 * points.size, "Filling the gaps in", len(points))  # with two masks
    is_gap = np.isnan(points)
    means = np.where(is_gap, 0, points).sum(axis=0) / np.maximum((~is_gap).sum(axis=0), 1)
    complete = np.where(is_gap, means, points)
    memory.hold(complete)
    return complete


def standardised(points: Floats, side: str) -> Floats:
    """New z-scores, of each of the "columns" or of the "rows". Equal values give 0."""
    memory.reserve(8 * points.size, "Standardising", len(points))
    scores = np.array(points if side == "columns" else points.T, np.float64, order="C")
    low, high = np.fmin.reduce(scores), np.fmax.reduce(scores)
    apply_scaling(scores, *fit_scaling(scores.T, low, high, "standard"))
    return scores if side == "columns" else scores.T


def _mixed_coordinates(points: Floats, metric: Metric) -> Coordinates:
    """As under Gower's distance, each column parts two rows by 1 at most."""
    assert metric.ranges is not None
    weights = np.ones(points.shape[1]) if metric.weights is None else metric.weights
    parts, levels = [], []
    for values, kind, reach, weight in zip(
        points.T, metric.kinds, metric.ranges, weights, strict=True
    ):
        if kind == "nominal":
            counts = np.bincount(values[values >= 0].astype(np.int64))
            own_levels = np.argsort(-counts, kind="stable")[:_MOST_LEVELS_SHOWN]
            indicators = np.where(np.isnan(values)[:, None], np.nan, values[:, None] == own_levels)
            part = indicators / np.sqrt(2)
        else:
            part, own_levels = values[:, None] / (reach or 1), np.array([-1])
        parts.append(filled(part) * np.sqrt(weight))
        levels.append(own_levels)
    columns = np.arange(len(levels)).repeat(list(map(len, levels)))
    return Coordinates(np.hstack(parts), columns, np.concatenate(levels))


def leading_components(points: Floats, weights: Floats | None = None) -> Components:
    """The first two components of `points` (n, d), with d at least 2. A weight repeats its row.

    Of very many rows, a sample gives the directions. A component points the way of its largest
    loading, so that a picture does not flip from one machine to the next.
    """
    is_sampled, sample = len(points) > _MOST_ROWS_FITTED, points
    copies = 1 + (is_sampled or weights is not None)  # the centred rows, and a sample or weighted
    needed = copies * points[:_MOST_ROWS_FITTED].nbytes + 32 * len(points)
    memory.expect(needed, "The principal components of", len(points))
    if is_sampled:
        chances = None if weights is None else weights / weights.sum()
        chosen = np.random.default_rng(0).choice(len(points), _MOST_ROWS_FITTED, p=chances)
        sample, weights = points[np.sort(chosen)], None
    centered = sample - sample[0]  # so that a large offset costs the means no digits
    offset = np.average(centered, axis=0, weights=weights)
    centered -= offset
    weighted = centered if weights is None else centered * np.sqrt(weights)[:, None]
    if len(weighted) >= weighted.shape[1]:
        axes = np.linalg.eigh(weighted.T @ weighted).eigenvectors.T[:-3:-1]
    else:
        axes = np.zeros((2, weighted.shape[1]))
        axes[: len(weighted)] = np.linalg.svd(weighted, full_matrices=False).Vh[:2]
    axes = axes * np.sign(axes[[0, 1], np.abs(axes).argmax(axis=1)])[:, None]
    shares = ((axes @ weighted.T) ** 2).sum(axis=1) / (np.vdot(weighted, weighted) or 1)
    # Rounding noise would be stretched over a whole axis, and look like structure.
    axes[shares < 1e-24] = 0
    if not is_sampled:
        return Components((axes @ centered.T).T, axes, shares)
    scores = axes @ points.T
    scores -= (axes @ (sample[0] + offset))[:, None]
    return Components(scores.T, axes, shares)
