"""Whether the rows go round a valley, as those of a ring go round its hole.

A valley is sought along the straight line between two centres, so it is real only if that line is
about the best way from one to the other. Sparseness at a place is the radius of the ball that holds
a given number of rows, which needs no estimate of the rows' dimension.
"""

import numpy as np

from pdcluster.core.arrays import Floats, Ints

# Enough to show a hole, and few enough to measure in a millisecond.
_MOST_ROWS = 2048
# Rows tried as ways across the border, and rows of each side that tell its usual sparseness.
_PROBES = 24
# The line is probed at its ends too, since the mean of a curved cluster lies off its rows.
_STOPS = np.linspace(0, 1, 5)[:, None]
# In two columns, the radius that holds m rows has a relative error of 1 / (2 √m). The sparsest of
# some places is compared with the densest of others, so they must differ by several errors.
_HOLE_IN_ERRORS = 4.0
# Few rows are poor evidence of a valley too, so a hole need never be over 1.5 times as wide.
_LEAST_RANK_OF_AN_ERROR = 16
# Along a curve, a ball of twice the usual radius means half the usual density.
_THINNEST_PATH = 2.0


def has_detour(points: Floats, weights: Floats, members: Ints, ends: Floats) -> bool:
    """Whether the line between two `ends` leads through a hole, and a path of rows goes round it.

    `members` are the rows of the two clusters whose centres those are.
    """
    rows = points[_by_weight(members, weights[members])] - ends[0]
    line = ends[1] - ends[0]
    past_border = rows @ line / (line @ line) - 0.5
    sides = rows[past_border < 0], rows[past_border >= 0]
    # The root of the count is the usual balance between a ball's noise and its blur.
    rank = min(int(np.sqrt(len(rows))), *(len(side) - 1 for side in sides))
    if rank < 1:
        return False
    closest = np.argsort(abs(past_border), kind="stable")[:_PROBES]
    on_border = rows[closest] - past_border[closest, None] * line
    crossing = _radii(on_border, rows, rank).min()
    hole = 1 + _HOLE_IN_ERRORS / (2 * np.sqrt(max(rank, _LEAST_RANK_OF_AN_ERROR)))
    if _radii(_STOPS * line, rows, rank).max() <= hole * crossing:
        return False
    probes = (side[:: len(side) // _PROBES + 1] for side in sides)
    usual = max(np.median(_radii(some, rows, rank + 1)) for some in probes)  # each finds itself
    return bool(crossing < _THINNEST_PATH * usual)


def _by_weight(members: Ints, weights: Floats) -> Ints:
    """A systematic sample, in which a row occurs in proportion to its weight."""
    totals, count = np.cumsum(weights), min(len(members), _MOST_ROWS)
    sample: Ints = members[totals.searchsorted((np.arange(count) + 0.5) * (totals[-1] / count))]
    return sample


def _radii(places: Floats, rows: Floats, rank: int) -> Floats:
    """From each place to its `rank`-th nearest row."""
    squares = np.einsum("ij,ij->i", rows, rows) - 2 * places @ rows.T
    ranked = np.partition(squares, rank - 1, axis=1)[:, rank - 1]
    radii: Floats = np.sqrt(np.maximum(ranked + np.einsum("ij,ij->i", places, places), 0))
    return radii
