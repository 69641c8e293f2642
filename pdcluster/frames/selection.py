"""Which of a frame's columns are features."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from pdcluster.arguments import is_several
from pdcluster.frames import misread
from pdcluster.frames.base import NUMERIC, Frame, Kind
from pdcluster.messages import listed

Names: TypeAlias = Hashable | Iterable[Hashable]

CATEGORICAL = (Kind.TEXT, Kind.CATEGORY, Kind.ORDERED)
MIXED = (*NUMERIC, Kind.BOOLEAN, Kind.TIME, *CATEGORICAL)


class Selection(NamedTuple):
    positions: list[int]
    left_out: dict[Hashable, str]  # the reason for each other column
    names_position: int | None  # of `row_names`
    is_explicit: bool  # whether the user named the features


def positions_of(frame: Frame, names: Names, argument: str) -> list[int]:
    """Where the columns of an argument are: one name, or any iterable of them."""
    if names is None:
        return []
    # A tuple is one name if the frame has it, as with MultiIndex columns.
    is_list = is_several(names) and not (isinstance(names, tuple) and names in frame)
    several: list[Any] = list(names) if is_list else [names]  # type: ignore[arg-type]
    return list(dict.fromkeys(frame.positions(several, f"{argument}= names")))


def select(
    frame: Frame,
    columns: Names,
    exclude: Names,
    row_names: Hashable = None,
    *,
    roles: Sequence[tuple[int, str]] = (),
    kinds: Sequence[Kind] = NUMERIC,
) -> Selection:
    """The features: `columns`, or else every column of those `kinds` that has no other role."""
    reasons = dict.fromkeys(positions_of(frame, exclude, "exclude"), "excluded")
    names_position = None
    if row_names is not None:
        (names_position,) = frame.positions([row_names], "row_names= names")
        reasons[names_position] = "row names"

    if columns is None:
        misread.refuse_unsplit(frame)
        reasons = dict(roles) | reasons
        reasons = _reasons_to_leave_out(frame, kinds, skip=reasons) | reasons
        positions = [position for position in range(len(frame.names)) if position not in reasons]
        frame.refuse_duplicates([frame.names[position] for position in positions])
    else:
        named = positions_of(frame, columns, "columns")
        positions = [position for position in named if position not in reasons]
        require_kinds(frame, positions, kinds)
        reasons = dict(roles) | reasons
        others = set(range(len(frame.names))).difference(positions)
        reasons = {position: reasons.get(position, "not in columns=") for position in others}

    left_out = {frame.names[position]: reasons[position] for position in sorted(reasons)}
    if not positions:
        why = listed([_Plain(f"{name!r} ({reason})") for name, reason in left_out.items()], most=8)
        raise ValueError(
            "The frame has no numeric column to use. "
            + (f"Left out: {why}. " if left_out else "")
            + "Check how it was read, convert columns to numbers, or name booleans in columns=."
            + ("" if frame.height else " If it has no rows, that is the cause.")
        )
    return Selection(positions, left_out, names_position, columns is not None)


class _Plain(str):
    __repr__ = str.__str__


def _reasons_to_leave_out(
    frame: Frame, kinds: Sequence[Kind], skip: dict[int, str]
) -> dict[int, str]:
    reasons = misread.leftovers(frame) | dict.fromkeys(frame.index_columns(), "saved index")
    reasons |= dict.fromkeys(frame.cluster_columns(), "cluster labels")
    for position in [at for at, kind in enumerate(frame.kinds) if kind not in NUMERIC]:
        kind = frame.kinds[position]
        if position in skip or position in reasons:
            continue
        if kind is Kind.COMPLEX:
            require_kinds(frame, [position], kinds)
        if kind is Kind.TEXT:
            misread.refuse_numbers_as_text(frame, position)
        if kind not in kinds:
            reasons[position] = kind.value
    return reasons


def require_kinds(frame: Frame, positions: Iterable[int], kinds: Sequence[Kind] = NUMERIC) -> None:
    """Raise unless columns that were asked for by name can serve. A boolean counts as 0 and 1."""
    for position in positions:
        kind = frame.kinds[position]
        if kind in kinds or kind is Kind.BOOLEAN:
            continue
        if kind is Kind.TEXT:
            misread.refuse_numbers_as_text(frame, position)
        # Readers give a column without a single value any type; it then counts as missing.
        if frame.is_blank(position):
            continue
        gower = " Trees can use such columns with metric='gower'." if kind in CATEGORICAL else ""
        raise TypeError(
            f"Column {frame.names[position]!r} cannot be a feature: it is {kind.value}. "
            f"Convert it to real numbers, or leave it out with columns= or exclude=.{gower}"
        )
