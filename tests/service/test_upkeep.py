"""Candidates: what they learn from, how they are compared, and who puts them live."""

import numpy as np
import pytest

from eigenwatch.monitoring.upkeep.attention import needing_attention
from eigenwatch.storage.database import Database
from tests.harness import Server, eventually, ok, refusal, stamp, table
from tests.units import TAGS, after_seasonal, seasonal, steady

SOON = 1e-6  # days


def trained(server, rows=None, policy=None, **options):
    unit, rows = server.unit(), steady(600, 1) if rows is None else rows
    unit.train(table(rows, -len(rows), TAGS), **{"method": "pca", **options})
    unit.patch(policy=policy or {})
    return unit


def send(unit, rows, start=0):
    return unit.send(table(rows, start, TAGS))


def with_step(rows, start, stop=None, size=15):
    rows[start:stop, 0] += size
    return rows


def retrain(unit):
    return ok(unit.post("candidate"), 201)


def events(unit, type):
    return [event for event in unit.events() if event["type"] == type]


def test_a_candidate_learns_only_clean_earlier_rows_and_waits_for_a_person(service):
    unit = trained(service, components=2, alpha=0.02, lags=1, exclude="AI-6")
    rows = with_step(with_step(with_step(steady(2000, 2), 200, 300), 1800, 1850), 1900, 1950)
    rows[500:600, 1] += 1  # too little for any alarm
    send(unit, rows[:500])
    unit.patch(out_of_service="cleaning")
    send(unit, rows[500:600], 500)
    unit.patch(out_of_service=None)
    send(unit, rows[600:], 600)
    first, second, _ = unit.alarms(kind="process")
    for alarm in (first, second):
        ok(service.http.put(f"/v1/alarms/{alarm['id']}/label", json={"label": "leak"}))

    offer = retrain(unit)
    compared, card = offer["comparison"], unit.get("models/2")
    assert (card["method"], card["components"], card["alpha"], card["lags"]) == ("pca", 2, 0.02, 1)
    assert card["dropped_tags"] == {"AI-6": "excluded"}
    assert card["tag_reports"]["FI-1"]["max"] < 58
    earlier = next(second for second in range(2000) if stamp(second) == compared["later_from"])
    assert (card["trained_to"], compared["later_rows"]) == (stamp(earlier - 1), 2000 - earlier)
    assert earlier - 240 < card["rows"] <= earlier - 200
    assert [(c["alarm_id"], c["live"], c["candidate"]) for c in compared["labelled"]] == [
        (first["id"], True, True),
        (second["id"], True, True),
    ]
    assert compared["live"]["false_alarms"] == compared["candidate"]["false_alarms"] == 1

    (event,) = events(unit, "candidate_offered")
    assert (event["detail"]["comparison"], event["detail"]["message"]) == (compared, offer["message"])
    assert (unit.get()["active_version"], unit.get("candidate")) == (1, offer)
    assert offer in service.get("/v1/candidates")["items"]

    assert retrain(unit)["version"] == 3
    refusal(service.http.get(f"{unit.path}/models/2"), 404)
    unit.patch(active_version=3)
    unit.patch(active_version=1)
    assert "No candidate waits" in refusal(service.http.get(f"{unit.path}/candidate"), 404)
    assert retrain(unit)["version"] == 4
    assert ok(unit.post("candidate/dismiss"))["version"] == 4
    refusal(unit.post("candidate/dismiss"), 404)
    assert [card["version"] for card in unit.get("models")["items"]] == [1, 3, 4]


def test_going_stale_is_one_event_and_one_try_that_says_why_it_failed(service):
    unit = trained(service, policy={"retrain_when_stale": True})
    rows = with_step(steady(1200, 2), 200)
    send(unit, rows[:600])
    (failed,) = eventually(lambda: events(unit, "candidate_failed"))
    assert "too little clean history" in failed["detail"]["message"]
    assert f"process alarm {unit.alarms()[0]['id']}" in failed["detail"]["message"]
    assert "too little" in refusal(service.http.get(f"{unit.path}/candidate"), 404)
    send(unit, rows[600:], 600)

    other = trained(service, policy={"retrain_every_days": SOON})  # whose turn comes after any stale one's
    send(other, steady(1000, 2))
    eventually(lambda: events(other, "candidate_offered"))
    assert len(events(unit, "candidate_failed")) == 1
    (stale,) = events(unit, "model_stale")
    assert stale["detail"]["version"] == 1
    assert "stale" in stale["detail"]["message"]

    database = Database(service.database_url)
    with database.read() as db:
        assert {(unit.name, 1, True, None), (other.name, 1, False, 2)} <= set(needing_attention(db))
    database.close()


def test_an_accepted_state_is_learnt_unless_the_acceptance_is_rolled_back(server):
    unit, rows = trained(server), with_step(steady(2600, 2), 1000)
    send(unit, rows[:2000])
    ok(server.http.post(f"/v1/alarms/{unit.alarms()[0]['id']}/accept"))
    send(unit, rows[2000:], 2000)
    assert unit.get(f"models/{retrain(unit)['version']}")["tag_reports"]["FI-1"]["max"] > 65
    unit.patch(active_version=1)
    assert unit.get(f"models/{retrain(unit)['version']}")["tag_reports"]["FI-1"]["max"] < 58


def test_the_policy_promotes_only_what_is_no_worse_while_no_alarm_stands(server):
    unit, rows = trained(server, policy={"auto_promote": True}), with_step(steady(1700, 2), 1500, 1600)
    send(unit, rows[:1600])
    offer = retrain(unit)
    assert (offer["promoted"], offer["comparison"]["worse"]) == (False, [])
    assert "is still active" in offer["message"]
    send(unit, rows[1600:], 1600)
    assert retrain(unit)["promoted"]
    assert unit.get()["active_version"] == events(unit, "candidate_promoted")[0]["detail"]["version"] == 3
    assert events(unit, "model_activated")[-1]["actor"] is None


def test_a_candidate_that_is_blind_to_a_labelled_fault_or_a_tag_is_worse(server):
    unit = trained(server, policy={"auto_promote": True})
    rows = with_step(steady(1500, 2), 20, 60)
    send(unit, rows[:100])
    ok(server.http.put(f"/v1/alarms/{unit.alarms()[0]['id']}/label", json={"label": "leak"}))
    unit.patch(policy={"tags_out_of_service": ["FI-1"]})
    send(unit, rows[100:], 100)
    unit.patch(policy={"tags_out_of_service": []})
    offer = retrain(unit)
    misses, loses = offer["comparison"]["worse"]
    assert ("(leak)" in misses, "FI-1" in loses, unit.get()["active_version"]) == (True, True, 1)


@pytest.mark.slow
def test_candidates_promoted_one_after_another_do_not_follow_a_creeping_fault(server):
    unit = trained(server, policy={"auto_promote": True, "retrain_history_days": 1500 / 86_400})
    rows = steady(20_000, 2)
    rows[:, 0] += np.linspace(0, 20, len(rows))
    for start in range(0, len(rows), 1000):
        send(unit, rows[start : start + 1000], start)
        unit.post("candidate")
    assert len(events(unit, "candidate_promoted")) > 1
    assert unit.get()["status"] == "alarm"


@pytest.mark.slow
def test_a_standing_drift_is_neither_learnt_nor_ended_by_the_policy(server):
    unit = trained(server, seasonal(3000, 1), {"auto_promote": True}, method="auto")
    rows = after_seasonal(9000, 1)
    rows[3000:, 0] += np.linspace(0, 30, 6000)
    send(unit, rows)
    drift = unit.alarms(kind="drift", state="active")[0]
    offer = retrain(unit)
    assert f"drift alarm {drift['id']} is still active" in offer["message"]
    assert unit.get("models/2")["trained_to"] < drift["raised_at"]
    assert unit.get()["active_version"] == 1


def test_a_candidate_keeps_the_run_condition_and_learns_no_patience_with_a_stuck_sensor(server):
    unit, rows = trained(server, run_condition="PI-3 > 10", context="AI-6"), steady(1500, 2)
    rows[100:200, 1] = rows[100, 1]
    rows[400:500, 2] = 0
    send(unit, rows)
    retrain(unit)
    live, card = unit.get("models")["items"]
    assert (card["run_condition"], card["context"]) == ("PI-3 > 10", ["AI-6"])
    assert card["tag_reports"]["PI-3"]["min"] > 10
    assert card["tag_reports"]["TI-2"]["frozen_after"] == live["tag_reports"]["TI-2"]["frozen_after"]


def test_a_monitor_without_times_samples_or_existence(server):
    unit = server.unit()
    refusal(unit.post("candidate", headers={"Prefer": "respond-async"}), 404)
    unit.train({"tags": TAGS, "rows": steady(600, 1).tolist()}, method="pca")
    assert "no samples" in refusal(unit.post("candidate"), 422)
    unit.send({"tags": TAGS, "rows": steady(1200, 2).tolist()})
    assert retrain(unit)["comparison"]["later_rows"] == 300
    assert unit.get("models/2")["period"] is None


@pytest.mark.slow
def test_each_due_monitor_gets_one_candidate_across_replicas_and_a_restart(database_url, tmp_path):
    with Server(database_url, tmp_path) as one, Server(database_url, tmp_path) as two:
        units = [trained(one) for _ in range(4)]
        for unit in units:
            send(unit, steady(1000, 2))
        for unit in units:
            unit.patch(policy={"retrain_every_days": SOON})
        eventually(lambda: two.get("/v1/candidates")["items"], 60)
        one.restart()
        eventually(lambda: len(two.get("/v1/candidates")["items"]) == len(units), 60)
        assert [len(events(unit, "candidate_offered")) for unit in units] == [1] * len(units)
