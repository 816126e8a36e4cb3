"""An Arrow reply has what the JSON reply has."""

import json
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import ok, table

ARROW = "application/vnd.apache.arrow.stream"
*_, OUTPUT = TAGS


def upset():
    values = Reactor(seed=2).run(40)
    values[3] = np.nan
    values[20:, 0] += 50 * np.nanstd(values[:, 0])
    return table(values)


@pytest.mark.parametrize("resource", ["samples", "backtest"])
def test_the_columns_and_the_metadata_are_those_of_the_json(server, resource):
    one, other = (server.trained(method="pls", outputs=OUTPUT) for _ in range(2))
    expected = ok(one.post(resource, upset()))
    response = other.post(resource, upset(), {"Accept": ARROW})
    assert response.headers["content-type"] == ARROW
    found = pa.ipc.open_stream(response.content).read_all()
    found.validate(full=True)
    assert expected["exceeded"][3] is None
    assert expected["alarms"]
    assert found.to_pydict() == {
        "timestamp": [datetime.fromisoformat(stamp) for stamp in expected.pop("timestamps")],
        **expected.pop("statistics"),
        **{name: expected.pop(name) for name in ("exceeded", "in_alarm", "mode")},
        f"predicted {OUTPUT}": expected.pop("predictions")[OUTPUT],
    }
    summary = json.loads(found.schema.metadata[b"eigenwatch"])
    for reply in (summary, expected):
        for each in (reply, *reply["alarms"]):
            each.update(monitor=None, id=None)
    assert summary == expected


@pytest.mark.parametrize(
    ("accept", "given"),
    [
        ("*/*", "application/json"),
        (f"{ARROW};q=0", "application/json"),
        (f"{ARROW}; q=0.5, application/json", "application/json"),
        (f"application/json;q=0.9, {ARROW}", ARROW),
    ],
)
def test_the_weights_in_accept_decide(server, accept, given):
    response = server.trained().post("backtest", upset(), {"Accept": accept}, rows=False)
    assert (response.status_code, response.headers["content-type"]) == (200, given)


def test_history_comes_as_arrow_too(server):
    unit, batch = server.trained(), upset()
    unit.send(batch)

    def get(resource, **query):
        response = server.http.get(f"{unit.path}/{resource}", params=query, headers={"Accept": ARROW})
        found = pa.ipc.open_stream(response.content).read_all()
        return found.to_pydict(), json.loads(found.schema.metadata[b"eigenwatch"])

    samples, summary = get("samples", limit=30)
    assert samples.pop("timestamp") == [datetime.fromisoformat(stamp) for stamp in batch["timestamps"][:30]]
    assert [list(row) for row in zip(*samples.values(), strict=True)] == batch["rows"][:30]
    assert list(samples) == list(TAGS)
    assert len(get("samples", cursor=summary["next"])[0]["timestamp"]) == 10
    assert list(get("samples", tag="timestamp")[0]) == ["timestamp_", "timestamp"]

    (scores, summary), expected = get("scores"), unit.get("scores")
    assert scores == {
        "timestamp": [datetime.fromisoformat(stamp) for stamp in expected.pop("timestamps")],
        **expected.pop("statistics"),
        **{name: expected.pop(name) for name in ("exceeded", "in_alarm", "mode", "late", "after_gap")},
        **{name: expected.pop(f"{name}s") for name in ("version", "run")},
    }
    assert summary == expected
