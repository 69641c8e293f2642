"""A score against the number of clusters."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from pdcluster.core.arrays import Floats, Ints
from pdcluster.plots import canvas

_TITLES = {
    "tot_withinss": "Total within sum of squares",
    "betweenss": "Between sum of squares",
    "r2": "R² (share of variance explained)",
    "calinski_harabasz": "Calinski–Harabasz index",
    "silhouette": "Mean silhouette width",
    "gap": "Gap statistic (± 1 standard error)",
    "log_w": "Log of the within sum of squares",
    "expected_log_w": "Log of the within sum of squares, on noise",
    "se": "Standard error of the gap",
}
# Not of the palette: a curve is no cluster.
_LINE, _BEST, _DOUBTFUL = "#27557F", "#C1272D", "#5A5A5A"
_MOST_MARKERS = 40
_MOST_TICKS = 15
# Over a wider range, even steps would press the bend against the left edge.
_WIDEST_EVEN_RANGE = 50


class Finding(NamedTuple):
    words: str
    k: int | None = None  # the one to mark
    is_supported: bool = True


def draw_curve(
    ks: Ints,
    scores: Floats,
    name: str,
    finding: Finding,
    errors: Floats | None = None,
    ax: Axes | None = None,
) -> Axes:
    ax = canvas.axes_or_new(ax, 6.4, 4)
    scores = np.where(np.isfinite(scores), scores, np.nan)
    marker = "o" if len(ks) <= _MOST_MARKERS else ""
    ax.plot(ks, scores, color=_LINE, marker=marker, markersize=4.5, linewidth=1.5)
    if errors is not None:
        ax.errorbar(ks, scores, errors, fmt="none", ecolor=_LINE, elinewidth=1, capsize=2.5)
    color = _BEST if finding.k is not None and finding.is_supported else _DOUBTFUL
    ax.set_title(finding.words, loc="left", color=color, fontsize=canvas.FONT + 1)
    if finding.k is not None:
        ax.axvline(finding.k, color=color, linestyle=canvas.DASHES, linewidth=0.9)
        ax.plot(finding.k, scores[ks == finding.k], "o", c=color, markersize=11, fillstyle="none")
    _label_ks(ax, ks)
    ax.set_ylabel(_TITLES[name])
    if name in ("tot_withinss", "betweenss", "r2"):
        ax.set_ylim(bottom=0)
        ax.lines[0].set_clip_on(False)
    ax.grid(axis="y", alpha=0.3, linewidth=0.6)
    canvas.open_frame(ax, "left", "bottom")
    return ax


def _label_ks(ax: Axes, ks: Ints) -> None:
    ax.set_xlabel("Number of clusters, k")
    if ks[-1] > _WIDEST_EVEN_RANGE * ks[0]:
        ax.set(xscale="log", xlabel="Number of clusters, k (log scale)")
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
        ax.xaxis.set_major_formatter("{x:,.0f}")
    elif ks[-1] - ks[0] < _MOST_TICKS:
        ax.set_xticks(ks)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
