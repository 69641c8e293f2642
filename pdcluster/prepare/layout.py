"""Which columns of the matrix each feature fills."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.frames.base import Frame
from pdcluster.messages import did_you_mean, listed, named
from pdcluster.prepare.encodings import Encoding, encoding_for


@dataclass(frozen=True, eq=False)
class Layout:
    """A feature is a column of the frame. Most fill one column of the matrix, and some several."""

    features: tuple[Hashable, ...]
    encodings: tuple[Encoding | None, ...]  # None for plain numbers

    @classmethod
    def plain(cls, features: Sequence[Hashable]) -> Self:
        return cls(tuple(features), (None,) * len(features))

    @classmethod
    def of(
        cls,
        frame: Frame,
        positions: Sequence[int],
        mixed: bool,
        levels_of: Callable[[int], list[Any]] | None = None,
    ) -> Self:
        """`levels_of` finds a column's levels where `frame` is only a part of the rows."""
        features = frame.names_at(positions)
        if frame.is_plain and not mixed:
            return cls.plain(features)
        levels_of = levels_of or (lambda position: frame.levels(position)[1])
        return cls(features, tuple(encoding_for(frame, at, mixed, levels_of) for at in positions))

    @cached_property
    def is_plain(self) -> bool:
        return self.encodings.count(None) == len(self.encodings)

    @cached_property
    def feature_of_column(self) -> Ints:
        numbers = np.arange(len(self.features))
        if self.is_plain:
            return numbers
        return numbers.repeat([1 if each is None else each.width for each in self.encodings])

    @cached_property
    def width(self) -> int:
        return len(self.features if self.is_plain else self.feature_of_column)

    def spans(self) -> Iterator[tuple[Hashable, Encoding | None, slice]]:
        start = 0
        for name, encoding in zip(self.features, self.encodings, strict=True):
            stop = start + (1 if encoding is None else encoding.width)
            yield name, encoding, slice(start, stop)
            start = stop

    def spans_of(self, kind: type[Encoding]) -> list[slice]:
        if self.is_plain:
            return []
        return [span for _, encoding, span in self.spans() if isinstance(encoding, kind)]

    @property
    def titles(self) -> list[Hashable]:
        """A name for each column of the matrix."""
        titles: list[Hashable] = []
        for name, encoding, _ in self.spans():
            titles += [name] if encoding is None else encoding.titles(name)
        return titles

    def features_in(self, chosen: Bools) -> list[Hashable]:
        """The features that have any of the chosen columns of the matrix."""
        return [self.features[at] for at in np.unique(self.feature_of_column[chosen]).tolist()]

    def columns_of(self, names: Sequence[Hashable], argument: str) -> Bools:
        """The columns of the matrix that the named features fill."""
        known, wanted = set(self.features), set(names)
        if absent := [name for name in names if name not in known]:
            raise ValueError(
                f"{argument}= names {named('column', absent)}, but the features are "
                f"{listed(self.features, most=12)}.{did_you_mean(absent[0], self.features)} "
                "To add a feature, name it in columns=."
            )
        return np.array([name in wanted for name in self.features])[self.feature_of_column]

    def column_named(self, name: Hashable, argument: str) -> int:
        """The column of the matrix for a feature that fills one, or for a title such as `a=b`."""
        titles = self.titles
        if name not in titles:
            self.columns_of([name], argument)
            raise ValueError(
                f"{argument}= needs a single column of the centres, and {name!r} has several. "
                f"Choose among {listed(titles, most=12)}."
            )
        return titles.index(name)

    def only(self, names: Sequence[Hashable]) -> Self:
        """With those features alone, in their present order."""
        wanted = set(names)
        kept = [number for number, name in enumerate(self.features) if name in wanted]
        features = tuple(self.features[number] for number in kept)
        return type(self)(features, tuple(self.encodings[number] for number in kept))

    def table(self, library: type[Frame], key: str, keys: Any, values: Floats) -> Any:
        """A row for each key, from `values` (k, width) in the frame's units."""
        if self.is_plain:
            return library.keyed_matrix(key, keys, list(self.features), values)
        columns = {}
        for name, encoding, span in self.spans():
            if encoding is None:
                columns[name] = values[:, span.start].copy()
            else:
                columns |= encoding.decoded(library, name, values[:, span])
        return library.keyed_table(key, keys, columns)
