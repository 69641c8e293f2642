"""`rules`."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.core.runtime import memory
from pdcluster.prepare.options import ColumnChoice
from pdcluster.prepare.traits import Trait, Unit
from pdcluster.results.describing.rule_text import Column, rule_table
from pdcluster.verbs.reading.described import read_described
from pdcluster.verbs.reading.signatures import returns_description

if TYPE_CHECKING:
    from pdcluster.core.describing.rounding import Ladder


@returns_description
def rules(
    frame: Any,
    labels: Any = None,
    depth: int = 3,
    *,
    weights: Any = None,
    **options: Unpack[ColumnChoice],
) -> Any:
    """Give each cluster a short condition that picks out its rows, with round thresholds.

    The search maximises F1, less a small price for each condition and each digit. It looks at a
    sample of the rows, and at the 100 numeric and 100 categorical columns that part the cluster
    best, and then tunes the thresholds on all rows. Its time grows with rows times clusters.

    Parameters
    ----------
    labels, weights
        As in `explain`, which also says which columns count.
    depth
        The most conditions that a row must meet, as in a decision tree of that depth. From 2 on,
        a rule has alternatives after ``or`` where they make it clearly better, or as good as that
        tree.

    Returns
    -------
    A frame of ``cluster``, ``rule``, ``precision`` (the share of the rows that meet the rule which
    are in the cluster) and ``recall`` (the share of the cluster that meets it). It prints as
    sentences. pandas' ``query`` runs a rule as it stands.

    Examples
    --------
    >>> arrests = pdcluster.datasets.usarrests()
    >>> arrests.cluster.rules(arrests.cluster.cutree(3))["rule"].tolist()
    ['Assault >= 220', '130 <= Assault < 220', 'Assault < 130']
    """
    from pdcluster.core.describing.rules import find_rules

    depth = arguments.whole_number("depth", depth)
    read = read_described(frame, labels, weights, options)
    traits, whole_columns = read.traits.as_columns()
    columns, codes, row_weights = whole_columns, read.codes, read.weights
    if codes.min() < 0:
        rows = np.flatnonzero(codes >= 0)
        width = len(columns) + 3  # with each row's number, code and weight
        memory.reserve(8 * len(rows) * width, "Finding rules for", len(rows))
        columns, codes, row_weights = columns.take(rows, axis=1), codes[rows], row_weights[rows]
    is_unordered = np.array([trait.unit is Unit.UNORDERED for trait in traits])
    ladders, count = list(map(_ladder, traits)), len(read.headcount.naming)
    found = find_rules(columns, is_unordered, ladders, codes, count, row_weights, depth)
    used = {condition.column for each in found for clause in each.rule for condition in clause}
    worded = {column: Column.of(traits[column], whole_columns[column]) for column in used}
    return rule_table(type(read.traits.frame), read.headcount, found, worded)


def _ladder(trait: Trait) -> "Ladder":
    from pdcluster.core.describing import rounding

    if trait.unit is Unit.DATE:
        return rounding.date_ladder if trait.zone is None else partial(_local_ladder, trait)
    if trait.unit in (Unit.DURATION, Unit.TIME_OF_DAY):
        return rounding.duration_ladder
    if trait.unit is Unit.NUMBER:
        return partial(rounding.ladder_in_type, np.dtype(f"float{trait.float_bits}"))
    return rounding.rank_ladder


def _local_ladder(trait: Trait, seconds: float) -> Iterator[tuple[float, float]]:
    """Dates that are round on the clocks of the column's time zone."""
    from pdcluster.core.describing.rounding import date_ladder

    def offset(near: float) -> float:
        return (trait.moment(near).utcoffset() or timedelta()).total_seconds()

    ahead = offset(seconds)
    for below, above in date_ladder(seconds + ahead):
        yield below - offset(below - ahead), above - offset(above - ahead)
