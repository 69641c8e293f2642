import numpy as np
import pytest

from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import kernel, subroutine


@subroutine
def gap(a, b):
    return simd.absolute(a - b)


@kernel
def every_operation(a, b, out):
    x, y = simd.load(a, 1), simd.load(b, 1)
    lanes = out.shape[1]
    running = x * y
    running += x / y + simd.splat(a[0])
    simd.store(out, 0, running)
    simd.store(out, lanes, simd.sqrt(gap(x, y)))
    simd.store(out, 2 * lanes, simd.where(x <= y, simd.maximum(x, y), simd.minimum(x, y)))
    simd.store(out, 3 * lanes, simd.multiply_add(x, y, x))
    first_lowest = simd.first_bit(simd.bits(x == simd.splat(simd.lowest(x))))
    return simd.total(x), simd.highest(x), first_lowest, simd.bits(x < y)


@pytest.mark.parametrize(
    ("dtype", "lanes"), [(np.float64, simd.LANES), (np.float32, simd.LANES_FLOAT32)]
)
def test_operations_equal_numpy(dtype, lanes):
    a, b = np.random.default_rng(0).integers(1, 50, (2, lanes + 1)).astype(dtype)
    out = np.empty((4, lanes), dtype)
    scalars = every_operation(a, b, out)
    x, y = a[1:], b[1:]
    np.testing.assert_array_equal(out, [x * y + (x / y + a[0]), abs(x - y) ** 0.5, y, x * y + x])
    assert scalars == (x.sum(), x.max(), x.argmin(), (x < y) @ 2 ** np.arange(lanes))


@kernel
def integer_products(values, codes, totals):
    for start in range(0, values.size, simd.LANES):
        simd.store_integers(codes, start, simd.load_doubles(values, start, values.size - start))
    row, zero = simd.load(codes, 0), simd.splat(np.int32(0))
    a = simd.add_products(row, simd.load(codes, simd.LANES_INT16), zero)
    b = simd.add_products(row, simd.load(codes, 2 * simd.LANES_INT16), zero)
    c = simd.add_products(row, simd.load(codes, 3 * simd.LANES_INT16), zero)
    simd.store(totals, 0, simd.four_totals(a, b, c, simd.add_products(row, row, c)))


def test_products_of_integers_are_exact():
    values = np.random.default_rng(0).integers(-5000, 5000, (4, simd.LANES_INT16))
    values[-1, -3:] = 0  # these are left out, and must arrive as zeros
    codes, totals = np.ones(values.shape, np.int16), np.empty(4, np.int32)
    integer_products(values.ravel()[:-3].astype(np.float32), codes, totals)
    own, a, b, c = values @ values[0]
    np.testing.assert_array_equal(codes, values)
    np.testing.assert_array_equal(totals, [a, b, c, c + own])
