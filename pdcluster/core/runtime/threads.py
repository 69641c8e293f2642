"""Running serial, GIL-free kernels side by side.

Numba's own `parallel=True` aborts when two threads call it and breaks forked children, so the
threads are Python's. Split work into tasks that do not depend on the thread count and combine
the results in task order: they then repeat to the bit.
"""

import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from pdcluster.core.runtime import memory, settings

Task = TypeVar("Task")
Result = TypeVar("Result")

# For each enclosing `run_tasks`, the errors of its tasks.
_enclosing: ContextVar[tuple[list[BaseException], ...]] = ContextVar("enclosing", default=())
_listener: ContextVar[Callable[[], None] | None] = ContextVar("listener", default=None)
_SECONDS_BETWEEN_QUESTIONS = 0.02  # asking may cost the GIL, and nobody notices so short a wait


def thread_count() -> int:
    from pdcluster.core.runtime.machine import usable_cores

    return settings.current().threads or min(usable_cores(), memory.most_threads())


@cache
def _pool(helpers: int, process_id: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(helpers, thread_name_prefix="pdcluster")


def checkpoint() -> None:
    """Abandon this task if a sibling failed. Ctrl-C reaches the main thread only."""
    if any(_enclosing.get()):
        raise CancelledError
    if (listener := _listener.get()) is not None:
        listener()


@contextmanager
def listening(raise_if_interrupted: Callable[[], None]) -> Iterator[None]:
    """Let checkpoints hear of Ctrl-C on the threads of a library that knows of it."""
    last_asked = time.monotonic()

    def listener() -> None:
        nonlocal last_asked
        if time.monotonic() - last_asked > _SECONDS_BETWEEN_QUESTIONS:
            last_asked = time.monotonic()
            raise_if_interrupted()

    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def run_tasks(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`[work(task) for task in tasks]` on all threads, the caller's included.

    Calls may nest: the caller never waits for a helper that has not started.
    """
    checkpoint()
    if len(tasks) == 1:
        return [work(tasks[0])]
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    unclaimed = deque(range(len(tasks)))  # unlike an iterator, safe to share without the GIL
    enclosing = (*_enclosing.get(), errors)
    threads = max(min(len(tasks), thread_count()), 1)

    def claim_tasks() -> None:
        _enclosing.set(enclosing)
        memory.share_among(threads)
        try:
            while (position := _claim(unclaimed)) is not None:
                checkpoint()
                results[position] = work(tasks[position])
        except BaseException as error:
            errors.append(error)

    helpers = _start_helpers(claim_tasks, len(tasks) - 1)
    try:
        copy_context().run(claim_tasks)
        for helper in helpers:
            if not helper.cancel():
                _result_of(helper)
    except BaseException as interrupt:
        errors.append(interrupt)
        wait([helper for helper in helpers if not helper.cancel()])
    if errors:
        raise errors[0]
    return [results[position] for position in range(len(tasks))]


def run_sheltered(work: Callable[[], Result]) -> Result:
    """For work that must not be cut short. Ctrl-C ends the wait at once, and the work goes on."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    shelter = ThreadPoolExecutor(1, thread_name_prefix="pdcluster")
    try:
        future = shelter.submit(work)
    except RuntimeError:  # the main script has ended, or the system has no thread to spare
        return work()
    finally:
        shelter.shutdown(wait=False)
    return _result_of(future)


def _result_of(future: Future[Result]) -> Result:
    while not future.done():  # on Windows, a wait does not hear Ctrl-C until it ends
        wait([future], _SECONDS_BETWEEN_QUESTIONS)
    return future.result()


def _claim(unclaimed: deque[int]) -> int | None:
    try:
        return unclaimed.popleft()
    except IndexError:
        return None


def _start_helpers(work: Callable[[], None], most: int) -> list[Future[None]]:
    helper_count = thread_count() - 1
    helpers = []
    # A cancelled helper stays in a busy pool's queue, and must not keep the tasks' arrays alive.
    reference = weakref.ref(work)

    def help_out() -> None:
        if (wanted := reference()) is not None:
            wanted()

    # Once the main script has ended a pool takes no more work, and the caller does it alone.
    with suppress(RuntimeError):
        for _ in range(min(helper_count, most)):
            pool = _pool(helper_count, os.getpid())
            helpers.append(pool.submit(copy_context().run, help_out))
    return helpers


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
