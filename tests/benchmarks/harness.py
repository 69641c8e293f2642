"""Timing and peak memory of a call, of R code and of a new process. Linux only."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from pdcluster.core.runtime.memory import spell_bytes

SECONDS_OF_REPEATS = 0.7
SECONDS_FOR_A_SINGLE_RUN = 4.0


class Timing(NamedTuple):
    seconds: float
    peak_bytes: int | None
    result: Any


def resident_bytes(field):
    """`VmRSS` is the memory held now and `VmHWM` its peak."""
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def measure(call, warm_up=None):
    """The best time of `call()`, and the most memory that its last run added to the process.

    A call of over four seconds runs once if `warm_up` (the same call on little data) is given.
    """
    time.sleep(0.15)  # lets the previous contestant's OpenMP and BLAS threads stop spinning
    if warm_up is not None:
        warm_up()
    # By the best time, so that a call that compiles does not use up the repeats.
    times, peaks = [], []
    while len(times) < 2 or len(times) < min(SECONDS_OF_REPEATS / min(times) + 1, 300):
        result = None
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before, start = resident_bytes("VmRSS"), time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        peaks.append(resident_bytes("VmHWM") - before)
        if warm_up is not None and times[0] > SECONDS_FOR_A_SINGLE_RUN:
            break
    return Timing(min(times), peaks[-1], result)


def measure_peer(call):
    """As `measure`, for code that compiles nothing, so that a slow call runs only once."""
    return measure(call, warm_up=lambda: None)


def measure_r(expression, setup="", **frames):
    """The best time of an R expression by R's own clock, and its value by way of JSON."""
    with tempfile.TemporaryDirectory() as folder:
        for name, frame in frames.items():
            frame.to_csv(Path(folder, name), index=False)
        reads = "; ".join(f"{name} <- read.csv('{name}', stringsAsFactors=TRUE)" for name in frames)
        script = f"""
            {reads}
            {setup}
            times <- c()
            while (sum(times) < {2 * SECONDS_OF_REPEATS} && length(times) < 300) {{
              start <- Sys.time()
              value <- suppressWarnings({{ {expression} }})
              times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
            }}
            cat(jsonlite::toJSON(list(min(times), value), digits = I(17), auto_unbox = TRUE))
        """
        Path(folder, "script.R").write_text(script)
        output = subprocess.check_output(["Rscript", "script.R"], cwd=folder, text=True)
    seconds, value = json.loads(output)
    return Timing(seconds, None, value)


def measure_process(code, empty_compile_cache=False, runs=3):
    """The best wall time of `python -c code`, its whole peak memory, and what it printed."""
    code += "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    times = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as cache:
            variables = os.environ | ({"NUMBA_CACHE_DIR": cache} if empty_compile_cache else {})
            start = time.perf_counter()
            output = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
            times.append(time.perf_counter() - start)
    *printed, peak_kilobytes = output.splitlines()
    return Timing(min(times), 1024 * int(peak_kilobytes), "\n".join(printed))


def spell(timing):
    seconds = timing.seconds
    shown = f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"
    return f"{shown}, {spell_bytes(timing.peak_bytes)}" if (timing.peak_bytes or 0) > 1e6 else shown


def report(work, ours, peers=None, target=None, note=""):
    """Print one line, and return the ratio of the fastest peer's time to our slowest interface's.

    `ours` and `peers` map names to timings. Assert that the answers agree before calling this.
    """
    cells = [work, "; ".join(f"{name} {spell(timing)}" for name, timing in ours.items())]
    ratio = None
    if peers:
        ranked = sorted(peers.items(), key=lambda pair: pair[1].seconds)
        ratio = ranked[0][1].seconds / max(timing.seconds for timing in ours.values())
        cells += ["; ".join(f"{name} {spell(timing)}" for name, timing in ranked), f"{ratio:.2f}×"]
        if target is not None:
            cells.append(f"target {target:.3g}×{'' if ratio >= target else ' MISSED'}")
    print(" | ".join([*cells, note] if note else cells), flush=True)
    return ratio
