"""The cores and memory that this process may really use."""

import math
import os
import sys
from functools import cache
from pathlib import Path

import psutil

_CGROUP = Path("/sys/fs/cgroup")


def _container_limit(*names: str) -> list[int]:
    """The numbers in a container's limit files (cgroup 2, then 1), which psutil does not read."""
    files = (_CGROUP / name for name in names)
    words = [word for file in files if file.exists() for word in file.read_text().split()]
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []


@cache
def usable_cores() -> int:
    """Counted as Numba counts them, without loading it, and within a container's quota."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    # joblib and Dask set this in their workers, so that these do not crowd each other out.
    if (chosen := os.environ.get("NUMBA_NUM_THREADS", "")).isdigit():
        cores = max(1, int(chosen))
    quota = _container_limit("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return min(cores, math.ceil(quota[0] / quota[1])) if quota else cores


def free_memory() -> int:
    """Bytes that the process can still allocate."""
    process = psutil.Process()
    held = process.memory_info()
    room = [psutil.virtual_memory().available]
    room += [
        cap - held.rss for cap in _container_limit("memory.max", "memory/memory.limit_in_bytes")
    ]
    if sys.platform == "linux":
        for kind, used in ((psutil.RLIMIT_AS, held.vms), (psutil.RLIMIT_DATA, held.data)):
            cap, _ = process.rlimit(kind)
            if cap != psutil.RLIM_INFINITY:
                room.append(cap - used)
    return max(0, int(min(room)))
