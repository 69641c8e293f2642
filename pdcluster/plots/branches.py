"""The lines of a tree, for the dendrogram and for the margins of the heat map."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage import Dendrogram

_TRUNK = "#505050"


class Branches(NamedTuple):
    """The top of a tree: m tips from left to right, and then the m - 1 merges above them."""

    children: Ints  # (m - 1, 2)
    heights: Floats  # (2m - 1,)
    starts: Ints  # (2m - 1,) a node's leaves are order[start:stop]
    stops: Ints

    @property
    def tips(self) -> slice:
        return slice(len(self.children) + 1)


def fold(dendrogram: Dendrogram, tips: int) -> Branches:
    """The last `tips - 1` merges. Whatever was merged before them is folded into the tips."""
    leaves = len(dendrogram.heights) + 1
    first_kept = 2 * leaves - tips
    sizes = np.append(np.ones(leaves, np.int64), dendrogram.sizes)
    merges = dendrogram.merges[leaves - tips :]
    start_of = {2 * leaves - 2: 0}
    for node, (left, right) in reversed(list(enumerate(merges.tolist(), first_kept))):
        start_of[left], start_of[right] = start_of[node], start_of[node] + sizes[left]
    nodes = sorted((node for node in start_of if node < first_kept), key=start_of.__getitem__)
    nodes += range(first_kept, 2 * leaves - 1)
    renumbered = np.empty(len(sizes), np.int64)
    renumbered[nodes] = np.arange(len(nodes))
    starts = np.array([start_of[node] for node in nodes])
    heights = np.append(np.zeros(leaves), dendrogram.heights)[nodes]
    return Branches(renumbered[merges], heights, starts, starts + sizes[nodes])


def clusters_of(branches: Branches, labels: Ints) -> Ints:
    """Each node's cluster, or 0 if it spans several. `labels` run from left to right."""
    changes = np.cumsum(np.diff(labels, prepend=labels[0]) != 0)
    is_pure = changes[branches.starts] == changes[branches.stops - 1]
    return np.where(is_pure, labels[branches.starts], 0)


def palette_for(colors: Floats) -> Floats:
    """RGBA by cluster number, from the clusters' own. Number 0 is for what spans several."""
    return np.vstack([to_rgba(_TRUNK), colors])


def cut_height(heights: Floats, k: int) -> float | None:
    """A height between the merges that k clusters keep and those that they undo, if one exists."""
    kept, undone = np.split(heights, [len(heights) + 1 - k])
    if not len(undone):
        return None
    below, above = (kept.max() if len(kept) else 0.0), undone.min()
    return float(below + above) / 2 if below <= above else None


def draw_branches(
    ax: Axes,
    branches: Branches,
    places: Floats,
    widths: Floats,
    clusters: Ints,
    palette: Floats,
    cut: float | None,
    line_width: float,
    sideways: bool = False,
) -> None:
    """Draw the merges above tips at `places`, and each folded tip as a triangle of its width."""
    children, heights, tips = branches.children, branches.heights, branches.tips
    x = np.append(places, np.empty(len(children)))
    for node, pair in enumerate(children, tips.stop):
        x[node] = x[pair].mean()
    child, parent = children.ravel(), np.arange(tips.stop, len(x)).repeat(2)
    # A cluster's colour runs up its stem as far as the cut.
    change = heights[parent]
    if cut is not None:
        change = np.where(clusters[child] != clusters[parent], cut, change)

    def shapes(*corners: tuple[Floats, Floats]) -> list[Floats]:
        points = np.transpose(corners, (2, 0, 1))
        return list(points[..., ::-1] if sideways else points)

    stems = shapes((x[child], heights[child]), (x[child], change))
    elbows = shapes((x[child], change), (x[child], heights[parent]), (x[parent], heights[parent]))
    colors = palette[clusters]
    ax.add_collection(
        LineCollection(
            stems + elbows,
            colors=colors[np.append(child, parent)].tolist(),
            linewidths=line_width,
            joinstyle="miter",
        )
    )
    folded = np.flatnonzero((branches.stops - branches.starts)[tips] > 1)
    if len(folded):
        middle, half, ground = x[folded], widths[folded] / 2, np.zeros(len(folded))
        corners = (middle - half, ground), (middle, heights[folded]), (middle + half, ground)
        ax.add_collection(
            PolyCollection(shapes(*corners), color=colors[folded], alpha=0.4, linewidths=0.4)
        )


def height_range(branches: Branches, cut: float | None = None) -> tuple[float, float]:
    """From the ground, or below it for R's centroid and median, to just over the top."""
    shown = np.append(branches.heights, [0, cut or 0])
    low, high = float(shown.min()), float(shown.max())
    return low, high + (0.03 * (high - low) or 1)
