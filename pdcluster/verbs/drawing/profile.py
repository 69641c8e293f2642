"""The rows of a profile's table: what they say, and which of them are worth showing."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.statistics.groups import summarise
from pdcluster.frames.base import ARITHMETIC, TIMES, Frame, Kind
from pdcluster.plots import canvas
from pdcluster.plots.profile import Line, Table
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.options import Options
from pdcluster.prepare.slabs import map_slabs
from pdcluster.verbs.profiling import describe_clusters, read_numbers

_MOST_LINES = 40
_MOST_LEVELS_COUNTED, _MOST_LEVELS_SHOWN = 200, 6  # of one column
_LEAST_Z = 0.2  # by convention a small effect
_PLAIN_SHARE_OF_VARIANCE = 0.3  # shown however few rows there are
_FIRST_ROWS = 100  # they nearly always show that a column is no flag
_LONGEST_ANSWER = 18  # letters


class Candidate(NamedTuple):
    position: int
    name: str
    z_scores: Floats
    write: Callable[[], list[str]]  # the cells, which a wide frame has no time to write for all


def read_table(
    frame: Frame,
    labels: Any,
    stat: str,
    rank: bool,
    weights: Any,
    missing: object,
    options: Options,
) -> Table:
    found = describe_clusters(frame, labels, stat, weights, missing, options)
    codes, naming = found.labelling
    masses = None if found.weights is None else np.nan_to_num(found.weights)
    candidates, flags = [], set()
    if found.numeric:
        means, deviations = _moments(frame, found.numeric, masses)
        if stat == "median":
            everyone = np.zeros(frame.height, np.int64)
            means = summarise(
                read_numbers(frame, found.numeric).points.T, everyone, 1, stat, masses
            )[:, 0]
        for at, values, mean, deviation in zip(
            found.numeric, found.statistics, means, deviations, strict=True
        ):
            if frame.kinds[at] is Kind.BOOLEAN or _holds_flags(frame, at, mean):
                flags.add(at)
            else:
                write = partial(canvas.numbers_as_text, np.append(values, mean), deviation)
                z_scores = (values - mean) / (deviation or np.inf)
                candidates.append(Candidate(at, canvas.as_text(frame.names[at]), z_scores, write))
    for at in found.positions:
        if frame.kinds[at] in TIMES:
            candidates.append(_times(frame, at, codes, len(naming), stat, masses))
        elif at in flags or at in found.typical_rows:
            candidates += _levels(frame, at, codes, len(naming), masses)
    if not candidates:
        raise ValueError("The frame has no column to draw. Name some in columns=.")
    order = {at: place for place, at in enumerate(found.positions)}
    candidates.sort(key=lambda each: order[each.position])
    shown, alike, weaker = _choose(candidates, found.sizes, rank)
    lines = [Line(each.name, each.write(), each.z_scores) for each in shown]
    alike_names, weaker_names = ([frame.names[at] for at in each] for each in (alike, weaker))
    return Table(lines, naming, found.sizes, frame.height, stat, alike_names, weaker_names)


def _holds_flags(frame: Frame, position: int, middle: float) -> bool:
    """Whether a column of numbers has 0 and 1, and nothing else."""
    if not 0 <= middle <= 1:
        return False
    read = frame.reader(position)
    for values in map(read, (0, 0), (min(frame.height, _FIRST_ROWS), frame.height)):
        if not ((values == 0) | (values == 1) | np.isnan(values)).all():
            return False
    return bool((values == 0).any() and (values == 1).any())


def _choose(
    candidates: list[Candidate], sizes: Ints, rank: bool
) -> tuple[list[Candidate], list[int], list[int]]:
    """The rows to show; the columns that are alike in all clusters; and those without room."""
    z_scores = np.nan_to_num([each.z_scores for each in candidates])
    between = z_scores**2 @ sizes / sizes.sum()  # the share of the variance
    # Random labels would seldom reach this: the mean of a chi-square and two of its deviations.
    freedom = len(sizes) - 1
    by_chance = min((freedom + 2 * np.sqrt(2 * freedom)) / sizes.sum(), _PLAIN_SHARE_OF_VARIANCE)
    differs = (np.abs(z_scores).max(axis=1) >= _LEAST_Z) & (between >= by_chance)
    if not rank or not differs.any():
        differs[:] = True
    chosen: list[int] = []
    levels: Counter[int] = Counter()
    for at in np.argsort(-between, kind="stable").tolist():
        position = candidates[at].position
        has_room = len(chosen) < _MOST_LINES and levels[position] < max(
            _MOST_LEVELS_SHOWN, len(sizes)
        )
        if differs[at] and has_room:
            chosen.append(at)
            levels[position] += 1
    differing = {each.position for each, does in zip(candidates, differs, strict=True) if does}
    absent = [at for at in dict.fromkeys(each.position for each in candidates) if not levels[at]]
    shown = [candidates[at] for at in (chosen if rank else sorted(chosen))]
    return (
        shown,
        [at for at in absent if at not in differing],
        [at for at in absent if at in differing],
    )


def _moments(frame: Frame, positions: list[int], weights: Floats | None) -> tuple[Floats, Floats]:
    def of_slab(start: int, slab: Floats) -> Floats:
        own = np.ones(len(slab)) if weights is None else weights[start : start + len(slab)]
        origin = np.nan_to_num(np.fmax.reduce(slab))
        values = slab - origin
        masses = np.full(len(origin), own.sum())
        if np.isnan(values.sum()):
            masses = own @ ~np.isnan(values)
            values = np.nan_to_num(values)
        means = own @ values / np.where(masses, masses, 1)
        return np.array([masses, origin + means, own @ values**2 - masses * means**2])

    masses, means, squares = np.moveaxis(
        map_slabs(frame, positions, Layout.plain(positions), of_slab), 1, 0
    )
    total = np.where(masses.sum(axis=0), masses.sum(axis=0), np.nan)
    mean = means[0] + (masses * (means - means[0])).sum(axis=0) / total
    spread = (squares + masses * (means - mean) ** 2).sum(axis=0)
    return mean, np.sqrt(np.maximum(spread, 0) / np.where(total > 1, total - 1, total))


def _times(
    frame: Frame, position: int, codes: Ints, count: int, stat: str, weights: Floats | None
) -> Candidate:
    ticks, is_missing, per_day, _ = frame.ticks(position)
    days, everyone = np.where(is_missing, np.nan, ticks / per_day)[None], np.zeros_like(codes)
    values = summarise(days, codes, count, stat, weights)[0]
    overall, deviation = (
        summarise(days, everyone, 1, each, weights).item() for each in (stat, "std")
    )
    name, cells = canvas.as_text(frame.names[position]), np.append(values, overall)
    z_scores = (values - overall) / (deviation or np.inf)
    if frame.kinds[position] is Kind.DATE:
        return Candidate(position, name, z_scores, partial(_dates_as_text, cells, deviation))
    write = partial(canvas.numbers_as_text, cells, deviation)
    return Candidate(position, f"{name} (days)", z_scores, write)


def _dates_as_text(days: Floats, deviation: float) -> list[str]:
    unit, per_day = ("m", 1440) if 0 < deviation < 1 else ("D", 1)
    return [
        "–"
        if np.isnan(day)
        else str(np.datetime64(int(day * per_day // 1), unit)).replace("T", " ")  # type: ignore[call-overload]
        for day in days
    ]


def _levels(
    frame: Frame, position: int, codes: Ints, count: int, weights: Floats | None
) -> Iterator[Candidate]:
    values, levels = frame.levels(position)
    kind, name = frame.kinds[position], canvas.as_text(frame.names[position], 30)
    sizes = np.bincount(values + 1, minlength=len(levels) + 1)[1:]
    if not sizes.any() or (kind is Kind.TEXT and len(levels) > max(sizes.sum() / 2, count)):
        return
    kept = np.arange(len(levels))
    if kind is not Kind.ORDERED:
        kept = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_LEVELS_COUNTED])
    # After the levels that are kept come the other levels, and the gaps.
    slots = np.append(np.full(len(levels), len(kept)), len(kept) + 1)
    slots[kept] = np.arange(len(kept))
    width = len(kept) + 2
    table = np.bincount((codes + 1) * width + slots[values], weights, (count + 1) * width)
    table = table.reshape(-1, width)[:, :-1]
    table = np.vstack([table[1:], table.sum(axis=0)])
    totals = table.sum(axis=1, keepdims=True)
    shares = table[:, :-1] / np.where(totals, totals, np.nan)
    answers = [canvas.as_text(levels[at], 24) for at in kept]
    if kind in ARITHMETIC:
        yield _share(position, name, shares @ np.array(levels, np.float64))
    elif len(levels) == 2:  # the other level says the same
        yield _share(position, f"{name}: {answers[1]}", shares[:, 1])
    elif kind is Kind.ORDERED and len(levels) > 2:
        yield _ordered(position, name, answers, shares)
    else:
        for answer, own in zip(answers, shares.T, strict=True):
            yield _share(position, f"{name}: {answer}", own)


def _share(position: int, name: str, shares: Floats) -> Candidate:
    """The last of `shares` is that of all rows."""
    overall = shares[-1]
    z_scores = (shares[:-1] - overall) / (np.sqrt(max(overall * (1 - overall), 0)) or np.inf)
    return Candidate(position, name, z_scores, lambda: list(map(_share_as_text, shares)))


def _share_as_text(share: float) -> str:
    if np.isnan(share):
        return "–"
    if 1e-12 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-12 else f"{share:.0%}"


def _ordered(position: int, name: str, answers: list[str], shares: Floats) -> Candidate:
    """Each cluster's median answer, coloured by its mean rank."""
    reached = np.cumsum(shares, axis=1)
    has_answers = ~np.isnan(reached[:, 0])
    medians = (reached >= 0.5 - 1e-12).argmax(axis=1)
    if len(set(medians[has_answers])) == 1 and len(shares) > 2:
        # The same word in every cell says nothing, so the share above the best split is shown.
        splits = [
            _share(position, f"{name} ≥ {answer}", 1 - below)
            for answer, below in zip(answers[1:], reached.T, strict=False)
        ]
        return max(splits, key=lambda split: np.nansum(split.z_scores**2))
    ranks = np.arange(len(answers))
    means = shares @ ranks
    deviation = np.sqrt(shares[-1] @ (ranks - means[-1]) ** 2)
    texts = [
        canvas.as_text(answers[median], _LONGEST_ANSWER) if has else "–"
        for median, has in zip(medians, has_answers, strict=True)
    ]
    return Candidate(
        position, name, (means[:-1] - means[-1]) / (deviation or np.inf), lambda: texts
    )
