"""Arguments that give one value for each row: labels and weights."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pdcluster.arguments import is_several
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.labels import ranks_of_integers
from pdcluster.frames.base import ARITHMETIC, NUMERIC, Frame, Kind, example_rows
from pdcluster.frames.libraries import wrap_column
from pdcluster.frames.naming import Naming
from pdcluster.frames.rows import Rows, alignment
from pdcluster.messages import counted

# The columns of a frame that serve as an argument, by position, and so are not features.
Roles: TypeAlias = dict[int, str]

# Between these, weighted sums of squares stay as far within float64's range as plain ones.
_LEAST_TOP_WEIGHT, _MOST_TOP_WEIGHT = 1e-20, 1e20


class Column(NamedTuple):
    """One column of `source`, matched to the rows of the frame that a verb was given."""

    source: Frame
    position: int
    order: Ints | None  # the source's row for each of the frame's, if they differ
    roles: Roles

    @property
    def kind(self) -> Kind:
        return self.source.kinds[self.position]

    def numbers(self) -> NDArray[Any]:
        return self.aligned(self.source.reader(self.position)(0, self.source.height))

    def codes(self) -> Ints:
        if self.kind is Kind.EXACT:
            ranks = ranks_of_integers(self.numbers())
            if ranks is not None:
                return ranks
        return self.aligned(self.source.codes(self.position))

    def aligned(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each row of the source, one for each row of the frame."""
        return values if self.order is None else values[self.order]


def column_for(frame: Frame, argument: str, given: Any) -> Column:
    """A column's name, a Series (matched on the index, where both have one) or an array."""
    if not is_several(given) or (isinstance(given, tuple) and given in frame):
        (position,) = frame.positions([given], f"{argument}= names")
        return Column(frame, position, None, {position: argument})
    source = wrap_column(argument, given)
    column = matched(frame, argument, source)
    # `weights=df["pop"]` means the same as `weights="pop"`.
    if source.names[0] in frame:
        own = Column(frame, frame.names.index(source.names[0]), None, {})
        if _hold_the_same(column, own):
            return column._replace(roles={own.position: argument})
    return column


def matched(rows: Frame | Rows, argument: str, source: Frame) -> Column:
    """The only column of `source`, matched to the rows of a frame."""
    require_one_for_each(rows.height, argument, source)
    return Column(source, 0, alignment(rows.index, source.index, argument), {})


def require_one_for_each(height: int, argument: str, source: Frame) -> None:
    if source.height != height:
        raise ValueError(
            f"{argument} has {counted(source.height, 'value')}, which does not match the "
            f"{counted(height, 'row')} that it is for. Give one for each row."
        )


def _hold_the_same(a: Column, b: Column) -> bool:
    if a.kind is not b.kind or a.kind in (Kind.OTHER, Kind.VECTOR):
        return False
    read = Column.numbers if a.kind in NUMERIC else Column.codes
    return np.array_equal(read(a).astype(np.float64), read(b).astype(np.float64), equal_nan=True)


class Labelling(NamedTuple):
    codes: Ints  # (n,) from 0, each of which occurs; -1 for a row without a label
    naming: Naming

    def of_rows(self, rows: Rows) -> "Labelling":
        """For those of the frame's rows, all of which have a label."""
        if rows.kept is None:
            return self
        codes = rows.select(self.codes)
        occurs = np.bincount(codes, minlength=len(self.naming)) > 0
        if occurs.all():
            return Labelling(codes, self.naming)
        return Labelling((np.cumsum(occurs) - 1)[codes], self.naming.subset(np.flatnonzero(occurs)))


def labels_in(column: Column, argument: str) -> Labelling:
    if column.kind in (Kind.OTHER, Kind.VECTOR) and column.source.height:
        raise TypeError(f"{argument} must be numbers, text or categories, and not all missing.")
    codes = column.codes()
    examples = example_rows(codes)
    in_source = examples if column.order is None else column.order[examples]
    labels = column.source.values(column.position, in_source)
    are_categories = column.kind is Kind.ORDERED and all(isinstance(each, str) for each in labels)
    return Labelling(codes, Naming(tuple(labels), are_categories))


def weights_in(column: Column) -> Floats:
    if column.kind not in ARITHMETIC:
        raise TypeError(f"weights must be numbers; they are {column.kind.value}.")
    return np.array(column.numbers(), np.float64)


def invalid_weights(first: float, rows: str) -> ValueError:
    return ValueError(f"weights must be finite and not negative; got {first} at {rows}.")


def require_top_weight(largest: float) -> None:
    if largest == 0:
        raise ValueError("The weights are all zero. At least one row must count.")
    if not _LEAST_TOP_WEIGHT <= largest <= _MOST_TOP_WEIGHT:
        raise ValueError(
            f"The largest of the weights must lie between {_LEAST_TOP_WEIGHT:g} and "
            f"{_MOST_TOP_WEIGHT:g}; it is {largest:g}."
        )


def checked_weights(weights: Floats, rows: Rows) -> Floats:
    """As `selected_weights`, for a fit, which needs some row to count."""
    weights = selected_weights(weights, rows)
    require_top_weight(weights.max())
    return weights


def selected_weights(weights: Floats, rows: Rows) -> Floats:
    """From the weights of all the frame's rows, those of the matrix's rows."""
    weights = rows.select(weights)
    is_invalid = ~(np.isfinite(weights) & (weights >= 0))
    if is_invalid.any():
        raise invalid_weights(weights[is_invalid][0], rows.describe(is_invalid))
    return weights
