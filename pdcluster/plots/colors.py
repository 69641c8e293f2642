"""The colour of each cluster, which is the same in every picture."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgba_array

from pdcluster.core.arrays import Floats

# The first six are Okabe and Ito's (2008). Each later one lies as far as it can from all before
# it, for normal sight and for the three kinds of colour blindness of Machado et al. (2009).
_CODES = """
    #0072B2 #E69F00 #009E73 #D55E00 #CC79A7 #56B4E9 #444400 #333399 #663333 #990077
    #BB9955 #9988FF #AA4433 #EE4466 #885500 #772255 #559922 #776699 #FF77DD #447755
    #EE7788 #2255AA #AA66CC #BB3377 #3377EE #007733 #772288 #990011 #AAAA44 #7755CC
    #8899CC #774488 #228888 #115544 #888844 #66BB66 #772222 #BB3355 #6699EE #DD8833
"""
PALETTE = to_rgba_array(_CODES.split())
GREY = "#707070"  # whatever belongs to no one cluster
UNLABELLED = "#B0B0B0"
MISSING = "#C4C4C4"  # darker than the middle of a diverging scale
# Paler than the clusters' colours, for the strips beside them.
STRIP_PALETTE = to_rgba_array(
    [
        *colormaps["Set2"](range(6)),
        *colormaps["tab20b"]([0, 11, 12, 4, 15, 16, 8, 2, 18, 7, 14]),
        *colormaps["Set3"]([1, 4, 3, 2, 0, 9, 7, 10]),
        *colormaps["tab20c"]([0, 4, 8, 12, 3]),
    ]
)
Z_COLORS, VALUE_COLORS = "RdBu_r", "viridis"
_LIGHTEST_TEXT = 0.5


def colors_of(labels: Sequence[Any]) -> Floats:
    """RGBA (k, 4) for distinct labels: by number if all are cluster numbers, else by position."""
    numbers = [float(label) for label in labels if isinstance(label, Real)]
    slots = [
        int(number - 1) % len(PALETTE) for number in numbers if number >= 1 and number % 1 == 0
    ]
    if len(slots) < len(labels) or len(set(slots)) < min(len(labels), len(PALETTE)):
        slots = [position % len(PALETTE) for position in range(len(labels))]
    colors: Floats = PALETTE[slots]
    return colors


def ink_on(color: Floats) -> str:
    """The colour of text that stands on `color`."""
    return "black" if _lightness(color) > 0.55 else "white"


def text_color(color: Floats) -> tuple[float, ...]:
    """`color`, darkened as far as small text needs it on white paper."""
    return tuple(color[:3] * min(_LIGHTEST_TEXT / (_lightness(color) or 1), 1))


def _lightness(color: Floats) -> float:
    return float(np.dot(color[:3], (0.299, 0.587, 0.114)))
