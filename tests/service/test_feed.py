import time
from datetime import UTC, datetime, timedelta

from tests.harness import Server, eventually, live_table, table, timeline

QUICK = {"feed_timeout": 0.5}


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
