"""The texts of a scatter plot, which the overlay places."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

from pdcluster.core.arrays import Floats
from pdcluster.plots import canvas
from pdcluster.plots.colors import GREY, ink_on, text_color
from pdcluster.plots.fonts import literal
from pdcluster.plots.scatter.dots import Dots
from pdcluster.plots.scatter.overlay import Tag
from pdcluster.plots.scatter.scene import Scene, in_units

_MOST_BADGES = 100
_LONGEST_NAME, _MOST_NAMES_ON_A_SPOT = 24, 2
_NAME_FONT = 7.5
CROSS = 3.5  # points from the middle to the tip
_LEAST_CIRCLE = 4.5  # points across, around a named dot among others
_LEAST_DOTS_OF_A_RING = 20  # among fewer, a mean far from all is chance
_FARTHEST_MEAN = 0.08  # from its own dots, in widths of the axes; the mean of a ring is far off


def _text(ax: Axes, words: str, kind: str, **style: Any) -> Text:
    """For the overlay to place."""
    style |= {"ha": "center", "va": "center", "in_layout": False, **literal([words])}
    return ax.text(0.5, 0.5, words, transform=ax.transAxes, gid=kind, **style)


def badge_tags(
    ax: Axes, scene: Scene, flat: Floats, centers: Floats, view: Floats, dots: Dots, colors: Floats
) -> list[Tag]:
    """Each cluster's name, to stand as near to its mean as it can without hiding much."""
    if len(centers) > _MOST_BADGES:
        return []
    places, codes = flat[dots.rows], scene.codes[dots.rows]
    lengths = np.where(view[1] > view[0], view[1] - view[0], 1)
    size = canvas.FONT - 0.5 if len(centers) < 10 else canvas.FONT - 2
    tags = []
    for code in np.unique(codes[codes >= 0]):
        own, anchor, radius = np.flatnonzero(codes == code), centers[code], CROSS
        gaps = np.nan_to_num(np.hypot(*((places[own] - anchor) / lengths).T), nan=np.inf)
        is_hollow = gaps.min() > _FARTHEST_MEAN and len(own) >= _LEAST_DOTS_OF_A_RING
        if is_hollow or np.isnan(anchor[0]) or dots.kind == "counted":
            nearest = own[gaps.argmin()]
            anchor, radius = places[nearest], np.sqrt(dots.areas[nearest]) / 2
        box = {"boxstyle": "round,pad=0.25,rounding_size=0.5", "fc": colors[code], "ec": "white"}
        name = canvas.label_as_text(scene.naming.labels[code])
        style: dict[str, Any] = {"fontsize": size, "bbox": box | {"linewidth": 0.6}, "zorder": 4}
        weight = canvas.bold_for(name)
        text = _text(ax, name, "badge", color=ink_on(colors[code]), fontweight=weight, **style)
        tags.append(Tag(text, in_units(anchor[None], scene)[0], radius, 0.3 * size, "badge"))
    return tags


def count_tags(ax: Axes, scene: Scene, dots: Dots, colors: Floats) -> list[Tag]:
    if dots.kind != "counted":
        return []
    tags, totals = [], dots.totals
    for mark in np.flatnonzero(np.diff(dots.spots, prepend=-1)):
        row, radius = dots.rows[mark], np.sqrt(dots.areas[mark]) / 2
        text = _text(ax, f"{totals[mark]:,}", "count", fontsize=_NAME_FONT)
        ink = ink_on(colors[scene.codes[row]])
        if dots.counts[mark] < totals[mark]:  # no one ink suits slices of several colours
            ink = "black"
            text.set_path_effects([withStroke(linewidth=1.8, foreground="white")])
        tags.append(Tag(text, scene.points[row], radius, 0.5, "count", ink))
    return tags


def name_tags(ax: Axes, scene: Scene, flat: Floats, dots: Dots, colors: Floats) -> list[Tag]:
    """One text for all the named rows on a spot."""
    rows_at: dict[tuple[float, ...], list[int]] = {}
    for row in scene.names:
        rows_at.setdefault(tuple(flat[row].astype(np.float32).tolist()), []).append(row)
    tags, places = [], flat[dots.rows]
    are_among_others = len(scene.names) < len(flat)
    halo = [withStroke(linewidth=2, foreground=ax.get_facecolor())] if are_among_others else []
    for rows in rows_at.values():
        first = rows[:_MOST_NAMES_ON_A_SPOT]
        words = ", ".join(canvas.as_text(scene.names[row], _LONGEST_NAME) for row in first)
        words += f" +{len(rows) - len(first):,}" * (len(rows) > len(first))
        codes = set(scene.codes[rows].tolist())
        color = text_color(colors[codes.pop()]) if len(codes) == 1 else GREY
        text = _text(ax, words, "name", color=color, fontsize=_NAME_FONT, path_effects=halo)
        area = dots.areas[np.abs(places - flat[rows[0]]).sum(axis=1).argmin()]
        tags.append(Tag(text, scene.points[rows[0]], np.sqrt(area) / 2, 0.75, "name"))
    if tags and are_among_others:
        x, y = np.transpose([tag.anchor for tag in tags])
        areas = [max(2 * tag.radius, _LEAST_CIRCLE) ** 2 for tag in tags]
        ax.scatter(x, y, areas, "none", edgecolors="black", linewidths=0.7, gid="rings")
    return tags
