"""A second sample, for streamed rows of which the first missed a few that lie far out.

Rows are drawn by their share of the sum of squares and of their cluster, and weighted by the
inverse of their chance: the sensitivity sampling of Feldman and Langberg (2011).
"""

from functools import partial
from operator import add

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block, BlockedRows, hashed, joined
from pdcluster.core.kmeans.summary import Clustering
from pdcluster.core.kmeans.tally import nearest

_STANDARD_ERRORS = 4
_NEGLIGIBLE_SHARE = 0.01


def is_misjudged(rows: BlockedRows, run: Clustering) -> bool:
    """Whether all rows have a clearly larger sum of squares than the sample foretells."""
    _, costs = _costs(rows.sample, run.centers)
    if not (mean := run.withinss.sum() / rows.size) or not len(costs):
        return False
    costs /= mean
    noise = _STANDARD_ERRORS * costs.std() / np.sqrt(len(costs))
    return bool(costs.mean() + noise < 1 - _NEGLIGIBLE_SHARE)


def resampled(rows: BlockedRows, run: Clustering, seed: int) -> Block:
    """One pass for a sample as large as the first.

    Half comes from where `run` errs, and half equally from its clusters, or the small ones that it
    has found would be lost again.
    """
    half = len(rows.sample.rows) / 2
    least_chances = half / len(run.sizes) / run.sizes
    draw = partial(_draw, run.centers, least_chances, run.withinss.sum() / half, seed)
    return joined(rows.fold(draw, add))


def _draw(
    centers: Floats, least_chances: Floats, certain_cost: float, seed: int, block: Block
) -> list[Block]:
    labels, costs = _costs(block, centers)
    chances = np.minimum(least_chances[labels] + costs / certain_cost, 1)
    weights = (1 if block.weights is None else block.weights) / chances
    return [block._replace(weights=weights).take(hashed(block.rows, seed) / 2.0**64 <= chances)]


def _costs(block: Block, centers: Floats) -> tuple[Ints, Floats]:
    """Each row's nearest centre, and what the row adds to the sum of squares."""
    labels, squares = nearest(block.columns.T, centers)
    return labels, squares if block.weights is None else squares * block.weights
