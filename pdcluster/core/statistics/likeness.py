"""Whether two fingerprints are of the same rows, in the same order and in the same units."""

import math

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.statistics.fingerprint import Fingerprint

# All in standard deviations. Values that passed through float32 or a CSV file of six digits are
# the same in any unit, while two rows that changed places show among a hundred million.
_ROUNDING = 1e-4
_EXACT = 1e-6
_MOST_NOISE = 1e-2  # between values in one unit, as rounding them for a report leaves
_MARGIN = 30  # by which the noise may exceed what four numbers show of it
_SLACK_OF_EVENNESS = 0.01


class Likeness:
    """Of the columns of `found` and `expected`, which have as many rows, pair by pair."""

    def __init__(
        self,
        found: Fingerprint,
        expected: Fingerprint,
        pairs: tuple[Ints | slice, Ints | slice] = (slice(None), slice(None)),
    ) -> None:
        own, others = pairs
        self._means = found.means[own], expected.means[others]
        self._spreads = found.spreads[own], expected.spreads[others]
        marks = expected.standardised[:, others]
        misses = np.abs(found.standardised[:, own] - marks)
        root = math.sqrt(expected.count)

        of_ends = np.maximum.reduce(misses[:2] / (1 + np.abs(marks[:2])))
        shifts = np.fmax(np.abs(np.subtract(*self._means)), np.abs(np.subtract(*self._spreads)))
        # Errors in single values reach a mean or a spread divided by the root of their number.
        is_rounded = root * shifts <= _MOST_NOISE * self._spreads[1]
        is_rounded &= (of_ends <= _MOST_NOISE) & (self._spreads[1] > 0)
        of_moments = np.divide(root * shifts, self._spreads[1], 0 * shifts, where=is_rounded)
        noise = np.fmax(of_ends, of_moments)

        self._is_same = is_rounded | (of_ends <= _ROUNDING)
        self._is_exact = noise <= _EXACT
        self._is_in_order = misses[2] <= root * np.fmax(_MARGIN * noise, _ROUNDING)
        self._is_in_units = is_rounded | ~(shifts > _ROUNDING * self._spreads[1])
        # Only the ends of two values multiply to -1, and any other such column may resemble it.
        self._has_many_values = marks[0] * marks[1] < -1 - _ROUNDING

    @property
    def has_same_values(self) -> bool:
        """In any order and any units."""
        return bool(self._is_same.all())

    @property
    def has_slipped(self) -> bool:
        """Whether the columns that are still the same show the rows in another order."""
        telling = self._is_same & self._has_many_values
        if self.has_same_values:
            telling = telling if telling.any() else self._is_same
            if (telling & self._is_exact & ~self._is_in_order).any():
                return True
        moved = np.count_nonzero(telling & ~self._is_in_order)
        return bool(2 * moved > np.count_nonzero(telling))

    @property
    def has_same_units(self) -> bool:
        return bool(self._is_in_units.all())

    @property
    def is_more_even(self) -> bool:
        """Whether the spreads that were found are more alike, as they are after scaling."""
        varies = (self._spreads[0] > 0) & (self._spreads[1] > 0)
        if not varies.any():
            return False
        found, expected = (np.ptp(np.log(spreads[varies])) for spreads in self._spreads)
        return bool(found < expected - _SLACK_OF_EVENNESS)

    def scaling(self) -> tuple[Floats, Floats]:
        """What to subtract from the found rows, and to divide them by, to give the expected."""
        found, expected = self._spreads
        varies = (found > 0) & (expected > 0)
        divisor = np.divide(found, expected, np.ones(len(varies)), where=varies)
        return self._means[0] - self._means[1] * divisor, divisor
