"""The few things that the verbs ask of a frame whose rows are not in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

from numpy.typing import NDArray

from pdcluster.core.arrays import Floats
from pdcluster.core.blocks import Combine
from pdcluster.frames.base import Frame

Summary = TypeVar("Summary")

# From some rows, and the position of a column that names them, to a table with a row for each.
Labeller: TypeAlias = Callable[[Frame, int | None], Any]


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

    @abstractmethod
    def head(self, count: int, having: Sequence[Hashable] = ()) -> Frame:
        """The first rows; then, for each column in `having`, the first with a value in it."""

    @abstractmethod
    def only(self, names: Sequence[Hashable]) -> Self: ...

    @abstractmethod
    def name_of(self, column: Any) -> Hashable:
        """The name of a value of `column_type` that is just one of the columns; else None."""

    @abstractmethod
    def with_weights(self, name: str, weights: Any) -> Self:
        """With a column of weights, given in memory or in the library's lazy form."""

    @abstractmethod
    def collect(self) -> Frame: ...

    @abstractmethod
    def fold(self, work: Callable[[int, Frame], Summary], combine: Combine[Summary]) -> Summary:
        """`work(first row, batch)` for each batch that has rows, combined in row order."""

    @abstractmethod
    def scaled(self, names: Sequence[Hashable], offset: Floats, divisor: Floats) -> Any:
        """The lazy frame with those columns scaled."""

    @abstractmethod
    def labelled(
        self,
        names: Sequence[Hashable],
        label: Labeller,
        types: Mapping[Any, NDArray[Any]],
        nullable: bool,
    ) -> Any:
        """The lazy result of `label` on the named columns. `types` is such a table without rows."""
