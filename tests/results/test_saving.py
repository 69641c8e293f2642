import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pdcluster
from tests.frame_kinds import columns

# Written by usarrests().cluster.kmeans(4, scale=True, missing="median").model.save(). Never
# rewrite it: every later release must open it.
VERSION_1 = Path(__file__).with_name("model_version_1.json")


def test_a_round_trip_is_exact(make, college, tmp_path):
    frame = make(college)
    model = pdcluster.kmeans(frame, 4, scale="robust", missing="median").model
    model.save(tmp_path / "model.json")
    loaded = pdcluster.load(str(tmp_path / "model.json"))
    assert isinstance(loaded.centers, make.frame_type)
    assert columns(loaded.centers) == columns(model.centers)
    assert columns(loaded.predict(frame, details=True)) == columns(
        model.predict(frame, details=True)
    )
    assert loaded.summary() == model.summary()
    assert [file.name for file in tmp_path.iterdir()] == ["model.json"]


@pytest.mark.parametrize("names", [[0, 1], [("a", 1), ("a", 2)], ["é\n", 2.5]])
def test_column_names_keep_their_types(names, tmp_path):
    frame = pd.DataFrame([[0, 1], [5, 6]], columns=pd.Index(names))
    frame.cluster.kmeans(2).save(tmp_path / "model.json")
    assert pdcluster.load(tmp_path / "model.json").predict(frame).tolist() == [1, 2]


def test_version_1_opens(arrests):
    model = pdcluster.load(VERSION_1)
    assert (
        model.sizes.tolist() == np.bincount(model.predict(arrests))[1:].tolist() == [8, 13, 16, 13]
    )
    assert model.tot_withinss == pytest.approx(56.40317)
    assert model.predict(arrests.head(1).assign(Rape=np.nan)).tolist() == [1]


def test_version_1_predicts_to_the_bit_what_its_release_did(arrests, college, tmp_path):
    recorded = json.loads(VERSION_1.with_name("predictions_version_1.json").read_text())
    rows = {VERSION_1.name: arrests[:30] * 1.01, "model_version_1_robust.json": college[1:60:2]}
    for name, expected in recorded.items():
        model = pdcluster.load(VERSION_1.with_name(name))
        model.save(tmp_path / name)
        for each in (model, pdcluster.load(tmp_path / name)):
            assert isinstance(each, pdcluster.KMeansModel)
            assert columns(each.predict(rows[name], details=True)) == expected


def resigned(document, path):
    """Anyone can write a file whose checksum is right."""
    content = json.dumps(document["model"], sort_keys=True, separators=(",", ":"))
    path.write_text(json.dumps(document | {"sha256": hashlib.sha256(content.encode()).hexdigest()}))
    return path


@pytest.mark.parametrize(
    ("part", "field", "value", "problem"),
    [
        ("recipe", "steps", [{"kind": "whiten"}], "step 'whiten', which is newer.*Upgrade"),
        ("metric", "name", "hamming", "metric 'hamming', which is newer"),
        ("naming", "shapes", [], "field 'shapes', which is newer"),
        ("recipe", "low", [0.0], "damaged.*shape"),
        ("groups", "sizes", "many", "damaged.*expected list"),
        ("groups", "assigner", None, "damaged"),
    ],
)
def test_parts_that_this_release_cannot_use(arrests, tmp_path, part, field, value, problem):
    arrests.cluster.kmeans(2).save(path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["model"][part][field] = value
    with pytest.raises(ValueError, match=problem):
        pdcluster.load(resigned(document, path))


def test_a_failed_save_leaves_the_old_file(arrests, tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    path.write_text("old")

    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        arrests.cluster.kmeans(2).save(path)
    with pytest.raises(TypeError, match="cannot be written to JSON"):
        arrests.set_axis(pd.date_range("2020", periods=4), axis=1).cluster.kmeans(2).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_saving_again_keeps_a_file_private(arrests, tmp_path):
    path = tmp_path / "model.json"
    path.touch(0o600)
    mode = path.stat().st_mode
    arrests.cluster.kmeans(2).save(path)
    assert path.stat().st_mode == mode


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"version": 3}, "newer than this pdcluster.*Upgrade"),
        ({"version": "1"}, "damaged"),
        ({"format": "other"}, "not a model"),
        ({"model": {}}, "checksum"),
    ],
)
def test_other_files_are_refused(change, problem, tmp_path):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(ValueError, match=problem):
        pdcluster.load(path)


@settings(max_examples=200)
@given(st.integers(0, VERSION_1.stat().st_size), st.integers(0, 3000), st.binary(max_size=3))
def test_damage_gives_a_clear_error_or_is_harmless(tmp_path_factory, start, length, inserted):
    whole, path = VERSION_1.read_bytes(), tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_bytes(whole[:start] + inserted + whole[start + length :])
    try:
        summary = pdcluster.load(path).summary()
    except ValueError as error:
        message = str(error)
    else:
        assert json.loads(path.read_bytes())["model"] == json.loads(whole)["model"]
        assert summary == pdcluster.load(VERSION_1).summary()
        return
    assert "damaged.json" in message
