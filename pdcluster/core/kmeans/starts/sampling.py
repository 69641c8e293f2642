"""A weighted sample that stands for all the rows (compare Bachem, Lucic and Krause, 2018)."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.kmeans.rows import NO_WEIGHTS, Singles, WorkingRows, weight_of
from pdcluster.core.kmeans.starts.randomness import uniform
from pdcluster.core.runtime.jit import bare_kernel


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
        reached += weight_of(weights, row) * density
        hits = 0
        while mark < reached and stretch < size:
            hits += 1
            stretch += 1
            mark = stretch + uniform(stream, stretch)
        if hits:
            chosen[drawn] = row
            chosen_weights[drawn] = hits / density
            drawn += 1
    return drawn
