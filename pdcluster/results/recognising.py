"""Knowing the fitted rows again, so that labels never slip onto other rows unnoticed."""

from dataclasses import replace

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.statistics.fingerprint import Fingerprint
from pdcluster.frames.base import Frame
from pdcluster.prepare.fitting import Prepared
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.measuring import with_gaps_of
from pdcluster.prepare.steps import Fill, Rescale
from pdcluster.results.fit import FittedRows, fingerprint_of


def _slipped(argument: str) -> ValueError:
    return ValueError(
        f"The frame holds the fitted rows in another order than {argument} has them, so they would "
        f"land on the wrong rows. Add the {argument} to the frame as a column before sorting it, "
        "or use the frame in the order in which it was fitted."
    )


def recognised_rows(
    fitted: FittedRows,
    frame: Frame,
    has_label: Bools,
    order: Ints | None,
    names_position: int | None,
    keeps_unlabelled: bool = False,
) -> Prepared[HeldMatrix] | None:
    """The frame, prepared as it was for the fit; None if it holds other values.

    `order` gives the fit's row for each of the frame's. A column in other units counts as the same,
    and is brought back to the fitted ones: so is the raw frame behind a fit on `scale()` known.
    """
    recipe, metric, (expected, _) = fitted.recipe, fitted.metric, fitted.fingerprints
    assert expected is not None
    policy = "drop" if recipe.missing == "raise" else recipe.missing
    matrix = recipe.read(frame, policy, names_position)
    if policy == "median" and matrix.extremes.has_any_gap:
        # The fitted rows have the fitted medians anyway, and those in other units need their own.
        fill = Fill.fit(matrix, {"missing": policy})
        steps = (fill if fill and isinstance(step, Fill) else step for step in recipe.steps)
        recipe = replace(recipe, steps=tuple(steps))
    recipe.apply_to(matrix)
    if matrix.count > expected.count and metric.definition.undefined is not None:
        matrix.drop(metric.undefined_rows)
    if matrix.count != expected.count:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        found = matrix.fingerprint
        if order is not None:
            in_fitted_order = matrix.points[matrix.rows.select(order).argsort()]
            found = Fingerprint.of(in_fitted_order, *matrix.extremes)
        if not found.has_values_of(expected):
            return None
    is_labelled = matrix.rows.select(has_label)
    # A label on a row that the fit dropped shows that such rows alone have moved.
    if not found.has_order_of(expected) or is_labelled.sum() < has_label.sum():
        raise _slipped("labels")
    if not found.has_units_of(expected):
        step = Rescale("standard", *found.scaling_to(expected))
        matrix.apply(step.apply)
        recipe = replace(recipe, steps=(*recipe.steps, step))
    if not keeps_unlabelled:
        matrix.keep(is_labelled)
    return Prepared(matrix, recipe, with_gaps_of(metric, matrix))


def check_same_order(
    labelled: FittedRows | None, other: FittedRows | None, order: Ints | None
) -> None:
    """Raise if two fits that are paired by position were made on the same rows in other orders."""
    if labelled is None or other is None or order is not None:
        return
    (own, _), (others, _) = labelled.fingerprints, other.fingerprints
    if own is None or others is None or labelled.recipe.features != other.recipe.features:
        return
    if own.has_values_of(others) and not own.has_order_of(others):
        raise _slipped("labels")


def _weights_found(weights: Floats, has_label: Bools, order: Ints | None) -> Fingerprint:
    chosen = weights[has_label]
    with np.errstate(over="ignore", invalid="ignore"):
        return fingerprint_of(chosen if order is None else chosen[order[has_label].argsort()])


def has_fitted_weights(
    fitted: FittedRows, weights: Floats, has_label: Bools, order: Ints | None
) -> bool:
    found, expected = _weights_found(weights, has_label, order), fitted.fingerprints[1]
    return expected is not None and found.has_values_of(expected) and found.has_order_of(expected)


def check_weights_order(
    fitted: FittedRows, weights: Floats, has_label: Bools, order: Ints | None
) -> None:
    found, expected = _weights_found(weights, has_label, order), fitted.fingerprints[1]
    if expected is not None and found.has_values_of(expected) and not found.has_order_of(expected):
        raise _slipped("weights")
