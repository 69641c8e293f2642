"""The table of metrics, and a metric with its options and fitted state. Nothing here is compiled.

A new metric is a row of `METRICS`. If its arithmetic is new too, it needs a number in
`formulas.py` and a rule in `rules.py`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from pdcluster.core.arrays import Bools, Floats
from pdcluster.core.distances import formulas, sphere
from pdcluster.core.errors import RowError
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.threads import run_blocks

Fault: TypeAlias = tuple[int, str]  # a column, and what is wrong with it

# The few temporary copies of such a block stay in the second-level cache.
_VALUES_PER_BLOCK = 1 << 15


@dataclass(frozen=True)
class Definition:
    """What a metric computes, and what it can be asked to do."""

    formula: int
    mixed: bool = False  # takes categories and gaps as they are
    scalable: bool = True  # scaling the columns has a meaning, and is not undone
    takes_power: bool = False
    allows_pairwise: bool = True
    allows_weights: bool = True
    column_count: int | None = None
    # The first column whose lowest or highest value the metric cannot take.
    find_fault: Callable[[Floats, Floats], Fault | None] | None = None
    # The rows that have no distance at all, and a phrase that says why.
    find_undefined: Callable[[Floats], Bools] | None = None
    undefined: str | None = None
    # From rows and column weights to unit vectors, and back if there is a way.
    to_sphere: Callable[[Floats, Floats | None], Floats] | None = None
    from_sphere: Callable[[Floats], Floats] | None = None
    sphere_columns: int | None = None  # if not as many as the rows have
    centers_rows: bool = False  # a pair with gaps is centred on the columns that both rows have
    # The distances, from squared Euclidean ones between embedded rows.
    from_squares: Callable[[Floats], Floats] | None = None

    @property
    def has_means(self) -> bool:
        """Whether k-means can run on the output of `Metric.embed`."""
        return self.from_squares is not None

    @property
    def on_sphere(self) -> bool:
        return self.to_sphere is not None


def _unchanged(squares: Floats) -> Floats:
    return squares


def _halved(squares: Floats) -> Floats:
    return squares / 2


def _negative_amount(low: Floats, high: Floats) -> Fault | None:
    if not (low < 0).any():
        return None
    column = int(np.argmax(low < 0))
    return column, f"it holds {low[column]:g}, and counts or amounts cannot be negative"


def _off_the_globe(low: Floats, high: Floats) -> Fault | None:
    farthest = np.where(-low > high, low, high)
    if abs(farthest[0]) > 90:
        return 0, (
            f"it holds {farthest[0]:g}, and a latitude lies between -90 and 90 degrees "
            "(the order of the columns is latitude, longitude)"
        )
    # Longitudes are also commonly counted eastward from 0 to 360.
    if abs(farthest[1]) > 360:
        return 1, f"it holds {farthest[1]:g}, and a longitude lies between -360 and 360 degrees"
    return None


METRICS: dict[str, Definition] = {
    "euclidean": Definition(formulas.EUCLIDEAN, from_squares=np.sqrt),
    "sqeuclidean": Definition(formulas.SQUARES, from_squares=_unchanged),
    "manhattan": Definition(formulas.MANHATTAN),
    "maximum": Definition(formulas.MAXIMUM),
    "minkowski": Definition(formulas.MINKOWSKI, takes_power=True),
    "cosine": Definition(
        formulas.HALF_SQUARES,
        find_undefined=sphere.zero_rows,
        undefined="their values are all zero",
        to_sphere=sphere.directions,
        from_squares=_halved,
    ),
    "correlation": Definition(
        formulas.HALF_SQUARES,
        find_undefined=sphere.constant_rows,
        undefined="their values are all the same",
        to_sphere=sphere.centered_directions,
        centers_rows=True,
        from_squares=_halved,
    ),
    "spearman": Definition(
        formulas.HALF_SQUARES,
        allows_pairwise=False,  # every pair would have to be ranked again
        find_undefined=sphere.constant_rows,
        undefined="their values are all the same",
        to_sphere=sphere.rank_directions,
        from_squares=_halved,
    ),
    "canberra": Definition(formulas.CANBERRA),
    "jaccard": Definition(formulas.JACCARD, scalable=False),
    "braycurtis": Definition(formulas.BRAY_CURTIS, scalable=False, find_fault=_negative_amount),
    "haversine": Definition(
        formulas.GREAT_CIRCLE,
        scalable=False,
        allows_pairwise=False,
        allows_weights=False,
        column_count=2,
        find_fault=_off_the_globe,
        to_sphere=sphere.globe_directions,
        from_sphere=sphere.to_degrees,
        sphere_columns=3,
        from_squares=sphere.to_kilometres,
    ),
    "gower": Definition(formulas.GOWER, mixed=True, scalable=False),
}

SPELLINGS: dict[str, str] = {
    "cityblock": "manhattan",
    "l1": "manhattan",
    "l2": "euclidean",
    "chebyshev": "maximum",
    "chebychev": "maximum",
    "binary": "jaccard",
}


@dataclass(frozen=True, eq=False)
class Metric:
    """A distance by its canonical name, with its options and what it has learnt of the columns.

    `kinds` tells Gower what each column holds: "interval" (numbers, or codes of ordered
    categories), "nominal" (codes, where -1 is a level unseen in the fit, which differs from all)
    or "asymmetric" (0 or 1, where two zeros say nothing).
    """

    name: str
    p: float = 2.0  # Minkowski's exponent
    weights: Floats | None = None  # (d,) positive; each multiplies its column's term
    pairwise: bool = False  # NaN is a gap, and a pair counts the columns that both rows have
    kinds: tuple[str, ...] = ()
    low: Floats | None = None  # (d,) Gower's fitted minima
    ranges: Floats | None = None  # (d,)

    def __post_init__(self) -> None:
        if self.pairwise and not self.definition.allows_pairwise:
            raise ValueError(
                f"The {self.name} distance cannot skip missing values. Drop those rows, fill in "
                "the values, or choose another metric."
            )
        if self.weights is not None and not self.definition.allows_weights:
            raise ValueError(f"The {self.name} distance takes no column weights. Leave them out.")

    @property
    def definition(self) -> Definition:
        return METRICS[self.name]

    @property
    def title(self) -> str:
        return f"{self.name} (p={self.p:g})" if self.definition.takes_power else self.name

    def fitted(self, points: Floats, kinds: Sequence[str]) -> Self:
        """With the ranges of these rows fixed, for subsets and new rows to use as well."""
        if not self.definition.mixed:
            return self
        low = np.fmin.reduce(points).astype(np.float64)
        ranges = np.fmax.reduce(points) - low
        # An empty column has no extremes, and a saved metric should hold no NaN.
        is_empty = np.isnan(low)
        low[is_empty] = ranges[is_empty] = 0.0
        return replace(self, kinds=tuple(kinds), low=low, ranges=ranges)

    def finds_gaps(self, points: Floats) -> bool:
        """Whether the rows have gaps that `pairwise` asks to skip."""
        return self.pairwise and bool(np.isnan(points).any())

    def undefined_rows(self, points: Floats) -> Bools:
        """The rows that have no distance at all; `definition.undefined` says why."""
        find = self.definition.find_undefined
        return np.zeros(len(points), np.bool_) if find is None else find(points)

    def require_defined(self, points: Floats) -> None:
        """Raise `RowError` for the first of the `undefined_rows`."""
        undefined = self.undefined_rows(points)
        if undefined.any():
            raise RowError(
                f"The {self.name} distance is undefined for row {{}}. Rows have none if "
                f"{self.definition.undefined}. Drop the row or choose another metric.",
                int(undefined.argmax()),
            )

    def column_faults(self, low: Floats, high: Floats) -> Fault | None:
        """A column whose extremes the metric cannot take, and a phrase to follow "because"."""
        find = self.definition.find_fault
        return None if find is None else find(low, high)

    def embed(self, points: Floats) -> Floats:
        """The rows in a space where Euclidean distance orders pairs as a metric with means does.

        It gives `points` itself if there is nothing to do, and otherwise float64.
        """
        to_sphere = self.definition.to_sphere
        if to_sphere is None:
            if self.weights is None:
                return points
            memory.expect(8 * points.size, "Weighting the columns of", len(points))
            weighted: Floats = points * np.sqrt(self.weights)
            memory.hold(weighted)
            return weighted

        def directions(rows: Floats) -> Floats:
            with np.errstate(invalid="ignore"):
                return to_sphere(np.ascontiguousarray(rows, np.float64), self.weights)

        def embed_block(start: int, stop: int) -> None:
            units[start:stop] = directions(points[start:stop])

        if points.size <= _VALUES_PER_BLOCK:
            units = directions(points)
        else:
            width = self.definition.sphere_columns or points.shape[1]
            memory.expect(8 * len(points) * width, f"The {self.name} metric on", len(points))
            units = np.empty((len(points), width))
            memory.hold(units)
            run_blocks(embed_block, len(points), _VALUES_PER_BLOCK // points.shape[1] + 1)
        if math.isnan(units[:, 0].sum()):
            self.require_defined(points)
        return units

    def restore(self, centers: Floats) -> Floats | None:
        """From the space of `embed` back to the input's columns, or None if there is no way."""
        if self.definition.on_sphere:
            from_sphere = self.definition.from_sphere
            return None if from_sphere is None else from_sphere(centers)
        return centers if self.weights is None else centers / np.sqrt(self.weights)

    def from_squares(self, squares: Floats) -> Floats:
        """The metric's own distances, from squared Euclidean ones in the space of `embed`."""
        convert = self.definition.from_squares
        if convert is None:
            raise ValueError(f"The {self.name} distance does not follow from a sum of squares.")
        return convert(squares)
