"""Rows as dots in their clusters' colours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.naming import Naming
from pdcluster.messages import counted
from pdcluster.plots import canvas
from pdcluster.plots.colors import PALETTE, UNLABELLED, colors_of, ink_on

_MOST_DOTS = 20_000
_GRID = (320, 240)  # cells of about the size of the smallest dot
_LEGEND_ROWS = 20
_LONGEST_BADGE = 2  # letters


def draw_scatter(
    points: Floats,
    codes: Ints,
    naming: Naming,
    titles: Sequence[str],
    *,
    weights: Floats | None,
    equal: bool,
    legend: bool,
    ax: Axes | None,
) -> Axes:
    """`points` are (n, 2), or (n, 1) for a strip of each cluster. Code -1 is a row without label.

    Rows with NaN are counted in a note.
    """
    is_ours, labels = ax is None, naming.labels
    ax = canvas.axes_or_new(ax, 6, 4.8)
    names, colors = [canvas.label_as_text(label) for label in labels], colors_of(naming.color_keys)
    sizes = np.bincount(codes + 1, minlength=len(labels) + 1)[1:]
    weights = np.ones(len(codes)) if weights is None else np.where(codes < 0, 0, weights)
    has_gap = np.isnan(points).any(axis=1)
    if hidden := int(has_gap.sum()):
        points, codes, weights = points[~has_gap], codes[~has_gap], weights[~has_gap]
        canvas.add_note(ax, f"{counted(hidden, 'row')} with missing values not shown")
    if is_strip := points.shape[1] == 1:
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(codes))
        points = np.column_stack([points, np.where(codes < 0, len(labels), codes) + jitter])
    entries = [f"{name} (n = {size:,})" for name, size in zip(names, sizes, strict=True)]
    entries += ["no label"] * bool((codes < 0).any())
    colors = np.vstack([colors, to_rgba(UNLABELLED)])

    _draw_dots(ax, points, codes, colors)
    centers = _centers(points, codes, len(labels), weights)
    if is_strip:
        centers[:, 1] = np.arange(len(labels))
    _draw_centers(ax, centers, names, colors[:-1])
    ax.set_xlabel(titles[0], **canvas.LITERAL)
    ax.set_ylabel("Cluster" if is_strip else titles[1], **canvas.LITERAL)
    canvas.open_frame(ax, "left", "bottom")
    if is_strip:
        size = canvas.font_for(canvas.size_in_points(ax)[1] / len(entries))
        canvas.name_ticks(ax.yaxis, range(len(entries)), entries, size)
        ax.set_ylim(len(entries) - 0.4, -0.6)
        return ax
    if equal:
        ax.set_aspect("equal", adjustable="datalim")
    if legend and len(labels) <= len(PALETTE):
        columns = -(-len(labels) // _LEGEND_ROWS)
        _add_legend(ax, entries, colors, columns, outside=is_ours)
        if is_ours:
            canvas.resize(ax, 6 + columns * (canvas.inches(entries) + 0.3), 4.8)
    return ax


def _draw_dots(ax: Axes, points: Floats, codes: Ints, colors: Floats) -> None:
    area = float(np.clip(900 / len(points) ** 0.65, 2.5, 36))
    is_crowd = len(points) > _MOST_DOTS
    shown, opacity = _thin(points) if is_crowd else (slice(None), np.float64(0.8))
    faces = colors[codes[shown]]
    faces[:, 3] = opacity
    ax.scatter(
        points[shown, 0], points[shown, 1], s=area, c=faces, linewidths=0, rasterized=is_crowd
    )


def _thin(points: Floats) -> tuple[Ints, Floats]:
    """One random row from each cell of a fine grid, the more opaque the more rows the cell has.

    Unlike a sample, this keeps every outlier. Where clusters overlap, their colours mix in
    proportion.
    """
    cells = np.zeros(len(points), np.int64)
    for values, steps in zip(points.T, _GRID, strict=True):
        shares = (values - values.min()) / (np.ptp(values) or 1)
        cells = cells * steps + np.minimum(shares * steps, steps - 1).astype(np.int64)
    rng, counts = np.random.default_rng(0), np.bincount(cells)
    shuffled, chosen = rng.permutation(len(points)), np.empty(len(counts), np.int64)
    chosen[cells[shuffled]] = shuffled
    filled = rng.permutation(np.flatnonzero(counts))
    density = np.log(counts[filled]) / (np.log(counts.max()) or 1)
    return chosen[filled], 0.4 + 0.6 * density


def _centers(points: Floats, codes: Ints, count: int, weights: Floats) -> Floats:
    """The mean of each cluster's dots; NaN if it has none."""
    sums = [np.bincount(codes + 1, values * weights, count + 1)[1:] for values in points.T]
    sizes = np.bincount(codes + 1, weights, count + 1)[1:]
    return np.column_stack(sums) / np.where(sizes, sizes, np.nan)[:, None]


def _draw_centers(ax: Axes, centers: Floats, names: list[str], colors: Floats) -> None:
    """A cross on each centre, under a badge with the cluster's number if that is short."""
    is_numbered = max(map(len, names)) <= _LONGEST_BADGE
    edge = 0.8 if len(names) <= len(PALETTE) else 0.3
    halo = [withStroke(linewidth=4 * edge, foreground="white")]
    area = 20 if is_numbered else float(np.clip(4000 / len(names), 12, 150))
    style: dict[str, Any] = {"edgecolor": "black", "linewidth": edge, "path_effects": halo}
    ax.scatter(centers[:, 0], centers[:, 1], s=area, c=colors, marker="X", **style)
    for (x, y), name, color in zip(centers, names, colors, strict=True):
        if is_numbered and not np.isnan(x):
            ax.annotate(
                name,
                (x, y),
                color=ink_on(color),
                fontsize=canvas.FONT if len(names) < 10 else canvas.FONT - 2,
                fontweight="bold",
                ha="center",
                va="center",
                bbox={"boxstyle": "circle,pad=0.25", "facecolor": color, **style},
                **canvas.LITERAL,
            )


def _add_legend(ax: Axes, entries: list[str], colors: Floats, columns: int, outside: bool) -> None:
    legend = ax.legend(
        [Line2D([], [], color=color, marker="o", linestyle="") for color in colors[: len(entries)]],
        ["entry"] * len(entries),  # a legend skips any that starts with an underscore
        title="Cluster",
        ncols=columns,
        loc="upper left" if outside else "best",
        bbox_to_anchor=(1, 1) if outside else None,
        frameon=not outside,
        alignment="left",
        fontsize=canvas.FONT,
        title_fontsize=canvas.FONT,
        handletextpad=0.1,
        columnspacing=0.6,
    )
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set(text=entry, **canvas.LITERAL)
