"""The cells of a heat map, and their scale of colours."""

from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, FuncNorm, Normalize

from pdcluster.core.arrays import Floats, Ints
from pdcluster.messages import did_you_mean
from pdcluster.plots.colors import MISSING, VALUE_COLORS, Z_COLORS
from pdcluster.plots.keys import Ramp
from pdcluster.plots.logscale import undo_log
from pdcluster.prepare.steps import signed_logarithms

MOST_CELLS = 500  # along either side: about the pixels that it gets
_LEAST_Z, _LARGEST_Z = 1.0, 3.0
_TRIMMED = 0.01  # at either end, the share of cells that may lie beyond the scale
_LEAST_SHARE_OF_SCALE = 0.5  # with less than this, the other cells would look alike
_LEAST_MINOR_SIDE = 0.1  # of the other: a few refunds do not make amounts signed
_BAR = 1.2  # inches


class Cells(NamedTuple):
    values: Floats
    z_scores: str | None  # "rows" or "columns"
    are_logged: bool = False  # in their own units, to be coloured by their logarithms


def checked_colors(cmap: object) -> Colormap | None:
    if cmap is None or isinstance(cmap, Colormap):
        return cmap
    if isinstance(cmap, str) and cmap in matplotlib.colormaps:
        return matplotlib.colormaps[cmap]
    raise (ValueError if isinstance(cmap, str) else TypeError)(
        f"cmap must be a matplotlib Colormap or the name of one, such as 'magma'; got {cmap!r}."
        + did_you_mean(cmap, matplotlib.colormaps)
    )


def runs_of(count: int) -> Ints:
    """The bounds of the neighbours that share a cell."""
    return np.linspace(0, count, min(count, MOST_CELLS) + 1).round().astype(np.int64)


def average_runs(matrix: Floats, order: Ints) -> Floats:
    """The rows in that order, with neighbours averaged where there are more than can be seen."""
    if len(order) <= MOST_CELLS:
        return matrix[order]
    means = []
    for run in np.split(order, runs_of(len(order))[1:-1]):
        counts = np.count_nonzero(~np.isnan(matrix[run]), axis=0)
        means.append(np.nansum(matrix[run], axis=0) / np.where(counts, counts, np.nan))
    return np.array(means)


def color_scale(cells: Cells, shown: Floats, colors: Colormap | None) -> Ramp:
    """It diverges from 0 for z-scores and for other values with both signs."""
    values = shown[~np.isnan(shown)]
    flat = signed_logarithms(values) if cells.are_logged else values
    low, high = float(flat.min()), float(flat.max())
    if cells.z_scores is None:
        inner_low, inner_high = np.quantile(flat, [_TRIMMED, 1 - _TRIMMED], method="nearest")
        if 0 < inner_high - inner_low < _LEAST_SHARE_OF_SCALE * (high - low):
            low, high = inner_low, inner_high
        is_signed = min(-low, high) > _LEAST_MINOR_SIDE * max(-low, high)
        reach = max(-low, high)
    else:
        is_signed, reach = True, min(max(-low, high, _LEAST_Z), _LARGEST_Z)
    if is_signed:
        low, high = -reach, reach
    elif low == high:
        high += abs(high) or 1
    extend = ("neither", "min", "max", "both")[int(flat.min() < low) + 2 * int(flat.max() > high)]
    norm: Any = Normalize(low, high)
    title = "Value" if cells.z_scores is None else f"{cells.z_scores[:-1].capitalize()} z-score"
    if cells.are_logged:
        norm, title = (
            FuncNorm((signed_logarithms, undo_log), *undo_log(np.array([low, high]))),
            "Value (log scale)",
        )
    colors = colors or matplotlib.colormaps[Z_COLORS if is_signed else VALUE_COLORS]
    if not colors.get_bad()[3]:
        colors = colors.with_extremes(bad=MISSING)
    return Ramp(title, ScalarMappable(norm, colors), _BAR, extend)
