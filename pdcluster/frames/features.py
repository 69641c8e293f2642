"""From a frame to the matrix that the core clusters, and the recipe that repeats it on new rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Bools, Floats
from pdcluster.core.statistics.scaling import apply_scaling, fit_scaling, quantiles
from pdcluster.frames import misread
from pdcluster.frames.base import Frame
from pdcluster.frames.matrix import Matrix, chosen_names, extremes, read_matrix
from pdcluster.frames.rows import Rows
from pdcluster.frames.selection import Selection, require_kinds
from pdcluster.messages import named, warn

Scale: TypeAlias = bool | Literal["robust", "range"]
Missing: TypeAlias = Literal["raise", "drop", "median"]

# Between these, sums of squared distances neither overflow nor vanish.
_LARGEST_VALUE, _SMALLEST_RANGE = 1e140, 1e-140
_LEAST_ROWS_OF_A_COUNTER = 20


@dataclass(frozen=True, eq=False)
class Recipe:
    """How a frame became a matrix. The arrays have one value a column, in the frame's units."""

    columns: tuple[Hashable, ...]
    left_out: dict[Hashable, str]
    missing: str
    medians: Floats | None
    low: Floats
    high: Floats
    scaling: str | None
    offset: Floats
    divisor: Floats

    def scaled(self, values: Floats) -> Floats:
        return (values - self.offset) / self.divisor

    def unscaled(self, points: Floats) -> Floats:
        return points * self.divisor + self.offset


class Features(NamedTuple):
    points: Floats  # (n, d), C-order and owned
    rows: Rows
    recipe: Recipe


def scaling_method(scale: object) -> str | None:
    if isinstance(scale, bool | np.bool_):
        return "standard" if scale else None
    if scale not in ("robust", "range"):
        raise ValueError(f"scale must be True, False, 'robust' or 'range'; got {scale!r}.")
    return str(scale)


def missing_policy(missing: object) -> str:
    return arguments.choice("missing", missing, ("raise", "drop", "median"))


def read_selection(
    frame: Frame, selection: Selection, order: Literal["C", "F"] = "C"
) -> tuple[Matrix, Rows]:
    """The selected columns, after the checks that hold for any verb."""
    require_rows(frame.height)
    rows = Rows.of(frame, selection.names_position)
    matrix = read_matrix(frame, selection.positions, rows, order)
    if not selection.is_explicit:
        for column in possible_counters(frame.height, matrix.low, matrix.high):
            counter = matrix.low[column] + np.arange(frame.height)
            if np.array_equal(np.sort(matrix.points[:, column]), counter):
                warn_of_counter(frame.names[selection.positions[column]])
        if misread.ends_in_totals(matrix.points, matrix.high):
            (label,) = rows.labels(np.array([frame.height - 1]))
            warn(
                f"The last row, {label!r}, is the sum of the others, as a spreadsheet's total is. "
                "Drop it with .head(-1), or name the features in columns= to keep it."
            )
        names = list(map(frame.names.__getitem__, selection.positions))
        if misread.is_headerless(names, matrix.low, matrix.high):
            warn(
                f"The names of {named('column', names)} look like a first row of data. If the file "
                "has no header, read it with header=None (has_header=False in polars)."
            )
    return matrix, rows


def prepare(
    frame: Frame, selection: Selection, scale: object, missing: object, keep: Bools | None = None
) -> Features:
    """The features of the frame, or of the rows in `keep`, ready for the core.

    With `missing=None` gaps stay NaN.
    """
    scaling, policy = scaling_method(scale), None if missing is None else missing_policy(missing)
    names = tuple(map(frame.names.__getitem__, selection.positions))
    matrix, rows = read_selection(frame, selection)
    if keep is not None and not keep.all():
        matrix, rows = _keep_rows(matrix, rows, keep)
    refuse_empty_columns(names, matrix.low)
    medians = quantiles(matrix.points.T, (0.5,))[0] if policy == "median" else None
    if policy is not None:
        matrix, rows = _fill_or_drop(matrix, rows, names, policy, medians)
    require_complete_rows(len(rows))
    points, low, high, _ = matrix
    offset, divisor = np.zeros(len(names)), np.ones(len(names))
    if scaling is not None:
        offset, divisor = fit_scaling(points.T, low, high, scaling)
    recipe = Recipe(
        names, selection.left_out, policy or "raise", medians, low, high, scaling, offset, divisor
    )
    require_workable_range(recipe, low, high)
    if scaling is not None:
        apply_scaling(points, offset, divisor)
    return Features(points, rows, recipe)


def repeated_policy(recipe: Recipe, missing: object) -> str:
    """What to do with the gaps of new rows."""
    policy = recipe.missing if missing is None else missing_policy(missing)
    if policy == "median" and recipe.medians is None:
        raise ValueError("The fit remembers no medians. Refit it with missing='median'.")
    return policy


def repeat(
    recipe: Recipe, frame: Frame, missing: object = None, names_position: int | None = None
) -> Features:
    """New rows, prepared as the fitted ones were. The returned recipe has their own extremes."""
    policy = repeated_policy(recipe, missing)
    positions = frame.positions(recipe.columns, "The fit uses")
    require_kinds(frame, positions)
    rows = Rows.of(frame, names_position)
    matrix = read_matrix(frame, positions, rows)
    (points, low, high, _), rows = _fill_or_drop(
        matrix, rows, recipe.columns, policy, recipe.medians
    )
    require_workable_range(recipe, np.fmin(low, recipe.low), np.fmax(high, recipe.high))
    if recipe.scaling is not None:
        apply_scaling(points, recipe.offset, recipe.divisor)
    return Features(points, rows, replace(recipe, low=low, high=high))


def _keep_rows(matrix: Matrix, rows: Rows, keep: Bools) -> tuple[Matrix, Rows]:
    points = matrix.points[keep]
    kept = Matrix(points, *extremes(points.T)) if len(points) else matrix._replace(points=points)
    return kept, rows.keeping(keep)


def _fill_or_drop(
    matrix: Matrix, rows: Rows, names: Sequence[Hashable], policy: str, medians: Floats | None
) -> tuple[Matrix, Rows]:
    if not matrix.has_gaps.any():
        return matrix, rows
    gaps = np.isnan(matrix.points)
    if policy == "median" and medians is not None:
        np.copyto(matrix.points, medians, where=gaps)
        return matrix, rows
    incomplete = np.asarray(gaps.any(axis=1))
    if policy == "drop":
        return _keep_rows(matrix, rows, ~incomplete)
    raise missing_values(
        names, matrix.has_gaps, rows.describe(incomplete), bool(gaps[incomplete].all())
    )


def missing_values(
    names: Sequence[Hashable], has_gaps: Bools, rows: str, are_blank: bool
) -> ValueError:
    blank = "Those rows are empty, as blank lines of a file are. "
    return ValueError(
        f"There are missing values in {named('column', chosen_names(names, has_gaps))}, at {rows}. "
        + (blank if are_blank and len(names) > 1 else "")
        + "Pass missing='drop' to leave such rows unlabelled, or missing='median' to fill them."
    )


def require_rows(height: int) -> None:
    if not height:
        raise ValueError("The frame has no rows. Check the step that made or filtered it.")


def refuse_empty_columns(names: Sequence[Hashable], low: Floats) -> None:
    if (is_empty := np.isnan(low)).any():
        empty = chosen_names(names, is_empty)
        raise ValueError(
            f"Every value is missing in {named('column', empty)}. Leave out what is empty with "
            f"exclude={empty[:5]!r}, or drop it from the frame."
        )


def require_complete_rows(count: int) -> None:
    if not count:
        raise ValueError(
            "Every row has a missing value, so missing='drop' leaves none. Pass missing='median', "
            "or leave out the emptiest columns with exclude=."
        )


def require_workable_range(recipe: Recipe, low: Floats, high: Floats) -> None:
    """Raise if squared distances between rows with those extremes would overflow or vanish."""
    if recipe.scaling is not None:
        with np.errstate(over="ignore", invalid="ignore"):
            low, high = recipe.scaled(low), recipe.scaled(high)
    magnitude = np.maximum(-low, high)
    if not magnitude.max() <= _LARGEST_VALUE:
        names = chosen_names(recipe.columns, ~(magnitude <= _LARGEST_VALUE))
        raise ValueError(
            f"The values of {named('column', names)} are too large (above {_LARGEST_VALUE:g}): "
            "their squares overflow. Pass scale=True, or divide them by a constant."
        )
    if 0 < (high - low).max() < _SMALLEST_RANGE:
        raise ValueError(
            f"The values of {named('column', chosen_names(recipe.columns, high > low))} differ by "
            f"too little (under {_SMALLEST_RANGE:g}): their squares vanish. Pass scale=True, or "
            "multiply them by a constant."
        )


def possible_counters(height: int, low: Floats, high: Floats) -> list[int]:
    """The columns whose extremes are those of consecutive integers, one for each row."""
    if height < _LEAST_ROWS_OF_A_COUNTER:
        return []
    suspects = (high == low + (height - 1)).nonzero()[0].tolist()
    return [column for column in suspects if low[column].is_integer()]


def warn_of_counter(name: Hashable) -> None:
    warn(
        f"Column {name!r} looks like a row counter or name, but is used as a feature. Pass "
        f"exclude=[{name!r}] or row_names={name!r}, or name it in columns= to keep it."
    )
