"""The user's choices of threads, memory and progress bars."""

import re
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Literal, Self

_BYTES_PER_UNIT = {"": 1} | {
    prefix + binary: base ** (power + 1)
    for power, prefix in enumerate("kmgt")
    for binary, base in (("", 1000), ("i", 1024))
}


@dataclass(frozen=True)
class Settings:
    """What the user asked for; `None` leaves the choice to the machine."""

    threads: int | None = None
    max_memory: int | None = None
    progress: bool | None = None


# Process-wide, not per context: polars runs our expressions on threads of its own.
_current = Settings()


def current() -> Settings:
    return _current


class config:
    """Set threads, memory and progress bars, for good or within a ``with`` block.

    An argument left out keeps its value, and ``"auto"`` restores its default. The settings hold
    for every thread of the process.

    Parameters
    ----------
    threads
        By default, the cores that the process may use. Results never depend on it.
    max_memory
        Bytes, or text such as ``"2 GB"`` or ``"512 MiB"``. Work that needs more is refused before
        it starts. By default, the memory that the process can still get; a figure given here
        stands even if the system reports less.
    progress
        Whether work that takes over two seconds shows a bar. By default, it does in a terminal or
        a notebook. ``False`` also silences the notice that code is being compiled.

    Examples
    --------
    >>> with pdcluster.config(threads=1, max_memory="1 GB"):
    ...     tree = pdcluster.datasets.usarrests().cluster.hclust()
    """

    def __init__(
        self,
        *,
        threads: int | Literal["auto"] | None = None,
        max_memory: float | str | None = None,
        progress: bool | Literal["auto"] | None = None,
    ) -> None:
        global _current
        chosen = self._previous = _current
        if threads is not None:
            chosen = replace(chosen, threads=_parse_threads(threads))
        if max_memory is not None:
            chosen = replace(chosen, max_memory=_parse_bytes(max_memory))
        if progress is not None:
            chosen = replace(chosen, progress=_parse_progress(progress))
        _current = self._chosen = chosen

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        global _current
        _current = self._previous

    def __repr__(self) -> str:
        pairs = vars(self._chosen).items()
        shown = (f"{name}={'auto' if value is None else value!r}" for name, value in pairs)
        return f"pdcluster.config({', '.join(shown)})"


def _parse_threads(threads: object) -> int | None:
    if threads == "auto":
        return None
    if isinstance(threads, bool) or not isinstance(threads, Integral) or int(threads) < 1:
        raise ValueError(f"threads must be a whole number from 1, or 'auto'; got {threads!r}.")
    return int(threads)


def _parse_bytes(size: object) -> int | None:
    if size == "auto":
        return None
    count = 0.0
    if isinstance(size, Real) and not isinstance(size, bool):
        count = float(size)
    elif spelled := re.fullmatch(r"(\d+\.?\d*) *([kmgt]i?|)b?", str(size).strip().lower()):
        count = float(spelled[1]) * _BYTES_PER_UNIT[spelled[2]]
    if not 1 <= count < float("inf"):
        raise ValueError(
            f"max_memory must be a number of bytes, text such as '2 GB', or 'auto'; got {size!r}."
        )
    return int(count)


def _parse_progress(progress: object) -> bool | None:
    if progress == "auto":
        return None
    if not isinstance(progress, bool):
        raise TypeError(f"progress must be True, False or 'auto'; got {progress!r}.")
    return progress
