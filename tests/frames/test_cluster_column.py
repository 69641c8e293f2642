"""Importing pdcluster breaks no code that uses a column named `cluster`."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pdcluster.accessors.accessor import VERBS

# Each runs once with the column called `cluster` and once as `group`, which pandas alone handles.
IDIOMS = [
    "out = df.{0}",
    "out = df.{0} == 1",
    "out = df[df.{0} != 1]",
    "out = type(df.{0})",
    "out = df.{0}.value_counts()",
    "out = df.groupby(df.{0}).x.mean()",
    "out = df.groupby('x').{0}.max()",
    "out = df.query('{0} == 2')",
    "out = df.assign(y=lambda d: d.{0} * 2)",
    "out = np.unique(df.{0}).tolist(), list(df.{0}), len(df.{0})",
    "out = pd.crosstab(df.{0}, df.x)",
    "out = pickle.loads(pickle.dumps(df.{0}))",
    "out = [row.{0} for row in df.itertuples()], df.iloc[0].{0}",
    "out = df.{0}.astype('category').cat.codes",
    "df.{0} = [7, 8, 9]; out = df",
    "df.{0} += 1; out = df",
    "df.{0} = df.{0}.map(str); out = df",
    "df.loc[df.{0} == 1, 'x'] = 0; out = df",
    "out = pd.concat([df, df], axis=1).{0}",
    "out = pd.concat({{'{0}': df[['x']].rename(columns={{'x': 'scale'}})}}, axis=1).{0}.scale",
    "del df['{0}']; df.{0} = 'note'; out = df.{0}, df.shape",
    "del df['{0}']; df.{0} = 'note'; del df.{0}; out = '{0}' in vars(df)",
    "del df['{0}']; df.{0} = [1, 2, 3]",
    "del df['{0}']; out = df.{0} == 1",
    "del df['{0}']; out = df.{0}.unique()",
    "del df.{0}",
]


def outcome(idiom, name):
    df = pd.DataFrame({"x": [0.5, 1.5, 9.0], name: [1, 1, 2]})
    names = {"df": df, "np": np, "pd": pd, "pickle": pickle}
    try:
        exec(idiom.format(name), names)
    except (AttributeError, UserWarning) as error:
        return type(error)
    return repr(names["out"]).replace(name, "?").split()


@pytest.mark.parametrize("idiom", IDIOMS)
def test_behaves_as_any_other_column(idiom):
    assert outcome(idiom, "cluster") == outcome(idiom, "group")


def test_the_verbs_work_beside_the_column(arrests):
    labelled = arrests.assign(cluster=arrests.cluster.cutree(5))
    assert labelled.cluster.profile()["size"].tolist() == [14, 14, 10, 2, 10]
    assert labelled.cluster.kmeans(3).equals(arrests.cluster.kmeans(3))
    assert not hasattr(labelled["cluster"], "kmeans")


def test_no_verb_hides_an_attribute_of_a_series():
    assert not set(VERBS) & set(dir(pd.Series))
    assert not hasattr(pd.Series, "cluster")


@pytest.mark.parametrize("library", [pd, pl])
def test_the_accessor_keeps_no_frame_alive(library):
    frame = library.DataFrame({"x": [0.0, 1.0, 9.0], "cluster": [1, 1, 2]})
    gc.disable()
    try:
        results = frame.cluster.kmeans(2), frame.cluster.hclust()
        reference = weakref.ref(frame)
        del frame
        assert reference() is None
        assert len(results[0]) == 3
    finally:
        gc.enable()


def test_a_misspelt_verb_gets_a_suggestion(arrests):
    with pytest.raises(AttributeError, match="Did you mean 'kmeans'"):
        arrests.cluster.k_means(3)
