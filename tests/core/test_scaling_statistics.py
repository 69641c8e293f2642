"""Centres and spreads, against R's bits, exact fractions and NumPy."""

import math
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pdcluster
from pdcluster.core.runtime import hot
from pdcluster.core.statistics.extended import extended_means, extended_sums
from pdcluster.core.statistics.scaling import apply_scaling, fit_scaling
from tests.reference import r_answers

FLOAT32 = float(np.finfo(np.float32).eps)


@pytest.fixture(params=[False, True], ids=["interpreted", "compiled"])
def either_path(request):
    with hot.forced(request.param):
        yield


def fitted(points, method="standard", **options):
    extremes = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    return fit_scaling(points.T, *extremes, method, **options)


def scaled(values, method, **options):
    points = np.array(values, np.float64)[:, None]
    apply_scaling(points, *fitted(points, method, **options))
    return points[:, 0]


def to_64_bits(number):
    exponent = math.frexp(number)[1]
    if abs(number) < Fraction(2) ** (exponent - 1):  # float() rounded it up to a power of two
        exponent -= 1
    step = Fraction(2) ** (exponent - 64)
    return round(number / step) * step


def test_extended_sums_round_as_exact_fractions_do(either_path):
    rng = np.random.default_rng(0)
    # These powers put terms on, just over and just under the ties at 53 and at 64 bits.
    powers = rng.choice([0, -11, -52, -53, -54, -63, -64, -65, -66, -117, -140], (6, 1500))
    points = np.hstack([rng.integers(-3, 4, powers.shape) * 2.0**powers, rng.normal(size=(6, 200))])
    totals = [Fraction(0)] * points.shape[1]
    for row in points:
        totals = [to_64_bits(total + Fraction(x)) for total, x in zip(totals, row, strict=True)]
    assert extended_sums(points).tolist() == [float(total) for total in totals]
    means = extended_means(points, np.full(len(totals), 6.0))
    assert means.tolist() == [float(to_64_bits(total / 6)) for total in totals]


@pytest.mark.parametrize(("name", "rows", "by"), [("sevenths", 2000, 7), ("wide_tenths", 40, 10)])
def test_centres_and_spreads_have_the_bits_of_r(either_path, name, rows, by):
    answers = r_answers("scaling")
    points = np.array(answers["numerators"], float).reshape(rows, -1, order="F") / by
    expected = np.array([answers[name]["center"], answers[name]["scale"]], float)
    np.testing.assert_array_equal(fitted(points), expected)


def test_scaled_trees_of_survey_answers_are_those_of_r():
    for survey in r_answers("scaling")["surveys"]:
        tree = pd.DataFrame(survey["answers"]).cluster.hclust(survey["method"], scale=True)
        assert tree.merges.tolist() == survey["merge"]


@pytest.mark.parametrize("shape", [(2001, 3), (40_000, 9), (2500, 130), (17_000, 1)])
@pytest.mark.parametrize("method", ["standard", "robust"])
def test_large_tables_match_numpy_in_any_layout(shape, method):
    rng = np.random.default_rng(0)
    offsets = np.sort(rng.normal(size=shape), axis=0)
    offsets[rng.integers(shape[0], size=50), 0] = np.nan
    points = offsets + 1e9
    offset, divisor = fitted(points, method)
    if method == "standard":
        np.testing.assert_allclose(offset, np.nanmean(points - 1e9, axis=0) + 1e9, rtol=1e-15)
        np.testing.assert_allclose(divisor, np.nanstd(points - 1e9, axis=0, ddof=1), rtol=1e-12)
    else:
        np.testing.assert_allclose(offset, np.nanmedian(points, axis=0), rtol=1e-15)
    np.testing.assert_array_equal(fitted(np.asfortranarray(points), method), (offset, divisor))
    np.testing.assert_array_equal(fitted(points[:, -1:], method), (offset[-1:], divisor[-1:]))
    for order in "CF":
        copy = points.copy(order)
        apply_scaling(copy, offset, divisor)
        np.testing.assert_array_equal(copy, (points - offset) / divisor)


@pytest.mark.parametrize("method", ["standard", "robust", "range"])
@pytest.mark.parametrize("total", [1, 1e6])
def test_a_float32_sum_of_shares_is_constant(method, total):
    shares = np.random.default_rng(0).dirichlet(np.ones(6), 500) * total
    sums = shares.astype(np.float32).sum(axis=1)
    assert np.ptp(sums) > 0
    assert np.abs(scaled(sums, method, precision=FLOAT32)).max() < 1e-6


def test_float32_measurements_are_no_noise():
    latitudes = np.random.default_rng(0).uniform(40.700, 40.701, 500).astype(np.float32)
    assert scaled(latitudes, "standard", precision=FLOAT32).std() == pytest.approx(1, abs=0.01)
    with_a_zero = scaled([*latitudes, 0], "robust", precision=FLOAT32)
    assert np.ptp(np.quantile(with_a_zero, [0.25, 0.75])) == pytest.approx(1)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("usual", [0.19, 0.01, 0])
def test_robust_scaling_does_not_divide_by_rounding_noise(dtype, usual):
    net = np.random.default_rng(0).uniform(1, 500, 1000).astype(dtype)
    rates = np.where(np.arange(1000) % 10, usual, 0.07).astype(dtype)
    gross = net * dtype(0.3) + net * dtype(0.7) + net * rates
    found = scaled((gross - net) / net, "robust", precision=float(np.finfo(dtype).eps))
    assert np.abs(found).max() == pytest.approx(3.33, abs=0.01)


def test_robust_scaling_ignores_a_wild_value():
    assert scaled([1, 2, 3, 4, 1e20], "robust")[:4].tolist() == [-1, -0.5, 0, 0.5]


def test_scaling_a_table_does_not_load_numba():
    code = """
import sys, numpy as np, pandas as pd, pdcluster
for shape in (200, 4), (100_000, 4):
    pd.DataFrame(np.random.default_rng(0).normal(size=shape)).cluster.scale()
assert "numba" not in sys.modules
"""
    subprocess.run(
        [sys.executable, "-c", code], check=True, cwd=Path(pdcluster.__file__).parents[1]
    )
