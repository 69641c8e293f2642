"""A line for each cluster along the columns, as for time series."""

import datetime
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.naming import Naming
from pdcluster.plots import canvas, legends
from pdcluster.plots.colors import GREY, PALETTE, colors_of

_WIDTH, _HEIGHT, _TURNED_NAME = 6.0, 3.6, 0.16  # inches
_MOST_MARKED_COLUMNS = 30
_MOST_BANDS = 8  # more would blend into one
_MOST_NAMED_COLUMNS = 40


class Lines(NamedTuple):
    columns: Sequence[Hashable]
    middles: Floats  # (columns, clusters)
    quartiles: Floats  # (2, columns, clusters)
    overall: Floats  # (columns,)
    naming: Naming
    sizes: Ints
    title: str  # of the values


def draw_lines(lines: Lines, target: canvas.Target) -> Axes:
    count = len(lines.naming)
    entries = [*legends.cluster_entries(lines.naming, lines.sizes.tolist()), "Overall"]
    given_width, given_height = canvas.room_on(target)
    height = given_height or _HEIGHT
    beside = legends.width_of(entries, height) if count <= len(PALETTE) else 0
    if given_width is not None and beside > given_width / 2:
        entries = canvas.shortened(entries, given_width / 3)
        beside = legends.width_of(entries, height)
    width = _WIDTH if given_width is None else max(given_width - beside - 0.8, 1)
    x = as_axis(lines.columns)
    names = [] if x is not None else list(map(canvas.label_as_text, lines.columns))
    step, is_upright = _naming_step(names, width)
    below = 0 if is_upright else canvas.inches(names)
    ax = canvas.axes_or_new(target, width + beside + 0.8, height + below + 0.7)

    places = np.arange(len(lines.columns)) if x is None else x
    order = np.argsort(places, kind="stable")
    marker = "o" if len(places) <= _MOST_MARKED_COLUMNS else ""
    handles = []
    for code, color in enumerate(colors_of(lines.naming.color_keys)):
        style: dict[str, Any] = {"color": color, "linewidth": 1.8, "marker": marker, "ms": 3.5}
        handles += ax.plot(places[order], lines.middles[order, code], **style)
        if count <= _MOST_BANDS:
            low, high = lines.quartiles[:, order, code]
            ax.fill_between(places[order], low, high, color=color, alpha=0.11, linewidth=0)
    style = {"color": GREY, "linewidth": 1, "linestyle": canvas.DASHES, "zorder": 1.5}
    handles += ax.plot(places[order], lines.overall[order], **style)
    if count <= _MOST_BANDS:
        canvas.add_note(ax, "Bands hold the middle half of each cluster")

    if x is None:
        rotation = 0 if is_upright else 90
        canvas.name_ticks(ax.xaxis, places[::step], names[::step], canvas.FONT, rotation=rotation)
        ax.xaxis.set_tick_params(length=3)
    elif x.dtype.kind == "M":
        canvas.show_dates(ax.xaxis)
    elif np.all(x % 1 == 0):
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.tick_params(labelsize=canvas.FONT)
    ax.margins(x=0.02)
    canvas.name_axis(ax.yaxis, lines.title, fontsize=canvas.FONT + 0.5)
    ax.grid(axis="y", alpha=0.3, linewidth=0.6)
    canvas.open_frame(ax, "left", "bottom")
    if beside:
        legends.add_legend(ax, handles, entries, height, None if canvas.makes_room(ax) else "best")
    canvas.keep_on_page(ax)
    return ax


def as_axis(columns: Sequence[Hashable]) -> Any:
    """The columns' names as numbers or as dates, if they all are, even as text; else None."""
    names: Any = pd.Index(list(columns), tupleize_cols=False)
    if isinstance(names, pd.PeriodIndex):
        names = names.to_timestamp()
    if all(isinstance(name, str | Real) for name in columns):
        numbers = np.asarray(pd.to_numeric(names, errors="coerce"), np.float64)
        if np.isfinite(numbers).all():
            return numbers
    if all(isinstance(name, str | datetime.date) for name in names):
        dates = pd.to_datetime(names.map(str), errors="coerce", format="ISO8601", utc=True)
        if not dates.hasnans:
            return dates.tz_localize(None).to_numpy()
    return None


def _naming_step(names: list[str], width: float) -> tuple[int, bool]:
    """Every how many columns one is named, and whether the names stand upright."""
    upright_step = int(len(names) * (canvas.inches(names) + 0.06) / width) + 1
    if upright_step == 1 or (len(names) > _MOST_NAMED_COLUMNS and len(names) / upright_step > 5):
        return upright_step, True
    return int(len(names) * _TURNED_NAME / width) + 1, False
