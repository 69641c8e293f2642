"""Reading distances that were computed elsewhere: a square, one triangle, or a flat list."""

import math
import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdcluster.core.arrays import Bools, Floats
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.frames.base import ARITHMETIC, NUMERIC, Frame
from pdcluster.frames.libraries import library_named, wrap_column
from pdcluster.frames.rows import Rows
from pdcluster.messages import counted
from pdcluster.prepare.columns.selection import require_kinds
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.layout import Layout

# By the size of the floats, as a share of the largest distance: `1 - frame.corr()` is symmetric
# only to rounding, and a product of a thousand float32 pairs strays by a few dozen steps.
_ROUNDING = {64: 1e-9, 32: 1e-5, 16: 1e-2}
# `1 - similarity` has the rounding of 1 even if all distances are small, up to this share of them.
_MOST_ROUNDING = 1e-2
_TILE = 256  # two tiles stay in the cache while one is read across
_NUMBERED = re.compile(r"\D*(\d+)")  # 0, 1, 2 or V1, V2, V3


def read_square(frame: Frame, row_names: Hashable) -> tuple[Floats, Rows]:
    """A checked matrix of distances in condensed form, and its rows."""
    names_position = _names_position(frame, row_names)
    positions = [position for position in range(len(frame.names)) if position != names_position]
    if len(positions) != frame.height or frame.height < 2:
        raise ValueError(
            "A matrix of distances must be square, with at least 2 rows; got "
            f"{counted(frame.height, 'row')} and {counted(len(positions), 'column')}."
        )
    require_kinds(frame, positions, ARITHMETIC)
    rows, positions = _match_axes(frame, Rows.of(frame, names_position), positions)
    if (read := frame.reader_of_all(positions)) is not None:
        square = read(0, frame.height)
    else:
        layout = Layout.plain([frame.names[position] for position in positions])
        square = HeldMatrix(frame, positions, layout, order="F").points
    square = square.astype(np.float64, copy=False)
    rounding = _ROUNDING[min(frame.float_bits(positions))]
    return _condense(square if square.flags.c_contiguous else square.T, rows, rounding), rows


def read_condensed(values: Any, names: Any) -> tuple[Floats, Rows]:
    """As `read_square`, from the distances of all pairs `i < j` in row-major order."""
    if np.ndim(values) != 1:
        raise ValueError(
            f"values must be flat, with a distance for each pair; got {np.ndim(values)} "
            "dimensions. For a square matrix, use Distances.from_square."
        )
    column = wrap_column("values", values)
    if column.kinds[0] not in ARITHMETIC:
        raise TypeError(f"values must be numbers; they are {column.kinds[0].value}.")
    condensed = np.array(column.reader(0)(0, column.height), np.float64)
    count = (1 + math.isqrt(1 + 8 * len(condensed))) // 2
    if count < 2 or count * (count - 1) // 2 != len(condensed):
        raise ValueError(
            f"n rows have n(n - 1)/2 distances, but there are {len(condensed):,}: too many for "
            f"{counted(count, 'row')} and too few for {count + 1:,}."
        )
    rows = _named_rows(count, names)
    rounding = _ROUNDING[column.float_bits([0])[0]]
    high = np.fmax.reduce(condensed)
    is_faulty = ~np.isfinite(condensed) | (condensed < -_tolerance(rounding, high))
    if is_faulty.any():
        place = int(is_faulty.argmax())
        ends = np.cumsum(np.arange(count - 1, 0, -1))
        row = int(ends.searchsorted(place, "right"))
        first, second = rows.labels(np.array([row, count - (ends[row] - place)]))
        raise ValueError(
            "A distance cannot be missing, infinite or negative, but between "
            f"{first!r} and {second!r} it is {condensed[place]}."
        )
    return np.maximum(condensed, 0, out=condensed), rows


def _named_rows(count: int, names: Any) -> Rows:
    if names is None:
        return Rows(library_named("pandas"), count, pd.RangeIndex(count))
    column = wrap_column("names", names.to_series() if isinstance(names, pd.Index) else names)
    if column.height != count:
        raise ValueError(
            f"names has {counted(column.height, 'value')}, but the distances are between "
            f"{counted(count, 'row')}."
        )
    if column.library == "pandas":
        return Rows(type(column), count, pd.Index(names).copy())
    return Rows.of(type(column)(column.table({column.names[0] or "row": column.column(0)})), 0)


def _tolerance(rounding: float, high: float) -> float:
    return min(rounding * max(high, 1), _MOST_ROUNDING * high)


def _names_position(frame: Frame, row_names: Hashable) -> int | None:
    if row_names is not None:
        return frame.positions([row_names], "row_names= names")[0]
    if not frame.height or len(frame.names) != frame.height + 1:
        return None
    labels = frame.values(0, np.arange(frame.height))
    names_the_columns = set(map(_respelt, labels)) == set(map(_respelt, frame.names[1:]))
    return 0 if frame.kinds[0] not in NUMERIC or names_the_columns else None


def _respelt(label: object) -> str:
    """As R's `read.csv` changes a column's name: `s-1` to `s.1`, and `1` to `X1`."""
    return re.sub(r"^X(?=\d)", "", re.sub(r"[\W_]", ".", str(label)))


def _are_numbered(names: list[str]) -> bool:
    numbers = [int(match[1]) if (match := _NUMBERED.fullmatch(name)) else -1 for name in names]
    return numbers[0] in (0, 1) and numbers == list(range(numbers[0], numbers[0] + len(names)))


def _match_axes(frame: Frame, rows: Rows, positions: list[int]) -> tuple[Rows, list[int]]:
    """The rows, named after the columns if they have no names, and the columns in their order."""
    everyone = np.arange(frame.height)
    labels = [str(label) for label in rows.labels(everyone)]
    names = [str(frame.names[position]) for position in positions]
    if labels == names:
        return rows, positions
    for spell in (str, _respelt):
        position_of = dict(zip(map(spell, names), positions, strict=True))
        if len(position_of) == len(names) and position_of.keys() == set(map(spell, labels)):
            return rows, [position_of[spell(label)] for label in labels]
    if labels == [str(row) for row in everyone]:
        key = rows.library.table({"row": [frame.names[position] for position in positions]})
        return replace(rows, names=rows.library(key)), positions
    if _are_numbered(names) and set(names).isdisjoint(labels):
        return rows, positions
    row = next(row for row in everyone if labels[row] != names[row])
    raise ValueError(
        "A matrix of distances needs the same labels on both axes, but row "
        f"{labels[row]!r} stands opposite column {names[row]!r}."
    )


def _whole(square: Floats) -> Floats:
    """The matrix, with one half mirrored if the other holds nothing but zeros or gaps."""
    for half in (square, square.T):
        # The first row rules out nearly every whole matrix without a look at the rest.
        if np.nan_to_num(half[0, 1:]).any() or np.nan_to_num(np.triu(half, 1)).any():
            continue
        lower = np.tril(half, -1)
        return lower + lower.T + np.diag(np.nan_to_num(half.diagonal()))
    return square


def _condense(square: Floats, rows: Rows, rounding: float) -> Floats:
    from scipy.spatial.distance import squareform

    square = _whole(square)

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
    tolerance = _tolerance(rounding, high)
    if np.abs(square.diagonal()).max() > tolerance:
        diagonal = np.diag(np.abs(square.diagonal()) > tolerance)
        refuse(diagonal, "has a zero diagonal (turn similarities into distances first)")
    if low < -tolerance:
        refuse(square < -tolerance, "cannot be negative")
    if max(run_blocks(asymmetry, len(square), _TILE)) > tolerance:
        refuse(np.abs(square - square.T) > tolerance, "must be symmetric")
    condensed: Floats = squareform(square, checks=False)
    return np.maximum(condensed, 0, out=condensed) if low < 0 else condensed
