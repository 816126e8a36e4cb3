import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import picture, refusal, stamp, table, timeline

LIVE = Reactor(seed=2).run(40)


def counts(reply):
    return {name: count for name, count in reply["counts"].items() if count}


def test_csv_records_and_matrix_give_the_same_scores_whatever_the_column_order(service):
    unit, matrix = service.trained(), table(LIVE)
    rows = list(zip(matrix["timestamps"], matrix["rows"], strict=True))
    records = {
        "samples": [{"timestamp": at, "values": dict(zip(TAGS, row, strict=True))} for at, row in rows]
    }
    lines = [["timestamp", *reversed(TAGS)], *([at, *map(repr, row[::-1])] for at, row in rows)]
    expected = unit.backtest(matrix)
    assert unit.backtest(records) == expected
    assert unit.backtest("\n".join(map(",".join, lines))) == expected
    assert unit.get()["samples"] == 0
    del expected["evaluation"], expected["timed"]
    assert unit.send(matrix) == expected


def test_a_shuffled_batch_is_processed_in_time_order_and_answered_in_its_own(service):
    unit, order = service.trained(lags=2), np.random.default_rng(0).permutation(40)
    ordered = unit.backtest(table(LIVE))
    shuffled = unit.send(table(LIVE[order], seconds=order))
    assert shuffled["timestamps"] == [stamp(second) for second in order]
    assert shuffled["statistics"]["t2"] == pytest.approx(np.array(ordered["statistics"]["t2"])[order])


def test_a_retry_is_stored_once_and_answered_with_the_stored_scores(service):
    unit = service.trained()
    first = unit.send(table(LIVE[:30]))
    unit.train(table(Reactor(seed=3).run(500)), method="pca", activate=True)
    again = unit.send(table(LIVE[20:], start=20))
    assert counts(again) == {"accepted": 10, "duplicate": 10}
    assert again["statistics"]["spe"][:10] == first["statistics"]["spe"][20:]
    assert unit.get()["samples"] == 40
    assert unit.get("scores")["versions"] == [1] * 30 + [2] * 10


def test_rows_of_one_time_within_a_batch_are_duplicates_or_late(service):
    unit = service.trained()
    reply = unit.send(table(LIVE[[0, 1, 1, 2, 2, 3]], seconds=[0, 1, 1, 1, 1, 2]))
    assert counts(reply) == {"accepted": 3, "duplicate": 2, "late": 1}
    alone = unit.backtest(table(LIVE[:4]))["statistics"]["t2"]
    assert reply["statistics"]["t2"] == pytest.approx([alone[row] for row in (0, 1, 1, 2, 2, 3)])
    assert unit.get()["samples"] == 4


def test_after_a_reset_older_data_is_live_and_the_history_stays(service):
    unit = service.trained(policy={"on_delay": 2})
    unit.send(table(timeline("xxx"), start=100))
    assert unit.post("reset").json()["status"] == "waiting"
    assert counts(unit.send(table(timeline("..xx")))) == {"accepted": 4}
    assert [alarm["state"] for alarm in unit.alarms()] == ["active", "cleared"]
    assert counts(unit.send(table(timeline("xxx"), start=100))) == {"duplicate": 3}
    assert unit.get()["samples"] == 7


def test_a_sample_from_the_future_is_refused_and_does_not_make_the_next_late(service):
    unit, batch = service.trained(), table(LIVE[:3])
    batch["timestamps"][1] = (datetime.now(UTC) + timedelta(days=2)).isoformat()
    detail = refusal(unit.post("samples", batch), 422)
    assert "Row 2" in detail
    assert "timezone" in detail
    assert counts(unit.send(table(LIVE[:3]))) == {"accepted": 3}


def test_rows_without_times_get_increasing_stamps_and_retry_by_key(service):
    unit, batch = service.trained(), {"tags": list(TAGS), "rows": LIVE.tolist()}
    first = unit.send(batch, headers={"Idempotency-Key": "a"})
    other = unit.send(batch)
    again = unit.send(batch, headers={"Idempotency-Key": "a"})
    times = [datetime.fromisoformat(at) for at in first["timestamps"] + other["timestamps"]]
    assert times == sorted(set(times))
    assert counts(again) == {"duplicate": 40}
    assert (again["timestamps"], again["statistics"]) == (first["timestamps"], first["statistics"])
    changed = batch | {"rows": batch["rows"][1:]}
    assert "key" in refusal(unit.post("samples", changed, headers={"Idempotency-Key": "a"}), 409)


def test_a_missing_value_is_estimated_and_an_empty_row_is_never_healthy(service):
    unit, rows = service.trained(), timeline("..?")
    rows[1, 3] = np.nan
    reply = unit.send(table(rows))
    assert picture(reply["exceeded"]) == "..?"
    assert reply["statistics"]["t2"][2] is None
    assert counts(reply) == {"accepted": 3, "unscorable": 1}
    assert unit.get()["status"] == "unscorable"


def test_an_enormous_value_gets_a_sound_score_and_a_sound_alarm(service):
    unit, rows = service.trained(policy={"on_delay": 1, "off_delay": 1}, limits="theory"), timeline("...")
    rows[1, 2] = 1e200
    reply = unit.send(table(rows))
    assert picture(reply["exceeded"]) == ".x."
    assert reply["statistics"]["spe"][1] > reply["limits"]["spe"]
    assert unit.alarms()[0]["contributions"][0].items() >= {"tag": list(TAGS)[2], "value": 1e200}.items()


@pytest.mark.parametrize(
    ("body", "query", "cause"),
    [
        (table(LIVE[:, :2], tags=["a", "b"]), {}, "none of the model's tags"),
        (table(LIVE), {"verison": 1}, "verison"),
        (json.dumps(table(LIVE))[:-20], {}, "JSON"),
        (json.dumps(table(np.vstack([LIVE, LIVE[0] * np.inf]))), {}, "Infinity"),
    ],
    ids=["foreign tags", "unknown option", "broken JSON", "Infinity"],
)
def test_a_bad_batch_names_its_cause_and_stores_nothing(service, body, query, cause):
    unit = service.trained()
    assert cause in refusal(unit.post("samples", body, **query), 422)
    assert unit.get()["samples"] == 0


@pytest.mark.parametrize("resource", ["samples", "backtest", "reset"])
def test_an_unknown_monitor_is_named(service, resource):
    assert "'nobody'" in refusal(service.unit("nobody").post(resource, table(LIVE)), 404)
