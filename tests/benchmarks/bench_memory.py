"""What each verb adds to the process's memory, under the least `max_memory` that it accepts."""

import ctypes
from pathlib import Path

import numpy as np

import pdcluster
from pdcluster.core.runtime.memory import spell_bytes
from tests.benchmarks.harness import resident_bytes
from tests.test_max_memory import CALLS, Data

_M_MMAP_THRESHOLD = -3  # in glibc's malloc.h


def added_bytes(call, limit):
    """None if the call is refused."""
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be used again unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_bytes("VmRSS")
    try:
        with pdcluster.config(max_memory=limit):
            call()
    except MemoryError:
        return None
    return resident_bytes("VmHWM") - before


def case_limits():
    # Otherwise the figures would depend on which freed arrays the allocator chose to keep.
    ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1 << 17)
    small, data = Data(100_000, 8000), Data(1_000_000, 50_000)
    _ = data.fit.model, data.distances  # made beforehand, since they are no part of any call
    for name, call in CALLS.items():
        call(small)
        for limit in np.geomspace(1e7, 1e9, 49):
            if (added := added_bytes(lambda call=call: call(data), limit)) is not None:
                break
        figures = f"max_memory {spell_bytes(limit)} | added {spell_bytes(added)}"
        print(
            f"{name} | {figures} | {added / limit:.2f}{' MISSED' * bool(added > limit)}", flush=True
        )
