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
