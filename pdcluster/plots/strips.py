"""What is known about each row or column, as a strip of colours beside it."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import cycle, islice
from typing import Literal, NamedTuple

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba, to_rgba_array

from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.naming import Naming
from pdcluster.plots import canvas
from pdcluster.plots.colors import GREY, MISSING, STRIP_PALETTE, colors_of
from pdcluster.plots.keys import Key, Ramp, Swatches

_MOST_LEVELS = 30  # beyond that the rarest share one colour
_MILESTONES = 5  # of many ordered levels, enough to read the others between them
_SHADES = 64  # of an amount
_RAMPS = ("Greens", "Purples", "Oranges", "PuRd", "YlOrBr", "GnBu")
_PALEST = 0.15  # of a ramp, so that its low end shows on white paper
_HEX_COLOR = re.compile("#[0-9a-fA-F]{6}")


class Strip(NamedTuple):
    title: Hashable
    kind: Literal["clusters", "levels", "ordered", "amounts"]
    values: Floats  # amounts, or else codes from 0; NaN where missing
    naming: Naming = Naming(())


class Painted(NamedTuple):
    title: str
    codes: Ints  # into the palette, whose last colour is for missing values
    palette: Floats
    key: Key | None


def painted(strips: Sequence[Strip], has_clusters: bool) -> list[Painted]:
    """No two strips share colours. The first has those of clusters, unless they are taken."""
    spare, ramps, found = cycle(STRIP_PALETTE), cycle(_RAMPS), []
    has_clusters = has_clusters or any(strip.kind == "clusters" for strip in strips)
    for strip in strips:
        title = canvas.label_as_text(strip.title)
        if strip.kind == "amounts":
            found.append(_amounts(title, strip.values, next(ramps)))
            continue
        codes, labels = np.nan_to_num(strip.values, nan=-1).astype(np.int64), strip.naming.labels
        if labels and all(isinstance(each, str) and _HEX_COLOR.fullmatch(each) for each in labels):
            palette = to_rgba_array([*map(str, labels), MISSING])
            found.append(Painted(title, codes, palette, None))
            continue
        if strip.kind == "ordered":
            colors = _ramp(next(ramps))(np.linspace(0, 1, len(labels)))
            if len(labels) > _MOST_LEVELS:
                found.append(_many_in_order(title, codes, labels, colors))
                continue
        elif strip.kind == "clusters" or not has_clusters:
            colors, has_clusters = colors_of(strip.naming.color_keys), True
        else:
            colors = _next_colors(spare, len(labels))
        found.append(_levels(title, codes, labels, colors))
    return found


def _next_colors(spare: Iterator[Floats], count: int) -> Floats:
    return np.reshape(list(islice(spare, count)), (count, 4))


def _ramp(name: str) -> LinearSegmentedColormap:
    shades = matplotlib.colormaps[name](np.linspace(_PALEST, 1, _SHADES))
    return LinearSegmentedColormap.from_list(name, shades)


def _amounts(title: str, values: Floats, ramp: str) -> Painted:
    is_known = np.isfinite(values)
    known = values[is_known] if is_known.any() else np.zeros(1)
    low, high = known.min(), known.max()
    scale = ScalarMappable(Normalize(low, high if high > low else low + 1), _ramp(ramp))
    codes = np.full(len(values), -1)
    codes[is_known] = np.rint(np.asarray(scale.norm(values[is_known])) * (_SHADES - 1))
    palette = np.vstack([scale.cmap(np.linspace(0, 1, _SHADES)), to_rgba(MISSING)])
    return Painted(title, codes, palette, Ramp(title, scale))


def _many_in_order(title: str, codes: Ints, labels: Sequence[Hashable], colors: Floats) -> Painted:
    """Such as dates. All keep their shade, and the key names a few."""
    listed = np.linspace(0, len(labels) - 1, _MILESTONES).round().astype(np.int64)
    palette = np.vstack([colors, to_rgba(MISSING)])
    names = [canvas.label_as_text(labels[code]) for code in listed]
    gaps = codes[codes < 0][:1]
    key = Swatches(title, names + ["missing"] * len(gaps), palette[np.append(listed, gaps)])
    return Painted(title, codes, palette, key)


def _levels(title: str, codes: Ints, labels: Sequence[Hashable], colors: Floats) -> Painted:
    sizes = np.bincount(codes + 1, minlength=len(labels) + 1)[1:]
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    listed, rare = np.sort(by_size[:_MOST_LEVELS]), by_size[_MOST_LEVELS:]
    palette = np.vstack([colors, to_rgba(MISSING)])
    palette[rare] = to_rgba(GREY)
    names = [canvas.label_as_text(labels[code]) for code in listed]
    names += [f"{len(rare):,} more"] * bool(len(rare)) + ["missing"] * bool((codes < 0).any())
    shown = np.concatenate([listed, rare[:1], codes[codes < 0][:1]])
    return Painted(title, codes, palette, Swatches(title, names, palette[shown]))
