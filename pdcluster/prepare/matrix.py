"""A frame's features as numbers while they are being prepared, wherever the rows are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.statistics.scaling import FLOAT64_PRECISION
from pdcluster.frames.base import Frame
from pdcluster.messages import MOST_LISTED, named
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.slabs import Extremes

# Both may be sent to other processes, and get any block of rows (n, width).
RowTest: TypeAlias = Callable[[Floats], Bools]
Transform: TypeAlias = Callable[[Floats], None]  # in place; it keeps each column's order

_PRECISIONS = {bits: float(np.finfo(f"float{bits}").eps) for bits in (16, 32, 64)}


class FoundRows(NamedTuple):
    """How many rows passed a test, and what users call the first few."""

    total: int = 0
    labels: Sequence[Any] = ()

    def merged(self, other: "FoundRows") -> "FoundRows":
        return FoundRows(self.total + other.total, [*self.labels, *other.labels][:MOST_LISTED])

    def describe(self) -> str:
        return named("row", self.labels, self.total)


class Matrix(ABC):
    """All that preparing asks of the rows, so that it is written once for memory and streams."""

    layout: Layout
    library: type[Frame]
    height: int  # of the frame
    float_bits: list[int]  # of the type that each feature came in

    @property
    @abstractmethod
    def count(self) -> int:
        """The rows that have not been dropped."""

    @property
    @abstractmethod
    def extremes(self) -> Extremes: ...

    @abstractmethod
    def find(self, test: RowTest) -> FoundRows: ...

    @abstractmethod
    def drop(self, test: RowTest) -> None: ...

    @abstractmethod
    def _transform(self, transform: Transform, extremes: Extremes) -> None: ...

    @abstractmethod
    def sample(self) -> Floats:
        """Many or all of the rows, in their order, not to be written to."""

    @abstractmethod
    def last_row(self) -> tuple[Floats, Callable[[], Any]]:
        """Its values, and a way to its label."""

    @abstractmethod
    def gap_counts(self) -> Ints: ...

    @abstractmethod
    def means(self) -> Floats: ...

    @abstractmethod
    def variances(self) -> Floats:
        """Each column's mean square about its mean."""

    @abstractmethod
    def medians(self) -> Floats: ...

    @abstractmethod
    def scaling(self, method: str | None, center: bool) -> tuple[Floats, Floats]:
        """What to subtract from each column, and what to divide it by."""

    def remember(self) -> None:  # noqa: B027
        """Rows in memory can be known again as they are now, whatever is done to them later."""

    def remember_with_gaps(self) -> None:  # noqa: B027
        """As `remember`, before rows with gaps are dropped. Other fits may drop other ones."""

    @property
    def precision(self) -> Floats | float:
        """The machine epsilon of the type that each column came in."""
        if min(self.float_bits) >= 64:
            return FLOAT64_PRECISION
        by_feature = [_PRECISIONS.get(bits, FLOAT64_PRECISION) for bits in self.float_bits]
        return np.array(by_feature)[self.layout.feature_of_column]

    def apply(self, transform: Transform) -> None:
        low, high, has_gaps = self.extremes
        # What it does to the extremes, and to a gap, it does to the columns.
        ends = np.array([low, high, np.where(has_gaps, np.nan, low)])
        with np.errstate(over="ignore", invalid="ignore"):
            transform(ends)
        extremes = Extremes(ends[0], ends[1], np.isnan(ends[2]) & has_gaps)
        if extremes.magnitude == np.inf:
            names = self.layout.features_in(np.isinf(extremes.magnitudes))
            raise ValueError(
                f"The values of {named('column', names)} are too far apart to subtract. Divide "
                "them by a constant first."
            )
        self._transform(transform, extremes)

    def refuse_infinity(self) -> None:
        if self.extremes.magnitude == np.inf:
            names = self.layout.features_in(np.isinf(self.extremes.magnitudes))
            raise ValueError(
                f"There are infinite values in {named('column', names)}, at "
                f"{self.find(_has_infinity).describe()}. Replace them with numbers or with "
                "missing values; the logarithm of 0 and division by 0 are the usual causes."
            )


def _has_infinity(points: Floats) -> Bools:
    return np.asarray(np.isinf(points).any(axis=1))
