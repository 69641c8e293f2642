"""Expressions equal the eager verbs, group by group."""

import inspect
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pdcluster

CALLS = {
    "kmeans": lambda rows, **more: rows.cluster.kmeans(
        3, 2, scale=True, missing="drop", seed=4, **more
    ),
    "cutree": lambda rows, **more: rows.cluster.cutree(
        3, method="average", missing="median", **more
    ),
    "precluster": lambda rows, **more: rows.cluster.cutree(3, precluster=9, missing="drop", **more),
}


@pytest.fixture
def frame(blobs):
    blobs.loc[::97, "x"] = np.nan
    groups = np.random.default_rng(0).integers(12, size=600)
    return pl.from_pandas(blobs[:600].assign(group=groups)).with_row_index()


@pytest.fixture(params=["eager", "in-memory", "streaming"])
def run(request, frame):
    if request.param == "eager":
        return lambda query: query(frame)
    morsels = pl.concat([part.lazy() for part in frame.iter_slices(150)])
    return lambda query: query(morsels).collect(engine=request.param)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("asked", [{}, {"numbering": "appearance"}], ids=["default", "appearance"])
def test_labels(frame, run, call, asked):
    labels = call(pl.struct("x", "y", "z"), **asked)
    call = partial(call, **({"numbering": "center"} | asked))
    whole = call(frame.select("x", "y", "z"))
    assert run(lambda rows: rows.select(labels))["cluster"].to_list() == whole.to_list()

    parts = frame.partition_by("group")
    expected = pl.concat(part.with_columns(call(part.select("x", "y", "z"))) for part in parts)
    assert_frame_equal(
        run(lambda rows: rows.with_columns(labels.over("group"))), expected.sort("index")
    )
    listed = run(lambda rows: rows.group_by("group").agg(labels))
    assert dict(listed.rows()) == dict(expected.group_by("group").agg("cluster").rows())


@pytest.mark.parametrize("scale", [True, "robust", "range"])
def test_scale(frame, run, scale):
    def awkward(rows):
        huge, with_nan = pl.col("y") * 1e200, pl.col("x").fill_null(np.nan)
        return rows.with_columns(y=huge, z=0.1, with_nan=with_nan, whole=pl.col("index") % 7)

    names = ["x", "y", "z", "with_nan", "whole"]
    scaled = pl.col(names).cluster.scale(scale=scale)
    expected = awkward(frame).cluster.scale(scale=scale, columns=names)
    assert run(lambda rows: awkward(rows).with_columns(scaled)).equals(expected)
    parts = awkward(frame).partition_by("group")
    expected = pl.concat(part.cluster.scale(scale=scale, columns=names) for part in parts)
    found = run(lambda rows: awkward(rows).with_columns(scaled.over("group")))
    assert found.equals(expected.sort("index"))


def test_fields_are_asked_for_by_name(frame):
    rows = frame.with_columns(flag=pl.col("y") > 100, name=pl.lit("a"), w=pl.col("index") % 3)
    found = rows.select(pl.struct("z", "flag", "w").cluster.kmeans(3, weights="w"))
    expected = rows.cluster.kmeans(3, columns=["z", "flag"], weights="w", numbering="center")
    assert found["cluster"].to_list() == expected.to_list()
    one = rows.select(pl.col("z").cluster.cutree(2).over("flag"))
    assert one.equals(rows.select(pl.struct("z").cluster.cutree(2).over("flag")))
    named = rows.with_columns(name=pl.when("flag").then(pl.lit("a")).otherwise(pl.lit("b")))
    found = named.select(pl.struct(pl.col("z") * 0, "name").cluster.kmeans(2))
    assert pdcluster.agreement(found["cluster"], named["flag"]) == 1


def test_a_fresh_seed_is_drawn_once(frame):
    query = frame.lazy().select(
        pl.struct("y", "z").cluster.kmeans(30, 1, algorithm="lloyd", seed=None)
    )
    assert query.collect().equals(query.collect())


def test_no_rows(frame):
    found = frame.clear().select(pl.struct("y").cluster.kmeans(2), pl.col("z").cluster.scale())
    assert (found.height, found.dtypes) == (0, [pl.Int64, pl.Float64])


def test_arguments():
    assert "nstart" in inspect.signature(pl.col("x").cluster.kmeans).parameters
    with pytest.raises(TypeError, match="nstarts"):
        pl.col("x").cluster.kmeans(3, nstarts=2)
    with pytest.raises(TypeError, match="one k or h"):
        pl.col("x").cluster.cutree([2, 3])
    with pytest.raises(TypeError, match=r"in pl\.col"):
        pl.col("x").cluster.scale(columns="x")


def test_the_pandas_form(frame):
    by_group = frame.to_pandas().groupby("group", group_keys=False)[["y", "z"]]
    labels = by_group.apply(lambda rows: pdcluster.kmeans(rows, 3, numbering="center")).sort_index()
    expected = frame.select(pl.struct("y", "z").cluster.kmeans(3).over("group"))
    assert labels.tolist() == expected["cluster"].to_list()


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: rows.cluster.kmeans(4, scale=True),
        lambda rows: rows.cluster.kmeans(4, 1, algorithm="lloyd"),
        lambda rows: rows.cluster.cutree(4, method="average", scale=True),
        lambda rows: rows.cluster.cutree(4, precluster=12, numbering="size"),
    ],
    ids=["auto", "lloyd", "tree", "preclustered"],
)
def test_the_order_of_tied_rows_changes_no_label(call):
    answers = np.random.default_rng(0).integers(1, 6, (300, 3))
    rows = pl.DataFrame(answers, schema=["a", "b", "c"], orient="row").with_row_index()
    labelled = [
        rows.sample(fraction=1, shuffle=True, seed=seed)
        .with_columns(call(pl.struct("a", "b", "c")))
        .sort("index")
        for seed in range(5)
    ]
    assert all(each.equals(labelled[0]) for each in labelled)


def test_cluster_one_is_the_lowest_in_every_group(frame):
    labelled = frame.with_columns(pl.struct("y", "z").cluster.kmeans(2).over("group"))
    means = labelled.group_by("group", "cluster").agg(pl.col("y").mean()).sort("group", "cluster")
    assert (means["y"].gather_every(2) < means["y"].gather_every(2, 1)).all()


def test_predict(frame, run):
    rows = frame.select("x", "y", "z")
    fit = rows.cluster.kmeans(2, scale=True, missing="drop").relabel(["low", "high"], by="y")
    found = run(lambda rows: rows.select(pl.struct("z", "y", "x").cluster.predict(fit.model)))
    assert found["cluster"].equals(fit, check_dtypes=True)
    details = pl.struct(pl.all()).cluster.predict(fit, details=True).struct.unnest()
    assert_frame_equal(run(lambda rows: rows.select(details)), fit.predict(rows, details=True))


def test_values_by_position_are_refused(frame):
    for options in ({"weights": frame["z"].abs()}, {"init": frame["group"] % 2}):
        with pytest.raises(TypeError, match="cannot pair values with its rows"):
            pl.struct("y").cluster.kmeans(2, **options)


def uneven_groups():
    """Tied values with gaps, in groups of which some share a size, and one is mostly gaps."""
    rng = np.random.default_rng(1)
    group = np.repeat(np.arange(7), [30, 41, 30, 30, 17, 41, 600])
    values = rng.integers(1, 30, (len(group), 3)) * (1.0 + group[:, None])
    has_gap = rng.random(len(group)) < np.where(group == 3, 0.75, 0.05)
    rows = pl.DataFrame(values, schema=["a", "b", "c"], orient="row").with_columns(
        pl.col("c").cast(pl.Float32),
        gaps=pl.when(pl.Series(~has_gap)).then("a").sqrt(),
        w=rng.integers(0, 4, len(group)),
        group=group,
    )
    return rows.sample(fraction=1, shuffle=True, seed=0).with_row_index()


ABC, GAPS = pl.struct("a", "b", "c"), pl.struct("b", "gaps")
BY_GROUP = {
    "log": ABC.cluster.kmeans(3, scale="robust", log=["a", "c"]),
    "weights": pl.struct("a", "b", "w").cluster.kmeans(3, 1, algorithm="lloyd", weights="w"),
    "centres": ABC.cluster.kmeans(2, init=[[1, 1, 1], [20, 20, 20]], scale=True),
    "sizes": ABC.cluster.kmeans(2, size="equal", numbering="size"),
    "ties": ABC.cluster.cutree(3, metric="manhattan", min_size=3, column_weights={"a": 3}),
    "cosine": ABC.cluster.cutree(h=0.5, metric="cosine", scale=True),
    "gower": ABC.cluster.kmedoids(2, "gower"),
    "drop": GAPS.cluster.cutree(2, missing="drop", scale="range"),
    "median": GAPS.cluster.kmedoids(2, missing="median", log=True, scale=True),
    "pairwise": GAPS.cluster.cutree(3, missing="pairwise", scale=True),
    "noise": ABC.cluster.hdbscan(4, scale=True),
    "scale": pl.col("gaps").cluster.scale(log=True),
}


@pytest.mark.filterwarnings("ignore:missing='drop' leaves")
@pytest.mark.parametrize("expression", BY_GROUP.values(), ids=BY_GROUP)
def test_a_group_among_others_gets_what_it_gets_alone(expression):
    rows = uneven_groups()
    alone = pl.concat(part.with_columns(expression) for part in rows.partition_by("group"))
    assert rows.with_columns(expression.over("group")).equals(alone.sort("index"))


def test_each_group_is_checked():
    rows = uneven_groups()

    def run(expression, **changes):
        in_one = {
            name: pl.when(group=2).then(values).otherwise(name) for name, values in changes.items()
        }
        return rows.with_columns(**in_one).select(expression.over("group"))

    with pytest.warns(UserWarning, match="'b' holds over 99%"):
        run(ABC.cluster.kmeans(2), b=pl.col("b") * 40)
    with pytest.warns(UserWarning, match="of the 30 rows unlabelled"):
        run(GAPS.cluster.kmeans(2, missing="drop", scale=True))
    with pytest.raises(ValueError, match="squares vanish"):
        run(pl.struct("a").cluster.cutree(2), a=pl.col("a") * 1e-160)
    with pytest.raises(ValueError, match="largest of the weights"):
        run(pl.struct("a", "w").cluster.kmeans(2, weights="w"), w=1e-30)
    with pytest.raises(ValueError, match="Every value is missing in column 'a'"):
        run(pl.col("a").cluster.scale(), a=None)
    fifth = pl.when(pl.int_range(pl.len()).over("group") == 4).then(np.inf).otherwise("a")
    with pytest.raises(ValueError, match=r"infinite values in column 'a', at row 4\."):
        run(ABC.cluster.kmeans(2), a=fifth)


def test_empty_groups_and_further_steps():
    rows = pl.DataFrame({"g": [1, 1, 2, 3, 3, 3], "x": [5.0, 1, -1, 1, 2, 9]})
    labels = pl.col("x").filter(pl.col("x") > 0).cluster.kmeans(2)
    found = rows.group_by("g", maintain_order=True).agg(labels, most=labels.max())
    assert found.rows() == [(1, [2, 1], 2), (2, [], None), (3, [1, 1, 2], 2)]


@pytest.mark.parametrize("several", [pl.col("a", "b"), pl.all(), pl.col("a", "b").log()], ids=str)
def test_several_columns_outside_a_struct_are_named(several):
    frame = pl.DataFrame({"a": [1, 2, 8], "b": [1, 2, 9]})
    model = frame.cluster.kmeans(2).model
    for labels in several.cluster.kmeans(2), several.cluster.predict(model):
        with pytest.raises(TypeError, match=r"columns 'a', 'b', each on its own.*pl\.struct"):
            frame.with_columns(labels)
    assert frame.select(pl.exclude("b").cluster.kmeans(2))["cluster"].to_list() == [1, 1, 2]


@pytest.mark.parametrize(
    ("labels", "fault"),
    [
        (pl.col("a").cluster.kmeans(3), "a=4: k=3 is too large"),
        (pl.col("a").cluster.kmedoids(3), "a=4: k=3 is too large"),
        (pl.col("a").cluster.cutree(3), "a=4: k must be at most"),
        (pl.struct(pl.exclude("group")).cluster.kmeans(2), "a=4, b=None: There are missing"),
        ((1 / (pl.col("a") - 5)).alias("c").cluster.scale(), r"c=-1\.0: There are infinite"),
    ],
)
def test_a_failing_group_is_pointed_out(labels, fault):
    frame = pl.DataFrame({"group": list("xxxyy"), "a": range(1, 6), "b": [1, 2, 3, None, 5]})
    with pytest.raises(ValueError, match=f"In the group of 2 rows that starts with {fault}"):
        frame.select(labels.over("group"))
    with pytest.raises(ValueError, match=r"^k=9 is too large"):
        frame.select(pl.col("a").cluster.kmeans(9))


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_types_that_an_expression_cannot_take_are_named(engine):
    objects = pl.Series([0.0, 1, 9], dtype=pl.Object)
    rows = pl.LazyFrame({"g": [1, 1, 1], "x": objects, "v": np.eye(3)})
    labels = pl.col("x").cluster.kmeans(2)
    refusals = TypeError, pl.exceptions.InvalidOperationError
    for query in labels, labels.over("g"), pl.col("x").cluster.scale():
        with pytest.raises(refusals, match=r"'x' has the type Object|'object' dtype"):
            rows.select(query).collect(engine=engine)
    with pytest.raises(TypeError, match="single numbers, but 'v' is Array"):
        rows.select(pl.col("v").cluster.scale()).collect(engine=engine)
