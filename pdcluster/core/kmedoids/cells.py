"""Grouping the rows round pivots, so that the triangle inequality can rule out whole groups."""

import math

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances import formulas, rules
from pdcluster.core.distances.space import Space
from pdcluster.core.kmedoids.solution import Problem, Solution
from pdcluster.core.kmedoids.state import TOLERANCE, Cells

_TRUE_METRICS = (formulas.EUCLIDEAN, formulas.MANHATTAN, formulas.MAXIMUM, formulas.GREAT_CIRCLE)
_SQUARES_OF_METRICS = (formulas.SQUARES, formulas.HALF_SQUARES)
# Times the root of the rows. More pivots prune better, but every candidate is measured to each.
_PIVOTS_PER_ROOT = 4


def obeys_triangle_inequality(space: Space) -> bool:
    """Whether the distances do, or else their square roots. Skipping any column breaks it."""
    rule = space.rule
    if isinstance(rule, rules.Gower):
        has_asymmetric_columns = np.isfinite(rule.thresholds).any()
        return bool(np.isfinite(space.points).all() and not has_asymmetric_columns)
    if isinstance(rule, rules.Overlap):
        return rule.is_jaccard and not rule.has_gaps
    if space.exponent is not None:
        return space.exponent >= 1
    return space.formula in (*_TRUE_METRICS, *_SQUARES_OF_METRICS)


def in_cells(space: Space, weights: Floats, rng: np.random.Generator) -> tuple[Problem, Ints]:
    """The problem with its rows sorted by cell, and the row that each of those was."""
    count = len(weights)
    pivots = rng.choice(count, min(_PIVOTS_PER_ROOT * math.isqrt(count), count), replace=False)
    state = Solution(Problem(space, weights), pivots, leeway=1 - TOLERANCE).state
    cell, second_cell = state.slots.T
    # By the second pivot too: the closer the candidates of a panel are, the fewer rows they reach.
    order = np.argsort(cell * len(pivots) + second_cell, kind="stable")
    bounds = np.searchsorted(cell[order], np.arange(len(pivots) + 1))
    takes_roots, offsets = space.formula in _SQUARES_OF_METRICS, state.distances[order, 0]
    cells = Cells(
        order.argsort()[pivots], bounds, np.sqrt(offsets) if takes_roots else offsets, takes_roots
    )
    return Problem(space._replace(points=space.points[order]), weights[order], cells), order
