import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from pdcluster.core.distances.matrix import condensed, rectangle
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.distances.space import space_for
from pdcluster.core.errors import RowError
from pdcluster.core.runtime.settings import config
from pdcluster.core.ties import ROWS_WITH_R_TIES
from tests.reference import r_answers

IN_SCIPY = {
    Metric("euclidean"): {"metric": "euclidean"},
    Metric("sqeuclidean"): {"metric": "sqeuclidean"},
    Metric("manhattan"): {"metric": "cityblock"},
    Metric("maximum"): {"metric": "chebyshev"},
    Metric("cosine"): {"metric": "cosine"},
    Metric("correlation"): {"metric": "correlation"},
    **{Metric("minkowski", p): {"metric": "minkowski", "p": p} for p in (0.5, 1, 2, 3.5, np.inf)},
}


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def gower(points, *kinds):
    return condensed(np.array(points, float), Metric("gower", kinds=kinds))


@pytest.mark.parametrize("metric", IN_SCIPY, ids=lambda metric: f"{metric.name}-{metric.p}")
@pytest.mark.parametrize("shape", [(1, 3), (2, 3), (8, 3), (9, 4), (67, 5), (21, 3100)], ids=str)
def test_equals_scipy_and_leaves_the_points_alone(metric, shape):
    points = normal(*shape)
    expected = pdist(points, **IN_SCIPY[metric])
    np.testing.assert_allclose(condensed(points, metric), expected, rtol=1e-12, atol=1e-15)
    assert (points == normal(*shape)).all()


def test_many_tasks_give_the_same_bits_at_any_thread_count():
    points = normal(1203, 30)
    with config(threads=1):
        alone = condensed(points, Metric("euclidean"))
    with config(threads=3):
        assert (condensed(points, Metric("euclidean")) == alone).all()
    np.testing.assert_allclose(alone, pdist(points), rtol=1e-14)


@pytest.mark.parametrize(
    ("rows", "others"), [((0, 30), (0, 30)), ((5, 6), (3, 5)), ((20, 27), (7, 25))]
)
def test_rectangle(rows, others):
    points = normal(30, 3)
    found = rectangle(space_for(points, Metric("euclidean")), range(*rows), range(*others))
    np.testing.assert_allclose(found, cdist(points[slice(*rows)], points[slice(*others)]))


def test_an_offset_costs_no_precision():
    points = np.random.default_rng(0).integers(50, size=(20, 6)).astype(float)
    for metric in (Metric("euclidean"), Metric("correlation")):
        assert (condensed(points + 1.7e9, metric) == condensed(points, metric)).all()


@pytest.mark.parametrize("name", ["cosine", "correlation"])
def test_angles_ignore_the_length_of_a_row(name):
    points = normal(5, 4)
    stretched = points * np.array([[1e-300], [1e-170], [1], [1e139], [1e-20]])
    np.testing.assert_allclose(condensed(stretched, Metric(name)), pdist(points, name))


@pytest.mark.parametrize(("name", "value"), [("correlation", 0.1), ("cosine", 0.0)])
def test_a_row_without_direction_is_named(name, value):
    points = normal(4, 3)
    points[2] = value
    with pytest.raises(RowError, match=f"{name} distance is undefined for row 2"):
        condensed(points, Metric(name))


@pytest.mark.parametrize("rows", [12, ROWS_WITH_R_TIES + 1])
@pytest.mark.parametrize(("p", "unit"), [(0.5, 1), (3, 1e130), (3, 1e-130), (60, 1e9), (60, 1e-9)])
def test_minkowski_neither_overflows_nor_vanishes(rows, p, unit):
    points = normal(rows, 3)
    points[1], points[2, 0] = points[0], points[0, 0]
    expected = cdist(points[:1], points[1:], "minkowski", p=p)[0] * unit
    found = condensed(points * unit, Metric("minkowski", p))[: rows - 1]
    np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_minkowski_tends_to_the_maximum():
    points = normal(12, 3)
    found = condensed(points, Metric("minkowski", 1e9))
    np.testing.assert_allclose(found, pdist(points, "chebyshev"))


def test_minkowski_refuses_a_power_that_makes_distances_infinite():
    with pytest.raises(ValueError, match=r"overflow with p=0\.001"):
        condensed(normal(4, 3), Metric("minkowski", 0.001))


def test_gower_has_the_bits_of_daisy():
    answers = r_answers("distances")
    assert gower(answers["points"], *answers["kinds"]).tolist() == list(
        map(float, answers["gower"])
    )


def test_gower_by_hand():
    assert gower([[0, 1], [5, 1], [10, 3]], "interval", "interval").tolist() == [0.25, 1, 0.75]
    assert gower([[0, 0], [0, 5], [1, 5]], "nominal", "nominal").tolist() == [0.5, 1, 0.5]
    assert gower([[0, np.nan], [1, np.nan]], "interval", "interval").tolist() == [1]


@pytest.mark.parametrize("pair", [(0, 1), (0, 39), (17, 18), (38, 39)])
def test_gower_names_a_pair_with_nothing_in_common(pair):
    points = np.column_stack([normal(40), np.ones(40)])
    points[pair[0], 0], points[pair, 1] = np.nan, 0
    with pytest.raises(RowError, match="Gower distance between rows") as caught:
        gower(points, "interval", "asymmetric")
    assert caught.value.rows == pair


def test_a_matrix_that_cannot_fit_is_refused():
    with config(max_memory="1 GB"), pytest.raises(MemoryError, match=r"rows needs 1\.0 TB"):
        condensed(np.zeros((500_000, 1)), Metric("euclidean"))


def test_the_copies_of_wide_rows_count_toward_the_refusal():
    with config(max_memory="1 MB"), pytest.raises(MemoryError, match=r"10 rows needs 1\.6 MB"):
        condensed(np.ones((10, 10_000)), Metric("cosine"))
