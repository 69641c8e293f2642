"""The machine code on disk follows the source."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pdcluster

PROBE = """
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.ties import ROWS_WITH_R_TIES

@bare_kernel
def limit():
    return ROWS_WITH_R_TIES
"""


def test_edits_and_damage_compile_again_and_leave_no_stale_files(tmp_path):
    core = tmp_path / "pdcluster" / "core"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(pdcluster.__file__).parent / "core", core, ignore=ignored)
    (core.parent / "__init__.py").touch()  # the core alone starts sooner
    (core / "probe.py").write_text(PROBE)

    def limit_and_compilations():
        code = "from pdcluster.core.probe import *; print(limit(), len(limit.stats.cache_misses))"
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=variables, text=True).split()

    def cache_files():
        return set(tmp_path.rglob("*.nb[ic]"))

    assert limit_and_compilations() == ["2000", "1"]
    assert limit_and_compilations() == ["2000", "0"]
    before = cache_files()
    (core / "ties.py").write_text("ROWS_WITH_R_TIES = 7\n")
    assert limit_and_compilations() == ["7", "1"]
    assert len(cache_files()) == len(before) == 2
    assert not cache_files() & before
    for file in cache_files():
        file.write_bytes(b"")
    assert limit_and_compilations() == ["7", "1"]
