"""Exact Lloyd iterations without a pass over the rows.

Late iterations move only rows that are nearly as close to a second centre, so a pass can bring
back a bounded number of those. Every other row keeps its cluster until some centre has drifted by
half the least margin among them, by the triangle inequality.
"""

from typing import NamedTuple, Self

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.blocks import Block
from pdcluster.core.kmeans.tally import Tally, tally
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import kernel, subroutine
from pdcluster.core.runtime.simd import Vector

_LEAST_IN_SAMPLE = 16  # fewer would say too little of how many there are in all
_LEAST_SHARE_OF_MASS_LEFT = 1e-3  # below it, a difference of sums has lost too many digits
_SAFETY = 1 + 1e-6  # far above the rounding errors of a margin
_GROUP = 4  # centres at a time, because each sum must wait for its own last term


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
    columns = np.pad(block.columns, ((0, 0), (0, spare))) if spare else block.columns
    far_away = np.full((-len(centers) % _GROUP, len(columns)), np.inf)
    found = np.empty(count + spare)
    _margins(columns, np.concatenate([centers, far_away]), found)
    return found[:count]


@kernel
def _margins(
    columns: Floats,  # (d, n in whole vectors)
    centers: Floats,  # (k in whole groups, d)
    found: Floats,  # (n,)
) -> None:
    width, count = columns.shape
    for start in range(0, count, simd.LANES):
        least = second = simd.splat(np.inf)
        for at in range(0, centers.size, _GROUP * width):
            a = b = c = d = simd.splat(0.0)
            for column in range(width):
                values = simd.load(columns, column * count + start)
                a = _add_square(a, values - simd.broadcast(centers, at + column))
                b = _add_square(b, values - simd.broadcast(centers, at + column + width))
                c = _add_square(c, values - simd.broadcast(centers, at + column + 2 * width))
                d = _add_square(d, values - simd.broadcast(centers, at + column + 3 * width))
            for square in (a, b, c, d):
                second = simd.minimum(second, simd.maximum(least, square))
                least = simd.minimum(least, square)
        simd.store(found, start, simd.sqrt(second) - simd.sqrt(least))


@subroutine
def _add_square(total: Vector, term: Vector) -> Vector:
    return simd.multiply_add(term, term, total)


class CloseCalls(NamedTuple):
    """The rows whose margin was under `margin` in the pass that gave `total` for `centers`."""

    block: Block
    margin: float
    centers: Floats
    origin: Floats
    total: Tally
    own: Tally  # their part of `total`

    @classmethod
    def of(cls, block: Block, margin: float, centers: Floats, origin: Floats, total: Tally) -> Self:
        own = tally(block.columns.T, block.weights, centers, origin)
        return cls(block, margin, centers, origin, total, own)

    def drift_to(self, centers: Floats) -> float:
        return float(np.linalg.norm(centers - self.centers, axis=1).max())

    def covers(self, centers: Floats) -> bool:
        """Whether no other row can have changed cluster on the way to these centres."""
        return 2 * _SAFETY * self.drift_to(centers) < self.margin

    def total_for(self, centers: Floats) -> Tally | None:
        """What a pass would count, but for distances, if every other row kept its cluster.

        None if a cluster has all but lost its rows.
        """
        total, before = self.total, self.own
        now = tally(self.block.columns.T, self.block.weights, centers, self.origin)
        total = total._replace(
            sizes=total.sizes + (now.sizes - before.sizes),
            mass=total.mass + (now.mass - before.mass),
            sums=total.sums + (now.sums - before.sums),
            fingerprint=total.fingerprint + (now.fingerprint - before.fingerprint),
        )
        return total if (total.mass > _LEAST_SHARE_OF_MASS_LEFT * self.total.mass).all() else None
