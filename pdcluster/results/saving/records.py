"""Dataclasses as JSON and back, field by field, to the bit.

A class with a `kind` is one of several that may fill a field, and its record names it. So a new
step, assigner or method needs no new format: a release that lacks it says so.
"""

import dataclasses
import math
import types
from collections.abc import Hashable, Iterator
from functools import cache
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints

_ARRAY_TYPES: dict[Any, type] = {Floats: np.float64, Ints: np.int64, Bools: np.bool_}


class UnknownKindError(ValueError):
    """The file has a part that a later release added."""


def encoded(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        kind = {"kind": value.kind} if hasattr(value, "kind") else {}
        fields = dataclasses.fields(value)
        return kind | {field.name: encoded(getattr(value, field.name)) for field in fields}
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "f" and np.isnan(value).any():
            return np.where(np.isnan(value), None, value).tolist()  # type: ignore[call-overload]
        return value.tolist()
    if isinstance(value, dict):  # only reasons for leaving columns out, whose names are for show
        return [[str(name), reason] for name, reason in value.items()]
    if isinstance(value, tuple):
        return list(map(encoded, value))
    plain = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    if isinstance(plain, float) and not math.isfinite(plain):
        return str(plain)
    if plain is not None and not isinstance(plain, str | int | float):
        raise TypeError(
            f"The name {value!r} cannot be written to JSON. Rename the columns to text, as with "
            "frame.rename(columns=str), and fit again; or name the clusters with relabel."
        )
    return plain


def decoded(hint: Any, record: Any) -> Any:
    """The value of type `hint` that `encoded` turned into `record`."""
    if get_origin(hint) in (Union, types.UnionType):
        (hint,) = set(get_args(hint)) - {type(None)}
        return None if record is None else decoded(hint, record)
    if hint in _ARRAY_TYPES:
        array: Any = np.array(_checked(record, list), _ARRAY_TYPES[hint])
        if np.isinf(array).any():
            raise ValueError("an infinite value")
        return array
    if hint is Hashable:
        return (
            tuple(decoded(hint, part) for part in record)
            if isinstance(record, list)
            else _name(record)
        )
    if get_origin(hint) is tuple:
        return tuple(decoded(get_args(hint)[0], item) for item in _checked(record, list))
    if get_origin(hint) is dict:
        return dict(_checked(record, list))
    if dataclasses.is_dataclass(hint):
        return _instance(hint, _checked(record, dict))
    return float(record) if hint is float else _checked(record, hint)


def _checked(record: Any, kind: type) -> Any:
    if type(record) is not kind:
        raise TypeError(f"expected {kind.__name__}, got {record!r:.40}")
    return record


def _name(record: Any) -> Hashable:
    if isinstance(record, dict):
        raise TypeError(f"expected a name, got {record!r:.40}")
    return record  # type: ignore[no-any-return]


def _instance(base: Any, record: dict[str, Any]) -> Any:
    record, chosen = dict(record), base
    if "kind" in get_type_hints(base):
        kind = record.pop("kind")
        chosen = next((each for each in _subclasses(base) if vars(each).get("kind") == kind), None)
        if chosen is None:
            raise UnknownKindError(f"{base.__name__.lower()} {kind!r}")
    hints = _field_hints(chosen)
    if unknown := record.keys() - hints.keys():
        raise UnknownKindError(f"field {min(unknown)!r}")
    # A field that an earlier release did not write takes its default.
    return chosen(**{name: decoded(hints[name], value) for name, value in record.items()})


@cache
def _field_hints(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def _subclasses(base: Any) -> Iterator[Any]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
