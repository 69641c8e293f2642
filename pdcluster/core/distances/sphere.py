"""Rows as unit vectors, for the metrics that measure an angle.

A row's result has the same bits alone or in any batch, and on every processor. That rules out
`np.einsum` and `np.sin`, which take other paths on wider vectors.
"""

import math

import numpy as np

from pdcluster.core.arrays import Bools, Floats

EARTH_RADIUS = 6371.0088  # the mean, in kilometres

# From so many columns on, a maximum along each row is quicker than a transposed copy.
_SHORT_ROW = 32

# Taylor's series in x², highest term first. Nine terms reach the last bit up to 45 degrees.
_SINE_SERIES = [(-1) ** term / math.factorial(2 * term + 1) for term in reversed(range(9))]
_COSINE_SERIES = [(-1) ** term / math.factorial(2 * term) for term in reversed(range(9))]


def zero_rows(points: Floats) -> Bools:
    """The rows that hold nothing but zeros and gaps."""
    has_length: Bools = np.logical_or((points > 0).any(axis=1), (points < 0).any(axis=1))
    return ~has_length


def constant_rows(points: Floats) -> Bools:
    """The rows that hold one value at most, gaps aside."""
    varies: Bools = np.fmin.reduce(points, axis=1) < np.fmax.reduce(points, axis=1)
    return ~varies


def directions(rows: Floats, weights: Floats | None) -> Floats:
    """Unit vectors whose products are the rows' cosines. NaN for a row of zeros."""
    return _with_unit_length(_over_largest(rows), weights)


def centered_directions(rows: Floats, weights: Floats | None) -> Floats:
    """Unit vectors whose products are the rows' correlations. NaN for a constant row."""
    # Subtracting a value of the row first is exact under a large offset, as the mean is not.
    centered = _over_largest(rows - rows[:, :1])
    if weights is None:
        centered -= centered.sum(axis=1, keepdims=True) / rows.shape[1]
    else:
        centered -= (centered * (weights / weights.sum())).sum(axis=1, keepdims=True)
    return _with_unit_length(centered, weights)


def rank_directions(rows: Floats, weights: Floats | None) -> Floats:
    """Unit vectors whose products are the rows' rank correlations. NaN for a constant row."""
    return centered_directions(_ranks(rows), weights)


def globe_directions(rows: Floats, weights: Floats | None) -> Floats:
    """The 3-D unit vectors of latitudes and longitudes in degrees, which take no weights."""
    (height, east), (radius, forward) = _sine_and_cosine(np.ascontiguousarray(rows.T))
    # Adding zero turns −0 into 0, so that two spellings of one place have the same bits.
    units: Floats = np.column_stack([radius * forward, radius * east, height]) + 0.0
    return units


def to_degrees(vectors: Floats) -> Floats:
    """The latitudes and longitudes toward which 3-D vectors of any length point."""
    x, y, z = vectors.T
    radians: Floats = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return radians * (180 / math.pi)


def to_kilometres(squares: Floats) -> Floats:
    """The distances along the ground, from the squared chords between unit vectors."""
    half_chords = np.minimum(np.sqrt(squares) / 2, 1.0)
    kilometres: Floats = 2 * EARTH_RADIUS * np.arcsin(half_chords)
    return kilometres


def near_one(rows: Floats) -> Floats:
    """Each row times a power of two, which is exact, so that no square overflows or vanishes."""
    _, octaves = np.frexp(np.fmax.reduce(np.abs(rows), axis=1, keepdims=True))
    scaled: Floats = np.ldexp(rows, -octaves)
    return scaled


def _over_largest(rows: Floats) -> Floats:
    """This keeps the squares in range, and makes the multiples of a row equal."""
    # NumPy is slow to reduce short rows, and a maximum is the same in any order.
    sizes = np.abs(rows, order="F" if rows.shape[1] < _SHORT_ROW else "C")
    scaled: Floats = rows / sizes.max(axis=1, keepdims=True)
    return scaled


def _with_unit_length(rows: Floats, weights: Floats | None) -> Floats:
    """In place."""
    if weights is not None:
        rows *= np.sqrt(weights / weights.max())
    rows /= np.sqrt(np.square(rows).sum(axis=1, keepdims=True))
    return rows


def _ranks(rows: Floats) -> Floats:
    """The ranks within each row, from 0. Tied values share the mean of theirs."""
    width = rows.shape[1]
    order = np.argsort(rows, axis=1)
    order += width * np.arange(len(rows))[:, None]
    ascending = rows.take(order)
    starts_run = np.ones(rows.shape, np.bool_)
    starts_run[:, 1:] = ascending[:, 1:] != ascending[:, :-1]
    starts = np.flatnonzero(starts_run)
    lengths = np.diff(starts, append=rows.size)
    ranks = np.empty(rows.size)
    ranks[order.ravel()] = np.repeat(starts % width + (lengths - 1) / 2, lengths)
    return ranks.reshape(rows.shape)


def _sine_and_cosine(degrees: Floats) -> tuple[Floats, Floats]:
    """Right angles come off exactly in degrees, so the poles and the date line have no seam."""
    quarters = np.rint(degrees / 90)
    radians = (degrees - 90 * quarters) * (math.pi / 180)
    squares = radians * radians
    sine = radians * np.polyval(_SINE_SERIES, squares)
    cosine = np.polyval(_COSINE_SERIES, squares)
    is_odd = quarters % 2 == 1
    sign = np.where(quarters % 4 < 2, 1.0, -1.0)
    return sign * np.where(is_odd, cosine, sine), sign * np.where(is_odd, -sine, cosine)
