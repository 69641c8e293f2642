"""Where to cut a tree: into a number of clusters, or at a height."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Ints
from pdcluster.core.runtime import memory
from pdcluster.messages import counted

if TYPE_CHECKING:
    from pdcluster.core.linkage import Dendrogram

_USUAL_DEPTH = 1000  # merges for each cluster

_BYTES_PER_LABEL = 9  # with its null flag
_BYTES_PER_ROW_BEING_CUT = 48  # the merges that are kept, and codes before and after numbering


class Cut(NamedTuple):
    argument: str  # "k" or "h"
    value: float
    min_size: int = 1

    def codes(self, tree: "Dendrogram", linkage: str, leaf_sizes: Ints | None = None) -> Ints:
        """Each leaf's cluster from 0, by first appearance; -1 in a branch of too few rows."""
        from pdcluster.core.linkage import cut

        if self.argument == "h":
            codes = cut(tree, self._branches_at_height(tree, linkage))
        else:
            codes = cut(tree, self._branches_for_k(tree, leaf_sizes))
        if self.min_size == 1:
            return codes
        is_large = np.bincount(codes, leaf_sizes) >= self.min_size
        if not is_large.any():
            raise ValueError(
                f"No branch at h={self.value:g} has min_size={self.min_size} rows. Cut higher, or "
                "lower min_size."
            )
        return np.where(is_large, np.cumsum(is_large) - 1, -1).take(codes)

    def _branches_for_k(self, tree: "Dendrogram", leaf_sizes: Ints | None) -> int:
        k, leaves = int(self.value), len(tree.heights) + 1
        if k > leaves:
            leaf = "row" if leaf_sizes is None else "centre"
            raise ValueError(f"k must be at most the tree's {counted(leaves, leaf)}; got {k}.")
        if self.min_size == 1:
            return k
        # The cut nearly always lies near the top, so look there first.
        for depth in (min(_USUAL_DEPTH * k, leaves - 1), leaves - 1):
            counts = large_counts(tree, self.min_size, leaf_sizes, depth)
            if (counts == k).any():
                return int((counts == k).argmax()) + 1
        raise ValueError(
            f"No cut has k={k} clusters of at least min_size={self.min_size} rows; the most is "
            f"{counts.max()}. Lower k or min_size."
        )

    def _branches_at_height(self, tree: "Dendrogram", linkage: str) -> int:
        heights = tree.heights
        is_below = heights <= self.value
        merged = int(np.count_nonzero(is_below))
        if not is_below[:merged].all():
            higher, lower = heights[is_below.argmin()], heights[np.flatnonzero(is_below)[-1]]
            raise ValueError(
                f"h={self.value:g} cuts through an inversion: {linkage} linkage made a merge at "
                f"{higher:g} and a later one at only {lower:g}, so that height defines no "
                "clusters. Cut with k= instead."
            )
        return len(heights) + 1 - merged


def large_counts(
    tree: "Dendrogram", min_size: int, leaf_sizes: Ints | None = None, depth: int | None = None
) -> Ints:
    """How many branches have `min_size` rows once the last 0, 1, ... `depth` merges are undone."""
    leaves = len(tree.heights) + 1
    merges = tree.merges[::-1][:depth]
    if leaf_sizes is None:
        halves = np.where(merges < leaves, 1, tree.sizes[np.maximum(merges - leaves, 0)])
    else:
        rows_under = leaf_sizes.tolist()
        for left, right in tree.merges.tolist():
            rows_under.append(rows_under[left] + rows_under[right])
        halves = np.array(rows_under)[merges]
    left, right = halves.T
    was_large = left + right >= min_size
    changes = (left >= min_size).astype(np.int64) + (right >= min_size) - was_large
    return np.cumsum(np.append(was_large[0], changes))


def check_cuts(k: object, h: object, min_size: object = 1) -> dict[Hashable, Cut]:
    """By the name of each one's column: `cluster` for a single value, and else the values."""
    if (k is None) == (h is None):
        raise ValueError(
            "Give either k (a number of clusters) or h (a height) to cut at; got "
            + ("neither." if k is None else f"both k={k!r} and h={h!r}.")
        )
    argument, given = ("k", k) if h is None else ("h", h)
    check = arguments.whole_number if h is None else arguments.real_number
    least = arguments.whole_number("min_size", min_size)
    if not arguments.is_several(given):
        return {"cluster": Cut(argument, check(argument, given), least)}
    values = [check(argument, value) for value in given]
    if not values:
        raise ValueError(f"{argument} is empty. Give at least one value to cut at.")
    # So that `h=[50, 100]` names its columns as they were typed.
    return {
        int(value) if float(value).is_integer() else value: Cut(argument, value, least)
        for value in values
    }


def expect_cuts(cut_count: int, height: int, library: str) -> None:
    """Refuse labels that would not fit in `max_memory`."""
    copies = 3 if library == "pandas" else 1  # it copies the columns, and then joins them
    needed = height * (cut_count * copies * _BYTES_PER_LABEL + _BYTES_PER_ROW_BEING_CUT)
    instead = "Allow more memory, or ask for fewer cuts at a time."
    memory.expect(needed, "Cutting a tree of", height, instead)


def check_one_cut(k: object, h: object, min_size: object = 1) -> Cut:
    first, *others = check_cuts(k, h, min_size).values()
    if others:
        values = [cut.value for cut in (first, *others)]
        raise ValueError(f"This takes one cut; got {first.argument}={values}. Give a single value.")
    return first
