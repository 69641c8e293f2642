"""The picture of a tree. Lengths are in inches, unless they are said to be in points."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.linkage import Dendrogram, leaf_order
from pdcluster.plots import canvas
from pdcluster.plots.branches import (
    Branches,
    clusters_of,
    cut_height,
    draw_branches,
    fold,
    height_range,
    palette_for,
)
from pdcluster.plots.colors import GREY, colors_of, ink_on, text_color
from pdcluster.plots.fonts import literal
from pdcluster.plots.keys import Keys
from pdcluster.plots.strips import Painted, Strip, painted

_MOST_UNFOLDED, _MOST_UNFOLDED_SIDEWAYS, _FOLDED_TIPS, _MOST_TIPS = 100, 300, 50, 1000
_TURNED_UNASKED = range(61, 201)  # named leaves: too many for a page's width, and few for folding
_POINTS_PER_TIP, _LEAST_POINTS_PER_TIP = 11, 7
_USUAL_LENGTH, _LONGEST, _LONGEST_UNNAMED = 10, 40, 14  # along the tips
_POINTS_PER_CROWDED_TIP = 8.5
_DEPTH, _DEPTH_SIDEWAYS = 3.5, 4.2  # from the root to the tips
_BAND, _STRIP, _GAP, _AXIS, _CUT_TEXT = 0.2, 0.15, 0.04, 0.75, 0.6
_LONGEST_AMONG_SIZES = 24  # letters: one long name would take the room of the whole tree
_MOST_FOR_NAMES = 0.35  # of a given size


class Leaves(NamedTuple):
    name: canvas.NameRows
    have_names: bool = False  # and not only positions
    numbers: Ints | None = None  # of their clusters, from 1
    sizes: Ints | None = None  # where each stands for several rows, and has no name
    strips: Sequence[Strip] = ()  # by row
    of_row: Ints | None = None  # each row's leaf, unless the rows are the leaves


class _Page(NamedTuple):
    ax: Axes
    sideways: bool
    room: float  # for each tip, in points
    depth: float  # of the axes, across the tips

    def xy(self, along: Any, across: Any) -> tuple[Any, Any]:
        return (across, along) if self.sideways else (along, across)


def draw_dendrogram(
    dendrogram: Dendrogram,
    leaves: Leaves,
    title: str,
    *,
    h: float | None = None,
    tips: int | None = None,
    horizontal: bool | None = None,
    ax: canvas.Target = None,
) -> Axes:
    """`h` is the height that gave the leaves' numbers, if any."""
    order = leaf_order(dendrogram)
    k = 0 if leaves.numbers is None else int(leaves.numbers.max())
    given = canvas.room_on(ax)
    if horizontal is None:
        is_free = given[1] is None and tips is None
        horizontal = is_free and leaves.have_names and len(order) in _TURNED_UNASKED
    tips = min(tips or _tips_to_show(len(order), k, horizontal, given[horizontal]), len(order))
    branches = fold(dendrogram, tips)
    texts, sizes = _tip_texts(branches, order, leaves)
    if (given_depth := given[not horizontal]) is not None:
        texts = canvas.shortened(texts, _MOST_FOR_NAMES * given_depth)
    strips = painted(leaves.strips, has_clusters=k > 0)
    bands = _BAND * bool(k) + _STRIP * len(strips) + _GAP * (bool(k) + len(strips))
    page = _page_for(ax, horizontal, texts, strips, bands)
    ax = page.ax

    clusters, cut = np.zeros(len(branches.starts), np.int64), h
    if leaves.numbers is not None:
        clusters = clusters_of(branches, leaves.numbers[order])
        cut = cut_height(dendrogram.heights, k) if h is None else h
    if cut is not None and not math.isfinite(cut):
        cut = None
    places, palette = np.arange(tips, dtype=np.float64), palette_for(colors_of(range(1, k + 1)))
    widths, line_width = 0.9 * np.sqrt(sizes / sizes.max()), float(np.clip(page.room / 7, 0.4, 1.4))
    draw_branches(ax, branches, places, widths, clusters, palette, cut, line_width, horizontal)

    low, high = height_range(branches, cut)
    per_inch = (high - low) / max(page.depth - bands, 0.3 * page.depth)
    _draw_axes(page, tips, low - bands * per_inch, (low, high), f"Height ({title})")
    written = _name_tips(page, texts)
    edge = low
    if k:
        for text, cluster in zip(written, clusters, strict=False):
            text.set_color(text_color(palette[cluster]))
        edge -= (_GAP + _BAND) * per_inch
        _number_clusters(page, clusters[:tips], palette, edge, _BAND * per_inch)
    tip_of_leaf = np.empty(len(order), np.int64)
    tip_of_leaf[order] = np.arange(tips).repeat((branches.stops - branches.starts)[:tips])
    tip_of_row = tip_of_leaf if leaves.of_row is None else tip_of_leaf[leaves.of_row]
    for strip in strips:
        edge -= (_GAP + _STRIP) * per_inch
        _draw_strip(page, strip, tip_of_row, edge, _STRIP * per_inch)
    if cut is not None:
        _mark_cut(page, cut, f"k = {k:,}" if h is None else f"h = {h:g}")
    if tips < len(order) or leaves.sizes is not None:
        folded = f", folded into {tips:,} branches" * (tips < len(order))
        brackets = "; sizes in brackets" * bool(written)
        canvas.add_note(ax, f"{sizes.sum():,.0f} rows{folded}{brackets}")
    canvas.keep_on_page(ax)
    return ax


def _tips_to_show(leaves: int, k: int, sideways: bool, length: float | None) -> int:
    most = _MOST_UNFOLDED_SIDEWAYS if sideways else _MOST_UNFOLDED
    if length is not None:
        most = min(most, int(72 * length / _LEAST_POINTS_PER_TIP))
    if leaves <= most:
        return leaves
    return max(min(_FOLDED_TIPS, most), min(k + k // 2, _MOST_TIPS), 2)


def _tip_texts(branches: Branches, order: Ints, leaves: Leaves) -> tuple[list[str], Ints]:
    """And the number of rows in each tip."""
    starts = branches.starts[branches.tips]
    if leaves.sizes is not None:
        sizes = np.add.reduceat(leaves.sizes[order], starts)
        return [f"({size:,.0f})" for size in sizes], sizes
    sizes = branches.stops[branches.tips] - starts
    names = zip(leaves.name(order[starts]), sizes, strict=True)
    most = _LONGEST_AMONG_SIZES if sizes.max() > 1 else canvas.LONGEST_NAME
    return [
        canvas.as_text(name, most) if size == 1 else f"({size:,})" for name, size in names
    ], sizes


def _free_length(tips: int) -> float:
    if tips * _LEAST_POINTS_PER_TIP / 72 > _LONGEST:
        return _LONGEST_UNNAMED
    crowded = min(tips * _POINTS_PER_CROWDED_TIP / 72, _LONGEST)
    return max(min(tips * _POINTS_PER_TIP / 72, _USUAL_LENGTH), crowded)


def _page_for(
    target: canvas.Target, sideways: bool, texts: list[str], strips: list[Painted], bands: float
) -> _Page:
    """It draws the strips' legends too."""
    given_width, given_height = canvas.room_on(target)
    names, tips = canvas.inches(texts), len(texts)
    titles = canvas.inches([strip.title for strip in strips], canvas.SMALL_FONT)
    width, height = max(_free_length(tips), 3.5), _DEPTH + bands
    beside, below = max(_CUT_TEXT, titles), names
    if sideways:
        width, height = _DEPTH_SIDEWAYS + bands, max(_free_length(tips), 2)
        beside, below = names, max(_AXIS, titles)
    height = given_height or height
    keys = Keys([strip.key for strip in strips if strip.key is not None], height)
    around = beside + keys.width + 0.2 * bool(keys.width) + (0.3 if sideways else _AXIS)
    ax = canvas.axes_or_new(target, width + around, height + below + 0.45)
    if given_width is not None:
        is_shrunk = canvas.makes_room(ax) or keys.width > 0
        width = max(given_width - around * is_shrunk, 0.3 * given_width)
        if keys.width:
            canvas.shrink(ax, 0, 0, given_width - width, 0)
    if given_height is not None and not sideways:
        height = max(given_height - below * canvas.makes_room(ax), 0.3 * given_height)
    length, depth = (height, width) if sideways else (width, height)
    room = 72 * length / (tips + 0.6)
    if sideways:
        beside = canvas.inches(texts, font) if (font := canvas.font_for(room)) else 0
    keys.draw(ax, beside + 0.25, 0)
    return _Page(ax, sideways, room, depth)


def _draw_axes(
    page: _Page, tips: int, edge: float, heights: tuple[float, float], title: str
) -> None:
    ax = page.ax
    if page.sideways:
        ax.set(xlim=(heights[1], edge), ylim=(tips - 0.2, -0.8))
        ax.xaxis.tick_top()
        ax.xaxis.set_label_position("top")
        ax.yaxis.tick_right()
    else:
        ax.set(xlim=(-0.8, tips - 0.2), ylim=(edge, heights[1]))
    canvas.bound_axis(ax, "top" if page.sideways else "left", *heights)
    canvas.name_axis(ax.xaxis if page.sideways else ax.yaxis, title)


def _name_tips(page: _Page, texts: list[str]) -> list[Any]:
    axis = page.ax.yaxis if page.sideways else page.ax.xaxis
    is_upright = page.sideways or 72 * canvas.inches(texts) < 0.9 * page.room
    size = canvas.font_for(page.room)
    return canvas.name_ticks(axis, range(len(texts)), texts, size, rotation=0 if is_upright else 90)


def _draw_boxes(page: _Page, along: Floats, across: Floats, colors: Floats, gid: str) -> None:
    """`along` and `across` (2, n) hold where each box starts and stops."""
    corners = np.transpose(page.xy(along[[0, 1, 1, 0]], across[[0, 0, 1, 1]]), (2, 1, 0))
    # Smoothed edges would show as seams between neighbours.
    boxes = PolyCollection(
        list(corners), facecolors=colors, linewidths=0, antialiased=False, gid=gid
    )
    page.ax.add_collection(boxes, autolim=False)


def _number_clusters(
    page: _Page, clusters: Ints, palette: Floats, edge: float, depth: float
) -> None:
    """A bar along each cluster's tips, with its number."""
    starts = np.flatnonzero(np.diff(clusters, prepend=-1))
    lengths = np.diff(starts, append=len(clusters))
    along = np.array([starts - 0.42, starts + lengths - 0.58])
    across = np.tile([[edge], [edge + depth]], len(starts))
    _draw_boxes(page, along, across, palette[clusters[starts]], "clusters")
    for start, length in zip(starts, lengths, strict=True):
        number, space = str(clusters[start]), (length - 0.16) * page.room
        is_upright = page.sideways or 80 * canvas.inches([number]) < space  # bold is a tenth wider
        if clusters[start] and (size := canvas.font_for(space)):
            lies_along = is_upright and not page.sideways
            page.ax.text(
                *page.xy(start + (length - 1) / 2, edge + depth / 2),
                number,
                color=ink_on(palette[clusters[start]]),
                fontsize=size if lies_along or len(number) < 3 else min(size, 6),
                fontweight="bold",
                rotation=0 if is_upright else 90,
                rotation_mode="anchor",
                ha="center",
                va="center_baseline",
            )


def _draw_strip(page: _Page, strip: Painted, tip_of_row: Ints, edge: float, depth: float) -> None:
    """The colours of a tip's rows share its box in proportion."""
    width = len(strip.palette)
    pairs, counts = np.unique(tip_of_row * width + strip.codes % width, return_counts=True)
    tips, codes = np.divmod(pairs, width)
    shares = counts / np.bincount(tips, counts)[tips]
    stops = np.cumsum(shares) - np.unique(tips, return_inverse=True)[1]
    across = edge + depth * np.array([stops - shares, stops])
    _draw_boxes(page, np.array([tips - 0.5, tips + 0.5]), across, strip.palette[codes], "strip")
    place: dict[str, Any] = {"xytext": (3, 0), "va": "center_baseline"}
    if page.sideways:
        place = {"xytext": (0, 3), "ha": "center", "va": "bottom", "rotation": 90}
    page.ax.annotate(
        strip.title,
        page.xy(1, edge + depth / 2),
        xycoords=page.xy("axes fraction", "data"),
        textcoords="offset points",
        fontsize=canvas.SMALL_FONT,
        **place,
        **literal([strip.title]),
    )


def _mark_cut(page: _Page, cut: float, text: str) -> None:
    line = page.ax.axvline if page.sideways else page.ax.axhline
    line(cut, color=GREY, linestyle=canvas.DASHES, linewidth=0.9)
    place: dict[str, Any] = {"xy": (1, cut), "xytext": (3, 0), "va": "center"}
    if page.sideways:
        place = {"xy": (cut, 0), "xytext": (0, -3), "ha": "center", "va": "top"}
    coordinates = page.xy("axes fraction", "data")
    page.ax.annotate(
        text, xycoords=coordinates, textcoords="offset points", fontsize=canvas.FONT, **place
    )
