import csv
from datetime import datetime

import pytest

from eigenwatch.demo.plant import TAGS
from tests.harness import Server, eventually, ok, picture, refusal, stamp, table, timeline

AT_ONCE = {"on_delay": 1, "off_delay": 1}


def act(server, alarm, action, **body):
    return ok(server.http.post(f"/v1/alarms/{alarm['id']}/{action}", json=body))


def on_the_list(unit):
    return [alarm["id"] for alarm in unit.alarms(attention=True)]


def test_an_alarm_stays_on_the_list_until_it_is_both_cleared_and_acknowledged(service):
    unit = service.trained(policy=AT_ONCE | {"priority": "low"})
    cleared, active = unit.send(table(timeline("x.x")))["alarms"]
    assert on_the_list(unit) == [cleared["id"], active["id"]]
    for alarm in (cleared, active):
        done = act(service, alarm, "acknowledge")
        assert (done["acknowledged_by"], done["priority"]) == ("local", "low")
        assert datetime.fromisoformat(done["acknowledged_at"]).year > 2024
    assert on_the_list(unit) == [active["id"]]
    unit.send(table(timeline("."), start=3))
    assert on_the_list(unit) == []


def test_the_deadband_holds_an_alarm_until_the_statistics_are_well_below_their_limits(server):
    unit, rows = server.trained(policy=AT_ONCE | {"deadband": 0.5}), timeline("x..")
    far = unit.backtest(table(rows[:1]))
    ratio = max(far["statistics"][name][0] / limit for name, limit in far["limits"].items())
    rows[1] = rows[2] + (rows[0] - rows[2]) * (0.75 / ratio) ** 0.5
    reply = unit.send(table(rows))
    assert (picture(reply["exceeded"]), picture(reply["in_alarm"])) == ("x..", "xx.")


def test_a_shelf_hides_an_alarm_and_its_repeats_and_ends_by_itself_across_a_restart(database_url, tmp_path):
    with Server(database_url, tmp_path) as server:
        unit = server.trained(policy=AT_ONCE)
        (first,) = unit.send(table(timeline("x")))["alarms"]
        act(server, first, "shelve", seconds=2, reason="testing the valve")
        _, repeat = unit.send(table(timeline(".x"), start=1))["alarms"]
        assert repeat["shelf_reason"] == "testing the valve"
        act(server, repeat, "acknowledge")
        assert on_the_list(unit) == []
        server.restart()
        eventually(lambda: not unit.alarms(shelved=True))
        (back,) = unit.alarms(attention=True)
        assert (back["id"], back["state"], back["acknowledged"]) == (repeat["id"], "active", False)
        story = [event["type"] for event in server.get("/v1/events", alarm_id=first["id"])["items"]]
        assert story == ["raised", "shelved", "cleared", "unshelved"]


def test_a_shelf_needs_a_reason_and_can_be_ended_early(server):
    unit = server.trained(policy=AT_ONCE)
    (alarm,) = unit.send(table(timeline("x")))["alarms"]
    assert "reason" in refusal(
        server.http.post(f"/v1/alarms/{alarm['id']}/shelve", json={"seconds": 60}), 422
    )
    act(server, alarm, "shelve", seconds=3600, reason="known")
    assert act(server, alarm, "unshelve")["shelved_until"] is None
    assert unit.send(table(timeline(".x"), start=1))["alarms"][1]["shelved_until"] is None


def test_out_of_service_a_monitor_stores_and_scores_but_does_not_alarm(service):
    unit = service.trained(policy=AT_ONCE)
    unit.send(table(timeline("x")))
    assert unit.patch(out_of_service="turnaround")["status"] == "out_of_service"
    reply = unit.send(table(timeline("xx"), start=1))
    assert (picture(reply["exceeded"]), picture(reply["in_alarm"])) == ("xx", "..")
    assert [alarm["state"] for alarm in unit.alarms()] == ["cleared"]
    unit.patch(out_of_service=None)
    assert unit.send(table(timeline("x"), start=3))["alarms"][0]["state"] == "active"
    changes = [(event["type"], event["actor"]) for event in unit.events() if "service" in event["type"]]
    assert changes == [("monitor_out_of_service", "local"), ("monitor_in_service", "local")]


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", ' =HYPERLINK("x")', "ok;=1+1"])
def test_no_text_in_the_csv_export_can_become_a_formula(server, text):
    unit = server.trained(policy=AT_ONCE)
    (alarm,) = unit.send(table(timeline("x")))["alarms"]
    act(server, alarm, "acknowledge", comment=text)
    ok(server.http.put(f"/v1/alarms/{alarm['id']}/label", json={"label": text}))
    lines = (
        server.http.get("/v1/alarms.csv", params={"monitor": unit.name})
        .content.decode("utf-8-sig")
        .splitlines()
    )
    (row,) = csv.DictReader(lines)
    assert row["comment"].replace("'", "") == row["label"].replace("'", "") == text
    assert (row["raised_at"], row["top_tag"]) == (stamp(0), next(iter(TAGS)))
    for separator in ",;":
        cells = next(csv.reader(lines[1:], delimiter=separator))
        assert not [cell for cell in cells if cell.strip().startswith(("=", "+", "-", "@"))]


def test_alarm_figures_of_a_known_timeline(service):
    unit, hour = service.trained(policy=AT_ONCE), 3600
    flood = [second for minute in range(12) for second in (45 * minute, 45 * minute + 1)]
    chatter = [2 * hour + second for second in range(6)]
    standing = [5 * hour, 40 * hour]
    alarms = unit.send(table(timeline("x." * 16), seconds=flood + chatter + standing))["alarms"]
    act(service, alarms[0], "acknowledge")

    figures = unit.get("alarm-figures")
    assert (figures["alarms"], figures["rate_per_hour"], figures["unacknowledged"]) == (16, 16 / 40, 15)
    assert figures["floods"] == [{"from": stamp(0), "to": stamp(495), "alarms": 12}]
    assert figures["chattering"] == [{"from": stamp(7200), "to": stamp(7204), "alarms": 3, "kind": "process"}]
    assert figures["stale"] == [alarms[-1]["id"]]
    assert 0 < figures["seconds_to_acknowledge"]["median"] < 600
    assert figures["top_tags"] == [{"tag": next(iter(TAGS)), "alarms": 16}]
    part = unit.get("alarm-figures", **{"from": stamp(hour), "to": stamp(3 * hour)})
    assert (part["rate_per_hour"], part["floods"]) == (1.5, [])
    assert service.trained().get("alarm-figures")["rate_per_hour"] is None
