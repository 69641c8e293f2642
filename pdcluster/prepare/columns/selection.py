"""Which of a frame's columns are features, and why the others are not."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pdcluster.arguments import is_several
from pdcluster.frames.base import ARITHMETIC, CATEGORICAL, NUMERIC, TIMES, Frame, Kind
from pdcluster.frames.per_row import Roles
from pdcluster.messages import joined, named
from pdcluster.prepare.columns import identifiers, misread
from pdcluster.prepare.columns.identifiers import IDENTIFIER, ROW_COUNTER, STORED_LABELS
from pdcluster.prepare.columns.text import HOW_TO_PARSE_DATES, refuse_numbers_as_text, spells_dates
from pdcluster.prepare.options import Names, Options, checked_column_weights

MIXED = (*ARITHMETIC, *CATEGORICAL, *TIMES)
EXCLUDED, ROW_NAMES, EMPTY = "excluded", "row names", "empty"
ADDED = "added"  # by us, so that the user need not hear of it

_NUMBERS_AS_CATEGORIES, _UNEVEN_LISTS = "numbers as categories", "lists of unequal lengths"
_DATES_AS_TEXT = f"dates as text; convert them {HOW_TO_PARSE_DATES}"
# A user may have meant these as features. Nobody expects it of names, dates or a saved index.
_WORTH_A_WARNING = {
    *(IDENTIFIER, STORED_LABELS, ROW_COUNTER, EMPTY, _NUMBERS_AS_CATEGORIES, _UNEVEN_LISTS),
    *(Kind.ORDERED.value, Kind.DURATION.value, _DATES_AS_TEXT),
}
# Below this share of one length, lists are tags or histories, and no vectors with a few faults.
_SHARE_OF_ONE_LENGTH = 0.9
_MOST_LEFT_OUT_NAMED = 30  # a whole questionnaire, so that the names can be copied from the warning
_LATITUDE, _LONGITUDE = (re.compile(word, re.IGNORECASE) for word in ("lat", "lon|lng"))


@dataclass
class Selection:
    frame: Frame
    positions: list[int]
    reasons: dict[int, str]  # why each other column is left out
    names_position: int | None  # of `row_names`
    is_explicit: bool  # whether the user named the features
    is_last_resort: bool = False  # whether they look like identifiers

    @property
    def names(self) -> tuple[Hashable, ...]:
        return self.frame.names_at(self.positions)

    @property
    def left_out(self) -> dict[Hashable, str]:
        reasons = sorted(self.reasons.items())
        return {self.frame.names[position]: why for position, why in reasons if why != ADDED}

    def without(self, reasons: dict[int, str]) -> Self:
        """Without the features that their values rule out, unless no other would be left."""
        narrowed = self
        if reasons:
            positions = [position for position in self.positions if position not in reasons]
            narrowed = replace(self, positions=positions, reasons=self.reasons | reasons)
        if (
            narrowed.positions
            and narrowed.reasons
            and Kind.VECTOR.value in narrowed.reasons.values()
        ):
            narrowed.refuse_vectors_beside_features()
        return narrowed.with_last_resort()

    def with_last_resort(self) -> Self:
        """If there is no feature yet, the vectors, or else what looked like identifiers."""
        if self.positions:
            return self
        for kinds in ((Kind.VECTOR.value,), (ROW_COUNTER,), (IDENTIFIER, STORED_LABELS)):
            if positions := self._left_out_as(kinds):
                if kinds == (Kind.VECTOR.value,) and len(positions) > 1:
                    self.refuse_vectors_beside_features()
                reasons = {at: why for at, why in self.reasons.items() if at not in positions}
                is_doubtful = kinds != (Kind.VECTOR.value,)
                return replace(
                    self, positions=positions, reasons=reasons, is_last_resort=is_doubtful
                )
        raise self._nothing_to_use()

    def refuse_vectors_beside_features(self) -> None:
        names = [self.frame.names[position] for position in self._left_out_as([Kind.VECTOR.value])]
        if names:
            others = list(self.names) or names[1:]
            raise ValueError(
                f"Column {names[0]!r} holds vectors, and the frame also has "
                f"{named('column', others)}. Say which to cluster on, as with "
                f"columns=[{names[0]!r}], or leave the vectors out with exclude=."
            )

    def _left_out_as(self, reasons: Sequence[str]) -> list[int]:
        return sorted(position for position, reason in self.reasons.items() if reason in reasons)

    def _nothing_to_use(self) -> ValueError:
        left_out = _with_reasons(self.left_out)
        return ValueError(
            "The frame has no numeric column to use. "
            + (f"Left out: {left_out}. " if left_out else "")
            + "Check how it was read, convert columns to numbers, or name categories in columns=."
        )

    def note(self) -> str | None:
        """What a warning should say of the columns that were left out unasked."""
        categories = self.is_last_resort and self._left_out_as([kind.value for kind in CATEGORICAL])
        if categories and identifiers.suspicious_names(self.frame).keys() >= set(self.positions):
            names = [self.frame.names[position] for position in categories]
            return (
                f"The only numbers are in {named('column', self.names)}, which may be no "
                f"measurement. To cluster on {named('column', names)} instead, pass columns=, or "
                "use metric='gower' in hclust or kmedoids."
            )
        if _WORTH_A_WARNING.isdisjoint(self.reasons.values()):
            return None
        surprises = {name: why for name, why in self.left_out.items() if why in _WORTH_A_WARNING}
        return (
            f"Left out of the features: {_with_reasons(surprises)}. To use a column, name the "
            "features in columns=; to leave it out without this warning, name it in exclude= or "
            "row_names=."
        )

    def with_latitude_first(self) -> Self:
        """For a pair of coordinates, whose names may show that they come the other way round."""
        first, second = map(str, self.names)
        if _LONGITUDE.search(first) and _LATITUDE.search(second) and not _LATITUDE.search(first):
            return replace(self, positions=self.positions[::-1])
        return self


def _with_reasons(left_out: dict[Hashable, str]) -> str:
    return joined([f"{name!r} ({why})" for name, why in left_out.items()], _MOST_LEFT_OUT_NAMED)


def as_list(names: Names, known: Frame | Sequence[Hashable]) -> list[Any]:
    """One name, or any iterable of them."""
    if names is None:
        return []
    # A tuple is one name if the frame has it, as with MultiIndex columns.
    is_one_name = not is_several(names) or (isinstance(names, tuple) and names in known)
    return [names] if is_one_name else list(names)  # type: ignore[arg-type]


def positions_of(frame: Frame, names: Names, argument: str) -> list[int]:
    if names is None:
        return []
    positions = frame.positions(as_list(names, frame), f"{argument}= names")
    return positions if positions is frame.every_position else list(dict.fromkeys(positions))


def _without(positions: list[int], unwanted: dict[int, str]) -> list[int]:
    return [at for at in positions if at not in unwanted] if unwanted else positions


def _left_out_on_request(frame: Frame, options: Options) -> tuple[dict[int, str], int | None]:
    """The reasons, and the position of `row_names`."""
    reasons = dict.fromkeys(positions_of(frame, options.get("exclude"), "exclude"), EXCLUDED)
    for name, weight in checked_column_weights(options.get("column_weights")).items():
        (position,) = frame.positions([name], "column_weights= names")
        if weight == 0:
            reasons[position] = "weight 0"
    if options.get("row_names") is None:
        return reasons, None
    (names_position,) = frame.positions([options["row_names"]], "row_names= names")
    return reasons | {names_position: ROW_NAMES}, names_position


def select(
    frame: Frame, options: Options, roles: Roles, mixed: bool = False, height: int | None = None
) -> Selection:
    """The features, as far as names and types tell. A `mixed` metric takes more than numbers.

    `frame` may be evenly spaced rows of one that has `height` rows.
    """
    requested, names_position = _left_out_on_request(frame, options)
    everyone = frame.every_position
    if options.get("columns") is not None:
        chosen = positions_of(frame, options["columns"], "columns")
        positions = _without(chosen, requested)
        require_kinds(frame, positions, (*MIXED, Kind.VECTOR))
        known = roles | requested
        others = set(everyone).difference(positions)
        reasons = {position: known.get(position, "not chosen") for position in others}
        return Selection(frame, positions, reasons, names_position, True).with_last_resort()
    misread.refuse_unsplit(frame)
    reasons = misread.leftovers(frame, height or frame.height)
    for position in frame.index_columns():
        reasons[position] = misread.SAVED_INDEX
    for position in frame.cluster_columns():
        reasons[position] = "cluster labels"
    reasons |= roles | requested
    for position, reason in identifiers.named_like_identifiers(frame).items():
        if mixed or frame.kinds[position] in ARITHMETIC:
            reasons.setdefault(position, reason)
    for position in () if frame.is_plain else everyone:
        if position not in reasons and (why := _reason_by_kind(frame, position, mixed)):
            reasons[position] = why
    positions = _without(everyone, reasons)
    selection = Selection(frame, positions, reasons, names_position, False).with_last_resort()
    if frame.has_duplicate_names:
        frame.refuse_duplicates(selection.names)
    return selection


def described_columns(
    frame: Frame,
    options: Options,
    roles: Roles,
    features: Sequence[Hashable] | None = None,
    left_out: dict[Hashable, str] | None = None,
) -> tuple[list[int], int | None]:
    """The columns that describe clusters, and that of `row_names`. No text is refused here.

    Given a fit's `features` and what it `left_out`, other numbers do not count.
    """
    unwanted, names_position = _left_out_on_request(frame, options)
    if options.get("columns") is not None:
        positions = positions_of(frame, options["columns"], "columns")
        positions = _without(positions, unwanted)
        require_kinds(frame, [at for at in positions if frame.kinds[at] is not Kind.TEXT], MIXED)
        return positions, names_position
    misread.refuse_unsplit(frame)
    used = set() if features is None else set(frame.positions(features, "The fit uses"))
    no_data = {*roles, *frame.cluster_columns(), *frame.index_columns()}
    no_data.update(
        at for at, why in misread.leftovers(frame, frame.height).items() if why != IDENTIFIER
    )
    unwanted |= dict.fromkeys(no_data - used, "no data")
    positions = _without(frame.every_position, unwanted)
    if not frame.is_plain:
        positions = [position for position in positions if frame.kinds[position] in MIXED]
    if left_out is not None and len(used) < len(frame.names):
        passed_over = {
            name for name, why in left_out.items() if why in (EXCLUDED, ROW_NAMES, EMPTY)
        }
        positions = [
            position
            for position in positions
            if position in used
            or (frame.kinds[position] not in NUMERIC and frame.names[position] not in passed_over)
        ]
    if frame.has_duplicate_names:
        frame.refuse_duplicates([frame.names[position] for position in positions])
    return positions, names_position


def _reason_by_kind(frame: Frame, position: int, mixed: bool) -> str | None:
    kind = frame.kinds[position]
    if kind in ARITHMETIC:
        return None
    if frame.is_blank(position):
        return EMPTY
    if kind is Kind.COMPLEX:
        require_kinds(frame, [position])
    if kind is Kind.VECTOR and not _has_one_length(frame, position):
        return _UNEVEN_LISTS
    if kind is Kind.TEXT:
        refuse_numbers_as_text(frame, position, takes_categories=mixed)
        if mixed and spells_dates(frame, position):
            return _DATES_AS_TEXT
    if mixed and kind in MIXED:
        is_nominal = kind in (Kind.TEXT, Kind.CATEGORY)
        return IDENTIFIER if is_nominal and identifiers.holds_names(frame, position) else None
    if kind is Kind.CATEGORY and frame.has_numbers_for_levels(position):
        return _NUMBERS_AS_CATEGORIES
    return kind.value


def _has_one_length(frame: Frame, position: int) -> bool:
    counts = np.bincount(frame.vector_lengths(position))[1:]
    return bool(counts.any() and counts.max() >= _SHARE_OF_ONE_LENGTH * counts.sum())


def require_kinds(
    frame: Frame, positions: Iterable[int], kinds: Sequence[Kind] = ARITHMETIC
) -> None:
    """Raise unless columns that were asked for by name can serve."""
    for position in () if frame.is_plain and Kind.FLOAT in kinds else positions:
        kind = frame.kinds[position]
        if kind is Kind.TEXT:
            refuse_numbers_as_text(frame, position, takes_categories=kind in kinds)
            if Kind.DATE in kinds and spells_dates(frame, position):
                raise TypeError(
                    f"Column {frame.names[position]!r} is text that spells dates. Convert it "
                    f"{HOW_TO_PARSE_DATES}. If it holds categories, give it a categorical type."
                )
        # Readers give a column without a single value any type; it then counts as missing.
        if kind not in kinds and not frame.is_blank(position):
            raise TypeError(
                f"Column {frame.names[position]!r} cannot be a feature: it is {kind.value}, "
                f"where {kinds[0].value} are needed. Convert it, or leave it out."
            )
