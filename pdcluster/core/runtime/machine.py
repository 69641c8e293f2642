"""The cores and memory that this process may really use."""

import math
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

# Linux limits containers, batch jobs and services by control groups, which psutil does not read.
_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The files of the limit and of the use, and the prefix of the statistics, in versions 2 and 1.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
_NO_LIMIT = 2**62  # version 1 spells it as a number just under 2**63


@cache
def usable_cores() -> int:
    """Counted as Numba counts them, without loading it, and within a container's quota."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    # joblib and Dask set this in their workers, so that these do not crowd each other out.
    if (chosen := os.environ.get("NUMBA_NUM_THREADS", "")).isdigit():
        cores = max(1, int(chosen))
    for group in _control_groups("cpu"):
        share = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(share) == 2:
            quota, period = share
            cores = min(cores, math.ceil(quota / period))
    return cores


def free_memory() -> int:
    """Bytes that the process can still allocate."""
    room = [psutil.virtual_memory().available]
    for group in _control_groups("memory"):
        room += _room_in(group)
    if sys.platform == "linux":
        process = psutil.Process()
        held = process.memory_info()
        for kind, used in ((psutil.RLIMIT_AS, held.vms), (psutil.RLIMIT_DATA, held.data)):
            cap, _ = process.rlimit(kind)
            if cap != psutil.RLIM_INFINITY:
                room.append(cap - used)
    return max(0, int(min(room)))


def _room_in(group: Path) -> Iterator[int]:
    """What all of its processes have left of its limit, if it has one."""
    for limit_file, use_file, prefix in _MEMORY_FILES:
        for limit in _numbers(group, limit_file):
            if limit < _NO_LIMIT:
                used = sum(_numbers(group, use_file))
                yield limit - used + _cached_file_bytes(group, prefix)


def _cached_file_bytes(group: Path, prefix: str) -> int:
    """They count as used, but the system gives them up before it kills a process."""
    words = _read(group / "memory.stat").split()
    statistics = dict(zip(words[::2], words[1::2], strict=False))
    return sum(int(statistics.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))


@cache
def _control_groups(resource: str) -> tuple[Path, ...]:
    """The folders of this process's group and of those around it, whose limits all hold."""
    folders: list[Path] = []
    for line in _read(_MEMBERSHIPS).splitlines():
        _, resources, path = line.split(":", 2)
        if resources and resource not in resources.split(","):
            continue
        # Version 2 names no resource, and has one tree for all.
        root = _GROUPS / resource if resources else _GROUPS
        own = PurePosixPath(path.lstrip("/"))
        folders += [root / group for group in (own, *own.parents)]
    # A container may be told its path on the host, and yet see its own group as the root.
    return tuple(filter(os.path.isdir, folders))


def _numbers(group: Path, *names: str) -> list[int]:
    """Those in the files that exist. "max" and -1 stand for no limit, and are left out."""
    words = [word for name in names for word in _read(group / name).split()]
    return [int(word) for word in words if word.isdigit()]


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
