"""Each step equals the same done by hand, and is remembered, saved and repeated."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.spatial.distance import pdist

import pdcluster
from tests.frame_kinds import columns, values

SIZES = ["small", "medium", "large", "huge"]


def customers(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=rows)
    return pd.DataFrame(
        {
            "spend": np.exp(3 + 2 * kind + rng.normal(size=rows)) - 10,
            "visits": rng.poisson(3 + 4 * kind).astype(float),
            "plan": np.array(["basic", "plus", "pro"])[np.where(rng.random(rows) < 0.8, kind, 0)],
            "size": pd.Categorical.from_codes(rng.integers(3, size=rows), SIZES, ordered=True),
            "recency": pd.to_timedelta(rng.integers(9000, size=rows), "h"),
            "joined": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(999, size=rows), "D"),
            "taste": list(rng.normal(size=(rows, 3)) + kind[:, None]),
        }
    )


@pytest.fixture
def build(make):
    def build(frame):
        table = make(frame)
        if make.name == "polars" and "size" in frame:
            return table.with_columns(pl.col("size").cast(pl.String).cast(pl.Enum(SIZES)))
        return table

    return build


def by_hand(frame):
    numbers = pd.DataFrame(frame["taste"].tolist()).assign(
        spend=np.sign(frame["spend"]) * np.log1p(frame["spend"].abs()),
        visits=frame["visits"],
        size=frame["size"].cat.codes,
        recency=frame["recency"] / pd.Timedelta(days=1),
        joined=(frame["joined"] - pd.Timestamp("1970")).dt.days,
    )
    indicators = pd.get_dummies(frame["plan"], dtype=float)
    balanced = indicators / np.sqrt(indicators.var().sum())
    return pd.concat([(numbers - numbers.mean()) / numbers.std(), balanced], axis=1)


EVERYTHING = {"columns": list(customers(1)), "log": "spend", "scale": True}


def test_every_kind_of_column_equals_its_preparation_by_hand(build):
    frame = customers()
    found = pdcluster.dist(build(frame), **EVERYTHING).condensed
    np.testing.assert_allclose(found, pdist(by_hand(frame)), rtol=1e-9)


def test_centres_come_back_in_the_frames_units(build):
    frame = customers()
    fit = pdcluster.kmeans(build(frame), 3, **EVERYTHING)
    centers, groups = columns(fit.centers), frame.groupby(np.array(values(fit)))
    logs = groups["spend"].agg(lambda spend: (np.sign(spend) * np.log1p(spend.abs())).mean())
    np.testing.assert_allclose(centers["spend"], np.expm1(logs))
    np.testing.assert_allclose(
        centers["plan=pro"], groups["plan"].agg(lambda p: (p == "pro").mean()), atol=1e-12
    )
    np.testing.assert_allclose(
        centers["size"], (frame["size"].cat.codes + 1).groupby(values(fit)).mean()
    )
    np.testing.assert_allclose(
        np.array(centers["taste"]), [np.mean(list(g), 0) for _, g in groups["taste"]]
    )
    for name in ("recency", "joined"):
        misses = pd.Series(centers[name], range(1, 4)) - groups[name].mean()
        assert misses.abs().max() < pd.Timedelta(milliseconds=1)
    again = pdcluster.kmeans(build(frame), 3, init=fit.centers, **EVERYTHING)
    assert values(again) == values(fit)


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        (pdcluster.kmeans, EVERYTHING | {"missing": "median", "column_weights": {"plan": 2}}),
        (pdcluster.kmeans, {"columns": ["taste"], "metric": "cosine", "missing": "drop"}),
        (pdcluster.cutree, {"metric": "gower", "exclude": "taste", "log": True}),
        (
            pdcluster.cutree,
            {"columns": ["spend", "visits", "taste"], "missing": "pairwise", "scale": "robust"},
        ),
        (
            pdcluster.cutree,
            EVERYTHING | {"missing": "drop", "precluster": 20, "metric": "minkowski", "p": np.inf},
        ),
    ],
    ids=["kmeans", "cosine", "gower", "pairwise", "preclustered"],
)
def test_a_saved_model_scores_new_rows_of_any_library(build, verb, options, tmp_path):
    def with_gaps(frame):
        for step, name in enumerate(frame.columns.drop("visits")):
            frame[name] = frame[name].where(frame.index % 23 != step, None)
        return frame

    old, new = with_gaps(customers()), with_gaps(customers(50, seed=1))
    fit = verb(build(old), 3, **options)
    fit.save(tmp_path / "model.json", with_rows=True)
    loaded = pdcluster.load(tmp_path / "model.json")
    assert loaded.summary() == fit.summary()
    assert values(loaded.predict(old)) == values(fit)
    expected = columns(fit.predict(build(new), details=True))
    # As read from a file, the ordered answers are plain text.
    for frame in (new, pl.from_pandas(new.astype({"size": object}))):
        assert columns(loaded.predict(frame, details=True)) == expected
    assert len(pdcluster.silhouette(build(old), fit)) == 200


def test_log_takes_true_and_refuses_what_has_none(arrests):
    expected = np.log1p(arrests).cluster.scale()
    pd.testing.assert_frame_equal(arrests.cluster.scale(log=True), expected)
    with pytest.raises(TypeError, match="log= names column 'plan', but only numbers"):
        customers().cluster.kmeans(2, columns=["spend", "plan"], log="plan")
    with pytest.raises(ValueError, match="log= names column 'Rape', but the features are"):
        arrests.cluster.kmeans(2, exclude="Rape", log="Rape")
    with pytest.raises(KeyError, match="Did you mean 'Rape'"):
        arrests.cluster.kmeans(2, log="rape")


@pytest.mark.parametrize(
    "metric", ["euclidean", "cityblock", "cosine", "correlation", "braycurtis"]
)
def test_column_weights_equal_scipys(arrests, metric):
    found = arrests.cluster.dist(metric, column_weights={"Murder": 9, "Assault": 0.1}).condensed
    np.testing.assert_allclose(found, pdist(arrests, metric, w=[9, 0.1, 1, 1]), atol=1e-14)


def test_column_weights_in_kmeans(arrests):
    fit = arrests.cluster.kmeans(3, scale=True, column_weights={"Murder": 4, "Rape": 0})
    stretched = arrests.drop(columns="Rape").cluster.scale() * [2, 1, 1]
    assert fit.tot_withinss == pytest.approx(stretched.cluster.kmeans(3).tot_withinss)
    np.testing.assert_allclose(fit.centers, arrests.drop(columns="Rape").groupby(fit).mean())
    assert "Column weights: Murder 4" in fit.summary()


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"column_weights": {"Rape": -1}}, "'Rape' in column_weights must be at least 0"),
        ({"column_weights": {"rape": 1}}, "Did you mean 'Rape'"),
        ({"column_weights": [1, 2, 3, 4]}, "must be a dict"),
        ({"missing": "pairwise"}, "k-means needs every value"),
        ({"metric": "manhattan"}, "k-means needs means"),
        ({"metric": "haversine"}, "takes latitude and longitude"),
        (
            {"metric": "haversine", "columns": ["Assault", "Rape"]},
            "'Assault', because it holds 337",
        ),
        ({"metric": "haversine", "scale": True}, "scale=True does not apply"),
        ({"scael": True}, "unexpected keyword argument 'scael'. Did you mean 'scale'"),
    ],
)
def test_bad_options(arrests, options, problem):
    with pytest.raises((ValueError, TypeError, KeyError), match=problem):
        arrests.cluster.kmeans(2, **options)


def test_levels_that_the_fit_did_not_see(build):
    frame = customers()
    fit = pdcluster.kmeans(build(frame), 3, columns=["plan"])
    details = columns(fit.predict(build(pd.DataFrame({"plan": ["gold", "pro"]})), details=True))
    assert details["distance"] == pytest.approx(
        [pd.get_dummies(frame["plan"]).var().sum() ** -0.5, 0]
    )
    with pytest.warns(UserWarning, match="'plan' mostly holds levels that the fit did not see"):
        fit.predict(frame.assign(plan=frame["plan"].str.upper()))
    with pytest.raises(ValueError, match="'tiny', which has no place in the fitted order"):
        pdcluster.kmeans(build(frame), 2, columns="size").predict(pd.DataFrame({"size": ["tiny"]}))
    with pytest.raises(ValueError, match="'name' has over 100 levels"):
        pdcluster.kmeans(build(frame.assign(name=frame.index.map("n{}".format))), 2, columns="name")


def test_a_gap_in_a_category_gets_the_commonest_level(make):
    frame = make({"x": [0, 0, 0, 0, 0, 0], "pet": ["ant", "dog", "dog", "cat", "bee", None]})
    assert pdcluster.dist(frame, columns=["x", "pet"], missing="median").condensed[8] == 0


@pytest.mark.parametrize(
    "column",
    [
        lambda rows: pd.DataFrame({"v": rows}),
        lambda rows: pd.DataFrame({"v": [row and np.array(row, "float32") for row in rows]}),
        lambda rows: pl.DataFrame({"v": rows}, {"v": pl.List(pl.Int16)}),
        lambda rows: pl.DataFrame({"v": rows}, {"v": pl.Array(pl.Float32, 2)}),
        lambda rows: pa.table({"v": pa.array(rows, pa.large_list(pa.float64()))}),
        lambda rows: pa.table(
            {"v": pa.chunked_array([rows[:2], rows[2:]], pa.list_(pa.float32(), 2))}
        ),
    ],
    ids=["lists", "arrays", "List", "Array", "large list", "fixed list"],
)
def test_vectors(column):
    frame = column([[0, 1], None, [2, 1], [10, 9], [12, None], [12, 9]])
    fit = pdcluster.kmeans(frame, 2, missing="drop")
    assert values(fit) == values(fit.predict(frame)) == [1, None, 1, 2, None, 2]
    assert np.array(columns(fit.centers)["v"]).tolist() == [[1, 1], [11, 9]]
    scaled = values(pdcluster.scale(frame, scale="range")["v"])
    assert (list(scaled[0]), scaled[1], list(scaled[5])) == ([0, 0], None, [1, 1])


def test_a_vector_of_another_length_is_named(make):
    frame = make({"v": [[1.0, 2.0]] * 20 + [[3.0, 4.0, 5.0]]})
    with pytest.raises(ValueError, match="must all have 2 elements, but it has 3 at row 20"):
        pdcluster.kmeans(frame, 2)


def test_float32_gives_the_bits_of_the_same_values_in_float64():
    points = np.random.default_rng(0).normal(size=(500, 40)).astype("float32")
    single, double = (pl.DataFrame({"v": points.astype(kind)}) for kind in ("float32", "float64"))
    fit, expected = single.cluster.kmeans(5), double.cluster.kmeans(5)
    assert fit.centers.equals(expected.centers)
    assert fit.predict(single, details=True).equals(expected.predict(double, details=True))


def test_gower_across_a_change_of_the_clock(make):
    hours = pd.date_range("2023-10-28 23:00", periods=4, freq="h", tz="UTC")
    ticks = pd.to_timedelta([0, 100, 200, 300], "ns")
    for times in (hours.tz_convert("Europe/Berlin"), ticks, ticks + pd.Timestamp("2023-10-28")):
        found = pdcluster.dist(make({"t": times}), "gower").condensed
        assert found == pytest.approx(np.array([1, 2, 3, 1, 2, 1]) / 3)


def test_centres_keep_their_time_zone(make, tmp_path):
    times = pd.to_datetime(["2024-01-01 08:00", "2024-01-01 10:00", "2024-07-01 09:00"])
    fit = pdcluster.kmeans(make({"t": times.tz_localize("Europe/Berlin")}), 2, columns="t")
    fit.save(tmp_path / "model.json")
    for model in (fit.model, pdcluster.load(tmp_path / "model.json")):
        shown = [pd.Timestamp(time).round("s").isoformat() for time in columns(model.centers)["t"]]
        assert shown == ["2024-01-01T09:00:00+01:00", "2024-07-01T09:00:00+02:00"]
        assert "09:00" in model.summary()


@pytest.mark.parametrize("zone", ["dateutil/Europe/Berlin", dt.timezone(dt.timedelta(hours=2))])
def test_centres_in_a_zone_without_a_name(zone):
    if isinstance(zone, str) and pd.__version__ < "3":
        pytest.skip("pandas 2.2 itself fails to make dates in a zone of dateutil 4")
    times = pd.date_range("2024-01-01", periods=3, tz=zone)
    assert pd.DataFrame({"t": times}).cluster.kmeans(1, columns="t").centers["t"][1] == times[1]


@pytest.mark.parametrize("kind", [lambda n: dt.date(2020, 1, n), lambda n: dt.time(n)])
def test_dates_and_times_of_day_as_objects(make, kind):
    found = pdcluster.dist(make({"t": [kind(1), kind(2), kind(5)]}), "gower").condensed
    assert found == pytest.approx([0.25, 1, 0.75])


def test_pairwise_gaps_scale_the_sum_up(make):
    frame = make({"x": [0, 3, None, None], "y": [0, 4, 1, None]})
    tree = pdcluster.hclust(frame, missing="pairwise")
    found = pdcluster.dist(frame, missing="pairwise").condensed
    assert found == pytest.approx([5, np.sqrt(2), np.sqrt(18)])
    assert values(tree.cutree(2)) == [1, 2, 1, None]


def test_a_float32_sum_of_shares_scales_to_zero(make):
    shares = np.random.default_rng(0).dirichlet(np.ones(7), 200).astype("float32")
    frame = pd.DataFrame({"total": shares.sum(axis=1)})
    table = frame.astype("Float32") if make.name == "pandas-nullable" else make(frame)
    assert frame["total"].nunique() > 1
    assert np.abs(columns(pdcluster.scale(table))["total"]).max() < 1e-6


@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_kmeans_on_the_sphere(make, arrests, metric):
    rows = arrests.sub(arrests.mean(axis=1), axis=0) if metric == "correlation" else arrests
    units = rows.div(np.linalg.norm(rows, axis=1), axis=0)
    fit, expected = pdcluster.kmeans(make(arrests), 3, metric=metric), units.cluster.kmeans(3)
    assert values(fit) == values(fit.predict(make(arrests))) == expected.tolist()
    assert fit.tot_withinss == pytest.approx(expected.tot_withinss)
    assert columns(fit.centers)["Rape"] == pytest.approx(
        arrests["Rape"].groupby(expected).mean().tolist()
    )


def test_kmeans_across_the_date_line(make):
    frame = make({"lon": [179, -179, 1, -1], "lat": [0, 0, 50, 50]})
    fit = pdcluster.kmeans(frame, 2, metric="haversine")
    centers = columns(fit.centers)
    assert values(fit) == [1, 1, 2, 2]
    assert np.abs(centers["lon"]) == pytest.approx([180, 0], abs=1e-9)
    assert columns(fit.predict(frame, details=True))["distance"][0] == pytest.approx(
        111.195, abs=1e-3
    )


def test_column_weights_that_overflow_are_refused(arrests):
    with pytest.raises(ValueError, match="distances in column 'Rape' overflow"):
        arrests.cluster.hclust("single", column_weights={"Rape": 1e300})
