"""R's sums and means on x86-64, to the bit, on any processor.

R adds in row order with the 64-bit significand of the x87 unit, which NumPy offers on few
platforms. Here such a number is the exact sum of two float64, `high + low`. The arithmetic has no
branches, so the same lines serve Python floats, NumPy rows and compiled code.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.runtime.hot import switch_when_hot

_Number: TypeAlias = Any  # a float, or an array of them
_Average: TypeAlias = Callable[[Floats, Floats, Floats, Floats], None]

_ONE_STEP_DOWN = 2.0**-53  # x - x * this is the float64 next to x, towards 0
# A NumPy call costs about as much as this many operations on Python floats.
_LEAST_COLUMNS_FOR_ARRAYS = 20
# Loading Numba takes a few tenths of a second, which one table's scaling must not wait for.
_SECONDS_UNTIL_HOT = 0.1


def extended_sums(points: Floats) -> Floats:
    """R's `sum` of each column of `points` (n, d), which are finite."""
    return extended_means(points, np.ones(points.shape[1]))


def extended_means(points: Floats, counts: Floats) -> Floats:
    """R's `colMeans`: the sums over `counts`, rounded to 64 bits and then to 53."""
    if not (points.flags.c_contiguous and points.flags.writeable):
        points = points.copy()
    sums = np.zeros((2, points.shape[1]))
    _average(points, counts, sums[0], sums[1])
    means: Floats = sums[0]
    return means


def _two_sum(first: _Number, second: _Number) -> tuple[_Number, _Number]:
    """The rounded sum and its exact error: Knuth, Seminumerical Algorithms, 4.2.2."""
    total = first + second
    from_second = total - first
    return total, (first - (total - from_second)) + (second - from_second)


def _rounded(large: _Number, small: _Number, tiny: _Number) -> tuple[_Number, _Number]:
    """`large + small + tiny` to 64 bits, ties to even. `tiny` is under the last bit of `small`."""
    high = large + small
    low = small - (high - large)
    # Just under a power of two the steps are half as large.
    truncated = high - high * _ONE_STEP_DOWN * ((low < 0) != (high < 0))
    # Its leading power of two: Rump (2009), SIAM Journal on Scientific Computing 31.
    stretched = truncated * (2.0**52 + 1)
    power = abs(stretched - stretched * (1 - _ONE_STEP_DOWN))
    # The last bit of `shift` is the 64th of the sum, so adding it makes the processor round there.
    shift = power * (1.5 * 2.0**-11)
    kept = (low + shift) - shift
    lost = low - kept
    is_past_half = (abs(lost) == power * 2.0**-64) & (tiny != 0) & ((tiny < 0) == (lost < 0))
    return high, kept + 2 * lost * is_past_half


def _added(high: _Number, low: _Number, value: _Number) -> tuple[_Number, _Number]:
    large, error = _two_sum(high, value)
    small, tiny = _two_sum(error, low)
    return _rounded(large, small, tiny)


def _quotient(high: _Number, low: _Number, count: _Number) -> _Number:
    quotient = high / count
    # Veltkamp's split: either half has at most 27 bits, so its product with a count is exact.
    spread = quotient * (2.0**27 + 1)
    head = spread - (spread - quotient)
    remainder = (high - head * count) - (quotient - head) * count + low
    high, low = _rounded(quotient, remainder / count, 0.0)
    return high + low


def _average_interpreted(points: Floats, counts: Floats, high: Floats, low: Floats) -> None:
    """`high` and `low` start as zeros, and `high` ends as the means."""

    def mean_of(values: Any, count: _Number) -> _Number:
        total = 0.0, 0.0
        for value in values:
            total = _added(*total, value)
        return _quotient(*total, count)

    if points.shape[1] >= _LEAST_COLUMNS_FOR_ARRAYS:
        high[:] = mean_of(points, counts)
    else:
        high[:] = list(map(mean_of, points.T.tolist(), counts.tolist()))


def _average_compiled(points: Floats, counts: Floats, high: Floats, low: Floats) -> None:
    for row in range(points.shape[0]):
        for column in range(points.shape[1]):
            high[column], low[column] = _added(high[column], low[column], points[row, column])
    for column in range(points.shape[1]):
        high[column] = _quotient(high[column], low[column], counts[column])


def _compile() -> _Average:
    from pdcluster.core.runtime.jit import bare_kernel, subroutine

    for helper in (_two_sum, _rounded, _added, _quotient):
        subroutine(helper)
    return bare_kernel(_average_compiled)


_average = switch_when_hot(cast(_Average, _average_interpreted), _compile, _SECONDS_UNTIL_HOT)
