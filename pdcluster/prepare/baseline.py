"""What the fitted columns were like, and noticing new rows that are in other units."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.messages import named
from pdcluster.prepare.encodings import Dates
from pdcluster.prepare.matrix import Matrix
from pdcluster.prepare.recipe import Recipe
from pdcluster.prepare.steps import Rescale

_ROWS_SAMPLED = 128  # their quartiles are far closer than the factors that are looked for
# Wider matrices are genes, pixels or embeddings, whose columns change units together if at all.
_MOST_COLUMNS_WITH_OWN_UNITS = 100
_LEAST_ROWS_OF_A_BATCH = 10  # fewer have no distribution to speak of
_FAR_OUTSIDE = 0.25  # of the fitted range
_LEAST_UNIT_FACTOR = 5  # days to weeks is the smallest common change that the range may hide
_STEPS_OF_A_SIZE = 64  # about two digits
QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
# How far from 0 and 1 the moments of standardised columns may lie: not at all, or by what
# dropping or filling rows afterwards does to them.
_ROUNDING, _EFFECT_OF_GAPS = 1e-5, 0.1
_STANDARD_ERRORS = 4

_FIT_WITH_SCALE = (
    "The fitted columns seem to have been scaled already, as by df.cluster.scale(), and the fit "
    "cannot repeat that. Fit on the raw frame with scale=True instead, and it scales new rows "
    "itself."
)
_UNSEEN = "mostly holds levels that the fit did not see"


@dataclass(frozen=True, eq=False)
class Baseline:
    """What the fitted columns looked like, beyond the extremes that the recipe has."""

    sizes: Floats | None = None  # (5, width) quantiles of the absolute values other than 0
    were_scaled: bool = False
    deviations: Floats | None = None  # (width,) the standard ones, of the prepared columns

    @classmethod
    def of(cls, recipe: Recipe, matrix: Matrix) -> Self:
        sizes = None
        if recipe.layout.width <= _MOST_COLUMNS_WITH_OWN_UNITS:
            # Rounded, since exact quantiles would be values from the user's rows.
            fractions, exponents = np.frexp(_sizes(recipe.undone(_spaced(matrix.sample()))))
            sizes = np.ldexp(np.rint(fractions * _STEPS_OF_A_SIZE) / _STEPS_OF_A_SIZE, exponents)
        return cls(sizes, _were_scaled(recipe, matrix), _deviations(recipe, matrix))

    def doubts(self, recipe: Recipe, new: Matrix) -> dict[Hashable, str]:
        """For each feature whose new values, before any step, seem to be in other units: why."""
        if not new.count:
            return {}
        sample = _spaced(new.sample())
        doubts = _far_outside(recipe, new, sample)
        # One row may simply be extreme, but not in most of its columns.
        is_sure = new.count >= _LEAST_ROWS_OF_A_BATCH or 2 * len(doubts) > len(recipe.features) > 1
        if doubts and self.were_scaled and is_sure:
            raise ValueError(f"{describe_doubts(doubts)} {_FIT_WITH_SCALE}")
        if new.count >= _LEAST_ROWS_OF_A_BATCH:
            doubts = self._rescaled(recipe, sample) | _unseen(recipe, sample) | doubts
        return doubts

    def _rescaled(self, recipe: Recipe, sample: Floats) -> dict[Hashable, str]:
        """A change of unit moves all quantiles by one factor, which choosing rows seldom does."""
        if self.sizes is None or self.were_scaled:
            return {}
        lowest, lower, median, upper, highest = self.sizes
        sizes = np.abs(sample)
        is_usual = (sizes >= lowest) & (sizes <= highest)
        if 2 * np.add.reduce(is_usual).min() > len(sample):  # and so is every median
            return {}
        _, new_lower, new_median, new_upper, _ = _sizes(sample)
        factors = new_median / median
        has_moved = (factors >= _LEAST_UNIT_FACTOR) & (new_median > highest)
        has_moved |= (factors <= 1 / _LEAST_UNIT_FACTOR) & (new_median < lowest)
        if not has_moved.any():
            return {}
        breadth, new_breadth = np.log(upper / lower), np.log(new_upper / new_lower)
        has_moved &= (new_breadth >= breadth / 2) & (new_breadth <= 2 * breadth)
        layout, doubts = recipe.layout, {}
        for column in np.flatnonzero(has_moved):
            feature = layout.feature_of_column[column]
            if not isinstance(layout.encodings[feature], Dates):
                doubts[layout.features[feature]] = (
                    f"is typically {new_median[column]:.4g}, but was {median[column]:.2g}"
                )
        return doubts

    def refuse_raw_shares(self, points: Floats, centers: Floats, codes: Ints) -> None:
        """Raw values from 0 to 1 lie well within the range of standardised ones.

        So may the rows of one cluster, but those are spread evenly about its centre.
        """
        if not self.were_scaled:
            return
        points, codes = points[codes >= 0], codes[codes >= 0]
        if len(points) < _LEAST_ROWS_OF_A_BATCH:
            return
        is_standardised = centers.min() < 0
        if not (is_standardised and points.min() >= 0 and points.max() <= 1):
            return
        misses = points - centers[codes]
        errors = misses.std(axis=0) / np.sqrt(len(points))
        if errors.any() and (np.abs(misses.mean(axis=0)) > _STANDARD_ERRORS * errors).any():
            raise ValueError(
                f"All new values lie between 0 and 1, unlike the fitted ones. {_FIT_WITH_SCALE}"
            )


def advice_on(doubts: dict[Hashable, str], recipe: Recipe) -> str:
    if next(iter(doubts.values())) == _UNSEEN:
        return "Check their spelling."
    advice = "Check the units, unless these rows are meant to differ so."
    if recipe.step(Rescale) is None and (recipe.low <= 0).all():
        advice += " To label raw rows, fit with scale=True, not on a frame that was scaled by hand."
    return advice


def describe_doubts(doubts: dict[Hashable, str]) -> str:
    name, why = next(iter(doubts.items()))
    return (
        f"Most new rows lie far outside the fitted data in {named('column', doubts)}: "
        f"{name!r} {why}."
    )


def _spaced(points: Floats) -> Floats:
    return points[:: len(points) // _ROWS_SAMPLED + 1]


def _sizes(values: Floats) -> Floats:
    sizes = np.abs(values, dtype=np.float64)
    # Undoing the steps leaves rounding noise where a value was 0.
    sizes[sizes <= 1e-12 * np.fmax.reduce(sizes, axis=0, initial=0)] = np.nan
    sizes.sort(axis=0)
    last = np.count_nonzero(sizes == sizes, axis=0) - 1
    ranks = (QUANTILES[:, None] * last + 0.5).astype(np.int64)
    return sizes[ranks, np.arange(sizes.shape[1])] if len(sizes) else np.full(ranks.shape, np.nan)


def _deviations(recipe: Recipe, matrix: Matrix) -> Floats:
    rescale = recipe.step(Rescale)
    if rescale is not None and rescale.method == "standard":  # which spares a pass over the rows
        return (recipe.low < recipe.high).astype(np.float64)
    return np.sqrt(matrix.variances() * matrix.count / max(matrix.count - 1, 1))


def _were_scaled(recipe: Recipe, matrix: Matrix) -> bool:
    if not (recipe.low <= 0).all() or not recipe.layout.is_plain:
        return False
    rescale = recipe.step(Rescale)
    if rescale is None and not recipe.low.any() and (recipe.high == 1).all():
        return not np.isin(_spaced(matrix.sample()), (0, 1)).all()
    varies = recipe.low < recipe.high
    if not (recipe.low[varies] < 0).all() or "log" in recipe.arguments():
        return False
    means, spreads = matrix.means(), np.sqrt(matrix.variances())
    if rescale is not None:
        means, spreads = means * rescale.divisor + rescale.offset, spreads * rescale.divisor
    may_have_had_gaps = recipe.missing != "drop" or matrix.count < matrix.height
    slack = _EFFECT_OF_GAPS if recipe.missing != "raise" and may_have_had_gaps else _ROUNDING
    # Some divide by n, and some by n - 1.
    has_unit_spread = np.abs(spreads[varies] - 1) <= slack + 1 / matrix.count
    return bool(varies.any() and has_unit_spread.all() and (np.abs(means) <= slack).all())


def _far_outside(recipe: Recipe, new: Matrix, sample: Floats) -> dict[Hashable, str]:
    low, high, _ = new.extremes
    margin = _FAR_OUTSIDE * (recipe.high - recipe.low)
    floor, ceiling = recipe.low - margin, recipe.high + margin
    suspects = np.nonzero((low < floor) | (high > ceiling))[0]
    if not len(suspects):
        return {}
    values = sample[:, suspects]
    outside = np.count_nonzero((values < floor[suspects]) | (values > ceiling[suspects]), axis=0)
    layout, doubts = recipe.layout, {}
    for column in suspects[2 * outside > len(sample)]:
        feature = layout.feature_of_column[column]
        encoding = layout.encodings[feature]
        if encoding is None or encoding.takes_log:
            doubts[layout.features[feature]] = (
                f"runs from {low[column]:.4g} to {high[column]:.4g}, but was fitted from "
                f"{recipe.low[column]:.4g} to {recipe.high[column]:.4g}"
            )
    return doubts


def _unseen(recipe: Recipe, sample: Floats) -> dict[Hashable, str]:
    if recipe.layout.is_plain:
        return {}
    return {
        name: _UNSEEN
        for name, encoding, span in recipe.layout.spans()
        if encoding is not None and 2 * encoding.unseen(sample[:, span]).sum() > len(sample)
    }
