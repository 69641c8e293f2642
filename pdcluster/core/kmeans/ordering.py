"""An order of the rows that does not depend on the order in which they came.

Rows are sorted along a fixed direction. A hash would not do, because standardising the same rows in
another order changes the last bits of every value. That moves a row along the direction by far less
than the distance to its neighbours.
"""

from functools import lru_cache

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans.rows import Places, Points, place_type, rows_per_block
from pdcluster.core.runtime.threads import run_blocks

_LEAST_RANGE = 1e-300  # a smaller one has no finite inverse


def canonical_order(points: Points, weights: Floats, ranges: Floats, origin: Floats) -> Places:
    """The places of the rows in that order. Only equal rows of equal weight keep their own.

    `ranges` and `origin` are those of the columns, as from `column_frame`.
    """
    count, width = points.shape
    direction = _direction(width) / np.maximum(ranges[:width], _LEAST_RANGE)
    origin = origin[:width]  # makes a constant column 0, whatever its direction
    has_origin = np.count_nonzero(origin) > 0
    # Plain numbers sort several times faster than `argsort`, so a key's last bits hold its place.
    place_bits = (1 << count.bit_length()) - 1
    keys = np.empty(count)
    bits = keys.view(np.int64)

    def project(start: int, stop: int) -> None:
        block = np.asarray(points[start:stop], np.float64)
        np.einsum(
            "ij,j->i", block - origin if has_origin else block, direction, out=keys[start:stop]
        )
        bits[start:stop] &= ~place_bits
        bits[start:stop] |= np.arange(start, stop)

    run_blocks(project, count, rows_per_block(width))
    keys.sort()
    places = bits.astype(place_type(count))
    places &= place_bits
    bits &= ~place_bits
    _break_ties(points, weights, keys, places)
    return places


def in_order(points: Points, places: Places) -> Points:
    """`points[places]` on all threads, since each row is a wait for memory."""
    ordered = np.empty_like(points)

    def gather(start: int, stop: int) -> None:
        # Under the default mode, NumPy would fill a buffer first.
        points.take(places[start:stop], axis=0, out=ordered[start:stop], mode="clip")

    run_blocks(gather, len(points), rows_per_block(points.shape[1]))
    return ordered


@lru_cache(maxsize=8)
def _direction(width: int) -> Floats:
    """Random, so that different rows of small whole numbers do not project to one point."""
    return np.random.default_rng(0).uniform(1, 2, width)


def _break_ties(points: Points, weights: Floats, keys: Floats, places: Places) -> None:
    """Sort the rows that share a key by their columns and their weights."""
    (tied,) = (keys[1:] == keys[:-1]).nonzero()
    if not len(tied):
        return

    def keys_of_unequal_rows(start: int, stop: int) -> Floats:
        pairs = tied[start:stop]
        first, second = places[pairs], places[pairs + 1]
        differs = points.take(first, axis=0) != points.take(second, axis=0)
        unequal = differs.ravel().nonzero()[0] // points.shape[1]
        if len(weights):
            unequal = np.append(unequal, np.flatnonzero(weights[first] != weights[second]))
        return np.unique(keys[pairs[unequal]]) if len(unequal) else keys[:0]

    found = run_blocks(keys_of_unequal_rows, len(tied), rows_per_block(points.shape[1]))
    shared = np.concatenate(found)
    if not len(shared):
        return
    shared = np.unique(shared)
    starts = keys.searchsorted(shared, "left")
    lengths = keys.searchsorted(shared, "right") - starts
    positions = np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)
    members = places[positions]
    criteria = [*points[members].T, keys[positions]]  # the last one counts most
    if len(weights):
        criteria.insert(0, weights[members])
    places[positions] = members[np.lexsort(criteria)]
