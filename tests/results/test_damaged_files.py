"""Whatever is wrong with a file of format 2, `load` says so or the model works."""

import copy
import json
import traceback

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pdcluster
from tests.results.test_saving import resigned
from tests.results.test_version_2 import FOLDER, new_rows

FILES = sorted(FOLDER.glob("model_version_2_*.json"))
every_file = pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
WRONG = [None, True, 0, -1, 10**30, 1.5, "", "inf", "gower", "haversine", [], [[]], [0], {}]


def places_in(record, place=()):
    """The keys that lead to each field, and to the first item of each list."""
    if not isinstance(record, dict | list):
        return
    for key in record if isinstance(record, dict) else range(len(record[:1])):
        yield (*place, key)
        yield from places_in(record[key], (*place, key))


def use(model, path):
    model.summary()
    model.predict(new_rows(), details=True)
    model.save(path, with_rows=True)
    model.drift(new_rows())


@pytest.mark.filterwarnings("ignore")
@every_file
@settings(max_examples=80)
@given(st.data())
def test_a_wrong_field_under_a_right_checksum(file, tmp_path_factory, data):
    document, path = json.loads(file.read_text()), tmp_path_factory.getbasetemp() / "edited.json"
    *parents, key = data.draw(st.sampled_from(list(places_in(document["model"]))))
    record = document["model"]
    for parent in parents:
        record = record[parent]
    if data.draw(st.integers(0, 5)):
        record[key] = copy.deepcopy(data.draw(st.sampled_from(WRONG)))
    else:
        del record[key]
    model = raised = None
    try:
        model = pdcluster.load(resigned(document, path))
        use(model, path)
    except (ValueError, KeyError, TypeError) as error:
        raised = error
    if model is None:
        assert "edited.json" in str(raised)
    elif raised is not None:  # as for a feature that now has another name
        origin = traceback.extract_tb(raised.__traceback__)[-1]
        assert "pdcluster" in origin.filename
        assert origin.line.startswith("raise")


@every_file
@given(st.data())
def test_lost_or_changed_bytes(file, tmp_path_factory, data):
    whole, path = file.read_bytes(), tmp_path_factory.getbasetemp() / "damaged.json"
    start = data.draw(st.integers(0, len(whole) - 2))
    stop = data.draw(st.integers(start + 1, len(whole)))
    path.write_bytes(whole[:start] + data.draw(st.binary(max_size=2)) + whole[stop:])
    try:
        is_harmless = json.loads(path.read_bytes()) == json.loads(whole)
    except ValueError:
        is_harmless = False
    if is_harmless:
        assert pdcluster.load(path).summary() == pdcluster.load(file).summary()
    else:
        with pytest.raises(ValueError, match=r"damaged\.json"):
            pdcluster.load(path)
