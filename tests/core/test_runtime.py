"""Settings, memory, threads and progress bars."""

import gc
import itertools
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest

import pdcluster
from pdcluster.core.runtime import compiler, hot, jit, machine, memory, progress, settings, threads


def test_config_is_a_context_manager_and_a_setter():
    with pdcluster.config(threads=3, max_memory="1.5 GB"):
        pdcluster.config(max_memory="2MiB", progress=False)
        assert settings.current() == settings.Settings(3, 2 * 1024**2, False)
        with pdcluster.config(threads="auto"):
            assert settings.current().threads is None
        assert threads.thread_count() == 3
    assert settings.current() == settings.Settings()


@pytest.mark.parametrize(
    "options", [{"threads": 0}, {"threads": True}, {"max_memory": "lots"}, {"progress": "yes"}]
)
def test_bad_settings_change_nothing(options):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(options))} must be"):
        pdcluster.config(**{"threads": 7, **options})
    assert settings.current() == settings.Settings()


def test_a_refusal_says_what_is_needed_and_allowed():
    expected = r"Work needs 2 MB \(2,000,000 bytes\), but max_memory is 1 MB\. Do less\."
    with pdcluster.config(max_memory=1e6), pytest.raises(MemoryError, match=expected):
        memory.require(2_000_000, "Work", "Do less.")


def test_the_users_figure_stands_whatever_is_reported_free(monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: 1_500_000_000)
    with pytest.raises(MemoryError, match=r"there is only 1\.5 GB"):
        memory.require(5_000_000_000, "Work", "")
    with pdcluster.config(max_memory="6 GB"):
        assert (memory.fits(5_000_000_000), memory.fits(7_000_000_000)) == (True, False)


CONTROL_GROUPS = {
    "a container that others have filled": (
        "0::/",
        {"memory.max": 9000, "memory.current": 8000, "cpu.max": "250000 100000"},
    ),
    "one that is full of cached files": (
        "0::/",
        {
            "memory.max": 9000,
            "memory.current": 9000,
            "memory.stat": "anon 8000\nactive_file 400\ninactive_file 600",
            "cpu.max": "300000 100000",
        },
    ),
    "a step of a job": (
        "0::/job/step",
        {
            "job/memory.max": 3000,
            "job/memory.current": 2000,
            "job/cpu.max": "max 100000",
            "job/step/memory.max": "max",
            "job/step/memory.current": 5,
            "job/step/cpu.max": "300000 100000",
            "other/memory.max": 1,
        },
    ),
    "version 1": (
        "4:memory:/job\n2:cpu,cpuacct:/seen/on/the/host\n1:name=systemd:/\n0::/",
        {
            "memory/memory.limit_in_bytes": 9223372036854771712,
            "memory/job/memory.limit_in_bytes": 4000,
            "memory/job/memory.usage_in_bytes": 3500,
            "memory/job/memory.stat": "inactive_file 1\ntotal_inactive_file 500",
            "cpu/cpu.cfs_quota_us": 300000,
            "cpu/cpu.cfs_period_us": 100000,
        },
    ),
}


@pytest.mark.parametrize("name", CONTROL_GROUPS)
def test_the_limits_of_every_enclosing_control_group_are_seen(name, tmp_path, monkeypatch):
    memberships, files = CONTROL_GROUPS[name]
    for path, content in (files | {"memberships": memberships}).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"{content}\n")
    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_control_groups", machine._control_groups.__wrapped__)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "64")
    assert (machine.free_memory(), machine.usable_cores.__wrapped__()) == (1000, 3)
    (tmp_path / "memberships").unlink()  # as on macOS and Windows
    assert machine.free_memory() > 10**6
    assert machine.usable_cores.__wrapped__() == 64


def test_every_task_runs_once():
    done = []
    with pdcluster.config(threads=4):
        threads.run_tasks(done.append, range(50_000))
    assert sorted(done) == list(range(50_000))


def test_tasks_run_side_by_side_and_may_nest():
    meeting = threading.Barrier(2, timeout=30)

    def outer(task):
        meeting.wait()
        return threads.run_blocks(lambda start, stop: (task, start, stop), 5, 3)

    with pdcluster.config(threads=2):
        results = threads.run_tasks(outer, "ab")
    assert results == [[("a", 0, 3), ("a", 3, 5)], [("b", 0, 3), ("b", 3, 5)]]


def test_a_failure_stops_the_other_tasks():
    meeting = threading.Barrier(2, timeout=30)

    def work(task):
        meeting.wait()
        if task:
            raise KeyboardInterrupt
        while True:
            time.sleep(0.001)
            threads.checkpoint()

    with pdcluster.config(threads=2), pytest.raises(KeyboardInterrupt):
        threads.run_tasks(work, [0, 1])


@pytest.mark.parametrize(
    ("wanted", "delay", "shows"), [(True, -1, True), (True, 99, False), ("auto", -1, False)]
)
def test_only_the_outermost_slow_work_shows_a_bar(wanted, delay, shows, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_SHOWING", delay)
    with (
        pdcluster.config(progress=wanted),
        progress.Progress("outer", 2) as outer,
        progress.Progress("inner", 2) as inner,
    ):
        inner.advance()
        outer.advance()
    printed = capsys.readouterr().err
    assert ("outer" in printed, "inner" in printed) == (shows, False)


def test_tasks_run_in_a_thread_that_outlives_the_main_script():
    code = """
import threading, pdcluster
from pdcluster.core.runtime.threads import run_tasks
pdcluster.config(threads=2)
def late():
    threading.main_thread().join()
    print(run_tasks(abs, [-1, -2]))
threading.Thread(target=late).start()
"""
    folder = Path(pdcluster.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=folder).strip() == b"[1, 2]"


def test_work_is_compiled_once_it_has_cost_time(monkeypatch):
    clock = SimpleNamespace(perf_counter=itertools.count(step=100).__next__)
    monkeypatch.setattr(hot, "time", clock)
    work = hot.switch_when_hot(lambda: "interpreted", lambda: lambda: "compiled", patience=1)
    assert [work() for _ in range(7)] == ["interpreted"] * 5 + ["compiled"] * 2
    with hot.forced(False):
        assert work() == "interpreted"


@pytest.mark.parametrize(
    ("is_terminal", "wanted", "notices"), [(True, "auto", 1), (True, False, 0), (False, True, 0)]
)
def test_compiling_is_announced_once(is_terminal, wanted, notices, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compiler, "_has_given_notice", False)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)

    def new_kernel():
        return jit.bare_kernel(lambda value: value + value)

    with pdcluster.config(progress=wanted):
        double = new_kernel()
        assert (double(1), double(1.5)) == (2, 3)
        assert capsys.readouterr().err.count("is compiling") == notices
        monkeypatch.setattr(compiler, "_has_given_notice", False)
        assert new_kernel()(2) == 4  # from the disk
    assert capsys.readouterr() == ("", "")
    assert gc.isenabled()
