"""The identity of a frame's rows, which results keep in place of the frame."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pdcluster.core.arrays import Bools, Ints
from pdcluster.core.errors import RowError
from pdcluster.frames.base import Frame
from pdcluster.frames.naming import Naming
from pdcluster.messages import MOST_LISTED, listed, named

_HOW_TO_ALIGN = "Use the same index, or pass .to_numpy() to match by position."


@dataclass(frozen=True, eq=False)
class Rows:
    """Which rows a matrix holds, and how to hand values back to all rows of the frame.

    Positions given to the methods count the matrix's rows.
    """

    library: type[Frame]
    height: int
    index: Any = None  # pandas only
    names: Frame | None = None  # the `row_names` column
    kept: Ints | None = None  # the frame's rows that are in the matrix, if not all

    @classmethod
    def of(cls, frame: Frame, names_position: int | None = None) -> Self:
        library, names = type(frame), None
        if names_position is not None:
            name = frame.names[names_position]
            names = library(library.table({name: frame.column(names_position)}))
        # A view, so that renaming the frame's index later does not reach a result.
        index = None if frame.index is None else frame.index.view()
        return cls(library, frame.height, index, names)

    def __len__(self) -> int:
        return self.height if self.kept is None else len(self.kept)

    def keeping(self, keep: Bools) -> Self:
        return self if keep.all() else self.subset(np.flatnonzero(keep))

    def subset(self, positions: Ints) -> Self:
        return replace(self, kept=self.in_frame(positions))

    def in_frame(self, positions: Ints) -> Ints:
        return positions if self.kept is None else self.kept[positions]

    def select(self, values: NDArray[Any]) -> NDArray[Any]:
        """From one value for each row of the frame, those of the matrix's rows."""
        return values if self.kept is None else values[self.kept]

    def series(self, name: str, values: NDArray[Any]) -> Any:
        """One value for each row of the frame: null for a row that is not in the matrix."""
        if self.kept is None:
            return self.library.series(name, values, self.index)
        spread, null = np.zeros(self.height, values.dtype), np.ones(self.height, np.bool_)
        spread[self.kept], null[self.kept] = values, False
        return self.library.series(name, spread, self.index, null)

    def spread_codes(self, codes: Ints) -> Ints:
        """A code for each row of the frame: -1 for a row that is not in the matrix."""
        if self.kept is None:
            return codes
        spread = np.full(self.height, -1)
        spread[self.kept] = codes
        return spread

    def label_series(self, name: str, codes: Ints, naming: Naming) -> Any:
        """As `series`, for the labels that `codes` stand for."""
        return naming.series(self.library, name, self.spread_codes(codes), self.index)

    def table(self, columns: Mapping[Any, NDArray[Any]]) -> Any:
        spread = {name: self.series(str(name), values) for name, values in columns.items()}
        return self.library.table(spread, self.index)

    @property
    def have_names(self) -> bool:
        """An index of whole numbers without a title only counts the rows."""
        if self.names is not None or self.index is None:
            return self.names is not None
        return self.index.name is not None or self.index.dtype.kind not in "iu"

    def labels(self, positions: Ints) -> list[Any]:
        """What users call those rows: `row_names`, else the index, else positions from 0."""
        rows = self.in_frame(positions)
        if self.names is not None:
            return self.names.values(0, rows)
        return list((rows if self.index is None else self.index.take(rows)).tolist())

    def native_labels(self, positions: Ints) -> Any:
        """As `labels`: an Index in pandas, a column elsewhere."""
        rows = self.in_frame(positions)
        if self.index is None:
            return (
                self.library.series("row", rows)
                if self.names is None
                else self.names.column(0, rows)
            )
        if self.names is None:
            return self.index.take(rows)
        return self.library.key_index(self.title, self.names.column(0, rows))

    @property
    def title(self) -> Any:
        return "row" if self.names is None else self.names.names[0]

    def describe(self, chosen: Bools) -> str:
        """`rows 'a', 'b' and 7 more`, for a message."""
        positions = np.flatnonzero(chosen)
        return named("row", self.labels(positions[:MOST_LISTED]), len(positions))

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        """Restate the core's errors about row positions with the rows' labels."""
        try:
            yield
        except RowError as error:
            labels = self.labels(np.array(error.rows))
            raise ValueError(error.template.format(*map(repr, labels))) from None


def alignment(wanted: Any, given: Any, argument: str) -> Ints | None:
    """Where each label of the index `wanted` lies in `given`; None if rows pair by position."""
    if wanted is None or given is None or wanted.equals(given):
        return None
    order = shared_positions(wanted, given, argument)
    if (order < 0).any():
        raise ValueError(
            f"The index of {argument} does not match the rows: it lacks "
            f"{listed(wanted[order < 0].tolist())}. {_HOW_TO_ALIGN}"
        )
    return order


def shared_positions(wanted: Any, given: Any, argument: str) -> Ints:
    """As `alignment`, with -1 for a label that `given` lacks."""
    if not (wanted.is_unique and given.is_unique):
        raise ValueError(
            f"The index of {argument} does not match the rows, and duplicate labels make it "
            f"impossible to align. {_HOW_TO_ALIGN}"
        )
    if wanted.nlevels != given.nlevels:
        return np.full(len(wanted), -1)
    return np.asarray(given.get_indexer(wanted), np.int64)
