"""Knowing the fitted rows again, so that labels never slip onto other rows unnoticed."""

from dataclasses import replace

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.statistics.fingerprint import Fingerprint
from pdcluster.core.statistics.likeness import Likeness
from pdcluster.frames.base import Frame
from pdcluster.prepare.fitting import Prepared
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.measuring import with_gaps_of
from pdcluster.prepare.slabs import map_slabs
from pdcluster.prepare.steps import Rescale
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
    if matrix.count != expected.count:
        return None
    if order is None:
        found = matrix.fingerprint
    else:
        in_fitted_order = matrix.points[matrix.rows.select(order).argsort()]
        found = Fingerprint.of(in_fitted_order, *matrix.extremes)
    likeness = Likeness(found, expected)
    if likeness.has_slipped:
        raise _slipped("labels")
    if not likeness.has_same_values:
        return None
    if not likeness.has_same_units:
        # Whoever scales the frame of an unscaled fit may well mean to measure the scaled one.
        if recipe.step(Rescale) is None and likeness.is_more_even:
            return None
        step = Rescale("standard", *likeness.scaling())
        recipe = replace(recipe, steps=(step, *recipe.steps))
    recipe.apply_to(matrix)
    if metric.definition.undefined is not None:
        matrix.drop(metric.undefined_rows)
    is_labelled = matrix.rows.select(has_label)
    # A label on a row that the fit dropped shows that such rows alone have moved.
    if is_labelled.sum() < has_label.sum():
        raise _slipped("labels")
    if not keeps_unlabelled:
        matrix.keep(is_labelled)
    return Prepared(matrix, recipe, with_gaps_of(metric, matrix))


def has_rows_as_fitted(fitted: FittedRows, frame: Frame) -> bool:
    """Whether the features are untouched, which one reading without a copy shows.

    False proves nothing: `recognised_rows` allows for gaps, rounding and other units.
    """
    expected, layout = fitted.fingerprints[0], fitted.recipe.layout
    if expected is None or expected.count != frame.height or expected.has_gaps:
        return False
    positions = frame.positions(layout.features, "The fit uses")
    parts = map_slabs(frame, positions, layout, expected.marked_sums)
    return expected.has_marked_sums(np.sum(parts, axis=0))


def check_same_order(
    labelled: FittedRows | None, other: FittedRows | None, order: Ints | None
) -> None:
    """Raise if two fits that are paired by position were made on the same rows in other orders."""
    if labelled is None or other is None or order is not None:
        return
    own, others = labelled.fingerprint_of_frame, other.fingerprint_of_frame
    if own is None or others is None or own.count != others.count:
        return
    column_of = {title: column for column, title in enumerate(other.recipe.layout.titles)}
    titles = labelled.recipe.layout.titles
    shared = [(at, column_of[title]) for at, title in enumerate(titles) if title in column_of]
    if shared and Likeness(own, others, tuple(np.array(shared).T)).has_slipped:
        raise _slipped("labels")


def _likeness_of_weights(
    fitted: FittedRows, weights: Floats, has_label: Bools, order: Ints | None
) -> Likeness | None:
    chosen, expected = weights[has_label], fitted.fingerprints[1]
    if expected is None or len(chosen) != expected.count or np.isinf(chosen).any():
        return None
    if order is not None:
        chosen = chosen[order[has_label].argsort()]
    return Likeness(fingerprint_of(chosen), expected)


def has_fitted_weights(
    fitted: FittedRows, weights: Floats, has_label: Bools, order: Ints | None
) -> bool:
    likeness = _likeness_of_weights(fitted, weights, has_label, order)
    return likeness is not None and likeness.has_same_values and not likeness.has_slipped


def check_weights_order(
    fitted: FittedRows, weights: Floats, has_label: Bools, order: Ints | None
) -> None:
    likeness = _likeness_of_weights(fitted, weights, has_label, order)
    if likeness is not None and likeness.has_slipped:
        raise _slipped("weights")
