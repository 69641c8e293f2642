"""The samples on which a streamed fit looks for its start.

A uniform sample misses the few far rows that may hold much of the sum of squares. So a rough fit
on it only guides a second draw, in which rows have a chance by their share of the sum of squares
and of their cluster: the sensitivity sampling of Feldman and Langberg (2011).
"""

from functools import partial
from operator import add

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block, BlockedRows, joined, sample_size
from pdcluster.core.kmeans.distinct import count_distinct
from pdcluster.core.kmeans.fitting import fit
from pdcluster.core.kmeans.streamed.lottery import Lottery
from pdcluster.core.kmeans.tally import nearest

# Later iterations move the centres too little to change which rows are far from all of them.
_ROUGH_ITERATIONS = 10


def rough_centers(sample: Block, k: int, seed: int) -> Floats:
    """Centres that leave few of the rows far away, found with little work."""
    return fit(
        sample.points,
        k,
        nstart=1,
        init="k-means++",
        algorithm="lloyd",
        iter_max=_ROUGH_ITERATIONS,
        tol=0.0,
        weights=sample.weights,
        seed=seed,
    ).centers


def uniform_sample(rows: BlockedRows, lottery: Lottery, k: int, seed: int) -> Block:
    """`rows.sample`, which was drawn by row numbers, or in one pass a sample by values."""
    if not lottery.is_by_value:
        return rows.sample
    share = sample_size(len(rows.low), k) / rows.size
    blocks = rows.fold(partial(_draw_uniformly, lottery, share, seed), add)
    return lottery.in_order(joined(blocks))


def _draw_uniformly(lottery: Lottery, share: float, seed: int, block: Block) -> list[Block]:
    return [block.take(lottery.tickets(block, seed) <= share)]


def weighted_sample(
    rows: BlockedRows, uniform: Block, lottery: Lottery, k: int, seed: int
) -> Block:
    """One pass for about as many rows as `uniform`, which has `k` distinct ones.

    Half are drawn by their squared distance to a rough centre, and half equally from each rough
    cluster, or the small ones would be lost again.
    """
    centers = rough_centers(uniform, k, seed)
    labels, costs = _costs(uniform, centers)
    share = len(uniform.rows) / rows.size
    half = len(uniform.rows) / 2
    sizes = np.maximum(np.bincount(labels, minlength=k), 1) / share
    # Rows that `uniform` missed can make this far too low, but they are few, and all are wanted.
    certain_cost = max(costs.sum() / share / half, np.finfo(np.float64).tiny)
    draw = partial(_draw_by_cost, lottery, centers, half / k / sizes, certain_cost, seed + 1)
    sample = lottery.in_order(joined(rows.fold(draw, add)))
    return sample if count_distinct(sample.points, k) == k else uniform


def _draw_by_cost(
    lottery: Lottery,
    centers: Floats,
    least_chances: Floats,  # (k,) of a row that lies on its centre
    certain_cost: float,
    seed: int,
    block: Block,
) -> list[Block]:
    labels, costs = _costs(block, centers)
    chances = least_chances[labels] + np.minimum(costs, certain_cost) / certain_cost
    return [lottery.drawn(np.minimum(chances, 1), seed, block)]


def _costs(block: Block, centers: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest centre, and what the row adds to the sum of squares."""
    labels, squares = nearest(block.columns.T, centers)
    return labels, squares if block.weights is None else squares * block.weights
