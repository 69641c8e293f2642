"""Powers and angles of vectors, by series: the C library takes one lane at a time."""

import math

from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import Vector

# Highest term first. log2 m = s * series(s²), where s = (m − 1) / (m + 1); and 2**f = series(f).
_LOG_SERIES = tuple(2 / math.log(2) / (2 * term + 1) for term in range(9, -1, -1))
_EXP_SERIES = tuple(math.log(2) ** term / math.factorial(term) for term in range(12, -1, -1))
# atan t = t * series(t²). Twelve terms reach the last bit up to tan(π/16).
_ARCTANGENT_SERIES = tuple((-1) ** term / (2 * term + 1) for term in range(11, -1, -1))
_TAN_OF_EIGHTH = math.sqrt(2.0) - 1  # of π / 8
_TAN_OF_SIXTEENTH, _TAN_OF_THREE_SIXTEENTHS = 0.198912367379658, 0.668178637919299
_ROUNDER = 1.5 * 2.0**52  # adding it leaves no bits for a fraction


@subroutine
def power(bases: Vector, exponent: float, like_r: bool) -> Vector:
    """`bases ** exponent` for bases from 0 and a positive exponent.

    The C library gives R's bits, one lane at a time. The series are several times faster, and
    good to a few units in the last place where the result is not far from 1.
    """
    if like_r:
        return simd.power(bases, simd.splat(exponent))
    zero, one, rounder = simd.splat(0.0), simd.splat(1.0), simd.splat(_ROUNDER)
    octaves = simd.binary_exponent(bases * simd.splat(math.sqrt(2.0)))
    mantissas = bases * simd.two_to(zero - octaves)
    ratios = (mantissas - one) / (mantissas + one)
    logs = (octaves + ratios * _series(_LOG_SERIES, ratios * ratios)) * simd.splat(exponent)
    logs = simd.minimum(simd.maximum(logs, simd.splat(-1023.0)), simd.splat(1024.0))
    whole = (logs + rounder) - rounder
    return simd.where(zero < bases, simd.two_to(whole) * _series(_EXP_SERIES, logs - whole), zero)


@subroutine
def angle(opposite: Vector, adjacent: Vector) -> Vector:
    """`atan2(opposite, adjacent)` for sides from 0, good to a few units in the last place."""
    short, long = simd.minimum(opposite, adjacent), simd.maximum(opposite, adjacent)
    # Turn back by the nearest of 0, π/8 and π/4, after which the series is short.
    is_middling = long * simd.splat(_TAN_OF_SIXTEENTH) < short
    is_steep = long * simd.splat(_TAN_OF_THREE_SIXTEENTHS) < short
    slope = simd.where(is_middling, simd.splat(_TAN_OF_EIGHTH), simd.splat(0.0))
    slope = simd.where(is_steep, simd.splat(1.0), slope)
    turn = simd.where(is_middling, simd.splat(math.pi / 8), simd.splat(0.0))
    turn = simd.where(is_steep, simd.splat(math.pi / 4), turn)
    tangent = (short - slope * long) / (long + slope * short)
    smaller = turn + tangent * _series(_ARCTANGENT_SERIES, tangent * tangent)
    return simd.where(adjacent < opposite, simd.splat(math.pi / 2) - smaller, smaller)


@subroutine
def _series(coefficients: tuple[float, ...], x: Vector) -> Vector:
    """Horner's rule on the even and the odd terms apart, which halves the chain of latencies."""
    squares, newer, older = x * x, simd.splat(0.0), simd.splat(0.0)
    for coefficient in coefficients:
        newer, older = older * squares + simd.splat(coefficient), newer
    return newer + older * x
