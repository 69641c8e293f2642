"""The first pass over a lazy frame: all that the checks and the scaling need, and a sample."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.blocks import Block, hashed, sampled
from pdcluster.core.statistics.streamed import Moments
from pdcluster.frames.features import possible_counters, require_rows, warn_of_counter
from pdcluster.frames.matrix import chosen_names, infinite_values, refuse_rounded_integers
from pdcluster.frames.reading import Reading, Slab
from pdcluster.messages import named

_ROWS_NAMED = 5


class Faults(NamedTuple):
    """The number of rows with some fault, and the labels and weights of the first few."""

    total: int = 0
    labels: Sequence[Any] = ()
    weights: Sequence[float] = ()

    @classmethod
    def of(cls, slab: Slab, is_faulty: Bools) -> Self:
        if not len(rows := np.flatnonzero(is_faulty)):
            return cls()
        first, weights = rows[:_ROWS_NAMED], slab.block.weights
        return cls(len(rows), slab.labels(first), () if weights is None else list(weights[first]))

    def merged(self, other: "Faults") -> "Faults":
        return Faults(
            self.total + other.total,
            [*self.labels, *other.labels][:_ROWS_NAMED],
            [*self.weights, *other.weights][:_ROWS_NAMED],
        )

    def describe(self) -> str:
        return named("row", self.labels, self.total)


class Extremes(NamedTuple):
    low: Floats  # NaN for a column without values
    high: Floats

    @classmethod
    def of(cls, columns: Floats) -> Self:
        return cls(*(end.reduce(columns, axis=1, initial=np.nan) for end in (np.fmin, np.fmax)))

    def merged(self, other: "Extremes") -> "Extremes":
        return Extremes(np.fmin(self.low, other.low), np.fmax(self.high, other.high))


class Survey(NamedTuple):
    """Every field of two surveys combines by its `merged` method, or else by addition."""

    extremes: Extremes
    gaps: Ints  # (d,)
    incomplete: Faults
    infinite: Faults
    sample: list[Block]
    # The rest is about the rows that are kept.
    kept_extremes: Extremes
    moments: Moments
    usable: int  # rows of positive weight
    weight_extremes: Extremes
    bad_weights: Faults


def survey(reading: Reading, share: float, seed: int, drop: bool) -> Survey:
    """With that `share` of the rows as a sample, after the checks that hold for any verb."""
    require_rows(reading.source.height)
    found = reading.fold(partial(_survey, share, seed, drop), _merged)
    low, high = found.extremes
    if found.infinite.total:
        names = chosen_names(reading.names, np.isinf(low) | np.isinf(high))
        raise infinite_values(names, found.infinite.describe())
    if not reading.selection.is_explicit:
        for name in _counters(reading, low, high):
            warn_of_counter(name)
    return found


def _survey(share: float, seed: int, drop: bool, slab: Slab) -> Survey:
    block, columns = slab.block, slab.block.columns
    extremes = kept_extremes = Extremes.of(columns)
    magnitude, infinite = np.fmax(-extremes.low, extremes.high), Faults()
    if np.isinf(magnitude).any():
        infinite = Faults.of(slab, np.asarray(np.isinf(columns).any(axis=0)))
    refuse_rounded_integers(slab.batch, range(len(columns)), slab.start, columns, magnitude)
    is_gap = np.isnan(columns)
    is_incomplete = np.asarray(is_gap.any(axis=0))
    incomplete, kept = Faults.of(slab, is_incomplete), block
    gaps = is_gap.sum(axis=1) if incomplete.total else np.zeros(len(columns), np.int64)
    if drop and incomplete.total:
        kept = block.take(~is_incomplete)
        kept_extremes = Extremes.of(kept.columns)
    with np.errstate(invalid="ignore"):  # infinity is refused once all of it is found
        moments = Moments.of(kept.columns, *kept_extremes, len(kept.rows) - gaps * (not drop))
    weights, bad_weights = np.ones(1) if kept.weights is None else kept.weights, Faults()
    if block.weights is not None:
        is_valid = np.isfinite(block.weights) & (block.weights >= 0)
        bad_weights = Faults.of(slab, ~is_valid & ~(is_incomplete & drop))
    return Survey(
        extremes,
        gaps,
        incomplete,
        infinite,
        sampled(share, seed, block),
        kept_extremes,
        moments,
        len(kept.rows) - int(np.count_nonzero(weights == 0)),
        Extremes.of(weights[None]),
        bad_weights,
    )


def _merged(first: Survey, second: Survey) -> Survey:
    pairs: Any = zip(first, second, strict=True)
    with np.errstate(invalid="ignore"):
        return Survey(*(a.merged(b) if hasattr(a, "merged") else a + b for a, b in pairs))


def _counters(reading: Reading, low: Floats, high: Floats) -> list[Hashable]:
    if not (suspects := possible_counters(reading.source.height, low, high)):
        return []
    differences = reading.fold(partial(_unlike_row_numbers, suspects, low[suspects]), np.add)
    return chosen_names([reading.names[column] for column in suspects], differences == 0)


def _unlike_row_numbers(suspects: list[int], low: Floats, slab: Slab) -> Any:
    """Sums of hashes, whose total is 0 if the values are the row numbers in any order."""
    values, rows = slab.block.columns[suspects] - low[:, None], slab.block.rows
    numbers = np.where(values == np.floor(values), values, -1).astype(np.int64)
    return (hashed(numbers) - hashed(rows)).sum(axis=1)
