"""The forms of k-means' `init`."""

from typing import Any

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.base import ARITHMETIC, Frame
from pdcluster.frames.lazy.source import Source
from pdcluster.frames.libraries import is_frame, is_series, wrap
from pdcluster.frames.per_row import Labelling
from pdcluster.frames.rows import Rows
from pdcluster.messages import counted
from pdcluster.prepare.encodings import Dates, Encoding, Indicators, Ranks
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.recipe import Recipe, refuse_large_values
from pdcluster.prepare.slabs import Extremes


def seeding(init: object) -> str:
    return arguments.choice("init", init, ("k-means++", "random", "partition"))


def is_seeding(init: object) -> bool:
    return not is_frame(init) and not arguments.is_several(init)


def are_labels(init: Any, k: int, height: int, width: int) -> bool:
    if is_series(init):
        return True
    if is_frame(init) or arguments.is_several(next(iter(init), None)):
        return False
    are_flat_centers = len(init) == k and width == 1
    return len(init) == height and not are_flat_centers


def refuse_lazy_labels(init: Any, source: Source) -> None:
    if isinstance(init, source.column_type) or is_series(init):
        raise TypeError(
            "On a lazy frame, init takes a seeding or centres, but not a label for each row. Pass "
            f"the mean of each group as its centre, or call {source.collecting} first."
        )


def given_centers(init: Any, k: int, recipe: Recipe) -> Floats:
    """In the units of the prepared rows."""
    layout = recipe.layout
    centers = _read_table(wrap(init), layout) if is_frame(init) else _read_array(init, k, layout)
    if centers.shape != (k, layout.width):
        raise ValueError(
            f"init must hold k={k} centres of {counted(layout.width, 'column')} each; its shape "
            f"is {centers.shape}."
        )
    is_finite = np.isfinite(centers).all(axis=1)
    if not is_finite.all():
        raise ValueError(
            f"Centre {is_finite.argmin() + 1} of init has a missing or infinite value."
        )
    with np.errstate(over="ignore"):
        centers = recipe.applied(centers)
    refuse_large_values(layout, Extremes.of(centers))
    return centers


def _read_table(table: Frame, layout: Layout) -> Floats:
    """Rows of the frame, or a table of centres, which has shares and ranks in place of levels."""
    names: list[Any] = []
    encodings: list[Encoding | None] = []
    for name, encoding, _ in layout.spans():
        if isinstance(encoding, Indicators) and name not in table:
            names += encoding.titles(name)
            encodings += [None] * encoding.width
            continue
        is_rank = isinstance(encoding, Ranks) and name in table
        is_rank = is_rank and table.kinds[table.names.index(name)] in ARITHMETIC
        names.append(name)
        encodings.append(None if is_rank else encoding)
    positions = table.positions(names, "init must have the features, among them")
    return HeldMatrix(table, positions, Layout(tuple(names), tuple(encodings))).points


def _read_array(init: Any, k: int, layout: Layout) -> Floats:
    if layout.spans_of(Dates):
        raise TypeError("With dates among the features, init must be a frame, such as fit.centers.")
    try:
        centers = np.array(init, np.float64, order="C")
    except (TypeError, ValueError):
        raise TypeError(f"init must hold numbers, in rows of equal length; got {init!r}.") from None
    if centers.ndim == 1 and 1 in (k, layout.width):
        return centers.reshape((-1, 1) if layout.width == 1 else (1, -1))
    return centers


def given_codes(labelling: Labelling, k: int, rows: Rows, weights: Floats | None) -> Ints:
    """From 0 to k - 1 for each prepared row. Those of weight 0 play no part."""
    codes = rows.select(labelling.codes)
    if (codes < 0).any():
        raise ValueError(f"init has no label for {rows.describe(codes < 0)}. Label every row.")
    distinct = np.unique(codes if weights is None else codes[weights > 0])
    if len(distinct) != k:
        raise ValueError(f"init has {counted(len(distinct), 'distinct label')}, but k={k}.")
    return distinct.searchsorted(codes)
