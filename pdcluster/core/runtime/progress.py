"""A progress bar that appears only once work has proved slow."""

import sys
import threading
import warnings
from contextvars import ContextVar
from time import monotonic
from typing import Any, Self

from pdcluster.core.runtime import settings
from pdcluster.core.runtime.threads import checkpoint

_SECONDS_BEFORE_SHOWING = 2.0  # a bar for shorter work would only flicker

_inside_another: ContextVar[bool] = ContextVar("inside_another", default=False)


def is_watched() -> bool:
    """Whether this is a notebook, or the error stream is a terminal."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def is_wanted() -> bool:
    chosen = settings.current().progress
    return is_watched() if chosen is None else chosen


class Progress:
    """Counts steps of work from any thread. Of nested bars, only the outermost shows."""

    def __init__(self, title: str, total: int | None = None, unit: str = "step") -> None:
        self._title, self._total, self._unit = title, total, unit
        self._done = 0
        self._bar: Any = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._silent = _inside_another.get()
        self._token = _inside_another.set(True)
        self._started = monotonic()
        return self

    def __exit__(self, *exception: object) -> None:
        _inside_another.reset(self._token)
        if self._bar is not None:
            self._bar.close()

    def advance(self, steps: int = 1) -> None:
        checkpoint()
        if self._silent:
            return
        with self._lock:
            self._done += steps
            if self._bar is not None:
                self._bar.update(steps)
            elif monotonic() - self._started > _SECONDS_BEFORE_SHOWING:
                self._show()

    def _show(self) -> None:
        if not is_wanted():
            self._silent = True
            return
        # tqdm warns in a notebook without widgets, where its text bar serves as well.
        with warnings.catch_warnings(action="ignore"):
            from tqdm.auto import tqdm
        self._bar = tqdm(
            desc=self._title, total=self._total, initial=self._done, unit=self._unit, leave=False
        )
