"""Rows that cannot be measured: those with missing values, and those without a direction."""

import numpy as np

from pdcluster.core.arrays import Bools, Floats
from pdcluster.core.distances.metrics import Metric
from pdcluster.messages import joined, named
from pdcluster.prepare.matrix import Matrix

_MOST_COLUMNS_BLAMED = 5
_LEAST_SHARE_OF_BLAME = 0.1  # of the dropped rows; leaving out a column with fewer gaps saves few


def _is_incomplete(points: Floats) -> Bools:
    return np.asarray(np.isnan(points).any(axis=1))


def _is_blank(points: Floats) -> Bools:
    return np.asarray(np.isnan(points).all(axis=1))


def resolve_gaps(matrix: Matrix, policy: str) -> None:
    """Drop the rows that the policy leaves unlabelled, or raise. Other gaps stay."""
    if not matrix.extremes.has_any_gap:
        return
    if policy == "drop":
        matrix.drop(_is_incomplete)
        return
    # The gap of a single feature may be anything, but a row that lacks several is a blank line.
    if matrix.extremes.has_gaps.all() and (policy != "raise" or len(matrix.layout.features) > 1):
        matrix.drop(_is_blank)
    if policy == "raise" and matrix.extremes.has_any_gap:
        names = matrix.layout.features_in(matrix.extremes.has_gaps)
        raise ValueError(
            f"There are missing values in {named('column', names)}, at "
            f"{matrix.find(_is_incomplete).describe()}. Pass missing='drop' to leave such rows "
            "unlabelled, or missing='median' to fill them."
        )


def resolve_fitted_gaps(matrix: Matrix, policy: str) -> str | None:
    """As `resolve_gaps`, for rows to be fitted. It returns a note if most of them are lost."""
    before = matrix.count
    is_at_stake = policy == "drop" and matrix.extremes.has_any_gap
    gap_counts = matrix.gap_counts() if is_at_stake else None
    resolve_gaps(matrix, policy)
    if not matrix.count:
        raise ValueError(
            "Every row has a missing value, so missing='drop' leaves none. Pass missing='median', "
            "or leave out the emptiest columns with exclude=."
        )
    dropped = before - matrix.count
    if gap_counts is None or dropped <= matrix.count:
        return None
    layout = matrix.layout
    gaps_of = {
        layout.features[layout.feature_of_column[column]]: gap_counts[column]
        for column in np.argsort(-gap_counts, kind="stable")
        if gap_counts[column] >= min(_LEAST_SHARE_OF_BLAME * dropped, gap_counts.max())
    }
    blamed = [f"{name!r} ({gaps:,} missing)" for name, gaps in gaps_of.items()]
    return (
        f"missing='drop' leaves {dropped:,} of the {before:,} rows unlabelled, mostly because of "
        f"{joined(blamed, _MOST_COLUMNS_BLAMED)}. Leave such columns out with exclude=, or pass "
        "missing='median'."
    )


def resolve_undefined(matrix: Matrix, metric: Metric, policy: str) -> None:
    """Drop or refuse the rows that have no distance under the metric."""
    why = metric.definition.undefined
    if why is None or not (found := matrix.find(metric.undefined_rows)).total:
        return
    if policy != "drop":
        raise ValueError(
            f"The {metric.name} distance is undefined for {found.total:,} of the rows, because "
            f"{why}: {found.describe()}. Pass missing='drop' to leave them unlabelled, or choose "
            "another metric."
        )
    matrix.drop(metric.undefined_rows)
