"""Refusing work that would not fit, before it allocates.

Free memory shrinks as a call allocates, but `max_memory` does not. So under `max_memory` each call
keeps an account of what it holds, and every check adds that to the need. Without `max_memory`
there is no account, and only `fits` and `require` do anything.
"""

import sys
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from numpy.typing import NDArray

from pdcluster.core.runtime import settings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Asking the system costs more than a small fit does, and this much is always there.
_ALWAYS_FREE = 16_000_000
# A pass over the rows goes a block at a time, of a megabyte, and has a temporary like it.
_BUFFER_BYTES_PER_THREAD = 2_200_000
# By default, threads are limited so that their buffers take an eighth of `max_memory`.
_BYTES_FOR_A_THREAD, _LEAST_THREADS = 8 * _BUFFER_BYTES_PER_THREAD, 2


@dataclass
class _Account:
    held: int = 0
    in_matrices: int = 0  # the part of it that passes go over, in buffers
    # The shares of tasks on other threads. Optional copies leave them alone, but they never cause
    # a refusal, which must not depend on timing.
    left_to_others: int = 0

    def add(self, count: int, in_matrices: int = 0) -> None:
        self.held += count
        self.in_matrices += in_matrices


_account: ContextVar[_Account | None] = ContextVar("account", default=None)


def accounted(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Give each call an account, which starts with what its caller holds and ends with it."""

    @wraps(function)
    def call(*given: Arguments.args, **named: Arguments.kwargs) -> Result:
        if settings.current().max_memory is None:
            return function(*given, **named)
        token = _account.set(replace(_account.get() or _Account()))
        try:
            return function(*given, **named)
        finally:
            _account.reset(token)

    return call


def share_among(threads: int) -> None:
    """Give this thread's context an account of its own, with an equal share of what is left."""
    if (outer := _account.get()) is not None:
        spare = max(room() - outer.left_to_others, 0)
        _account.set(replace(outer, left_to_others=outer.left_to_others + spare - spare // threads))


def hold(array: NDArray[Any], beside: int = 0) -> None:
    """Count `array`, and so many bytes that go with it, for as long as it lives."""
    if (account := _account.get()) is not None:
        count, in_matrices = array.nbytes + beside, array.nbytes if array.ndim == 2 else 0
        account.add(count, in_matrices)
        weakref.finalize(array, account.add, -count, -in_matrices)


def set_aside(count: int) -> None:
    """Count so many bytes until the innermost `accounted` function returns."""
    if (account := _account.get()) is not None:
        account.add(count)


def most_threads() -> int:
    limit = settings.current().max_memory
    return sys.maxsize if limit is None else max(limit // _BYTES_FOR_A_THREAD, _LEAST_THREADS)


def buffer_bytes(data_bytes: int) -> int:
    """What threads take to pass over so much data. So that results repeat, all that may run do."""
    return min(data_bytes, most_threads() * _BUFFER_BYTES_PER_THREAD)


def _taken() -> int:
    account = _account.get()
    return 0 if account is None else account.held + buffer_bytes(account.in_matrices)


def room() -> int:
    """What the call has left of `max_memory`. Free memory plays no part, so results repeat."""
    return (settings.current().max_memory or sys.maxsize) - _taken()


def budget() -> int:
    """Bytes that one call may allocate.

    The user's figure stands even if less is reported free: macOS, for one, makes room on demand.
    """
    from pdcluster.core.runtime.machine import free_memory

    return settings.current().max_memory or free_memory()


def _is_within_budget(total: int) -> bool:
    if total <= min(_ALWAYS_FREE, settings.current().max_memory or _ALWAYS_FREE):
        return True
    return total <= budget()


def fits(needed: int) -> bool:
    """Whether there is room for something that the work can do without."""
    account = _account.get()
    return _is_within_budget(needed + (_taken() + account.left_to_others if account else 0))


def require(needed: int, work: str, instead: str) -> None:
    """Raise `MemoryError` unless `needed` bytes fit; `instead` is a sentence on what would."""
    taken = _taken()
    if _is_within_budget(needed + taken):
        return
    beside = f" beside {spell_bytes(taken)} for the rest of the call" if taken else ""
    source = "max_memory is" if settings.current().max_memory else "there is only"
    raise MemoryError(
        f"{work} needs {spell_bytes(needed)} ({needed:,} bytes){beside}, "
        f"but {source} {spell_bytes(budget())}. {instead}"
    )


def expect(
    estimate: int, work: str, rows: int, instead: str = "Allow more memory, or use fewer rows."
) -> None:
    """`require` for an estimate that errs upwards, and so is only held against `max_memory`.

    `work` is followed by the number of rows, as in "Finding rules for".
    """
    if settings.current().max_memory is not None and estimate > room():
        require(estimate, f"{work} {rows:,} rows", instead)


def reserve(estimate: int, work: str, rows: int) -> None:
    """`expect`, and then `set_aside`."""
    expect(estimate, work, rows)
    set_aside(estimate)


def spell_bytes(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"
