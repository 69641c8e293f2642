"""Names for the array types that cross the core's boundary, and arrays fit for vectors."""

import math
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

Number = TypeVar("Number", bound=np.generic)


def ceil_div(count: int, divisor: int) -> int:
    return (count + divisor - 1) // divisor


def aligned_empty(count: int, dtype: type[Number]) -> NDArray[Number]:
    """`np.empty` at the start of a cache line: a vector that straddles two loads at half rate."""
    spare = np.empty(count + 64, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + count]


def aligned(shape: tuple[int, ...], value: float) -> Floats:
    """`np.full` at the start of a cache line."""
    array = aligned_empty(math.prod(shape), np.float64)
    array.fill(value)
    return array.reshape(shape)


def read_only(array: NDArray[Number]) -> NDArray[Number]:
    """In C order. A kernel that only gets such arrays compiles once, and needs no copy of what a
    frame lends, which is read-only."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
