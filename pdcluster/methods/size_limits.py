"""The forms of k-means' `size`, and the limits that they come to."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Self

from pdcluster import arguments
from pdcluster.core.arrays import ceil_div
from pdcluster.messages import counted

_FORMS = "size must be 'equal' or a pair (least, most) of row counts, of which either may be None"


@dataclass(frozen=True)
class SizeLimits:
    least: int | None = None
    most: int | None = None
    is_equal: bool = False
    # If the limits repeat a fit's, its number of rows. They are then scaled, and never refused.
    fitted_rows: int | None = None

    @classmethod
    def checked(cls, size: object) -> Self:
        if isinstance(size, str):
            if size.lower() != "equal":
                raise ValueError(f"{_FORMS}; got {size!r}.")
            return cls(is_equal=True)
        if not arguments.is_several(size) or isinstance(size, Mapping | Set):
            raise TypeError(f"{_FORMS}; got {size!r}. For a cap alone, pass size=(None, most).")
        pair = tuple(size)
        if len(pair) != 2:
            raise ValueError(
                f"{_FORMS}; got {counted(len(pair), 'value')}. All clusters share the one pair."
            )
        least = None if pair[0] is None else arguments.whole_number("The least size", pair[0], 0)
        most = None if pair[1] is None else arguments.whole_number("The most size", pair[1])
        if least is not None and most is not None and least > most:
            raise ValueError(
                f"size=({least}, {most}) has its least above its most. Pass size=({most}, {least})."
            )
        return cls(least, most)

    def for_rows(self, count: int, k: int) -> tuple[int, int]:
        """The least and the most rows of a cluster, from 1 to `count`. Raise if none can do."""
        if k > count:
            raise ValueError(f"k must be at most the number of rows, {count:,}; got {k}.")
        even_least, even_most = count // k, ceil_div(count, k)
        if self.is_equal:
            return even_least, even_most
        least, most = self.least or 1, self.most or count
        if self.fitted_rows is not None:
            least = min(least * count // self.fitted_rows, even_least)
            if self.most is not None:
                most = max(ceil_div(most * count, self.fitted_rows), even_most)
        elif least > even_least:
            fewer = f", or k to {count // least:,}" if least <= count else ""
            raise ValueError(
                f"{self._opening(k)} of at least {counted(least, 'row')} need {k:,} x {least:,} = "
                f"{k * least:,}, but there are {count:,} to fit. Lower the least size to "
                f"{even_least:,}{fewer}."
            )
        elif most < even_most:
            raise ValueError(
                f"{self._opening(k)} of at most {counted(most, 'row')} hold {k:,} x {most:,} = "
                f"{k * most:,}, but there are {count:,} to fit. Raise the most size to "
                f"{even_most:,}, or k to {ceil_div(count, most):,}."
            )
        return max(least, 1), min(most, count)

    def _opening(self, k: int) -> str:
        return f"size=({self.least}, {self.most}) cannot be met: {counted(k, 'cluster')}"
