"""Odd installations, narrow consoles, and other libraries' subclasses and generators."""

import ast
import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster
from pdcluster.core.runtime import cache
from pdcluster.frames import polars_version
from tests.frame_kinds import columns, values

PACKAGE = Path(pdcluster.__file__).parent
CUT = "import pdcluster; print(*pdcluster.datasets.usarrests().cluster.cutree(3).sizes)\n"


def run(code, folder, path=PACKAGE.parent, **variables):
    """What it prints, to either stream."""
    environment = os.environ | {"PYTHONPATH": str(path)} | variables
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_no_module_looks_for_files_beside_itself():
    """In a zip file it would not find them."""
    assert [file.name for file in PACKAGE.rglob("*.py") if b"(__file__)" in file.read_bytes()] == []


def test_it_runs_from_a_zip_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "library.zip", "w") as archive:
        for file in PACKAGE.rglob("*"):
            if "__pycache__" not in file.parts:
                archive.write(file, file.relative_to(PACKAGE.parent))
    code = """
import pdcluster
from pdcluster.core.runtime.cache import core_hash
print("library.zip" in pdcluster.__file__, len(pdcluster.datasets.college()), core_hash())
print(*pdcluster.datasets.usarrests().cluster.cutree(3, metric="sqeuclidean").sizes)
"""
    printed = run(code, tmp_path, tmp_path / "library.zip", XDG_CACHE_HOME=str(tmp_path))
    assert printed == f"True 777 {cache.core_hash()}\n16 14 20\n"


@pytest.mark.parametrize("source", ["", "raise ImportError"], ids=["empty", "broken"])
def test_something_else_may_be_called_polars(source, tmp_path):
    (tmp_path / "polars").mkdir()
    (tmp_path / "polars" / "__init__.py").write_text(source)
    assert run(CUT, tmp_path) == "16 14 20\n"


def test_an_old_polars_is_refused_only_where_it_is_used(tmp_path):
    code = f"""
import polars as pl
pl.__version__ = "1.9.0"
{CUT}
for rows in pl.DataFrame({{"x": [1, 2]}}), pl.LazyFrame({{"x": [1, 2]}}), pl.col("x"):
    try:
        rows.cluster.kmeans(2)
    except ImportError as error:
        print(error)
"""
    cut, *refusals = run(code, tmp_path).splitlines()
    assert cut == "16 14 20"
    assert ["or later, but this is polars 1.9.0" in each for each in refusals] == [True] * 3


def test_the_oldest_polars_is_the_declared_one():
    declared = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text(encoding="utf-8"))
    extra = declared["project"]["optional-dependencies"]["polars"]
    assert f"polars>={polars_version.OLDEST}" in extra


def test_without_the_compiler_it_says_why_not(tmp_path):
    code = "import pdcluster; pdcluster.datasets.usarrests().cluster.kmeans(3)"
    assert "RuntimeError: NUMBA_DISABLE_JIT is set" in run(code, tmp_path, NUMBA_DISABLE_JIT="1")


def test_our_own_text_is_ascii_outside_pictures():
    """A Windows console or log file in cp1251 or cp932 can encode little else."""
    exempt = ("plots", "drawing", "report", "text.py")  # pictures, HTML, and patterns to be read
    found = []
    for file in PACKAGE.rglob("*.py"):
        if any(part.startswith(exempt) for part in file.relative_to(PACKAGE).parts):
            continue
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        constants = [node for node in nodes if isinstance(node, ast.Constant)]
        texts = [str(node.value) for node in constants if node not in docstrings]
        found += [(file.name, text) for text in texts if not text.isascii()]
    assert found == []


def test_results_print_in_ascii(college):
    fit, tree = college.cluster.kmeans(3, scale=True), college.cluster.hclust(scale=True)
    tables = [college.cluster.explain(fit), college.cluster.rules(fit), fit.drift(college)]
    results = [fit, fit.model, fit.summary(), tree, tree.cutree(3).summary(), *tables]
    assert [result for result in results if not f"{result} {result!r}".isascii()] == []


def test_a_saved_model_has_the_permissions_of_any_new_file(arrests, tmp_path):
    arrests.cluster.kmeans(2).save(tmp_path / "model.json")
    (tmp_path / "other").touch()
    assert len({file.stat().st_mode for file in tmp_path.iterdir()}) == 1


class Survey(pd.DataFrame):
    """A subclass as pandas' manual describes it, and as a GeoDataFrame is."""

    _metadata = ["site"]  # noqa: RUF012

    @property
    def _constructor(self):
        return Survey


@pytest.mark.filterwarnings("ignore:Passing a BlockManager")  # pandas 2.2.0, of every subclass
@pytest.mark.parametrize(
    "rows_of",
    [
        lambda frame: frame.cluster.scale(),
        lambda frame: frame.cluster.scale(columns="Rape"),
        lambda frame: frame.cluster.exemplars(frame.cluster.kmeans(2)),
        lambda frame: frame.cluster.kmedoids(2).medoids,
    ],
    ids=["scale", "scale one column", "exemplars", "medoids"],
)
def test_a_frames_own_rows_keep_its_class(rows_of, arrests):
    survey = Survey(arrests)
    survey.site = "US"
    rows = rows_of(survey)
    assert (type(rows), rows.site) == (Survey, "US")
    assert rows.equals(rows_of(arrests))


@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState])
def test_a_generator_serves_as_a_seed(generator, make):
    frame = make(np.random.default_rng(0).uniform(size=(60, 2)))
    halves = [0, 1] * 30
    calls = [
        lambda seed: values(pdcluster.kmeans(frame, 9, 1, algorithm="lloyd", seed=seed)),
        lambda seed: columns(pdcluster.elbow(frame, 9, 1, algorithm="lloyd", seed=seed)),
        lambda seed: columns(pdcluster.gap(frame, 2, b=2, seed=seed)),
        lambda seed: columns(pdcluster.stability(frame, 5, b=2, seed=seed)),
        lambda seed: columns(pdcluster.silhouette(frame, halves, sample=10, seed=seed)),
    ]
    for call in calls:
        shared = generator(1)
        first, second = call(shared), call(shared)
        assert first == call(generator(1))
        assert first != second
    assert len(pdcluster.kmedoids(frame, 3, seed=generator(1)).sizes) == 3
    assert len(pdcluster.cutree(frame, 3, precluster=20, seed=generator(1)).sizes) == 3


def test_an_expression_draws_from_its_generator_once():
    frame = pl.DataFrame(np.random.default_rng(0).uniform(size=(60, 2)))
    labels = pl.struct(pl.all()).cluster.kmeans(
        9, 1, algorithm="lloyd", seed=np.random.default_rng(1)
    )
    assert frame.select(labels).equals(frame.select(labels))
