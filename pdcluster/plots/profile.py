"""A table of the clusters in the frame's units, coloured by z-score."""

import math
from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.naming import Naming
from pdcluster.plots import canvas
from pdcluster.plots.colors import Z_COLORS, colors_of, ink_on

_MOST_LINES = 40
_LINE_HEIGHT, _BAND, _TURNED_HEADING, _WIDEST = 0.27, 0.08, 0.13, 20  # inches
_LEAST_LIMIT, _MOST_LIMIT = 1.0, 3.0  # of the colour scale: small differences should look small


class Line(NamedTuple):
    """One of the frame's columns, with a value for each cluster."""

    name: Hashable
    values: Any  # floats, or a list of anything for a column that is not numeric
    mean: float = np.nan  # over all rows
    deviation: float = np.nan

    @property
    def z_scores(self) -> Floats:
        if isinstance(self.values, list):
            return np.full(len(self.values), np.nan)
        scores: Floats = (self.values - self.mean) / (self.deviation or np.inf)
        return scores

    @property
    def texts(self) -> list[str]:
        if isinstance(self.values, list):
            return ["–" if value is None else canvas.as_text(value, 20) for value in self.values]
        return canvas.numbers_as_text(self.values, self.deviation)


def draw_profile(
    lines: Sequence[Line], naming: Naming, sizes: Ints, stat: str, ax: Axes | None
) -> Axes:
    labels = naming.labels
    shown, count = _most_telling(lines, sizes), len(labels)
    names, cells = [canvas.as_text(line.name) for line in shown], [line.texts for line in shown]
    headings = [
        (canvas.label_as_text(label), f"n = {size:,}")
        for label, size in zip(labels, sizes, strict=True)
    ]
    cell_inches = canvas.inches(chain(*cells)) + 0.1
    heading_inches = canvas.inches(chain(*headings)) + 0.1

    is_ours = ax is None
    ax = canvas.axes_or_new(ax, 6, 4)
    width, height = np.divide(canvas.size_in_points(ax), 72)
    if is_ours:
        width = min(count * max(cell_inches, heading_inches, 0.8), _WIDEST)
        height = max(len(shown) * _LINE_HEIGHT, 1.2)
    heading_font = canvas.FONT * min(width / count / heading_inches, 1)
    is_upright = heading_font > 0.7 * canvas.FONT
    texts = [("\n" if is_upright else ", ").join(heading) for heading in headings]
    if is_ours:
        above = 1 if is_upright else canvas.inches(texts) + 0.7
        canvas.resize(ax, width + canvas.inches(names) + 1.3, height + above)

    z_scores = np.array([line.z_scores for line in shown])
    limit = float(np.clip(np.abs(np.nan_to_num(z_scores)).max(), _LEAST_LIMIT, _MOST_LIMIT))
    image = canvas.show_matrix(ax, z_scores, Z_COLORS, -limit, limit)
    canvas.add_color_bar(image, f"z-score of {stat}", ax=ax, aspect=7 * height, pad=0.14 / width)
    line_font = canvas.font_for(72 * height / len(shown))
    cell_font = min(line_font, canvas.FONT * width / count / cell_inches)
    if cell_font >= canvas.SMALLEST_FONT:
        _write_cells(ax, cells, image.to_rgba(np.nan_to_num(z_scores)), cell_font)
    band = _BAND / height * len(shown)
    bars = [(column - 0.5, 1) for column in range(count)]
    ax.broken_barh(bars, (-0.5 - band, band), facecolors=colors_of(naming.color_keys))
    rule = min(1.2, 5 * width / count)
    ax.hlines(np.arange(len(shown)) - 0.5, -0.5, count - 0.5, "white", linewidth=1.2)
    ax.vlines(np.arange(1, count) - 0.5, -0.5 - band, len(shown) - 0.5, "white", linewidth=rule)
    ax.set(xlim=(-0.5, count - 0.5), ylim=(len(shown) - 0.5, -0.5 - band))

    canvas.name_ticks(ax.yaxis, range(len(shown)), names, line_font)
    ax.xaxis.tick_top()
    if is_upright:
        canvas.name_ticks(ax.xaxis, range(count), texts, heading_font)
    else:
        step = math.ceil(count * _TURNED_HEADING / width)
        canvas.name_ticks(ax.xaxis, range(0, count, step), texts[::step], 8, rotation=90)
    if len(shown) < len(lines):
        note = f"The {len(shown)} of {len(lines):,} columns on which the clusters differ most"
        ax.set_xlabel(note, fontsize=canvas.FONT - 1, alpha=0.7)
    return ax


def _most_telling(lines: Sequence[Line], sizes: Ints) -> list[Line]:
    """The lines with the most variance between the clusters, in their own order."""
    between = np.nan_to_num([line.z_scores for line in lines]) ** 2 @ sizes
    return [lines[at] for at in np.sort(np.argsort(-between, kind="stable")[:_MOST_LINES])]


def _write_cells(ax: Axes, cells: list[list[str]], colors: Any, size: float) -> None:
    style = {"fontsize": size, "ha": "center", "va": "center_baseline", **canvas.LITERAL}
    for line, texts in enumerate(cells):
        for column, text in enumerate(texts):
            ax.text(
                column, line, text, color=ink_on(colors[line, column]), in_layout=False, **style
            )
