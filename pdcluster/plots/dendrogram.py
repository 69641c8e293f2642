"""The picture of a tree."""

import math

import numpy as np
from matplotlib.axes import Axes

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
from pdcluster.plots.colors import GREY, ink_on

_MOST_UNFOLDED, _FOLDED_TIPS, _MOST_TIPS = 100, 50, 1000
_POINTS_PER_TIP, _LEAST_POINTS_PER_TIP = 11, 7
_WIDEST = 40  # inches
_BAND = 0.06  # of the tree's height


def draw_dendrogram(
    dendrogram: Dendrogram,
    name_leaves: canvas.NameRows,
    title: str,
    *,
    labels: Ints | None = None,
    h: float | None = None,
    rows_in_leaves: Ints | None = None,
    tips: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """`labels` are the leaves' cluster numbers from 1, and `h` the height that gave them, if any.

    Where leaves stand for several rows each, `rows_in_leaves` counts those, and none is named.
    """
    order = leaf_order(dendrogram)
    k = 0 if labels is None else int(labels.max())
    is_ours = ax is None
    ax = canvas.axes_or_new(ax, 6, 4)
    tips = min(tips or _tips_to_show(len(order), k, None if is_ours else ax), len(order))
    branches = fold(dendrogram, tips)
    starts = branches.starts[:tips]
    if rows_in_leaves is None:
        sizes, names = branches.stops[:tips] - starts, name_leaves(order[starts])
    else:
        sizes, names = np.add.reduceat(rows_in_leaves[order], starts), [None] * tips
    texts = [
        canvas.as_text(name) if size == 1 and rows_in_leaves is None else f"({size:,.0f})"
        for name, size in zip(names, sizes, strict=True)
    ]
    if is_ours:
        wanted = 1.5 + tips * _POINTS_PER_TIP / 72
        is_named = tips * _LEAST_POINTS_PER_TIP / 72 <= _WIDEST
        ax.figure.figure.set_size_inches(
            np.clip(wanted, 5, _WIDEST if is_named else 14), 4 + canvas.inches(texts)
        )
    room = canvas.size_in_points(ax)[0] / tips

    clusters, cut = np.zeros(len(branches.starts), np.int64), h
    if labels is not None:
        clusters = clusters_of(branches, labels[order])
        cut = cut_height(dendrogram.heights, k) if h is None else h
    if cut is not None and not math.isfinite(cut):
        cut = None
    places = np.arange(tips, dtype=np.float64)
    widths = 0.9 * np.sqrt(sizes / sizes.max())
    draw_branches(ax, branches, places, widths, clusters, cut, float(np.clip(room / 7, 0.4, 1.4)))

    low, high = height_range(branches, cut)
    canvas.bound_axis(ax, "left", low, high)
    canvas.name_axis(ax.yaxis, f"Height ({title})")
    band = _BAND * (high - low) if k else 0
    ax.set(xlim=(-0.8, tips - 0.2), ylim=(low - 1.2 * band, high))
    is_upright = 72 * canvas.inches(texts) < 0.9 * room
    written = canvas.name_ticks(
        ax.xaxis, places, texts, canvas.font_for(room), rotation=0 if is_upright else 90
    )
    if k:
        colors = paint(clusters[:tips])
        for text, color in zip(written, colors, strict=False):
            text.set_color(tuple(color))
        _number_clusters(ax, clusters[:tips], colors, low - 1.2 * band, band, room)
    if cut is not None:
        _mark_cut(ax, cut, f"k = {k:,}" if h is None else f"h = {h:g}")
    if tips < len(order) or rows_in_leaves is not None:
        folded = f", folded into {tips:,} branches" * (tips < len(order))
        brackets = "; sizes in brackets" * bool(written)
        canvas.add_note(ax, f"{sizes.sum():,.0f} rows{folded}{brackets}")
    return ax


def _tips_to_show(leaves: int, k: int, given: Axes | None) -> int:
    most = _MOST_UNFOLDED
    if given is not None:
        most = min(most, int(canvas.size_in_points(given)[0] / _LEAST_POINTS_PER_TIP))
    if leaves <= most:
        return leaves
    return max(min(_FOLDED_TIPS, most), min(k + k // 2, _MOST_TIPS), 2)


def _number_clusters(
    ax: Axes, clusters: Ints, colors: Floats, bottom: float, height: float, room: float
) -> None:
    """A bar under each cluster's tips, with its number."""
    starts = np.flatnonzero(np.diff(clusters, prepend=-1))
    lengths = np.diff(starts, append=len(clusters))
    bars = [(start - 0.42, length - 0.16) for start, length in zip(starts, lengths, strict=True)]
    ax.broken_barh(bars, (bottom, height), facecolors=colors[starts], linewidth=0)
    for start, length in zip(starts, lengths, strict=True):
        number, space = str(clusters[start]), (length - 0.16) * room
        is_upright = 80 * canvas.inches([number]) < space  # bold is a tenth wider
        if clusters[start] and (size := canvas.font_for(space)):
            ax.text(
                start + (length - 1) / 2,
                bottom + height / 2,
                number,
                color=ink_on(colors[start]),
                fontsize=size if is_upright or len(number) < 3 else min(size, 6),
                fontweight="bold",
                rotation=0 if is_upright else 90,
                rotation_mode="anchor",
                ha="center",
                va="center_baseline",
            )


def _mark_cut(ax: Axes, cut: float, text: str) -> None:
    ax.axhline(cut, color=GREY, linestyle=canvas.DASHES, linewidth=0.9)
    ax.annotate(
        text,
        (1, cut),
        xycoords=("axes fraction", "data"),
        xytext=(3, 0),
        textcoords="offset points",
        fontsize=canvas.FONT,
        va="center",
    )
