"""What stands along the rows or the columns of a heat map: trees, clusters, strips and names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage import Dendrogram
from pdcluster.frames.naming import Naming
from pdcluster.plots import canvas
from pdcluster.plots.branches import clusters_of, cut_height, draw_branches, fold, palette_for
from pdcluster.plots.colors import UNLABELLED, colors_of, ink_on
from pdcluster.plots.fonts import literal
from pdcluster.plots.heatmap.cells import MOST_CELLS, runs_of
from pdcluster.plots.strips import Painted, Strip

_LEAST_POINTS_PER_LEAF, _POINTS_PER_FOLDED_TIP = 1.8, 7
_MOST_RULED_CLUSTERS = 12
_BETWEEN_TIMES = 0.08  # inches
_LEAST_POINTS_BETWEEN_SOME_NAMES = 14  # where only every so many are named


class Clusters(NamedTuple):
    codes: Ints  # in the order in which the rows are drawn; -1 for a row without a label
    naming: Naming

    @property
    def bounds(self) -> Ints:
        """Of the runs of one cluster."""
        return np.flatnonzero(np.diff(self.codes, prepend=-2, append=-2))

    @property
    def are_together(self) -> bool:
        return len(self.bounds) - 1 == len(np.unique(self.codes))

    @property
    def colors(self) -> Floats:
        return np.vstack([colors_of(self.naming.color_keys), to_rgba(UNLABELLED)])


class Side(NamedTuple):
    order: Ints
    trees: Sequence[tuple[int, Dendrogram]]  # each with the place of its first leaf
    name: canvas.NameRows
    strips: Sequence[Strip]
    is_fixed: bool  # in the frame's own order
    clusters: Clusters | None = None
    is_time: bool = False  # so that a few names tell the others


def draw_trees(ax: Axes, side: Side, length: float, sideways: bool) -> None:
    """`length` is that of the side, in inches."""
    count = len(side.order)
    points_per_leaf = 72 * length / count
    numbers = np.zeros(count, np.int64) if side.clusters is None else side.clusters.codes + 1
    colors = palette_for(np.empty((0, 4)) if side.clusters is None else side.clusters.colors)
    for start, tree in side.trees:
        leaves = tips = len(tree.heights) + 1
        own = numbers[start : start + leaves]
        k = len(np.unique(own))
        if points_per_leaf < _LEAST_POINTS_PER_LEAF:
            wanted = max(leaves * points_per_leaf / _POINTS_PER_FOLDED_TIP, min(k, MOST_CELLS), 2)
            tips = min(int(wanted), leaves)
        branches = fold(tree, tips)
        starts, stops = branches.starts[:tips], branches.stops[:tips]
        places, widths = start + (starts + stops) / 2, (stops - starts).astype(np.float64)
        cut = cut_height(tree.heights, k) if k > 1 else None
        line_width = float(np.clip(72 * length / count * leaves / tips / 4, 0.5, 0.9))
        clusters = clusters_of(branches, own)
        draw_branches(ax, branches, places, widths, clusters, colors, cut, line_width, sideways)
    heights = np.concatenate([[0], *(tree.heights for _, tree in side.trees)])
    low, high = heights.min(), heights.max() + (0.02 * np.ptp(heights) or 1)
    if sideways:
        ax.set(xlim=(high, low), ylim=(count, 0))
    else:
        ax.set(xlim=(0, count), ylim=(low, high))
    ax.set_axis_off()


def draw_strip(ax: Axes, strip: Painted, order: Ints, sideways: bool) -> None:
    """Where neighbours share a cell, the middle one speaks for them."""
    bounds = runs_of(len(order))
    colors = strip.palette[strip.codes[order[(bounds[:-1] + bounds[1:]) // 2]]]
    extent = (0, 1, len(order), 0) if sideways else (0, len(order), 0, 1)
    pixels = colors[:, None] if sideways else colors[None]
    ax.imshow(pixels, aspect="auto", interpolation="nearest", extent=extent)
    ax.set_axis_off()
    if strip.title:
        place: dict[str, Any] = {"xy": (1, 0.5), "xytext": (3.5, 0), "va": "center_baseline"}
        if sideways:
            place = {
                "xy": (0.5, 0),
                "xytext": (0, -3.5),
                "ha": "center",
                "va": "top",
                "rotation": 90,
            }
        style = {
            "fontsize": canvas.SMALL_FONT,
            "fontstyle": "italic" if strip.title.isascii() else "normal",
            **literal([strip.title]),
        }
        ax.annotate(
            strip.title, xycoords="axes fraction", textcoords="offset points", **place, **style
        )


def fonts_in_band(clusters: Clusters, length: float, width: float) -> list[tuple[float, bool]]:
    """For each run, the size of its name, or 0 if that has no room; and whether it is upright."""
    found = []
    for start, size in zip(clusters.bounds, np.diff(clusters.bounds), strict=False):
        room, code = length * size / len(clusters.codes), clusters.codes[start]
        font = min(canvas.font_for(72 * room), canvas.SMALL_FONT) if code >= 0 else 0
        needed = font and 1.15 * canvas.inches(
            [canvas.label_as_text(clusters.naming.labels[code])], font
        )
        found.append((font if needed <= max(width, room - 0.05) else 0, needed <= width))
    return found


def draw_band(band: Axes, cells: Axes, clusters: Clusters, fonts: list[tuple[float, bool]]) -> None:
    """The clusters' colours and names, with white lines between them."""
    bounds, colors = clusters.bounds, clusters.colors
    if len(bounds) > MOST_CELLS:
        painted = Painted("", clusters.codes, colors, None)
        draw_strip(band, painted, np.arange(len(clusters.codes)), sideways=True)
        return
    codes = clusters.codes[bounds[:-1]]
    band.pcolormesh([0, 1], bounds, colors[codes][:, None])
    band.set(xlim=(0, 1), ylim=(bounds[-1], 0))
    band.set_axis_off()
    middles = (bounds[:-1] + bounds[1:]) / 2
    for code, middle, (font, is_upright) in zip(codes, middles, fonts, strict=False):
        if font:
            name = canvas.label_as_text(clusters.naming.labels[code])
            band.text(
                0.5,
                middle,
                name,
                color=ink_on(colors[code]),
                fontsize=font,
                fontweight=canvas.bold_for(name),
                rotation=0 if is_upright else 90,
                rotation_mode="anchor",
                ha="center",
                va="center_baseline",
                in_layout=False,
                **literal([name]),
            )
    if clusters.are_together and len(codes) <= _MOST_RULED_CLUSTERS:
        for ax in (cells, band):
            ax.hlines(bounds[1:-1], *ax.get_xlim(), "white", linewidth=1.6)


class Names(NamedTuple):
    places: Floats
    texts: list[str]
    font: float  # 0 if there is no room for names
    is_turned: bool

    @property
    def length(self) -> float:
        return canvas.inches(self.texts, self.font) if self.font else 0


def names_along(side: Side, length: float, longest: float, is_across: bool) -> Names:
    """Every name if there is room, and otherwise every so many of a fixed order, or none."""
    count = len(side.order)
    first, step, font = 0, 1, canvas.font_for(72 * length / count)
    if side.is_time:
        times, font = list(map(canvas.as_text, side.name(side.order))), canvas.FONT
        step = _round_step((canvas.inches(times) + _BETWEEN_TIMES) * count / length)
        first = min(range(min(step, count)), key=lambda at: times[at][::-1])  # the roundest year
    elif side.is_fixed and not font:
        step = _round_step(_LEAST_POINTS_BETWEEN_SOME_NAMES * count / 72 / length)
        font = canvas.SMALL_FONT
    if not font:
        return Names(np.empty(0), [], 0, False)
    shown = np.arange(first, count, step)
    texts = canvas.shortened(list(map(canvas.as_text, side.name(side.order[shown]))), longest, font)
    is_turned = is_across and canvas.inches(texts, font) + 0.05 > step * length / count
    return Names(np.add(shown, 0.5), texts, font, is_turned)


def _round_step(least: float) -> int:
    power: int = 10 ** int(np.log10(max(least, 1)))
    return next(power * step for step in (1, 2, 5, 10) if power * step >= least)
