"""Files of format version 2. Never rewrite them: every later release must open them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pdcluster
from tests.frame_kinds import columns

FOLDER = Path(__file__).parent
RECORDED = json.loads((FOLDER / "predictions_version_2.json").read_text())


def new_rows():
    arrests = pdcluster.datasets.usarrests()
    rows = (arrests * 1.01).assign(
        side=["east", "west"] * 25,
        grade=pd.Categorical(
            ["low", "mid", "high", "mid", "low"] * 10, ["low", "mid", "high"], True
        ),
        day=pd.date_range("2020-01-01", periods=50),
        is_urban=arrests["UrbanPop"] > 65,
    )
    return rows[::3]


@pytest.mark.parametrize("name", RECORDED)
def test_it_opens_whole(name):
    model = pdcluster.load(FOLDER / f"model_version_2_{name}.json")
    found, expected = columns(model.predict(new_rows(), details=True)), RECORDED[name]
    assert found["cluster"] == expected["cluster"]
    assert found["unusual"] == expected["unusual"]
    # The last bit of a logarithm depends on the processor.
    distances = (np.array(each["distance"], float) for each in (found, expected))
    np.testing.assert_allclose(*distances, rtol=1e-12)
    assert model.sizes.tolist() == expected["sizes"]
    assert len(model.centers) == len(expected["sizes"])


def test_a_saved_census_gives_the_drift():
    table = pdcluster.load(FOLDER / "model_version_2_census.json").drift(new_rows())
    np.testing.assert_allclose(table["fitted_share"], table["new_share"])
    np.testing.assert_allclose(table["distance_ratio"], 1)
    assert table["shift"].tolist() == [0, 0, 0]
