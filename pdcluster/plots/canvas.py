"""Axes, and text on them."""

import heapq
import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from pdcluster.core.arrays import Floats, Ints
from pdcluster.messages import may_be_years
from pdcluster.plots.fonts import literal

FONT, SMALL_FONT, SMALLEST_FONT = 9.0, 8.0, 4.5
DASHES = (0, (5, 3))
LONGEST_NAME = 44  # letters
FAINT = 0.7  # the opacity of small print
NameRows = Callable[[Ints], Sequence[object]]  # what users call the rows at some positions
# Where to draw: on an Axes, on an empty Figure, whose width is kept, or on a new figure.
Target: TypeAlias = Axes | Figure | None

_MOST_TEXTS_MEASURED = 8  # the widest is nearly always among those with the most letters
_FEWEST_LETTERS = 8
_PADDING = 0.08  # inches around a picture
_MOST_SHRINKING = 0.8  # of the axes


def room_on(target: Target) -> tuple[float | None, float | None]:
    """The width and the height in inches, each None if the picture may choose it."""
    if target is None:
        return None, None
    if isinstance(target, Axes):
        width, height = size_in_points(target)
        return width / 72, height / 72
    if isinstance(target, Figure) and not target.axes:
        return target.get_figwidth(), None
    given = "a Figure that has axes" if isinstance(target, Figure) else type(target).__name__
    raise TypeError(
        f"ax must be one matplotlib Axes, as from plt.subplots(), or an empty Figure; got {given}."
    )


def axes_or_new(target: Target, width: float, height: float) -> Axes:
    """The user's axes, or new ones on a figure of that size in inches, as far as it is free."""
    given_width, _ = room_on(target)
    if isinstance(target, Axes):
        return target
    if target is None:
        import matplotlib.pyplot as plt  # it chooses a backend, which a given figure has no need of

        target = plt.figure(figsize=(width, height))
    target.set_size_inches(given_width or width, height)
    target.set_layout_engine(ConstrainedLayoutEngine(w_pad=_PADDING, h_pad=_PADDING))
    return target.add_subplot()


def makes_room(ax: Axes) -> bool:
    """Whether the axes will shrink for whatever stands beside them."""
    return ax.figure.figure.get_layout_engine() is not None


def shrink(ax: Axes, left: float, bottom: float, right: float, top: float) -> None:
    """Move the sides inward by so many inches, unless a layout will see to that."""
    if makes_room(ax):
        return
    box = ax.get_position(original=True)
    page = np.divide(ax.figure.bbox.size, ax.figure.dpi)
    start, cut = np.array([left, bottom]) / page, np.array([left + right, bottom + top]) / page
    allowed = np.minimum(_MOST_SHRINKING * np.array(box.size) / np.where(cut, cut, 1), 1)
    ax.set_position((*(box.p0 + start * allowed), *(box.size - cut * allowed)))
    ax.set_in_layout(True)  # a later tight_layout() should still place it


def keep_on_page(ax: Axes) -> None:
    """On a figure without a layout, make room for any texts that would fall off it."""
    if makes_room(ax) or (box := ax.get_tightbbox()) is None:
        return
    page = ax.figure.bbox
    beyond = np.append(page.p0 - box.p0, box.p1 - page.p1) / ax.figure.dpi
    if (beyond > 0).any():
        shrink(ax, *np.where(beyond > 0, beyond + _PADDING, 0))


def bold_for(text: str) -> str:
    """Few of the fonts for other scripts have a bold face."""
    return "bold" if text.isascii() else "normal"


def size_in_points(ax: Axes) -> tuple[float, float]:
    return 72 * ax.bbox.width / ax.figure.dpi, 72 * ax.bbox.height / ax.figure.dpi


def font_for(room: float) -> float:
    """The size for lines of text that are `room` points apart; 0 if they could not be read."""
    size = min(FONT, 0.85 * room)
    return size if size >= SMALLEST_FONT else 0


def as_text(name: object, most: int = LONGEST_NAME) -> str:
    """A name on one short line. The middle gives way, since long names often differ at the end."""
    parts = name if isinstance(name, tuple) else (name,)
    text = ", ".join(str(part).removesuffix(" 00:00:00") for part in parts if str(part))
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def label_as_text(label: object, most: int = 28) -> str:
    """A column of whole numbers with a gap has become floats."""
    is_whole = isinstance(label, float) and label.is_integer()
    return as_text(f"{label:.0f}" if is_whole else label, most)


def wrapped(text: str, room: float, size: float = FONT, most_lines: int = 3) -> str:
    """On as few lines of `room` inches as it takes, broken between words only."""
    letters = max(int(len(text) * room / (inches([text], size) or 1)), 1)
    lines = textwrap.wrap(text, letters, break_long_words=False)
    return "\n".join([*lines[: most_lines - 1], " ".join(lines[most_lines - 1 :])]).strip()


def inches(texts: Iterable[str], size: float = FONT) -> float:
    """The length of the longest text."""
    longest = heapq.nlargest(_MOST_TEXTS_MEASURED, set(texts), key=lambda text: (len(text), text))
    font = FontProperties(family=literal(longest)["fontfamily"], size=size)
    measure = text_to_path.get_text_width_height_descent
    return max((measure(text, font, ismath=False)[0] for text in longest), default=0) / 72


def shortened(texts: Sequence[str], room: float, size: float = FONT) -> list[str]:
    """The texts, cut in the middle to at most `room` inches, but to no less than a few letters."""
    most, texts = max(map(len, texts), default=0), list(texts)
    cut = texts
    while (length := inches(cut, size)) > room and most > _FEWEST_LETTERS:
        most = max(min(most - 1, int(most * room / length)), _FEWEST_LETTERS)
        cut = [as_text(text, most) for text in texts]
    return cut


def name_ticks(
    axis: Axis, positions: Any, texts: Sequence[str], size: float, **style: Any
) -> list[Any]:
    """Write the texts along an axis, or nothing if `size` is 0, and return them."""
    axis.set_tick_params(length=0)
    if not size:
        axis.set_ticks([])
        return []
    axis.set_ticks(positions, texts, fontsize=size, **literal(texts), **style)
    return axis.get_ticklabels()


def add_note(ax: Axes, note: str) -> None:
    """Say in small print, above the right corner, what the picture leaves out."""
    ax.set_title(note, loc="right", fontsize=SMALL_FONT, alpha=FAINT, **literal([note]))


def name_axis(axis: Axis, title: str, **style: Any) -> None:
    axis.set_label_text(title, **literal([title]), **style)


def show_dates(axis: Axis) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    axis.set_major_locator(locator)
    axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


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


def bound_axis(ax: Axes, side: Literal["left", "bottom", "top"], low: float, high: float) -> None:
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
        form = f"{'' if may_be_years(values) else ','}.{decimals}f"
    return ["–" if math.isnan(v) else format(v, "z" + form).replace("-", "−") for v in values]


def show_matrix(
    ax: Axes, matrix: Floats, colors: str | Colormap, low: float, high: float, **options: Any
) -> AxesImage:
    """A cell for each value, without a frame. NaN is a pale grey."""
    scale = matplotlib.colormaps.get_cmap(colors).with_extremes(bad="#EBEBEB")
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
    bar.set_label(title, fontsize=SMALL_FONT, **literal([title]))
    bar.ax.tick_params(labelsize=FONT - 1, length=2)
    bar.ax.spines["outline"].set_visible(False)
