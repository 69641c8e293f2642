"""Taking a large problem's medoids to where no swap with any row lowers the total.

Judging every candidate takes time in the square of the rows, so the swaps are made from short
lists, and a candidate is judged again only if the swaps since may have made it good.
"""

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.distances.matrix import rectangle
from pdcluster.core.distances.space import Space, nothing_in_common, to_panels
from pdcluster.core.kmedoids.solution import Solution
from pdcluster.core.kmedoids.sources import Stored
from pdcluster.core.kmedoids.state import TOLERANCE, Assignment
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.simd import LANES

# A descent on this share of the rows costs a fraction of the survey that it may save.
_SHORTLIST_SHARE = 1 / 24


def settle(solution: Solution) -> None:
    count, k = solution.problem.size, len(solution.medoids)
    listed = max(int(_SHORTLIST_SHARE * count), LANES * k)
    solution.descend(np.unique(neighbors(solution, listed // k)))
    # For each candidate, its change when last judged, and the least total that it can give.
    changes, floors = np.zeros(count), np.full(count, -np.inf)
    doubtful = np.arange(count)
    source = solution.problem.source
    while len(doubtful):
        if isinstance(source, Stored):  # the distances of a panel's candidates then lie together
            doubtful = doubtful[source.numbers[doubtful].argsort()]
        with Progress("Medoid swaps", len(doubtful), "row") as progress:
            changes[doubtful] = solution.survey(doubtful, progress).swapped
        if np.isnan(changes).any():
            _refuse_undefined_pair(solution, int(np.isnan(changes).argmax()))
        floors[doubtful] = solution.total + changes[doubtful]
        improving = doubtful[changes[doubtful] < -TOLERANCE * solution.total]
        if not len(improving):
            return
        before = solution.state._replace(
            slots=solution.state.slots.copy(), distances=solution.state.distances.copy()
        )
        if not solution.descend(np.union1d(solution.ranked(changes)[:listed], improving)):
            return  # they lay so near the tolerance that rounding decided
        floors -= _greatest_relief(before, solution.state)
        doubtful = np.flatnonzero(floors < solution.total)


def neighbors(solution: Solution, count: int) -> Ints:
    """`count` rows next to each medoid in turn. A small cluster borrows from the next."""
    slots, distances = solution.state.slots[:, 0], solution.state.distances[:, 0]
    # Coarse, so that NumPy sorts by radix, and the last bits of a distance decide nothing.
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(distances / (distances + distances.mean()))
    order = np.argsort((shares * 0xFFFF).astype(np.uint16), kind="stable")
    narrow_slots = slots.astype(np.min_scalar_type(len(solution.medoids)))
    order = order[np.argsort(narrow_slots[order], kind="stable")]
    sizes = np.bincount(slots)
    places = (sizes.cumsum() - sizes)[:, None] + np.arange(1, count + 1)  # a medoid is at place 0
    return np.asarray(order.take(places.ravel(), mode="clip"), np.int64)


def _greatest_relief(before: Assignment, after: Assignment) -> float:
    """The most by which the total after any one swap can have fallen, under any dissimilarity.

    In that total a row counts with the lesser of its distances to the candidate and to the nearest
    medoid that stays. So it falls by no more than the second of these has.
    """
    (old_slot, _), (old_first, old_second) = before.slots.T, before.distances.T
    (new_slot, _), (new_first, new_second) = after.slots.T, after.distances.T
    k, stays = len(after.medoids), old_slot == new_slot
    with np.errstate(invalid="ignore"):  # a lone medoid has no second, before or after
        usual = np.fmax(old_first - new_first, 0)
        without_old = np.fmax(old_second - np.where(stays, new_second, new_first), 0) - usual
        without_new = np.where(stays, 0, np.fmax(old_first - new_second, 0) - usual)
    by_slot = np.bincount(old_slot, after.weights * without_old, k)
    by_slot += np.bincount(new_slot, after.weights * without_new, k)
    return float((after.weights * usual).sum() + by_slot.max())


def _refuse_undefined_pair(solution: Solution, candidate: int) -> None:
    """The fault lies with the candidate, or else with a medoid."""
    space = solution.problem.source
    assert isinstance(space, Space)
    space = space._replace(panels=to_panels(space.points))
    for row in (candidate, *solution.medoids.tolist()):
        (distances,) = rectangle(space, range(row, row + 1), range(len(space.points)))
        distances[row] = 0
        if np.isnan(distances).any():
            raise nothing_in_common(row, int(np.isnan(distances).argmax()), space)
    raise ValueError("The total distance overflows. Scale the columns, or lower the weights.")
