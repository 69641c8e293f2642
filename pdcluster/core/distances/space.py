"""Rows made ready for the kernels under a metric."""

import math
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, aligned
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.errors import RowError
from pdcluster.core.runtime.simd import LANES

EUCLIDEAN, SQUARES, HALF_SQUARES, MANHATTAN, MAXIMUM, MINKOWSKI, GOWER = range(7)

_FORMULAS = {
    "euclidean": EUCLIDEAN,
    "sqeuclidean": SQUARES,
    # Between unit vectors, 1 − u·v is |u − v|² / 2, which does not cancel and is never negative.
    "cosine": HALF_SQUARES,
    "correlation": HALF_SQUARES,
    "manhattan": MANHATTAN,
    "maximum": MAXIMUM,
    "minkowski": MINKOWSKI,
    "gower": GOWER,
}
_MINKOWSKI_SHORTCUTS = {1.0: MANHATTAN, 2.0: EUCLIDEAN, np.inf: MAXIMUM}


class Space(NamedTuple):
    """What the kernels read. A `None` keeps its formula out of the compiled code."""

    points: Floats  # (n, d)
    panels: Floats  # (⌈n / LANES⌉, d, LANES): row i is panels[i // LANES, :, i % LANES]
    formula: int
    exponent: float | None  # Minkowski's
    thresholds: Floats | None  # (d,) Gower counts a column where its two values sum to more


def space_for(points: Floats, metric: Metric) -> Space:
    """Transform the rows as the metric asks, and lay them out for vector loads."""
    formula, thresholds = _FORMULAS[metric.name], None
    if formula == MINKOWSKI:
        formula = _MINKOWSKI_SHORTCUTS.get(metric.p, MINKOWSKI)
        # A distance can be as much as the widest gap times d ** (1 / p).
        if math.log2(points.shape[1]) > 500 * metric.p:
            raise ValueError(f"The distances overflow with p={metric.p:g}. Choose a larger p.")
    elif formula == HALF_SQUARES:
        points = _unit_rows(points, centered=metric.name == "correlation")
    elif formula == GOWER:
        kinds = np.array(metric.kinds)
        points = np.where(kinds == "interval", _unit_ranges(points), points)
        thresholds = np.where(kinds == "asymmetric", 0.0, -np.inf)
    exponent = float(metric.p) if formula == MINKOWSKI else None
    return Space(points, to_panels(points), formula, exponent, thresholds)


def suits_kd_tree(space: Space) -> bool:
    """Whether the gaps to a box bound the distance to every row in it."""
    return space.formula in (EUCLIDEAN, SQUARES, HALF_SQUARES, MANHATTAN, MAXIMUM)


def skips_columns(space: Space) -> bool:
    """Whether a pair counts only some columns, so that even equal rows may have no distance."""
    return space.thresholds is not None


def prepared_bytes(points: Floats, metric: Metric) -> int:
    """What `space_for` allocates: the panels, and the rows again if the metric transforms them."""
    return points.nbytes * (2 if _FORMULAS[metric.name] in (HALF_SQUARES, GOWER) else 1)


def to_panels(points: Floats) -> Floats:
    """Transpose each run of `LANES` rows; zeros fill the last."""
    count, width = points.shape
    whole, left = divmod(count, LANES)
    panels = aligned((whole + (left > 0), width, LANES), 0.0)
    by_row = panels.transpose(0, 2, 1)
    by_row[:whole] = points[: count - left].reshape(whole, LANES, width)
    by_row[whole:, :left] = points[count - left :]
    return panels


def nothing_in_common(row: int, other: int) -> RowError:
    """The error for a pair whose Gower distance came out as NaN."""
    return RowError(
        "The Gower distance between rows {} and {} is undefined: in every column one of them is "
        "missing, or both are False. Fill in the missing values, drop one of the rows, or make "
        "the boolean columns categorical so that two False values count as agreeing.",
        min(row, other),
        max(row, other),
    )


def _unit_rows(points: Floats, centered: bool) -> Floats:
    # Subtracting a value of the row first is exact under a large offset, as the mean is not.
    rows = points - points[:, :1] if centered else points.copy()
    largest = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    if not largest.all():
        name, fault = ("correlation", "the same") if centered else ("cosine", "zero")
        raise RowError(
            f"The {name} distance is undefined for row {{}}, because its values are all {fault}. "
            "Drop the row or choose another metric.",
            int(largest.argmin()),
        )
    rows /= largest[:, None]  # so that the squares neither overflow nor vanish
    if centered:
        rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


def _unit_ranges(points: Floats) -> Floats:
    lowest = np.fmin.reduce(points)
    ranges = np.fmax.reduce(points) - lowest
    scaled: Floats = (points - lowest) / np.where(ranges > 0, ranges, 1.0)
    return scaled
