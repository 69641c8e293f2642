"""Keeping the machine code on disk in step with the source.

Numba notices an edit only to the file of the kernel itself, and not to a subroutine or a constant
from another. So the name of every cache file holds a hash of all of the core.
"""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

_CORE = Path(__file__).parents[1]
_NUMBA_FILES = "*.nb[ic]"


@cache
def core_hash() -> str:
    digest = hashlib.blake2b(digest_size=6)  # short, since Windows limits the length of a path
    for file in sorted(_CORE.rglob("*.py")):
        with suppress(OSError):  # such as the dangling link with which an editor locks a file
            digest.update(file.read_bytes())
    return digest.hexdigest()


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
