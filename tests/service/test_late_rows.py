"""Backlogs, batches that overtake each other, and collectors that each send whole batches of some tags.

The expected alarms are those of the same rows in order, which a backtest gives.
"""

import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import picture, refusal, stamp, table, timeline

NAMES = list(TAGS)
ROWS = timeline("." * 130 + "x" * 50 + "." * 30 + "x" * 8 + "." * 182)


def send(unit, rows, start, stop, tags=slice(None)):
    return unit.send(table(rows[start:stop, tags], start=start, tags=NAMES[tags]))


def account(alarms):
    facts = ("kind", "state", "started_at", "raised_at", "cleared_at")
    return [(*(alarm[fact] for fact in facts), alarm["contributions"][0]["tag"]) for alarm in alarms]


@pytest.mark.parametrize("size", [7, 40, 200])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_backlog_after_live_rows_has_the_alarms_of_an_ordered_stream(server, size, direction):
    unit = server.trained()
    send(unit, ROWS, 0, 100)
    send(unit, ROWS, 300, 400)
    for start in range(100, 300, size)[::direction]:
        send(unit, ROWS, start, min(start + size, 300))
    expected = unit.backtest(table(ROWS))["alarms"]
    assert len(expected) == 2
    assert account(unit.alarms()) == account(expected)
    assert [alarm["late"] for alarm in unit.alarms()] == [True, True]
    assert unit.get()["status"] == "normal"


def test_a_retry_of_late_rows_moves_nothing(service):
    unit = service.trained(policy={"on_delay": 2})
    unit.send(table(timeline("....."), start=100))
    late = unit.send(table(timeline("xxxxx")))
    assert (picture(late["exceeded"]), picture(late["in_alarm"])) == ("xxxxx", ".xxxx")
    assert [(alarm["raised_at"], alarm["cleared_at"]) for alarm in late["alarms"]] == [(stamp(1), stamp(4))]
    assert picture(unit.get("scores")["late"]) == "xxxxx....."
    events, again = unit.events(), unit.send(table(timeline("xxxxx")))
    assert (again["counts"]["duplicate"], again["alarms"], unit.events()) == (5, [], events)


@pytest.mark.parametrize("ahead", [3, 20])
def test_a_fault_in_overtaken_rows_that_goes_on_is_one_active_alarm(service, ahead):
    """Three rows are too few for the live stream to raise it, and twenty are enough."""
    unit, rows = service.trained(), timeline("." * 50 + "x" * 60 + "." * 20)
    for start, stop in [(0, 40), (80, 80 + ahead), (40, 60), (60, 80)]:
        send(unit, rows, start, stop)
    assert unit.get()["status"] == "alarm"
    assert [alarm["raised_at"] for alarm in unit.alarms()][:1] == [stamp(54)]
    send(unit, rows, 80 + ahead, 130)
    assert unit.alarms(state="active") == []
    assert unit.alarms()[-1]["cleared_at"] == stamp(119)
    assert "revised" in [event["type"] for event in unit.events()]


@pytest.mark.parametrize("size", [2, 30, 300])
@pytest.mark.parametrize("shares", [[0, 6, 12], [0, 10, 12], [0, 4, 8, 12]])
def test_collectors_may_each_send_whole_batches_of_their_tags(server, size, shares):
    unit, rows = server.trained(), Reactor(seed=2).run(300 if size > 2 else 130)
    rows[100:, -1] += 12 * rows[:, -1].std()
    for start in range(0, len(rows), size):
        for first, stop in zip(shares, [*shares[1:-1], None], strict=False):
            send(unit, rows, start, start + size, slice(first, stop))
    expected = [alarm for alarm in account(unit.backtest(table(rows))["alarms"]) if alarm[1] == "active"]
    assert [alarm[-1] for alarm in expected] == [NAMES[-1]]
    assert account(unit.alarms(state="active")) == expected
    assert len(unit.alarms(kind="sensor")) <= 1  # until the others are first heard from
    blamed = unit.get("contributions", **{"from": stamp(100)})["contributions"][0]
    assert blamed["tag"] == NAMES[-1]


def test_when_one_of_two_collectors_dies_the_other_is_scored_again(server):
    unit, rows = server.trained(), Reactor(seed=2).run(200)
    for start in range(0, 200, 20):
        last = send(unit, rows, start, start + 20, slice(9))
        if start < 60:
            send(unit, rows, start, start + 20, slice(9, None))
    assert last["counts"]["pending"] == 0
    assert [alarm["kind"] for alarm in unit.alarms(state="active")] == ["sensor"]


def test_many_rows_of_one_time_are_stored_once_until_the_clock_is_taken_to_have_stopped(server):
    unit, rows = server.trained(), Reactor(seed=2).run(10_001)
    batch = table(rows[:-1], seconds=np.zeros(10_000))
    assert unit.send(batch)["counts"]["late"] == 9999
    assert unit.send(batch)["counts"]["duplicate"] == 10_000
    assert "clock" in refusal(unit.post("samples", table(rows[-1:])), 422)
    assert unit.get()["samples"] == 10_000
