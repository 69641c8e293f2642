"""The rows as points in which to look for valleys: a sample, and coordinates for distances."""

from collections.abc import Callable, Sequence

import numpy as np

from pdcluster.core.arrays import Floats, Ints

# Enough to span the gaps between dozens of clusters, and few enough to decompose in milliseconds.
_MOST_LANDMARKS = 128
# Axes beyond these hold next to nothing of what separates clusters, in proportion to their cost.
_MOST_AXES = 64
# Rarer levels than these count as one, which bounds the width of the cloud.
_MOST_LEVELS = 16
# A column with this many rows for each distinct value was counted or rounded.
_ROWS_PER_ROUNDED_VALUE = 2
# The steps of a scale change slowly: on logs of counts, by a factor of 1.7 at most.
_WIDEST_STEP_RATIO = 2.0


def sampled_rows(count: int, most: int) -> Ints:
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False, shuffle=False))


def coordinates(between: Callable[[Ints, Ints], Floats], rows: Ints) -> Floats:
    """Points whose Euclidean distances are about those that `between` gives for the `rows`.

    This is landmark scaling: de Silva and Tenenbaum (2004).
    """
    landmarks = sampled_rows(len(rows), _MOST_LANDMARKS)
    to_landmarks = between(rows, rows[landmarks])
    products = -((to_landmarks / (to_landmarks.max() or 1)) ** 2) / 2
    products -= products[landmarks].mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(products[landmarks])
    # Distances that are not Euclidean have negative variances, and as many spurious small ones.
    least = max(-variances[0], 1e-12 * variances[-1])
    count = np.clip(np.count_nonzero(variances > least), 1, _MOST_AXES)
    lengths = np.sqrt(np.maximum(variances[-count:], np.finfo(np.float64).tiny))
    points: Floats = products @ (axes[:, -count:] / lengths)
    return points


def unrounded(points: Floats, rng: np.random.Generator | None = None) -> Floats:
    """With each value of a counted or rounded column spread evenly over its step of the scale.

    Otherwise there would be a valley between any two answers of a survey.
    """
    columns, rng = np.array(points.T, np.float64, order="C"), rng or np.random.default_rng(0)
    for column in columns:
        values = np.unique(column[~np.isnan(column)])
        if not 1 < len(values) <= len(column) / _ROWS_PER_ROUNDED_VALUE:
            continue
        gaps = np.diff(values)
        beside = np.minimum(np.append(gaps[1:], np.inf), np.append(np.inf, gaps[:-1]))
        reach = np.minimum(gaps, _WIDEST_STEP_RATIO * beside) / 2
        below, above = np.append(reach[0], reach), np.append(reach, reach[-1])
        places = values[:-1].searchsorted(column)  # NaN sorts last, and stays NaN
        column += rng.random(len(column)) * (below + above)[places] - below[places]
    return np.ascontiguousarray(columns.T)


def mixed_cloud(points: Floats, kinds: Sequence[str], weights: Floats | None) -> Floats:
    """Gower's columns as continuous ones, in which the ends of each lie about 1 apart.

    Any two categories are apart by nature, which says nothing about clusters. So they are made to
    touch, and valleys remain only where several columns agree.
    """
    rng, parts = np.random.default_rng(0), [np.zeros((len(points), 1))]
    for position, kind in enumerate(kinds):
        column = points[:, position].astype(np.float64)
        is_gap = np.isnan(column)
        if is_gap.all():
            continue
        # One value for all gaps would be a peak of its own.
        column[is_gap] = rng.choice(column[~is_gap], np.count_nonzero(is_gap))
        if column.min() == column.max():
            continue
        if kind == "nominal":
            part = _touching_levels(column, rng)
        else:
            part = unrounded(column[:, None], rng) / np.ptp(column)
        parts.append(part if weights is None else part * np.sqrt(weights[position]))
    return np.hstack(parts)


def _touching_levels(codes: Floats, rng: np.random.Generator) -> Floats:
    """Uniform points in a cube with an axis for each level, each highest on its own level's."""
    _, levels, counts = np.unique(codes, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    levels = np.minimum(ranks[levels], _MOST_LEVELS - 1)
    cube = rng.random((len(codes), int(levels.max()) + 1))
    rows, highest = np.arange(len(codes)), cube.argmax(axis=1)
    cube[rows, highest], cube[rows, levels] = cube[rows, levels], cube[rows, highest]
    return cube
