"""Arguments that give one value for each row: labels and weights."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdcluster.arguments import is_several
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.labels import ranks_of_integers
from pdcluster.frames import wrap_column
from pdcluster.frames.base import NUMERIC, Frame, Kind
from pdcluster.frames.rows import Rows
from pdcluster.messages import counted, listed

_ROWS_WITH_MOST_LABELS = 4096


class Column(NamedTuple):
    """One column of `source`, matched to the rows of the frame that a verb was given."""

    source: Frame
    position: int
    order: Ints | None  # the source's row for each of the frame's, if they differ
    roles: list[tuple[int, str]]  # for `select`, if it is one of the frame's own columns

    @property
    def kind(self) -> Kind:
        return self.source.kinds[self.position]

    def numbers(self) -> Floats:
        return self._ordered(self.source.reader(self.position)(0, self.source.height))

    def codes(self) -> Ints:
        if self.kind is Kind.EXACT:
            ranks = ranks_of_integers(self.numbers())
            if ranks is not None:
                return ranks
        return self._ordered(self.source.codes(self.position))

    def in_source(self, rows: Ints) -> Ints:
        return rows if self.order is None else self.order[rows]

    def _ordered(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self.order is None else values[self.order]


def column_for(frame: Frame, argument: str, given: Any) -> Column:
    """A column's name, a Series (matched on the index, where both have one) or an array."""
    if not is_several(given) or (isinstance(given, tuple) and given in frame):
        (position,) = frame.positions([given], f"{argument}= names")
        return Column(frame, position, None, [(position, argument)])
    source = wrap_column(argument, given)
    column = matched(frame, argument, source)
    # `weights=df["pop"]` means the same as `weights="pop"`.
    if source.names[0] in frame:
        own = Column(frame, frame.names.index(source.names[0]), None, [])
        if _hold_the_same(column, own):
            return column._replace(roles=[(own.position, argument)])
    return column


def matched(frame: Frame, argument: str, source: Frame) -> Column:
    """The only column of `source`, matched to the rows of `frame`."""
    if source.height != frame.height:
        raise ValueError(
            f"{argument} has {counted(source.height, 'value')}, which does not match the "
            f"{counted(frame.height, 'row')} that it is for. Give one for each row."
        )
    return Column(source, 0, _alignment(frame.index, source.index, argument), [])


def _hold_the_same(a: Column, b: Column) -> bool:
    if a.kind is not b.kind or a.kind is Kind.OTHER:
        return False
    read = Column.numbers if a.kind in NUMERIC else Column.codes
    return np.array_equal(read(a).astype(np.float64), read(b).astype(np.float64), equal_nan=True)


def _alignment(wanted: Any, given: Any, argument: str) -> Ints | None:
    if wanted is None or given is None or wanted.equals(given):
        return None
    fix = "Use the same index, or pass .to_numpy() to match by position."
    if not (wanted.is_unique and given.is_unique):
        raise ValueError(
            f"The index of {argument} does not match the rows, and duplicate labels make it "
            f"impossible to align. {fix}"
        )
    is_comparable = wanted.nlevels == given.nlevels
    order: Ints = given.get_indexer(wanted) if is_comparable else np.full(len(wanted), -1)
    if (order < 0).any():
        raise ValueError(
            f"The index of {argument} does not match the rows: it lacks "
            f"{listed(wanted[order < 0].tolist())}. {fix}"
        )
    return order


class Labelling(NamedTuple):
    codes: Ints  # (n,) from 0 in the order of `values`; -1 for a row without a label
    values: list[Hashable]  # the distinct labels, sorted
    roles: list[tuple[int, str]]


def read_labels(frame: Frame, argument: str, given: Any) -> Labelling:
    return labels_in(column_for(frame, argument, given), argument)


def labels_in(column: Column, argument: str) -> Labelling:
    if column.kind is Kind.OTHER and column.source.height:
        raise TypeError(f"{argument} must be numbers, text or categories, and not all missing.")
    codes = column.codes()
    # Whichever row is written last stands for its label; the slot at the end takes the -1s.
    examples = np.full(codes.max(initial=-1) + 2, -1)
    for searched in (codes[:_ROWS_WITH_MOST_LABELS], codes):
        if (examples[:-1] < 0).any():
            examples[searched] = np.arange(len(searched))
    values = column.source.values(column.position, column.in_source(examples[:-1]))
    return Labelling(codes, values, column.roles)


def read_weights(frame: Frame, given: Any) -> tuple[Floats | None, list[tuple[int, str]]]:
    """The weight of each of the frame's rows, and the role of the column that holds them."""
    if given is None:
        return None, []
    column = column_for(frame, "weights", given)
    if column.kind not in (*NUMERIC, Kind.BOOLEAN):
        raise TypeError(f"weights must be numbers; they are {column.kind.value}.")
    return np.array(column.numbers(), np.float64), column.roles


def checked_weights(weights: Floats, rows: Rows) -> Floats:
    """The weights of the matrix's rows."""
    weights = rows.select(weights)
    if (invalid := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise ValueError(
            f"weights must be finite and not negative; got {weights[invalid][0]} at "
            f"{rows.describe(invalid)}."
        )
    if not 1e-20 <= weights.max() <= 1e20:
        raise ValueError(
            f"The largest of the weights must lie between 1e-20 and 1e20; it is {weights.max():g}."
        )
    return weights
