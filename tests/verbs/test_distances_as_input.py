"""`Distances` gives what the frame gives, for each verb that needs only distances."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import pdist

import pdcluster
from pdcluster import Distances
from tests.frame_kinds import columns, values


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_the_verbs(make, arrests, metric):
    frame = make(arrests.mask(arrests == 13.2).reset_index())
    options = {"metric": metric, "missing": "drop", "row_names": "state"}
    distances, cut = pdcluster.dist(frame, **options), pdcluster.cutree(frame, 3, **options)
    assert values(distances.cutree(3)) == values(cut)
    for verb, arguments, named in (
        ("silhouette", [cut], {}),
        ("stability", [3], {"method": "average", "b": 10}),
        ("elbow", [5], {"method": "average", "silhouette": True}),
    ):
        expected = columns(getattr(pdcluster, verb)(frame, *arguments, **named, **options))
        found = columns(getattr(distances, verb)(*arguments, **named))
        assert found == {name: pytest.approx(column) for name, column in expected.items()}


def test_exemplars_are_the_most_central_rows(arrests):
    distances = Distances.from_condensed(pdist(arrests), arrests.index)
    cut, square = distances.cutree(3), distances.to_frame()
    means = [square.loc[cut == label, cut == label].mean() for label in (1, 2, 3)]
    found = distances.exemplars(cut, 1)
    assert found.index.tolist() == [each.idxmin() for each in means]
    assert found["distance"].tolist() == pytest.approx([each.min() for each in means])
    with pytest.raises(ValueError, match="made from ready-made distances"):
        cut.predict(arrests)


def test_from_condensed_takes_the_library_of_its_names():
    distances = Distances.from_condensed([1, 5, 4], pl.Series("id", list("abc")))
    assert columns(distances.exemplars([1, 1, 2], 1))["id"] == ["a", "c"]
    assert isinstance(Distances.from_condensed(np.array([1.0])).cutree(2), pd.Series)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ([[1, 2]], "too many for 2 rows and too few for 3"),
        ([[]], "must be numbers|too few"),
        ([np.zeros((3, 3))], "from_square"),
        ([[1, 2, -3], list("abc")], "between 'b' and 'c' it is -3"),
        ([[1, np.nan, 3], list("abc")], "between 'a' and 'c' it is nan"),
        ([[1, 2, 3], list("ab")], "names has 2 values"),
    ],
)
def test_bad_condensed_distances(arguments, problem):
    with pytest.raises((ValueError, TypeError), match=problem):
        Distances.from_condensed(*arguments)


def test_tolerances_follow_the_type():
    rows = np.random.default_rng(0).normal(size=(50, 384)).astype("float32")
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    found = Distances.from_square(1 - rows @ rows.T).condensed
    np.testing.assert_allclose(found, pdist(rows, "cosine"), atol=1e-6)


def test_what_needs_values_is_refused(arrests):
    distances = arrests.cluster.dist()
    with pytest.raises(TypeError, match="scale= does not apply to distances"):
        distances.hclust(scale=True)
    with pytest.raises(ValueError, match="'kmeans' needs the rows' values"):
        distances.stability(2, "kmeans")
    with pytest.raises(TypeError, match="needs the rows' values"):
        pdcluster.kmeans(distances, 2)
