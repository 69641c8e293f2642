"""A weighted sample that stands for all the rows (compare Bachem, Lucic and Krause, 2018)."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.rows import NO_WEIGHTS, Singles, WorkingRows, weight_of
from pdcluster.core.kmeans.starts.randomness import uniform
from pdcluster.core.runtime.jit import bare_kernel

_MOST_CAPPINGS = 6  # Cauchy's tails need about five
_SETTLED_SHARE = 0.8  # of the total: a capping that leaves so much has freed few draws


def draw_rows(
    rows: WorkingRows, size: int, squares: Singles | None, stream: int
) -> tuple[Ints, Floats]:
    """At most `size` rows, in order, and the weights that they take.

    Half are drawn by weight, and half by weight times `squares`, their distances to some centres:
    no heavy or distant row is then missed. One draw falls in each of `size` equal stretches.
    """
    count = len(rows.places)
    size = min(size, count)
    if squares is None:
        if not len(rows.weights):
            edges = np.arange(size + 1) * count // size
            return np.random.default_rng(stream).integers(edges[:-1], edges[1:]), NO_WEIGHTS
        squares = np.zeros(count, np.float32)
    chosen, weights = np.empty(size, np.int64), np.empty(size)
    drawn = _draw(rows.weights, squares[:count], stream, chosen, weights)
    # Seeding draws by rejection, which needs the heaviest row to weigh about 1.
    return chosen[:drawn], weights[:drawn] / weights[:drawn].max()


@bare_kernel
def _draw(
    weights: Floats, squares: Singles, stream: int, chosen: Ints, chosen_weights: Floats
) -> int:
    mass = total = 0.0
    for row in range(len(squares)):
        mass += weight_of(weights, row)
        total += weight_of(weights, row) * squares[row]
    size = len(chosen)
    per_square = size / 2 / total if total > 0 else 0.0
    per_weight = size / 2 / mass if total > 0 else size / mass
    drawn = stretch = 0
    reached, mark = 0.0, uniform(stream, stretch)
    for row in range(len(squares)):
        density = per_weight + per_square * squares[row]
        chance = weight_of(weights, row) * density
        hits = chance  # a row that is sure to be drawn keeps its own weight, free of noise
        if chance < 1:
            hits = 0.0
            reached += chance
            while mark < reached:
                hits += 1
                stretch += 1
                mark = stretch + uniform(stream, stretch)
        if hits and drawn < size:
            chosen[drawn] = row
            chosen_weights[drawn] = hits / density
            drawn += 1
    return drawn


@bare_kernel
def cap_squares(weights: Floats, squares: Singles, total: float, draws: int) -> float:
    """Lower the `squares` that would take more than one of so many draws. Returns their new total.

    Under heavy tails the farthest row would take most draws, and leave none for the next farthest.
    """
    for _ in range(_MOST_CAPPINGS):
        before, limit = total, total / draws
        total = 0.0
        for row in range(len(squares)):
            weight = weight_of(weights, row)
            if weight * squares[row] > limit:
                squares[row] = limit / weight
            total += weight * squares[row]
        if total >= _SETTLED_SHARE * before:
            break
    return total
