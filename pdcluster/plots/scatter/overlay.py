"""What lies over the dots: names, badges, counts, and arrows for the rows out of view.

Where these belong depends on the size of the axes, which a layout settles only as the figure is
drawn. So they are placed then, and again after a zoom.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.markers import MarkerStyle
from matplotlib.text import Text

from pdcluster.core.arrays import Floats, Ints
from pdcluster.messages import counted
from pdcluster.plots import canvas
from pdcluster.plots.colors import GREY
from pdcluster.plots.scatter.placing import Ground, Wish, nearest_on, place

_EDGE = 4.0  # points from the frame to the middle of an arrow
_LEAST_LEADER = 3.5  # points: a text that is nearer to its mark needs no line
_ARROW_AREA = 34
# Costs, in points of distance from a text's own mark:
_HIDING_A_CLUSTER, _HIDING_A_NAMED_DOT = 1200.0, 150.0


class Tag(NamedTuple):
    text: Text
    anchor: Floats  # in the units of the axes
    radius: float  # of the mark there, in points
    padding: float  # around the text
    kind: str  # "badge", "name", or "count", which stands on its mark if it fits
    ink: str = GREY  # for a count that does


@dataclass(frozen=True)
class Marks:
    places: Floats
    radii: Floats
    counts: Ints  # of rows
    shares: Floats  # of the marks of the same cluster
    colors: Floats


class Overlay(Artist):
    """It draws nothing itself, but comes first and moves the others."""

    zorder = -np.inf

    def __init__(self, ax: Axes, marks: Marks, tags: list[Tag], notes: list[str]) -> None:
        super().__init__()
        self.set_in_layout(False)
        self._ax, self._marks, self._tags, self._notes = ax, marks, tags, notes
        self._has_names = any(tag.kind == "name" for tag in tags)
        self._arranged_for: Any = None
        self._note = ""
        style: dict[str, Any] = {"transform": ax.transAxes, "in_layout": False}
        self._leaders = LineCollection([], colors=GREY, linewidths=0.5, zorder=2.5, **style)
        ax.add_collection(self._leaders, autolim=False)
        self._arrows = ax.scatter([], [], _ARROW_AREA, linewidths=0, gid="outliers", **style)
        ax.add_artist(self)
        self._write_notes(self._point_at_outliers(), 0)

    def draw(self, renderer: RendererBase) -> None:
        ax = self._ax
        state = (ax.bbox.bounds, ax.viewLim.bounds, ax.figure.dpi, type(renderer))
        if state != self._arranged_for:
            self._arranged_for = state
            self._write_notes(self._point_at_outliers(), self._place_tags(renderer))

    @property
    def _size(self) -> Floats:
        return np.array(canvas.size_in_points(self._ax))

    def _on_page(self, places: Floats) -> tuple[Floats, Floats]:
        """Points from the axes' corner, moved into view; and the way to where they really are."""
        ax, size = self._ax, self._size
        shares = (ax.transScale + ax.transLimits).transform(places)
        ways = (shares > 1).astype(np.float64) - (shares < 0)
        return np.where(ways, np.clip(shares * size, _EDGE, size - _EDGE), shares * size), ways

    def _point_at_outliers(self) -> int:
        """It returns the number of rows out of view."""
        places, ways = self._on_page(self._marks.places)
        is_out = ways.any(axis=1)
        angles = np.degrees(np.arctan2(ways[is_out, 1], ways[is_out, 0]))
        arrow = MarkerStyle(">")
        turned = {angle: arrow.rotated(deg=angle) for angle in set(angles)}
        paths = {
            angle: each.get_path().transformed(each.get_transform())
            for angle, each in turned.items()
        }
        self._arrows.set_paths([paths[angle] for angle in angles])
        self._arrows.set(offsets=places[is_out] / self._size, facecolor=self._marks.colors[is_out])
        return int(self._marks.counts[is_out].sum())

    def _write_notes(self, outliers: int, unplaced: int) -> None:
        notes = list(self._notes)
        if outliers:
            notes.append(f"▸ {counted(outliers, 'row')} beyond the axes")
        if unplaced:
            notes.append(f"no room for {counted(unplaced, 'label')}")
        # A blank keeps the line free, in case some names turn out to have no room.
        note = "; ".join(notes) or " " * self._has_names
        if canvas.inches([note], canvas.SMALL_FONT) > self._size[0] / 72:
            note = note.replace("; ", "\n")
        if note != self._note:
            self._note = note
            canvas.add_note(self._ax, note)

    def _place_tags(self, renderer: RendererBase) -> int:
        """It returns the number of names and counts that found no room."""
        if not self._tags:
            return 0
        ax, size, to_points = self._ax, self._size, 72 / self._ax.figure.dpi
        anchors, ways = self._on_page(np.array([tag.anchor for tag in self._tags]))
        taken = []
        if (legend := ax.get_legend()) is not None:
            taken.append((legend.get_window_extent(renderer).get_points() - ax.bbox.p0) * to_points)
        wishes, movable = [], []
        for tag, anchor, way in zip(self._tags, anchors, ways, strict=True):
            tag.text.set_visible(True)
            extent = (
                np.array(tag.text.get_window_extent(renderer).size) * to_points + 2 * tag.padding
            )
            if tag.kind == "count" and not way.any():
                reach = np.full(2, 0.8 * tag.radius)
                taken.append(np.array([anchor - reach, anchor + reach]))
                if is_inside := np.hypot(*extent) < 2.2 * tag.radius:
                    tag.text.set_position(tuple(anchor / size))
                tag.text.set_color(tag.ink if is_inside else GREY)
                if is_inside:
                    continue
            wishes.append(Wish(anchor, extent, _EDGE if way.any() else tag.radius))
            movable.append(tag)
        boxes = place(wishes, self._ground(), np.reshape(taken, (-1, 4)))
        leaders, unplaced = [], 0
        for tag, wish, box in zip(movable, wishes, boxes, strict=True):
            if np.isnan(box[0]):
                tag.text.set_visible(False)
                unplaced += tag.kind != "badge"
                continue
            tag.text.set_position(tuple((box[:2] + box[2:]) / 2 / size))
            end = nearest_on(box[None], wish.anchor)[0]
            length = float(np.hypot(*(end - wish.anchor)))
            if length > wish.clearance + _LEAST_LEADER:
                start = wish.anchor + (end - wish.anchor) * wish.clearance / length
                leaders.append(np.array([start, end]) / size)
        self._leaders.set_segments(leaders)
        return unplaced

    def _ground(self) -> Ground:
        marks = self._marks
        costs = _HIDING_A_CLUSTER * marks.shares + _HIDING_A_NAMED_DOT * self._has_names
        return Ground(self._size, self._on_page(marks.places)[0], marks.radii, costs)
