"""Threads, forks, cold starts, unwritable caches and Ctrl-C."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster

PACKAGE = Path(pdcluster.__file__).parent
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork or signals")
CUT_THE_STATES = """
import pdcluster
labels = pdcluster.datasets.usarrests().cluster.cutree(5, metric="sqeuclidean")  # this compiles
print(*labels.value_counts(sort=False))
"""


def start(code, folder=PACKAGE.parent, **variables):
    return subprocess.Popen(
        [sys.executable, "-u", "-c", code],
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        text=True,
    )


def output_of(process):
    with process:
        try:
            return process.communicate(timeout=300)[0].strip()
        finally:
            process.kill()


def test_several_threads_may_call_at_once():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 3)))

    def work(_):
        return frame.cluster.kmeans(5).tolist(), frame.cluster.hclust().heights.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [work(None)] * 4


@posix_only
def test_a_forked_child_may_call():
    code = """
import os, numpy as np, pandas as pd, pdcluster
pdcluster.config(threads=2)
frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50_000, 3)))
before = frame.cluster.kmeans(4)
if os.fork() == 0:
    print(frame.cluster.kmeans(4).equals(before))
    os._exit(0)
print(os.wait()[1])
"""
    assert output_of(start(code)).split() == ["True", "0"]


def test_a_process_pool_takes_a_verb_with_its_frame(arrests):
    with_column = arrests.assign(cluster=0)
    frames = [arrests, with_column, pl.from_pandas(arrests), pl.from_pandas(arrests).lazy()]
    expected = arrests.cluster.kmeans(3).sizes.tolist()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for frame in frames:
            assert pool.submit(frame.cluster.kmeans, 3).result().sizes.to_list() == expected
        with pytest.raises(ValueError, match="k=51 is too large"):
            pool.submit(arrests.cluster.kmeans, 51).result()


def test_joblib_takes_a_verb_with_its_frame():
    code = """
import joblib, pdcluster
call = joblib.delayed(pdcluster.datasets.usarrests().cluster.cutree)(3)
print(*joblib.Parallel(2)([call])[0].sizes)
"""
    assert output_of(start(code)) == "16 14 20"


def test_four_cold_processes_share_one_cache(tmp_path):
    processes = [start(CUT_THE_STATES, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(4)]
    assert [output_of(process) for process in processes] == ["14 14 10 2 10"] * 4
    assert list(tmp_path.rglob("*.nbc"))
    assert output_of(start(CUT_THE_STATES, NUMBA_CACHE_DIR=str(tmp_path))) == "14 14 10 2 10"


def test_no_directory_need_be_writable(tmp_path):
    # A file in each cache folder's place stops even root, whom permissions do not.
    copy = shutil.copytree(
        PACKAGE, tmp_path / "pdcluster", ignore=shutil.ignore_patterns("__pycache__")
    )
    for initialiser in copy.rglob("__init__.py"):
        initialiser.with_name("__pycache__").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(copy / "py.typed"))
    code = CUT_THE_STATES + "print(pdcluster.__file__)"
    assert output_of(start(code, tmp_path, **blocked)) == f"14 14 10 2 10\n{copy / '__init__.py'}"
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize(
    "moment",
    [
        """
sys.addaudithook(lambda event, on: event == "import" and on[0] == "numba.core.cpu" and ctrl_c())
""",
        """
from numba.core.codegen import JITCodeLibrary as Library
from_llvm = Library._object_compiled_hook
Library._object_compiled_hook = lambda *given: (ctrl_c(), from_llvm(*given))
""",
    ],
    ids=["importing", "compiling"],
)
def test_ctrl_c_in_numba_leaves_the_process_usable(moment, tmp_path):
    code = f"""
import _thread, signal, sys, pdcluster
signal.signal(signal.SIGINT, signal.default_int_handler)
presses = [_thread.interrupt_main]
ctrl_c = lambda: presses and presses.pop()()
{moment}
def double(value):
    from pdcluster.core.runtime import simd
    from pdcluster.core.runtime.jit import bare_kernel
    return bare_kernel(lambda value: value + value)(value)
try:
    double(1)
except KeyboardInterrupt:
    print("stopped", double(2))
"""
    assert output_of(start(code, NUMBA_CACHE_DIR=str(tmp_path))) == "stopped 4"


@posix_only
def test_ctrl_c_stops_long_work_and_leaves_the_process_usable():
    # Each call would take minutes at least. How soon it stops is measured in the benchmarks.
    code = """
import signal, numpy as np, pandas as pd, pdcluster
signal.signal(signal.SIGINT, signal.default_int_handler)
frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400_000, 30)))
calls = [
    lambda frame: frame.cluster.kmeans(len(frame) // 1000 + 2, nstart=len(frame) // 1000),
    lambda frame: frame.cluster.hclust("ward"),
    lambda frame: frame.cluster.silhouette(frame[0] > 0),
]
for call in calls:
    call(frame.head(3000))
    try:
        print("started")
        call(frame)
    except KeyboardInterrupt:
        print("stopped")
print(frame.head(50).cluster.cutree(3).nunique())
"""
    process = start(code)
    for _ in range(3):
        assert process.stdout.readline() == "started\n"
        time.sleep(0.7)
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "stopped\n"
    assert process.stdout.readline() == "3\n"
    assert output_of(process) == ""


@posix_only
def test_ctrl_c_stops_the_groups_of_a_query():
    code = """
import signal
signal.signal(signal.SIGINT, lambda *_: None)  # so that only polars raises, and only once
import numpy as np, polars as pl, pdcluster
rows = pl.DataFrame(np.random.default_rng(0).normal(size=(400_000, 30)))
query = pl.struct(pl.all()).cluster.cutree(2, method="ward").over(pl.col("column_0") > 0)
rows.head(6000).select(query)
try:
    print("started")
    rows.lazy().select(query).collect()
except KeyboardInterrupt:
    print("stopped")
"""
    process = start(code)
    assert process.stdout.readline() == "started\n"
    time.sleep(0.7)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=20)[0] == "stopped\n"
