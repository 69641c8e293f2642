"""Where a long fit shows progress and hears Ctrl-C, and which fits are too short to need it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pdcluster.core.kmeans.rows import WorkingRows
from pdcluster.core.runtime.jit import when_compiled
from pdcluster.core.runtime.progress import Progress

# In units of `scan_work`: about 0.15 ms, which is worth waking a thread for.
LEAST_SHARED_WORK = 12e6
_MOST_SMALL_VALUES = 2**18  # with more, bounds save more than the interpreter costs

_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


def scan_work(count: int, width: int, k: int) -> int:
    """The lane operations of one scan; a core does some 8e10 a second.

    Choosing among the centres costs as much as 8 columns, and a row's upkeep as 4 centres.
    """
    return count * (k + 4) * (width + 8)


def is_small(rows: WorkingRows, k: int) -> bool:
    """Whether thousands of scans fit into one call of compiled code, which cannot hear Ctrl-C.

    Small fits run wholly in compiled code. Large ones run the same functions in the interpreter,
    which shares each pass among threads, and keeps bounds that spare most rows a scan.
    """
    work = scan_work(len(rows.places), len(rows.middle), k)
    return 0 < rows.tiles.size <= _MOST_SMALL_VALUES and work < LEAST_SHARED_WORK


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
