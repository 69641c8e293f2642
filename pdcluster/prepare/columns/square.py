"""Knowing a matrix of distances or correlations that was passed as if it were data."""

import numpy as np

from pdcluster.core.arrays import Floats

# A share of the largest value. Data is never this symmetric by chance, so there is room for the
# noise of float32 and for values that were rounded in a file.
_ROUNDING = 1e-3
# Smaller tables of data do happen to be symmetric, or to have zeros in one half.
_LEAST_ROWS, _LEAST_ROWS_WITH_ZEROS = 3, 4


def refuse_square_as_data(points: Floats) -> None:
    count, width = points.shape
    if count < _LEAST_ROWS or width not in (count, count + 1):
        return
    square = points[:, width - count :]  # a first column may number the rows
    if _holds_distances(square):
        raise ValueError(
            "The frame is square with a zero diagonal, and symmetric or a triangle, so it seems "
            "to hold distances. Use pdcluster.Distances.from_square(frame), which has hclust, "
            "silhouette and the rest, or name the columns in columns= if they are features."
        )
    if _holds_correlations(square):
        raise ValueError(
            "The frame is square and symmetric with ones on its diagonal, so it seems to hold "
            "correlations. Use pdcluster.Distances.from_square(1 - frame), or name the columns "
            "in columns= if they are features."
        )


def _holds_distances(square: Floats) -> bool:
    tolerance = _ROUNDING * np.fmax.reduce(square, axis=None)
    if not tolerance > 0 or (np.abs(square.diagonal()) > tolerance).any():
        return False
    return not (square < -tolerance).any() and _is_mirrored(square, tolerance)


def _holds_correlations(square: Floats) -> bool:
    if not (np.abs(square.diagonal() - 1) <= _ROUNDING).all():
        return False
    is_indicators = np.isin(square, (0, 1)).all()
    in_range = not (np.abs(square) > 1 + _ROUNDING).any()
    return bool(in_range and not is_indicators and _is_mirrored(square, _ROUNDING))


def _is_mirrored(square: Floats, tolerance: float) -> bool:
    """Whether one half repeats the other, or is left blank."""
    is_below = np.tri(len(square), k=-1, dtype=np.bool_)
    lower, upper = square[is_below], square.T[is_below]
    if (np.abs(lower - upper) <= tolerance).all():
        return True
    for filled, other in ((lower, upper), (upper, lower)):
        if np.isnan(other).all() and not np.isnan(filled).any():
            return True
        has_zeros = len(square) >= _LEAST_ROWS_WITH_ZEROS and not other.any()
        if has_zeros and 2 * np.count_nonzero(filled) > len(filled):
            return True
    return False
