"""A table of the clusters in the frame's units, coloured by z-score."""

import math
from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.naming import Naming
from pdcluster.messages import counted, joined
from pdcluster.plots import canvas
from pdcluster.plots.colors import GREY, Z_COLORS, colors_of, ink_on
from pdcluster.plots.fonts import literal

# In inches:
_LINE_HEIGHT, _BAND, _TURNED_HEADING, _WIDEST = 0.26, 0.07, 0.13, 20
_NARROWEST_CELL, _WIDEST_HEADING, _COLOR_BAR, _LONGEST_BAR = 0.8, 1.15, 0.95, 2.6
_MOST_NOTED = 4  # columns that a note names
_MOST_OF_WIDTH = 0.33  # that the names may take
_LEAST_LIMIT, _MOST_LIMIT = 1.5, 3.0  # of the colour scale: small differences should look small


class Line(NamedTuple):
    """A row of the table."""

    name: str
    texts: list[str]  # for each cluster, and then for all rows
    z_scores: Floats  # for each cluster


class Table(NamedTuple):
    lines: list[Line]
    naming: Naming
    sizes: Ints
    height: int  # the rows behind the last column
    stat: str
    alike: Sequence[Hashable]  # columns that are left out because the clusters do not differ
    weaker: Sequence[Hashable]  # and for lack of room
    copies: Sequence[Hashable]  # and because they are the labels again


def draw_profile(table: Table, target: canvas.Target) -> Axes:
    lines, count = table.lines, len(table.naming) + 1
    names, cells = [line.name for line in lines], [line.texts for line in lines]
    labels = [*(canvas.label_as_text(each, 44) for each in table.naming.labels), "Overall"]
    sizes = [f"n = {size:,}" for size in (*table.sizes, table.height)]
    cell_inches = canvas.inches(chain(*cells)) + 0.16

    given_width, given_height = canvas.room_on(target)
    if given_width is None:
        heading = max(min(canvas.inches(labels), _WIDEST_HEADING), canvas.inches(sizes)) + 0.12
        width = min(count * max(cell_inches, heading, _NARROWEST_CELL), _WIDEST)
    else:
        names = canvas.shortened(names, _MOST_OF_WIDTH * given_width)
        beside = canvas.inches(names) + _COLOR_BAR
        if isinstance(target, Axes) and not canvas.makes_room(target):
            beside = 0.2 * given_width  # what matplotlib takes for a colour bar
        width = max(given_width - beside, 0.3 * given_width)
    headings, heading_font = _headings(labels, sizes, width / count)
    above = (
        canvas.inches(headings)
        if not heading_font
        else 0.15 * (1 + max(h.count("\n") for h in headings))
    )
    notes = notes_on(table)
    if table.copies:
        notes.append(f"The same groups as the clusters: {_some(table.copies)}.")
    note = "\n".join(canvas.wrapped(each, width, canvas.SMALL_FONT) for each in notes)
    margins = above + 0.3 + 0.14 * len(note.splitlines())
    height = max(len(lines) * _LINE_HEIGHT, 1.1)
    ax = canvas.axes_or_new(
        target, width + canvas.inches(names) + _COLOR_BAR + 0.1, height + margins
    )
    if given_height is not None:
        height = max(given_height - margins * canvas.makes_room(ax), 0.3 * given_height)

    z_scores = np.array([[*line.z_scores, np.nan] for line in lines])
    limit = _color_limit(z_scores)
    image = canvas.show_matrix(ax, z_scores, Z_COLORS, -limit, limit)
    bar = min(height, _LONGEST_BAR)
    shape = {"shrink": bar / height, "aspect": 10 * bar, "anchor": (0, 1), "pad": 0.12 / width}
    ticks = MaxNLocator(int(3 * bar), steps=[1, 5, 10], symmetric=True)
    title = canvas.wrapped("Standard deviations from overall", bar, canvas.SMALL_FONT)
    canvas.add_color_bar(image, title, ax=ax, ticks=ticks, **shape)
    line_font = canvas.font_for(72 * height / len(lines))
    cell_font = min(line_font, canvas.FONT * width / count / cell_inches)
    if cell_font >= canvas.SMALLEST_FONT:
        _write_cells(ax, cells, image.to_rgba(np.nan_to_num(z_scores)), cell_font)
    _rule(ax, table, _BAND / height * len(lines), min(1.2, 5 * width / count))

    canvas.name_ticks(ax.yaxis, range(len(lines)), names, line_font)
    ax.xaxis.tick_top()
    if heading_font:
        canvas.name_ticks(ax.xaxis, range(count), headings, heading_font)
    else:
        step = math.ceil(count * _TURNED_HEADING / width)
        shown = range(count - 1, -1, -step)[::-1]
        canvas.name_ticks(ax.xaxis, shown, [headings[at] for at in shown], 8, rotation=90)
    ax.set_xlabel(
        note, loc="left", fontsize=canvas.SMALL_FONT, alpha=canvas.FAINT, **literal([note])
    )
    ax.xaxis.label.set_multialignment("left")
    canvas.keep_on_page(ax)
    return ax


def _color_limit(z_scores: Floats) -> float:
    return float(np.clip(np.abs(np.nan_to_num(z_scores)).max(), _LEAST_LIMIT, _MOST_LIMIT))


def cell_colors(table: Table) -> list[list[tuple[str, str]]]:
    """For a web page: the colour of each cluster's cell in each line, and that of its text."""
    z_scores = np.nan_to_num([line.z_scores for line in table.lines])
    colors = colormaps[Z_COLORS](0.5 + z_scores / _color_limit(z_scores) / 2)
    return [[(to_hex(color), ink_on(color)) for color in line] for line in colors]


def _headings(labels: list[str], sizes: list[str], room: float) -> tuple[list[str], float]:
    """Upright headings and their font; or headings to be turned, and 0."""
    for size in np.arange(canvas.FONT, 0.7 * canvas.FONT, -1).tolist():
        if canvas.inches(sizes, size) > 0.92 * room:
            continue
        headings = [
            f"{canvas.wrapped(label, 0.85 * room, size)}\n{rows}"
            for label, rows in zip(labels, sizes, strict=True)
        ]
        if canvas.inches("\n".join(headings).splitlines(), size) <= 0.92 * room:
            return headings, size
    turned = zip(map(canvas.label_as_text, labels), sizes, strict=True)
    return list(map(", ".join, turned)), 0


def notes_on(table: Table) -> list[str]:
    notes = ["Numbers are medians."] * (table.stat == "median")
    if table.weaker:
        notes.append(f"Not shown: {counted(len(table.weaker), 'column')} with smaller differences.")
    if table.alike:
        notes.append(f"Not shown, with no clear difference: {_some(table.alike)}.")
    return notes


def _some(columns: Sequence[Hashable]) -> str:
    names = [canvas.as_text(name, 24) for name in columns[:_MOST_NOTED]]
    return joined(names, _MOST_NOTED, len(columns))


def _rule(ax: Axes, table: Table, band: float, rule: float) -> None:
    """The clusters' colours above the table, and white lines between its cells."""
    count, bottom, top = len(table.naming), len(table.lines) - 0.5, -0.5 - band
    bars = [(column - 0.5, 1) for column in range(count + 1)]
    colors = [*map(tuple, colors_of(table.naming.color_keys)), GREY]
    ax.broken_barh(bars, (top, band), facecolors=colors)
    ax.hlines(np.arange(len(table.lines)) - 0.5, -0.5, count + 0.5, "white", linewidth=1.2)
    rules = [rule] * (count - 1) + [4 * rule]
    ax.vlines(np.arange(count) + 0.5, top, bottom, "white", linewidth=rules)
    ax.set(xlim=(-0.5, count + 0.5), ylim=(bottom, top))


def _write_cells(ax: Axes, cells: list[list[str]], colors: Any, size: float) -> None:
    style = {"fontsize": size, "ha": "center", "va": "center_baseline", **literal(chain(*cells))}
    for line, texts in enumerate(cells):
        for column, text in enumerate(texts):
            ax.text(
                column, line, text, color=ink_on(colors[line, column]), in_layout=False, **style
            )
