"""Every public name has a docstring with an example, and the examples are true."""

import doctest
import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster


def public_callables():
    for name in pdcluster.__all__:
        value = getattr(pdcluster, name)
        if inspect.ismodule(value):
            yield from (getattr(value, inner) for inner in value.__all__)
            continue
        yield value
        if inspect.isclass(value):
            methods = inspect.getmembers(value, inspect.isfunction)
            yield from (method for inner, method in methods if not inner.startswith("_"))


@pytest.mark.parametrize("public", list(public_callables()), ids=lambda public: public.__qualname__)
def test_example(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "pd": pd, "pl": pl, "pdcluster": pdcluster}
    test = doctest.DocTestParser().get_doctest(public.__doc__, names, public.__name__, None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert attempted or public is pdcluster.precompile  # it takes minutes; a benchmark runs it
    assert not failed


@pytest.mark.parametrize("name", ["kmeans", "cutree", "dist", "silhouette", "plot_heatmap"])
def test_the_preparation_shows_in_every_signature_and_help(name, arrests):
    for verb in (getattr(pdcluster, name), getattr(arrests.cluster, name)):
        parameters = inspect.signature(verb).parameters
        for argument in ("columns", "exclude", "row_names", "log", "scale", "column_weights"):
            assert argument in parameters
            assert f"\n{argument}\n" in inspect.getdoc(verb)
