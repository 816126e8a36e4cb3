"""What each release wrote must open, be whole, and go on as it would have. `release.py` wrote the files."""

import gzip
import json

import numpy as np
import pytest

from tests.harness import Server, ok, stamp, table
from tests.production.release import ADMIN_TOKEN, DATA, EXPORTED, SENT_FIRST, STORED, contents, go_on


@pytest.fixture(scope="module", params=sorted(DATA.glob("release-*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def record(release):
    return json.loads(gzip.decompress((release / "record.json.gz").read_bytes()))


@pytest.fixture(scope="module")
def upgraded(release, tmp_path_factory):
    file = tmp_path_factory.mktemp("release") / "eigenwatch.db"
    file.write_bytes(gzip.decompress((release / "eigenwatch.db.gz").read_bytes()))
    with Server(f"sqlite:///{file}", file.parent, admin_token=ADMIN_TOKEN) as server:
        yield server


def assert_holds(found, recorded, place):
    """A later release may add fields, and another processor may round differently."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert_holds(found[key], value, f"{place}.{key}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), place
        for at, value in enumerate(recorded):
            assert_holds(found[at], value, f"{place}[{at}]")
    else:
        assert found == (pytest.approx(recorded, rel=1e-6) if isinstance(recorded, float) else recorded), (
            place
        )


def test_history_cards_and_alarms_are_whole_and_each_stream_goes_on(upgraded, release, record):
    rows = record["rows"]
    pending = rows[STORED][:SENT_FIRST] + [None] * (len(rows[0]) - SENT_FIRST)
    for name, before in record["before"].items():
        unit = upgraded.unit(name)
        assert_holds(contents(unit), before, name)
        assert unit.get("samples")["rows"] == [*rows[:STORED], pending]
        [open_episode] = unit.alarms(state="active", kind="process")

        if release.name == "release-0.1.0":  # which could take these from a healthy row
            for culprit in record["after"][name]["alarms"][-1]["contributions"]:
                del culprit["value"], culprit["expected"]
        assert_holds(go_on(unit, np.array(rows)), record["after"][name], name)
        assert unit.get("samples")["rows"] == rows
        assert upgraded.get(f"/v1/alarms/{open_episode['id']}")["cleared_at"] > stamp(STORED)


def test_the_classifier_names_the_simulated_fault(upgraded, record):
    faulty = table(np.array(record["rows"][STORED - 15 : STORED]))
    assert ok(upgraded.unit(EXPORTED).post("classify", faulty))["labels"][-1] == "sensor_bias"


def test_a_token_still_opens_it(upgraded, record):
    caller = ok(upgraded.http.get("/v1/caller", headers={"Authorization": f"Bearer {record['token']}"}))
    assert (caller["name"], caller["role"]) == ("panel", "read")


def test_the_exported_model_scores_as_it_did(server, release, record):
    unit = server.unit()
    ok(unit.post("models/import", (release / "model.eigenwatch").read_bytes()), 201)
    scores = unit.backtest(table(np.array(record["rows"][:STORED])))["statistics"]
    assert_holds(scores, record["before"][EXPORTED]["scores"]["statistics"], "scores")
