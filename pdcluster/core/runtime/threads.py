"""Running serial, GIL-free kernels side by side.

Numba's own `parallel=True` aborts when two threads call it and breaks forked children, so the
threads are Python's. Split work into tasks that do not depend on the thread count and combine
the results in task order: they then repeat to the bit.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from pdcluster.core.runtime import memory, settings

Task = TypeVar("Task")
Result = TypeVar("Result")

# For each enclosing `run_tasks`, the errors of its tasks.
_enclosing: ContextVar[tuple[list[BaseException], ...]] = ContextVar("enclosing", default=())


def thread_count() -> int:
    from pdcluster.core.runtime.machine import usable_cores

    return settings.current().threads or usable_cores()


@cache
def _pool(helpers: int, process_id: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(helpers, thread_name_prefix="pdcluster")


def checkpoint() -> None:
    """Abandon this task if a sibling failed. Ctrl-C reaches the main thread only."""
    if any(_enclosing.get()):
        raise CancelledError


def run_tasks(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`[work(task) for task in tasks]` on all threads, the caller's included.

    Calls may nest: the caller never waits for a helper that has not started.
    """
    checkpoint()
    if len(tasks) == 1:
        return [work(tasks[0])]
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    unclaimed = iter(range(len(tasks)))
    enclosing = (*_enclosing.get(), errors)

    def claim_tasks() -> None:
        _enclosing.set(enclosing)
        try:
            for position in unclaimed:
                checkpoint()
                results[position] = work(tasks[position])
        except BaseException as error:
            errors.append(error)

    helper_count = thread_count() - 1
    helpers = [
        _pool(helper_count, os.getpid()).submit(copy_context().run, claim_tasks)
        for _ in range(min(helper_count, len(tasks) - 1))
    ]
    try:
        copy_context().run(claim_tasks)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException as interrupt:
        errors.append(interrupt)
        wait([helper for helper in helpers if not helper.cancel()])
    if errors:
        raise errors[0]
    return [results[position] for position in range(len(tasks))]


def run_large_tasks(
    work: Callable[[Task], Result], tasks: Sequence[Task], bytes_each: int
) -> list[Result]:
    """`run_tasks`, but one at a time if there is no room for a task on every thread."""
    if memory.fits(bytes_each * min(len(tasks), thread_count())):
        return run_tasks(work, tasks)
    return [work(task) for task in tasks]


def run_blocks(work: Callable[[int, int], Result], count: int, block_size: int) -> list[Result]:
    """`work(start, stop)` for consecutive blocks that cover `range(count)`."""
    return run_tasks(
        lambda start: work(start, min(start + block_size, count)), range(0, count, block_size)
    )
