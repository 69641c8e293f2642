from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pdcluster
from tests.frame_kinds import values
from tests.reference import dataset, r_answers


def test_agreement_equals_fpc():
    iris = dataset("iris")
    ours = pdcluster.agreement(iris.cluster.cutree(3, method="average"), iris.cluster.cutree(5))
    assert ours == pytest.approx(r_answers("verbs")["adjusted_rand"])


@pytest.mark.parametrize("labels", [[1], [1, 1, 1], [1, 2, 3], np.arange(300_000) % 2])
def test_a_labelling_agrees_with_itself(labels):
    assert pdcluster.agreement(labels, labels) == 1


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 4)), min_size=1, max_size=30))
def test_match_is_the_best_renumbering(pairs):
    labels, reference = np.transpose(pairs)
    matched = pdcluster.match(labels, reference)
    best = max(
        (np.array(order)[labels - 1] == reference).sum() for order in permutations(range(1, 5))
    )
    assert (matched == reference).sum() == best
    assert pdcluster.agreement(matched, labels) == 1


def test_match_keeps_the_kind_and_the_gaps(make):
    frame = make({"new": [1, 1, None, 2, 3], "old": [5, 5, 5, 2, None], "name": list("bbbaa")})
    matched = pdcluster.match(frame["new"], frame["old"])
    assert isinstance(matched, make.series_type)
    assert values(matched) == [5, 5, None, 2, 6]
    assert values(pdcluster.match(frame["old"], frame["name"])) == ["b", "b", "b", "a", None]


def test_series_are_aligned(arrests):
    labels = arrests.cluster.cutree(4)
    assert pdcluster.agreement(labels, labels.sort_values()) == 1
    assert pdcluster.match(5 - labels, labels.sort_values()).equals(labels)
    with pytest.raises(ValueError, match=r"No row has a label in both a and b.*index"):
        pdcluster.agreement(labels, pd.Series(labels.to_numpy()))


def test_match_with_more_clusters_than_a_boolean_has(make):
    frame = make({"new": [1, 2, 2, 3, 3], "old": [True, True, True, False, False]})
    assert values(pdcluster.match(frame["new"], frame["old"])) == [2, 1, 1, 0, 0]
