"""Finding room for texts beside the places that they name. All lengths are in points."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats

_CELL = 1.0  # the side of a cell in the map of what is drawn
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_GAPS = np.array([1.5, 4, 8, 13, 19, 26, 35, 46, 60, 80, 110.0])  # between a mark and its text
_ROUNDS = 3  # later ones let a text move out of the way that it took from another
# Costs, in points of distance from the text's own mark:
_CROSSING = 40.0  # for a line that runs through a text
_DIAGONAL = 1.5  # for a text that stands off a corner, and not squarely beside its mark
_NOT_RIGHT = 0.3  # so that texts with free choice all stand on one side


class Wish(NamedTuple):
    anchor: Floats  # (2,)
    size: Floats  # (2,) of the text's box
    clearance: float  # the radius of the mark that it names


class Ground:
    """The cost of covering each part of the axes."""

    def __init__(self, size: Floats, places: Floats, radii: Floats, costs: Floats) -> None:
        self.size = size
        self._shape = (size / _CELL).astype(np.int64) + 2
        cells = np.zeros(self._shape)
        # A mark's cost lies on its middle and on its rim, so that covering a part has a price.
        rims = np.maximum(radii - _CELL, 0)
        for offset in ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)):
            np.add.at(cells, tuple(self._cells(places + rims[:, None] * offset).T), costs / 5)
        self._sums = np.pad(cells.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))

    def _cells(self, places: Floats) -> Floats:
        cells: Floats = np.clip(places / _CELL, 0, self._shape - 1).astype(np.int64)
        return cells

    def cost_under(self, boxes: Floats) -> Floats:
        (left, bottom), (right, top) = self._cells(boxes[:, :2]).T, self._cells(boxes[:, 2:]).T + 1
        sums = self._sums
        costs: Floats = (
            sums[right, top] - sums[left, top] - sums[right, bottom] + sums[left, bottom]
        )
        return costs


def place(wishes: list[Wish], ground: Ground, taken: Floats) -> Floats:
    """A box (left, bottom, right, top) for each wish, or NaN if there is no room for it.

    No box meets another, or one of `taken` (m, 4), or leaves the ground. Earlier wishes go first.
    """
    options = [_options(wish, ground, taken) for wish in wishes]
    anchors = np.array([wish.anchor for wish in wishes]).reshape(-1, 2)
    boxes = np.full((len(wishes), 4), np.nan)
    for _ in range(_ROUNDS):
        for at, (candidates, costs) in enumerate(options):
            boxes[at] = np.nan
            reach = wishes[at].size + wishes[at].clearance + _GAPS[-1]
            is_near = _overlap(np.append(anchors[at] - reach, anchors[at] + reach)[None], boxes)[0]
            others, their_anchors = boxes[is_near], anchors[is_near]
            is_free = ~_overlap(candidates, others).any(axis=1)
            if is_free.any():
                free = candidates[is_free]
                crossings = _crosses(anchors[at], nearest_on(free, anchors[at]), others).sum(axis=1)
                crossings += _crosses(their_anchors, nearest_on(others, their_anchors), free).sum(0)
                boxes[at] = free[np.argmin(costs[is_free] + _CROSSING * crossings)]
    return boxes


def nearest_on(boxes: Floats, anchors: Floats) -> Floats:
    return np.clip(anchors, boxes[:, :2], boxes[:, 2:])


def _options(wish: Wish, ground: Ground, taken: Floats) -> tuple[Floats, Floats]:
    """The boxes that a text might take if it were alone, and their costs."""
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    # The box touches the end of the ray with a side or a corner.
    to_middle = np.clip(directions * np.sqrt(2), -1, 1) * wish.size / 2
    rays = (wish.clearance + _GAPS)[:, None, None] * directions
    middles = (wish.anchor + rays + to_middle).reshape(-1, 2)
    boxes = np.hstack([middles - wish.size / 2, middles + wish.size / 2])
    turns = _DIAGONAL * np.abs(np.sin(2 * _ANGLES)) + _NOT_RIGHT * (_ANGLES > 0)
    costs = (_GAPS[:, None] + turns).ravel()
    fits = (boxes[:, :2] >= 0).all(axis=1) & (boxes[:, 2:] <= ground.size).all(axis=1)
    fits &= ~_overlap(boxes, taken).any(axis=1)
    return boxes[fits], costs[fits] + ground.cost_under(boxes[fits])


def _overlap(boxes: Floats, others: Floats) -> Bools:
    """(boxes, others)"""
    left, bottom, right, top = boxes.T[:, :, None]
    across = (left < others[:, 2]) & (others[:, 0] < right)
    meets: Bools = across & (bottom < others[:, 3]) & (others[:, 1] < top)
    return meets


def _crosses(starts: Floats, ends: Floats, boxes: Floats) -> Bools:
    """(lines, boxes): whether a line runs through a box."""
    starts = np.broadcast_to(starts, ends.shape)
    spans = np.hstack([np.minimum(starts, ends), np.maximum(starts, ends)])
    normals = (ends - starts)[:, ::-1] * (1, -1)
    middles, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    offsets = normals @ middles.T - (normals * starts).sum(axis=1)[:, None]
    is_astride: Bools = np.abs(offsets) < np.abs(normals) @ halves.T
    return _overlap(spans, boxes) & is_astride
