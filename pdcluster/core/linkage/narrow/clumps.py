"""Rows only a few float steps apart, moved to where a k-d tree can tell their centres apart.

The tree rounds each centre to a float, so within such a clump every centre is a candidate for every
other. Near zero, floats are finer. So the clumps are moved there, and merge first on their own.

Each column is cut wherever its values leave a gap, and rows on the same side of all cuts are a
clump. Clusters from two clumps are a gap apart, and so are their centres. Below that height, the
merges depend only on the distances within clumps, which moving keeps to the bit.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage.duplicates import first_equal_rows
from pdcluster.core.linkage.edges import Edges

# As a share of the largest value: a thousand float steps, beside which rounding is slight.
_GAP = 2.0**-42
# A sample notices clumps from about 250 rows. Smaller ones slow a search by little.
_SAMPLING_STEP, _LEAST_SAMPLED = 64, 4


class Clumps(NamedTuple):
    rows: Ints  # those that share a clump with another
    points: Floats  # the same rows, moved; one more column keeps several clumps apart
    gap: float


def find_clumps(points: Floats) -> Clumps | None:
    """None unless one of them is large. No two rows may be equal."""
    sample = points[::_SAMPLING_STEP]
    gap = _GAP * float(np.abs(sample).max())
    if np.bincount(_first_in_clump(sample, gap)).max() < _LEAST_SAMPLED:
        return None
    firsts = _first_in_clump(points, gap)
    moved = _near_zero(points, firsts)
    rows = np.flatnonzero(np.bincount(firsts)[firsts] > 1)
    if not firsts.any():
        return Clumps(rows, moved, np.inf)
    return Clumps(rows, np.column_stack([moved[rows], gap * firsts[rows]]), gap)


def merges_within(clumps: Clumps, merges: Edges, power: int, weights: Floats) -> Edges:
    """The first merges of the moved rows, as far as they are also those of all rows."""
    # Half the gap allows for rounding. Ward's heights shrink with weights below 1.
    ceiling = np.power(clumps.gap / 2, power) * min(weights.min(), 1.0)
    count = np.maximum.accumulate(merges.heights).searchsorted(ceiling)
    return Edges(clumps.rows[merges.pairs[:count]], merges.heights[:count])


def _first_in_clump(points: Floats, gap: float) -> Ints:
    cuts_below = np.empty(points.shape)
    for column, values in enumerate(points.T):
        ascending = np.sort(values)
        cuts = ascending[1:][np.diff(ascending) > gap]
        cuts_below[:, column] = cuts.searchsorted(values, side="right")
    return first_equal_rows(cuts_below)


def _near_zero(points: Floats, firsts: Ints) -> Floats:
    """Each row less its clump's first, in the columns where that is exact for the whole clump.

    Subtracting within a factor of two is exact (Sterbenz, 1974). Other columns are near zero.
    """
    moved = np.empty(points.shape)
    for column, values in enumerate(points.T):
        origins = values[firsts]
        strays = np.bincount(firsts, np.abs(values - origins) > np.abs(origins) / 2)
        moved[:, column] = values - np.where(strays[firsts] > 0, 0.0, origins)
    return moved
