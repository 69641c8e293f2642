"""The matrix of a lazy frame, which is never whole: each question is a pass, or has its answer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.blocks import Block, BlockedRows, Combine, joined, sampled, sampling_share
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.statistics.scaling import scaling_from
from pdcluster.core.statistics.streamed import Moments, Streamed
from pdcluster.frames.base import Frame
from pdcluster.frames.lazy.source import Summary
from pdcluster.frames.per_row import invalid_weights, require_top_weight
from pdcluster.messages import MOST_LISTED
from pdcluster.prepare.lazy.reading import Reading, Slab
from pdcluster.prepare.matrix import FoundRows, Matrix, RowTest, Transform
from pdcluster.prepare.slabs import LARGEST_EXACT_INTEGER, Extremes, refuse_rounded_integers


@dataclass(frozen=True)
class Passes:
    """The `Fold` over the blocks of a lazy frame, after what has been done to them so far."""

    reading: Reading
    changes: tuple[Callable[[Block], Block], ...] = ()

    def __call__(self, work: Callable[[Block], Summary], combine: Combine[Summary]) -> Summary:
        return self.over_slabs(partial(_on_block, work), combine)

    def over_slabs(self, work: Callable[[Slab], Summary], combine: Combine[Summary]) -> Summary:
        return self.reading.fold(partial(_on_changed_slab, self.changes, work), combine)

    def then(self, change: Callable[[Block], Block]) -> Self:
        return replace(self, changes=(*self.changes, change))


def _on_block(work: Callable[[Block], Summary], slab: Slab) -> Summary:
    return work(slab.block)


def _on_changed_slab(
    changes: tuple[Callable[[Block], Block], ...], work: Callable[[Slab], Summary], slab: Slab
) -> Summary:
    block = slab.block
    for change in changes:
        block = change(block)
    return work(slab._replace(block=block))


def _without(test: RowTest, block: Block) -> Block:
    is_dropped = test(block.columns.T)
    return block.take(~is_dropped) if is_dropped.any() else block


def _transformed(transform: Transform, block: Block) -> Block:
    transform(block.columns.T)
    return block


def _with_weight(block: Block) -> Block:
    has_weightless = block.weights is not None and not block.weights.all()
    return block.take(np.asarray(block.weights) > 0) if has_weightless else block


def _embedded(metric: Metric, block: Block) -> Block:
    return block._replace(columns=np.ascontiguousarray(metric.embed(block.columns.T).T))


class _Survey(NamedTuple):
    """What one pass finds."""

    rows: int
    extremes: Extremes
    moments: Moments
    sample: list[Block]
    last_row: list[tuple[Floats, Any]]  # its values and label; empty if there is no row
    weighted_rows: int
    weight_extremes: Extremes

    def merged(self, later: "_Survey") -> "_Survey":
        with np.errstate(invalid="ignore"):  # infinity is refused once all of it is found
            moments = self.moments.merged(later.moments)
        return _Survey(
            self.rows + later.rows,
            self.extremes.merged(later.extremes),
            moments,
            self.sample + later.sample,
            later.last_row or self.last_row,
            self.weighted_rows + later.weighted_rows,
            self.weight_extremes.merged(later.weight_extremes),
        )


def _survey(share: float, seed: int, check: Callable[..., None] | None, slab: Slab) -> _Survey:
    block, count = slab.block, len(slab.block.rows)
    points = block.columns.T
    extremes = Extremes.of(points)
    if check is not None and extremes.magnitude >= LARGEST_EXACT_INTEGER:
        check(slab.batch, start=block.rows[0] - slab.first_row, slab=points)
    present = np.full(points.shape[1], count)
    if extremes.has_any_gap:
        present -= np.isnan(points).sum(axis=0)
    with np.errstate(invalid="ignore"):
        moments = Moments.of(block.columns, extremes.low, extremes.high, present)
    weights = np.ones(1) if block.weights is None else block.weights
    return _Survey(
        count,
        extremes,
        moments,
        sampled(share, seed, block),
        [(points[-1].copy(), slab.labels(block.rows[-1:])[0])] if count else [],
        count - int(np.count_nonzero(weights == 0)),
        Extremes.of(weights[:, None]),
    )


def _find(test: RowTest, slab: Slab) -> FoundRows:
    rows = slab.block.rows[test(slab.block.columns.T)]
    return FoundRows(len(rows), slab.labels(rows[:MOST_LISTED]))


def _find_invalid_weights(slab: Slab) -> list[tuple[float, FoundRows]]:
    weights = np.asarray(slab.block.weights)
    is_invalid = ~(np.isfinite(weights) & (weights >= 0))
    found = _find(lambda points: is_invalid, slab)
    return [(weights[is_invalid][0], found)] if found.total else []


class StreamedMatrix(Matrix):
    """It keeps a sample of about `sample_size` rows. Infinity and rounded integers are errors."""

    def __init__(
        self, reading: Reading, preview: Frame, positions: list[int], sample_size: int, seed: int
    ) -> None:
        self.layout, self.library = reading.layout, reading.source.adapter
        self.height = reading.source.height
        self.float_bits = preview.float_bits(positions)
        self._passes, self._sample_size, self._seed = Passes(reading), sample_size, seed
        features = range(len(self.layout.features))
        self._survey(partial(refuse_rounded_integers, positions=features, layout=self.layout))
        self.refuse_infinity()

    def _survey(self, check: Callable[..., None] | None = None) -> None:
        work = partial(_survey, self._sample_size / self.height, self._seed, check)
        self._found = self._passes.over_slabs(work, _Survey.merged)
        self._extremes, self._sample = self._found.extremes, joined(self._found.sample)
        self._has_stale_moments = False

    @property
    def count(self) -> int:
        return self._found.rows

    @property
    def extremes(self) -> Extremes:
        return self._extremes

    def find(self, test: RowTest) -> FoundRows:
        return self._passes.over_slabs(partial(_find, test), FoundRows.merged)

    def drop(self, test: RowTest) -> None:
        self._passes = self._passes.then(partial(_without, test))
        self._survey()

    def _transform(self, transform: Transform, extremes: Extremes) -> None:
        self._passes = self._passes.then(partial(_transformed, transform))
        self._sample = _transformed(transform, self._sample)
        self._extremes, self._has_stale_moments = extremes, True

    def sample(self) -> Floats:
        return self._sample.columns.T

    def last_row(self) -> tuple[Floats, Callable[[], Any]]:
        ((values, label),) = self._found.last_row
        return values, lambda: label

    def _statistics(self) -> Streamed:
        if self._has_stale_moments:
            self._survey()
        low, high, _ = self.extremes
        return Streamed(self._found.moments, low, high, self._passes, self._sample)

    def gap_counts(self) -> Ints:
        return self.count - self._statistics().moments.counts

    def means(self) -> Floats:
        return self._statistics().moments.means

    def variances(self) -> Floats:
        return self._statistics().moments.spreads ** 2

    def medians(self) -> Floats:
        medians: Floats = self._statistics().quantiles((0.5,))[0]
        return medians

    def scaling(self, method: str | None, center: bool) -> tuple[Floats, Floats]:
        statistics = self._statistics()
        low, high, _ = self.extremes
        offset, divisor = scaling_from(statistics, low, high, method, center, self.precision)
        return offset, divisor

    def check_weights(self) -> None:
        (lowest,), (highest,), (has_gaps,) = self._found.weight_extremes
        if has_gaps or lowest < 0 or np.isinf(highest):
            (first, found), *later = self._passes.over_slabs(_find_invalid_weights, add)
            for _, more in later:
                found = found.merged(more)
            raise invalid_weights(first, found.describe())
        require_top_weight(highest)

    def blocks(self, metric: Metric) -> tuple[BlockedRows, BlockedRows | None]:
        """The rows of positive weight as `metric` embeds them, and all rows if those are more."""
        passes, sample, (low, high, _) = self._passes, self._sample, self.extremes
        if metric.definition.on_sphere or metric.weights is not None:
            passes, sample = passes.then(partial(_embedded, metric)), _embedded(metric, sample)
            if metric.definition.on_sphere:
                low, high = np.full(len(sample.columns), -1.0), np.ones(len(sample.columns))
            else:
                low, high = metric.embed(np.array([low, high]))
        count = self._found.weighted_rows
        weighted = passes if count == self.count else passes.then(_with_weight)
        share = sampling_share(self._sample_size, self.height, count)
        if share == self._sample_size / self.height:
            sample = _with_weight(sample)
        else:
            sample = joined(weighted(partial(sampled, share, self._seed), add))
        rows = BlockedRows(weighted, count, sample, low, high)
        return rows, None if count == self.count else rows._replace(fold=passes, size=self.count)

    def fold(self, work: Callable[[Block], Summary], combine: Combine[Summary]) -> Summary:
        return self._passes(work, combine)
