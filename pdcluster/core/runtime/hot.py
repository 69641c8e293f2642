"""Work that starts in the interpreter, and is compiled only once that has cost time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# One call counts for at most this share of the patience, because a first call also spends time on
# loading or compiling the kernels that it calls.
_LARGEST_SHARE_OF_A_CALL = 1 / 4
# And for at least this share: fifty calls are a loop, in which even microseconds add up.
_LEAST_SHARE_OF_A_CALL = 1 / 50

_forced: ContextVar[bool | None] = ContextVar("forced", default=None)


@contextmanager
def forced(is_hot: bool) -> Iterator[None]:
    """Take the compiled path, or the interpreted one, whatever the clock says."""
    token = _forced.set(is_hot)
    try:
        yield
    finally:
        _forced.reset(token)


def switch_when_hot(
    interpreted: Function, compile: Callable[[], Function], patience: float
) -> Function:
    """`interpreted` until it has taken `patience` seconds in all, then what `compile` returns.

    The two must give the same bits.
    """
    compiled = cache(compile)
    share_spent = 0.0

    def call(*arguments: Any) -> Any:
        nonlocal share_spent
        is_hot = _forced.get()
        if is_hot is None:
            is_hot = share_spent > 1
        if is_hot:
            return compiled()(*arguments)
        start = time.perf_counter()
        result = interpreted(*arguments)
        share = (time.perf_counter() - start) / patience
        share_spent += min(max(share, _LEAST_SHARE_OF_A_CALL), _LARGEST_SHARE_OF_A_CALL)
        return result

    return cast(Function, call)
