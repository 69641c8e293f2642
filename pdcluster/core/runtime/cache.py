"""Keeping the machine code on disk in step with the source.

Numba notices an edit only to the file of the kernel itself, and not to a subroutine or a constant
from another. So the name of every cache file holds a hash of all of the core.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

_NUMBA_FILES = "*.nb[ic]"


@cache
def core_hash() -> str:
    digest = hashlib.blake2b(digest_size=6)  # short, since Windows limits the length of a path
    for file in _sources_in(files("pdcluster.core")):
        with suppress(OSError):  # such as the dangling link with which an editor locks a file
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _sources_in(folder: Traversable) -> Iterator[Traversable]:
    """The folder may be inside a zip file."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            yield entry
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources_in(entry)


@cache
def remove_stale_files(folder: str) -> None:
    """Those of other versions of the core. Numba gives each source folder a cache of its own."""
    for file in Path(folder).glob(_NUMBA_FILES):
        if core_hash() not in file.name:
            _remove(file)


def remove_files_of(kernel_name: str, folder: str) -> None:
    for file in Path(folder).glob(_NUMBA_FILES):
        if f".{kernel_name}-" in file.name:
            _remove(file)


def _remove(file: Path) -> None:
    with suppress(OSError):  # another process was quicker, or the folder is not ours to change
        file.unlink()
