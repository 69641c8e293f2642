"""`explain`."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.describing.bands import SLIGHT_CONTRAST
from pdcluster.frames.base import NUMERIC, Kind
from pdcluster.prepare.options import ColumnChoice
from pdcluster.prepare.slabs import map_slabs
from pdcluster.prepare.steps import signed_logarithms
from pdcluster.prepare.traits import Trait, Traits, Unit
from pdcluster.results.describing.findings import MISSING, Finding, Level, Middle, explanation_table
from pdcluster.verbs.reading.described import Described, read_described
from pdcluster.verbs.reading.signatures import returns_description

if TYPE_CHECKING:
    from pdcluster.core.describing.effects import Effects
    from pdcluster.core.describing.moments import Moments

# Between these, the squares of values neither overflow nor vanish, whatever the weights.
_SMALLEST_SQUARED, _LARGEST_SQUARED = 1e-120, 1e120


class _Candidates(NamedTuple):
    found: "Effects"
    subject: Callable[[int], tuple[Trait, Level | None]]  # the trait and level of each row of it


@returns_description
def explain(
    frame: Any,
    labels: Any = None,
    n: int = 5,
    *,
    weights: Any = None,
    **options: Unpack[ColumnChoice],
) -> Any:
    """Say what sets each cluster apart from the whole, strongest first.

    Columns outside the fit count too, but not identifiers, stored labels or mostly unique text.

    Numbers rank as by the test value of FactoMineR's ``catdes``. A level is measured with a
    standard deviation of at least 0.3, so that a rare one cannot outrank what the whole cluster
    shares. An amount is very skewed if its standard deviation is over twice its mean; it is listed
    only where its mean and that of its logarithms differ in the same direction.

    "Slightly" is under 0.5 standard deviations from the other rows, and "much" is from 1.5. For
    skewed amounts those are factors of 1.26 and 2 between the means. Not listed are differences of
    under 0.1 deviations, slight ones of under two standard errors, a level that only one of the
    cluster's rows has, and a column in which under a tenth of the cluster has a value.

    Parameters
    ----------
    labels, weights
        As in `silhouette`. Noise is part of the whole; other rows without a label are left out.
    n
        The most findings for each cluster. Those that are negligible, or within chance, are left
        out.

    Returns
    -------
    A frame of ``cluster``, ``column``, ``level``, ``value``, ``overall`` and ``effect``, which
    prints as sentences. ``value`` is the cluster's mean, or its share of the level. ``effect`` is
    ``value - overall`` in standard deviations of the column, where a level is a column of 0 and 1;
    for very skewed columns and those in the fit's ``log``, it is that of the logarithms.
    ``level`` is null for a mean, and otherwise such as a category, ``True``, "Agree or higher" or
    "(missing)". Times are in days, and dates count from 1970.

    Examples
    --------
    >>> arrests = pdcluster.datasets.usarrests()
    >>> arrests.cluster.explain(arrests.cluster.cutree(3), n=1).sentences[1]
    ['Assault is much higher: 273 on average, against 171 overall.']
    """
    from pdcluster.core.describing.effects import beyond_chance, strongest

    most = arguments.whole_number("n", n)
    read = read_described(frame, labels, weights, options)
    sizes = _sample_sizes(read)
    measured = list(of_measured(read))
    parts = [*measured, *_of_categories(read, sizes)]
    count = len(read.headcount.naming)
    clear = [beyond_chance(part.found, sizes).effects[:, :count] for part in parts]
    effects = np.vstack([np.empty((0, count)), *clear])
    starts = np.cumsum([0, *(len(part.found.effects) for part in parts)])
    rows, codes = strongest(effects, most)
    findings = []
    for row, code in zip(rows.tolist(), codes.tolist(), strict=True):
        number = int(starts.searchsorted(row, "right")) - 1
        (found, subject), own = parts[number], row - int(starts[number])
        cell = (own, code)
        figures = (found.values[cell], found.overall[own], found.effects[cell])
        remarks = (found.contrasts[cell], found.coverage[cell])
        findings.append(Finding(code, *subject(own), *map(float, (*figures, *remarks))))
    described = {each.code for each in findings if abs(each.contrast) >= SLIGHT_CONTRAST}
    undescribed = set(range(count)) - described if measured else ()
    middles = {code: _middle(measured[0], clear[0], code) for code in undescribed}
    return explanation_table(type(read.traits.frame), read.headcount, findings, middles)


def _middle(means: _Candidates, effects: Floats, code: int) -> Middle | None:
    """Of a low, a medium and a high cluster, the medium one is just like the whole."""
    from pdcluster.core.describing.effects import straddling

    for row in straddling(effects).tolist():
        (trait, level), values = means.subject(row), means.found.values[row, :-1]
        if level is None and np.nanmin(values) < values[code] < np.nanmax(values):
            middle = Middle(trait, float(values[code]), float(np.nanmin(values)))
            return None if effects[row, code] else middle  # a finding has said it
    return None


def _sample_sizes(read: Described) -> Floats:
    """Of each group. Whole weights are repeated rows, and any others say nothing of the size."""
    headcount = read.headcount
    if headcount.is_weighted and (read.weights == np.rint(read.weights)).all():
        return np.asarray(
            np.bincount(read.codes + 1, read.weights, read.group_count + 1)[1:], float
        )
    return np.append(headcount.sizes, headcount.noise).astype(np.float64)


def _moments(
    read: Described, traits: Traits, transform: Callable[[Floats], Floats] | None = None
) -> "Moments":
    from pdcluster.core.describing.moments import Moments

    def of_slab(start: int, slab: Floats) -> Moments:
        rows, values = slice(start, start + len(slab)), transform(slab) if transform else slab
        return Moments.of(values.T, read.codes[rows], read.weights[rows], read.group_count)

    return reduce(Moments.merged, map_slabs(traits.frame, traits.measured, traits.layout, of_slab))


def of_measured(read: Described) -> Iterator[_Candidates]:
    from pdcluster.core.describing import effects

    traits = read.traits
    if not traits.measured:
        return
    moments = _moments(read, traits)
    magnitudes = np.where(moments.low <= moments.high, np.maximum(-moments.low, moments.high), 0)
    if np.isinf(magnitudes).any():
        traits.held()
    is_extreme = (magnitudes > _LARGEST_SQUARED) | (magnitudes < _SMALLEST_SQUARED)
    units = np.where(is_extreme & (magnitudes > 0), magnitudes, 1)
    if (units != 1).any():
        moments = _moments(read, traits, lambda slab: slab / units)
    is_flag = effects.are_flags(moments) & (units == 1)

    def subject(column: int) -> tuple[Trait, Level | None]:
        trait = traits.measured_trait(column)
        if trait.unit is Unit.BOOLEAN:
            return trait, Level.of(True)
        return trait, Level.of(1) if is_flag[column] and trait.unit is Unit.NUMBER else None

    found = effects.of_numbers(moments)
    logged = _logged_columns(read, effects.are_skewed(moments), is_flag)
    if len(logged):
        positions = [traits.measured[at] for at in traits.layout.feature_of_column[logged]]
        logarithms = _moments(read, Traits(traits.frame, positions, {}), signed_logarithms)
        of_logarithms = effects.of_logarithms(moments.only(logged), logarithms)
        found.effects[logged] = of_logarithms.effects
        found.contrasts[logged] = of_logarithms.contrasts
    found = found._replace(values=found.values * units[:, None], overall=found.overall * units)
    yield _Candidates(found, subject)

    _, first_columns = np.unique(traits.layout.feature_of_column, return_index=True)
    gappy = first_columns[moments.gaps[first_columns].any(axis=1)]
    if len(gappy):
        yield _Candidates(
            effects.of_gaps(moments.gaps[gappy], (moments.masses + moments.gaps)[0]),
            lambda row: (traits.measured_trait(int(gappy[row]))._replace(element=None), MISSING),
        )


def _logged_columns(read: Described, is_skewed: Bools, is_flag: Bools) -> Ints:
    """The columns of amounts that the fit took logarithms of, or that call for them."""
    traits, is_logged = read.traits, is_skewed.copy()
    features = traits.layout.feature_of_column
    if read.recipe is not None and (names := set(read.recipe.arguments().get("log", ()))):
        is_logged |= np.array([name in names for name in traits.layout.features])[features]
    columns = np.flatnonzero(is_logged & ~is_flag)
    kinds = [traits.frame.kinds[traits.measured[feature]] for feature in features[columns]]
    return columns[np.array([kind in (*NUMERIC, Kind.DURATION) for kind in kinds], np.bool_)]


def _of_categories(read: Described, sizes: Floats) -> Iterator[_Candidates]:
    for position in read.traits.categorical:
        yield from _of_levels(read, sizes, *read.traits.categories(position))


def _of_levels(read: Described, sizes: Floats, trait: Trait, levels: Ints) -> Iterator[_Candidates]:
    from pdcluster.core.describing import effects

    is_ordered = trait.unit is Unit.ORDERED
    counts = effects.count_levels(levels, read.codes, read.weights, read.group_count, is_ordered)

    def subject(row: int) -> tuple[Trait, Level]:
        form, place = divmod(row, len(counts.levels))
        reach = ("", " or lower", " or higher")[form]
        return trait, Level.of(trait.levels[counts.levels[place]], reach)

    if len(counts.levels):
        found = effects.of_ordered(counts) if is_ordered else effects.of_unordered(counts)
        yield _Candidates(effects.beyond_single_rows(found, sizes), subject)
    if counts.gaps.any():
        of_gaps = effects.of_gaps(counts.gaps[None], counts.masses + counts.gaps)
        yield _Candidates(of_gaps, lambda _: (trait, MISSING))
