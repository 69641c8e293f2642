"""What `features` does for a frame in memory, done in passes over a lazy one."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pdcluster.core.arrays import Floats
from pdcluster.core.blocks import (
    Block,
    BlockedRows,
    Combine,
    joined,
    sample_size,
    sampled,
    sampling_share,
)
from pdcluster.core.runtime import memory
from pdcluster.core.statistics.scaling import InMemory, Statistics, apply_scaling, scaling_from
from pdcluster.core.statistics.streamed import Moments, Streamed
from pdcluster.frames.base import Frame
from pdcluster.frames.features import (
    Features,
    Recipe,
    missing_policy,
    missing_values,
    refuse_empty_columns,
    repeat,
    repeated_policy,
    require_complete_rows,
    require_workable_range,
    scaling_method,
)
from pdcluster.frames.per_row import checked_weights
from pdcluster.frames.reading import Reading, Slab
from pdcluster.frames.rows import Rows
from pdcluster.frames.source import Source, Summary
from pdcluster.frames.survey import Survey, survey

# Beside the collected columns and their matrix, k-means keeps this much for each row.
_WORKING_BYTES_PER_ROW = 48


def collected_bytes(reading: Reading) -> int:
    width = len(reading.source.empty.names)
    return reading.source.height * (16 * width + _WORKING_BYTES_PER_ROW)


def is_worth_collecting(reading: Reading, k: int) -> bool:
    if reading.source.height <= sample_size(len(reading.names), k):
        return True
    return reading.source.is_local and memory.fits(collected_bytes(reading))


class Cleaning(NamedTuple):
    """What is done to each block, in this order."""

    drop: bool = False
    medians: Floats | None = None
    scaling: tuple[Floats, Floats] | None = None
    drop_weightless: bool = False

    def of(self, block: Block) -> Block:
        """The block cleaned, in place where possible."""
        if self.drop and (is_incomplete := np.isnan(block.columns).any(axis=0)).any():
            block = block.take(np.logical_not(is_incomplete))
        if self.medians is not None:
            np.copyto(block.columns, self.medians[:, None], where=np.isnan(block.columns))
        if self.scaling is not None:
            apply_scaling(block.columns.T, *self.scaling)
        if self.drop_weightless and block.weights is not None and not block.weights.all():
            block = block.take(block.weights > 0)
        return block


class Passes(NamedTuple):
    """The `Fold` over the cleaned blocks of a lazy frame."""

    reading: Reading
    cleaning: Cleaning = Cleaning()

    def __call__(self, work: Callable[[Block], Summary], combine: Combine[Summary]) -> Summary:
        return self.reading.fold(partial(_on_clean_block, self.cleaning, work), combine)

    def also(self, **steps: Any) -> "Passes":
        return self._replace(cleaning=self.cleaning._replace(**steps))


def _on_clean_block(cleaning: Cleaning, work: Callable[[Block], Summary], slab: Slab) -> Summary:
    return work(cleaning.of(slab.block))


class Stream(NamedTuple):
    """The features of a lazy frame, ready for the core."""

    library: str
    recipe: Recipe
    height: int
    fitted: BlockedRows
    with_weightless: BlockedRows | None  # if some rows have weight 0


def column_statistics(reading: Reading) -> tuple[Statistics, Floats, Floats]:
    """Of each column's own values, whatever the other columns lack, and their extremes."""
    share = sample_size(len(reading.names), 1) / max(reading.source.height, 1)
    found = survey(reading, share, seed=0, drop=False)
    (low, high), sample = found.extremes, joined(found.sample)
    if share >= 1:
        return InMemory(sample.columns), low, high
    return Streamed(found.moments, low, high, Passes(reading), sample), low, high


def prepare_stream(reading: Reading, scale: object, missing: object, k: int, seed: int) -> Stream:
    """As `prepare`, with a sample in which to look for `k` centres."""
    scaling, policy = scaling_method(scale), missing_policy(missing)
    names, height = reading.names, reading.source.height
    size, drop = sample_size(len(names), k), policy == "drop"
    found = survey(reading, size / height, seed, drop)
    refuse_empty_columns(names, found.extremes.low)
    if policy == "raise" and found.incomplete.total:
        are_blank = bool((found.gaps == found.incomplete.total).all())
        raise missing_values(names, found.gaps > 0, found.incomplete.describe(), are_blank)
    kept = height - found.incomplete.total * drop
    require_complete_rows(kept)

    (low, high), moments, medians = found.kept_extremes, found.moments, None
    fold, sample = Passes(reading), joined(found.sample)
    if policy == "median":
        (medians,) = Streamed(moments, low, high, fold, sample).quantiles((0.5,))
        moments = moments.merged(Moments(found.gaps, medians, np.zeros(len(names))))
    if found.incomplete.total:
        fold = fold.also(drop=drop, medians=medians)
        sample = fold.cleaning.of(sample)
    offset, divisor = np.zeros(len(names)), np.ones(len(names))
    if scaling is not None:
        statistics = Streamed(moments, low, high, fold, sample)
        offset, divisor = scaling_from(statistics, low, high, scaling)
        fold = fold.also(scaling=(offset, divisor))
    left_out = reading.selection.left_out
    recipe = Recipe(names, left_out, policy, medians, low, high, scaling, offset, divisor)
    require_workable_range(recipe, low, high)
    _check_weights(reading, found)

    fitted = fold.also(drop_weightless=found.usable < kept)
    if (share := sampling_share(size, height, found.usable)) == size / height:
        sample = fitted.cleaning.of(sample)
    else:
        sample = joined(fitted(partial(sampled, share, seed), add))
    rows = BlockedRows(fitted, found.usable, sample, recipe.scaled(low), recipe.scaled(high))
    with_weightless = rows._replace(fold=fold, size=kept) if found.usable < kept else None
    return Stream(reading.source.adapter.library, recipe, height, rows, with_weightless)


def _check_weights(reading: Reading, found: Survey) -> None:
    """The weights pass the check if the first bad ones, or else the largest, do."""
    _, labels, weights = found.bad_weights
    rows = Rows(reading.source.adapter, len(labels), pd.Index(list(labels)))
    checked_weights(np.array(weights) if labels else found.weight_extremes.high, rows)


def label_lazily(
    source: Source,
    recipe: Recipe,
    missing: object,
    label: Callable[[Features], Mapping[Any, NDArray[Any]]],
    types: Mapping[Any, type],
) -> Any:
    """The columns that `label` makes, of those `types`, for rows that are prepared when read."""
    policy = repeated_policy(recipe, missing)
    source.empty.positions(recipe.columns, "The fit uses")
    none: dict[Any, NDArray[Any]] = {name: np.empty(0, dtype) for name, dtype in types.items()}
    work = partial(_label_batch, recipe, policy, label)
    return source.labelled(recipe.columns, work, none, nullable=policy == "drop")


def _label_batch(
    recipe: Recipe,
    policy: str,
    label: Callable[[Features], Mapping[Any, NDArray[Any]]],
    batch: Frame,
    names_position: int | None,
) -> Any:
    features = repeat(recipe, batch, policy, names_position)
    return features.rows.table(label(features))
