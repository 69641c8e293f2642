"""Looking for good centres within the limits: many starts, then trials that disturb the best."""

import math

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans import count_distinct, fit, nearest
from pdcluster.core.kmeans.sized.assignment import Assignment, assignment_bytes
from pdcluster.core.kmeans.sized.descent import Descent, Stopping, descend
from pdcluster.core.kmeans.sized.means import means_in
from pdcluster.core.kmeans.sized.problem import Problem
from pdcluster.core.runtime.threads import run_large_tasks

TIE = 1e-12  # sums of squares that differ by a smaller share are equal but for rounding

_STARTS_PER_CHAIN = 5  # so the default makes two chains, which run side by side
_MOST_TRIALS_PER_START = 5  # twice as many gain about 0.03%
# A row pulls the centre of a small cluster towards itself, and so nearly any labels are at rest.
_SMALL_CLUSTER, _SMALL_DATA, _TRIALS_FOR_SMALL_CLUSTERS = 20, 500, 12
_SHAKE = 2.5  # standard errors of a mean: enough to leave an optimum, but not its neighbourhood
# A sample of this size ranks optima to about 0.3%, and the finalists cover that doubt.
_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER, _FINALISTS = 2**15, 200, 5
_SAME_OPTIMUM = 0.01  # of the mean squared distance to a centre: a tenth of a cluster's radius
_LEEWAY_OF_FREE_CENTERS = 0.05  # from further behind, their descent outlasts all the finalists'
_ROUGHLY = Stopping(iter_max=100, slack=1e-5)  # well below the 0.1% that anybody would notice


def search(problem: Problem, free_centers: Floats, nstart: int, init: str, seed: int) -> Descent:
    """The best that was found. The first start is `free_centers`, those of a fit without limits."""
    k = len(free_centers)
    sample = _sample_of(problem, k, np.random.default_rng([seed, 0]))
    chains = math.ceil(nstart / _STARTS_PER_CHAIN)

    def run_chain(chain: int) -> list[Descent]:
        rng = np.random.default_rng([seed, 1 + chain])
        starts = [
            _seeding(sample, k, init, rng) if number else free_centers
            for number in range(chain, nstart, chains)
        ]
        return _chain(sample, starts, rng)

    by_chain = run_large_tasks(run_chain, range(chains), _bytes_for(sample, k))
    ranked = _ranked([found for chain in by_chain for found in chain])
    if sample is problem:
        return ranked[0]

    def on_all_rows(found: Descent) -> Descent:
        return descend(Assignment(problem, found.means, found.prices), _ROUGHLY)

    # A sample cannot rank close rivals, and may lack a few far rows that the free fit knows of.
    finalists = _unlike(ranked, sample, min(nstart, _FINALISTS))
    best = _ranked(run_large_tasks(on_all_rows, finalists, _bytes_for(problem, k)))[0]
    free = Assignment(problem, free_centers, Assignment(sample, free_centers, np.zeros(k)).prices)
    if means_in(free.roster).total > best.total * (1 + _LEEWAY_OF_FREE_CENTERS):
        return best
    return _ranked([best, descend(free, _ROUGHLY._replace(rival=best.total))])[0]


def _chain(problem: Problem, starts: list[Floats], rng: np.random.Generator) -> list[Descent]:
    """Every descent, in the order in which they were made."""
    no_prices = np.zeros(len(starts[0]))
    found = [descend(Assignment(problem, centers, no_prices), _ROUGHLY) for centers in starts]
    best = _ranked(found)[0]
    trials = len(starts) * _trials_per_start(len(problem.points), len(no_prices))
    for trial in range(trials):
        # Moves find the arrangement of the clusters, and shakes then settle its details.
        disturbed = _with_one_moved if 3 * trial < 2 * trials else _shaken
        assignment = Assignment(problem, *disturbed(problem, best, rng))
        found.append(descend(assignment, _ROUGHLY._replace(rival=best.total)))
        best = _ranked([best, found[-1]])[0]
    return found


def _trials_per_start(count: int, k: int) -> int:
    if count < min(_SMALL_CLUSTER * k, _SMALL_DATA):
        return min(2 * k, _TRIALS_FOR_SMALL_CLUSTERS)
    return min(k // 2, _MOST_TRIALS_PER_START)  # few clusters have few optima


def _shaken(problem: Problem, found: Descent, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Centres and prices, after every centre has moved a little."""
    count, width = problem.points.shape
    variance = found.total / problem.weights.sum() / width
    standard_error = math.sqrt(variance * len(found.means) / count)
    return rng.normal(found.means, _SHAKE * standard_error), found.prices


def _with_one_moved(
    problem: Problem, found: Descent, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Centres and prices, after one centre has gone to a random row (Fränti, 2018)."""
    centers, prices = found.means.copy(), found.prices.copy()
    point = problem.points[rng.integers(len(problem.points))]
    moved = rng.integers(len(centers))
    prices[moved] = prices[np.square(centers - point).sum(axis=1).argmin()]
    centers[moved] = point
    return centers, prices


def _ranked(descents: list[Descent]) -> list[Descent]:
    """From the lowest sum of squares. Of those that tie, only the earliest is kept."""
    ranked = []
    while descents:
        limit = min(descent.total for descent in descents) * (1 + TIE)
        ranked.append(next(descent for descent in descents if descent.total <= limit))
        descents = [descent for descent in descents if descent.total > limit]
    return ranked


def _unlike(ranked: list[Descent], problem: Problem, at_most: int) -> list[Descent]:
    """The first few, without those that only stopped elsewhere on the way to the same optimum."""
    kept: list[Descent] = []
    for descent in ranked:
        if len(kept) == at_most:
            break
        limit = _SAME_OPTIMUM * descent.total / problem.weights.sum()
        if all(nearest(descent.means, other.means)[1].max() > limit for other in kept):
            kept.append(descent)
    return kept


def _seeding(problem: Problem, k: int, init: str, rng: np.random.Generator) -> Floats:
    """The named seeding, after one step without limits."""
    weights = np.maximum(problem.weights, problem.weight_floor)
    seed = int(rng.integers(2**62))
    return fit(
        problem.points,
        k,
        nstart=1,
        init=init,
        algorithm="lloyd",
        iter_max=1,
        tol=0.0,
        weights=None if np.ptp(weights) == 0 else weights,
        seed=seed,
    ).centers


def _sample_of(problem: Problem, k: int, rng: np.random.Generator) -> Problem:
    """Rows drawn alike whatever they weigh, as the limits count rows; or else the whole."""
    count, size = len(problem.points), max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * k)
    if count <= 2 * size:
        return problem
    # One from each stretch: the rows are sorted along a direction, which this covers evenly.
    edges = np.arange(size + 1) * count // size
    chosen = rng.integers(edges[:-1], edges[1:])
    points, weights = problem.points[chosen], problem.weights[chosen]
    if count_distinct(points[weights > 0], k) < k:
        return problem
    least, most = max(problem.least * size // count, 1), math.ceil(problem.most * size / count)
    return Problem(points, weights, problem.weight_floor, least, most)


def _bytes_for(problem: Problem, k: int) -> int:
    count, width = problem.points.shape
    return assignment_bytes(count, width, k)
