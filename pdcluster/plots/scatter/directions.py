"""The two directions of a scatter plot: their scales, their titles and how far they reach."""

from collections.abc import Hashable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pdcluster.core.arrays import Floats, Ints
from pdcluster.messages import joined
from pdcluster.plots import canvas
from pdcluster.plots.fonts import literal
from pdcluster.plots.logscale import log_ticks, undo_log
from pdcluster.prepare.steps import signed_logarithms

Side = Literal["x", "y"]

_MOST_DRIVERS = 4  # at either end: more are not read
_LEAST_LOADING = 0.4  # of the largest one
_LONGEST_DRIVER = 26  # letters
_TICK_ROOM = {"x": 0.45, "y": 0.25}  # inches
_MOST_WHOLE_TICKS = 12
_ROWS_FOR_QUANTILES = 50_000  # they place a fence to well within its own generosity
# At either end, these many rows may be outliers: a share of them, or a few of a small frame.
_TRIMMED_SHARE, _TRIMMED_ROWS, _MOST_TRIMMED_SHARE = 0.02, 3, 0.1
_FENCE = 0.5  # beyond the other rows, in units of their range
_LEAST_SHARE_OF_AXIS = 0.35  # with less than this, the other rows are squashed
_MOST_SHARE_KEPT = 0.7  # of the axis: a smaller gain is not worth moving any row
# A cluster with so many rows is no handful of outliers, and stays in view.
_LEAST_CLUSTER_SHARE, _LEAST_CLUSTER_ROWS = 0.01, 10


class Direction(NamedTuple):
    title: Hashable
    scale: Literal["linear", "log", "dates"] = "linear"  # dates are days since 1970 began
    levels: Sequence[Hashable] = ()  # what the values 0, 1, ... stand for
    loadings: Sequence[tuple[Hashable, float]] = ()  # of a principal component

    def flat(self, values: Floats) -> Floats:
        """From the frame's units to those that are evenly spaced on the page."""
        return signed_logarithms(values) if self.scale == "log" else values

    def in_units(self, values: Floats) -> Floats:
        return undo_log(values) if self.scale == "log" else values


def reach_of_most(values: Floats, codes: Ints) -> tuple[float, float]:
    """The range of the values, without the outliers if those would squash the rest."""
    whole = float(values.min()), float(values.max())
    if len(values) > _ROWS_FOR_QUANTILES:
        chosen = np.random.default_rng(0).integers(len(values), size=_ROWS_FOR_QUANTILES)
        sample, codes = values[chosen], codes[chosen]
    else:
        sample = values
    count = len(sample)
    trimmed = int(max(_TRIMMED_SHARE * count, min(_TRIMMED_ROWS, _MOST_TRIMMED_SHARE * count)))
    low, high = np.sort(sample)[[trimmed, -1 - trimmed]]
    least_rows = max(_LEAST_CLUSTER_SHARE * count, _LEAST_CLUSTER_ROWS)
    for code in np.flatnonzero(np.bincount(codes + 1)[1:] >= least_rows):
        middle = np.median(sample[codes == code])
        low, high = min(low, middle), max(high, middle)
    if high - low >= _LEAST_SHARE_OF_AXIS * (whole[1] - whole[0]):
        return whole
    margin = _FENCE * (high - low)
    inside = values[(low - margin <= values) & (values <= high + margin)]
    low, high = float(inside.min()), float(inside.max())
    return (low, high) if 0 < high - low < _MOST_SHARE_KEPT * (whole[1] - whole[0]) else whole


def set_scale(ax: Axes, side: Side, direction: Direction) -> None:
    if direction.scale == "log":
        (ax.set_xscale if side == "x" else ax.set_yscale)(
            "function", functions=(signed_logarithms, undo_log)
        )


def describe(ax: Axes, side: Side, direction: Direction, values: Floats, length: float) -> None:
    """Give the axis, of `length` inches, its ticks and titles. `values` are those in view."""
    axis = ax.xaxis if side == "x" else ax.yaxis
    suffix = " (log scale)" * (direction.scale == "log")
    (title,) = canvas.shortened([canvas.as_text(direction.title, 80) + suffix], length)
    canvas.name_axis(axis, title, fontsize=canvas.FONT + 0.5)
    axis.set_tick_params(labelsize=canvas.FONT)
    if direction.levels:
        _name_levels(ax, side, direction.levels, length)
    elif direction.scale == "dates":
        canvas.show_dates(axis)
    elif direction.scale == "log" and (
        ticks := log_ticks(values.min(), values.max(), _TICK_ROOM[side] / length)
    ):
        axis.set_ticks(list(ticks), list(ticks.values()))
    elif np.ptp(values) < _MOST_WHOLE_TICKS and np.all(values % 1 == 0):
        axis.set_major_locator(MaxNLocator(_MOST_WHOLE_TICKS + 1, integer=True, min_n_ticks=1))
    if drivers := _drivers(direction.loadings, length):
        is_x = side == "x"
        ax.annotate(
            drivers,
            (0.5, 0) if is_x else (0, 0.5),
            (0, -1.5) if is_x else (-1.5, 0),
            xycoords=axis.label,
            textcoords="offset points",
            annotation_clip=False,
            rotation=0 if is_x else 90,
            ha="center" if is_x else "right",
            va="top" if is_x else "center",
            fontsize=canvas.SMALL_FONT,
            alpha=canvas.FAINT,
            gid=f"drivers of {side}",
            **literal([drivers]),
        )
        axis.labelpad = 2


def _name_levels(ax: Axes, side: Side, levels: Sequence[Hashable], length: float) -> None:
    texts, room = list(map(canvas.label_as_text, levels)), length / len(levels)
    is_upright = side == "y" or canvas.inches(texts) < 0.9 * room
    size = canvas.font_for(72 * room)
    axis = ax.xaxis if side == "x" else ax.yaxis
    canvas.name_ticks(axis, range(len(texts)), texts, size, rotation=0 if is_upright else 90)


def _drivers(loadings: Sequence[tuple[Hashable, float]], length: float) -> str:
    """The columns that rise toward either end of a component, strongest first."""
    least = _LEAST_LOADING * max((abs(loading) for _, loading in loadings), default=0)
    strong = sorted(
        (each for each in loadings if abs(each[1]) >= least > 0), key=lambda each: -abs(each[1])
    )
    falling, rising = (
        [canvas.as_text(name, _LONGEST_DRIVER) for name, loading in strong if sign * loading > 0]
        for sign in (-1, 1)
    )
    for most in range(_MOST_DRIVERS, 0, -1):
        ends = [f"← {joined(falling, most)}"] * bool(falling)
        ends += [f"{joined(rising, most)} →"] * bool(rising)
        text = "   |   ".join(ends)
        if canvas.inches([text], canvas.SMALL_FONT) <= length:
            break
    return canvas.shortened([text], length, canvas.SMALL_FONT)[0]
