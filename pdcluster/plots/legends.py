"""Legends whose entries stay as they were written."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend

from pdcluster.frames.naming import Naming
from pdcluster.plots import canvas
from pdcluster.plots.fonts import literal

_POINTS_PER_ENTRY = 1.55 * canvas.FONT
_TITLE_AND_MARGINS = 30  # points
_HANDLE = 0.4  # inches, with the gaps beside it
_LEAST_ROWS = 8  # squat axes are better off with a legend that overhangs them


def cluster_entries(naming: Naming, sizes: Sequence[int], unlabelled: int = 0) -> list[str]:
    names = map(canvas.label_as_text, naming.labels)
    entries = [f"{name} (n = {size:,})" for name, size in zip(names, sizes, strict=True)]
    return entries + [f"no label (n = {unlabelled:,})"] * bool(unlabelled)


def columns_for(entries: Sequence[str], height: float) -> int:
    """How many columns a legend needs to stay within `height` inches."""
    rows = max(int((72 * height - _TITLE_AND_MARGINS) / _POINTS_PER_ENTRY), _LEAST_ROWS)
    return -(-len(entries) // rows)


def width_of(entries: Sequence[str], height: float) -> float:
    """In inches."""
    return columns_for(entries, height) * (canvas.inches(entries) + _HANDLE)


def add_legend(
    ax: Axes, handles: Sequence[Artist], entries: Sequence[str], height: float, corner: str | None
) -> Legend:
    """The legend of clusters: in that corner of the axes, or else to their right."""
    place: dict[str, Any] = {"loc": corner}
    if corner is None:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    legend = ax.legend(
        handles,
        ["entry"] * len(entries),  # a legend skips any that starts with an underscore
        title="Cluster",
        ncols=columns_for(entries, height),
        alignment="left",
        fontsize=canvas.FONT,
        title_fontsize=canvas.FONT,
        handlelength=1.4,
        handletextpad=0.4,
        columnspacing=0.8,
        **place,
    )
    style = literal(entries)
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set(text=entry, **style)
    return legend
