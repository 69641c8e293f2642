"""Putting a heat map together. Lengths are in inches."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from pdcluster.plots import canvas, legends, margins
from pdcluster.plots.heatmap.cells import MOST_CELLS, Cells, average_runs, color_scale
from pdcluster.plots.heatmap.sides import (
    Clusters,
    Names,
    Side,
    draw_band,
    draw_strip,
    draw_trees,
    fonts_in_band,
    names_along,
)
from pdcluster.plots.keys import Key, Keys, Swatches
from pdcluster.plots.strips import Painted, painted

_MOST_NAMED_ROWS, _MOST_NAMED_COLUMNS = 150, 100
_WIDEST_CELL, _TALLEST_CELL, _LEAST_NAMED_CELL = 0.4, 0.22, 0.11
_USUAL_WIDTH, _USUAL_HEIGHT, _LEAST_SIDE = 6.5, 6.5, 2.0
_ROW_TREE, _COLUMN_TREE, _BAND, _STRIP, _GAP = 1.1, 0.8, 0.2, 0.15, 0.03
_CAPTION = 0.25  # in place of names
_BEFORE_KEYS, _PADDING = 0.25, 0.2
_LONGEST_NAME = 2.5
_MOST_FOR_TREE, _MOST_FOR_NAMES = 0.13, 0.2  # shares of a given size
_MOST_CLUSTERS_LISTED = 40
_WHOLE_PAGE = np.array([0.02, 0.02, 0.96, 0.91])  # left, bottom, width, height; a title has room


class _Plan(NamedTuple):
    width: float  # of the cells
    height: float
    row_tree: float
    column_tree: float
    row_names: Names
    column_names: Names
    band_fonts: list[tuple[float, bool]]
    keys: Keys
    keys_start: tuple[float, float]  # to the right of the cells, and above them
    around: tuple[float, float, float, float]  # left, bottom, right, top


def draw_heatmap(
    cells: Cells, rows: Side, columns: Side, colors: Colormap | None, target: canvas.Target
) -> Figure:
    shown = average_runs(average_runs(cells.values, rows.order).T, columns.order).T
    ramp = color_scale(cells, shown, colors)
    strips = painted([*columns.strips, *rows.strips], rows.clusters is not None)
    above, beside = strips[: len(columns.strips)], strips[len(columns.strips) :]
    keys: list[Key] = [ramp]
    if np.isnan(shown).any():
        keys.append(Swatches("", ["missing"], ramp.scale.cmap.get_bad()[None]))
    keys += [strip.key for strip in strips if strip.key is not None]
    plan = _plan(rows, columns, above, beside, keys, *_room_on(target))
    ax = _axes_for_cells(target, plan)

    extent = (0, len(columns.order), len(rows.order), 0)
    scale: Any = ramp.scale
    ax.imshow(shown, scale.cmap, scale.norm, aspect="auto", interpolation="nearest", extent=extent)
    ax.grid(False)
    canvas.open_frame(ax)
    ax.yaxis.tick_right()
    ax.yaxis.set_label_position("right")
    _write_names(ax.yaxis, plan.row_names, len(rows.order), "rows")
    _write_names(ax.xaxis, plan.column_names, len(columns.order), "columns")
    left = top = _GAP
    for strip in reversed(beside):
        draw_strip(margins.left_of(ax, left, _STRIP, "row strip"), strip, rows.order, True)
        left += _STRIP + _GAP
    if rows.clusters is not None:
        draw_band(margins.left_of(ax, left, _BAND, "clusters"), ax, rows.clusters, plan.band_fonts)
        left += _BAND + _GAP
    if rows.trees:
        draw_trees(margins.left_of(ax, left, plan.row_tree, "row tree"), rows, plan.height, True)
    for strip in reversed(above):
        draw_strip(margins.above(ax, top, _STRIP, "column strip"), strip, columns.order, False)
        top += _STRIP + _GAP
    if columns.trees:
        margin = margins.above(ax, top, plan.column_tree, "column tree")
        draw_trees(margin, columns, plan.width, False)
    plan.keys.draw(ax, *plan.keys_start)
    return ax.figure.figure


def _is_alone(target: canvas.Target) -> bool:
    return isinstance(target, Axes) and target.figure.axes == [target]


def _room_on(target: canvas.Target) -> tuple[float | None, float | None]:
    """The only subplot of a figure has all of it, since a heat map brings its own margins."""
    if not isinstance(target, Axes) or not _is_alone(target):
        return canvas.room_on(target)
    width, height = _WHOLE_PAGE[2:] * target.figure.bbox.size / target.figure.dpi
    return width, height


def _side_for(count: int, most_named: int, usual: float, largest_cell: float) -> float:
    if count > most_named:
        return usual
    return float(np.clip(usual, count * _LEAST_NAMED_CELL, max(count * largest_cell, _LEAST_SIDE)))


def _plan(
    rows: Side,
    columns: Side,
    above: list[Painted],
    beside: list[Painted],
    keys: list[Key],
    given_width: float | None,
    given_height: float | None,
) -> _Plan:
    """Each of the two sizes is either given as a whole, or follows from what it must hold."""
    width = _side_for(len(columns.order), _MOST_NAMED_COLUMNS, _USUAL_WIDTH, _WIDEST_CELL)
    height = _side_for(len(rows.order), _MOST_NAMED_ROWS, _USUAL_HEIGHT, _TALLEST_CELL)
    if given_height is None:  # tall enough for most keys in one column
        height = max(height, min(sum(key.height + 0.2 for key in keys), _USUAL_HEIGHT))
    row_tree = bool(rows.trees) * min(_ROW_TREE, _MOST_FOR_TREE * (given_width or np.inf))
    column_tree = bool(columns.trees) * min(_COLUMN_TREE, _MOST_FOR_TREE * (given_height or np.inf))
    left = row_tree + len(beside) * (_STRIP + _GAP) + (rows.clusters is not None) * (_BAND + _GAP)
    top = column_tree + len(above) * (_STRIP + _GAP) + _GAP
    longest_row_name = min(_LONGEST_NAME, _MOST_FOR_NAMES * (given_width or np.inf))
    longest_column_name = min(_LONGEST_NAME, _MOST_FOR_NAMES * (given_height or np.inf))
    titles_above, titles_beside = (
        canvas.inches([strip.title for strip in each], canvas.SMALL_FONT)
        for each in (above, beside)
    )
    # The names' fonts depend on the cells' size, and that on the names: a few rounds settle both.
    for _ in range(3):
        column_names = names_along(columns, width, longest_column_name, is_across=True)
        bottom = max(column_names.length * column_names.is_turned, titles_beside, _CAPTION) + 0.08
        if given_height is not None:
            height = max(given_height - top - bottom, 0.2 * given_height)
        row_names = names_along(rows, height, longest_row_name, is_across=False)
        band_fonts, cluster_keys = _name_clusters(rows.clusters, height)
        # Where room is short, the keys start beside the columns' tree.
        keys_rise = 0 if given_height is None else top
        placed = Keys([keys[0], *cluster_keys, *keys[1:]], given_height or height)
        before_keys = (
            max(row_names.length or _CAPTION, titles_above * bool(keys_rise)) + _BEFORE_KEYS
        )
        right = max(before_keys + placed.width, titles_above + 0.05)
        if given_width is not None:
            width = max(given_width - left - right - _PADDING, 0.2 * given_width)
    sizes = (width, height, row_tree, column_tree)
    around = (left + _GAP, bottom, right, top)
    return _Plan(
        *sizes, row_names, column_names, band_fonts, placed, (before_keys, keys_rise), around
    )


def _name_clusters(
    clusters: Clusters | None, height: float
) -> tuple[list[tuple[float, bool]], list[Key]]:
    """The fonts of the names in the band; and a legend, unless all the names are there."""
    if clusters is None:
        return [], []
    fonts = fonts_in_band(clusters, height, _BAND) if clusters.are_together else []
    if (fonts and all(font for font, _ in fonts)) or len(clusters.naming) > _MOST_CLUSTERS_LISTED:
        return fonts, []
    unlabelled, *sizes = np.bincount(
        clusters.codes + 1, minlength=len(clusters.naming) + 1
    ).tolist()
    entries = legends.cluster_entries(clusters.naming, sizes, unlabelled)
    return fonts, [Swatches("Cluster", entries, clusters.colors[: len(entries)])]


def _axes_for_cells(target: canvas.Target, plan: _Plan) -> Axes:
    left, bottom, right, top = plan.around
    size = (left + plan.width + right + _PADDING, bottom + plan.height + top + _PADDING)
    ax = canvas.axes_or_new(target, *size)
    if ax is target:
        figure, place = ax.figure, ax.get_subplotspec()
        if place is None:
            raise ValueError(
                "A heat map needs an ax that is part of a grid, as from plt.subplots()."
            )
        is_alone = _is_alone(ax)
        ax.remove()
        ax = figure.add_subplot(place)
        if is_alone and not canvas.makes_room(ax):
            ax.set_position(tuple(_WHOLE_PAGE))
        canvas.shrink(ax, left, bottom, right, top)
    return ax


def _write_names(axis: Axis, names: Names, count: int, noun: str) -> None:
    canvas.name_ticks(axis, names.places, names.texts, names.font, rotation=90 * names.is_turned)
    if 0 < len(names.texts) < count:
        axis.set_tick_params(length=2.5)
    if not names.font:
        averaged = ", neighbours averaged" * (count > MOST_CELLS)
        axis.set_label_text(f"{count:,} {noun}{averaged}", fontsize=canvas.FONT)
