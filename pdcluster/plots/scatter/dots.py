"""The marks that stand for the rows: dots, discs that count equal rows, or a thinned crowd."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from pdcluster.core.arrays import Floats, Ints

_MOST_DOTS = 20_000
_GRID = (320, 240)  # cells of about the size of the smallest dot
_STEPS_TOLD_APART = 1 << 30  # along an axis: equal rows may differ by rounding in their scores
_MOST_COUNTED = 150  # discs with a number on each
_LEAST_AREA, _MOST_AREA = 2.5, 36  # of a single row, as the square of its diameter in points
_WIDEST_DISC, _WIDEST_COUNTED_DISC = 13, 44  # points


class Dots(NamedTuple):
    """A mark for each cluster at each spot. Those at one spot are the slices of a disc."""

    rows: Ints  # one that each mark stands for
    counts: Ints  # of its rows
    spots: Ints  # from 0; the marks of a spot follow each other
    areas: Floats  # of its whole disc
    opacities: Floats
    kind: str  # "single", "sized", "counted" or "crowd"

    @property
    def totals(self) -> Ints:
        """The rows at each mark's spot."""
        return np.bincount(self.spots, self.counts).astype(np.int64)[self.spots]


def can_be_counted(values: Floats) -> bool:
    """Whether a strip of these values is better off with counts than with jitter."""
    return len(pd.unique(values)) <= min(_MOST_COUNTED // 6, len(values) // 2)


def dots_for(points: Floats, codes: Ints, view: Floats, size: Floats) -> Dots:
    """`view` (2, 2) holds the lowest and the highest corner, and `size` is its size in points."""
    area = float(np.clip(900 / len(points) ** 0.65, _LEAST_AREA, _MOST_AREA))
    whole = np.array([[values.min() for values in points.T], [values.max() for values in points.T]])

    def spots_of(rows: Floats) -> Ints:
        return np.asarray(pd.factorize(_cells(rows, whole, (_STEPS_TOLD_APART,) * 2))[0])

    # The first rows nearly always settle it, which spares hashing a million.
    if spots_of(points[: 2 * _MOST_DOTS]).max() >= _MOST_DOTS:
        return _thinned(points, view, area)
    spots = spots_of(points)
    if spots.max() >= _MOST_DOTS:
        return _thinned(points, view, area)
    if spots.max() + 1 == len(points):
        rows = np.argsort(codes >= 0, kind="stable")  # rows without a label lie beneath
        ones = np.ones(len(rows), np.int64)
        areas, opacities = np.full(len(rows), area), np.full(len(rows), 0.8)
        return Dots(rows, ones, np.arange(len(rows)), areas, opacities, "single")
    return _discs(points, codes, spots, size / _lengths(view))


def _lengths(view: Floats) -> Floats:
    return np.where(view[1] > view[0], view[1] - view[0], 1)


def _cells(points: Floats, view: Floats, grid: tuple[int, int]) -> Ints:
    """Each row's cell. Rows out of view have a frame of cells around the grid."""
    cells = np.zeros(len(points), np.int64)
    for values, low, length, steps in zip(points.T, view[0], _lengths(view), grid, strict=True):
        places = (values - low) * ((steps - 1) / length) + 1.5
        cells *= steps + 2
        cells += np.clip(places, 0, steps + 1, out=places).astype(np.int64)
    return cells


def _thinned(points: Floats, view: Floats, area: float) -> Dots:
    """One random row from each cell of a fine grid, the more opaque the more rows the cell has.

    Unlike a sample, this keeps every outlier. Where clusters overlap, their colours mix in
    proportion.
    """
    cells, rng = _cells(points, view, _GRID), np.random.default_rng(0)
    counts = np.bincount(cells)
    # A row's lot has its number in the low bits, so the highest lot of a cell names its row.
    lots = rng.integers(1 << 22, size=len(points)) << 40 | np.arange(len(points))
    highest = np.zeros(len(counts), np.int64)
    np.maximum.at(highest, cells, lots)
    filled = rng.permutation(np.flatnonzero(counts))
    rows, counts = highest[filled] & ((1 << 40) - 1), counts[filled]
    density = np.log(counts) / (np.log(counts.max()) or 1)
    areas = np.full(len(rows), area)
    return Dots(rows, counts, np.arange(len(rows)), areas, 0.45 + 0.55 * density, "crowd")


def _discs(points: Floats, codes: Ints, spots: Ints, points_per_unit: Floats) -> Dots:
    """A disc for each spot, whose area counts its rows. Small ones lie on top."""
    totals = np.bincount(spots)
    marks, _ = pd.factorize(spots * (codes.max() + 2) + codes + 1)
    counts = np.bincount(marks)
    rows = np.empty(len(counts), np.int64)
    rows[marks] = np.arange(len(marks))
    order = np.lexsort((codes[rows], spots[rows], -totals[spots[rows]]))
    rows, counts = rows[order], counts[order]
    single = float(np.clip(900 / len(totals) ** 0.65, _LEAST_AREA, _MOST_AREA))
    widest, kind = float(_WIDEST_DISC), "sized"
    if len(totals) <= min(_MOST_COUNTED, len(points) / 2):
        places = points[rows] * points_per_unit
        gaps = np.linalg.norm(places[:, None] - places, axis=2)
        gaps[spots[rows, None] == spots[rows]] = np.inf
        # The axes' margins take some of the room.
        widest = float(np.clip(0.8 * np.median(gaps.min(axis=1)), widest, _WIDEST_COUNTED_DISC))
        single, kind = 4 * _MOST_AREA, "counted"
    per_row = min(single, widest**2 / totals.max())
    areas = np.maximum(per_row * totals[spots[rows]], min(single, 2 * _LEAST_AREA))
    opacities = np.full(len(rows), 0.9 if kind == "counted" else 0.8)
    return Dots(rows, counts, pd.factorize(spots[rows])[0], areas, opacities, kind)


def draw_dots(ax: Axes, dots: Dots, places: Floats, colors: Floats) -> None:
    """`places` and `colors` are the marks' own."""
    faces = np.column_stack([colors[:, :3], dots.opacities])
    is_crowd = dots.kind == "crowd"
    areas = dots.areas[0] if np.ptp(dots.areas) == 0 else dots.areas
    x, y = places.T
    marks = ax.scatter(x, y, s=areas, c=faces, linewidths=0, rasterized=is_crowd, gid="dots")
    shares = dots.counts / dots.totals
    if (shares < 1).any():
        # Each spot's shares add up to a whole turn.
        ends = 90 + 360 * (np.cumsum(shares) - dots.spots)
        (disc,), to_marker = marks.get_paths(), Affine2D().scale(0.5)
        slices = [
            disc if share == 1 else Path.wedge(end - 360 * share, end).transformed(to_marker)
            for share, end in zip(shares, ends, strict=True)
        ]
        marks.set_paths(slices)
