"""Checks of plain arguments, each of which returns the value in its one internal form."""

import math
import reprlib
import secrets
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeGuard

import numpy as np

from pdcluster.messages import did_you_mean, listed

# In quotes, because NumPy loads its generators only when they are first used.
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"

# A frame or an array that was passed by mistake would fill the screen.
_shown = reprlib.Repr()
_shown.maxstring = _shown.maxother = 60


def whole_number(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Integral):
        raise TypeError(f"{name} must be a whole number from {least}; got {_shown.repr(value)}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}; got {value}.")
    return int(value)


def real_number(name: str, value: object, least: float = -math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number; got {_shown.repr(value)}.")
    if math.isnan(value):
        raise ValueError(f"{name} must be a number; got NaN.")
    if float(value) < least:
        raise ValueError(f"{name} must be at least {least:g}; got {value}.")
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {_shown.repr(value)}.")
    return bool(value)


def choice(name: str, value: object, options: Collection[str]) -> str:
    """The option that `value` spells, in any letter case."""
    if isinstance(value, str):
        for option in options:
            if option.lower() == value.lower():
                return option
    error = ValueError if isinstance(value, str) else TypeError
    raise error(
        f"{name} must be one of {listed(options, most=len(options))}; got {_shown.repr(value)}."
        + did_you_mean(value, options)
    )


def seed_or_entropy(seed: object) -> int:
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        return int.from_bytes(seed.bytes(7))
    return secrets.randbits(63) if seed is None else whole_number("seed", seed, least=0)


def is_several(value: object) -> TypeGuard[Iterable[Any]]:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)
