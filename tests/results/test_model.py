import numpy as np
import pandas as pd
import pytest

import pdcluster
from tests.frame_kinds import columns, values


def test_predict_picks_columns_by_name(make, arrests):
    fit = arrests.astype("float32").cluster.kmeans(4, scale=True)
    new = make(arrests.iloc[:, ::-1].assign(extra=1.0, note="text"))
    assert isinstance(fit.predict(new), make.series_type)
    assert values(fit.predict(new)) == fit.tolist()
    assert values(fit.predict(new[:0])) == []
    with pytest.raises(KeyError, match="The fit uses column 'Rape', which the frame lacks"):
        fit.predict(make(arrests.drop(columns="Rape")))


def test_predict_under_a_large_offset(make):
    frame = make(np.array([0, 1, 10, 11]) + 1.7e9)
    fit = pdcluster.kmeans(frame, 2)
    assert (fit.tot_withinss, values(fit.predict(frame))) == (1, [1, 1, 2, 2])


def test_predict_treats_gaps_as_the_fit_did(make):
    frame = make({"x": [0, 1, 9, 10, 11], "y": 0})
    new = make({"x": [None, 0.0, None], "y": [0, 0, None]})
    assert values(pdcluster.kmeans(frame, 2, missing="median").predict(new)) == [2, 1, None]
    assert values(pdcluster.kmeans(frame, 2, missing="drop").predict(new)) == [None, 1, None]
    untyped = make({"x": [None], "y": [0]})
    assert values(pdcluster.kmeans(frame, 2, missing="median").predict(untyped)) == [2]
    strict = pdcluster.kmeans(frame, 2)
    assert values(strict.predict(new[:1], missing="drop")) == [None]
    with pytest.raises(ValueError, match="missing values in column 'x', at row 0"):
        strict.predict(new)


def test_details(make):
    fit = pdcluster.kmeans(make([0, 2, 20, 28]), 2, missing="drop")
    assert columns(fit.predict(make([2, 5, None, 20]), details=True)) == {
        "cluster": [1, 1, None, 2],
        "distance": [1, 4, None, 4],
        "unusual": [False, True, None, False],
    }


def test_a_batch_in_other_units_gets_a_warning(make, arrests):
    fit = arrests.cluster.kmeans(3, scale=True)
    with pytest.warns(UserWarning, match="far outside the fitted data in column 'UrbanPop'"):
        fit.predict(make(arrests.assign(UrbanPop=arrests.UrbanPop / 100)))
    with pytest.raises(ValueError, match=r"'Assault', 'UrbanPop'.*scale=True"):
        arrests.cluster.scale().cluster.kmeans(3).predict(make(arrests))
    fit.predict(make(pd.concat([arrests, arrests.head(5) * 100])))


def test_the_summary_reads_like_rs(make, college):
    text = pdcluster.kmeans(make(college), 4, scale=True, exclude="Books").summary()
    assert text.startswith("K-means clustering with 4 clusters of sizes ")
    for part in ("Cluster means:", "between_SS / total_SS = 4", "Apps, Accept"):
        assert part in text
    assert "Private (text), Books (excluded)" in text
    assert repr(text) == str(text)
