"""\"This is normal now\", and the drift and further alarms that it applies to."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from eigenwatch_models import Model, fit
from tests import units
from tests.harness import ok, refusal, stamp, table, timeline
from tests.units import TAGS, after_seasonal, steady

HOUR = 3600


def hourly(values, start=0):
    return table(values, tags=TAGS, seconds=HOUR * (start + np.arange(len(values))))


@cache
def model_file(server, kind):
    rows = {
        "steady": steady(1500, 1),
        "seasonal": units.seasonal(3000, 1),
    }[kind]
    unit = server.unit()
    card = unit.train(hourly(rows, -4000))
    assert bool(card["baseline_half_life"]) == (kind == "seasonal")
    return server.http.get(f"{unit.path}/models/1/export").content


def monitor(server, kind):
    unit = server.unit()
    ok(unit.post("models/import", model_file(server, kind)), 201)
    return unit


def accept(unit, alarm, **body):
    return unit.server.http.post(f"/v1/alarms/{alarm['id']}/accept", json=body or None)


def active(unit):
    return [(alarm["kind"], alarm["subject"], alarm["top_tag"]) for alarm in unit.alarms(state="active")]


def biased(values, **starts):
    """Tag number n reads 15 too high from the row `tn`."""
    values = values.copy()
    for name, start in starts.items():
        values[start:, int(name[1])] += 15
    return values


def test_an_accepted_state_is_normal_beside_the_old_one_until_it_is_rolled_back(service):
    unit, rows = service.trained(), timeline("." * 20 + "x" * 200 + "." * 40 + "x" * 40)
    (alarm,) = unit.send(table(rows[:120]))["alarms"]
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(accept, unit, alarm, comment="New set-point.") for _ in range(3)]
        unit.send(table(rows[120:130], start=120))
        replies = [ok(each.result()) for each in tries]
    assert replies[0] == replies[1] == replies[2]
    assert (replies[0]["state"], replies[0]["acknowledged"]) == ("cleared", True)
    (event,) = [event for event in unit.events() if event["type"] == "accepted"]
    assert (event["detail"]["version"], event["detail"]["comment"]) == (2, "New set-point.")
    assert [card["active"] for card in unit.get("models")["items"]] == [False, True]
    plotted = [unit.get(f"models/{version}/structure")["training_scores"] for version in (1, 2)]
    assert plotted[0] == plotted[1] != []

    reply = unit.send(table(rows[130:280], start=130))
    assert not any(reply["in_alarm"])
    assert (reply["mode"][0], reply["mode"][120]) == (1, 0)
    assert unit.get("scores")["mode"][130:] == reply["mode"]

    unit.patch(active_version=1)
    assert "has cleared" in refusal(accept(unit, alarm), 409)
    assert unit.send(table(rows[280:], start=280))["in_alarm"][-1]


@pytest.mark.parametrize("source", ["textbook", "notebook", "just activated"])
def test_any_model_can_accept(server, source):
    unit, rows = server.unit(), biased(steady(400, 2), t1=20)
    if source == "textbook":
        unit.train(hourly(steady(500, 1), -600), method="pca", limits="theory")
    else:
        ok(unit.post("models/import", fit(steady(500, 1), TAGS).to_bytes()), 201)
    unit.send(hourly(rows[:100]))
    if source == "just activated":
        ok(unit.post("models/import", model_file(server, "steady"), activate=True), 201)
    ok(accept(unit, unit.alarms()[0]))
    assert not any(unit.send(hourly(rows[100:], 100))["in_alarm"])


def test_a_model_of_the_first_release_can_accept(server):
    file = (Path(__file__).parents[1] / "data/release-0.1.0/model.eigenwatch").read_bytes()
    model, unit = Model.from_bytes(file), server.unit()
    ok(unit.post("models/import", file), 201)
    scaler = model.detector.inner.modes[0].detector.scaler
    rows = scaler.mean + 0.05 * scaler.scale * np.random.default_rng(0).normal(size=(200, len(model.tags)))
    rows[20:, 0] += 12 * scaler.scale[0]
    (alarm,) = unit.send({"tags": model.tags, "rows": rows[:100].tolist()})["alarms"]
    ok(accept(unit, alarm))
    assert not any(unit.send({"tags": model.tags, "rows": rows[100:].tolist()})["in_alarm"])


@pytest.mark.parametrize("retention_days", [None, 1])
def test_a_unit_with_seasons_accepts_with_or_without_its_stored_rows(server, retention_days):
    unit, rows = monitor(server, "seasonal"), biased(after_seasonal(1700, 2), t1=1300)
    unit.send(hourly(rows[:1400]))
    unit.patch(policy={"retention_days": retention_days})
    (alarm,) = unit.alarms(state="active")
    ok(accept(unit, alarm))
    assert not any(unit.send(hourly(rows[1400:], 1400))["in_alarm"])
    low, high = unit.get("models/2")["tag_reports"]["TI-2"]["normal_range"]
    assert low < units.LEVELS[1] < rows[1399, 1] <= high


def test_only_an_active_process_or_drift_alarm_can_be_accepted(server):
    unit, rows = server.trained(), timeline("." * 10 + "x" * 10 + "." * 60)
    rows[40:, 3] = np.nan
    process, sensor = unit.send(table(rows))["alarms"]
    assert "has cleared" in refusal(accept(unit, process), 409)
    assert "tags_out_of_service" in refusal(accept(unit, sensor), 422)
    assert len(unit.get("models")["items"]) == 1


def test_a_further_fault_has_its_own_alarm_which_clears_with_it(server):
    unit, rows = monitor(server, "steady"), biased(steady(900, 2), t1=100, t3=300)
    rows[450:600, 3] -= 15
    unit.send(hourly(rows[:440]))
    assert active(unit) == [("process", "", "TI-2"), ("process", "2", "LI-4")]
    assert unit.alarms()[1]["message"].startswith("A further fault")
    unit.send(hourly(rows[440:590], 440))
    assert active(unit) == [("process", "", "TI-2")]

    unit.send(hourly(rows[590:750], 590))
    first, second = unit.alarms(state="active")
    ok(accept(unit, second))
    assert ok(accept(unit, first))["acknowledged"]
    unit.send(hourly(rows[750:], 750))
    assert (active(unit), len(unit.get("models")["items"])) == ([], 2)


def test_a_first_fault_that_goes_clears_its_alarm_and_late_rows_repeat_neither(server):
    unit, rows = monitor(server, "steady"), biased(steady(800, 2), t1=100, t3=300)
    rows[450:, 1] -= 15
    rows[700:, 3] -= 15
    held_back = np.r_[400:410, 470:480, 600:610]
    sent = np.delete(np.arange(650), held_back)
    unit.send(table(rows[sent], tags=TAGS, seconds=HOUR * sent))
    before = unit.alarms()
    assert [(alarm["top_tag"], alarm["state"]) for alarm in before] == [
        ("TI-2", "cleared"),
        ("LI-4", "active"),
    ]
    for part in np.split(held_back, 3):
        assert unit.send(table(rows[part], tags=TAGS, seconds=HOUR * part))["counts"]["late"] == 10
    assert unit.alarms() == before
    unit.send(hourly(rows[650:], 650))
    assert [alarm["state"] for alarm in unit.alarms()] == ["cleared", "cleared"]


@pytest.mark.parametrize(("step", "subjects"), [(-7, [""]), (-25, ["", "2"])])
def test_a_fault_that_eases_is_no_further_one_but_one_that_overshoots_normal_is(server, step, subjects):
    rows = biased(steady(700, 2), t1=100)
    rows[500:, 1] += step
    alarms = monitor(server, "steady").backtest(hourly(rows))["alarms"]
    assert sorted(alarm["subject"] for alarm in alarms) == subjects


def test_further_faults_and_stops_are_told_with_context_too(server):
    unit, history, rows = server.unit(), steady(2000, 1), biased(steady(600, 2), t1=100, t3=300)
    history[1000:1200, 1:] = np.abs(0.01 * (steady(200, 3) - units.LEVELS))[:, 1:]
    card = unit.train(hourly(history, -4000), context="FI-1")
    assert "stopped" in [mode["role"] for mode in card["modes"]]
    rows[450:, 1] -= 15
    unit.send(hourly(rows))
    assert active(unit) == [("process", "2", "LI-4")]


def drifting(count, until=None):
    """LI-4 creeps up by 0.02 an hour, which is 0.48 a day, on a unit that otherwise stays put."""
    rows = steady(count, 2) + units.seasonal(3001, 0)[-1] - steady(3001, 0)[-1]
    rows[:, 3] += 0.02 * np.minimum(np.arange(count), until or count)
    return rows


def test_a_slow_change_is_a_drift_alarm_that_says_how_far_and_how_fast(server):
    unit, rows = monitor(server, "seasonal"), drifting(2100, until=1500)
    tried = unit.backtest(hourly(rows[:1500]))
    for start in range(0, 1500, 250):
        assert not any(unit.send(hourly(rows[start : start + 250], start))["in_alarm"])
    (alarm,) = unit.alarms()
    assert (alarm["kind"], alarm["subject"], alarm["priority"]) == ("drift", "LI-4", "low")
    assert [each["message"] for each in tried["alarms"]] == [alarm["message"]]
    far, fast = re.fullmatch(
        r"LI-4 has drifted up by (.+), and is rising by (.+) per day\.", alarm["message"]
    ).groups()
    assert (float(far), float(fast)) == pytest.approx((rows[1450:1500, 3].mean() - 60, 0.48), rel=0.3)
    assert [event["type"] for event in unit.events() if event["alarm_id"]] == ["raised"]
    assert unit.get()["status"] == "normal"

    unit.send(hourly(rows[1500:1800], 1500))
    ok(accept(unit, alarm))
    assert unit.send(hourly(rows[1800:1950], 1800))["alarms"] == []
    unit.patch(active_version=1)
    unit.send(hourly(rows[1950:], 1950))
    assert active(unit) == [("drift", "LI-4", "LI-4")]
    ok(unit.post("models/import", model_file(server, "steady"), activate=True), 201)
    assert active(unit) == []


def test_a_drift_alarm_ends_out_of_service_and_at_a_reset_and_returns_while_the_drift_lasts(server):
    unit, rows = monitor(server, "seasonal"), drifting(1500)
    unit.send(hourly(rows[:1000]))
    unit.patch(out_of_service="turnaround")
    unit.send(hourly(rows[1000:1070], 1000))
    assert [alarm["state"] for alarm in unit.alarms()] == ["cleared"]
    unit.patch(out_of_service=None)
    unit.send(hourly(rows[1070:1200], 1070))
    assert active(unit) == [("drift", "LI-4", "LI-4")]
    unit.post("reset").raise_for_status()
    assert active(unit) == []


def test_past_and_late_rows_are_held_against_the_baseline_of_their_time(server):
    unit, rows = monitor(server, "seasonal"), drifting(1500)
    rows[1000:1030, 1] += 15
    held_back = np.arange(1200, 1240)
    sent = np.delete(np.arange(1500), held_back)
    for part in np.array_split(sent, 13):
        unit.send(table(rows[part], tags=TAGS, seconds=HOUR * part))
    before = unit.alarms()

    late = unit.send(hourly(rows[held_back], 1200))
    assert (late["counts"]["late"], unit.alarms()) == (40, before)
    assert sum(late["exceeded"]) < 10
    span = {"from": stamp(1000 * HOUR), "to": stamp(1029 * HOUR)}
    blamed = unit.get("contributions", **span)["contributions"][0]
    as_raised = unit.alarms(kind="process")[0]["contributions"][0]
    assert (blamed["tag"], blamed["value"]) == ("TI-2", as_raised["value"])
    assert blamed["expected"] == pytest.approx(as_raised["expected"], abs=1e-4)


def test_each_row_has_its_mode_and_a_stopped_one_shows_in_the_status(server):
    unit, rows = server.unit(), steady(2000, 1)
    idle = np.abs(0.01 * (steady(300, 3) - units.LEVELS))
    rows[1000:1200] = idle[:200]
    roles = [mode["role"] for mode in unit.train(hourly(rows, -4000))["modes"]]
    reply = unit.send(hourly(np.vstack([steady(50, 2), idle[200:]])))
    assert [roles[reply["mode"][at]] for at in (40, -1)] == ["running", "stopped"]
    unit.send(hourly(np.tile(idle.mean(axis=0), (100, 1)), 150))  # at rest, readings do not move at all
    assert (unit.get()["status"], unit.alarms()) == ("stopped", [])
