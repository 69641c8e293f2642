"""Whether the rows thin out between two neighbouring clusters.

Take the rows that lie in a convex tube around the line through two centres, and project them on
that line. If the data has one peak, so has the projection (for log-concave densities this is
Prékopa's theorem), however skewed or flat it is. So a valley in it is evidence of two clusters.

The tube's cross-section is the border that the two clusters share, which keeps other clusters out.
The clusters' own rows would not do: they narrow toward that border even in uniform noise.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.kmeans import nearest
from pdcluster.core.runtime.jit import bare_kernel, light_kernel
from pdcluster.core.runtime.threads import checkpoint, run_tasks
from pdcluster.core.scores.choosing import LEAST_ROWS_PER_PEAK

# A line has this many steps from one centre to the other, and goes on for a quarter beyond each.
_STEPS = 64
_MARGIN = _STEPS // 4
# At a line's ends, the squared distances to its centres differ by this share of its own square.
_FARTHEST_LEAD = 1 + 2 * _MARGIN / _STEPS
_LEAD_NEAR_A_BORDER = 1 / 3  # likewise, at the ends of its middle third
# Windows in steps: half-widths around a centre, and stretches between the centres. They range
# from clusters that are points to clusters that overlap, and from equal spreads to unequal ones.
_PEAKS = np.array([1, 4, 8, 14])
_VALLEYS = np.array(
    [(2, 62), (8, 56), (16, 48), (22, 42), (27, 37), (4, 20), (12, 32), (32, 52), (44, 60)]
)
# A dip of less than a tenth is no valley, however many rows show it.
_SHALLOWEST = 0.9
# A row draws its centre toward itself, and so away from the border. The rows that follow the
# centre draw it further, so the row is moved back by twice its own pull.
_PULLS = 2.0
# A cluster that is a piece of a larger one adjoins another piece among its nearest few.
_NEIGHBORS = 4
_TERMS_PER_CALL = 1 << 25  # well under a second, so that Ctrl-C is heard
_DIFFERENCES_AT_ONCE = 1 << 16  # half a megabyte
_LINES_AT_ONCE = 256  # their windows stay in the cache
# With fewer, the time goes to the interpreter, for which threads only wait on each other.
_LEAST_VALUES_FOR_THREADS = 5000


class Cells(NamedTuple):
    """The rows nearest to each of some distinct centres, and the borders between neighbours."""

    k: int  # how many centres were given, with those of stray rows
    centers: Floats
    codes: Ints
    touching: Bools  # (k, k) above the diagonal: whether a row lies near the border of the two
    pairs: Ints  # (m, 2) neighbours with a clear line between them
    evidence: Floats  # of a valley on each of those lines, in standard deviations


class _Counts(NamedTuple):
    touching: Bools
    bins: Floats  # (2, pairs, steps): along each line, the sums of weights and of their squares


def cells_of(points: Floats, weights: Floats, partitions: Sequence[Floats]) -> list[Cells]:
    """For each set of centres that has at least two with rows enough for a peak."""
    is_column = points.shape[1] == 1
    count = _column_counter(points, weights) if is_column else partial(_in_tubes, points, weights)

    def survey(given: Floats) -> tuple[Cells, Floats] | None:
        centers, codes = _without_strays(points, given)
        if len(centers) < 2:
            return None
        apart = _squares_between(centers)
        pairs = _neighbors(apart)
        touching, bins = count(centers, codes, apart, pairs)
        codes = codes.astype(np.min_scalar_type(len(centers)))
        return Cells(len(given), centers, codes, touching, pairs, np.empty(len(pairs))), bins

    largest_first = [centers for centers in partitions[::-1] if len(centers) > 1]
    if points.size < _LEAST_VALUES_FOR_THREADS:
        outcomes = [survey(centers) for centers in largest_first]
    else:
        outcomes = run_tasks(survey, largest_first)
    surveys = [outcome for outcome in outcomes if outcome is not None]
    if not surveys:
        return []
    # The lines of all partitions are judged together, which on few rows is several times quicker.
    bins = np.concatenate([each for _, each in surveys], axis=1)
    starts = range(0, bins.shape[1], _LINES_AT_ONCE)
    evidence = np.concatenate([_evidence(bins[:, at : at + _LINES_AT_ONCE]) for at in starts])
    for cells, _ in surveys:
        cells.evidence[:], evidence = evidence[: len(cells.pairs)], evidence[len(cells.pairs) :]
    return [cells for cells, _ in surveys]


def _without_strays(points: Floats, centers: Floats) -> tuple[Floats, Ints]:
    """The centres that are nearest to enough rows for a peak, and each row's nearest of them.

    Any other has no valley on either side, and would join the clusters around it. A centre that
    repeats an earlier one has no rows at all.
    """
    codes, _ = nearest(points, centers, with_squares=False)
    has_peak = np.bincount(codes, minlength=len(centers)) >= LEAST_ROWS_PER_PEAK
    kept = centers[has_peak]
    if 1 < len(kept) < len(centers):
        strays = np.flatnonzero(~has_peak[codes])
        codes = (np.cumsum(has_peak) - 1)[codes]
        if len(strays):
            codes[strays], _ = nearest(points[strays], kept, with_squares=False)
    return kept, codes


def _squares_between(centers: Floats) -> Floats:
    apart = np.zeros((len(centers), len(centers)))
    step = _DIFFERENCES_AT_ONCE // centers.size + 1
    for start in range(0, len(centers), step):
        apart[start : start + step] = ((centers[start : start + step, None] - centers) ** 2).sum(2)
    return apart


def _neighbors(apart: Floats) -> Ints:
    """The pairs of a spanning tree, and near pairs with no other centre nearer to their middle."""
    nearest_others = np.argsort(apart, axis=1, kind="stable")[:, 1 : _NEIGHBORS + 1].copy()
    chosen = np.zeros(apart.shape, np.bool_)
    _mark_neighbors(apart, nearest_others, np.zeros(len(apart), np.int64), chosen)
    return np.column_stack(chosen.nonzero())


@light_kernel
def _mark_neighbors(
    apart: Floats,
    nearest_others: Ints,
    sources: Ints,  # each centre's nearest in the tree, or -1 once it has joined; at first 0
    chosen: Bools,  # (k, k), above the diagonal
) -> None:
    count = len(apart)
    for center in range(count):
        for other in nearest_others[center]:
            is_clear = True
            for third in range(count):
                if apart[center, third] + apart[other, third] < apart[center, other]:
                    is_clear = False
                    break
            if is_clear:
                chosen[min(center, other), max(center, other)] = True
    # Prim's algorithm
    joined, sources[0] = 0, -1
    for _ in range(count - 1):
        joining, shortest = -1, np.inf
        for center in range(count):
            if sources[center] < 0:
                continue
            if apart[center, joined] < apart[center, sources[center]]:
                sources[center] = joined
            if joining < 0 or apart[center, sources[center]] < shortest:
                joining, shortest = center, apart[center, sources[center]]
        chosen[min(joining, sources[joining]), max(joining, sources[joining])] = True
        joined, sources[joining] = joining, -1


def _column_counter(points: Floats, weights: Floats) -> Callable[..., _Counts]:
    """In one column a tube holds every row, so one sort serves all lines. None has a way round."""
    order = np.argsort(points[:, 0])
    column, totals = points[order, 0], np.zeros((2, len(points) + 1))
    np.cumsum([weights[order], weights[order] ** 2], axis=1, out=totals[:, 1:])
    places = np.arange(-_MARGIN, _STEPS + _MARGIN + 1) / _STEPS

    def count(centers: Floats, codes: Ints, apart: Floats, pairs: Ints) -> _Counts:
        starts, stops = centers[pairs.T]
        edges = column.searchsorted(starts + (stops - starts) * places)
        return _Counts(np.zeros(apart.shape, np.bool_), abs(np.diff(totals[:, edges])))

    return count


def _in_tubes(
    points: Floats, weights: Floats, centers: Floats, codes: Ints, apart: Floats, pairs: Ints
) -> _Counts:
    shares = weights / np.bincount(codes, weights)[codes]
    touching = np.zeros(apart.shape, np.bool_)
    bins = np.zeros((2, len(pairs), _STEPS + 2 * _MARGIN))
    columns, squares = np.ascontiguousarray(centers.T), np.empty(len(centers))
    block_size = _TERMS_PER_CALL // (centers.size + pairs.size) + 1
    for start in range(0, len(points), block_size):
        checkpoint()
        rows = slice(start, start + block_size)
        block = points[rows], weights[rows], codes[rows], shares[rows]
        _count_along(*block, columns, apart, pairs, squares, touching, bins)
    return _Counts(touching, bins)


@bare_kernel
def _count_along(
    points: Floats,  # (n, d)
    weights: Floats,
    codes: Ints,  # each row's nearest centre
    shares: Floats,  # each row's share of its cluster's weight
    centers: Floats,  # (d, k)
    apart: Floats,  # (k, k) squared distances between the centres
    pairs: Ints,  # (m, 2)
    squares: Floats,  # (k,) scratch
    touching: Bools,
    bins: Floats,
) -> None:
    count = len(squares)
    for row in range(len(points)):
        for center in range(count):
            squares[center] = 0.0
        for column in range(points.shape[1]):
            value = points[row, column]
            for center in range(count):
                difference = value - centers[column, center]
                squares[center] += difference * difference
        own = codes[row]
        runner_up = 1 if own == 0 else 0
        for center in range(count):
            if center != own and squares[center] < squares[runner_up]:
                runner_up = center
        if squares[runner_up] - squares[own] < _LEAD_NEAR_A_BORDER * apart[own, runner_up]:
            touching[min(own, runner_up), max(own, runner_up)] = True
        for pair in range(len(pairs)):
            first, second = pairs[pair, 0], pairs[pair, 1]
            length = apart[first, second]
            lead = squares[first] - squares[second]
            if abs(lead) > _FARTHEST_LEAD * length and own != first and own != second:
                continue
            # Slid along the line to the border, the row must have no nearer centre than these two.
            # Its own centre is the likeliest to be one, so the search starts there.
            is_in_tube, other = True, own
            for _ in range(count):
                if other != first and other != second:
                    along = length + apart[first, other] - apart[second, other]
                    if 2 * length * (squares[other] - squares[first]) + lead * along < 0:
                        is_in_tube = False
                        break
                other = other + 1 if other + 1 < count else 0
            if not is_in_tube:
                continue
            place = 0.5 + lead / (2 * length)
            pull = _PULLS * shares[row] * (squares[first] / length - place * place)
            if own == first:
                place = min(place + pull, 0.5)
            elif own == second:
                place = max(place - pull, 0.5)
            step = place * _STEPS + _MARGIN
            if 0 <= step < bins.shape[2]:
                bins[0, pair, int(step)] += weights[row]
                bins[1, pair, int(step)] += weights[row] * weights[row]


def _evidence(bins: Floats) -> Floats:
    """For the best valley of each line, how clearly the weaker of the two peaks stands above it."""
    totals = np.zeros((2, bins.shape[1], bins.shape[2] + 1))
    np.cumsum(bins, axis=2, out=totals[:, :, 1:])

    def within(starts: Ints, stops: Ints) -> Floats:
        return totals[:, :, stops + _MARGIN] - totals[:, :, starts + _MARGIN]

    starts, stops = _VALLEYS.T[:, :, None, None]
    centers = np.array([0, _STEPS])[:, None]
    # By valley, side and width. A peak's window ends where the valley's begins.
    lows = np.maximum(centers - _PEAKS, np.where(centers > 0, stops, -_MARGIN))
    highs = np.minimum(centers + _PEAKS, np.where(centers > 0, _STEPS + _MARGIN, starts))
    peak, valley = within(lows, highs), within(starts, stops)
    expected = (highs - lows) / (highs - lows + _SHALLOWEST * (stops - starts))
    mass, square = peak + valley
    # Kish's effective number of rows: a few heavy rows are as noisy as a few rows.
    rows_per_weight = np.divide(mass, square, out=np.zeros_like(mass), where=square > 0)
    # One row of a peak proves nothing, since the centre was put where there are rows.
    in_peak = np.maximum(peak[0] * rows_per_weight - 1, 0)
    excess = _signed_deviance(in_peak, valley[0] * rows_per_weight, expected)
    evidence: Floats = excess.max(axis=3).min(axis=2).max(axis=1)
    return evidence


def _signed_deviance(successes: Floats, failures: Floats, chance: Floats) -> Floats:
    """The root of the binomial likelihood ratio, which is close to normal for small counts too."""
    trials = successes + failures
    deviance = np.zeros_like(trials)
    for seen, expected in ((successes, trials * chance), (failures, trials * (1 - chance))):
        ratio = np.divide(seen, expected, out=np.ones_like(trials), where=seen > 0)
        deviance += 2 * seen * np.log(ratio)
    signed: Floats = np.sign(successes - trials * chance) * np.sqrt(np.maximum(deviance, 0))
    return signed
