"""The arguments that say how to prepare a frame, declared once for every verb.

A verb takes them as `**options`. The text beside each type is what `help()` shows.
"""

from collections.abc import Hashable, Iterable, Mapping
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

import numpy as np

from pdcluster import arguments

Names: TypeAlias = Hashable | Iterable[Hashable]
Scale: TypeAlias = bool | Literal["robust", "range"]
Missing: TypeAlias = Literal["raise", "drop", "median", "pairwise"]
Options: TypeAlias = Mapping[str, Any]  # any of the classes below


class ColumnChoice(TypedDict, total=False):
    columns: Annotated[
        Names,
        "The columns to use. By default, the numbers and booleans, but not identifiers or stored "
        "labels. Text, categories, dates and durations count only if they are named here.",
    ]
    exclude: Annotated[Names, "The columns to leave out."]
    row_names: Annotated[
        Hashable, "A column that names the rows in trees, pictures and errors. It is not a feature."
    ]


class Transformation(ColumnChoice, total=False):
    log: Annotated[
        bool | Names,
        "The columns to replace by sign(x) * log(1 + abs(x)) before scaling, or ``True`` for all.",
    ]


class Preparation(Transformation, total=False):
    scale: Annotated[
        Scale | None,
        '``True`` standardises the columns; ``"robust"`` and ``"range"`` are as in `scale`. By '
        "default they stay as they are, with a warning if one column swamps the others.",
    ]
    missing: Annotated[
        Missing | None,
        'By default (``"raise"``) a missing value is an error. ``"drop"`` gives incomplete rows a '
        'null label, ``"median"`` fills the gaps, and ``"pairwise"`` compares two rows on the '
        "columns that both have.",
    ]
    column_weights: Annotated[
        Mapping[Any, float] | None,
        "``{name: weight}`` multiplies that column's term of the distance. The others weigh 1.",
    ]


def scaling_method(scale: object) -> str | None:
    if scale is None or isinstance(scale, bool | np.bool_):
        return "standard" if scale else None
    if not isinstance(scale, str) or scale not in ("robust", "range"):
        raise ValueError(f"scale must be True, False, 'robust' or 'range'; got {scale!r}.")
    return scale


def missing_policy(missing: object) -> str:
    if missing is None:
        return "raise"
    return arguments.choice("missing", missing, ("raise", "drop", "median", "pairwise"))


def checked_column_weights(given: Any) -> dict[Hashable, float]:
    if given is None:
        return {}
    if not hasattr(given, "items"):
        raise TypeError(
            f"column_weights must be a dict from a column's name to its weight; got {given!r}."
        )
    weights = {}
    for name, weight in given.items():
        argument = f"The weight of column {name!r} in column_weights"
        weights[name] = arguments.real_number(argument, weight, least=0)
        if np.isinf(weights[name]):
            raise ValueError(f"{argument} must be finite; got {weight}.")
    return weights
