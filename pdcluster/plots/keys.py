"""Several legends and colour bars, in columns beside a picture."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import FuncNorm
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from pdcluster.core.arrays import Floats
from pdcluster.plots import canvas, margins
from pdcluster.plots.fonts import literal
from pdcluster.plots.logscale import log_ticks

# In inches:
_LINE, _TITLE, _SWATCH, _INDENT, _GAP = 0.165, 0.21, 0.125, 0.18, 0.18
_TICK_ROOM = 0.14  # for a number along a bar
_TICKS = 0.5  # beside a bar, with their numbers


class Swatches(NamedTuple):
    title: str
    names: Sequence[str]
    colors: Floats

    @property
    def height(self) -> float:
        return _TITLE * bool(self.title) + _LINE * len(self.names)

    @property
    def width(self) -> float:
        return max(
            canvas.inches([self.title]), _INDENT + canvas.inches(self.names, canvas.SMALL_FONT)
        )


class Ramp(NamedTuple):
    title: str
    scale: ScalarMappable
    length: float = 0.7  # inches
    extend: str = "neither"  # the ends beyond which there are values

    @property
    def height(self) -> float:
        return _TITLE + self.length + 0.1

    @property
    def width(self) -> float:
        return max(canvas.inches([self.title]), _INDENT + _TICKS)


Key = Swatches | Ramp


class Keys:
    """They fill columns of `height` inches."""

    def __init__(self, keys: Sequence[Key], height: float) -> None:
        self._placed: list[tuple[Key, float, float]] = []
        left = top = self.width = 0.0
        for key in (part for whole in keys for part in _parts(whole, height)):
            if top and top + key.height > height:
                left, top = self.width + _GAP, 0
            self._placed.append((key, left, top))
            top += key.height + _GAP
            self.width = max(self.width, left + key.width)

    def draw(self, ax: Axes, right: float, up: float) -> None:
        """Start that far from the upper right corner of `ax`."""
        for key, left, top in self._placed:
            panel = margins.off_corner(ax, right + left, top - up, key.width, key.height, "key")
            panel.set(xlim=(0, key.width), ylim=(key.height, 0))
            panel.set_axis_off()
            _write(panel, 0, _LINE / 2, key.title, canvas.FONT)
            if isinstance(key, Swatches):
                _draw_swatches(panel, key)
            else:
                place = (right + left, top - up + _TITLE + 0.05, _SWATCH, key.length)
                _draw_ramp(margins.off_corner(ax, *place, "colour bar"), key)


def _parts(key: Key, height: float) -> Iterator[Key]:
    """A long list goes on in the next column."""
    if isinstance(key, Ramp):
        yield key
        return
    count = -(-len(key.names) // max(int((height - _TITLE) / _LINE), 3))
    for number, own in enumerate(np.array_split(np.arange(len(key.names)), count)):
        yield Swatches(" " if number else key.title, [key.names[at] for at in own], key.colors[own])


def _write(panel: Axes, x: float, y: float, text: str, size: float) -> None:
    panel.text(x, y, text, fontsize=size, va="center_baseline", **literal([text]))


def _draw_swatches(panel: Axes, key: Swatches) -> None:
    for line, (name, color) in enumerate(zip(key.names, key.colors, strict=True)):
        middle = _TITLE * bool(key.title) + (line + 0.5) * _LINE
        panel.add_patch(Rectangle((0, middle - _SWATCH / 2), _SWATCH, _SWATCH, fc=color, lw=0))
        _write(panel, _INDENT, middle, name, canvas.SMALL_FONT)


def _draw_ramp(panel: Axes, key: Ramp) -> None:
    norm: Any = key.scale.norm
    ticks = MaxNLocator(max(int(key.length / 0.22), 2), steps=[1, 2, 5, 10])
    bar = panel.figure.colorbar(key.scale, cax=panel, extend=key.extend, ticks=ticks)
    low, high = norm.vmin, norm.vmax
    if isinstance(norm, FuncNorm) and (texts := log_ticks(low, high, _TICK_ROOM / key.length)):
        bar.set_ticks(list(texts), labels=list(texts.values()))
    else:
        values = [tick for tick in bar.get_ticks() if low <= tick <= high]
        bar.set_ticks(values, labels=[f"{value:z,.10g}".replace("-", "−") for value in values])
    panel.tick_params(labelsize=canvas.SMALL_FONT, length=2, pad=2)
    panel.spines["outline"].set_visible(False)
