"""Whether the rows thin out between two neighbouring clusters.

Take the rows that lie in a convex tube around the line through two centres, and project them on
that line. If the data has one peak, so has the projection (for log-concave densities this is
Prékopa's theorem), however skewed or flat it is. So a valley in it is evidence of two clusters.

The tube's cross-section is the border that the two clusters share, which keeps other clusters out.
The clusters' own rows would not do: they narrow toward that border even in uniform noise.
"""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans import nearest
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.threads import checkpoint

# A line has this many steps from one centre to the other, and goes on for a quarter beyond each.
_STEPS = 64
_MARGIN = _STEPS // 4
# At a line's ends, the squared distances to its centres differ by this share of its own square.
_FARTHEST_LEAD = 1 + 2 * _MARGIN / _STEPS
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


def joining_evidence(points: Floats, weights: Floats, centers: Floats) -> Floats:
    """For each join that it takes to unite the clusters, weakest first, the evidence of a valley.

    The clusters are the rows nearest to each of the distinct `centers`, and the evidence is in
    standard deviations. Two are separate only if every path between them crosses a valley.
    """
    apart = np.array([((centers - center) ** 2).sum(axis=1) for center in centers])
    pairs = _neighbors(apart)
    evidence = _evidence(_histograms(points, weights, centers, apart, pairs))
    groups, joins = np.arange(len(centers)), []
    for pair in np.argsort(evidence, kind="stable"):
        first, second = groups[pairs[pair]]
        if first != second:
            groups[groups == second] = first
            joins.append(evidence[pair])
    return np.array(joins)


def _neighbors(apart: Floats) -> Ints:
    """The pairs of a spanning tree, and near pairs with no other centre nearer to their middle."""
    count = len(apart)
    chosen = np.zeros((count, count), np.bool_)
    everyone = np.arange(count)
    for others in np.argsort(apart, axis=1, kind="stable").T[1 : _NEIGHBORS + 1]:
        detours = (apart + apart[others]).min(axis=1)
        chosen[everyone, others] = detours >= apart[everyone, others]
    # Prim's algorithm
    is_outside, sources = everyone > 0, np.zeros(count, np.int64)
    for _ in range(count - 1):
        reach = apart[everyone, sources]
        joining = int(np.where(is_outside, reach, np.inf).argmin())
        chosen[joining, sources[joining]] = True
        is_outside[joining] = False
        sources[apart[joining] < reach] = joining
    return np.ascontiguousarray(np.argwhere(np.triu(chosen | chosen.T, 1)))


def _histograms(
    points: Floats, weights: Floats, centers: Floats, apart: Floats, pairs: Ints
) -> Floats:
    """Along each pair's line, the sums (2, pairs, steps) of the weights and of their squares."""
    codes = nearest(points, centers, with_squares=False)[0].astype(np.int64)
    shares = weights / np.bincount(codes, weights)[codes]
    bins = np.zeros((2, len(pairs), _STEPS + 2 * _MARGIN))
    columns, squares = np.ascontiguousarray(centers.T), np.empty(len(centers))
    block_size = _TERMS_PER_CALL // (centers.size + pairs.size) + 1
    for start in range(0, len(points), block_size):
        checkpoint()
        rows = slice(start, start + block_size)
        block = points[rows], weights[rows], codes[rows], shares[rows]
        _count_along(*block, columns, apart, pairs, squares, bins)
    return bins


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
    bins: Floats,  # (2, m, steps): sums of the weights, and of their squares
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
