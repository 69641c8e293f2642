"""The rows of a profile's table, from the effects that `explain` ranks."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.describing import effects
from pdcluster.core.statistics.groups import summarise
from pdcluster.frames.base import ARITHMETIC, Frame
from pdcluster.frames.per_row import Labelling
from pdcluster.plots import canvas
from pdcluster.plots.profile import Line, Table
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.options import Options
from pdcluster.prepare.traits import SECONDS_PER_DAY, Trait, Unit
from pdcluster.results.describing.findings import MISSING
from pdcluster.verbs.explaining import of_measured
from pdcluster.verbs.profiling import without_gaps
from pdcluster.verbs.reading.described import Described, read_described

_MOST_LINES = 40
_MOST_LEVELS_SHOWN = 6  # of one column, or one for each cluster
_LEAST_EFFECT = 0.2  # by convention a small one
_PLAIN_SHARE_OF_VARIANCE = 0.3  # shown however few rows there are
_LONGEST_COLUMN, _LONGEST_LEVEL = 30, 28  # letters; "Neither agree nor disagree" must fit
_ROUNDING = 1e-12


class Candidate(NamedTuple):
    column: Hashable
    effects: Floats  # for each cluster
    line: Callable[[], Line]  # which a wide frame has no time to write for all


def read_table(
    frame: Frame,
    labels: Any,
    stat: str,
    rank: bool,
    weights: Any,
    missing: object,
    options: Options,
    withheld: Callable[[Hashable], Bools] | None = None,
) -> Table:
    """`withheld` gives the clusters whose cells in a column are to stay blank."""
    read, complete = read_described(frame, labels, weights, options), None
    naming, sizes, noise = read.headcount.naming, read.headcount.sizes, read.headcount.noise
    numeric = [at for at in read.traits.measured if frame.kinds[at] in ARITHMETIC]
    if missing is not None and numeric:
        complete = without_gaps(frame, numeric, Labelling(read.codes, naming), missing, options)
        read = read._replace(codes=complete.rows.spread_codes(complete.rows.select(read.codes)))
        counts = np.bincount(read.codes + 1, minlength=read.group_count + 1)
        sizes, noise = counts[1:-1], int(counts[-1])
    candidates = [*_numbers(read, stat, complete)]
    for position in read.traits.categorical:
        candidates += _levels(read, *read.traits.categories(position))
    if not candidates:
        raise ValueError("The frame has no column to draw. Name some in columns=.")
    if withheld is not None:
        candidates = [_blanked(each, withheld(each.column)) for each in candidates]
    place_of = {frame.names[at]: place for place, at in enumerate(read.traits.positions)}
    candidates.sort(key=lambda each: place_of[each.column])
    shown, alike, weaker = _choose(candidates, read.headcount.shares, int(sizes.sum()), rank)
    lines = [each.line() for each in shown]
    height = int(sizes.sum()) + noise
    return Table(lines, naming, sizes, height, stat, alike, weaker, read.headcount.copies)


def _blanked(candidate: Candidate, is_blank: Bools) -> Candidate:
    """Those clusters do not count toward its rank either, or its mere name would tell."""

    def line() -> Line:
        name, (*texts, overall), z_scores = candidate.line()
        texts = ["–" if blank else text for text, blank in zip(texts, is_blank, strict=True)]
        return Line(name, [*texts, overall], np.where(is_blank, np.nan, z_scores))

    return Candidate(candidate.column, np.where(is_blank, 0, candidate.effects), line)


def _choose(
    candidates: list[Candidate], shares: Floats, rows: int, rank: bool
) -> tuple[list[Candidate], list[Hashable], list[Hashable]]:
    """The lines to show; the columns that are alike in all clusters; and those without room."""
    found = np.array([each.effects for each in candidates])
    between = found**2 @ shares  # the share of the variance
    # Random labels would seldom reach this: the mean of a chi-square and two of its deviations.
    freedom = len(shares) - 1
    by_chance = min((freedom + 2 * np.sqrt(2 * freedom)) / rows, _PLAIN_SHARE_OF_VARIANCE)
    differs = (np.abs(found).max(axis=1) >= _LEAST_EFFECT) & (between >= by_chance)
    if not rank or not differs.any():
        differs[:] = True
    chosen: list[int] = []
    lines_of: Counter[Hashable] = Counter()
    columns = [each.column for each in candidates]
    most = _MOST_LINES if len(set(columns)) == 1 else max(_MOST_LEVELS_SHOWN, len(shares))
    # Rounded, so that the first of two equals wins whatever their last bits are.
    for at in np.argsort(-between.round(9), kind="stable").tolist():
        if differs[at] and len(chosen) < _MOST_LINES and lines_of[columns[at]] < most:
            chosen.append(at)
            lines_of[columns[at]] += 1
    differing = {column for column, does in zip(columns, differs, strict=True) if does}
    absent = [column for column in dict.fromkeys(columns) if not lines_of[column]]
    shown = [candidates[at] for at in (chosen if rank else sorted(chosen))]
    alike = [column for column in absent if column not in differing]
    return shown, alike, [column for column in absent if column in differing]


def _numbers(read: Described, stat: str, complete: HeldMatrix | None) -> Iterator[Candidate]:
    """`complete` holds the numbers as `missing=` leaves them, if that was given."""
    for part, (found, subject) in enumerate(of_measured(read)):
        cells = np.column_stack([found.values[:, :-1], found.overall])
        colors = found.effects[:, :-1]
        if not part and (stat == "median" or complete is not None):
            cells, colors = _summarised(read, stat, complete)
        for row in range(len(cells)):
            trait, level = subject(row)
            if level is None:
                line = partial(_amounts, trait, cells[row], colors[row])
                yield Candidate(trait.name, found.effects[row, :-1], line)
            elif level != MISSING:
                yield _share(trait, canvas.as_text(trait.title), found, row)
            elif found.effects[row, :-1].any():
                yield _share(trait, f"{_title(trait)}: missing", found, row)


def _summarised(read: Described, stat: str, complete: HeldMatrix | None) -> tuple[Floats, Floats]:
    """The statistic of each measured column by cluster and overall, and its z-scores."""
    columns, layout = read.traits.held().points.T, read.traits.layout
    if complete is not None:
        own = layout.columns_of(complete.layout.features, "columns")
        rows = complete.rows.in_frame(np.arange(complete.count))
        columns[np.ix_(own, rows)] = complete.points.T
    weights = read.weights if read.headcount.is_weighted else None
    # A cluster may have lost all its rows to `missing=`.
    occurs = np.bincount(read.codes + 1, minlength=read.group_count + 1)[1:] > 0
    codes = np.append(np.cumsum(occurs) - 1, -1)[read.codes]
    cells = np.full((len(columns), read.group_count), np.nan)
    cells[:, occurs] = summarise(columns, codes, int(occurs.sum()), stat, weights)
    everyone = np.minimum(codes, 0)
    cells[:, -1:] = summarise(columns, everyone, 1, stat, weights)
    deviations = summarise(columns, everyone, 1, "std", weights)
    return cells, (cells[:, :-1] - cells[:, -1:]) / np.where(deviations > 0, deviations, np.inf)


def _amounts(trait: Trait, cells: Floats, colors: Floats) -> Line:
    """The last of the `cells` is for all rows."""
    name, colors = canvas.as_text(trait.title), np.where(np.isnan(cells[:-1]), np.nan, colors)
    # Digits enough for the largest difference, unless even that is not worth telling.
    spread = float(np.fmax.reduce(cells) - np.fmin.reduce(cells)) * np.nan_to_num(colors).any()
    if trait.unit in (Unit.DATE, Unit.TIME_OF_DAY):
        form = "%Y-%m-%d %H:%M" if 0 < spread < 1 else "%Y-%m-%d"
        form = form if trait.unit is Unit.DATE else "%H:%M"
        texts = [
            "–" if np.isnan(days) else trait.moment(round(days * SECONDS_PER_DAY)).strftime(form)
            for days in cells
        ]
        return Line(name, texts, colors)
    unit = " (days)" * (trait.unit is Unit.DURATION)
    return Line(name + unit, canvas.numbers_as_text(cells, spread), colors)


def _title(trait: Trait) -> str:
    return canvas.as_text(trait.title, _LONGEST_COLUMN)


def _levels(read: Described, trait: Trait, levels: Ints) -> Iterator[Candidate]:
    is_ordered = trait.unit is Unit.ORDERED
    counts = effects.count_levels(levels, read.codes, read.weights, read.group_count, is_ordered)
    answers = [canvas.as_text(trait.levels[at], _LONGEST_LEVEL) for at in counts.levels]
    found = effects.of_shares(counts.hits, counts.masses, counts.gaps)
    if is_ordered and len(answers) > 2:
        yield _ordered(trait, answers, counts)
    else:
        # Of two levels, the first says the same as the second.
        for row in [1] if len(answers) == 2 else range(len(answers)):
            yield _share(trait, f"{_title(trait)}: {answers[row]}", found, row)
    gaps = effects.of_gaps(counts.gaps[None], counts.masses + counts.gaps)
    if gaps.effects[0, :-1].any():
        yield _share(trait, f"{_title(trait)}: missing", gaps, 0)


def _share(trait: Trait, name: str, found: effects.Effects, row: int) -> Candidate:
    def line() -> Line:
        shares = np.append(found.values[row, :-1], found.overall[row])
        return Line(name, list(map(_share_as_text, shares)), found.effects[row, :-1])

    return Candidate(trait.name, found.effects[row, :-1], line)


def _share_as_text(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if np.isnan(share):
        return "–"
    if _ROUNDING < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - _ROUNDING else f"{share:z.0%}"


def _ordered(trait: Trait, answers: list[str], counts: effects.LevelCounts) -> Candidate:
    """Each cluster's median answer, coloured by its mean rank."""
    hits = np.column_stack([counts.hits[:, :-1], counts.hits.sum(axis=1)])
    has_answers = np.asarray(hits.any(axis=0))
    shares = hits / np.where(has_answers, hits.sum(axis=0), np.nan)
    medians = (np.cumsum(shares, axis=0) >= 0.5 - _ROUNDING).argmax(axis=0)
    if len(set(medians[has_answers])) == 1 and len(medians) > 2:
        # The same word in every cell says nothing, so the share above the best split is shown.
        found = effects.of_shares(counts.from_each_on[1:], counts.masses, counts.gaps)
        row = int((found.effects**2 @ counts.masses).argmax())
        return _share(trait, f"{_title(trait)} ≥ {answers[row + 1]}", found, row)
    ranks = np.arange(len(answers))
    means = ranks @ shares
    deviation = np.sqrt((ranks - means[-1]) ** 2 @ shares[:, -1])
    z_scores = (means[:-1] - means[-1]) / (deviation or np.inf)
    texts = [
        answers[median] if has else "–" for median, has in zip(medians, has_answers, strict=True)
    ]
    line = Line(canvas.as_text(trait.title), texts, z_scores)
    return Candidate(trait.name, np.nan_to_num(z_scores), lambda: line)
