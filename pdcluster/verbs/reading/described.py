"""Reading a frame and its labels for the verbs that say what each cluster is."""

from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.runtime import memory
from pdcluster.frames.base import ARITHMETIC, Frame, Kind
from pdcluster.frames.libraries import wrap
from pdcluster.frames.per_row import Roles, checked_weights
from pdcluster.frames.rows import Rows
from pdcluster.messages import joined
from pdcluster.prepare.columns import telling
from pdcluster.prepare.columns.selection import (
    MIXED,
    ROW_NAMES,
    as_list,
    described_columns,
    positions_of,
)
from pdcluster.prepare.fitting import require_rows
from pdcluster.prepare.options import Options
from pdcluster.prepare.recipe import Recipe
from pdcluster.prepare.traits import Traits
from pdcluster.results.describing.tables import Headcount
from pdcluster.verbs.reading.labelled import GivenLabels, given_labels, given_weights

# An empty column may be named in columns=, and readers give it any type.
_READABLE = (*MIXED, Kind.VECTOR)
_BYTES_PER_ROW = 16  # of temporaries, in counting the rows of each cluster or level


class Described(NamedTuple):
    traits: Traits
    # For every row of the frame: its cluster, one more for noise, or -1 if it does not count.
    codes: Ints
    weights: Floats
    headcount: Headcount
    recipe: Recipe | None

    @property
    def group_count(self) -> int:
        """The clusters, and the noise."""
        return len(self.headcount.naming) + 1


def noise_rows(frame: Frame, given: GivenLabels) -> Bools | None:
    """The rows that the labels' fit saw and put in no cluster. It raises if the rows slipped."""
    if given.fitted is None:
        return None
    is_unlabelled = given.labelling.codes < 0
    if not is_unlabelled.any():
        given.check_order(frame)
        return None
    if (prepared := given.recognised_in(frame, keeps_unlabelled=True)) is None:
        return None
    was_fitted = prepared.matrix.rows.spread_codes(np.zeros(prepared.matrix.count, np.int64)) >= 0
    return is_unlabelled & was_fitted


def set_aside_for_describing(frame: Frame) -> None:
    """Numbers are read a slab at a time, but every other column gets a code for each row."""
    coded = 0 if frame.is_plain else sum(kind not in ARITHMETIC for kind in frame.kinds)
    memory.set_aside(8 * frame.height * (coded + 1))
    passing = _BYTES_PER_ROW * frame.height + memory.buffer_bytes(
        8 * frame.height * len(frame.names)
    )
    memory.expect(passing, "Describing", frame.height)


def read_described(frame: Any, labels: Any, weights: Any, options: Options) -> Described:
    table = wrap(frame)
    given = given_labels(table, labels)
    require_rows(table.height)
    set_aside_for_describing(table)
    codes, count = given.labelling.codes, len(given.labelling.naming)
    if (is_noise := noise_rows(table, given)) is not None:
        codes = np.where(is_noise, count, codes)
    all_weights, weight_roles = given_weights(table, given, weights)
    traits, copies = _traits(table, given, given.roles | weight_roles, options)
    sizes = np.bincount(codes + 1, minlength=count + 2)
    masses: Any = sizes
    if all_weights is not None:
        checked_weights(all_weights, Rows.of(table).keeping(codes >= 0))
        codes = np.where(all_weights > 0, codes, -1)
        all_weights = np.where(codes >= 0, all_weights, 0)
        masses = np.bincount(codes + 1, all_weights, count + 2)
    headcount = Headcount(
        given.labelling.naming,
        sizes=sizes[1:-1],
        shares=masses[1:-1] / masses[1:].sum(),
        is_weighted=all_weights is not None,
        noise=int(sizes[-1]),
        unlabelled=int(sizes[0]),
        copies=copies,
    )
    return Described(
        traits,
        np.require(codes, np.int64, ["C", "W"]),
        np.ones(table.height) if all_weights is None else all_weights,
        headcount,
        None if given.fitted is None else given.fitted.recipe,
    )


def _traits(
    frame: Frame, given: GivenLabels, roles: Roles, options: Options
) -> tuple[Traits, list[Any]]:
    """And the names of the columns that were left out as copies of the labels."""
    is_explicit = options.get("columns") is not None
    named = positions_of(frame, options.get("columns"), "columns")
    vectors = [] if frame.is_plain else _vectors(frame, options)
    if is_explicit:
        others = [frame.names[position] for position in named if position not in vectors]
        positions, _ = described_columns(frame, {**options, "columns": others}, roles)
        positions += [position for position in vectors if position in named]
        reasons: dict[int, str] = {}
        traits = Traits(frame, [at for at in positions if frame.kinds[at] in _READABLE], {})
    else:
        features, row_names = _fitted_columns(frame, given)
        positions, _ = described_columns(frame, options, roles | row_names)
        reasons, codes = telling.untelling_columns(frame, positions, given.labelling, features)
        kept = [position for position in positions if position not in reasons]
        # An element of an embedding means nothing to a reader, so vectors are the last resort.
        traits = Traits(frame, kept or vectors, codes)
    if not traits.positions:
        passed = [f"{frame.names[at]!r} ({why})" for at, why in sorted(reasons.items())]
        raise ValueError(
            "The frame has no column that could describe the clusters"
            + (f", only {joined(passed, 5)}" if passed else "")
            + ". Add some, or name them in columns=."
        )
    copies = sorted(at for at, why in reasons.items() if why == telling.SAME_GROUPS)
    return traits, [frame.names[position] for position in copies]


def _vectors(frame: Frame, options: Options) -> list[int]:
    excluded = as_list(options.get("exclude"), frame)
    return [
        position
        for position, kind in enumerate(frame.kinds)
        if kind is Kind.VECTOR and frame.names[position] not in excluded
    ]


def _fitted_columns(frame: Frame, given: GivenLabels) -> tuple[list[int], Roles]:
    """Where the frame has the features of the labels' fit, and its row names."""
    if given.fitted is None:
        return [], {}
    recipe = given.fitted.recipe
    features = [name for name in recipe.features if name in frame]
    names = [name for name, why in recipe.left_out.items() if why == ROW_NAMES and name in frame]
    row_names = dict.fromkeys(frame.positions(names, "The fit uses"), ROW_NAMES)
    return frame.positions(features, "The fit uses"), row_names
