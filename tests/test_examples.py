"""Every example runs as a user would run it, and prints and draws what it should."""

import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from nbclient import NotebookClient

import pdcluster

EXAMPLES = Path(__file__).parents[1] / "examples"
PRINTED = {
    "customers": ["bends most at k = 4", "Champions (108 rows, 13%)", "distance_ratio", "gone"],
    "usarrests": ["Cluster 4: 2 states\n  Florida, North Carolina"],
    "college": ["sizes 77, 93, 334, 273", "7433.882", "[3, 3, 3, 1, 3, 4, 4, 4, 4, 3]"],
    "gapminder": ["168 countries", "151.173", "72.988", "The elbow is at k = 4"],
    "survey": ["widest at k = 6", "106 new patients, scored from the file"],
    "polars_segments": ["Yale University", "unusual"],
}
PICTURES = {
    "expression": 2,
    "customers": 1,
    "usarrests": 2,
    "college": 4,
    "gapminder": 3,
    "polars_segments": 3,
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(pdcluster.__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONUTF8", "1")


def run(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    expected = "(?!: Left out of the features: 'customer_id')"
    assert not re.search(f"(User|Runtime|Future)Warning{expected}", done.stderr), done.stderr
    return done.stdout


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda script: script.stem)
def test_script(script, tmp_path):
    printed = run(script)
    assert printed.strip()
    assert [text for text in PRINTED.get(script.stem, []) if text not in printed] == []
    pictures = [plt.imread(path)[..., :3] for path in tmp_path.glob("pictures/*.png")]
    assert len(pictures) == PICTURES.get(script.stem, 0)
    for pixels in pictures:
        assert (pixels.max(axis=2) - pixels.min(axis=2) > 0.3).any(), "nothing is in colour"


def test_the_first_example_needs_no_extras(arrests, tmp_path):
    printed = run(
        "-c",
        "import runpy, sys\n"
        "sys.modules.update(matplotlib=None, polars=None, pyarrow=None, dask=None)\n"
        "runpy.run_path(sys.argv[1])",
        EXAMPLES / "usarrests.py",
    )
    groups = re.findall(r"Cluster \d: (\d+) states\n((?:  .*\n)+)", printed)
    states = [" ".join(names.split()).split(", ") for _, names in groups]
    assert [int(size) for size, _ in groups] == list(map(len, states)) == [14, 14, 10, 2, 10]
    assert sorted(state for group in states for state in group) == arrests.index.tolist()
    assert "pip install matplotlib" in printed
    assert not list(tmp_path.iterdir())


def test_notebook(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):  # or the user's own settings would apply
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)

    NotebookClient(notebook, timeout=300).execute()
    shown = [output.get("data", {}) for cell in cells for output in cell.outputs]
    assert sum("image/png" in data for data in shown) == 6
    html = "".join(data.get("text/html", "") for data in shown)
    assert "<strong>Tree of 50 rows</strong>" in html
    assert "<strong>K-means clustering with 4 clusters" in html
