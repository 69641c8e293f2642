"""What a verb may ask of a method, without knowing which it is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.rowsets import RowSet
from pdcluster.results.models.facts import Facts
from pdcluster.results.models.partition import Partition


class Sweep(NamedTuple):
    """A method's results for several k, in their order."""

    within: Floats  # the total within sum of squares
    total: float  # that of one cluster
    centers: Sequence[Floats | None]  # in the units of the prepared rows
    codes: Sequence[Ints]  # empty arrays, unless they were asked for
    unconverged: Sequence[int] = ()  # the values of k whose run was cut short


class Method(ABC):
    """An algorithm with its options. Its results depend on the seed, never on the threads."""

    takes_streams: ClassVar[bool] = False
    takes_weights: ClassVar[bool] = False
    takes_distances: ClassVar[bool] = True
    takes_float32: ClassVar[bool] = False
    # A fit of fewer rows is mostly the interpreter's work, so several are slower side by side.
    least_rows_for_threads: ClassVar[int] = 200

    @classmethod
    @abstractmethod
    def behind(cls, facts: Facts) -> Self | None:
        """The method, with its options, that left those facts; None if another did."""

    def check(self, metric: Metric, missing: str) -> None:  # noqa: B027
        """Raise, before any row is read, for a metric or a policy that it cannot follow."""

    @abstractmethod
    def most_clusters(self, rows: RowSet, k: int) -> int:
        """`k`, or fewer if the rows do not allow so many."""

    @abstractmethod
    def working_bytes(self, count: int, width: int) -> int:
        """About how much a fit of so many rows and columns allocates."""

    @abstractmethod
    def fit(self, rows: RowSet, k: int, seed: int) -> Partition:
        """With the clusters numbered by first appearance, unless a given start orders them."""

    @abstractmethod
    def sweep(self, rows: RowSet, ks: Sequence[int], seed: int, keep_codes: bool = False) -> Sweep:
        """For ascending `ks`, sharing what work it can."""

    def within(self, rows: RowSet, ks: Sequence[int], seed: int) -> Floats:
        """The sums of squares of `sweep`, where nothing else is wanted."""
        return self.sweep(rows, ks, seed).within

    def for_sample(self, share: float) -> Self:
        """With any option that counts rows scaled down to that share of them."""
        return self
