"""Where a long fit shows progress and hears Ctrl-C."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pdcluster.core.runtime.jit import when_compiled
from pdcluster.core.runtime.progress import Progress

_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def paced() -> Iterator[None]:
    """Count the ticks within. Nobody can tell beforehand how many there will be."""
    with Progress("k-means") as progress:
        token = _progress.set(progress)
        try:
            yield
        finally:
            _progress.reset(token)


def tick() -> None:
    if progress := _progress.get():
        progress.advance()


when_compiled(tick, lambda: None)
