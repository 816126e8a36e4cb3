import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.harness import START, Server, eventually, live_table, ok, picture, table, timeline

QUICK = {"feed_timeout": 0.5}


@pytest.mark.slow
def test_a_feed_that_stops_raises_one_alarm_with_several_workers_and_history_raises_none(
    database_url, tmp_path
):
    with Server(database_url, tmp_path, workers=2) as server:
        live, history = server.trained(policy=QUICK), server.trained(policy=QUICK)
        history.send(table(timeline("...")))
        live.send(live_table(timeline(".")))
        eventually(live.alarms)
        time.sleep(1)  # for the other worker to have looked too
        assert [(alarm["kind"], alarm["state"]) for alarm in live.alarms()] == [("feed", "active")]
        assert (live.get()["status"], history.alarms()) == ("no_data", [])
        assert [alarm["state"] for alarm in live.send(live_table(timeline(".")))["alarms"]] == ["cleared"]


@pytest.mark.slow
def test_the_timer_restarts_with_the_service(tmp_path):
    with Server(f"sqlite:///{tmp_path}/db", tmp_path) as server:
        unit = server.trained(policy={"feed_timeout": 3})
        unit.send(live_table(timeline(".")))
        server.stop()
        time.sleep(2)
        restarted = datetime.now(UTC)
        server.launch().wait()
        (alarm,) = eventually(unit.alarms)
        assert datetime.fromisoformat(alarm["raised_at"]) > restarted + timedelta(seconds=3)


def test_a_feed_that_stays_late_raises_an_alarm_until_it_catches_up(service):
    unit, row = service.trained(), timeline(".")
    unit.send(table(row, start=100))
    raised = [unit.send(table(row, start=second))["alarms"] for second in range(7)]
    assert [[alarm["kind"] for alarm in alarms] for alarms in raised] == [[], [], [], [], ["feed"], [], []]
    assert unit.send(table(row, start=101))["alarms"][0]["state"] == "cleared"


def test_a_feed_at_another_pace_than_training_is_told_so(server):
    unit, rows = server.trained(), timeline("." * 100)
    assert unit.send(table(rows, seconds=[*range(50), *range(500, 550)]))["warnings"] == []
    assert "period" in unit.send(table(rows, seconds=range(1000, 1500, 5)))["warnings"][0]
    assert "period" in unit.get()["warnings"][0]


def seconds_now():
    return (datetime.now(UTC) - START).total_seconds()


def feed_lagging(unit, lag, batches=3):
    for _ in range(batches):
        unit.send(table(timeline("."), seconds=[seconds_now() - lag]))
        time.sleep(0.1)


def active_kinds(unit):
    return [alarm["kind"] for alarm in unit.alarms(state="active")]


def test_a_feed_is_watched_however_far_its_stamps_lag_and_history_is_not(server):
    history, *feeds = (server.trained(policy=QUICK) for _ in range(3))
    for start in range(0, 100, 10):
        history.send(table(timeline("." * 10), start=start))
    for unit, lag in zip(feeds, (90, 5 * 3600), strict=True):
        feed_lagging(unit, lag)
    for unit in feeds:
        assert eventually(lambda unit=unit: active_kinds(unit)) == ["feed"]
    assert history.alarms() == []


def test_a_feed_is_still_expected_after_a_reset_or_a_return_to_service(server):
    reset, returned, replayed = units = [server.trained(policy={"feed_timeout": 1}) for _ in range(3)]
    for unit in units:
        unit.send(live_table(timeline(".")))
    ok(replayed.post("reset"))
    replayed.send(table(timeline("...")))
    returned.patch(out_of_service="turnaround")
    ok(reset.post("reset"))
    assert eventually(lambda: active_kinds(reset)) == ["feed"]
    assert active_kinds(returned) == active_kinds(replayed) == []
    returned.patch(out_of_service=None)
    assert eventually(lambda: active_kinds(returned)) == ["feed"]


def test_a_backlog_beside_live_rows_raises_no_feed_alarm(server):
    unit, began = server.trained(), seconds_now() - 1000
    for second in range(20):
        if second % 10 == 0:
            unit.send(live_table(timeline(".")))
        unit.send(table(timeline("."), seconds=[began + second]))
    assert unit.alarms() == []


def test_a_live_feed_that_turns_late_raises_an_alarm_that_says_so(server):
    unit = server.trained(policy=QUICK)
    unit.send(live_table(timeline(".")))
    feed_lagging(unit, 3600)
    assert "none is newer" in eventually(unit.alarms)[0]["message"]


def test_batches_that_keep_being_refused_for_their_stamps_raise_an_alarm(service):
    unit, row = service.trained(), timeline(".")
    unit.send(table(row))
    for _ in range(7):
        assert unit.post("samples", table(row, seconds=[seconds_now() + 3600])).status_code == 422
    (alarm,) = unit.alarms()
    assert (alarm["kind"], "clock" in alarm["message"], unit.get()["status"]) == ("feed", True, "no_data")
    assert unit.send(table(row, start=1))["alarms"][0]["state"] == "cleared"


@pytest.mark.parametrize("steps", [[1, 1, 1, 12], [15, 45], [1, 30], [1, 1, 20, 1, 90, 400]])
def test_a_feed_with_many_gaps_raises_and_clears_its_alarm(server, steps):
    seconds = [sum((steps * 100)[:row]) for row in range(100)]
    reply = server.trained().send(table(timeline("." * 40 + "x" * 30 + "." * 30), seconds=seconds))
    assert picture(reply["in_alarm"]) == "." * 44 + "x" * 35 + "." * 21
