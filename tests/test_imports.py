"""Who may import what."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pdcluster

PACKAGE = Path(pdcluster.__file__).parent
# Top floor first. A module may import from its own floor and from those below.
FLOORS = [
    {"__init__", "dask", "sklearn", "compiling"},
    {"accessors"},
    {"verbs"},
    {"methods"},
    {"results"},
    {"plots"},
    {"prepare"},
    {"frames", "datasets"},
    {"arguments"},
    {"messages"},
    {"core"},
]
MODULES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def statements(node, with_annotations):
    """Every import, deferred ones too. Those under TYPE_CHECKING never run."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Import | ast.ImportFrom):
            yield child
        elif with_annotations or getattr(getattr(child, "test", 0), "id", 0) != "TYPE_CHECKING":
            yield from statements(child, with_annotations)


def imports_of(module, with_annotations=True):
    tree = ast.parse(MODULES[module].read_text(encoding="utf-8"))
    for statement in statements(tree, with_annotations):
        for alias in statement.names:
            if isinstance(statement, ast.Import):
                yield alias.name
            else:
                submodule = f"{statement.module}.{alias.name}"
                yield submodule if submodule in MODULES else statement.module


def floor_of(module):
    part = [*module.split("."), "__init__"][1]
    return next(number for number, parts in enumerate(FLOORS) if part in parts)


def test_imports_point_only_downward():
    upward = [
        (module, imported)
        for module in MODULES
        for imported in imports_of(module)
        if imported in MODULES and floor_of(imported) < floor_of(module)
    ]
    assert upward == []


def test_imports_have_no_cycle():
    graph = {module: set(imports_of(module, with_annotations=False)) for module in MODULES}
    assert set(MODULES) <= set(graphlib.TopologicalSorter(graph).static_order())


def test_no_import_hides_behind_a_name_in_text():
    assert [name for name in MODULES if "importlib" in set(imports_of(name))] == []


def test_the_core_knows_arrays_only():
    allowed = {"numpy", "numba", "llvmlite", "scipy", "psutil", "tqdm", *sys.stdlib_module_names}
    for module in MODULES:
        for name in imports_of(module) if module.startswith("pdcluster.core") else ():
            assert name.split(".")[0] in allowed or name.startswith("pdcluster.core")


def test_importing_loads_nothing_heavy():
    code = "import sys, pdcluster; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=PACKAGE.parent)
    assert not {"numba", "matplotlib", "scipy", "dask", "tqdm", "sklearn"} & set(loaded.split())
