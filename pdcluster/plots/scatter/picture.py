"""Putting a scatter plot together."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.patheffects import withStroke

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.statistics.groups import grouped_rows
from pdcluster.messages import counted
from pdcluster.plots import canvas, legends
from pdcluster.plots.colors import GREY, PALETTE, UNLABELLED, colors_of
from pdcluster.plots.scatter.directions import Direction, describe, reach_of_most, set_scale
from pdcluster.plots.scatter.dots import Dots, dots_for, draw_dots
from pdcluster.plots.scatter.overlay import Marks, Overlay
from pdcluster.plots.scatter.scene import Scene, as_strips, in_units, jittered, without_gaps
from pdcluster.plots.scatter.tags import CROSS, badge_tags, count_tags, name_tags

# In inches: the axes, the same when rows are named, and the ticks and titles around them.
_PLAIN, _NAMED, _MARGINS = np.array([5.3, 4.2]), np.array([6.6, 5.2]), np.array([0.95, 0.85])
_STRIP = 0.6  # inches for each cluster
_MOST_OF_WIDTH = 0.45  # that a legend or the names of strips may take


def draw_scatter(
    scene: Scene, *, hulls: bool, zoom: bool, equal: bool, legend: bool, ax: canvas.Target
) -> Axes:
    count, is_strip = len(scene.naming), len(scene.directions) == 1
    unlabelled, *sizes = np.bincount(scene.codes + 1, minlength=count + 1).tolist()
    entries = legends.cluster_entries(scene.naming, sizes, unlabelled)
    colors = np.vstack([colors_of(scene.naming.color_keys), to_rgba(UNLABELLED)])
    has_legend = legend and not is_strip and count <= len(PALETTE)
    ax, size, has_legend = _axes_for(ax, scene, entries, has_legend)
    scene, hidden = without_gaps(scene)
    if is_strip:
        entries = canvas.shortened(entries, _MOST_OF_WIDTH * size[0])
        scene = as_strips(scene, entries)
    scene = jittered(scene)
    has_levels = any(direction.levels for direction in scene.directions)
    points, (across, up), codes = scene.points, scene.directions, scene.codes
    flat = points
    if "log" in (across.scale, up.scale):
        flat = np.column_stack([across.flat(points[:, 0]), up.flat(points[:, 1])])
    view = np.transpose(
        [_reach(*each, codes, zoom) for each in zip(flat.T, scene.directions, strict=True)]
    )
    dots = dots_for(flat, codes, view, 72 * size)

    set_scale(ax, "x", across)
    set_scale(ax, "y", up)
    draw_dots(ax, dots, points[dots.rows], colors[codes[dots.rows]])
    centers = _centers(flat, scene)
    if is_strip:
        centers[:, 1] = np.arange(count)
    if is_strip or not has_levels:  # levels have no mean
        _draw_crosses(ax, in_units(centers, scene), colors, dots, codes)
    if hulls and not is_strip:
        _draw_hulls(ax, flat, scene, colors)
    _set_view(ax, scene, view, dots, size)
    if is_strip:
        ax.set_ylim(len(entries) - 0.4, -0.6)
    elif equal:
        ax.set_aspect("equal", adjustable="datalim")
    in_view = in_units(np.clip(flat[dots.rows], *view), scene)
    describe(ax, "x", across, in_view[:, 0], size[0])
    describe(ax, "y", up, in_view[:, 1], size[1])
    canvas.open_frame(ax, "left", "bottom")
    if has_legend:
        corner = None if canvas.makes_room(ax) else _emptiest_corner(flat[dots.rows], view)
        _add_legend(ax, entries, colors, dots, size[1], corner)

    # Among counts or levels, a cluster has no one place, and its badge would only confuse.
    is_named = is_strip or (has_legend and (has_levels or dots.kind == "counted"))
    tags = [] if is_named else badge_tags(ax, scene, flat, centers, view, dots, colors)
    tags += count_tags(ax, scene, dots, colors) + name_tags(ax, scene, flat, dots, colors)
    own = codes[dots.rows]
    shares = 1 / np.bincount(own + 1)[own + 1]
    marks = Marks(points[dots.rows], np.sqrt(dots.areas) / 2, dots.counts, shares, colors[own])
    notes = [f"{counted(hidden, 'row')} with missing values not shown"] * bool(hidden)
    Overlay(ax, marks, tags, notes)
    canvas.keep_on_page(ax)
    return ax


def _axes_for(
    target: canvas.Target, scene: Scene, entries: list[str], has_legend: bool
) -> tuple[Axes, Floats, bool]:
    """The axes, about the size in inches that they will have, and whether a legend has room."""
    given_width, given_height = canvas.room_on(target)
    width, height = _NAMED if len(scene.names) > 20 else _PLAIN
    beside = 0.0
    if len(scene.directions) == 1:
        height = np.clip(_STRIP * len(entries), 1.5, 10)
        beside = canvas.inches(entries) - 0.3
    height = given_height or height
    if has_legend:
        beside = legends.width_of(entries, height)
        # The badges name the clusters too.
        if given_width is not None and beside > _MOST_OF_WIDTH * given_width:
            has_legend, beside = False, 0
    ax = canvas.axes_or_new(target, width + beside + _MARGINS[0], height + _MARGINS[1])
    if given_width is not None and given_height is None:
        width = given_width - beside - _MARGINS[0]
    elif given_width is not None:
        width = given_width - (beside if canvas.makes_room(ax) else 0)
    return ax, np.maximum([width, height], 0.5), has_legend


def _reach(values: Floats, direction: Direction, codes: Ints, zoom: bool) -> tuple[float, float]:
    if direction.levels:
        return -0.3, len(direction.levels) - 0.7
    return reach_of_most(values, codes) if zoom else (values.min(), values.max())


def _set_view(ax: Axes, scene: Scene, view: Floats, dots: Dots, size: Floats) -> None:
    """Through the limits of the data, which leaves matplotlib free to even out the units."""
    ax.ignore_existing_data_limits = True
    ax.update_datalim(in_units(view, scene))
    # Wide discs, and names at the edge, need more than the usual margin.
    margins = (np.sqrt(dots.areas.max()) / 2 + (20 if scene.names else 12)) / 72 / size
    ax.margins(*np.minimum(1.15 * margins, 0.3))
    ax.autoscale_view()


def _centers(flat: Floats, scene: Scene) -> Floats:
    """The mean of each cluster's dots; NaN if it has none."""
    slots, count = scene.codes + 1, len(scene.naming) + 1
    weights = None if scene.weights is None else np.where(slots, scene.weights, 0)
    weighted = flat.T if weights is None else flat.T * weights
    sums = [np.bincount(slots, values, count)[1:] for values in weighted]
    sizes = np.bincount(slots, weights, count)[1:]
    return np.column_stack(sums) / np.where(sizes, sizes, np.nan)[:, None]


def _draw_crosses(ax: Axes, centers: Floats, colors: Floats, dots: Dots, codes: Ints) -> None:
    """A thin cross on each mean, but for one that would only deface a dot or a count."""
    marks = np.bincount(codes[dots.rows] + 1, minlength=len(colors))[1:]
    areas = np.where((marks > 1) & (dots.kind != "counted"), (2 * CROSS) ** 2, 0)
    halo = [withStroke(linewidth=2.4, foreground="white")]
    style: dict[str, Any] = {"linewidths": 1.1, "path_effects": halo, "zorder": 2.6}
    ax.scatter(centers[:, 0], centers[:, 1], areas, "black", marker="+", gid="means", **style)


def _draw_hulls(ax: Axes, flat: Floats, scene: Scene, colors: Floats) -> None:
    from scipy.spatial import ConvexHull, QhullError

    order, bounds = grouped_rows(scene.codes, len(scene.naming))
    for rows, color in zip(np.split(order, bounds[1:-1]), colors, strict=False):
        if not len(rows):
            continue
        own = flat[rows] - flat[rows[0]]
        corners: Any
        try:
            corners = ConvexHull(own / np.where(own.any(axis=0), np.ptp(own, axis=0), 1)).vertices
        except QhullError:  # the rows lie on a line
            corners = np.lexsort(own.T)[[0, -1]]
        edge = 0.25 if scene.names else 0.7  # a strong line would strike names out
        style: dict[str, Any] = {"facecolor": (*color[:3], 0.12), "edgecolor": (*color[:3], edge)}
        ax.add_patch(Polygon(scene.points[rows[corners]], linewidth=0.8, zorder=0.9, **style))


def _emptiest_corner(places: Floats, view: Floats) -> str:
    shares = (places - view[0]) / np.where(view[1] > view[0], view[1] - view[0], 1)
    corners = {
        "upper right": (1, 1),
        "upper left": (0, 1),
        "lower right": (1, 0),
        "lower left": (0, 0),
    }
    return min(corners, key=lambda name: (np.abs(shares - corners[name]) < 0.33).all(axis=1).sum())


def _add_legend(
    ax: Axes, entries: list[str], colors: Floats, dots: Dots, height: float, corner: str | None
) -> None:
    def key(color: Any, diameter: float = 6) -> Line2D:
        return Line2D([], [], color=color, marker="o", markersize=diameter, mew=0, linestyle="")

    handles = [key(color) for color in colors[: len(entries)]]
    if dots.kind == "sized":
        # The marks run from the largest disc to the smallest.
        totals = dots.totals
        middle = np.abs(totals - totals[0] / 3).argmin()
        for total, area in {totals[at]: dots.areas[at] for at in (-1, middle, 0)}.items():
            handles.append(key(GREY, np.sqrt(area)))
            entries = [*entries, counted(total, "row") + " on one spot" * int(total > 1)]
    legends.add_legend(ax, handles, entries, height, corner)
