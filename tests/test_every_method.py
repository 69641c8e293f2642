"""What must hold for every method, under every metric and step of preparation that it takes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pdcluster
from tests.frame_kinds import columns, values

NUMBERS = ["spend", "age", "score"]
OTHERS = ["is_member", "plan", "grade", "tenure", "joined"]
WITH_MEANS = ["euclidean", "cosine", "correlation"]
ANY = [*WITH_MEANS, "manhattan", "gower"]
# Each verb with its own arguments, the metrics to draw from, and whether it takes weights.
METHODS = {
    "kmeans": ("kmeans", {"k": 3}, WITH_MEANS, True),
    "size limits": ("kmeans", {"k": 3, "size": "equal"}, WITH_MEANS, True),
    "kmedoids": ("kmedoids", {"k": 3}, ANY, True),
    "cut": ("cutree", {"k": 3, "method": "average"}, ANY, False),
    "cut with min_size": ("cutree", {"k": 2, "method": "complete", "min_size": 3}, ANY, False),
    "preclustered cut": ("cutree", {"k": 3, "precluster": 12}, ["euclidean"], False),
    "hdbscan": ("hdbscan", {"min_size": 4}, ANY, False),
}
every_method = pytest.mark.parametrize("method", METHODS)
few_examples = settings(max_examples=12)
# New rows are drawn small and at random, and so are sometimes unlike the fitted ones.
pytestmark = pytest.mark.filterwarnings("ignore:Most new rows")


def table(seed, count, with_gaps):
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=count)
    frame = pd.DataFrame(
        {
            "spend": rng.lognormal(group, 0.4),
            "age": rng.normal(30 + 9 * (group == 1), 2),
            "score": rng.normal(5 * (group == 2) - 3),
            "is_member": rng.random(count) < 0.3 * group + 0.2,
            "plan": rng.choice(["gold", "iron", "tin"], count),
            "grade": pd.Categorical.from_codes(group, ["low", "mid", "high"], ordered=True),
            "tenure": pd.to_timedelta(rng.integers(1, 200, count), unit="h"),
            "joined": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(9, size=count), unit="D"),
            "weight": rng.random(count) + 0.5,
        }
    )
    if with_gaps:
        frame.loc[::9, "age"] = np.nan
    return frame


def as_polars(frame):
    grades = pl.col("grade").cast(pl.String).cast(pl.Enum(["low", "mid", "high"]))
    return pl.from_pandas(frame).with_columns(grades)


@st.composite
def calls(draw, method):
    """A table, and the name and arguments of a verb for it."""
    verb, own, metrics, takes_weights = METHODS[method]
    metric = draw(st.sampled_from(metrics))
    policies = [None, "drop"] if metric == "gower" else [None, "drop", "median"]
    if metrics is ANY and metric in ("euclidean", "manhattan", "gower"):
        policies.append("pairwise")
    missing = draw(st.sampled_from(policies))
    others = draw(st.lists(st.sampled_from(OTHERS), unique=True))
    if missing == "pairwise" and metric != "gower":  # which refuses indicators
        others = [name for name in others if name != "plan"]
    options = own | {
        "metric": metric,
        "missing": missing,
        "columns": NUMBERS + others,
        "log": draw(st.sampled_from([None, ["spend"]])),
        "column_weights": draw(st.sampled_from([None, {"score": 2.5}])),
        "numbering": draw(st.sampled_from(["appearance", "size", "center"])),
    }
    if metric != "gower":
        options["scale"] = draw(st.sampled_from([False, True, "robust", "range"]))
    if takes_weights and draw(st.booleans()):
        options["weights"] = "weight"
    frame = table(draw(st.integers(0, 2**32)), draw(st.integers(30, 150)), missing is not None)
    return frame, getattr(pdcluster, verb), options


@every_method
@few_examples
@given(st.data())
def test_the_fitted_rows_get_their_labels(method, data):
    frame, verb, options = data.draw(calls(method))
    fit = verb(frame, **options)
    assert values(fit.predict(frame)) == values(fit)


@every_method
@few_examples
@given(st.data())
def test_a_saved_model_is_the_same_to_the_bit(method, tmp_path_factory, data):
    frame, verb, options = data.draw(calls(method))
    model, path = verb(frame, **options).model, tmp_path_factory.getbasetemp() / "model.json"
    model.save(path, with_rows=True)
    loaded, new = pdcluster.load(path), table(1, 40, options["missing"] is not None)
    assert columns(loaded.predict(new, details=True)) == columns(model.predict(new, details=True))
    assert loaded.summary() == model.summary()
    if model.k:
        assert columns(loaded.drift(new)) == columns(model.drift(new))


@every_method
@few_examples
@given(st.data())
def test_pandas_equals_polars_equals_lazy(method, data):
    frame, verb, options = data.draw(calls(method))
    expected, polars = values(verb(frame, **options)), as_polars(frame)
    assert values(verb(polars, **options)) == expected
    lazy = verb(polars.lazy(), **options)
    if isinstance(lazy, pdcluster.Model):
        lazy = lazy.predict(polars.lazy())
    if isinstance(lazy, pl.LazyFrame):
        lazy = lazy.collect()["cluster"]
    assert values(lazy) == expected


@every_method
@settings(max_examples=3)
@given(st.data())
def test_one_thread_equals_two(method, data):
    _, verb, options = data.draw(calls(method))
    frame, results = table(0, 2500, options["missing"] is not None), []
    for threads in (1, 2):
        with pdcluster.config(threads=threads):
            fit = verb(frame, **options)
            results.append((values(fit), columns(fit.centers), fit.summary()))
    assert results[0] == results[1]
