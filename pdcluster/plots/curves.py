"""A score against the number of clusters."""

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
}
# Not of the palette: a curve is no cluster.
_LINE, _BEST = "#4A5A6A", "#C1272D"
_MOST_MARKERS = 40
_MOST_TICKS = 15
# Over a wider range, even steps would press the bend against the left edge.
_WIDEST_EVEN_RANGE = 50


def draw_curve(
    ks: Ints,
    scores: Floats,
    name: str,
    best_k: int | None,
    rule: str,
    errors: Floats | None = None,
    ax: Axes | None = None,
) -> Axes:
    """`rule` says what chose `best_k`."""
    ax = canvas.axes_or_new(ax, 6.4, 4)
    scores = np.where(np.isfinite(scores), scores, np.nan)
    marker = "o" if len(ks) <= _MOST_MARKERS else ""
    ax.plot(ks, scores, color=_LINE, marker=marker, markersize=4.5, linewidth=1.5)
    if errors is not None:
        ax.errorbar(ks, scores, errors, fmt="none", ecolor=_LINE, elinewidth=1, capsize=2.5)
    if best_k is None:
        canvas.add_note(ax, f"no clear {rule}")
    else:
        canvas.mark_x(ax, best_k, f"{rule}: k = {best_k}", _BEST)
        ax.plot(best_k, scores[ks == best_k], "o", color=_BEST, markersize=11, fillstyle="none")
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
