"""The code in the README and the manual runs, and their links lead somewhere."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import pdcluster

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    """Each Python block, with the text block right after it, if any: what it prints."""
    pattern = r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_code_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {"__name__": "__main__"}
    with pdcluster.config():
        for code, printed in blocks(page):
            exec(compile(code, str(page), "exec"), names)
            output = capsys.readouterr().out
            assert not printed or output.split() == printed.split()
    plt.close("all")


@every_page
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_public_name():
    reference = (PROJECT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert [
        name for name in pdcluster.__all__ if not re.search(rf"`[\w.]*\b{name}\b", reference)
    ] == []
