"""Names for the array types that cross the core's boundary, and arrays fit for vectors."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]


def aligned(shape: tuple[int, ...], value: float) -> Floats:
    """`np.full` at the start of a cache line, so that no whole vector straddles two."""
    size = math.prod(shape)
    padded = np.full(size + 8, value)
    start = -padded.ctypes.data % 64 // 8
    return padded[start : start + size].reshape(shape)
