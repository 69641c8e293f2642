"""What the clusters are called, and columns of those labels."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.frames.base import Frame


@dataclass(frozen=True, eq=False)
class Naming:
    """The label for each code from 0, in the order in which the labels sort."""

    labels: tuple[Hashable, ...]
    are_categories: bool = False  # ordered categories of text, and not plain values
    # The cluster number whose colour each one has, if that is not its own label or place.
    colors: tuple[int, ...] | None = None

    @classmethod
    def numbers(cls, count: int) -> Self:
        return cls(tuple(range(1, count + 1)))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def color_keys(self) -> tuple[Hashable, ...]:
        return self.labels if self.colors is None else self.colors

    def subset(self, codes: Ints) -> Self:
        labels = tuple(self.labels[code] for code in codes)
        colors = None if self.colors is None else tuple(self.colors[code] for code in codes)
        return replace(self, labels=labels, colors=colors)

    def series(self, library: type[Frame], name: str, codes: Ints, index: Any = None) -> Any:
        """The labels of `codes`, of which -1 gives a missing value."""
        if self.are_categories:
            return library.series(
                name, library.categories(codes, list(map(str, self.labels))), index
            )
        if not self.labels:
            return library.series(name, np.zeros(len(codes), np.int64), index, null=codes < 0)
        if self._numbers is not None:
            return library.series(name, self._numbers.take(codes), index, null=codes < 0)
        distinct = library(library.table({name: list(self.labels)}))
        return library.series(name, distinct.column(0, codes), index)

    def values(self, library: type[Frame], codes: Ints) -> Any:
        """As `series`, for a few codes from 0, as values for a table."""
        if self.are_categories:
            return library.categories(codes, list(map(str, self.labels)))
        if not self.labels:
            return np.empty(0, np.int64)
        labels = [self.labels[code] for code in codes.tolist()]
        return np.array(labels) if self._numbers is not None else labels

    def keys(self, library: type[Frame]) -> Any:
        """Each label once, for the key of a table by cluster."""
        return self.values(library, np.arange(len(self)))

    def keys_of(self, library: type[Frame], codes: Ints) -> Any:
        """As `keys`, for those codes. -1 gives a missing key."""
        if codes.min(initial=0) >= 0:
            return self.values(library, codes)
        return self.series(library, "cluster", codes)

    @cached_property
    def _numbers(self) -> Ints | None:
        """The labels, if all are integers that NumPy holds as such."""
        if set(map(type, self.labels)) != {int}:
            return None
        numbers = np.array(self.labels)
        return numbers if numbers.dtype == np.int64 else None
