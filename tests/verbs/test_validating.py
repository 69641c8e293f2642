import numpy as np
import pandas as pd
import pytest

import pdcluster
from tests.frame_kinds import columns


def test_silhouette_speaks_of_the_users_labels(make):
    frame = make({"x": [0, 1, 5, 10, 11, 30], "group": ["b", "b", None, "a", "a", "c"]})
    assert columns(pdcluster.silhouette(frame, "group")) == {
        "cluster": ["b", "b", None, "a", "a", "c"],
        "neighbor": ["a", "a", None, "b", "b", "a"],
        "width": pytest.approx([9.5 / 10.5, 8.5 / 9.5, None, 8.5 / 9.5, 9.5 / 10.5, 0]),
    }


def test_a_sample_keeps_every_cluster(make):
    frame, labels = make([*range(99), 999]), [1] * 50 + [2] * 49 + [3]
    table = pd.DataFrame(columns(pdcluster.silhouette(frame, labels, sample=10)))
    assert table["cluster"].tolist() == labels
    assert table.dropna()["cluster"].value_counts().sort_index().tolist() == [4, 5, 1]


def test_a_fit_brings_its_columns_and_scaling(make, arrests):
    frame, chosen = make(arrests), ["Murder", "Assault"]
    scaled = arrests[chosen].cluster.scale()
    expected = scaled.cluster.silhouette(scaled.cluster.kmeans(3))["width"].tolist()
    by_argument = pdcluster.kmeans(frame, 3, columns=chosen, scale=True)
    by_chain = pdcluster.kmeans(pdcluster.scale(frame), 3, columns=chosen)
    for fit in (by_argument, by_chain):
        assert columns(pdcluster.silhouette(frame, fit))["width"] == pytest.approx(expected)
        assert columns(pdcluster.silhouette(frame, fit, scale=False))["width"] != expected


def test_labels_are_aligned_on_the_index(arrests):
    labels = arrests.cluster.cutree(3)
    expected = arrests.cluster.silhouette(labels)
    assert arrests.cluster.silhouette(labels.sort_values()).equals(expected)
    assert arrests.assign(cluster=labels).cluster.silhouette().equals(expected)


@pytest.mark.parametrize("verb", [pdcluster.silhouette, pdcluster.profile, pdcluster.exemplars])
@pytest.mark.parametrize(
    ("labels", "problem"),
    [
        (None, "no column 'cluster'"),
        ("group", "labels= names column 'group'"),
        ([1, 2], "labels has 2 values, which does not match the 3 rows"),
        (pd.Series([1, 2, 2]), "does not match the rows: it lacks 'a', 'b', 'c'"),
        (pd.Series([1, 2, 2], list("aab")), "duplicate labels"),
        ([[1, 2, 2]], "one value for each row"),
        ([np.nan] * 3, "missing"),
    ],
)
def test_labels_that_do_not_fit(verb, labels, problem):
    with pytest.raises((ValueError, KeyError, TypeError), match=problem):
        verb(pd.DataFrame({"x": [0, 1, 5]}, list("abc")), labels)


def test_a_silhouette_needs_two_clusters(make):
    with pytest.raises(ValueError, match="at least 2 clusters"):
        pdcluster.silhouette(make([0, 1]), [1, 1])


@pytest.mark.parametrize("missing", ["drop", "median"])
@pytest.mark.parametrize("options", [{}, {"center": False}, {"scale": "robust"}])
def test_the_raw_frame_behind_a_scaled_one_is_recognised(arrests, missing, options):
    arrests.iloc[3, 0] = np.nan
    scaled = arrests.cluster.scale(**options)
    fit = scaled.cluster.kmeans(4, missing=missing)
    pd.testing.assert_frame_equal(arrests.cluster.silhouette(fit), scaled.cluster.silhouette(fit))


def test_a_frame_in_other_units_than_the_fit_is_refused(arrests):
    fit = np.log(arrests).cluster.kmeans(3, scale=True)
    with pytest.raises(ValueError, match="not the values that the labels were fitted on"):
        arrests.cluster.silhouette(fit)
    means = arrests.groupby(fit).mean()
    np.testing.assert_allclose(arrests.cluster.profile(fit)[means.columns], means)


def test_a_column_of_labels_is_no_feature(make):
    frame = make({"x": [0, 1, 5, 3], "segment": [10, 10, 20, 20]})
    by_name = columns(pdcluster.silhouette(frame, "segment"))
    assert columns(pdcluster.silhouette(frame, frame["segment"])) == by_name
