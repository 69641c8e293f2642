"""Silhouette widths, cluster by cluster (Rousseeuw, 1987)."""

import numpy as np
from matplotlib.axes import Axes

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.statistics.groups import grouped_rows
from pdcluster.frames.naming import Naming
from pdcluster.plots import canvas
from pdcluster.plots.colors import GREY, colors_of
from pdcluster.plots.fonts import literal

_MOST_NAMED_ROWS = 60
_MOST_STEPS = 500  # in one cluster's outline
_LINE_HEIGHT, _TALLEST = 0.17, 12  # inches


def draw_silhouette(
    widths: Floats,
    codes: Ints,
    naming: Naming,
    sizes: Ints,
    name_rows: canvas.NameRows,
    ax: canvas.Target,
    weights: Floats | None = None,
) -> Axes:
    """`widths`, `codes` and `weights` are of the measured rows, and `sizes` count all rows."""
    labels = naming.labels
    weights = np.ones(len(widths)) if weights is None else weights
    order, bounds = grouped_rows(codes, len(labels))
    groups = np.split(order, bounds[1:-1])
    groups = [rows[np.argsort(-widths[rows], kind="stable")] for rows in groups]
    names = []
    if len(widths) <= _MOST_NAMED_ROWS:
        names = [canvas.as_text(name) for name in name_rows(np.concatenate(groups))]
    means = [_mean_as_text(_mean(widths[rows], weights[rows])) for rows in groups]
    captions = [
        f"{canvas.label_as_text(label)} (n = {size:,}), {mean}"
        for label, size, mean in zip(labels, sizes, means, strict=True)
    ]
    lines = max(0.75 * len(names) + len(labels), 12) if names else max(1.5 * len(labels), 22)
    ax = canvas.axes_or_new(
        ax,
        5 + canvas.inches(names) + canvas.inches(captions),
        min(1 + lines * _LINE_HEIGHT, _TALLEST),
    )
    width, height = canvas.size_in_points(ax)

    # In units of rows. A small cluster gets a slot that is tall enough for its caption.
    least = len(widths) * min(1.6 * canvas.FONT / height, 1 / len(labels))
    slots = np.maximum(np.diff(bounds), least) + max(1, len(widths) * min(0.015, 0.2 / len(labels)))
    middles, points_per_row = np.cumsum(slots) - slots / 2, height / slots.sum()
    # The captions stand to the right of 1, in at most two fifths of the axes.
    length = 72 * canvas.inches(captions)
    size = min(canvas.font_for(slots.min() * points_per_row), canvas.FONT * 0.4 * width / length)
    left = min(widths.min() - 0.02, 0)
    right = left + (1 - left) / (1 - length * size / canvas.FONT / width)

    places = []
    for rows, middle, caption, color in zip(
        groups, middles, captions, colors_of(naming.color_keys), strict=True
    ):
        top = middle - len(rows) / 2
        _draw_bars(ax, widths[rows], top, color)
        places.append(top + 0.5 + np.arange(len(rows)))
        if size:
            style = {"ha": "right", "va": "center", "in_layout": False, **literal([caption])}
            ax.text(right, middle, caption, color=color, fontsize=size, **style)
    size = canvas.font_for(points_per_row) if names else 0
    canvas.name_ticks(ax.yaxis, np.concatenate(places), names, size)

    ax.axvline(0, color=GREY, linewidth=0.8)
    mean = _mean(widths, weights)
    canvas.mark_x(ax, mean, _mean_as_text(mean), GREY)
    sampled = f", in a sample of {len(widths):,} of {sizes.sum():,} rows"
    ax.set_xlabel("Silhouette width" + (sampled if len(widths) < sizes.sum() else ""))
    canvas.bound_axis(ax, "bottom", left, 1)
    ax.set(xlim=(left, right), ylim=(slots.sum(), 0))
    canvas.keep_on_page(ax)
    return ax


def _mean(widths: Floats, weights: Floats) -> float:
    return float(np.average(widths, weights=weights if weights.any() else None))


def _mean_as_text(mean: float) -> str:
    return f"mean {mean:z.2f}".replace("-", "−")


def _draw_bars(ax: Axes, widths: Floats, top: float, color: Floats) -> None:
    """One shape for all the bars of a cluster; of very many, evenly spaced ones and both ends."""
    steps = min(len(widths), _MOST_STEPS)
    outline = widths[np.linspace(0, len(widths) - 1, steps).round().astype(np.int64)]
    edges = np.linspace(top, top + len(widths), steps + 1)
    bars = ax.stairs(outline, edges, orientation="horizontal", fill=True, color=color)
    bars.set_linewidth(0.6)  # keeps a cluster that is thinner than a pixel in sight
