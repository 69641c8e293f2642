"""Frames that hold a square matrix of distances."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from pdcluster.core.arrays import Bools, Floats
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.frames.base import NUMERIC, Frame
from pdcluster.frames.features import Features
from pdcluster.frames.matrix import read_matrix
from pdcluster.frames.rows import Rows
from pdcluster.frames.selection import require_kinds
from pdcluster.messages import counted

# Relative to the largest distance. `1 - frame.corr()` is symmetric only to rounding.
_ROUNDING = 1e-9
_TILE = 256


def refuse_distances_as_data(frame: Frame, features: Features) -> None:
    points, rows, recipe = features
    if points.shape[0] != points.shape[1]:
        return
    names = [str(name) for name in recipe.columns]
    everyone = np.arange(len(rows))
    key_columns = (frame.names.index(name) for name in recipe.left_out)
    keys = [rows.labels(everyone), *(frame.values(position, everyone) for position in key_columns)]
    is_unlabelled = keys == [everyone.tolist()] and len(rows) > 2
    if not is_unlabelled and names not in ([str(label) for label in key] for key in keys):
        return
    square = recipe.unscaled(points)
    tolerance = _ROUNDING * np.abs(square).max()
    if np.abs(square - square.T).max() <= tolerance >= np.abs(square.diagonal()).max():
        raise ValueError(
            "The frame is square and symmetric with a zero diagonal, so it seems to hold "
            "distances. Use pdcluster.Distances.from_square(frame).hclust(), or name the "
            "columns in columns= if they are features."
        )


def read_square(frame: Frame, row_names: Hashable) -> tuple[Floats, Rows]:
    """A checked matrix of distances in condensed form, and its rows."""
    width = len(frame.names)
    names_position = None
    if row_names is not None:
        (names_position,) = frame.positions([row_names], "row_names= names")
    elif width == frame.height + 1 and frame.height:
        labels = frame.values(0, np.arange(frame.height))
        if frame.kinds[0] not in NUMERIC or set(map(str, labels)) == set(map(str, frame.names[1:])):
            names_position = 0
    positions = [position for position in range(width) if position != names_position]
    if len(positions) != frame.height or frame.height < 2:
        raise ValueError(
            "A matrix of distances must be square, with at least 2 rows; got "
            f"{counted(frame.height, 'row')} and {counted(len(positions), 'column')}."
        )
    require_kinds(frame, positions)
    rows, positions = _match_axes(frame, Rows.of(frame, names_position), positions)
    square = frame.read_at_once(positions)
    if square is None:
        square = read_matrix(frame, positions, rows, "F").points.T
    return _condense(square if square.flags.c_contiguous else square.T, rows), rows


def _match_axes(frame: Frame, rows: Rows, positions: list[int]) -> tuple[Rows, list[int]]:
    """The rows, named after the columns if they have no names, and the columns in their order."""
    everyone = np.arange(frame.height)
    labels = [str(label) for label in rows.labels(everyone)]
    names = [str(frame.names[position]) for position in positions]
    if labels == names:
        return rows, positions
    if set(labels) == set(names) and len(set(names)) == len(names):
        position_of = dict(zip(names, positions, strict=True))
        return rows, [position_of[label] for label in labels]
    counting = [str(row) for row in everyone]
    if labels == counting:
        key = rows.library.table({"row": [frame.names[position] for position in positions]})
        return replace(rows, names=rows.library(key)), positions
    if names == counting:
        return rows, positions
    row = next(row for row in everyone if labels[row] != names[row])
    raise ValueError(
        "A matrix of distances needs the same labels on both axes, but row "
        f"{labels[row]!r} stands opposite column {names[row]!r}."
    )


def _condense(square: Floats, rows: Rows) -> Floats:
    from scipy.spatial.distance import squareform

    def refuse(faulty: Bools, rule: str) -> None:
        row, column = np.unravel_index(faulty.argmax(), faulty.shape)
        first, second = rows.labels(np.array([row, column]))
        raise ValueError(
            f"A matrix of distances {rule}, but between {first!r} and {second!r} it has "
            f"{square[row, column]}" + ("." if row == column else f" and {square[column, row]}.")
        )

    def asymmetry(start: int, stop: int) -> Any:
        tiles = (slice(corner, corner + _TILE) for corner in range(start, len(square), _TILE))
        return max(
            np.abs(square[start:stop, tile] - square[tile, start:stop].T).max() for tile in tiles
        )

    low, high = square.min(), square.max()
    if not np.isfinite([low, high]).all():
        refuse(~np.isfinite(square), "cannot have missing or infinite values")
    tolerance = _ROUNDING * high
    if np.abs(square.diagonal()).max() > tolerance:
        diagonal = np.diag(np.abs(square.diagonal()) > tolerance)
        refuse(diagonal, "has a zero diagonal (turn similarities into distances first)")
    if low < -tolerance:
        refuse(square < -tolerance, "cannot be negative")
    if max(run_blocks(asymmetry, len(square), _TILE)) > tolerance:
        refuse(np.abs(square - square.T) > tolerance, "must be symmetric")
    condensed: Floats = squareform(square, checks=False)
    return np.maximum(condensed, 0, out=condensed) if low < 0 else condensed
