"""A matrix between the trees of its rows and of its columns."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage import Dendrogram, leaf_order
from pdcluster.plots import canvas
from pdcluster.plots.branches import (
    clusters_of,
    cut_height,
    draw_branches,
    fold,
    height_range,
    paint,
)
from pdcluster.plots.colors import VALUE_COLORS, Z_COLORS, ink_on

_MOST_CELLS = 500  # along either side: about the pixels that it gets
_MOST_NAMED, _FOLDED_TIPS = 100, 60
_MOST_RULED_CLUSTERS = 12
_LARGEST_Z = 3.0
# In inches:
_ROW, _COLUMN, _UNNAMED_SIDE = 0.14, 0.3, 6.0
_ROW_TREE, _COLUMN_TREE, _BAND = 1.4, 0.8, 0.22


def draw_heatmap(
    matrix: Floats,
    row_tree: Dendrogram,
    column_tree: Dendrogram | None,
    name_rows: canvas.NameRows,
    columns: Sequence[Hashable],
    *,
    labels: Ints | None,
    are_z_scores: bool,
    ax: Axes | None,
) -> Figure:
    """`labels` are the rows' cluster numbers from 1. A single column has no tree."""
    rows, count = matrix.shape
    row_order = leaf_order(row_tree)
    column_order = np.zeros(1, np.int64) if column_tree is None else leaf_order(column_tree)
    row_names = [] if rows > _MOST_NAMED else list(map(canvas.as_text, name_rows(row_order)))
    names = [] if count > _MOST_NAMED else [canvas.as_text(columns[at]) for at in column_order]
    width = float(np.clip(count * _COLUMN, 2.5, max(8, count * _ROW))) if names else 8.0
    height = max(rows * _ROW, 2) if row_names else _UNNAMED_SIDE
    area = canvas.axes_or_new(
        ax,
        _ROW_TREE + _BAND + width + canvas.inches(row_names) + 0.4,
        _COLUMN_TREE + height + canvas.inches(names) + 0.4,
    )
    cells, left, band, top, corner = _split(area, width, height)

    shrunk = _average_runs(_average_runs(matrix, row_order).T, column_order).T
    low, high, colors = float(shrunk.min()), float(shrunk.max()), VALUE_COLORS
    if are_z_scores:
        high = min(max(-low, high, 1), _LARGEST_Z)
        low, colors = -high, Z_COLORS
    image = canvas.show_matrix(cells, shrunk, colors, low, high, extent=(0, count, rows, 0))
    canvas.add_color_bar(
        image,
        "z-score" if are_z_scores else "value",
        cax=corner.inset_axes((0.05, 0.5, 0.8, 0.14)),
        orientation="horizontal",
        ticklocation="top",
    )
    room_across, room_down = (
        (72 * width, 72 * height) if ax is None else canvas.size_in_points(cells)
    )
    cells.yaxis.tick_right()
    _name_side(cells, "y", row_names, rows, room_down, "rows")
    _name_side(cells, "x", names, count, room_across, "columns")

    ordered = None if labels is None else labels[row_order]
    _draw_margin(left, row_tree, ordered, sideways=True)
    if column_tree is not None:
        _draw_margin(top, column_tree, None, sideways=False)
    if ordered is not None:
        _number_clusters(band, cells, ordered, room_down)
    return cells.figure.figure


def _split(area: Axes, width: float, height: float) -> list[Axes]:
    """Replace `area` by axes for the cells, row tree, cluster band, column tree and colour bar."""
    figure, place = area.figure, area.get_subplotspec()
    if place is None:
        raise ValueError("A heat map needs an ax that is part of a grid, as from plt.subplots().")
    area.remove()
    grid = place.subgridspec(
        2,
        3,
        width_ratios=(_ROW_TREE, _BAND, width),
        height_ratios=(_COLUMN_TREE, height),
        wspace=0,
        hspace=0,
    )
    parts = [figure.add_subplot(grid[at]) for at in ((1, 2), (1, 0), (1, 1), (0, 2), (0, 0))]
    for margin in parts[1:]:
        margin.set_axis_off()
    return parts


def _average_runs(matrix: Floats, order: Ints) -> Floats:
    """The rows in that order, with neighbours averaged where there are more than can be seen."""
    edges = np.linspace(0, len(order), min(len(order), _MOST_CELLS) + 1).round().astype(np.int64)
    runs = np.split(order, edges[1:-1])
    return np.array([matrix[run].mean(axis=0) for run in runs])


def _name_side(
    cells: Axes, side: str, names: list[str], count: int, room: float, noun: str
) -> None:
    axis = cells.xaxis if side == "x" else cells.yaxis
    size = canvas.font_for(room / count) if names else 0
    is_upright = side == "y" or 72 * canvas.inches(names) < room / count
    canvas.name_ticks(axis, np.arange(count) + 0.5, names, size, rotation=0 if is_upright else 90)
    if not size:
        averaged = ", neighbours averaged" * (count > _MOST_CELLS)
        axis.set_label_text(f"{count:,} {noun}{averaged}", fontsize=canvas.FONT)
        cells.yaxis.set_label_position("right")


def _draw_margin(ax: Axes, tree: Dendrogram, labels: Ints | None, sideways: bool) -> None:
    leaves = len(tree.heights) + 1
    k = 0 if labels is None else int(labels.max())
    tips = leaves if leaves <= _MOST_NAMED else int(np.clip(k, _FOLDED_TIPS, _MOST_CELLS))
    branches = fold(tree, tips)
    starts, stops = branches.starts[:tips], branches.stops[:tips]
    clusters = clusters_of(branches, np.zeros(leaves, np.int64) if labels is None else labels)
    cut = cut_height(tree.heights, k) if k else None
    places, widths = (starts + stops) / 2, (stops - starts).astype(np.float64)
    draw_branches(ax, branches, places, widths, clusters, cut, 0.9, sideways)
    low, high = height_range(branches)
    if sideways:
        ax.set(xlim=(high, low), ylim=(leaves, 0))
    else:
        ax.set(xlim=(0, leaves), ylim=(low, high))


def _number_clusters(band: Axes, cells: Axes, labels: Ints, room: float) -> None:
    starts = np.flatnonzero(np.diff(labels, prepend=0))
    edges, colors = np.append(starts, len(labels)), paint(labels[starts])
    band.pcolormesh([0, 1], edges, colors[:, None])
    band.set(xlim=(0, 1), ylim=(len(labels), 0))
    for start, stop, color in zip(starts.tolist(), edges[1:].tolist(), colors, strict=True):
        if size := canvas.font_for(room * (stop - start) / len(labels)):
            band.text(
                0.5,
                (start + stop) / 2,
                str(labels[start]),
                color=ink_on(color),
                fontsize=min(size, canvas.FONT - 1),
                fontweight="bold",
                ha="center",
                va="center_baseline",
                in_layout=False,
            )
    if len(starts) <= _MOST_RULED_CLUSTERS:
        cells.hlines(starts[1:], *cells.get_xlim(), "white", linewidth=1.2)
