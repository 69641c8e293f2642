"""How far each group lies from the whole, on one scale for numbers and for levels.

An effect is a group's mean less the overall mean, in overall standard deviations. A level is a
column of 0 and 1, so its mean is a share. Every array here has a row for each trait that is
measured, and a column for each group.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.describing.bands import GREAT_CONTRAST, SLIGHT_CONTRAST
from pdcluster.core.describing.moments import Moments

# That of a level which one row in ten has. The deviation of a rarer level is so small that a
# handful of rows would outrank what the whole group shares.
_LEAST_DEVIATION_OF_A_SHARE = 0.3
# Between a group and the other rows, in standard deviations: half of what Cohen calls small.
_LEAST_CONTRAST = 0.1
_LEAST_STANDARD_ERRORS = 2  # one random group in twenty differs by so many
_LEAST_COVERAGE = 0.1  # a mean of fewer of a group's rows says nothing about the group
# Beyond this ratio of deviation to mean, not even a group of zeros has an effect of -0.5.
_MOST_VARIATION = 2
_LEAST_STEP_OF_SKEWED_MEANS = 0.1  # as a share of the overall mean
_ROUNDING = 1e-9
_MOST_LEVELS = 1000  # the rest are too rare in every group to have an effect


class Effects(NamedTuple):
    values: Floats
    overall: Floats  # (traits,)
    effects: Floats  # 0 for what is not worth telling
    contrasts: Floats  # as `effects`, but against the other rows, which a large group needs
    coverage: Floats  # the share of the group that has a value

    def keeping(self, is_kept: Bools) -> "Effects":
        return self._replace(effects=np.where(is_kept, self.effects, 0))


def _effects(
    values: Floats, overall: Floats, deviations: Floats, masses: Floats, gaps: Floats | float
) -> Effects:
    with np.errstate(all="ignore"):  # what is undefined fails the tests below
        effects = (values - overall[:, None]) / deviations[:, None]
        others = 1 - masses / masses.sum(axis=-1, keepdims=True)
        contrasts = effects / others
        coverage = np.broadcast_to(masses / (masses + gaps), values.shape)
    is_telling = np.isfinite(contrasts) & (np.abs(contrasts) >= _LEAST_CONTRAST)
    is_telling &= (coverage >= _LEAST_COVERAGE) & (others > _ROUNDING)
    return Effects(values, overall, effects, contrasts, coverage).keeping(is_telling)


def _deviations_of_shares(shares: Floats) -> Floats:
    return np.sqrt(np.maximum(shares * (1 - shares), _LEAST_DEVIATION_OF_A_SHARE**2))


def are_flags(moments: Moments) -> Bools:
    """Which columns hold only 0 and 1: anything between those would lower the variance."""
    shares = moments.overall
    has_most_variance = moments.deviations**2 >= shares * (1 - shares) * (1 - _ROUNDING)
    is_flag: Bools = (moments.low == 0) & (moments.high == 1) & has_most_variance
    return is_flag


def are_skewed(moments: Moments) -> Bools:
    """Which columns are amounts whose few large values hide all differences among the others."""
    means, deviations = moments.overall, moments.deviations
    # Refunds make some amounts negative, but never by as much as the largest is positive.
    is_amount = (means > 0) & (moments.low > -deviations)
    return is_amount & (deviations > _MOST_VARIATION * means) & ~are_flags(moments)


def of_numbers(moments: Moments) -> Effects:
    overall = moments.overall
    deviations = np.where(are_flags(moments), _deviations_of_shares(overall), moments.deviations)
    return _effects(moments.means, overall, deviations, moments.masses, moments.gaps)


def of_logarithms(plain: Moments, logarithms: Moments) -> Effects:
    """The effects of the logarithms beside the plain means, where those tell the same story."""
    found = of_numbers(logarithms)._replace(values=plain.means, overall=plain.overall)
    steps = (found.values - found.overall[:, None]) * np.sign(found.effects)
    least = np.minimum(np.abs(found.overall), plain.deviations) * _LEAST_STEP_OF_SKEWED_MEANS
    # A reader judges amounts by the ratio of the means that are shown, and twice is great.
    masses = plain.masses
    with np.errstate(all="ignore"):
        shares = masses / masses.sum(axis=1, keepdims=True)
        of_others = (found.overall[:, None] - shares * found.values) / (1 - shares)
        doublings = np.log2(found.values / of_others)
    contrasts = np.where(np.isnan(doublings), found.contrasts, GREAT_CONTRAST * doublings)
    return found._replace(contrasts=contrasts).keeping(steps > least[:, None])


def beyond_chance(found: Effects, sizes: Floats) -> Effects:
    """Without the slight effects that a random group of as many rows would often show."""
    others = 1 - sizes / sizes.sum()
    with np.errstate(all="ignore"):
        errors = np.sqrt(others / (sizes * found.coverage))
    least = np.minimum(_LEAST_STANDARD_ERRORS * errors, SLIGHT_CONTRAST * others)
    return found.keeping(np.abs(found.effects) >= least)


def beyond_single_rows(found: Effects, sizes: Floats) -> Effects:
    """Without the levels that only one row of a group has, unless it has no other."""
    rows = np.rint(found.values * found.coverage * sizes)
    return found.keeping((found.effects < 0) | (rows > 1) | (found.values == 1))


def of_shares(hits: Floats, masses: Floats, gaps: Floats | float = 0) -> Effects:
    """`hits` is the weight of the rows that have each trait, of the `masses` that have a value."""
    with np.errstate(all="ignore"):
        shares, overall = hits / masses, hits.sum(axis=1) / masses.sum()
    return _effects(shares, overall, _deviations_of_shares(overall), masses, gaps)


def of_gaps(gaps: Floats, masses: Floats) -> Effects:
    """Only having more gaps is told: the values of a group that has fewer speak for themselves."""
    found = of_shares(gaps, masses)
    return found.keeping(found.effects > 0)


class LevelCounts(NamedTuple):
    levels: Ints  # those that were counted, ascending
    hits: Floats  # (levels, groups)
    masses: Floats  # (groups,): the weight of the rows that have any level
    gaps: Floats

    @property
    def from_each_on(self) -> Floats:
        """For ordered levels, the `hits` of each and all above it."""
        return np.cumsum(self.hits[::-1], axis=0)[::-1]


def count_levels(
    levels: Ints, codes: Ints, weights: Floats, count: int, keeps_all: bool
) -> LevelCounts:
    """-1 is a gap in `levels`, and a row to skip in `codes`."""
    width = int(levels.max()) + 1
    counted = np.arange(width)
    if width > _MOST_LEVELS and not keeps_all:
        of_group = np.bincount(codes + 1, weights)[codes + 1]
        shares = np.divide(weights, of_group, out=np.zeros(len(codes)), where=codes >= 0)
        prominence = np.bincount(levels + 1, shares)[1:]
        counted = np.sort(np.argsort(-prominence, kind="stable")[:_MOST_LEVELS])
        places = np.full(width + 1, _MOST_LEVELS)
        places[counted], places[-1] = np.arange(_MOST_LEVELS), -1
        levels, width = places[levels], _MOST_LEVELS + 1
    cells = (levels + 1) * (count + 1) + (codes + 1)
    masses = np.asarray(np.bincount(cells, weights, (width + 1) * (count + 1)), np.float64)
    table = masses.reshape(width + 1, -1)[:, 1:]
    return LevelCounts(counted, table[1 : len(counted) + 1], table[1:].sum(axis=0), table[0])


def of_unordered(counts: LevelCounts) -> Effects:
    """The levels that a group has more of, and one that it lacks if that is the strongest."""
    found = of_shares(counts.hits, counts.masses, counts.gaps)
    is_kept = found.effects > 0
    if np.count_nonzero(found.overall) > 2:  # of two, the one that is lacking says nothing new
        is_kept |= _is_strongest(found.effects)
    return found.keeping(is_kept)


def of_ordered(counts: LevelCounts) -> Effects:
    """For each level, and then up to each, and then from each on: a group's strongest."""
    hits = counts.hits
    up_to = np.cumsum(hits, axis=0)
    found = of_shares(np.vstack([hits, up_to, counts.from_each_on]), counts.masses, counts.gaps)
    occurs = hits.any(axis=1)
    is_kept = found.effects > 0
    if np.count_nonzero(occurs) > 2:  # lacking the top level is plainer than having all others
        is_kept[: len(hits)] = True
    # A level that no row has would stretch a range for nothing.
    found = found.keeping(is_kept & np.tile(occurs, 3)[:, None])
    return found.keeping(_is_strongest(found.effects))


def _strengths(effects: Floats) -> Floats:
    """Rounded, so that the first of two equal effects wins whatever their last bits are."""
    return np.round(np.abs(effects) / _ROUNDING)


def _is_strongest(effects: Floats) -> Bools:
    is_strongest: Bools = np.arange(len(effects))[:, None] == _strengths(effects).argmax(axis=0)
    return is_strongest


def straddling(effects: Floats) -> Ints:
    """The traits in which some groups lie clearly above the whole and others clearly below it,
    the widest apart first."""
    margins = np.minimum(effects.max(axis=1), -effects.min(axis=1))
    order = np.argsort(-_strengths(margins), kind="stable")
    return np.asarray(order[margins[order] >= SLIGHT_CONTRAST])


def strongest(effects: Floats, most: int) -> tuple[Ints, Ints]:
    """The traits and groups of each group's `most` strongest effects, by group and strength."""
    traits = np.argsort(-_strengths(effects.T), axis=1, kind="stable")[:, :most]
    groups, places = np.nonzero(np.take_along_axis(effects.T, traits, axis=1))
    return traits[groups, places], groups
