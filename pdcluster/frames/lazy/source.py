"""The few things that the verbs ask of a frame whose rows are not in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

from pdcluster.core.arrays import Floats
from pdcluster.core.blocks import Combine
from pdcluster.frames.base import Frame

Summary = TypeVar("Summary")

# From some rows, and the position of a column that names them, to a table with a row for each.
Labeller: TypeAlias = Callable[[Frame, int | None], Any]


@dataclass(frozen=True, eq=False)
class GivenWeights:
    """Weights in memory, one for each row of a lazy frame."""

    numbers: Floats
    index: Any  # pandas only

    def part(self, start: int, stop: int) -> "GivenWeights":
        index = None if self.index is None else self.index[start:stop]
        return GivenWeights(self.numbers[start:stop], index)


class Source(ABC):
    """A lazy frame, whose rows come in consecutive batches of its library's eager frame."""

    adapter: ClassVar[type[Frame]]
    column_type: ClassVar[type]  # of a lazy column
    collecting: ClassVar[str]  # how users bring the rows into memory
    # Whether rows pass through this process. If not, they are never gathered just for speed,
    # and the library, not we, spreads the work over threads.
    is_local: ClassVar[bool]

    def __init__(self, native: Any) -> None:
        self.native = native

    @property
    @abstractmethod
    def empty(self) -> Frame:
        """The columns without any rows. Nothing is read."""

    @property
    @abstractmethod
    def height(self) -> int: ...

    @property
    @abstractmethod
    def keeps_row_order(self) -> bool:
        """Whether the query is sure to give its rows in the same order each time that it runs."""

    @abstractmethod
    def every(self, step: int) -> Frame:
        """The first row, and one in every `step` after it."""

    @abstractmethod
    def head(self, count: int, having: Hashable = None) -> Frame:
        """The first rows, or the first that have a value in the column `having`."""

    @abstractmethod
    def stacked(self, batches: Sequence[Frame]) -> Frame: ...

    @abstractmethod
    def only(self, names: Sequence[Hashable]) -> Self: ...

    @abstractmethod
    def name_of(self, column: Any) -> Hashable:
        """The name of a value of `column_type` that is just one of the columns; else None."""

    @abstractmethod
    def with_weights(self, name: str, weights: Any) -> Self:
        """With a column of weights: `GivenWeights`, a column's name, or one of `column_type`."""

    @abstractmethod
    def collect(self) -> Frame: ...

    @abstractmethod
    def fold(self, work: Callable[[int, Frame], Summary], combine: Combine[Summary]) -> Summary:
        """`work(first row, batch)` for each batch that has rows, combined in row order."""

    @abstractmethod
    def transformed(self, names: Sequence[Hashable], transform: Callable[[Frame], Any]) -> Any:
        """The lazy frame with those columns replaced as `transform` replaces them in a batch."""

    @abstractmethod
    def labelled(self, names: Sequence[Hashable], label: Labeller, nullable: bool) -> Any:
        """The lazy result of `label` on the named columns. `nullable` expects rows without one."""
