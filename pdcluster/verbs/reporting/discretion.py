"""Keeping single rows' values off a page that travels.

The mean of one row is its value, and of two rows either can work out the other's. So a cluster
that small is described only by the columns that its typical rows may show anyway.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple, Self

import numpy as np

from pdcluster.core.arrays import Bools, Ints
from pdcluster.results.reports.content import Finding

_LEAST_ROWS_DESCRIBED = 3
NO_RULE = "It has too few rows for a rule."
_NO_FINDING = Finding("It has too few rows to describe without showing their own values.", "")


class Discretion(NamedTuple):
    is_small: Bools  # for each cluster
    open_columns: frozenset[Hashable]

    @classmethod
    def of(cls, sizes: Ints, open_columns: Iterable[Hashable]) -> Self:
        return cls(sizes < _LEAST_ROWS_DESCRIBED, frozenset(open_columns))

    def withheld(self, column: Hashable) -> Bools:
        """The clusters whose figures in that column are not to be shown."""
        return np.zeros_like(self.is_small) if column in self.open_columns else self.is_small

    def findings(self, code: int, found: list[Finding]) -> list[Finding]:
        if not self.is_small[code]:
            return found
        titles = set(map(str, self.open_columns))
        return [each for each in found if each.column in titles] or [_NO_FINDING]

    def notes(self) -> list[str]:
        note = f"Clusters of under {_LEAST_ROWS_DESCRIBED} rows may have values withheld."
        return [note] if self.is_small.any() else []
