"""Which columns can tell what a cluster is: not identifiers, free text or the labels themselves.

Text is free if it has over half as many distinct values as rows. So is text with over 20 values, if
most rows share theirs with under 5 rows in all, as the e-mail addresses in a table of orders do.
"""

import math
from collections.abc import Collection, Hashable, Sequence

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.base import CATEGORICAL, NUMERIC, Frame, Kind
from pdcluster.frames.per_row import Labelling
from pdcluster.prepare.columns import identifiers
from pdcluster.prepare.columns.identifiers import IDENTIFIER, ROW_COUNTER, STORED_LABELS
from pdcluster.prepare.encodings import level_text
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.slabs import LARGEST_EXACT_INTEGER, Extremes, map_slabs

MOSTLY_UNIQUE, SAME_GROUPS = "mostly unique text", "the same groups as the labels"

_NOMINAL = (Kind.TEXT, Kind.CATEGORY)
_MOST_LEVELS_ALWAYS_KEPT = 4  # in a frame of a few rows, any category is mostly unique
# Of n values that each occur twice, so many times the root of n rows show 200 repeats.
_ROWS_SAMPLED_PER_ROOT, _FEW_REPEATS = 20, 100
_MOST_ROWS_UNSAMPLED = 5000
# Many values that each have a few rows name people or things, which say nothing of a cluster.
_MOST_RARE_LEVELS, _LEAST_ROWS_OF_A_LEVEL = 20, 5
_LEAST_ROWS_OF_A_COPY = 20  # among fewer, a real category may well follow the clusters exactly
_WORDS_FOR_LABELS = ("cluster", "kmeans")
_WORDS_FOR_COPIES = (*_WORDS_FOR_LABELS, "segment", "label")


def _sampled_rows(height: int) -> Ints:
    if height <= _MOST_ROWS_UNSAMPLED:
        return np.arange(height)
    size = _ROWS_SAMPLED_PER_ROOT * math.isqrt(height)
    return np.sort(np.random.default_rng(0).choice(height, size, replace=False))


def codes_unless_mostly_unique(frame: Frame, position: int) -> Ints | None:
    """`frame.codes`, or None for text with more than one distinct value for every two rows."""
    if frame.kinds[position] not in _NOMINAL:
        return frame.codes(position)
    if frame.height > _MOST_ROWS_UNSAMPLED:  # a sample spares the sorting of a million names
        rows = _sampled_rows(frame.height)
        sample = type(frame)(frame.table({"": frame.column(position, rows)})).codes(0)
        if len(rows) - (sample.max() + 1) < _FEW_REPEATS:
            return None
    codes = frame.codes(position)
    most = max(np.count_nonzero(codes >= 0) / 2, _MOST_LEVELS_ALWAYS_KEPT)
    return None if codes.max() + 1 > most else codes


def untelling_columns(
    frame: Frame, positions: Sequence[int], labelling: Labelling, features: Collection[int]
) -> tuple[dict[int, str], dict[int, Ints]]:
    """Why some of those columns say nothing, and the codes of the categories that were read.

    The `features` of a fit always count.
    """
    doubtful = set(positions).difference(features)
    if not doubtful:
        return {}, {}
    named = identifiers.named_like_identifiers(frame)
    reasons = {position: why for position, why in named.items() if position in doubtful}
    unnamed = sorted(doubtful.difference(reasons))
    codes = {}
    for position in (each for each in unnamed if frame.kinds[each] in CATEGORICAL):
        if _is_named(frame.names[position], _WORDS_FOR_LABELS):
            reasons[position] = STORED_LABELS
        elif (own := codes_unless_mostly_unique(frame, position)) is None:
            reasons[position] = MOSTLY_UNIQUE
        elif _is_copy(frame, position, own, labelling):
            reasons[position] = SAME_GROUPS
        elif frame.kinds[position] in _NOMINAL and _are_mostly_rare(own):
            reasons[position] = MOSTLY_UNIQUE
        else:
            codes[position] = own
    if numeric := [position for position in unnamed if frame.kinds[position] in NUMERIC]:
        reasons |= _counters_and_copies(frame, numeric, labelling)
    return reasons, codes


def _are_mostly_rare(codes: Ints) -> bool:
    if codes.max() < _MOST_RARE_LEVELS:
        return False
    counts = np.bincount(codes + 1)[1:]
    return bool(2 * counts[counts < _LEAST_ROWS_OF_A_LEVEL].sum() > counts.sum())


def _is_named(name: Hashable, words: Sequence[str]) -> bool:
    return any(word in str(name).lower() for word in words)


def _counters_and_copies(frame: Frame, numeric: list[int], labelling: Labelling) -> dict[int, str]:
    rows = _sampled_rows(frame.height)
    part = frame if len(rows) == frame.height else type(frame)(frame.take(rows, {}))
    sample: Floats = np.vstack(
        map_slabs(part, numeric, Layout.plain(numeric), lambda _, slab: slab)
    )
    low, high, _ = Extremes.of(sample)
    with np.errstate(all="ignore"):  # infinity is refused when the values are read
        counters = identifiers.counters(frame.height, sample, low, high)
        is_narrow = (low >= -1) & (high <= len(labelling.naming)) & (high == np.floor(high))
    reasons = {
        numeric[column]: ROW_COUNTER
        for column in counters
        if not identifiers.is_ranking(frame.names[numeric[column]])
    }
    # No amount is counted so high, but hashes and generated keys are.
    for column in np.flatnonzero(np.fmax(-low, high) >= LARGEST_EXACT_INTEGER):
        if frame.kinds[numeric[column]] is Kind.EXACT:
            reasons[numeric[column]] = IDENTIFIER
    # A copy of the labels has one value in each cluster, which few other columns do in a sample.
    codes = labelling.codes[rows]
    examples = np.zeros(len(labelling.naming) + 1, np.int64)
    examples[codes] = np.arange(len(codes))
    narrow = np.flatnonzero(is_narrow)
    values = sample[:, narrow]
    is_steady = (values == values[examples[codes]])[codes >= 0].all(axis=0)
    for position in (numeric[column] for column in narrow[is_steady]):
        if _is_copy(frame, position, frame.codes(position), labelling):
            reasons[position] = SAME_GROUPS
    return reasons


def _is_copy(frame: Frame, position: int, levels: Ints, labelling: Labelling) -> bool:
    """Whether a column is the labels again, perhaps under other names."""
    codes, labels = labelling.codes, labelling.naming.labels
    if levels.max() > len(labels):  # one more level may stand for the rows without a label
        return False
    examples = np.zeros(len(labels) + 1, np.int64)
    examples[codes] = np.arange(len(codes))
    own = levels[examples[:-1]]
    if len(labels) < 2 or own.min() < 0 or len(np.unique(own)) < len(labels):
        return False
    if ((levels != levels[examples][codes]) & (codes >= 0)).any():
        return False
    # Two clusters may well differ in a real yes or no.
    if len(labels) > 2 and frame.height >= _LEAST_ROWS_OF_A_COPY:
        return True
    texts = set(map(level_text, frame.values(position, examples[:-1])))
    is_spelt_alike = texts == set(map(level_text, labels)) and texts != {"0", "1"}
    return is_spelt_alike or _is_named(frame.names[position], _WORDS_FOR_COPIES)
