"""Room for the bounds of wide rows: a lower one for each centre, and an upper one for the best.

A centre's `travel` is the length of its path so far. A bound is stored together with the travel of
the moment, so it stays valid without being rewritten.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import aligned_empty, ceil_div
from pdcluster.core.kmeans.rows import TILE, Singles, padded
from pdcluster.core.kmeans.scanning.tiles import repeated
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import subroutine
from pdcluster.core.runtime.simd import LANES_FLOAT32

_MOST_BYTES = 2**27  # in a run: enough for 30,000 rows and 1,024 centres
_NOBODY = 255  # as an owner


class Ledger(NamedTuple):
    """If there is no room for every row, those of a tile share a few entries and a spare one."""

    lower: Singles  # (entries, k padded) plus the centre's travel
    upper: Singles  # (entries,) on the distance to the anchor, less its travel
    anchors: NDArray[np.int32]  # (entries,) the row's best cluster at its last scan
    owners: NDArray[np.uint8]  # (entries,) the lane of the row that an entry describes
    travel: Singles  # (k padded,)


def ledger_bytes(count: int, capacity: int) -> int:
    return 4 * math.prod(_shape(count, capacity))


def _shape(count: int, capacity: int) -> tuple[int, int]:
    tile_count, stride = ceil_div(count, TILE), padded(capacity, LANES_FLOAT32)
    if 4 * tile_count * TILE * stride <= _MOST_BYTES:
        return tile_count * TILE, stride
    shared = TILE // 2
    while shared > 1 and 4 * tile_count * (shared + 1) * stride > _MOST_BYTES:
        shared //= 2
    return tile_count * (shared + 1), stride


def blank_ledger(count: int, capacity: int) -> Ledger:
    entries, stride = _shape(count, capacity)
    return Ledger(
        lower=aligned_empty(entries * stride, np.float32).reshape(entries, stride),
        upper=np.empty(entries, np.float32),
        anchors=np.empty(entries, np.int32),
        owners=np.full(entries, _NOBODY, np.uint8),
        travel=np.zeros(stride, np.float32),
    )


def clear_ledger(ledger: Ledger) -> None:
    ledger.owners.fill(_NOBODY)


@subroutine
def home_entry(per_tile: int, tile: int, lane: int) -> int:
    shared = TILE if per_tile == TILE else per_tile - 1  # a power of two
    return tile * per_tile + (lane & (shared - 1))


@subroutine
def claim_entry(ledger: Ledger, per_tile: int, tile: int, lane: int, due: int) -> int:
    """The entry with a row's bounds, or else a blank one. `due` has the tile's due rows."""
    entry = home_entry(per_tile, tile, lane)
    owner = ledger.owners[np.uint64(entry)]
    if owner == lane:
        return entry
    # Two rows that are always due must not evict each other in turn.
    if owner != _NOBODY and due >> owner & 1:
        entry = (tile + 1) * per_tile - 1
    stride = len(ledger.travel)
    for at in range(entry * stride, (entry + 1) * stride, LANES_FLOAT32):
        simd.store(ledger.lower, at, repeated(0.0))
    ledger.upper[entry] = np.inf
    ledger.anchors[entry] = 0
    ledger.owners[entry] = lane
    return entry
