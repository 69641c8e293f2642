"""A lazy frame that is not collected gives what the eager verbs give."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

import pdcluster
from tests.frame_kinds import columns, values


def assert_same_model(model, expected):
    assert model.columns == expected.columns
    assert values(model.sizes) == values(expected.sizes)
    assert (model.iterations, model.converged) == (expected.iterations, expected.converged)
    np.testing.assert_allclose(model.centers.to_numpy(), expected.centers.to_numpy(), rtol=1e-11)
    np.testing.assert_allclose(values(model.withinss), values(expected.withinss), rtol=1e-9)
    assert model.totss == pytest.approx(expected.totss, rel=1e-9)


def untidy(blobs):
    rng = np.random.default_rng(1)
    frame = blobs.mask(rng.random(blobs.shape) < 0.03)
    frame.iloc[:10] = blobs.iloc[:10]
    weights = rng.integers(4, size=len(frame))
    return frame.assign(w=weights, name=[f"row {row}" for row in range(len(frame))], cluster=1)


@pytest.mark.parametrize(
    "options",
    [
        {"missing": "drop", "exclude": "w"},
        {"missing": "median", "weights": "w", "scale": True},
        {"missing": "drop", "weights": "w", "scale": "robust", "row_names": "name"},
        {"missing": "median", "columns": ["z", "x"], "scale": "robust"},
        {"missing": "drop", "exclude": "w", "scale": "range", "tol": 1e-3},
    ],
    ids=str,
)
def test_lloyd_from_the_same_centres(lazy, tight, blobs, options):
    frame = untidy(blobs)
    options = options | {"init": blobs.head(5), "algorithm": "lloyd"}
    expected = lazy.eager(frame).cluster.kmeans(5, **options)
    with tight():
        model = lazy(frame).cluster.kmeans(5, **options)
        labels = lazy.collect(model.predict(lazy(frame)))["cluster"]
    assert isinstance(model, pdcluster.KMeansModel)
    assert_same_model(model, expected.model)
    assert model.summary().split("Columns")[1] == expected.summary().split("Columns")[1]
    assert values(labels) == values(expected.predict(lazy.eager(frame)))
    if "tol" not in options:
        assert values(labels) == values(expected)
        radii = (each._parts.groups.radii for each in (model, expected.model))
        np.testing.assert_allclose(*radii, rtol=1e-9)


@pytest.mark.parametrize(
    ("rows", "centers"),
    [
        ([0, 1, 9, 10], [0, 5, 100]),
        ([0, 1, 2, 3, 4, 10, 1e4], [0, 1, 1e4]),
        (np.array([0, 1, 10, 11]) + 1.7e9, np.array([0, 1]) + 1.7e9),
        ([0, 1, 2, 3, 4, 5, 6], [1 / 3, 2 / 3]),
    ],
    ids=["empty cluster", "early stop", "offset", "ties"],
)
def test_hard_starts(lazy, tight, rows, centers):
    frame = pd.DataFrame({"x": np.tile(rows, 1000)})
    expected = lazy.eager(frame).cluster.kmeans(len(centers), init=centers, algorithm="lloyd")
    with tight():
        model = lazy(frame).cluster.kmeans(len(centers), init=centers, algorithm="lloyd")
    assert_same_model(model, expected.model)


def test_a_seeded_fit_depends_on_neither_partitions_nor_threads(lazy, tight, blobs):
    frame = blobs.assign(w=np.arange(3000) % 5 == 4)
    with tight():
        model = lazy(frame, []).cluster.kmeans(4, weights="w")
        assert_same_model(lazy(frame, [1, 2, 2, 2900]).cluster.kmeans(4, weights="w"), model)
    best = frame.cluster.kmeans(4, weights="w")
    assert model.tot_withinss == pytest.approx(best.tot_withinss, rel=1e-3)
    labels = model.predict(frame)
    assert labels.unique().tolist() == [1, 2, 3, 4]
    assert values(model.sizes) == labels.value_counts(sort=False).tolist()

    large = lazy(pd.DataFrame(np.random.default_rng(0).random((100_000, 16))).rename(columns=str))
    fits = []
    for threads in (1, 2):
        with pdcluster.config(threads=threads, max_memory="25 MB"):
            fits.append(large.cluster.kmeans(2, 1, tol=1e-3, scale=True))
    assert columns(fits[0].centers) == columns(fits[1].centers)


def test_a_frame_that_fits_gives_the_eager_bits(lazy, blobs):
    frame, options = untidy(blobs), {"weights": "w", "missing": "median", "scale": True}
    expected = lazy.eager(frame).cluster.kmeans(4, **options)
    model = lazy(frame).cluster.kmeans(4, **options)
    assert (model.summary(), columns(model.centers)) == (
        expected.summary(),
        columns(expected.centers),
    )
    tiny = lazy(pd.DataFrame({"x": [0, 1, 9, 10]}), [0, 2])
    assert values(lazy.collect(tiny.cluster.kmeans(2).predict(tiny))["cluster"]) == [1, 1, 2, 2]


def test_weights_in_any_form(lazy, tight, blobs):
    weights, source = (blobs["x"] > 0) + 0.5, lazy(blobs)
    unread = (source["x"] if lazy.name == "dask" else pl.col("x")) > 0
    expected = lazy.eager(blobs).cluster.kmeans(3, 1, blobs[:3], algorithm="lloyd", weights=weights)
    for given in (weights, weights.tolist(), unread + 0.5):
        with tight():
            model = source.cluster.kmeans(3, 1, blobs[:3], weights=given)
        assert_same_model(model, expected.model)
        assert "Left out" not in model.summary()


@pytest.mark.parametrize("chosen", [None, ["x", "y"]])
def test_a_column_of_weights_is_a_feature_only_if_named(lazy, tight, blobs, chosen):
    source, options = lazy(blobs), {"columns": chosen, "algorithm": "lloyd"}
    expected = lazy.eager(blobs).cluster.kmeans(3, 1, blobs[:3], weights="y", **options)
    for given in ("y", source["y"] if lazy.name == "dask" else pl.col("y")):
        with tight():
            model = source.cluster.kmeans(3, 1, blobs[:3], weights=given, **options)
        assert_same_model(model, expected.model)


def test_distinct_rows_that_the_sample_misses(lazy, tight):
    frame = pd.DataFrame({"x": np.zeros(5000)})
    frame.loc[[77, 4001], "x"] = 5, 9
    with tight():
        assert values(lazy(frame).cluster.kmeans(3).sizes) == [4998, 1, 1]
        assert columns(lazy(frame).cluster.elbow())["k"] == [1, 2, 3]


def test_elbow(lazy, tight, blobs):
    expected = lazy.eager(blobs).cluster.elbow(4, scale=True)
    with tight():
        table = lazy(blobs).cluster.elbow(4, scale=True)
    assert type(table) is type(expected)
    np.testing.assert_allclose(table.to_numpy(), expected.to_numpy(), rtol=0.03)
    refit = blobs.cluster.kmeans(4, init=table.centers(4), scale=True, algorithm="lloyd")
    assert refit.tot_withinss == pytest.approx(columns(table)["tot_withinss"][-1], rel=1e-12)
    assert table.bend == expected.bend


def test_best_k_is_read_from_the_sample(lazy, tight):
    points = np.random.default_rng(0).normal(size=(3000, 3))
    apart = pd.DataFrame(points + 10 * np.eye(3).repeat(1000, axis=0), columns=["x", "y", "z"])
    assert lazy.eager(apart).cluster.elbow(4, scale=True).best_k == 3
    with tight():
        assert lazy(apart).cluster.elbow(4, scale=True).best_k == 3


@pytest.mark.parametrize(
    ("center", "scale"),
    [(True, True), (False, True), (True, "robust"), (True, "range"), (True, False)],
)
def test_scale(lazy, tight, blobs, center, scale):
    frame = untidy(blobs).assign(
        constant=0.1,
        huge=blobs["x"] * 1e200,
        tiny=blobs["y"] * 1e-200,
        mostly_zero=(blobs["x"] > 3) * 2.5,
        single=blobs["z"].astype("float32"),
    )
    with tight():
        scaled = lazy.collect(lazy(frame).cluster.scale(center, scale))
    expected = frame.cluster.scale(center, scale)
    assert list(scaled) == list(expected)
    assert scaled["name"].tolist() == frame["name"].tolist()
    for name in expected.columns.drop("name"):
        tolerance = 1e-12 * np.nan_to_num(expected[name].abs().max())
        np.testing.assert_allclose(scaled[name], expected[name], rtol=0, atol=tolerance)


def spoil(frame, name, rows, value):
    return frame.assign(
        **{name: frame.get(name, pd.Series(1, frame.index)).mask(frame.index.isin(rows), value)}
    )


FAULTS = {
    "gaps": lambda f: (spoil(spoil(f, "x", range(9, 3000, 400), np.nan), "z", [2990], np.nan), {}),
    "mostly dropped": lambda f: (f.assign(x=f.x[:900]), {"missing": "drop"}),
    "totals": lambda f: (pd.concat([f.abs(), f.abs().sum().to_frame().T], ignore_index=True), {}),
    "no header": lambda f: (f.set_axis(["2.5", "99", "-7"], axis=1), {}),
    "swamped": lambda f: (f.assign(y=f.y * 1000), {}),
    "numbers after words": lambda f: (
        f.assign(p=["pending"] * 1000 + [*map(str, range(2000))]),
        {},
    ),
    "identifier": lambda f: (f.assign(CustomerID=np.arange(3000) ** 2), {}),
    "durations": lambda f: (f.assign(wait=pd.to_timedelta(f.x, "D")), {}),
    "constant rows": lambda f: (f.mask(f.x > 3, 1.0, axis=0), {"metric": "correlation"}),
    "named": lambda f: (untidy(f), {"row_names": "name"}),
    "infinite": lambda f: (spoil(spoil(f, "x", [5], np.inf), "y", [2000], -np.inf), {}),
    "empty column": lambda f: (f.assign(y=np.nan), {"missing": "drop"}),
    "no complete row": lambda f: (f.assign(x=f.x[:9], y=f.y[9:]), {"missing": "drop"}),
    "no rows": lambda f: (f[:0], {}),
    "long integers": lambda f: (spoil(f, "id", [2500], 2**60 + 1), {}),
    "huge": lambda f: (f * 1e200, {}),
    "tiny": lambda f: (f * 1e-200, {}),
    "numbers as text": lambda f: (f.assign(price="1,200"), {}),
    "late numbers as text": lambda f: (f.assign(price=[None] * 2000 + ["3,5"] * 1000), {}),
    "text": lambda f: (f.assign(name=f.index.map("n{}".format)), {"columns": ["x", "name"]}),
    "absent": lambda f: (f, {"columns": "X"}),
    "negative weights": lambda f: (spoil(f, "w", [8, 2222], -1), {"weights": "w"}),
    "no weight": lambda f: (f.assign(w=0), {"weights": "w"}),
    "few weights": lambda f: (f, {"weights": [1, 2]}),
    "few distinct": lambda f: (f[["x"]].gt(0) * 1, {}),
    "centres": lambda f: (f, {"init": np.zeros((2, 3))}),
    "counter": lambda f: (f.assign(n=np.random.default_rng(0).permutation(3000) + 5), {}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_messages_are_the_eager_ones(lazy, tight, blobs, fault):
    frame, options = FAULTS[fault](blobs)
    with pytest.raises((ValueError, TypeError, KeyError, UserWarning)) as eager:
        lazy.eager(frame).cluster.kmeans(3, **options)
    with tight(), pytest.raises(eager.type, match=f"^{re.escape(str(eager.value))}$"):
        lazy(frame).cluster.kmeans(3, **options)


def test_whole_measurements_are_no_counter(lazy, tight, blobs):
    frame = blobs.assign(n=np.sort(np.random.default_rng(0).integers(3000, size=3000)))
    with tight():
        assert lazy(frame).cluster.kmeans(2, scale=True).columns == ["x", "y", "z", "n"]


def test_running_out_of_iterations(lazy, tight, blobs):
    options = {"init": blobs[:5], "algorithm": "lloyd", "iter_max": 3}
    with pytest.warns(UserWarning, match="did not converge in 3"):
        expected = lazy.eager(blobs).cluster.kmeans(5, **options)
    with tight(), pytest.warns(UserWarning, match="did not converge in 3"):
        assert_same_model(lazy(blobs).cluster.kmeans(5, **options), expected.model)


def test_what_cannot_be_lazy_names_the_alternative(lazy, tight, blobs):
    source = lazy(blobs)
    for algorithm in ("Hartigan-Wong", "macqueen"):
        with pytest.raises(ValueError, match="Use 'auto' or 'lloyd'"):
            source.cluster.kmeans(3, algorithm=algorithm)
    with pytest.raises(TypeError, match="mean of each group"):
        source.cluster.kmeans(2, init=blobs["x"] > 0)
    for verb in ("dist", "gap", "silhouette", "profile", "exemplars"):
        with pytest.raises(TypeError, match=r"is lazy: call \.(collect|compute)\(\) first"):
            getattr(source.cluster, verb)()
    with tight():
        with pytest.raises(ValueError, match="collect a sample"):
            source.cluster.elbow(silhouette=True)
        with pytest.raises(MemoryError, match=r"3,000 rows, which this method needs.*precluster="):
            source.cluster.hclust()
        with pytest.raises(MemoryError, match=r"predict the rest\.$"):
            source.cluster.kmedoids(2)


def test_predict(lazy, tight, blobs):
    model, frame = blobs.cluster.kmeans(4, scale=True).model, untidy(blobs)
    expected = model.predict(frame, details=True, missing="drop")
    with tight():
        found = lazy.collect(model.predict(lazy(frame), details=True, missing="drop"))
    assert columns(found[list(expected)]) == columns(expected)

    with pytest.raises(KeyError, match="The fit uses column 'y'"):
        model.predict(lazy(blobs[["x", "z"]]))
    failing = model.predict(lazy(spoil(blobs, "x", [2777], np.nan)))
    with tight(), pytest.raises(ValueError, match="column 'x', at row 2777"):
        lazy.collect(failing)
    with tight(), pytest.warns(UserWarning, match="far outside") as warnings:
        lazy.collect(model.predict(lazy(blobs.assign(y=blobs["y"] * 1000), [])))
    assert len(warnings) == 1


def test_parquet_to_parquet(tight, blobs, tmp_path):
    frame = pl.from_pandas(blobs).rename({"x": "^x.*$"}).with_columns(name=pl.lit("a"))
    frame.write_parquet(tmp_path / "in.parquet", row_group_size=700)
    with tight():
        scaled = pl.scan_parquet(tmp_path / "in.parquet").cluster.scale()
        model = scaled.cluster.kmeans(4)
        model.predict(scaled).sink_parquet(tmp_path / "out.parquet")
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written.columns == [*frame.columns, "cluster"]
    assert written["cluster"].to_list() == model.predict(frame.cluster.scale()).to_list()
    assert model.predict(scaled.clear()).collect().schema == written.schema


def test_details_overwrite_no_data():
    frame = pl.DataFrame({"distance": [0, 2, 10], "cluster": [7, 7, 7]})
    found = frame.cluster.kmeans(2).predict(frame.lazy(), details=True).collect()
    assert columns(found) == {
        "distance": [0, 2, 10],
        "cluster": [1, 1, 2],
        "distance_": [1, 1, 0],
        "unusual": [False] * 3,
    }
