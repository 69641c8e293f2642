"""Where to cut a tree: into a number of clusters, or at a height."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats
from pdcluster.messages import counted


class Cut(NamedTuple):
    argument: str  # "k" or "h"
    value: float

    def cluster_count(self, heights: Floats, linkage: str, leaf: str) -> int:
        """The number of clusters in a tree with those heights, whose leaves are called `leaf`."""
        leaves = len(heights) + 1
        if self.argument == "k":
            if self.value > leaves:
                raise ValueError(
                    f"k must be at most the tree's {counted(leaves, leaf)}; got {self.value}."
                )
            return int(self.value)
        is_below = heights <= self.value
        merged = int(np.count_nonzero(is_below))
        if not is_below[:merged].all():
            higher, lower = heights[is_below.argmin()], heights[np.flatnonzero(is_below)[-1]]
            raise ValueError(
                f"h={self.value:g} cuts through an inversion: {linkage} linkage made a merge at "
                f"{higher:g} and a later one at only {lower:g}, so that height defines no "
                "clusters. Cut with k= instead."
            )
        return leaves - merged


def check_cuts(k: object, h: object) -> dict[Hashable, Cut]:
    """By the name of each one's column: `cluster` for a single value, and else the values."""
    if (k is None) == (h is None):
        raise ValueError(
            "Give either k (a number of clusters) or h (a height) to cut at; got "
            + ("neither." if k is None else f"both k={k!r} and h={h!r}.")
        )
    argument, given = ("k", k) if h is None else ("h", h)
    check = arguments.whole_number if h is None else arguments.real_number
    if not arguments.is_several(given):
        return {"cluster": Cut(argument, check(argument, given))}
    values = [check(argument, value) for value in given]
    if not values:
        raise ValueError(f"{argument} is empty. Give at least one value to cut at.")
    # So that `h=[50, 100]` names its columns as they were typed.
    return {
        int(value) if float(value).is_integer() else value: Cut(argument, value) for value in values
    }


def check_one_cut(k: object, h: object) -> Cut:
    first, *others = check_cuts(k, h).values()
    if others:
        values = [cut.value for cut in (first, *others)]
        raise ValueError(f"This takes one cut; got {first.argument}={values}. Give a single value.")
    return first
