"""Random numbers that need no state, and so are the same on any thread."""

from typing import Any

import numpy as np

from pdcluster.core.runtime.jit import bare_kernel


@bare_kernel
def uniform(stream: int, position: int) -> Any:
    """A number in [0, 1) by SplitMix64 (Steele, Lea and Flood, 2014).

    Handing a NumPy generator to a kernel would cost more than a small fit.
    """
    bits = np.uint64(stream) + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def substream(stream: int, number: int) -> int:
    """A stream of random numbers of its own for each `number`, from any non-negative seed."""
    # Large odd multipliers scatter neighbouring seeds; the prime keeps the result within int64.
    return ((stream + 1) * 0x2545F4914F6CDD1D + number * 0x5851F42D4C957F2D) % (2**61 - 1)
