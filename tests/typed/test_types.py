"""What the type checkers are told is what happens."""

import runpy
import typing
from pathlib import Path
from types import GenericAlias

import pytest


@pytest.mark.parametrize("program", ["with_pandas.py", "with_polars.py"])
def test_results_are_of_their_declared_types(program, tmp_path, monkeypatch):
    def assert_type(value, declared):
        kind = declared.__origin__ if isinstance(declared, GenericAlias) else declared
        assert isinstance(value, kind)

    monkeypatch.setattr(typing, "assert_type", assert_type)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).with_name(program)))
