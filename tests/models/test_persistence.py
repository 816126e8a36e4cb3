"""A model file that is not exactly right is refused."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenwatch.monitoring.monitor import unpack_state
from eigenwatch.storage.packing import pack
from eigenwatch_models import Model, ModelError, Options, fit
from tests.models.plants import names, simulate


@pytest.fixture(scope="module")
def data():
    return fit(simulate(200, 3), names(3), Options(smoothing=2)).to_bytes()


def with_member(data, name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as new:
        for member in old.namelist():
            new.writestr(member, content if member == name else old.read(member))
    return buffer.getvalue()


def manifest_of(data):
    return json.loads(np.load(io.BytesIO(data))["model.json"])


def test_the_same_training_gives_the_same_bytes(data):
    assert fit(simulate(200, 3), names(3), Options(smoothing=2)).to_bytes() == data


def test_a_cut_file_is_refused(data):
    for length in range(0, len(data), 37):
        with pytest.raises(ModelError, match="not a sound"):
            Model.from_bytes(data[:length])


def test_a_flipped_bit_is_refused_or_harmless(data):
    for position in range(0, len(data), 11):
        damaged = bytearray(data)
        damaged[position] ^= 1
        try:
            model = Model.from_bytes(bytes(damaged))
        except ModelError:
            continue
        assert model.to_bytes() == data


def test_a_newer_format_asks_for_an_upgrade(data):
    with pytest.raises(ModelError, match="upgrade"):
        Model.from_bytes(with_member(data, "model.json", json.dumps({"format": 3})))


@pytest.mark.parametrize(
    "change",
    [
        {"tags": ["a", "b"]},
        {"tags": ["a", "a", "b"]},
        {"lags": 1},
        {"alpha": 7},
        {"limits": {"t2": 1.0}},
        {"limits": {"t2": 1.0, "spe": float("inf")}},
        {"limits": {"t2": 1.0, "spe": 1.0, "other": 1.0}},
        {"warnings": None},
    ],
    ids=str,
)
@pytest.mark.parametrize("part", ["card", "detector0/card"])
def test_an_inconsistent_card_is_refused(data, part, change):
    manifest = manifest_of(data)
    manifest[part] |= change
    with pytest.raises(ModelError, match="not a sound"):
        Model.from_bytes(with_member(data, "model.json", json.dumps(manifest)))


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("mean", np.array([0, np.nan, 0])),
        ("mean", np.array([{}, {}, {}])),
        ("scale", np.zeros(3)),
        ("covariance", np.ones((3, 3))),
        ("weights_t2", np.ones((4, 1))),
        ("weights_spe", np.full((3, 1), 1e300)),
        ("smoother_start", -np.ones(2)),
        ("/covariance", np.ones((3, 3))),
        ("/slacks", np.zeros((1, 2))),
        ("/scales", np.zeros((2, 3))),
    ],
)
def test_an_impossible_array_is_refused(data, name, array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    with pytest.raises(ModelError, match="not a sound"):
        Model.from_bytes(with_member(data, f"detector0/{name}.npy".split("//")[-1], buffer.getvalue()))


def test_a_file_that_unpacks_too_large_is_refused(data):
    claim = data.rindex(b"PK\1\2") + 24  # where the zip's directory gives the last member's size
    with pytest.raises(ModelError, match="too large"):
        Model.from_bytes(data[:claim] + (2**30).to_bytes(4, "little") + data[claim + 4 :])


@pytest.mark.parametrize("options", [Options(), Options("pca"), Options("pca", smoothing=3)], ids=str)
def test_the_flat_stream_state_of_the_first_release_scores_on(options):
    stream = simulate(300, 3, memory=0.7)
    model = fit(stream, names(3), options)
    (baseline,) = model.detector.levels(model.score(stream[:250]).state)
    state = unpack_state(pack({"memory": baseline.memory}), model).memory
    assert_allclose(model.score(stream[250:], state).statistics, model.score(stream).statistics[250:])


def test_metadata_must_be_json(data):
    with pytest.raises(ModelError, match="plain JSON"):
        replace(Model.from_bytes(data), metadata={"period": float("nan")}).to_bytes()
