"""`rules`."""

from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.prepare.options import ColumnChoice
from pdcluster.prepare.traits import Trait, Unit
from pdcluster.results.describing.rule_text import rule_table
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

    Parameters
    ----------
    labels, weights
        As in `explain`, which also says which columns count.
    depth
        The most conditions that a row must meet, as in a decision tree of that depth. From 2 on,
        a rule may offer an alternative after ``or``, if that makes it clearly better.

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
    traits, columns = read.traits.as_columns()
    codes, row_weights = read.codes, read.weights
    has_gaps = np.isnan(columns).any(axis=1).tolist()
    if codes.min() < 0:
        rows = np.flatnonzero(codes >= 0)
        columns, codes, row_weights = columns.take(rows, axis=1), codes[rows], row_weights[rows]
    is_unordered = np.array([trait.unit is Unit.UNORDERED for trait in traits])
    ladders, count = list(map(_ladder, traits)), len(read.census.naming)
    found = find_rules(columns, is_unordered, ladders, codes, count, row_weights, depth)
    return rule_table(type(read.traits.frame), read.census, found, traits, has_gaps)


def _ladder(trait: Trait) -> "Ladder":
    from pdcluster.core.describing import rounding

    if trait.unit in (Unit.DATE, Unit.ZONED_DATE):
        return rounding.date_ladder
    if trait.unit in (Unit.DURATION, Unit.TIME_OF_DAY):
        return rounding.duration_ladder
    if trait.unit is Unit.NUMBER:
        return partial(rounding.ladder_in_type, np.dtype(f"float{trait.float_bits}"))
    return rounding.rank_ladder
