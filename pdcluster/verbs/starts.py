"""The forms of k-means' `init`."""

from typing import Any

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames import is_frame, is_series, wrap
from pdcluster.frames.base import Frame
from pdcluster.frames.features import Features, Recipe, require_workable_range
from pdcluster.frames.matrix import read_matrix
from pdcluster.frames.per_row import read_labels
from pdcluster.frames.rows import Rows
from pdcluster.frames.selection import require_kinds
from pdcluster.frames.source import Source
from pdcluster.messages import counted


def seeding(init: object) -> str:
    return arguments.choice("init", init, ("k-means++", "random", "partition"))


def starting_point(
    init: Any, k: int, frame: Frame, features: Features, fitted: Any
) -> str | Floats | Ints:
    """The name of a seeding, scaled centres, or labels from 0 for `features.points[fitted]`."""
    if _is_name(init):
        return seeding(init)
    is_flat = not is_frame(init) and not arguments.is_several(next(iter(init), None))
    are_flat_centers = is_flat and len(init) == k and len(features.recipe.columns) == 1
    if is_series(init) or (is_flat and len(init) == frame.height and not are_flat_centers):
        return _given_labels(init, k, frame, features.rows, fitted)
    return given_centers(init, k, features.recipe)


def _is_name(init: object) -> bool:
    return not is_frame(init) and not arguments.is_several(init)


def refuse_lazy_labels(init: Any, source: Source) -> None:
    if isinstance(init, source.column_type) or is_series(init):
        raise TypeError(
            "On a lazy frame, init takes a seeding or centres, but not a label for each row. Pass "
            f"the mean of each group as its centre, or call {source.collecting} first."
        )


def lazy_starting_point(init: Any, k: int, recipe: Recipe) -> str | Floats:
    return seeding(init) if _is_name(init) else given_centers(init, k, recipe)


def given_centers(init: Any, k: int, recipe: Recipe) -> Floats:
    width = len(recipe.columns)
    if is_frame(init):
        table = wrap(init)
        positions = table.positions(recipe.columns, "init must have the features, among them")
        require_kinds(table, positions)
        centers = read_matrix(table, positions, Rows.of(table)).points
    else:
        try:
            centers = np.array(init, np.float64, order="C")
        except (TypeError, ValueError):
            raise TypeError(
                f"init must hold numbers, in rows of equal length; got {init!r}."
            ) from None
        if centers.ndim == 1 and 1 in (k, width):
            centers = centers.reshape((-1, 1) if width == 1 else (1, -1))
    if centers.shape != (k, width):
        raise ValueError(
            f"init must hold k={k} centres of {counted(width, 'column')} each; its shape is "
            f"{centers.shape}."
        )
    if not np.isfinite(centers).all():
        row = int(np.isfinite(centers).all(axis=1).argmin())
        raise ValueError(f"Centre {row + 1} of init has a missing or infinite value.")
    require_workable_range(
        recipe,
        np.minimum(centers.min(axis=0), recipe.low),
        np.maximum(centers.max(axis=0), recipe.high),
    )
    return recipe.scaled(centers)


def _given_labels(init: Any, k: int, frame: Frame, rows: Rows, fitted: Any) -> Ints:
    codes = rows.select(read_labels(frame, "init", init).codes)
    if (codes < 0).any():
        raise ValueError(f"init has no label for {rows.describe(codes < 0)}. Label every row.")
    distinct, labels = np.unique(codes[fitted], return_inverse=True)
    if len(distinct) != k:
        raise ValueError(f"init has {counted(len(distinct), 'distinct label')}, but k={k}.")
    return labels
