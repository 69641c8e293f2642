"""Axes beside other axes, whose sizes are in inches, so that they keep them under any layout."""

from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation, Transform, blended_transform_factory


def _inches_from(ax: Axes, x: float, y: float) -> Transform:
    return ax.figure.dpi_scale_trans + ScaledTranslation(x, y, ax.transAxes)  # type: ignore[arg-type]


def _inset(ax: Axes, bounds: tuple[float, float, float, float], units: Transform, gid: str) -> Axes:
    inset: Axes = ax.inset_axes(bounds, transform=units, gid=gid)
    return inset


def left_of(ax: Axes, gap: float, width: float, gid: str) -> Axes:
    units = blended_transform_factory(_inches_from(ax, 0, 0), ax.transAxes)
    return _inset(ax, (-gap - width, 0, width, 1), units, gid)


def above(ax: Axes, gap: float, height: float, gid: str) -> Axes:
    units = blended_transform_factory(ax.transAxes, _inches_from(ax, 0, 1))
    return _inset(ax, (0, gap, 1, height), units, gid)


def off_corner(ax: Axes, right: float, down: float, width: float, height: float, gid: str) -> Axes:
    """Its upper left corner is that far from the upper right one of `ax`."""
    return _inset(ax, (right, -down - height, width, height), _inches_from(ax, 1, 1), gid)
