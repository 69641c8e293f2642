"""Axes, and text on them."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, cast

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from pdcluster.core.arrays import Floats, Ints

# For every text that holds a user's words: dollar signs start no formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
FONT, SMALLEST_FONT = 9.0, 4.5
DASHES = (0, (5, 3))
NameRows = Callable[[Ints], Sequence[object]]  # what users call the rows at some positions


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    """The user's axes, or those of a new figure of that size in inches."""
    if ax is None:
        layout = ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.08)
        return plt.subplots(figsize=(width, height), layout=layout)[1]
    if not isinstance(ax, Axes):
        raise TypeError(
            f"ax must be one matplotlib Axes, as from plt.subplots(); got {type(ax).__name__}."
        )
    return ax


def resize(ax: Axes, width: float, height: float) -> None:
    """Give a figure of our own the size in inches that its contents turned out to need."""
    cast(Figure, ax.figure).set_size_inches(width, height)


def size_in_points(ax: Axes) -> tuple[float, float]:
    return 72 * ax.bbox.width / ax.figure.dpi, 72 * ax.bbox.height / ax.figure.dpi


def font_for(room: float) -> float:
    """The size for lines of text that are `room` points apart; 0 if they could not be read."""
    size = min(FONT, 0.85 * room)
    return size if size >= SMALLEST_FONT else 0


def as_text(name: object, most: int = 44) -> str:
    """A name on one short line. The middle gives way, since long names often differ at the end."""
    parts = name if isinstance(name, tuple) else (name,)
    text = ", ".join(str(part).removesuffix(" 00:00:00") for part in parts if str(part))
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def label_as_text(label: object) -> str:
    return as_text(label, 28)


def inches(texts: Iterable[str]) -> float:
    """The length of the text with the most letters."""
    longest, font = max(texts, key=len, default=""), FontProperties(size=FONT)
    return text_to_path.get_text_width_height_descent(longest, font, ismath=False)[0] / 72


def name_ticks(
    axis: Axis, positions: Any, texts: Sequence[str], size: float, **style: Any
) -> list[Any]:
    """Write the texts along an axis, or nothing if `size` is 0, and return them."""
    axis.set_tick_params(length=0)
    if not size:
        axis.set_ticks([])
        return []
    axis.set_ticks(positions, texts, fontsize=size, **LITERAL, **style)
    return axis.get_ticklabels()


def add_note(ax: Axes, note: str) -> None:
    """Say in small print, above the right corner, what the picture leaves out."""
    ax.set_title(note, loc="right", fontsize=FONT - 1, alpha=0.7, **LITERAL)


def mark_x(ax: Axes, x: float, text: str, color: str) -> None:
    """A dashed upright line, with a text above it."""
    ax.axvline(x, color=color, linestyle=DASHES, linewidth=0.9)
    ax.annotate(
        text,
        (x, 1),
        xycoords=("data", "axes fraction"),
        xytext=(0, 4),
        textcoords="offset points",
        color=color,
        fontsize=FONT,
        ha="center",
    )


def open_frame(ax: Axes, *kept: str) -> None:
    """Hide every side of the frame but those named."""
    for side, spine in ax.spines.items():
        spine.set_visible(side in kept)


def bound_axis(ax: Axes, side: Literal["left", "bottom"], low: float, high: float) -> None:
    """Keep only that side of the frame, and its scale only from `low` to `high`."""
    ticks = np.array(MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high))
    axis = ax.yaxis if side == "left" else ax.xaxis
    axis.set_ticks(ticks[(low <= ticks) & (ticks <= high + 1e-9 * (high - low))])
    open_frame(ax, side)
    ax.spines[side].set_bounds(low, high)


def numbers_as_text(values: Any, spread: float) -> list[str]:
    """Numbers in one format, with three digits, or more if their `spread` would not show."""
    largest = float(np.fmax.reduce(np.abs(values), initial=0))
    power = math.floor(math.log10(largest or 1))
    last_digit = min(power - 2, math.floor(math.log10(spread)) - 1 if spread > 0 else power)
    last_digit = max(last_digit, power - 12)
    if largest and not -4 <= power < (9 if last_digit > 4 else 13):
        form = f".{power - last_digit}e"
    else:
        decimals = 0 if np.all(np.nan_to_num(values) % 1 == 0) else max(-last_digit, 0)
        may_be_years = np.all(np.abs(values - 2000) <= 200)
        form = f"{'' if may_be_years else ','}.{decimals}f"
    return ["–" if math.isnan(v) else format(v, "z" + form).replace("-", "−") for v in values]


def show_matrix(
    ax: Axes, matrix: Floats, colors: str, low: float, high: float, **options: Any
) -> AxesImage:
    """A cell for each value, without a frame. NaN is a pale grey."""
    scale = matplotlib.colormaps[colors].with_extremes(bad="#EBEBEB")
    open_frame(ax)
    ax.grid(False)
    return ax.imshow(
        matrix, scale, vmin=low, vmax=high, aspect="auto", interpolation="nearest", **options
    )


def add_color_bar(image: AxesImage, title: str, **options: Any) -> None:
    """The bar ends in a point where values lie beyond it."""
    values, (low, high) = np.nan_to_num(np.array(image.get_array())), image.get_clim()
    extend = ("neither", "min", "max", "both")[(values.min() < low) + 2 * (values.max() > high)]
    bar = image.axes.figure.colorbar(image, extend=extend, **options)
    bar.set_label(title, fontsize=FONT)
    bar.ax.tick_params(labelsize=FONT - 1, length=2)
    bar.ax.spines["outline"].set_visible(False)
