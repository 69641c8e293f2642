"""A table of the clusters in the frame's units, coloured by z-score."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from pdcluster.core.arrays import Floats, Ints
from pdcluster.plots import canvas
from pdcluster.plots.colors import Z_COLORS, colors_of, ink_on

_MOST_LINES = 40
_LINE_HEIGHT, _WIDEST = 0.27, 20  # inches
_LEAST_LIMIT, _MOST_LIMIT = 1.0, 3.0  # of the colour scale: small differences should look small
_BAND = 0.3  # of a line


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
            return ["–" if value is None else canvas.as_text(value, 16) for value in self.values]
        return canvas.numbers_as_text(self.values, self.deviation)


def draw_profile(
    lines: Sequence[Line], labels: Sequence[Hashable], sizes: Ints, stat: str, ax: Axes | None
) -> Axes:
    is_ours, count = ax is None, len(labels)
    ax = canvas.axes_or_new(ax, 6, 4)
    z_scores = np.array([line.z_scores for line in lines])
    if len(lines) > _MOST_LINES:
        note = f"The {_MOST_LINES} of {len(lines):,} columns on which the clusters differ most"
        ax.set_xlabel(note, fontsize=canvas.FONT - 1, alpha=0.7)
        between = np.nan_to_num(z_scores) ** 2 @ sizes
        chosen = np.sort(np.argsort(-between, kind="stable")[:_MOST_LINES])
        lines, z_scores = [lines[position] for position in chosen], z_scores[chosen]
    names, cells = [canvas.as_text(line.name) for line in lines], [line.texts for line in lines]
    headings = [
        f"{canvas.as_text(label, 24)}\nn = {size:,}"
        for label, size in zip(labels, sizes, strict=True)
    ]
    widest_cell = canvas.inches(text for texts in cells for text in texts) + 0.1
    widest_heading = canvas.inches(part for text in headings for part in text.split("\n")) + 0.05
    width, height = canvas.size_in_points(ax)
    if is_ours:
        width = 72 * min(count * max(widest_cell, widest_heading, 0.8), _WIDEST)
        height = 72 * max(len(lines) * _LINE_HEIGHT, 1.2)
        canvas.resize(ax, width / 72 + canvas.inches(names) + 1.3, height / 72 + 1)
    column_inches, line_font = width / 72 / count, canvas.font_for(height / len(lines))

    limit = float(np.clip(np.abs(np.nan_to_num(z_scores)).max(), _LEAST_LIMIT, _MOST_LIMIT))
    image = canvas.show_matrix(ax, z_scores, Z_COLORS, -limit, limit)
    canvas.add_color_bar(image, f"z-score of {stat}", ax=ax, aspect=height / 10, pad=10 / width)
    if size := min(line_font, canvas.font_for(canvas.FONT * column_inches / widest_cell / 0.85)):
        _write_cells(ax, cells, image.to_rgba(np.nan_to_num(z_scores)), size)
    bars = [(column - 0.5, 1) for column in range(count)]
    band = _BAND * len(lines) * _LINE_HEIGHT * 72 / height
    ax.broken_barh(bars, (-0.5 - band, band), facecolors=colors_of(labels))
    ax.hlines(np.arange(len(lines)) - 0.5, -0.5, count - 0.5, colors="white", linewidth=1.2)
    if size:
        ax.vlines(np.arange(1, count) - 0.5, -0.5 - band, len(lines) - 0.5, "white", linewidth=1.2)
    ax.set(xlim=(-0.5, count - 0.5), ylim=(len(lines) - 0.5, -0.5 - band))

    canvas.name_ticks(ax.yaxis, range(len(lines)), names, line_font)
    ax.xaxis.tick_top()
    shrink = min(column_inches / widest_heading, 1)
    if shrink > 0.7:
        canvas.name_ticks(ax.xaxis, range(count), headings, canvas.FONT * shrink)
    else:
        headings = [heading.replace("\n", ", ") for heading in headings]
        size = canvas.font_for(72 * column_inches)
        canvas.name_ticks(ax.xaxis, range(count), headings, size, rotation=90)
    return ax


def _write_cells(ax: Axes, cells: list[list[str]], colors: Any, size: float) -> None:
    style = {"fontsize": size, "ha": "center", "va": "center_baseline", **canvas.LITERAL}
    for line, texts in enumerate(cells):
        for column, text in enumerate(texts):
            ax.text(
                column, line, text, color=ink_on(colors[line, column]), in_layout=False, **style
            )
