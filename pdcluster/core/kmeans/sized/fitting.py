"""k-means within size limits, from the rows to the result."""

from typing import NamedTuple, cast

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans import Clustering
from pdcluster.core.kmeans.ordering import canonical_order
from pdcluster.core.kmeans.pacing import paced
from pdcluster.core.kmeans.rows import column_frame
from pdcluster.core.kmeans.sized.assignment import Assignment, assignment_bytes
from pdcluster.core.kmeans.sized.descent import Descent, Stopping, descend
from pdcluster.core.kmeans.sized.means import means_in
from pdcluster.core.kmeans.sized.prices import central_prices
from pdcluster.core.kmeans.sized.problem import Problem, squares_to_centers
from pdcluster.core.kmeans.sized.roster import labels_of
from pdcluster.core.kmeans.sized.search import TIE, search
from pdcluster.core.labels import appearance_order
from pdcluster.core.statistics.groups import centers_of

# A row of weight 0 costs nothing anywhere. Counting it as this share of the lightest other row
# sends it to the nearest cluster that is as good, and leaves nine digits to tell which that is.
_WEIGHTLESS_SHARE = 2.0**-24
_LEAST_WEIGHT_FLOOR = 1e-300  # lest it underflow to 0
_NUDGE = 1e-7  # of the rows' spread: enough to decide ties, and too little to move other rows


class SizedClustering(NamedTuple):
    clustering: Clustering
    prices: Floats  # (k,)
    weight_floor: float  # what a weight of 0 counts as in a cost


def bytes_needed(count: int, width: int, k: int) -> int:
    sorted_rows = 8 * count * (width + 2)  # with their weights and places
    price_tables = 5 * 8 * k * k
    return sorted_rows + assignment_bytes(count, width, k) + price_tables


def fit_sized(
    points: Floats,
    free: Clustering,
    least: int,
    most: int,
    *,
    nstart: int,
    init: str | Floats | Ints,
    iter_max: int,
    tol: float,
    weights: Floats,
    seed: int,
) -> SizedClustering:
    """As `fit`, with from `least` to `most` rows in each cluster, which must be possible.

    `free` is the fit without limits. Weights may be 0. The labels are the optimum for the
    centres, which are their means unless `iter_max` or `tol` cut the run short.
    """
    k, mass = len(free.centers), float(weights.sum())
    floor = max(float(weights[weights > 0].min()) * _WEIGHTLESS_SHARE, _LEAST_WEIGHT_FLOOR)
    points = np.ascontiguousarray(points, np.float64)
    places = canonical_order(points, weights, *column_frame(points))
    problem = Problem(points.take(places, axis=0), weights[places], floor, least, most)
    stopping = Stopping(iter_max, shift_limit=tol * free.totss / mass / points.shape[1])
    with paced():
        if isinstance(init, str):
            # Their numbers follow the order of the rows, which must not matter.
            in_order = free.centers[np.lexsort(free.centers.T)]
            found = search(problem, in_order, nstart, init, seed)
            centers, prices = found.means, found.prices
        elif init.ndim == 1:
            centers, prices = centers_of(points, cast(Ints, init), k, weights), np.zeros(k)
        else:
            centers, prices = cast(Floats, init), np.zeros(k)
        assignment = Assignment(problem, centers, prices)
        descent, prices = _finish(assignment, stopping)
    labels = np.empty(len(points), np.int64)
    labels[places] = labels_of(assignment.roster)
    centers, sizes = assignment.roster.centers, assignment.roster.sizes
    withinss = means_in(assignment.roster).withinss
    del assignment, problem
    farthest = np.zeros(k)
    np.maximum.at(farthest, labels, squares_to_centers(points, centers, labels) * (weights > 0))
    clustering = Clustering(
        labels,
        centers,
        sizes,
        withinss,
        free.totss,
        descent.iterations,
        descent.converged,
        farthest,
    )
    order = appearance_order(labels, k) if isinstance(init, str) else np.arange(k)
    return SizedClustering(clustering.reordered(order), prices[order], floor)


def _finish(assignment: Assignment, stopping: Stopping) -> tuple[Descent, Floats]:
    """Descend to a rest where only equal rows tie, and find the prices to keep.

    A cycle of moves that costs nothing at these centres gains once the centres follow it, unless
    it only exchanges equal rows. A random nudge of the centres, or else its opposite, sets it off.
    """
    rng, mass = np.random.default_rng(0), assignment.problem.weights.sum()
    descent = descend(assignment, stopping)
    prices, has_ties = central_prices(assignment)
    while has_ties and descent.converged and stopping.shift_limit == 0:
        rest, centers = descent, assignment.roster.centers.copy()
        step = _NUDGE * np.sqrt(rest.total / mass) + 16 * np.spacing(np.abs(centers))
        nudge = step * rng.uniform(-1, 1, centers.shape)
        for nudged in (centers + nudge, centers - nudge):
            assignment.update(nudged)
            descent = descend(assignment, stopping)
            if descent.total < rest.total * (1 - TIE):
                break
        prices, has_ties = central_prices(assignment)
        if not descent.total < rest.total * (1 - TIE):
            return descent._replace(iterations=rest.iterations), prices
    return descent, prices
