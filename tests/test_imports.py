"""Who may import what."""

import ast
import subprocess
import sys
from pathlib import Path

import pdcluster

PACKAGE = Path(pdcluster.__file__).parent


def imports_under(folder):
    for file in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_the_core_knows_arrays_only():
    allowed = {"numpy", "numba", "llvmlite", "scipy", "psutil", "tqdm", *sys.stdlib_module_names}
    for name in imports_under(PACKAGE / "core"):
        assert name.split(".")[0] in allowed or name.startswith("pdcluster.core")


def test_importing_loads_nothing_heavy():
    code = "import sys, pdcluster; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=PACKAGE.parent)
    assert not {"numba", "matplotlib", "scipy", "dask", "tqdm"} & set(loaded.split())
