"""Exact Lloyd iterations without a pass over the rows.

Late iterations move only rows that are nearly as close to a second centre, so a pass can bring
back a bounded number of those. Every other row keeps its cluster until some centre has drifted by
half the least margin among them, by the triangle inequality.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core import simd
from pdcluster.core.arrays import Floats
from pdcluster.core.blocks import Block
from pdcluster.core.jit import kernel
from pdcluster.core.kmeans.tally import Tally, tally

_LEAST_IN_SAMPLE = 16  # fewer would say too little of how many there are in all
_LEAST_SHARE_OF_MASS_LEFT = 1e-3  # below it, a difference of sums has lost too many digits
_SAFETY = 1 + 1e-6


def margin_for(share: float, sample: Block, centers: Floats) -> float:
    """The margin that about that share of the rows fall short of; 0 if there is no telling."""
    rank = int(share * len(sample.rows))
    if rank < _LEAST_IN_SAMPLE or len(centers) == 1:
        return 0.0
    return float(np.partition(margins(sample, centers), rank)[rank])


def margins(block: Block, centers: Floats) -> Floats:
    """How much farther each row's second nearest centre is than its nearest."""
    count = len(block.rows)
    spare = -count % simd.LANES
    found = np.empty(count + spare)
    _margins(
        np.pad(block.columns, ((0, 0), (0, spare))) if spare else block.columns, centers, found
    )
    return found[:count]


@kernel
def _margins(
    columns: Floats,  # (d, n in whole vectors)
    centers: Floats,  # (k, d)
    found: Floats,  # (n,)
) -> None:
    width, count = columns.shape
    last = len(centers) - 1
    for start in range(0, count, simd.LANES):
        least = second = simd.splat(np.inf)
        # Two centres at a time, because each sum must wait for its own last term.
        for one in range(0, last + 1, 2):
            other = one + (one < last)
            a, b = simd.splat(0.0), simd.splat(0.0 if one < last else np.inf)
            for column in range(width):
                values = simd.load(columns, column * count + start)
                to_a = values - simd.broadcast(centers, one * width + column)
                to_b = values - simd.broadcast(centers, other * width + column)
                a, b = a + to_a * to_a, b + to_b * to_b
            low, high = simd.minimum(a, b), simd.maximum(a, b)
            second = simd.minimum(simd.minimum(second, high), simd.maximum(least, low))
            least = simd.minimum(least, low)
        simd.store(found, start, simd.sqrt(second) - simd.sqrt(least))


class CloseCalls(NamedTuple):
    """The rows whose margin was under `margin` in the pass that gave `total` for `centers`."""

    block: Block
    margin: float
    centers: Floats
    origin: Floats
    total: Tally
    own: Tally  # their part of `total`

    def total_for(self, centers: Floats) -> Tally | None:
        """What a pass would count for other centres, but for distances; None if it takes one."""
        if 2 * _SAFETY * np.linalg.norm(centers - self.centers, axis=1).max() >= self.margin:
            return None
        total, before = self.total, self.own
        now = tally(self.block.columns.T, self.block.weights, centers, self.origin)
        total = total._replace(
            sizes=total.sizes + (now.sizes - before.sizes),
            mass=total.mass + (now.mass - before.mass),
            sums=total.sums + (now.sums - before.sums),
            fingerprint=total.fingerprint + (now.fingerprint - before.fingerprint),
        )
        return total if (total.mass > _LEAST_SHARE_OF_MASS_LEFT * self.total.mass).all() else None
